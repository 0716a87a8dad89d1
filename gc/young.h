/* gc/young.h - the young collection, which empties the young regions of all but pinned and large objects.
 *
 * Generation 0 is what has not yet survived a collection, and generation 1 what has but is still young. Every young
 * collection traces both. In a pause, with the roots gathered. */
#pragma once

#include "gc/heap.h"

typedef struct {
    uint32_t tenure_age, large_tenure_age; /* a survivor of at least this age is promoted */
    size_t survivor_region_count;          /* and so is any for which these have no room */
    uint32_t worker_count;
    size_t new_sample_bytes; /* of new objects, which become AGE_SAMPLED */
    bool keeps_sample;
    bool for_marker; /* a large object with references is promoted, since the marker is about to scan all that is young
                      */
    bool in_place;   /* no tracing: every young region becomes old as it is */
    bool keeps_weak; /* weak handles and objects with finalizers count as roots */
    bool keeps_generation_1; /* and so does all of that */
} YoungPlan;

typedef struct {
    size_t new_bytes, new_large_bytes; /* in threads' buffers, and in large objects */
    size_t copied_by_age[AGE_FREE];    /* by their age before */
    size_t copied_bytes, helped_bytes; /* in all, and by the helpers */
    size_t kept_bytes, promoted_bytes; /* the survivors that are young, and old; with those that stayed in place */
    size_t stranded_bytes;             /* the room around pins whose regions have become old */
    size_t card_count;
    uint32_t worker_count;
    int64_t trace_nanoseconds; /* of the pause's own thread, on the processor */
} YoungOutcome;

/* Whether there is room for the survivors, however many. If not, only a compaction can empty the nursery. The caller
 * may hold the heap's lock instead of being in a pause. */
bool young_make_room(const YoungPlan *plan);

YoungOutcome young_collect(const YoungPlan *plan);

/* Makes a large object old. While a cycle marks it becomes grey. */
void young_promote_large(uint32_t head);
