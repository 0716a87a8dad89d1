/* vm/jit/opt/induction.c - finds a loop's counter and its linear values, and computes them ahead of the loop. */
#include "vm/jit/opt/induction.h"

#include "vm/jit/opt/passes.h"

enum { MAX_STEP = 1 << 10, MAX_LATCHES = 4, MAX_DEPTH = 8 };

Induction induction_begin(Jit *jit, const Loop *loop)
{
    Induction induction = {.jit = jit, .loop = loop, .preheader = loop_preheader(loop)};
    FOR_EACH_BLOCK (block, loop->header->predecessors)
        if (block != induction.preheader)
            VECTOR_PUSH(&jit->scratch, induction.latches, block);
    return induction;
}

bool induction_is_invariant(const Induction *induction, const Ins *value)
{
    return !loop_defines(induction->loop, value) || (induction->is_hoisted && induction->is_hoisted[value->id]);
}

/* The way in is looked for afresh, because guards lengthen it. */
Ins *induction_start(const Induction *induction, const Ins *phi)
{
    uint32_t edge = 0;
    while (loop_contains(induction->loop, phi->block->predecessors.items[edge]))
        edge++;
    return phi->args[edge];
}

/* Frequencies never let a way out of a loop be rare, so the odds themselves tell more of a long loop. */
float induction_usual_iterations(const Induction *induction)
{
    const Loop *loop = induction->loop;
    float estimate = loop->header->facts->frequency / induction->preheader->facts->frequency, leaving = 0;
    FOR_EACH_BLOCK (block, loop->blocks) {
        if (!loop_is_left_by(loop, block))
            continue;
        uint32_t out = loop_contains(loop, block->successors[0]);
        if (block->successors[out]->facts->rare)
            continue;
        if (!block_odds(block))
            return estimate;
        float chance = (float)(out ? IR_ODDS - block_odds(block) : block_odds(block)) / IR_ODDS;
        leaving += chance * block->facts->frequency / loop->header->facts->frequency;
    }
    return leaving > 0 ? 1 / leaving : estimate;
}

static bool is_header_phi(const Induction *induction, const Ins *value)
{
    return value->op == IR_PHI && value->block == induction->loop->header;
}

/* A checked operation that does not throw gives what the plain one does. */
static IrOp plain_op(const Ins *ins)
{
    return ins->op == IR_ADD_CHECKED   ? IR_ADD
           : ins->op == IR_SUB_CHECKED ? IR_SUB
           : ins->op == IR_MUL_CHECKED ? IR_MUL
                                       : ins->op;
}

/* ---- The counter ---- */

/* The constant that `sum` adds to `phi`, if it is a small one; else 0. */
static int64_t small_addend(const Ins *phi, const Ins *sum)
{
    if ((plain_op(sum) != IR_ADD && sum->op != IR_ADDRESS) || sum->args[0] != phi)
        return 0;
    bool adds_constant = sum->op != IR_ADDRESS && sum->arg_count == 2 && sum->args[1]->op == IR_CONST;
    int64_t addend = sum->arg_count == 1 ? sum->offset : adds_constant ? sum->args[1]->value : 0;
    return addend >= -MAX_STEP && addend <= MAX_STEP ? addend : 0;
}

static bool may_count(IrType type)
{
    return type == IR_I32 || type == IR_WORD || type == IR_BYREF;
}

