/* vm/jit/import/vector_build.c - vector arithmetic, composed from the operations that the back end has. */
#include "vm/jit/import/vector_build.h"
#include "vm/jit/import/build.h"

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

static bool is_half(const Type *type)
{
    return type->value_size == HALF_VECTOR_BYTES;
}

IrType vector_type_of(const Type *type)
{
    if (NARROWEST_VECTOR_BYTES > (uint32_t)HALF_VECTOR_BYTES || !is_half(type))
        return memory_vector_type(type);
    bool is_vector = type->args && type->module == corelib && string_equals(type_name(type), "Vector64`1");
    return is_vector && arch_vector_bytes() ? IR_V128 : IR_VOID;
}

Ins *vector_half_as_double(Importer *im, Ins *vector, uint32_t half)
{
    return vector_extract((Lanes){im, LANE_F64, IR_V128}, vector, half);
}

Ins *vector_from_double(Importer *im, Ins *low_half)
{
    if (low_half->op == IR_VECTOR && low_half->vector_op == VECTOR_EXTRACT && low_half->immediate == 0)
        return low_half->args[0];
    return vector_op((Lanes){im, LANE_F64, IR_V128}, VECTOR_FIRST, low_half, low_half);
}

static Storage storage_of_vector(const Type *type)
{
    return is_half(type) ? STORAGE_F64 : ir_type_storage(memory_vector_type(type));
}

Ins *vector_load(Importer *im, Memory memory, const Type *type)
{
    Ins *value = memory_load_scalar(im, memory, storage_of_vector(type));
    return is_half(type) ? vector_from_double(im, value) : value;
}

void vector_store(Importer *im, Memory memory, const Type *type, Ins *vector)
{
    memory_store_scalar(im, memory, storage_of_vector(type),
                        is_half(type) ? vector_half_as_double(im, vector, 0) : vector);
}

Value vector_as_struct(Importer *im, Ins *vector, Type *type)
{
    Ins *temporary = memory_new_temporary(im, type);
    vector_store(im, memory_at(temporary, 0, 0), type, vector);
    return (Value){.kind = VALUE_STRUCT, .ins = temporary, .type = type};
}

/* A method's last argument has often just been stored, and is then not loaded back. */
Ins *vector_of_struct(Importer *im, Value value)
{
    Storage storage = storage_of_vector(value.type);
    const Ins *last = im->builder->block->last;
    while (last && last->op == IR_LOAD && last->args[0]->op == IR_SLOT_ADDRESS)
        last = last->previous;
    bool is_stored = last && last->op == IR_STORE && last->storage == storage && last->arg_count == 2 &&
                     last->args[1] == value.ins && last->offset == 0;
    if (!is_stored)
        return vector_load(im, memory_at(value.ins, 0, 0), value.type);
    return is_half(value.type) ? vector_from_double(im, last->args[0]) : last->args[0];
}

static Lanes halved(Lanes lanes)
{
    return (Lanes){lanes.im, lanes.lane, IR_V128};
}

static uint32_t lane_bits(Lanes lanes)
{
    return 8 * lane_bytes(lanes.lane);
}

static bool takes_one_operand(VectorOp op)
{
    return op == VECTOR_SPLAT || op == VECTOR_FIRST || op == VECTOR_HALF || op == VECTOR_EXTRACT || op == VECTOR_MASK ||
           op == VECTOR_SQRT || op == VECTOR_WIDEN_LOW || op == VECTOR_WIDEN_HIGH || op == VECTOR_INT_TO_FLOAT ||
           op == VECTOR_FLOAT_TO_INT || op == VECTOR_ROUND;
}

static Ins *build_vector(Lanes lanes, VectorOp op, uint32_t count, Ins **operands)
{
    IrType type = op == VECTOR_EXTRACT ? lane_type(lanes.lane) : op == VECTOR_MASK ? IR_I32 : lanes.type;
    Ins *ins = build(lanes.im, IR_VECTOR, type, count, operands);
    ins->vector_op = op;
    ins->lane = (uint8_t)lanes.lane;
    return ins;
}

Ins *vector_op(Lanes lanes, VectorOp op, Ins *a, Ins *b)
{
    if (!a || !b || !arch_has_vector_op(op, lanes.lane))
        return NULL;
    return build_vector(lanes, op, takes_one_operand(op) ? 1 : 2, (Ins *[]){a, b});
}

static Ins *at_position(Ins *ins, uint32_t position)
{
    ins->immediate = (uint8_t)position;
    return ins;
}

Ins *vector_pair(Importer *im, Ins *low, Ins *high)
{
    return vector_op((Lanes){im, LANE_I64, low->type == IR_V128 ? IR_V256 : IR_V128}, VECTOR_PAIR, low, high);
}

