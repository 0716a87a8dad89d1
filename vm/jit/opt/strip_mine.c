/* vm/jit/opt/strip_mine.c - makes a counted loop poll once in some thousands of iterations, instead of in each.
 *
 *     do {                              outer: end = the nearer of `limit` and a point some way past i
 *         poll; ...; i += step                 do { ...; i += step } while (i < end)
 *     } while (i < limit)                      if (i < limit) { poll; goto outer }
 *
 * The inner test implies the original one, which alone ends the loop. The choice of `end` therefore decides only when
 * the loop polls, never how many iterations it makes. */
#include "vm/jit/opt/passes.h"

enum { STRIP_ITERATIONS = 1 << 13, MAX_STEP = 1 << 10, MAX_LATCHES = 4 };

/* In a loop that usually makes fewer iterations, the polls cost less than finding `end`. */
#define MIN_USUAL_ITERATIONS 4.0F

/* Each way back to the header is taken while `counter stays limit`, where the counter is `phi` or its next value. */
typedef struct {
    const Loop *loop;
    Block *preheader;
    BlockList latches;
    Ins *phi, *limit;
    Condition stays; /* never COND_EQ or COND_NE */
    int64_t stride;  /* the largest step, without its sign */
} Counted;

static bool counts_up(Condition stays)
{
    return stays == COND_LT || stays == COND_LE || stays == COND_ULT || stays == COND_ULE;
}

static bool is_strict(Condition stays)
{
    return stays == COND_LT || stays == COND_GT || stays == COND_ULT || stays == COND_UGT;
}

/* ---- Finding the counter ---- */

/* The constant that `next` adds to `phi`, or 0. */
static int64_t step_between(const Ins *phi, const Ins *next)
{
    if ((next->op != IR_ADD && next->op != IR_ADDRESS) || next->args[0] != phi)
        return 0;
    if (next->arg_count == 1)
        return next->offset;
    return next->op == IR_ADD && next->args[1]->op == IR_CONST ? next->args[1]->value : 0;
}

static bool may_count(IrType type)
{
    return type == IR_I32 || type == IR_WORD || type == IR_BYREF;
}

/* Adds the latch, unless its test is of another kind than those before it. */
static bool add_latch(Jit *jit, Counted *counted, Block *latch)
{
    const Loop *loop = counted->loop;
    if (!loop_is_left_by(loop, latch) || latch->last->arg_count != 2)
        return false;
    const Ins *test = latch->last;
    bool is_swapped = !loop_defines(loop, test->args[0]);
    Ins *counter = test->args[is_swapped], *limit = test->args[!is_swapped];
    Ins *phi = counter->op == IR_ADD || counter->op == IR_ADDRESS ? counter->args[0] : counter;
    if (phi->op != IR_PHI || phi->block != loop->header || loop_defines(loop, limit) || !may_count(phi->type) ||
        limit->type != phi->type || counter->type != phi->type)
        return false;
    const Ins *next = phi->args[edge_index(latch, loop->header)];
    int64_t step = step_between(phi, next);
    if ((counter != phi && counter != next) || step == 0 || step < -MAX_STEP || step > MAX_STEP)
        return false;

    Condition stays = latch->successors[0] == loop->header ? test->condition : ir_negate(test->condition, false);
    stays = is_swapped ? ir_swap(stays) : stays;
    if (stays == COND_NE) {
        stays = phi->type == IR_BYREF ? COND_ULT : COND_LT;
        stays = step > 0 ? stays : ir_swap(stays);
    }
    if (stays == COND_EQ || counts_up(stays) != (step > 0))
        return false;
    if (counted->phi && (counted->phi != phi || !ins_same_value(counted->limit, limit) || counted->stays != stays))
        return false;
    counted->phi = phi;
    counted->limit = limit;
    counted->stays = stays;
    counted->stride = MAX(counted->stride, step < 0 ? -step : step);
    VECTOR_PUSH(&jit->arena, counted->latches, latch);
    return true;
}

static bool find_counter(Jit *jit, Counted *counted)
{
    FOR_EACH_BLOCK (block, counted->loop->header->predecessors)
        if (block != counted->preheader && !add_latch(jit, counted, block))
            return false;
    return counted->latches.count <= MAX_LATCHES;
}

