/* arch/arm/a64/lower.c - moves values between places, begins frames and blocks, and picks each instruction's lowering.
 */
#include "arch/arm/a64/lower.h"

/* ---- Places ---- */

static uint32_t size_of(IrType type)
{
    return type == IR_V128 ? BYTES_16 : BYTES_4 + width_of(type);
}

void arch_emit_load(Emitter *e, Reg to, Place from)
{
    Assembler *as = &e->as;
    Width width = width_of(from.type);
    if (from.kind == PLACE_FRAME) {
        a64_access(as, A64_LDR, size_of(from.type), to, FP, from.offset);
        return;
    }
    Reg source = from.kind == PLACE_REG ? from.reg : a64_is_float(to) ? FAR_SCRATCH : to;
    if (from.kind == PLACE_ADDRESS)
        a64_add_constant(as, source, FP, from.offset);
    else if (from.kind == PLACE_CONSTANT && from.value == 0)
        source = ZR;
    else if (from.kind == PLACE_CONSTANT)
        a64_move_constant(as, width, source, from.value);
    if (source != to && source != ZR && from.type == IR_V128)
        a64_simd(as, A64_VORR, 0, to, source, source);
    else if (source != to)
        a64_move(as, width, to, source);
}

void a64_store(Emitter *e, Address to, Place from)
{
    Reg reg = from.type == IR_V128 ? emit_in_reg(e, from, V31) : a64_in_reg_or_zero(e, from, X16);
    a64_access(&e->as, A64_STR, size_of(from.type), reg, to.base, to.offset);
}

void arch_emit_move(Emitter *e, Place to, Place from)
{
    if (to.kind == PLACE_REG)
        arch_emit_load(e, to.reg, from);
    else if (to.kind == PLACE_FRAME && !place_equals(to, from))
        a64_store(e, (Address){FP, to.offset}, from);
}

/* ---- Jumps and stubs ---- */

_Static_assert((int)JUMP_ALWAYS == CC_ALWAYS, "a JumpTest is a Test");

uint32_t arch_begin_skip(Assembler *as, JumpTest test)
{
    return a64_begin_skip(as, test);
}

void arch_end_skip(Assembler *as, uint32_t skip)
{
    a64_end_skip(as, skip);
}

void arch_emit_throw(Emitter *e, ErrorKind kind)
{
    a64_move_constant(&e->as, WIDTH_32, X14, kind);
    a64_call_stub(&e->as, STUB_THROW);
}

/* ---- Frames and blocks ---- */

static void push_pair(Assembler *as, Reg higher, Reg lower)
{
    a64_pair(as, A64_STP_BEFORE, lower, higher, SP, -STACK_ALIGNMENT);
}

static void push_saved(Assembler *as, RegSet saved)
{
    while (saved) {
        SavedPair pair = a64_take_saved_pair(&saved);
        push_pair(as, pair.higher, pair.is_one_class ? pair.lower : pair.higher);
        if (!pair.is_one_class && pair.lower != NO_REG)
            a64_access(as, A64_STR, BYTES_8, pair.lower, SP, 0);
    }
}

/* An odd number of registers is pushed with a word of the frame, which the fixup's `detail` counts. */
void arch_emit_prologue(Emitter *e, int32_t zeroed_offset, uint32_t zeroed_bytes)
{
    Assembler *as = &e->as;
    push_pair(as, LR, FP);
    a64_add_constant(as, FP, SP, 0);
    if (e->jit->optimizing) {
        push_saved(as, e->saved);
    } else {
        push_pair(as, CELLS_REG, X14);
        a64_access(as, A64_LDR, BYTES_8, CELLS_REG, X14, offsetof(Method, cells));
    }
    assembler_add_fixup(as, FIXUP_FRAME, 0, e->pushed_bytes % STACK_ALIGNMENT);
    a64_zero(as, (Address){FP, zeroed_offset}, zeroed_bytes);
}

void arch_emit_block(Emitter *e, bool is_loop_header)
{
    Assembler *as = &e->as;
    if (is_loop_header && !e->block->cold)
        assembler_add_fixup(as, FIXUP_ALIGN, CODE_ALIGNMENT, 2 * INSTRUCTION_BYTES);
    assembler_bind(as, e->block->id);
    /* A filter is called, and has outgoing arguments but no frame of its own. */
    if (e->block->is_landing && e->block->in_filter) {
        push_pair(as, LR, FP);
        a64_add_constant(as, SP, SP, -(int64_t)e->outgoing_bytes);
    }
}

