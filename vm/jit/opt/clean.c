/* vm/jit/opt/clean.c - drops handlers that cannot matter, goes round empty blocks, and joins straight runs. */
#include "loader/body.h"
#include "vm/jit/opt/passes.h"

static bool block_may_throw(const Block *block)
{
    FOR_EACH_INS (ins, block)
        if (ir_effects(ins) & IR_THROWS)
            return true;
    return false;
}

/* A finally block that only lets the exception go on, as that of a foreach over a list does once inlined. */
static bool handler_does_nothing(const Handler *handler)
{
    if (handler->kind != CLAUSE_FINALLY && handler->kind != CLAUSE_FAULT)
        return false;
    const Ins *ins = handler->entry->first;
    while (ins->op == IR_LOAD && !(ir_effects(ins) & (IR_THROWS | IR_WRITES)))
        ins = ins->next;
    return ins_calls_helper(ins, HELPER_RESUME_UNWIND) && handler->entry->handler == handler->outer;
}

static Handler *first_kept(Handler *handler, const bool *kept)
{
    while (handler && !kept[handler->id])
        handler = handler->outer;
    return handler;
}

static bool remove_handlers(Jit *jit)
{
    if (jit->handlers.count == 0)
        return false;
    bool *kept = ARENA_ARRAY(&jit->scratch, bool, jit->handlers.count);
    FOR_EACH_BLOCK (block, jit->blocks)
        if (block->handler && block_may_throw(block))
            for (Handler *handler = block->handler; handler; handler = handler->outer)
                kept[handler->id] = handler->entry && !handler_does_nothing(handler);

    FOR_EACH_BLOCK (block, jit->blocks)
        block->handler = first_kept(block->handler, kept);
    for (uint32_t i = 0; i < jit->handlers.count; i++)
        jit->handlers.items[i]->outer = first_kept(jit->handlers.items[i]->outer, kept);
    uint32_t count = 0, old_count = jit->handlers.count;
    for (uint32_t i = 0; i < old_count; i++) {
        Handler *handler = jit->handlers.items[i];
        if (kept[i]) {
            handler->id = count;
            jit->handlers.items[count++] = handler;
            continue;
        }
        if (handler->entry)
            handler->entry->is_landing = false;
        if (handler->filter)
            handler->filter->is_landing = false;
    }
    jit->handlers.count = count;
    return count != old_count;
}

static bool phis_agree(const Block *block, int32_t one_edge, int32_t another)
{
    FOR_EACH_PHI (phi, block)
        if (!ins_same_value(ins_current(phi->args[one_edge]), ins_current(phi->args[another])))
            return false;
    return true;
}

static bool all_successors_equal(const Block *block)
{
    for (uint32_t i = 1; i < block->successor_count; i++)
        if (block->successors[i] != block->successors[0])
            return false;
    return true;
}

/* An empty cold block stays, since nothing else records that its edge is rare. */
static bool bypass_if_empty(Jit *jit, Block *block)
{
    if (block->first->op != IR_JUMP)
        return false;
    Block *target = block->successors[0];
    if (target == block)
        return false;
    bool changed = false;
    for (uint32_t i = block->predecessors.count; i--;) {
        Block *predecessor = block->predecessors.items[i];
        int32_t through = edge_index(block, target), direct = edge_index(predecessor, target);
        if (direct == NO_EDGE ? block->cold && !target->cold : !phis_agree(target, through, direct))
            continue;
        if (direct == NO_EDGE)
            edge_add(jit, predecessor, target, through);
        edge_remove(predecessor, block);
        block_retarget(predecessor, block, target);
        if (all_successors_equal(predecessor))
            block_keep_successor(predecessor, target);
        changed = true;
    }
    if (changed && block->predecessors.count == 0) {
        edge_remove(block, target);
        block->successor_count = 0;
    }
    return changed;
}

static bool absorb_successor(Block *block)
{
    if (block->successor_count != 1 || block->last->op != IR_JUMP)
        return false;
    Block *next = block->successors[0];
    if (next == block || next->predecessors.count != 1 || next->in_filter != block->in_filter)
        return false;
    if (next->handler != block->handler && block_may_throw(next)) {
        if (block_may_throw(block))
            return false;
        block->handler = next->handler;
    }
    ir_remove(block->last);
    FOR_EACH_INS (ins, next)
        if (ins->op == IR_PHI)
            ins->forward = ins->args[0];
        else
            ir_append(block, ins);
    block->successors = next->successors;
    block->successor_count = next->successor_count;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        int32_t index = edge_index(next, block->successors[i]);
        if (index != NO_EDGE)
            block->successors[i]->predecessors.items[index] = block;
    }
    next->successor_count = next->predecessors.count = 0;
    return true;
}

static bool tidy_blocks(Jit *jit)
{
    bool changed = false;
    graph_order(jit);
    FOR_EACH_BLOCK (block, jit->blocks) {
        while (absorb_successor(block))
            changed = true;
        if (block->successor_count)
            changed |= bypass_if_empty(jit, block);
    }
    if (changed) {
        graph_order(jit);
        graph_update_operands(jit);
    }
    return changed;
}

bool clean_graph(Jit *jit)
{
    bool changed = tidy_blocks(jit);
    if (changed)
        tidy_blocks(jit); /* a branch whose arms were both empty has become a jump */
    while (remove_handlers(jit)) {
        tidy_blocks(jit);
        changed = true;
    }
    return changed;
}
