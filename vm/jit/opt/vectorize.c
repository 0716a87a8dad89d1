/* vm/jit/opt/vectorize.c - runs several iterations of a counted loop at once, in the lanes of vectors.
 *
 *     guards: there are enough iterations, and no store overlaps what a nearby iteration reads or writes
 *     vector loop: all the loads; if any lane would leave the loop, stop; all the stores
 *     the loop as it was, from the first iteration that the vector loop has not done
 *
 * The loop has no checks left (version_loops.c), and goes through memory an element at a time, all up or all down. Each
 * of its header's phis is linear, or is a reduction: an integer sum, extreme or bitwise combination that nothing else
 * in the loop looks at. Floats are never reduced, because another order would round differently. Branches within the
 * loop become masks, so there may be no store that depends on one.
 *
 * The vector loop only ever completes whole iterations that would not have left the loop. The scalar loop does the
 * rest, and with it whatever is particular: finding the match, throwing, or the last few elements. */
#include "vm/jit/opt/alias.h"
#include "vm/jit/opt/lanes.h"
#include "vm/jit/opt/passes.h"

enum { MAX_COST = 150, MAX_BLOCKS = 16, MAX_OVERLAP_TESTS = 12, MAX_LOOPS = 16 };

/* Of passing a guard, of the vector loop's coming round, and of the scalar loop's after that. */
enum { GUARD_ODDS = 980, VECTOR_ODDS = 940, REMAINDER_ODDS = 700 };

#define MIN_USUAL_ITERATIONS 6.0F

typedef struct {
    Ins *phi, *next;
    VectorOp op; /* 0 until the chain from the phi to its next value shows one */
    Lane lane;
    Ins **before, **after; /* the vector loop's accumulators, at the start of an iteration and at its end */
    Ins *result;           /* of all the iterations that the vector loop has done */
} Reduction;

/* Two accesses that may overlap, in the order in which an iteration makes them. */
typedef struct {
    const Ins *earlier, *later;
} Overlap;

typedef struct {
    Jit *jit;
    Induction induction;
    Lanes lanes;
    const bool *is_used_after; /* by id */
    InsList accesses;          /* in order */
    VECTOR(Reduction) reductions;
    VECTOR(Overlap) overlaps;
    uint32_t narrowest_bytes, branch_count;
    Ins *leaves;     /* -1 in an iteration that leaves the loop before its latch, else 0 */
    bool moves;      /* some access goes through memory */
    bool keeps_last; /* the scalar loop must make the last iteration */
    bool speculates; /* a load is made for lanes that might not have made it */
    Block *setup, *top, *bottom, *stopped, *finish; /* the vector loop; `top` is `bottom` if nothing leaves */
    Ins *index, *next_index; /* of the vector's elements: the earliest iteration's number, negated if it descends */
    Ins *done;               /* how many iterations the vector loop has done */
} Vectorizer;

static const Loop *loop_of(const Vectorizer *v)
{
    return v->induction.loop;
}

static Block *latch_of(const Vectorizer *v)
{
    return v->induction.latches.items[0];
}

static bool has_exits(const Vectorizer *v)
{
    return v->leaves->op != IR_CONST;
}

static bool is_linear(const Vectorizer *v, const Ins *value)
{
    return induction_stride(&v->induction, value).kind != STRIDE_NONE;
}

static int64_t stride_of(const Vectorizer *v, const Ins *access)
{
    return induction_address_stride(&v->induction, access).constant;
}

/* ---- Branches as choices ---- */

static Ins *new_choice(Vectorizer *v, const Ins *branch, Ins *if_true, Ins *if_false)
{
    if (!if_true || !if_false || ins_same_value(if_true, if_false))
        return if_true ?: if_false;
    Ins *select = ir_new(v->jit, IR_SELECT, if_true->type, 4);
    Ins *operands[] = {branch->args[0], branch->args[1], if_true, if_false};
    memcpy(select->args, operands, sizeof operands);
    select->condition = branch->condition;
    select->block = branch->block;
    lanes_add_scalar(&v->lanes, select);
    return select;
}

static uint32_t index_in_loop(const Vectorizer *v, const Block *block)
{
    uint32_t index = 0;
    while (loop_of(v)->blocks.items[index] != block)
        index++;
    return index;
}

