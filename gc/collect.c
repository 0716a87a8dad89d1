#include "gc/collect.h"

#include "gc/background.h"
#include "gc/budget.h"
#include "gc/cards.h"
#include "gc/compact.h"
#include "gc/finalizers.h"
#include "gc/hooks.h"
#include "gc/idle.h"
#include "gc/limits.h"
#include "gc/no_gc_region.h"
#include "gc/notifications.h"
#include "gc/nursery.h"
#include "gc/record.h"
#include "gc/regions.h"
#include "gc/roots.h"
#include "gc/verify.h"
#include "gc/workers.h"
#include "gc/young_policy.h"
#include "vm/base/events.h"

enum {
    /* A program that has outgrown the old generation's goal by so many times the allowed growth, in spite of being
     * throttled, gets a blocking collection. */
    OUTRUN_OVERSHOOT = 8,
    /* A small program makes few objects, so under stress each of the first allocations gets several pauses. */
    STRESS_EAGER_PAUSES = 256,
    STRESS_EAGER_REPEATS = 8,
    STRESS_ABANDON_EVERY = 16,
};

#define ANY_PAUSE_COUNT UINT64_MAX

typedef struct {
    PauseKind kind;
    PauseCause cause;
    uint64_t pauses_seen; /* another pause since then has met the need */
    size_t coming_bytes;
    GcPressure pressure;
    size_t no_gc_bytes; /* begins a no-GC region, if there is room */
    /* Results. */
    bool done, has_room;
} Request;

static struct {
    bool background_allowed, server;
    _Atomic GcLatency latency;
    _Atomic bool compacts_large;
} collector;

bool gc_start(const GcConfig *config)
{
    gc_heap.stress = config->stress;
    gc_heap.survivor_card = CARD_SURVIVOR_EVEN;
    collector.background_allowed = config->background;
    collector.latency = config->background ? LATENCY_INTERACTIVE : LATENCY_BATCH;
    collector.server = config->server;
    gc_totals.start_nanoseconds = os_now_nanoseconds();
    limits_configure(config->system_root ? config->system_root : "", config->memory_bytes);
    /* Large objects leave the ends of their regions unused, and the system may have swap space. */
    if (!regions_reserve(4 * MAX(limits_physical_bytes(), MIN(config->heap_limit_bytes, UINT64_MAX / 4))))
        return false;
    workers_configure(config);
    budget_start(config);
    idle_start();
    return true;
}

/* ---- Inside a pause ---- */

static YoungPlan plan_young(const Request *request)
{
    switch (request->cause) {
    case CAUSE_DUE: return young_policy_plan();
    case CAUSE_SHORTAGE: return young_policy_plan_by_age(0);
    case CAUSE_ASKED_MORE: return young_policy_plan_by_age(1);
    default: break;
    }
    YoungPlan plan = young_policy_plan_by_age(AGE_NEVER);
    plan.keeps_weak = request->cause == CAUSE_IDLE;
    plan.keeps_generation_1 = request->cause == CAUSE_ASKED_0;
    return plan;
}

static YoungOutcome run_young(const YoungPlan *plan)
{
    background_sweep_ahead(young_policy_expected_promotion());
    record_phase(PHASE_SWEEP);
    YoungOutcome outcome = young_collect(plan);
    gc_totals.promoted_bytes += outcome.promoted_bytes;
    gc_totals.moved_bytes += outcome.copied_bytes;
    gc_totals.helped_bytes += outcome.helped_bytes;
    gc_totals.shared_count += outcome.worker_count > 1;
    gc_totals.in_place_count += plan->in_place;
    return outcome;
}

/* The young collection in a cycle's last pause counts as part of the cycle, not as one of its own. */
static void collect_young(const Request *request, const YoungPlan *plan, bool is_counted)
{
    GcRecord record = record_begin(COLLECTION_YOUNG);
    size_t left_bytes = budget_young_left_bytes();
    YoungOutcome outcome = run_young(plan);
    if (request->cause == CAUSE_DUE)
        young_policy_learn(plan, &outcome);
    else
        young_policy_forget_ages();
    budget_after_young(&outcome);
    budget_keep_within_limit();
    if (request->cause == CAUSE_IDLE) {
        budget_set_young(left_bytes); /* the program's next collection comes when it would have */
    } else if (is_counted) {
        record.generation =
            request->cause == CAUSE_ASKED_MORE || (record.before[SPACE_GENERATION_1].size_bytes > 0 &&
                                                   outcome.promoted_bytes > 0 && request->cause != CAUSE_ASKED_0);
        gc_totals.generation_1_count += record.generation;
        record_count(&record, outcome.kept_bytes + outcome.promoted_bytes, 0);
        record_end(&record);
    }
}

