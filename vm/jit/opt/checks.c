/* vm/jit/opt/checks.c - removes the bounds checks, overflow checks and branches whose outcome follows from the tests
 * that dominate them. It also makes a division or a widening unsigned, which is cheaper, if no operand can be negative.
 *
 * Every question is put as one or two claims of the form `a <= b + k`. Here a and b are signed integer values, or NULL
 * for 0; k is a constant; and the sum is the mathematical one, which does not wrap. A claim is proved on demand, as in
 * ABCD (Bodík, Gupta and Sarkar), by a depth-first search that reduces it to simpler claims in one of four ways:
 *
 * - by intervals: range.c shows that the greatest a is at most the least b + k;
 * - by a fact, which is a test that dominates the point in question: after `a < x`, it is enough that x <= b + k + 1;
 * - by a definition: if a is `x + 3`, it is enough that x <= b + k - 3;
 * - by induction over a phi: the claim is assumed for the phi, and proved for each operand at the end of its edge.
 *
 * For `for (i = 0; i < n; i++) array[i]`, where n is the length, the bounds check asks for i <= n - 1 and 0 <= i. The
 * loop's test is a fact that gives the first. The second is an induction over i = phi(0, i + 1): it holds for 0, and
 * for i + 1 by the assumption, provided that the sum does not wrap. That is the claim i <= INT32_MAX - 1, which follows
 * from i < n again.
 *
 * The search is limited in depth and in steps. Running out only means that the check stays. */
#include "vm/jit/opt/passes.h"

enum { MAX_DEPTH = 8, STEPS_FOR_A_CHECK = 300, STEPS_FOR_A_BRANCH = 40, MAX_PHI_OPERANDS = 6 };

/* A fact about the value in whose list it is: `value condition other`. It holds after the CHECK `test`, which would
 * have thrown otherwise, or after the edge from the BRANCH `test` to `target`. */
typedef struct Fact {
    uint8_t condition;
    const Ins *other, *test;
    const Block *target; /* NULL for a CHECK */
    struct Fact *next;
} Fact;

/* Just before `ins`; or if there is a `target`, on the edge to it from the block that `ins` ends. */
typedef struct {
    const Ins *ins;
    const Block *target;
} Point;

/* a <= b + k. NULL for either value stands for 0. */
typedef struct Claim {
    const Ins *a, *b;
    int64_t k;
} Claim;

typedef struct {
    Fact *facts;
    Range range;
    bool has_range;
} Knowledge;

typedef struct {
    Jit *jit;
    Knowledge *known; /* by an instruction's `mark`, which follows the order within a block */
    Point point;      /* where the claim is to hold */
    int32_t steps;    /* left for this question */
    uint32_t depth, assumed_count;
    Claim assumed[MAX_DEPTH + 1]; /* the hypotheses of the inductions under way */
} Prover;

static bool is_integer(const Ins *value)
{
    return value->type == IR_I32 || value->type == IR_I64;
}

/* ---- Facts ---- */

static void add_fact(Prover *prover, const Ins *value, Fact fact)
{
    if (ir_floats(value))
        return;
    Fact **list = &prover->known[value->mark].facts;
    fact.next = *list;
    *list = ARENA_NEW(&prover->jit->scratch, Fact);
    **list = fact;
}

static void add_facts(Prover *prover, const Ins *test, Condition condition, const Block *target)
{
    add_fact(prover, test->args[0], (Fact){condition, test->args[1], test, target, NULL});
    add_fact(prover, test->args[1], (Fact){ir_swap(condition), test->args[0], test, target, NULL});
}

static void gather_facts(Prover *prover)
{
    Jit *jit = prover->jit;
    uint32_t count = 0;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            ins->mark = count++;
    prover->known = ARENA_ARRAY(&jit->scratch, Knowledge, count);
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            if ((ins->op != IR_CHECK && ins->op != IR_BRANCH) || ir_is_float(ins->args[0]->type))
                continue;
            add_facts(prover, ins, ir_negate(ins->condition, false), ins->op == IR_CHECK ? NULL : block->successors[1]);
            if (ins->op == IR_BRANCH)
                add_facts(prover, ins, ins->condition, block->successors[0]);
        }
}

