/* vm/jit/import/resume.c - builds the entry of a resumption.
 *
 * The optimized code's buffer is no root, so the first frame's code begins by copying it to a slot that is one, with no
 * safepoint before that. It then makes the virtuals, and adds their addresses and the constants to the copy. From there
 * on each frame is alike: it takes its variables from the copy, calls the next frame's code if there is one, takes its
 * evaluation stack, and jumps into the method's IL. The rest is ordinary baseline code. */
#include "vm/jit/import/resume.h"
#include "vm/jit/import/arrays.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/handlers.h"
#include "vm/jit/import/lower.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/objects.h"
#include "vm/jit/import/scan.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"

typedef struct {
    Importer *im;
    FrameState state;
    uint32_t frame;
    Slot *items;     /* holds the address of the buffer, and later of its copy */
    Slot **virtuals; /* the first frame's: each is the virtual, or holds the reference to it */
} Resumer;

#define FOR_EACH_ITEM(item, resumer)                                                                        \
    for (const StateItem *item = (resumer)->state.items.items, *end_ = item + (resumer)->state.items.count; \
         item < end_; item++)

static Memory slot_memory(const Resumer *resumer, Slot *slot, uint32_t offset)
{
    return memory_at(ir_slot_address(resumer->im->jit, slot, 0), offset, 0);
}

static Ins *items_address(const Resumer *resumer)
{
    return memory_load_scalar(resumer->im, slot_memory(resumer, resumer->items, 0), STORAGE_POINTER);
}

/* A small integer is passed as a whole I32. */
static Storage passed_storage(const StateItem *item)
{
    return ir_type_storage(ir_storage_type(item->storage));
}

/* Each item is taken once. Its reference is then cleared, or the copy would keep the object alive. */
static Ins *take_item(const Resumer *resumer, const StateItem *item)
{
    Importer *im = resumer->im;
    Memory memory = memory_at(items_address(resumer), item->position, 0);
    Ins *value = memory_load_scalar(im, memory, passed_storage(item));
    if (ir_is_gc(value->type))
        memory_store_scalar(im, memory, item->storage, ir_const(im->jit, value->type, 0));
    return value;
}

/* ---- The first frame's extra work ---- */

/* Of the copy of the buffer, or else of the virtual slot number `owner`. */
static const ValueMap *make_map(const Resumer *resumer, bool of_copy, uint32_t owner)
{
    ValueMap *map =
        arena_alloc(&resumer->im->jit->arena, sizeof(ValueMap) + resumer->state.items.count * sizeof(struct ValueRun));
    FOR_EACH_ITEM (item, resumer)
        if (ir_is_gc(ir_storage_type(item->storage)) && (of_copy || (item->kind == ITEM_FIELD && item->owner == owner)))
            map->runs[map->count++] =
                (struct ValueRun){of_copy ? item->position : item->index, 1, item->storage == STORAGE_BYREF};
    return map->count ? map : NULL;
}

static Slot *copy_buffer(const Resumer *resumer, uint32_t size_bytes)
{
    Importer *im = resumer->im;
    Slot *copy = ir_new_slot(im->jit, size_bytes, sizeof(int64_t), make_map(resumer, true, 0));
    FOR_EACH_ITEM (item, resumer) {
        Storage storage = passed_storage(item);
        Memory to = slot_memory(resumer, copy, item->position);
        if (item->source == SOURCE_OPERAND)
            memory_store_scalar(im, to, storage,
                                memory_load_scalar(im, memory_at(items_address(resumer), item->position, 0), storage));
        else if (item->source == SOURCE_CONSTANT && item->value)
            memory_store_scalar(im, to, storage, ir_const(im->jit, ir_storage_type(storage), item->value));
    }
    memory_store_scalar(im, slot_memory(resumer, resumer->items, 0), STORAGE_POINTER,
                        ir_slot_address(im->jit, copy, 0));
    return copy;
}

static Slot *make_virtual(const Resumer *resumer, uint32_t number)
{
    Importer *im = resumer->im;
    const Virtual *virtual = &resumer->state.virtuals.items[number];
    if (!virtual->type)
        return ir_new_slot(im->jit, virtual->size, VECTOR_BYTES, make_map(resumer, false, number));
    Ins *object = type_is_array(virtual->type) ? arrays_allocate(im, virtual->type, build_word(im, virtual->size))
                                               : objects_new(im, virtual->type).ins;
    Ins *holder = memory_new_scalar_slot(im, IR_REF);
    memory_store_scalar(im, memory_at(holder, 0, 0), STORAGE_REF, object);
    return holder->slot;
}

static Memory virtual_memory(const Resumer *resumer, uint32_t number, uint32_t offset)
{
    Slot *slot = resumer->virtuals[number];
    if (!resumer->state.virtuals.items[number].type)
        return slot_memory(resumer, slot, offset);
    return memory_at(memory_load_scalar(resumer->im, slot_memory(resumer, slot, 0), STORAGE_REF), offset, IR_BARRIER);
}

