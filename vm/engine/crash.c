#include "vm/engine/crash.h"

#include <stdlib.h>
#include <unistd.h>

#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/diag/inspect/inspect.h"
#include "vm/diag/port/port.h"
#include "vm/diag/profile.h"
#include "vm/diag/trace/stream.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"

/* The world never stops if the crash was in the collector. Walking a large heap takes a while. */
enum { STOPPING_MILLISECONDS = 10 * 1000, WRITING_MILLISECONDS = 120 * 1000 };

typedef enum { STAGE_RUNNING, STAGE_CRASHED, STAGE_STOPPING, STAGE_WRITING, STAGE_DONE } Stage;

static struct {
    _Atomic uint32_t stage; /* a futex */
    pid_t process;          /* a forked child has no reporter */
    bool has_reporter;
    const char *reason;
    pid_t thread;
} crash;

static __thread bool is_reporter;

static void enter_stage(Stage stage)
{
    crash.stage = stage;
    os_futex_wake(&crash.stage, INT32_MAX);
}

static bool await_stage(Stage wanted, Deadline deadline)
{
    for (uint32_t stage; (stage = crash.stage) < wanted;) {
        int32_t milliseconds = deadline_milliseconds_left(deadline);
        if (milliseconds == 0)
            return false;
        os_futex_wait(&crash.stage, stage, milliseconds * INT64_C(1000000));
    }
    return true;
}

/* The world is never started again. */
static void *report_crash(UNUSED void *argument)
{
    is_reporter = true;
    pthread_setname_np(pthread_self(), "clivm crash");
    await_stage(STAGE_STOPPING, NO_DEADLINE);
    if (options.profile == PROFILE_CPU)
        profile_report();
    world_stop();
    enter_stage(STAGE_WRITING);
    profile_report();
    if (crash_report_is_wanted())
        crash_report_write(crash.reason, crash.thread);
    enter_stage(STAGE_DONE);
    return NULL;
}

/* Another thread that crashes or exits meanwhile must not end the process first. */
static void stand_by(void)
{
    if (crash.stage == STAGE_RUNNING || crash.process != getpid())
        return;
    thread_enter_native();
    await_stage(STAGE_DONE + 1, deadline_after(2 * STOPPING_MILLISECONDS + WRITING_MILLISECONDS));
}

static void handle_crash(const char *reason)
{
    uint32_t expected = STAGE_RUNNING;
    if (crash.process != getpid() || crash.thread == gettid())
        return;
    if (!atomic_compare_exchange_strong(&crash.stage, &expected, STAGE_CRASHED)) {
        if (is_reporter)
            enter_stage(STAGE_DONE);
        stand_by();
        return;
    }
    crash.reason = reason;
    crash.thread = gettid();
    thread_enter_native();
    port_close();
    streams_finish();
    enter_stage(STAGE_STOPPING);
    if (crash.has_reporter && await_stage(STAGE_WRITING, deadline_after(STOPPING_MILLISECONDS)))
        await_stage(STAGE_DONE, deadline_after(WRITING_MILLISECONDS));
}

static void handle_signal(int number)
{
    handle_crash(number == SIGABRT  ? "Native code aborted."
                 : number == SIGFPE ? "Native code made an arithmetic fault."
                                    : "Native code ran an illegal instruction.");
    signal(number, SIG_DFL);
    raise(number);
}

void crash_prepare(void)
{
    static Subscriber subscriber = {.crashed = handle_crash};
    static const int numbers[] = {SIGABRT, SIGFPE, SIGILL};
    crash.process = getpid();
    events_subscribe(&subscriber);
    if (!options.profile && !crash_report_is_wanted())
        return;
    crash.has_reporter = thread_spawn(report_crash, NULL, 0);
    (void)atexit(stand_by);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        os_claim_signal(numbers[i], &(struct sigaction){.sa_handler = handle_signal, .sa_flags = SA_ONSTACK});
}
