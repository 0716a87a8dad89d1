/* vm/jit/opt/exits.c - turns each IR_DEOPTIMIZE into stores to the exit buffer, once nothing moves any more.
 *
 * The buffer is no root, so no safepoint may lie between those stores and the helper that the exits go on to. */
#include "vm/jit/ir/frame_state.h"
#include "vm/jit/opt/passes.h"
#include "vm/jit/opt/virtuals.h"

enum { MAX_RECOMPUTED_DEPTH = 3 };

/* An object that was dissolved but not promoted lies in the frame, where the baseline code must not keep it. */
static void describe_objects(Jit *jit, Ins *exit)
{
    for (uint32_t i = 0; i < exit->arg_count; i++) {
        Slot *slot = exit->args[i]->op == IR_SLOT_ADDRESS ? exit->args[i]->slot : NULL;
        if (!slot || !slot->object_type || !virtual_begin(jit, exit, slot))
            continue;
        for (uint32_t offset = 0; offset < slot->size; offset += POINTER_SIZE) {
            Storage storage = storage_of_word(slot->map, offset);
            Ins *word = ins_insert_load(jit, exit, storage, ir_slot_address(jit, slot, 0), (int32_t)offset);
            virtual_add_field(jit, exit, offset, storage, word);
        }
    }
}

/* Whether it takes one instruction and no more registers to make it again. */
static bool is_cheap(const Ins *value)
{
    bool has_one_input = value->arg_count == 1 || (value->arg_count == 2 && ir_floats(value->args[1]));
    bool is_simple = value->op == IR_ADDRESS || value->op == IR_ADD || value->op == IR_SUB || value->op == IR_NARROW ||
                     value->op == IR_WIDEN || value->op == IR_TRUNCATE;
    return ((is_simple && has_one_input) || value->op == IR_COMPARE) && !ins_depends_on_address(value);
}

/* Computes the value in the exit's block, if the usual path has no other use for it. Its `mark` counts those uses. */
static Ins *recompute(Jit *jit, Ins *value, Ins *exit, uint32_t depth)
{
    if (ir_floats(value) || value->mark || value->block == exit->block || !is_cheap(value) ||
        depth == MAX_RECOMPUTED_DEPTH)
        return value;
    Ins *copy = ir_new(jit, value->op, value->type, value->arg_count);
    copy->storage = value->storage;
    copy->scale = value->scale;
    copy->offset = value->offset;
    copy->flags = value->flags;
    for (uint32_t i = 0; i < value->arg_count; i++)
        copy->args[i] = recompute(jit, value->args[i], exit, depth + 1);
    ir_insert_before(exit, copy);
    return copy;
}

/* Constants go in the encoded state. A new object is zeroed already. */
static FrameState settle_items(Jit *jit, const Ins *exit)
{
    FrameState state = *exit->state;
    state.items = (typeof(state.items)){0};
    for (uint32_t i = 0; i < exit->state->items.count; i++) {
        StateItem item = exit->state->items.items[i];
        const Ins *operand = item.source == SOURCE_OPERAND ? exit->args[item.number] : NULL;
        if (operand && operand->op == IR_CONST) {
            item.source = SOURCE_CONSTANT;
            item.value = operand->value;
            if (!item.value && item.kind == ITEM_FIELD && state.virtuals.items[item.owner].type)
                continue;
        }
        VECTOR_PUSH(&jit->scratch, state.items, item);
    }
    return state;
}

static void lower_exit(Jit *jit, Ins *exit)
{
    FrameState state = settle_items(jit, exit);
    Slot *buffer = jit->exit_buffer;
    buffer->size = MAX(buffer->size, (uint32_t)align_up(frame_state_lay_out(&state).operand_bytes, POINTER_SIZE));
    Ins *address = ir_slot_address(jit, buffer, 0);
    for (const StateItem *item = state.items.items; item < state.items.items + state.items.count; item++) {
        if (item->source != SOURCE_OPERAND)
            continue;
        Ins *value = recompute(jit, exit->args[item->number], exit, 0);
        ins_insert_store(jit, exit, ir_type_storage(value->type), value, address, (int32_t)item->position);
    }
    ins_insert_store(jit, exit, STORAGE_I32, ir_const(jit, IR_I32, frame_state_encode(jit, &state)), address, 0);
    ir_remove(exit);
}

void lower_exits(Jit *jit)
{
    if (!jit->exit_buffer)
        return;
    InsList exits = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            if (ins->op == IR_DEOPTIMIZE) {
                describe_objects(jit, ins);
                VECTOR_PUSH(&jit->scratch, exits, ins);
            }
    graph_count_uses(jit);
    for (uint32_t i = 0; i < exits.count; i++)
        for (uint32_t k = 0; k < exits.items[i]->arg_count; k++)
            exits.items[i]->args[k]->mark--;
    for (uint32_t i = 0; i < exits.count; i++)
        lower_exit(jit, exits.items[i]);
    remove_dead_code(jit);
    if (CLIVM_DEBUG)
        verify_graph(jit, "lower_exits");
}
