/* vm/jit/opt/unroll_partly.c - writes out four iterations of a long counted loop with a tiny body, as its main loop.
 *
 * A processor takes about one branch in a cycle, and the counter's addition and test are a good part of such a body.
 * An access that moves by a constant stride is made from its first address, so its copies differ only in their offsets.
 * A loop that waits for a chain of floating-point operations or for a division gains nothing, and is left alone. */
#include "vm/jit/opt/main_loop.h"
#include "vm/jit/opt/passes.h"

enum { COPIES = 4, MAX_COST = 14, MAX_STRIDE_BYTES = 1 << 20, MAX_LOOPS = 16 };

#define MIN_USUAL_ITERATIONS 32.0F

static bool is_worth_unrolling(Induction *induction)
{
    const Block *block = induction->loop->header;
    if (induction->loop->blocks.count != 1 || block->facts->rare || duplication_cost(block) > MAX_COST ||
        (block_odds(block) && induction_usual_iterations(induction) < MIN_USUAL_ITERATIONS))
        return false;
    FOR_EACH_INS (ins, block) {
        bool is_slow = ins->op == IR_DIV || ins->op == IR_REM || ins->op == IR_SQRT ||
                       (ins->op == IR_PHI && ir_is_float(ins->type) && !ir_is_vector(ins->type));
        if (is_slow || (ins->op != IR_POLL && ir_effects(ins) & (IR_CALLS | IR_COLLECTS | IR_STAYS)))
            return false;
    }
    return induction_find_counter(induction) && !induction_constant_iterations(induction, 2 * COPIES);
}

/* Leaves in each instruction's `mark` its stride, if it is an access whose first address can be kept; else 0. That
 * address must lie within its object, which is certain only for what comes before any check. */
static void mark_strides(const Induction *induction)
{
    bool is_unguarded = true;
    FOR_EACH_INS (ins, induction->loop->header) {
        bool is_access = ins->op == IR_LOAD || ins->op == IR_STORE;
        Stride stride = is_access ? induction_address_stride(induction, ins) : (Stride){STRIDE_NONE, 0, false};
        bool is_kept = is_unguarded && stride.kind == STRIDE_CONSTANT && !(ins->flags & IR_BARRIER) &&
                       stride.constant > -MAX_STRIDE_BYTES && stride.constant < MAX_STRIDE_BYTES;
        ins->mark = is_kept ? (uint32_t)stride.constant : 0;
        is_unguarded &= !(ir_effects(ins) & IR_THROWS) || ins->mark;
    }
}

static void copy_instruction(const MainLoop *main, Ins *ins, int32_t copy_number)
{
    Jit *jit = main->induction->jit;
    Ins *at = main->top->last, *start = NULL, *distance = NULL;
    int32_t stride = (int32_t)ins->mark;
    if (stride) {
        start = induction_insert_address(main->induction, main->setup->last, ins);
        distance = ins_insert_with_constant(jit, at, IR_MUL, main->index, stride);
    }
    Ins *copy = ins_copy(jit, ins);
    ir_insert_before(at, copy);
    copy->site = ins->site;
    copy->il_offset = ins->il_offset;
    for (uint32_t i = 0; i < copy->arg_count; i++)
        copy->args[i] = ins->args[i]->forward ?: ins->args[i];
    if (stride) {
        copy->arg_count = (uint16_t)memory_base_position(copy);
        ins_add_operand(jit, copy, start);
        ins_add_operand(jit, copy, distance);
        copy->scale = 0;
        copy->offset = copy_number * stride;
        copy->flags &= ~(IR_MAY_FAULT | IR_ELEMENT | IR_FIELD_OR_ELEMENT);
    }
    ins->forward = copy;
}

/* What each phi has in the iteration after the one that has just been copied. */
static InsList next_values(const Induction *induction)
{
    Block *block = induction->loop->header;
    InsList values = {0};
    FOR_EACH_PHI (phi, block) {
        Ins *next = phi->args[edge_index(block, block)];
        VECTOR_PUSH(&induction->jit->scratch, values, next->forward ?: next);
    }
    return values;
}

/* While the body is copied, each of its instructions forwards to its latest copy. Returns the phis' last values. */
static InsList copy_iterations(const MainLoop *main)
{
    const Induction *induction = main->induction;
    Block *block = induction->loop->header;
    InsList phis = {0};
    FOR_EACH_PHI (phi, block)
        VECTOR_PUSH(&induction->jit->scratch, phis,
                    main_loop_merge(main, main->top, induction_start(induction, phi), phi));
    InsList values = phis;
    for (int32_t number = 0; number < COPIES; number++, values = next_values(induction)) {
        uint32_t index = 0;
        FOR_EACH_INS (ins, block)
            if (ins->op == IR_PHI)
                ins->forward = values.items[index++];
            else if (ins->op != IR_POLL && ins != block->last)
                copy_instruction(main, ins, number);
    }
    for (uint32_t i = 0; i < phis.count; i++)
        phis.items[i]->args[1] = values.items[i];
    return values;
}

static void unroll(Duplication *duplication, const Induction *induction, const bool *is_used_after)
{
    Block *block = induction->loop->header;
    MainLoop main;
    main_loop_begin(&main, induction, COPIES, false);
    mark_strides(induction);
    Guards guards = main_loop_begin_guards(&main, false);
    FOR_EACH_INS (ins, block)
        if (ins->mark)
            induction_require_access(induction, &guards, ins, main.last_iteration);

    InsList resumed = copy_iterations(&main), last_copies = {0};
    uint32_t index = 0;
    FOR_EACH_INS (ins, block) {
        VECTOR_PUSH(&induction->jit->scratch, last_copies, ins->forward);
        ins->forward = NULL;
    }
    FOR_EACH_PHI (phi, block) {
        if (induction_stride(induction, phi).kind != STRIDE_NONE)
            resumed.items[index] = NULL; /* so that the main loop can do without it */
        index++;
    }
    main_loop_attach(&main, &guards, resumed.items);
    Ins *skip = main_loop_skip_remainder(&main);
    index = 0;
    FOR_EACH_INS (ins, block) {
        if (is_used_after[ins->id])
            main_loop_define(duplication, skip, ins, last_copies.items[index]);
        index++;
    }
}

bool unroll_partly(Jit *jit)
{
    if (POINTER_SIZE != sizeof(int64_t))
        return false;
    LoopList loops = graph_prepare_loops(jit);
    const bool *is_used_after = find_uses_after_loops(jit);
    Duplication duplication = {.jit = jit};
    uint32_t count = 0;
    for (uint32_t i = 0; i < loops.count && count < MAX_LOOPS; i++) {
        Induction induction = induction_begin(jit, loops.items[i]);
        if (!is_worth_unrolling(&induction))
            continue;
        unroll(&duplication, &induction, is_used_after);
        count++;
    }
    duplication_finish(&duplication);
    return count > 0;
}
