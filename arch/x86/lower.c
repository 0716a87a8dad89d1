/* arch/x86/lower.c - moves values between places, begins frames and blocks, and picks each instruction's lowering. */
#include "arch/x86/lower.h"

/* ---- Places ---- */

Operand x86_constant(Emitter *e, uint64_t bits)
{
    Label label = assembler_new_label(&e->as);
    SectionId section = assembler_switch(&e->as, SECTION_DATA);
    assembler_bind(&e->as, label);
    assembler_put(&e->as, bits, sizeof bits);
    assembler_switch(&e->as, section);
    return x86_label(label);
}

static void move_register(Assembler *as, IrType type, Reg to, Reg from)
{
    if (to == from)
        return;
    if (x86_is_xmm(to) && x86_is_xmm(from))
        x86_sse(as, length_of(type) | X86_MOVAPS, WIDTH_32, to, x86_reg(from));
    else if (x86_is_xmm(to))
        x86_sse(as, X86_MOVD_LOAD, width_of(type), to, x86_reg(from));
    else if (x86_is_xmm(from))
        x86_sse(as, X86_MOVD_STORE, width_of(type), from, x86_reg(to));
    else
        x86_op(as, X86_MOV_LOAD, width_of(type), to, x86_reg(from));
}

static void load_memory(Assembler *as, Width width, Reg to, Operand from)
{
    if (x86_is_xmm(to))
        x86_sse(as, X86_MOVS_LOAD | (width == WIDTH_32 ? PREFIX_F3 : PREFIX_F2), WIDTH_32, to, from);
    else
        x86_op(as, X86_MOV_LOAD, width, to, from);
}

void arch_emit_load(Emitter *e, Reg to, Place from)
{
    Assembler *as = &e->as;
    Width width = width_of(from.type);
    switch (from.kind) {
    case PLACE_REG: move_register(as, from.type, to, from.reg); break;
    case PLACE_FRAME:
    case PLACE_MEMORY:
        if (ir_is_vector(from.type))
            x86_sse(as, length_of(from.type) | X86_MOVUPS_LOAD, WIDTH_32, to, memory_of(from));
        else
            load_memory(as, width, to, memory_of(from));
        break;
    case PLACE_ADDRESS: x86_op(as, X86_LEA, WIDTH_64, to, x86_memory(RBP, from.offset)); break;
    case PLACE_CONSTANT:
        if (!x86_is_xmm(to))
            x86_mov_immediate(as, width, to, from.value);
        else if (from.value == 0)
            x86_sse_update(as, X86_XORPS, WIDTH_32, to, x86_reg(to));
        else
            load_memory(as, width, to, x86_constant(e, (uint64_t)from.value));
        break;
    default: UNREACHABLE();
    }
}

void x86_store(Emitter *e, Operand to, Place from)
{
    Width width = width_of(from.type);
    if (ir_is_vector(from.type)) {
        x86_sse(&e->as, length_of(from.type) | X86_MOVUPS_STORE, WIDTH_32, emit_in_reg(e, from, XMM15), to);
        return;
    }
    if (from.kind == PLACE_CONSTANT && (width == WIDTH_32 || fits_int32(from.value))) {
        x86_store_immediate(&e->as, width, to, (int32_t)from.value);
        return;
    }
    Reg reg = emit_in_reg(e, from, R11);
    if (x86_is_xmm(reg))
        x86_sse(&e->as, X86_MOVS_STORE | (width == WIDTH_32 ? PREFIX_F3 : PREFIX_F2), WIDTH_32, reg, to);
    else
        x86_op(&e->as, X86_MOV_STORE, width, reg, to);
}

Operand x86_operand(Emitter *e, Place place, Reg scratch)
{
    if (place.kind == PLACE_FRAME || place.kind == PLACE_MEMORY)
        return memory_of(place);
    if (place.kind == PLACE_CONSTANT && x86_is_xmm(scratch))
        return x86_constant(e, (uint64_t)place.value);
    return x86_reg(emit_in_reg(e, place, scratch));
}

