/* arch/arm/t32/lower_call.c - calls and returns, and the instructions that call the VM when their fast path fails. */
#include "arch/arm/t32/lower.h"

/* ---- Calls ---- */

static void call_stub(Emitter *e, Stub stub)
{
    t32_call_stub(&e->as, stub);
    emit_safepoint(e);
}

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

/* Puts the arguments in their places, and a target that is not a constant in IP. The high half of a D register may be
 * part of a double that is yet to be moved, so what goes there waits in the frame until the rest is done. */
static void pass_arguments(Emitter *e, const Ins *ins, const Place *args)
{
    Move moves[REG_COUNT], late[REG_COUNT - S1];
    uint32_t count = 0, late_count = 0;
    for (uint32_t i = 1; i < ins->arg_count; i++) {
        const struct CallArg *arg = &ins->call->args[i - 1];
        Address on_stack = {SP, (int32_t)arg->stack_offset};
        Move move = {place_in_reg(arg->reg, args[i].type), args[i]};
        if (arg->reg == NO_REG && arg->block_bytes) {
            copy_words(&e->as, on_stack, frame_address(args[i].offset), arg->block_bytes);
        } else if (arg->reg == NO_REG) {
            t32_store(e, on_stack, args[i]);
        } else if (arg->reg < S1) {
            moves[count++] = move;
        } else {
            if (args[i].kind == PLACE_REG)
                arch_emit_move(e, move.from = place_in_frame(emit_new_spill(e), IR_F32), args[i]);
            late[late_count++] = move;
        }
    }
    if (args[0].kind != PLACE_CONSTANT)
        moves[count++] = (Move){place_in_reg(IP, IR_WORD), args[0]};
    emit_moves(e, moves, count);
    for (uint32_t i = 0; i < late_count; i++)
        arch_emit_move(e, late[i].to, late[i].from);
}

static void load_target(Emitter *e, const Call *call, Place target)
{
    if (call->kind == CALL_HELPER)
        t32_load_word(&e->as, IP, displaced(THREAD_FIELD(helpers), (int32_t)target.value * POINTER_SIZE));
    else if (target.kind == PLACE_CONSTANT)
        t32_load(e, IP, target);
}

static void pass_stub_number(Emitter *e, uint32_t number)
{
    t32_load(e, D14, (Place){.kind = PLACE_CONSTANT, .type = IR_I32, .value = number});
}

/* IP gets its result. */
static void call_preserving(Emitter *e, Helper helper, const Place *args, uint32_t count)
{
    if (count) {
        Reg first = t32_in_reg(e, args[0], IP), second = count > 1 ? t32_in_reg(e, args[1], LR) : first;
        t32_vmov_pair(&e->as, ACCESS_STORE, first, second, t32_single(D14));
    }
    t32_mov_immediate(&e->as, FLAGS_ANY, IP, helper);
    call_stub(e, STUB_PRESERVING);
}

static void call_target(Emitter *e, const Call *call, Place target)
{
    load_target(e, call, target);
    if (call->kind == CALL_MANAGED) {
        t32_load_word(&e->as, LR, (Address){IP, offsetof(Method, code)});
        t32_blx(&e->as, LR);
        emit_safepoint(e);
    } else if (call->kind == CALL_DISPATCH) {
        call_stub(e, STUB_DISPATCH);
    } else if (call->kind == CALL_LEAF || (call->kind == CALL_HELPER && helper_is_leaf((Helper)target.value))) {
        t32_blx(&e->as, IP);
    } else if (call->kind == CALL_NATIVE || call->stack_bytes) {
        pass_stub_number(e, call->stack_bytes);
        call_stub(e, call->kind == CALL_NATIVE ? STUB_NATIVE : STUB_RUNTIME_WITH_STACK);
    } else {
        call_stub(e, STUB_RUNTIME);
    }
}

