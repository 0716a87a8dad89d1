/* vm/jit/opt/version_loops.c - takes the checks out of a counted loop, by testing before it that all will pass.
 *
 *     for (i = 0; i < n; i++)              if (a != null && 0 <= k && k + n - 1 < a.Length)
 *         s += a[k + i];                       the loop, without its checks
 *                                          else
 *                                              a cold copy of the loop as it was
 *
 * A test of a linear value (induction.h) holds in every iteration if it holds in the first and the last, and the value
 * does not wrap in between. Null checks, tests of invariants, and the loads that those guard go before the loop too. So
 * does a load of a field that the loop's stores only might change, behind a test that they miss it.
 *
 * Nothing is thrown early: where a guard fails, the copy finds out whether and when the check really does. */
#include "vm/jit/opt/hoist.h"
#include "vm/jit/opt/induction.h"
#include "vm/jit/opt/passes.h"

enum { MAX_COST = 300, BUDGET = 1200 };

/* The guards cost about as much as the checks of two or three iterations. */
#define MIN_USUAL_ITERATIONS 6.0F
/* Of an iteration's instructions, the least part that must go. */
#define MIN_SAVING 0.04F
/* A block that runs in fewer of the iterations keeps its checks. */
#define MIN_SHARE 0.125F

typedef struct {
    Induction induction;
    LoopWrites writes;
    bool *is_hoisted;
    bool may_test_overlap;
    InsList steps;       /* the instructions to move or to replace with guards, in order */
    uint32_t relied_on;  /* so many steps come before the last load that is safe only because they passed */
    float saving;        /* in instructions for each iteration */
    Ins *last_iteration; /* once it has been computed */
} Plan;

/* A check, or a branch to a rare way out of the loop, as `value passes limit` with an invariant limit. */
typedef struct {
    Ins *value, *limit;
    Condition passes;
} Test;

static bool is_rare_exit(const Loop *loop, const Ins *ins)
{
    if (ins->op != IR_BRANCH || !loop_is_left_by(loop, ins->block))
        return false;
    Block *const *successors = ins->block->successors;
    return successors[loop_contains(loop, successors[0])]->facts->rare;
}

static uint32_t staying_successor(const Loop *loop, const Ins *branch)
{
    return !loop_contains(loop, branch->block->successors[0]);
}

static Test test_of(const Plan *plan, const Ins *ins)
{
    bool passes_if_so = ins->op == IR_BRANCH && staying_successor(plan->induction.loop, ins) == 0;
    Condition passes = passes_if_so ? ins->condition : ir_negate(ins->condition, ir_is_float(ins->args[0]->type));
    if (induction_is_invariant(&plan->induction, ins->args[1]))
        return (Test){ins->args[0], ins->args[1], passes};
    return (Test){ins->args[1], ins->args[0], ir_swap(passes)};
}

static bool is_checked_arithmetic(const Ins *ins)
{
    return ins->op == IR_ADD_CHECKED || ins->op == IR_SUB_CHECKED || ins->op == IR_MUL_CHECKED;
}

/* ---- Planning ---- */

static bool has_invariant_operands(const Plan *plan, const Ins *ins)
{
    for (uint32_t i = 0; i < ins->arg_count; i++)
        if (!induction_is_invariant(&plan->induction, ins->args[i]))
            return false;
    return true;
}

static bool is_linear_integer(const Plan *plan, const Ins *value)
{
    Stride stride = induction_stride(&plan->induction, value);
    return stride.kind != STRIDE_NONE && !stride.assumes_no_wrap && !ir_is_gc(value->type);
}

static bool can_test_ahead(const Plan *plan, const Ins *ins)
{
    if (has_invariant_operands(plan, ins))
        return true;
    Test test = test_of(plan, ins);
    if (!induction_is_invariant(&plan->induction, test.limit) || test.passes <= COND_NE ||
        !is_linear_integer(plan, test.value))
        return false;
    if (test.value->type == IR_I32)
        return true;
    Stride stride = induction_stride(&plan->induction, test.value);
    Range limit = range_of(test.limit);
    return (test.passes == COND_ULT || test.passes == COND_ULE) && !ir_is_gc(test.limit->type) && limit.low >= 0 &&
           limit.high <= UINT32_MAX && stride.kind == STRIDE_CONSTANT && fits_int32(stride.constant);
}

/* Any object is long enough to have something there. */
static bool loads_length(const Ins *load)
{
    return load->op == IR_LOAD && load->flags & IR_INVARIANT && load->args[0]->type == IR_REF && !memory_index(load) &&
           load->offset == offsetof(Sequence, length) && load->storage == STORAGE_I32;
}

