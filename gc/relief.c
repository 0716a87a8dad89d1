#include "gc/relief.h"

#include <signal.h>
#include <time.h>

#include "gc/background.h"
#include "gc/collect.h"
#include "gc/limits.h"

enum {
    WORTH_WATCHING_BYTES = 6 * MIB,

    BUSY_NANOSECONDS = RELIEF_PERIOD_NANOSECONDS / 20, /* of processor time in a period */
    STIRRED_NANOSECONDS = 20000,                       /* below this, the program cannot have dropped anything */
    SHRINK_PERIODS = 2,
    /* What the VM sheds is slow to make again, which a server's next request would feel. So that needs a longer rest,
     * and a longer one still each time. */
    FIRST_SHED_PERIODS = 6,
    SHED_WAIT_GROWTH = 4,
    LONGEST_WAIT_PERIODS = 3600,

    /* The system is short when tasks wait for memory for a tenth of the time. */
    STALLED_MICROSECONDS = RELIEF_PERIOD_NANOSECONDS / 1000 / 10,
    STALL_WAIT_PERIODS = 30,

    /* The program may be at work, so only a heap that is quick to compact is compacted unasked. */
    COMPACTED_UP_TO_BYTES = 64 * MIB,
};

static _Atomic size_t sheddable_bytes;
static _Atomic bool signalled;

static size_t watched_bytes(void)
{
    return gc_heap.resident_bytes + sheddable_bytes;
}

void relief_watch(size_t coming_bytes)
{
    if (watched_bytes() + coming_bytes >= WORTH_WATCHING_BYTES)
        background_start_thread();
}

void gc_set_sheddable_bytes(size_t size_bytes)
{
    sheddable_bytes = size_bytes;
    relief_watch(0);
}

static void on_low_memory(UNUSED int number)
{
    signalled = background_has_thread();
    background_wake();
}

void relief_start(void)
{
    sigaction(GC_LOW_MEMORY_SIGNAL, &(struct sigaction){.sa_handler = on_low_memory, .sa_flags = SA_RESTART}, NULL);
}

static bool is_worth_compacting(void)
{
    size_t live = gc_heap.old_bytes;
    return live <= COMPACTED_UP_TO_BYTES && gc_heap.charged_bytes > live + live / 4 + MIB;
}

static void shrink(GcPressure reason)
{
    collect_now(PAUSE_BEGIN_CYCLE, reason);
    background_run_cycle();
    if (gc_is_background() && is_worth_compacting())
        collect_now(PAUSE_FULL, PRESSURE_NONE);
    background_give_back_all();
}

/* ---- Idleness ---- */

static int64_t clock_nanoseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t program_nanoseconds(void)
{
    return clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

static struct {
    int64_t looked_at, shrunk_at; /* in the program's processor time */
    uint32_t quiet_periods;
    uint32_t next_shrink, shrink_wait; /* in quiet periods; the wait grows while shrinking finds little */
    uint32_t next_shed;
} idle = {.next_shrink = SHRINK_PERIODS, .next_shed = FIRST_SHED_PERIODS};

static void look_for_idleness(void)
{
    int64_t now = program_nanoseconds();
    bool busy = now - idle.looked_at >= BUSY_NANOSECONDS;
    idle.looked_at = now;
    if (busy) {
        idle.quiet_periods = idle.shrink_wait = 0;
        idle.next_shrink = SHRINK_PERIODS;
        return;
    }
    size_t before = gc_heap.resident_bytes;
    bool sheds = ++idle.quiet_periods == idle.next_shed;
    bool shrinks = idle.quiet_periods >= idle.next_shrink && before >= WORTH_WATCHING_BYTES &&
                   now - idle.shrunk_at >= STIRRED_NANOSECONDS;
    if (!sheds && !shrinks)
        return;

    shrink(sheds ? PRESSURE_IDLE : PRESSURE_NONE);
    if (sheds)
        idle.next_shed = MIN(idle.next_shed * SHED_WAIT_GROWTH, LONGEST_WAIT_PERIODS);
    bool found_little = gc_heap.resident_bytes > before / 8 * 7;
    idle.shrink_wait = found_little ? MIN(idle.shrink_wait * 2 + 1, LONGEST_WAIT_PERIODS) : 0;
    idle.next_shrink = idle.quiet_periods + SHRINK_PERIODS + idle.shrink_wait;
    idle.looked_at = idle.shrunk_at = program_nanoseconds();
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
    uint64_t total = limits_stalled_microseconds(gc_heap.system_root), since = total - MIN(total, stalls.microseconds);
    uint64_t periods = (uint64_t)MAX((now - stalls.looked_at) / RELIEF_PERIOD_NANOSECONDS, 1);
    bool is_short = stalls.looked_at != 0 && since / periods >= STALLED_MICROSECONDS;
    stalls.looked_at = now;
    stalls.microseconds = total;
    stalls.wait_periods = is_short ? STALL_WAIT_PERIODS : 0;
    return is_short;
}

void relief_look(bool period_passed)
{
    if (gc_is_quiet())
        return;
    if (atomic_exchange(&signalled, false) || (period_passed && system_stalls()))
        shrink(PRESSURE_SYSTEM);
    else if (period_passed)
        look_for_idleness();
}
