/* arch/arm/a64/lower_call.c - calls, returns and the steps of the fast paths, as vm/jit/emit/backend.h asks for them.
 */
#include "arch/arm/a64/lower.h"

/* ---- Calls ---- */

/* Of the descriptor in X14. The load acquires, so that the callee sees the cells that were published with its code. */
static void load_code(Assembler *as, Reg to)
{
    a64_ordered(as, A64_LDAR, BYTES_8, to, X14, ZR);
}

/* Copies whole words between two areas of the stack. Keeps X14. */
static void copy_words(Assembler *as, Address to, Address from, uint32_t size_bytes)
{
    if (size_bytes <= IR_BLOCK_MAX) {
        for (uint32_t done = 0; done < size_bytes; done += POINTER_SIZE) {
            a64_access(as, A64_LDR, BYTES_8, X16, from.base, from.offset + done);
            a64_access(as, A64_STR, BYTES_8, X16, to.base, to.offset + done);
        }
        return;
    }
    a64_add_constant(as, X15, to.base, to.offset);
    a64_add_constant(as, X16, from.base, from.offset);
    a64_move_constant(as, WIDTH_64, X17, size_bytes);
    Position loop = assembler_position(as);
    a64_add_sub_immediate(as, A64_SUBS, WIDTH_64, X17, X17, POINTER_SIZE);
    a64_access_indexed(as, A64_LDR, BYTES_8, LR, X16, X17, false);
    a64_access_indexed(as, A64_STR, BYTES_8, LR, X15, X17, false);
    a64_repeat(as, CC_NE, loop);
}

void arch_emit_stack_argument(Emitter *e, const struct CallArg *arg, Place from)
{
    Address on_stack = {SP, arg->stack_offset};
    if (arg->block_bytes)
        copy_words(&e->as, on_stack, (Address){FP, from.offset}, arg->block_bytes);
    else
        a64_store(e, on_stack, from);
}

void arch_emit_register_arguments(Emitter *e, Move *moves, uint32_t count)
{
    emit_moves(e, moves, count);
}

void arch_emit_call(Emitter *e, CallKind kind, uint32_t stack_bytes)
{
    Assembler *as = &e->as;
    switch (kind) {
    case CALL_MANAGED:
        load_code(as, LR);
        a64_branch_register(as, A64_BLR, LR);
        break;
    case CALL_DISPATCH: a64_call_stub(as, STUB_DISPATCH); break;
    case CALL_LEAF: a64_branch_register(as, A64_BLR, X14); break;
    default:
        a64_move_constant(as, WIDTH_32, X15, stack_bytes);
        a64_call_stub(as, kind == CALL_NATIVE ? STUB_NATIVE : STUB_RUNTIME);
        break;
    }
}

void arch_emit_helper_call(Emitter *e, Helper helper, CallKind kind, uint32_t stack_bytes)
{
    a64_load_from_thread(&e->as, X14, THREAD_HELPER(helper));
    arch_emit_call(e, kind, stack_bytes);
}

void arch_emit_preserving_call(Emitter *e, Helper helper, const Place *args, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        arch_emit_load(e, i == 0 ? X14 : X15, args[i]);
    a64_load_from_thread(&e->as, X16, THREAD_HELPER(helper));
    a64_call_stub(&e->as, STUB_PRESERVING);
}

/* One load reads the whole entry. A shifted operand makes the hash from the declaration, which is needed anyway. */
void arch_emit_dispatch_probe(Emitter *e, uint32_t declaration, Label miss)
{
    Assembler *as = &e->as;
    a64_access(as, A64_LDR, BYTES_4, X15, X0, offsetof(Object, type));
    a64_access(as, A64_LDR, BYTES_8, X15, X15, offsetof(Type, dispatch));
    a64_move_constant(as, WIDTH_32, X16, declaration);
    a64_access(as, A64_LDR, BYTES_4, X14, X15, offsetof(DispatchCache, mask));
    a64_alu_shifted(as, A64_AND, WIDTH_32, X14, X14, X16, SHIFT_LSR, DISPATCH_HASH_SHIFT);
    a64_alu_shifted(as, A64_ADD, WIDTH_64, X15, X15, X14, SHIFT_LSL, BYTES_8);
    a64_access(as, A64_LDR, BYTES_8, X14, X15, offsetof(DispatchCache, entries));
    a64_alu(as, A64_SUBS, WIDTH_32, ZR, X14, X16);
    a64_jump(as, CC_NE, miss);
    a64_shift_constant(as, SHIFT_LSR, WIDTH_64, X14, X14, 8 * offsetof(struct DispatchEntry, target));
}

/* ---- Leaving a frame ---- */

static void restore_saved(Emitter *e)
{
    int32_t offset = 0;
    for (RegSet left = e->saved; left;) {
        SavedPair pair = a64_take_saved_pair(&left);
        offset -= 2 * POINTER_SIZE;
        if (pair.is_one_class) {
            a64_pair(&e->as, A64_LDP, pair.lower, pair.higher, FP, offset);
            continue;
        }
        a64_access(&e->as, A64_LDR, BYTES_8, pair.higher, FP, offset + POINTER_SIZE);
        if (pair.lower != NO_REG)
            a64_access(&e->as, A64_LDR, BYTES_8, pair.lower, FP, offset);
    }
}

static void leave_frame(Assembler *as)
{
    a64_add_constant(as, SP, FP, 0);
    a64_pair(as, A64_LDP_AFTER, FP, LR, SP, FRAME_LINK_BYTES);
}

void a64_lower_return(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    restore_saved(e);
    leave_frame(&e->as);
    a64_branch_register(&e->as, A64_RET, LR);
}