void t32_lower_call(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    if (ins->flags & IR_PRESERVES) {
        call_preserving(e, (Helper)args[0].value, args + 1, ins->arg_count - 1u);
        t32_set_result(e, result, IP);
    } else {
        pass_arguments(e, ins, args);
        call_target(e, ins->call, args[0]);
        t32_set_result(e, result, ins->call->result_reg);
    }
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

/* The stack arguments are first passed as for any call, since they may be made from the incoming ones. */
void t32_lower_tail_call(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Assembler *as = &e->as;
    uint32_t stack_bytes = ins->call->stack_bytes;
    bool dispatches = ins->call->kind == CALL_DISPATCH;
    pass_arguments(e, ins, args);
    load_target(e, ins->call, args[0]);
    if (stack_bytes <= e->jit->layout->stack_bytes) {
        copy_words(as, frame_address(FRAME_LINK_BYTES), (Address){SP, 0}, stack_bytes);
        leave_frame(e, LR);
        t32_load_word(
            as, PC, dispatches ? (Address){THREAD, stub_offset(STUB_DISPATCH)} : (Address){IP, offsetof(Method, code)});
        return;
    }
    int32_t offset = -__builtin_popcountll(e->saved) * POINTER_SIZE;
    for (RegSet left = e->saved; left; left &= left - 1, offset += POINTER_SIZE)
        t32_load_word(as, __builtin_ctzll(left), frame_address(offset));
    pass_stub_number(e, align_up(stack_bytes, STACK_ALIGNMENT) + (dispatches ? TAIL_DISPATCH : 0));
    t32_load_word(as, PC, (Address){THREAD, stub_offset(STUB_TAIL_CALL)});
}

/* ---- Fast paths ---- */

void t32_lower_cell(Emitter *e, const Ins *ins, Place result, const Place *args UNUSED)
{
    Assembler *as = &e->as;
    Reg to = result_reg(result, IP);
    t32_load_word(as, to, (Address){CELLS_REG, (int32_t)ins->value * POINTER_SIZE});
    if (ins->flags & IR_VOLATILE)
        t32_plain(as, T32_DMB_ISH);
    if (ins->flags & IR_LAZY) {
        t32_cmp_immediate(as, to, 0);
        uint32_t rare = t32_begin_rare(e, CC_EQ);
        t32_mov_immediate(as, FLAGS_ANY, IP, (uint32_t)ins->value);
        call_stub(e, STUB_CELL);
        t32_mov(as, to, IP);
        t32_end_rare(e, rare);
    }
    t32_set_result(e, result, to);
}

void t32_lower_poll(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    t32_load_word(&e->as, IP, THREAD_FIELD(stack_limit));
    t32_cmp(&e->as, SP, IP);
    uint32_t rare = t32_begin_rare(e, CC_LO);
    call_stub(e, STUB_POLL);
    t32_end_rare(e, rare);
}

void t32_lower_count_block(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args UNUSED)
{
    Address counter = {CELLS_REG, ins->offset};
    t32_load_word(&e->as, IP, counter);
    t32_add_any(&e->as, FLAGS_ANY, IP, IP, 1);
    t32_transfer(&e->as, ACCESS_STORE, SIZE_WORD, IP, counter, LR);
}

/* The flag is acquired, for the statics that are read after it. */
void t32_lower_init_type(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    t32_access(&e->as, ACCESS_LOAD, SIZE_BYTE, LR, t32_in_reg(e, args[0], IP), offsetof(Type, initialized));
    t32_plain(&e->as, T32_DMB_ISH);
    t32_cmp_immediate(&e->as, LR, 0);
    uint32_t rare = t32_begin_rare(e, CC_EQ);
    call_preserving(e, HELPER_INITIALIZE_TYPE, args, 1);
    t32_end_rare(e, rare);
}

/* Leaves the new object's end in LR. */
static void measure_new(Emitter *e, const Ins *ins, const Place *args, Label slow)
{
    enum { OBJECT_ALIGNMENT = 8, MAX_INLINE_BYTES = 32 << 10 };
    Assembler *as = &e->as;
    uint32_t component_bytes = ins->op == IR_NEW_VECTOR ? (uint32_t)ins->offset : 0;
    uint32_t fixed_bytes = ins->size + (ins->op == IR_NEW_VECTOR ? POINTER_SIZE : 0); /* the sync word comes last */
    uint32_t max_length = 1u << (31 - __builtin_clz(MAX_INLINE_BYTES / MAX(component_bytes, 1) | 1));
    if (ins->op == IR_NEW_OBJECT || (args[1].kind == PLACE_CONSTANT && (uint64_t)args[1].value <= max_length)) {
        uint32_t size_bytes = fixed_bytes + (ins->op == IR_NEW_OBJECT ? 0 : component_bytes * (uint32_t)args[1].value);
        t32_load_word(as, LR, THREAD_FIELD(mutator.next));
        t32_add_any(as, FLAGS_ANY, LR, LR, (int32_t)align_up(size_bytes, OBJECT_ALIGNMENT));
        return;
    }
    Reg length = t32_in_reg(e, args[1], LR);
    t32_cmp_immediate(as, length, max_length);
    t32_jump(as, CC_HI, slow);
    t32_mov_immediate(as, FLAGS_ANY, IP, component_bytes);
    t32_three(as, T32_MUL, LR, length, IP);
    t32_add_any(as, FLAGS_ANY, LR, LR, (int32_t)fixed_bytes + OBJECT_ALIGNMENT - 1);
    t32_alu_immediate(as, ALU_BIC, FLAGS_ANY, LR, LR, OBJECT_ALIGNMENT - 1);
    t32_load_word(as, IP, THREAD_FIELD(mutator.next));
    t32_alu(as, ALU_ADD, FLAGS_ANY, LR, LR, IP);
}

void t32_lower_new(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    bool is_vector = ins->op == IR_NEW_VECTOR;
    Label slow = assembler_new_label(as), done = assembler_new_label(as);
    measure_new(e, ins, args, slow);
    t32_load_word(as, IP, THREAD_FIELD(mutator.limit));
    t32_cmp(as, LR, IP);
    t32_jump(as, e->counts_allocations ? CC_ALWAYS : CC_HI, slow);
    t32_load_word(as, IP, THREAD_FIELD(mutator.next));
    t32_store(e, THREAD_FIELD(mutator.next), place_in_reg(LR, IR_WORD));
    t32_store(e, (Address){IP, offsetof(Object, type)}, args[0]);
    if (is_vector)
        t32_store(e, (Address){IP, offsetof(Sequence, length)}, args[1]);
    assembler_bind(as, done);
    t32_set_result(e, result, IP);

    assembler_switch(as, SECTION_COLD);
    assembler_bind(as, slow);
    call_preserving(e, is_vector ? HELPER_NEW_VECTOR : HELPER_NEW_OBJECT, args, 1u + is_vector);
    t32_jump(as, CC_ALWAYS, done);
    assembler_switch(as, SECTION_HOT);
}
