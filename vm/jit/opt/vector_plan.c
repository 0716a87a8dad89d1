/* vm/jit/opt/vector_plan.c - which loops can be vectorized.
 *
 * The loop has no checks left (version_loops.c), and goes through memory an element at a time, all up or all down. Each
 * of its header's phis is linear, or is a reduction: an integer sum, extreme or bitwise combination that nothing else
 * in the loop looks at. Floats are never reduced, because another order would round differently. Branches within the
 * loop become masks, so there may be no store that depends on one. */
#include "vm/jit/opt/vector_plan.h"

#include "vm/jit/opt/alias.h"
#include "vm/jit/opt/passes.h"

enum { MAX_COST = 150, MAX_BLOCKS = 16, MAX_OVERLAP_TESTS = 12 };

#define MIN_USUAL_ITERATIONS 6.0F

static const Loop *loop_of(const VectorPlan *plan)
{
    return plan->induction.loop;
}

static Block *latch_of(const VectorPlan *plan)
{
    return plan->induction.latches.items[0];
}

static bool is_linear(const VectorPlan *plan, const Ins *value)
{
    return induction_stride(&plan->induction, value).kind != STRIDE_NONE;
}

/* ---- Branches as choices ---- */

static Ins *new_choice(VectorPlan *plan, const Ins *branch, Ins *if_true, Ins *if_false)
{
    if (!if_true || !if_false || ins_same_value(if_true, if_false))
        return if_true ?: if_false;
    Ins *select = ir_new(plan->jit, IR_SELECT, if_true->type, 4);
    Ins *operands[] = {branch->args[0], branch->args[1], if_true, if_false};
    memcpy(select->args, operands, sizeof operands);
    select->condition = branch->condition;
    select->block = branch->block;
    lanes_add_scalar(&plan->lanes, select);
    return select;
}

static uint32_t index_in_loop(const VectorPlan *plan, const Block *block)
{
    uint32_t index = 0;
    while (loop_of(plan)->blocks.items[index] != block)
        index++;
    return index;
}

/* What an iteration gives `phi`, as a choice among its operands by the branches on the way there. Without a phi, it is
 * VectorPlan.leaves. Going backwards, each block gets the value for an iteration that passes through it; NULL if such
 * an iteration never comes to the phi. */
static Ins *choose_by_branches(VectorPlan *plan, const Ins *phi)
{
    const Block *end = phi ? phi->block : latch_of(plan), *start = phi ? end->facts->dominator : loop_of(plan)->header;
    Ins *through[MAX_BLOCKS] = {0};
    through[index_in_loop(plan, end)] = phi ? NULL : ir_const(plan->jit, IR_I64, 0);
    for (uint32_t i = index_in_loop(plan, end); i-- > index_in_loop(plan, start);) {
        const Block *block = loop_of(plan)->blocks.items[i];
        Ins *ways[2] = {0};
        for (uint32_t k = 0; k < block->successor_count; k++) {
            const Block *to = block->successors[k];
            if (!loop_contains(loop_of(plan), to))
                ways[k] = phi ? NULL : ir_const(plan->jit, IR_I64, -1);
            else
                ways[k] = phi && to == end ? phi->args[edge_index(block, end)] : through[index_in_loop(plan, to)];
        }
        through[i] = new_choice(plan, block->last, ways[0], ways[1]);
    }
    return through[index_in_loop(plan, start)];
}

/* ---- Accesses ---- */