static void lower_end_filter(Emitter *e, Place verdict)
{
    arch_emit_load(e, X0, verdict);
    a64_add_constant(&e->as, SP, SP, e->outgoing_bytes);
    a64_pair(&e->as, A64_LDP_AFTER, FP, LR, SP, STACK_ALIGNMENT);
    a64_branch_register(&e->as, A64_RET, LR);
}

/* ---- Instructions ---- */

void arch_emit_instruction(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    bool is_float = ir_is_float(ins->type);
    Lowering *lowering;
    switch ((IrOp)ins->op) {
    case IR_FRAME: emit_set_result(e, result, FP); return;
    case IR_THREAD: emit_set_result(e, result, THREAD_REG); return;
    case IR_ADD:
    case IR_SUB:
    case IR_ADD_CHECKED:
    case IR_SUB_CHECKED: lowering = is_float ? a64_lower_float_binary : a64_lower_add_sub; break;
    case IR_AND:
    case IR_OR:
    case IR_XOR: lowering = a64_lower_logical; break;
    case IR_MUL: lowering = is_float ? a64_lower_float_binary : a64_lower_multiply; break;
    case IR_MUL_CHECKED: lowering = a64_lower_multiply_checked; break;
    case IR_MUL_HIGH: lowering = a64_lower_multiply_high; break;
    case IR_DIV:
    case IR_REM: lowering = is_float ? a64_lower_float_binary : a64_lower_divide; break;
    case IR_SHL:
    case IR_SAR:
    case IR_SHR:
    case IR_ROTATE_LEFT: lowering = a64_lower_shift; break;
    case IR_NEG:
    case IR_NOT:
    case IR_LEADING_ZEROS:
    case IR_TRAILING_ZEROS:
    case IR_POP_COUNT:
    case IR_BYTE_SWAP:
    case IR_ABS:
    case IR_SQRT:
    case IR_ROUND:
    case IR_FLOAT_TO_FLOAT: lowering = is_float ? a64_lower_float_unary : a64_lower_unary; break;
    case IR_NARROW:
    case IR_WIDEN:
    case IR_TRUNCATE: lowering = a64_lower_resize; break;
    case IR_INT_TO_FLOAT:
    case IR_FLOAT_TO_INT: lowering = a64_lower_convert; break;
    case IR_BIT_CAST:
    case IR_RETYPE: arch_emit_move(e, result, args[0]); return;
    case IR_VECTOR: lowering = a64_lower_vector; break;
    case IR_COMPARE: lowering = a64_lower_compare; break;
    case IR_SELECT: lowering = a64_lower_select; break;
    case IR_ADDRESS: lowering = a64_lower_address; break;
    case IR_LOAD: lowering = a64_lower_load; break;
    case IR_STORE: lowering = a64_lower_store; break;
    case IR_COPY: lowering = a64_lower_copy; break;
    case IR_ZERO: lowering = a64_lower_zero; break;
    case IR_EXCHANGE:
    case IR_EXCHANGE_ADD:
    case IR_COMPARE_EXCHANGE: lowering = a64_lower_atomic; break;
    case IR_FENCE: a64_plain(&e->as, ins->fence == FENCE_ACQUIRE ? A64_DMB_ISHLD : A64_DMB_ISH); return;
    case IR_ALLOCA: lowering = a64_lower_alloca; break;
    case IR_CHECK: lowering = a64_lower_check; break;
    case IR_CHECK_NULL: lowering = a64_lower_check_null; break;
    case IR_POLL: lowering = a64_lower_poll; break;
    case IR_COUNT_BLOCK: lowering = a64_lower_count_block; break;
    case IR_COUNT_CALL: lowering = a64_lower_count_call; break;
    case IR_BRANCH: lowering = a64_lower_branch; break;
    case IR_SWITCH: lowering = a64_lower_switch; break;
    case IR_RETURN: lowering = a64_lower_return; break;
    case IR_END_FILTER: lower_end_filter(e, args[0]); return;
    case IR_UNREACHABLE: a64_plain(&e->as, A64_BRK); return;
    default: fatal("the AArch64 back end cannot emit %s", ir_op_info[ins->op].name);
    }
    lowering(e, ins, result, args);
}
