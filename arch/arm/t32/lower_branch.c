/* arch/arm/t32/lower_branch.c - comparisons, and what depends on them. */
#include "arch/arm/t32/lower.h"

static const uint8_t integer_codes[] = {
    [COND_EQ] = CC_EQ, [COND_NE] = CC_NE,  [COND_LT] = CC_LT,  [COND_GE] = CC_GE,  [COND_GT] = CC_GT,
    [COND_LE] = CC_LE, [COND_ULT] = CC_LO, [COND_UGE] = CC_HS, [COND_UGT] = CC_HI, [COND_ULE] = CC_LS,
};

/* An unordered result sets the carry and overflow flags. */
static const uint8_t float_codes[] = {
    [COND_EQ] = CC_EQ, [COND_NE] = CC_NE,  [COND_LT] = CC_MI,  [COND_GE] = CC_GE,  [COND_GT] = CC_GT,
    [COND_LE] = CC_LS, [COND_ULT] = CC_LT, [COND_UGE] = CC_PL, [COND_UGT] = CC_HI, [COND_ULE] = CC_LE,
};

static void compare_words(Emitter *e, Place a, Place b)
{
    Reg first = emit_in_reg(e, a, IP);
    if (b.kind != PLACE_CONSTANT || !t32_cmp_immediate(&e->as, first, (uint32_t)b.value))
        t32_cmp(&e->as, first, emit_in_reg(e, b, LR));
}

/* A subtraction with carry leaves every flag right but the zero flag, so it cannot tell "greater" from "equal". */
static ConditionCode compare_halves(Emitter *e, Condition condition, const Place *args)
{
    bool swaps = condition == COND_GT || condition == COND_LE || condition == COND_UGT || condition == COND_ULE;
    compare_words(e, args[swaps], args[!swaps]);
    if (condition == COND_EQ || condition == COND_NE) {
        uint32_t differs = t32_begin_skip(&e->as, CC_NE);
        compare_words(e, args[2], args[3]);
        t32_end_skip(&e->as, differs);
    } else {
        t32_operate(e, ALU_SBC, FLAGS_SET, IP, emit_in_reg(e, args[2 + swaps], IP), args[2 + !swaps]);
    }
    return integer_codes[swaps ? ir_swap(condition) : condition];
}

static ConditionCode compare(Emitter *e, const Ins *ins, const Place *args)
{
    if (ins->flags & IR_HALVES)
        return compare_halves(e, ins->condition, args);
    if (ir_is_float(args[0].type)) {
        Reg a = emit_in_reg(e, args[0], D15), b = emit_in_reg(e, args[1], D14);
        t32_vfp(&e->as, T32_VCMP, args[0].type == IR_F64, t32_single(a), 0, t32_single(b));
        t32_plain(&e->as, T32_VMRS_APSR);
        return float_codes[ins->condition];
    }
    bool swaps = args[0].kind == PLACE_CONSTANT;
    compare_words(e, args[swaps], args[!swaps]);
    return integer_codes[swaps ? ir_swap(ins->condition) : ins->condition];
}

/* In an IT block, the 16-bit move leaves the flags alone. */
void t32_lower_compare(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Reg to = result_reg(result, IP);
    t32_it(&e->as, compare(e, ins, args), true);
    t32_mov_immediate(&e->as, FLAGS_ANY, to, 1);
    t32_mov_immediate(&e->as, FLAGS_ANY, to, 0);
    emit_set_result(e, result, to);
}

void t32_lower_select(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    ConditionCode code = compare(e, ins, args);
    Reg to = result_reg(result, IP);
    bool swaps = place_is_reg(args[2], to);
    arch_emit_load(e, to, args[swaps ? 2 : 3]);
    Reg other = emit_in_reg(e, args[swaps ? 3 : 2], LR);
    if (other != to) {
        t32_it(&e->as, swaps ? t32_negate(code) : code, false);
        t32_mov(&e->as, to, other);
    }
    emit_set_result(e, result, to);
}

void t32_lower_check(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    ConditionCode code = compare(e, ins, args);
    emit_throw_if(e, code, ins->error_kind);
}

static bool tests_for_zero(const Ins *ins, const Place *args)
{
    return ins->condition <= COND_NE && !(ins->flags & IR_HALVES) && args[0].kind == PLACE_REG &&
           t32_is_low(args[0].reg) && args[1].kind == PLACE_CONSTANT && args[1].value == 0;
}

void t32_lower_branch(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Block *const *successors = e->block->successors;
    bool negates = successors[0] == e->next_block;
    uint32_t detail;
    if (tests_for_zero(ins, args))
        detail = ((ins->condition == COND_EQ) != negates ? JUMP_IF_ZERO : JUMP_IF_NOT_ZERO) + args[0].reg;
    else
        detail = negates ? t32_negate(compare(e, ins, args)) : compare(e, ins, args);
    t32_jump(&e->as, detail, successors[negates]->id);
    if (successors[!negates] != e->next_block)
        t32_jump(&e->as, CC_ALWAYS, successors[!negates]->id);
}

/* The table is of branches, and begins where the PC is read: a halfword after the instruction that adds to it. */
void t32_lower_switch(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    Assembler *as = &e->as;
    uint32_t case_count = e->block->successor_count - 1;
    Reg index = emit_in_reg(e, args[0], IP);
    compare_words(e, place_in_reg(index, IR_I32), place_of_constant(case_count, IR_I32));
    t32_jump(as, CC_HS, e->block->successors[case_count]->id);
    t32_shift_immediate(as, SHIFT_LSL, IP, index, 2);
    t32_alu(as, ALU_ADD, FLAGS_KEEP, PC, PC, IP);
    t32_plain(as, T32_NOP);
    for (uint32_t i = 0; i < case_count; i++)
        t32_jump(as, JUMP_WIDE, e->block->successors[i]->id);
}