static void collect_full(const Request *request, YoungPlan *plan, bool thorough)
{
    enum { KEPT_FORWARDING_BELOW_BYTES = 16 * MIB };
    bool is_idle = request->cause == CAUSE_IDLE;
    size_t left_bytes = budget_young_left_bytes();
    GcRecord record = record_begin(is_idle ? COLLECTION_IDLE : COLLECTION_FULL);
    budget_before_old();
    /* A young collection first sorts the young objects into their generations. It leaves weak handles and finalizers to
     * the full one, so that those are all dealt with at once, in their proper order. */
    bool keeps_young = (is_idle || request->cause == CAUSE_ASKED_MORE) && !thorough &&
                       budget_allows(gc_heap.young_bytes + gc_heap.survivor_bytes) && young_make_room(plan);
    if (keeps_young) {
        plan->keeps_weak = true;
        run_young(plan);
    }
    background_abandon_cycle();
    bool moves_large = !is_idle && atomic_exchange(&collector.compacts_large, false);
    bool was_large = gc_heap.charged_bytes > KEPT_FORWARDING_BELOW_BYTES;
    size_t moved_bytes = compact_heap((Compaction){.keeps_young = keeps_young,
                                                   .keeps_weak = is_idle,
                                                   .moves_large = moves_large || thorough || gc_heap.stress,
                                                   .makes_runs = thorough});
    young_policy_forget_ages();
    budget_after_old(0, is_idle);
    if (is_idle)
        budget_set_young(left_bytes);
    if (was_large || thorough)
        regions_give_back_forwarding();
    if (!gc_heap.stress || was_large || thorough)
        regions_give_back(thorough ? 0 : budget_resident_bytes(), UINT32_MAX);
    record_count(&record, gc_heap.old_bytes + gc_heap.survivor_bytes, moved_bytes);
    record_end(&record);
}

static bool can_run_cycles(void)
{
    return gc_is_background() && background_start_thread();
}

static bool old_is_due(size_t coming_bytes)
{
    return collector.latency != LATENCY_LOW && background_phase() == CYCLE_IDLE && budget_old_is_due(coming_bytes);
}

static PauseKind choose_under_stress(void)
{
    static uint32_t turn, idle_turn;
    turn++;
    if (!can_run_cycles())
        return turn % 3 == 0 ? PAUSE_FULL : PAUSE_YOUNG;
    if (background_phase() == CYCLE_IDLE)
        return idle_turn++ % 3 == 0 ? PAUSE_FULL : PAUSE_BEGIN_CYCLE;
    /* Some cycles are abandoned, and some are ended before the marker is ready. */
    if (turn % STRESS_ABANDON_EVERY == 0)
        return turn % (2 * STRESS_ABANDON_EVERY) == 0 ? PAUSE_FULL : PAUSE_END_CYCLE;
    return PAUSE_YOUNG;
}

static PauseKind choose(const Request *request, const YoungPlan *plan)
{
    PauseKind kind = request->kind;
    if (kind == PAUSE_AS_DUE && gc_heap.stress)
        kind = choose_under_stress();
    if (kind == PAUSE_AS_DUE && gc_heap.marking && collector.latency < LATENCY_LOW &&
        budget_overshoot(0) > OUTRUN_OVERSHOOT)
        return PAUSE_FULL;
    /* If this collection's promotions will make a cycle due, the cycle begins in the same pause. */
    size_t promoted_bytes = gc_is_background() ? young_policy_expected_promotion() : 0;
    if (kind == PAUSE_AS_DUE && old_is_due(request->coming_bytes + promoted_bytes))
        kind = PAUSE_BEGIN_CYCLE;

    if (kind == PAUSE_BEGIN_CYCLE && !can_run_cycles())
        return PAUSE_FULL;
    if (kind == PAUSE_AS_DUE || (kind == PAUSE_BEGIN_CYCLE && background_phase() != CYCLE_IDLE) ||
        (kind == PAUSE_END_CYCLE && !gc_heap.marking))
        kind = PAUSE_YOUNG;
    return kind < PAUSE_FULL && !young_make_room(plan) ? PAUSE_FULL : kind;
}

