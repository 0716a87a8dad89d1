/* vm/jit/opt/lanes.c - translates a loop's scalar operations to vectors, on demand. */
#include "vm/jit/opt/lanes.h"

#include "vm/jit/opt/passes.h"

enum { MAX_PARTS = sizeof(int64_t) };

/* All ones in the lanes where a test holds, or if `is_negated`, where it does not. */
typedef struct {
    Ins **parts;
    bool is_negated;
} Mask;

#define FOR_EACH_PART(i, lanes, bytes) for (uint32_t i = 0; i < lanes_part_count(lanes, bytes); i++)

static Jit *jit_of(const Lanes *lanes)
{
    return lanes->induction->jit;
}

static Ins **repeated(const Lanes *lanes, Ins *vector)
{
    Ins **parts = ARENA_ARRAY(&jit_of(lanes)->scratch, Ins *, MAX_PARTS);
    for (uint32_t i = 0; i < MAX_PARTS; i++)
        parts[i] = vector;
    return parts;
}

/* All zeros. */
static Ins **new_parts(const Lanes *lanes)
{
    return repeated(lanes, ir_const(jit_of(lanes), lanes->type, 0));
}

static Ins **fail(Lanes *lanes)
{
    lanes->has_failed = true;
    return new_parts(lanes);
}

Scalar *lanes_add_scalar(Lanes *lanes, Ins *ins)
{
    Scalar *scalar = ARENA_NEW(&jit_of(lanes)->scratch, Scalar);
    ins->mark = lanes->scalars.count;
    VECTOR_PUSH(&jit_of(lanes)->scratch, lanes->scalars, scalar);
    return scalar;
}

Ins **lanes_define(Lanes *lanes, const Ins *value, uint32_t bytes)
{
    return lanes_scalar(lanes, value)->parts[__builtin_ctz(bytes)] = new_parts(lanes);
}

Lane integer_lane(uint32_t bytes, bool is_unsigned)
{
    return 2 * (uint32_t)__builtin_ctz(bytes) + is_unsigned;
}

static Lane lane_for(IrType type, uint32_t bytes)
{
    return type == IR_F32 ? LANE_F32 : type == IR_F64 ? LANE_F64 : integer_lane(bytes, false);
}

/* ---- Single vectors ---- */

static Ins *splat(const Lanes *lanes, Ins *position, IrType type, Ins *value, uint32_t bytes)
{
    if (value->type == IR_I64 && bytes < sizeof(int64_t))
        value = ins_insert(jit_of(lanes), position, IR_TRUNCATE, IR_I32, value, NULL);
    return vector_insert_op(jit_of(lanes), position, VECTOR_SPLAT, lane_for(value->type, bytes), type, value, NULL);
}

static Ins *splat_bits(const Lanes *lanes, IrType type, uint64_t bits, uint32_t bytes)
{
    return splat(lanes, lanes->setup, type, ir_const(jit_of(lanes), IR_I64, (int64_t)bits), bytes);
}

static Ins *blend(Lanes *lanes, Ins *mask, Ins *if_set, Ins *if_clear)
{
    return lanes_apply(lanes, VECTOR_OR, LANE_I32, lanes_apply(lanes, VECTOR_AND, LANE_I32, if_set, mask),
                       lanes_apply(lanes, VECTOR_AND_NOT, LANE_I32, if_clear, mask));
}

static Ins *shift_by(Lanes *lanes, VectorOp op, Lane lane, Ins *vector, uint32_t count)
{
    return lanes_apply(lanes, op, lane, vector, ir_const(jit_of(lanes), IR_I32, count));
}

/* With the sign bits flipped, a signed comparison gives the unsigned order. */
static Ins *compare_unsigned(Lanes *lanes, Lane lane, Ins *a, Ins *b)
{
    uint32_t bytes = lane_bytes(lane);
    Ins *signs = splat_bits(lanes, a->type, 1ULL << (8 * bytes - 1), bytes);
    return lanes_apply(lanes, VECTOR_GREATER, integer_lane(bytes, false),
                       lanes_apply(lanes, VECTOR_XOR, lane, a, signs), lanes_apply(lanes, VECTOR_XOR, lane, b, signs));
}

