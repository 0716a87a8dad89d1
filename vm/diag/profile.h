/* vm/diag/profile.h - --profile: where the time or the memory goes. */
#pragma once

#include "vm/diag/call_tree.h"
#include "vm/diag/report.h"
#include "vm/runtime/object.h"

/* Each does nothing without the option. In managed mode; but after a crash an unknown thread reports, with the world
 * stopped if it is --profile=alloc. Only the first report counts. */
void profile_start(void);
void profile_report(void);

/* The processor time of the next seconds, for a program that was not started with the option; the first is false if
 * something else has SIGPROF. On an unknown thread. The result has the members that the page shows. */
bool profile_begin_interval(void);
json_t *profile_end_interval(void);

/* These take such an object, which may come from a file and lack anything. */
void profile_print_tables(FILE *out, const json_t *profile);
void profile_print_tree(FILE *out, const json_t *profile);
void profile_write_page(FILE *out, const json_t *profile);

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

bool cpu_profile_can_start(void);
void cpu_profile_start(void);
Profile cpu_profile_stop(void);
void alloc_profile_start(void);
Profile alloc_profile_stop(void);
