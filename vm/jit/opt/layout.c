/* vm/jit/opt/layout.c - orders the blocks: each after those that lead to it, a loop's together, the likelier successor
 * next, and the rare ones last. */
#include "vm/jit/opt/passes.h"

typedef struct {
    Jit *jit;
    BlockList placed;
    BlockList ready; /* the last is the best */
} Layout;

/* A block's `mark` counts the edges into it that come from blocks yet to be placed. */
static bool edge_counts(const Block *from, const Block *to)
{
    return !edge_retreats(from, to) && from->facts->rare == to->facts->rare;
}

/* A loop's header runs more often than the edge to it, so odds are the better guide where there are any. */
static bool prefers_first(const Block *block, const Block *first, const Block *second)
{
    int32_t odds = block_odds(block);
    return odds ? odds > IR_ODDS / 2 : first->facts->frequency > second->facts->frequency;
}

static void place(Layout *layout, Block *block)
{
    Arena *arena = &layout->jit->arena;
    VECTOR_PUSH(arena, layout->placed, block);
    uint32_t before = layout->ready.count;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        Block *successor = block->successors[i];
        if (edge_counts(block, successor) && --successor->facts->mark == 0)
            VECTOR_PUSH(arena, layout->ready, successor);
    }
    Block **added = layout->ready.items + before;
    if (layout->ready.count == before + 2 && prefers_first(block, added[0], added[1])) {
        Block *likelier = added[0];
        added[0] = added[1];
        added[1] = likelier;
    }
}

/* The best block that is ready in the innermost loop that has one. */
static Block *take_ready(Layout *layout, const Loop *loop)
{
    BlockList *ready = &layout->ready;
    for (;; loop = loop->parent)
        for (uint32_t i = ready->count; i--;) {
            Block *block = ready->items[i];
            if (loop && !loop_contains(loop, block))
                continue;
            memmove(&ready->items[i], &ready->items[i + 1], (--ready->count - i) * sizeof(Block *));
            return block;
        }
}

static void place_all_from(Layout *layout, Block *block)
{
    for (place(layout, block); layout->ready.count; place(layout, block))
        block = take_ready(layout, block->facts->loop);
}

/* Where neither successor comes next, the first is reached by one jump and the second by two. */
static void put_likelier_first(Block *block)
{
    Ins *branch = block->last;
    if (!block_odds(block) || block_odds(block) >= IR_ODDS / 2)
        return;
    Block *likelier = block->successors[1];
    block->successors[1] = block->successors[0];
    block->successors[0] = likelier;
    branch->condition = (uint8_t)ir_negate(branch->condition, ir_is_float(branch->args[0]->type));
    branch->odds = IR_ODDS - branch->odds;
}

void lay_out_blocks(Jit *jit)
{
    graph_estimate_frequencies(jit);
    FOR_EACH_BLOCK (block, jit->blocks) {
        block->cold = block->facts->rare;
        for (uint32_t i = 0; i < block->successor_count; i++)
            block->successors[i]->facts->mark += edge_counts(block, block->successors[i]);
    }
    BlockList starts = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        if (block->facts->mark == 0)
            VECTOR_PUSH(&jit->arena, starts, block);
    Layout layout = {.jit = jit};
    FOR_EACH_BLOCK (block, starts)
        place_all_from(&layout, block);

    ASSERT(layout.placed.count == jit->blocks.count);
    for (uint32_t i = 0; i < jit->blocks.count; i++) {
        jit->blocks.items[i] = layout.placed.items[i];
        jit->blocks.items[i]->facts->order = i;
        put_likelier_first(jit->blocks.items[i]);
    }
}
