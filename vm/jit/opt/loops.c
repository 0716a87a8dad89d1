/* vm/jit/opt/loops.c - reshapes loops by copying parts of them, so that other passes can do more.
 *
 * Inversion puts the test at the bottom, so that the body is known to run and can be hoisted from. What cannot be
 * hoisted even then, because it may throw or needs a check before it, is done by a peeled first iteration, after which
 * value numbering finds it redundant in the loop. A loop of very few iterations is peeled away altogether. */
#include "vm/jit/opt/duplicate.h"
#include "vm/jit/opt/passes.h"

enum {
    MAX_INVERTED_COST = 24,
    MAX_PEELED_COST = 100,
    MAX_UNROLLED_COST = 160,
    MAX_UNROLLED_ITERATIONS = 4,
    MAX_UNSWITCHED_COST = 250
};
enum { BUDGET = 800 }; /* for each pass */

static uint32_t cost_of_loop(const Loop *loop)
{
    uint32_t cost = 0;
    FOR_EACH_BLOCK (block, loop->blocks)
        cost += duplication_cost(block);
    return cost;
}

/* ---- Inversion ---- */

static bool ends_with_test(const Loop *loop)
{
    FOR_EACH_BLOCK (latch, loop->header->predecessors) {
        if (!loop_contains(loop, latch))
            continue;
        if (!loop_is_left_by(loop, latch) || latch->successors[0]->facts->rare || latch->successors[1]->facts->rare)
            return false;
    }
    return true;
}

/* The copy runs once, so it has no need to poll. */
static Block **copy_for_entry(Duplication *duplication, BlockList region, Block *preheader)
{
    Block **copies = duplicate_region(duplication, region, preheader);
    for (uint32_t i = 0; i < region.count; i++)
        FOR_EACH_INS (ins, copies[i])
            if (ins->op == IR_POLL && region.items[i]->facts->loop == region.items[0]->facts->loop)
                ir_remove(ins);
    return copies;
}

bool invert_loops(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    BlockList headers = {0}, preheaders = {0};
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        Block *header = loop->header;
        if (header->facts->rare || !loop_is_left_by(loop, header) || ends_with_test(loop) ||
            header->successors[0]->facts->rare || header->successors[1]->facts->rare ||
            duplication_cost(header) > MAX_INVERTED_COST)
            continue;
        VECTOR_PUSH(&jit->arena, headers, header);
        VECTOR_PUSH(&jit->arena, preheaders, loop_preheader(loop));
    }
    Duplication duplication = {.jit = jit};
    for (uint32_t i = 0; i < headers.count; i++)
        copy_for_entry(&duplication, (BlockList){&headers.items[i], 1, 1}, preheaders.items[i]);
    return duplication_finish(&duplication);
}

/* ---- Peeling and unrolling ---- */

/* What to do with a loop. All are planned before any is changed, since that spoils the analyses. */
typedef struct {
    const Loop *loop;
    Block *preheader;
    uint32_t iterations;
    uint32_t latch; /* its index among the loop's blocks, if there is more than one iteration to peel */
} Plan;

static bool peel_by_plan(Jit *jit, void (*choose)(Jit *, Plan *))
{
    LoopList loops = graph_prepare_loops(jit);
    VECTOR(Plan) plans = {0};
    uint32_t budget = BUDGET;
    for (uint32_t i = 0; i < loops.count; i++) {
        Plan plan = {.loop = loops.items[i], .preheader = loop_preheader(loops.items[i])};
        if (plan.loop->has_inner || plan.loop->header->facts->rare)
            continue;
        choose(jit, &plan);
        uint32_t cost = plan.iterations * cost_of_loop(plan.loop);
        if (plan.iterations == 0 || cost > budget)
            continue;
        budget -= cost;
        VECTOR_PUSH(&jit->arena, plans, plan);
    }
    Duplication duplication = {.jit = jit};
    for (uint32_t i = 0; i < plans.count; i++) {
        Plan plan = plans.items[i];
        for (Block *from = plan.preheader; plan.iterations--;)
            from = copy_for_entry(&duplication, plan.loop->blocks, from)[plan.latch];
    }
    return duplication_finish(&duplication);
}

static void choose_first_iteration(Jit *jit UNUSED, Plan *plan)
{
    plan->iterations = cost_of_loop(plan->loop) <= MAX_PEELED_COST && loop_has_stuck_invariants(plan->loop);
}

