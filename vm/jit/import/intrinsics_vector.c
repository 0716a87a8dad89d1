/* vm/jit/import/intrinsics_vector.c - the portable vector methods of Vector64 to Vector256, and of Vector<T>.
 *
 * All of them have IL that works, much of it in terms of the others, so only the basic ones are expanded. A vector is a
 * struct like any other until a method is applied to it; the optimizer then finds its slot accessed as one value. */
#include "vm/jit/import/arrays.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/vector_build.h"

/* The arguments, loaded. A scalar of the lane's type that stands for a vector has been made one. */
typedef struct {
    Lanes lanes;
    Ins *args[WIDE_VECTOR_BYTES];
    uint32_t count, variant;
    uint32_t size_bytes, result_bytes; /* of the types, which tells a Vector64 from a Vector128 */
} Operands;

static uint32_t count_of_lanes(const Operands *o)
{
    return o->size_bytes / lane_bytes(o->lanes.lane);
}

static bool is_of_halves(const Operands *o)
{
    return o->size_bytes == HALF_VECTOR_BYTES;
}

static Ins *half_of(const Operands *o, Ins *whole, uint32_t half)
{
    Importer *im = o->lanes.im;
    if (whole->type == IR_V256)
        return vector_half(im, whole, half);
    return vector_from_double(im, vector_half_as_double(im, whole, half));
}

/* Makes a vector of `size_bytes` from two that are half as wide. */
static Ins *join(const Operands *o, uint32_t size_bytes, Ins *low, Ins *high)
{
    Importer *im = o->lanes.im;
    if (size_bytes == WIDE_VECTOR_BYTES)
        return vector_pair(im, low, high);
    return vector_insert((Lanes){im, LANE_F64, IR_V128}, low, 1, vector_half_as_double(im, high, 0));
}

enum { ALL = 0x10, ANY = 0x20, CONDITION_MASK = 0xF };

static Ins *operation(Operands *o)
{
    return vector_op(o->lanes, o->variant, o->args[0], o->args[o->count - 1]);
}

/* To the result's width. The variant says which half to take of a wider vector, or whether to repeat a narrower one. */
static Ins *resize(Operands *o)
{
    Ins *a = o->args[0];
    if (o->size_bytes == o->result_bytes)
        return a;
    if (o->size_bytes > o->result_bytes)
        return half_of(o, a, o->variant);
    return join(o, o->result_bytes, a, o->variant ? a : vector_of_bits(o->lanes, 0));
}

static Ins *from_halves(Operands *o)
{
    return join(o, o->result_bytes, o->args[0], o->args[1]);
}

static Ins *with_half(Operands *o)
{
    Ins *kept = half_of(o, o->args[0], !o->variant);
    return join(o, o->result_bytes, o->variant ? kept : o->args[1], o->variant ? o->args[1] : kept);
}

static Ins *constant(Operands *o)
{
    return vector_of_bits(o->lanes, o->variant ? UINT64_MAX : 0);
}

static Ins *count(Operands *o)
{
    return build_int(o->lanes.im, (int32_t)count_of_lanes(o));
}

static Ins *complement(Operands *o)
{
    return vector_op(o->lanes, VECTOR_XOR, o->args[0], vector_of_bits(o->lanes, UINT64_MAX));
}

static Ins *multiply(Operands *o)
{
    return vector_multiply(o->lanes, o->args[0], o->args[1]);
}

static Ins *negate(Operands *o)
{
    return vector_negate(o->lanes, o->args[0]);
}

static Ins *absolute(Operands *o)
{
    return vector_abs(o->lanes, o->args[0]);
}

static Ins *shift(Operands *o)
{
    /* For unsigned lanes, >> is the logical shift. */
    VectorOp op = o->variant == VECTOR_SAR && lane_is_unsigned(o->lanes.lane) ? VECTOR_SHR : o->variant;
    return vector_shift(o->lanes, op, o->args[0], o->args[1]);
}

/* The IL knows what to do about NaN and the two zeros. */
static Ins *extreme(Operands *o)
{
    return lane_is_float(o->lanes.lane) ? NULL : vector_extreme(o->lanes, o->variant, o->args[0], o->args[1]);
}

