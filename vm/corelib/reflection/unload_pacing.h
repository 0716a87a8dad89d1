/* vm/corelib/reflection/unload_pacing.h - starts the blocking collections that unloading needs, where the program
 * starts none.
 *
 * Threads: managed mode. Both functions may collect. */
#pragma once

#include "vm/base/base.h"

/* The zone of `subject` is about to be retired, and its static fields may hold any amount of the heap. */
void unload_pacing_watch(const void *subject);

/* Before a zone is made. If collectible memory is full, unloads what it can. False with an exception pending. */
bool unload_pacing_make_room(void);