/* Whether the fact's test dominates the current point. An edge dominates what its target does only if it is the one way
 * into that target. */
static bool fact_holds(const Prover *prover, const Fact *fact)
{
    const Ins *here = prover->point.ins;
    if (!fact->target)
        return fact->test->mark < here->mark && block_dominates(fact->test->block, here->block);
    if (fact->test == here)
        return fact->target == prover->point.target;
    return fact->target->predecessors.count == 1 && block_dominates(fact->target, here->block);
}

/* The next fact of a list that holds at the current point. Skipping facts costs steps too, so that a value with very
 * many tests cannot make the pass quadratic. */
static const Fact *next_fact(Prover *prover, const Fact *fact)
{
    enum { FACTS_PER_STEP = 8 };
    for (uint32_t skipped = 1; fact && prover->steps > 0; fact = fact->next, skipped++) {
        if (fact_holds(prover, fact))
            return fact;
        prover->steps -= skipped % FACTS_PER_STEP == 0;
    }
    return NULL;
}

#define FOR_EACH_FACT(fact, prover, value)                                                                           \
    for (const Fact *fact = ir_floats(value) ? NULL : next_fact(prover, (prover)->known[(value)->mark].facts); fact; \
         fact = next_fact(prover, fact->next))

static Range known_range(const Prover *prover, const Ins *value)
{
    if (!value)
        return (Range){0, 0};
    Knowledge *known = &prover->known[value->mark];
    if (!known->has_range)
        known->range = range_of(value);
    known->has_range = true;
    return known->range;
}

/* ---- The search ---- */

static bool prove(Prover *prover, const Ins *a, const Ins *b, int64_t k);

/* Proves a <= b + k - less. Gives up if the new constant overflows. */
static bool prove_less(Prover *prover, const Ins *a, const Ins *b, int64_t k, int64_t less)
{
    return !__builtin_sub_overflow(k, less, &k) && prove(prover, a, b, k);
}

static bool prove_non_negative(Prover *prover, const Ins *value)
{
    return prove(prover, NULL, value, 0);
}

/* Proves that value + addend stays within the value's type. */
static bool prove_no_wrap(Prover *prover, const Ins *value, int64_t addend)
{
    Range all = range_of_type(value->type);
    if (addend >= 0)
        return prove(prover, value, NULL, all.high - addend);
    return addend != INT64_MIN && prove(prover, NULL, value, -(all.low - addend));
}

/* Uses a test that bounds `a` from above: given a < other, it is enough that other <= b + k + 1. An unsigned test gives
 * the signed bound too, if `other` is not negative. */
static bool prove_by_upper_facts(Prover *prover, const Ins *a, const Ins *b, int64_t k)
{
    FOR_EACH_FACT (fact, prover, a) {
        Condition condition = fact->condition;
        bool is_strict = condition == COND_LT || condition == COND_ULT;
        bool is_unsigned = condition == COND_ULT || condition == COND_ULE;
        if ((is_strict || is_unsigned || condition == COND_LE || condition == COND_EQ) &&
            prove_less(prover, fact->other, b, k, -(int64_t)is_strict) &&
            (!is_unsigned || prove_non_negative(prover, fact->other)))
            return true;
    }
    return false;
}

/* Uses a test that bounds `b` from below: given b > other, it is enough that a <= other + k + 1. Two more cases serve
 * claims about b's sign. If b is below a non-negative value as an unsigned number, it is not negative. And if b differs
 * from the constant -k - 1, then b >= -k - 1 implies b >= -k. */
static bool prove_by_lower_facts(Prover *prover, const Ins *a, const Ins *b, int64_t k)
{
    FOR_EACH_FACT (fact, prover, b) {
        const Ins *other = fact->other;
        bool proved = false;
        switch (fact->condition) {
        case COND_GT: proved = prove_less(prover, a, other, k, -1); break;
        case COND_GE:
        case COND_EQ: proved = prove(prover, a, other, k); break;
        case COND_UGT:
        case COND_UGE:
            proved = prove_less(prover, a, other, k, -(int64_t)(fact->condition == COND_UGT)) &&
                     prove_non_negative(prover, b);
            break;
        case COND_ULT:
        case COND_ULE: proved = !a && k >= 0 && prove_non_negative(prover, other); break;
        case COND_NE:
            proved = !a && other->op == IR_CONST && other->value == ~k && prove_less(prover, a, b, k, -1);
            break;
        default: break;
        }
        if (proved)
            return true;
    }
    return false;
}

