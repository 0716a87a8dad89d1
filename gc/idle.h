/* gc/idle.h - gives memory back when the program has fallen idle, or the system is short of it. No allocation would
 * start a collection then, so the collector's thread looks once in a while.
 *
 * On `dotnet` nothing is collected while nothing allocates, and programs rely on that: a timer that nothing refers to
 * goes on ticking. An idle collection therefore runs no finalizer, clears no weak handle, and is not counted. */
#pragma once

#include "gc/heap.h"

enum { IDLE_PERIOD_NANOSECONDS = 1000000000 };

/* Takes GC_LOW_MEMORY_SIGNAL. */
void idle_start(void);

/* Starts the collector's thread, if the process will have enough memory to be worth watching. Any thread. */
void idle_watch(size_t coming_bytes);

/* On the collector's thread, whenever it wakes; `period_passed` if it has slept for a whole period. */
void idle_look(bool period_passed);