/* Returns whether it has found out what is alive in the old generation. */
static bool collect(const Request *request, PauseKind kind, YoungPlan *plan)
{
    if (kind >= PAUSE_FULL) {
        collect_full(request, plan, kind == PAUSE_THOROUGH);
        return true;
    }
    /* What is promoted in place counts as alive, and would all be left for the cycle's last pause to scan. */
    plan->in_place &= kind != PAUSE_END_CYCLE;
    plan->for_marker = kind != PAUSE_YOUNG;
    collect_young(request, plan, kind != PAUSE_END_CYCLE);
    record_phase(PHASE_OTHER);
    if (kind == PAUSE_BEGIN_CYCLE)
        background_begin_cycle(request->cause == CAUSE_IDLE);
    return kind == PAUSE_END_CYCLE && background_try_to_end_marking();
}

static void note_pause(const Request *request, PauseKind kind)
{
    int64_t length = record_end_pause(request->cause == CAUSE_IDLE);
    if (kind == PAUSE_BEGIN_CYCLE || kind == PAUSE_END_CYCLE)
        background_note_pause(length);
    if (kind != PAUSE_END_CYCLE && request->cause != CAUSE_IDLE)
        gc_totals.latest[kind >= PAUSE_FULL ? COLLECTION_FULL : COLLECTION_YOUNG].pause_nanoseconds[0] = length;
}

static void run_pause(Request *request)
{
    lock_acquire(&gc_heap.lock);
    for (GcMutator *mutator = gc_heap.mutators; mutator; mutator = mutator->next_mutator)
        nursery_retire_buffer(mutator);
    lock_release(&gc_heap.lock);
    YoungPlan plan = plan_young(request);
    PauseKind kind = choose(request, &plan);
    record_phase(PHASE_OTHER);
    if (!roots_gather(kind == PAUSE_YOUNG))
        return;
    record_phase(PHASE_ROOTS);

    bool collected_old = collect(request, kind, &plan);
    roots_note_ages();
    if (gc_heap.stress)
        verify_heap();
    if (request->pressure != PRESSURE_NONE) {
        gc_hook_drop_caches(request->pressure);
        budget_read_limits();
    }
    no_gc_region_after_pause(request->cause >= CAUSE_ASKED_0, request->no_gc_bytes);
    if (request->cause != CAUSE_IDLE)
        notifications_after_pause(kind >= PAUSE_FULL || kind == PAUSE_BEGIN_CYCLE, collected_old);
    note_pause(request, kind);
    request->done = true;
    request->has_room = budget_allows(MAX(request->coming_bytes, REGION_BYTES));
}

static bool is_needless(const Request *request)
{
    return (request->pauses_seen != ANY_PAUSE_COUNT && request->pauses_seen != gc_totals.pause_count) ||
           (request->kind == PAUSE_END_CYCLE && background_phase() != CYCLE_MARKING) ||
           (request->cause == CAUSE_IDLE && gc_in_no_gc_region());
}

static void stop_for(Request *request)
{
    lock_check_safepoint();
    if (is_needless(request))
        return;
    int64_t start = os_now_nanoseconds();
    gc_hook_stop_world();
    if (!is_needless(request)) {
        record_begin_pause(start);
        record_phase(PHASE_SAFEPOINT);
        background_hold();
        record_phase(PHASE_HOLD);
        RAISE(pause_started, start, request->cause >= CAUSE_ASKED_0);
        run_pause(request);
        RAISE(pause_finished);
        background_release();
    }
    bool has_finalizers = request->done && finalizers_ready_count() > 0;
    gc_hook_start_world();
    if (has_finalizers)
        gc_hook_wake_finalizer();
}

/* ---- Reasons for a pause ---- */

uint64_t collect_pause_count(void)
{
    return gc_totals.pause_count;
}

void collect_now(PauseKind kind, PauseCause cause, GcPressure pressure)
{
    stop_for(&(Request){.kind = kind, .cause = cause, .pauses_seen = ANY_PAUSE_COUNT, .pressure = pressure});
}

void collect_before_no_gc_region(PauseKind kind, size_t no_gc_bytes)
{
    stop_for(&(Request){.kind = kind, .pauses_seen = ANY_PAUSE_COUNT, .no_gc_bytes = no_gc_bytes});
}

/* A page fault in a pause holds up every thread, and for a huge page in a virtual machine it can take milliseconds. */
static void prepare_memory(void)
{
    size_t size_bytes = young_policy_expected_new_memory();
    if (size_bytes < REGION_BYTES / 2)
        return;
    lock_acquire(&gc_heap.lock);
    YoungPlan plan = young_policy_plan();
    young_make_room(&plan);
    lock_release(&gc_heap.lock);
    /* Each worker may begin a region for promotion, and the survivors one more. */
    regions_populate(size_bytes / REGION_BYTES + plan.worker_count + 1);
}

