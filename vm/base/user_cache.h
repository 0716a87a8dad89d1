/* vm/base/user_cache.h - clivm's folder in the user's cache, and whether what is in it may be trusted.
 *
 * It holds machine code. A folder or file counts only if the effective user owns it and nobody else may write to it.
 * Threads: any. */
#pragma once

#include "vm/base/arena.h"
#include "vm/base/stamp.h"

/* With its last slash; it may not exist yet. NULL if the user has no home, or the program is set-user-ID. */
char *user_cache_folder(Arena *arena);

/* These take that folder or one directly within it, and return 0 or an errno value: EPERM for a folder that another
 * user owns or may write to. The second makes what is missing, but nothing within another user's folder. */
int user_cache_check_folder(const char *cache, const char *folder);
int user_cache_make_folder(const char *cache, const char *folder);

/* A descriptor for reading, or -1 with errno set: EPERM for a file that may not be trusted. */
int user_cache_open(const char *path, uint32_t *size_bytes, Stamp *stamp);

/* Words for a result of the above. */
const char *user_cache_explain(int failure);
