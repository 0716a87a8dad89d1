/* vm/jit/opt/polls.c - removes the polls without which a thread still reaches a safepoint soon, and its stack cannot
 * overflow unseen.
 *
 * A managed call does not count as a poll, because the callee may be a leaf that has none. */
#include "vm/jit/opt/passes.h"

static bool calls_managed_code(const Ins *ins)
{
    return (ins->op == IR_CALL || ins->op == IR_TAIL_CALL) &&
           (ins->call->kind == CALL_MANAGED || ins->call->kind == CALL_DISPATCH);
}

/* Only a method that calls can recurse. If all its calls are rare, the poll moves to them. */
static bool sink_entry_poll(Jit *jit)
{
    Ins *poll = jit->blocks.items[0]->first;
    while (poll && poll->op != IR_POLL)
        poll = poll->next;
    if (!poll || jit->has_alloca)
        return false;
    InsList calls = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            bool may_call_back = ins->op == IR_CALL && ins->call->kind >= CALL_RUNTIME;
            if (!calls_managed_code(ins) && !may_call_back)
                continue;
            if (!block->facts->rare || may_call_back)
                return false;
            VECTOR_PUSH(&jit->arena, calls, ins);
        }
    for (uint32_t i = 0; i < calls.count; i++)
        ir_insert_before(calls.items[i], ir_new(jit, IR_POLL, IR_VOID, 0));
    ir_remove(poll);
    return true;
}

bool loop_allocates_each_turn(const Loop *loop)
{
    FOR_EACH_BLOCK (block, loop->blocks)
        FOR_EACH_INS (ins, block)
            if ((ins->op == IR_NEW_OBJECT || ins->op == IR_NEW_VECTOR) && loop_always_runs(loop, block))
                return true;
    return false;
}

bool loop_has_short_turns(const Loop *loop)
{
    if (loop->has_inner)
        return false;
    FOR_EACH_BLOCK (block, loop->blocks) {
        /* A cycle that is not a natural loop may lie within, and have its only poll among the loop's blocks. */
        if (block != loop->header && block_heads_cycle(block))
            return false;
        FOR_EACH_INS (ins, block)
            if (ins->op == IR_CALL && !block->facts->rare)
                return false;
    }
    return true;
}

bool loop_remove_polls(const Loop *loop)
{
    bool changed = false;
    FOR_EACH_BLOCK (block, loop->blocks)
        FOR_EACH_INS (ins, block)
            if (ins->op == IR_POLL) {
                ir_remove(ins);
                changed = true;
            }
    return changed;
}

bool remove_polls(Jit *jit)
{
    LoopList loops = graph_estimate_frequencies(jit);
    bool changed = false;
    for (uint32_t i = 0; i < loops.count; i++)
        if (loop_has_short_turns(loops.items[i]) && loop_allocates_each_turn(loops.items[i]))
            changed |= loop_remove_polls(loops.items[i]);
    return sink_entry_poll(jit) || changed;
}
