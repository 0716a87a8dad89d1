/* gc/nursery.h - the young regions of small objects, from which threads' buffers are cut.
 *
 * Invariant: `starts` has a bit for the first object of each buffer. From there, objects follow one another up to the
 *   buffer's end or to a zero word. Walks leave the bits of the objects that they pass.
 * Threads: the caller holds the heap's lock, or is in a pause. */
#pragma once

#include "gc/holes.h"

/* At least `least_bytes` and at most `most_bytes`, not yet noted as written. Its start is NULL if that would take a
 * region which the limit or the system denies. */
Extent nursery_take(size_t least_bytes, size_t most_bytes);

/* Gives up what is left of a thread's buffer. */
void nursery_retire_buffer(GcMutator *mutator);

/* These three are for a pause, with all buffers retired. */
Object *nursery_object_containing(const uint8_t *address); /* NULL between buffers */
void nursery_note_all_starts(uint32_t region);
void nursery_reset(void); /* once no young region is left */

/* How many regions the young objects would take at worst, if all were moved. */
size_t nursery_worst_region_count(void);