/* A store to one place is left to the last iteration, which overwrites those before it. */
static bool add_access(VectorPlan *plan, Ins *access)
{
    Stride stride = induction_address_stride(&plan->induction, access);
    int64_t size = storage_size(access->storage);
    IrType type = ir_storage_type(access->storage);
    bool always_runs = loop_always_runs(loop_of(plan), access->block);
    if (stride.kind != STRIDE_CONSTANT || access->flags & IR_VOLATILE || ir_is_gc(type) || ir_is_vector(type) ||
        ir_effects(access) & IR_STAYS || (access->op == IR_STORE && !always_runs))
        return false;
    VECTOR_PUSH(&plan->jit->scratch, plan->accesses, access);
    if (stride.constant == 0) {
        plan->keeps_last = true;
        return access->op == IR_STORE && !vector_plan_has_exits(plan);
    }
    if ((stride.constant != size && stride.constant != -size) ||
        (plan->moves && plan->lanes.descends != (stride.constant < 0)))
        return false;
    plan->moves = true;
    plan->lanes.descends = stride.constant < 0;
    plan->narrowest_bytes = MIN(plan->narrowest_bytes, (uint32_t)size);
    if (access->op == IR_STORE || (always_runs && !vector_plan_has_exits(plan)))
        return true;
    plan->speculates = true;
    return access_is_checked(access);
}

static bool find_accesses(VectorPlan *plan)
{
    FOR_EACH_BLOCK (block, loop_of(plan)->blocks)
        FOR_EACH_INS (ins, block) {
            bool is_access = ins->op == IR_LOAD || ins->op == IR_STORE;
            bool is_control = ins->op == IR_POLL || ins->op == IR_JUMP || ins->op == IR_BRANCH;
            if (is_access ? !add_access(plan, ins)
                          : !is_control && ir_effects(ins) & ~(uint32_t)(IR_COMMUTES | IR_GUARDED))
                return false;
            plan->branch_count += ins->op == IR_BRANCH && block != latch_of(plan);
        }
    return plan->moves;
}

/* An index whose check is gone is within bounds in every iteration, unless remove_checks proved so from one of the
 * loop's branches. That takes a branch which bounds a linear value, or an invariant, by more than was known. */
static bool may_keep_index_in_bounds(const VectorPlan *plan, const Block *block)
{
    const Ins *branch = block->last;
    if (branch->op != IR_BRANCH || block == latch_of(plan))
        return false;
    uint32_t side = is_linear(plan, branch->args[1]);
    const Ins *known = branch->args[side], *loaded = branch->args[!side];
    if (!is_linear(plan, known))
        return false;
    if (is_linear(plan, loaded) || !induction_is_invariant(&plan->induction, known))
        return true;
    bool leaves_if_equal =
        branch->condition <= COND_NE && !loop_contains(loop_of(plan), block->successors[branch->condition == COND_NE]);
    if (known->op == IR_CONST || ir_is_float(known->type) || leaves_if_equal)
        return false;
    Range own = range_of(known), other = range_of(loaded);
    return plan->branch_count > 1 || own.low < other.low || own.high > other.high;
}

static bool can_speculate(const VectorPlan *plan)
{
    FOR_EACH_BLOCK (block, loop_of(plan)->blocks)
        if (plan->speculates && may_keep_index_in_bounds(plan, block))
            return false;
    return true;
}

/* ---- Overlaps ---- */

bool vector_plan_hazard(const VectorPlan *plan, Overlap overlap, Hazard *hazard)
{
    int64_t size = storage_size(overlap.earlier->storage);
    bool is_reordered = overlap.later->op == IR_LOAD;
    bool is_later_ahead = is_reordered == plan->lanes.descends;
    *hazard =
        (Hazard){is_later_ahead ? overlap.later : overlap.earlier, is_later_ahead ? overlap.earlier : overlap.later,
                 is_reordered ? 1 - size : 1, size * plan->lanes.count - 1};
    return vector_plan_stride(plan, overlap.earlier) == vector_plan_stride(plan, overlap.later);
}

static bool find_overlaps(VectorPlan *plan)
{
    for (uint32_t i = 0; i < plan->accesses.count; i++)
        for (uint32_t k = i + 1; k < plan->accesses.count; k++) {
            const Ins *a = plan->accesses.items[i], *b = plan->accesses.items[k];
            Overlap overlap = {a, b};
            if (!(alias_classes_written(a) & alias_classes_read(b)) &&
                !(alias_classes_written(b) & alias_classes_read(a)))
                continue;
            if (vector_plan_stride(plan, a) == 0 && vector_plan_stride(plan, b) == 0)
                continue;
            Hazard hazard;
            int64_t distance;
            if (!vector_plan_hazard(plan, overlap, &hazard) ||
                !access_find_distance(hazard.ahead, hazard.behind, &distance))
                VECTOR_PUSH(&plan->jit->scratch, plan->overlaps, overlap);
            else if (distance >= hazard.least && distance <= hazard.most)
                return false;
        }
    return plan->overlaps.count <= MAX_OVERLAP_TESTS;
}