/* What an iteration gives `phi`, as a choice among its operands by the branches on the way there. Without a phi, it is
 * Vectorizer.leaves. Going backwards, each block gets the value for an iteration that passes through it; NULL if such
 * an iteration never comes to the phi. */
static Ins *choose_by_branches(Vectorizer *v, const Ins *phi)
{
    const Block *end = phi ? phi->block : latch_of(v), *start = phi ? end->facts->dominator : loop_of(v)->header;
    Ins *through[MAX_BLOCKS] = {0};
    through[index_in_loop(v, end)] = phi ? NULL : ir_const(v->jit, IR_I64, 0);
    for (uint32_t i = index_in_loop(v, end); i-- > index_in_loop(v, start);) {
        const Block *block = loop_of(v)->blocks.items[i];
        Ins *ways[2] = {0};
        for (uint32_t k = 0; k < block->successor_count; k++) {
            const Block *to = block->successors[k];
            if (!loop_contains(loop_of(v), to))
                ways[k] = phi ? NULL : ir_const(v->jit, IR_I64, -1);
            else
                ways[k] = phi && to == end ? phi->args[edge_index(block, end)] : through[index_in_loop(v, to)];
        }
        through[i] = new_choice(v, block->last, ways[0], ways[1]);
    }
    return through[index_in_loop(v, start)];
}

/* ---- Accesses ---- */

/* A store to one place is left to the last iteration, which overwrites those before it. */
static bool add_access(Vectorizer *v, Ins *access)
{
    Stride stride = induction_address_stride(&v->induction, access);
    int64_t size = storage_size(access->storage);
    IrType type = ir_storage_type(access->storage);
    bool always_runs = loop_always_runs(loop_of(v), access->block);
    if (stride.kind != STRIDE_CONSTANT || access->flags & IR_VOLATILE || ir_is_gc(type) || ir_is_vector(type) ||
        ir_effects(access) & IR_STAYS || (access->op == IR_STORE && !always_runs))
        return false;
    VECTOR_PUSH(&v->jit->scratch, v->accesses, access);
    if (stride.constant == 0) {
        v->keeps_last = true;
        return access->op == IR_STORE && !has_exits(v);
    }
    if ((stride.constant != size && stride.constant != -size) ||
        (v->moves && v->lanes.descends != (stride.constant < 0)))
        return false;
    v->moves = true;
    v->lanes.descends = stride.constant < 0;
    v->narrowest_bytes = MIN(v->narrowest_bytes, (uint32_t)size);
    if (access->op == IR_STORE || (always_runs && !has_exits(v)))
        return true;
    v->speculates = true;
    return access_is_checked(access);
}

static bool find_accesses(Vectorizer *v)
{
    FOR_EACH_BLOCK (block, loop_of(v)->blocks)
        FOR_EACH_INS (ins, block) {
            bool is_access = ins->op == IR_LOAD || ins->op == IR_STORE;
            bool is_control = ins->op == IR_POLL || ins->op == IR_JUMP || ins->op == IR_BRANCH;
            if (is_access ? !add_access(v, ins)
                          : !is_control && ir_effects(ins) & ~(uint32_t)(IR_COMMUTES | IR_GUARDED))
                return false;
            v->branch_count += ins->op == IR_BRANCH && block != latch_of(v);
        }
    return v->moves;
}

/* An index whose check is gone is within bounds in every iteration, unless remove_checks proved so from one of the
 * loop's branches. That takes a branch which bounds a linear value, or an invariant, by more than was known. */
static bool may_keep_index_in_bounds(const Vectorizer *v, const Block *block)
{
    const Ins *branch = block->last;
    if (branch->op != IR_BRANCH || block == latch_of(v))
        return false;
    uint32_t side = is_linear(v, branch->args[1]);
    const Ins *known = branch->args[side], *loaded = branch->args[!side];
    if (!is_linear(v, known))
        return false;
    if (is_linear(v, loaded) || !induction_is_invariant(&v->induction, known))
        return true;
    bool leaves_if_equal =
        branch->condition <= COND_NE && !loop_contains(loop_of(v), block->successors[branch->condition == COND_NE]);
    if (known->op == IR_CONST || ir_is_float(known->type) || leaves_if_equal)
        return false;
    Range own = range_of(known), other = range_of(loaded);
    return v->branch_count > 1 || own.low < other.low || own.high > other.high;
}