static Ins *native_extreme(Operands *o)
{
    return vector_extreme(o->lanes, o->variant, o->args[0], o->args[1]);
}

static Ins *choose(Operands *o)
{
    return vector_select(o->lanes, o->args[0], o->args[1], o->args[2]);
}

static Ins *top_bits_of(const Operands *o, Lanes lanes, Ins *vector)
{
    Ins *bits = vector_op(lanes, VECTOR_MASK, vector, vector);
    if (!is_of_halves(o))
        return bits;
    return build_binary(lanes.im, IR_AND, IR_I32, bits, build_int(lanes.im, (1 << lanes_count(lanes) / 2) - 1), 0);
}

static Ins *top_bits(Operands *o)
{
    return top_bits_of(o, o->lanes, o->args[0]);
}

static Ins *compare(Operands *o)
{
    Importer *im = o->lanes.im;
    Condition condition = o->variant & CONDITION_MASK;
    bool differs = condition == COND_NE;
    Ins *lanes = vector_compare(o->lanes, differs ? COND_EQ : condition, o->args[0], o->args[1]);
    if (!lanes || !(o->variant & (ALL | ANY)))
        return lanes;
    Ins *bits = top_bits_of(o, lanes_of(o->lanes, LANE_U8), lanes);
    if (o->variant & ALL || differs)
        return build_compare(im, differs ? COND_NE : COND_EQ, bits,
                             build_int(im, (int32_t)((UINT64_C(1) << o->size_bytes) - 1)));
    return build_compare(im, COND_NE, bits, build_int(im, 0));
}

static Ins *fused_multiply_add(Operands *o)
{
    return vector_multiply_add(o->lanes, o->args[0], o->args[1], o->args[2]);
}

static Ins *estimate_multiply_add(Operands *o)
{
    Ins *fused = fused_multiply_add(o);
    return fused ? fused : vector_op(o->lanes, VECTOR_ADD, multiply(o), o->args[2]);
}

static Ins *to_integers(Operands *o)
{
    return vector_to_integers(o->lanes, o->args[0]);
}

static Ins *widen_upper(Operands *o)
{
    Ins *a = is_of_halves(o)
                 ? vector_op(lanes_of(o->lanes, LANE_I64), VECTOR_SHR, o->args[0], build_int(o->lanes.im, 32))
                 : o->args[0];
    return vector_op(o->lanes, is_of_halves(o) ? VECTOR_WIDEN_LOW : VECTOR_WIDEN_HIGH, a, a);
}

static Ins *narrow(Operands *o)
{
    if (is_of_halves(o))
        o->args[0] = o->args[1] = join(o, VECTOR_BYTES, o->args[0], o->args[1]);
    return vector_narrow(o->lanes, o->args[0], o->args[1]);
}

static Ins *shuffle(Operands *o)
{
    if (is_of_halves(o))
        o->args[0] = join(o, VECTOR_BYTES, o->args[0], vector_of_bits(o->lanes, 0));
    return vector_shuffle(o->lanes, o->args[0], o->args[1], o->variant);
}

static Ins *sum(Operands *o)
{
    return vector_sum(o->lanes, o->count == 1 ? o->args[0] : multiply(o), o->size_bytes);
}

static Ins *round_lanes(Operands *o)
{
    Ins *rounded = vector_op(o->lanes, VECTOR_ROUND, o->args[0], o->args[0]);
    if (rounded)
        rounded->immediate = (uint8_t)o->variant;
    return rounded;
}

static bool names_a_lane(const Operands *o, const Ins *index)
{
    return index->op == IR_CONST && (uint64_t)index->value < count_of_lanes(o);
}

static Ins *element(Operands *o)
{
    const Ins *index = o->count > 1 ? o->args[1] : build_int(o->lanes.im, 0);
    return names_a_lane(o, index) ? vector_extract(o->lanes, o->args[0], (uint32_t)index->value) : NULL;
}

