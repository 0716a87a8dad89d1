/* vm/diag/profile.h - --profile: where the time or the memory goes. */
#pragma once

#include "vm/diag/call_tree.h"
#include "vm/runtime/object.h"

/* On the main thread, in managed mode. Each does nothing without the option. */
void profile_start(void);
void profile_report(void);

/* ---- Between the profiler's files ---- */

/* One line of a table of results. */
typedef struct {
    const char *name;
    uint64_t values[3];
} ProfileRow;

typedef enum { MEASURE_NANOSECONDS, MEASURE_BYTES, MEASURE_COUNT } Measure;

typedef struct {
    const char *subject; /* what the rows are */
    uint32_t column_count;
    struct {
        const char *title;
        Measure measure;
    } columns[3];
    ProfileRow *rows;
    uint32_t row_count;
} ProfileTable;

typedef struct {
    const char *title;
    Measure measure;    /* of the tree's weights */
    CallTree tree;      /* by name */
    ProfileTable types; /* for allocations */
} Profile;

void cpu_profile_start(void);
Profile cpu_profile_stop(void);
void alloc_profile_start(void);
Profile alloc_profile_stop(void);
