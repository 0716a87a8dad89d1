/* vm/jit/opt/hoist.c - moves what is the same on every turn out of its loop, where that is safe to do early. */
#include "vm/jit/opt/hoist.h"

#include "vm/jit/opt/passes.h"

/* ---- What is the same on every iteration ---- */

void loop_find_writes(LoopWrites *writes, const Loop *loop)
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

bool loop_may_change(const LoopWrites *writes, const Ins *load)
{
    if (!(alias_classes_read(load) & writes->written))
        return false;
    for (uint32_t i = 0; i < writes->writer_count; i++)
        if (i == MAX_WRITERS_ASKED || alias_may_change(writes->writers[i], load))
            return true;
    return false;
}

bool loop_has_invariant_operands(const Loop *loop, const Ins *ins)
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
    return loop_has_invariant_operands(writes->loop, ins) && !ins_depends_on_address(ins) &&
           (ins->op != IR_LOAD || !loop_may_change(writes, ins));
}

/* ---- Hoisting ---- */

/* That rules out computing a byref, which might point outside its object when the collector sees it. A load must be
 * within a slot or an object of known size. */
bool ins_is_harmless(const Ins *ins)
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
        if (is_invariant(writes, ins) && (is_in_order || ins_is_harmless(ins))) {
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
        loop_find_writes(&writes, loop);
        /* A hoisted value holds a register for the whole loop, so it must save a good share of the iterations. */
        FOR_EACH_BLOCK (block, loop->blocks)
            if (block->facts->loop == loop && 3 * block->facts->frequency > loop->header->facts->frequency)
                changed |= hoist_from(&writes, block, preheader->last);
    }
    return changed;
}

bool loop_has_stuck_invariants(const Loop *loop)
{
    LoopWrites writes;
    loop_find_writes(&writes, loop);
    FOR_EACH_BLOCK (block, loop->blocks) {
        if (!loop_always_runs(loop, block))
            continue;
        FOR_EACH_INS (ins, block) {
            bool is_one_off = ins->op == IR_INIT_TYPE || (ins->op == IR_BRANCH && loop_is_left_by(loop, block));
            if (is_one_off ? loop_has_invariant_operands(loop, ins)
                           : is_invariant(&writes, ins) && ins->op != IR_ADDRESS)
                return true;
        }
    }
    return false;
}
