#include "vm/base/path.h"

#include "vm/base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

char *arena_substring(Arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_string(Arena *arena, const char *text)
{
    return arena_substring(arena, text, strlen(text));
}

char *arena_from_utf16(Arena *arena, const uint16_t *units)
{
    Text text = {0};
    text_add_utf16(&text, units, units ? utf16_length(units) : 0);
    char *copy = arena_string(arena, text_string(&text));
    text_free(&text);
    return copy;
}

char *arena_join(Arena *arena, const char *const *parts, size_t count)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += strlen(parts[i]);
    char *joined = arena_alloc(arena, length + 1), *end = joined;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, parts[i]);
    return joined;
}

const char *path_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(Arena *arena, const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length > 0 && path[length - 1] != '/')
        length--;
    return arena_substring(arena, path, length);
}

size_t path_stem_length(const char *path)
{
    const char *dot = strrchr(path_file_name(path), '.');
    return dot ? (size_t)(dot - path) : strlen(path);
}

const char *path_absolute(Arena *arena, const char *path)
{
    char folder[PATH_MAX];
    return *path != '/' && getcwd(folder, sizeof folder) ? ARENA_JOIN(arena, folder, "/", path) : path;
}

char *path_list_next(Arena *arena, const char **list)
{
    const char *start = *list ? *list + strspn(*list, ":") : "";
    size_t length = strcspn(start, ":");
    *list = start + length;
    return length ? arena_substring(arena, start, length) : NULL;
}

bool path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

int path_make_folders(const char *path)
{
    SCOPED_ARENA(arena);
    for (size_t length = 1; length <= strlen(path); length++)
        if ((path[length] == '/' || !path[length]) && mkdir(arena_substring(&arena, path, length), 0777) != 0 &&
            errno != EEXIST)
            return errno;
    return 0;
}

/* A root that was made for one program may have no /proc. */
char *path_of_executable(Arena *arena)
{
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    if (length > 0)
        return arena_substring(arena, path, (size_t)length);
    return realpath((const char *)getauxval(AT_EXECFN), path) ? arena_string(arena, path) : NULL;
}
