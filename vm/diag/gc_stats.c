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

void gc_stats_report(void)
{
    if (options.gc_stats == REPORT_NONE)
        return;
    const GcStats *stats = gc_stats();
    const Figure collector[] = {
        {"young", "young collections", UNIT_COUNT, stats->collections[COLLECTION_YOUNG]},
        {"full", "full collections", UNIT_COUNT, stats->collections[COLLECTION_FULL]},
        {"background", "background cycles", UNIT_COUNT, stats->collections[COLLECTION_BACKGROUND]},
        {"pauses", "pauses", UNIT_COUNT, stats->pause_count},
        {"max_pause_seconds", "  longest", UNIT_NANOSECONDS, stats->max_pause_nanoseconds},
        {"p99_pause_seconds", "  99th percentile", UNIT_NANOSECONDS, gc_pause_percentile_nanoseconds(99)},
        {"total_pause_seconds", "  total", UNIT_NANOSECONDS, stats->total_pause_nanoseconds},
        {"throttled_seconds", "waited for the marker", UNIT_NANOSECONDS, stats->throttled_nanoseconds},
        {"allocated_bytes", "allocated", UNIT_BYTES, gc_allocated_bytes()},
        {"promoted_bytes", "promoted", UNIT_BYTES, stats->promoted_bytes},
        {"moved_bytes", "moved", UNIT_BYTES, stats->moved_bytes},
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
        print_figures("Memory at exit", memory, COUNT_OF(memory));
    } else {
        json_t *report = json_from_figures(collector, COUNT_OF(collector));
        json_object_set_new(report, "memory", json_from_figures(memory, COUNT_OF(memory)));
        json_dumpf(report, options.report, JSON_REAL_PRECISION(9));
        fputc('\n', options.report);
        json_decref(report);
    }
    fflush(options.report);
}
