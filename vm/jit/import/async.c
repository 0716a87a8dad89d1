/* vm/jit/import/async.c - suspends and resumes runtime-async methods.
 *
 * An await is a call, and a test of whether the callee has returned a continuation. If it has, cold code copies the
 * live state into a continuation of this method's, links the two, and returns that one in turn. VARIANT_RESUMED is the
 * same IL, imported with an entry that copies the state back and jumps to just after the await. */
#define CORELIB_FIRST_VERSION 11
#include "vm/jit/import/async.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/handlers.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/objects.h"
#include "vm/jit/import/scan.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/jit/import/virtual.h"
#include "vm/runtime/thread.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

#define SERVICES "System.Runtime.CompilerServices"
#define HELPER(name, param_count) CORELIB_METHOD(SERVICES, "AsyncHelpers", name, param_count)
#define CONTINUATION_OFFSET(name) (CORELIB_FIELD(SERVICES, "Continuation", name)->offset)
#define THREAD_OFFSET(name) (CORELIB_FIELD("System.Threading", "Thread", name)->offset)

/* The hidden variables. They are variables so that on-stack replacement carries them over. */
enum { EXECUTION_CONTEXT, SYNCHRONIZATION_CONTEXT }; /* as they were on entry */
enum { OWN_CONTINUATION, RESULT_ADDRESS };           /* the parameters of VARIANT_RESUMED */

/* ContinuationFlags. From each shift on, the flags say which word of the data holds a thing, counting from 1. */
enum {
    CONTINUES_ON_POOL = 1,
    EXECUTION_CONTEXT_SHIFT = 4,
    SCHEDULING_CONTEXT_SHIFT = 6,
    EXCEPTION_SHIFT = 8,
    RESULT_SHIFT = 11,
};

/* Where the method goes on once what it awaits is done. An await helper sees to that itself. */
typedef enum { SCHEDULE_BY_HELPER, SCHEDULE_IN_CONTEXT, SCHEDULE_ON_POOL } Scheduling;

/* ---- Small pieces ---- */

static Ins *null(Importer *im)
{
    return ir_const(im->jit, IR_REF, 0);
}

static Memory in_thread(Importer *im, size_t offset)
{
    return memory_at(build(im, IR_THREAD, IR_WORD, 0, NULL), offset, 0);
}

static Memory in_object(Ins *object, uint32_t offset)
{
    return memory_at(object, offset, IR_BARRIER);
}

static Ins *load_hidden(Importer *im, uint32_t which)
{
    Variable *variable = &im->async->hidden[which];
    return memory_load_scalar(im, frame_variable(im, variable), variable->type->storage);
}

/* The entry stub has made sure that there is one. */
static Ins *load_thread_object(Importer *im)
{
    Ins *object = memory_load_scalar(im, in_thread(im, offsetof(Thread, object)), STORAGE_REF);
    object->flags |= IR_NON_NULL;
    return object;
}

static Ins *load_context(Importer *im, uint32_t which)
{
    uint32_t offset =
        which == EXECUTION_CONTEXT ? THREAD_OFFSET("_executionContext") : THREAD_OFFSET("_synchronizationContext");
    return memory_load_scalar(im, memory_at(load_thread_object(im), offset, 0), STORAGE_REF);
}

/* Puts a value where it outlasts the block. */
static Memory hold(Importer *im, Value value, Type *type)
{
    Memory place = memory_at(ir_slot_address(im->jit, memory_new_slot(im, type), 0), 0, 0);
    memory_store(im, place, type, value);
    return place;
}

static Value zero_of(Importer *im, Type *type)
{
    if (type->storage == STORAGE_VOID)
        return (Value){0};
    if (type->storage != STORAGE_STRUCT)
        return scalar(ir_const(im->jit, ir_storage_type(type->storage), 0));
    Ins *address = ir_slot_address(im->jit, memory_new_slot(im, type), 0);
    memory_zero(im, memory_at(address, 0, 0), type);
    return (Value){.kind = VALUE_STRUCT, .ins = address, .type = type};
}

static bool holds_references(const Type *type)
{
    return type->storage == STORAGE_REF || (type->storage == STORAGE_STRUCT && type->value_map);
}

