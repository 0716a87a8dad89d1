/* cmd/extraction.h - writes a packed or single-file program's files to a folder in the user's cache. */
#pragma once

#include "vm/base/arena.h"

/* As user_cache_folder. Where that is another user's, as it may be under `sudo`, the one in this user's own home. */
const char *extraction_cache(Arena *arena);

/* As files_extract, for mounted files whose folder lies directly within the cache. The folder stays while this process
 * lives. */
int extraction_run(const char *cache, const char *folder);
