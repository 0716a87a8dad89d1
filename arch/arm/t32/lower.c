/* arch/arm/t32/lower.c - moves values between places, begins frames and blocks, and picks each instruction's lowering.
 */
#include "arch/arm/t32/lower.h"

/* ---- Places ---- */

void t32_transfer(Assembler *as, Access access, Size size, Reg rt, Address address, Reg scratch)
{
    if (!t32_reaches(address.offset)) {
        t32_add_any(as, FLAGS_KEEP, scratch, address.base, address.offset & ~0xFFF);
        address = (Address){scratch, address.offset & 0xFFF};
    }
    t32_access(as, access, size, rt, address.base, address.offset);
}

void t32_vfp_transfer(Assembler *as, Access access, bool is_double, uint32_t sd, Address address, Reg scratch)
{
    if (!t32_vfp_reaches(address.offset)) {
        t32_add_any(as, FLAGS_KEEP, scratch, address.base, address.offset & ~0x3FC);
        address = (Address){scratch, address.offset & 0x3FC};
    }
    t32_vfp_access(as, access, is_double, sd, address.base, address.offset);
}

static void move_register(Assembler *as, IrType type, Reg to, Reg from)
{
    if (!t32_is_vfp(to) && !t32_is_vfp(from))
        t32_mov(as, to, from);
    else if (!t32_is_vfp(to))
        t32_vmov_core(as, ACCESS_LOAD, to, t32_single(from));
    else if (!t32_is_vfp(from))
        t32_vmov_core(as, ACCESS_STORE, from, t32_single(to));
    else if (to != from)
        t32_vfp(as, T32_VMOV, type == IR_F64, t32_single(to), 0, t32_single(from));
}

static void load_vfp(Emitter *e, Reg to, Place from)
{
    if (from.kind == PLACE_FRAME) {
        t32_vfp_transfer(&e->as, ACCESS_LOAD, from.type == IR_F64, t32_single(to), frame_address(from.offset), LR);
        return;
    }
    arch_emit_load(e, LR, from);
    t32_vmov_core(&e->as, ACCESS_STORE, LR, t32_single(to));
    if (from.type == IR_F64) {
        if (from.value >> 32 != (int32_t)from.value)
            t32_mov_immediate(&e->as, FLAGS_KEEP, LR, (uint32_t)(from.value >> 32));
        t32_vmov_core(&e->as, ACCESS_STORE, LR, t32_single(to) + 1);
    }
}

void arch_emit_load(Emitter *e, Reg to, Place from)
{
    if (from.kind == PLACE_REG)
        move_register(&e->as, from.type, to, from.reg);
    else if (t32_is_vfp(to))
        load_vfp(e, to, from);
    else if (from.kind == PLACE_FRAME)
        t32_load_word(&e->as, to, frame_address(from.offset));
    else if (from.kind == PLACE_ADDRESS)
        t32_add_any(&e->as, FLAGS_KEEP, to, FP, frame_address(from.offset).offset);
    else
        t32_mov_immediate(&e->as, FLAGS_KEEP, to, (uint32_t)from.value);
}

void t32_store(Emitter *e, Address to, Place from)
{
    /* A far address needs LR, so the value cannot wait there. */
    Reg reg = emit_in_reg(e, from, from.type == IR_F64 || !t32_reaches(to.offset) ? D15 : LR);
    if (t32_is_vfp(reg))
        t32_vfp_transfer(&e->as, ACCESS_STORE, from.type == IR_F64, t32_single(reg), to, LR);
    else
        t32_transfer(&e->as, ACCESS_STORE, SIZE_WORD, reg, to, LR);
}

void arch_emit_move(Emitter *e, Place to, Place from)
{
    if (to.kind == PLACE_FRAME) {
        if (!place_equals(to, from))
            t32_store(e, frame_address(to.offset), from);
    } else if (to.kind == PLACE_REG) {
        if (from.kind == PLACE_CONSTANT && !t32_is_vfp(to.reg))
            t32_mov_immediate(&e->as, FLAGS_ANY, to.reg, (uint32_t)from.value);
        else
            arch_emit_load(e, to.reg, from);
    }
}

/* ---- Jumps and stubs ---- */

_Static_assert((int)JUMP_ALWAYS == CC_ALWAYS, "a JumpTest is a ConditionCode");

uint32_t arch_begin_skip(Assembler *as, JumpTest test)
{
    return t32_begin_skip(as, test);
}

void arch_end_skip(Assembler *as, uint32_t skip)
{
    t32_end_skip(as, skip);
}

void arch_emit_throw(Emitter *e, ErrorKind kind)
{
    t32_mov_immediate(&e->as, FLAGS_ANY, IP, kind);
    t32_call_stub(&e->as, STUB_THROW);
}

void t32_call_stub(Assembler *as, Stub stub)
{
    t32_load_word(as, LR, (Address){THREAD, stub_offset(stub)});
    t32_blx(as, LR);
}

/* ---- Frames and blocks ---- */

/* One instruction pushes in the order of the numbers, so only registers below FP can go with it. */
RegSet t32_saved_with_link(const Emitter *e)
{
    return e->saved < REG_BIT(FP) ? e->saved : 0;
}

/* The cells are published before the code, but the caller's jump through `code` orders no later load. Loading it again
 * and making the address depend on it does, more cheaply than a barrier. */
