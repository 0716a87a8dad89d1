#include "vm/debugger/stop.h"

#include "vm/base/path.h"
#include "vm/debugger/breakpoints.h"
#include "vm/debugger/inspection.h"
#include "vm/debugger/session.h"
#include "vm/debugger/stepping.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"
#include "vm/types/known.h"

/* Under the session's lock, but for `stop`, which the thread that has the turn fills before it is served. */
static struct {
    enum { RUNNING, STOPPING, SERVING, RESUMING } phase;
    uint32_t count;           /* of the stops that have ended */
    int32_t pause_thread_id;  /* 0 unless a pause is wanted */
    _Atomic uint32_t changes; /* a futex, for whoever waits for any of this */
    json_t *requests;         /* an array. The server takes the first off once it has answered it */
    Stop stop;
} state;

static void announce_change(void)
{
    state.changes++;
    os_futex_wake(&state.changes, INT32_MAX);
}

/* Releases the lock meanwhile. */
static void await_change(void)
{
    uint32_t seen = state.changes;
    lock_release(&session.lock);
    thread_enter_native();
    os_futex_wait(&state.changes, seen, -1);
    thread_enter_managed();
    lock_acquire(&session.lock);
}

/* ---- Threads ---- */

static const char *name_thread(Arena *arena, const Thread *thread)
{
    Handle object = thread->record->object;
    const String *name = object && *object
                             ? OBJECT_FIELD(String *, *object, CORELIB_FIELD("System.Threading", "Thread", "_name"))
                             : NULL;
    Text text = {0};
    if (name)
        string_to_text(&text, name);
    else if (thread->managed_id == MAIN_THREAD_ID)
        text_add(&text, "Main Thread");
    else
        text_format(&text, "Thread %d", thread->managed_id);
    const char *kept = arena_string(arena, text_string(&text));
    text_free(&text);
    return kept;
}

/* With the world stopped. They are listed by id, without those that run none of the program. */
static void find_threads(Stop *stop)
{
    for (Thread *thread = world_threads(); thread; thread = thread->next) {
        if ((!thread->transition && thread->managed_id != MAIN_THREAD_ID) || thread->is_never_held)
            continue;
        StoppedThread found = {thread->managed_id, name_thread(&stop->arena, thread), thread, thread->transition};
        VECTOR_PUSH(&stop->arena, stop->threads, found);
        StoppedThread *place = stop->threads.items + stop->threads.count - 1;
        for (; place > stop->threads.items && place[-1].id > found.id; place--)
            place[0] = place[-1];
        *place = found;
    }
}

static json_t *describe_threads(const Stop *stop)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < stop->threads.count; i++)
        json_array_append_new(list, json_pack("{si so}", "id", (int)stop->threads.items[i].id, "name",
                                              dap_string(stop->threads.items[i].name)));
    return list;
}

json_t *stop_list_threads(const json_t *request)
{
    lock_acquire(&session.lock);
    json_t *list = state.phase == SERVING ? describe_threads(&state.stop) : NULL;
    lock_release(&session.lock);
    if (!list) {
        Stop moment = {0};
        world_stop();
        find_threads(&moment);
        world_start();
        list = describe_threads(&moment);
        arena_free(&moment.arena);
    }
    return dap_response(request, json_pack("{so}", "threads", list));
}

/* ---- Serving ---- */

/* NULL once the client has gone. */
static json_t *await_request(void)
{
    lock_acquire(&session.lock);
    while (session.is_connected && !json_array_size(state.requests))
        await_change();
    json_t *request = session.is_connected ? json_incref(json_array_get(state.requests, 0)) : NULL;
    lock_release(&session.lock);
    return request;
}

static json_t *refuse_as_running(const json_t *request)
{
    return dap_failure(request, "The program is running; pause it first.");
}

static void end_turn(void)
{
    lock_acquire(&session.lock);
    for (size_t i = 0; i < json_array_size(state.requests); i++)
        session_send(refuse_as_running(json_array_get(state.requests, i)));
    json_decref(state.requests);
    arena_free(&state.stop.arena);
    state.requests = NULL;
    state.stop = (Stop){0};
    state.phase = RUNNING;
    state.count++;
    world_release();
    announce_change();
    lock_release(&session.lock);
}

/* A server that was replaced must not leave its frames while the client can see them. */
static void serve(uint32_t stop_number)
{
    Inspection *inspection = inspection_new(&state.stop);
    Answer answer = {0};
    for (json_t *request; !answer.resumes && !answer.is_abandoned && (request = await_request());) {
        answer = inspection_answer(inspection, request);
        json_decref(request);
        lock_acquire(&session.lock);
        if (!answer.is_abandoned) {
            json_array_remove(state.requests, 0);
            state.phase = answer.resumes ? RESUMING : SERVING;
            session_send(answer.response);
        }
        while (answer.is_abandoned && state.count == stop_number)
            await_change();
        lock_release(&session.lock);
    }
    inspection_free(inspection);
    if (!answer.is_abandoned)
        end_turn();
}

