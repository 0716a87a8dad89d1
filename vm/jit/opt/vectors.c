/* vm/jit/opt/vectors.c - puts vectors together from parts, takes them apart, and cancels the one against the other. */
#include "vm/jit/opt/vectors.h"

Ins *vector_insert_op(Jit *jit, Ins *position, VectorOp op, Lane lane, IrType type, Ins *a, Ins *b)
{
    Ins *ins = ins_insert(jit, position, IR_VECTOR, type, a, b);
    ins->vector_op = op;
    ins->lane = lane;
    return ins;
}

static Ins *insert(Jit *jit, Ins *position, VectorOp op, IrType type, Ins *a, Ins *b)
{
    return vector_insert_op(jit, position, op, LANE_I64, type, a, b);
}

Ins *vector_insert_pair(Jit *jit, Ins *position, Ins *low, Ins *high)
{
    return insert(jit, position, VECTOR_PAIR, low->type == IR_V128 ? IR_V256 : IR_V128, low, high);
}

Ins *vector_insert_half(Jit *jit, Ins *position, Ins *vector, uint32_t half)
{
    bool is_wide = vector->type == IR_V256;
    Ins *ins = insert(jit, position, is_wide ? VECTOR_HALF : VECTOR_EXTRACT, is_wide ? IR_V128 : IR_I64, vector, NULL);
    ins->immediate = (uint8_t)half;
    return ins;
}

static Ins *at_lane(Ins *ins, IrType lane_type, uint32_t offset_bytes)
{
    ins->lane = lane_type == IR_F32   ? LANE_F32
                : lane_type == IR_F64 ? LANE_F64
                : lane_type == IR_I32 ? LANE_I32
                                      : LANE_I64;
    ins->immediate = (uint8_t)(offset_bytes / ir_type_bytes(lane_type));
    return ins;
}

Ins *vector_insert_with_lane(Jit *jit, Ins *position, Ins *vector, uint32_t offset_bytes, Ins *scalar)
{
    if (!vector && !offset_bytes)
        return at_lane(insert(jit, position, VECTOR_FIRST, IR_V128, scalar, NULL), scalar->type, 0);
    vector = vector ? vector : ir_const(jit, IR_V128, 0);
    return at_lane(insert(jit, position, VECTOR_INSERT, IR_V128, vector, scalar), scalar->type, offset_bytes);
}

Ins *vector_insert_lane_of(Jit *jit, Ins *position, Ins *vector, uint32_t offset_bytes, IrType type)
{
    return at_lane(insert(jit, position, VECTOR_EXTRACT, type, vector, NULL), type, offset_bytes);
}

static bool is_op(const Ins *ins, VectorOp op)
{
    return ins->op == IR_VECTOR && ins->vector_op == op;
}

static bool is_half(const Ins *ins, uint32_t half)
{
    return (is_op(ins, VECTOR_HALF) || (is_op(ins, VECTOR_EXTRACT) && ins->type == IR_I64)) && ins->immediate == half;
}

/* ---- Following bits back to where they come from ---- */

enum { QUARTER_BYTES = VECTOR_BYTES / 4, QUARTERS = 4, MAX_STEPS = 12 };

/* Four bytes of a scalar or an IR_V128. */
typedef struct {
    Ins *value;
    uint32_t index;
} Quarter;

static bool is_constant(Quarter quarter)
{
    return quarter.value->op == IR_CONST;
}

static uint32_t bits_of(Quarter constant)
{
    return (uint32_t)((uint64_t)constant.value->value >> 32 * (constant.index % 2));
}

static bool has_bits(Quarter quarter, uint32_t bits)
{
    return is_constant(quarter) && bits_of(quarter) == bits;
}

static Quarter origin_of(Ins *value, uint32_t index, uint32_t steps)
{
    value = ins_current(value);
    Quarter here = {value, index};
    uint32_t in_lane = value->op == IR_VECTOR ? lane_bytes(value->lane) / QUARTER_BYTES : 0;
    if (steps-- == 0 || value->op != IR_VECTOR || (!in_lane && !is_op(value, VECTOR_AND)))
        return here;
    Ins **args = value->args;
    switch (value->vector_op) {
    case VECTOR_SPLAT: return origin_of(args[0], index % in_lane, steps);
    case VECTOR_FIRST: return index < in_lane ? origin_of(args[0], index, steps) : here;
    case VECTOR_PAIR: return origin_of(args[index / 2], index % 2, steps);
    case VECTOR_EXTRACT: return origin_of(args[0], value->immediate * in_lane + index, steps);
    case VECTOR_INSERT:
        return index / in_lane == value->immediate ? origin_of(args[1], index % in_lane, steps)
                                                   : origin_of(args[0], index, steps);
    case VECTOR_AND: {
        Quarter mask = origin_of(args[1], index, steps);
        return has_bits(mask, 0) ? mask : has_bits(mask, UINT32_MAX) ? origin_of(args[0], index, steps) : here;
    }
    default: return here;
    }
}

