/* gc/compact.h - the full, blocking collection: marks the whole heap, and slides the small objects together.
 *
 * The objects that start in one card move as a group. A table has the group's new place, and an object's place within
 * it follows from counting marks, so objects need no forwarding word and keep their order. A group with a pinned
 * object stays. The collection needs no memory, so it is also the last resort.
 *
 * In a pause, with the roots gathered and no background cycle under way. */
#pragma once

#include "gc/heap.h"

/* With `make_runs`, objects also slide into free regions below them, which leaves the longest runs for large ones.
 * Returns the bytes moved. */
size_t compact_heap(bool make_runs);
