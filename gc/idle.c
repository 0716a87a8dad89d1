#include "gc/idle.h"

#include <signal.h>

#include "gc/background.h"
#include "gc/budget.h"
#include "gc/collect.h"
#include "gc/limits.h"

enum {
    WORTH_WATCHING_BYTES = 6 * MIB,
    WORTH_MARKING_BYTES = 4 * MIB,

    BUSY_NANOSECONDS = IDLE_PERIOD_NANOSECONDS / 20, /* of processor time in a period */
    LEAST_RUN_NANOSECONDS = 20000,                   /* below this, the program cannot have dropped anything */
    SHRINK_PERIODS = 2,
    /* Only marking can show whether the program has dropped old objects. Each time that it has not, the wait grows. */
    MARKING_WAIT_GROWTH = 8,
    LONGEST_MARKING_WAIT_PERIODS = 900,
    /* What the VM drops is slow to make again, which a server's next request would feel. So that needs a longer rest,
     * and a longer one still each time. */
    FIRST_DROP_PERIODS = 6,
    DROP_WAIT_GROWTH = 4,
    LONGEST_WAIT_PERIODS = 3600,

    /* The system is short when tasks wait for memory for a tenth of the time. */
    STALLED_MICROSECONDS = IDLE_PERIOD_NANOSECONDS / 1000 / 10,
    STALL_WAIT_PERIODS = 30,

    /* The program may wake at any moment, so only a heap that is quick to compact is compacted unasked. */
    COMPACTED_UP_TO_BYTES = 64 * MIB,
};

static _Atomic size_t cache_bytes;
static _Atomic bool signalled;

static size_t watched_bytes(void)
{
    return gc_heap.resident_bytes + cache_bytes;
}

void idle_watch(size_t coming_bytes)
{
    if (watched_bytes() + coming_bytes >= WORTH_WATCHING_BYTES)
        background_start_thread();
}

void gc_set_cache_bytes(size_t size_bytes)
{
    cache_bytes = size_bytes;
    idle_watch(0);
}

static void on_low_memory(UNUSED int number)
{
    signalled = background_has_thread();
    background_wake();
}

void idle_start(void)
{
    os_claim_signal(GC_LOW_MEMORY_SIGNAL, &(struct sigaction){.sa_handler = on_low_memory, .sa_flags = SA_RESTART});
}

static bool is_worth_compacting(void)
{
    size_t live = gc_heap.old_bytes + gc_heap.survivor_bytes;
    return gc_is_background() && gc_latency() == LATENCY_INTERACTIVE && live <= COMPACTED_UP_TO_BYTES &&
           gc_heap.charged_bytes > live + live / 4 + MIB;
}

static void shrink(PauseCause cause, GcPressure pressure)
{
    collect_now(PAUSE_BEGIN_CYCLE, cause, pressure);
    background_run_cycle();
    if (is_worth_compacting())
        collect_now(PAUSE_FULL, cause, PRESSURE_NONE);
    background_give_back_all();
}

/* ---- Idleness ---- */

static int64_t program_nanoseconds(void)
{
    return limits_process_nanoseconds() - limits_thread_nanoseconds();
}

static struct {
    int64_t looked_at, marked_at;                 /* in the program's processor time */
    uint32_t periods;                             /* for which the program has been idle */
    uint32_t next_drop;                           /* in those */
    uint32_t periods_since_marking, marking_wait; /* idle or not */
} idle = {.next_drop = FIRST_DROP_PERIODS, .marking_wait = SHRINK_PERIODS};

static bool is_worth_marking(int64_t now)
{
    if (gc_heap.charged_bytes < WORTH_MARKING_BYTES || now - idle.marked_at < LEAST_RUN_NANOSECONDS ||
        gc_latency() == LATENCY_LOW)
        return false;
    size_t live = budget_live_bytes();
    return gc_heap.old_bytes > live + MAX(live / 8, MIB) || idle.periods_since_marking >= idle.marking_wait;
}

static void mark_and_shrink(GcPressure pressure)
{
    size_t before = gc_heap.old_bytes;
    shrink(CAUSE_IDLE, pressure);
    bool found_little = gc_heap.old_bytes > before / 8 * 7;
    idle.marking_wait =
        found_little ? MIN(idle.marking_wait * MARKING_WAIT_GROWTH, LONGEST_MARKING_WAIT_PERIODS) : SHRINK_PERIODS;
    idle.periods_since_marking = 0;
    idle.marked_at = program_nanoseconds();
}

static void look_for_idleness(void)
{
    int64_t now = program_nanoseconds();
    idle.periods = now - idle.looked_at >= BUSY_NANOSECONDS ? 0 : idle.periods + 1;
    idle.looked_at = now;
    idle.periods_since_marking++;
    if (idle.periods < SHRINK_PERIODS)
        return;

    GcPressure pressure = idle.periods == idle.next_drop ? PRESSURE_IDLE : PRESSURE_NONE;
    if (pressure != PRESSURE_NONE)
        idle.next_drop = MIN(idle.next_drop * DROP_WAIT_GROWTH, LONGEST_WAIT_PERIODS);
    if (is_worth_marking(now)) {
        mark_and_shrink(pressure);
    } else if (pressure != PRESSURE_NONE || idle.periods == SHRINK_PERIODS) {
        /* One young collection is enough to free the nursery's memory. */
        if (pressure != PRESSURE_NONE || gc_heap.young_bytes >= MIB)
            collect_now(PAUSE_YOUNG, CAUSE_IDLE, pressure);
        background_give_back_all();
    }
    idle.looked_at = program_nanoseconds();
}

/* ---- The system's pressure ---- */

static bool system_stalls(void)
{
    static struct {
        int64_t looked_at;
        uint64_t microseconds;
        uint32_t wait_periods;
    } stalls;

    if (stalls.wait_periods > 0 && --stalls.wait_periods > 0)
        return false;
    int64_t now = os_now_nanoseconds();
    uint64_t total = limits_stalled_microseconds(), since = total - MIN(total, stalls.microseconds);
    uint64_t periods = (uint64_t)MAX((now - stalls.looked_at) / IDLE_PERIOD_NANOSECONDS, 1);
    bool is_short = stalls.looked_at != 0 && since / periods >= STALLED_MICROSECONDS;
    stalls.looked_at = now;
    stalls.microseconds = total;
    stalls.wait_periods = is_short ? STALL_WAIT_PERIODS : 0;
    return is_short;
}

void idle_look(bool period_passed)
{
    if (gc_in_no_gc_region())
        return;
    if (atomic_exchange(&signalled, false) || (period_passed && system_stalls()))
        shrink(CAUSE_SHORTAGE, PRESSURE_SYSTEM);
    else if (period_passed)
        look_for_idleness();
}
