/* vm/runtime/unwind.c - throws exceptions, in two passes (ECMA-335 I.12.4.2.5).
 *
 * The first pass looks for a catch, running filters above the frames that are still there, and records the trace. It
 * ends at the newest Entry at the latest. The second cuts the stack back to the next finally block, or to the catch,
 * and jumps there. A finally block keeps the pass's goal in its frame and calls helper_resume_unwind at its end, so
 * nothing here outlives a pass, and an exception that leaves a finally block simply replaces the old one. */
#include "loader/body.h"
#include "vm/base/events.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/frame.h"
#include "vm/runtime/trace.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

typedef enum {
    THROW_NEW,
    THROW_AGAIN,  /* `rethrow`: the trace has the method already */
    THROW_ONWARD, /* C code passes on what managed code threw at it */
} ThrowKind;

/* The clause that catches; a `frame` of 0 stands for the Entry. */
typedef struct {
    uintptr_t frame, clause;
} Goal;

_Atomic uint32_t exceptions_thrown;

/* ---- Objects that are not exceptions ---- */

#define WRAPPER_NAME "System.Runtime.CompilerServices", "RuntimeWrappedException"

static Object *wrap(Object *thrown)
{
    ROOT(thrown);
    Type *type = corelib_type(WRAPPER_NAME);
    Method *constructor = corelib_method(type, ".ctor", 1);
    Object *wrapper = object_new(type);
    ROOT(wrapper);
    if (!wrapper || !call_words(constructor, NULL, (uintptr_t[]){(uintptr_t)wrapper, (uintptr_t)thrown}))
        return exception_take();
    return wrapper;
}

/* The attribute has one property, so its value is the blob's last byte. */
static bool sees_wrappers(const Module *module)
{
    enum { EMPTY_BLOB_BYTES = 4 };
    Token attribute = metadata_find_attribute(module->image, ASSEMBLY_TOKEN, "System.Runtime.CompilerServices",
                                              "RuntimeCompatibilityAttribute");
    if (!attribute)
        return false;
    Bytes blob = metadata_blob(module->image, attribute, CUSTOM_ATTRIBUTE_VALUE);
    return blob.size > EMPTY_BLOB_BYTES && blob.data[blob.size - 1];
}

/* What a catch clause or a filter sees. */
static Object *as_seen_by(const Frame *frame, const CodeHandler *handler, Object *exception)
{
    Type *wrapper = CACHED(Type *, corelib_type(WRAPPER_NAME));
    if (LIKELY(object_type(exception) != wrapper))
        return exception;
    const Module *module = method_module(frame_inlined_method(frame, handler->inlined));
    return module && sees_wrappers(module)
               ? exception
               : OBJECT_FIELD(Object *, exception, corelib_field(wrapper, "_wrappedException"));
}

/* ---- The first pass ---- */

static UnwindState *state_of(const Frame *frame, const CodeHandler *handler)
{
    return (UnwindState *)((uintptr_t)frame->link + handler->state);
}

static uint32_t first_clause(const Frame *frame)
{
    return frame->site.handler == IN_FILTER ? 0 : frame->site.handler;
}

static void load_callee_saved(const Frame *frame, Registers *registers)
{
    for (RegSet left = CALLEE_SAVED; left; left &= left - 1)
        registers->values[__builtin_ctzll(left)] = *frame->regs[__builtin_ctzll(left)];
}

/* An exception that leaves the filter counts as "no". May collect. */
static bool run_filter(const Frame *frame, const CodeHandler *handler, Object *seen)
{
    Registers registers;
    load_callee_saved(frame, &registers);
    state_of(frame, handler)->exception = seen;
    Entry entry = {.previous = current_entry};
    current_entry = &entry;
    arch_enter_filter(&registers, (const uint8_t *)code_entry(frame->code) + handler->filter, frame->link, 0,
                      &entry.exit, current_thread);
    current_entry = entry.previous;
    state_of(frame, handler)->exception = NULL;
    if (exception_is_pending()) {
        exception_take();
        return false;
    }
    return (uint32_t)registers.values[arch_result_reg(false)] == 1;
}

/* May collect. */
static bool is_caught_as(const Object *seen, Type *catch_type)
{
    Error err;
    CastResult result = type_can_cast(object_type(seen), catch_type, &err);
    if (result == CAST_FAILED && err.kind == ERR_PENDING)
        exception_take();
    return result == CAST_YES;
}