/* Fails if the latch's test is of another kind than those before it. */
static bool add_latch(Induction *induction, const Block *latch)
{
    const Loop *loop = induction->loop;
    if (!loop_is_left_by(loop, latch) || latch->last->arg_count != 2)
        return false;
    const Ins *test = latch->last;
    bool is_swapped = induction_is_invariant(induction, test->args[0]);
    Ins *counter = test->args[is_swapped], *limit = test->args[!is_swapped];
    Ins *phi = plain_op(counter) == IR_ADD || counter->op == IR_ADDRESS ? counter->args[0] : counter;
    if (!is_header_phi(induction, phi) || !induction_is_invariant(induction, limit) || !may_count(phi->type) ||
        limit->type != phi->type || counter->type != phi->type)
        return false;
    int64_t step = small_addend(phi, phi->args[edge_index(latch, loop->header)]);
    if (step == 0 || (counter != phi && small_addend(phi, counter) == 0))
        return false;

    Condition stays = latch->successors[0] == loop->header ? test->condition : ir_negate(test->condition, false);
    stays = is_swapped ? ir_swap(stays) : stays;
    if (stays == COND_NE) {
        induction->tests_inequality = true;
        stays = phi->type == IR_BYREF ? COND_ULT : COND_LT;
        stays = step > 0 ? stays : ir_swap(stays);
    }
    if (stays == COND_EQ || condition_is_less(stays) != (step > 0))
        return false;
    if (induction->phi &&
        (induction->phi != phi || !ins_same_value(induction->limit, limit) || induction->stays != stays))
        return false;
    induction->phi = phi;
    induction->counter = counter;
    induction->limit = limit;
    induction->stays = stays;
    induction->step = MAX(induction->step, step < 0 ? -step : step);
    return true;
}

bool induction_find_counter(Induction *induction)
{
    FOR_EACH_BLOCK (latch, induction->latches)
        if (!add_latch(induction, latch))
            return false;
    return induction->latches.count <= MAX_LATCHES;
}

/* How near the edge of its type the limit may lie, if the counter is not to step past it and wrap round. */
static int64_t wrap_margin(const Induction *induction)
{
    return induction->step - condition_is_strict(induction->stays);
}

int64_t induction_safe_limit(const Induction *induction)
{
    Range all = induction->stays >= COND_ULT ? (Range){0, -1} : range_of_type(induction->phi->type);
    return condition_is_less(induction->stays) ? all.high - wrap_margin(induction) : all.low + wrap_margin(induction);
}

bool induction_may_wrap(const Induction *induction)
{
    if (induction->phi->type == IR_BYREF || wrap_margin(induction) == 0)
        return false;
    Range limit = range_of(induction->limit);
    if (!condition_is_less(induction->stays))
        return limit.low < induction_safe_limit(induction);
    return induction->stays >= COND_ULT ? limit.low < 0 : limit.high > induction_safe_limit(induction);
}

static int64_t signed_step(const Induction *induction)
{
    return condition_is_less(induction->stays) ? induction->step : -induction->step;
}

uint32_t induction_constant_iterations(const Induction *induction, uint32_t most)
{
    const Ins *start = induction_start(induction, induction->phi);
    if (start->op != IR_CONST || induction->limit->op != IR_CONST || ir_is_gc(start->type))
        return 0;
    uint64_t counter = (uint64_t)start->value + (uint64_t)small_addend(induction->phi, induction->counter);
    Condition stays = induction->tests_inequality ? COND_NE : induction->stays;
    for (uint32_t iterations = 1; iterations <= most; iterations++, counter += (uint64_t)signed_step(induction))
        if (ir_decide(stays, ir_const(induction->jit, start->type, (int64_t)counter), induction->limit) == 0)
            return iterations;
    return 0;
}

static Ins *insert_cut(Jit *jit, Ins *position, Ins *wide, IrType type)
{
    return type_bits(type) == 64 ? wide : ins_insert(jit, position, IR_TRUNCATE, IR_I32, wide, NULL);
}

/* `before` is where the counter would have been one step before the first test. If that passes the test, as the usual
 * test before a loop has shown, the distance from there to the limit is exact as an unsigned number. */
