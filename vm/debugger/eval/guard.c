/* vm/debugger/eval/guard.c - runs the program's code for an expression, and ends a call that takes too long.
 *
 * The call runs on the stopped thread itself, which gives it that thread's locks and statics. An overdue one is aborted
 * by an exception that no clause catches, so that its finally blocks still release what it holds:
 *
 *     running code         gets the exception at a poll
 *     a managed wait       is ended by Thread.Interrupt, and the code then runs into a poll
 *     a system call        gets a signal, whose handler throws as if the P/Invoke had
 *
 * A static constructor is never aborted, since its type would be broken for good. Nor is any other native code. */
#include "vm/debugger/eval/evaluator.h"

#include <signal.h>
#include <strings.h>

#include "vm/jit/import/import.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/frame.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"
#include "vm/types/overload.h"

/* The time between aborts, in which finally blocks run; and from the limit until the watcher gives up. */
#define ABORT_INTERVAL_NANOSECONDS INT64_C(250000000)
#define PATIENCE_NANOSECONDS INT64_C(3000000000)
#define ABORT_SIGNAL (SIGRTMIN + 4)

static struct {
    Lock lock;
    Evaluator *first;
} calls = {.lock = LOCK_INIT(RANK_EVALUATIONS)};

static __thread Evaluator *calling;

/* ---- Where a call is ---- */

typedef struct {
    const Method *newest;
    bool has_static_constructor, has_own_code;
} CallFrames;

static bool note_activation(const Activation *activation, void *data)
{
    CallFrames *frames = data;
    const Method *method = activation->method;
    if (method->kind != METHOD_DEFINED)
        return true;
    frames->newest = frames->newest ?: method;
    frames->has_own_code |= import_is_debugged(method);
    frames->has_static_constructor |= string_equals(method_name(method), ".cctor");
    return true;
}

static CallFrames find_call_frames(const Evaluator *ev)
{
    CallFrames frames = {0};
    Frame frame;
    for (Transition *transition = ev->thread->transition; transition != ev->base; transition = transition->previous)
        for (bool more = frame_first(&frame, transition); more; more = frame_next(&frame))
            frame_visit_activations(&frame, note_activation, &frames);
    return frames;
}

static bool is_synchronizing(const Method *method)
{
    const Type *outermost = method->owner;
    while (type_enclosing(outermost))
        outermost = type_enclosing(outermost);
    return outermost->module == corelib && string_equals(type_namespace(outermost), "System.Threading");
}