void async_give_continuation(Importer *im, Ins *continuation)
{
    im->builder->suspension_sources++;
    memory_store_scalar(im, in_thread(im, offsetof(Thread, continuation)), STORAGE_REF, continuation);
}

static Ins *peek_continuation(Importer *im)
{
    return memory_load_scalar(im, in_thread(im, offsetof(Thread, continuation)), STORAGE_REF);
}

Ins *async_take_continuation(Importer *im)
{
    Ins *continuation = peek_continuation(im);
    memory_store_scalar(im, in_thread(im, offsetof(Thread, continuation)), STORAGE_REF, null(im));
    return continuation;
}

/* ---- Opening ---- */

const Signature *async_open(Importer *im)
{
    if (!method_is_runtime_async(im->method) || im->body.synthetic || !im->body.il.size)
        return im->signature;
    Method *body = method_async_body(im->method);
    const Signature *signature = import_method_signature(im, body);
    const AsyncPlan *plan = async_plan(body, im->err);
    import_require(im, plan);
    im->async = ARENA_NEW(&im->jit->arena, AsyncFrame);
    *im->async = (AsyncFrame){.plan = plan,
                              .is_resumed = im->method->variant == VARIANT_RESUMED,
                              .keeps_contexts = body->variant == VARIANT_AWAITED,
                              .result = signature->result};
    for (const AwaitPoint *point = plan->points; point < plan->points + plan->count; point++) {
        import_mention(im, point->result.type);
        for (uint32_t i = 0; i < point->depth; i++)
            import_mention(im, point->stack[i].type);
        for (uint32_t i = 0; i < point->live_count; i++)
            import_mention(im, plan->variables[point->live[i]].type);
    }
    return signature;
}

void async_declare_variables(Importer *im)
{
    Variable *hidden = im->async->hidden = im->variables + im->variable_count - ASYNC_HIDDEN_VARIABLES;
    for (uint32_t i = 0; i < ASYNC_HIDDEN_VARIABLES; i++)
        hidden[i].type = im->async->is_resumed ? im->signature->params[i] : known_type(KNOWN_OBJECT);
}

/* ---- Entering and leaving ---- */

/* What a method does to its thread's contexts must not reach its caller. Once it has been resumed, the class library
 * sees to that. */
static bool restores_contexts(const AsyncFrame *frame)
{
    return frame->keeps_contexts && !frame->is_resumed;
}

static void restore_contexts(Importer *im)
{
    Value args[] = {scalar(build_int(im, false)), scalar(load_thread_object(im)),
                    scalar(load_hidden(im, EXECUTION_CONTEXT)), scalar(load_hidden(im, SYNCHRONIZATION_CONTEXT))};
    calls_descriptor(im, HELPER("RestoreContexts", 4), args);
}

static void restore_changed_contexts(Importer *im)
{
    Block *changed = build_new_block(im, true), *done = build_new_block(im, false);
    for (uint32_t i = 0; i < ASYNC_HIDDEN_VARIABLES; i++)
        build_branch_to(im, COND_NE, load_context(im, i), load_hidden(im, i), changed);
    build_jump(im, done);
    build_begin(im, changed);
    restore_contexts(im);
    build_jump(im, done);
    build_begin(im, done);
}

/* Reads a field of the continuation, which is kept for the next suspension and must not keep the value alive. */
static Value take_saved(Importer *im, SavedField field)
{
    if (!field.offset)
        return zero_of(im, field.type);
    Memory memory = in_object(load_hidden(im, OWN_CONTINUATION), field.offset);
    Value value = memory_load(im, memory, field.type);
    if (holds_references(field.type))
        memory_zero(im, memory, field.type);
    return value;
}

/* An argument that the IL never changes is saved by the first suspension only. */
static bool is_constant(const Importer *im, uint32_t index)
{
    const Variable *variable = &im->variables[index];
    return index < im->arg_count && !variable->store_count && !variable->address_taken;
}

