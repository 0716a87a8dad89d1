/* vm/jit/opt/loops.c - moves work out of loops.
 *
 * Inversion puts the test at the bottom, so that the top is known to run. Hoisting then takes out what is safe to do
 * early. What is not, because it may throw or needs a check before it, is done by a peeled first turn, after which
 * value numbering finds it redundant in the loop. */
#include "vm/jit/opt/alias.h"
#include "vm/jit/opt/duplicate.h"
#include "vm/jit/opt/passes.h"

enum { MAX_INVERTED_COST = 24, MAX_PEELED_COST = 100, PEELING_BUDGET = 800, MAX_WRITERS_ASKED = 32 };

static bool leaves_loop(const Loop *loop, const Block *block)
{
    return block->last->op == IR_BRANCH &&
           (!loop_contains(loop, block->successors[0]) || !loop_contains(loop, block->successors[1]));
}

static bool ends_with_test(const Loop *loop)
{
    FOR_EACH_BLOCK (latch, loop->header->predecessors) {
        if (!loop_contains(loop, latch))
            continue;
        if (!leaves_loop(loop, latch) || latch->successors[0]->facts->rare || latch->successors[1]->facts->rare)
            return false;
    }
    return true;
}

/* The copy runs once, so it has no need to poll. */
static void copy_for_entry(Duplication *duplication, BlockList region, Block *preheader)
{
    Block **copies = duplicate_region(duplication, region, preheader);
    for (uint32_t i = 0; i < region.count; i++)
        FOR_EACH_INS (ins, copies[i])
            if (ins->op == IR_POLL && region.items[i]->facts->loop == region.items[0]->facts->loop)
                ir_remove(ins);
}

bool invert_loops(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    BlockList headers = {0}, preheaders = {0};
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        Block *header = loop->header;
        if (header->facts->rare || !leaves_loop(loop, header) || ends_with_test(loop) ||
            header->successors[0]->facts->rare || header->successors[1]->facts->rare ||
            duplication_cost(header) > MAX_INVERTED_COST)
            continue;
        VECTOR_PUSH(&jit->arena, headers, header);
        VECTOR_PUSH(&jit->arena, preheaders, loop_preheader(loop));
    }
    Duplication duplication = {.jit = jit};
    for (uint32_t i = 0; i < headers.count; i++)
        copy_for_entry(&duplication, (BlockList){&headers.items[i], 1, 1}, preheaders.items[i]);
    return duplication_finish(&duplication);
}

/* ---- What is the same on every turn ---- */

typedef struct {
    const Loop *loop;
    MemoryClasses written;
    const Ins *writers[MAX_WRITERS_ASKED];
    uint32_t writer_count; /* may be more than there is room for */
} LoopWrites;

static void find_writes(LoopWrites *writes, const Loop *loop)
{
    *writes = (LoopWrites){.loop = loop};
    FOR_EACH_BLOCK (block, loop->blocks)
        FOR_EACH_INS (ins, block) {
            MemoryClasses classes = alias_classes_written(ins);
            writes->written |= classes;
            if (classes && writes->writer_count++ < MAX_WRITERS_ASKED)
                writes->writers[writes->writer_count - 1] = ins;
        }
}

static bool is_changed_in_loop(const LoopWrites *writes, const Ins *load)
{
    if (!(alias_classes_read(load) & writes->written))
        return false;
    for (uint32_t i = 0; i < writes->writer_count; i++)
        if (i == MAX_WRITERS_ASKED || alias_may_change(writes->writers[i], load))
            return true;
    return false;
}

static bool has_invariant_operands(const Loop *loop, const Ins *ins)
{
    for (uint32_t i = 0; i < ins->arg_count; i++)
        if (loop_defines(loop, ins->args[i]))
            return false;
    return true;
}

static bool is_invariant(const LoopWrites *writes, const Ins *ins)
{
    if (ins->op == IR_PHI || ir_effects(ins) & (IR_WRITES | IR_COLLECTS | IR_STAYS | IR_ENDS))
        return false;
    return has_invariant_operands(writes->loop, ins) && !ins_depends_on_address(ins) &&
           (ins->op != IR_LOAD || !is_changed_in_loop(writes, ins));
}

/* ---- Hoisting ---- */

