/* vm/jit/opt/sink.c - moves the next value of a counter down to where it is needed.
 *
 * IL computes `top - 1` for `stack[top--]` before it uses `top`. The two are then live together, so they cannot share a
 * register, and the loop needs another one and a move. After the last use of the old value, the addition is in place.
 */
#include "vm/jit/opt/passes.h"

static bool steps_phi(const Ins *ins)
{
    return ins->op == IR_ADD && (ins->type == IR_I32 || ins->type == IR_I64) && ins->args[0]->op == IR_PHI &&
           ins->args[0]->type == ins->type && ins->args[1]->op == IR_CONST;
}

/* Whether the sum comes round to the phi that it was made from, and from which block. */
static Block *way_back(const Ins *sum)
{
    const Ins *phi = sum->args[0];
    for (uint32_t i = 0; i < phi->arg_count; i++)
        if (phi->args[i] == sum)
            return phi->block->predecessors.items[i];
    return NULL;
}

static bool uses(const Ins *user, const Ins *value)
{
    for (uint32_t i = 0; i < user->arg_count; i++)
        if (user->args[i] == value)
            return true;
    return false;
}

/* Within the block, it goes just past the last use of the phi that comes before its own first use. */
static bool sink_in_block(Ins *sum)
{
    enum { MAX_DISTANCE = 64 };
    Ins *position = NULL, *ins = sum->next;
    for (uint32_t distance = 0; ins->next && !uses(ins, sum) && distance < MAX_DISTANCE; ins = ins->next, distance++)
        if (uses(ins, sum->args[0]) && !steps_phi(ins))
            position = ins->next;
    while (position && position->op == IR_RESULT)
        position = position->next;
    if (position)
        ins_move_before(position, sum);
    return position;
}

bool sink_steps(Jit *jit)
{
    graph_find_loops(jit);
    graph_count_uses(jit);
    bool changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        for (Ins *ins = block->last, *previous; block->facts->loop && ins; ins = previous) {
            previous = ins->previous;
            if (!steps_phi(ins))
                continue;
            Block *latch = way_back(ins);
            if (latch && latch != block && latch->facts->loop == block->facts->loop &&
                ins->mark == 1U + uses(latch->last, ins)) {
                ins_move_before(latch->last, ins);
                changed = true;
            } else {
                changed |= sink_in_block(ins);
            }
        }
    return changed;
}
