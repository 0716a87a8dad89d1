/* gc/stats.h - the collector's figures. Each is counted, none is estimated, unless it says so.
 *
 * Threads: any thread may ask, in any mode. In managed mode the answer is that of one moment between pauses. */
#pragma once

#include "gc/gc.h"

typedef enum {
    COLLECTION_YOUNG,
    COLLECTION_FULL,
    COLLECTION_BACKGROUND,
    COLLECTION_IDLE, /* of the whole heap, while the program slept. System.GC does not report these */
    COLLECTION_KINDS
} GcCollectionKind;

/* Where a pause's time goes.  name, key in reports, description */
#define GC_PHASES(X)                                   \
    X(SAFEPOINT, "safepoint", "stopping the threads")  \
    X(HOLD, "hold", "stopping the collector's thread") \
    X(ROOTS, "roots", "walking stacks")                \
    X(EVACUATE, "evacuate", "copying young survivors") \
    X(MARK, "mark", "marking")                         \
    X(WEAK, "weak", "weak handles and finalizers")     \
    X(COMPACT, "compact", "moving old objects")        \
    X(SWEEP, "sweep", "sweeping, and freeing regions") \
    X(OTHER, "other", "the rest")

#define GC_PHASE_AS_ENUM(name, key, description) PHASE_##name,
typedef enum { GC_PHASES(GC_PHASE_AS_ENUM) PHASE_COUNT } GcPhase;

/* The heap's parts, in the order of GCMemoryInfo.GenerationInfo. */
typedef enum { SPACE_YOUNG, SPACE_GENERATION_1, SPACE_OLD, SPACE_LARGE, SPACE_PINNED, SPACE_COUNT } GcSpace;

typedef struct {
    uint64_t size_bytes; /* with the holes */
    uint64_t hole_bytes;
} GcSpaceSize;

/* One collection. */
typedef struct GcRecord {
    uint64_t index; /* from 1; 0 where there has been none */
    GcCollectionKind kind;
    uint32_t generation;
    bool moved;
    int64_t pause_nanoseconds[2]; /* a background cycle's first and last pause; the others have one */
    GcSpaceSize before[SPACE_COUNT], after[SPACE_COUNT];
    uint64_t survived_bytes, resident_bytes, pinned_count, finalizable_count;
} GcRecord;

typedef struct {
    uint64_t collections[COLLECTION_KINDS];
    uint64_t generation_1_count; /* the young collections that were free to promote from it */
    uint64_t in_place_count;     /* those that promoted the young regions as they were */
    uint64_t shared_count;       /* those in which a helper took part */
    uint64_t pause_count;
    int64_t total_pause_nanoseconds, max_pause_nanoseconds;
    int64_t idle_pause_nanoseconds; /* the part of the total that System.GC does not report */
    struct {
        int64_t total_nanoseconds, max_nanoseconds;
    } phases[PHASE_COUNT];
    int64_t throttled_nanoseconds; /* threads slept, so that background marking could catch up */
    int64_t start_nanoseconds;     /* when the heap was made */
    uint64_t promoted_bytes, moved_bytes, given_back_bytes;
    uint64_t helped_bytes; /* of objects that helpers have copied or marked */
    uint64_t watch_pages;  /* cards that the marker revisited */
    uint64_t peak_resident_bytes;
    GcCollectionKind latest_kind;
    GcRecord latest[COLLECTION_KINDS];
} GcStats;

const GcStats *gc_stats(void);

/* A copy of the latest record of a kind, or of any but the idle kind for COLLECTION_KINDS. A cycle ends between pauses,
 * so gc_stats()->latest may change while it is read. */
GcRecord gc_latest_record(GcCollectionKind kind);

/* From a histogram: at most an eighth too high. */
int64_t gc_pause_percentile_nanoseconds(uint32_t percent);

/* How many pauses were shorter than this, which is a power of two. */
uint64_t gc_pauses_below(uint32_t microseconds);

uint64_t gc_allocated_bytes(void);                        /* by all threads, ever */
uint64_t gc_allocated_bytes_of(const GcMutator *mutator); /* by one */
uint64_t gc_object_bytes(void);                           /* in objects that have not been found dead */
uint64_t gc_resident_bytes(void);                         /* in regions that have been written and not given back */
uint64_t gc_budget_bytes(uint32_t generation);            /* that it may take between two of its collections */

/* What the process may use: the user's heap limit if there is one, otherwise the container's or the machine's. */
uint64_t gc_available_bytes(void);

typedef struct {
    uint64_t available_bytes;
    uint64_t total_bytes, load_bytes; /* what the system has for the process, and how much of that any process uses */
} GcSystemMemory;

/* From one reading of the container's files, which takes tens of microseconds. */
GcSystemMemory gc_system_memory(void);

/* The load, as a share of that memory, at which the class library trims its pools and caches. */
uint32_t gc_high_load_percent(void);
uint64_t gc_heap_limit_bytes(void);
uint64_t gc_region_bytes(void);
