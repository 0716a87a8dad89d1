/* vm/cache/trim.h - bounds the size of the cache, and empties it.
 *
 * An entry is an image, the files that one program has beside the images, or a folder of extracted files. Deleting any
 * is safe at any time, but for a folder that a running program has claimed. */
#pragma once

#include "vm/base/base.h"

/* Removes what has not been used for a month, and then the least recently used until the rest fits the limit. */
void cache_trim(const char *cache, uint64_t limit_bytes);

/* False if it is claimed. */
bool cache_remove_entry(const char *path);

/* Removes all that is not claimed. Returns 0 or an errno value. */
int cache_clear(const char *cache);

/* Makes a folder of extracted files directly within the cache, and keeps it from being removed while this process
 * lives. Sets `*is_new` if it was not there. Returns 0 or an errno value, as user_cache_make_folder. */
int cache_claim_folder(const char *cache, const char *folder, bool *is_new);