static void make_virtuals(Resumer *resumer, Slot *copy)
{
    Importer *im = resumer->im;
    uint32_t count = resumer->state.virtuals.count;
    resumer->virtuals = ARENA_ARRAY(&im->jit->arena, Slot *, count);
    for (uint32_t i = 0; i < count; i++)
        resumer->virtuals[i] = make_virtual(resumer, i);
    FOR_EACH_ITEM (item, resumer) {
        if (item->source == SOURCE_VIRTUAL) {
            Memory target = virtual_memory(resumer, item->number, (uint32_t)item->value);
            Ins *address = item->storage == STORAGE_REF && !item->value ? target.base : memory_address(im, target);
            memory_store_scalar(im, slot_memory(resumer, copy, item->position), item->storage, address);
        }
        if (item->kind == ITEM_FIELD) {
            Ins *value = take_item(resumer, item);
            Memory field = virtual_memory(resumer, item->owner, item->index);
            field.flags |= ir_is_gc(value->type) ? 0 : IR_UNALIGNED;
            memory_store_scalar(im, field, item->storage, value);
        }
    }
    for (uint32_t i = 0; i < count; i++)
        if (resumer->state.virtuals.items[i].type)
            memory_store_scalar(im, slot_memory(resumer, resumer->virtuals[i], 0), STORAGE_REF,
                                ir_const(im->jit, IR_REF, 0));
}

/* ---- Each frame ---- */

/* Whether no other pointer leads to what the item points at. */
static bool is_only_pointer(const Resumer *resumer, const StateItem *item)
{
    FOR_EACH_ITEM (other, resumer)
        if (other != item && other->source == SOURCE_VIRTUAL && other->number == item->number)
            return false;
    return item->source == SOURCE_VIRTUAL;
}

/* A variable moves into this frame if that cannot be noticed. Otherwise it is used where it is. */
static void take_variable(const Resumer *resumer, const StateItem *item)
{
    Importer *im = resumer->im;
    Variable *variable = &im->variables[item->index];
    Type *type = variable->type;
    import_require(im, type_load_value(type, im->err));
    Ins *value = take_item(resumer, item);
    if (item->kind == ITEM_VARIABLE) {
        memory_store_scalar(im, frame_variable(im, variable), type->storage, value);
    } else if ((!variable->address_taken && !variable->pinned) || is_only_pointer(resumer, item)) {
        memory_store(im, frame_variable(im, variable), type, memory_load(im, memory_at(value, 0, 0), type));
        if (variable->slot->map && is_only_pointer(resumer, item)) /* or it would keep its objects alive */
            memory_zero(im, memory_at(value, 0, 0), type);
    } else {
        variable->base = memory_new_scalar_slot(im, IR_WORD)->slot;
        memory_store_scalar(im, slot_memory(resumer, variable->base, 0), STORAGE_POINTER, value);
    }
}

static void take_stack(const Resumer *resumer)
{
    Importer *im = resumer->im;
    FOR_EACH_ITEM (item, resumer) {
        if (item->owner != resumer->frame)
            continue;
        if (item->kind == ITEM_STACK)
            import_push(im, scalar(take_item(resumer, item)));
        else if (item->kind == ITEM_STACK_STRUCT)
            import_push(im, memory_load(im, memory_at(take_item(resumer, item), 0, 0), item->type));
    }
}

static Value call_next_frame(const Resumer *resumer, Resumption *callee)
{
    Importer *im = resumer->im;
    Value items = scalar(items_address(resumer));
    return lower_call(im, CALL_MANAGED, build_pointer(im, &callee->descriptor), callee->descriptor.signature, &items,
                      NULL);
}

void resume_import(Importer *im, const Resumption *resumption)
{
    Variable buffer = {.type = resumption->descriptor.signature->params[0]};
    lower_parameters(im, resumption->descriptor.signature, &buffer);
    Resumer resumer = {im, frame_state_decode(&im->jit->arena, resumption->state), resumption->frame, buffer.slot,
                       NULL};
    StateLayout layout = frame_state_lay_out(&resumer.state);
    uint32_t il_offset = im->cil.offset = resumer.state.frames.items[resumer.frame].il_offset;
    if (resumer.frame == 0)
        make_virtuals(&resumer, copy_buffer(&resumer, layout.all_bytes));
    FOR_EACH_ITEM (item, &resumer)
        if (item->kind <= ITEM_VARIABLE_ADDRESS && item->owner == resumer.frame)
            take_variable(&resumer, item);

    IlBlock *block = scan_block_around(im, il_offset);
    handlers_continue_under(im, handlers_reach(im, block));
    build(im, IR_POLL, IR_VOID, 0, NULL);
    Value result = {0};
    if (resumption->callee) {
        result = call_next_frame(&resumer, resumption->callee);
        cil_decode(im->body.il, il_offset, &im->cil);
        il_offset = im->cil.next_offset;
    }
    take_stack(&resumer);
    import_push(im, result);
    if (block->begins)
        handlers_resume_catch(im, block);
    flow_resume_body(im, block, il_offset);
}