static Ins *with_element(Operands *o)
{
    const Ins *index = o->args[1];
    return names_a_lane(o, index) ? vector_insert(o->lanes, o->args[0], (uint32_t)index->value, o->args[2]) : NULL;
}

static Ins *from_elements(Operands *o)
{
    return vector_of_elements(o->lanes, o->args, o->count);
}

static Ins *indices(Operands *o)
{
    Importer *im = o->lanes.im;
    IrType type = lane_type(o->lanes.lane);
    for (o->count = 0; o->count < count_of_lanes(o); o->count++)
        o->args[o->count] = ir_is_float(type) ? build_float(im, type, o->count) : ir_const(im->jit, type, o->count);
    return from_elements(o);
}

/* A method's parameters are spelled with v for a vector, or a scalar to make one of; V for a vector alone; s for a
 * scalar of the lane's type; i for an int; and * for a scalar for each lane. */
typedef struct {
    char name[28], parameters[4];
    uint8_t variant;
    Ins *(*expand)(Operands *o);
} VectorMethod;

/* clang-format off */
#define COMPARISONS(name, condition) \
    {name, "vv", condition, compare}, \
    {name "All", "vv", (condition) | ALL, compare}, \
    {name "Any", "vv", (condition) | ANY, compare}
#define OPERATOR(symbol, name, parameters, variant, expand) \
    {"op_" symbol, parameters, variant, expand}, {name, parameters, variant, expand}

static const VectorMethod methods[] = {
    {"get_Count", "", 0, count},
    {"get_ElementCount", "", 0, count},
    {"get_Zero", "", false, constant},
    {"get_AllBitsSet", "", true, constant},
    {"get_Indices", "", 0, indices},
    {"Create", "v", true, resize},
    {"Create", "*", 0, from_elements},
    {"Create", "VV", 0, from_halves},
    {"GetLower", "V", 0, resize},
    {"GetUpper", "V", 1, resize},
    {"WithLower", "VV", 0, with_half},
    {"WithUpper", "VV", 1, with_half},
    {"ToVector128", "V", false, resize},
    {"ToVector128Unsafe", "V", false, resize},
    {"ToVector256", "V", false, resize},
    {"ToVector256Unsafe", "V", false, resize},
    {"CreateScalar", "s", 0, from_elements},
    {"CreateScalarUnsafe", "s", VECTOR_FIRST, operation},
    {"ToScalar", "v", 0, element},
    {"GetElement", "vi", 0, element},
    {"WithElement", "vis", 0, with_element},
    {"ExtractMostSignificantBits", "v", 0, top_bits},
    OPERATOR("Addition", "Add", "vv", VECTOR_ADD, operation),
    OPERATOR("Subtraction", "Subtract", "vv", VECTOR_SUB, operation),
    OPERATOR("Multiply", "Multiply", "vv", 0, multiply),
    OPERATOR("Division", "Divide", "vv", VECTOR_DIV, operation),
    OPERATOR("BitwiseAnd", "BitwiseAnd", "vv", VECTOR_AND, operation),
    OPERATOR("BitwiseOr", "BitwiseOr", "vv", VECTOR_OR, operation),
    OPERATOR("ExclusiveOr", "Xor", "vv", VECTOR_XOR, operation),
    OPERATOR("OnesComplement", "OnesComplement", "v", 0, complement),
    OPERATOR("UnaryNegation", "Negate", "v", 0, negate),
    OPERATOR("LeftShift", "ShiftLeft", "vi", VECTOR_SHL, shift),
    OPERATOR("RightShift", "ShiftRightArithmetic", "vi", VECTOR_SAR, shift),
    OPERATOR("UnsignedRightShift", "ShiftRightLogical", "vi", VECTOR_SHR, shift),
    {"op_Equality", "vv", COND_EQ | ALL, compare},
    {"op_Inequality", "vv", COND_NE | ANY, compare},
    COMPARISONS("Equals", COND_EQ),
    COMPARISONS("GreaterThan", COND_GT),
    COMPARISONS("GreaterThanOrEqual", COND_GE),
    COMPARISONS("LessThan", COND_LT),
    COMPARISONS("LessThanOrEqual", COND_LE),
    {"AndNot", "vv", VECTOR_AND_NOT, operation},
    {"ConditionalSelect", "vvv", 0, choose},
    {"FusedMultiplyAdd", "vvv", 0, fused_multiply_add},
    {"MultiplyAddEstimate", "vvv", 0, estimate_multiply_add},
    {"AddSaturate", "vv", VECTOR_ADD_SATURATING, operation},
    {"SubtractSaturate", "vv", VECTOR_SUB_SATURATING, operation},
    {"Min", "vv", VECTOR_MIN, extreme},
    {"Max", "vv", VECTOR_MAX, extreme},
    {"MinNative", "vv", VECTOR_MIN, native_extreme},
    {"MaxNative", "vv", VECTOR_MAX, native_extreme},
    {"Abs", "v", 0, absolute},
    {"Sqrt", "v", VECTOR_SQRT, operation},
    {"SquareRoot", "v", VECTOR_SQRT, operation},
    {"Floor", "v", ROUND_DOWN, round_lanes},
    {"Ceiling", "v", ROUND_UP, round_lanes},
    {"Truncate", "v", ROUND_TO_ZERO, round_lanes},
    {"Round", "v", ROUND_NEAREST_EVEN, round_lanes},
    {"ConvertToSingle", "v", VECTOR_INT_TO_FLOAT, operation},
    {"ConvertToInt32", "v", 0, to_integers},
    {"ConvertToInt32Native", "v", VECTOR_FLOAT_TO_INT, operation},
    {"WidenLower", "v", VECTOR_WIDEN_LOW, operation},
    {"WidenUpper", "v", 0, widen_upper},
    {"Narrow", "vv", 0, narrow},
    {"Shuffle", "vv", false, shuffle},
    {"ShuffleNative", "vv", true, shuffle},
    {"Sum", "v", 0, sum},
    {"Dot", "vv", 0, sum},
};
/* clang-format on */