/* ---- Reductions ---- */

static const Ins *carried_by(const VectorPlan *plan, const Ins *value)
{
    return loop_defines(loop_of(plan), value) ? lanes_scalar(&plan->lanes, value)->carries : NULL;
}

/* Choices have no place in the order of instructions, so they are visited from their users. */
static void find_carried(VectorPlan *plan, const Ins *ins)
{
    Scalar *scalar = lanes_scalar(&plan->lanes, ins);
    for (uint32_t i = 0; i < (scalar->choice ? 1U : ins->arg_count); i++) {
        const Ins *operand = scalar->choice ?: ins->args[i];
        if (operand->op == IR_SELECT && !operand->next && !carried_by(plan, operand))
            find_carried(plan, operand);
        const Ins *carried = carried_by(plan, operand);
        if (carried && scalar->carries != carried)
            scalar->carries = scalar->carries ? latch_of(plan)->last : carried;
    }
}

static bool note_operation(Reduction *reduction, VectorOp op, bool is_unsigned)
{
    Lane lane = integer_lane(ir_type_bytes(reduction->phi->type), is_unsigned);
    bool agrees = !reduction->op || (reduction->op == op && reduction->lane == lane);
    reduction->op = op;
    reduction->lane = lane;
    return agrees;
}

/* Whether `value` is the reduction's phi combined, by one kind of operation, with values that no reduction affects. */
static bool is_chain(const VectorPlan *plan, Reduction *reduction, const Ins *value, uint32_t depth)
{
    enum { MAX_DEPTH = 12 };
    if (value == reduction->phi)
        return true;
    if (carried_by(plan, value) != reduction->phi || depth++ == MAX_DEPTH)
        return false;
    if (value->op == IR_PHI)
        return is_chain(plan, reduction, lanes_scalar(&plan->lanes, value)->choice, depth);
    if (value->op == IR_SELECT && !carried_by(plan, value->args[0]) && !carried_by(plan, value->args[1]))
        return is_chain(plan, reduction, value->args[2], depth) && is_chain(plan, reduction, value->args[3], depth);
    VectorOp op = value->op == IR_ADD || value->op == IR_SUB ? VECTOR_ADD
                  : value->op == IR_AND                      ? VECTOR_AND
                  : value->op == IR_OR                       ? VECTOR_OR
                  : value->op == IR_XOR                      ? VECTOR_XOR
                  : value->op == IR_SELECT                   ? select_as_extreme(value)
                                                             : 0;
    if (!op || !note_operation(reduction, op, value->op == IR_SELECT && value->condition >= COND_ULT))
        return false;
    uint32_t side = value->op != IR_SUB && !carried_by(plan, value->args[0]);
    return !carried_by(plan, value->args[!side]) && is_chain(plan, reduction, value->args[side], depth);
}

/* A sum that is cut to a byte or two in each iteration is kept in lanes of that width. */
static bool classify_reduction(VectorPlan *plan, Reduction *reduction)
{
    const Ins *next = reduction->next;
    bool is_narrowed = next->op == IR_NARROW;
    if ((next->type != IR_I32 && next->type != IR_I64) ||
        !is_chain(plan, reduction, is_narrowed ? next->args[0] : next, 0))
        return false;
    if (is_narrowed)
        reduction->lane = integer_lane(storage_size(next->storage), false);
    plan->narrowest_bytes = MIN(plan->narrowest_bytes, lane_bytes(reduction->lane));
    return reduction->op && (!is_narrowed || (!reduction_is_extreme(reduction) && !vector_plan_has_exits(plan)));
}

