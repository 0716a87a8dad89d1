/* gc/stats.h - the collector's figures. Each is counted, none is estimated, unless it says so.
 *
 * Threads: any thread may ask, in any mode. In managed mode the answer is that of one moment between pauses. */
#pragma once

#include "gc/gc.h"

typedef enum { COLLECTION_YOUNG, COLLECTION_FULL, COLLECTION_BACKGROUND, COLLECTION_KINDS } GcCollectionKind;

/* The heap's parts, in the order of GCMemoryInfo.GenerationInfo. */
typedef enum { SPACE_YOUNG, SPACE_GENERATION_1, SPACE_OLD, SPACE_LARGE, SPACE_PINNED, SPACE_COUNT } GcSpace;

typedef struct {
    uint64_t size_bytes; /* with the holes */
    uint64_t hole_bytes;
} GcSpaceSize;

/* One collection. */
typedef struct {
    uint64_t index; /* from 1; 0 where there has been none */
    GcCollectionKind kind;
    bool moved;
    int64_t pause_nanoseconds[2]; /* a background cycle's first and last pause; the others have one */
    GcSpaceSize before[SPACE_COUNT], after[SPACE_COUNT];
    uint64_t survived_bytes, resident_bytes, pinned_count, finalizable_count;
} GcRecord;

typedef struct {
    uint64_t collections[COLLECTION_KINDS];
    uint64_t generation_1_requests; /* the young collections that were asked for as generation 1 */
    uint64_t pause_count;
    int64_t total_pause_nanoseconds, max_pause_nanoseconds;
    int64_t throttled_nanoseconds; /* threads slept, so that background marking could catch up */
    int64_t start_nanoseconds;     /* when the heap was made */
    uint64_t promoted_bytes, moved_bytes, given_back_bytes;
    uint64_t watch_pages; /* cards that the marker revisited */
    uint64_t peak_resident_bytes;
    GcCollectionKind latest_kind;
    GcRecord latest[COLLECTION_KINDS];
} GcStats;

const GcStats *gc_stats(void);

/* From a histogram: at most an eighth too high. */
int64_t gc_pause_percentile_nanoseconds(uint32_t percent);

uint64_t gc_allocated_bytes(void);                        /* by all threads, ever */
uint64_t gc_allocated_bytes_of(const GcMutator *mutator); /* by one */
uint64_t gc_object_bytes(void);                           /* in objects that have not been found dead */
uint64_t gc_resident_bytes(void);                         /* in regions that have been written and not given back */
uint64_t gc_budget_bytes(uint32_t generation);            /* that it may take between two of its collections */

/* What the process may use: the user's heap limit if there is one, otherwise the container's or the machine's. */
uint64_t gc_available_bytes(void);
uint64_t gc_heap_limit_bytes(void);
uint64_t gc_region_bytes(void);
