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
    if (layout->ready.count == before + 2 && added[0]->facts->frequency > added[1]->facts->frequency) {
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
    }
}
