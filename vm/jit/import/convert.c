/* vm/jit/import/convert.c - the conv instructions. From floating point, an unchecked conversion saturates. */
#include "vm/jit/import/convert.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/instructions.h"
#include "vm/jit/import/values.h"

typedef struct {
    uint8_t bits;
    bool is_signed;
} IntegerType;

static IntegerType integer_type(ElementType type)
{
    if (type == ELEMENT_TYPE_I || type == ELEMENT_TYPE_U)
        return (IntegerType){8 * POINTER_SIZE, type == ELEMENT_TYPE_I};
    if (type == ELEMENT_TYPE_CHAR)
        type = ELEMENT_TYPE_U2;
    uint32_t index = type - ELEMENT_TYPE_I1;
    return (IntegerType){(uint8_t)(8 << index / 2), index % 2 == 0};
}

static uint64_t highest_of(IntegerType type)
{
    return UINT64_MAX >> (64 - type.bits + type.is_signed);
}

static int64_t lowest_of(IntegerType type)
{
    return type.is_signed ? -(int64_t)highest_of(type) - 1 : 0;
}

static Ins *resize(Importer *im, Ins *value, IntegerType to, bool zero_extend)
{
    if (to.bits == 64)
        return value->type == IR_I64 ? value : build_unary(im, IR_WIDEN, IR_I64, value, zero_extend ? IR_UNSIGNED : 0);
    value = build_convert(im, value, IR_I32);
    Storage storage = to.bits == 8 ? STORAGE_U8 : STORAGE_U16;
    return to.bits == 32 ? value : build_narrow(im, value, storage - to.is_signed);
}

static Ins *from_float(Importer *im, Ins *value, IntegerType to)
{
    if (to.is_signed || to.bits < 32)
        return resize(im, build_unary(im, IR_FLOAT_TO_INT, to.bits == 64 ? IR_I64 : IR_I32, value, 0), to, false);
    if (to.bits == 64)
        return build_helper(im, HELPER_F64_TO_U64, IR_I64, ARGS(build_convert(im, value, IR_F64)));
    Ins *wide = build_unary(im, IR_FLOAT_TO_INT, IR_I64, value, 0);
    Ins *zero = ir_const(im->jit, IR_I64, 0), *highest = ir_const(im->jit, IR_I64, UINT32_MAX);
    wide = build_select(im, COND_LT, wide, zero, zero, wide);
    return build_convert(im, build_select(im, COND_GT, wide, highest, highest, wide), IR_I32);
}

Ins *convert_unchecked(Importer *im, Ins *value, ElementType type)
{
    if (ir_is_gc(value->type))
        value = build_convert(im, value, IR_WORD);
    if (type == ELEMENT_TYPE_R4 || type == ELEMENT_TYPE_R8) {
        IrType to = type == ELEMENT_TYPE_R4 ? IR_F32 : IR_F64;
        return ir_is_float(value->type) ? build_convert(im, value, to) : build_unary(im, IR_INT_TO_FLOAT, to, value, 0);
    }
    IntegerType to = integer_type(type);
    return ir_is_float(value->type) ? from_float(im, value, to) : resize(im, value, to, !to.is_signed);
}

static Ins *checked_from_float(Importer *im, Ins *value, IntegerType to)
{
    value = build_convert(im, value, IR_F64);
    /* Just below the lowest 64-bit integer, doubles are further than 1 apart. */
    bool coarse = to.bits == 64 && to.is_signed;
    double lowest = (double)lowest_of(to), limit = 2.0 * (double)((highest_of(to) >> 1) + 1);
    build_check(im, coarse ? COND_ULT : COND_ULE, value, build_float(im, IR_F64, coarse ? lowest : lowest - 1),
                ERR_OVERFLOW);
    build_check(im, COND_UGE, value, build_float(im, IR_F64, limit), ERR_OVERFLOW);
    return from_float(im, value, to);
}