static const VectorMethod reinterpretation = {"As", "V", 0, resize};

static bool is_vector(const Type *type)
{
    return vector_type_of(type) != IR_VOID;
}

/* False for an element type that vectors do not take, whose methods throw. */
static bool lane_of(const Type *vector, Lane *lane)
{
    return lane_of_element(vector->args->items[0], lane);
}

/* The vector type that says what the lanes are: the first parameter's, or the result's, or the method's owner. */
static Type *subject_of(Expansion *x)
{
    for (uint32_t i = 0; i < x->signature->param_count; i++)
        if (is_vector(x->signature->params[i]))
            return x->signature->params[i];
    Type *owner = x->method->owner;
    if (is_vector(x->signature->result))
        return x->signature->result;
    return owner->args && type_load_value(owner, x->im->err) && is_vector(owner) ? owner : NULL;
}

static bool fits(const VectorMethod *method, const Signature *signature, const Type *scalar_type, uint32_t lane_count)
{
    bool is_per_lane = method->parameters[0] == '*';
    if (signature->param_count != (is_per_lane ? lane_count : strlen(method->parameters)))
        return false;
    for (uint32_t i = 0; i < signature->param_count; i++) {
        const Type *type = signature->params[i];
        char wanted = method->parameters[is_per_lane ? 0 : i];
        if (is_vector(type) ? wanted != 'v' && wanted != 'V'
            : wanted == 'i' ? type->element_type != ELEMENT_TYPE_I4
                            : wanted == 'V' || type != scalar_type)
            return false;
    }
    return true;
}

static const VectorMethod *find_method(Expansion *x, const Type *scalar_type, uint32_t lane_count)
{
    /* An explicit implementation of ISimdVector means what the method of its last name does. */
    const char *name = method_name(x->method), *dot = strrchr(name, '.');
    name = dot ? dot + 1 : name;
    if (strncmp(name, "As", 2) == 0 && is_vector(x->signature->result))
        return fits(&reinterpretation, x->signature, NULL, lane_count) ? &reinterpretation : NULL;
    for (const VectorMethod *method = methods; method < methods + COUNT_OF(methods); method++)
        if (method->name[0] == name[0] && string_equals(method->name, name) &&
            fits(method, x->signature, scalar_type, lane_count))
            return method;
    return NULL;
}

