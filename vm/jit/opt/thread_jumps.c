/* vm/jit/opt/thread_jumps.c - jump threading: if the edge by which a block is entered decides a later branch, that edge
 * gets its own copy of the code up to the branch, ending in a plain jump.
 *
 *     b1: jump b3      b2: jump b3                  b1: jump yes      b2: jump no
 *     b3: x = phi(1, 0); branch x ? yes : no   =>
 *
 * The block where paths merge is the `head`, the one with the branch is `tested`, and the blocks from the one to the
 * other are the region that is copied. An edge decides the branch if it gives a phi a constant, or if the same test was
 * made on the way to it. duplicate.h repairs SSA form at the end.
 *
 * This undoes the merges that inlining makes of `return true` and `return false`, and those of a short finally block,
 * which is shared by every way out of its try. */
#include "vm/jit/opt/duplicate.h"
#include "vm/jit/opt/passes.h"

enum {
    MAX_COST = 12,
    MAX_REGION_BLOCKS = 8,
    MAX_EDGES_ASKED = 8,
};
enum { HEADS_CYCLE = 1, HAD_ONE_PREDECESSOR = 2 }; /* a block's `mark` */

typedef struct {
    Duplication duplication;
    int32_t budget;
    BlockList region;
} Threader;

/* The constant that `value` is at the end of `block`, through the one-operand phis that earlier copies have left; or
 * else `value`. Only a phi of the block at hand can be trusted: until SSA form is repaired, one from elsewhere may
 * stand for any of its copies. */
static const Ins *at_end_of(const Block *block, const Ins *value)
{
    const Ins *source = value;
    for (uint32_t asked = 0;
         asked < MAX_EDGES_ASKED && source->op == IR_PHI && source->block == block && source->arg_count == 1;
         source = source->args[0], asked++)
        block = block->predecessors.items[0];
    return source->op == IR_CONST ? source : value;
}

/* What `value` is after the edge into `head`, or NULL if it is computed later than that. */
static const Ins *value_on_edge(const Threader *threader, const Ins *value, int32_t edge)
{
    const Block *head = threader->region.items[0];
    if (value->block == head && value->op == IR_PHI)
        return at_end_of(head->predecessors.items[edge], value->args[edge]);
    FOR_EACH_BLOCK (block, threader->region)
        if (value->block == block)
            return NULL;
    return value;
}

/* Whether taking the edge settles the test: 1 or 0 for its outcome, or -1. */
static int32_t outcome_on_edge(const Block *from, const Block *to, Condition condition, const Ins *a, const Ins *b)
{
    const Ins *branch = from->last;
    if (branch->op != IR_BRANCH || branch->args[0] != a || !ins_same_value(branch->args[1], b) ||
        (to != from->successors[0] && to != from->successors[1]))
        return -1;
    bool was_true = to == from->successors[0];
    if (branch->condition == condition)
        return was_true;
    return branch->condition == ir_negate(condition, ir_is_float(a->type)) ? !was_true : -1;
}

/* The same, also asking the edges that must have been taken before this one. It first follows single predecessors, and
 * then dominators. Those describe the graph from before any copy was made, so it uses the marks from that time too. */
static int32_t earlier_outcome(const Block *from, const Block *to, Condition condition, const Ins *a, const Ins *b)
{
    int32_t outcome = outcome_on_edge(from, to, condition, a, b);
    uint32_t asked = 0;
    for (; outcome < 0 && from->predecessors.count == 1 && asked < MAX_EDGES_ASKED; asked++) {
        outcome = outcome_on_edge(from->predecessors.items[0], from, condition, a, b);
        from = from->predecessors.items[0];
    }
    for (; outcome < 0 && from->facts->dominator && asked < MAX_EDGES_ASKED; asked++) {
        if (from->facts->mark & HAD_ONE_PREDECESSOR)
            outcome = outcome_on_edge(from->facts->dominator, from, condition, a, b);
        from = from->facts->dominator;
    }
    return outcome;
}

static Block *choose_successor(const Threader *threader, const Block *tested, const Block *from)
{
    const Block *head = threader->region.items[0];
    const Ins *test = tested->last;
    int32_t edge = edge_index(from, head);
    const Ins *a = value_on_edge(threader, test->args[0], edge);
    const Ins *b = value_on_edge(threader, test->args[test->arg_count - 1], edge);
    if (!a || !b)
        return NULL;
    if (test->op == IR_SWITCH)
        return switch_target(tested, a);
    /* range_decide would follow operands back, and until SSA form is repaired they may stand for copies. */
    int32_t outcome = ir_decide(test->condition, a, b);
    if (outcome < 0)
        outcome = earlier_outcome(from, head, test->condition, a, b);
    return outcome < 0 ? NULL : tested->successors[!outcome];
}

