/* vm/jit/import/intrinsics_number.c - the methods that are an instruction or two of arithmetic. */
#include "arch/arch.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/convert.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/vector_build.h"

static bool is_float_function(const Expansion *x)
{
    return x->signature->param_count == 1 && ir_is_float(ir_storage_type(x->signature->result->storage));
}

static bool float_operation(Expansion *x)
{
    Ins *a = x->args[0].ins;
    return is_float_function(x) && expand_to(x, build_unary(x->im, x->variant, a->type, a, 0));
}

static bool round_to_integer(Expansion *x)
{
    if (!is_float_function(x) || !arch_has_op(IR_ROUND))
        return false;
    expand_to(x, build(x->im, IR_ROUND, x->args[0].ins->type, 1, &x->args[0].ins));
    x->result.ins->rounding = x->variant;
    return true;
}

static bool reciprocal(Expansion *x)
{
    Ins *a = x->args[0].ins;
    if (x->variant == IR_SQRT)
        a = build_unary(x->im, IR_SQRT, a->type, a, 0);
    return expand_to(x, build_binary(x->im, IR_DIV, a->type, build_float(x->im, a->type, 1), a, 0));
}

static bool fused_multiply_add(Expansion *x)
{
    IrType type = x->args[0].ins->type;
    Lanes one = {x->im, type == IR_F32 ? LANE_F32 : LANE_F64, type};
    Ins *fused = vector_multiply_add(one, x->args[0].ins, x->args[1].ins, x->args[2].ins);
    return fused && expand_to(x, fused);
}

static bool multiply_add(Expansion *x)
{
    if (fused_multiply_add(x))
        return true;
    IrType type = x->args[0].ins->type;
    Ins *product = build_binary(x->im, IR_MUL, type, x->args[0].ins, x->args[1].ins, 0);
    return expand_to(x, build_binary(x->im, IR_ADD, type, product, x->args[2].ins, 0));
}

static bool to_integer(Expansion *x)
{
    ElementType type = x->signature->result->element_type;
    bool is_integer =
        (type >= ELEMENT_TYPE_CHAR && type <= ELEMENT_TYPE_U8) || type == ELEMENT_TYPE_I || type == ELEMENT_TYPE_U;
    return is_integer && expand_to(x, convert_unchecked(x->im, x->args[0].ins, type));
}

static bool is_whole_register(const Type *type)
{
    return type->storage == STORAGE_I32 || type->storage == STORAGE_I64;
}

static bool is_unsigned(const Type *type)
{
    return type->element_type == ELEMENT_TYPE_U4 || type->element_type == ELEMENT_TYPE_U8 ||
           type->element_type == ELEMENT_TYPE_U;
}

/* The variant is the signed condition under which the first argument is chosen. */
static bool choose(Expansion *x)
{
    const Type *type = x->signature->result;
    Condition condition = x->variant + (is_unsigned(type) ? COND_ULT - COND_LT : 0);
    Ins *a = x->args[0].ins, *b = x->args[1].ins;
    return is_whole_register(type) && expand_to(x, build_select(x->im, condition, a, b, a, b));
}

static bool multiply_wide(Expansion *x)
{
    const Signature *signature = x->signature;
    Ins *a = x->args[0].ins, *b = x->args[1].ins;
    if (signature->param_count != 3 || a->type != IR_I64 || b->type != IR_I64 || !arch_has_op(IR_MUL_HIGH))
        return false;
    memory_store_scalar(x->im, memory_indirect(x->im, x->args[2].ins), STORAGE_I64,
                        build_binary(x->im, IR_MUL, IR_I64, a, b, 0));
    return expand_to(x,
                     build_binary(x->im, IR_MUL_HIGH, IR_I64, a, b, is_unsigned(signature->result) ? IR_UNSIGNED : 0));
}

static bool count_bits(Expansion *x)
{
    Ins *a = x->args[0].ins;
    if (!arch_has_op(x->variant))
        return false;
    return expand_to(x, build_convert(x->im, build_unary(x->im, x->variant, a->type, a, 0), IR_I32));
}

static bool logarithm(Expansion *x)
{
    Importer *im = x->im;
    IrType type = x->args[0].ins->type;
    if (!arch_has_op(IR_LEADING_ZEROS))
        return false;
    Ins *at_least_one = build_binary(im, IR_OR, type, x->args[0].ins, ir_const(im->jit, type, 1), 0);
    Ins *zeros = build_convert(im, build_unary(im, IR_LEADING_ZEROS, type, at_least_one, 0), IR_I32);
    return expand_to(x, build_binary(im, IR_XOR, IR_I32, zeros, build_int(im, type == IR_I32 ? 31 : 63), 0));
}

static bool rotate(Expansion *x)
{
    Ins *a = x->args[0].ins, *count = x->args[1].ins;
    if (x->variant == IR_NEG)
        count = build_unary(x->im, IR_NEG, IR_I32, count, 0);
    return expand_to(x, build_binary(x->im, IR_ROTATE_LEFT, a->type, a, count, 0));
}

static bool reverse_bytes(Expansion *x)
{
    Ins *a = x->args[0].ins;
    return is_whole_register(x->signature->result) && expand_to(x, build_unary(x->im, IR_BYTE_SWAP, a->type, a, 0));
}

/* clang-format off */
#define FLOAT_ROWS(type) \
    {type, "Sqrt", float_operation, IR_SQRT, 0}, \
    {type, "Abs", float_operation, IR_ABS, 0}, \
    {type, "Floor", round_to_integer, ROUND_DOWN, 0}, \
    {type, "Ceiling", round_to_integer, ROUND_UP, 0}, \
    {type, "Truncate", round_to_integer, ROUND_TO_ZERO, 0}, \
    {type, "Round", round_to_integer, ROUND_NEAREST_EVEN, 0}, \
    {type, "FusedMultiplyAdd", fused_multiply_add, 0, 0}, \
    {type, "ReciprocalEstimate", reciprocal, 0, 0}, \
    {type, "ReciprocalSqrtEstimate", reciprocal, IR_SQRT, 0}
/* clang-format on */

static const Intrinsic rows[] = {
    FLOAT_ROWS("MathF"),
    FLOAT_ROWS("Math"),
    {"Math", "Min", choose, COND_LE, 0},
    {"Math", "Max", choose, COND_GE, 0},
    {"Math", "BigMul", multiply_wide, 0, 0},
    {"Double", "MultiplyAddEstimate", multiply_add, 0, 0},
    {"Double", "ConvertToIntegerNative", to_integer, 0, 0},
    {"Single", "MultiplyAddEstimate", multiply_add, 0, 0},
    {"Single", "ConvertToIntegerNative", to_integer, 0, 0},
    {"BitOperations", "LeadingZeroCount", count_bits, IR_LEADING_ZEROS, 0},
    {"BitOperations", "TrailingZeroCount", count_bits, IR_TRAILING_ZEROS, 0},
    {"BitOperations", "PopCount", count_bits, IR_POP_COUNT, 0},
    {"BitOperations", "Log2", logarithm, 0, 0},
    {"BitOperations", "RotateLeft", rotate, 0, 0},
    {"BitOperations", "RotateRight", rotate, IR_NEG, 0},
    {"BinaryPrimitives", "ReverseEndianness", reverse_bytes, 0, 0},
};

INTRINSIC_TABLE(number_intrinsics, rows);
