/* vm/jit/import/flow.c - walks the blocks of the IL, and carries the evaluation stack along their edges.
 *
 * A jump only notes an Edge. By the time that its target is imported, every forward edge to it is known: if there is
 * one, the stack goes on as it was, constants included; otherwise each value that differs between the edges
 * is stored to a merge slot at the end of every predecessor, and loaded in the target. The optimizer makes a phi of it.
 */
#include "vm/jit/import/flow.h"
#include "vm/jit/import/branch_profile.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/exits.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/handlers.h"
#include "vm/jit/import/instructions.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/scan.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"

/* Builds at the end of a block that has its terminator already. */
typedef struct {
    Block *block;
    bool dead;
    Ins *terminator;
} Reopened;

static Reopened reopen(Importer *im, Block *block)
{
    Reopened saved = {im->builder->block, im->builder->dead, block->last};
    ir_remove(block->last);
    im->builder->block = block;
    im->builder->dead = false;
    return saved;
}

static void close_again(Importer *im, Reopened saved)
{
    ir_append(im->builder->block, saved.terminator);
    im->builder->block = saved.block;
    im->builder->dead = saved.dead;
}

static bool is_same_value(Value a, Value b)
{
    if (a.kind != b.kind || (a.kind != VALUE_SCALAR && a.type != b.type))
        return false;
    if (a.ins->op != b.ins->op || a.ins->type != b.ins->type)
        return false;
    if (a.ins->op == IR_SLOT_ADDRESS)
        return a.ins->slot == b.ins->slot && a.ins->offset == b.ins->offset;
    return a.ins == b.ins || (a.ins->op == IR_CONST && a.ins->value == b.ins->value);
}

static bool is_null(Value value)
{
    return value.ins->op == IR_CONST && !value.ins->value;
}

/* What is known of a value that may be either `a` or `b`. Its `ins` is that of the wider type, and serves only to give
 * the type. */
static Value meet(Importer *im, Value a, Value b)
{
    if (a.kind != b.kind || (a.kind == VALUE_STRUCT && a.type->value_size != b.type->value_size))
        import_invalid(im, "the stack holds different types where paths join");
    a.is_aliased |= b.is_aliased;
    if (a.kind == VALUE_STRUCT)
        return a;
    a.length = b.length = 0;
    if (a.ins->type == IR_REF && b.ins->type == IR_REF && (is_null(a) || is_null(b)))
        return is_null(a) ? b : a;
    bool same_class = a.type == b.type;
    return (Value){.kind = VALUE_SCALAR,
                   .ins = a.ins->type >= b.ins->type ? a.ins : b.ins,
                   .type = same_class ? a.type : NULL,
                   .exact = same_class && a.exact && b.exact};
}

/* A merge slot is described by a Value whose `ins` is the slot's address. For a scalar, `merge_storage` says how it is
 * held there. */
static Value new_merge_slot(Importer *im, Value like, IrType at_least)
{
    if (like.kind == VALUE_STRUCT) {
        like.ins = ir_slot_address(im->jit, memory_new_slot(im, like.type), 0);
        like.is_aliased = false;
        return like;
    }
    /* Another path may bring a byref where this one brings a slot's address. */
    IrType type = like.ins->op == IR_SLOT_ADDRESS ? IR_BYREF : MAX(like.ins->type, at_least);
    like.ins = memory_new_scalar_slot(im, type);
    like.merge_storage = (uint8_t)ir_type_storage(type);
    like.method = NULL;
    return like;
}

static void store_to_merge_slot(Importer *im, Value place, Value value)
{
    if (place.kind != value.kind)
        import_invalid(im, "the stack holds different types where paths join");
    if (place.kind == VALUE_STRUCT)
        memory_store(im, memory_at(place.ins, 0, 0), place.type, value);
    else
        memory_store_scalar(im, memory_at(place.ins, 0, 0), place.merge_storage, value.ins);
}

static Value load_from_merge_slot(Importer *im, Value place)
{
    if (place.kind == VALUE_SCALAR)
        place.ins = memory_load_scalar(im, memory_at(place.ins, 0, 0), place.merge_storage);
    return place;
}

static void check_depth(Importer *im, uint32_t depth, uint32_t expected)
{
    if (depth != expected)
        import_invalid(im, "the stack's depth differs where paths join");
}

/* Prepares the stack for leaving the block: deferred values are materialized, since the paths that join may not agree
 * on them. With `own`, for an edge to a block that has been imported already, structs are copied too. */
static void settle_stack(Importer *im, bool own)
{
    for (uint32_t i = 0; i < im->depth; i++) {
        im->stack[i] = import_materialize(im, im->stack[i]);
        /* Going round a loop, a struct may be in the very slot that another is about to be stored to. */
        im->stack[i].is_aliased |= own && im->stack[i].kind == VALUE_STRUCT;
    }
    if (own)
        import_before_effect(im);
}