Ins *induction_require_last_iteration(const Induction *induction, Guards *guards)
{
    Jit *jit = induction->jit;
    Condition stays = induction->stays;
    bool is_up = condition_is_less(stays), is_strict = condition_is_strict(stays);
    Ins *limit = induction->limit, *first = induction_insert_value(induction, guards->end, induction->counter, NULL);
    if (first->type == IR_BYREF) {
        limit = ins_insert(jit, guards->end, IR_SUB, IR_WORD, limit, first);
        first = ir_const(jit, IR_WORD, 0);
        stays = stays >= COND_ULT ? stays - (COND_ULT - COND_LT) : stays;
    }
    Ins *before = ins_insert_with_constant(jit, guards->end, IR_ADD, first, -signed_step(induction));
    guards_require(guards, stays, before, limit);
    if (induction_may_wrap(induction)) {
        Condition within = (is_up ? COND_LE : COND_GE) + (stays >= COND_ULT ? COND_ULT - COND_LT : 0);
        guards_require(guards, within, limit, ir_const(jit, limit->type, induction_safe_limit(induction)));
    }
    Ins *distance = ins_insert(jit, guards->end, IR_SUB, limit->type, is_up ? limit : before, is_up ? before : limit);
    if (induction->tests_inequality) {
        Ins *rest = ins_insert_with_constant(jit, guards->end, IR_REM, distance, induction->step);
        rest->flags = IR_UNSIGNED;
        guards_require(guards, COND_EQ, rest, ir_const(jit, rest->type, 0));
    }
    Ins *last = ins_insert_with_constant(jit, guards->end, IR_ADD, distance, -(int64_t)is_strict);
    last = ins_insert_with_constant(jit, guards->end, IR_DIV, last, induction->step);
    last->flags = IR_UNSIGNED;
    if (last->type == IR_I64)
        guards_require(guards, COND_ULE, last, ir_const(jit, IR_I64, UINT32_MAX));
    return ins_insert_widened(jit, guards->end, last, true);
}

/* ---- Strides ---- */

static Stride constant_stride(uint64_t constant, IrType type, bool assumes_no_wrap)
{
    return (Stride){STRIDE_CONSTANT, type_bits(type) == 32 ? (int32_t)constant : (int64_t)constant, assumes_no_wrap};
}

/* a + factor * b */
static Stride combine(Stride a, Stride b, uint64_t factor, IrType type)
{
    Stride sum = constant_stride((uint64_t)a.constant + factor * (uint64_t)b.constant, type,
                                 a.assumes_no_wrap || b.assumes_no_wrap);
    sum.kind = MIN(a.kind, b.kind);
    return sum;
}

static Ins *next_of(const Induction *induction, const Ins *phi)
{
    return phi->args[edge_index(induction->latches.items[0], phi->block)];
}

/* The invariant that each iteration adds to the phi or subtracts from it, or NULL. */
static Ins *addend_of(const Induction *induction, const Ins *phi)
{
    const Ins *next = next_of(induction, phi);
    IrOp op = plain_op(next);
    if ((op != IR_ADD && op != IR_SUB) || (next->args[0] != phi && (op == IR_SUB || next->args[1] != phi)))
        return NULL;
    Ins *addend = next->args[next->args[0] == phi];
    return induction_is_invariant(induction, addend) && !ir_is_gc(addend->type) ? addend : NULL;
}

static Stride stride_of_phi(const Induction *induction, const Ins *phi)
{
    const Ins *next = next_of(induction, phi), *addend = addend_of(induction, phi);
    if (next->op == IR_ADDRESS && next->args[0] == phi && !memory_index(next))
        return constant_stride((uint64_t)(int64_t)next->offset, phi->type, false);
    if (!addend)
        return (Stride){STRIDE_NONE, 0, false};
    if (addend->op != IR_CONST)
        return (Stride){ir_is_gc(phi->type) ? STRIDE_NONE : STRIDE_INVARIANT, 0, false};
    uint64_t constant = (uint64_t)addend->value;
    return constant_stride(plain_op(next) == IR_SUB ? -constant : constant, phi->type, false);
}

static Stride find_stride(const Induction *induction, const Ins *value, uint32_t depth);

static Stride find_address_stride(const Induction *induction, const Ins *ins, uint32_t depth)
{
    Stride stride = find_stride(induction, memory_base(ins), depth);
    if (memory_index(ins))
        stride = combine(stride, find_stride(induction, memory_index(ins), depth), 1U << ins->scale, IR_WORD);
    return stride;
}