Ins *vector_half(Importer *im, Ins *wide, uint32_t half)
{
    return at_position(vector_op((Lanes){im, LANE_I64, IR_V128}, VECTOR_HALF, wide, wide), half);
}

static Ins *of_constants(Importer *im, uint64_t low, uint64_t high)
{
    if (!(low | high))
        return ir_const(im->jit, IR_V128, 0);
    return vector_pair(im, ir_const(im->jit, IR_I64, (int64_t)low), ir_const(im->jit, IR_I64, (int64_t)high));
}

Ins *vector_of_bits(Lanes lanes, uint64_t bits)
{
    if (!bits)
        return ir_const(lanes.im->jit, lanes.type, 0);
    lanes = lanes_as_signed(lanes);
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
    uint32_t in_half = lanes_count(halved(lanes));
    if (vector->type == IR_V256)
        vector = vector_half(lanes.im, vector, index / in_half);
    Ins *lane = at_position(vector_op(lanes, VECTOR_EXTRACT, vector, vector), index % in_half);
    return lane_is_unsigned(lanes.lane) ? lane : narrow_to_lane(lanes, lane);
}

Ins *vector_insert(Lanes lanes, Ins *vector, uint32_t index, Ins *element)
{
    if (lanes.type == IR_V128)
        return at_position(vector_op(lanes, VECTOR_INSERT, vector, element), index);
    uint32_t in_half = lanes_count(halved(lanes));
    Ins *halves[] = {vector_half(lanes.im, vector, 0), vector_half(lanes.im, vector, 1)};
    halves[index / in_half] = vector_insert(halved(lanes), halves[index / in_half], index % in_half, element);
    return vector_pair(lanes.im, halves[0], halves[1]);
}

/* The constants among them make a vector, and the others are put into that. */
static Ins *half_of_elements(Lanes lanes, Ins *const *elements, uint32_t count)
{
    if (count == 2 && elements[0]->type == IR_I64)
        return vector_pair(lanes.im, elements[0], elements[1]);
    uint64_t words[2] = {0};
    uint32_t bits = lane_bits(lanes), unknown = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (elements[i]->op == IR_CONST)
            words[i * bits / 64] |= ((uint64_t)elements[i]->value & UINT64_MAX >> (64 - bits)) << i * bits % 64;
        else
            unknown++;
    }
    bool replaces_all = unknown == lanes_count(lanes);
    Ins *vector = replaces_all ? vector_op(lanes, VECTOR_FIRST, elements[0], elements[0])
                               : of_constants(lanes.im, words[0], words[1]);
    for (uint32_t i = replaces_all; i < count; i++)
        if (elements[i]->op != IR_CONST)
            vector = vector_insert(lanes, vector, i, elements[i]);
    return vector;
}

Ins *vector_of_elements(Lanes lanes, Ins *const *elements, uint32_t count)
{
    uint32_t in_low = MIN(count, lanes_count(halved(lanes)));
    Ins *low = half_of_elements(halved(lanes), elements, in_low);
    if (lanes.type == IR_V128)
        return low;
    return vector_pair(lanes.im, low, half_of_elements(halved(lanes), elements + in_low, count - in_low));
}

Ins *vector_multiply_add(Lanes lanes, Ins *a, Ins *b, Ins *c)
{
    bool is_there = arch_has_vector_op(VECTOR_MULTIPLY_ADD, lanes.lane);
    return is_there ? build_vector(lanes, VECTOR_MULTIPLY_ADD, ARGS(a, b, c)) : NULL;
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
    return vector_op(lanes_as_signed(lanes), VECTOR_GREATER, a, vector_op(lanes, VECTOR_XOR, b, signs));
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
    lanes = lanes_as_signed(lanes);
    count = build_binary(im, IR_AND, IR_I32, count, build_int(im, (int32_t)lane_bits(lanes) - 1), 0);
    if (arch_has_vector_op(op, lanes.lane))
        return vector_op(lanes, op, a, count);
    if (op == VECTOR_SAR) {
        Ins *signs = vector_shift(lanes, VECTOR_SHR, sign_bits(lanes), count);
        Ins *flipped = vector_op(lanes, VECTOR_XOR, vector_shift(lanes, VECTOR_SHR, a, count), signs);
        return vector_op(lanes, VECTOR_SUB, flipped, signs);
    }
    if (lanes.lane != LANE_I8)
        return NULL;
    /* Bytes are shifted in pairs, and the bits that cross over are cleared. */
    Ins *kept = build_binary(im, op == VECTOR_SHL ? IR_SHL : IR_SHR, IR_I32, build_int(im, UINT8_MAX), count, 0);
    Ins *shifted = vector_op(lanes_of(lanes, LANE_I16), op, a, count);
    return vector_op(lanes, VECTOR_AND, shifted, vector_op(lanes, VECTOR_SPLAT, kept, kept));
}