static Ins *start_of(const Counted *counted)
{
    return counted->phi->args[edge_index(counted->preheader, counted->loop->header)];
}

/* How far a strip takes the counter: a power of two. */
static int64_t strip_span(const Counted *counted)
{
    return (int64_t)STRIP_ITERATIONS << (63 - __builtin_clzll((uint64_t)counted->stride));
}

/* ---- The end of a strip ---- */

/* How near the edge of its type `limit` may lie, if the counter is not to step past it and wrap round. */
static int64_t wrap_margin(const Counted *counted)
{
    return counted->stride - is_strict(counted->stays);
}

static int64_t farthest_safe_limit(const Counted *counted)
{
    Range all = counted->stays >= COND_ULT ? (Range){0, -1} : range_of_type(counted->phi->type);
    return counts_up(counted->stays) ? all.high - wrap_margin(counted) : all.low + wrap_margin(counted);
}

static bool may_wrap(const Counted *counted)
{
    if (counted->phi->type == IR_BYREF || wrap_margin(counted) == 0)
        return false;
    Range limit = range_of(counted->limit);
    if (!counts_up(counted->stays))
        return limit.low < farthest_safe_limit(counted);
    return counted->stays >= COND_ULT ? limit.low < 0 : limit.high > farthest_safe_limit(counted);
}

/* Whether the loop is known to end within one strip. A test for inequality could be passed over, and never end it. */
static bool is_short(const Counted *counted)
{
    FOR_EACH_BLOCK (latch, counted->latches)
        if (latch->last->condition <= COND_NE)
            return false;
    if (counted->phi->type == IR_BYREF || may_wrap(counted))
        return false;
    Range start = range_of(start_of(counted)), limit = range_of(counted->limit);
    if (start.low < 0 || limit.low < 0)
        return false;
    return (counts_up(counted->stays) ? limit.high - start.low : start.high - limit.low) <= strip_span(counted);
}

/* Whichever of `a` and `b` the counter comes to first. */
static Ins *insert_nearer(Jit *jit, const Counted *counted, Ins *position, Ins *a, Ins *b)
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
static Ins *insert_end(Jit *jit, const Counted *counted, Ins *position, Ins *from, Ins *limit)
{
    int64_t span = strip_span(counted);
    bool up = counts_up(counted->stays);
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
static Block *split_latch(Jit *jit, const Counted *counted, Block *latch, Block *outer, Ins *end)
{
    Ins *test = latch->last;
    uint32_t back = latch->successors[1] == counted->loop->header;
    Block *after = latch->successors[!back], *check = edge_split(jit, latch, after), *pause = block_new(jit, latch);
    Ins *original = ins_insert(jit, check->last, IR_BRANCH, IR_VOID, test->args[0], test->args[1]);
    original->condition = test->condition;
    original->odds = back ? IR_ODDS - 1 : 1;
    ir_remove(check->last);
    check->successor_count = 2;
    check->successors = ARENA_ARRAY(&jit->arena, Block *, 2);
    check->successors[back] = pause;
    check->successors[!back] = after;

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

static void strip_mine(Jit *jit, const Counted *counted)
{
    Block *header = counted->loop->header, *preheader = counted->preheader;
    Ins *limit = counted->limit;
    if (may_wrap(counted))
        limit = insert_nearer(jit, counted, preheader->last, limit,
                              ir_const(jit, limit->type, farthest_safe_limit(counted)));
    Ins *first_end = insert_end(jit, counted, preheader->last, start_of(counted), limit);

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
    VECTOR(Counted) plans = {0};
    bool changed = false;
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        Counted counted = {.loop = loop, .preheader = loop_preheader(loop)};
        if (!loop_has_short_body(loop) || loop_always_allocates(loop) || loop_polls_for_another(loop) ||
            !find_counter(jit, &counted))
            continue;
        const BlockFacts *header = loop->header->facts;
        if (is_short(&counted))
            changed |= loop_remove_polls(loop);
        else if (!header->rare && header->frequency >= MIN_USUAL_ITERATIONS * counted.preheader->facts->frequency &&
                 loop_remove_polls(loop))
            VECTOR_PUSH(&jit->arena, plans, counted);
    }
    for (uint32_t i = 0; i < plans.count; i++)
        strip_mine(jit, &plans.items[i]);
    return changed || plans.count;
}
