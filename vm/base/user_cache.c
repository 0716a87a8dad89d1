#include "vm/base/user_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm/base/path.h"

char *user_cache_folder(Arena *arena)
{
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (cache && cache[0] == '/')
        return ARENA_JOIN(arena, cache, "/clivm/");
    return home && home[0] == '/' ? ARENA_JOIN(arena, home, "/.cache/clivm/") : NULL;
}

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int check_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    return is_private(&status) ? 0 : EPERM;
}

int user_cache_check_folder(const char *cache, const char *folder)
{
    int failure = check_folder(folder);
    return failure ? failure : check_folder(cache);
}

/* `sudo` may leave HOME as it was, and root must then make no folder that the user could not remove. A HOME that does
 * not exist, such as /nonexistent, is meant not to. */
static int make_folder(Arena *arena, const char *path)
{
    const char *parent = path_folder(arena, path), *home = getenv("HOME");
    if (home && (string_equals(path, home) || string_equals(path, ARENA_JOIN(arena, home, "/"))))
        return ENOENT;
    struct stat status;
    int failure = stat(parent, &status) == 0 ? 0 : errno;
    if (failure == ENOENT && *parent)
        failure = make_folder(arena, parent);
    else if (!failure && status.st_uid != geteuid() && status.st_uid != 0)
        failure = EPERM;
    return failure || mkdir(path, 0700) == 0 || errno == EEXIST ? failure : errno;
}

static int provide_folder(const char *path)
{
    SCOPED_ARENA(arena);
    int failure = check_folder(path);
    if (failure != ENOENT)
        return failure;
    failure = make_folder(&arena, path);
    return failure ? failure : check_folder(path);
}

int user_cache_make_folder(const char *cache, const char *folder)
{
    int failure = provide_folder(cache);
    return failure ? failure : provide_folder(folder);
}

int user_cache_open(const char *path, uint32_t *size_bytes, Stamp *stamp)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW); /* a FIFO would block */
    if (file < 0)
        return -1;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status) || status.st_size > INT32_MAX) {
        close(file);
        errno = EPERM;
        return -1;
    }
    *size_bytes = (uint32_t)status.st_size;
    *stamp = stamp_of_status(&status);
    return file;
}

const char *user_cache_explain(int failure)
{
    return failure == EPERM ? "another user owns it, or may write to it" : strerror(failure);
}