/* An element is often one of those that the loop stores to, and the test would then fail every time. */
static bool is_worth_overlap_test(const Plan *plan, const Ins *load)
{
    return plan->may_test_overlap && plan->writes.writer_count <= MAX_WRITERS_ASKED && !memory_index(load) &&
           !(load->flags & (IR_ELEMENT | IR_FIELD_OR_ELEMENT)) && load->args[0]->op != IR_ADDRESS;
}

/* `is_unguarded` says that every check and branch before it in the loop will have been tested ahead. */
static bool can_hoist(const Plan *plan, const Ins *ins, bool is_unguarded)
{
    if (ins->op == IR_PHI || ir_effects(ins) & (IR_WRITES | IR_COLLECTS | IR_STAYS | IR_ENDS) ||
        !has_invariant_operands(plan, ins) || ins_depends_on_address(ins))
        return false;
    if (ins->op == IR_CHECK_NULL)
        return true;
    if (ins->op != IR_LOAD)
        return !(ir_effects(ins) & IR_THROWS) && (is_unguarded || ins_is_harmless(ins));
    if (ins->flags & IR_MAY_FAULT && memory_index(ins))
        return false;
    return (is_unguarded || loads_length(ins) || ins_is_harmless(ins)) &&
           (!loop_may_change(&plan->writes, ins) || is_worth_overlap_test(plan, ins));
}

/* For an access to a span's element, which would fault if the span's start were null: that start. */
static Ins *faulting_start(const Plan *plan, const Ins *ins)
{
    if ((ins->op != IR_LOAD && ins->op != IR_STORE) || !(ins->flags & IR_MAY_FAULT) || ins->flags & IR_VOLATILE)
        return NULL;
    const Ins *address = memory_base(ins);
    bool is_element = address->op == IR_ADDRESS && address->is_checked;
    return is_element && induction_is_invariant(&plan->induction, address->args[0]) ? address->args[0] : NULL;
}

static bool is_step(Plan *plan, const Ins *ins, bool is_unguarded)
{
    if (ins->op == IR_CHECK || is_rare_exit(plan->induction.loop, ins))
        return can_test_ahead(plan, ins);
    if (is_checked_arithmetic(ins))
        return ins->type == IR_I32 && !(ins->flags & IR_UNSIGNED) && is_linear_integer(plan, ins);
    plan->is_hoisted[ins->id] = can_hoist(plan, ins, is_unguarded);
    return plan->is_hoisted[ins->id] || faulting_start(plan, ins);
}

/* Returns whether what follows the block is unguarded. */
static bool plan_block(Plan *plan, const Block *block, bool is_unguarded, float share)
{
    FOR_EACH_INS (ins, block) {
        uint32_t effects = ir_effects(ins);
        if (!is_step(plan, ins, is_unguarded)) {
            is_unguarded &= !(effects & IR_THROWS) && ins->op != IR_BRANCH && ins->op != IR_SWITCH;
            continue;
        }
        bool is_hoisted = plan->is_hoisted[ins->id];
        if (is_hoisted && effects & IR_GUARDED && !loads_length(ins) && !ins_is_harmless(ins))
            plan->relied_on = plan->steps.count;
        if (is_hoisted || !(ins->flags & IR_MAY_FAULT))
            plan->saving += share;
        VECTOR_PUSH(&plan->induction.jit->scratch, plan->steps, ins);
    }
    return is_unguarded;
}

/* Such a branch may be what keeps the indices after it within bounds, so that guards for them would usually fail. */
static bool branches_on_induction(const Plan *plan, const Block *block)
{
    const Ins *end = block->last;
    if (end->op != IR_BRANCH || (plan->steps.count && plan->steps.items[plan->steps.count - 1] == end))
        return false;
    return induction_stride(&plan->induction, end->args[0]).kind != STRIDE_NONE &&
           induction_stride(&plan->induction, end->args[1]).kind != STRIDE_NONE;
}

static void plan_blocks(Plan *plan)
{
    const Loop *loop = plan->induction.loop;
    const Block *previous = NULL;
    bool is_unguarded = true, skips_conditional_blocks = false;
    FOR_EACH_BLOCK (block, loop->blocks) {
        float share = block->facts->frequency / loop->header->facts->frequency;
        if (block->facts->rare || share < MIN_SHARE || (skips_conditional_blocks && !loop_always_runs(loop, block)))
            continue;
        is_unguarded &= !previous || (block->predecessors.count == 1 && block->predecessors.items[0] == previous);
        is_unguarded = plan_block(plan, block, is_unguarded, share);
        previous = block;
        if (!branches_on_induction(plan, block))
            continue;
        if (loop_is_left_by(loop, block))
            break;
        skips_conditional_blocks = true;
    }
}