/* A loop's merge slots are made before its back edges are seen. One of those may bring a value of a wider type, such
 * as a byref where the way in brought a native int. That is noted, and the method is imported again. */
typedef struct Widening {
    const Method *method;
    uint32_t il_offset, index;
    IrType type;
} Widening;

static void note_widening(Importer *im, const IlBlock *target, uint32_t index)
{
    Value place = target->entry_stack[index], value = im->stack[index];
    if (place.kind == VALUE_SCALAR && value.kind == VALUE_SCALAR &&
        value.ins->type > ir_storage_type(place.merge_storage))
        VECTOR_PUSH(&im->jit->arena, im->builder->widenings,
                    (Widening){im->method, target->start, index, value.ins->type});
}

static IrType widened(const Importer *im, uint32_t il_offset, uint32_t index)
{
    IrType type = IR_VOID;
    for (uint32_t i = 0; i < im->builder->widenings.count; i++) {
        const Widening *widening = &im->builder->widenings.items[i];
        if (widening->method == im->method && widening->il_offset == il_offset && widening->index == index)
            type = MAX(type, widening->type);
    }
    return type;
}

/* A variable's class is noted like a widening, at an offset that no block has. */
enum { OFFSET_OF_VARIABLES = INT32_MAX };

void flow_forget_class(Importer *im, uint32_t variable)
{
    VECTOR_PUSH(&im->jit->arena, im->builder->widenings, (Widening){im->method, OFFSET_OF_VARIABLES, variable, IR_REF});
}

bool flow_class_is_forgotten(const Importer *im, uint32_t variable)
{
    return widened(im, OFFSET_OF_VARIABLES, variable) != IR_VOID;
}

static void add_edge(Importer *im, Block *from, uint32_t successor, IlBlock *target)
{
    if (target->entry) {
        check_depth(im, im->depth, target->entry_depth);
        from->successors[successor] = target->entry;
        Reopened saved = reopen(im, from);
        for (uint32_t i = 0; i < im->depth; i++) {
            note_widening(im, target, i);
            store_to_merge_slot(im, target->entry_stack[i], im->stack[i]);
        }
        close_again(im, saved);
        return;
    }
    Edge *edge = arena_alloc(&im->jit->arena, sizeof(Edge) + im->depth * sizeof(Value));
    *edge = (Edge){.next = target->edges, .from = from, .successor = successor, .depth = im->depth};
    for (uint32_t i = 0; i < im->depth; i++)
        edge->stack[i] = im->stack[i];
    im->waiting_count += !target->edges;
    target->edges = edge;
}

void flow_goto(Importer *im, IlBlock *target)
{
    settle_stack(im, target->entry);
    if (!im->builder->dead)
        add_edge(im, build_end(im, IR_JUMP, 0, NULL, 1)->block, 0, target);
}

/* Makes a successor of `from` an exit. The way out of a loop is never cold: it is taken in the end. */
static Block *add_exit(Importer *im, const Block *from, const ExitPlan *plan, bool leaves_loop)
{
    Block *block = ir_new_block(im->jit, from->handler);
    block->cold = !leaves_loop;
    build_begin(im, block);
    exit_build(im, plan);
    return block;
}

void flow_branch(Importer *im, Condition condition, Ins *a, Ins *b)
{
    IlBlock *taken = scan_block_at(im, im->cil.operand), *next = scan_block_at(im, im->cil.next_offset);
    if (a->op == IR_COMPARE && b->op == IR_CONST && !b->value && condition <= COND_NE &&
        (im->jit->optimizing || a->block == im->builder->block)) {
        condition = condition == COND_NE ? a->condition : ir_negate(a->condition, ir_is_float(a->args[0]->type));
        b = a->args[1];
        a = a->args[0];
    }
    int32_t outcome = ir_decide(condition, a, b);
    if (outcome >= 0 || taken == next) {
        flow_goto(im, outcome > 0 ? taken : next);
        return;
    }
    settle_stack(im, taken->entry || next->entry);
    if (im->builder->dead)
        return;
    IlBlock *targets[] = {taken, next};
    uint32_t unreached = !branch_profile_is_unreached(im, taken);
    ExitPlan *plan =
        branch_profile_is_unreached(im, targets[unreached]) ? exit_plan_at_block(im, targets[unreached]) : NULL;
    Ins *branch = build_end(im, IR_BRANCH, ARGS(a, b), 2);
    branch->odds = branch_profile_odds(im, taken, next);
    branch->condition = (uint8_t)condition;
    for (uint32_t way = 0; way < 2; way++) {
        if (plan && way == unreached)
            branch->block->successors[way] =
                add_exit(im, branch->block, plan, targets[way]->loop_depth < im->current->loop_depth);
        else
            add_edge(im, branch->block, way, targets[way]);
    }
}

