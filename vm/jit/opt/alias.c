/* vm/jit/opt/alias.c - assigns each access its memory classes: a bit set, hashed from where the access is. */
#include "vm/jit/opt/alias.h"

/* The bits of one half of a set. The upper half is for references. */
enum {
    FIRST_FIELD = 0,
    FIELD_CLASSES = 20,
    FIRST_STATIC = FIRST_FIELD + FIELD_CLASSES,
    STATIC_CLASSES = 6,
    FIRST_SLOT = FIRST_STATIC + STATIC_CLASSES,
    SLOT_CLASSES = 5,
    ELEMENTS = FIRST_SLOT + SLOT_CLASSES,
    HALF = 32,
    GRANULE_BYTES = 4,
};

/* What a LOAD, STORE, COPY or ZERO touches: for a COPY, what it writes. */
typedef struct {
    const Ins *base, *index;
    int64_t offset;
    uint32_t size;
    uint16_t flags;
} Access;

static Access access_of(const Ins *ins)
{
    bool is_block = ins->op == IR_COPY || ins->op == IR_ZERO;
    Access access = {ins_current(memory_base(ins)), NULL, ins->offset,
                     is_block ? ins->size : storage_size(ins->storage), ins->flags};
    if (!is_block && memory_index(ins))
        access.index = ins_current(memory_index(ins));
    if (access.base->op == IR_ADDRESS)
        access.flags |= access.base->flags & IR_ELEMENT;
    if (access.base->op == IR_SLOT_ADDRESS)
        access.offset += access.base->offset;
    else if (access.base->op == IR_CONST && access.base->type != IR_REF)
        access.offset = (int64_t)((uint64_t)access.offset + (uint64_t)access.base->value);
    return access;
}

static uint32_t granules(const Access *access, uint32_t first, uint32_t count)
{
    uint32_t classes = 0;
    uint64_t start = (uint64_t)access->offset / GRANULE_BYTES;
    uint64_t spanned = ((uint64_t)access->offset % GRANULE_BYTES + access->size + GRANULE_BYTES - 1) / GRANULE_BYTES;
    for (uint64_t i = 0; i < MIN(spanned, count); i++)
        classes |= 1U << (first + (start + i) % count);
    return classes;
}

static uint32_t places_of(const Access *access)
{
    if (access->base->op == IR_SLOT_ADDRESS)
        return 1U << (FIRST_SLOT + access->base->slot->id % SLOT_CLASSES);
    if (access->flags & IR_ELEMENT)
        return 1U << ELEMENTS;
    if (access->index)
        return UINT32_MAX;
    if (access->base->type == IR_REF)
        return granules(access, FIRST_FIELD, FIELD_CLASSES) |
               (access->flags & IR_FIELD_OR_ELEMENT ? 1U << ELEMENTS : 0);
    return access->base->op == IR_CONST ? granules(access, FIRST_STATIC, STATIC_CLASSES) : UINT32_MAX;
}

/* The library clears and compares references as integers of their size. */
static MemoryClasses classes_of(const Ins *ins)
{
    Access access = access_of(ins);
    MemoryClasses places = places_of(&access);
    if (ins->op == IR_COPY || ins->op == IR_ZERO || ins->storage == STORAGE_POINTER || ins->storage == STORAGE_I64)
        return places | places << HALF;
    return ir_is_gc(ir_storage_type(ins->storage)) ? places << HALF : places;
}

MemoryClasses alias_classes_read(const Ins *load)
{
    return load->flags & IR_INVARIANT ? 0 : classes_of(load);
}

static bool helper_only_computes(Helper helper)
{
    switch (helper) {
    case HELPER_NEW_OBJECT:
    case HELPER_NEW_VECTOR:
    case HELPER_NEW_ARRAY:
    case HELPER_CHECK_ELEMENT:
    case HELPER_UNBOX:
    case HELPER_BOX_NULLABLE:
    case HELPER_CACHED_CAST:
    case HELPER_F64_TO_U64: return true;
    default: return false;
    }
}

static bool is_plain_write(const Ins *ins)
{
    return (ins->op == IR_STORE || ins->op == IR_COPY || ins->op == IR_ZERO) && !(ins->flags & IR_VOLATILE);
}

MemoryClasses alias_classes_written(const Ins *ins)
{
    if (!(ir_effects(ins) & IR_WRITES))
        return 0;
    if (ins->op == IR_CALL && ins->call->kind == CALL_HELPER && helper_only_computes((Helper)ins->args[0]->value))
        return 0;
    return is_plain_write(ins) ? classes_of(ins) : ALL_MEMORY;
}

/* Whether the offsets of the two count from the same place, if they are in the same object or slot at all. */
static bool have_one_origin(const Access *a, const Access *b)
{
    if (a->index || b->index)
        return false;
    if (a->base->op == IR_SLOT_ADDRESS || b->base->op == IR_SLOT_ADDRESS)
        return a->base->op == b->base->op;
    if (a->base->type == IR_REF || b->base->type == IR_REF)
        return a->base->type == b->base->type;
    return a->base == b->base || (a->base->op == IR_CONST && b->base->op == IR_CONST);
}

bool alias_may_change(const Ins *writer, const Ins *load)
{
    if (!(alias_classes_written(writer) & alias_classes_read(load)))
        return false;
    if (!is_plain_write(writer))
        return true;
    Access a = access_of(writer), b = access_of(load);
    if (a.base->op == IR_SLOT_ADDRESS && b.base->op == IR_SLOT_ADDRESS && a.base->slot != b.base->slot)
        return false;
    bool is_same_element = a.index && a.index == b.index && a.base == b.base && writer->scale == load->scale;
    if (!is_same_element && !have_one_origin(&a, &b))
        return true;
    return (uint64_t)a.offset - (uint64_t)b.offset < b.size || (uint64_t)b.offset - (uint64_t)a.offset < a.size;
}
