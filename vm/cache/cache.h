/* vm/cache/cache.h - the cache that fills itself. docs/internals/cache.md has the design.
 *
 * A run only keeps a journal. Another process, the filler, compiles from that, so that the run is not held up and none
 * of its data can get into the cache. Nothing here fails or prints: whatever goes wrong costs only speed.
 * Threads: all but cache_finish come before any other thread. */
#pragma once

#include "vm/types/module.h"

/* For the command, before it opens a program to run it: lets the host take the program from a snapshot, and the
 * list of its files from the cache. */
void cache_allow_snapshot(void);

/* Names the clivm command, which is to fill the cache. The string must stay. Without one, the cache is only read. */
void cache_use_command(const char *path);

/* Starts the journal, after aot_open. `program` may be NULL. */
void cache_start(const Module *program);

/* At exit: hands over the journal, if it has enough that is new. Any thread, and any number of times. */
void cache_finish(void);