static Stride find_product_stride(const Induction *induction, const Ins *product, uint32_t depth)
{
    const Stride zero = {STRIDE_CONSTANT, 0, false};
    uint32_t varying = product->op != IR_SHL && induction_is_invariant(induction, product->args[0]);
    const Ins *factor = product->args[!varying];
    Stride stride = find_stride(induction, product->args[varying], depth);
    if (factor->op != IR_CONST) {
        stride.kind = MIN(stride.kind, induction_is_invariant(induction, factor) ? STRIDE_INVARIANT : STRIDE_NONE);
        return stride;
    }
    uint64_t constant = (uint64_t)factor->value;
    return combine(zero, stride, product->op == IR_SHL ? 1ULL << constant % type_bits(product->type) : constant,
                   product->type);
}

static Stride find_stride(const Induction *induction, const Ins *value, uint32_t depth)
{
    const Stride zero = {STRIDE_CONSTANT, 0, false}, none = {STRIDE_NONE, 0, false};
    if (induction_is_invariant(induction, value))
        return zero;
    if (depth-- == 0 || ir_is_float(value->type) || ins_depends_on_address(value))
        return none;
    Stride stride;
    switch (plain_op(value)) {
    case IR_PHI: return is_header_phi(induction, value) ? stride_of_phi(induction, value) : none;
    case IR_ADD:
    case IR_SUB:
        stride = find_stride(induction, value->args[0], depth);
        return stride.kind == STRIDE_NONE ? none
                                          : combine(stride, find_stride(induction, value->args[1], depth),
                                                    plain_op(value) == IR_ADD ? 1 : UINT64_MAX, value->type);
    case IR_NEG:
    case IR_NOT: return combine(zero, find_stride(induction, value->args[0], depth), UINT64_MAX, value->type);
    case IR_MUL:
    case IR_SHL: return find_product_stride(induction, value, depth);
    case IR_TRUNCATE: return combine(zero, find_stride(induction, value->args[0], depth), 1, IR_I32);
    case IR_WIDEN:
        stride = find_stride(induction, value->args[0], depth);
        stride.assumes_no_wrap = true;
        return stride;
    case IR_ADDRESS:
        stride = find_address_stride(induction, value, depth);
        return stride.kind == STRIDE_CONSTANT ? stride : none;
    default: return none;
    }
}

Stride induction_stride(const Induction *induction, const Ins *value)
{
    return find_stride(induction, value, MAX_DEPTH);
}

Stride induction_address_stride(const Induction *induction, const Ins *access)
{
    return find_address_stride(induction, access, MAX_DEPTH);
}

/* ---- Computing ahead ---- */

/* By the loop's own operations where the stride is not a constant: they distribute over the difference. */
Ins *induction_insert_stride(const Induction *induction, Ins *position, Ins *value)
{
    Jit *jit = induction->jit;
    Stride stride = induction_stride(induction, value);
    if (stride.kind == STRIDE_CONSTANT)
        return ir_const(jit, ir_is_gc(value->type) ? IR_WORD : value->type, stride.constant);
    if (value->op == IR_PHI) {
        Ins *addend = addend_of(induction, value);
        return plain_op(next_of(induction, value)) == IR_SUB
                   ? ins_insert(jit, position, IR_NEG, value->type, addend, NULL)
                   : addend;
    }
    IrOp op = value->op == IR_NOT ? IR_NEG : plain_op(value);
    Ins *operands[2] = {0};
    for (uint32_t i = 0; i < value->arg_count; i++) {
        bool is_factor = (op == IR_MUL || op == IR_SHL) && induction_is_invariant(induction, value->args[i]);
        operands[i] = is_factor ? value->args[i] : induction_insert_stride(induction, position, value->args[i]);
    }
    return ins_insert(jit, position, op, value->type, operands[0], operands[1]);
}

