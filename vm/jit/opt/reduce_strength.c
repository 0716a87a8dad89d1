/* vm/jit/opt/reduce_strength.c - gives a linear value a phi of its own, so that one addition replaces its computation.
 *
 * That pays for an index such as `k * n + j`, or `row + (j - lower_bound)` in an array of two dimensions: the phi and
 * its stride take no more registers than the invariants did. A value that takes only one operation is left alone. */
#include "vm/jit/opt/induction.h"
#include "vm/jit/opt/passes.h"

enum { MAX_NEW_PHIS = 4 };

/* A new phi costs a computation of its start and its stride before the loop. */
#define MIN_USUAL_ITERATIONS 4.0F

static bool is_candidate(const Induction *induction, const Ins *value)
{
    if (value->op < IR_ADD || value->op > IR_MUL || (value->type != IR_I32 && value->type != IR_WORD) ||
        induction_is_invariant(induction, value))
        return false;
    Stride stride = induction_stride(induction, value);
    return stride.kind != STRIDE_NONE && !stride.assumes_no_wrap;
}

/* How many operations go with the value. Each instruction's `mark` is the number of its uses. */
static uint32_t count_operations(const Induction *induction, const Ins *value)
{
    uint32_t count = 1;
    for (uint32_t i = 0; i < value->arg_count; i++) {
        const Ins *operand = value->args[i];
        if (operand->op != IR_PHI && !induction_is_invariant(induction, operand) && operand->mark == 1)
            count += count_operations(induction, operand);
    }
    return count;
}

static void give_phi(const Induction *induction, Ins *value)
{
    Jit *jit = induction->jit;
    Block *header = induction->loop->header, *latch = induction->latches.items[0];
    Ins *at = induction->preheader->last, *phi = ins_insert_phi(jit, header, value->type);
    phi->args[edge_index(induction->preheader, header)] = induction_insert_value(induction, at, value, NULL);
    phi->args[edge_index(latch, header)] =
        ins_insert(jit, latch->last, IR_ADD, value->type, phi, induction_insert_stride(induction, at, value));
    for (uint32_t i = 0; i < value->arg_count; i++)
        value->args[i]->mark = 0; /* it has gone with the value, or has other uses */
    value->forward = phi;
}

/* Backwards, so that a whole expression is seen before its parts. */
static void reduce_in_loop(const Induction *induction, InsList *replaced)
{
    const Loop *loop = induction->loop;
    uint32_t most = replaced->count + MAX_NEW_PHIS;
    for (uint32_t i = loop->blocks.count; i--;) {
        Block *block = loop->blocks.items[i];
        for (Ins *ins = block->last; ins && loop_always_runs(loop, block); ins = ins->previous) {
            if (replaced->count == most || ins->mark == 0 || !is_candidate(induction, ins) ||
                count_operations(induction, ins) < 2)
                continue;
            give_phi(induction, ins);
            VECTOR_PUSH(&induction->jit->scratch, *replaced, ins);
        }
    }
}

bool reduce_strength(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    graph_count_uses(jit);
    InsList replaced = {0};
    for (uint32_t i = 0; i < loops.count; i++) {
        Induction induction = induction_begin(jit, loops.items[i]);
        if (!loops.items[i]->header->facts->rare && induction.latches.count == 1 &&
            loop_has_short_body(loops.items[i]) && induction_usual_iterations(&induction) >= MIN_USUAL_ITERATIONS)
            reduce_in_loop(&induction, &replaced);
    }
    for (uint32_t i = 0; i < replaced.count; i++)
        ir_remove(replaced.items[i]);
    graph_update_operands(jit);
    return replaced.count > 0;
}