static Ins *convert_checked(Importer *im, Ins *value, IntegerType to, bool from_unsigned)
{
    if (ir_is_float(value->type))
        return checked_from_float(im, value, to);
    if (ir_is_gc(value->type))
        value = build_convert(im, value, IR_WORD);
    IntegerType from = {value->type == IR_I32 ? 32 : 64, !from_unsigned};
    if (lowest_of(from) < lowest_of(to))
        build_check(im, COND_LT, value, ir_const(im->jit, value->type, lowest_of(to)), ERR_OVERFLOW);
    if (highest_of(from) > highest_of(to))
        build_check(im, from_unsigned ? COND_UGT : COND_GT, value,
                    ir_const(im->jit, value->type, (int64_t)highest_of(to)), ERR_OVERFLOW);
    return resize(im, value, to, from_unsigned || !to.is_signed);
}

static Ins *from_unsigned_to_float(Importer *im, Ins *value)
{
    if (ir_is_float(value->type))
        return value;
    /* Going through a double would round twice. */
    IrType to = import_next_is(im, CIL_CONV_R4) ? IR_F32 : IR_F64;
    if (ir_is_gc(value->type))
        value = build_convert(im, value, IR_WORD);
    if (value->type == IR_I32)
        return build_unary(im, IR_INT_TO_FLOAT, to, build_unary(im, IR_WIDEN, IR_I64, value, IR_UNSIGNED), 0);
    return build_helper(im, to == IR_F32 ? HELPER_U64_TO_F32 : HELPER_U64_TO_F64, to, 1, &value);
}

static ElementType target_of(Opcode op)
{
    static const uint8_t plain[] = {ELEMENT_TYPE_I1, ELEMENT_TYPE_I2, ELEMENT_TYPE_I4, ELEMENT_TYPE_I8,
                                    ELEMENT_TYPE_R4, ELEMENT_TYPE_R8, ELEMENT_TYPE_U4, ELEMENT_TYPE_U8};
    static const uint8_t from_unsigned[] = {ELEMENT_TYPE_I1, ELEMENT_TYPE_I2, ELEMENT_TYPE_I4, ELEMENT_TYPE_I8,
                                            ELEMENT_TYPE_U1, ELEMENT_TYPE_U2, ELEMENT_TYPE_U4, ELEMENT_TYPE_U8,
                                            ELEMENT_TYPE_I,  ELEMENT_TYPE_U};
    switch (op) {
    case CIL_CONV_I1 ... CIL_CONV_U8: return plain[op - CIL_CONV_I1];
    case CIL_CONV_OVF_I1_UN ... CIL_CONV_OVF_U_UN: return from_unsigned[op - CIL_CONV_OVF_I1_UN];
    case CIL_CONV_OVF_I1 ... CIL_CONV_OVF_U8: return (ElementType)(ELEMENT_TYPE_I1 + op - CIL_CONV_OVF_I1);
    case CIL_CONV_U1: return ELEMENT_TYPE_U1;
    case CIL_CONV_U2: return ELEMENT_TYPE_U2;
    case CIL_CONV_I:
    case CIL_CONV_OVF_I: return ELEMENT_TYPE_I;
    default: return ELEMENT_TYPE_U;
    }
}

void convert_import(Importer *im)
{
    Opcode op = im->cil.op;
    Ins *value = import_pop_scalar(im);
    bool from_unsigned = op >= CIL_CONV_OVF_I1_UN && op <= CIL_CONV_OVF_U_UN;
    if (op == CIL_CONV_R_UN)
        value = from_unsigned_to_float(im, value);
    else if (from_unsigned || (op >= CIL_CONV_OVF_I1 && op <= CIL_CONV_OVF_U8) || op == CIL_CONV_OVF_I ||
             op == CIL_CONV_OVF_U)
        value = convert_checked(im, value, integer_type(target_of(op)), from_unsigned);
    else
        value = convert_unchecked(im, value, target_of(op));
    import_push(im, scalar(value));
}
