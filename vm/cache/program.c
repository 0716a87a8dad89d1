#include "vm/cache/program.h"

#include <inttypes.h>

#include "vm/base/checksum.h"
#include "vm/base/options.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/image/units.h"

static Arena arena;

const char *cache_choose_folder(void)
{
    const char *cache = user_cache_folder(&arena);
    units_choose_folder(cache);
    return units_folder() && !options.no_images && !options.make_image && options_allow_images() ? cache : NULL;
}

CachedProgram cached_program_find(const Image *program, const char *corelib_path)
{
    CachedProgram found = {.cache = cache_choose_folder()};
    if (!found.cache)
        return found;
    const char *path = program ? image_path(program) : "";
    uint64_t hash =
        checksum_add_string(checksum_add_string(checksum_add_string(0, path), corelib_path), options.host.deps_file);
    char name[128];
    (void)snprintf(name, sizeof name, "%.100s-%016" PRIx64, program ? path_file_name(path) : "embedded", hash);
    found.stem = ARENA_JOIN(&arena, units_folder(), name);
    found.has_record = program && journal_read_head(ARENA_JOIN(&arena, found.stem, ".record"), &found.record) &&
                       found.record.program_stamp == image_stamp(program).hash &&
                       user_cache_check_folder(found.cache, units_folder()) == 0;
    return found;
}
