/* vm/jit/opt/vectorize.c - runs several iterations of a counted loop at once, in the lanes of vectors.
 *
 *     guards: there are enough iterations, and no store overlaps what a nearby iteration reads or writes
 *     main loop: all the loads; if any lane would leave the loop, stop; all the stores
 *     the loop as it was, from the first iteration that the main loop has not made
 *
 * The main loop only ever completes whole iterations that would not have left the loop. The scalar loop does the rest,
 * and with it whatever is particular: finding the match, throwing, or the last few elements. The main loop is built
 * first, and dropped if an operation turns out to be missing, or if it does not pay. */
#include "vm/jit/opt/main_loop.h"
#include "vm/jit/opt/passes.h"
#include "vm/jit/opt/vector_plan.h"

enum { MAX_LOOPS = 16, GOES_ON_ODDS = 980 };

/* ---- The main loop ---- */

/* With `value` NULL, a load. */
static Ins *access_part(VectorPlan *plan, const MainLoop *main, const Ins *access, Ins *start, uint32_t part,
                        Ins *value)
{
    Lanes *lanes = &plan->lanes;
    int32_t size = (int32_t)storage_size(access->storage);
    int32_t offset =
        (int32_t)(part * ir_type_bytes(lanes->type)) - (lanes->descends ? size * (int32_t)(lanes->count - 1) : 0);
    Storage storage = ir_type_storage(lanes->type);
    Ins *ins = value ? ins_insert_store(plan->jit, lanes->position, storage, value, start, offset)
                     : ins_insert_load(plan->jit, lanes->position, storage, start, offset);
    ins_add_operand(plan->jit, ins, main->index);
    ins->scale = (uint8_t)__builtin_ctz((uint32_t)size);
    ins->flags = IR_UNALIGNED;
    return ins;
}

static void make_accesses(VectorPlan *plan, const MainLoop *main, IrOp op)
{
    for (uint32_t i = 0; i < plan->accesses.count; i++) {
        const Ins *access = plan->accesses.items[i];
        if (access->op != op || vector_plan_stride(plan, access) == 0)
            continue;
        uint32_t bytes = storage_size(access->storage);
        Ins *start = induction_insert_address(&plan->induction, plan->lanes.setup, access);
        Ins **parts =
            op == IR_LOAD ? lanes_define(&plan->lanes, access, bytes) : lanes_of(&plan->lanes, access->args[0], bytes);
        for (uint32_t part = 0; part < lanes_part_count(&plan->lanes, bytes); part++)
            if (op == IR_LOAD)
                parts[part] = access_part(plan, main, access, start, part, NULL);
            else
                access_part(plan, main, access, start, part, parts[part]);
    }
}

/* The start may go into every lane where repeating it does no harm. Else it is combined with the lanes afterwards. */
static void begin_reduction(VectorPlan *plan, const MainLoop *main, Reduction *reduction)
{
    uint32_t bytes = lane_bytes(reduction->lane);
    bool begins_at_zero = reduction->op != VECTOR_AND && !reduction_is_extreme(reduction);
    Ins *start = begins_at_zero ? ir_const(plan->jit, plan->lanes.type, 0)
                                : lanes_of(&plan->lanes, induction_start(&plan->induction, reduction->phi), bytes)[0];
    reduction->before = lanes_define(&plan->lanes, reduction->phi, bytes);
    for (uint32_t part = 0; part < lanes_part_count(&plan->lanes, bytes); part++)
        reduction->before[part] = main_loop_merge(main, main->top, start, start);
}