/* Tests first for a case that most runs take, since a branch is quicker than a table and easier to predict. */
static void test_usual_case(Importer *im, Ins *index, IlBlock *const *targets, const uint16_t *odds, uint32_t count)
{
    for (uint32_t i = 0; odds && i < count; i++) {
        if (odds[i] < IR_ODDS * 2 / 3)
            continue;
        Ins *branch = build_branch_to(im, COND_EQ, index, build_int(im, (int32_t)i), NULL);
        branch->odds = odds[i];
        add_edge(im, branch->block, 0, targets[i]);
    }
}

/* `targets` has the default last. The cases that have never run share one exit, which runs the switch again. */
static void build_switch(Importer *im, Ins *index, IlBlock *const *targets, uint32_t count)
{
    const uint16_t *odds = branch_profile_case_odds(im, targets, count);
    test_usual_case(im, index, targets, odds, count - 1);
    ExitPlan *plan = odds ? exit_plan_at_instruction(im, im->depth + 1) : NULL;
    Ins *jump = build_end(im, IR_SWITCH, 1, &index, count);
    jump->case_odds = odds;
    Block *from = jump->block, *exit = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (plan && branch_profile_is_unreached(im, targets[i]))
            from->successors[i] = exit = exit ?: add_exit(im, from, plan, false);
        else
            add_edge(im, from, i, targets[i]);
    }
}

void flow_switch(Importer *im)
{
    uint32_t count = (uint32_t)im->cil.operand;
    Ins *index = import_pop_scalar(im);
    if (index->type != IR_I32) {
        index = build_convert(im, index, IR_I64);
        Ins *limit = ir_const(im->jit, IR_I64, count);
        index = build_convert(im, build_select(im, COND_ULT, index, limit, index, limit), IR_I32);
    }
    IlBlock *next = scan_block_at(im, im->cil.next_offset);
    if (index->op == IR_CONST || !count) {
        uint32_t chosen = (uint32_t)index->value;
        flow_goto(im, chosen < count ? scan_block_at(im, cil_switch_target(&im->cil, chosen)) : next);
        return;
    }
    settle_stack(im, true);
    if (im->builder->dead)
        return;
    IlBlock **targets = ARENA_ARRAY(&im->jit->arena, IlBlock *, count + 1);
    for (uint32_t i = 0; i <= count; i++)
        targets[i] = i < count ? scan_block_at(im, cil_switch_target(&im->cil, i)) : next;
    build_switch(im, index, targets, count + 1);
}

/* Sets im->stack[index] to the value that the edges bring there, or to its merge slot; true for the latter. */
static bool merge_value(Importer *im, const IlBlock *target, uint32_t index)
{
    Value first = target->edges->stack[index], merged = first;
    bool same = !target->is_open && (im->jit->optimizing || ir_floats(first.ins));
    for (const Edge *edge = target->edges->next; edge; edge = edge->next) {
        same = same && is_same_value(first, edge->stack[index]);
        merged = meet(im, merged, edge->stack[index]);
    }
    if (same) {
        im->stack[index] = merged;
        return false;
    }
    if (target->is_open && merged.kind == VALUE_SCALAR)
        merged = scalar(merged.ins);
    im->stack[index] = new_merge_slot(im, merged, widened(im, target->start, index));
    for (const Edge *edge = target->edges; edge; edge = edge->next) {
        Reopened saved = reopen(im, edge->from);
        store_to_merge_slot(im, im->stack[index], edge->stack[index]);
        close_again(im, saved);
    }
    return true;
}

static void merge_edges(Importer *im, IlBlock *target, Block *block)
{
    bool all_cold = !target->is_open || im->caller;
    for (const Edge *edge = target->edges; edge; edge = edge->next) {
        check_depth(im, edge->depth, im->depth);
        edge->from->successors[edge->successor] = block;
        all_cold &= edge->from->cold;
    }
    block->cold = all_cold;
    build_begin(im, block);
    if (target->is_open) {
        target->entry = block;
        target->entry_depth = im->depth;
        target->entry_stack = ARENA_ARRAY(&im->jit->arena, Value, im->depth);
    }
    for (uint32_t i = 0; i < im->depth; i++) {
        if (!merge_value(im, target, i))
            continue;
        if (target->is_open)
            target->entry_stack[i] = im->stack[i];
        im->stack[i] = load_from_merge_slot(im, im->stack[i]);
    }
}

