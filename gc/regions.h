/* gc/regions.h - the reservation: hands out regions, lowest first, and gives their memory back to the system.
 *
 * Invariant: a free region's cards and bitmaps are clear. Its first `dirty_bytes` hold anything.
 * Threads: the caller holds the heap's lock, or is in a pause. */
#pragma once

#include "gc/heap.h"

/* Reserves room for a heap of about `wanted_bytes`, or as much of that as the process can spare. */
bool regions_reserve(uint64_t wanted_bytes);

/* A region for small objects, whatever the limit; NO_REGION if the system has no more. */
uint32_t region_take(RegionKind kind);
void region_take_at(uint32_t region, RegionKind kind);

/* Whether the next `count` calls of region_take will succeed. */
bool regions_make_ready(size_t count);

/* Has the system supply the memory of the next `count` regions that region_take will hand out. For a mutator that
 * does not hold the heap's lock. May wait for another thread's collection. */
void regions_populate(size_t count);

/* The first of the lowest `length` free regions in a row, or NO_REGION. */
uint32_t regions_find_run(size_t length);

/* Takes free regions for a large object: a REGION_RESERVED and young tails. */
void regions_take_run(uint32_t head, size_t size_bytes);
uint32_t regions_run_length(uint32_t head);

/* Memory counts as dirty from this call on. Returns how much of it, from the start, was not known to be zero. */
size_t regions_note_written(const uint8_t *start, size_t size_bytes);

/* Makes a large object old, and gives back what lies behind its end. */
void regions_promote_large(uint32_t head);

/* Frees a region, or the whole run that it heads. */
void region_free(uint32_t region);

/* The same, but never poisons: the run's memory may be in use by an object that has slid over it. */
void regions_release_run(uint32_t head);

/* Gives back free regions, the highest first, until the heap has at most `resident_bytes`, or `most` have gone.
 * Returns whether there is no more to do. */
bool regions_give_back(size_t resident_bytes, uint32_t most);

/* Gives back the memory of a region whose contents are dead, but not that of its side tables. */
void region_give_back_contents(uint32_t region);

/* After a compaction. */
void regions_give_back_forwarding(void);