static void finish_reduction(VectorPlan *plan, const MainLoop *main, Reduction *reduction)
{
    Jit *jit = plan->jit;
    Ins *parts[sizeof(int64_t)], *at = plan->lanes.position;
    for (uint32_t part = 0; part < lanes_part_count(&plan->lanes, lane_bytes(reduction->lane)); part++) {
        reduction->before[part]->args[1] = reduction->after[part];
        parts[part] = main_loop_merge(main, main->finish, reduction->after[part], reduction->before[part]);
    }
    Ins *result = lanes_reduce(&plan->lanes, reduction->op, reduction->lane, parts);
    if (reduction->op != VECTOR_AND && !reduction_is_extreme(reduction)) {
        IrOp op = reduction->op == VECTOR_ADD ? IR_ADD : reduction->op == VECTOR_OR ? IR_OR : IR_XOR;
        result = ins_insert(jit, at, op, result->type, result, induction_start(&plan->induction, reduction->phi));
    }
    if (reduction->next->op == IR_NARROW) {
        result = ins_insert(jit, at, IR_NARROW, IR_I32, result, NULL);
        result->storage = reduction->next->storage;
    }
    reduction->result = result;
}

/* Returns the index at which the scalar loop takes over. Where the iterations before the first that leaves have no
 * effect, they are skipped too. */
static Ins *make_exit(VectorPlan *plan, const MainLoop *main)
{
    Jit *jit = plan->jit;
    Lanes *lanes = &plan->lanes;
    uint32_t bytes = lanes_test_bytes(lanes, plan->leaves), part_count = lanes_part_count(lanes, bytes);
    Ins **parts = lanes_of(lanes, plan->leaves, bytes), *any = parts[0];
    for (uint32_t part = 1; part < part_count; part++)
        any = lanes_apply(lanes, VECTOR_OR, LANE_I32, any, parts[part]);
    Ins *bits = vector_insert_op(jit, lanes->position, VECTOR_MASK, LANE_U8, IR_I32, any, NULL);
    block_end_with_branch(jit, main->top, COND_EQ, bits, ir_const(jit, IR_I32, 0), main->bottom, main->stopped)->odds =
        GOES_ON_ODDS;
    lanes->position = main->bottom->last;

    bool has_effects = plan->reductions.count > 0;
    for (uint32_t i = 0; i < plan->accesses.count; i++)
        has_effects |= plan->accesses.items[i]->op == IR_STORE;
    if (has_effects || part_count > 1 || lanes->descends || !arch_has_op(IR_TRAILING_ZEROS))
        return main->index;
    Ins *at = main->stopped->last, *first = ins_insert(jit, at, IR_TRAILING_ZEROS, IR_I32, bits, NULL);
    first = ins_insert_with_constant(jit, at, IR_SHR, first, __builtin_ctz(bytes));
    return ins_insert(jit, at, IR_ADD, IR_WORD, main->index, ins_insert_widened(jit, at, first, true));
}

static void make_vector_loop(VectorPlan *plan, MainLoop *main)
{
    Lanes *lanes = &plan->lanes;
    main_loop_begin(main, &plan->induction, lanes->descends ? -(int64_t)lanes->count : lanes->count,
                    vector_plan_has_exits(plan));
    lanes->setup = main->setup->last;
    lanes->position = main->top->last;
    lanes->iteration = main_loop_iteration(main, lanes->position, main->index);
    for (uint32_t i = 0; i < plan->reductions.count; i++)
        begin_reduction(plan, main, &plan->reductions.items[i]);
    make_accesses(plan, main, IR_LOAD);
    if (vector_plan_has_exits(plan))
        main->stopped_at = make_exit(plan, main);
    make_accesses(plan, main, IR_STORE);
    for (uint32_t i = 0; i < plan->reductions.count; i++) {
        Reduction *reduction = &plan->reductions.items[i];
        reduction->after = lanes_of(lanes, reduction->next, lane_bytes(reduction->lane));
    }
    lanes->position = main->finish->last;
    for (uint32_t i = 0; i < plan->reductions.count; i++)
        finish_reduction(plan, main, &plan->reductions.items[i]);
}

/* It must save a quarter of the instructions. The scalar loop's poll and its widened index cost next to nothing. */
static bool pays(const VectorPlan *plan, const MainLoop *main)
{
    enum { FREE = 2, COUNTING = 2 };
    uint32_t cost = COUNTING + duplication_cost(main->top) + (main->stopped ? duplication_cost(main->bottom) : 0);
    return !plan->lanes.has_failed &&
           4 * cost <= 3 * plan->lanes.count * (duplication_cost_of_loop(plan->induction.loop) - FREE);
}