static bool is_non_negative_constant(const Ins *value)
{
    return value->op == IR_CONST && value->value >= 0;
}

/* Bounds `a` from above by the instruction that defines it. Adding a positive constant needs no proof against overflow,
 * because a sum that wraps is below the true one. Subtracting from, masking, shifting or dividing a non-negative x
 * gives at most x, and a remainder is less than its divisor. */
static bool prove_by_upper_definition(Prover *prover, const Ins *a, const Ins *b, int64_t k)
{
    const Ins *x = a->arg_count ? a->args[0] : NULL, *y = a->arg_count > 1 ? a->args[1] : NULL;
    switch (a->op) {
    case IR_ADD:
        return y->op == IR_CONST && prove_less(prover, x, b, k, y->value) &&
               (y->value >= 0 || prove_no_wrap(prover, x, y->value));
    case IR_SUB: return prove(prover, x, b, k) && prove_non_negative(prover, y) && prove_non_negative(prover, x);
    case IR_AND:
        return (prove(prover, y, b, k) && prove_non_negative(prover, y)) ||
               (prove(prover, x, b, k) && prove_non_negative(prover, x));
    case IR_SAR:
    case IR_SHR:
    case IR_WIDEN: return prove(prover, x, b, k) && prove_non_negative(prover, x);
    case IR_DIV: return is_non_negative_constant(y) && prove(prover, x, b, k) && prove_non_negative(prover, x);
    case IR_REM: return prove_less(prover, y, b, k, -1) && prove_non_negative(prover, y);
    default: return false;
    }
}

/* Bounds `b` from below by the instruction that defines it. Here it is adding a negative constant that may safely wrap.
 * Most operations tell only the sign of their result. */
static bool prove_by_lower_definition(Prover *prover, const Ins *a, const Ins *b, int64_t k)
{
    const Ins *x = b->arg_count ? b->args[0] : NULL, *y = b->arg_count > 1 ? b->args[1] : NULL;
    bool asks_for_sign = !a && k >= 0;
    switch (b->op) {
    case IR_ADD:
        return y->op == IR_CONST && y->value != INT64_MIN && prove_less(prover, a, x, k, -y->value) &&
               (y->value <= 0 || prove_no_wrap(prover, x, y->value));
    case IR_SUB: return !a && prove(prover, y, x, MIN(k, 0)) && prove_non_negative(prover, y);
    case IR_WIDEN: return prove(prover, a, x, k);
    case IR_AND: return asks_for_sign && (prove_non_negative(prover, y) || prove_non_negative(prover, x));
    case IR_SAR:
    case IR_SHR: return asks_for_sign && prove_non_negative(prover, x);
    case IR_DIV: return asks_for_sign && is_non_negative_constant(y) && prove_non_negative(prover, x);
    case IR_REM: return asks_for_sign && prove_non_negative(prover, b->flags & IR_UNSIGNED ? y : x);
    default: return false;
    }
}

/* Proves a claim about `phi` for each of its operands, at the end of that operand's edge, while assuming it for the phi
 * itself. The claim's other value must be defined before the phi's block, so that it is the same on every edge. */
static bool prove_by_induction(Prover *prover, Claim claim, const Ins *phi)
{
    const Ins *other = phi == claim.a ? claim.b : claim.a;
    if (phi->op != IR_PHI || phi->arg_count > MAX_PHI_OPERANDS ||
        (other && (other->block == phi->block || !block_dominates(other->block, phi->block))))
        return false;
    for (uint32_t i = 0; i < prover->assumed_count; i++)
        if (prover->assumed[i].a == claim.a && prover->assumed[i].b == claim.b)
            return false; /* the cycle needs a stronger claim than was assumed, and would each time round */
    Point point = prover->point;
    prover->assumed[prover->assumed_count++] = claim;
    bool proved = true;
    for (uint32_t i = 0; proved && i < phi->arg_count; i++) {
        prover->point = (Point){phi->block->predecessors.items[i]->last, phi->block};
        proved =
            phi == claim.a ? prove(prover, phi->args[i], other, claim.k) : prove(prover, other, phi->args[i], claim.k);
    }
    prover->assumed_count--;
    prover->point = point;
    return proved;
}

