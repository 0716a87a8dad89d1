/* vm/jit/opt/tails.c - replaces a jump to a very short block by a copy of it, where that saves a taken branch: the
 * shared return of a method, or the increment that every case of an interpreter's loop goes through. */
#include "vm/jit/opt/duplicate.h"
#include "vm/jit/opt/passes.h"

enum { MAX_COST = 2, MAX_COPIES = 200 };

static bool is_short_tail(const Block *block)
{
    bool leaves =
        block->last->op == IR_RETURN || (block->last->op == IR_JUMP && edge_retreats(block, block->successors[0]));
    return leaves && block->predecessors.count > 1 && !block_heads_cycle(block) && duplication_cost(block) <= MAX_COST;
}

bool duplicate_tails(Jit *jit)
{
    graph_estimate_frequencies(jit);
    BlockList tails = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        if (is_short_tail(block))
            VECTOR_PUSH(&jit->arena, tails, block);
    Duplication duplication = {.jit = jit};
    uint32_t copies = 0;
    FOR_EACH_BLOCK (tail, tails)
        for (uint32_t i = tail->predecessors.count; i-- && tail->predecessors.count > 1 && copies < MAX_COPIES;) {
            Block *from = tail->predecessors.items[i];
            if (from->last->op != IR_JUMP || from->facts->rare)
                continue;
            duplicate_region(&duplication, (BlockList){&tail, 1, 1}, from);
            copies++;
        }
    return duplication_finish(&duplication);
}
