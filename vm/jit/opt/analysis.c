/* vm/jit/opt/analysis.c - the order of blocks, dominators and loops. */
#include "vm/jit/opt/graph.h"

enum { UNVISITED = INT32_MAX };

typedef struct {
    Block **stack;
    Block **sorted; /* filled from the end */
    uint32_t first_sorted;
} Search;

/* A block's `mark` counts the successors that have been tried. */
static void search_from(Search *search, Block *root)
{
    uint32_t depth = 0;
    search->stack[depth++] = root;
    root->facts->order = 0;
    while (depth) {
        Block *block = search->stack[depth - 1];
        if (block->facts->mark == block->successor_count) {
            search->sorted[--search->first_sorted] = block;
            depth--;
            continue;
        }
        Block *successor = block->successors[block->facts->mark++];
        if (successor->facts->order == UNVISITED) {
            successor->facts->order = 0;
            search->stack[depth++] = successor;
        }
    }
}

void graph_order(Jit *jit)
{
    uint32_t count = jit->blocks.count;
    while (jit->search_space.count < 2 * count)
        VECTOR_PUSH(&jit->arena, jit->search_space, NULL);
    Block **space = jit->search_space.items;
    Search search = {space, space + count, count};
    FOR_EACH_BLOCK (block, jit->blocks) {
        block->facts->order = UNVISITED;
        block->facts->mark = 0;
    }
    /* The entry is searched first, so that the edges that retreat are those of the program's loops. It is then put
     * before the landings' blocks, which keeps the order valid because no edge leads to it. */
    Block *entry = jit->blocks.items[0];
    search_from(&search, entry);
    search.first_sorted++;
    FOR_EACH_BLOCK (block, jit->blocks)
        if (block->is_landing)
            search_from(&search, block);
    search.sorted[--search.first_sorted] = entry;

    FOR_EACH_BLOCK (block, jit->blocks)
        for (uint32_t i = 0; block->facts->order == UNVISITED && i < block->successor_count; i++)
            if (block->successors[i]->facts->order != UNVISITED)
                edge_remove(block, block->successors[i]);
    jit->blocks.count = count - search.first_sorted;
    for (uint32_t i = 0; i < jit->blocks.count; i++) {
        Block *block = jit->blocks.items[i] = search.sorted[search.first_sorted + i];
        block->facts->order = i;
        block->facts->mark = 0;
    }
}

bool block_heads_cycle(const Block *block)
{
    FOR_EACH_BLOCK (predecessor, block->predecessors)
        if (edge_retreats(predecessor, block))
            return true;
    return false;
}

/* NULL stands for a root above all the roots. */
static Block *common_dominator(Block *a, Block *b)
{
    while (a && b && a != b)
        if (a->facts->order > b->facts->order)
            a = a->facts->dominator;
        else
            b = b->facts->dominator;
    return a == b ? a : NULL;
}

static void number_dominator_tree(Jit *jit)
{
    FOR_EACH_BLOCK (block, jit->blocks)
        block->facts->tree_size = 1;
    for (uint32_t i = jit->blocks.count; i--;) {
        BlockFacts *facts = jit->blocks.items[i]->facts;
        if (facts->dominator)
            facts->dominator->facts->tree_size += facts->tree_size;
    }
    /* A block's `mark` is the next index for one of its children. */
    uint32_t next_root = 0;
    FOR_EACH_BLOCK (block, jit->blocks) {
        BlockFacts *facts = block->facts;
        uint32_t *next = facts->dominator ? &facts->dominator->facts->mark : &next_root;
        facts->tree_index = *next;
        *next += facts->tree_size;
        facts->mark = facts->tree_index + 1;
    }
    FOR_EACH_BLOCK (block, jit->blocks)
        block->facts->mark = 0;
}

/* The iterative algorithm of Cooper, Harvey and Kennedy. */
void graph_find_dominators(Jit *jit)
{
    graph_order(jit);
    for (bool first_round = true, again = true; again; first_round = false) {
        again = false;
        FOR_EACH_BLOCK (block, jit->blocks) {
            Block *dominator = NULL;
            bool any = false;
            FOR_EACH_BLOCK (predecessor, block->predecessors) {
                if (first_round && edge_retreats(predecessor, block)) {
                    again = true;
                    continue;
                }
                dominator = any ? common_dominator(dominator, predecessor) : predecessor;
                any = true;
            }
            again |= !first_round && dominator != block->facts->dominator;
            block->facts->dominator = dominator;
        }
    }
    number_dominator_tree(jit);
}

