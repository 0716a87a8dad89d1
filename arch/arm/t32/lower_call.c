/* arch/arm/t32/lower_call.c - calls, returns and the steps of the fast paths, as vm/jit/emit/backend.h asks for them.
 */
#include "arch/arm/t32/lower.h"

/* ---- Calls ---- */

/* Copies whole words between two areas of the stack. Destroys LR and D15. */
static void copy_words(Assembler *as, Address to, Address from, uint32_t size_bytes)
{
    for (int32_t done = 0; (uint32_t)done < size_bytes;) {
        bool is_double = size_bytes - (uint32_t)done >= sizeof(double);
        t32_vfp_transfer(as, ACCESS_LOAD, is_double, t32_single(D15), displaced(from, done), LR);
        t32_vfp_transfer(as, ACCESS_STORE, is_double, t32_single(D15), displaced(to, done), LR);
        done += is_double ? 2 * POINTER_SIZE : POINTER_SIZE;
    }
}

void arch_emit_stack_argument(Emitter *e, const struct CallArg *arg, Place from)
{
    Address on_stack = {SP, (int32_t)arg->stack_offset};
    if (arg->block_bytes)
        copy_words(&e->as, on_stack, frame_address(from.offset), arg->block_bytes);
    else
        t32_store(e, on_stack, from);
}

/* A C function may take a float in the high half of a D register, which may still be part of a double that is yet to be
 * moved. Such an argument therefore waits in the frame until the others are in place. */
void arch_emit_register_arguments(Emitter *e, Move *moves, uint32_t count)
{
    Move late[REG_COUNT - S1];
    uint32_t early_count = 0, late_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        Move move = moves[i];
        if (move.to.reg < S1) {
            moves[early_count++] = move;
            continue;
        }
        if (move.from.kind == PLACE_REG) {
            move.from = place_in_frame(emit_new_spill(e), IR_F32);
            arch_emit_move(e, move.from, moves[i].from);
        }
        late[late_count++] = move;
    }
    emit_moves(e, moves, early_count);
    for (uint32_t i = 0; i < late_count; i++)
        arch_emit_move(e, late[i].to, late[i].from);
}

static void pass_stub_number(Emitter *e, uint32_t number)
{
    arch_emit_load(e, D14, place_of_constant(number, IR_I32));
}

void arch_emit_call(Emitter *e, CallKind kind, uint32_t stack_bytes)
{
    Assembler *as = &e->as;
    if (kind == CALL_MANAGED) {
        t32_load_word(as, LR, (Address){IP, offsetof(Method, code)});
        t32_blx(as, LR);
    } else if (kind == CALL_DISPATCH) {
        t32_call_stub(as, STUB_DISPATCH);
    } else if (kind == CALL_LEAF) {
        t32_blx(as, IP);
    } else if (kind == CALL_NATIVE || stack_bytes) {
        pass_stub_number(e, stack_bytes);
        t32_call_stub(as, kind == CALL_NATIVE ? STUB_NATIVE : STUB_RUNTIME_WITH_STACK);
    } else {
        t32_call_stub(as, STUB_RUNTIME);
    }
}

void arch_emit_helper_call(Emitter *e, Helper helper, CallKind kind, uint32_t stack_bytes)
{
    t32_load_word(&e->as, IP, displaced(THREAD_FIELD(helpers), (int32_t)helper * POINTER_SIZE));
    arch_emit_call(e, kind, stack_bytes);
}

void arch_emit_preserving_call(Emitter *e, Helper helper, const Place *args, uint32_t count)
{
    if (count) {
        Reg first = emit_in_reg(e, args[0], IP), second = count > 1 ? emit_in_reg(e, args[1], LR) : first;
        t32_vmov_pair(&e->as, ACCESS_STORE, first, second, t32_single(D14));
    }
    t32_mov_immediate(&e->as, FLAGS_ANY, IP, helper);
    t32_call_stub(&e->as, STUB_PRESERVING);
}

/* Only two registers are free, so the hash and the declaration must be immediates. The hash is cut to the 8 bits that
 * one can hold: in a cache of over 256 entries the probe may look at the wrong one, and then it merely misses.
 *
 * An entry is read as two words, which another processor may fill in between, in either order. Therefore a target of 0
 * is a miss too. */
void arch_emit_dispatch_probe(Emitter *e, uint32_t declaration, Label miss)
{
    enum { ENTRY_SHIFT = 3, ENTRY = offsetof(DispatchCache, entries) };
    Assembler *as = &e->as;
    t32_load_word(as, LR, (Address){R0, offsetof(Object, type)});
    t32_load_word(as, LR, (Address){LR, offsetof(Type, dispatch)});
    t32_load_word(as, IP, (Address){LR, offsetof(DispatchCache, mask)});
    t32_alu_immediate(as, ALU_AND, FLAGS_ANY, IP, IP, (uint8_t)(declaration >> DISPATCH_HASH_SHIFT));
    t32_alu_shifted(as, ALU_ADD, FLAGS_ANY, LR, LR, IP, SHIFT_LSL, ENTRY_SHIFT);
    t32_load_word(as, IP, (Address){LR, ENTRY + offsetof(struct DispatchEntry, declaration)});
    t32_add_any(as, FLAGS_ANY, IP, IP, -(int32_t)(declaration & ~(uint32_t)UINT8_MAX));
    t32_cmp_immediate(as, IP, declaration & UINT8_MAX);
    t32_jump(as, CC_NE, miss);
    t32_load_word(as, IP, (Address){LR, ENTRY + offsetof(struct DispatchEntry, target)});
    t32_jump(as, arch_emit_test_zero(e, IP), miss);
}

