#include "vm/debugger/async.h"

#include "vm/debugger/eval/members.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/modules.h"
#include "vm/types/async.h"

enum { MAX_LINKS = 16 }; /* between one machine and the next */

static Bytes awaits_note(const Method *method)
{
    const Image *pdb = method->kind == METHOD_DEFINED ? module_pdb(method_module(method)) : NULL;
    return pdb ? pdb_note(pdb, method->token, PDB_AWAITS) : (Bytes){0};
}

bool async_is_move_next(const Method *method)
{
    return awaits_note(method).size && type_is_state_machine(method->owner);
}

Reader async_awaits(const Method *move_next)
{
    Reader awaits = reader_of(awaits_note(move_next));
    read_u32(&awaits); /* the catch clause of an async void method */
    return awaits;
}

bool async_next_await(Reader *awaits, Await *await)
{
    await->yield_offset = read_u32(awaits);
    await->resume_offset = read_u32(awaits);
    read_compressed(awaits); /* the method that resumes, which is this one */
    return !awaits->overrun;
}

/* NULL if it is no state machine after all. */
static const StackFrame *waiting_call(Evaluator *ev, Value *machine)
{
    Method *move_next = method_find(machine->type, "MoveNext", 0);
    const Value *state = value_field_named(ev, machine, "<>1__state");
    if (!move_next)
        return NULL;
    Await await = {0};
    Reader awaits = async_awaits(move_next);
    for (int32_t left = state ? *(int32_t *)state->address : -1; left >= 0 && async_next_await(&awaits, &await);)
        left--;
    StackFrame *call = ARENA_NEW(&ev->arena, StackFrame);
    *call = (StackFrame){move_next, await.yield_offset, .saved = machine};
    return call;
}

/* ---- A call's task ---- */

/* The first of those fields that the value has and that is not null, by its run-time type. */
static Value *first_field(Evaluator *ev, Value *owner, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Value *field = value_field_named(ev, owner, names[i]);
        if (field && !value_is_null(field))
            return value_actual(ev, field);
    }
    return NULL;
}

#define FIRST_FIELD(ev, owner, ...) \
    first_field(ev, owner, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static bool is_runtime_async(const StackFrame *frame)
{
    return frame->method->kind == METHOD_DEFINED && method_is_runtime_async(frame->method);
}

/* The machine or the continuation; NULL if the method is not async, or its variables cannot be found. */
static Value *state_of(Evaluator *ev, const StackFrame *frame)
{
    if (frame->saved)
        return frame->saved;
    if (is_runtime_async(frame))
        return continuation_of_frame(ev, frame);
    return async_is_move_next(frame->method) ? frame_value(ev, frame, 0) : NULL;
}

/* The builder of an async void method or of an iterator wraps another. */
static Value *task_of(Evaluator *ev, const StackFrame *frame)
{
    Value *state = state_of(ev, frame);
    if (state && is_runtime_async(frame))
        return frame->saved ? frame->task : continuation_task_of_frame(ev, frame);
    Value *builder = FIRST_FIELD(ev, state, "<>t__builder");
    return FIRST_FIELD(ev, FIRST_FIELD(ev, builder, "_builder", "_methodBuilder") ?: builder, "m_task");
}

Value *async_identity(Evaluator *ev, const StackFrame *frame, bool is_about_to_yield)
{
    Value *state = state_of(ev, frame);
    if (!state || value_is_reference(state))
        return state;
    /* A struct moves into its task at the first await. This property makes the task ahead of that. */
    Value *builder = is_about_to_yield && !task_of(ev, frame) ? FIRST_FIELD(ev, state, "<>t__builder") : NULL;
    const DataMember *property = builder ? members_find(ev, builder->type, "ObjectIdForDebugger") : NULL;
    if (property)
        member_read(ev, property, builder);
    return task_of(ev, frame);
}

bool async_has_waited(Evaluator *ev, const StackFrame *frame)
{
    return task_of(ev, frame);
}

static Value *promise_of_iterator(Evaluator *ev, const StackFrame *frame)
{
    return FIRST_FIELD(ev, state_of(ev, frame), "<>v__promiseOfValueOrEnd");
}

bool async_is_iterator(Evaluator *ev, const StackFrame *frame)
{
    return promise_of_iterator(ev, frame);
}

/* ---- Those that wait for it ---- */

/* What is to run when a task completes, or a source of a ValueTask does. */
static Value *waiter_of(Evaluator *ev, Value *awaited)
{
    return FIRST_FIELD(ev, FIRST_FIELD(ev, awaited, "_valueTaskSource") ?: awaited, "m_continuationObject",
                       "_continuationState");
}

static Value *first_waiter(Evaluator *ev, const StackFrame *frame)
{
    return waiter_of(ev, promise_of_iterator(ev, frame) ?: task_of(ev, frame));
}

/* Runtime-async methods that await each other share one task. */
static const StackFrame *caller_in_same_task(Evaluator *ev, const StackFrame *frame)
{
    Value *next = is_runtime_async(frame) ? FIRST_FIELD(ev, state_of(ev, frame), "Next") : NULL;
    return next ? continuation_find_call(ev, next, task_of(ev, frame)) : NULL;
}

bool async_is_awaited(Evaluator *ev, const StackFrame *frame)
{
    return caller_in_same_task(ev, frame) || first_waiter(ev, frame);
}

/* A waiter may be a delegate, a wrapper for a context, a list of several, or a task that combines others. */
static Value *follow(Evaluator *ev, Value *link)
{
    Value *items = FIRST_FIELD(ev, link, "_items");
    for (uint32_t i = 0; items && type_is_array(items->type) && i < value_length(ev, items); i++)
        if (!value_is_null(value_element(ev, items, i)))
            return value_actual(ev, value_element(ev, items, i));
    return waiter_of(ev, link)
               ?: FIRST_FIELD(ev, link, "_target", "m_action", "_continuation", "m_task", "RuntimeAsyncTask");
}

const StackFrame *async_caller(Evaluator *ev, const StackFrame *frame)
{
    const StackFrame *caller = caller_in_same_task(ev, frame);
    Value *link = caller ? NULL : first_waiter(ev, frame);
    for (uint32_t i = 0; link && !caller && i < MAX_LINKS; i++, link = follow(ev, link)) {
        Value *machine = FIRST_FIELD(ev, link, "StateMachine");
        caller = machine ? waiting_call(ev, machine)
                         : continuation_find_call(ev, FIRST_FIELD(ev, link, "m_stateObject"), link);
    }
    return caller;
}

const StackFrame *async_own_caller(Evaluator *ev, const StackFrame *frame)
{
    for (uint32_t i = 0; i < MAX_ASYNC_CALLERS && (frame = async_caller(ev, frame)); i++)
        if (method_is_users_own(frame->method))
            return frame;
    return NULL;
}