bool peel_loops(Jit *jit)
{
    return peel_by_plan(jit, choose_first_iteration);
}

/* For a loop whose one latch tests a counter that has a constant start, step and limit. 0 for any other, or too many.
 */
static uint32_t count_iterations(Jit *jit, const Block *header, const Block *latch)
{
    const Ins *test = latch->last, *next = test->op == IR_BRANCH ? test->args[0] : NULL;
    if (!next || next->op != IR_ADD || next->type != IR_I32 || next->args[1]->op != IR_CONST)
        return 0;
    const Ins *phi = next->args[0];
    int32_t back = edge_index(latch, header);
    if (phi->op != IR_PHI || phi->block != header || phi->args[back] != next || phi->args[!back]->op != IR_CONST)
        return 0;
    for (uint32_t iterations = 1; iterations <= MAX_UNROLLED_ITERATIONS; iterations++) {
        const Ins *counter = ir_const(jit, IR_I32, phi->args[!back]->value + iterations * next->args[1]->value);
        int32_t outcome = ir_decide(test->condition, counter, test->args[1]);
        if (outcome < 0 || latch->successors[!outcome] != header)
            return outcome < 0 ? 0 : iterations;
    }
    return 0;
}

static void choose_all_iterations(Jit *jit, Plan *plan)
{
    const Loop *loop = plan->loop;
    if (loop->header->predecessors.count != 2)
        return;
    while (edge_index(loop->blocks.items[plan->latch], loop->header) == NO_EDGE)
        plan->latch++;
    uint32_t iterations = count_iterations(jit, loop->header, loop->blocks.items[plan->latch]);
    plan->iterations = iterations * cost_of_loop(loop) <= MAX_UNROLLED_COST ? iterations : 0;
}

/* Folding then finds that the last copy never goes on to the loop. */
bool unroll_loops(Jit *jit)
{
    return peel_by_plan(jit, choose_all_iterations);
}

/* ---- Unswitching ---- */

/* A test, such as of a receiver's class, that sends an iteration along a rare path, and always comes out the same. */
static bool is_invariant_guard(const Loop *loop, const Block *block)
{
    return block->last->op == IR_BRANCH && !block->facts->rare && !loop_is_left_by(loop, block) &&
           block->successors[0]->facts->rare != block->successors[1]->facts->rare &&
           loop_has_invariant_operands(loop, block->last);
}

/* Makes the guard's test at the end of `preheader`, and takes it out of the loop. Returns the new preheader. */
static Block *move_guard(Jit *jit, Block *guard, Block *preheader, Block *failure)
{
    Block *next = edge_split(jit, preheader, preheader->successors[0]);
    uint32_t usual = guard->successors[0]->facts->rare;
    ins_insert(jit, preheader->last, IR_BRANCH, IR_VOID, guard->last->args[0], guard->last->args[1])->condition =
        guard->last->condition;
    ir_remove(preheader->last);
    preheader->successor_count = 2;
    preheader->successors = ARENA_ARRAY(&jit->arena, Block *, 2);
    preheader->successors[usual] = next;
    preheader->successors[!usual] = failure;
    edge_add(jit, preheader, failure, 0);
    block_keep_successor(guard, guard->successors[usual]);
    return next;
}

/* The loop's guards are tested before it. If any fails, a cold copy that still has them runs instead. */
bool unswitch_loops(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    Duplication duplication = {.jit = jit};
    uint32_t budget = BUDGET;
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        BlockList guards = {0};
        FOR_EACH_BLOCK (block, loop->blocks)
            if (!loop->has_inner && is_invariant_guard(loop, block))
                VECTOR_PUSH(&jit->arena, guards, block);
        if (guards.count == 0 || cost_of_loop(loop) > MIN(budget, MAX_UNSWITCHED_COST))
            continue;
        budget -= cost_of_loop(loop);

        Block *preheader = loop_preheader(loop), *failure = block_new(jit, preheader);
        failure->cold = true;
        block_end_with_jump(jit, failure, loop->header);
        edge_add(jit, failure, loop->header, edge_index(preheader, loop->header));
        duplicate_loop(&duplication, loop, failure);
        FOR_EACH_BLOCK (guard, guards)
            preheader = move_guard(jit, guard, preheader, failure);
    }
    return duplication_finish(&duplication);
}
