/* vm/diag/jit_stats.c - the compiler's counts, and their report. */
#include "vm/diag/jit_stats.h"

#include <inttypes.h>
#include <jansson.h>

#include "vm/base/arena.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/types/method.h"

enum { LISTED = 5 };

static const char *const tier_names[] = {"baseline", "optimized"};

typedef struct {
    JitTotals tiers[2];
    uint64_t tier_ups, replacements, inlines, declined;
    uint64_t deoptimizations, reoptimizations, linked_calls, unlinked_calls;
    uint64_t pitches, pitched_methods, pitched_bytes;
    uint64_t image_methods, snapshot_methods, snapshot_optimized, shared_methods;
    struct Ignored {
        const char *path, *reason;
    } ignored_images[LISTED];
    struct Dear {
        Method *method;
        CompiledMethod compiled;
    } dearest[LISTED]; /* the slowest to compile first */
    struct Declined {
        Method *method;
        const char *reason;
    } first_declined[LISTED];
} Stats;

static Lock lock = LOCK_INIT(RANK_JIT_STATS);
static Stats stats;
static __thread JitTotals thread_totals;

static void add_to_totals(JitTotals *totals, const CompiledMethod *compiled)
{
    totals->methods++;
    totals->il_bytes += compiled->il_bytes;
    totals->code_bytes += compiled->code_bytes;
    totals->nanoseconds += compiled->nanoseconds;
}

static void add_method(Method *method, const CompiledMethod *compiled)
{
    add_to_totals(&thread_totals, compiled);
    lock_acquire(&lock);
    add_to_totals(&stats.tiers[compiled->optimized], compiled);
    stats.replacements += compiled->optimized && compiled->is_osr;
    stats.inlines += compiled->inline_count;
    for (uint32_t rank = LISTED; rank && compiled->nanoseconds > stats.dearest[rank - 1].compiled.nanoseconds; rank--) {
        if (rank < LISTED)
            stats.dearest[rank] = stats.dearest[rank - 1];
        stats.dearest[rank - 1] = (struct Dear){method, *compiled};
    }
    lock_release(&lock);
}

static void add_declined(Method *method, const Error *reason)
{
    lock_acquire(&lock);
    if (stats.declined < LISTED)
        stats.first_declined[stats.declined] =
            (struct Declined){method, reason->kind == ERR_PENDING ? "managed code threw while loading"
                                                                  : permanent_string(reason->message)};
    stats.declined++;
    lock_release(&lock);
}

static void add_shared_method(UNUSED const Method *method)
{
    lock_acquire(&lock);
    stats.shared_methods++;
    lock_release(&lock);
}

static void add_image_method(UNUSED const Method *method, UNUSED bool is_known)
{
    lock_acquire(&lock);
    stats.image_methods++;
    lock_release(&lock);
}

static void add_snapshot_methods(uint32_t baseline_count, uint32_t optimized_count)
{
    lock_acquire(&lock);
    stats.image_methods += baseline_count;
    stats.snapshot_methods += baseline_count;
    stats.snapshot_optimized += optimized_count;
    lock_release(&lock);
}

static void add_ignored_image(const char *path, const char *reason)
{
    lock_acquire(&lock);
    struct Ignored *row = stats.ignored_images;
    while (row->path && row < stats.ignored_images + LISTED - 1)
        row++;
    *row = (struct Ignored){path, permanent_string(reason)};
    lock_release(&lock);
}

/* Takes the methods of zones that are about to be freed off the lists. */
static void forget_condemned(void)
{
    lock_acquire(&lock);
    Stats old = stats;
    memset(stats.dearest, 0, sizeof stats.dearest);
    memset(stats.first_declined, 0, sizeof stats.first_declined);
    for (uint32_t i = 0, dear = 0, declined = 0; i < LISTED; i++) {
        if (!zone_is_condemned(old.dearest[i].method))
            stats.dearest[dear++] = old.dearest[i];
        if (!zone_is_condemned(old.first_declined[i].method))
            stats.first_declined[declined++] = old.first_declined[i];
    }
    lock_release(&lock);
}