bool loop_contains(const Loop *loop, const Block *block)
{
    const Loop *around = block->facts->loop;
    while (around && around != loop)
        around = around->parent;
    return around != NULL;
}

bool loop_always_runs(const Loop *loop, const Block *block)
{
    FOR_EACH_BLOCK (latch, loop->header->predecessors)
        if (loop_contains(loop, latch) && !block_dominates(block, latch))
            return false;
    return true;
}

/* Walks back from the blocks in `pending` to the header, stepping over the inner loops, which are known already. */
static void gather_loop(Jit *jit, Loop *loop, BlockList *pending)
{
    loop->header->facts->loop = loop;
    while (pending->count) {
        Block *block = pending->items[--pending->count];
        Loop *inner = block->facts->loop;
        while (inner && inner->parent)
            inner = inner->parent;
        if (inner == loop)
            continue;
        if (inner) {
            inner->parent = loop;
            loop->has_inner = true;
            block = inner->header;
        } else {
            block->facts->loop = loop;
        }
        FOR_EACH_BLOCK (predecessor, block->predecessors)
            VECTOR_PUSH(&jit->scratch, *pending, predecessor);
    }
}

LoopList graph_find_loops(Jit *jit)
{
    graph_find_dominators(jit);
    FOR_EACH_BLOCK (block, jit->blocks)
        block->facts->loop = NULL;
    LoopList loops = {0};
    BlockList latches = {0};
    for (uint32_t i = jit->blocks.count; i--;) {
        Block *header = jit->blocks.items[i];
        FOR_EACH_BLOCK (predecessor, header->predecessors)
            if (block_dominates(header, predecessor))
                VECTOR_PUSH(&jit->scratch, latches, predecessor);
        if (latches.count == 0)
            continue;
        Loop *loop = ARENA_NEW(&jit->arena, Loop);
        loop->header = header;
        gather_loop(jit, loop, &latches);
        VECTOR_PUSH(&jit->scratch, loops, loop);
    }
    FOR_EACH_BLOCK (block, jit->blocks)
        for (Loop *loop = block->facts->loop; loop; loop = loop->parent)
            VECTOR_PUSH(&jit->arena, loop->blocks, block);
    return loops;
}

Block *loop_preheader(const Loop *loop)
{
    Block *found = NULL;
    FOR_EACH_BLOCK (predecessor, loop->header->predecessors) {
        if (loop_contains(loop, predecessor))
            continue;
        if (found || predecessor->successor_count > 1)
            return NULL;
        found = predecessor;
    }
    return found && found->handler == loop->header->handler ? found : NULL;
}

static void add_preheader(Jit *jit, const Loop *loop)
{
    Block *header = loop->header, *preheader = block_new(jit, header);
    preheader->cold = header->cold;
    block_end_with_jump(jit, preheader, header);
    FOR_EACH_BLOCK (predecessor, header->predecessors)
        if (!loop_contains(loop, predecessor))
            VECTOR_PUSH(&jit->arena, preheader->predecessors, predecessor);

    edge_add(jit, preheader, header, 0);
    FOR_EACH_PHI (phi, header) {
        Ins *merged = ins_insert_phi(jit, preheader, phi->type);
        for (uint32_t i = 0; i < merged->arg_count; i++)
            merged->args[i] = phi->args[edge_index(preheader->predecessors.items[i], header)];
        phi->args[phi->arg_count - 1] = merged->arg_count > 1 ? merged : merged->args[0];
        if (merged->arg_count == 1)
            ir_remove(merged);
    }
    FOR_EACH_BLOCK (predecessor, preheader->predecessors) {
        edge_remove(predecessor, header);
        block_retarget(predecessor, header, preheader);
    }
}

LoopList graph_prepare_loops(Jit *jit)
{
    LoopList loops = graph_estimate_frequencies(jit);
    uint32_t count = jit->blocks.count;
    for (uint32_t i = 0; i < loops.count; i++)
        if (!loop_preheader(loops.items[i]))
            add_preheader(jit, loops.items[i]);
    return jit->blocks.count == count ? loops : graph_estimate_frequencies(jit);
}
