/* gc/nursery.h - the young regions: threads' buffers, survivors, and large objects that have not been promoted.
 *
 * A region of small objects is handed out in whole cards, and `ages` tells which are free. A region that a collection
 * could not empty, because of a pin, is therefore used like any other: buffers are cut from the room around the pin.
 *
 * Invariant: a survivor has its bit in `starts`. In a buffer only the first object is sure to; from there, objects
 *   follow one another up to the buffer's end or to a zero word. Walks leave the bits of the objects that they pass.
 * Threads: the caller holds the heap's lock, or is in a pause. */
#pragma once

#include "gc/object.h"

/* Regions of small objects, and the heads of large ones. */
uint32_t nursery_first_region(void);

#define FOR_EACH_YOUNG_REGION(region) \
    for (uint32_t region = nursery_first_region(); region != NO_REGION; region = gc_heap.regions[region].next)

/* Whole cards: at least `least_bytes`, and up to `most_bytes` if they are there; not yet noted as written. Its start is
 * NULL if that would take a region which the limit or the system denies. */
Extent nursery_take(size_t least_bytes, size_t most_bytes);

/* Adds a region, or the head of a large object, to the young generation. */
void nursery_add(uint32_t region);

/* Gives up what is left of a thread's buffer. */
void nursery_retire_buffer(GcMutator *mutator);

/* ---- The rest is for a pause, with all buffers retired. ---- */

Object *nursery_object_containing(const uint8_t *address); /* NULL if none does */
void nursery_note_all_starts(uint32_t region);

/* Gives some new objects AGE_SAMPLED. Their cards cannot be walked from then on. */
void nursery_choose_sample(size_t size_bytes);

/* The references in every young object. Only after a young collection for the marker, which leaves none in a large one.
 */
void nursery_visit_survivors(SlotVisitor *visit, void *context);

/* A region with no card in use, which is not yet in the list; NO_REGION if the system has no more. */
uint32_t nursery_new_region(RegionKind kind);

/* Empties the list, and returns its first region. Their links stay as they are. */
uint32_t nursery_take_all(void);

size_t nursery_small_region_count(void);
size_t nursery_small_bytes(void); /* of the cards that threads have taken since the last pause */
