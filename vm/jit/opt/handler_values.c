/* vm/jit/opt/handler_values.c - puts in slots the values that are live into a handler.
 *
 * An inlined method's handler may use what its callers have on their evaluation stacks, by going on into their code or
 * by naming it in an exit. The importer uses those values as it does any other. But a landing is a root of the graph,
 * and the unwinder keeps no register for it, so a definition does not dominate such a use. The value is therefore
 * stored where it is defined, and loaded at each such use. promote_slots then moves the loads to the landings. */
#include "vm/jit/opt/passes.h"

static bool is_reachable(const Jit *jit, const Block *block)
{
    return block->facts->order < jit->blocks.count;
}

static Ins *position_after(const Ins *definition)
{
    Ins *next = definition->next;
    while (next->op == IR_PARAM || next->op == IR_RESULT)
        next = next->next;
    return next;
}

/* `homes` has the slots so far, by instruction. */
static Ins *home_of(Jit *jit, Slot **homes, Ins *value)
{
    Slot **home = &homes[value->id];
    if (!*home) {
        *home = ir_new_scalar_slot(jit, value->type);
        if (is_reachable(jit, value->block))
            ins_insert_store(jit, position_after(value), ir_type_storage(value->type), value,
                             ir_slot_address(jit, *home, 0), 0);
    }
    return ir_slot_address(jit, *home, 0);
}

bool spill_across_handlers(Jit *jit)
{
    graph_find_dominators(jit);
    Slot **homes = ARENA_ARRAY(&jit->scratch, Slot *, jit->ins_count);
    bool changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            for (uint32_t i = 0; i < ins->arg_count; i++) {
                Ins *value = ins->args[i];
                if (ir_floats(value) || (is_reachable(jit, value->block) && block_dominates(value->block, block)))
                    continue;
                ins->args[i] = ins_insert_load(jit, ins, ir_type_storage(value->type), home_of(jit, homes, value), 0);
                changed = true;
            }
    return changed;
}