/* The even bytes, then the odd, as the low bytes of 16-bit lanes. */
static Ins *multiply_bytes(Lanes pairs, Ins *a, Ins *b)
{
    Ins *low_bytes = vector_of_bits(pairs, UINT8_MAX);
    Ins *even = vector_op(pairs, VECTOR_AND, vector_op(pairs, VECTOR_MUL, a, b), low_bytes);
    a = vector_op(pairs, VECTOR_SHR, a, build_int(pairs.im, 8));
    return vector_op(pairs, VECTOR_OR, even,
                     vector_op(pairs, VECTOR_MUL, a, vector_op(pairs, VECTOR_AND_NOT, b, low_bytes)));
}

/* Long multiplication, in digits of 32 bits. */
static Ins *multiply_words(Lanes words, Ins *a, Ins *b)
{
    Ins *digit = build_int(words.im, 32);
    Ins *crossed = vector_op(words, VECTOR_MUL_LOW_HALVES, vector_op(words, VECTOR_SHR, a, digit), b);
    Ins *other = vector_op(words, VECTOR_MUL_LOW_HALVES, vector_op(words, VECTOR_SHR, b, digit), a);
    Ins *high = vector_op(words, VECTOR_SHL, vector_op(words, VECTOR_ADD, crossed, other), digit);
    return vector_op(words, VECTOR_ADD, high, vector_op(words, VECTOR_MUL_LOW_HALVES, a, b));
}