static void report(const Stop *stop)
{
    const StopCause *cause = &stop->cause;
    json_t *ids = cause->breakpoint_id ? json_pack("[i]", (int)cause->breakpoint_id) : NULL;
    session_send(dap_event("stopped",
                           json_pack("{ss si sb ss* so* so*}", "reason", cause->reason, "threadId",
                                     (int)stop->thread_id, "allThreadsStopped", true, "description", cause->description,
                                     "text", cause->text ? dap_string(cause->text) : NULL, "hitBreakpointIds", ids)));
}

/* False if the reason has gone by the time that the turn comes. */
static bool take_turn(const StopCause *cause, int32_t *thread_id)
{
    bool is_pause = !*thread_id, is_step = string_equals(cause->reason, "step");
    lock_acquire(&session.lock);
    uint32_t count = state.count;
    while (state.phase != RUNNING)
        await_change();
    *thread_id = is_pause ? state.pause_thread_id : *thread_id;
    bool is_due = session.is_connected && *thread_id && !(is_step && count != state.count) &&
                  (!cause->breakpoint_id || breakpoints_include(cause->breakpoint_id));
    if (is_due) {
        state.phase = STOPPING;
        state.pause_thread_id = 0;
        step_cancel();
    }
    lock_release(&session.lock);
    return is_due;
}

/* `thread_id` is 0 for a pause. */
static void stop_for(const StopCause *cause, int32_t thread_id)
{
    if (!take_turn(cause, &thread_id))
        return;
    Stop *stop = &state.stop;
    world_stop();
    world_hold(current_thread);
    find_threads(stop);
    world_start();
    stop->cause = *cause;
    stop->thread_id = stop->threads.count ? stop->threads.items[0].id : thread_id;
    for (uint32_t i = 0; i < stop->threads.count; i++)
        stop->thread_id = stop->threads.items[i].id == thread_id ? thread_id : stop->thread_id;

    lock_acquire(&session.lock);
    state.phase = SERVING;
    state.requests = json_array();
    uint32_t stop_number = state.count;
    report(stop);
    lock_release(&session.lock);
    serve(stop_number);
}

void stop_here(const StopCause *cause)
{
    stop_for(cause, current_thread->managed_id);
}

void stop_consider(void (*decide)(Evaluator *ev, void *data), void *data)
{
    KEEP_ERRNO;
    Evaluator ev;
    evaluator_begin(&ev, session.evaluation_nanoseconds);
    if (!eval_attempt(&ev, decide, data))
        session_warn("The debugger could not decide whether to stop: %s", ev.error);
    evaluator_end(&ev);
}

/* ---- For the session's thread ---- */

static void *serve_pause(UNUSED void *argument)
{
    thread_attach();
    thread_enter_managed();
    stop_for(&(StopCause){.reason = "pause"}, 0);
    thread_detach();
    return NULL;
}

json_t *stop_pause(const json_t *request)
{
    lock_acquire(&session.lock);
    bool is_needed = (state.phase == RUNNING || state.phase == RESUMING) && !state.pause_thread_id;
    bool has_failed = is_needed && !thread_spawn(serve_pause, NULL, 0);
    if (is_needed && !has_failed)
        state.pause_thread_id = MAX(dap_int(json_object_get(request, "arguments"), "threadId", 0), MAIN_THREAD_ID);
    session_send(has_failed ? dap_failure(request, "The debugger cannot start a thread.")
                            : dap_response(request, NULL));
    lock_release(&session.lock);
    return NULL;
}

json_t *stop_hand_over(const json_t *request)
{
    if (!inspection_knows(dap_command(request)))
        return dap_failure(request, "The request '%s' is not supported.", dap_command(request));
    lock_acquire(&session.lock);
    bool is_serving = state.phase == SERVING;
    if (is_serving) {
        json_array_append(state.requests, (json_t *)request);
        announce_change();
    }
    lock_release(&session.lock);
    return is_serving ? NULL : refuse_as_running(request);
}

static void *take_over(void *stop_number)
{
    thread_attach()->is_never_held = true;
    thread_enter_managed();
    world_stop();
    world_hold(current_thread);
    world_start();
    current_thread->is_never_held = false;
    serve((uint32_t)(uintptr_t)stop_number);
    thread_detach();
    return NULL;
}

void stop_replace_server(void)
{
    lock_acquire(&session.lock);
    session_send(dap_failure(json_array_get(state.requests, 0),
                             "The evaluation timed out, in a static constructor or in native code, where it cannot be "
                             "aborted. Its thread will finish that first when the program resumes."));
    json_array_remove(state.requests, 0);
    session_send(dap_event("invalidated", json_pack("{s[s]}", "areas", "variables")));
    void *stop_number = (void *)(uintptr_t)state.count;
    lock_release(&session.lock);
    if (!thread_spawn(take_over, stop_number, 0))
        end_turn();
}

bool stop_release(void)
{
    lock_acquire(&session.lock);
    bool is_stopped = state.phase != RUNNING;
    state.pause_thread_id = 0;
    announce_change();
    lock_release(&session.lock);
    return is_stopped;
}
