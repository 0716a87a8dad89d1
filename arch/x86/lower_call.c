/* arch/x86/lower_call.c - calls, returns and the steps of the fast paths, as vm/jit/emit/backend.h asks for them. */
#include "arch/x86/lower.h"

/* ---- Calls ---- */

static void call_through(Emitter *e, Operand target)
{
    x86_unary(&e->as, X86_CALL, WIDTH_32, target);
}

/* Calls one of the stubs that save every register. */
static void call_saving(Emitter *e, Stub stub, Stub for_wide_vectors)
{
    call_through(e, THREAD_STUB(e->jit->has_wide_vectors ? for_wide_vectors : stub));
}

static void clear_upper_halves(Emitter *e)
{
    if (e->jit->has_wide_vectors)
        x86_vzeroupper(&e->as);
}

/* Copies whole words between two areas of the stack. Destroys R11 and XMM15. */
static void copy_words(Assembler *as, Operand to, Operand from, uint32_t size_bytes)
{
    enum { XMM_BYTES = 16 };
    uint32_t done = 0;
    if (size_bytes > IR_BLOCK_MAX) {
        Label loop = assembler_new_label(as);
        done = size_bytes & -XMM_BYTES;
        x86_mov_immediate(as, WIDTH_32, R11, done);
        assembler_bind(as, loop);
        x86_sse(as, X86_MOVUPS_LOAD, WIDTH_32, XMM15, x86_indexed(from.base, R11, 0, from.offset - XMM_BYTES));
        x86_sse(as, X86_MOVUPS_STORE, WIDTH_32, XMM15, x86_indexed(to.base, R11, 0, to.offset - XMM_BYTES));
        x86_alu_immediate(as, ALU_SUB, WIDTH_32, x86_reg(R11), XMM_BYTES);
        x86_jump(as, CC_NE, loop);
    }
    /* By words, as the fields were probably stored: a wider load would have to wait for those stores. */
    for (; done < size_bytes; done += POINTER_SIZE) {
        x86_op(as, X86_MOV_LOAD, WIDTH_64, R11, displaced(from, (int32_t)done));
        x86_op(as, X86_MOV_STORE, WIDTH_64, R11, displaced(to, (int32_t)done));
    }
}

void arch_emit_stack_argument(Emitter *e, const struct CallArg *arg, Place from)
{
    Operand on_stack = x86_memory(RSP, (int32_t)arg->stack_offset);
    if (arg->block_bytes)
        copy_words(&e->as, on_stack, x86_memory(RBP, from.offset), arg->block_bytes);
    else
        x86_store(e, on_stack, from);
}

void arch_emit_register_arguments(Emitter *e, Move *moves, uint32_t count)
{
    emit_moves(e, moves, count);
    clear_upper_halves(e);
}

void arch_emit_call(Emitter *e, CallKind kind, uint32_t stack_bytes)
{
    switch (kind) {
    case CALL_MANAGED: call_through(e, x86_memory(RAX, offsetof(Method, code))); break;
    case CALL_DISPATCH: call_through(e, THREAD_STUB(STUB_DISPATCH)); break;
    case CALL_LEAF: call_through(e, x86_reg(RAX)); break;
    default:
        arch_emit_move(e, place_in_reg(R11, IR_I32), place_of_constant(stack_bytes, IR_I32));
        call_through(e, THREAD_STUB(kind == CALL_NATIVE ? STUB_NATIVE : STUB_RUNTIME));
        break;
    }
}

void arch_emit_helper_call(Emitter *e, Helper helper, CallKind kind, uint32_t stack_bytes)
{
    if (kind == CALL_LEAF) {
        call_through(e, THREAD_HELPER(helper));
    } else {
        x86_op(&e->as, X86_MOV_LOAD, WIDTH_64, RAX, THREAD_HELPER(helper));
        arch_emit_call(e, kind, stack_bytes);
    }
}

void arch_emit_preserving_call(Emitter *e, Helper helper, const Place *args, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        arch_emit_load(e, i == 0 ? RAX : R11, args[i]);
    x86_push_immediate(&e->as, (int8_t)helper);
    call_saving(e, STUB_PRESERVING, STUB_WIDE_PRESERVING);
}

void arch_emit_dispatch_probe(Emitter *e, uint32_t declaration, Label miss)
{
    Assembler *as = &e->as;
    Operand entry = x86_indexed(R11, RAX, 3, offsetof(DispatchCache, entries));
    x86_op(as, X86_MOV_LOAD, WIDTH_32, R11, x86_memory(RDI, offsetof(Object, type)));
    x86_op(as, X86_MOV_LOAD, WIDTH_64, R11, x86_memory(R11, offsetof(Type, dispatch)));
    x86_mov_immediate(as, WIDTH_32, RAX, declaration >> DISPATCH_HASH_SHIFT);
    x86_alu(as, ALU_AND, WIDTH_32, RAX, x86_memory(R11, offsetof(DispatchCache, mask)));
    x86_alu_immediate(as, ALU_CMP, WIDTH_32, entry, (int32_t)declaration);
    x86_jump(as, CC_NE, miss);
    x86_op(as, X86_MOV_LOAD, WIDTH_32, RAX, displaced(entry, offsetof(struct DispatchEntry, target)));
}

/* ---- Leaving a frame ---- */