static void add_tier_up(UNUSED const Method *method)
{
    lock_acquire(&lock);
    stats.tier_ups++;
    lock_release(&lock);
}

static void add_deoptimization(UNUSED const Method *method)
{
    lock_acquire(&lock);
    stats.deoptimizations++;
    lock_release(&lock);
}

static void add_link(bool is_direct)
{
    lock_acquire(&lock);
    stats.linked_calls += is_direct;
    stats.unlinked_calls += !is_direct;
    lock_release(&lock);
}

static void add_reoptimization(UNUSED const Method *method)
{
    lock_acquire(&lock);
    stats.reoptimizations++;
    lock_release(&lock);
}

static void add_pitch(uint32_t methods, size_t freed_bytes)
{
    lock_acquire(&lock);
    stats.pitches++;
    stats.pitched_methods += methods;
    stats.pitched_bytes += freed_bytes;
    lock_release(&lock);
}

void jit_stats_subscribe(void)
{
    static Subscriber subscriber = {
        .code_shared = add_shared_method,
        .method_compiled = add_method,
        .method_tiered_up = add_tier_up,
        .method_deoptimized = add_deoptimization,
        .reoptimization_asked = add_reoptimization,
        .call_linked = add_link,
        .optimizer_declined = add_declined,
        .image_method_loaded = add_image_method,
        .snapshot_methods_installed = add_snapshot_methods,
        .image_ignored = add_ignored_image,
        .pitch_finished = add_pitch,
        .zones_unloading = forget_condemned,
    };
    events_subscribe(&subscriber);
}

static Stats snapshot(void)
{
    lock_acquire(&lock);
    Stats copy = stats;
    lock_release(&lock);
    return copy;
}

