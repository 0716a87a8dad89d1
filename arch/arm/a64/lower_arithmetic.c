/* arch/arm/a64/lower_arithmetic.c - integer and floating-point arithmetic, and conversions. */
#include "arch/arm/a64/lower.h"

/* ---- Integers ---- */

void a64_add_sub(Emitter *e, AluOp op, Width width, Reg to, Reg a, Place b)
{
    /* Subtracting the negation sets the same flags, for any constant but 0 and the least. */
    AluOp opposite = op ^ (A64_ADD ^ A64_SUB);
    if (b.kind == PLACE_CONSTANT && a64_fits_add_sub((uint64_t)b.value))
        a64_add_sub_immediate(&e->as, op, width, to, a, (uint32_t)b.value);
    else if (b.kind == PLACE_CONSTANT && a64_fits_add_sub(-(uint64_t)b.value))
        a64_add_sub_immediate(&e->as, opposite, width, to, a, (uint32_t)-b.value);
    else
        a64_alu(&e->as, op, width, to, a, emit_in_reg(e, b, X15));
}

void a64_lower_add_sub(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    bool adds = ins->op == IR_ADD || ins->op == IR_ADD_CHECKED;
    bool checks = ins->op == IR_ADD_CHECKED || ins->op == IR_SUB_CHECKED;
    bool swaps = adds && args[0].kind == PLACE_CONSTANT;
    AluOp op = adds ? (checks ? A64_ADDS : A64_ADD) : (checks ? A64_SUBS : A64_SUB);
    Reg to = result_reg(result, X14);
    a64_add_sub(e, op, width_of(ins->type), to, emit_in_reg(e, args[swaps], X14), args[!swaps]);
    if (checks)
        emit_throw_if(e, !(ins->flags & IR_UNSIGNED) ? CC_VS : adds ? CC_HS : CC_LO, ERR_OVERFLOW);
    emit_set_result(e, result, to);
}

void a64_lower_logical(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    AluOp op = ins->op == IR_AND ? A64_AND : ins->op == IR_OR ? A64_ORR : A64_EOR;
    Width width = width_of(ins->type);
    bool swaps = args[0].kind == PLACE_CONSTANT;
    Reg to = result_reg(result, X14), a = emit_in_reg(e, args[swaps], X14);
    Place b = args[!swaps];
    if (b.kind != PLACE_CONSTANT || !a64_try_logical_immediate(&e->as, op, width, to, a, (uint64_t)b.value))
        a64_alu(&e->as, op, width, to, a, a64_in_reg_or_zero(e, b, X15));
    emit_set_result(e, result, to);
}

void a64_lower_multiply(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg to = result_reg(result, X14), a = emit_in_reg(e, args[0], X14), b = emit_in_reg(e, args[1], X15);
    a64_three_source(&e->as, A64_MADD, width_of(ins->type), to, a, b, ZR);
    emit_set_result(e, result, to);
}

/* The whole product of 32-bit operands, or the high half of that of 64-bit ones. */
static void multiply_wide(Assembler *as, const Ins *ins, Reg to, Reg a, Reg b)
{
    bool is_unsigned = ins->flags & IR_UNSIGNED;
    ThreeSourceOp op =
        ins->type == IR_I32 ? (is_unsigned ? A64_UMADDL : A64_SMADDL) : (is_unsigned ? A64_UMULH : A64_SMULH);
    a64_three_source(as, op, WIDTH_64, to, a, b, ZR);
}

void a64_lower_multiply_high(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg to = result_reg(result, X14), a = emit_in_reg(e, args[0], X14), b = emit_in_reg(e, args[1], X15);
    multiply_wide(&e->as, ins, to, a, b);
    if (ins->type == IR_I32)
        a64_shift_constant(&e->as, SHIFT_LSR, WIDTH_64, to, to, 32);
    emit_set_result(e, result, to);
}

/* The product fits if widening it again gives the whole. */
void a64_lower_multiply_checked(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    bool is_unsigned = ins->flags & IR_UNSIGNED;
    Reg to = result_reg(result, X14), a = emit_in_reg(e, args[0], X14), b = emit_in_reg(e, args[1], X15);
    if (ins->type == IR_I32) {
        multiply_wide(as, ins, to, a, b);
        a64_add_sub_extended(as, A64_SUBS, WIDTH_64, ZR, to, to, is_unsigned ? UXTW : SXTW, 0);
    } else {
        multiply_wide(as, ins, X16, a, b);
        a64_three_source(as, A64_MADD, WIDTH_64, to, a, b, ZR);
        a64_alu_shifted(as, A64_SUBS, WIDTH_64, ZR, X16, is_unsigned ? ZR : to, SHIFT_ASR, 63);
    }
    emit_throw_if(e, CC_NE, ERR_OVERFLOW);
    emit_set_result(e, result, to);
}

void a64_lower_divide(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Width width = width_of(ins->type);
    Reg to = result_reg(result, X14), a = emit_in_reg(e, args[0], X14), b = emit_in_reg(e, args[1], X15);
    a64_two_source(&e->as, ins->flags & IR_UNSIGNED ? A64_UDIV : A64_SDIV, width, ins->op == IR_REM ? X16 : to, a, b);
    if (ins->op == IR_REM)
        a64_three_source(&e->as, A64_MSUB, width, to, X16, b, a);
    emit_set_result(e, result, to);
}

