/* vm/jit/opt/frequency.c - estimates how often each block runs: from a branch's odds where the baseline tier has seen
 * them, and otherwise from the shape of the graph.
 *
 * Frequency flows from the entry along the forward edges, divided among a block's successors by their weights. At a
 * loop's header it is multiplied by the expected number of iterations, 1 / (1 - the chance of taking a back edge).
 *
 * The odds come from a method's first runs, and only an exit has code optimized again. Therefore they are never allowed
 * to make a loop rare, nor the way out of one. */
#include "vm/jit/opt/graph.h"

#define ITERATIONS_PER_LOOP 8.0F
#define RARE_WEIGHT 0.001F
#define RARE_CHANCE (1 / 64.0F)
#define MAX_FREQUENCY 1e12F
#define MIN_FREQUENCY 1e-6F

/* A block's `mark`. */
enum { ALWAYS_THROWS = 1, DOMINATES_CYCLE = 2 };

static void mark_blocks(Jit *jit)
{
    for (uint32_t i = jit->blocks.count; i--;) {
        Block *block = jit->blocks.items[i];
        BlockFacts *facts = block->facts;
        bool always_throws = block->successor_count || block->last->op == IR_UNREACHABLE;
        for (uint32_t k = 0; k < block->successor_count; k++)
            always_throws &= block->successors[k]->facts->mark & ALWAYS_THROWS;
        facts->mark |= (always_throws ? ALWAYS_THROWS : 0) | (block_heads_cycle(block) ? DOMINATES_CYCLE : 0);
        if (facts->dominator)
            facts->dominator->facts->mark |= facts->mark & DOMINATES_CYCLE;
    }
}

static bool is_unlikely(const Block *block)
{
    return block->cold || block->facts->mark & ALWAYS_THROWS;
}

static bool leaves_loop(const Block *from, const Block *to)
{
    return from->facts->loop && !loop_contains(from->facts->loop, to);
}

/* Relative to the block's other edges. */
static float edge_weight(const Block *from, uint32_t successor)
{
    const Block *to = from->successors[successor];
    if (is_unlikely(to))
        return RARE_WEIGHT;
    if (from->last->op == IR_SWITCH && from->last->case_odds) /* an average case weighs 1 */
        return MAX((float)(from->last->case_odds[successor] * from->successor_count) / IR_ODDS,
                   leaves_loop(from, to) || to->facts->mark & DOMINATES_CYCLE ? RARE_CHANCE : 0);
    if (!block_odds(from) || is_unlikely(from->successors[!successor]))
        return leaves_loop(from, to) ? 1 / ITERATIONS_PER_LOOP : 1;
    float chance = (float)(successor ? IR_ODDS - from->last->odds : from->last->odds) / IR_ODDS;
    bool may_be_rare = !(to->facts->mark & DOMINATES_CYCLE) && !leaves_loop(from, to);
    return may_be_rare ? chance : MAX(chance, RARE_CHANCE);
}

/* Adds the block's frequency to its successors'. If `within` is given, only that loop's blocks get any, and the result
 * is the part that goes back to its header. A successor stops being rare if it is likely enough, or the likeliest. */
static float share_frequency(const Block *block, const Loop *within)
{
    float total = 0, heaviest = 0, back = 0;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        float weight = edge_weight(block, i);
        total += weight;
        heaviest = MAX(heaviest, weight);
    }
    for (uint32_t i = 0; i < block->successor_count; i++) {
        Block *successor = block->successors[i];
        float weight = edge_weight(block, i), frequency = block->facts->frequency * weight / total;
        if (within && successor == within->header)
            back += frequency;
        if (edge_retreats(block, successor) || (within && !loop_contains(within, successor)))
            continue;
        successor->facts->frequency += frequency;
        if (!within && !block->facts->rare && (weight >= RARE_CHANCE || weight == heaviest))
            successor->facts->rare = false;
    }
    return back;
}

static void enter_block(const Block *block, const float *iterations)
{
    float frequency = block->facts->frequency * iterations[block->facts->order];
    block->facts->frequency = MAX(MIN(frequency, MAX_FREQUENCY), MIN_FREQUENCY);
}

static bool has_exit_with_odds(const Loop *loop)
{
    FOR_EACH_BLOCK (block, loop->blocks)
        if (block_odds(block) && loop_is_left_by(loop, block))
            return true;
    return false;
}

/* Follows one iteration, to find what part of it comes round again. The iterations of inner loops are known. */
static void count_iterations(const Loop *loop, float *iterations)
{
    float *own = &iterations[loop->header->facts->order], back = 0;
    *own = 1;
    FOR_EACH_BLOCK (block, loop->blocks)
        block->facts->frequency = block == loop->header ? 1 : 0;
    FOR_EACH_BLOCK (block, loop->blocks) {
        enter_block(block, iterations);
        back += share_frequency(block, loop);
    }
    *own = 1 / MAX(1 - back, RARE_CHANCE);
}

LoopList graph_estimate_frequencies(Jit *jit)
{
    LoopList loops = graph_find_loops(jit);
    mark_blocks(jit);
    float *iterations =
        ARENA_ARRAY(&jit->scratch, float, jit->blocks.count); /* for each time that it is entered, by order */
    FOR_EACH_BLOCK (block, jit->blocks)
        iterations[block->facts->order] = block_heads_cycle(block) ? ITERATIONS_PER_LOOP : 1;
    for (uint32_t i = 0; i < loops.count; i++)
        if (has_exit_with_odds(loops.items[i]))
            count_iterations(loops.items[i], iterations);

    FOR_EACH_BLOCK (block, jit->blocks) {
        block->facts->rare = block->facts->order > 0;
        block->facts->frequency = block->facts->order == 0 ? 1 : block->is_landing ? RARE_WEIGHT : 0;
    }
    FOR_EACH_BLOCK (block, jit->blocks) {
        enter_block(block, iterations);
        share_frequency(block, NULL);
    }
    FOR_EACH_BLOCK (block, jit->blocks)
        block->facts->mark = 0;
    return loops;
}