/* ---- Leaving a frame ---- */

/* Pops the return address into `last`. */
static void leave_frame(Emitter *e, Reg last)
{
    RegSet with_link = t32_saved_with_link(e);
    t32_add_any(&e->as, FLAGS_ANY, FP, FP, FRAME_BIAS - __builtin_popcountll(e->saved) * POINTER_SIZE);
    t32_mov(&e->as, SP, FP);
    t32_pop(&e->as, e->saved & ~with_link);
    t32_pop(&e->as, with_link | REG_BIT(FP) | REG_BIT(last));
}

void t32_lower_return(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    leave_frame(e, PC);
}

void arch_emit_tail_jump(Emitter *e, CallKind kind, uint32_t stack_bytes)
{
    Address code =
        kind == CALL_DISPATCH ? (Address){THREAD, stub_offset(STUB_DISPATCH)} : (Address){IP, offsetof(Method, code)};
    copy_words(&e->as, frame_address(FRAME_LINK_BYTES), (Address){SP, 0}, stack_bytes);
    leave_frame(e, LR);
    t32_load_word(&e->as, PC, code);
}

void arch_emit_tail_call_stub(Emitter *e, CallKind kind, uint32_t aligned_stack_bytes)
{
    int32_t offset = -__builtin_popcountll(e->saved) * POINTER_SIZE;
    for (RegSet left = e->saved; left; left &= left - 1, offset += POINTER_SIZE)
        t32_load_word(&e->as, __builtin_ctzll(left), frame_address(offset));
    pass_stub_number(e, aligned_stack_bytes + (kind == CALL_DISPATCH ? TAIL_DISPATCH : 0));
    t32_load_word(&e->as, PC, (Address){THREAD, stub_offset(STUB_TAIL_CALL)});
}

/* ---- Fast paths ---- */

void t32_lower_poll(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    t32_load_word(&e->as, IP, THREAD_FIELD(stack_limit));
    t32_cmp(&e->as, SP, IP);
    uint32_t rare = emit_begin_rare(e, CC_LO);
    t32_call_stub(&e->as, STUB_POLL);
    emit_safepoint(e);
    emit_end_rare(e, rare);
}

void t32_lower_count_block(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args UNUSED)
{
    Address counter = {CELLS_REG, ins->counter_offset};
    t32_load_word(&e->as, IP, counter);
    t32_add_any(&e->as, FLAGS_ANY, IP, IP, 1);
    t32_transfer(&e->as, ACCESS_STORE, SIZE_WORD, IP, counter, LR);
}

JumpTest arch_emit_test_zero(Emitter *e, Reg word)
{
    t32_cmp_immediate(&e->as, word, 0);
    return CC_EQ;
}

JumpTest arch_emit_test_uninitialized(Emitter *e, Place type)
{
    t32_access(&e->as, ACCESS_LOAD, SIZE_BYTE, LR, emit_in_reg(e, type, IP), offsetof(Type, initialized));
    t32_plain(&e->as, T32_DMB_ISH);
    return arch_emit_test_zero(e, LR);
}

void arch_emit_load_cell(Emitter *e, Reg to, uint32_t index, bool acquires)
{
    t32_load_word(&e->as, to, (Address){CELLS_REG, (int32_t)index * POINTER_SIZE});
    if (acquires)
        t32_plain(&e->as, T32_DMB_ISH);
}

void arch_emit_resolve_cell(Emitter *e, uint32_t index)
{
    t32_mov_immediate(&e->as, FLAGS_ANY, IP, index);
    t32_call_stub(&e->as, STUB_CELL);
}

/* ---- Allocation. LR holds the object's end. No register is left for its start, which is loaded again. ---- */

void arch_emit_object_end(Emitter *e, uint32_t size_bytes)
{
    t32_load_word(&e->as, LR, THREAD_FIELD(mutator.next));
    t32_add_any(&e->as, FLAGS_ANY, LR, LR, (int32_t)size_bytes);
}

void arch_emit_array_end(Emitter *e, const ArraySize *size, Label slow)
{
    Assembler *as = &e->as;
    Reg length = emit_in_reg(e, size->length, LR);
    t32_cmp_immediate(as, length, 1U << (31 - __builtin_clz(size->max_length | 1))); /* a power of two always fits */
    t32_jump(as, CC_HI, slow);
    t32_mov_immediate(as, FLAGS_ANY, IP, size->component_bytes);
    t32_three(as, T32_MUL, LR, length, IP);
    t32_add_any(as, FLAGS_ANY, LR, LR, (int32_t)(size->fixed_bytes + size->alignment - 1));
    t32_alu_immediate(as, ALU_BIC, FLAGS_ANY, LR, LR, size->alignment - 1);
    t32_load_word(as, IP, THREAD_FIELD(mutator.next));
    t32_alu(as, ALU_ADD, FLAGS_ANY, LR, LR, IP);
}

JumpTest arch_emit_test_buffer_full(Emitter *e)
{
    t32_load_word(&e->as, IP, THREAD_FIELD(mutator.limit));
    t32_cmp(&e->as, LR, IP);
    return CC_HI;
}

void arch_emit_claim_object(Emitter *e)
{
    t32_load_word(&e->as, IP, THREAD_FIELD(mutator.next));
    t32_store(e, THREAD_FIELD(mutator.next), place_in_reg(LR, IR_WORD));
}

void arch_emit_store_header(Emitter *e, int32_t offset, Place value)
{
    t32_store(e, (Address){IP, offset}, value);
}
