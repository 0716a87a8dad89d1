/* vm/runtime/icu.c - finds out whether ICU is installed, and loads it late. */
#include "vm/runtime/icu.h"

#include <pthread.h>
#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/interop/library.h"
#include "vm/runtime/exception.h"

enum { OLDEST_ICU_VERSION = 60 }; /* that the shim accepts */

static _Atomic bool put_off;
static int32_t (*_Atomic load_function)(void);
static bool loaded;

/* The dynamic linker's cache lists the system's libraries by name, among other strings. */
static bool is_listed_by_linker(void)
{
    static const char name[] = "libicui18n.so.";
    Bytes cache;
    if (os_map_file("/etc/ld.so.cache", &cache) != 0 || cache.size == 0)
        return false;
    const uint8_t *found = memmem(cache.data, cache.size, name, strlen(name));
    const char *version = found ? (const char *)found + strlen(name) : NULL;
    bool listed = version && memchr(version, '\0', (size_t)((const char *)cache.data + cache.size - version)) &&
                  strtol(version, NULL, 10) >= OLDEST_ICU_VERSION;
    os_unmap(cache.data, cache.size);
    return listed;
}

static void call_load_function(void)
{
    loaded = load_function() != 0;
}

static bool load(void *shim)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    load_function = (int32_t(*)(void))library_symbol(shim, "GlobalizationNative_LoadICU");
    if (!load_function)
        return false;
    thread_enter_native();
    pthread_once(&once, call_load_function);
    thread_enter_managed();
    return loaded;
}

bool icu_request(void)
{
    KEEP_ERRNO;
    put_off = is_listed_by_linker();
    if (put_off)
        return true;
    void *shim = library_find(corelib, ICU_SHIM_NAME, (SearchPath){0}, false);
    return shim && load(shim);
}

bool icu_complete(void *shim)
{
    return !put_off || load(shim) ||
           throw_kind(ERR_DLL_NOT_FOUND, "ICU is installed but cannot be loaded. Reinstall libicu, or set "
                                         "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 to run without cultures.");
}
