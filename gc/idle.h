/* gc/idle.h - gives memory back when the program has fallen idle, since no allocation would then start a collection.
 *
 * Threads: the collector's. */
#pragma once

#include "gc/heap.h"

enum {
    IDLE_PERIOD_NANOSECONDS = 1000000000,
    IDLE_HEAP_BYTES = 6 * MIB, /* a smaller heap is not worth watching */
};

/* After each period in which no cycle has run. */
void idle_look(void);
