#include "gc/idle.h"

#include <time.h>

#include "gc/background.h"
#include "gc/collect.h"
#include "gc/stats.h"

enum {
    BUSY_NANOSECONDS = IDLE_PERIOD_NANOSECONDS / 20, /* of processor time in a period */
    STIRRED_NANOSECONDS = 20000,                     /* below this, the program cannot have dropped anything */
    QUIET_PERIODS = 2,
    LONGEST_WAIT_PERIODS = 3600,
    /* The program may wake at any moment, so only a heap that is quick to compact is compacted unasked. */
    COMPACTED_UP_TO_BYTES = 64 * MIB,
};

static struct {
    int64_t looked_at, collected_at; /* in the program's processor time */
    uint32_t quiet_periods;
    uint32_t wait_periods; /* beyond QUIET_PERIODS; grows while collecting finds little */
} idle;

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

static bool is_worth_compacting(void)
{
    size_t live = gc_heap.old_bytes;
    return live <= COMPACTED_UP_TO_BYTES && gc_heap.charged_bytes > live + live / 4 + MIB;
}

static void shrink_heap(void)
{
    if (gc_is_background()) {
        collect_now(PAUSE_BEGIN_CYCLE);
        background_run_cycle();
    }
    if (!gc_is_background() || (is_worth_compacting() && program_nanoseconds() - idle.looked_at < BUSY_NANOSECONDS))
        collect_now(PAUSE_FULL);
    background_give_back_all();
}

void idle_look(void)
{
    int64_t now = program_nanoseconds();
    bool busy = now - idle.looked_at >= BUSY_NANOSECONDS;
    idle.looked_at = now;
    if (busy) {
        idle.quiet_periods = idle.wait_periods = 0;
        return;
    }
    size_t before = gc_heap.resident_bytes;
    if (++idle.quiet_periods < QUIET_PERIODS + idle.wait_periods || before < IDLE_HEAP_BYTES ||
        now - idle.collected_at < STIRRED_NANOSECONDS || gc_is_quiet())
        return;

    shrink_heap();
    bool found_little = gc_heap.resident_bytes > before / 8 * 7;
    idle.wait_periods = found_little ? MIN(idle.wait_periods * 2 + 1, LONGEST_WAIT_PERIODS) : 0;
    idle.quiet_periods = 0;
    idle.looked_at = idle.collected_at = program_nanoseconds();
}
