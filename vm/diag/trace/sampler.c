#include "vm/diag/trace/sampler.h"

#include <time.h>

#include "vm/diag/trace/runtime_events.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"

/* The program is stopped for at most one part in so many. */
enum { SHARE_OF_TIME = 50, LONGEST_INTERVAL_NANOSECONDS = 500 * 1000 * 1000 };

static _Atomic bool has_thread;

/* Returns how long it held the threads, once they had stopped. */
static int64_t take_round(void)
{
    enum { IN_NATIVE_CODE = 1, IN_MANAGED_CODE = 2 };
    world_stop();
    int64_t start_nanoseconds = os_now_nanoseconds();
    for (Thread *thread = world_threads(); thread; thread = thread->next) {
        uint32_t place = thread->was_in_managed_mode ? IN_MANAGED_CODE : IN_NATIVE_CODE;
        if (thread->transition)
            event_write(runtime_events[EVENT_THREAD_SAMPLE], &(EventPart){(uintptr_t)&place, sizeof place, 0}, 1,
                        (EventContext){.stack_of = thread, .nanoseconds = start_nanoseconds});
    }
    int64_t held_nanoseconds = os_now_nanoseconds() - start_nanoseconds;
    world_start();
    return held_nanoseconds;
}

static void *keep_sampling(UNUSED void *argument)
{
    pthread_setname_np(pthread_self(), "clivm sampler");
    do {
        for (int64_t held_nanoseconds = 0; runtime_event_is_wanted(EVENT_THREAD_SAMPLE);) {
            int64_t interval = MAX(held_nanoseconds * SHARE_OF_TIME, SAMPLE_INTERVAL_NANOSECONDS);
            nanosleep(&(struct timespec){.tv_nsec = (long)MIN(interval, LONGEST_INTERVAL_NANOSECONDS)}, NULL);
            held_nanoseconds = take_round();
        }
        has_thread = false;
        /* A session that began just now has counted on this thread. */
    } while (runtime_events[EVENT_THREAD_SAMPLE]->sessions && !atomic_exchange(&has_thread, true));
    return NULL;
}

void sampler_start(void)
{
    if (!runtime_event_is_wanted(EVENT_THREAD_SAMPLE))
        return;
    take_round();
    if (!atomic_exchange(&has_thread, true) && !thread_spawn(keep_sampling, NULL, 0))
        has_thread = false;
}