static void begin_block(Importer *im, IlBlock *target)
{
    Handler *handler = handlers_reach(im, target);
    const Edge *edge = target->edges;
    Block *from = edge->from;
    im->depth = edge->depth;
    im->cil.offset = target->start;
    if (im->depth && target->guard && target->guard->clause.try_offset == target->start)
        import_invalid(im, "the stack is not empty where a try block begins");
    /* While the stack is not empty, no temporary is free. */
    im->builder->temporaries_in_use = im->builder->temporaries.count;
    if (!edge->next && !target->is_open && from->last->op == IR_JUMP && from->handler == handler) {
        reopen(im, from);
        for (uint32_t i = 0; i < im->depth; i++)
            im->stack[i] = edge->stack[i];
    } else {
        Block *block = ir_new_block(im->jit, handler);
        block->in_filter = handlers_in_filter(im, target);
        merge_edges(im, target, block);
    }
    im->builder->block->cold |= target->throws;
    target->edges = NULL;
    im->waiting_count--;
    im->current = target;
    if (target->is_loop_header)
        frame_loop_header(im);
}

/* The rest of the current block, from `il_offset`. */
static void import_instructions(Importer *im, uint32_t il_offset)
{
    const IlBlock *block = im->current;
    if (il_offset == block->start)
        branch_profile_count_block(im);
    im->prefix = (Prefixes){0};
    im->prefixed_offset = il_offset;
    for (im->cil.next_offset = il_offset; im->cil.next_offset < block->end && !im->builder->dead;) {
        if (!im->depth)
            im->builder->temporaries_in_use = 0;
        cil_decode(im->body.il, im->cil.next_offset, &im->cil);
        Bytes points = im->jit->debug_points;
        if (UNLIKELY(im->cil.offset < points.size) && points.data[im->cil.offset] && !im->caller)
            build_lazy_cell(im, CELL_DEBUG_POINT, im->cil.offset, IR_WORD);
        if (UNLIKELY(im->builder->result->exit_countdown))
            exit_build_for_stress(im);
        im->blocks_before = im->jit->blocks.count;
        im->own_call.is_open = false;
        import_instruction(im);
    }
    if (!im->builder->dead)
        flow_goto(im, scan_block_at(im, block->end));
}

/* One pass over the order is enough, unless a constant has cut the only forward way into a loop. */
static void import_waiting_blocks(Importer *im)
{
    while (im->waiting_count || handlers_land(im)) {
        if (im->next_in_order == im->order_count)
            im->next_in_order = 0;
        IlBlock *block = im->order[im->next_in_order++];
        if (block->begins)
            handlers_enter(im, block);
        if (block->edges) {
            begin_block(im, block);
            import_instructions(im, block->start);
        }
    }
}

void flow_import_body(Importer *im, uint32_t entry_offset)
{
    flow_goto(im, scan_block_at(im, entry_offset));
    if (!im->caller)
        (void)setjmp(im->next_block);
    import_waiting_blocks(im);
}

/* Any block may now be reached before those that come earlier in the order. All are therefore open. */
void flow_resume_body(Importer *im, IlBlock *block, uint32_t il_offset)
{
    for (uint32_t i = 0; i < im->block_count; i++)
        im->blocks[i].is_open = true;
    im->current = block;
    if (setjmp(im->next_block) == 0)
        import_instructions(im, il_offset);
    import_waiting_blocks(im);
}

Value flow_join(Importer *im, const Returns *list, Type *type)
{
    const Return *returns = list->items;
    uint32_t count = list->count;
    bool is_void = type->storage == STORAGE_VOID;
    if (!count) /* what follows is dead, but expects a value */
        return is_void ? (Value){0} : memory_load(im, memory_at(memory_new_temporary(im, type), 0, 0), type);
    if (count == 1) {
        reopen(im, returns->block);
        return returns->value;
    }
    Block *join = ir_new_block(im->jit, returns->block->handler);
    join->in_filter = returns->block->in_filter;
    join->cold = true;
    Value place = returns->value;
    for (uint32_t i = 1; i < count && !is_void; i++)
        place = meet(im, place, returns[i].value);
    if (!is_void)
        place = new_merge_slot(im, place, IR_VOID);
    for (uint32_t i = 0; i < count; i++) {
        join->cold &= returns[i].block->cold;
        reopen(im, returns[i].block);
        if (!is_void)
            store_to_merge_slot(im, place, returns[i].value);
        build_jump(im, join);
    }
    build_begin(im, join);
    return is_void ? (Value){0} : load_from_merge_slot(im, place);
}

void flow_add_return(Importer *im, Returns *returns, Value value)
{
    if (!im->builder->dead)
        VECTOR_PUSH(&im->jit->arena, *returns, (Return){build_end(im, IR_JUMP, 0, NULL, 1)->block, value});
}
