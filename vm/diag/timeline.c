/* vm/diag/timeline.c - reads the figures at intervals, which double whenever the record is full. */
#include "vm/diag/timeline.h"

#include <pthread.h>

#include "gc/stats.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/diag/jit_stats.h"
#include "vm/runtime/thread_record.h"

enum { MAX_MOMENTS = 1024, FIRST_INTERVAL_NANOSECONDS = 2 * 1000 * 1000, STACK_BYTES = 64 << 10 };

typedef struct {
    int64_t nanoseconds, pause_nanoseconds;
    uint64_t heap_bytes, collections, compiled_methods, pitched_methods;
} Moment;

static struct {
    Lock lock;
    _Atomic uint32_t run; /* changes at each stop, which ends that run's thread; a futex */
    int64_t start_nanoseconds, interval_nanoseconds;
    uint32_t count;
    Moment moments[MAX_MOMENTS];
} timeline = {.lock = LOCK_INIT(RANK_TIMELINE)};

static void record(void)
{
    if (timeline.count == MAX_MOMENTS) {
        timeline.count /= 2;
        timeline.interval_nanoseconds *= 2;
        for (uint32_t i = 0; i < timeline.count; i++)
            timeline.moments[i] = timeline.moments[2 * i];
    }
    const GcStats *stats = gc_stats();
    Moment *moment = &timeline.moments[timeline.count++];
    *moment = (Moment){.nanoseconds = os_now_nanoseconds() - timeline.start_nanoseconds,
                       .pause_nanoseconds = stats->total_pause_nanoseconds,
                       .heap_bytes = gc_resident_bytes(),
                       .compiled_methods = jit_stats_totals(false).methods,
                       .pitched_methods = jit_stats_pitched_methods()};
    for (GcCollectionKind kind = 0; kind < COLLECTION_KINDS; kind++)
        moment->collections += stats->collections[kind];
}

static void *keep_recording(void *argument)
{
    uint32_t run = (uint32_t)(uintptr_t)argument;
    pthread_setname_np(pthread_self(), "clivm timeline");
    for (bool running = true; running;) {
        lock_acquire(&timeline.lock);
        running = timeline.run == run;
        if (running)
            record();
        int64_t interval_nanoseconds = timeline.interval_nanoseconds;
        lock_release(&timeline.lock);
        os_futex_wait(&timeline.run, run, interval_nanoseconds);
    }
    return NULL;
}

void timeline_start(void)
{
    lock_acquire(&timeline.lock);
    timeline.count = 0;
    timeline.start_nanoseconds = os_now_nanoseconds();
    timeline.interval_nanoseconds = FIRST_INTERVAL_NANOSECONDS;
    record();
    lock_release(&timeline.lock);
    thread_spawn(keep_recording, (void *)(uintptr_t)timeline.run, STACK_BYTES);
}

json_t *timeline_stop(void)
{
    lock_acquire(&timeline.lock);
    timeline.run++;
    record();
    lock_release(&timeline.lock);
    json_t *moments = json_array();
    for (const Moment *at = timeline.moments; at < timeline.moments + timeline.count; at++)
        json_array_append_new(
            moments, json_pack("{sfsIsIsfsIsI}", "seconds", (double)at->nanoseconds / 1e9, "heap_bytes",
                               (json_int_t)at->heap_bytes, "collections", (json_int_t)at->collections, "pause_seconds",
                               (double)at->pause_nanoseconds / 1e9, "compiled_methods",
                               (json_int_t)at->compiled_methods, "pitched_methods", (json_int_t)at->pitched_methods));
    return moments;
}
