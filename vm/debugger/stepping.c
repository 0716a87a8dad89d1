#include "vm/debugger/stepping.h"

#include "vm/base/table.h"
#include "vm/debugger/async.h"
#include "vm/debugger/modules.h"
#include "vm/debugger/session.h"
#include "vm/runtime/thread_record.h"

typedef struct {
    StepKind kind;
    int32_t thread_id; /* 0 while the activation waits */
    uintptr_t frame;
    const Method *method;
    bool stops_on_return; /* the step has left a callee for this activation, and ends as soon as that runs again */
    uint32_t serial;
} Step;

/* Under the session's lock. The thread that moves the step on works on a copy, and writes it back unless the serial has
 * changed. */
static Step step;
static Table methods_on_stack;
static Handle awaited; /* weak: the identity of the call that waits */

static bool is_same(const void *item, const void *key)
{
    return item == key;
}

static bool is_on_stack(const Method *method)
{
    return table_find(&methods_on_stack, hash_mix(0, (uintptr_t)method), is_same, method);
}

static void set_locked(Step next)
{
    next.serial = step.serial + 1;
    step = next;
    table_free(&methods_on_stack);
    methods_on_stack = (Table){0};
    if (step.kind != STEP_NONE)
        points_arm_all();
}

/* `stack` is the thread's; `identity` is that of the call to wait for, or NULL. */
static void update(Step next, StackFrames stack, const Value *identity)
{
    lock_acquire(&session.lock);
    if (next.serial == step.serial) {
        set_locked(next);
        for (const StackFrame *frame = stack.items; frame < stack.items + stack.count; frame++)
            if (frame->described && !is_on_stack(frame->method))
                table_add(&methods_on_stack, hash_mix(0, (uintptr_t)frame->method), frame->method);
        awaited = awaited || !identity ? awaited : gc_handle_new(HANDLE_WEAK, NULL);
        if (awaited && identity)
            gc_handle_set(awaited, value_object(identity));
    }
    lock_release(&session.lock);
}

static Step current_step(void)
{
    lock_acquire(&session.lock);
    Step copy = step;
    lock_release(&session.lock);
    return copy;
}

void step_cancel(void)
{
    set_locked((Step){.kind = STEP_NONE});
}

void step_to_entry(void)
{
    set_locked((Step){STEP_TO_ENTRY, .thread_id = MAIN_THREAD_ID});
}

/* A step over a long call therefore costs that call nothing, unless it is recursive. */
bool step_wants(const Method *method, uint8_t point_kinds)
{
    if (step.kind == STEP_NONE)
        return false;
    if (!step.thread_id)
        return point_kinds & POINT_RESUME;
    return is_on_stack(method) || ((step.kind == STEP_IN || step.kind == STEP_TO_ENTRY) && method_is_users_own(method));
}

/* ---- Choosing the activation to follow ---- */

/* The newest frame above `address` in which a step can end, or NULL. */
static const StackFrame *find_own_frame(StackFrames stack, uintptr_t address)
{
    for (const StackFrame *frame = stack.items; frame < stack.items + stack.count; frame++)
        if (frame->address > address && frame->described && method_is_users_own(frame->method))
            return frame;
    return NULL;
}

static Step following(Step from, StepKind kind, int32_t thread_id, const StackFrame *frame)
{
    return (Step){kind, thread_id, frame->address, frame->method, .serial = from.serial};
}

/* A breakpoint can stop in a method that is not the user's own, and a step may then go on in it. */
void step_begin(Evaluator *ev, StepKind kind, const StoppedThread *thread)
{
    StackFrames stack = frames_list(ev, thread->thread, thread->transition);
    bool is_in_source = stack.count && stack.items[0].described;
    const StackFrame *frame = is_in_source ? stack.items : find_own_frame(stack, 0);
    Step next = {STEP_IN, thread->id, .frame = UINTPTR_MAX, .serial = current_step().serial};
    if (frame)
        next = following(next, kind == STEP_OUT && !is_in_source ? STEP_OVER : kind, thread->id, frame);
    next.stops_on_return = kind == STEP_OUT && !is_in_source;
    update(next, stack, NULL);
}

static bool is_static_constructor(const Method *method)
{
    return method->kind == METHOD_DEFINED && string_equals(method_name(method), ".cctor");
}

/* The activation is about to return. A library that called it may call the user's code again before the caller goes on,
 * as LINQ does, and a step ends there too, unless it is a step out. With no caller of the user's, the thread's next
 * work has nothing to do with the step. */
static void leave(Evaluator *ev, Step now, const StackFrame *frame)
{
    StackFrames stack = frames_list_own(ev);
    const StackFrame *caller = find_own_frame(stack, frame->address);
    Step next = {STEP_NONE, .serial = now.serial};
    if (caller)
        next = following(now, now.kind == STEP_OUT ? STEP_OVER : STEP_IN, now.thread_id, caller);
    else if (is_static_constructor(frame->method))
        next = (Step){STEP_IN, now.thread_id, .frame = UINTPTR_MAX, .serial = now.serial};
    next.stops_on_return = true;
    update(next, stack, NULL);
}

