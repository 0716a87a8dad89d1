/* vm/jit/opt/polls.c - removes polls that are not needed. A poll has two jobs, and one may go if both are still done:
 * the thread must reach a safepoint soon, and a stack overflow must be caught.
 *
 * A managed call does not count as a poll, because the callee may be a leaf that has none. */
#include "vm/jit/opt/passes.h"

#define FEW_ITERATIONS 2.0F

static Ins *find_poll(const Block *block)
{
    Ins *ins = block->first;
    while (ins && ins->op != IR_POLL)
        ins = ins->next;
    return ins;
}

static bool calls_managed_code(const Ins *ins)
{
    return (ins->op == IR_CALL || ins->op == IR_TAIL_CALL) && !ins->call->must_not_poll &&
           (ins->call->kind == CALL_MANAGED || ins->call->kind == CALL_DISPATCH);
}

/* Only a method that calls can recurse. If all its calls are rare, the poll moves to them. */
static bool sink_entry_poll(Jit *jit)
{
    Ins *poll = find_poll(jit->blocks.items[0]);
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

bool loop_always_allocates(const Loop *loop)
{
    FOR_EACH_BLOCK (block, loop->blocks)
        FOR_EACH_INS (ins, block)
            if ((ins->op == IR_NEW_OBJECT || ins->op == IR_NEW_VECTOR) && loop_always_runs(loop, block))
                return true;
    return false;
}

bool loop_has_short_body(const Loop *loop)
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

bool loop_polls_for_another(const Loop *loop)
{
    const Block *preheader = loop_preheader(loop);
    return block_heads_cycle(preheader) && !find_poll(preheader);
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

/* A loop that seldom comes round, such as the walk of a hash table's chain, polls only when it does. */
static bool sink_header_poll(Jit *jit, const Loop *loop, const Block *preheader)
{
    Block *header = loop->header;
    Ins *poll = find_poll(header);
    if (!poll || header->facts->rare || header->facts->frequency > FEW_ITERATIONS * preheader->facts->frequency)
        return false;
    ir_remove(poll);
    FOR_EACH_BLOCK (latch, header->predecessors)
        if (latch != preheader)
            ir_insert_before(edge_split(jit, latch, header)->last, ir_new(jit, IR_POLL, IR_VOID, 0));
    return true;
}

bool remove_polls(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    bool changed = false;
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        if (loop->has_inner || loop_polls_for_another(loop))
            continue;
        if (loop_has_short_body(loop) && loop_always_allocates(loop))
            changed |= loop_remove_polls(loop);
        else
            changed |= sink_header_poll(jit, loop, loop_preheader(loop));
    }
    return sink_entry_poll(jit) || changed;
}