Operand x86_pointee(Emitter *e, Place base, Reg scratch)
{
    if (base.kind == PLACE_ADDRESS)
        return x86_memory(RBP, base.offset);
    if (is_immediate(base) && base.value < INT32_MAX - IR_BLOCK_MAX)
        return x86_memory(NO_REG, (int32_t)base.value);
    return x86_memory(emit_in_reg(e, base, scratch), 0);
}

void arch_emit_move(Emitter *e, Place to, Place from)
{
    if (to.kind == PLACE_FRAME) {
        if (!place_equals(to, from))
            x86_store(e, x86_memory(RBP, to.offset), from);
    } else if (to.kind == PLACE_REG) {
        if (from.kind == PLACE_CONSTANT && from.value == 0 && !x86_is_xmm(to.reg))
            x86_alu(&e->as, ALU_XOR, WIDTH_32, to.reg, x86_reg(to.reg));
        else
            arch_emit_load(e, to.reg, from);
    }
}

/* ---- Jumps and stubs ---- */

_Static_assert((int)JUMP_ALWAYS == CC_ALWAYS, "a JumpTest is a ConditionCode");

uint32_t arch_begin_skip(Assembler *as, JumpTest test)
{
    return x86_begin_skip(as, test);
}

void arch_end_skip(Assembler *as, uint32_t skip)
{
    x86_end_skip(as, skip);
}

void arch_emit_throw(Emitter *e, ErrorKind kind)
{
    x86_mov_immediate(&e->as, WIDTH_8, RAX, kind);
    x86_unary(&e->as, X86_CALL, WIDTH_32, THREAD_STUB(STUB_THROW));
}

/* ---- Frames and blocks ---- */

void arch_emit_prologue(Emitter *e, int32_t zeroed_offset, uint32_t zeroed_bytes)
{
    Assembler *as = &e->as;
    x86_push(as, RBP);
    move_register(as, IR_WORD, RBP, RSP);
    for (RegSet left = e->saved; left; left &= left - 1)
        x86_push(as, __builtin_ctzll(left));
    if (!e->jit->optimizing) {
        x86_push(as, RAX);
        load_memory(as, WIDTH_64, CELLS_REG, x86_memory(RAX, offsetof(Method, cells)));
    }
    assembler_add_fixup(as, FIXUP_FRAME, 0, 0);
    x86_zero(e, x86_memory(RBP, zeroed_offset), zeroed_bytes);
}

/* A filter is called, and has outgoing arguments but no frame of its own. */
static void adjust_filter_stack(Emitter *e, AluOp op)
{
    x86_alu_immediate(&e->as, op, WIDTH_64, x86_reg(RSP), (int32_t)e->outgoing_bytes + POINTER_SIZE);
}

void arch_emit_block(Emitter *e, bool is_loop_header)
{
    enum { MAX_LOOP_PADDING = 11 };
    if (is_loop_header && !e->block->cold)
        assembler_add_fixup(&e->as, FIXUP_LOOP, CODE_ALIGNMENT, MAX_LOOP_PADDING);
    assembler_bind(&e->as, e->block->id);
    if (e->block->is_landing && e->block->in_filter)
        adjust_filter_stack(e, ALU_SUB);
}

/* ---- Instructions ---- */

static void lower_end_filter(Emitter *e, Place verdict)
{
    arch_emit_load(e, RAX, verdict);
    adjust_filter_stack(e, ALU_ADD);
    x86_plain(&e->as, X86_RET, WIDTH_32);
}

static void lower_bit_cast(Emitter *e, Place result, Place from)
{
    if (from.kind == PLACE_CONSTANT && result.type == IR_I32)
        from.value = (int32_t)from.value;
    arch_emit_move(e, result, from);
}