static void throw_saved_exception(Importer *im, const AwaitPoint *point)
{
    SavedField exception = {known_type(KNOWN_OBJECT), saved_fixed_offset(SAVED_EXCEPTION)};
    Block *failed = build_new_block(im, true), *succeeded = build_new_block(im, false);
    failed->handler = handlers_reach(im, scan_block_around(im, point->il_offset));
    Ins *saved = memory_load_scalar(im, in_object(load_hidden(im, OWN_CONTINUATION), exception.offset), STORAGE_REF);
    build_branch_to(im, COND_NE, saved, null(im), failed);
    build_jump(im, succeeded);
    build_begin(im, failed);
    for (uint32_t i = 0; i < point->depth; i++)
        take_saved(im, point->stack[i]);
    build_throw(im, HELPER_RETHROW, ARGS(take_saved(im, exception).ins)); /* the trace has this frame already */
    build_begin(im, succeeded);
}

static void resume_at(Importer *im, const AwaitPoint *point)
{
    im->cil.offset = point->il_offset;
    for (uint32_t i = 0; i < point->live_count; i++) {
        uint32_t index = point->live[i];
        SavedField field = im->async->plan->variables[index];
        Value value = is_constant(im, index)
                          ? memory_load(im, in_object(load_hidden(im, OWN_CONTINUATION), field.offset), field.type)
                          : take_saved(im, field);
        memory_store(im, frame_variable(im, &im->variables[index]), field.type, value);
        im->builder->temporaries_in_use = 0;
    }
    if (im->jit->debug_points.data)
        build_lazy_cell(im, CELL_DEBUG_POINT, point->il_offset + ASYNC_RESUME_POINT, IR_WORD);
    if (point->is_guarded)
        throw_saved_exception(im, point);
    for (uint32_t i = 0; i < point->depth; i++)
        import_push(im, take_saved(im, point->stack[i]));
    import_push(im, take_saved(im, point->result));
    flow_goto(im, scan_block_at(im, point->next_offset));
    im->depth = 0;
}

/* The importer reads a loop once only if something reaches its header before the rest. Therefore a method with loops
 * is also imported from its start, in a block that nothing jumps to. */
static void dispatch_on_state(Importer *im)
{
    const AsyncPlan *plan = im->async->plan;
    if (!plan->count)
        import_invalid(im, "a method without awaits is resumed");
    Ins *state =
        memory_load_scalar(im, in_object(load_hidden(im, OWN_CONTINUATION), CONTINUATION_OFFSET("State")), STORAGE_I32);
    Block *from = plan->count > 1 ? build_end(im, IR_SWITCH, 1, &state, plan->count)->block : NULL;
    for (uint32_t i = 0; i < plan->count; i++) {
        if (from)
            build_begin(im, from->successors[i] = ir_new_block(im->jit, NULL));
        resume_at(im, &plan->points[i]);
    }
    im->cil.offset = 0;
    if (im->has_loops)
        build_begin(im, ir_new_block(im->jit, NULL));
}

void async_enter(Importer *im, bool has_begun)
{
    AsyncFrame *frame = im->async;
    frame->outer = im->builder->block->handler;
    if (frame->is_resumed && !has_begun)
        dispatch_on_state(im);
    if (!restores_contexts(frame))
        return;
    for (uint32_t i = 0; !has_begun && i < ASYNC_HIDDEN_VARIABLES; i++)
        memory_store_scalar(im, frame_variable(im, &frame->hidden[i]), STORAGE_REF, load_context(im, i));
    handlers_guard_body(im, restore_contexts);
}

Value async_leave(Importer *im, Value value)
{
    AsyncFrame *frame = im->async;
    if (frame->is_resumed) {
        if (value.kind != VALUE_NONE)
            memory_store(im, in_object(load_hidden(im, RESULT_ADDRESS), 0), frame->result, value);
        return scalar(null(im));
    }
    if (!frame->keeps_contexts || im->builder->dead)
        return value;
    bool must_hold = value.kind == VALUE_SCALAR && !im->jit->optimizing;
    Ins *held = must_hold ? memory_spill(im, value, frame->result) : NULL;
    handlers_continue_under(im, frame->outer);
    restore_changed_contexts(im);
    return held ? memory_load(im, memory_at(held, 0, 0), frame->result) : value;
}

/* ---- Suspending ---- */

static Value field_address(Importer *im, Ins *continuation, uint32_t offset)
{
    return scalar(memory_address(im, memory_at(continuation, offset, 0)));
}

