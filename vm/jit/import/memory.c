/* vm/jit/import/memory.c - loads, stores and copies of typed values, and the slots that hold them. */
#include "vm/jit/import/memory.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/jit/ir/vector.h"

/* An access further than this from a null pointer might land on a mapped page. */
enum { FAULTING_OFFSET_LIMIT = 2048 };
enum { TEMPORARIES_SEARCHED = 24 };

static bool has_references(const ValueMap *map)
{
    for (uint32_t i = 0; map && i < map->count; i++)
        if (!map->runs[i].byref)
            return true;
    return false;
}

IrType memory_vector_type(const Type *type)
{
    uint32_t size = type->value_size;
    if ((size != VECTOR_BYTES && size != WIDE_VECTOR_BYTES) || type->value_map || !type->args ||
        type->module != corelib || size > arch_vector_bytes())
        return IR_VOID;
    const char *name = type_name(type);
    if (!string_equals(name, size == VECTOR_BYTES ? "Vector128`1" : "Vector256`1") && !string_equals(name, "Vector`1"))
        return IR_VOID;
    return size == VECTOR_BYTES ? IR_V128 : IR_V256;
}

bool memory_is_vector(const Type *type)
{
    return memory_vector_type(type) != IR_VOID;
}

/* Drops the flags that the base makes needless, and checks for null where a fault would not. */
static Memory settle(Importer *im, Memory memory)
{
    if (memory.base->op == IR_SLOT_ADDRESS)
        memory.flags &= ~IR_BARRIER;
    if (memory.base->flags & IR_NON_NULL)
        memory.flags &= ~IR_MAY_FAULT;
    if (memory.flags & IR_MAY_FAULT && memory.offset >= FAULTING_OFFSET_LIMIT) {
        build_null_check(im, memory.base);
        memory.flags &= ~IR_MAY_FAULT;
    }
    return memory;
}

static Ins *access(Importer *im, IrOp op, IrType type, Ins *value, Memory memory)
{
    Ins *operands[] = {value, memory.base, memory.index};
    Ins *ins = build(im, op, type, 1U + !!value + !!memory.index, operands + !value);
    ins->scale = memory.scale;
    ins->offset = memory.offset;
    ins->flags = memory.flags;
    return ins;
}

static Ins *bare_address(Importer *im, Memory memory)
{
    Ins *base = memory.base;
    if (!memory.index && !memory.offset && base->type != IR_REF)
        return base;
    if (!memory.index && base->op == IR_SLOT_ADDRESS)
        return build_binary(im, IR_ADD, IR_WORD, base, build_word(im, memory.offset), 0);
    memory.flags = memory.flags & IR_MAY_FAULT ? 0 : IR_NON_NULL;
    return access(im, IR_ADDRESS, ir_is_gc(base->type) ? IR_BYREF : IR_WORD, NULL, memory);
}

Ins *memory_offset_pointer(Importer *im, Memory memory)
{
    memory.flags = IR_MAY_FAULT;
    return bare_address(im, memory);
}

Ins *memory_address(Importer *im, Memory memory)
{
    if (memory.flags & IR_MAY_FAULT)
        build_null_check(im, memory.base);
    memory.flags = 0;
    return bare_address(im, memory);
}

Ins *memory_load_scalar(Importer *im, Memory memory, Storage storage)
{
    memory.flags &= ~IR_BARRIER;
    Ins *load = access(im, IR_LOAD, ir_storage_type(storage), NULL, settle(im, memory));
    load->storage = (uint8_t)storage;
    return load;
}

void memory_store_scalar(Importer *im, Memory memory, Storage storage, Ins *value)
{
    value = build_convert(im, value, ir_storage_type(storage));
    if (storage != STORAGE_REF || value->op == IR_CONST)
        memory.flags &= ~IR_BARRIER;
    access(im, IR_STORE, IR_VOID, value, settle(im, memory))->storage = (uint8_t)storage;
}

static void fence_if_volatile(Importer *im, Memory memory, Fence fence)
{
    if (memory.flags & IR_VOLATILE)
        build(im, IR_FENCE, IR_VOID, 0, NULL)->fence = fence;
}

