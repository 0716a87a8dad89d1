#include "vm/jit/opt/virtuals.h"

#include "vm/jit/ir/frame_state.h"
#include "vm/runtime/object.h"

static void *copy_items(Jit *jit, const void *items, size_t size_bytes)
{
    return size_bytes ? memcpy(arena_alloc(&jit->arena, size_bytes), items, size_bytes) : NULL;
}

/* Copies of an instruction share its state. */
static FrameState *unshare_state(Jit *jit, Ins *exit)
{
    FrameState *state = copy_items(jit, exit->state, sizeof *state);
    state->items.items = copy_items(jit, state->items.items, state->items.capacity * sizeof(StateItem));
    state->virtuals.capacity = state->virtuals.count;
    return exit->state = state;
}

static bool points_into(const Ins *exit, const StateItem *item, const Slot *slot)
{
    const Ins *operand = item->source == SOURCE_OPERAND ? exit->args[item->number] : NULL;
    return operand && operand->op == IR_SLOT_ADDRESS && operand->slot == slot;
}

bool virtual_begin(Jit *jit, Ins *exit, const Slot *slot)
{
    FrameState *state = unshare_state(jit, exit);
    bool is_read = false;
    for (uint32_t i = 0; i < state->items.count; i++)
        is_read |= points_into(exit, &state->items.items[i], slot) && !state->items.items[i].is_dead;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->items.count; i++) {
        StateItem item = state->items.items[i];
        if (points_into(exit, &item, slot)) {
            item.value = exit->args[item.number]->offset;
            exit->args[item.number] = ir_const(jit, IR_I32, 0); /* so that the other operands keep their numbers */
            item.source = SOURCE_VIRTUAL;
            item.number = state->virtuals.count;
            if (!is_read)
                continue;
        }
        state->items.items[kept++] = item;
    }
    state->items.count = kept;
    if (is_read)
        VECTOR_PUSH(&jit->arena, state->virtuals,
                    (Virtual){slot->object_type, slot->object_type ? slot->object_length : slot->size});
    return is_read;
}

void virtual_add_field(Jit *jit, Ins *exit, uint32_t offset, Storage storage, Ins *value)
{
    FrameState *state = exit->state;
    uint32_t owner = state->virtuals.count - 1;
    const Type *type = state->virtuals.items[owner].type;
    /* Allocation fills the header. */
    if (type && offset < (type_is_array(type) ? offsetof(Array, data) : sizeof(Object)))
        return;
    VECTOR_PUSH(
        &jit->arena, state->items,
        (StateItem){
            .kind = ITEM_FIELD, .storage = storage, .owner = owner, .index = offset, .number = exit->arg_count});
    ins_add_operand(jit, exit, value);
}
