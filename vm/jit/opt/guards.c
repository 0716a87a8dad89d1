/* vm/jit/opt/guards.c - builds the chain of tests ahead of a loop. */
#include "vm/jit/opt/guards.h"

#include "vm/jit/opt/passes.h"

Guards guards_begin_with_copy(Duplication *duplication, const Loop *loop)
{
    Jit *jit = duplication->jit;
    Block *preheader = loop_preheader(loop), *failure = block_new(jit, preheader);
    failure->cold = true;
    block_end_with_jump(jit, failure, loop->header);
    edge_add(jit, failure, loop->header, edge_index(preheader, loop->header));
    duplicate_loop(duplication, loop, failure);
    return (Guards){.jit = jit, .end = preheader->last, .failure = failure};
}

void guards_require(Guards *guards, Condition condition, Ins *a, Ins *b)
{
    Jit *jit = guards->jit;
    Block *block = guards->end->block, *next = edge_split(jit, block, block->successors[0]);
    block_end_with_branch(jit, block, condition, a, b, next, guards->failure)->odds = guards->odds;
    edge_add(jit, block, guards->failure, 0);
    ir_remove(next->last);
    ir_append(next, guards->end);
}

void guards_require_32_bits(Guards *guards, Ins *value, bool is_unsigned)
{
    if (!is_unsigned)
        value = ins_insert_with_constant(guards->jit, guards->end, IR_ADD, value, -(int64_t)INT32_MIN);
    guards_require(guards, COND_ULE, value, ir_const(guards->jit, IR_I64, UINT32_MAX));
}

void guards_require_edge(Guards *guards, Block *block, uint32_t successor)
{
    const Ins *test = block->last;
    guards_require(guards, successor ? ir_negate(test->condition, ir_is_float(test->args[0]->type)) : test->condition,
                   test->args[0], test->args[1]);
    block_keep_successor(block, block->successors[successor]);
}

/* A pointer may be null plus an offset. Nothing is ever mapped at such an address. */
void guards_require_non_null(Guards *guards, Ins *base)
{
    enum { FIRST_MAPPED_ADDRESS = 64 << 10 };
    if (base->type == IR_REF)
        guards_require(guards, COND_NE, base, ir_const(guards->jit, IR_REF, 0));
    else if (base->op != IR_SLOT_ADDRESS)
        guards_require(guards, COND_UGE, base, ir_const(guards->jit, IR_WORD, FIRST_MAPPED_ADDRESS));
}
