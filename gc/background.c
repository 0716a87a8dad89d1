#include "gc/background.h"

#include <pthread.h>

#include "gc/budget.h"
#include "gc/collect.h"
#include "gc/holes.h"
#include "gc/hooks.h"
#include "gc/idle.h"
#include "gc/mark.h"
#include "gc/record.h"
#include "gc/regions.h"
#include "gc/sparse.h"
#include "gc/workers.h"

enum {
    /* A pass that finds at most this many dirty cards leaves little for the last pause. */
    FEW_CARDS = 512,
    SOME_CARDS = 8192,
    /* After this many passes that find no fewer dirty cards than the one before, the marker goes on to the last
     * pause. */
    PATIENCE_PASSES = 6,
    /* The time that the last pause may spend on marking. It doubles each second time that it was not enough. */
    LAST_MARKING_NANOSECONDS = 500000,
    SWEEP_AHEAD_REGIONS = 32,
    GIVE_BACK_STEP_REGIONS = 8,
    HOLD_SPINS = 20000,
};

enum { NO_PAUSE, PAUSE, PAUSE_AWAITED };
enum { THREAD_NONE, THREAD_STARTED, THREAD_REFUSED };

static struct {
    _Atomic uint32_t state;
    Lock turn; /* held by the thread while it works, and by a pause */
    _Atomic uint32_t pause;
} collector = {.turn = LOCK_INIT(RANK_COLLECTOR_TURN)};

static struct {
    _Atomic uint32_t phase;
    bool is_idle, is_finishing;
    uint64_t promoted_bytes_at_start;
    size_t previous_pass_cards;
    uint32_t pass_count, futile_passes, late_pauses;
    uint32_t unswept_end; /* the sweep goes downwards, so that the lowest holes are the first to be filled */
    GcRecord record;
} cycle;

CyclePhase background_phase(void)
{
    return cycle.phase;
}

bool background_is_finishing(void)
{
    return gc_heap.marking && cycle.is_finishing;
}

static void set_phase(CyclePhase phase)
{
    cycle.phase = phase;
    background_wake();
}

/* ---- Taking turns with pauses ---- */

void background_hold(void)
{
    collector.pause = PAUSE;
    /* The thread's step is about to end, and sleeping would take longer. */
    for (uint32_t spins = 0; spins < HOLD_SPINS && collector.turn.state != LOCK_FREE; spins++)
        continue;
    lock_acquire(&collector.turn);
}

void background_release(void)
{
    lock_release(&collector.turn);
    if (atomic_exchange(&collector.pause, NO_PAUSE) == PAUSE_AWAITED)
        os_futex_wake(&collector.pause, 1);
}

static void take_turn(void)
{
    for (uint32_t seen; (seen = collector.pause) != NO_PAUSE;)
        if (seen == PAUSE_AWAITED || atomic_compare_exchange_strong(&collector.pause, &seen, PAUSE_AWAITED))
            os_futex_wait(&collector.pause, PAUSE_AWAITED, -1);
    lock_acquire(&collector.turn);
}

/* ---- Marking ---- */

void background_begin_cycle(bool is_idle)
{
    cycle.is_idle = is_idle;
    cycle.is_finishing = false;
    budget_before_old();
    cycle.record = record_begin(is_idle ? COLLECTION_IDLE : COLLECTION_BACKGROUND);
    cycle.promoted_bytes_at_start = gc_totals.promoted_bytes;
    cycle.previous_pass_cards = SIZE_MAX;
    cycle.pass_count = cycle.futile_passes = cycle.late_pauses = 0;
    gc_heap.marking = true;
    sparse_choose();
    mark_begin(is_idle);
    mark_roots();
    record_phase(PHASE_MARK);
    set_phase(CYCLE_MARKING);
}

/* Returns false when it is time for the last pause. */
static bool mark_some(void)
{
    if (mark_step(&collector.pause))
        return true;
    size_t cards = mark_restart_pass();
    /* The first pass is empty: it only says that the roots have been traced. */
    if (cycle.pass_count++ == 0)
        return true;
    cycle.futile_passes += cards >= cycle.previous_pass_cards;
    cycle.previous_pass_cards = cards;
    cycle.is_finishing |= cards <= SOME_CARDS;
    return cards > FEW_CARDS && cycle.futile_passes < PATIENCE_PASSES;
}

bool background_try_to_end_marking(void)
{
    mark_roots();
    bool is_complete =
        mark_finish_by(os_now_nanoseconds() + ((int64_t)LAST_MARKING_NANOSECONDS << cycle.late_pauses / 2));
    record_phase(PHASE_MARK);
    if (!is_complete) {
        cycle.late_pauses++;
        cycle.futile_passes = 0;
        return false;
    }
    weak_process(&mark_tracer);
    record_phase(PHASE_WEAK);
    size_t moved_bytes = sparse_evacuate();
    record_phase(PHASE_COMPACT);
    size_t growth_bytes = (size_t)(gc_totals.promoted_bytes - cycle.promoted_bytes_at_start);
    gc_heap.old_bytes = mark_end() + growth_bytes;
    gc_heap.marking = false;

    holes_reset();
    sweep_immovable();
    cycle.unswept_end = gc_heap.region_count;
    for (uint32_t region = 0; region < cycle.unswept_end; region++)
        if (gc_heap.map.kinds[region] == REGION_OLD)
            gc_heap.regions[region].unswept = true;

    record_count(&cycle.record, gc_heap.old_bytes, moved_bytes);
    budget_after_old(growth_bytes, cycle.is_idle);
    record_phase(PHASE_SWEEP);
    set_phase(CYCLE_SWEEPING);
    return true;
}