static Ins *multiply_by_halves(Lanes *lanes, Ins *a, Ins *b)
{
    Ins *one = lanes_apply(lanes, VECTOR_MUL_LOW_HALVES, LANE_U64, shift_by(lanes, VECTOR_SHR, LANE_U64, a, 32), b);
    Ins *other = lanes_apply(lanes, VECTOR_MUL_LOW_HALVES, LANE_U64, a, shift_by(lanes, VECTOR_SHR, LANE_U64, b, 32));
    Ins *upper = shift_by(lanes, VECTOR_SHL, LANE_U64, lanes_apply(lanes, VECTOR_ADD, LANE_U64, one, other), 32);
    return lanes_apply(lanes, VECTOR_ADD, LANE_U64, lanes_apply(lanes, VECTOR_MUL_LOW_HALVES, LANE_U64, a, b), upper);
}

Ins *lanes_apply(Lanes *lanes, VectorOp op, Lane lane, Ins *a, Ins *b)
{
    if (arch_has_vector_op(op, lane))
        return vector_insert_op(jit_of(lanes), lanes->position, op, lane, a->type, a, b);
    if (op == VECTOR_GREATER && lane_is_unsigned(lane))
        return compare_unsigned(lanes, lane, a, b);
    if (op == VECTOR_MIN || op == VECTOR_MAX)
        return blend(lanes, lanes_apply(lanes, VECTOR_GREATER, lane, a, b), op == VECTOR_MAX ? a : b,
                     op == VECTOR_MAX ? b : a);
    if (op == VECTOR_MUL && lane == LANE_I64)
        return multiply_by_halves(lanes, a, b);
    lanes->has_failed = true;
    return a;
}

/* Each step folds the upper half of what is left onto the lower. */
Ins *lanes_reduce(Lanes *lanes, VectorOp op, Lane lane, Ins *const *parts)
{
    Jit *jit = jit_of(lanes);
    Ins *at = lanes->position, *vector = parts[0];
    uint32_t bytes = lane_bytes(lane);
    for (uint32_t i = 1; i < lanes_part_count(lanes, bytes); i++)
        vector = lanes_apply(lanes, op, lane, vector, parts[i]);
    if (vector->type == IR_V256)
        vector = lanes_apply(lanes, op, lane, vector_insert_half(jit, at, vector, 0),
                             vector_insert_half(jit, at, vector, 1));
    vector = lanes_apply(lanes, op, lane, vector,
                         splat(lanes, at, IR_V128, vector_insert_half(jit, at, vector, 1), sizeof(int64_t)));
    for (uint32_t half = sizeof(int32_t); half >= bytes; half /= 2)
        vector = lanes_apply(lanes, op, lane, vector, shift_by(lanes, VECTOR_SHR, LANE_U64, vector, 8 * half));
    return vector_insert_op(jit, at, VECTOR_EXTRACT, lane, bytes == sizeof(int64_t) ? IR_I64 : IR_I32, vector, NULL);
}

/* ---- Widths ---- */

/* `b` may be NULL. */
static Ins **apply_to_parts(Lanes *lanes, VectorOp op, Lane lane, Ins *const *a, Ins *const *b)
{
    Ins **parts = new_parts(lanes);
    FOR_EACH_PART(i, lanes, lane_bytes(lane))
    parts[i] = lanes_apply(lanes, op, lane, a[i], b ? b[i] : NULL);
    return parts;
}

static Ins **widen_parts(Lanes *lanes, Lane lane, Ins *const *narrow)
{
    Ins **parts = new_parts(lanes);
    FOR_EACH_PART(i, lanes, 2 * lane_bytes(lane))
    parts[i] = lanes_apply(lanes, i % 2 ? VECTOR_WIDEN_HIGH : VECTOR_WIDEN_LOW, lane, narrow[i / 2], NULL);
    return parts;
}

static Ins **pack_parts(Lanes *lanes, Lane lane, Ins *const *wide)
{
    Ins **parts = new_parts(lanes);
    FOR_EACH_PART(i, lanes, lane_bytes(lane) / 2)
    parts[i] = lanes_apply(lanes, VECTOR_PACK, lane, wide[(size_t)2 * i], wide[2 * i + 1]);
    return parts;
}