/* False if there is no such call. */
static bool await_call(Evaluator *ev, Step next, const StackFrame *call, bool is_about_to_yield)
{
    const Value *identity = call ? async_identity(ev, call, is_about_to_yield) : NULL;
    next.thread_id = 0;
    if (identity)
        update(next, (StackFrames){0}, identity);
    return identity;
}

static bool await_caller(Evaluator *ev, Step now, const StackFrame *frame)
{
    return await_call(ev, (Step){STEP_OVER, .stops_on_return = true, .serial = now.serial}, async_own_caller(ev, frame),
                      false);
}

static bool is_awaited_call(Evaluator *ev, const StackFrame *frame)
{
    const Value *identity = async_identity(ev, frame, false);
    lock_acquire(&session.lock);
    bool is_awaited = identity && awaited && *awaited == value_object(identity);
    lock_release(&session.lock);
    return is_awaited;
}

/* ---- Arriving at a point ---- */

static bool is_accessor_or_operator(const Method *method)
{
    const char *name = method_name(method);
    return method->attributes & METHOD_ATTR_SPECIAL_NAME &&
           (strstr(name, "get_") || strstr(name, "set_") || strncmp(name, "op_", strlen("op_")) == 0);
}

/* Whether a step in ends at a statement of a method that has just been called. */
static bool may_enter(Evaluator *ev, Step now, const StackFrame *frame)
{
    if (now.kind == STEP_IN)
        return !(session.skips_accessors && is_accessor_or_operator(frame->method));
    StackFrames stack = now.kind == STEP_TO_ENTRY ? frames_list_own(ev) : (StackFrames){0};
    for (uint32_t i = 0; i < stack.count; i++)
        if (is_static_constructor(stack.items[i].method))
            return false;
    return now.kind == STEP_TO_ENTRY;
}

static bool is_in_statement(const StackFrame *frame)
{
    SequencePoint statement;
    return method_find_statement(frame->method, frame->il_offset, &statement) && !statement.is_hidden;
}

/* A frame above the one that is followed runs only once that has gone, by an exception or a tail call. */
static bool ends_here(Evaluator *ev, Step now, const StackFrame *frame, uint8_t kinds, bool is_followed)
{
    bool is_above = now.kind != STEP_TO_ENTRY && frame->address > now.frame;
    bool has_returned =
        kinds & POINT_AFTER_CALL && (is_above || (is_followed && now.stops_on_return)) && is_in_statement(frame);
    if (is_followed)
        return has_returned || (kinds & POINT_STATEMENT && now.kind != STEP_OUT);
    return (has_returned || (kinds & POINT_STATEMENT && (is_above || may_enter(ev, now, frame)))) &&
           method_is_users_own(frame->method);
}

static void move_on(Evaluator *ev, Step now, const StackFrame *frame, uint8_t kinds)
{
    if (kinds & POINT_YIELD) {
        now.stops_on_return = false;
        await_call(ev, now, frame, true);
    } else if (!(kinds & POINT_COMPLETE && await_caller(ev, now, frame)) && kinds & POINT_RETURN) {
        leave(ev, now, frame);
    }
}

/* A state machine catches every exception, and then completes. A runtime-async method has no such point. */
void step_note_exception(Evaluator *ev, uintptr_t catch_frame)
{
    Step now = current_step();
    if (now.thread_id != current_thread->managed_id || catch_frame <= now.frame)
        return;
    StackFrames stack = frames_list_own(ev);
    for (const StackFrame *frame = stack.items; frame < stack.items + stack.count; frame++)
        if (frame->address >= now.frame && frame->address < catch_frame && await_caller(ev, now, frame))
            return;
}

void step_arrive(Evaluator *ev, const StackFrame *frame, uint8_t point_kinds, StopCause *cause)
{
    Step now = current_step();
    int32_t thread_id = current_thread->managed_id;
    bool is_followed = frame->address == now.frame && frame->method == now.method;
    if (now.kind == STEP_NONE)
        return;
    if (!now.thread_id && point_kinds & POINT_RESUME && is_awaited_call(ev, frame)) {
        if (now.stops_on_return)
            cause->reason = "step";
        else
            update(following(now, now.kind, thread_id, frame), frames_list_own(ev), NULL);
    } else if (now.thread_id == thread_id && ends_here(ev, now, frame, point_kinds, is_followed)) {
        cause->reason = now.kind == STEP_TO_ENTRY ? "entry" : "step";
    } else if (now.thread_id == thread_id && is_followed) {
        move_on(ev, now, frame, point_kinds);
    }
}
