/* gc/holes.h - allocation between old objects, and the sweep that finds the room.
 *
 * A hole is a stretch of free memory in a region of small objects. Holes are binned by size, and the smallest that
 * will do is taken first: that fills up dense regions, keeps the large holes, and lets sparse regions drain.
 *
 * Threads: the old holes belong to a pause or else to the collector's thread; the pinned ones to the heap's lock. */
#pragma once

#include "gc/heap.h"

/* A whole hole of at least `size_bytes` in a region of `kind`, REGION_OLD or REGION_PINNED; or one with a NULL start.
 * It holds anything. */
Extent holes_take(RegionKind kind, size_t size_bytes);

/* The same, or else a new region. */
Extent holes_take_or_grow(RegionKind kind, size_t size_bytes);

/* Takes back what was not used of a hole. */
void holes_return(Extent rest);

/* Forgets all holes, before sweeps that will find them anew. */
void holes_reset(void);
size_t holes_bytes(RegionKind kind);

/* Removes a region's unmarked objects, makes holes of the room, and clears its marks unless told not to.
 * Returns false, leaving it to the caller to free, if the region has nothing alive. */
bool sweep_region(uint32_t region, bool keeps_marks);

/* Frees the large objects that are not marked, and sweeps the pinned regions. In a pause. */
void sweep_immovable(void);