static void copy_struct(Importer *im, Memory to, Memory from, const Type *type)
{
    uint32_t size = type->value_size;
    const ValueMap *map = type->value_map;
    Storage as_vector = ir_type_storage(memory_vector_type(type));
    if (as_vector != STORAGE_VOID) {
        memory_store_scalar(im, to, as_vector, memory_load_scalar(im, from, as_vector));
        return;
    }
    to = settle(im, to);
    from = settle(im, from);
    bool barrier = to.flags & IR_BARRIER && has_references(map);
    fence_if_volatile(im, to, FENCE_RELEASE);
    if (size > IR_BLOCK_MAX) {
        build_helper(im, map ? HELPER_MOVE_REFERENCES : HELPER_MOVE_BYTES, IR_VOID,
                     ARGS(memory_address(im, to), memory_address(im, from), build_word(im, size)));
    } else {
        Ins *copy = build(im, IR_COPY, IR_VOID, ARGS(bare_address(im, to), bare_address(im, from)));
        copy->size = size;
        copy->map = map;
        copy->flags = ((to.flags | from.flags) & (IR_MAY_FAULT | IR_UNALIGNED)) | (barrier ? IR_BARRIER : 0);
    }
    fence_if_volatile(im, from, FENCE_ACQUIRE);
}

/* `helper` reaches no safepoint, so a long block goes to a slower one that does. Baseline code cannot branch here. */
static void call_block_helper(Importer *im, Helper helper, Ins *to, Ins *source, Ins *size)
{
    Helper polling = helper == HELPER_MOVE_BYTES ? HELPER_MOVE_MANY_BYTES : HELPER_FILL_MANY_BYTES;
    Ins *limit = build_word(im, HELPER_STRIP_BYTES);
    int32_t is_long = ir_decide(COND_UGT, size, limit);
    if (is_long >= 0 || !im->jit->optimizing || im->builder->dead) {
        build_helper(im, is_long ? polling : helper, IR_VOID, ARGS(to, source, size));
        return;
    }
    Block *slow = build_new_block(im, true), *done = build_new_block(im, false);
    build_branch_to(im, COND_UGT, size, limit, slow);
    build_helper(im, helper, IR_VOID, ARGS(to, source, size));
    build_jump(im, done);
    build_begin(im, slow);
    build_helper(im, polling, IR_VOID, ARGS(to, source, size));
    build_jump(im, done);
    build_begin(im, done);
}

void memory_block(Importer *im, Helper helper, Ins *to, Ins *source, Ins *size)
{
    Memory target = memory_indirect(im, to);
    size = build_unsigned_word(im, size);
    fence_if_volatile(im, target, FENCE_FULL);
    /* A fault in C code would be fatal, so null is looked for here. It is no fault where there are no bytes. */
    Ins *zero = build_word(im, 0), *pointers[] = {to, source};
    for (uint32_t i = 0; i < (helper == HELPER_MOVE_BYTES ? 2U : 1U); i++) {
        Ins *if_null = build_select(im, COND_EQ, pointers[i], zero, size, zero);
        build_check(im, COND_NE, if_null, zero, ERR_NULL_REFERENCE);
    }
    call_block_helper(im, helper, to, source, size);
    fence_if_volatile(im, target, FENCE_FULL);
}

void memory_zero(Importer *im, Memory memory, Type *type)
{
    if (type->storage != STORAGE_STRUCT) {
        memory_store_scalar(im, memory, type->storage, ir_const(im->jit, ir_storage_type(type->storage), 0));
        return;
    }
    memory = settle(im, memory);
    if (type->value_size > IR_BLOCK_MAX) {
        Ins *to = memory_address(im, memory), *size = build_word(im, type->value_size);
        if (type->value_map && to->op != IR_SLOT_ADDRESS)
            build_helper(im, HELPER_CLEAR_REFERENCES, IR_VOID, ARGS(to, size));
        else
            build_helper(im, HELPER_FILL_BYTES, IR_VOID, ARGS(to, build_int(im, 0), size));
        return;
    }
    Ins *zero = build(im, IR_ZERO, IR_VOID, ARGS(bare_address(im, memory)));
    zero->size = type->value_size;
    zero->map = type->value_map;
    zero->flags = memory.flags & (IR_MAY_FAULT | IR_UNALIGNED);
}

