/* gc/relief.h - gives memory back when the program has fallen idle, or the system is short of it. No allocation would
 * start a collection then, so the collector's thread looks once in a while. */
#pragma once

#include "gc/heap.h"

enum { RELIEF_PERIOD_NANOSECONDS = 1000000000 };

/* Takes GC_LOW_MEMORY_SIGNAL. */
void relief_start(void);

/* Starts the collector's thread, if the process will have enough memory to be worth watching. Any thread. */
void relief_watch(size_t coming_bytes);

/* On the collector's thread, whenever it wakes; `period_passed` if it has slept for a whole period. */
void relief_look(bool period_passed);