/* Tries each way to reduce a claim. */
static bool search(Prover *prover, Claim claim)
{
    const Ins *a = claim.a, *b = claim.b;
    if (a && (prove_by_upper_facts(prover, a, b, claim.k) || prove_by_upper_definition(prover, a, b, claim.k)))
        return true;
    if (b && prove_by_lower_definition(prover, a, b, claim.k))
        return true;
    if (b && !a && prove_by_lower_facts(prover, NULL, b, claim.k))
        return true;
    if (a && prove_by_induction(prover, claim, a))
        return true;
    /* If `a` has a useful constant bound, compare `b` with that. */
    if (a && b && known_range(prover, a).high < range_of_type(a->type).high / 2)
        return prove_less(prover, NULL, b, claim.k, known_range(prover, a).high);
    return b && prove_by_induction(prover, claim, b);
}

/* x <= y + k */
static bool is_at_most(int64_t x, int64_t y, int64_t k)
{
    return __builtin_add_overflow(y, k, &y) ? k > 0 : x <= y;
}

/* Whether a <= b + k at the current point. Constants are folded into k. Intervals and the assumptions settle the easy
 * cases, for or against, before any step is spent on a search. */
static bool prove(Prover *prover, const Ins *a, const Ins *b, int64_t k)
{
    if (a && a->op == IR_CONST)
        return prove_less(prover, NULL, b, k, a->value);
    if (b && b->op == IR_CONST)
        return !__builtin_add_overflow(k, b->value, &k) && prove(prover, a, NULL, k);
    if (a == b)
        return k >= 0;
    if ((a && (ir_floats(a) || !is_integer(a))) || (b && (ir_floats(b) || !is_integer(b))))
        return false;
    Range x = known_range(prover, a), y = known_range(prover, b);
    if (is_at_most(x.high, y.low, k))
        return true;
    for (uint32_t i = 0; i < prover->assumed_count; i++)
        if (prover->assumed[i].a == a && prover->assumed[i].b == b && prover->assumed[i].k <= k)
            return true;
    if (!is_at_most(x.low, y.high, k) || prover->depth == MAX_DEPTH || --prover->steps <= 0)
        return false;
    prover->depth++;
    bool proved = search(prover, (Claim){a, b, k});
    prover->depth--;
    return proved;
}

/* ---- Tests ---- */

static bool implies(Condition known, Condition asked)
{
    static const uint16_t weaker[] = {
        [COND_EQ] = 1 << COND_GE | 1 << COND_LE | 1 << COND_UGE | 1 << COND_ULE,
        [COND_LT] = 1 << COND_NE | 1 << COND_LE,
        [COND_GT] = 1 << COND_NE | 1 << COND_GE,
        [COND_ULT] = 1 << COND_NE | 1 << COND_ULE,
        [COND_UGT] = 1 << COND_NE | 1 << COND_UGE,
        [COND_ULE] = 0,
    };
    return known == asked || weaker[known] >> asked & 1;
}

/* Looks for a dominating test that implies this one directly. That catches unsigned tests which the signed claims
 * cannot, because a span's length is not known to be non-negative. */
static bool was_tested(Prover *prover, Condition condition, const Ins *a, const Ins *b)
{
    bool wants_above = (condition == COND_UGT || condition == COND_UGE) && is_non_negative_constant(b);
    FOR_EACH_FACT (fact, prover, a) {
        if (ins_same_value(fact->other, b) && implies(fact->condition, condition))
            return true;
        if (wants_above && is_non_negative_constant(fact->other) && fact->other->value > b->value &&
            implies(fact->condition, COND_UGE))
            return true;
        if (condition == COND_UGT && ins_is_constant(b, 0) && fact->condition == COND_UGT)
            return true;
    }
    return false;
}

