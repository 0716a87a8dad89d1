/* arch/x86/lower_integer.c - integer arithmetic. */
#include "arch/x86/lower.h"

/* Puts a constant second, and otherwise first the operand that is where the result goes. */
static void commute(Place result, Place *a, Place *b)
{
    if (a->kind == PLACE_CONSTANT || (depends_on(*b, result) && !place_equals(*a, result))) {
        Place first = *a;
        *a = *b;
        *b = first;
    }
}

/* The register for a two-address instruction, which must not be that of a second operand that is yet to be read. */
static Reg two_address_reg(Place result, Place a, Place b)
{
    return result.kind == PLACE_REG && (!depends_on(b, result) || place_equals(a, result)) ? result.reg : RAX;
}

static void check_overflow(Emitter *e, const Ins *ins)
{
    bool by_carry = ins->flags & IR_UNSIGNED;
    emit_throw_if(e, by_carry ? CC_B : CC_O, ERR_OVERFLOW);
}

/* LEA adds into a third register. */
static bool try_lea(Emitter *e, const Ins *ins, Place result, Place a, Place b)
{
    if (result.kind != PLACE_REG || a.kind != PLACE_REG || a.reg == result.reg)
        return false;
    Operand sum;
    if (ins->op == IR_ADD && b.kind == PLACE_REG)
        sum = x86_indexed(a.reg, b.reg, 0, 0);
    else if ((ins->op == IR_ADD || ins->op == IR_SUB) && is_immediate(b) && b.value != INT32_MIN)
        sum = x86_memory(a.reg, (int32_t)(ins->op == IR_ADD ? b.value : -b.value));
    else
        return false;
    x86_op(&e->as, X86_LEA, width_of(ins->type), result.reg, sum);
    return true;
}

/* A mask of whole bytes is a widening move. */
static bool try_mask(Emitter *e, Place result, Place a, Place b)
{
    if (b.kind != PLACE_CONSTANT || (b.value != UINT8_MAX && b.value != UINT16_MAX && b.value != UINT32_MAX))
        return false;
    Reg to = result_reg(result, RAX);
    uint32_t opcode = b.value == UINT8_MAX ? X86_MOVZX8 : b.value == UINT16_MAX ? X86_MOVZX16 : X86_MOV_LOAD;
    x86_op(&e->as, opcode, WIDTH_32, to, x86_operand(e, a, RAX));
    emit_set_result(e, result, to);
    return true;
}

static AluOp alu_op(IrOp op)
{
    switch (op) {
    case IR_ADD:
    case IR_ADD_CHECKED: return ALU_ADD;
    case IR_SUB:
    case IR_SUB_CHECKED: return ALU_SUB;
    case IR_AND: return ALU_AND;
    case IR_OR: return ALU_OR;
    default: return ALU_XOR;
    }
}

void x86_lower_alu(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    AluOp op = alu_op(ins->op);
    Width width = width_of(ins->type);
    Place a = args[0], b = args[1];
    if (op != ALU_SUB)
        commute(result, &a, &b);
    if (try_lea(e, ins, result, a, b) || (op == ALU_AND && try_mask(e, result, a, b)))
        return;

    bool in_place = result.kind == PLACE_FRAME && place_equals(result, a);
    Operand to = in_place ? x86_memory(RBP, result.offset) : x86_reg(two_address_reg(result, a, b));
    if (!in_place)
        arch_emit_load(e, to.base, a);
    if (is_immediate(b))
        x86_alu_immediate(as, op, width, to, (int32_t)b.value);
    else if (in_place)
        x86_alu_store(as, op, width, to, emit_in_reg(e, b, R11));
    else
        x86_alu(as, op, width, to.base, x86_operand(e, b, R11));
    if (ins->op == IR_ADD_CHECKED || ins->op == IR_SUB_CHECKED)
        check_overflow(e, ins);
    if (!in_place)
        emit_set_result(e, result, to.base);
    e->flags_from = ins;
    e->flags_at = assembler_position(as);
}

