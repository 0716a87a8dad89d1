/* vm/cache/filler.h - turns the journals that runs have left into images and snapshots.
 *
 * It runs no managed code, and has no heap. Each step is a process of its own that is forked from one which has loaded
 * nothing, and knows no assemblies but those that its journal lists. */
#pragma once

#include "vm/base/base.h"

/* For --fill-cache, in a process that has loaded nothing. In the background, it has been given the lock of spawn.h;
 * otherwise it waits for that. */
void filler_run(bool is_background);