static Ins *simplify_lane(Jit *jit, Ins *extract)
{
    uint32_t size = lane_bytes(extract->lane), count = size / QUARTER_BYTES;
    if (!count)
        return NULL;
    Quarter low = origin_of(extract, 0, MAX_STEPS), high = origin_of(extract, count - 1, MAX_STEPS);
    if (is_constant(low) && is_constant(high))
        return ir_const(jit, extract->type, (int64_t)((count == 2 ? (uint64_t)bits_of(high) << 32 : 0) | bits_of(low)));
    Ins *origin = low.value;
    if (origin != high.value || low.index % count || high.index != low.index + count - 1 || origin == extract->args[0])
        return NULL;
    if (origin->type == IR_V128)
        return vector_insert_lane_of(jit, extract, origin, low.index * QUARTER_BYTES, extract->type);
    return origin->type == extract->type ? origin : NULL;
}

static Ins *insert_constant(Jit *jit, Ins *position, const uint32_t *quarters)
{
    Ins *halves[2];
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        halves[i] = ir_const(jit, IR_I64, (int64_t)((uint64_t)quarters[2 * i + 1] << 32 | quarters[2 * i]));
    return vector_insert_pair(jit, position, halves[0], halves[1]);
}

/* What is put together may be a constant, or another vector with some lanes cleared. That is common, because a
 * Vector2 or a Vector3 is taken apart into floats and put together again between any two operations. */
static Ins *simplify_assembled(Jit *jit, Ins *ins)
{
    Ins *whole = NULL;
    uint32_t constant[QUARTERS] = {0}, kept[QUARTERS] = {0}, kept_count = 0, constant_bits = 0;
    for (uint32_t i = 0; i < QUARTERS; i++) {
        Quarter quarter = origin_of(ins, i, MAX_STEPS);
        if (is_constant(quarter)) {
            constant_bits |= constant[i] = bits_of(quarter);
            continue;
        }
        if (quarter.value == ins || quarter.value->type != IR_V128 || quarter.index != i ||
            (whole && whole != quarter.value))
            return NULL;
        whole = quarter.value;
        kept[i] = UINT32_MAX;
        kept_count++;
    }
    if (!whole && !constant_bits)
        return ir_const(jit, IR_V128, 0);
    if (!whole)
        return is_op(ins, VECTOR_PAIR) ? NULL : insert_constant(jit, ins, constant);
    if (kept_count == QUARTERS)
        return whole;
    if (constant_bits || (is_op(ins, VECTOR_AND) && whole == ins->args[0]))
        return NULL;
    return insert(jit, ins, VECTOR_AND, IR_V128, whole, insert_constant(jit, ins, kept));
}

Ins *vector_simplify(Jit *jit, Ins *ins)
{
    Ins *a = ins->args[0], *b = ins->arg_count > 1 ? ins->args[1] : a;
    switch (ins->vector_op) {
    case VECTOR_HALF:
    case VECTOR_EXTRACT:
        if (a->op == IR_CONST)
            return ir_const(jit, ins->type, 0);
        if (is_half(ins, ins->immediate) && is_op(a, VECTOR_PAIR))
            return ins_current(a->args[ins->immediate]);
        return is_op(ins, VECTOR_EXTRACT) ? simplify_lane(jit, ins) : NULL;
    case VECTOR_PAIR:
        if (is_half(a, 0) && is_half(b, 1) && ins_current(a->args[0]) == ins_current(b->args[0]))
            return ins_current(a->args[0]);
        if (ins_is_constant(a, 0) && ins_is_constant(b, 0))
            return ir_const(jit, ins->type, 0);
        __attribute__((fallthrough));
    case VECTOR_INSERT:
    case VECTOR_AND: return ins->type == IR_V128 ? simplify_assembled(jit, ins) : NULL;
    case VECTOR_FIRST: {
        bool is_from_first =
            is_op(a, VECTOR_EXTRACT) && a->immediate == 0 && lane_bytes(a->lane) >= lane_bytes(ins->lane);
        return is_from_first ? ins_current(a->args[0]) : NULL;
    }
    case VECTOR_SPLAT: return ins_is_constant(a, 0) ? ir_const(jit, ins->type, 0) : NULL;
    case VECTOR_OR:
    case VECTOR_XOR: return b->op == IR_CONST ? a : a->op == IR_CONST ? b : NULL;
    default: return NULL;
    }
}