void x86_lower_multiply(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Width width = width_of(ins->type);
    Place a = args[0], b = args[1];
    commute(result, &a, &b);
    Reg to = two_address_reg(result, a, b);
    if (!is_immediate(b)) {
        arch_emit_load(e, to, a);
        x86_op(&e->as, X86_IMUL, width, to, x86_operand(e, b, R11));
    } else if (ins->op == IR_MUL && a.kind == PLACE_REG && (b.value == 3 || b.value == 5 || b.value == 9)) {
        x86_op(&e->as, X86_LEA, width, to, x86_indexed(a.reg, a.reg, __builtin_ctzll(b.value - 1), 0));
    } else {
        x86_imul_immediate(&e->as, width, to, x86_operand(e, a, RAX), (int32_t)b.value);
    }
    if (ins->op == IR_MUL_CHECKED)
        check_overflow(e, ins);
    emit_set_result(e, result, to);
}

/* A 64-bit product holds the high half of a 32-bit one, and needs no fixed register. */
static void lower_narrow_high_product(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    static const Reg regs[] = {RAX, R11};
    bool is_unsigned = ins->flags & IR_UNSIGNED;
    for (uint32_t i = 0; i < COUNT_OF(regs); i++) {
        if (args[i].kind == PLACE_CONSTANT)
            x86_mov_immediate(&e->as, is_unsigned ? WIDTH_32 : WIDTH_64, regs[i], args[i].value);
        else
            x86_op(&e->as, is_unsigned ? X86_MOV_LOAD : X86_MOVSXD, is_unsigned ? WIDTH_32 : WIDTH_64, regs[i],
                   x86_operand(e, args[i], regs[i]));
    }
    x86_op(&e->as, X86_IMUL, WIDTH_64, RAX, x86_reg(R11));
    x86_shift_immediate(&e->as, SHIFT_SHR, WIDTH_64, x86_reg(RAX), 32);
    emit_set_result(e, result, RAX);
}

/* The instructions that work on RDX:RAX. RDX may hold a live value, so it is saved and restored. */
void x86_lower_wide(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Width width = width_of(ins->type);
    bool is_unsigned = ins->flags & IR_UNSIGNED, divides = ins->op == IR_DIV || ins->op == IR_REM;
    if (ins->op == IR_MUL_HIGH && width == WIDTH_32) {
        lower_narrow_high_product(e, ins, result, args);
        return;
    }
    Place a = args[0], b = args[1];
    if (!divides && b.kind == PLACE_CONSTANT) {
        a = args[1];
        b = args[0];
    }
    arch_emit_load(e, RAX, a);
    Operand second = x86_operand(e, b, R11);
    Reg aside = second.base == R11 ? XMM14 : R11;
    bool keeps_rdx = !place_is_reg(result, RDX);
    if (keeps_rdx || second.base == RDX)
        arch_emit_load(e, aside, place_in_reg(RDX, IR_I64));
    if (second.base == RDX)
        second = x86_reg(R11);

    if (divides && is_unsigned)
        x86_alu(as, ALU_XOR, WIDTH_32, RDX, x86_reg(RDX));
    else if (divides)
        x86_plain(as, X86_CDQ, width);
    x86_unary(as, divides ? (is_unsigned ? X86_DIV : X86_IDIV) : (is_unsigned ? X86_MUL_WIDE : X86_IMUL_WIDE), width,
              second);
    if (ins->op == IR_MUL_CHECKED)
        check_overflow(e, ins);
    emit_set_result(e, result, ins->op == IR_REM || ins->op == IR_MUL_HIGH ? RDX : RAX);
    if (keeps_rdx)
        arch_emit_load(e, RDX, place_in_reg(aside, IR_I64));
}