static bool can_test_overlaps(const Plan *plan)
{
    for (uint32_t i = 0; i < plan->steps.count; i++)
        for (uint32_t k = 0; k < MIN(plan->writes.writer_count, MAX_WRITERS_ASKED); k++) {
            const Ins *load = plan->steps.items[i], *writer = plan->writes.writers[k];
            if (load->op != IR_LOAD || !plan->is_hoisted[load->id] || !alias_may_change(writer, load))
                continue;
            if (writer->op != IR_STORE || writer->flags & IR_VOLATILE ||
                !loop_always_runs(plan->induction.loop, writer->block))
                return false;
            Stride stride = induction_address_stride(&plan->induction, writer);
            if (stride.kind != STRIDE_CONSTANT || stride.constant == 0 || !fits_int8(stride.constant))
                return false;
        }
    return true;
}

static bool try_plan(Plan *plan, Induction induction, bool *is_hoisted, bool may_test_overlap)
{
    *plan = (Plan){.induction = induction, .is_hoisted = is_hoisted, .may_test_overlap = may_test_overlap};
    plan->induction.is_hoisted = is_hoisted;
    FOR_EACH_BLOCK (block, induction.loop->blocks)
        FOR_EACH_INS (ins, block)
            is_hoisted[ins->id] = false;
    loop_find_writes(&plan->writes, induction.loop);
    plan_blocks(plan);
    return can_test_overlaps(plan);
}

/* Whether a step needs the number of iterations. A loop that has none such is left to peel_loops. */
static bool needs_last_iteration(const Plan *plan, const Ins *step)
{
    if (step->op == IR_LOAD || step->op == IR_STORE)
        return plan->is_hoisted[step->id] && loop_may_change(&plan->writes, step);
    return is_checked_arithmetic(step) || !has_invariant_operands(plan, step);
}

static bool make_plan(Plan *plan, Induction induction, bool *is_hoisted)
{
    if (!try_plan(plan, induction, is_hoisted, true))
        try_plan(plan, induction, is_hoisted, false);
    bool is_needed = false;
    for (uint32_t i = 0; i < plan->steps.count; i++)
        is_needed |= needs_last_iteration(plan, plan->steps.items[i]);
    return is_needed && plan->saving >= MIN_SAVING * (float)duplication_cost_of_loop(induction.loop) &&
           induction_find_counter(&plan->induction);
}

/* ---- The guards ---- */

static void require_in_first_iteration(const Plan *plan, Guards *guards, const Ins *ins)
{
    Test test = test_of(plan, ins);
    guards_require(guards, test.passes, induction_insert_value(&plan->induction, guards->end, test.value, NULL),
                   test.limit);
}

/* Where the value is known to move towards its limit, the last iteration's test implies the rest. Where it is known to
 * move away, only a wrap can make it fail. */
static void require_in_every_iteration(const Plan *plan, Guards *guards, const Ins *ins)
{
    Test test = test_of(plan, ins);
    bool is_unsigned = test.passes >= COND_ULT;
    Extremes extremes =
        induction_insert_extremes(&plan->induction, guards->end, test.value, plan->last_iteration, is_unsigned);
    bool is_known = extremes.stride.kind == STRIDE_CONSTANT && test.value->type == IR_I32;
    bool approaches = (extremes.stride.constant > 0) == condition_is_less(test.passes);
    if (!is_known || !approaches)
        require_in_first_iteration(plan, guards, ins);
    if ((!is_known || !approaches) && test.passes != COND_ULT && test.passes != COND_ULE)
        guards_require_32_bits(guards, extremes.last, is_unsigned);
    else if (is_known && !approaches && is_unsigned)
        guards_require(guards, COND_GE, extremes.last, ir_const(guards->jit, IR_I64, 0));
    if (is_known && !approaches)
        return;
    /* An unsigned "less" also catches a last value below 0. For the other conditions, that must count as less. */
    Condition passes = test.passes == COND_UGT ? COND_GT : test.passes == COND_UGE ? COND_GE : test.passes;
    guards_require(guards, passes, extremes.last,
                   ins_insert_widened(guards->jit, guards->end, test.limit, is_unsigned));
}