/* ---- Putting it in place ---- */

static void require_no_overlap(const VectorPlan *plan, const MainLoop *main, Guards *guards, Overlap overlap)
{
    Jit *jit = plan->jit;
    Hazard hazard;
    if (!vector_plan_hazard(plan, overlap, &hazard)) {
        induction_require_disjoint(&plan->induction, guards, overlap.earlier, overlap.later, main->last_iteration);
        return;
    }
    Ins *ahead = induction_insert_address(&plan->induction, guards->end, hazard.ahead);
    Ins *distance = ins_insert(jit, guards->end, IR_SUB, IR_WORD, ahead,
                               induction_insert_address(&plan->induction, guards->end, hazard.behind));
    guards_require(guards, COND_UGT, ins_insert_with_constant(jit, guards->end, IR_ADD, distance, -hazard.least),
                   ir_const(jit, IR_WORD, hazard.most - hazard.least));
}

static void attach(const VectorPlan *plan, MainLoop *main, Duplication *duplication)
{
    const Induction *induction = &plan->induction;
    Guards guards = main_loop_begin_guards(main, plan->keeps_last);
    for (uint32_t i = 0; i < plan->accesses.count; i++)
        induction_require_access(induction, &guards, plan->accesses.items[i], main->last_iteration);
    for (uint32_t i = 0; i < plan->overlaps.count; i++)
        require_no_overlap(plan, main, &guards, plan->overlaps.items[i]);

    InsList resumed = {0}, originals = {0}, finals = {0};
    FOR_EACH_BLOCK (block, induction->loop->blocks)
        FOR_EACH_INS (ins, block) {
            const Reduction *reduction = vector_plan_reduction(plan, ins, NULL);
            if (ins->op == IR_PHI && block == induction->loop->header)
                VECTOR_PUSH(&plan->jit->scratch, resumed, reduction ? reduction->result : NULL);
            if (plan->keeps_last || !plan->is_used_after[ins->id])
                continue;
            reduction = vector_plan_reduction(plan, NULL, ins);
            VECTOR_PUSH(&plan->jit->scratch, originals, ins);
            VECTOR_PUSH(&plan->jit->scratch, finals,
                        reduction ? reduction->result
                                  : induction_insert_value(induction, main->finish->last, ins, main->last_iteration));
        }
    main_loop_attach(main, &guards, resumed.items);
    Ins *skip = plan->keeps_last ? NULL : main_loop_skip_remainder(main);
    for (uint32_t i = 0; i < originals.count; i++)
        main_loop_define(duplication, skip, originals.items[i], finals.items[i]);
}

/* The narrowest lanes are at first those of the accesses. If a value needs narrower ones, all begins again. */
static bool vectorize_loop(Duplication *duplication, const Loop *loop, const bool *is_used_after)
{
    Jit *jit = duplication->jit;
    bool had_wide_vectors = jit->has_wide_vectors;
    for (uint32_t bytes = sizeof(int64_t); bytes;) {
        VectorPlan plan = {.jit = jit,
                           .induction = induction_begin(jit, loop),
                           .is_used_after = is_used_after,
                           .narrowest_bytes = bytes};
        if (!vector_plan_make(&plan))
            break;
        MainLoop main;
        make_vector_loop(&plan, &main);
        if (pays(&plan, &main)) {
            attach(&plan, &main, duplication);
            return true;
        }
        jit->has_wide_vectors = had_wide_vectors;
        bytes = plan.lanes.missed_bytes;
    }
    return false;
}

bool vectorize_loops(Jit *jit)
{
    if (POINTER_SIZE != sizeof(int64_t) || !arch_vector_bytes())
        return false;
    LoopList loops = graph_prepare_loops(jit);
    const bool *is_used_after = find_uses_after_loops(jit);
    Duplication duplication = {.jit = jit};
    uint32_t count = 0;
    for (uint32_t i = 0; i < loops.count && count < MAX_LOOPS; i++)
        count += !loops.items[i]->has_inner && vectorize_loop(&duplication, loops.items[i], is_used_after);
    graph_order(jit);
    duplication_finish(&duplication);
    return count > 0;
}
