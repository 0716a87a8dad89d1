/* gc/collect.h - pauses: what each one does, and when one is needed.
 *
 * A pause stops the world, then holds the collector's thread. It never takes the heap's lock for long, because no
 * thread is stopped or held while it has that lock.
 *
 * Threads: a mutator in managed mode, or the collector's thread outside its turn. All of these may collect. */
#pragma once

#include "gc/heap.h"

typedef enum {
    PAUSE_AS_DUE, /* the young generation, and the old one if its budget says so */
    PAUSE_YOUNG,
    PAUSE_BEGIN_CYCLE, /* unless one is under way */
    PAUSE_END_CYCLE,
    PAUSE_FULL,
    PAUSE_THOROUGH, /* full, leaving the longest free runs and no free page resident */
} PauseKind;

/* The cause decides what becomes of the young survivors. */
typedef enum {
    CAUSE_DUE,        /* as gc/young_policy.h sees fit */
    CAUSE_SHORTAGE,   /* all are promoted, which takes the least memory */
    CAUSE_IDLE,       /* none is, and nothing happens that the program could notice */
    CAUSE_ASKED_0,    /* by GC.Collect(0): generation 1 is left alone */
    CAUSE_ASKED_MORE, /* each goes up by one generation */
} PauseCause;

void collect_now(PauseKind kind, PauseCause cause, GcPressure pressure);
void collect_before_no_gc_region(PauseKind kind, size_t no_gc_bytes); /* see no_gc_region_after_pause */

/* Before a mutator takes more memory for an object of `size_bytes`. */
void collect_if_due(size_t size_bytes);

/* An allocation that the limit or the system has denied. */
typedef struct {
    size_t size_bytes;
    uint64_t pauses_seen; /* collect_pause_count, before the attempt */
    uint32_t step, retries;
} Shortage;

uint64_t collect_pause_count(void);

/* Collects harder each time. False when there is no point in another attempt. */
bool collect_for_shortage(Shortage *shortage);