static Object **first_chance_handlers(void)
{
    Error err;
    void *address = field_static_address(CORELIB_FIELD("System", "AppContext", "FirstChanceException"), &err);
    if (!address)
        fatal("cannot load AppContext: %s", err.message);
    return address;
}

/* Raises AppDomain.FirstChanceException. An exception from one of its handlers is dropped. */
static void raise_first_chance(Object **exception, Object *const *handlers)
{
    Type *args_type = corelib_type("System.Runtime.ExceptionServices", "FirstChanceExceptionEventArgs");
    uintptr_t domain_word = 0;
    Object *args = object_new(args_type);
    ROOT(args);
    bool ready = args &&
                 call_words(corelib_method(args_type, ".ctor", 1), NULL,
                            (uintptr_t[]){(uintptr_t)args, (uintptr_t)*exception}) &&
                 call_words(CORELIB_METHOD("System", "AppDomain", "get_CurrentDomain", 0), &domain_word, NULL);
    Object *handler = *handlers;
    if (ready && handler)
        call_words(corelib_method(object_type(handler), "Invoke", 2), NULL,
                   (uintptr_t[]){(uintptr_t)handler, domain_word, (uintptr_t)args});
    if (exception_is_pending())
        exception_take();
}

static __thread uint32_t announcements_under_way;

static void announce(TraceBuilder *trace, Object **exception)
{
    atomic_fetch_add_explicit(&exceptions_thrown, 1, memory_order_relaxed);
    RAISE(exception_thrown, *exception);
    Object *const *handlers = CACHED(Object **, first_chance_handlers());
    if (UNLIKELY(*handlers)) {
        trace_store(trace, exception, false);
        announcements_under_way++;
        raise_first_chance(exception, handlers);
        announcements_under_way--;
    }
}

/* Adds the frame's activations to the trace, up to and including the call number `inlined`. */
static void trace_up_to(TraceBuilder *trace, const Frame *frame, ActivationCursor *cursor, uint32_t inlined)
{
    while (!cursor->is_done && cursor->inlined >= inlined)
        frame_step_activation(frame, cursor, trace_add, trace);
}

/* The number of the frame's clause that catches, or 0. The trace ends with that clause's method, which may be an
 * inlined one. */
static uint32_t find_clause(const Frame *frame, ActivationCursor cursor, TraceBuilder *trace, Object **exception)
{
    for (uint32_t clause = first_clause(frame); clause; clause = code_handler(frame->code, clause)->outer) {
        const CodeHandler *handler = code_handler(frame->code, clause);
        if (handler->kind == CLAUSE_CATCH) {
            trace_up_to(trace, frame, &cursor, handler->inlined);
            if (is_caught_as(as_seen_by(frame, handler, *exception), frame_catch_type(frame, handler)))
                return clause;
        } else if (handler->kind == CLAUSE_FILTER) {
            trace_up_to(trace, frame, &cursor, handler->inlined);
            trace_store(trace, exception, false);
            if (run_filter(frame, handler, as_seen_by(frame, handler, *exception)))
                return clause;
        }
    }
    trace_up_to(trace, frame, &cursor, 0);
    return 0;
}

/* See Thread.on_poll. */
static bool is_abort(const Object *exception)
{
    return UNLIKELY(current_thread->on_poll) &&
           object_type(exception) == CORELIB_TYPE("System.Threading", "ThreadAbortException");
}

static Goal first_pass(Object **exception, ThrowKind kind)
{
    if (is_abort(*exception))
        return (Goal){0};
    TraceBuilder trace;
    trace_begin(&trace, kind != THROW_NEW || trace_next_throw_is_foreign);
    trace.earlier_is_foreign = trace_next_throw_is_foreign;
    trace_next_throw_is_foreign = false;

    Goal goal = {0};
    Frame frame;
    bool more = frame_first(&frame, current_thread->transition);
    ActivationCursor cursor = more ? frame_first_activation(&frame) : (ActivationCursor){.is_done = true};
    if (!cursor.is_done)
        frame_step_activation(&frame, &cursor, kind == THROW_AGAIN ? NULL : trace_add, &trace);
    if (kind != THROW_ONWARD)
        announce(&trace, exception);
    while (more && !(goal.clause = find_clause(&frame, cursor, &trace, exception))) {
        more = frame_next(&frame);
        if (more)
            cursor = frame_first_activation(&frame);
    }
    goal.frame = more ? (uintptr_t)frame.link : 0;
    trace_store(&trace, exception, !more);
    trace_end(&trace);
    RAISE(exception_routed,
          &(ExceptionRoute){.exception = exception,
                            .catch_frame = goal.frame,
                            .is_outermost_clause = more && !code_handler(frame.code, goal.clause)->outer,
                            .is_onward = kind == THROW_ONWARD,
                            .is_unhandled = !more && current_entry->is_root});
    return goal;
}