static void load_tail_target(Assembler *as, CallKind kind)
{
    if (kind == CALL_DISPATCH)
        a64_load_from_thread(as, X16, THREAD_STUB(STUB_DISPATCH));
    else
        load_code(as, X16);
}

void arch_emit_tail_jump(Emitter *e, CallKind kind, uint32_t stack_bytes)
{
    restore_saved(e);
    copy_words(&e->as, (Address){FP, FRAME_LINK_BYTES}, (Address){SP, 0}, stack_bytes);
    leave_frame(&e->as);
    load_tail_target(&e->as, kind);
    a64_branch_register(&e->as, A64_BR, X16);
}

void arch_emit_tail_call_stub(Emitter *e, CallKind kind, uint32_t aligned_stack_bytes)
{
    restore_saved(e);
    load_tail_target(&e->as, kind);
    a64_move_constant(&e->as, WIDTH_32, X15, aligned_stack_bytes);
    a64_load_from_thread(&e->as, X17, THREAD_STUB(STUB_TAIL_CALL));
    a64_branch_register(&e->as, A64_BR, X17);
}

/* ---- Fast paths ---- */

void a64_lower_poll(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    a64_load_from_thread(&e->as, X14, offsetof(Thread, stack_limit));
    a64_add_sub_extended(&e->as, A64_SUBS, WIDTH_64, ZR, SP, X14, UXTX, 0);
    uint32_t rare = emit_begin_rare(e, CC_LO);
    a64_call_stub(&e->as, STUB_POLL);
    emit_safepoint(e);
    emit_end_rare(e, rare);
}

void a64_lower_count_call(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    Assembler *as = &e->as;
    Place method = place_in_reg(emit_in_reg(e, place_in_frame(BASELINE_METHOD_OFFSET, IR_WORD), X14), IR_WORD);
    a64_access(as, A64_LDR, BYTES_4, X15, method.reg, offsetof(Method, counter));
    a64_add_sub_immediate(as, A64_SUBS, WIDTH_32, X15, X15, 1);
    a64_access(as, A64_STR, BYTES_4, X15, method.reg, offsetof(Method, counter));
    uint32_t rare = emit_begin_rare(e, CC_MI);
    emit_preserving_call(e, HELPER_METHOD_IS_HOT, &method, 1);
    emit_end_rare(e, rare);
}

void a64_lower_count_block(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args UNUSED)
{
    a64_access(&e->as, A64_LDR, BYTES_4, X14, CELLS_REG, ins->counter_offset);
    a64_add_sub_immediate(&e->as, A64_ADD, WIDTH_32, X14, X14, 1);
    a64_access(&e->as, A64_STR, BYTES_4, X14, CELLS_REG, ins->counter_offset);
}

JumpTest arch_emit_test_zero(Emitter *e UNUSED, Reg word)
{
    return a64_test_zero(WIDTH_64, word, true);
}

JumpTest arch_emit_test_uninitialized(Emitter *e, Place type)
{
    a64_add_constant(&e->as, X15, emit_in_reg(e, type, X14), offsetof(Type, initialized));
    a64_ordered(&e->as, A64_LDAR, BYTES_1, X15, X15, ZR);
    return a64_test_zero(WIDTH_32, X15, true);
}

void arch_emit_load_cell(Emitter *e, Reg to, uint32_t index, bool acquires)
{
    int64_t offset = (int64_t)index * POINTER_SIZE;
    if (acquires) {
        a64_add_constant(&e->as, to, CELLS_REG, offset);
        a64_ordered(&e->as, A64_LDAR, BYTES_8, to, to, ZR);
    } else {
        a64_access(&e->as, A64_LDR, BYTES_8, to, CELLS_REG, offset);
    }
}

void arch_emit_resolve_cell(Emitter *e, uint32_t index)
{
    if (index)
        a64_move_constant(&e->as, WIDTH_32, X14, index);
    a64_call_stub(&e->as, STUB_CELL);
}

/* ---- Allocation. X14 holds the object's start, and X15 its end. ---- */

void arch_emit_object_end(Emitter *e, uint32_t size_bytes)
{
    a64_load_from_thread(&e->as, X14, offsetof(Thread, mutator.next));
    a64_add_constant(&e->as, X15, X14, size_bytes);
}

void arch_emit_array_end(Emitter *e, const ArraySize *size, Label slow)
{
    Assembler *as = &e->as;
    a64_load_from_thread(as, X14, offsetof(Thread, mutator.next));
    Reg length = emit_in_reg(e, size->length, X16);
    a64_add_sub(e, A64_SUBS, WIDTH_64, ZR, length, place_of_constant(size->max_length, IR_WORD));
    a64_jump(as, CC_HI, slow);
    a64_move_constant(as, WIDTH_32, X15, size->component_bytes);
    a64_three_source(as, A64_MADD, WIDTH_64, X15, length, X15, X14);
    a64_add_constant(as, X15, X15, size->fixed_bytes + size->alignment - 1);
    a64_try_logical_immediate(as, A64_AND, WIDTH_64, X15, X15, -(uint64_t)size->alignment);
}

JumpTest arch_emit_test_buffer_full(Emitter *e)
{
    a64_load_from_thread(&e->as, X16, offsetof(Thread, mutator.limit));
    a64_alu(&e->as, A64_SUBS, WIDTH_64, ZR, X15, X16);
    return CC_HI;
}

void arch_emit_claim_object(Emitter *e)
{
    a64_access(&e->as, A64_STR, BYTES_8, X15, THREAD_REG, offsetof(Thread, mutator.next));
}

void arch_emit_store_header(Emitter *e, int32_t offset, Place value)
{
    a64_store(e, (Address){X14, offset}, value);
}
