/* vm/jit/opt/main_loop.c - the blocks and edges that vectorizing and partial unrolling have in common. */
#include "vm/jit/opt/main_loop.h"

/* Of passing a guard, and of the counted loop's coming round when it has only the remainder to make. */
enum { GUARD_ODDS = 980, REMAINDER_ODDS = 700 };

#define MIN_ITERATIONS 5.0F

static Block *latch_of(const MainLoop *main)
{
    return main->induction->latches.items[0];
}

static Block *new_block_to(const MainLoop *main, Block *target)
{
    Block *block = block_new(main->induction->jit, main->induction->loop->header);
    block_end_with_jump(main->induction->jit, block, target);
    block->last->site = latch_of(main)->last->site;
    block->last->il_offset = latch_of(main)->last->il_offset;
    return block;
}

static void add_predecessor(const MainLoop *main, Block *block, Block *predecessor)
{
    VECTOR_PUSH(&main->induction->jit->arena, block->predecessors, predecessor);
}

Ins *main_loop_merge(const MainLoop *main, Block *block, Ins *first, Ins *second)
{
    if (block->predecessors.count == 1)
        return first;
    Ins *phi = ins_insert_phi(main->induction->jit, block, second->type);
    phi->args[0] = first;
    phi->args[1] = second;
    return phi;
}

Ins *main_loop_iteration(const MainLoop *main, Ins *position, Ins *index)
{
    return main->step < 0 ? ins_insert(main->induction->jit, position, IR_NEG, IR_WORD, index, NULL) : index;
}

void main_loop_begin(MainLoop *main, const Induction *induction, int64_t step, bool may_stop)
{
    *main = (MainLoop){.induction = induction, .step = step};
    main->finish = new_block_to(main, induction->loop->header);
    main->top = main->bottom = new_block_to(main, main->finish);
    add_predecessor(main, main->finish, main->bottom);
    if (may_stop) {
        main->top = new_block_to(main, main->bottom);
        main->stopped = new_block_to(main, main->finish);
        add_predecessor(main, main->bottom, main->top);
        add_predecessor(main, main->stopped, main->top);
        add_predecessor(main, main->finish, main->stopped);
    }
    main->setup = new_block_to(main, main->top);
    add_predecessor(main, main->top, main->setup);
    add_predecessor(main, main->top, main->bottom);
    Ins *next = ir_new(induction->jit, IR_ADD, IR_WORD, 2);
    next->args[0] = main->index = main_loop_merge(main, main->top, ir_const(induction->jit, IR_WORD, 0), next);
    next->args[1] = ir_const(induction->jit, IR_WORD, step);
}

/* Gives `bottom` its poll and its test. */
static void close_loop(const MainLoop *main)
{
    Jit *jit = main->induction->jit;
    Ins *end = main_loop_iteration(main, main->setup->last, main->whole);
    Ins *next = main->index->args[1];
    ir_insert_before(main->bottom->last, next);
    ir_insert_before(main->bottom->last, ir_new(jit, IR_POLL, IR_VOID, 0));
    float iterations =
        MAX(induction_usual_iterations(main->induction) / (float)MAX(main->step, -main->step), MIN_ITERATIONS);
    block_end_with_branch(jit, main->bottom, main->step < 0 ? COND_GT : COND_LT, next, end, main->top, main->finish)
        ->odds = IR_ODDS - 1 - (int32_t)(IR_ODDS / iterations);
}

Guards main_loop_begin_guards(MainLoop *main, bool leaves_last_iteration)
{
    const Induction *induction = main->induction;
    Jit *jit = induction->jit;
    int64_t count = MAX(main->step, -main->step);
    main->remainder = edge_split(jit, induction->preheader, induction->loop->header);
    Guards guards = {jit, induction->preheader->last, new_block_to(main, main->remainder), GUARD_ODDS};
    main->last_iteration = induction_require_last_iteration(induction, &guards);
    main->available = ins_insert_with_constant(jit, guards.end, IR_ADD, main->last_iteration, !leaves_last_iteration);
    guards_require(&guards, COND_GE, main->available, ir_const(jit, IR_I64, count));

    main->whole = ins_insert_with_constant(jit, main->setup->last, IR_AND, main->available, -count);
    main->done = main->stopped
                     ? main_loop_iteration(main, main->finish->last,
                                           main_loop_merge(main, main->finish, main->index->args[1], main->stopped_at))
                     : main->whole;
    return guards;
}

void main_loop_attach(MainLoop *main, const Guards *guards, Ins *const *resumed)
{
    const Induction *induction = main->induction;
    Block *header = induction->loop->header, *remainder = main->remainder, *latch = latch_of(main);
    close_loop(main);
    edge_remove(guards->end->block, remainder);
    block_retarget(guards->end->block, remainder, main->setup);
    add_predecessor(main, main->setup, guards->end->block);
    block_retarget(main->finish, header, remainder);
    add_predecessor(main, remainder, guards->failure);
    add_predecessor(main, remainder, main->finish);
    FOR_EACH_PHI (phi, header) {
        Ins *merged = ins_insert_phi(induction->jit, remainder, phi->type);
        merged->args[0] = induction_start(induction, phi);
        merged->args[1] = *resumed++ ?: induction_insert_value(induction, main->finish->last, phi, main->done);
        phi->args[edge_index(remainder, header)] = merged;
    }
    latch->last->odds = latch->successors[0] == header ? REMAINDER_ODDS : IR_ODDS - REMAINDER_ODDS;
}

Ins *main_loop_skip_remainder(const MainLoop *main)
{
    Jit *jit = main->induction->jit;
    Block *latch = latch_of(main), *after = latch->successors[latch->successors[0] == main->induction->loop->header];
    Block *skip = new_block_to(main, after);
    block_end_with_branch(jit, main->finish, COND_EQ, main->done, main->available, skip, main->remainder)->odds =
        IR_ODDS / 2;
    add_predecessor(main, skip, main->finish);
    edge_add(jit, skip, after, edge_index(latch, after));
    return skip->last;
}

/* The RETYPE changes nothing, but is an instruction that stands for no other value. */
void main_loop_define(Duplication *duplication, Ins *position, Ins *original, Ins *value)
{
    duplication_add_copy(duplication, original,
                         ins_insert(duplication->jit, position, IR_RETYPE, original->type, value, NULL));
}

const bool *find_uses_after_loops(Jit *jit)
{
    bool *is_used_after = ARENA_ARRAY(&jit->scratch, bool, jit->ins_count);
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            for (uint32_t i = 0; i < ins->arg_count; i++)
                if (ins->args[i]->block && ins->args[i]->block->facts->loop != block->facts->loop)
                    is_used_after[ins->args[i]->id] = true;
    return is_used_after;
}