Ins *induction_insert_value(const Induction *induction, Ins *position, Ins *value, Ins *iteration)
{
    Jit *jit = induction->jit;
    if (induction_is_invariant(induction, value))
        return value;
    if (value->op == IR_PHI) {
        Ins *start = induction_start(induction, value);
        if (!iteration)
            return start;
        Ins *stride = induction_insert_stride(induction, position, value);
        Ins *change =
            ins_insert(jit, position, IR_MUL, stride->type, insert_cut(jit, position, iteration, stride->type), stride);
        return ins_insert(jit, position, IR_ADD, value->type, start, change);
    }
    Ins *operands[2] = {0};
    for (uint32_t i = 0; i < value->arg_count; i++)
        operands[i] = induction_insert_value(induction, position, value->args[i], iteration);
    Ins *copy = ins_insert(jit, position, plain_op(value), value->type, operands[0], operands[1]);
    copy->flags = value->op == IR_WIDEN ? value->flags & IR_UNSIGNED : 0;
    copy->scale = value->scale;
    copy->offset = value->offset;
    return copy;
}

Ins *induction_insert_address(const Induction *induction, Ins *position, const Ins *access)
{
    Ins *base = induction_insert_value(induction, position, memory_base(access), NULL);
    Ins *index = memory_index(access) ? induction_insert_value(induction, position, memory_index(access), NULL) : NULL;
    Ins *address =
        ins_insert(induction->jit, position, IR_ADDRESS, ir_is_gc(base->type) ? IR_BYREF : IR_WORD, base, index);
    address->scale = access->scale;
    address->offset = access->offset;
    return address;
}

/* Neither the product nor the sum can overflow: the stride fits 32 signed bits, and the others fit 32 unsigned ones. */
Extremes induction_insert_extremes(const Induction *induction, Ins *position, Ins *value, Ins *last_iteration,
                                   bool is_unsigned)
{
    Jit *jit = induction->jit;
    Ins *at = position;
    Extremes extremes = {.stride = induction_stride(induction, value)};
    extremes.first = ins_insert_widened(jit, at, induction_insert_value(induction, at, value, NULL), is_unsigned);
    Ins *stride = ins_insert_widened(jit, at, induction_insert_stride(induction, at, value), false);
    extremes.last = ins_insert(jit, at, IR_ADD, IR_I64, ins_insert(jit, at, IR_MUL, IR_I64, last_iteration, stride),
                               extremes.first);
    return extremes;
}

static void require_widenings_exact(const Induction *induction, Guards *guards, const Ins *value, Ins *last_iteration)
{
    if (!value || !induction_stride(induction, value).assumes_no_wrap)
        return;
    for (uint32_t i = 0; i < value->arg_count; i++)
        require_widenings_exact(induction, guards, value->args[i], last_iteration);
    if (value->op != IR_WIDEN)
        return;
    bool is_unsigned = value->flags & IR_UNSIGNED;
    Extremes extremes = induction_insert_extremes(induction, guards->end, value->args[0], last_iteration, is_unsigned);
    guards_require_32_bits(guards, extremes.last, is_unsigned);
}

bool access_is_checked(const Ins *access)
{
    const Ins *base = memory_base(access);
    if (memory_index(access))
        return access->flags & IR_ELEMENT || (access->op != IR_STORE && access->is_checked);
    return base->op == IR_ADDRESS && (base->is_checked || base->flags & IR_ELEMENT);
}

/* A wrap would move an index by a multiple of 2^32, which no index within bounds can do. */
void induction_require_no_wrap(const Induction *induction, Guards *guards, const Ins *access, Ins *last_iteration)
{
    const Ins *element = !memory_index(access) && memory_base(access)->op == IR_ADDRESS ? memory_base(access) : access;
    require_widenings_exact(induction, guards, memory_base(element), last_iteration);
    if (!access_is_checked(access))
        require_widenings_exact(induction, guards, memory_index(element), last_iteration);
}

void induction_require_access(const Induction *induction, Guards *guards, const Ins *access, Ins *last_iteration)
{
    induction_require_no_wrap(induction, guards, access, last_iteration);
    if (access->flags & IR_MAY_FAULT)
        guards_require_non_null(guards, induction_insert_address(induction, guards->end, access));
}