static bool find_reductions(VectorPlan *plan)
{
    const Loop *loop = loop_of(plan);
    FOR_EACH_PHI (phi, loop->header)
        if (!is_linear(plan, phi)) {
            lanes_scalar(&plan->lanes, phi)->carries = phi;
            VECTOR_PUSH(&plan->jit->scratch, plan->reductions,
                        (Reduction){.phi = phi, .next = phi->args[edge_index(latch_of(plan), loop->header)]});
        }
    FOR_EACH_BLOCK (block, loop->blocks)
        FOR_EACH_INS (ins, block)
            if (ins->op != IR_PHI || block != loop->header)
                find_carried(plan, ins);
    if (vector_plan_has_exits(plan))
        find_carried(plan, plan->leaves);
    for (uint32_t i = 0; i < plan->reductions.count; i++)
        if (!classify_reduction(plan, &plan->reductions.items[i]))
            return false;
    for (uint32_t i = 0; i < plan->accesses.count; i++)
        if (vector_plan_stride(plan, plan->accesses.items[i]) != 0 && carried_by(plan, plan->accesses.items[i]))
            return false;
    return !carried_by(plan, plan->leaves);
}

const Reduction *vector_plan_reduction(const VectorPlan *plan, const Ins *phi, const Ins *next)
{
    for (uint32_t i = 0; i < plan->reductions.count; i++)
        if (plan->reductions.items[i].phi == phi || plan->reductions.items[i].next == next)
            return &plan->reductions.items[i];
    return NULL;
}

/* ---- Planning ---- */

/* What follows the loop can do without its last iteration if it uses only values that are known in any case. */
static bool needs_last_iteration(const VectorPlan *plan)
{
    FOR_EACH_BLOCK (block, loop_of(plan)->blocks)
        FOR_EACH_INS (ins, block)
            if (plan->is_used_after[ins->id] && !is_linear(plan, ins) && !vector_plan_reduction(plan, NULL, ins))
                return true;
    return vector_plan_has_exits(plan);
}

/* Wide vectors suit a loop that is known to be long enough for them, or that nothing is known of. */
static bool choose_vectors(VectorPlan *plan)
{
    enum { LONG_ENOUGH = 2 * WIDE_VECTOR_BYTES };
    uint32_t known = induction_constant_iterations(&plan->induction, LONG_ENOUGH);
    float iterations = known                        ? (float)known
                       : block_odds(latch_of(plan)) ? induction_usual_iterations(&plan->induction)
                                                    : LONG_ENOUGH;
    float bytes = iterations * (float)plan->narrowest_bytes;
    plan->lanes.type =
        arch_vector_bytes() >= WIDE_VECTOR_BYTES && 2 * bytes >= 3 * WIDE_VECTOR_BYTES ? IR_V256 : IR_V128;
    plan->lanes.count = ir_type_bytes(plan->lanes.type) / plan->narrowest_bytes;
    return iterations >= MIN_USUAL_ITERATIONS && bytes >= VECTOR_BYTES;
}

bool vector_plan_make(VectorPlan *plan)
{
    plan->lanes.induction = &plan->induction;
    const Loop *loop = loop_of(plan);
    if (loop->header->facts->rare || loop->blocks.count > MAX_BLOCKS || !loop_has_short_body(loop) ||
        plan->induction.latches.count != 1 || duplication_cost_of_loop(loop) > MAX_COST ||
        !induction_find_counter(&plan->induction))
        return false;
    FOR_EACH_BLOCK (block, loop->blocks) {
        if (block->last->op == IR_SWITCH)
            return false;
        FOR_EACH_INS (ins, block)
            lanes_add_scalar(&plan->lanes, ins);
    }
    FOR_EACH_BLOCK (block, loop->blocks)
        FOR_EACH_PHI (phi, block)
            if (block != loop->header)
                lanes_scalar(&plan->lanes, phi)->choice = choose_by_branches(plan, phi);
    plan->leaves = choose_by_branches(plan, NULL);
    if (!find_accesses(plan) || !can_speculate(plan) || !find_reductions(plan) || !choose_vectors(plan) ||
        !find_overlaps(plan))
        return false;
    plan->keeps_last |= needs_last_iteration(plan);
    return true;
}
