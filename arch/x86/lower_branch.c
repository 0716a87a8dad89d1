/* arch/x86/lower_branch.c - comparisons, and what depends on them. */
#include "arch/x86/lower.h"

/* How the flags answer a comparison. Floats are equal only if the parity flag is clear too. */
typedef struct {
    ConditionCode code;
    bool asks_parity;
} Test;

static Test compare_floats(Emitter *e, Condition condition, Place a, Place b)
{
    /* An unordered result sets the carry and zero flags, as "below" and "equal" do. */
    bool swaps = condition == COND_LT || condition == COND_LE || condition == COND_UGT || condition == COND_UGE;
    static const uint8_t codes[] = {[COND_EQ] = CC_E,  [COND_NE] = CC_NE, [COND_GT] = CC_A,
                                    [COND_GE] = CC_AE, [COND_ULT] = CC_B, [COND_ULE] = CC_BE};
    Reg first = emit_in_reg(e, swaps ? b : a, XMM15);
    x86_sse(&e->as, a.type == IR_F32 ? X86_UCOMISS : X86_UCOMISD, WIDTH_32, first,
            x86_operand(e, swaps ? a : b, XMM14));
    return (Test){codes[swaps ? ir_swap(condition) : condition], condition == COND_EQ || condition == COND_NE};
}

/* Whether the first operand has been computed just before, by an instruction that set the zero flag. */
static bool has_zero_flag(const Emitter *e)
{
    Position now = assembler_position(&e->as);
    return e->ins->args[0] == e->flags_from && e->ins->previous == e->flags_from &&
           memcmp(&now, &e->flags_at, sizeof now) == 0;
}

static Test compare(Emitter *e, Condition condition, Place a, Place b)
{
    static const uint8_t codes[] = {
        [COND_EQ] = CC_E,  [COND_NE] = CC_NE, [COND_LT] = CC_L,   [COND_GE] = CC_GE, [COND_GT] = CC_G,
        [COND_LE] = CC_LE, [COND_ULT] = CC_B, [COND_UGE] = CC_AE, [COND_UGT] = CC_A, [COND_ULE] = CC_BE,
    };
    if (ir_is_float(a.type))
        return compare_floats(e, condition, a, b);
    if (a.kind == PLACE_CONSTANT && b.kind != PLACE_CONSTANT)
        return compare(e, ir_swap(condition), b, a);

    if (is_immediate(b) && b.value == 0 && condition <= COND_NE && has_zero_flag(e))
        return (Test){codes[condition], false};

    Width width = e->fused_load && e->fused_load->storage == STORAGE_U8 ? WIDTH_8 : width_of(a.type);
    if (is_immediate(b) && b.value == 0 && a.kind == PLACE_REG) {
        x86_op(&e->as, X86_TEST, width, a.reg, x86_reg(a.reg));
    } else if (is_immediate(b)) {
        x86_alu_immediate(&e->as, ALU_CMP, width, x86_operand(e, a, RAX), (int32_t)b.value);
    } else if (b.kind == PLACE_REG) {
        x86_alu_store(&e->as, ALU_CMP, width, x86_operand(e, a, RAX), b.reg);
    } else {
        Reg first = emit_in_reg(e, a, RAX);
        x86_alu(&e->as, ALU_CMP, width, first, x86_operand(e, b, R11));
    }
    return (Test){codes[condition], false};
}

static void jump_if(Assembler *as, Test test, Label target)
{
    if (!test.asks_parity) {
        x86_jump(as, test.code, target);
    } else if (test.code == CC_NE) {
        x86_jump(as, CC_NE, target);
        x86_jump(as, CC_P, target);
    } else {
        Label unordered = assembler_new_label(as);
        x86_jump(as, CC_P, unordered);
        x86_jump(as, CC_E, target);
        assembler_bind(as, unordered);
    }
}