Value memory_load(Importer *im, Memory memory, Type *type)
{
    if (type->storage == STORAGE_VOID)
        import_invalid(im, "a value has the type void");
    if (type->storage != STORAGE_STRUCT)
        return import_typed(memory_load_scalar(im, memory, type->storage), type);
    Ins *copy = memory_new_temporary(im, type);
    copy_struct(im, memory_at(copy, 0, 0), memory, type);
    return (Value){.kind = VALUE_STRUCT, .ins = copy, .type = type};
}

void memory_store(Importer *im, Memory memory, Type *type, Value value)
{
    value = import_coerce(im, value, type);
    if (type->storage == STORAGE_STRUCT)
        copy_struct(im, memory, memory_at(value.ins, 0, 0), type);
    else
        memory_store_scalar(im, memory, type->storage, value.ins);
}

Memory memory_indirect(Importer *im, Ins *address)
{
    /* The write barrier assumes that an IR_REF base is in the heap, and this address may be anywhere. */
    if (address->type == IR_REF)
        address = build_convert(im, address, IR_BYREF);
    return memory_at(address, 0, IR_MAY_FAULT | IR_BARRIER | im->prefix.memory_flags);
}

Slot *memory_new_slot(Importer *im, Type *type)
{
    if (type->storage != STORAGE_STRUCT)
        return ir_new_scalar_slot(im->jit, ir_storage_type(type->storage));
    Slot *slot = ir_new_slot(im->jit, type->value_size, type->alignment, type->value_map);
    slot->type = type;
    return slot;
}

Ins *memory_new_scalar_slot(Importer *im, IrType type)
{
    return ir_slot_address(im->jit, ir_new_scalar_slot(im->jit, type), 0);
}

Ins *memory_new_temporary(Importer *im, Type *type)
{
    Builder *builder = im->builder;
    /* A filter runs while the code that threw still holds its temporaries. */
    if (im->jit->optimizing || type->storage != STORAGE_STRUCT || builder->block->in_filter)
        return ir_slot_address(im->jit, memory_new_slot(im, type), 0);
    uint32_t first_free = builder->temporaries_in_use++;
    uint32_t end = MIN(builder->temporaries.count, first_free + TEMPORARIES_SEARCHED);
    uint32_t found = first_free;
    while (found < end && builder->temporaries.items[found]->type != type)
        found++;
    if (found == end) {
        found = builder->temporaries.count;
        VECTOR_PUSH(&im->jit->arena, builder->temporaries, memory_new_slot(im, type));
    }
    Slot *slot = builder->temporaries.items[found];
    builder->temporaries.items[found] = builder->temporaries.items[first_free];
    builder->temporaries.items[first_free] = slot;
    return ir_slot_address(im->jit, slot, 0);
}

Ins *memory_spill(Importer *im, Value value, Type *type)
{
    value = import_coerce(im, value, type);
    if (value.kind == VALUE_STRUCT)
        return import_unalias(im, value).ins;
    Ins *temporary = memory_new_temporary(im, type);
    memory_store(im, memory_at(temporary, 0, 0), type, value);
    return temporary;
}

Ins *memory_object_type(Importer *im, Ins *object)
{
    Memory word = memory_at(object, offsetof(Object, type), IR_MAY_FAULT | IR_INVARIANT);
    Ins *type = build_unsigned_word(im, memory_load_scalar(im, word, STORAGE_I32));
    type->flags |= IR_NON_NULL;
    return type;
}

Ins *memory_length(Importer *im, Ins *sequence)
{
    uint32_t flags = IR_MAY_FAULT | IR_INVARIANT | IR_NON_NEGATIVE;
    return memory_load_scalar(im, memory_at(sequence, offsetof(Sequence, length), flags), STORAGE_I32);
}
