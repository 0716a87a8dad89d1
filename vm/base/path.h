/* vm/base/path.h - file names, and strings in an arena. */
#pragma once

#include "vm/base/arena.h"

char *arena_string(Arena *arena, const char *text);
char *arena_substring(Arena *arena, const char *text, size_t length);
char *arena_from_utf16(Arena *arena, const uint16_t *units); /* zero-terminated; NULL is "" */

/* The concatenation of the strings. */
char *arena_join(Arena *arena, const char *const *parts, size_t count);
#define ARENA_JOIN(arena, ...) \
    arena_join(arena, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

/* What follows the last slash. */
const char *path_file_name(const char *path);

/* The folder that holds a file or folder, with its last slash; "" if the path has none. */
char *path_folder(Arena *arena, const char *path);

/* The length of `path` without the extension of its file name. */
size_t path_stem_length(const char *path);

/* `path`, after the working directory if it is relative. Links stay as they are. */
const char *path_absolute(Arena *arena, const char *path);

/* Takes the first path off a list that has colons between them, and may be NULL. Returns NULL at its end. */
char *path_list_next(Arena *arena, const char **list);

bool path_is_file(const char *path);

/* Makes a folder and its parents. Returns 0 or an errno value. */
int path_make_folders(const char *path);

/* The running executable, absolute and without links; NULL if it cannot be found. */
char *path_of_executable(Arena *arena);
