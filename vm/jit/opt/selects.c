/* vm/jit/opt/selects.c - turns a branch that only chooses between cheap integers into SELECTs. */
#include "vm/jit/opt/passes.h"

/* A branch that is known to go both ways often is the likeliest to be mispredicted, so longer arms are allowed. */
enum { MAX_ARM_INSTRUCTIONS = 2, MAX_EVEN_ARM_INSTRUCTIONS = 3, MAX_SELECTS = 2 };
enum { PREDICTABLE_ODDS = IR_ODDS / 64, EVEN_ODDS = IR_ODDS / 4 };

/* Of the less likely way; 0 if they are not known. */
static int32_t lesser_odds(const Ins *branch)
{
    return MIN(branch->odds, IR_ODDS - branch->odds);
}

static bool is_division_by_shifting(const Ins *ins)
{
    if (ins->op != IR_DIV || ins->args[1]->op != IR_CONST)
        return false;
    int64_t divisor = ins->args[1]->value;
    return divisor > 0 && !(divisor & (divisor - 1));
}

static bool is_cheap(const Ins *ins)
{
    bool is_simple = ins->op == IR_ADD || ins->op == IR_SUB || ins->op == IR_MUL || is_division_by_shifting(ins) ||
                     (ins->op >= IR_AND && ins->op <= IR_NOT) || (ins->op >= IR_NARROW && ins->op <= IR_TRUNCATE) ||
                     ins->op == IR_COMPARE;
    return is_simple && !ir_is_float(ins->type) && !ir_is_gc(ins->type) && !ins_depends_on_address(ins);
}

/* The last block on one side of the branch before the sides might meet: an arm that can run anyway, or `block`. */
static Block *end_of_side(Block *block, uint32_t side)
{
    Block *arm = block->successors[side];
    if (arm->predecessors.count != 1 || arm->last->op != IR_JUMP || arm->cold)
        return block;
    uint32_t count = 0,
             limit = lesser_odds(block->last) >= EVEN_ODDS ? MAX_EVEN_ARM_INSTRUCTIONS : MAX_ARM_INSTRUCTIONS;
    for (const Ins *ins = arm->first; ins != arm->last; ins = ins->next)
        if (!is_cheap(ins) || ++count > limit)
            return block;
    return arm;
}

static bool is_truth(const Ins *if_true, const Ins *if_false)
{
    return if_true->type == IR_I32 && ins_is_constant(if_true, 1) && ins_is_constant(if_false, 0);
}

static Ins *insert_choice(Jit *jit, Ins *branch, IrType type, Ins *if_true, Ins *if_false)
{
    bool is_plain = is_truth(if_true, if_false), is_negated = is_truth(if_false, if_true);
    Ins *choice = ir_new(jit, is_plain || is_negated ? IR_COMPARE : IR_SELECT, type, is_plain || is_negated ? 2 : 4);
    choice->condition =
        is_negated ? ir_negate(branch->condition, ir_is_float(branch->args[0]->type)) : branch->condition;
    Ins *operands[] = {branch->args[0], branch->args[1], if_true, if_false};
    memcpy(choice->args, operands, choice->arg_count * sizeof(Ins *));
    ir_insert_before(branch, choice);
    return choice;
}

static bool can_choose(const Ins *branch, const Block *join, int32_t true_edge, int32_t false_edge)
{
    uint32_t count = 0;
    FOR_EACH_PHI (phi, join) {
        const Ins *a = phi->args[true_edge], *b = phi->args[false_edge];
        if (ins_same_value(a, b))
            continue;
        bool is_comparison = is_truth(a, b) || is_truth(b, a);
        if (++count > MAX_SELECTS || ir_is_float(phi->type) || ir_is_gc(phi->type) ||
            (ir_is_float(branch->args[0]->type) && !is_comparison))
            return false;
    }
    return true;
}

static bool convert_branch(Jit *jit, Block *block)
{
    Ins *branch = block->last;
    /* A well predicted branch beats a conditional move, which must wait for its operands. */
    if (branch->odds && lesser_odds(branch) < PREDICTABLE_ODDS)
        return false;
    Block *ends[2], *joins[2];
    for (uint32_t side = 0; side < 2; side++) {
        ends[side] = end_of_side(block, side);
        joins[side] = ends[side] == block ? block->successors[side] : ends[side]->successors[0];
    }
    Block *join = joins[0];
    if (join != joins[1])
        return false;
    int32_t true_edge = edge_index(ends[0], join), false_edge = edge_index(ends[1], join);
    if (!can_choose(branch, join, true_edge, false_edge))
        return false;

    for (uint32_t side = 0; side < 2; side++)
        while (ends[side] != block && ends[side]->first != ends[side]->last)
            ins_move_before(branch, ends[side]->first);
    FOR_EACH_PHI (phi, join)
        if (!ins_same_value(phi->args[true_edge], phi->args[false_edge]))
            phi->args[true_edge] = insert_choice(jit, branch, phi->type, phi->args[true_edge], phi->args[false_edge]);
    block_keep_successor(block, block->successors[0]);
    return true;
}

bool form_selects(Jit *jit)
{
    bool changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        if (block->last->op == IR_BRANCH)
            changed |= convert_branch(jit, block);
    if (changed)
        graph_order(jit);
    return changed;
}
