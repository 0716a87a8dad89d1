/* vm/jit/import/exits.c - describes the importer's state as a frame state. */
#include "vm/jit/import/exits.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/liveness.h"
#include "vm/jit/import/lower.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/values.h"
#include "vm/jit/ir/frame_state.h"

/* With more, an exit is larger than most paths that it could stand in for. */
enum { MAX_ITEMS = 48 };

typedef struct {
    Importer *im;
    uint32_t il_offset, depth;
    Uses uses;
} PlannedFrame;

struct ExitPlan {
    uint32_t frame_count;
    PlannedFrame frames[]; /* the outermost first */
};

/* ---- Planning ---- */

static bool can_resume(const Importer *im)
{
    const Method *method = im->method;
    if (!im->current || method->kind != METHOD_DEFINED || im->body.synthetic)
        return false;
    /* These have state that the IL does not show: the unwinder's and that of `leave`; the hidden variables of runtime
     * async; and the arguments of a processor's instruction, which its expansion reads again. */
    if (im->current->enclosing || im->async || (im->module == corelib && intrinsic_is_processor_class(method->owner)))
        return false;
    /* A tail call from the baseline code would not free the optimized frame. A method with a StackCrawlMark is found by
     * the address of its one frame. And a resumption is not compiled again when a missing assembly turns up. */
    return !im->has_tail_call && !(method->attributes & METHOD_ATTR_REQUIRE_SEC_OBJECT) &&
           !(method->jit_flags & JIT_FAILED_TO_LOAD);
}

bool exits_are_allowed(const Importer *im)
{
    const Builder *builder = im->builder;
    if (!builder->result->may_exit || builder->dead || builder->block->cold || builder->guard || !can_resume(im))
        return false;
    for (im = im->caller; im; im = im->caller)
        if (!im->own_call.is_open || !can_resume(im))
            return false;
    return true;
}

static bool goes_by_address(const Variable *variable)
{
    return variable->address_taken || variable->pinned || variable->type->storage == STORAGE_STRUCT;
}

/* A dead variable whose address is taken is described too, since an older pointer must see the next store to it. One
 * that has no place yet has never been touched, unless by code that is imported later: further on in a loop, or in a
 * finally block. */
static bool is_described(const PlannedFrame *frame, uint32_t index)
{
    const Variable *variable = &frame->im->variables[index];
    bool is_placed = variable->slot || variable->base || variable->value.ins;
    uint32_t wanted = variable->address_taken || variable->pinned ? USE_NAMED : USE_READ;
    return liveness_of(frame->uses, index) & wanted &&
           (is_placed || ((frame->im->has_loops || frame->im->body.clause_count) && index >= frame->im->arg_count));
}

/* The idioms that these deferred values are part of would not work on the real thing, or would take a call. */
static bool can_materialize(Value value)
{
    return value.kind == VALUE_BOX ? !type_is_byref_like(value.type)
                                   : value.kind != VALUE_FIELD_TOKEN && value.kind != VALUE_TYPE_OF;
}

/* Adds the frame's items to `*count`. False if one cannot be described. */
static bool count_items(const PlannedFrame *frame, uint32_t *count)
{
    Importer *im = frame->im;
    for (uint32_t i = 0; i < frame->depth; i++)
        if (!can_materialize(im->stack[i]))
            return false;
    *count += frame->depth;
    for (uint32_t i = 0; i < im->variable_count; i++) {
        if (!is_described(frame, i))
            continue;
        if (!type_load_value(im->variables[i].type, im->err) || im->variables[i].type->storage == STORAGE_VOID)
            return false;
        *count += 1;
    }
    return true;
}

static ExitPlan *make_plan(Importer *im, const IlBlock *block, uint32_t il_offset, uint32_t depth)
{
    if (!exits_are_allowed(im))
        return NULL;
    ExitPlan *plan = arena_alloc(&im->jit->arena, sizeof(ExitPlan) + (im->inline_depth + 1) * sizeof(PlannedFrame));
    plan->frame_count = im->inline_depth + 1;
    uint32_t item_count = 0;
    for (Importer *at = im; at; at = at->caller) {
        PlannedFrame *frame = &plan->frames[at->inline_depth];
        if (at == im)
            *frame = (PlannedFrame){at, il_offset, depth, liveness_at(at, block, il_offset)};
        else
            *frame = (PlannedFrame){at, at->cil.offset, at->depth, liveness_at(at, at->current, at->cil.next_offset)};
        if (!frame->uses || !count_items(frame, &item_count) || item_count > MAX_ITEMS)
            return NULL;
    }
    return plan;
}

ExitPlan *exit_plan_at_block(Importer *im, const IlBlock *target)
{
    return make_plan(im, target, target->start, im->depth);
}

ExitPlan *exit_plan_at_instruction(Importer *im, uint32_t depth)
{
    return make_plan(im, im->current, im->prefixed_offset, depth);
}

