/* arch/arm/a64/lower_call.c - calls and returns, and the instructions that call the VM when their fast path fails. */
#include "arch/arm/a64/lower.h"

/* ---- Calls ---- */

static void call_stub(Emitter *e, Stub stub)
{
    a64_call_stub(&e->as, stub);
    emit_safepoint(e);
}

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

/* Puts the arguments in their places, and the target in X14 unless it is a helper's number. */
static void pass_arguments(Emitter *e, const Ins *ins, const Place *args)
{
    Move moves[REG_COUNT];
    uint32_t count = 0;
    for (uint32_t i = 1; i < ins->arg_count; i++) {
        const struct CallArg *arg = &ins->call->args[i - 1];
        Address on_stack = {SP, arg->stack_offset};
        if (arg->reg != NO_REG)
            moves[count++] = (Move){place_in_reg(arg->reg, args[i].type), args[i]};
        else if (arg->block_bytes)
            copy_words(&e->as, on_stack, (Address){FP, args[i].offset}, arg->block_bytes);
        else
            a64_store(e, on_stack, args[i]);
    }
    if (ins->call->kind != CALL_HELPER)
        moves[count++] = (Move){place_in_reg(X14, IR_WORD), args[0]};
    emit_moves(e, moves, count);
}

/* X14 and X15 hold its arguments, and X14 gets its result. */
static void call_preserving(Emitter *e, Helper helper)
{
    a64_load_from_thread(&e->as, X16, THREAD_HELPER(helper));
    call_stub(e, STUB_PRESERVING);
}

static void call_target(Emitter *e, const Call *call, Place target)
{
    Assembler *as = &e->as;
    CallKind kind = call->kind;
    if (kind == CALL_HELPER) {
        a64_load_from_thread(as, X14, THREAD_HELPER(target.value));
        kind = helper_is_leaf((Helper)target.value) ? CALL_LEAF : CALL_RUNTIME;
    }
    switch (kind) {
    case CALL_MANAGED:
        load_code(as, LR);
        a64_branch_register(as, A64_BLR, LR);
        emit_safepoint(e);
        break;
    case CALL_DISPATCH: call_stub(e, STUB_DISPATCH); break;
    case CALL_LEAF: a64_branch_register(as, A64_BLR, X14); break;
    default:
        a64_move_constant(as, WIDTH_32, X15, call->stack_bytes);
        call_stub(e, kind == CALL_NATIVE ? STUB_NATIVE : STUB_RUNTIME);
        break;
    }
}

void a64_lower_call(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    if (!(ins->flags & IR_PRESERVES)) {
        pass_arguments(e, ins, args);
        call_target(e, ins->call, args[0]);
        a64_set_result(e, result, ins->call->result_reg);
        return;
    }
    DEBUG_ASSERT(ins->call->kind == CALL_HELPER && ins->arg_count <= 3);
    for (uint32_t i = 1; i < ins->arg_count; i++)
        a64_load(e, i == 1 ? X14 : X15, args[i]);
    call_preserving(e, (Helper)args[0].value);
    a64_set_result(e, result, X14);
}

/* ---- Leaving a frame ---- */