/* Has the class library note the contexts in the continuation, and give the caller its own back. */
static void capture_contexts(Importer *im, Ins *continuation, bool in_context)
{
    bool is_resumed = im->async->is_resumed;
    Value args[6], *next = args;
    if (in_context) {
        *next++ = field_address(im, continuation, saved_fixed_offset(SAVED_SCHEDULING_CONTEXT));
        *next++ = field_address(im, continuation, CONTINUATION_OFFSET("Flags"));
    }
    *next++ = field_address(im, continuation, saved_fixed_offset(SAVED_EXECUTION_CONTEXT));
    *next++ = scalar(build_int(im, is_resumed));
    for (uint32_t i = 0; i < ASYNC_HIDDEN_VARIABLES; i++)
        *next++ = scalar(is_resumed ? null(im) : load_hidden(im, i));
    calls_descriptor(im,
                     in_context ? HELPER("FinishSuspensionWithContinuationContext", 6)
                                : HELPER("FinishSuspensionNoContinuationContext", 4),
                     args);
}

/* The end of a suspension, which the method's awaits share. */
static void finish_suspension(Importer *im, Ins *continuation, bool in_context)
{
    AsyncFrame *frame = im->async;
    if (!frame->filled)
        frame->filled = memory_new_scalar_slot(im, IR_REF);
    memory_store_scalar(im, memory_at(frame->filled, 0, 0), STORAGE_REF, continuation);
    Block **shared = &frame->suspensions[in_context];
    bool is_built = *shared;
    if (!is_built) {
        *shared = build_new_block(im, true);
        (*shared)->handler = frame->outer;
    }
    build_jump(im, *shared);
    if (is_built)
        return;
    build_begin(im, *shared);
    continuation = memory_load_scalar(im, memory_at(frame->filled, 0, 0), STORAGE_REF);
    if (frame->keeps_contexts)
        capture_contexts(im, continuation, in_context);
    if (im->jit->debug_points.data) { /* the contexts are no longer needed */
        memory_store_scalar(im, frame_variable(im, &frame->hidden[OWN_CONTINUATION]), STORAGE_REF, continuation);
        build_lazy_cell(im, CELL_DEBUG_POINT, im->cil.offset + ASYNC_YIELD_POINT, IR_WORD);
    }
    if (!frame->is_resumed)
        async_give_continuation(im, continuation);
    frame_return_value(im, frame->is_resumed ? scalar(continuation) : zero_of(im, frame->result));
}

static uint32_t word_number(uint32_t offset)
{
    return offset ? (offset - continuation_data_offset()) / POINTER_SIZE + 1 : 0;
}

static uint32_t flags_of(const AsyncFrame *frame, const AwaitPoint *point, Scheduling scheduling)
{
    uint32_t flags = word_number(point->result.offset) << RESULT_SHIFT;
    if (frame->keeps_contexts)
        flags |= (SAVED_EXECUTION_CONTEXT + 1) << EXECUTION_CONTEXT_SHIFT;
    if (scheduling == SCHEDULE_IN_CONTEXT)
        flags |= (SAVED_SCHEDULING_CONTEXT + 1) << SCHEDULING_CONTEXT_SHIFT;
    if (point->is_guarded)
        flags |= (SAVED_EXCEPTION + 1) << EXCEPTION_SHIFT;
    return flags | (scheduling == SCHEDULE_ON_POOL ? CONTINUES_ON_POOL : 0);
}

/* A method that has been resumed uses its continuation again. */
static Ins *own_continuation(Importer *im, Ins *plan)
{
    if (im->async->is_resumed)
        return load_hidden(im, OWN_CONTINUATION);
    if (im->jit->optimizing)
        return objects_new(im, im->async->plan->type).ins;
    Ins *type = memory_load_scalar(im, memory_at(plan, offsetof(AsyncPlan, type), IR_INVARIANT), STORAGE_POINTER);
    return build_helper(im, HELPER_NEW_OBJECT, IR_REF, 1, &type);
}