static bool can_speculate(const Vectorizer *v)
{
    FOR_EACH_BLOCK (block, loop_of(v)->blocks)
        if (v->speculates && may_keep_index_in_bounds(v, block))
            return false;
    return true;
}

/* ---- Overlaps ---- */

/* Two accesses that keep step change places in a vector if `ahead` is `least` to `most` bytes further on than `behind`.
 * Every load comes before every store, even within an iteration. */
typedef struct {
    const Ins *ahead, *behind;
    int64_t least, most;
} Hazard;

static Hazard hazard_of(const Vectorizer *v, Overlap overlap)
{
    int64_t size = storage_size(overlap.earlier->storage);
    bool is_reordered = overlap.later->op == IR_LOAD;
    bool is_later_ahead = is_reordered == v->lanes.descends;
    return (Hazard){is_later_ahead ? overlap.later : overlap.earlier, is_later_ahead ? overlap.earlier : overlap.later,
                    is_reordered ? 1 - size : 1, size * v->lanes.count - 1};
}

static bool keep_step(const Vectorizer *v, Overlap overlap)
{
    return stride_of(v, overlap.earlier) == stride_of(v, overlap.later) && stride_of(v, overlap.later) != 0;
}

static bool find_overlaps(Vectorizer *v)
{
    for (uint32_t i = 0; i < v->accesses.count; i++)
        for (uint32_t k = i + 1; k < v->accesses.count; k++) {
            const Ins *a = v->accesses.items[i], *b = v->accesses.items[k];
            Overlap overlap = {a, b};
            if (!(alias_classes_written(a) & alias_classes_read(b)) &&
                !(alias_classes_written(b) & alias_classes_read(a)))
                continue;
            if (stride_of(v, a) == 0 && stride_of(v, b) == 0)
                continue;
            Hazard hazard = hazard_of(v, overlap);
            int64_t distance;
            if (!keep_step(v, overlap) || !access_find_distance(hazard.ahead, hazard.behind, &distance))
                VECTOR_PUSH(&v->jit->scratch, v->overlaps, overlap);
            else if (distance >= hazard.least && distance <= hazard.most)
                return false;
        }
    return v->overlaps.count <= MAX_OVERLAP_TESTS;
}

static void require_no_hazard(const Vectorizer *v, Guards *guards, Overlap overlap)
{
    Jit *jit = v->jit;
    Hazard hazard = hazard_of(v, overlap);
    Ins *ahead = induction_insert_address(&v->induction, guards->end, hazard.ahead);
    Ins *distance = ins_insert(jit, guards->end, IR_SUB, IR_WORD, ahead,
                               induction_insert_address(&v->induction, guards->end, hazard.behind));
    guards_require(guards, COND_UGT, ins_insert_with_constant(jit, guards->end, IR_ADD, distance, -hazard.least),
                   ir_const(jit, IR_WORD, hazard.most - hazard.least));
}

/* ---- Reductions ---- */

static const Ins *carried_by(const Vectorizer *v, const Ins *value)
{
    return loop_defines(loop_of(v), value) ? lanes_scalar(&v->lanes, value)->carries : NULL;
}