/* The functions of the C library and of the class library's shim that wrap one system call, and hold no lock in it. */
static bool is_system_call(const Method *method)
{
    const Image *image = method_module(method)->image;
    Token import = metadata_find(image, method->token, LIST_IMPL_MAP);
    const char *library = metadata_string(image, metadata_token(image, import, IMPL_MAP_SCOPE), MODULE_REF_NAME);
    const char *name = metadata_string(image, import, IMPL_MAP_NAME);
    static const char names[][16] = {"accept",    "connect",     "flock",          "nanosleep", "open",
                                     "pause",     "poll",        "pread",          "pwrite",    "read",
                                     "ReadStdin", "Receive",     "ReceiveMessage", "recv",      "select",
                                     "send",      "SendMessage", "sleep",          "usleep",    "write"};
    if (string_equals(library, "libSystem.Native") && strchr(name, '_'))
        name = strchr(name, '_') + 1;
    else if (!string_equals(library, "libc") && strncmp(library, "libc.", strlen("libc.")) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

/* ---- Aborting ---- */

static Object *new_abort(void)
{
    return object_new(CORELIB_TYPE("System.Threading", "ThreadAbortException")) ?: exception_take();
}

/* The class library's data may be half changed at one of its polls. So the first abort waits for a poll in the
 * program's own code, and the next two for one outside the library's locks and waits. */
static bool is_good_moment(Evaluator *ev)
{
    CallFrames frames = find_call_frames(ev);
    int64_t round = (LOAD_RELAXED(ev->used_nanoseconds) - ev->limit_nanoseconds) / ABORT_INTERVAL_NANOSECONDS;
    if (frames.has_static_constructor || !frames.newest || (!round && !frames.has_own_code))
        return false;
    if (import_is_debugged(frames.newest) || round >= (is_synchronizing(frames.newest) ? 3 : 1))
        return true;
    ev->stuck_native = NULL;
    current_thread->stack_limit = THREAD_STOP; /* come back at the next poll */
    return false;
}

static void abort_if_due(bool has_overflowed)
{
    Evaluator *ev = calling;
    if (!has_overflowed && !(ev->must_abort && is_good_moment(ev)))
        return;
    ev->must_abort = false;
    ev->has_overflowed |= has_overflowed;
    throw_object(new_abort());
}

static void abort_system_call(UNUSED int number)
{
    Thread *thread = current_thread;
    if (!thread || !thread->on_poll || thread->mode != MODE_NATIVE ||
        atomic_exchange(&calling->stuck_native, NULL) != thread->transition)
        return;
    thread_enter_managed();
    helper_throw(new_abort());
}

/* In .NET 11 a wait belongs to the class library, and only managed code can end it. */
static void *interrupt_wait(void *evaluator)
{
    Evaluator *ev = evaluator;
    thread_attach()->is_never_held = true;
    thread_enter_managed();
    Method *interrupt = method_find(known_type(KNOWN_THREAD), "Interrupt", 0);
    Error ignored;
    if (!interrupt) /* a trimmed program */
        thread_interrupt(ev->thread->record);
    else if (method_signature(interrupt, &ignored) &&
             !call_words(interrupt, NULL, (uintptr_t[]){(uintptr_t)*ev->thread->record->object}))
        exception_take();
    lock_acquire(&calls.lock);
    ev->is_being_interrupted = false;
    os_futex_wake(&ev->is_being_interrupted, 1);
    lock_release(&calls.lock);
    thread_detach();
    return NULL;
}

/* The wait may have ended by itself just before. Sleeping takes the interruption that would then be left to the
 * program. */
static void clear_interruption(Evaluator *ev)
{
    thread_enter_native();
    while (ev->is_being_interrupted)
        os_futex_wait(&ev->is_being_interrupted, true, -1);
    lock_acquire(&calls.lock); /* the other thread has finished with `ev` */
    lock_release(&calls.lock);
    thread_enter_managed();
    Method *sleep =
        method_find_exact(known_type(KNOWN_THREAD), "Sleep", (Type *[]){type_primitive(ELEMENT_TYPE_I4)}, 1);
    if (sleep && !call_words(sleep, NULL, (uintptr_t[]){1}))
        exception_take();
}

/* ---- Calling ---- */

/* What a call may change, and the interrupted code may be about to read. */
typedef struct {
    int32_t last_pinvoke_error;
    bool was_interrupted;
} ThreadState;

static ThreadState begin_call(Evaluator *ev)
{
    Thread *thread = ev->thread;
    ThreadState state = {thread->last_pinvoke_error, thread_take_interrupt()};
    calling = ev;
    thread->on_poll = abort_if_due;
    lock_acquire(&calls.lock);
    ev->base = thread->transition;
    ev->used_nanoseconds = 0;
    ev->next_abort_nanoseconds = ev->limit_nanoseconds;
    ev->must_abort = ev->has_overflowed = ev->has_been_interrupted = false;
    ev->stuck_native = NULL;
    ev->next_calling = calls.first;
    calls.first = ev;
    lock_release(&calls.lock);
    return state;
}

static _Noreturn void fail_as_late(Evaluator *ev)
{
    int32_t milliseconds = (int32_t)(ev->limit_nanoseconds / 1000000);
    /* An object's other properties may well wait for the same lock. */
    ev->limit_nanoseconds = MAX(ev->limit_nanoseconds / 2, MIN(ev->limit_nanoseconds, ABORT_INTERVAL_NANOSECONDS));
    eval_fail(ev, "The evaluation timed out after %d ms, and was aborted.", (int)milliseconds);
}

static void end_call(Evaluator *ev, ThreadState state)
{
    Thread *thread = ev->thread;
    lock_acquire(&calls.lock);
    Evaluator **link = &calls.first;
    while (*link != ev)
        link = &(*link)->next_calling;
    *link = ev->next_calling;
    ev->must_abort = false;
    ev->stuck_native = NULL;
    lock_release(&calls.lock);
    bool is_late = ev->next_abort_nanoseconds > ev->limit_nanoseconds;
    if ((is_late || ev->has_overflowed) && exception_is_pending())
        exception_take();
    if (ev->has_been_interrupted)
        clear_interruption(ev);
    thread->on_poll = NULL;
    thread->last_pinvoke_error = state.last_pinvoke_error;
    thread->record->interrupted = state.was_interrupted;

    if (ev->has_overflowed)
        eval_fail(ev, "The evaluation overflowed the stack, and was aborted.");
    if (is_late)
        fail_as_late(ev);
    if (exception_is_pending())
        eval_fail_with_pending(ev);
}

void eval_call_guarded(Evaluator *ev, Method *method, void *const *args, void *result)
{
    ThreadState state = begin_call(ev);
    call_managed(method, args, result);
    end_call(ev, state);
}

void eval_initialize_type(Evaluator *ev, Type *type)
{
    Error err;
    eval_require(ev, type_prepare(type, &err), &err);
    if (type_is_initialized(type))
        return;
    ThreadState state = begin_call(ev);
    type_initialize(type);
    end_call(ev, state);
}

/* ---- The watcher, with the world stopped. Starting it again sends the thread to helper_poll. ---- */

static void end_wait(Evaluator *ev)
{
    ThreadRecord *record = ev->thread->record;
    if (!record->object) { /* no managed code has seen this thread, and therefore the wait is the VM's */
        ev->has_been_interrupted = true;
        thread_interrupt(record);
    } else if (!ev->is_being_interrupted) {
        ev->has_been_interrupted = true;
        ev->is_being_interrupted = thread_spawn(interrupt_wait, ev, 0);
    }
}

/* The handler never returns, and therefore must not have its signal blocked. */
static void end_system_call(Evaluator *ev)
{
    if (atomic_exchange(&ev->stuck_native, ev->thread->transition) != ev->thread->transition)
        return;
    sigaction(ABORT_SIGNAL, &(struct sigaction){.sa_handler = abort_system_call, .sa_flags = SA_NODEFER | SA_RESTART},
              NULL);
    pthread_kill(ev->thread->record->native, ABORT_SIGNAL);
}

/* Returns whether the call is abandoned now. */
static bool press(Evaluator *ev)
{
    CallFrames frames = find_call_frames(ev);
    ev->next_abort_nanoseconds = ev->used_nanoseconds + ABORT_INTERVAL_NANOSECONDS;
    ev->must_abort = true;
    if (!frames.has_static_constructor && ev->thread->record->state & THREAD_WAITING)
        end_wait(ev);
    else if (!frames.has_static_constructor && frames.newest && is_system_call(frames.newest))
        end_system_call(ev);
    bool is_hopeless = ev->used_nanoseconds > ev->limit_nanoseconds + PATIENCE_NANOSECONDS;
    return is_hopeless && ev->may_be_abandoned && !atomic_exchange(&ev->is_abandoned, true);
}

bool evaluations_watch(int64_t elapsed_nanoseconds)
{
    bool is_any_due = false, has_abandoned = false;
    lock_acquire(&calls.lock);
    for (Evaluator *ev = calls.first; ev; ev = ev->next_calling) {
        if (!world_holds(ev->thread)) /* a condition is not to blame for another thread's stop */
            STORE_RELAXED(ev->used_nanoseconds, ev->used_nanoseconds + elapsed_nanoseconds);
        if (ev->thread->stack_limit != THREAD_STOP) /* it has run since the last look */
            ev->stuck_native = NULL;
        is_any_due |= ev->used_nanoseconds >= ev->next_abort_nanoseconds;
    }
    lock_release(&calls.lock);
    if (!is_any_due)
        return false;

    world_stop();
    lock_acquire(&calls.lock);
    for (Evaluator *ev = calls.first; ev; ev = ev->next_calling)
        if (ev->used_nanoseconds >= ev->next_abort_nanoseconds)
            has_abandoned |= press(ev);
    lock_release(&calls.lock);
    world_start();
    return has_abandoned;
}

bool evaluations_are_running(void)
{
    lock_acquire(&calls.lock);
    bool are_running = false;
    for (const Evaluator *ev = calls.first; ev; ev = ev->next_calling)
        are_running |= !ev->is_abandoned;
    lock_release(&calls.lock);
    return are_running;
}