static void suspend(Importer *im, const AwaitPoint *point, const Memory *stack, Scheduling scheduling)
{
    const AsyncPlan *plan = im->async->plan;
    uint32_t state = (uint32_t)(point - plan->points);
    Ins *callee = async_take_continuation(im);
    Ins *plan_address = build_symbol(im, CELL_ASYNC_PLAN, method_async_body(im->method), plan);
    Ins *own = own_continuation(im, plan_address);
    Ins *distance = build_word(im, (const uint8_t *)point - (const uint8_t *)plan);
    memory_store_scalar(im, in_object(own, CONTINUATION_OFFSET("ResumeInfo")), STORAGE_POINTER,
                        build_binary(im, IR_ADD, IR_WORD, plan_address, distance, 0));
    memory_store_scalar(im, in_object(own, CONTINUATION_OFFSET("Flags")), STORAGE_I32,
                        build_int(im, (int32_t)flags_of(im->async, point, scheduling)));
    memory_store_scalar(im, in_object(own, CONTINUATION_OFFSET("State")), STORAGE_I32, build_int(im, (int32_t)state));
    for (uint32_t i = 0; i < point->live_count; i++) {
        SavedField field = plan->variables[point->live[i]];
        if (!im->async->is_resumed || !is_constant(im, point->live[i]))
            memory_store(im, in_object(own, field.offset), field.type, frame_load(im, point->live[i]));
    }
    for (uint32_t i = 0; i < point->depth; i++) {
        SavedField field = point->stack[i];
        if (field.offset)
            memory_store(im, in_object(own, field.offset), field.type, memory_load(im, stack[i], field.type));
    }
    memory_store_scalar(im, in_object(callee, CONTINUATION_OFFSET("Next")), STORAGE_REF, own);
    finish_suspension(im, own, scheduling == SCHEDULE_IN_CONTEXT);
}

/* Follows the call of an await. Takes the stack, and gives it back with `result` on top. */
static void suspend_if_callee_has(Importer *im, const AwaitPoint *point, Value result, Scheduling scheduling)
{
    if (im->depth != point->depth)
        import_invalid(im, "the stack's depth differs where paths join");
    Memory *stack = ARENA_ARRAY(&im->jit->arena, Memory, point->depth);
    for (uint32_t i = 0; i < point->depth; i++)
        stack[i] = hold(im, im->stack[i], point->stack[i].type);
    bool must_hold = result.kind == VALUE_SCALAR && !im->jit->optimizing;
    Ins *held = must_hold ? memory_spill(im, result, point->result.type) : NULL;

    Block *suspension = build_new_block(im, true), *completion = build_new_block(im, false);
    build_branch_to(im, COND_NE, peek_continuation(im), null(im), suspension);
    build_jump(im, completion);
    build_begin(im, suspension);
    suspend(im, point, stack, scheduling);

    build_begin(im, completion);
    for (uint32_t i = 0; i < point->depth; i++)
        im->stack[i] = memory_load(im, stack[i], point->stack[i].type);
    import_push(im, held ? memory_load(im, memory_at(held, 0, 0), point->result.type) : result);
}

/* ---- Awaiting a call without its task ---- */

typedef struct {
    Importer *im;
    CilInstruction cil; /* the next one; a nop past the end of the block */
} Lookahead;

static bool accept(Lookahead *ahead, Opcode op)
{
    if (ahead->cil.op != op)
        return false;
    uint32_t next = ahead->cil.next_offset;
    if (next >= ahead->im->current->end || !cil_decode(ahead->im->body.il, next, &ahead->cil))
        ahead->cil = (CilInstruction){.op = CIL_NOP};
    return true;
}

/* The class library's method of that name which the next instruction calls, with its one parameter; or NULL. */
static const Signature *peek_callee(const Lookahead *ahead, const char *name, Method **method)
{
    Importer *im = ahead->im;
    if (ahead->cil.op != CIL_CALL && ahead->cil.op != CIL_CALLVIRT)
        return NULL;
    *method = method_from_token(im->module, (Token)ahead->cil.operand, &im->context, im->err);
    import_require(im, *method || (im->err->kind != ERR_PENDING && im->err->kind != ERR_NEEDS_MANAGED));
    if (!*method || method_module(*method) != corelib || !string_equals(method_name(*method), name))
        return NULL;
    const Signature *signature = import_method_signature(im, *method);
    return signature->param_count == 1 ? signature : NULL;
}

static bool keeps_variable(const AwaitPoint *point, uint32_t index)
{
    for (uint32_t i = 0; i < point->live_count; i++)
        if (point->live[i] == index)
            return true;
    return false;
}

/* Matches what compilers write after a call for `await call` and `await call.ConfigureAwait(constant)`. A ValueTask
 * goes through a local on its way to ConfigureAwait. */