/* The blocks on the way from `head` to `tested`, with `head` first and `tested` next. Returns their cost. */
static uint32_t gather_region(Threader *threader, Block *head, Block *tested)
{
    Arena *arena = &threader->duplication.jit->scratch;
    BlockList *region = &threader->region;
    region->count = 0;
    VECTOR_PUSH(arena, *region, head);
    if (tested != head)
        VECTOR_PUSH(arena, *region, tested);
    uint32_t cost = duplication_cost(head);
    for (uint32_t next = 1; next < region->count; next++) {
        const Block *block = region->items[next];
        cost += duplication_cost(block);
        if (block->predecessors.count == 0 || block->facts->mark & HEADS_CYCLE || region->count > MAX_REGION_BLOCKS)
            return UINT32_MAX;
        FOR_EACH_BLOCK (predecessor, block->predecessors) {
            uint32_t i = 0;
            while (i < region->count && region->items[i] != predecessor)
                i++;
            if (predecessor == tested)
                return UINT32_MAX; /* the test is in a loop, and is made again */
            if (i == region->count)
                VECTOR_PUSH(arena, *region, predecessor);
        }
    }
    return cost - (tested->last->op == IR_SWITCH ? 2 + tested->successor_count / 2 : 1);
}

/* Whether the edge brings the result of a comparison, which a copy of the branch could make for itself. */
static bool brings_comparison(const Block *block, const Block *from)
{
    const Ins *test = block->last, *phi = test->args[0];
    if (test->op != IR_BRANCH || phi->op != IR_PHI || phi->block != block || test->args[1]->op != IR_CONST)
        return false;
    const Ins *value = phi->args[edge_index(from, block)];
    return value->op == IR_COMPARE && value->block == from && from->successor_count == 1;
}

/* Threads each edge into `head` that decides the branch of `tested`. A loop's header is never copied, since the copy
 * would be a second way into the loop. */
static void thread_into(Threader *threader, Block *head, Block *tested)
{
    if (head->predecessors.count < 2 || head->facts->mark & HEADS_CYCLE)
        return;
    uint32_t cost = gather_region(threader, head, tested);
    for (uint32_t i = head->predecessors.count; i-- && head->predecessors.count > 1;) {
        Block *from = head->predecessors.items[i];
        if (cost > MAX_COST || threader->budget < (int32_t)cost)
            continue;
        Block *taken = choose_successor(threader, tested, from);
        if (!taken && !(head == tested && brings_comparison(head, from)))
            continue;
        Block *copy = duplicate_region(&threader->duplication, threader->region, from)[head != tested];
        for (uint32_t way = 0; way < copy->successor_count; way++)
            if (tested->successors[way] == taken && copy->last->op != IR_JUMP)
                block_keep_successor(copy, copy->successors[way]);
        threader->budget -= (int32_t)cost;
    }
}

/* The phi of `block` whose value a branch tests, after no more than other such merges; or NULL. */
static const Ins *phi_tested_later(const Block *block, uint32_t depth)
{
    enum { MAX_MERGES = 3, MAX_MERGE_COST = 2 };
    const Ins *last = block->last, *tested = NULL;
    if (block->facts->mark & HEADS_CYCLE || block->first->op != IR_PHI || depth > MAX_MERGES)
        return NULL;
    if (last->op == IR_BRANCH || last->op == IR_SWITCH) {
        tested = last->args[0];
    } else if (last->op == IR_JUMP && duplication_cost(block) <= MAX_MERGE_COST) {
        const Ins *next = phi_tested_later(block->successors[0], depth + 1);
        tested = next ? next->args[edge_index(block, next->block)] : NULL;
    }
    return tested && tested->op == IR_PHI && tested->block == block ? tested : NULL;
}

/* When one inlined method returns the result of another, a constant passes through two phis before it is tested.
 * Copying the first merge for each constant brings it straight to the second, where it can be threaded. */
static void undo_merge(Threader *threader, Block *block)
{
    const Ins *phi = phi_tested_later(block, 0);
    for (uint32_t i = block->predecessors.count; phi && i-- && block->predecessors.count > 1;) {
        Block *from = block->predecessors.items[i];
        if (at_end_of(from, phi->args[i])->op == IR_CONST && threader->budget-- > 0)
            duplicate_region(&threader->duplication, (BlockList){&block, 1, 1}, from);
    }
}

bool thread_jumps(Jit *jit)
{
    enum { BASE_BUDGET = 1000, BUDGET_PER_BLOCK = 4 };
    Threader threader = {.duplication = {.jit = jit}};
    graph_find_dominators(jit);
    threader.budget = BASE_BUDGET + BUDGET_PER_BLOCK * (int32_t)jit->blocks.count;
    FOR_EACH_BLOCK (block, jit->blocks)
        block->facts->mark = block_heads_cycle(block)         ? HEADS_CYCLE
                             : block->predecessors.count == 1 ? HAD_ONE_PREDECESSOR
                                                              : 0;
    for (uint32_t i = 0, count = jit->blocks.count; i < count; i++) {
        Block *block = jit->blocks.items[i];
        const Ins *test = block->last;
        if (test->op == IR_JUMP)
            undo_merge(&threader, block);
        if (test->op != IR_BRANCH && test->op != IR_SWITCH)
            continue;
        thread_into(&threader, block, block);
        if (test->args[0]->op == IR_PHI && test->args[0]->block != block)
            thread_into(&threader, test->args[0]->block, block);
    }
    return duplication_finish(&threader.duplication);
}
