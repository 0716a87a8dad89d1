/* arch/arm/a64/lower_branch.c - comparisons, and what depends on them. */
#include "arch/arm/a64/lower.h"

static ConditionCode compare(Emitter *e, Condition condition, Place a, Place b)
{
    /* clang-format off */
    /* An unordered result sets the carry and overflow flags, and clears the others. */
    static const struct { uint8_t for_integers, for_floats; } codes[] = {
        [COND_EQ]  = {CC_EQ, CC_EQ}, [COND_NE]  = {CC_NE, CC_NE},
        [COND_LT]  = {CC_LT, CC_MI}, [COND_GE]  = {CC_GE, CC_GE}, [COND_GT]  = {CC_GT, CC_GT}, [COND_LE]  = {CC_LE, CC_LS},
        [COND_ULT] = {CC_LO, CC_LT}, [COND_UGE] = {CC_HS, CC_PL}, [COND_UGT] = {CC_HI, CC_HI}, [COND_ULE] = {CC_LS, CC_LE},
    };
    /* clang-format on */
    if (ir_is_float(a.type)) {
        Reg first = emit_in_reg(e, a, V31);
        a64_float_compare(&e->as, width_of(a.type), first, emit_in_reg(e, b, V30));
        return codes[condition].for_floats;
    }
    if (a.kind == PLACE_CONSTANT && b.kind != PLACE_CONSTANT)
        return compare(e, ir_swap(condition), b, a);
    a64_add_sub(e, A64_SUBS, width_of(a.type), ZR, emit_in_reg(e, a, X14), b);
    return codes[condition].for_integers;
}

/* A branch can ask whether a register is zero by itself. */
static Test test_for_branch(Emitter *e, Condition condition, Place a, Place b)
{
    if (!ir_is_float(a.type) && b.kind == PLACE_CONSTANT && b.value == 0 &&
        (condition == COND_EQ || condition == COND_NE))
        return a64_test_zero(width_of(a.type), emit_in_reg(e, a, X14), condition == COND_EQ);
    return compare(e, condition, a, b);
}

void a64_lower_compare(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    ConditionCode code = compare(e, ins->condition, args[0], args[1]);
    Reg to = result_reg(result, X14);
    a64_select(&e->as, A64_CSINC, WIDTH_32, to, ZR, ZR, a64_negate(code));
    emit_set_result(e, result, to);
}

void a64_lower_select(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    ConditionCode code = compare(e, ins->condition, args[0], args[1]);
    Reg to = result_reg(result, X14), a = a64_in_reg_or_zero(e, args[2], X14), b = a64_in_reg_or_zero(e, args[3], X15);
    a64_select(&e->as, A64_CSEL, width_of(ins->type), to, a, b, code);
    emit_set_result(e, result, to);
}

void a64_lower_check(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Test test = test_for_branch(e, ins->condition, args[0], args[1]);
    emit_throw_if(e, test, ins->error_kind);
}

/* Unlike the IR's conditions, the processor's are negated exactly, for floats too. */
void a64_lower_branch(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Block *const *successors = e->block->successors;
    bool negates = successors[0] == e->next_block;
    Test test = test_for_branch(e, ins->condition, args[0], args[1]);
    a64_jump(&e->as, negates ? a64_negate(test) : test, successors[negates]->id);
    if (successors[!negates] != e->next_block)
        a64_jump(&e->as, CC_ALWAYS, successors[!negates]->id);
}

static void compare_with(Emitter *e, Reg index, uint32_t number)
{
    a64_add_sub(e, A64_SUBS, WIDTH_32, ZR, index, place_of_constant(number, IR_I32));
}

/* A large switch jumps into a row of branches, which are all of one size. */
void a64_lower_switch(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    enum { MAX_COMPARED_CASES = 3 };
    Assembler *as = &e->as;
    uint32_t case_count = e->block->successor_count - 1;
    const Block *otherwise = e->block->successors[case_count];
    Reg index = emit_in_reg(e, args[0], X14);
    if (case_count > MAX_COMPARED_CASES) {
        compare_with(e, index, case_count);
        a64_jump(as, CC_HS, otherwise->id);
        a64_adr(as, X16, 3 * INSTRUCTION_BYTES);
        a64_add_sub_extended(as, A64_ADD, WIDTH_64, X16, X16, index, UXTW, BYTES_4);
        a64_branch_register(as, A64_BR, X16);
        for (uint32_t i = 0; i < case_count; i++)
            a64_jump(as, CC_ALWAYS, e->block->successors[i]->id);
        return;
    }
    for (uint32_t i = 0; i < case_count; i++) {
        compare_with(e, index, i);
        a64_jump(as, CC_EQ, e->block->successors[i]->id);
    }
    if (otherwise != e->next_block)
        a64_jump(as, CC_ALWAYS, otherwise->id);
}
