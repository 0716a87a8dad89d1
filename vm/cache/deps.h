/* vm/cache/deps.h - keeps what a program's deps.json comes to, so that later runs need not parse it.
 *
 * The file NAME.deps is a checksum and then the lists of a Dependencies: strings, with an empty one after each list.
 * The checksum also covers all that the lists depend on, so one that is stale looks the same as one that is damaged.
 * Threads: the first function comes before any other thread; one thread at a time calls the second. */
#pragma once

#include "loader/deps.h"

/* As deps_read, for `deps` that are still empty. */
bool cached_deps_read(const char *path, const DepsSearch *search, Dependencies *deps, Error *err);

/* Whether that had to parse a file which is worth keeping; and keeps it, in a folder that may be written to. */
bool cached_deps_are_new(void);
void cached_deps_save(void);
