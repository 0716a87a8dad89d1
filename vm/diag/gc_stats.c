#include "vm/diag/gc_stats.h"

#include <inttypes.h>
#include <jansson.h>

#include "gc/limits.h"
#include "gc/stats.h"
#include "vm/base/arena.h"
#include "vm/base/options.h"
#include "vm/base/zone.h"

typedef enum { UNIT_COUNT, UNIT_BYTES, UNIT_NANOSECONDS } Unit;

/* One figure, for both formats. */
typedef struct {
    const char *key, *label;
    Unit unit;
    uint64_t value;
} Figure;

static void print_figures(const char *title, const Figure *figures, size_t count)
{
    fprintf(options.report, "%s\n", title);
    for (const Figure *figure = figures; figure < figures + count; figure++) {
        fprintf(options.report, "  %-34s", figure->label);
        if (figure->unit == UNIT_COUNT)
            fprintf(options.report, "%10" PRIu64 "\n", figure->value);
        else if (figure->unit == UNIT_BYTES)
            fprintf(options.report, "%13.2f MiB\n", (double)figure->value / (1 << 20));
        else
            fprintf(options.report, "%13.2f ms\n", (double)figure->value / 1e6);
    }
}

static json_t *json_from_figures(const Figure *figures, size_t count)
{
    json_t *object = json_object();
    for (const Figure *figure = figures; figure < figures + count; figure++)
        json_object_set_new(object, figure->key,
                            figure->unit == UNIT_NANOSECONDS ? json_real((double)figure->value / 1e9)
                                                             : json_integer((json_int_t)figure->value));
    return object;
}

/* ---- The phases of pauses ---- */

#define AS_PHASE_NAME(name, key, description) {key, description},
static const struct {
    const char *key, *description;
} phase_names[PHASE_COUNT] = {GC_PHASES(AS_PHASE_NAME)};

static void print_phases(void)
{
    fprintf(options.report, "%-36s%13s%13s\n", "Phases of pauses", "total ms", "longest ms");
    for (GcPhase phase = 0; phase < PHASE_COUNT; phase++)
        fprintf(options.report, "  %-34s%13.2f%13.2f\n", phase_names[phase].description,
                (double)gc_stats()->phases[phase].total_nanoseconds / 1e6,
                (double)gc_stats()->phases[phase].max_nanoseconds / 1e6);
}

static json_t *json_from_phases(void)
{
    json_t *phases = json_object();
    for (GcPhase phase = 0; phase < PHASE_COUNT; phase++)
        json_object_set_new(phases, phase_names[phase].key,
                            json_pack("{sfsf}", "total_seconds",
                                      (double)gc_stats()->phases[phase].total_nanoseconds / 1e9, "max_seconds",
                                      (double)gc_stats()->phases[phase].max_nanoseconds / 1e9));
    return phases;
}

/* ---- Their lengths, in buckets that double ---- */

typedef struct {
    uint32_t below_microseconds; /* 0 before the first */
    uint64_t count, earlier_count;
} Bucket;

/* Moves on to the next bucket. False when every pause has been counted. */
static bool next_bucket(Bucket *bucket)
{
    enum { FIRST_MICROSECONDS = 32 };
    bucket->earlier_count += bucket->count;
    if (bucket->earlier_count >= gc_stats()->pause_count || bucket->below_microseconds > INT32_MAX / 2)
        return false;
    bucket->below_microseconds = MAX(bucket->below_microseconds * 2, FIRST_MICROSECONDS);
    bucket->count = gc_pauses_below(bucket->below_microseconds) - bucket->earlier_count;
    return true;
}

static void print_histogram(void)
{
    fprintf(options.report, "Pauses by length\n");
    for (Bucket bucket = {0}; next_bucket(&bucket);)
        fprintf(options.report, "  below %9.3f ms%26" PRIu64 "\n", bucket.below_microseconds / 1e3, bucket.count);
}