/* Extends integers, with zeros or with their signs, or cuts them. */
static Ins **resize(Lanes *lanes, Ins **parts, uint32_t from_bytes, uint32_t to_bytes, bool is_unsigned)
{
    for (; from_bytes < to_bytes; from_bytes *= 2)
        parts = widen_parts(lanes, integer_lane(from_bytes, is_unsigned), parts);
    if (from_bytes > to_bytes) {
        Ins *kept = splat_bits(lanes, lanes->type, (1ULL << 8 * to_bytes) - 1, from_bytes);
        parts = apply_to_parts(lanes, VECTOR_AND, integer_lane(from_bytes, true), parts, repeated(lanes, kept));
    }
    for (; from_bytes > to_bytes; from_bytes /= 2)
        parts = pack_parts(lanes, integer_lane(from_bytes, true), parts);
    return parts;
}

static uint32_t narrowest_bytes(const Lanes *lanes)
{
    return ir_type_bytes(lanes->type) / lanes->count;
}

/* The narrowest lanes, of at least `bytes`, that hold the whole of every integer in the range. They are unsigned if
 * they can be. At the type's own width they are as `is_unsigned` says. */
static Lane exact_lane(Range range, IrType type, uint32_t bytes, bool is_unsigned)
{
    for (; bytes < ir_type_bytes(type); bytes *= 2) {
        int64_t half = 1LL << (8 * bytes - 1);
        if (range.low >= 0 ? range.high < 2 * half : range.low >= -half && range.high < half)
            return integer_lane(bytes, range.low >= 0 || is_unsigned);
    }
    return integer_lane(ir_type_bytes(type), is_unsigned);
}

/* ---- Tests ---- */

static Lane lane_of_test(const Lanes *lanes, const Ins *test, uint32_t least_bytes)
{
    IrType type = test->args[0]->type;
    if (ir_is_float(type))
        return lane_for(type, 0);
    Range a = range_of(test->args[0]), b = range_of(test->args[1]);
    return exact_lane((Range){MIN(a.low, b.low), MAX(a.high, b.high)}, type, MAX(least_bytes, narrowest_bytes(lanes)),
                      test->condition >= COND_ULT);
}

uint32_t lanes_test_bytes(const Lanes *lanes, const Ins *select)
{
    return MAX(lane_bytes(lane_of_test(lanes, select, 1)), narrowest_bytes(lanes));
}

static Mask mask_of(Lanes *lanes, const Ins *test, uint32_t bytes)
{
    Lane lane = lane_of_test(lanes, test, 1);
    Condition condition = test->condition;
    bool is_negated =
        condition == COND_NE ||
        (lane_is_float(lane) ? condition >= COND_ULT : condition != COND_EQ && !condition_is_strict(condition));
    condition = is_negated ? ir_negate(condition, lane_is_float(lane)) : condition;
    VectorOp op = condition == COND_EQ             ? VECTOR_EQUAL
                  : condition_is_strict(condition) ? VECTOR_GREATER
                                                   : VECTOR_GREATER_EQUAL;
    uint32_t greater = condition_is_less(condition), tested = lane_bytes(lane);
    Ins **a = lanes_of(lanes, test->args[greater], tested), **b = lanes_of(lanes, test->args[!greater], tested);
    if (lanes->has_failed)
        return (Mask){fail(lanes), false};
    return (Mask){resize(lanes, apply_to_parts(lanes, op, lane, a, b), tested, bytes, false), is_negated};
}

/* Clears the lanes in which the test does not come out as `outcome`. */
static Ins **keep_where(Lanes *lanes, Mask mask, bool outcome, Ins *value, uint32_t bytes)
{
    if (mask.is_negated != outcome && ins_is_constant(value, -1))
        return mask.parts;
    return apply_to_parts(lanes, mask.is_negated != outcome ? VECTOR_AND : VECTOR_AND_NOT, integer_lane(bytes, false),
                          lanes_of(lanes, value, bytes), mask.parts);
}

VectorOp select_as_extreme(const Ins *select)
{
    Ins *const *args = select->args;
    if (ir_is_float(select->type) || select->condition <= COND_NE)
        return 0;
    bool gives_first = ins_same_value(args[0], args[2]) && ins_same_value(args[1], args[3]);
    if (!gives_first && (!ins_same_value(args[0], args[3]) || !ins_same_value(args[1], args[2])))
        return 0;
    return condition_is_less(select->condition) == gives_first ? VECTOR_MIN : VECTOR_MAX;
}