Ins *vector_multiply(Lanes lanes, Ins *a, Ins *b)
{
    if (arch_has_vector_op(VECTOR_MUL, lanes.lane))
        return vector_op(lanes, VECTOR_MUL, a, b);
    if (lane_bits(lanes) == 8)
        return multiply_bytes(lanes_of(lanes, LANE_U16), a, b);
    return lane_type(lanes.lane) == IR_I64 ? multiply_words(lanes, a, b) : NULL;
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

/* The instruction gives the least integer for any overflow. Complementing that where the operand was too great gives
 * the greatest. */
Ins *vector_to_integers(Lanes lanes, Ins *a)
{
    Ins *limit = vector_of_bits(
        lanes, (uint64_t)build_float(lanes.im, lane_type(lanes.lane), (double)(1ULL << (lane_bits(lanes) - 1)))->value);
    Ins *numbers = vector_op(lanes, VECTOR_AND, a, vector_op(lanes, VECTOR_EQUAL, a, a));
    Ins *integers = vector_op(lanes, VECTOR_FLOAT_TO_INT, numbers, numbers);
    return vector_op(lanes, VECTOR_XOR, integers, greater_or_equal(lanes, a, limit));
}

Ins *vector_narrow(Lanes lanes, Ins *a, Ins *b)
{
    if (lane_is_float(lanes.lane))
        return vector_op(lanes, VECTOR_PACK, a, b);
    Ins *low_halves = vector_of_bits(lanes, UINT64_MAX >> (64 - lane_bits(lanes) / 2));
    a = vector_op(lanes, VECTOR_AND, a, low_halves);
    return vector_op(lanes, VECTOR_PACK, a, vector_op(lanes, VECTOR_AND, b, low_halves));
}

/* Each index becomes those of its lane's bytes. */
static Ins *indices_of_bytes(Lanes numbers, Ins *indices)
{
    uint32_t size = lane_bytes(numbers.lane);
    uint64_t lane_starts = size == 2 ? 0x0606040402020000 : size == 4 ? 0x0404040400000000 : 0;
    uint64_t ascending = 0x0706050403020100, upper = 0x0808080808080808;
    Lanes bytes = lanes_of(numbers, LANE_U8);
    Ins *spread = of_constants(numbers.im, lane_starts, lane_starts + upper);
    if (numbers.type == IR_V256)
        spread = vector_pair(numbers.im, spread, spread);
    indices = vector_op(numbers, VECTOR_SHL, indices, build_int(numbers.im, __builtin_ctz(size)));
    indices = vector_op(bytes, VECTOR_SHUFFLE, indices, spread);
    return vector_op(bytes, VECTOR_OR, indices, vector_of_bits(numbers, ascending));
}

static Ins *shuffle_bytes(Lanes bytes, Ins *a, Ins *indices)
{
    if (bytes.type == IR_V128)
        return vector_op(bytes, VECTOR_SHUFFLE, a, indices);
    Ins *from_half[2];
    for (uint32_t i = 0; i < COUNT_OF(from_half); i++) {
        Ins *half = vector_half(bytes.im, a, i);
        from_half[i] = vector_op(bytes, VECTOR_SHUFFLE, vector_pair(bytes.im, half, half), indices);
    }
    Ins *is_high = greater(bytes, indices, vector_of_bits(bytes, VECTOR_BYTES - 1));
    return vector_select(bytes, is_high, from_half[1], from_half[0]);
}

/* False unless the vector is made of constant halves. */
static bool read_constant(const Ins *value, uint8_t *bytes)
{
    uint32_t size = ir_type_bytes(value->type);
    if (value->op == IR_CONST) {
        memcpy(memset(bytes, 0, size), &value->value, sizeof value->value);
        return true;
    }
    return value->op == IR_VECTOR && value->vector_op == VECTOR_PAIR && read_constant(value->args[0], bytes) &&
           read_constant(value->args[1], bytes + size / 2);
}

/* One shuffle of bytes, if the indices are constants and none reaches into the other half. */
static Ins *shuffle_by_constants(Lanes lanes, Ins *a, const Ins *indices)
{
    uint8_t numbers[WIDE_VECTOR_BYTES];
    if (!read_constant(indices, numbers))
        return NULL;
    Ins *sources[WIDE_VECTOR_BYTES];
    uint32_t size = lane_bytes(lanes.lane), total = ir_type_bytes(lanes.type);
    for (uint32_t i = 0; i < total; i++) {
        uint64_t index = 0;
        memcpy(&index, numbers + i - i % size, size);
        int32_t source = index < lanes_count(lanes) ? (int32_t)(index * size + i % size) : -1;
        if (source >= 0 && (uint32_t)source / VECTOR_BYTES != i / VECTOR_BYTES)
            return NULL;
        sources[i] = build_int(lanes.im, source);
    }
    Lanes bytes = lanes_of(lanes, LANE_U8);
    return vector_op(bytes, VECTOR_SHUFFLE, a, vector_of_elements(bytes, sources, total));
}

Ins *vector_shuffle(Lanes lanes, Ins *a, Ins *indices, bool is_native)
{
    Ins *shuffled = shuffle_by_constants(lanes, a, indices);
    if (shuffled)
        return shuffled;
    Lanes numbers = lanes_of(lanes, lanes_as_signed(lanes).lane + 1), bytes = lanes_of(lanes, LANE_I8);
    bool is_of_bytes = lane_bytes(lanes.lane) == 1;
    Ins *beyond = greater(is_of_bytes ? bytes : numbers, indices, vector_of_bits(lanes, lanes_count(lanes) - 1));
    if (lanes.type == IR_V256 && arch_has_vector_op(VECTOR_PERMUTE, lanes.lane)) {
        shuffled = vector_op(lanes, VECTOR_PERMUTE, a, indices);
        return is_native ? shuffled : vector_op(lanes, VECTOR_AND_NOT, shuffled, beyond);
    }
    indices = is_of_bytes ? indices : indices_of_bytes(numbers, indices);
    indices = is_native ? indices : vector_op(bytes, VECTOR_OR, indices, beyond);
    return indices ? shuffle_bytes(bytes, a, indices) : NULL;
}

/* Of the first lanes of `count` 64-bit words. */
static Ins *sum_of(Lanes lanes, Ins *a, uint32_t first, uint32_t count)
{
    if (count == 1)
        return vector_extract(lanes, a, first * 64 / lane_bits(lanes));
    Ins *low = sum_of(lanes, a, first, count / 2);
    return build_binary(lanes.im, IR_ADD, low->type, low, sum_of(lanes, a, first + count / 2, count / 2), 0);
}

/* Neighbours first, which is the order that the class library adds floats in. */
Ins *vector_sum(Lanes lanes, Ins *a, uint32_t size_bytes)
{
    if (a && lanes.type == IR_V256 && !lane_is_float(lanes.lane)) {
        lanes = halved(lanes);
        Ins *low = vector_half(lanes.im, a, 0);
        a = vector_op(lanes, VECTOR_ADD, low, vector_half(lanes.im, a, 1));
    }
    Lanes words = lanes_of(lanes, LANE_I64);
    for (int32_t bits = (int32_t)lane_bits(lanes); bits < 64; bits *= 2)
        a = vector_op(lanes, VECTOR_ADD, a, vector_op(words, VECTOR_SHR, a, build_int(lanes.im, bits)));
    return a ? narrow_to_lane(lanes, sum_of(lanes, a, 0, MIN(lanes_count(words), size_bytes / sizeof(uint64_t))))
             : NULL;
}
