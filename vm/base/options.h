/* vm/base/options.h - what the command line asked for. Written before the VM starts, and only read after. */
#pragma once

#include <stdio.h>

#include "vm/base/base.h"

typedef enum { TIER_AUTO, TIER_BASELINE, TIER_OPTIMIZED } TierMode;
typedef enum { GC_MODE_DEFAULT, GC_MODE_BACKGROUND, GC_MODE_BLOCKING } GcMode;
typedef enum { REPORT_NONE, REPORT_TEXT, REPORT_JSON } ReportFormat;
typedef enum { PROFILE_NONE, PROFILE_CPU, PROFILE_ALLOC } ProfileKind;
typedef enum { MAKE_NO_IMAGE, MAKE_PROGRAM_IMAGE, MAKE_LIBRARY_IMAGE } ImageToMake;
enum { DUMP_IL = 1, DUMP_IR = 2, DUMP_ASM = 4 };
enum { STRESS_GC = 1, STRESS_TIER = 2, STRESS_PITCH = 4, STRESS_DEOPT = 8 };

/* The options of `dotnet exec`. Each is NULL if it was not given. */
typedef struct {
    const char *runtime_config, *deps_file, *additional_deps, *roll_forward, *fx_version;
    const char **probing_paths;
    uint32_t probing_count;
} HostOptions;

typedef struct {
    const char *class_library;
    HostOptions host;
    TierMode tier;
    GcMode gc;
    uint64_t heap_limit_bytes, code_limit_bytes; /* 0 for none */
    uint32_t gc_workers;                         /* 0 to leave it to the collector */
    ReportFormat jit_stats, gc_stats;
    uint32_t dump, stress;
    const char *method_glob; /* NULL for every method */
    bool perf_map, debug, verify;
    uint32_t debug_client; /* --debug-client: the descriptor of the adapter's socket; 0 for none */
    ImageToMake make_image;
    bool no_images;
    const char *image; /* --image=FILE, or NULL */
    uint64_t cache_limit_bytes;
    ProfileKind profile;
    const char *report_path; /* NULL for standard error */
    FILE *report;            /* standard error, or --report=FILE */
    /* For bisecting the optimizer. */
    const char *disabled_passes; /* --disable-pass=LIST */
    uint32_t optimize_limit;     /* --optimize-first=N; UINT32_MAX for no limit */
} Options;

extern Options options;

/* While a debugger is attached to a program that was started without --debug. */
extern _Atomic bool options_debug_for_now;

/* Whether methods that have a PDB are compiled for a debugger, which also keeps code and types from being freed. */
static inline bool options_are_debugging(void)
{
    return UNLIKELY(options.debug || atomic_load_explicit(&options_debug_for_now, memory_order_relaxed));
}

/* A program that the debug adapter has launched is spared that work. */
static inline bool options_are_describing_to_gdb(void)
{
    return options.debug && !options.debug_client;
}

void options_reset(void);

/* An image holds the baseline code of --tier=auto, of which the tools that look into code know nothing. */
static inline bool options_allow_images(void)
{
    return options.tier == TIER_AUTO && !options.dump && !options.perf_map && !options.verify && !options.profile;
}