static Ins **translate_extreme(Lanes *lanes, const Ins *select, uint32_t bytes)
{
    Lane lane = lane_of_test(lanes, select, bytes);
    uint32_t exact = lane_bytes(lane);
    Ins **a = lanes_of(lanes, select->args[0], exact), **b = lanes_of(lanes, select->args[1], exact);
    return resize(lanes, apply_to_parts(lanes, select_as_extreme(select), lane, a, b), exact, bytes, false);
}

/* `test ? base + x : base` is `base + (test ? x : 0)`, which keeps the mask out of a reduction's chain. A set lane is
 * -1, so counting is a subtraction. */
static Ins **translate_conditional_sum(Lanes *lanes, Mask mask, bool outcome, const Ins *sum, uint32_t bytes)
{
    Ins **base = lanes_of(lanes, sum->args[0], bytes);
    Lane lane = integer_lane(bytes, false);
    if (ins_is_constant(sum->args[1], 1) && mask.is_negated != outcome)
        return apply_to_parts(lanes, VECTOR_SUB, lane, base, mask.parts);
    return apply_to_parts(lanes, VECTOR_ADD, lane, base, keep_where(lanes, mask, outcome, sum->args[1], bytes));
}

static Ins **translate_select(Lanes *lanes, const Ins *select, uint32_t bytes)
{
    if (select_as_extreme(select))
        return translate_extreme(lanes, select, bytes);
    Mask mask = mask_of(lanes, select, bytes);
    for (uint32_t outcome = 0; outcome < 2; outcome++) {
        Ins *arm = select->args[outcome ? 2 : 3], *other = select->args[outcome ? 3 : 2];
        if (ins_is_constant(other, 0))
            return keep_where(lanes, mask, outcome, arm, bytes);
        if (arm->op == IR_ADD && !ir_is_float(arm->type) && arm->args[0] == other)
            return translate_conditional_sum(lanes, mask, outcome, arm, bytes);
    }
    Ins **if_true = keep_where(lanes, mask, true, select->args[2], bytes);
    return apply_to_parts(lanes, VECTOR_OR, integer_lane(bytes, false), if_true,
                          keep_where(lanes, mask, false, select->args[3], bytes));
}

/* ---- Arithmetic ---- */

static Ins **translate_binary(Lanes *lanes, const Ins *ins, VectorOp op, uint32_t bytes)
{
    Ins **a = lanes_of(lanes, ins->args[0], bytes), **b = lanes_of(lanes, ins->args[1], bytes);
    return apply_to_parts(lanes, op, lane_for(ins->type, bytes), a, b);
}

static Ins **translate_with_bits(Lanes *lanes, const Ins *ins, VectorOp op, uint64_t bits, uint32_t bytes)
{
    return apply_to_parts(lanes, op, lane_for(ins->type, bytes), lanes_of(lanes, ins->args[0], bytes),
                          repeated(lanes, splat_bits(lanes, lanes->type, bits, bytes)));
}

/* A shift to the right needs the whole of its operand. Any shift needs lanes that are wider than its count. */
static Ins **translate_shift(Lanes *lanes, const Ins *ins, uint32_t bytes)
{
    Ins *count = ins->args[1];
    if (!induction_is_invariant(lanes->induction, count))
        return fail(lanes);
    Range range = range_of(ins->args[0]);
    VectorOp op = ins->op == IR_SHL ? VECTOR_SHL : ins->op == IR_SAR && range.low < 0 ? VECTOR_SAR : VECTOR_SHR;
    uint32_t whole = ir_type_bytes(ins->type), width = bytes;
    if (count->op != IR_CONST || (op == VECTOR_SHR && range.low < 0))
        width = whole;
    else if (op != VECTOR_SHL)
        width = lane_bytes(exact_lane(range, ins->type, bytes, false));
    while (width < whole &&
           ((uint64_t)count->value >= 8ULL * width || !arch_has_vector_op(op, integer_lane(width, false))))
        width *= 2;
    count = ins_insert_with_constant(jit_of(lanes), lanes->setup, IR_AND, count, 8 * whole - 1);
    Ins **shifted = apply_to_parts(lanes, op, integer_lane(width, op == VECTOR_SHR),
                                   lanes_of(lanes, ins->args[0], width), repeated(lanes, count));
    return resize(lanes, shifted, width, bytes, false);
}

