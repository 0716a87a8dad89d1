/* vm/cache/spawn.h - starts the filler, so that neither the program nor whoever waits for it can tell.
 *
 * The filler is nobody's child, is in a session of its own, and has none of the program's descriptors.
 * Threads: spawn_prepare comes before any other thread; then one at a time. */
#pragma once

#include "vm/base/base.h"

/* In the cache's folder for this build. Whoever fills that folder holds a flock on it. */
#define FILLER_LOCK_NAME "lock"
enum { FILLER_LOCK_DESCRIPTOR = 3 }; /* where `--fill-cache=background` finds it, already held */

/* False if there is no command to start. */
bool spawn_prepare(void);

/* Does nothing if a filler is at work already, since that one looks for more journals before it ends. Without
 * `is_running`, the process is about to exit. With it, this waits for the filler where the process adopts orphans. */
void spawn_filler(const char *cache, bool is_running);
