/* vm/jit/opt/verify.c - checks the invariants of ir.h and graph.h. */
#include "vm/jit/opt/passes.h"

typedef struct {
    Jit *jit;
    const char *after_pass;
    const Block *block;
    const Ins *ins;
} Verifier;

static void require(const Verifier *verifier, bool holds, const char *complaint)
{
    if (holds)
        return;
    Text text = {0};
    ir_print(&text, verifier->jit);
    fatal("after %s, in b%u at v%u: %s\n%s", verifier->after_pass, verifier->block->id,
          verifier->ins ? verifier->ins->id : 0, complaint, text_string(&text));
}

static bool leads_to(const Block *from, const Block *to)
{
    for (uint32_t i = 0; i < from->successor_count; i++)
        if (from->successors[i] == to)
            return true;
    return false;
}

static void verify_edges(const Verifier *verifier, const Block *block)
{
    bool is_root = block->is_landing || block->facts->order == 0;
    require(verifier, is_root == (block->predecessors.count == 0), "only a root has no predecessors");
    for (uint32_t i = 0; i < block->predecessors.count; i++) {
        const Block *predecessor = block->predecessors.items[i];
        require(verifier, leads_to(predecessor, block), "a predecessor leads elsewhere");
        require(verifier, edge_index(predecessor, block) == (int32_t)i, "a predecessor is named twice");
    }
    for (uint32_t i = 0; i < block->successor_count; i++)
        require(verifier, edge_index(block, block->successors[i]) != NO_EDGE, "a successor does not know of it");
    IrOp end = block->last->op;
    uint32_t expected = end == IR_JUMP ? 1 : end == IR_BRANCH ? 2 : end == IR_SWITCH ? block->successor_count : 0;
    require(verifier, block->successor_count == expected, "the wrong number of successors");
    require(verifier, end != IR_BRANCH || block->successors[0] != block->successors[1], "a branch with one target");
}

static bool types_agree(IrType a, IrType b)
{
    return type_bits(a) == type_bits(b) && ir_is_float(a) == ir_is_float(b);
}

static void verify_types(const Verifier *verifier, const Ins *ins)
{
    uint32_t typed_as_result = ins->op == IR_PHI                        ? ins->arg_count
                               : ins->op >= IR_ADD && ins->op <= IR_XOR ? 2
                                                                        : ins->op >= IR_SHL && ins->op <= IR_ROUND;
    for (uint32_t i = 0; i < typed_as_result; i++)
        require(verifier, types_agree(ins->args[i]->type, ins->type), "an operand of the wrong type");
    if (ins->op == IR_COMPARE || ins->op == IR_SELECT || ins->op == IR_CHECK || ins->op == IR_BRANCH)
        require(verifier, types_agree(ins->args[0]->type, ins->args[1]->type), "a test of two types");
    if (ins->op == IR_STORE)
        require(verifier, types_agree(ins->args[0]->type, ir_storage_type(ins->storage)), "a store of the wrong type");
}

static void verify_operands(const Verifier *verifier, const Ins *ins)
{
    const Block *block = ins->block;
    require(verifier, ins->op != IR_PHI || ins->arg_count == block->predecessors.count, "a phi of the wrong size");
    for (uint32_t i = 0; i < ins->arg_count; i++) {
        const Ins *operand = ins->args[i];
        require(verifier, !operand->forward, "an operand has been replaced");
        if (ir_floats(operand))
            continue;
        const Block *home = operand->block;
        require(verifier,
                home && home->facts->order < verifier->jit->blocks.count &&
                    verifier->jit->blocks.items[home->facts->order] == home,
                "an operand has been removed");
        require(verifier, operand->type != IR_VOID, "an operand has no value");
        const Block *user = ins->op == IR_PHI ? block->predecessors.items[i] : block;
        require(verifier, block_dominates(home, user), "an operand does not dominate its use");
        require(verifier, ins->op == IR_PHI || home != block || operand->mark < ins->mark, "an operand comes later");
    }
    verify_types(verifier, ins);
}

static void verify_position(const Verifier *verifier, const Ins *ins)
{
    require(verifier, ins->block == verifier->block && !ir_floats(ins), "an instruction is not where it says");
    require(verifier, !(ir_effects(ins) & IR_ENDS) == (ins->next != NULL), "only the last instruction ends a block");
    if (ins->op == IR_PHI || ins->op == IR_PARAM)
        require(verifier, !ins->previous || ins->previous->op == ins->op, "phis and parameters come first");
    if (ins->op == IR_RESULT)
        require(verifier, ins->previous && (ins->previous->op == IR_CALL || ins->previous->op == IR_RESULT),
                "a result has left its call");
}

void verify_graph(Jit *jit, const char *after_pass)
{
    graph_find_dominators(jit);
    uint32_t position = 0;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            ins->mark = position++;
    FOR_EACH_BLOCK (block, jit->blocks) {
        Verifier verifier = {jit, after_pass, block, NULL};
        verify_edges(&verifier, block);
        FOR_EACH_INS (ins, block) {
            verifier.ins = ins;
            verify_position(&verifier, ins);
            verify_operands(&verifier, ins);
        }
    }
}