/* By a positive power of two. A negative dividend is first raised, so that the shift rounds towards zero. */
static Ins **translate_signed_division(Lanes *lanes, const Ins *ins, uint32_t bytes)
{
    int64_t divisor = ins->args[1]->value;
    if (ins->args[1]->op != IR_CONST || ins->flags & IR_UNSIGNED || divisor < 2 || divisor & (divisor - 1))
        return fail(lanes);
    uint32_t whole = ir_type_bytes(ins->type), count = (uint32_t)__builtin_ctzll((uint64_t)divisor);
    Lane lane = integer_lane(whole, false);
    Ins **dividend = lanes_of(lanes, ins->args[0], whole), **parts = new_parts(lanes);
    FOR_EACH_PART(i, lanes, whole)
    {
        Ins *sign = shift_by(lanes, VECTOR_SAR, lane, dividend[i], 8 * whole - 1);
        Ins *raised = lanes_apply(lanes, VECTOR_ADD, lane, dividend[i],
                                  shift_by(lanes, VECTOR_SHR, lane, sign, 8 * whole - count));
        parts[i] = shift_by(lanes, VECTOR_SAR, lane, raised, count);
    }
    return resize(lanes, parts, whole, bytes, false);
}

/* For what is an integer of `own_bytes`, extended. */
static Ins **translate_extension(Lanes *lanes, Ins *source, uint32_t own_bytes, bool is_unsigned, uint32_t bytes)
{
    uint32_t kept = MIN(own_bytes, bytes);
    return resize(lanes, lanes_of(lanes, source, kept), kept, bytes, is_unsigned);
}

/* Below 2^52, an integer is the fraction of a double whose exponent makes its unit 1. The signed I32 is first raised by
 * 2^31. Subtracting that double's other parts is exact. */
static Ins **integers_to_doubles(Lanes *lanes, Ins *const *integers)
{
    const uint64_t sign = 1ULL << 31, two_to_52 = 0x4330000000000000;
    Ins **raised = apply_to_parts(lanes, VECTOR_XOR, LANE_U32, integers,
                                  repeated(lanes, splat_bits(lanes, lanes->type, sign, sizeof(int32_t))));
    Ins **doubles = apply_to_parts(lanes, VECTOR_OR, LANE_F64, widen_parts(lanes, LANE_U32, raised),
                                   repeated(lanes, splat_bits(lanes, lanes->type, two_to_52, sizeof(double))));
    return apply_to_parts(lanes, VECTOR_SUB, LANE_F64, doubles,
                          repeated(lanes, splat_bits(lanes, lanes->type, two_to_52 | sign, sizeof(double))));
}

static Ins **translate_float(Lanes *lanes, const Ins *ins, uint32_t bytes)
{
    Lane lane = lane_for(ins->type, bytes);
    uint64_t sign = 1ULL << (8 * bytes - 1);
    if (ins->op == IR_NEG || ins->op == IR_ABS)
        return translate_with_bits(lanes, ins, ins->op == IR_NEG ? VECTOR_XOR : VECTOR_AND_NOT, sign, bytes);
    IrType from = ins->args[0]->type;
    Ins **a = lanes_of(lanes, ins->args[0], ir_type_bytes(from)), **parts;
    switch (ins->op) {
    case IR_SQRT: return apply_to_parts(lanes, VECTOR_SQRT, lane, a, NULL);
    case IR_ROUND:
        parts = apply_to_parts(lanes, VECTOR_ROUND, lane, a, NULL);
        for (uint32_t i = 0; !lanes->has_failed && i < lanes_part_count(lanes, bytes); i++)
            parts[i]->immediate = (uint8_t)ins->rounding;
        return parts;
    case IR_FLOAT_TO_FLOAT:
        return from == ins->type ? a
               : from == IR_F32  ? widen_parts(lanes, LANE_F32, a)
                                 : pack_parts(lanes, LANE_F64, a);
    case IR_INT_TO_FLOAT:
        if (ir_type_bytes(from) == bytes)
            return apply_to_parts(lanes, VECTOR_INT_TO_FLOAT, integer_lane(bytes, false), a, NULL);
        return from == IR_I32 ? integers_to_doubles(lanes, a) : fail(lanes);
    default: return fail(lanes);
    }
}

