/* gc/large.h - large objects, each in a run of regions of its own.
 *
 * One is born young, and ages where it is, so a buffer that is soon outgrown frees its memory for the next. Only a
 * compaction that is asked to moves large objects. */
#pragma once

#include "gc/object.h"

/* Zeroed memory in the young generation, or NULL if the limit or the system denies it. For a mutator; may wait for
 * another thread's collection, but none comes between the return and the caller's next safepoint. */
void *large_allocate(GcMutator *mutator, size_t size_bytes, GcAllocFlags flags);

/* ---- A compaction's steps. ---- */

/* Once the small objects' moves are planned: chooses the lowest place for each live large object that is not pinned. */
void large_plan_moves(void);

static inline Object *large_planned_place(Object *object)
{
    uint32_t head = region_of(object), new_head = gc_heap.regions[head].new_head;
    return new_head == NO_REGION ? object : (Object *)(region_start(new_head) + object_bias(object));
}

/* Once the regions that have been emptied are free. Returns the bytes moved. */
size_t large_move_as_planned(void);