/* In each iteration the first byte of `a` is some way from that of `b`. Over the whole loop, that distance lies between
 * `lowest` and `lowest + spread`. The two overlap if any is above minus the size of `a`, and below the size of `b`.
 * If they are in different objects, the collector may change the distance, but they never overlap. */
void induction_require_disjoint(const Induction *induction, Guards *guards, const Ins *a, const Ins *b,
                                Ins *last_iteration)
{
    Jit *jit = induction->jit;
    Ins *at = guards->end, *count = insert_cut(jit, at, last_iteration, IR_WORD);
    int64_t of_a = induction_address_stride(induction, a).constant;
    int64_t of_b = induction_address_stride(induction, b).constant;
    Ins *distance = ins_insert(jit, at, IR_SUB, IR_WORD, induction_insert_address(induction, at, a),
                               induction_insert_address(induction, at, b));
    Ins *highest = ins_insert(jit, at, IR_ADD, IR_WORD, distance,
                              ins_insert_with_constant(jit, at, IR_MUL, count, MAX(of_a, 0) - MIN(of_b, 0)));
    Ins *spread = ins_insert_with_constant(jit, at, IR_MUL, count, MAX(of_a, -of_a) + MAX(of_b, -of_b));
    int64_t a_bytes = storage_size(a->storage), b_bytes = storage_size(b->storage);
    guards_require(guards, COND_UGE, ins_insert_with_constant(jit, at, IR_ADD, highest, a_bytes - 1),
                   ins_insert_with_constant(jit, at, IR_ADD, spread, a_bytes + b_bytes - 1));
}

static bool find_difference(const Ins *a, const Ins *b, bool may_widen, uint32_t depth, int64_t *difference);

static bool find_address_difference(const Ins *a, const Ins *b, bool may_widen, uint32_t depth, int64_t *difference)
{
    int64_t of_bases, of_indices = 0;
    if (!memory_index(a) != !memory_index(b) || a->scale != b->scale ||
        !find_difference(memory_base(a), memory_base(b), may_widen, depth, &of_bases) ||
        (memory_index(a) && !find_difference(memory_index(a), memory_index(b), may_widen, depth, &of_indices)))
        return false;
    *difference = of_bases + of_indices * (1 << a->scale) + a->offset - b->offset;
    return true;
}

static bool adds_small_constant(const Ins *value)
{
    return value->op == IR_ADD && small_addend(value->args[0], value) != 0;
}

/* Of two values that are computed alike, but for small constants that are added on the way. */
static bool find_difference(const Ins *a, const Ins *b, bool may_widen, uint32_t depth, int64_t *difference)
{
    int64_t of_first = 0, of_second = 0;
    if (ins_same_value(a, b)) {
        *difference = 0;
        return true;
    }
    if (depth-- == 0)
        return false;
    if (adds_small_constant(a) || adds_small_constant(b)) {
        bool is_a = adds_small_constant(a);
        if (!find_difference(is_a ? a->args[0] : a, is_a ? b : b->args[0], may_widen, depth, &of_first))
            return false;
        *difference = is_a ? of_first + a->args[1]->value : of_first - b->args[1]->value;
        return true;
    }
    if (a->op != b->op || a->type != b->type || ir_floats(a))
        return false;
    if (a->op == IR_ADDRESS)
        return find_address_difference(a, b, may_widen, depth, difference);
    bool is_sum = a->op == IR_ADD || a->op == IR_SUB;
    if ((!is_sum && (a->op != IR_WIDEN || !may_widen)) ||
        !find_difference(a->args[0], b->args[0], may_widen, depth, &of_first) ||
        (is_sum && !find_difference(a->args[1], b->args[1], may_widen, depth, &of_second)))
        return false;
    *difference = a->op == IR_SUB ? of_first - of_second : of_first + of_second;
    return true;
}

bool access_find_distance(const Ins *a, const Ins *b, int64_t *distance_bytes)
{
    return find_address_difference(a, b, access_is_checked(a) && access_is_checked(b), MAX_DEPTH, distance_bytes);
}