static Ins **translate_fused(Lanes *lanes, const Ins *ins, uint32_t bytes)
{
    if (ins->vector_op != VECTOR_MULTIPLY_ADD)
        return fail(lanes);
    Ins **addend = lanes_of(lanes, ins->args[2], bytes),
        **parts = translate_binary(lanes, ins, VECTOR_MULTIPLY_ADD, bytes);
    for (uint32_t i = 0; !lanes->has_failed && i < lanes_part_count(lanes, bytes); i++)
        ins_add_operand(jit_of(lanes), parts[i], addend[i]);
    return parts;
}

/* The vector operation gives the least integer for NaN and whatever is too large, where 0 and the greatest are due. */
static Ins **translate_float_to_int(Lanes *lanes, const Ins *ins, uint32_t bytes)
{
    const uint64_t two_to_31 = 0x4F000000;
    if (ins->args[0]->type != IR_F32 || ins->type != IR_I32)
        return fail(lanes);
    Ins **a = lanes_of(lanes, ins->args[0], sizeof(float));
    Ins **is_large = apply_to_parts(lanes, VECTOR_GREATER_EQUAL, LANE_F32, a,
                                    repeated(lanes, splat_bits(lanes, lanes->type, two_to_31, sizeof(float))));
    Ins **parts = apply_to_parts(lanes, VECTOR_XOR, LANE_I32,
                                 apply_to_parts(lanes, VECTOR_FLOAT_TO_INT, LANE_F32, a, NULL), is_large);
    parts = apply_to_parts(lanes, VECTOR_AND, LANE_I32, parts, apply_to_parts(lanes, VECTOR_EQUAL, LANE_F32, a, a));
    return resize(lanes, parts, sizeof(float), bytes, false);
}

/* The 64 bits, from lane number `first` on, of the distances of a linear value from that in the earliest iteration. */
static Ins *steps_in_word(const Lanes *lanes, int64_t stride, uint32_t first, uint32_t bytes)
{
    uint64_t word = 0;
    for (uint32_t i = 0; i < sizeof word / bytes; i++) {
        uint64_t step = (uint64_t)stride * (lanes->descends ? lanes->count - 1 - (first + i) : first + i);
        word |= (step & UINT64_MAX >> (64 - 8 * bytes)) << 8 * bytes * i;
    }
    return ir_const(jit_of(lanes), IR_I64, (int64_t)word);
}

static Ins *steps_in_vector(const Lanes *lanes, int64_t stride, uint32_t first, uint32_t bytes, uint32_t vector_bytes)
{
    if (vector_bytes == sizeof(int64_t))
        return steps_in_word(lanes, stride, first, bytes);
    uint32_t half = vector_bytes / 2;
    Ins *low = steps_in_vector(lanes, stride, first, bytes, half);
    return vector_insert_pair(jit_of(lanes), lanes->setup, low,
                              steps_in_vector(lanes, stride, first + half / bytes, bytes, half));
}

static Ins **translate_induction(Lanes *lanes, Ins *phi, uint32_t bytes)
{
    Stride stride = induction_stride(lanes->induction, phi);
    if (stride.kind != STRIDE_CONSTANT)
        return fail(lanes);
    uint32_t vector_bytes = ir_type_bytes(lanes->type);
    Ins *earliest = induction_insert_value(lanes->induction, lanes->position, phi, lanes->iteration);
    Ins **steps = new_parts(lanes);
    FOR_EACH_PART(i, lanes, bytes)
    steps[i] = steps_in_vector(lanes, stride.constant, i * vector_bytes / bytes, bytes, vector_bytes);
    return apply_to_parts(lanes, VECTOR_ADD, integer_lane(bytes, false),
                          repeated(lanes, splat(lanes, lanes->position, lanes->type, earliest, bytes)), steps);
}

