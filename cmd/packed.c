#include "cmd/packed.h"

#include "cmd/extraction.h"
#include "loader/files.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/binder/host.h"

#include <errno.h>
#include <stdio.h>

volatile PackedHeader packed_header __attribute__((section(".data")));

static const char *extraction_folder(Arena *arena, const char *cache)
{
    char name[sizeof "packed-0123456789abcdef/"];
    (void)snprintf(name, sizeof name, "packed-%08x%08x/", packed_header.checksums[0], packed_header.checksums[1]);
    return cache ? ARENA_JOIN(arena, cache, name) : NULL;
}

/* Returns the program's name within `folder`, or NULL. The native image runs from this mapping. */
static const char *mount(const char *executable, const char *folder)
{
    Bytes file;
    if (os_map_code_file(executable, &file) != 0 ||
        file.size < (uint64_t)packed_header.offset + packed_header.size_bytes)
        return NULL;
    return files_mount((Bytes){file.data + packed_header.offset, packed_header.size_bytes}, folder);
}

int32_t packed_open(Module **app)
{
    static Arena arena;
    const char *executable = path_of_executable(&arena), *home = executable ? path_folder(&arena, executable) : "";
    const char *cache = packed_header.extracts ? extraction_cache(&arena) : NULL,
               *folder = packed_header.extracts ? extraction_folder(&arena, cache) : home;
    if (!folder) {
        print_error("there is no cache folder to extract this program's files to; set XDG_CACHE_HOME or HOME");
        return EXIT_BAD_SETUP;
    }
    const char *program = executable ? mount(executable, folder) : NULL;
    int failure = !program ? EIO : packed_header.extracts ? extraction_run(cache, folder) : 0;
    if (failure == EIO) {
        print_error("%s: its packed files are damaged or cannot be read; copy it again",
                    executable ? executable : "this program");
        return EXIT_NOT_RUNNABLE;
    }
    if (failure) {
        print_error("%s: %s; set XDG_CACHE_HOME to a folder that this program's files can be extracted to", folder,
                    user_cache_explain(failure));
        return EXIT_BAD_SETUP;
    }
    int32_t status = host_open(ARENA_JOIN(&arena, folder, program), app);
    host_default_property("APP_CONTEXT_BASE_DIRECTORY", home);
    if (!packed_header.extracts)
        host_default_property("APP_CONTEXT_DEPS_FILES", "");
    return status;
}
