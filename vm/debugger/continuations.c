/* vm/debugger/continuations.c - reads the continuations of runtime-async methods: see vm/jit/import/async_plan.h. */
#define CORELIB_FIRST_VERSION 11
#include "vm/debugger/async.h"
#include "vm/jit/import/async_plan.h"
#include "vm/types/known.h"

#define SERVICES "System.Runtime.CompilerServices"

static bool is_continuation(const Value *value)
{
    return value && contract->has_runtime_async && value_is_reference(value) && !value_is_null(value) &&
           object_type(value_object(value))->parent == CORELIB_TYPE(SERVICES, "Continuation");
}

/* NULL for a continuation that the class library has made for itself. */
static const AwaitPoint *await_of(const Value *continuation)
{
    const AwaitPoint *point =
        OBJECT_FIELD(AwaitPoint *, value_object(continuation), CORELIB_FIELD(SERVICES, "Continuation", "ResumeInfo"));
    return point && point->self == point ? point : NULL;
}

Value *continuation_of_frame(Evaluator *ev, const StackFrame *frame)
{
    Value *first_hidden =
        frame->described ? frame_value(ev, frame, frame->described->variable_count - ASYNC_HIDDEN_VARIABLES) : NULL;
    return is_continuation(first_hidden) ? first_hidden : NULL;
}

/* Each thread has a list of records, newest first, in the frames that resume continuations. */
Value *continuation_task_of_frame(Evaluator *ev, const StackFrame *frame)
{
    Error err;
    const Field *current = CORELIB_FIELD(SERVICES, "AsyncDispatcherInfo", "t_current");
    const ThreadStaticBlock *block = type_thread_statics(current->owner, &err);
    eval_require(ev, block, &err);
    const uint8_t *statics = block->index < frame->thread->statics_count ? frame->thread->statics[block->index] : NULL;
    uint8_t *record = statics ? *(uint8_t **)(statics + current->offset) : NULL;
    while (record && (uintptr_t)record < frame->address)
        record = *(uint8_t **)(record + CORELIB_FIELD(SERVICES, "AsyncDispatcherInfo", "Next")->offset);
    return record
               ? value_of_object(
                     ev, *(Object **)(record + CORELIB_FIELD(SERVICES, "AsyncDispatcherInfo", "CurrentTask")->offset))
               : NULL;
}

const StackFrame *continuation_find_call(Evaluator *ev, Value *link, Value *task)
{
    while (is_continuation(link) && !await_of(link))
        link = value_field(ev, link, CORELIB_FIELD(SERVICES, "Continuation", "Next"));
    if (!is_continuation(link))
        return NULL;
    StackFrame *call = ARENA_NEW(&ev->arena, StackFrame);
    *call = (StackFrame){await_of(link)->resumed, await_of(link)->il_offset, .saved = value_copy_of(ev, link),
                         .task = task};
    return call;
}

Value *continuation_variable(Evaluator *ev, const StackFrame *call, uint32_t index)
{
    Error err;
    const AsyncPlan *plan = async_plan(method_async_body(call->method), &err);
    eval_require(ev, plan, &err);
    const AwaitPoint *point = await_of(call->saved);
    for (uint32_t i = 0; i < point->live_count; i++)
        if (point->live[i] == index)
            return value_at(ev, plan->variables[index].type,
                            (uint8_t *)value_object(call->saved) + plan->variables[index].offset);
    return NULL;
}
