#include "vm/base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

static void *check(void *memory)
{
    if (!memory)
        fatal("out of memory");
    return memory;
}

void *checked_malloc(size_t size_bytes)
{
    return check(malloc(MAX(size_bytes, 1)));
}

void *checked_calloc(size_t count, size_t item_bytes)
{
    return check(calloc(MAX(count, 1), MAX(item_bytes, 1)));
}

void *checked_realloc(void *memory, size_t size_bytes)
{
    return check(realloc(memory, MAX(size_bytes, 1)));
}

char *checked_strdup(const char *text)
{
    return check(strdup(text));
}

size_t os_page_size(void)
{
    return (size_t)getpagesize();
}

size_t os_reservable_bytes(size_t wanted_bytes)
{
    enum { MODEST_BYTES = 32 << 20 };
    static const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
            wanted_bytes = MIN(wanted_bytes, MAX(limit.rlim_cur / 64, MIN(limit.rlim_cur / 16, MODEST_BYTES)));
    }
    return wanted_bytes;
}

void *os_map_zeroed(size_t size_bytes)
{
    void *memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void os_unmap(const void *memory, size_t size_bytes)
{
    if (size_bytes)
        munmap((void *)memory, size_bytes);
}

static int map_descriptor(int file, int protection, Bytes *contents)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    if (status.st_size > INT32_MAX)
        return EFBIG;
    if (status.st_size == 0)
        return 0;
    void *memory = mmap(NULL, (size_t)status.st_size, protection, MAP_PRIVATE, file, 0);
    if (memory == MAP_FAILED)
        return errno;
    *contents = (Bytes){memory, (uint32_t)status.st_size};
    return 0;
}

static int map_path(const char *path, int protection, Bytes *contents)
{
    *contents = (Bytes){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would block */
    if (file < 0)
        return errno;
    int failure = map_descriptor(file, protection, contents);
    close(file);
    return failure;
}

int os_map_file(const char *path, Bytes *contents)
{
    return map_path(path, PROT_READ, contents);
}

int os_map_code_file(const char *path, Bytes *contents)
{
    return map_path(path, PROT_READ | PROT_EXEC, contents);
}

const char *os_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

/* A seccomp filter may deny memfd_create. */
int os_open_scratch_file(const char *label)
{
    int file = memfd_create(label, MFD_CLOEXEC);
    return file >= 0 ? file : open(os_temporary_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

/* The page cache holds a new file in units as large as its writes, up to 2 MiB, and a process that maps one page of a
 * unit gets all of it. Images and assemblies are read sparsely, so they are written in small pieces. */
int os_write_all(int file, const void *data, size_t size_bytes)
{
    enum { PIECE_BYTES = 64 << 10 };
    for (size_t done = 0; done < size_bytes;) {
        ssize_t written = write(file, (const uint8_t *)data + done, MIN(size_bytes - done, PIECE_BYTES));
        if (written < 0 && errno != EINTR)
            return errno;
        done += (size_t)MAX(written, 0);
    }
    return 0;
}

bool os_name_draft(const char *path, char *draft, size_t size_bytes)
{
    return (size_t)snprintf(draft, size_bytes, "%s.%d.%" PRIx64 ".draft", path, (int)getpid(), os_now_nanoseconds()) <
           size_bytes;
}

int os_replace_file(const char *path, const void *data, size_t size_bytes, uint32_t mode)
{
    char draft[PATH_MAX];
    if (!os_name_draft(path, draft, sizeof draft))
        return ENAMETOOLONG;
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return errno;
    int failure = os_write_all(file, data, size_bytes);
    if (close(file) != 0 && !failure)
        failure = errno;
    if (!failure && rename(draft, path) != 0)
        failure = errno;
    if (failure)
        unlink(draft);
    return failure;
}

void os_claim_signal(int number, const struct sigaction *action)
{
    struct sigaction earlier;
    if (sigaction(number, action, &earlier) == 0 && earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN)
        sigaction(number, &earlier, NULL);
}

int64_t os_clock_nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

int64_t os_now_nanoseconds(void)
{
    return os_clock_nanoseconds(CLOCK_MONOTONIC);
}

bool os_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_nanoseconds)
{
    int saved_errno = errno;
    /* The system call takes two longs, which a timespec is not where a 32-bit C library has a 64-bit time_t. */
    long timeout[] = {(long)(timeout_nanoseconds / NANOSECONDS_PER_SECOND),
                      (long)(timeout_nanoseconds % NANOSECONDS_PER_SECOND)};
    long result = syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout_nanoseconds < 0 ? NULL : timeout);
    bool timed_out = result != 0 && errno == ETIMEDOUT;
    errno = saved_errno;
    return !timed_out;
}

void os_futex_wake(_Atomic uint32_t *word, int32_t thread_count)
{
    int saved_errno = errno;
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, thread_count);
    errno = saved_errno;
}