static void restore_saved(Emitter *e)
{
    int32_t offset = 0;
    for (RegSet left = e->saved; left; left &= left - 1) {
        offset -= POINTER_SIZE;
        x86_op(&e->as, X86_MOV_LOAD, WIDTH_64, __builtin_ctzll(left), x86_memory(RBP, offset));
    }
}

void x86_lower_return(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    clear_upper_halves(e);
    restore_saved(e);
    x86_plain(&e->as, X86_LEAVE, WIDTH_32);
    x86_plain(&e->as, X86_RET, WIDTH_32);
}

void arch_emit_tail_jump(Emitter *e, CallKind kind, uint32_t stack_bytes)
{
    restore_saved(e);
    copy_words(&e->as, x86_memory(RBP, FRAME_LINK_BYTES), x86_memory(RSP, 0), stack_bytes);
    x86_plain(&e->as, X86_LEAVE, WIDTH_32);
    x86_unary(&e->as, X86_JMP, WIDTH_32,
              kind == CALL_DISPATCH ? THREAD_STUB(STUB_DISPATCH) : x86_memory(RAX, offsetof(Method, code)));
}

void arch_emit_tail_call_stub(Emitter *e, CallKind kind, uint32_t aligned_stack_bytes)
{
    restore_saved(e);
    x86_mov_immediate(&e->as, WIDTH_32, R11, aligned_stack_bytes + (kind == CALL_DISPATCH ? TAIL_DISPATCH : 0));
    x86_unary(&e->as, X86_JMP, WIDTH_32, THREAD_STUB(STUB_TAIL_CALL));
}

/* ---- Fast paths ---- */

void x86_lower_poll(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    x86_alu(&e->as, ALU_CMP, WIDTH_64, RSP, THREAD_FIELD(stack_limit));
    uint32_t rare = emit_begin_rare(e, CC_B);
    call_saving(e, STUB_POLL, STUB_WIDE_POLL);
    emit_safepoint(e);
    emit_end_rare(e, rare);
}

void x86_lower_count_call(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    Place method = place_in_reg(emit_in_reg(e, place_in_frame(BASELINE_METHOD_OFFSET, IR_WORD), RAX), IR_WORD);
    x86_unary(&e->as, X86_DEC, WIDTH_32, x86_memory(method.reg, offsetof(Method, counter)));
    uint32_t rare = emit_begin_rare(e, CC_S);
    emit_preserving_call(e, HELPER_METHOD_IS_HOT, &method, 1);
    emit_end_rare(e, rare);
}

JumpTest arch_emit_test_zero(Emitter *e, Reg word)
{
    x86_op(&e->as, X86_TEST, WIDTH_64, word, x86_reg(word));
    return CC_E;
}

JumpTest arch_emit_test_uninitialized(Emitter *e, Place type)
{
    x86_alu_immediate(&e->as, ALU_CMP, WIDTH_8, displaced(x86_pointee(e, type, RAX), offsetof(Type, initialized)), 0);
    return CC_E;
}

void arch_emit_load_cell(Emitter *e, Reg to, uint32_t index, bool acquires UNUSED)
{
    x86_op(&e->as, X86_MOV_LOAD, WIDTH_64, to, x86_memory(CELLS_REG, (int32_t)(index * POINTER_SIZE)));
}

void arch_emit_resolve_cell(Emitter *e, uint32_t index)
{
    if (index)
        x86_mov_immediate(&e->as, index <= UINT8_MAX ? WIDTH_8 : WIDTH_32, RAX, index);
    call_saving(e, STUB_CELL, STUB_WIDE_CELL);
}

/* ---- Allocation. RAX holds the object's start, and R11 its end. ---- */

void arch_emit_object_end(Emitter *e, uint32_t size_bytes)
{
    x86_op(&e->as, X86_MOV_LOAD, WIDTH_64, RAX, THREAD_FIELD(mutator.next));
    x86_op(&e->as, X86_LEA, WIDTH_64, R11, x86_memory(RAX, (int32_t)size_bytes));
}

void arch_emit_array_end(Emitter *e, const ArraySize *size, Label slow)
{
    Assembler *as = &e->as;
    x86_op(as, X86_MOV_LOAD, WIDTH_64, RAX, THREAD_FIELD(mutator.next));
    Reg length = emit_in_reg(e, size->length, R11);
    x86_alu_immediate(as, ALU_CMP, WIDTH_64, x86_reg(length), (int32_t)size->max_length);
    x86_jump(as, CC_A, slow);
    x86_imul_immediate(as, WIDTH_32, R11, x86_reg(length), (int32_t)size->component_bytes);
    x86_op(as, X86_LEA, WIDTH_64, R11, x86_indexed(RAX, R11, 0, (int32_t)(size->fixed_bytes + size->alignment - 1)));
    x86_alu_immediate(as, ALU_AND, WIDTH_64, x86_reg(R11), -(int32_t)size->alignment);
}

JumpTest arch_emit_test_buffer_full(Emitter *e)
{
    x86_alu(&e->as, ALU_CMP, WIDTH_64, R11, THREAD_FIELD(mutator.limit));
    return CC_A;
}

void arch_emit_claim_object(Emitter *e)
{
    x86_op(&e->as, X86_MOV_STORE, WIDTH_64, R11, THREAD_FIELD(mutator.next));
}

void arch_emit_store_header(Emitter *e, int32_t offset, Place value)
{
    x86_store(e, x86_memory(RAX, offset), value);
}