/* Choices have no place in the order of instructions, so they are visited from their users. */
static void find_carried(Vectorizer *v, const Ins *ins)
{
    Scalar *scalar = lanes_scalar(&v->lanes, ins);
    for (uint32_t i = 0; i < (scalar->choice ? 1U : ins->arg_count); i++) {
        const Ins *operand = scalar->choice ?: ins->args[i];
        if (operand->op == IR_SELECT && !operand->next && !carried_by(v, operand))
            find_carried(v, operand);
        const Ins *carried = carried_by(v, operand);
        if (carried && scalar->carries != carried)
            scalar->carries = scalar->carries ? latch_of(v)->last : carried;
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
static bool is_chain(const Vectorizer *v, Reduction *reduction, const Ins *value, uint32_t depth)
{
    enum { MAX_DEPTH = 12 };
    if (value == reduction->phi)
        return true;
    if (carried_by(v, value) != reduction->phi || depth++ == MAX_DEPTH)
        return false;
    if (value->op == IR_PHI)
        return is_chain(v, reduction, lanes_scalar(&v->lanes, value)->choice, depth);
    if (value->op == IR_SELECT && !carried_by(v, value->args[0]) && !carried_by(v, value->args[1]))
        return is_chain(v, reduction, value->args[2], depth) && is_chain(v, reduction, value->args[3], depth);
    VectorOp op = value->op == IR_ADD || value->op == IR_SUB ? VECTOR_ADD
                  : value->op == IR_AND                      ? VECTOR_AND
                  : value->op == IR_OR                       ? VECTOR_OR
                  : value->op == IR_XOR                      ? VECTOR_XOR
                  : value->op == IR_SELECT                   ? select_as_extreme(value)
                                                             : 0;
    if (!op || !note_operation(reduction, op, value->op == IR_SELECT && value->condition >= COND_ULT))
        return false;
    uint32_t side = value->op != IR_SUB && !carried_by(v, value->args[0]);
    return !carried_by(v, value->args[!side]) && is_chain(v, reduction, value->args[side], depth);
}

static bool is_extreme(VectorOp op)
{
    return op == VECTOR_MIN || op == VECTOR_MAX;
}

/* A sum that is cut to a byte or two in each iteration is kept in lanes of that width. */
static bool classify_reduction(Vectorizer *v, Reduction *reduction)
{
    const Ins *next = reduction->next;
    bool is_narrowed = next->op == IR_NARROW;
    if ((next->type != IR_I32 && next->type != IR_I64) ||
        !is_chain(v, reduction, is_narrowed ? next->args[0] : next, 0))
        return false;
    if (is_narrowed)
        reduction->lane = integer_lane(storage_size(next->storage), false);
    v->narrowest_bytes = MIN(v->narrowest_bytes, lane_bytes(reduction->lane));
    return reduction->op && (!is_narrowed || (!is_extreme(reduction->op) && !has_exits(v)));
}

static bool find_reductions(Vectorizer *v)
{
    const Loop *loop = loop_of(v);
    FOR_EACH_PHI (phi, loop->header)
        if (!is_linear(v, phi)) {
            lanes_scalar(&v->lanes, phi)->carries = phi;
            VECTOR_PUSH(&v->jit->scratch, v->reductions,
                        (Reduction){.phi = phi, .next = phi->args[edge_index(latch_of(v), loop->header)]});
        }
    FOR_EACH_BLOCK (block, loop->blocks)
        FOR_EACH_INS (ins, block)
            if (ins->op != IR_PHI || block != loop->header)
                find_carried(v, ins);
    if (has_exits(v))
        find_carried(v, v->leaves);
    for (uint32_t i = 0; i < v->reductions.count; i++)
        if (!classify_reduction(v, &v->reductions.items[i]))
            return false;
    for (uint32_t i = 0; i < v->accesses.count; i++)
        if (stride_of(v, v->accesses.items[i]) != 0 && carried_by(v, v->accesses.items[i]))
            return false;
    return !carried_by(v, v->leaves);
}

static const Reduction *reduction_with(const Vectorizer *v, const Ins *phi, const Ins *next)
{
    for (uint32_t i = 0; i < v->reductions.count; i++)
        if (v->reductions.items[i].phi == phi || v->reductions.items[i].next == next)
            return &v->reductions.items[i];
    return NULL;
}

/* ---- Planning ---- */

/* What follows the loop can do without its last iteration if it uses only values that are known in any case. */
static bool needs_last_iteration(const Vectorizer *v)
{
    FOR_EACH_BLOCK (block, loop_of(v)->blocks)
        FOR_EACH_INS (ins, block)
            if (v->is_used_after[ins->id] && !is_linear(v, ins) && !reduction_with(v, NULL, ins))
                return true;
    return has_exits(v);
}

/* Wide vectors suit a loop that is known to be long enough for them, or that nothing is known of. */
static bool choose_vectors(Vectorizer *v)
{
    enum { LONG_ENOUGH = 2 * WIDE_VECTOR_BYTES };
    uint32_t known = induction_constant_iterations(&v->induction, LONG_ENOUGH);
    float iterations = known                     ? (float)known
                       : block_odds(latch_of(v)) ? induction_usual_iterations(&v->induction)
                                                 : LONG_ENOUGH;
    float bytes = iterations * (float)v->narrowest_bytes;
    v->lanes.type = arch_vector_bytes() >= WIDE_VECTOR_BYTES && 2 * bytes >= 3 * WIDE_VECTOR_BYTES ? IR_V256 : IR_V128;
    v->lanes.count = ir_type_bytes(v->lanes.type) / v->narrowest_bytes;
    return iterations >= MIN_USUAL_ITERATIONS && bytes >= VECTOR_BYTES;
}

static bool make_plan(Vectorizer *v)
{
    const Loop *loop = loop_of(v);
    if (loop->header->facts->rare || loop->blocks.count > MAX_BLOCKS || !loop_has_short_body(loop) ||
        v->induction.latches.count != 1 || duplication_cost_of_loop(loop) > MAX_COST ||
        !induction_find_counter(&v->induction))
        return false;
    FOR_EACH_BLOCK (block, loop->blocks) {
        if (block->last->op == IR_SWITCH)
            return false;
        FOR_EACH_INS (ins, block)
            lanes_add_scalar(&v->lanes, ins);
    }
    FOR_EACH_BLOCK (block, loop->blocks)
        FOR_EACH_PHI (phi, block)
            if (block != loop->header)
                lanes_scalar(&v->lanes, phi)->choice = choose_by_branches(v, phi);
    v->leaves = choose_by_branches(v, NULL);
    if (!find_accesses(v) || !can_speculate(v) || !find_reductions(v) || !choose_vectors(v) || !find_overlaps(v))
        return false;
    v->keeps_last |= needs_last_iteration(v);
    return true;
}

/* ---- The vector loop. It is built where nothing leads to it, and is dropped if it turns out not to pay. ---- */

static Block *new_block_to(const Vectorizer *v, Block *target)
{
    Block *block = block_new(v->jit, loop_of(v)->header);
    block_end_with_jump(v->jit, block, target);
    block->last->site = latch_of(v)->last->site;
    block->last->il_offset = latch_of(v)->last->il_offset;
    return block;
}

static void add_predecessor(const Vectorizer *v, Block *block, Block *predecessor)
{
    VECTOR_PUSH(&v->jit->arena, block->predecessors, predecessor);
}

static Ins *new_phi(const Vectorizer *v, Block *block, IrType type, Ins *first, Ins *second)
{
    if (block->predecessors.count == 1)
        return first;
    Ins *phi = ins_insert_phi(v->jit, block, type);
    phi->args[0] = first;
    phi->args[1] = second;
    return phi;
}

static void make_blocks(Vectorizer *v)
{
    v->finish = new_block_to(v, loop_of(v)->header);
    v->top = v->bottom = new_block_to(v, v->finish);
    add_predecessor(v, v->finish, v->bottom);
    if (has_exits(v)) {
        v->top = new_block_to(v, v->bottom);
        v->stopped = new_block_to(v, v->finish);
        add_predecessor(v, v->bottom, v->top);
        add_predecessor(v, v->stopped, v->top);
        add_predecessor(v, v->finish, v->stopped);
    }
    v->setup = new_block_to(v, v->top);
    add_predecessor(v, v->top, v->setup);
    add_predecessor(v, v->top, v->bottom);
    v->lanes.setup = v->setup->last;
    v->lanes.position = v->top->last;
}

/* With `value` NULL, a load. */
static Ins *access_part(Vectorizer *v, const Ins *access, Ins *start, uint32_t part, Ins *value)
{
    Lanes *lanes = &v->lanes;
    int32_t size = (int32_t)storage_size(access->storage);
    int32_t offset =
        (int32_t)(part * ir_type_bytes(lanes->type)) - (lanes->descends ? size * (int32_t)(lanes->count - 1) : 0);
    Storage storage = ir_type_storage(lanes->type);
    Ins *ins = value ? ins_insert_store(v->jit, lanes->position, storage, value, start, offset)
                     : ins_insert_load(v->jit, lanes->position, storage, start, offset);
    ins_add_operand(v->jit, ins, v->index);
    ins->scale = (uint8_t)__builtin_ctz((uint32_t)size);
    ins->flags = IR_UNALIGNED;
    return ins;
}

static void make_accesses(Vectorizer *v, IrOp op)
{
    for (uint32_t i = 0; i < v->accesses.count; i++) {
        const Ins *access = v->accesses.items[i];
        if (access->op != op || stride_of(v, access) == 0)
            continue;
        uint32_t bytes = storage_size(access->storage);
        Ins *start = induction_insert_address(&v->induction, v->lanes.setup, access);
        Ins **parts =
            op == IR_LOAD ? lanes_define(&v->lanes, access, bytes) : lanes_of(&v->lanes, access->args[0], bytes);
        for (uint32_t part = 0; part < lanes_part_count(&v->lanes, bytes); part++)
            if (op == IR_LOAD)
                parts[part] = access_part(v, access, start, part, NULL);
            else
                access_part(v, access, start, part, parts[part]);
    }
}

/* The start may go into every lane where repeating it does no harm. Else it is combined with the lanes afterwards. */
static void begin_reduction(Vectorizer *v, Reduction *reduction)
{
    uint32_t bytes = lane_bytes(reduction->lane);
    bool begins_at_zero = reduction->op != VECTOR_AND && !is_extreme(reduction->op);
    Ins *start = begins_at_zero ? ir_const(v->jit, v->lanes.type, 0)
                                : lanes_of(&v->lanes, induction_start(&v->induction, reduction->phi), bytes)[0];
    reduction->before = lanes_define(&v->lanes, reduction->phi, bytes);
    for (uint32_t part = 0; part < lanes_part_count(&v->lanes, bytes); part++)
        reduction->before[part] = new_phi(v, v->top, v->lanes.type, start, start);
}

static void finish_reduction(Vectorizer *v, Reduction *reduction)
{
    Jit *jit = v->jit;
    Ins *parts[sizeof(int64_t)], *at = v->lanes.position;
    for (uint32_t part = 0; part < lanes_part_count(&v->lanes, lane_bytes(reduction->lane)); part++) {
        reduction->before[part]->args[1] = reduction->after[part];
        parts[part] = new_phi(v, v->finish, v->lanes.type, reduction->after[part], reduction->before[part]);
    }
    Ins *result = lanes_reduce(&v->lanes, reduction->op, reduction->lane, parts);
    if (reduction->op != VECTOR_AND && !is_extreme(reduction->op)) {
        IrOp op = reduction->op == VECTOR_ADD ? IR_ADD : reduction->op == VECTOR_OR ? IR_OR : IR_XOR;
        result = ins_insert(jit, at, op, result->type, result, induction_start(&v->induction, reduction->phi));
    }
    if (reduction->next->op == IR_NARROW) {
        result = ins_insert(jit, at, IR_NARROW, IR_I32, result, NULL);
        result->storage = reduction->next->storage;
    }
    reduction->result = result;
}

/* Returns the index at which the scalar loop takes over. Where the iterations before the first that leaves have no
 * effect, they are skipped too. */
static Ins *make_exit(Vectorizer *v)
{
    Jit *jit = v->jit;
    Lanes *lanes = &v->lanes;
    uint32_t bytes = lanes_test_bytes(lanes, v->leaves), part_count = lanes_part_count(lanes, bytes);
    Ins **parts = lanes_of(lanes, v->leaves, bytes), *any = parts[0];
    for (uint32_t part = 1; part < part_count; part++)
        any = lanes_apply(lanes, VECTOR_OR, LANE_I32, any, parts[part]);
    Ins *bits = vector_insert_op(jit, lanes->position, VECTOR_MASK, LANE_U8, IR_I32, any, NULL);
    block_end_with_branch(jit, v->top, COND_EQ, bits, ir_const(jit, IR_I32, 0), v->bottom, v->stopped)->odds =
        GUARD_ODDS;
    lanes->position = v->bottom->last;

    bool has_effects = v->reductions.count > 0;
    for (uint32_t i = 0; i < v->accesses.count; i++)
        has_effects |= v->accesses.items[i]->op == IR_STORE;
    if (has_effects || part_count > 1 || lanes->descends || !arch_has_op(IR_TRAILING_ZEROS))
        return v->index;
    Ins *at = v->stopped->last, *first = ins_insert(jit, at, IR_TRAILING_ZEROS, IR_I32, bits, NULL);
    first = ins_insert_with_constant(jit, at, IR_SHR, first, __builtin_ctz(bytes));
    return ins_insert(jit, at, IR_ADD, IR_WORD, v->index, ins_insert_widened(jit, at, first, true));
}

static Ins *with_direction(const Vectorizer *v, Ins *position, Ins *count)
{
    return v->lanes.descends ? ins_insert(v->jit, position, IR_NEG, IR_WORD, count, NULL) : count;
}

static void make_vector_loop(Vectorizer *v)
{
    Jit *jit = v->jit;
    Lanes *lanes = &v->lanes;
    make_blocks(v);
    Ins *zero = ir_const(jit, IR_WORD, 0);
    v->index = new_phi(v, v->top, IR_WORD, zero, zero);
    lanes->iteration = with_direction(v, lanes->position, v->index);
    for (uint32_t i = 0; i < v->reductions.count; i++)
        begin_reduction(v, &v->reductions.items[i]);
    make_accesses(v, IR_LOAD);
    Ins *stop = has_exits(v) ? make_exit(v) : NULL;
    make_accesses(v, IR_STORE);
    for (Reduction *each = v->reductions.items; each < v->reductions.items + v->reductions.count; each++)
        each->after = lanes_of(lanes, each->next, lane_bytes(each->lane));
    int64_t step = lanes->descends ? -(int64_t)lanes->count : lanes->count;
    v->index->args[1] = v->next_index = ins_insert_with_constant(jit, lanes->position, IR_ADD, v->index, step);
    ir_insert_before(lanes->position, ir_new(jit, IR_POLL, IR_VOID, 0));

    lanes->position = v->finish->last;
    v->done = with_direction(v, lanes->position, new_phi(v, v->finish, IR_WORD, v->next_index, stop));
    for (uint32_t i = 0; i < v->reductions.count; i++)
        finish_reduction(v, &v->reductions.items[i]);
}

static bool pays(const Vectorizer *v)
{
    uint32_t cost = duplication_cost(v->top) + (v->bottom == v->top ? 0 : duplication_cost(v->bottom));
    return !v->lanes.has_failed && 4 * cost <= 3 * v->lanes.count * (duplication_cost_of_loop(loop_of(v)) - 2);
}

/* ---- Putting it in place ---- */

/* Returns how many iterations the vector loop may do. */
static Ins *make_guards(const Vectorizer *v, Guards *guards)
{
    const Induction *induction = &v->induction;
    Ins *last = induction_require_last_iteration(induction, guards);
    Ins *count = ins_insert_with_constant(v->jit, guards->end, IR_ADD, last, !v->keeps_last);
    guards_require(guards, COND_GE, count, ir_const(v->jit, IR_I64, v->lanes.count));
    for (uint32_t i = 0; i < v->accesses.count; i++) {
        const Ins *access = v->accesses.items[i];
        induction_require_no_wrap(induction, guards, access, last);
        if (access->flags & IR_MAY_FAULT)
            guards_require_non_null(guards, induction_insert_address(induction, guards->end, access));
    }
    for (const Overlap *each = v->overlaps.items; each < v->overlaps.items + v->overlaps.count; each++)
        if (keep_step(v, *each))
            require_no_hazard(v, guards, *each);
        else
            induction_require_disjoint(induction, guards, each->earlier, each->later, last);
    return count;
}

/* Goes round the scalar loop if nothing is left for it, with new definitions of the values that are used afterwards. */
static void skip_remainder(const Vectorizer *v, Duplication *duplication, Ins *count, Block *remainder)
{
    Jit *jit = v->jit;
    Block *latch = latch_of(v), *after = latch->successors[latch->successors[0] == loop_of(v)->header];
    Block *skip = new_block_to(v, after);
    block_end_with_branch(jit, v->finish, COND_EQ, v->done, count, skip, remainder)->odds = IR_ODDS / 2;
    add_predecessor(v, skip, v->finish);
    edge_add(jit, skip, after, edge_index(latch, after));
    Ins *last = ins_insert_with_constant(jit, skip->last, IR_ADD, count, -1);
    FOR_EACH_BLOCK (block, loop_of(v)->blocks)
        FOR_EACH_INS (ins, block) {
            if (!v->is_used_after[ins->id])
                continue;
            const Reduction *reduction = reduction_with(v, NULL, ins);
            Ins *value = reduction ? reduction->result : induction_insert_value(&v->induction, skip->last, ins, last);
            duplication_add_copy(duplication, ins, ins_insert(jit, skip->last, IR_RETYPE, ins->type, value, NULL));
        }
}

static void attach(Vectorizer *v, Duplication *duplication)
{
    Jit *jit = v->jit;
    Block *header = loop_of(v)->header, *remainder = edge_split(jit, v->induction.preheader, header);
    Guards guards = {jit, v->induction.preheader->last, new_block_to(v, remainder), GUARD_ODDS};
    Ins *count = make_guards(v, &guards);
    Ins *end = with_direction(v, guards.end,
                              ins_insert_with_constant(jit, guards.end, IR_AND, count, -(int64_t)v->lanes.count));
    block_end_with_branch(jit, v->bottom, v->lanes.descends ? COND_GT : COND_LT, v->next_index, end, v->top, v->finish)
        ->odds = VECTOR_ODDS;

    edge_remove(guards.end->block, remainder);
    block_retarget(guards.end->block, remainder, v->setup);
    add_predecessor(v, v->setup, guards.end->block);
    block_retarget(v->finish, header, remainder);
    add_predecessor(v, remainder, guards.failure);
    add_predecessor(v, remainder, v->finish);
    InsList starts = {0};
    FOR_EACH_PHI (phi, header) {
        const Reduction *reduction = reduction_with(v, phi, NULL);
        Ins *resumed =
            reduction ? reduction->result : induction_insert_value(&v->induction, v->finish->last, phi, v->done);
        VECTOR_PUSH(&jit->scratch, starts,
                    new_phi(v, remainder, phi->type, induction_start(&v->induction, phi), resumed));
    }
    if (!v->keeps_last)
        skip_remainder(v, duplication, count, remainder);
    Ins **start = starts.items;
    FOR_EACH_PHI (phi, header)
        phi->args[edge_index(remainder, header)] = *start++;
    latch_of(v)->last->odds = latch_of(v)->successors[0] == header ? REMAINDER_ODDS : IR_ODDS - REMAINDER_ODDS;
}

/* By id: whether a value is used outside the innermost loop that defines it. */
static const bool *find_uses_after_loops(Jit *jit)
{
    bool *is_used_after = ARENA_ARRAY(&jit->scratch, bool, jit->ins_count);
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            for (uint32_t i = 0; i < ins->arg_count; i++)
                if (ins->args[i]->block && ins->args[i]->block->facts->loop != block->facts->loop)
                    is_used_after[ins->args[i]->id] = true;
    return is_used_after;
}

/* The narrowest lanes are at first those of the accesses. If a value needs narrower ones, all begins again. */
static bool vectorize_loop(Duplication *duplication, const Loop *loop, const bool *is_used_after)
{
    Jit *jit = duplication->jit;
    bool had_wide_vectors = jit->has_wide_vectors;
    for (uint32_t bytes = sizeof(int64_t); bytes;) {
        Vectorizer v = {.jit = jit,
                        .induction = induction_begin(jit, loop),
                        .is_used_after = is_used_after,
                        .narrowest_bytes = bytes};
        v.lanes.induction = &v.induction;
        if (!make_plan(&v))
            break;
        make_vector_loop(&v);
        if (pays(&v)) {
            attach(&v, duplication);
            return true;
        }
        jit->has_wide_vectors = had_wide_vectors;
        bytes = v.lanes.missed_bytes;
    }
    return false;
}

bool vectorize_loops(Jit *jit)
{
    if (POINTER_SIZE != sizeof(int64_t) || !arch_vector_bytes())
        return false;
    LoopList loops = graph_prepare_loops(jit);
    const bool *is_used_after = find_uses_after_loops(jit);
    Duplication duplication = {.jit = jit};
    uint32_t count = 0;
    for (uint32_t i = 0; i < loops.count && count < MAX_LOOPS; i++)
        count += !loops.items[i]->has_inner && vectorize_loop(&duplication, loops.items[i], is_used_after);
    graph_order(jit);
    duplication_finish(&duplication);
    return count > 0;
}
