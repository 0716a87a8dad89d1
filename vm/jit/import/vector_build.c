/* vm/jit/import/vector_build.c - vector arithmetic, composed from the operations that the back end has. */
#include "vm/jit/import/vector_build.h"

IrType lane_type(Lane lane)
{
    return lane == LANE_F32 ? IR_F32 : lane == LANE_F64 ? IR_F64 : lane >= LANE_I64 ? IR_I64 : IR_I32;
}

bool lane_of_element(const Type *type, Lane *lane)
{
    uint32_t element = type->element_type;
    if (element == ELEMENT_TYPE_I || element == ELEMENT_TYPE_U)
        element = (POINTER_SIZE == 8 ? ELEMENT_TYPE_I8 : ELEMENT_TYPE_I4) + (element == ELEMENT_TYPE_U);
    *lane = element - ELEMENT_TYPE_I1;
    return element >= ELEMENT_TYPE_I1 && element <= ELEMENT_TYPE_R8;
}

Value vector_as_struct(Importer *im, Ins *vector, Type *type)
{
    Ins *temporary = memory_new_temporary(im, type);
    memory_store_scalar(im, memory_at(temporary, 0, 0), STORAGE_VECTOR, vector);
    return (Value){.kind = VALUE_STRUCT, .ins = temporary, .type = type};
}

static Lanes with_lane(Lanes lanes, uint32_t lane)
{
    return (Lanes){lanes.im, lane};
}

static Lanes as_signed(Lanes lanes)
{
    return with_lane(lanes, 2 * (uint32_t)__builtin_ctz(lane_bytes(lanes.lane)));
}

static uint32_t lane_bits(Lanes lanes)
{
    return 8 * lane_bytes(lanes.lane);
}

static bool takes_one_operand(VectorOp op)
{
    return op == VECTOR_SPLAT || op == VECTOR_EXTRACT || op == VECTOR_MASK || op == VECTOR_SQRT ||
           op == VECTOR_WIDEN_LOW || op == VECTOR_WIDEN_HIGH || op == VECTOR_INT_TO_FLOAT || op == VECTOR_ROUND;
}

Ins *vector_op(Lanes lanes, VectorOp op, Ins *a, Ins *b)
{
    if (!a || !b || !arch_has_vector_op(op, lanes.lane))
        return NULL;
    IrType type = op == VECTOR_EXTRACT ? lane_type(lanes.lane) : op == VECTOR_MASK ? IR_I32 : IR_V128;
    Ins *ins = build(lanes.im, IR_VECTOR, type, takes_one_operand(op) ? 1 : 2, (Ins *[]){a, b});
    ins->offset = op;
    ins->storage = (uint8_t)lanes.lane;
    return ins;
}

Ins *vector_of_bits(Lanes lanes, uint64_t bits)
{
    if (!bits)
        return ir_const(lanes.im->jit, IR_V128, 0);
    lanes = as_signed(lanes);
    Ins *scalar = ir_const(lanes.im->jit, lane_type(lanes.lane), (int64_t)bits);
    return vector_op(lanes, VECTOR_SPLAT, scalar, scalar);
}

static Ins *sign_bits(Lanes lanes)
{
    return vector_of_bits(lanes, 1ULL << (lane_bits(lanes) - 1));
}

static Ins *narrow_to_lane(Lanes lanes, Ins *value)
{
    return lanes.lane < LANE_I32 ? build_narrow(lanes.im, value, (Storage)(STORAGE_I8 + lanes.lane)) : value;
}

Ins *vector_extract(Lanes lanes, Ins *vector, uint32_t index)
{
    Ins *lane = vector_op(lanes, VECTOR_EXTRACT, vector, vector);
    lane->scale = (uint8_t)index;
    return lane_is_unsigned(lanes.lane) ? lane : narrow_to_lane(lanes, lane);
}

Ins *vector_select(Lanes lanes, Ins *mask, Ins *if_set, Ins *if_clear)
{
    Ins *set = vector_op(lanes, VECTOR_AND, if_set, mask);
    return vector_op(lanes, VECTOR_OR, set, vector_op(lanes, VECTOR_AND_NOT, if_clear, mask));
}

static Ins *greater(Lanes lanes, Ins *a, Ins *b)
{
    if (arch_has_vector_op(VECTOR_GREATER, lanes.lane) || !lane_is_unsigned(lanes.lane))
        return vector_op(lanes, VECTOR_GREATER, a, b);
    Ins *signs = sign_bits(lanes);
    a = vector_op(lanes, VECTOR_XOR, a, signs);
    return vector_op(as_signed(lanes), VECTOR_GREATER, a, vector_op(lanes, VECTOR_XOR, b, signs));
}

static Ins *greater_or_equal(Lanes lanes, Ins *a, Ins *b)
{
    if (arch_has_vector_op(VECTOR_GREATER_EQUAL, lanes.lane) || lane_is_float(lanes.lane))
        return vector_op(lanes, VECTOR_GREATER_EQUAL, a, b);
    if (arch_has_vector_op(VECTOR_MAX, lanes.lane))
        return vector_op(lanes, VECTOR_EQUAL, vector_op(lanes, VECTOR_MAX, a, b), a);
    Ins *less = greater(lanes, b, a);
    return vector_op(lanes, VECTOR_XOR, less, vector_of_bits(lanes, UINT64_MAX));
}

