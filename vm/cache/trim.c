#include "vm/cache/trim.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/cache/spawn.h"

#define CLAIM_NAME ".in-use"

enum { MAX_AGE_SECONDS = 30 * 24 * 3600, DRAFT_AGE_SECONDS = 60, BLOCK_BYTES = 512, OPEN_FOLDERS = 8 };

/* ---- Claims ---- */

/* A lock lasts as long as a mapping of its file, and the program cannot close that. Where the folder was removed before
 * the lock was granted, the file has no name any more. A folder that cannot be written to cannot be removed either. */
int cache_claim_folder(const char *cache, const char *folder, bool *is_new)
{
    SCOPED_ARENA(arena);
    *is_new = access(folder, F_OK) != 0;
    for (;;) {
        int failure = user_cache_make_folder(cache, folder);
        int claim = failure ? -1 : open(ARENA_JOIN(&arena, folder, CLAIM_NAME), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
        if (claim < 0 && (failure || errno != ENOENT))
            return failure;
        struct stat status;
        bool is_held = claim >= 0 && (flock(claim, LOCK_SH) != 0 || fstat(claim, &status) != 0 || status.st_nlink);
        if (is_held) {
            futimens(claim, NULL);
            (void)mmap(NULL, 1, PROT_NONE, MAP_SHARED, claim, 0);
        }
        if (claim >= 0)
            close(claim);
        if (is_held)
            return 0;
    }
}

/* ---- Removing ---- */

/* nftw passes nothing of the caller's to these. */
static __thread struct {
    uint64_t size_bytes;
    time_t used;
    int failure;
} walk;

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int kind, UNUSED struct FTW *place)
{
    if (remove(path) != 0 && errno != ENOENT && errno != ENOTEMPTY) /* another process may be adding a file */
        walk.failure = errno;
    return 0;
}

/* The folder is first renamed, so that a program which starts meanwhile does not find half of it. */
bool cache_remove_entry(const char *path)
{
    SCOPED_ARENA(arena);
    path = arena_substring(&arena, path, strlen(path) - (path[strlen(path) - 1] == '/'));
    int claim = open(ARENA_JOIN(&arena, path, "/" CLAIM_NAME), O_RDONLY | O_CLOEXEC);
    bool is_free = claim < 0 || flock(claim, LOCK_EX | LOCK_NB) == 0;
    const char *aside = ARENA_JOIN(&arena, path, ".old");
    if (is_free)
        nftw(claim >= 0 && rename(path, aside) == 0 ? aside : path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    if (claim >= 0)
        close(claim);
    return is_free;
}

typedef void Visitor(const char *path, void *data);

static int visit_folder(Arena *arena, const char *folder, Visitor *visit, void *data)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return errno;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!string_equals(entry->d_name, ".") && !string_equals(entry->d_name, ".."))
            visit(ARENA_JOIN(arena, folder, entry->d_name), data);
    closedir(listing);
    return 0;
}

static void clear_entry(const char *path, UNUSED void *data)
{
    cache_remove_entry(path);
}

/* A filler makes no folder, so one that is at work can add nothing to a folder that has been renamed. */
static void set_aside(const char *path, void *arena)
{
    if (fnmatch("code-*", path_file_name(path), 0) == 0)
        (void)rename(path, ARENA_JOIN(arena, path, ".old"));
}

int cache_clear(const char *cache)
{
    SCOPED_ARENA(arena);
    struct stat status;
    if (stat(cache, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : errno;
    if (status.st_uid != geteuid())
        return EPERM;
    walk.failure = 0;
    visit_folder(&arena, cache, set_aside, &arena);
    int failure = visit_folder(&arena, cache, clear_entry, NULL);
    rmdir(cache);
    return failure ? failure : walk.failure;
}

/* ---- Trimming ---- */

typedef struct {
    const char *path;
    uint64_t size_bytes;
    time_t used;
} Entry;

typedef struct {
    Arena arena;
    VECTOR(Entry) entries;
    VECTOR(const char *) code_folders;
} Survey;

/* Under the usual `relatime`, reading or mapping a file advances its time of access about once a day. */
static int measure_one(UNUSED const char *path, const struct stat *status, int kind, UNUSED struct FTW *place)
{
    if (kind == FTW_NS)
        return 0;
    walk.size_bytes += (uint64_t)status->st_blocks * BLOCK_BYTES;
    if (kind == FTW_F)
        walk.used = MAX(walk.used, MAX(status->st_atime, status->st_mtime));
    return 0;
}

static void survey_entry(const char *path, void *data)
{
    Survey *survey = data;
    const char *name = path_file_name(path);
    if (fnmatch("code-????????????????", name, 0) == 0) {
        VECTOR_PUSH(&survey->arena, survey->code_folders, ARENA_JOIN(&survey->arena, path, "/"));
        visit_folder(&survey->arena, ARENA_JOIN(&survey->arena, path, "/"), survey_entry, survey);
    } else if (!string_equals(name, FILLER_LOCK_NAME)) {
        walk.size_bytes = 0;
        walk.used = 0;
        nftw(path, measure_one, OPEN_FOLDERS, FTW_PHYS);
        /* Its writer was killed. */
        bool is_abandoned = fnmatch("*.draft", name, 0) == 0 && walk.used < time(NULL) - DRAFT_AGE_SECONDS;
        /* A folder without files is being filled, unless it is old. */
        struct stat status;
        time_t used = walk.used || stat(path, &status) != 0 ? walk.used : status.st_mtime;
        VECTOR_PUSH(&survey->arena, survey->entries, (Entry){path, walk.size_bytes, is_abandoned ? 0 : used});
    }
}

static int compare_by_use(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return a->used != b->used ? (a->used > b->used) - (a->used < b->used)
                              : (a->size_bytes < b->size_bytes) - (a->size_bytes > b->size_bytes);
}

static void count_entry(UNUSED const char *path, void *count)
{
    ++*(uint32_t *)count;
}

/* That of a build which is no longer in use is left with nothing but its lock. */
static void remove_if_empty(Arena *arena, const char *folder)
{
    const char *path = ARENA_JOIN(arena, folder, FILLER_LOCK_NAME);
    int lock = open(path, O_RDONLY | O_CLOEXEC);
    uint32_t count = 0;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0 && visit_folder(arena, folder, count_entry, &count) == 0 &&
        count == 1)
        unlink(path);
    if (lock >= 0)
        close(lock);
    rmdir(folder);
}

void cache_trim(const char *cache, uint64_t limit_bytes)
{
    Survey survey = {0};
    visit_folder(&survey.arena, cache, survey_entry, &survey);
    uint64_t total_bytes = 0;
    for (uint32_t i = 0; i < survey.entries.count; i++)
        total_bytes += survey.entries.items[i].size_bytes;
    if (survey.entries.count)
        qsort(survey.entries.items, survey.entries.count, sizeof(Entry), compare_by_use);
    time_t oldest = time(NULL) - MAX_AGE_SECONDS;
    bool has_removed = false;
    for (uint32_t i = 0; i < survey.entries.count; i++) {
        const Entry *entry = &survey.entries.items[i];
        if ((total_bytes > limit_bytes || entry->used < oldest) && cache_remove_entry(entry->path)) {
            total_bytes -= entry->size_bytes;
            has_removed = true;
        }
    }
    for (uint32_t i = 0; has_removed && i < survey.code_folders.count; i++)
        remove_if_empty(&survey.arena, survey.code_folders.items[i]);
    arena_free(&survey.arena);
}