static void load_operands(Expansion *x, const VectorMethod *method, Operands *o)
{
    for (uint32_t i = 0; i < o->count; i++) {
        Ins *arg = x->args[i].ins;
        if (x->args[i].kind == VALUE_STRUCT)
            arg = vector_of_struct(x->im, x->args[i]);
        else if (method->parameters[0] != '*' && method->parameters[i] == 'v')
            arg = vector_op(o->lanes, VECTOR_SPLAT, arg, arg);
        o->args[i] = arg;
    }
}

static bool expand_vector_method(Expansion *x)
{
    const Signature *signature = x->signature;
    Type *subject = signature->has_this ? NULL : subject_of(x), *result_type = signature->result;
    if (!subject)
        return false;
    Operands o = {.lanes = {.im = x->im, .type = vector_type_of(subject)},
                  .count = signature->param_count,
                  .size_bytes = subject->value_size,
                  .result_bytes = result_type->value_size};
    Lane result_lane;
    bool gives_struct = result_type->storage == STORAGE_STRUCT;
    if (!lane_of(subject, &o.lanes.lane) ||
        (gives_struct && (!is_vector(result_type) || !lane_of(result_type, &result_lane))))
        return false;
    const VectorMethod *method = find_method(x, subject->args->items[0], count_of_lanes(&o));
    if (!method)
        return false;
    o.variant = method->variant;
    load_operands(x, method, &o);
    Ins *result = method->expand(&o);
    if (!result)
        return false;
    x->result = gives_struct ? vector_as_struct(x->im, result, result_type) : scalar(result);
    return true;
}

static bool is_accelerated(Expansion *x)
{
    return expand_to_int(x, x->variant >= NARROWEST_VECTOR_BYTES && x->variant <= arch_vector_bytes());
}

static bool is_element_supported(Expansion *x)
{
    Lane lane;
    return expand_to_int(x, lane_of(x->method->owner, &lane));
}

/* LoadUnsafe and StoreUnsafe, whose IL would do: expanding them spares start-up four compilations each. */
static bool access_memory(Expansion *x)
{
    const Signature *signature = x->signature;
    uint32_t first = x->variant == IR_STORE;
    Type *type = first ? signature->params[0] : signature->result;
    Lane lane;
    if (!is_vector(type) || !lane_of(type, &lane))
        return false;
    Memory memory = memory_indirect(x->im, x->args[first].ins);
    if (signature->param_count > first + 1)
        memory = arrays_index(x->im, memory.base, 0, x->args[first + 1].ins, lane_bytes(lane));
    memory.flags = IR_MAY_FAULT | IR_UNALIGNED;
    if (first)
        memory_store(x->im, memory, type, x->args[0]);
    else
        x->result = memory_load(x->im, memory, type);
    return true;
}

/* clang-format off */
#define VECTOR_ROWS(type, least_bytes) \
    {type, "get_IsHardwareAccelerated", is_accelerated, least_bytes, 0}, \
    {type, "LoadUnsafe", access_memory, IR_LOAD, 0}, \
    {type, "StoreUnsafe", access_memory, IR_STORE, 0}, \
    {type, "Load", access_memory, IR_LOAD, 0}, \
    {type, "Store", access_memory, IR_STORE, 0}, \
    {type, NULL, expand_vector_method, 0, 0}, \
    {type "`1", "get_IsSupported", is_element_supported, 0, 0}, \
    {type "`1", NULL, expand_vector_method, 0, 0}
/* clang-format on */

static const Intrinsic rows[] = {
    VECTOR_ROWS("Vector64", HALF_VECTOR_BYTES),
    VECTOR_ROWS("Vector128", VECTOR_BYTES),
    VECTOR_ROWS("Vector256", WIDE_VECTOR_BYTES),
    VECTOR_ROWS("Vector", VECTOR_BYTES),
    {"Vector512", "get_IsHardwareAccelerated", intrinsic_constant, false, 0},
};

INTRINSIC_TABLE(vector_intrinsics, rows);
