/* vm/jit/opt/loops.c - reshapes loops by copying parts of them, so that other passes can do more.
 *
 * Inversion puts the test at the bottom, so that the body is known to run and can be hoisted from. What cannot be
 * hoisted even then, because it may throw or needs a check before it, is done by a peeled first iteration, after which
 * value numbering finds it redundant in the loop. A loop of very few iterations is peeled away altogether. */
#include "vm/jit/opt/induction.h"
#include "vm/jit/opt/passes.h"

enum {
    MAX_INVERTED_COST = 24,
    MAX_PEELED_COST = 100,
    MAX_UNROLLED_COST = 160,
    MAX_UNROLLED_ITERATIONS = 4,
    MAX_UNSWITCHED_COST = 250
};
enum { BUDGET = 800 }; /* for each pass */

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
        uint32_t cost = plan.iterations * duplication_cost_of_loop(plan.loop);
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
    plan->iterations = duplication_cost_of_loop(plan->loop) <= MAX_PEELED_COST && loop_has_stuck_invariants(plan->loop);
}

bool peel_loops(Jit *jit)
{
    return peel_by_plan(jit, choose_first_iteration);
}

static void choose_all_iterations(Jit *jit, Plan *plan)
{
    const Loop *loop = plan->loop;
    Induction induction = induction_begin(jit, loop);
    if (induction.latches.count != 1 || !induction_find_counter(&induction))
        return;
    while (edge_index(loop->blocks.items[plan->latch], loop->header) == NO_EDGE)
        plan->latch++;
    uint32_t iterations = induction_constant_iterations(&induction, MAX_UNROLLED_ITERATIONS);
    plan->iterations = iterations * duplication_cost_of_loop(loop) <= MAX_UNROLLED_COST ? iterations : 0;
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
        if (guards.count == 0 || duplication_cost_of_loop(loop) > MIN(budget, MAX_UNSWITCHED_COST))
            continue;
        budget -= duplication_cost_of_loop(loop);

        Guards chain = guards_begin_with_copy(&duplication, loop);
        FOR_EACH_BLOCK (guard, guards)
            guards_require_edge(&chain, guard, guard->successors[0]->facts->rare);
    }
    return duplication_finish(&duplication);
}
