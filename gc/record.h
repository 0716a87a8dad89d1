/* gc/record.h - keeps the figures of gc/stats.h.
 *
 * Threads: in a pause, or on the collector's thread with the heap's lock. */
#pragma once

#include "gc/stats.h"

extern GcStats gc_totals;

/* Notes the heap's size before a collection. */
GcRecord record_begin(GcCollectionKind kind);
/* Counts it, once it is known what is alive. */
void record_count(GcRecord *record, size_t survived_bytes, size_t moved_bytes);
/* Notes the size afterwards, and makes it the latest of its kind. */
void record_end(GcRecord *record);

void record_pause(int64_t nanoseconds);
