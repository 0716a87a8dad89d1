/* vm/jit/emit/calls.c - how each kind of call is made, on every target. */
#include "vm/jit/emit/emitter.h"

/* Puts the arguments in their places, and the target in FIRST_SCRATCH unless it is a constant. Those on the stack go
 * first, while every register still holds its value. */
static void pass_arguments(Emitter *e, const Ins *ins, const Place *args)
{
    Move moves[REG_COUNT];
    uint32_t count = 0;
    for (uint32_t i = 1; i < ins->arg_count; i++) {
        const struct CallArg *arg = &ins->call->args[i - 1];
        if (arg->reg == NO_REG)
            arch_emit_stack_argument(e, arg, args[i]);
        else
            moves[count++] = (Move){place_in_reg(arg->reg, args[i].type), args[i]};
    }
    if (args[0].kind != PLACE_CONSTANT)
        moves[count++] = (Move){place_in_reg(FIRST_SCRATCH, IR_WORD), args[0]};
    arch_emit_register_arguments(e, moves, count);
}

static void load_constant_target(Emitter *e, Place target)
{
    if (target.kind == PLACE_CONSTANT)
        arch_emit_load(e, FIRST_SCRATCH, target);
}

void emit_preserving_call(Emitter *e, Helper helper, const Place *args, uint32_t count)
{
    DEBUG_ASSERT(count <= 2);
    arch_emit_preserving_call(e, helper, args, count);
    emit_safepoint(e);
}

/* Makes the dispatch stub's first probe in line, which gives each call site an indirect branch of its own to predict.
 * The stub handles collisions and misses. */
static void call_by_dispatch_probe(Emitter *e, Place declaration)
{
    Label miss = assembler_new_label(&e->as), done = assembler_new_label(&e->as);
    arch_emit_dispatch_probe(e, (uint32_t)declaration.value, miss);
    arch_emit_call(e, CALL_MANAGED, 0);
    emit_safepoint(e);
    assembler_bind(&e->as, done);

    emit_begin_cold(e, miss);
    load_constant_target(e, declaration);
    arch_emit_call(e, CALL_DISPATCH, 0);
    emit_safepoint(e);
    emit_end_cold(e, done);
}

/* For vm/tier/direct_calls.h. */
static void note_if_known(Emitter *e, const Call *call, Place target)
{
    if (DIRECT_CALL_BYTES > 0 && call->kind == CALL_MANAGED && target.kind == PLACE_CONSTANT && call->method &&
        target.value == (intptr_t)call->method && !e->block->cold)
        VECTOR_PUSH(&e->jit->arena, e->known_calls, (struct EmittedCall){assembler_position(&e->as), call->method});
}

static void call_target(Emitter *e, const Call *call, Place target)
{
    CallKind kind = call->kind;
    if (kind == CALL_DISPATCH && target.kind == PLACE_CONSTANT) { /* baseline code has it in a cell instead */
        call_by_dispatch_probe(e, target);
        return;
    }
    if (kind == CALL_HELPER) {
        kind = helper_is_leaf((Helper)target.value) ? CALL_LEAF : CALL_RUNTIME;
        arch_emit_helper_call(e, (Helper)target.value, kind, call->stack_bytes);
    } else {
        load_constant_target(e, target);
        arch_emit_call(e, kind, call->stack_bytes);
        note_if_known(e, call, target);
    }
    if (kind != CALL_LEAF)
        emit_safepoint(e);
}

void emit_call(Emitter *e, const Ins *ins, Place result, const Place *args)
{
    if (ins->flags & IR_PRESERVES) {
        DEBUG_ASSERT(ins->call->kind == CALL_HELPER);
        emit_preserving_call(e, (Helper)args[0].value, args + 1, ins->arg_count - 1U);
        emit_set_result(e, result, FIRST_SCRATCH);
    } else {
        pass_arguments(e, ins, args);
        call_target(e, ins->call, args[0]);
        emit_set_result(e, result, ins->call->result_reg);
    }
}

/* The stack arguments are first passed as for any call, since they may be made from the incoming ones. If they fit
 * where those are, they replace them. If not, the stub keeps an empty frame to hold them. */
void emit_tail_call(Emitter *e, const Ins *ins, Place result UNUSED, const Place *args)
{
    const Call *call = ins->call;
    pass_arguments(e, ins, args);
    load_constant_target(e, args[0]);
    if (call->stack_bytes <= e->jit->layout->stack_bytes)
        arch_emit_tail_jump(e, call->kind, call->stack_bytes);
    else
        arch_emit_tail_call_stub(e, call->kind, (uint32_t)align_up(call->stack_bytes, STACK_ALIGNMENT));
}