/* ---- The second pass ---- */

/* Entering a handler ends any that was running within its try block. */
static void end_inner_handlers(const Frame *frame, const CodeHandler *entered)
{
    for (uint32_t clause = 1; clause <= frame->code->handler_count; clause++) {
        const CodeHandler *running = code_handler(frame->code, clause);
        UnwindState *state = state_of(frame, running);
        for (uint32_t outer = running->outer; outer && state->exception;
             outer = code_handler(frame->code, outer)->outer)
            if (code_handler(frame->code, outer) == entered)
                state->exception = NULL;
    }
}

static _Noreturn void enter_handler(const Frame *frame, const CodeHandler *handler, Object *exception, Goal goal)
{
    Thread *thread = current_thread;
    Registers registers;
    load_callee_saved(frame, &registers);
    end_inner_handlers(frame, handler);
    *state_of(frame, handler) = (UnwindState){exception, goal.frame, goal.clause};
    thread->transition = thread->transition->previous;
    /* A frame's stack pointer is aligned, though a stub may have been given a word below it. */
    arch_resume(&registers, (const uint8_t *)code_entry(frame->code) + handler->entry, frame->link,
                align_up((uintptr_t)(frame->callee + 1), STACK_ALIGNMENT), thread);
}

/* Never collects. No C frame that it abandons may hold a root. */
static _Noreturn void second_pass(Object *exception, Goal goal)
{
    Thread *thread = current_thread;
    Frame frame;
    for (bool more = frame_first(&frame, thread->transition); more; more = frame_next(&frame)) {
        for (uint32_t clause = first_clause(&frame); clause; clause = code_handler(frame.code, clause)->outer) {
            const CodeHandler *handler = code_handler(frame.code, clause);
            if ((uintptr_t)frame.link == goal.frame && clause == goal.clause)
                enter_handler(&frame, handler, as_seen_by(&frame, handler, exception), goal);
            if (handler->kind == CLAUSE_FINALLY || handler->kind == CLAUSE_FAULT)
                enter_handler(&frame, handler, exception, goal);
        }
    }
    ASSERT(!goal.frame);
    if (current_entry->is_root)
        runtime_abort();
    thread->pending = exception;
    thread->transition = thread->transition->previous;
    arch_exit(current_entry->exit);
}

bool exception_is_in_flight(void)
{
    Frame frame;
    for (Transition *transition = current_thread->transition; transition; transition = transition->previous)
        for (bool more = frame_first(&frame, transition); more; more = frame_next(&frame))
            for (uint32_t clause = 1; clause <= frame.code->handler_count; clause++)
                if (state_of(&frame, code_handler(frame.code, clause))->exception)
                    return true;
    return announcements_under_way;
}

/* ---- Throwing ---- */

static Goal find_goal(Object **thrown, ThrowKind kind)
{
    KEEP_ERRNO;
    Object *exception = !*thrown                       ? exception_from_kind(ERR_NULL_REFERENCE)
                        : object_is_exception(*thrown) ? *thrown
                                                       : wrap(*thrown);
    ROOT(exception);
    Goal goal = first_pass(&exception, kind);
    if (!goal.frame && current_entry->is_root)
        exception_report_unhandled(exception);
    *thrown = exception;
    return goal;
}

static _Noreturn void dispatch(Object *thrown, ThrowKind kind)
{
    Goal goal = find_goal(&thrown, kind);
    second_pass(thrown, goal);
}

void helper_throw(Object *exception)
{
    dispatch(exception, THROW_NEW);
}

void helper_rethrow(Object *exception)
{
    dispatch(exception, THROW_AGAIN);
}

void helper_resume_unwind(Object *exception, uintptr_t target_frame, uintptr_t target_clause)
{
    second_pass(exception, (Goal){target_frame, target_clause});
}

void helper_throw_kind(ErrorKind kind)
{
    dispatch(exception_from_kind(kind), THROW_NEW);
}

void helper_throw_error(const Error *err)
{
    throw_error(err);
}

void unwind_throw_pending(void)
{
    Object *exception = exception_take();
    dispatch(exception, object_is_exception(exception) && trace_is_open(exception) ? THROW_ONWARD : THROW_NEW);
}
