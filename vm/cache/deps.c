#include "vm/cache/deps.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "loader/files.h"
#include "vm/base/checksum.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/cache/program.h"
#include "vm/image/units.h"

/* A deps.json that lists fewer is parsed as soon as another file could be opened. */
enum { FEW_ASSEMBLIES = 4 };
enum { LIST_COUNT = 3 };

static struct {
    const char *path;
    Text contents;
} unsaved;

static PathList *list_at(Dependencies *deps, uint32_t index)
{
    return (PathList *[LIST_COUNT]){&deps->assemblies, &deps->native_folders, &deps->resource_folders}[index];
}

static uint64_t sum_inputs(Stamp stamp, const DepsSearch *search)
{
    uint64_t sum = checksum_add_string(stamp.hash, search->folder);
    for (const char *const *id = search->runtime_ids; *id; id++)
        sum = checksum_add_string(sum, *id);
    return sum;
}

static bool decode(Arena *arena, const char *next, const char *end, Dependencies *deps)
{
    for (uint32_t i = 0; i < LIST_COUNT; i++, next++)
        for (; next < end && *next; next += strlen(next) + 1)
            VECTOR_PUSH(arena, *list_at(deps, i), next);
    return next == end;
}

static bool load(Arena *arena, const char *path, uint64_t inputs, Dependencies *deps)
{
    uint32_t size_bytes;
    Stamp stamp;
    int file = user_cache_open(path, &size_bytes, &stamp);
    if (file < 0)
        return false;
    uint64_t sum;
    char *text = arena_alloc(arena, (size_t)size_bytes + 1); /* which ends with a zero, whatever the file has */
    ssize_t length = read(file, &sum, sizeof sum) == sizeof sum ? read(file, text, size_bytes) : -1;
    close(file);
    return length > 0 && sum == checksum_add(inputs, text, (size_t)length) && decode(arena, text, text + length, deps);
}

static void encode(Text *contents, uint64_t inputs, Dependencies *deps)
{
    Text lists = {0};
    for (uint32_t i = 0; i < LIST_COUNT; i++) {
        const PathList *list = list_at(deps, i);
        for (uint32_t j = 0; j < list->count; j++)
            text_add_bytes(&lists, list->items[j], strlen(list->items[j]) + 1);
        text_add_bytes(&lists, "", 1);
    }
    uint64_t sum = checksum_add(inputs, lists.data, lists.length);
    text_add_bytes(contents, (const char *)&sum, sizeof sum);
    text_add_bytes(contents, lists.data, lists.length);
    text_free(&lists);
}

/* With package stores, the lists also depend on which files exist. */
bool cached_deps_read(const char *path, const DepsSearch *search, Dependencies *deps, Error *err)
{
    Stamp stamp = search->probing_folders->count || files_is_packed(path) ? (Stamp){0} : stamp_of_path(path);
    const char *cache = stamp.hash && !stamp_nanoseconds_to_settle(stamp) ? cache_choose_folder() : NULL;
    if (!cache)
        return deps_read(path, search, deps, err);
    char name[128];
    (void)snprintf(name, sizeof name, "%.100s-%016" PRIx64 ".deps", path_file_name(path), checksum_add_string(0, path));
    const char *kept = ARENA_JOIN(search->arena, units_folder(), name);
    uint64_t inputs = sum_inputs(stamp, search);
    Dependencies loaded = {.exists = true};
    if (load(search->arena, kept, inputs, &loaded) && user_cache_check_folder(cache, units_folder()) == 0) {
        *deps = loaded;
        return true;
    }
    if (!deps_read(path, search, deps, err))
        return false;
    if (deps->assemblies.count >= FEW_ASSEMBLIES) {
        unsaved.path = kept;
        encode(&unsaved.contents, inputs, deps);
    }
    return true;
}

bool cached_deps_are_new(void)
{
    return unsaved.path;
}

void cached_deps_save(void)
{
    (void)os_replace_file(unsaved.path, unsaved.contents.data, unsaved.contents.length, 0600);
    text_free(&unsaved.contents);
    unsaved.path = NULL;
}