static void restore_saved(Emitter *e)
{
    int32_t offset = 0;
    for (RegSet left = e->saved; left; left &= left - 1) {
        Reg higher = __builtin_ctzll(left);
        left &= left - 1;
        offset -= 2 * POINTER_SIZE;
        if (left)
            a64_pair(&e->as, A64_LDP, __builtin_ctzll(left), higher, FP, offset);
        else
            a64_access(&e->as, A64_LDR, BYTES_8, higher, FP, offset + POINTER_SIZE);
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

/* The stack arguments are first passed as for any call, since they may be made from the incoming ones. */
void a64_lower_tail_call(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    Assembler *as = &e->as;
    uint32_t stack_bytes = ins->call->stack_bytes;
    bool fits = stack_bytes <= e->jit->layout->stack_bytes;
    pass_arguments(e, ins, args);
    restore_saved(e);
    if (fits) {
        copy_words(as, (Address){FP, FRAME_LINK_BYTES}, (Address){SP, 0}, stack_bytes);
        leave_frame(as);
    }
    if (ins->call->kind == CALL_DISPATCH)
        a64_load_from_thread(as, X16, THREAD_STUB(STUB_DISPATCH));
    else
        load_code(as, X16);
    if (!fits) {
        a64_move_constant(as, WIDTH_32, X15, (int64_t)align_up(stack_bytes, STACK_ALIGNMENT));
        a64_load_from_thread(as, X17, THREAD_STUB(STUB_TAIL_CALL));
    }
    a64_branch_register(as, A64_BR, fits ? X16 : X17);
}

/* ---- Fast paths ---- */

/* What a cell leads to is read through its value, and so after it. Only other memory needs the load to acquire. */
void a64_lower_cell(Emitter *e, const Ins *ins, Place result, const Place *args UNUSED)
{
    Reg to = ins->flags & IR_LAZY ? X14 : result_reg(result, X14);
    if (ins->flags & IR_VOLATILE) {
        a64_add_constant(&e->as, to, CELLS_REG, ins->value * POINTER_SIZE);
        a64_ordered(&e->as, A64_LDAR, BYTES_8, to, to, ZR);
    } else {
        a64_access(&e->as, A64_LDR, BYTES_8, to, CELLS_REG, ins->value * POINTER_SIZE);
    }
    if (ins->flags & IR_LAZY) {
        Skip rare = a64_begin_rare(e, a64_test_zero(WIDTH_64, X14, true));
        if (ins->value)
            a64_move_constant(&e->as, WIDTH_32, X14, ins->value);
        call_stub(e, STUB_CELL);
        a64_end_rare(e, rare);
    }
    a64_set_result(e, result, to);
}

void a64_lower_poll(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    a64_load_from_thread(&e->as, X14, offsetof(Thread, stack_limit));
    a64_add_sub_extended(&e->as, A64_SUBS, WIDTH_64, ZR, SP, X14, UXTX, 0);
    Skip rare = a64_begin_rare(e, CC_LO);
    call_stub(e, STUB_POLL);
    a64_end_rare(e, rare);
}

void a64_lower_count_call(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    Assembler *as = &e->as;
    a64_load(e, X14, place_in_frame(BASELINE_METHOD_OFFSET, IR_WORD));
    a64_access(as, A64_LDR, BYTES_4, X15, X14, offsetof(Method, counter));
    a64_add_sub_immediate(as, A64_SUBS, WIDTH_32, X15, X15, 1);
    a64_access(as, A64_STR, BYTES_4, X15, X14, offsetof(Method, counter));
    Skip rare = a64_begin_rare(e, CC_MI);
    call_preserving(e, HELPER_METHOD_IS_HOT);
    a64_end_rare(e, rare);
}

void a64_lower_count_block(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args UNUSED)
{
    a64_access(&e->as, A64_LDR, BYTES_4, X14, CELLS_REG, ins->offset);
    a64_add_sub_immediate(&e->as, A64_ADD, WIDTH_32, X14, X14, 1);
    a64_access(&e->as, A64_STR, BYTES_4, X14, CELLS_REG, ins->offset);
}

/* The load acquires, so that the statics are then seen as their constructor left them. */
void a64_lower_init_type(Emitter *e, const Ins *ins UNUSED, Place result UNUSED, const Place *args)
{
    Reg type = a64_in_reg(e, args[0], X14);
    a64_add_constant(&e->as, X15, type, offsetof(Type, initialized));
    a64_ordered(&e->as, A64_LDAR, BYTES_1, X15, X15, ZR);
    Skip rare = a64_begin_rare(e, a64_test_zero(WIDTH_32, X15, true));
    a64_load(e, X14, place_in_reg(type, IR_WORD));
    call_preserving(e, HELPER_INITIALIZE_TYPE);
    a64_end_rare(e, rare);
}

static void store_low_half(Emitter *e, int32_t offset, Place value)
{
    value.type = IR_I32;
    a64_store(e, (Address){X14, offset}, value);
}

/* Leaves the buffer's next free byte in X14, and the new object's end in X15. */
static void measure_new(Emitter *e, const Ins *ins, const Place *args, Label slow)
{
    enum { OBJECT_ALIGNMENT = 8, MAX_INLINE_BYTES = 32 << 10 };
    Assembler *as = &e->as;
    uint32_t component_bytes = ins->op == IR_NEW_VECTOR ? (uint32_t)ins->offset : 0;
    uint32_t max_length = MAX_INLINE_BYTES / MAX(component_bytes, 1);
    a64_load_from_thread(as, X14, offsetof(Thread, mutator.next));
    if (ins->op == IR_NEW_OBJECT || (args[1].kind == PLACE_CONSTANT && (uint64_t)args[1].value <= max_length)) {
        uint32_t size_bytes = ins->size + (ins->op == IR_NEW_OBJECT ? 0 : component_bytes * (uint32_t)args[1].value);
        a64_add_constant(as, X15, X14, (int64_t)align_up(size_bytes, OBJECT_ALIGNMENT));
        return;
    }
    Reg length = a64_in_reg(e, args[1], X16);
    a64_add_sub(e, A64_SUBS, WIDTH_64, ZR, length,
                (Place){.kind = PLACE_CONSTANT, .type = IR_WORD, .value = max_length});
    a64_jump(as, CC_HI, slow);
    a64_move_constant(as, WIDTH_32, X15, component_bytes);
    a64_three_source(as, A64_MADD, WIDTH_64, X15, length, X15, X14);
    a64_add_constant(as, X15, X15, ins->size + OBJECT_ALIGNMENT - 1);
    a64_try_logical_immediate(as, A64_AND, WIDTH_64, X15, X15, (uint64_t)-OBJECT_ALIGNMENT);
}

void a64_lower_new(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    Assembler *as = &e->as;
    bool is_vector = ins->op == IR_NEW_VECTOR;
    Label slow = assembler_new_label(as), done = assembler_new_label(as);
    measure_new(e, ins, args, slow);
    a64_load_from_thread(as, X16, offsetof(Thread, mutator.limit));
    a64_alu(as, A64_SUBS, WIDTH_64, ZR, X15, X16);
    a64_jump(as, e->counts_allocations ? CC_ALWAYS : CC_HI, slow);
    a64_access(as, A64_STR, BYTES_8, X15, THREAD_REG, offsetof(Thread, mutator.next));
    store_low_half(e, offsetof(Object, type), args[0]);
    if (is_vector)
        store_low_half(e, offsetof(Sequence, length), args[1]);
    assembler_bind(as, done);
    a64_set_result(e, result, X14);

    assembler_switch(as, SECTION_COLD);
    assembler_bind(as, slow);
    a64_load(e, X14, args[0]);
    if (is_vector)
        a64_load(e, X15, args[1]);
    call_preserving(e, is_vector ? HELPER_NEW_VECTOR : HELPER_NEW_OBJECT);
    a64_jump(as, CC_ALWAYS, done);
    assembler_switch(as, SECTION_HOT);
}
