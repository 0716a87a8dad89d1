/* vm/jit/opt/strip_mine.c - makes a counted loop poll once in some thousands of iterations, instead of in each.
 *
 *     do {                              outer: end = the nearer of `limit` and a point some way past i
 *         poll; ...; i += step                 do { ...; i += step } while (i < end)
 *     } while (i < limit)                      if (i < limit) { poll; goto outer }
 *
 * The inner test implies the original one, which alone ends the loop. The choice of `end` therefore decides only when
 * the loop polls, never how many iterations it makes. */
#include "vm/jit/opt/induction.h"
#include "vm/jit/opt/passes.h"

enum { STRIP_ITERATIONS = 1 << 13 };

/* In a loop that usually makes fewer iterations, the polls cost less than finding `end`. */
#define MIN_USUAL_ITERATIONS 4.0F

/* How far a strip takes the counter: a power of two. */
static int64_t strip_span(const Induction *counted)
{
    return (int64_t)STRIP_ITERATIONS << (63 - __builtin_clzll((uint64_t)counted->step));
}

/* ---- The end of a strip ---- */

/* Whether the loop is known to end within one strip. A test for inequality could be passed over, and never end it. */
static bool is_short(const Induction *counted)
{
    if (counted->tests_inequality || counted->phi->type == IR_BYREF || induction_may_wrap(counted))
        return false;
    Range start = range_of(induction_start(counted, counted->phi)), limit = range_of(counted->limit);
    if (start.low < 0 || limit.low < 0 || start.high > range_of_type(counted->phi->type).high - strip_span(counted))
        return false;
    return (condition_is_less(counted->stays) ? limit.high - start.low : start.high - limit.low) <= strip_span(counted);
}

/* Whichever of `a` and `b` the counter comes to first. */
static Ins *insert_nearer(Jit *jit, const Induction *counted, Ins *position, Ins *a, Ins *b)
{
    int32_t outcome = ir_decide(counted->stays, a, b);
    if (outcome >= 0)
        return outcome ? a : b;
    Ins *select = ir_new(jit, IR_SELECT, counted->phi->type, 4);
    select->condition = (uint8_t)ir_swap(counted->stays);
    select->args[0] = select->args[3] = a;
    select->args[1] = select->args[2] = b;
    ir_insert_before(position, select);
    return select;
}

/* For a strip that begins at `from`. An integer goes to the edge of its aligned span, which cannot overflow. A byref
 * may point outside its object until the SELECT, but no safepoint lies between. */
static Ins *insert_end(Jit *jit, const Induction *counted, Ins *position, Ins *from, Ins *limit)
{
    int64_t span = strip_span(counted);
    bool up = condition_is_less(counted->stays);
    Ins *bound;
    if (counted->phi->type == IR_BYREF) {
        bound = ins_insert(jit, position, IR_ADDRESS, IR_BYREF, from, NULL);
        bound->offset = (int32_t)(up ? span : -span);
    } else if (from->op == IR_CONST) {
        bound = ir_const(jit, from->type, up ? from->value | (span - 1) : from->value & -span);
    } else {
        bound = ins_insert_with_constant(jit, position, up ? IR_OR : IR_AND, from, up ? span - 1 : -span);
    }
    return insert_nearer(jit, counted, position, limit, bound);
}

/* ---- The outer loop ---- */

/* Moves the latch's test to a new block on the way out, and tests for `end` in its place. Returns the block that polls
 * and then goes back to `outer`. */
static Block *split_latch(Jit *jit, const Induction *counted, Block *latch, Block *outer, Ins *end)
{
    Ins *test = latch->last;
    uint32_t back = latch->successors[1] == counted->loop->header;
    Block *after = latch->successors[!back], *check = edge_split(jit, latch, after), *pause = block_new(jit, latch);
    Ins *original = block_end_with_branch(jit, check, test->condition, test->args[0], test->args[1],
                                          back ? after : pause, back ? pause : after);
    original->odds = back ? IR_ODDS - 1 : 1;

    pause->cold = true;
    VECTOR_PUSH(&jit->arena, pause->predecessors, check);
    block_end_with_jump(jit, pause, outer);
    pause->last->site = test->site;
    pause->last->il_offset = test->il_offset;
    ir_insert_before(pause->last, ir_new(jit, IR_POLL, IR_VOID, 0));

    test->args[0] = test->args[!loop_defines(counted->loop, test->args[0])];
    test->args[1] = end;
    test->condition = (uint8_t)(back ? ir_negate(counted->stays, false) : counted->stays);
    return pause;
}

static void strip_mine(Jit *jit, const Induction *counted)
{
    Block *header = counted->loop->header, *preheader = counted->preheader;
    Ins *limit = counted->limit;
    if (induction_may_wrap(counted))
        limit = insert_nearer(jit, counted, preheader->last, limit,
                              ir_const(jit, limit->type, induction_safe_limit(counted)));
    Ins *first_end = insert_end(jit, counted, preheader->last, induction_start(counted, counted->phi), limit);

    Block *outer = edge_split(jit, preheader, header);
    int32_t entry = edge_index(outer, header);
    FOR_EACH_PHI (phi, header) {
        Ins *carried = ins_insert_phi(jit, outer, phi->type);
        carried->args[0] = phi->args[entry];
        phi->args[entry] = carried;
    }
    Ins *end = ins_insert_phi(jit, outer, counted->phi->type);
    end->args[0] = first_end;

    FOR_EACH_BLOCK (latch, counted->latches) {
        Block *pause = split_latch(jit, counted, latch, outer, end);
        int32_t back = edge_index(latch, header);
        VECTOR_PUSH(&jit->arena, outer->predecessors, pause);
        FOR_EACH_PHI (phi, header)
            ins_add_operand(jit, phi->args[entry], phi->args[back]);
        ins_add_operand(jit, end, insert_end(jit, counted, pause->last, counted->phi->args[back], limit));
    }
}

bool strip_mine_loops(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    VECTOR(Induction) plans = {0};
    bool changed = false;
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        Induction counted = induction_begin(jit, loop);
        if (!loop_has_short_body(loop) || loop_always_allocates(loop) || loop_polls_for_another(loop) ||
            !induction_find_counter(&counted))
            continue;
        if (is_short(&counted))
            changed |= loop_remove_polls(loop);
        else if (!loop->header->facts->rare && induction_usual_iterations(&counted) >= MIN_USUAL_ITERATIONS &&
                 loop_remove_polls(loop))
            VECTOR_PUSH(&jit->arena, plans, counted);
    }
    for (uint32_t i = 0; i < plans.count; i++)
        strip_mine(jit, &plans.items[i]);
    return changed || plans.count;
}