void background_note_pause(int64_t nanoseconds)
{
    cycle.record.pause_nanoseconds[cycle.record.pause_nanoseconds[0] != 0] = nanoseconds;
}

void background_abandon_cycle(void)
{
    if (cycle.phase == CYCLE_IDLE)
        return;
    for (uint32_t region = 0; region < gc_heap.region_count; region++) {
        RegionKind kind = gc_heap.map.kinds[region];
        if (kind == REGION_SPARSE)
            gc_heap.map.kinds[region] = REGION_OLD;
        if (kind == REGION_LARGE)
            gc_heap.map.marks[region_first_card(region)] = 0;
        else if (kind == REGION_OLD || kind == REGION_SPARSE || kind == REGION_PINNED)
            bitmap_clear_region(gc_heap.map.marks, region);
        gc_heap.regions[region].unswept = false;
    }
    if (cycle.phase == CYCLE_SWEEPING)
        record_end(&cycle.record);
    gc_heap.marking = false;
    set_phase(CYCLE_IDLE);
}

void background_throttle(size_t size_bytes)
{
    /* The delay at first halves a fast program's rate of allocation. At twice the allowed growth, it leaves a tenth. */
    enum { NANOSECONDS_PER_BYTE = 1, MORE_WITH_OVERSHOOT = 16, SHORTEST_NANOSECONDS = 10000 };
    if (cycle.phase != CYCLE_MARKING)
        return;
    double overshoot = budget_overshoot(size_bytes);
    if (overshoot <= 0)
        return;
    int64_t delay = (int64_t)((double)size_bytes * (NANOSECONDS_PER_BYTE + MORE_WITH_OVERSHOOT * MIN(overshoot, 4)));
    if (delay < SHORTEST_NANOSECONDS)
        return;

    int64_t start = os_now_nanoseconds();
    gc_hook_begin_blocking();
    os_futex_wait(&cycle.phase, CYCLE_MARKING, delay);
    gc_hook_end_blocking();
    __atomic_fetch_add(&gc_totals.throttled_nanoseconds, os_now_nanoseconds() - start, __ATOMIC_RELAXED);
}

void background_await_idle(void)
{
    for (CyclePhase phase; (phase = cycle.phase) != CYCLE_IDLE;) {
        gc_hook_begin_blocking();
        os_futex_wait(&cycle.phase, phase, -1);
        gc_hook_end_blocking();
    }
}

/* ---- Sweeping ---- */

/* Returns false when no region is left. */
static bool sweep_one(void)
{
    while (cycle.unswept_end > 0) {
        uint32_t region = --cycle.unswept_end;
        if (LOAD_RELAXED(gc_heap.map.kinds[region]) != REGION_OLD || !gc_heap.regions[region].unswept)
            continue;
        if (!sweep_region(region, false)) {
            lock_acquire(&gc_heap.lock);
            region_free(region);
            lock_release(&gc_heap.lock);
        }
        return true;
    }
    return false;
}

void background_sweep_ahead(size_t wanted_bytes)
{
    for (uint32_t count = 0; count < SWEEP_AHEAD_REGIONS; count++)
        if (cycle.phase != CYCLE_SWEEPING || holes_bytes(REGION_OLD) >= wanted_bytes || !sweep_one())
            return;
}

static void sweep_some(void)
{
    if (sweep_one())
        return;
    lock_acquire(&gc_heap.lock);
    if (regions_give_back(budget_resident_bytes(), GIVE_BACK_STEP_REGIONS)) {
        record_end(&cycle.record);
        set_phase(CYCLE_IDLE);
    }
    lock_release(&gc_heap.lock);
}

/* ---- The thread ---- */

void background_run_cycle(void)
{
    while (cycle.phase != CYCLE_IDLE) {
        bool wants_pause = false;
        take_turn();
        while (collector.pause == NO_PAUSE && cycle.phase != CYCLE_IDLE && !wants_pause) {
            if (cycle.phase == CYCLE_MARKING)
                wants_pause = !mark_some();
            else
                sweep_some();
        }
        lock_release(&collector.turn);
        if (wants_pause)
            collect_now(PAUSE_END_CYCLE, cycle.is_idle ? CAUSE_IDLE : CAUSE_DUE, PRESSURE_NONE);
    }
}

void background_give_back_all(void)
{
    for (bool done = false; !done;) {
        take_turn();
        lock_acquire(&gc_heap.lock);
        done = regions_give_back(0, GIVE_BACK_STEP_REGIONS);
        lock_release(&gc_heap.lock);
        lock_release(&collector.turn);
    }
}

static void *run_collector(UNUSED void *argument)
{
    pthread_setname_np(pthread_self(), "clivm collector");
    /* SCHED_BATCH gives the same share of the processor, but the thread does not preempt a mutator when it wakes. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    for (;;) {
        background_run_cycle();
        idle_look(!os_futex_wait(&cycle.phase, CYCLE_IDLE, IDLE_PERIOD_NANOSECONDS));
    }
    return NULL;
}

bool background_start_thread(void)
{
    static Lock lock = LOCK_INIT(RANK_COLLECTOR_START);
    if (collector.state == THREAD_NONE) {
        lock_acquire(&lock);
        if (collector.state == THREAD_NONE)
            collector.state = workers_start_thread(run_collector) ? THREAD_STARTED : THREAD_REFUSED;
        lock_release(&lock);
    }
    return background_has_thread();
}

bool background_has_thread(void)
{
    return collector.state == THREAD_STARTED;
}

void background_wake(void)
{
    os_futex_wake(&cycle.phase, INT32_MAX);
}
