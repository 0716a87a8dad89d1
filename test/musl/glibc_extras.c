/* test/musl/glibc_extras.c - the functions that Debian's libraries import from glibc, and that musl lacks.
 *
 * Debian builds no libraries for musl. With these, its jansson, zlib and libelf can be linked into clivm, and its ICU,
 * OpenSSL and libstdc++ can be loaded by the tests. A build on Alpine uses none of this. */
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <syslog.h>
#include <time.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, clang-analyzer-security.insecureAPI.*) */

/* ---- What _FORTIFY_SOURCE calls. `room` is the size of the destination. ---- */

static void require_room(size_t needed, size_t room)
{
    if (needed > room)
        abort();
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
    require_room(size, room);
    return memcpy(to, from, size);
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
    require_room(size, room);
    return memmove(to, from, size);
}

void *__memset_chk(void *to, int byte, size_t size, size_t room)
{
    require_room(size, room);
    return memset(to, byte, size);
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
    return __memcpy_chk(to, from, strlen(from) + 1, room);
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
    require_room(size, room);
    return strncpy(to, from, size);
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
    require_room(strlen(to) + strlen(from) + 1, room);
    return strcat(to, from);
}

long __fdelt_chk(long descriptor)
{
    require_room((size_t)descriptor, FD_SETSIZE - 1);
    return descriptor / (long)(8 * sizeof(long));
}

int __vsnprintf_chk(char *to, size_t size, int level, size_t room, const char *format, va_list arguments)
{
    (void)level;
    require_room(size, room);
    return vsnprintf(to, size, format, arguments);
}

int __snprintf_chk(char *to, size_t size, int level, size_t room, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __vsnprintf_chk(to, size, level, room, format, arguments);
    va_end(arguments);
    return length;
}

int __sprintf_chk(char *to, int level, size_t room, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __vsnprintf_chk(to, room < INT32_MAX ? room : INT32_MAX, level, room, format, arguments);
    va_end(arguments);
    require_room((size_t)length + 1, room);
    return length;
}

int __vfprintf_chk(FILE *stream, int level, const char *format, va_list arguments)
{
    (void)level;
    return vfprintf(stream, format, arguments);
}

int __fprintf_chk(FILE *stream, int level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __vfprintf_chk(stream, level, format, arguments);
    va_end(arguments);
    return length;
}

void __syslog_chk(int priority, int level, const char *format, ...)
{
    (void)level;
    va_list arguments;
    va_start(arguments, format);
    vsyslog(priority, format, arguments);
    va_end(arguments);
}

/* ---- Others ---- */

void *rawmemchr(const void *from, int byte)
{
    const unsigned char *at = from;
    while (*at != (unsigned char)byte)
        at++;
    return (void *)at;
}

/* The rest is only for the libraries that tests load. clivm has its own __cpu_model. */
#ifdef FOR_LOADING

const char __libc_single_threaded = 0;

/* libgcc_s defines these under a hidden version, which musl's linker passes over. */
unsigned __cpu_model[4];

int __cpu_indicator_init(void)
{
    return 0;
}

size_t __strftime_l(char *to, size_t size, const char *format, const struct tm *time, locale_t locale)
{
    return strftime_l(to, size, format, time, locale);
}

/* Registers the destructor of a thread_local. CoreCLR's is how it learns that a thread has ended. */
typedef struct Destructor {
    struct Destructor *next;
    void (*destroy)(void *);
    void *object;
} Destructor;

static pthread_key_t destructors;

static void run_destructors(void *list)
{
    for (Destructor *item = list, *next; item; item = next) {
        next = item->next;
        item->destroy(item->object);
        free(item);
    }
}

static void make_key(void)
{
    pthread_key_create(&destructors, run_destructors);
}

int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *library)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)library;
    pthread_once(&once, make_key);
    Destructor *item = malloc(sizeof *item);
    if (!item)
        return -1;
    *item = (Destructor){pthread_getspecific(destructors), destroy, object};
    return pthread_setspecific(destructors, item);
}

/* Libraries import these, but no test reaches them. */
#define UNREACHED(name)                                          \
    void name(void)                                              \
    {                                                            \
        (void)fputs("glibc_extras.c lacks " #name "\n", stderr); \
        abort();                                                 \
    }
UNREACHED(arc4random)
UNREACHED(getcontext)
UNREACHED(makecontext)
UNREACHED(setcontext)
UNREACHED(_dl_find_object)

#endif

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, clang-analyzer-security.insecureAPI.*) */