/* Turns a comparison into claims. An unsigned a < b holds if the signed one does and `a` is not negative. */
static bool prove_condition(Prover *prover, Condition condition, const Ins *a, const Ins *b)
{
    if (was_tested(prover, condition, a, b))
        return true;
    switch (condition) {
    case COND_EQ: return false;
    case COND_NE: return prove(prover, b, a, -1) || prove(prover, a, b, -1);
    case COND_LT: return prove(prover, a, b, -1);
    case COND_LE: return prove(prover, a, b, 0);
    case COND_GT: return prove(prover, b, a, -1);
    case COND_GE: return prove(prover, b, a, 0);
    case COND_ULT:
    case COND_ULE: return prove(prover, a, b, -(int64_t)(condition == COND_ULT)) && prove_non_negative(prover, a);
    default: return prove(prover, b, a, -(int64_t)(condition == COND_UGT)) && prove_non_negative(prover, b);
    }
}

static bool test_gives(Prover *prover, const Ins *test, bool outcome, int32_t steps)
{
    prover->steps = steps;
    Condition condition = outcome ? test->condition : ir_negate(test->condition, false);
    return !ir_is_float(test->args[0]->type) && prove_condition(prover, condition, test->args[0], test->args[1]);
}

static bool cannot_overflow(Prover *prover, const Ins *ins)
{
    const Ins *a = ins->args[0], *b = ins->args[1];
    if (b->op != IR_CONST || b->value == INT64_MIN || ins->flags & IR_UNSIGNED)
        return ins->op == IR_SUB_CHECKED && !(ins->flags & IR_UNSIGNED) && prove_non_negative(prover, a) &&
               prove_non_negative(prover, b);
    return fits_int32(-b->value) && prove_no_wrap(prover, a, ins->op == IR_ADD_CHECKED ? b->value : -b->value);
}

typedef struct {
    Ins *ins;
    bool outcome;
} Verdict;

/* Whether the instruction can be simplified. For a BRANCH, also sets the way that it always goes. */
static bool analyze(Prover *prover, Verdict *verdict)
{
    const Ins *ins = verdict->ins;
    prover->point = (Point){ins, NULL};
    prover->steps = STEPS_FOR_A_BRANCH;
    switch (ins->op) {
    case IR_CHECK: return test_gives(prover, ins, false, STEPS_FOR_A_CHECK);
    case IR_BRANCH: {
        /* A span checks its index by a branch to a throw. */
        bool is_check = ins->condition >= COND_ULT || ins->block->successors[0]->last->op == IR_UNREACHABLE ||
                        ins->block->successors[1]->last->op == IR_UNREACHABLE;
        int32_t steps = is_check ? STEPS_FOR_A_CHECK : STEPS_FOR_A_BRANCH;
        verdict->outcome = test_gives(prover, ins, true, steps);
        return verdict->outcome || test_gives(prover, ins, false, steps);
    }
    case IR_DIV:
    case IR_REM:
        return is_integer(ins) && !(ins->flags & IR_UNSIGNED) && prove_non_negative(prover, ins->args[1]) &&
               prove_non_negative(prover, ins->args[0]);
    case IR_WIDEN: return !(ins->flags & IR_UNSIGNED) && prove_non_negative(prover, ins->args[0]);
    case IR_ADD_CHECKED:
    case IR_SUB_CHECKED: return cannot_overflow(prover, ins);
    default: return false;
    }
}

static void apply_verdict(Verdict verdict)
{
    Ins *ins = verdict.ins;
    switch (ins->op) {
    case IR_CHECK: ir_remove(ins); break;
    case IR_BRANCH: block_keep_successor(ins->block, ins->block->successors[!verdict.outcome]); break;
    case IR_ADD_CHECKED:
    case IR_SUB_CHECKED: ins->op = ins->op == IR_ADD_CHECKED ? IR_ADD : IR_SUB; break;
    default: ins->flags |= IR_UNSIGNED; break;
    }
}

/* Nothing is changed until every instruction has been analyzed, since the facts refer to the checks and edges. */
bool remove_checks(Jit *jit)
{
    graph_find_dominators(jit);
    Prover prover = {.jit = jit};
    gather_facts(&prover);
    VECTOR(Verdict) verdicts = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            Verdict verdict = {ins, false};
            if (analyze(&prover, &verdict))
                VECTOR_PUSH(&jit->scratch, verdicts, verdict);
        }
    for (uint32_t i = 0; i < verdicts.count; i++)
        apply_verdict(verdicts.items[i]);
    graph_order(jit);
    return verdicts.count > 0;
}