static json_t *json_from_histogram(void)
{
    json_t *buckets = json_array();
    for (Bucket bucket = {0}; next_bucket(&bucket);)
        json_array_append_new(buckets, json_pack("{sfsI}", "below_seconds", bucket.below_microseconds / 1e6, "pauses",
                                                 (json_int_t)bucket.count));
    return buckets;
}

void gc_stats_report(void)
{
    if (options.gc_stats == REPORT_NONE)
        return;
    const GcStats *stats = gc_stats();
    const Figure collector[] = {
        {"young", "young collections", UNIT_COUNT, stats->collections[COLLECTION_YOUNG]},
        {"young_in_place", "  that promoted in place", UNIT_COUNT, stats->in_place_count},
        {"young_shared", "  that had helpers", UNIT_COUNT, stats->shared_count},
        {"full", "full collections", UNIT_COUNT, stats->collections[COLLECTION_FULL]},
        {"background", "background cycles", UNIT_COUNT, stats->collections[COLLECTION_BACKGROUND]},
        {"idle", "collections while idle", UNIT_COUNT, stats->collections[COLLECTION_IDLE]},
        {"pauses", "pauses", UNIT_COUNT, stats->pause_count},
        {"max_pause_seconds", "  longest", UNIT_NANOSECONDS, stats->max_pause_nanoseconds},
        {"p99_pause_seconds", "  99th percentile", UNIT_NANOSECONDS, gc_pause_percentile_nanoseconds(99)},
        {"total_pause_seconds", "  total", UNIT_NANOSECONDS, stats->total_pause_nanoseconds},
        {"throttled_seconds", "waited for the marker", UNIT_NANOSECONDS, stats->throttled_nanoseconds},
        {"allocated_bytes", "allocated", UNIT_BYTES, gc_allocated_bytes()},
        {"promoted_bytes", "promoted", UNIT_BYTES, stats->promoted_bytes},
        {"moved_bytes", "moved", UNIT_BYTES, stats->moved_bytes},
        {"helped_bytes", "copied or marked by helpers", UNIT_BYTES, stats->helped_bytes},
        {"given_back_bytes", "given back", UNIT_BYTES, stats->given_back_bytes},
        {"watch_pages", "write-watch pages revisited", UNIT_COUNT, stats->watch_pages},
        {"peak_heap_bytes", "largest heap", UNIT_BYTES, stats->peak_resident_bytes},
        {"heap_limit_bytes", "heap limit", UNIT_BYTES, gc_heap_limit_bytes()},
    };

    /* The code cache is the only shared memory that clivm maps. */
    ProcessMemory process = limits_process_memory();
    uint64_t heap = gc_resident_bytes(), types = permanent_used_bytes() + zones_used_bytes(),
             scratch = arena_held_bytes();
    const Figure memory[] = {
        {"heap_bytes", "heap", UNIT_BYTES, heap},
        {"code_bytes", "code, in both its mappings", UNIT_BYTES, process.shared_bytes},
        {"types_bytes", "types, methods and statics", UNIT_BYTES, types},
        {"mapped_files_bytes", "mapped files", UNIT_BYTES, process.file_bytes},
        {"compiler_scratch_bytes", "compiler scratch", UNIT_BYTES, scratch},
        {"other_bytes", "stacks, tables and libraries", UNIT_BYTES,
         process.anonymous_bytes - MIN(process.anonymous_bytes, heap + types + scratch)},
        {"peak_bytes", "peak of the process", UNIT_BYTES, process.peak_resident_bytes},
    };

    if (options.gc_stats == REPORT_TEXT) {
        print_figures("Collector", collector, COUNT_OF(collector));
        print_phases();
        print_histogram();
        print_figures("Memory at exit", memory, COUNT_OF(memory));
    } else {
        json_t *report = json_from_figures(collector, COUNT_OF(collector));
        json_object_set_new(report, "phases", json_from_phases());
        json_object_set_new(report, "pause_histogram", json_from_histogram());
        json_object_set_new(report, "memory", json_from_figures(memory, COUNT_OF(memory)));
        json_dumpf(report, options.report, JSON_REAL_PRECISION(9));
        fputc('\n', options.report);
        json_decref(report);
    }
    fflush(options.report);
}
