/* vm/jit/opt/osr_entry.c - restores the nesting of loops in code that is entered in the middle.
 *
 * When on-stack replacement enters at an inner loop's header, that block dominates the enclosing loops too. They all
 * become one natural loop, in which nothing is invariant. Therefore the edges that come from outside the inner loop's
 * IL are given a header of their own. Any choice of edges would be correct. */
#include "vm/jit/opt/passes.h"

typedef struct {
    uint32_t first, last;
} IlRange;

/* In the method being compiled. */
static uint32_t outermost_il_offset(const Ins *ins)
{
    uint32_t offset = ins->il_offset;
    for (const InlineSite *site = ins->site; site; site = site->caller)
        offset = site->caller_il_offset;
    return offset;
}

/* That of the shortest backward branch over `offset`. */
static IlRange loop_around(const Jit *jit, uint32_t offset)
{
    IlRange best = {0, UINT32_MAX};
    FOR_EACH_BLOCK (block, jit->blocks)
        for (uint32_t i = 0; !block->last->site && i < block->successor_count; i++) {
            IlRange range = {outermost_il_offset(block->successors[i]->first), block->last->il_offset};
            if (range.first <= offset && offset < range.last && range.last - range.first < best.last - best.first)
                best = range;
        }
    return best;
}

bool nest_osr_loops(Jit *jit)
{
    Block *header = jit->blocks.items[0];
    while (header->predecessors.count < 2 && header->successor_count == 1)
        header = header->successors[0];
    if (!jit->is_osr || header->first->op != IR_POLL)
        return false;
    IlRange inner = loop_around(jit, header->first->il_offset);
    graph_order(jit);
    BlockList outside = {0};
    FOR_EACH_BLOCK (from, header->predecessors) {
        uint32_t offset = outermost_il_offset(from->last);
        if (!edge_retreats(from, header) || offset < inner.first || offset > inner.last)
            VECTOR_PUSH(&jit->arena, outside, from);
    }
    if (outside.count < 2 || outside.count == header->predecessors.count)
        return false;

    Block *outer = block_new(jit, header);
    ir_append(outer, ir_new(jit, IR_POLL, IR_VOID, 0));
    block_end_with_jump(jit, outer, header);
    edge_add(jit, outer, header, 0);
    FOR_EACH_BLOCK (from, outside) {
        edge_remove(from, header);
        block_retarget(from, header, outer);
        edge_add(jit, from, outer, 0);
    }
    return true;
}
