/* gc/compact.h - the full, blocking collection: marks the whole heap, and slides the small objects together.
 *
 * The objects that start in one card move as a group. A table has the group's new place, and an object's place within
 * it follows from counting marks, so objects need no forwarding word and keep their order. A group with a pinned
 * object stays. The collection needs no memory, so it is also the last resort.
 *
 * Large objects slide too, where that is asked for: see gc/large.h.
 *
 * In a pause, with the roots gathered and no background cycle under way. */
#pragma once

#include "gc/heap.h"

typedef struct {
    bool keeps_young; /* a young collection has just run, and what it left young stays so; otherwise all becomes old */
    bool keeps_weak;  /* weak handles and objects with finalizers count as roots, and nothing is unloaded */
    bool moves_large;
    bool makes_runs; /* small objects also slide into free regions below them, which leaves the longest free runs */
} Compaction;

/* Returns the bytes moved. */
size_t compact_heap(Compaction how);
