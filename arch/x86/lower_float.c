/* arch/x86/lower_float.c - floating-point arithmetic and conversions. */
#include "arch/x86/lower.h"

void x86_lower_float_binary(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    uint32_t opcode = scalar_prefix(ins->type) | (ins->op == IR_ADD   ? X86_ADDS
                                                  : ins->op == IR_SUB ? X86_SUBS
                                                  : ins->op == IR_MUL ? X86_MULS
                                                                      : X86_DIVS);
    Place a = args[0], b = args[1];
    bool commutes = ins->op == IR_ADD || ins->op == IR_MUL;
    if (commutes && b.kind == PLACE_REG && (a.kind != PLACE_REG || place_equals(b, result))) {
        a = args[1];
        b = args[0];
    }
    Reg to = result_reg(result, XMM15);
    if (x86_has(FEATURE_AVX)) {
        Reg first = emit_in_reg(e, a, XMM15);
        x86_vex(&e->as, opcode, WIDTH_32, to, first, x86_operand(e, b, XMM14));
    } else {
        if (place_is_reg(b, to) && !place_is_reg(a, to))
            to = XMM15;
        arch_emit_load(e, to, a);
        x86_op(&e->as, opcode, WIDTH_32, to, x86_operand(e, b, XMM14));
    }
    emit_set_result(e, result, to);
}

/* These instructions keep the upper lanes of their target, a false dependency on its last writer. Therefore each works
 * in place, or on a register that has just been cleared. */
void x86_lower_float_unary(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    enum { ROUND_NO_EXCEPTION = 8 };
    Assembler *as = &e->as;
    Reg to = result_reg(result, XMM15);
    if (ins->op == IR_INT_TO_FLOAT) {
        x86_sse_update(as, X86_XORPS, WIDTH_32, to, x86_reg(to));
        x86_sse_update(as, scalar_prefix(ins->type) | X86_CVTSI2S, width_of(args[0].type), to,
                       x86_operand(e, args[0], RAX));
    } else {
        arch_emit_load(e, to, args[0]);
        if (ins->op == IR_ROUND) {
            x86_sse_update(as, ins->type == IR_F32 ? X86_ROUNDSS : X86_ROUNDSD, WIDTH_32, to, x86_reg(to));
            assembler_put(as, ROUND_NO_EXCEPTION | ins->rounding, 1);
        } else if (ins->op == IR_SQRT || ins->type != args[0].type) {
            x86_sse_update(as, scalar_prefix(args[0].type) | (ins->op == IR_SQRT ? X86_SQRTS : X86_CVTS2S), WIDTH_32,
                           to, x86_reg(to));
        }
    }
    emit_set_result(e, result, to);
}

void x86_lower_float_sign(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    uint64_t sign = ins->type == IR_F32 ? 1ULL << 31 : 1ULL << 63;
    Reg to = result_reg(result, XMM15);
    arch_emit_load(e, to, args[0]);
    arch_emit_load(
        e, XMM14,
        (Place){.kind = PLACE_CONSTANT, .type = ins->type, .value = (int64_t)(ins->op == IR_NEG ? sign : ~sign)});
    x86_sse_update(&e->as, ins->op == IR_NEG ? X86_XORPS : X86_ANDPS, WIDTH_32, to, x86_reg(XMM14));
    emit_set_result(e, result, to);
}

/* The processor gives the least integer for whatever is out of range, which is right only for negative numbers. */
void x86_lower_float_to_int(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Width width = width_of(ins->type);
    Reg from = emit_in_reg(e, args[0], XMM15), to = result_reg(result, RAX);
    x86_sse(as, scalar_prefix(args[0].type) | X86_CVTTS2SI, width, to, x86_reg(from));
    x86_alu_immediate(as, ALU_CMP, width, x86_reg(to), 1);

    uint32_t rare = emit_begin_rare(e, CC_O);
    x86_sse_update(as, X86_XORPS, WIDTH_32, XMM14, x86_reg(XMM14));
    x86_sse(as, args[0].type == IR_F32 ? X86_UCOMISS : X86_UCOMISD, WIDTH_32, from, x86_reg(XMM14));
    uint32_t not_positive = x86_begin_skip(as, CC_B);
    x86_unary(as, X86_NOT, width, x86_reg(to));
    x86_end_skip(as, not_positive);
    uint32_t is_number = x86_begin_skip(as, CC_NP);
    x86_alu(as, ALU_XOR, WIDTH_32, to, x86_reg(to));
    x86_end_skip(as, is_number);
    emit_end_rare(e, rare);

    emit_set_result(e, result, to);
}