/* Whether it may run even on a path that did not ask for it. A byref may not be made that could point nowhere. */
static bool is_harmless(const Ins *ins)
{
    if (ins->op != IR_LOAD)
        return !(ir_effects(ins) & (IR_THROWS | IR_GUARDED)) && !ir_is_gc(ins->type);
    const Ins *base = ins->args[0];
    if (memory_index(ins) || ins->offset < 0 || !value_is_non_null(base))
        return false;
    if (base->op == IR_SLOT_ADDRESS)
        return !ir_is_gc(ins->type) && (uint32_t)(base->offset + ins->offset) < base->slot->size;
    const Type *type = base->known_class;
    return base->type == IR_REF && type && type->stage >= TYPE_LAID_OUT && !type_is_interface(type) &&
           !(ins->flags & (IR_ELEMENT | IR_FIELD_OR_ELEMENT)) && !(type->shape.flags & SHAPE_HAS_COMPONENTS) &&
           (uint32_t)ins->offset + storage_size(ins->storage) + POINTER_SIZE <= type->shape.base_size;
}

static bool hoist_from(const LoopWrites *writes, Block *block, Ins *position)
{
    bool changed = false;
    /* Whether everything before it in the loop that may throw, and that writes, has been hoisted. */
    bool is_unguarded = block == writes->loop->header, is_first_effect = is_unguarded;
    FOR_EACH_INS (ins, block) {
        uint32_t effects = ir_effects(ins);
        bool is_in_order = effects & IR_THROWS ? is_first_effect : is_unguarded;
        if (is_invariant(writes, ins) && (is_in_order || is_harmless(ins))) {
            ins_move_before(position, ins);
            changed = true;
            continue;
        }
        is_unguarded &= !(effects & IR_THROWS);
        is_first_effect &= !(effects & (IR_THROWS | IR_WRITES));
    }
    return changed;
}

bool hoist_invariants(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit);
    bool changed = false;
    for (uint32_t i = 0; i < loops.count; i++) {
        const Loop *loop = loops.items[i];
        Block *preheader = loop_preheader(loop);
        LoopWrites writes;
        find_writes(&writes, loop);
        /* A hoisted value holds a register for the whole loop, so it must save a good share of the turns. */
        FOR_EACH_BLOCK (block, loop->blocks)
            if (block->facts->loop == loop && 3 * block->facts->frequency > loop->header->facts->frequency)
                changed |= hoist_from(&writes, block, preheader->last);
    }
    return changed;
}

/* ---- Peeling ---- */

static bool gains_by_peeling(const Loop *loop)
{
    LoopWrites writes;
    find_writes(&writes, loop);
    FOR_EACH_BLOCK (block, loop->blocks) {
        if (!loop_always_runs(loop, block))
            continue;
        FOR_EACH_INS (ins, block) {
            bool is_one_off = ins->op == IR_INIT_TYPE || (ins->op == IR_BRANCH && leaves_loop(loop, block));
            if (is_one_off ? has_invariant_operands(loop, ins) : is_invariant(&writes, ins) && ins->op != IR_ADDRESS)
                return true;
        }
    }
    return false;
}

bool peel_loops(Jit *jit)
{
    LoopList loops = graph_prepare_loops(jit), chosen = {0};
    BlockList preheaders = {0};
    uint32_t budget = PEELING_BUDGET;
    for (uint32_t i = 0; i < loops.count; i++) {
        Loop *loop = loops.items[i];
        if (loop->has_inner || loop->header->facts->rare)
            continue;
        uint32_t cost = 0;
        FOR_EACH_BLOCK (block, loop->blocks)
            cost += duplication_cost(block);
        if (cost > MIN(budget, MAX_PEELED_COST) || !gains_by_peeling(loop))
            continue;
        budget -= cost;
        VECTOR_PUSH(&jit->arena, chosen, loop);
        VECTOR_PUSH(&jit->arena, preheaders, loop_preheader(loop));
    }
    Duplication duplication = {.jit = jit};
    for (uint32_t i = 0; i < chosen.count; i++) {
        const Loop *loop = chosen.items[i];
        copy_for_entry(&duplication, (BlockList){loop->blocks.items, loop->blocks.count, 0}, preheaders.items[i]);
    }
    return duplication_finish(&duplication);
}
