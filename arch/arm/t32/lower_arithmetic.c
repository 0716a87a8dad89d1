/* arch/arm/t32/lower_arithmetic.c - integer and floating-point arithmetic, and conversions. */
#include "arch/arm/t32/lower.h"

/* ---- Integers ---- */

void t32_operate(Emitter *e, AluOp op, FlagUse flags, Reg rd, Reg rn, Place b)
{
    if (b.kind != PLACE_CONSTANT || !t32_alu_immediate(&e->as, op, flags, rd, rn, (uint32_t)b.value))
        t32_alu(&e->as, op, flags, rd, rn, emit_in_reg(e, b, LR));
}

void t32_lower_alu(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    bool adds = ins->op == IR_ADD || ins->op == IR_ADD_CHECKED,
         subtracts = ins->op == IR_SUB || ins->op == IR_SUB_CHECKED;
    bool is_checked = ins->op == IR_ADD_CHECKED || ins->op == IR_SUB_CHECKED;
    AluOp op = adds                ? ALU_ADD
               : subtracts         ? ALU_SUB
               : ins->op == IR_AND ? ALU_AND
               : ins->op == IR_OR  ? ALU_ORR
                                   : ALU_EOR;
    if (ins->flags & IR_HALVES) {
        t32_operate(e, op, FLAGS_SET, PC, emit_in_reg(e, args[0], IP), args[1]);
        op = adds ? ALU_ADC : ALU_SBC;
        args += 2;
    }
    bool swaps = args[0].kind == PLACE_CONSTANT && op != ALU_SBC;
    Reg to = result_reg(result, IP);
    t32_operate(e, swaps && op == ALU_SUB ? ALU_RSB : op, is_checked ? FLAGS_SET : FLAGS_ANY, to,
                emit_in_reg(e, args[swaps], IP), args[!swaps]);
    if (is_checked)
        emit_throw_if(e, !(ins->flags & IR_UNSIGNED) ? CC_VS : adds ? CC_HS : CC_LO, ERR_OVERFLOW);
    emit_set_result(e, result, to);
}

void t32_lower_multiply(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    bool is_signed = !(ins->flags & IR_UNSIGNED);
    Reg a = emit_in_reg(e, args[0], IP), b = emit_in_reg(e, args[1], LR), to = result_reg(result, IP);
    if (ins->op == IR_MUL_HIGH) {
        t32_multiply_long(as, is_signed, LR, to, a, b);
    } else if (ins->op == IR_MUL_CHECKED) {
        t32_multiply_long(as, is_signed, to, LR, a, b);
        if (is_signed)
            t32_alu_shifted(as, ALU_SUB, FLAGS_SET, PC, LR, to, SHIFT_ASR, 31);
        else
            t32_cmp_immediate(as, LR, 0);
        emit_throw_if(e, CC_NE, ERR_OVERFLOW);
    } else {
        t32_three(as, ins->op == IR_MUL ? T32_MUL : is_signed ? T32_SDIV : T32_UDIV, to, a, b);
    }
    emit_set_result(e, result, to);
}

void t32_lower_shift(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Shift shift = ins->op == IR_SHL   ? SHIFT_LSL
                  : ins->op == IR_SHR ? SHIFT_LSR
                  : ins->op == IR_SAR ? SHIFT_ASR
                                      : SHIFT_ROR;
    Reg a = emit_in_reg(e, args[0], IP), to = result_reg(result, IP);
    if (args[1].kind == PLACE_CONSTANT) {
        t32_shift_immediate(as, shift, to, a, (shift == SHIFT_ROR ? -args[1].value : args[1].value) & 31);
    } else {
        Reg count = emit_in_reg(e, args[1], LR);
        if (shift == SHIFT_ROR)
            t32_alu_immediate(as, ALU_RSB, FLAGS_ANY, LR, count, 0);
        else
            t32_alu_immediate(as, ALU_AND, FLAGS_ANY, LR, count, 31);
        t32_three(as, T32_SHIFT(shift), to, a, LR);
    }
    emit_set_result(e, result, to);
}

void t32_lower_unary(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Reg a = emit_in_reg(e, args[0], IP), to = result_reg(result, IP);
    switch (ins->op) {
    case IR_NEG: t32_alu_immediate(as, ALU_RSB, FLAGS_ANY, to, a, 0); break;
    case IR_NOT: t32_alu_shifted(as, ALU_ORN, FLAGS_ANY, to, PC, a, SHIFT_LSL, 0); break;
    case IR_BYTE_SWAP: t32_three(as, T32_REV, to, a, a); break;
    case IR_LEADING_ZEROS: t32_three(as, T32_CLZ, to, a, a); break;
    case IR_TRAILING_ZEROS:
        t32_three(as, T32_RBIT, to, a, a);
        t32_three(as, T32_CLZ, to, to, to);
        break;
    default:
        t32_extend(as, storage_size(ins->storage) == 1 ? SIZE_BYTE : SIZE_HALF,
                   ins->storage == STORAGE_I8 || ins->storage == STORAGE_I16, to, a);
        break;
    }
    emit_set_result(e, result, to);
}

/* ---- Floats ---- */

static uint32_t float_opcode(IrOp op)
{
    switch (op) {
    case IR_ADD: return T32_VADD;
    case IR_SUB: return T32_VSUB;
    case IR_MUL: return T32_VMUL;
    case IR_DIV: return T32_VDIV;
    case IR_NEG: return T32_VNEG;
    case IR_ABS: return T32_VABS;
    default: return T32_VSQRT;
    }
}

void t32_lower_float(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    uint32_t first = ins->arg_count == 2 ? t32_single(emit_in_reg(e, args[0], D15)) : 0;
    uint32_t last = t32_single(emit_in_reg(e, args[ins->arg_count - 1], D14));
    Reg to = result_reg(result, D15);
    t32_vfp(&e->as, float_opcode(ins->op), ins->type == IR_F64, t32_single(to), first, last);
    emit_set_result(e, result, to);
}

/* The conversion to an integer saturates, and makes 0 of NaN, just as the IR asks. */
void t32_lower_convert(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg to = ins->op == IR_FLOAT_TO_INT ? D15 : result_reg(result, D15), from = D14;
    if (ins->op == IR_INT_TO_FLOAT) {
        arch_emit_load(e, from, args[0]);
        t32_vfp(&e->as, T32_VCVT_FROM_INT, ins->type == IR_F64, t32_single(to), 0, t32_single(from));
    } else {
        from = emit_in_reg(e, args[0], from);
        uint32_t opcode = ins->op == IR_FLOAT_TO_INT  ? T32_VCVT_TO_INT
                          : ins->type == args[0].type ? T32_VMOV
                                                      : T32_VCVT_FLOAT;
        t32_vfp(&e->as, opcode, args[0].type == IR_F64, t32_single(to), 0, t32_single(from));
    }
    emit_set_result(e, result, to);
}

void t32_lower_bit_cast(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    if (!(ins->flags & IR_HALVES)) {
        arch_emit_move(e, result, args[0]);
        return;
    }
    Reg to = result_reg(result, ins->type == IR_F64 ? D15 : IP);
    if (ins->type == IR_F64) {
        Reg low = emit_in_reg(e, args[0], IP);
        t32_vmov_pair(&e->as, ACCESS_STORE, low, emit_in_reg(e, args[1], LR), t32_single(to));
    } else {
        t32_vmov_core(&e->as, ACCESS_LOAD, to, t32_single(emit_in_reg(e, args[0], D15)) + ins->takes_high_half);
    }
    emit_set_result(e, result, to);
}
