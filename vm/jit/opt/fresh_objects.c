/* vm/jit/opt/fresh_objects.c - trims the stores that fill a new object.
 *
 * Until the next safepoint a small object is in the nursery, where no store needs the write barrier. Until its address
 * is stored or passed, no other thread sees it, and what has not been written is still zero. */
#include "vm/jit/opt/passes.h"

enum { MAX_OBJECT_BYTES = 256, GRANULE_BYTES = MAX_OBJECT_BYTES / 64 };

static uint64_t granules_of(const Ins *store)
{
    uint32_t first = (uint32_t)store->offset / GRANULE_BYTES;
    uint32_t last = ((uint32_t)store->offset + storage_size(store->storage) - 1) / GRANULE_BYTES;
    return (UINT64_MAX << first) & (UINT64_MAX >> (63 - last));
}

static bool fills(const Ins *ins, const Ins *object)
{
    return ins->op == IR_STORE && memory_base(ins) == object && ins->args[0] != object && !memory_index(ins) &&
           ins->offset >= 0 && (uint32_t)ins->offset + storage_size(ins->storage) <= object->size;
}

static bool escapes_through(const Ins *ins, const Ins *object)
{
    for (uint32_t i = 0; ins->op != IR_LOAD && i < ins->arg_count; i++)
        if (ins->args[i] == object)
            return true;
    return false;
}

static bool trim_stores(const Ins *object)
{
    bool changed = false;
    uint64_t written = 0;
    for (Ins *ins = object->next, *next; ins && !(ir_effects(ins) & IR_COLLECTS); ins = next) {
        next = ins->next;
        if (!fills(ins, object)) {
            if (escapes_through(ins, object))
                break;
        } else if (ins_is_constant(ins->args[0], 0) && !(written & granules_of(ins)) && !(ins->flags & IR_VOLATILE)) {
            ir_remove(ins);
            changed = true;
        } else {
            written |= granules_of(ins);
            changed |= (ins->flags & IR_BARRIER) != 0;
            ins->flags &= ~IR_BARRIER;
        }
    }
    return changed;
}

bool trim_fresh_stores(Jit *jit)
{
    bool changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        for (const Ins *ins = block->first; ins; ins = ins->next)
            if (ins->op == IR_NEW_OBJECT && ins->size <= MAX_OBJECT_BYTES)
                changed |= trim_stores(ins);
    return changed;
}
