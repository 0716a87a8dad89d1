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

/* A pause is a run of phases. Each call of record_phase gives one the time since the call before. */
void record_begin_pause(int64_t start_nanoseconds);
void record_phase(GcPhase phase);

/* The time that a phase has had in this pause. */
int64_t record_phase_nanoseconds(GcPhase phase);

/* Returns its length. */
int64_t record_end_pause(bool is_idle);