static void load_cells(Assembler *as)
{
    t32_load_word(as, CELLS_REG, (Address){IP, offsetof(Method, code)});
    t32_alu(as, ALU_EOR, FLAGS_ANY, CELLS_REG, CELLS_REG, CELLS_REG);
    t32_alu(as, ALU_ADD, FLAGS_ANY, CELLS_REG, CELLS_REG, IP);
    t32_load_word(as, CELLS_REG, (Address){CELLS_REG, offsetof(Method, cells)});
}

void arch_emit_prologue(Emitter *e, int32_t zeroed_offset, uint32_t zeroed_bytes)
{
    Assembler *as = &e->as;
    RegSet with_link = t32_saved_with_link(e);
    t32_push(as, with_link | REG_BIT(FP) | REG_BIT(LR));
    t32_add_any(as, FLAGS_ANY, FP, SP, __builtin_popcountll(with_link) * POINTER_SIZE - FRAME_BIAS);
    t32_push(as, e->saved & ~with_link);
    if (!e->jit->optimizing) {
        t32_push(as, REG_BIT(IP));
        load_cells(as);
    }
    assembler_add_fixup(as, FIXUP_FRAME, 0, 0);
    t32_zero_frame(e, zeroed_offset, zeroed_bytes);
}

/* A filter is called, and has outgoing arguments but no frame of its own. R3 only keeps the stack aligned. */
void arch_emit_block(Emitter *e, bool is_loop_header UNUSED)
{
    assembler_bind(&e->as, e->block->id);
    if (e->block->is_landing && e->block->in_filter) {
        t32_push(&e->as, REG_BIT(R3) | REG_BIT(LR));
        t32_add_any(&e->as, FLAGS_ANY, SP, SP, -(int32_t)e->outgoing_bytes);
    }
}

static void lower_end_filter(Emitter *e, Place verdict)
{
    arch_emit_load(e, R0, verdict);
    t32_add_any(&e->as, FLAGS_ANY, SP, SP, (int32_t)e->outgoing_bytes);
    t32_pop(&e->as, REG_BIT(R3) | REG_BIT(PC));
}

/* ---- Instructions ---- */

void arch_emit_instruction(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    bool is_float = ir_is_float(ins->type);
    DEBUG_ASSERT(ins->type != IR_I64);
    Lowering *lowering;
    switch ((IrOp)ins->op) {
    case IR_FRAME: arch_emit_move(e, result, (Place){.kind = PLACE_ADDRESS, .type = IR_WORD}); return;
    case IR_THREAD: emit_set_result(e, result, THREAD); return;
    case IR_ADD:
    case IR_SUB:
    case IR_ADD_CHECKED:
    case IR_SUB_CHECKED:
    case IR_AND:
    case IR_OR:
    case IR_XOR: lowering = is_float ? t32_lower_float : t32_lower_alu; break;
    case IR_MUL:
    case IR_MUL_CHECKED:
    case IR_MUL_HIGH:
    case IR_DIV: lowering = is_float ? t32_lower_float : t32_lower_multiply; break;
    case IR_SHL:
    case IR_SAR:
    case IR_SHR:
    case IR_ROTATE_LEFT: lowering = t32_lower_shift; break;
    case IR_NEG:
    case IR_NOT:
    case IR_ABS:
    case IR_SQRT:
    case IR_LEADING_ZEROS:
    case IR_TRAILING_ZEROS:
    case IR_BYTE_SWAP:
    case IR_NARROW: lowering = is_float ? t32_lower_float : t32_lower_unary; break;
    case IR_INT_TO_FLOAT:
    case IR_FLOAT_TO_INT:
    case IR_FLOAT_TO_FLOAT: lowering = t32_lower_convert; break;
    case IR_BIT_CAST:
    case IR_RETYPE: lowering = t32_lower_bit_cast; break;
    case IR_COMPARE: lowering = t32_lower_compare; break;
    case IR_SELECT: lowering = t32_lower_select; break;
    case IR_ADDRESS: lowering = t32_lower_address; break;
    case IR_LOAD: lowering = t32_lower_load; break;
    case IR_STORE: lowering = t32_lower_store; break;
    case IR_COPY: lowering = t32_lower_copy; break;
    case IR_ZERO: lowering = t32_lower_zero; break;
    case IR_EXCHANGE:
    case IR_EXCHANGE_ADD:
    case IR_COMPARE_EXCHANGE: lowering = t32_lower_atomic; break;
    case IR_FENCE: t32_plain(&e->as, T32_DMB_ISH); return;
    case IR_ALLOCA: lowering = t32_lower_alloca; break;
    case IR_CHECK: lowering = t32_lower_check; break;
    case IR_CHECK_NULL: lowering = t32_lower_check_null; break;
    case IR_POLL: lowering = t32_lower_poll; break;
    case IR_COUNT_BLOCK: lowering = t32_lower_count_block; break;
    case IR_COUNT_CALL:
        t32_call_stub(&e->as, STUB_COUNT_CALL);
        emit_safepoint(e);
        return;
    case IR_BRANCH: lowering = t32_lower_branch; break;
    case IR_SWITCH: lowering = t32_lower_switch; break;
    case IR_RETURN: lowering = t32_lower_return; break;
    case IR_END_FILTER: lower_end_filter(e, args[0]); return;
    case IR_UNREACHABLE: t32_plain(&e->as, T32_UDF); return;
    default: fatal("the Thumb-2 back end cannot emit %s", ir_op_info[ins->op].name);
    }
    lowering(e, ins, result, args);
}