Ins *vector_compare(Lanes lanes, Condition condition, Ins *a, Ins *b)
{
    switch (condition) {
    case COND_EQ: return vector_op(lanes, VECTOR_EQUAL, a, b);
    case COND_GT: return greater(lanes, a, b);
    case COND_GE: return greater_or_equal(lanes, a, b);
    default: return vector_compare(lanes, ir_swap(condition), b, a);
    }
}

Ins *vector_extreme(Lanes lanes, VectorOp op, Ins *a, Ins *b)
{
    if (arch_has_vector_op(op, lanes.lane))
        return vector_op(lanes, op, a, b);
    return vector_select(lanes, vector_compare(lanes, op == VECTOR_MIN ? COND_LT : COND_GT, a, b), a, b);
}

Ins *vector_shift(Lanes lanes, VectorOp op, Ins *a, Ins *count)
{
    Importer *im = lanes.im;
    lanes = as_signed(lanes);
    count = build_binary(im, IR_AND, IR_I32, count, build_int(im, (int32_t)lane_bits(lanes) - 1), 0);
    if (arch_has_vector_op(op, lanes.lane) || lanes.lane != LANE_I8 || op == VECTOR_SAR)
        return vector_op(lanes, op, a, count);
    /* Bytes are shifted in pairs, and the bits that cross over are cleared. */
    Ins *kept = build_binary(im, op == VECTOR_SHL ? IR_SHL : IR_SHR, IR_I32, build_int(im, UINT8_MAX), count, 0);
    Ins *shifted = vector_op(with_lane(lanes, LANE_I16), op, a, count);
    return vector_op(lanes, VECTOR_AND, shifted, vector_op(lanes, VECTOR_SPLAT, kept, kept));
}

Ins *vector_negate(Lanes lanes, Ins *a)
{
    if (lane_is_float(lanes.lane))
        return vector_op(lanes, VECTOR_XOR, a, sign_bits(lanes));
    return vector_op(lanes, VECTOR_SUB, vector_of_bits(lanes, 0), a);
}

Ins *vector_abs(Lanes lanes, Ins *a)
{
    if (lane_is_float(lanes.lane))
        return vector_op(lanes, VECTOR_AND_NOT, a, sign_bits(lanes));
    return lane_is_unsigned(lanes.lane) ? a : vector_extreme(lanes, VECTOR_MAX, a, vector_negate(lanes, a));
}

Ins *vector_narrow(Lanes lanes, Ins *a, Ins *b)
{
    if (lane_is_float(lanes.lane))
        return NULL;
    Ins *low_halves = vector_of_bits(lanes, UINT64_MAX >> (64 - lane_bits(lanes) / 2));
    a = vector_op(lanes, VECTOR_AND, a, low_halves);
    return vector_op(lanes, VECTOR_PACK, a, vector_op(lanes, VECTOR_AND, b, low_halves));
}

Ins *vector_shuffle(Lanes lanes, Ins *a, Ins *indices)
{
    Lanes numbers = with_lane(lanes, as_signed(lanes).lane + 1), bytes = with_lane(lanes, LANE_U8);
    uint32_t size = lane_bytes(lanes.lane);
    Ins *beyond =
        greater(size == 1 ? as_signed(lanes) : numbers, indices, vector_of_bits(lanes, VECTOR_BYTES / size - 1));
    if (size > 1) {
        /* Each index becomes those of its lane's bytes. */
        uint64_t lane_starts = size == 2 ? 0x0606040402020000 : size == 4 ? 0x0404040400000000 : 0;
        uint64_t ascending = 0x0706050403020100, upper = 0x0808080808080808;
        Jit *jit = lanes.im->jit;
        Ins *spread = vector_op(bytes, VECTOR_PAIR, ir_const(jit, IR_I64, (int64_t)lane_starts),
                                ir_const(jit, IR_I64, (int64_t)(lane_starts + upper)));
        indices = vector_op(numbers, VECTOR_SHL, indices, build_int(lanes.im, __builtin_ctz(size)));
        indices = vector_op(bytes, VECTOR_SHUFFLE, indices, spread);
        indices = vector_op(bytes, VECTOR_OR, indices, vector_of_bits(lanes, ascending));
    }
    return vector_op(bytes, VECTOR_SHUFFLE, a, vector_op(bytes, VECTOR_OR, indices, beyond));
}

/* Neighbours first, which is the order that the class library adds floats in. */
static Ins *sum_of(Lanes lanes, Ins *a, uint32_t first, uint32_t count)
{
    if (count == 1)
        return vector_extract(lanes, a, first);
    Ins *low = sum_of(lanes, a, first, count / 2);
    return build_binary(lanes.im, IR_ADD, low->type, low, sum_of(lanes, a, first + count / 2, count / 2), 0);
}

Ins *vector_sum(Lanes lanes, Ins *a)
{
    return a ? narrow_to_lane(lanes, sum_of(lanes, a, 0, VECTOR_BYTES / lane_bytes(lanes.lane))) : NULL;
}