void arch_emit_instruction(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    bool is_float = ir_is_float(ins->type);
    Lowering *lowering;
    switch ((IrOp)ins->op) {
    case IR_FRAME: emit_set_result(e, result, RBP); return;
    case IR_THREAD: emit_set_result(e, result, R15); return;
    case IR_ADD:
    case IR_SUB: lowering = is_float ? x86_lower_float_binary : x86_lower_alu; break;
    case IR_ADD_CHECKED:
    case IR_SUB_CHECKED:
    case IR_AND:
    case IR_OR:
    case IR_XOR: lowering = x86_lower_alu; break;
    case IR_MUL: lowering = is_float ? x86_lower_float_binary : x86_lower_multiply; break;
    case IR_MUL_CHECKED: lowering = ins->flags & IR_UNSIGNED ? x86_lower_wide : x86_lower_multiply; break;
    case IR_DIV: lowering = is_float ? x86_lower_float_binary : x86_lower_wide; break;
    case IR_REM:
    case IR_MUL_HIGH: lowering = x86_lower_wide; break;
    case IR_DIV_WIDE: lowering = x86_lower_divide_wide; break;
    case IR_SHL:
    case IR_SAR:
    case IR_SHR:
    case IR_ROTATE_LEFT: lowering = x86_lower_shift; break;
    case IR_NEG: lowering = is_float ? x86_lower_float_sign : x86_lower_unary; break;
    case IR_ABS: lowering = x86_lower_float_sign; break;
    case IR_NOT:
    case IR_LEADING_ZEROS:
    case IR_TRAILING_ZEROS:
    case IR_POP_COUNT:
    case IR_BYTE_SWAP: lowering = x86_lower_unary; break;
    case IR_SQRT:
    case IR_ROUND:
    case IR_INT_TO_FLOAT:
    case IR_FLOAT_TO_FLOAT: lowering = x86_lower_float_unary; break;
    case IR_NARROW:
    case IR_WIDEN:
    case IR_TRUNCATE: lowering = x86_lower_resize; break;
    case IR_FLOAT_TO_INT: lowering = x86_lower_float_to_int; break;
    case IR_BIT_CAST:
    case IR_RETYPE: lower_bit_cast(e, result, args[0]); return;
    case IR_VECTOR: lowering = x86_lower_vector; break;
    case IR_COMPARE: lowering = x86_lower_compare; break;
    case IR_SELECT: lowering = x86_lower_select; break;
    case IR_ADDRESS: lowering = x86_lower_address; break;
    case IR_LOAD: lowering = x86_lower_load; break;
    case IR_STORE: lowering = x86_lower_store; break;
    case IR_COPY: lowering = x86_lower_copy; break;
    case IR_ZERO: lowering = x86_lower_zero; break;
    case IR_EXCHANGE:
    case IR_EXCHANGE_ADD:
    case IR_COMPARE_EXCHANGE: lowering = x86_lower_atomic; break;
    case IR_FENCE:
        if (ins->fence == FENCE_FULL)
            x86_fence(&e->as);
        return;
    case IR_ALLOCA: lowering = x86_lower_alloca; break;
    case IR_CHECK: lowering = x86_lower_check; break;
    case IR_CHECK_NULL: lowering = x86_lower_check_null; break;
    case IR_POLL: lowering = x86_lower_poll; break;
    case IR_COUNT_BLOCK: x86_unary(&e->as, X86_INC, WIDTH_32, x86_memory(CELLS_REG, ins->counter_offset)); return;
    case IR_COUNT_CALL: lowering = x86_lower_count_call; break;
    case IR_BRANCH: lowering = x86_lower_branch; break;
    case IR_SWITCH: lowering = x86_lower_switch; break;
    case IR_RETURN: lowering = x86_lower_return; break;
    case IR_END_FILTER: lower_end_filter(e, args[0]); return;
    case IR_UNREACHABLE: x86_plain(&e->as, X86_INT3, WIDTH_32); return;
    default: fatal("the x86-64 back end cannot emit %s", ir_op_info[ins->op].name);
    }
    lowering(e, ins, result, args);
}