static Ins **translate(Lanes *lanes, Ins *ins, uint32_t bytes)
{
    bool is_float = ir_is_float(ins->type);
    uint32_t own_bytes = ins->op == IR_LOAD || ins->op == IR_NARROW ? storage_size(ins->storage) : 0;
    bool is_unsigned = ins->storage == STORAGE_U8 || ins->storage == STORAGE_U16;
    switch (ins->op) {
    case IR_PHI:
        return lanes_scalar(lanes, ins)->choice ? lanes_of(lanes, lanes_scalar(lanes, ins)->choice, bytes)
                                                : translate_induction(lanes, ins, bytes);
    case IR_LOAD:
        return bytes == own_bytes ? fail(lanes)
                                  : resize(lanes, lanes_of(lanes, ins, own_bytes), own_bytes, bytes, is_unsigned);
    case IR_NARROW: return translate_extension(lanes, ins->args[0], own_bytes, is_unsigned, bytes);
    case IR_WIDEN: return translate_extension(lanes, ins->args[0], sizeof(int32_t), ins->flags & IR_UNSIGNED, bytes);
    case IR_TRUNCATE: return lanes_of(lanes, ins->args[0], bytes);
    case IR_BIT_CAST:
        return resize(lanes, lanes_of(lanes, ins->args[0], ir_type_bytes(ins->type)), ir_type_bytes(ins->type), bytes,
                      false);
    case IR_ADD: return translate_binary(lanes, ins, VECTOR_ADD, bytes);
    case IR_SUB: return translate_binary(lanes, ins, VECTOR_SUB, bytes);
    case IR_AND: return translate_binary(lanes, ins, VECTOR_AND, bytes);
    case IR_OR: return translate_binary(lanes, ins, VECTOR_OR, bytes);
    case IR_XOR: return translate_binary(lanes, ins, VECTOR_XOR, bytes);
    case IR_MUL:
        if (bytes == 1 && !arch_has_vector_op(VECTOR_MUL, LANE_I8))
            return resize(lanes, lanes_of(lanes, ins, 2), 2, 1, false);
        return translate_binary(lanes, ins, VECTOR_MUL, bytes);
    case IR_DIV:
        return is_float ? translate_binary(lanes, ins, VECTOR_DIV, bytes)
                        : translate_signed_division(lanes, ins, bytes);
    case IR_SHL:
    case IR_SAR:
    case IR_SHR: return translate_shift(lanes, ins, bytes);
    case IR_NOT: return translate_with_bits(lanes, ins, VECTOR_XOR, UINT64_MAX, bytes);
    case IR_NEG:
        if (is_float)
            return translate_float(lanes, ins, bytes);
        return apply_to_parts(lanes, VECTOR_SUB, integer_lane(bytes, false), new_parts(lanes),
                              lanes_of(lanes, ins->args[0], bytes));
    case IR_ABS:
    case IR_SQRT:
    case IR_ROUND:
    case IR_INT_TO_FLOAT:
    case IR_FLOAT_TO_FLOAT: return translate_float(lanes, ins, bytes);
    case IR_FLOAT_TO_INT: return translate_float_to_int(lanes, ins, bytes);
    case IR_VECTOR: return translate_fused(lanes, ins, bytes);
    case IR_COMPARE:
        return keep_where(lanes, mask_of(lanes, ins, bytes), true, ir_const(jit_of(lanes), IR_I32, 1), bytes);
    case IR_SELECT: return translate_select(lanes, ins, bytes);
    default: return fail(lanes);
    }
}

Ins **lanes_of(Lanes *lanes, Ins *value, uint32_t bytes)
{
    if (!lanes->has_failed && bytes < narrowest_bytes(lanes))
        lanes->missed_bytes = bytes;
    if (lanes->has_failed || bytes < narrowest_bytes(lanes) || bytes > ir_type_bytes(value->type) ||
        ir_is_gc(value->type) || ir_is_vector(value->type) || value->op == IR_SLOT_ADDRESS)
        return fail(lanes);
    if (induction_is_invariant(lanes->induction, value))
        return repeated(lanes, splat(lanes, lanes->setup, lanes->type, value, bytes));
    Ins ***known = &lanes_scalar(lanes, value)->parts[__builtin_ctz(bytes)];
    if (!*known)
        *known = translate(lanes, value, bytes);
    return *known;
}