/* A rotation to the left is one to the right by the negated count. */
void a64_lower_shift(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    static const TwoSourceOp by_register[] = {A64_LSLV, A64_LSRV, A64_ASRV, A64_RORV};
    Shift shift = ins->op == IR_SHL   ? SHIFT_LSL
                  : ins->op == IR_SHR ? SHIFT_LSR
                  : ins->op == IR_SAR ? SHIFT_ASR
                                      : SHIFT_ROR;
    Width width = width_of(ins->type);
    Reg to = result_reg(result, X14), from = emit_in_reg(e, args[0], X14);
    if (args[1].kind == PLACE_CONSTANT) {
        uint32_t count = (uint32_t)args[1].value;
        a64_shift_constant(&e->as, shift, width, to, from, shift == SHIFT_ROR ? -count : count);
    } else {
        Reg count = emit_in_reg(e, args[1], X15);
        if (shift == SHIFT_ROR)
            a64_alu(&e->as, A64_SUB, WIDTH_32, X15, ZR, count);
        a64_two_source(&e->as, by_register[shift], width, to, from, shift == SHIFT_ROR ? X15 : count);
    }
    emit_set_result(e, result, to);
}

void a64_lower_unary(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Width width = width_of(ins->type);
    Reg to = result_reg(result, X14), from = emit_in_reg(e, args[0], X14);
    switch (ins->op) {
    case IR_NEG: a64_alu(as, A64_SUB, width, to, ZR, from); break;
    case IR_NOT: a64_alu(as, A64_ORN, width, to, ZR, from); break;
    case IR_LEADING_ZEROS: a64_one_source(as, A64_CLZ, width, to, from); break;
    case IR_TRAILING_ZEROS:
        a64_one_source(as, A64_RBIT, width, to, from);
        a64_one_source(as, A64_CLZ, width, to, to);
        break;
    case IR_POP_COUNT:
        a64_move(as, width, V31, from);
        a64_simd(as, A64_VCNT, BYTES_1, V31, V31, V0);
        a64_simd(as, A64_VADDV, BYTES_1, V31, V31, V0);
        a64_move(as, WIDTH_32, to, V31);
        break;
    default: a64_one_source(as, A64_REV, width, to, from); break;
    }
    emit_set_result(e, result, to);
}

void a64_narrow(Assembler *as, Storage storage, Reg to, Reg from)
{
    BitfieldOp op = storage == STORAGE_I8 || storage == STORAGE_I16 ? A64_SBFM : A64_UBFM;
    a64_bitfield(as, op, WIDTH_32, to, from, 0, 8 * storage_size(storage) - 1);
}

void a64_lower_resize(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Place source = args[0];
    if (ins->op == IR_TRUNCATE) {
        source.type = IR_I32;
        arch_emit_move(e, result, source);
        return;
    }
    Reg to = result_reg(result, X14), from = emit_in_reg(e, source, X14);
    if (ins->op == IR_NARROW)
        a64_narrow(&e->as, ins->storage, to, from);
    else if (ins->flags & IR_UNSIGNED)
        a64_move(&e->as, WIDTH_32, to, from);
    else
        a64_bitfield(&e->as, A64_SBFM, WIDTH_64, to, from, 0, 31);
    emit_set_result(e, result, to);
}

/* ---- Floating point ---- */

void a64_lower_float_binary(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    FloatOp op = ins->op == IR_ADD ? A64_FADD : ins->op == IR_SUB ? A64_FSUB : ins->op == IR_MUL ? A64_FMUL : A64_FDIV;
    Reg to = result_reg(result, V31), a = emit_in_reg(e, args[0], V31), b = emit_in_reg(e, args[1], V30);
    a64_float_two_source(&e->as, op, width_of(ins->type), to, a, b);
    emit_set_result(e, result, to);
}

static FloatOneSourceOp float_operation(const Ins *ins, IrType from)
{
    static const FloatOneSourceOp roundings[] = {
        [ROUND_NEAREST_EVEN] = A64_FRINTN,
        [ROUND_DOWN] = A64_FRINTM,
        [ROUND_UP] = A64_FRINTP,
        [ROUND_TO_ZERO] = A64_FRINTZ,
    };
    switch (ins->op) {
    case IR_NEG: return A64_FNEG;
    case IR_ABS: return A64_FABS;
    case IR_SQRT: return A64_FSQRT;
    case IR_ROUND: return roundings[ins->rounding];
    default: return ins->type == from ? A64_FMOV : ins->type == IR_F32 ? A64_FCVT_TO_SINGLE : A64_FCVT_TO_DOUBLE;
    }
}

void a64_lower_float_unary(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg to = result_reg(result, V31), from = emit_in_reg(e, args[0], V31);
    a64_float_one_source(&e->as, float_operation(ins, args[0].type), width_of(args[0].type), to, from);
    emit_set_result(e, result, to);
}

/* FCVTZS saturates, and gives 0 for NaN, as the IR asks. */
void a64_lower_convert(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    bool to_float = ins->op == IR_INT_TO_FLOAT;
    Reg to = result_reg(result, to_float ? V31 : X14), from = emit_in_reg(e, args[0], to_float ? X14 : V31);
    if (to_float)
        a64_convert(&e->as, A64_SCVTF, width_of(args[0].type), width_of(ins->type), to, from);
    else
        a64_convert(&e->as, A64_FCVTZS, width_of(ins->type), width_of(args[0].type), to, from);
    emit_set_result(e, result, to);
}
