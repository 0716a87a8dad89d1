/* An apphost, and the manifest and files of a single-file program. */
#include "loader/apphost.h"
#include "test/fuzz/fuzz.h"
#include "vm/base/path.h"

static void open_all(Arena *arena, BundledFiles files)
{
    files_mount_single_file(files.items, files.count, "/packed/");
    for (uint32_t i = 0; i < files.count; i++) {
        ASSERT(files.items[i].name[0] != '/' && !strstr(ARENA_JOIN(arena, "/", files.items[i].name, "/"), "/../"));
        Bytes contents;
        if (files_map(ARENA_JOIN(arena, "/packed/", files.items[i].name), &contents) == 0) {
            touch(contents);
            files_unmap(contents);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_ARENA(arena);
    Apphost apphost;
    Error err;
    if (!apphost_read(&arena, (Bytes){data, (uint32_t)size}, &apphost, &err))
        return 0;
    touch_string(apphost.program);
    open_all(&arena, apphost.mapped);
    open_all(&arena, apphost.extracted);
    return 0;
}