/* ---- Building ---- */

typedef struct {
    Importer *im;
    FrameState *state;
    VECTOR(Ins *) operands;
} Description;

static void add_item(Description *description, StateItem item, Ins *operand)
{
    Arena *arena = &description->im->jit->arena;
    item.number = description->operands.count;
    VECTOR_PUSH(arena, description->state->items, item);
    VECTOR_PUSH(arena, description->operands, operand);
}

static void describe_variable(Description *description, const PlannedFrame *frame, uint32_t index)
{
    Importer *owner = frame->im;
    Variable *variable = &owner->variables[index];
    StateItem item = {.owner = owner->inline_depth, .index = index};
    if (goes_by_address(variable)) {
        item.kind = ITEM_VARIABLE_ADDRESS;
        item.storage = STORAGE_POINTER;
        item.is_dead = !(liveness_of(frame->uses, index) & USE_READ);
        add_item(description, item, memory_address(owner, frame_variable(owner, variable)));
    } else {
        item.kind = ITEM_VARIABLE;
        item.storage = ir_type_storage(ir_storage_type(variable->type->storage));
        add_item(description, item, frame_load(owner, index).ins);
    }
}

static void describe_value(Description *description, uint32_t owner, Value value)
{
    value = import_materialize(description->im, value);
    StateItem item = {.kind = ITEM_STACK, .storage = ir_type_storage(value.ins->type), .owner = owner};
    if (value.kind == VALUE_STRUCT) {
        item.kind = ITEM_STACK_STRUCT;
        item.type = value.type;
    }
    add_item(description, item, value.ins);
}

static void describe_frame(Description *description, const PlannedFrame *frame)
{
    Importer *owner = frame->im;
    VECTOR_PUSH(&owner->jit->arena, description->state->frames, (StateFrame){owner->method, frame->il_offset});
    for (uint32_t i = 0; i < owner->variable_count; i++)
        if (is_described(frame, i))
            describe_variable(description, frame, i);
    for (uint32_t i = 0; i < frame->depth; i++)
        describe_value(description, owner->inline_depth, owner->stack[i]);
    if (owner != description->im && owner->own_call.constructed.kind != VALUE_NONE)
        describe_value(description, owner->inline_depth, owner->own_call.constructed);
}

void exit_build(Importer *im, const ExitPlan *plan)
{
    Jit *jit = im->jit;
    Builder *builder = im->builder;
    uint32_t ins_before = jit->ins_count;
    Description description = {.im = im, .state = ARENA_NEW(&jit->arena, FrameState)};
    for (uint32_t i = 0; i < plan->frame_count; i++)
        describe_frame(&description, &plan->frames[i]);
    build(im, IR_DEOPTIMIZE, IR_VOID, description.operands.count, description.operands.items)->state =
        description.state;
    if (!builder->exits_end) {
        builder->exits_end = ir_new_block(jit, NULL);
        builder->exits_end->cold = true;
    }
    build_jump(im, builder->exits_end);
    builder->exit_ins_count += jit->ins_count - ins_before;
}

void exit_build_for_stress(Importer *im)
{
    bool is_worth_trying = im->cil.offset == im->current->start || im->depth > 1;
    ExitPlan *plan =
        is_worth_trying && im->cil.offset == im->prefixed_offset ? exit_plan_at_instruction(im, im->depth) : NULL;
    if (!plan)
        return;
    uint32_t ins_before = im->jit->ins_count;
    Memory countdown = memory_at(build_pointer(im, im->builder->result->exit_countdown), 0, 0);
    Ins *left = build_binary(im, IR_SUB, IR_I32, memory_load_scalar(im, countdown, STORAGE_I32), build_int(im, 1), 0);
    memory_store_scalar(im, countdown, STORAGE_I32, left);
    Block *way_out = build_new_block(im, true);
    build_branch_to(im, COND_LT, left, build_int(im, 0), way_out);
    im->builder->exit_ins_count += im->jit->ins_count - ins_before;
    Block *onward = im->builder->block;
    build_begin(im, way_out);
    exit_build(im, plan);
    im->builder->block = onward;
    im->builder->dead = false;
}

/* The baseline code runs the rest of the method, handlers and all, so this call is outside every try block. */
void exits_finish(Importer *im)
{
    if (!im->builder->exits_end)
        return;
    Jit *jit = im->jit;
    build_begin(im, im->builder->exits_end);
    jit->exit_buffer = ir_new_slot(jit, STATE_HEADER_BYTES, sizeof(int64_t), NULL);
    jit->exit_buffer->fixed = true;
    Ins *buffer = ir_slot_address(jit, jit->exit_buffer, 0);
    Ins *resumption = build_rare_helper(im, HELPER_DEOPTIMIZE, IR_WORD, ARGS(buffer));
    lower_hand_over(im, resumption, buffer)->call->must_not_poll = true;
}