static void require_no_overflow(const Plan *plan, Guards *guards, const Ins *ins)
{
    IrOp op = ins->op == IR_ADD_CHECKED ? IR_ADD : ins->op == IR_SUB_CHECKED ? IR_SUB : IR_MUL;
    Extremes operands[2];
    for (uint32_t i = 0; i < COUNT_OF(operands); i++) {
        operands[i] =
            induction_insert_extremes(&plan->induction, guards->end, ins->args[i], plan->last_iteration, false);
        guards_require_32_bits(guards, operands[i].last, false);
    }
    guards_require_32_bits(
        guards, ins_insert(guards->jit, guards->end, op, IR_I64, operands[0].first, operands[1].first), false);
    guards_require_32_bits(guards, ins_insert(guards->jit, guards->end, op, IR_I64, operands[0].last, operands[1].last),
                           false);
}

static void require_unchanged(const Plan *plan, Guards *guards, const Ins *load)
{
    for (uint32_t i = 0; i < plan->writes.writer_count; i++) {
        const Ins *store = plan->writes.writers[i];
        if (!alias_may_change(store, load))
            continue;
        induction_require_no_wrap(&plan->induction, guards, store, plan->last_iteration);
        induction_require_disjoint(&plan->induction, guards, load, store, plan->last_iteration);
    }
}

static void hoist_step(const Plan *plan, Guards *guards, Ins *ins, bool is_relied_on)
{
    if (ins->op == IR_CHECK_NULL) {
        guards_require_non_null(guards, ins->args[0]);
    } else if (plan->is_hoisted[ins->id]) {
        if (ins->flags & IR_MAY_FAULT || loads_length(ins))
            guards_require_non_null(guards, ins->args[0]);
        ins->flags &= ~IR_MAY_FAULT;
        ins_move_before(guards->end, ins);
    } else if (ins->flags & IR_MAY_FAULT) {
        guards_require_non_null(guards, faulting_start(plan, ins));
        ins->flags &= ~IR_MAY_FAULT;
    } else if (!is_checked_arithmetic(ins) && (is_relied_on || has_invariant_operands(plan, ins))) {
        require_in_first_iteration(plan, guards, ins);
    }
}

static void remove_check(const Loop *loop, Ins *ins)
{
    if (ins->op == IR_BRANCH)
        block_keep_successor(ins->block, ins->block->successors[staying_successor(loop, ins)]);
    else if (ins->op == IR_CHECK || ins->op == IR_CHECK_NULL)
        ir_remove(ins);
    else if (is_checked_arithmetic(ins))
        ins->op = ins->op == IR_ADD_CHECKED ? IR_ADD : ins->op == IR_SUB_CHECKED ? IR_SUB : IR_MUL;
}

/* The invariants go first, since the counter's limit may be among them. */
static void version_loop(Duplication *duplication, Plan *plan)
{
    const Loop *loop = plan->induction.loop;
    Guards guards = guards_begin_with_copy(duplication, loop);
    for (uint32_t i = 0; i < plan->steps.count; i++)
        hoist_step(plan, &guards, plan->steps.items[i], i < plan->relied_on);
    plan->last_iteration = induction_require_last_iteration(&plan->induction, &guards);
    for (uint32_t i = 0; i < plan->steps.count; i++) {
        const Ins *step = plan->steps.items[i];
        if (!needs_last_iteration(plan, step))
            continue;
        if (step->op == IR_LOAD)
            require_unchanged(plan, &guards, step);
        else if (is_checked_arithmetic(step))
            require_no_overflow(plan, &guards, step);
        else
            require_in_every_iteration(plan, &guards, step);
    }
    for (uint32_t i = 0; i < plan->steps.count; i++)
        remove_check(loop, plan->steps.items[i]);
}

bool version_loops(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    bool *is_hoisted = ARENA_ARRAY(&jit->scratch, bool, jit->ins_count);
    VECTOR(Plan) plans = {0};
    uint32_t budget = BUDGET;
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        Induction induction = induction_begin(jit, loop);
        Plan plan;
        if (loop->header->facts->rare || induction.latches.count != 1 || !loop_has_short_body(loop) ||
            induction_usual_iterations(&induction) < MIN_USUAL_ITERATIONS ||
            duplication_cost_of_loop(loop) > MIN(budget, MAX_COST) || !make_plan(&plan, induction, is_hoisted))
            continue;
        budget -= duplication_cost_of_loop(loop);
        VECTOR_PUSH(&jit->scratch, plans, plan);
    }
    Duplication duplication = {.jit = jit};
    for (uint32_t i = 0; i < plans.count; i++)
        version_loop(&duplication, &plans.items[i]);
    return duplication_finish(&duplication);
}
