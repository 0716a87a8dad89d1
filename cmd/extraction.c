#include "cmd/extraction.h"

#include <errno.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loader/files.h"
#include "vm/base/options.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/cache/trim.h"

/* The umask decides who may write to a folder that another program has made. */
static bool make_private(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & S_IWOTH) &&
           chmod(folder, S_IRWXU) == 0;
}

const char *extraction_cache(Arena *arena)
{
    const char *cache = user_cache_folder(arena);
    if (!cache || user_cache_make_folder(cache, cache) != EPERM || make_private(cache))
        return cache;
    const struct passwd *user = getpwuid(geteuid());
    return user && user->pw_dir[0] == '/' ? ARENA_JOIN(arena, user->pw_dir, "/.cache/clivm/") : cache;
}

/* The files of a folder that others could write to are not to be trusted. */
int extraction_run(const char *cache, const char *folder)
{
    bool is_new;
    int failure = cache_claim_folder(cache, folder, &is_new);
    if (failure == EPERM && user_cache_check_folder(cache, cache) == 0 && cache_remove_entry(folder))
        failure = cache_claim_folder(cache, folder, &is_new);
    failure = failure ? failure : files_extract();
    if (!failure && is_new)
        cache_trim(cache, options.cache_limit_bytes);
    return failure;
}