/* R11 takes the divisor, so a live RDX waits in XMM14. */
void x86_lower_divide_wide(Emitter *e, UNUSED const Ins *ins, Place result, const Place *args)
{
    bool keeps_rdx = !place_is_reg(result, RDX);
    if (keeps_rdx)
        arch_emit_load(e, XMM14, place_in_reg(RDX, IR_I64));
    arch_emit_load(e, RAX, args[0]);
    arch_emit_load(e, R11, args[2]);
    arch_emit_load(e, RDX, args[1]);
    x86_unary(&e->as, X86_DIV, WIDTH_64, x86_reg(R11));
    emit_set_result(e, result, RAX);
    if (keeps_rdx)
        arch_emit_load(e, RDX, place_in_reg(XMM14, IR_I64));
}

void x86_lower_shift(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    Width width = width_of(ins->type);
    ShiftOp op = ins->op == IR_SHL   ? SHIFT_SHL
                 : ins->op == IR_SAR ? SHIFT_SAR
                 : ins->op == IR_SHR ? SHIFT_SHR
                                     : SHIFT_ROL;
    Place a = args[0], count = args[1];
    Reg to = result_reg(result, RAX);
    if (count.kind == PLACE_CONSTANT) {
        arch_emit_load(e, to, a);
        x86_shift_immediate(as, op, width, x86_reg(to), count.value & ((8 << width) - 1));
    } else if (op != SHIFT_ROL && x86_has(FEATURE_BMI2)) {
        Reg count_reg = emit_in_reg(e, count, R11);
        x86_vex(as,
                op == SHIFT_SHL   ? X86_SHLX
                : op == SHIFT_SAR ? X86_SARX
                                  : X86_SHRX,
                width, to, count_reg, x86_operand(e, a, RAX));
    } else {
        bool borrows_rcx = !place_is_reg(count, RCX);
        to = RAX;
        arch_emit_load(e, RAX, a);
        if (borrows_rcx) {
            arch_emit_load(e, R11, place_in_reg(RCX, IR_I64));
            arch_emit_load(e, RCX, count);
        }
        x86_shift_by_cl(as, op, width, x86_reg(RAX));
        if (borrows_rcx)
            arch_emit_load(e, RCX, place_in_reg(R11, IR_I64));
    }
    emit_set_result(e, result, to);
}

void x86_lower_unary(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Width width = width_of(ins->type);
    Reg to = result_reg(result, RAX);
    arch_emit_load(e, to, args[0]);
    switch (ins->op) {
    case IR_NEG: x86_unary(&e->as, X86_NEG, width, x86_reg(to)); break;
    case IR_NOT: x86_unary(&e->as, X86_NOT, width, x86_reg(to)); break;
    case IR_LEADING_ZEROS: x86_op(&e->as, X86_LZCNT, width, to, x86_reg(to)); break;
    case IR_TRAILING_ZEROS: x86_op(&e->as, X86_TZCNT, width, to, x86_reg(to)); break;
    case IR_POP_COUNT: x86_op(&e->as, X86_POPCNT, width, to, x86_reg(to)); break;
    default: x86_bswap(&e->as, width, to); break;
    }
    emit_set_result(e, result, to);
}

void x86_lower_resize(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Place from = args[0];
    if (ins->op == IR_TRUNCATE) {
        from.type = IR_I32;
        from.value = (int32_t)from.value;
        arch_emit_move(e, result, from);
        return;
    }
    /* A load has cleared the upper half already, as that of an object's type has before a virtual call. */
    if (ins->op == IR_WIDEN && ins->flags & IR_UNSIGNED && ins->args[0]->op == IR_LOAD && from.kind == PLACE_REG &&
        place_equals(result, from))
        return;
    Reg to = result_reg(result, RAX);
    Operand source = x86_operand(e, from, RAX);
    if (ins->op == IR_NARROW)
        x86_load_storage(&e->as, ins->storage, to, source);
    else if (ins->flags & IR_UNSIGNED)
        x86_op(&e->as, X86_MOV_LOAD, WIDTH_32, to, source);
    else
        x86_op(&e->as, X86_MOVSXD, WIDTH_64, to, source);
    emit_set_result(e, result, to);
}