void collect_if_due(size_t size_bytes)
{
    idle_watch(size_bytes);
    no_gc_region_check_alarm(size_bytes);
    size_t coming = size_bytes >= LARGE_OBJECT_BYTES ? size_bytes : 0;
    if (budget_young_left_bytes() > 0 && (gc_in_no_gc_region() || !old_is_due(coming)))
        return;
    uint32_t count = gc_heap.stress && gc_totals.pause_count < STRESS_EAGER_PAUSES ? STRESS_EAGER_REPEATS : 1;
    uint64_t pauses_seen = gc_totals.pause_count;
    prepare_memory();
    for (; count > 0; count--, pauses_seen = gc_totals.pause_count)
        stop_for(&(Request){.kind = PAUSE_AS_DUE, .pauses_seen = pauses_seen, .coming_bytes = coming});
}

bool collect_for_shortage(Shortage *shortage)
{
    enum { RETRIES = 3 };
    static const PauseKind steps[] = {PAUSE_YOUNG, PAUSE_FULL, PAUSE_THOROUGH};
    if (!budget_could_ever_allow(shortage->size_bytes))
        return false;
    if (shortage->step == COUNT_OF(steps)) {
        lock_acquire(&gc_heap.lock);
        budget_open_reserve();
        lock_release(&gc_heap.lock);
        return false;
    }

    bool is_last = shortage->step == COUNT_OF(steps) - 1;
    Request request = {steps[shortage->step], CAUSE_SHORTAGE, shortage->pauses_seen,
                       .coming_bytes = shortage->size_bytes, .pressure = is_last ? PRESSURE_ALLOCATION : PRESSURE_NONE};
    stop_for(&request);
    if (!request.done && gc_totals.pause_count != shortage->pauses_seen)
        return true;
    /* If the last step has made room, the next attempt fails only if another thread takes that room first. The step is
     * then repeated a few times. */
    if (!is_last || !request.has_room || shortage->retries++ == RETRIES)
        shortage->step++;
    return true;
}

void gc_collect_with(uint32_t generation, uint32_t flags)
{
    bool old = generation >= GC_MAX_GENERATION;
    if (flags & GC_COLLECT_IF_DUE &&
        (old ? budget_old_left_percent() > 30 : budget_young_left_bytes() > gc_budget_bytes(0) / 10 * 3))
        return;
    PauseKind kind = !old                            ? PAUSE_YOUNG
                     : flags & GC_COLLECT_GIVE_BACK  ? PAUSE_THOROUGH
                     : flags & GC_COLLECT_CONCURRENT ? PAUSE_BEGIN_CYCLE
                                                     : PAUSE_FULL;
    stop_for(&(Request){.kind = kind,
                        .pauses_seen = ANY_PAUSE_COUNT,
                        .cause = generation == 0 ? CAUSE_ASKED_0 : CAUSE_ASKED_MORE,
                        .pressure = kind == PAUSE_THOROUGH ? PRESSURE_ASKED : PRESSURE_NONE});
}

void gc_collect(UNUSED GcMutator *mutator, uint32_t generation)
{
    gc_collect_with(generation, 0);
}

void gc_add_pressure(int64_t change_bytes)
{
    budget_add_pressure(change_bytes);
    if (change_bytes > 0)
        collect_if_due(0);
}

/* ---- Settings ---- */

int32_t gc_generation_of(const Object *object)
{
    if (!gc_contains(object))
        return INT32_MAX;
    uint8_t age = kind_of(object) == REGION_YOUNG ? gc_heap.map.ages[card_of(object)] : AGE_OVERDUE;
    return age == AGE_OVERDUE ? GC_MAX_GENERATION : age != AGE_NEW;
}

void gc_compact_large_once(bool wanted)
{
    collector.compacts_large = wanted;
}

bool gc_compacts_large_next(void)
{
    return collector.compacts_large;
}

void gc_set_latency(GcLatency latency)
{
    collector.latency = latency;
}

GcLatency gc_latency(void)
{
    return collector.latency;
}

bool gc_is_background(void)
{
    return collector.background_allowed && collector.latency != LATENCY_BATCH;
}

bool gc_is_server(void)
{
    return collector.server && workers_for_pause() > 1;
}

uint32_t gc_worker_count(void)
{
    return workers_for_pause();
}

bool gc_allows_background(void)
{
    return collector.background_allowed;
}
