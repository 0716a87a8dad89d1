/* vm/interop/icu.c - finds out whether ICU is installed, and loads it late. */
#include "vm/interop/icu.h"

#include <glob.h>
#include <pthread.h>
#include <stdlib.h>

#include "platform.h"
#include "vm/base/libc.h"
#include "vm/base/os.h"
#include "vm/base/reader.h"
#include "vm/interop/library.h"
#include "vm/runtime/exception.h"

enum { OLDEST_ICU_VERSION = 60 }; /* that the shim accepts */

static _Atomic bool put_off;
static int32_t (*_Atomic load_function)(void);
static bool loaded;

/* The cache has a header, then an entry for each library of every architecture, and then their names. */
bool icu_is_in_linker_cache(Bytes cache)
{
    static const char magic[] = "glibc-ld.so.cache1.1", stem[] = "libicui18n.so.";
    enum { HEADER_REST_BYTES = 24, ENTRY_REST_BYTES = 16 };
    Reader r = reader_of(cache);
    const uint8_t *found_magic = read_bytes(&r, strlen(magic));
    uint32_t count = read_u32(&r);
    read_bytes(&r, HEADER_REST_BYTES);
    if (r.overrun || memcmp(found_magic, magic, strlen(magic)) != 0)
        return false;
    for (uint32_t i = 0; i < count && !r.overrun; i++) {
        uint32_t flags = read_u32(&r), name_offset = read_u32(&r);
        read_bytes(&r, ENTRY_REST_BYTES);
        if (flags != TARGET_LINKER_CACHE_FLAGS || name_offset >= cache.size)
            continue;
        const char *name = (const char *)cache.data + name_offset;
        if (memchr(name, 0, cache.size - name_offset) && strncmp(name, stem, strlen(stem)) == 0 &&
            strtol(name + strlen(stem), NULL, 10) >= OLDEST_ICU_VERSION)
            return true;
    }
    return false;
}

static bool is_listed_by_linker(void)
{
    Bytes cache;
    bool listed = os_map_file("/etc/ld.so.cache", &cache) == 0 && icu_is_in_linker_cache(cache);
    os_unmap(cache.data, cache.size);
    return listed;
}

/* musl's linker has no cache. An ICU that lies elsewhere is still found, by loading it at once. */
static bool is_in_system_folder(void)
{
    glob_t found;
    if (glob("/usr/lib/libicui18n.so.[6-9][0-9]", GLOB_NOSORT, NULL, &found) != 0)
        return false;
    globfree(&found);
    return true;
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
    put_off = LIBC_IS_MUSL ? is_in_system_folder() : is_listed_by_linker();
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