static const AwaitPoint *match_await(Importer *im, Type *task, Scheduling *scheduling)
{
    Lookahead ahead = {im, im->cil};
    accept(&ahead, im->cil.op);
    uint32_t local = (uint32_t)ahead.cil.operand;
    bool uses_local = type_is_value_task(task) && accept(&ahead, CIL_STLOC);
    if (uses_local && (ahead.cil.operand != local || !accept(&ahead, CIL_LDLOCA) || ahead.cil.op != CIL_LDC_I4))
        return NULL;
    Method *method;
    Type *awaitable = task;
    *scheduling = ahead.cil.op == CIL_LDC_I4 && !ahead.cil.operand ? SCHEDULE_ON_POOL : SCHEDULE_IN_CONTEXT;
    if (accept(&ahead, CIL_LDC_I4)) {
        const Signature *configure = peek_callee(&ahead, "ConfigureAwait", &method);
        if (!configure || method->owner != task || configure->params[0]->element_type != ELEMENT_TYPE_BOOLEAN)
            return NULL;
        awaitable = configure->result;
        accept(&ahead, ahead.cil.op);
    }
    const AwaitPoint *point = ahead.cil.op == CIL_CALL ? async_plan_find(im->async->plan, ahead.cil.offset) : NULL;
    const Signature *await = point ? peek_callee(&ahead, "Await", &method) : NULL;
    bool fits = await && await->params[0] == awaitable && !(uses_local && keeps_variable(point, im->arg_count + local));
    return fits ? point : NULL;
}

/* What to call in place of `method` to get its bare result; NULL if only a task is to be had. */
static Method *awaitable_variant(Importer *im, Method *method, bool *is_dispatched)
{
    Type *constrained = im->prefix.constrained;
    *is_dispatched = im->cil.op == CIL_CALLVIRT;
    if (*is_dispatched && constrained && constrained->storage != STORAGE_REF) {
        method = method->owner == constrained ? method : virtual_find_unboxed(im, constrained, method);
        *is_dispatched = false;
    }
    if (!method || method->kind != METHOD_DEFINED)
        return NULL;
    if (*is_dispatched && !virtual_has_one_target(method))
        return method_variant(method, VARIANT_ADAPTER);
    return method_is_runtime_async(method) ? method_variant(method, VARIANT_AWAITED) : NULL;
}

/* ---- Calls ---- */

/* The importer lets a call of an await helper stand where the plan has no await: it is then followed by a return. */
static void check_helper_call(Importer *im, const AwaitPoint *point)
{
    bool is_tail = im->async ? !im->async->keeps_contexts : im->method->variant == VARIANT_ADAPTER;
    if (!point && !is_tail)
        import_invalid(im, "only a runtime-async method may await, and only by `call`");
}

bool async_import_call(Importer *im, Method *method)
{
    const Signature *signature = import_method_signature(im, method);
    const AwaitPoint *point = NULL;
    Scheduling scheduling = SCHEDULE_BY_HELPER;
    bool is_dispatched = false;
    if (method_is_await_helper(method)) {
        point = im->async ? async_plan_find(im->async->plan, im->cil.offset) : NULL;
        check_helper_call(im, point);
    } else if (im->async && type_awaited(signature->result) && (signature->has_this || im->cil.op == CIL_CALL)) {
        method = awaitable_variant(im, method, &is_dispatched);
        point = method ? match_await(im, signature->result, &scheduling) : NULL;
    }
    if (!point)
        return false;
    if (im->current->enclosing || im->prefix.tail)
        import_invalid(im, "an await is in a handler, or is a tail call");

    Value *args = calls_pop_arguments(im, import_method_signature(im, method));
    for (uint32_t i = 0; i < im->depth; i++) /* nothing may collect between the call and the test after it */
        im->stack[i] = import_materialize(im, im->stack[i]);
    uint32_t sources = im->builder->suspension_sources;
    im->builder->suspension_sources += method->variant == VARIANT_ADAPTER;
    Value result = is_dispatched ? calls_virtual(im, method, args) : calls_direct(im, method, args);
    if (im->builder->dead || im->builder->suspension_sources == sources)
        import_push(im, result); /* it was inlined, and has no awaits */
    else
        suspend_if_callee_has(im, point, result, scheduling);
    im->cil.next_offset = point->next_offset;
    return true;
}