JitTotals jit_stats_totals(bool of_this_thread)
{
    if (of_this_thread)
        return thread_totals;
    Stats now = snapshot();
    const JitTotals *a = &now.tiers[0], *b = &now.tiers[1];
    return (JitTotals){a->methods + b->methods, a->il_bytes + b->il_bytes, a->code_bytes + b->code_bytes,
                       a->nanoseconds + b->nanoseconds};
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static void report_text(const Stats *now)
{
    Text text = {0};
    text_format(&text, "%-10s %9s %10s %11s %10s\n", "jit", "methods", "IL bytes", "code bytes", "time");
    text_format(&text, "%-10s %9" PRIu64 "\n", "image", now->image_methods);
    for (uint32_t i = 0; i < COUNT_OF(now->tiers); i++) {
        const JitTotals *tier = &now->tiers[i];
        text_format(&text, "%-10s %9" PRIu64 " %10" PRIu64 " %11" PRIu64 " %7.2f ms\n", tier_names[i], tier->methods,
                    tier->il_bytes, tier->code_bytes, 1000 * seconds(tier->nanoseconds));
    }
    text_format(&text,
                "%" PRIu64 " tier-ups, %" PRIu64 " on-stack replacements, %" PRIu64 " inlines, %" PRIu64 " declined\n",
                now->tier_ups, now->replacements, now->inlines, now->declined);
    if (now->snapshot_methods)
        text_format(&text,
                    "%" PRIu64 " of the image methods are the snapshot's, and %" PRIu64 " have its optimized code\n",
                    now->snapshot_methods, now->snapshot_optimized);
    if (now->deoptimizations)
        text_format(&text, "%" PRIu64 " deoptimizations, %" PRIu64 " methods optimized again\n", now->deoptimizations,
                    now->reoptimizations);
    if (now->linked_calls)
        text_format(&text, "%" PRIu64 " calls linked directly, %" PRIu64 " unlinked\n", now->linked_calls,
                    now->unlinked_calls);
    if (now->shared_methods)
        text_format(&text, "%" PRIu64 " baseline methods share another's code\n", now->shared_methods);
    for (const struct Ignored *row = now->ignored_images; row < now->ignored_images + LISTED && row->path; row++)
        text_format(&text, "ignored    %s: %s\n", row->path, row->reason);
    if (now->pitches)
        text_format(&text, "%" PRIu64 " pitches freed %" PRIu64 " methods, %" PRIu64 " bytes\n", now->pitches,
                    now->pitched_methods, now->pitched_bytes);
    for (const struct Declined *row = now->first_declined; row < now->first_declined + LISTED && row->method; row++) {
        text_add(&text, "declined   ");
        method_format_name(&text, row->method);
        text_format(&text, ": %s\n", row->reason);
    }
    text_add(&text, "dearest to compile:\n");
    for (const struct Dear *row = now->dearest; row < now->dearest + LISTED && row->method; row++) {
        text_format(&text, "%7.2f ms  %-10s ", 1000 * seconds(row->compiled.nanoseconds),
                    tier_names[row->compiled.optimized]);
        method_format_name(&text, row->method);
        text_add(&text, "\n");
    }
    (void)fputs(text_string(&text), options.report);
    text_free(&text);
}

static json_t *name_as_json(const Method *method)
{
    Text text = {0};
    method_format_name(&text, method);
    json_t *name = json_string(text_string(&text));
    text_free(&text);
    return name;
}

static json_t *tier_as_json(const JitTotals *tier)
{
    return json_pack("{sIsIsIsf}", "methods", (json_int_t)tier->methods, "il_bytes", (json_int_t)tier->il_bytes,
                     "code_bytes", (json_int_t)tier->code_bytes, "seconds", seconds(tier->nanoseconds));
}

static void report_json(const Stats *now)
{
    json_t *dearest = json_array(), *declined = json_array();
    for (const struct Dear *row = now->dearest; row < now->dearest + LISTED && row->method; row++)
        json_array_append_new(dearest, json_pack("{sosssf}", "method", name_as_json(row->method), "tier",
                                                 tier_names[row->compiled.optimized], "seconds",
                                                 seconds(row->compiled.nanoseconds)));
    for (const struct Declined *row = now->first_declined; row < now->first_declined + LISTED && row->method; row++)
        json_array_append_new(declined,
                              json_pack("{soss}", "method", name_as_json(row->method), "reason", row->reason));
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {{"tier_ups", now->tier_ups},
                  {"on_stack_replacements", now->replacements},
                  {"deoptimizations", now->deoptimizations},
                  {"reoptimizations", now->reoptimizations},
                  {"linked_calls", now->linked_calls},
                  {"unlinked_calls", now->unlinked_calls},
                  {"inlines", now->inlines},
                  {"declined_methods", now->declined},
                  {"pitches", now->pitches},
                  {"pitched_methods", now->pitched_methods},
                  {"pitched_bytes", now->pitched_bytes},
                  {"image_methods", now->image_methods},
                  {"snapshot_methods", now->snapshot_methods},
                  {"snapshot_optimized_methods", now->snapshot_optimized},
                  {"shared_methods", now->shared_methods}};
    json_t *report =
        json_pack("{soso}", "baseline", tier_as_json(&now->tiers[0]), "optimized", tier_as_json(&now->tiers[1]));
    for (uint32_t i = 0; i < COUNT_OF(counts); i++)
        json_object_set_new(report, counts[i].key, json_integer((json_int_t)counts[i].value));
    json_t *ignored = json_array();
    for (const struct Ignored *row = now->ignored_images; row < now->ignored_images + LISTED && row->path; row++)
        json_array_append_new(ignored, json_pack("{ssss}", "path", row->path, "reason", row->reason));
    json_object_set_new(report, "ignored_images", ignored);
    json_object_set_new(report, "first_declined", declined);
    json_object_set_new(report, "dearest", dearest);
    (void)json_dumpf(report, options.report, JSON_COMPACT | JSON_REAL_PRECISION(6));
    (void)fputc('\n', options.report);
    json_decref(report);
}

void jit_stats_print(ReportFormat format)
{
    Stats now = snapshot();
    if (format == REPORT_TEXT)
        report_text(&now);
    else if (format == REPORT_JSON)
        report_json(&now);
    (void)fflush(options.report);
}

uint64_t jit_stats_pitched_methods(void)
{
    return snapshot().pitched_methods;
}