void x86_lower_compare(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Test test = compare(e, ins->condition, args[0], args[1]);
    Reg to = result_reg(result, RAX);
    x86_unary(&e->as, X86_SETCC | test.code, WIDTH_32, x86_reg(RAX));
    if (test.asks_parity) {
        x86_unary(&e->as, X86_SETCC | (test.code == CC_E ? CC_NP : CC_P), WIDTH_32, x86_reg(R11));
        x86_alu(&e->as, test.code == CC_E ? ALU_AND : ALU_OR, WIDTH_8, RAX, x86_reg(R11));
    }
    x86_op(&e->as, X86_MOVZX8, WIDTH_32, to, x86_reg(RAX));
    emit_set_result(e, result, to);
}

void x86_lower_select(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    ConditionCode code = compare(e, ins->condition, args[0], args[1]).code;
    Reg to = result_reg(result, RAX);
    bool swaps = place_is_reg(args[2], to);
    arch_emit_load(e, to, args[swaps ? 2 : 3]);
    x86_op(&e->as, X86_CMOVCC | (swaps ? x86_negate(code) : code), width_of(ins->type), to,
           x86_operand(e, args[swaps ? 3 : 2], R11));
    emit_set_result(e, result, to);
}

void x86_lower_check(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Test test = compare(e, ins->condition, args[0], args[1]);
    jump_if(&e->as, test, emit_throw_label(e, ins->error_kind));
}

void x86_lower_branch(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Block *const *successors = e->block->successors;
    bool negates = successors[0] == e->next_block;
    Condition condition = negates ? ir_negate(ins->condition, ir_is_float(args[0].type)) : ins->condition;
    jump_if(&e->as, compare(e, condition, args[0], args[1]), successors[negates]->id);
    if (successors[!negates] != e->next_block)
        x86_jump(&e->as, CC_ALWAYS, successors[!negates]->id);
}

/* Each entry of the table is the distance from its own end to its block. */
static void jump_through_table(Emitter *e, Reg index, uint32_t case_count)
{
    Assembler *as = &e->as;
    bool has_table = e->table_block == e->block;
    Label table = e->table = has_table ? e->table : assembler_new_label(as);
    e->table_block = e->block;
    x86_op(as, X86_MOV_LOAD, WIDTH_32, RAX, x86_reg(index));
    x86_op(as, X86_LEA, WIDTH_64, R11, x86_label(table));
    x86_op(as, X86_LEA, WIDTH_64, R11, x86_indexed(R11, RAX, 2, 0));
    x86_op(as, X86_MOVSXD, WIDTH_64, RAX, x86_memory(R11, -4));
    x86_alu(as, ALU_ADD, WIDTH_64, RAX, x86_reg(R11));
    x86_unary(as, X86_JMP, WIDTH_32, x86_reg(RAX));

    assembler_switch(as, SECTION_DATA);
    for (uint32_t i = 0; !has_table && i < case_count; i++) {
        assembler_add_fixup(as, FIXUP_RELATIVE, e->block->successors[i]->id, 0);
        if (i == 0)
            assembler_bind(as, table);
    }
    assembler_switch(as, SECTION_HOT);
}

void x86_lower_switch(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    enum { MAX_COMPARED_CASES = 4 };
    Assembler *as = &e->as;
    uint32_t case_count = e->block->successor_count - 1;
    const Block *otherwise = e->block->successors[case_count];
    Reg index = emit_in_reg(e, args[0], RAX);
    uint32_t own_cases = 0;
    for (uint32_t i = 0; i < case_count; i++)
        own_cases += e->block->successors[i] != otherwise;
    if (own_cases > MAX_COMPARED_CASES) {
        x86_alu_immediate(as, ALU_CMP, WIDTH_32, x86_reg(index), (int32_t)case_count);
        x86_jump(as, CC_AE, otherwise->id);
        jump_through_table(e, index, case_count);
        return;
    }
    for (uint32_t i = 0; i < case_count; i++) {
        if (e->block->successors[i] == otherwise)
            continue;
        x86_alu_immediate(as, ALU_CMP, WIDTH_32, x86_reg(index), (int32_t)i);
        x86_jump(as, CC_E, e->block->successors[i]->id);
    }
    if (otherwise != e->next_block)
        x86_jump(as, CC_ALWAYS, otherwise->id);
}
