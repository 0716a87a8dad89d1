/* vm/jit/opt/objects.c - escape analysis: a new object or short array that is only read and written becomes a slot, and
 * so, mostly, a few values. This removes boxes, enumerators and closures once their users have been inlined.
 *
 * An exit may name the object too: the allocation then sinks into the baseline code behind that exit (virtuals.h).
 *
 * No phi may name the object, so one made in a loop is dead before the next is, and one slot serves for all. */
#include "vm/jit/opt/passes.h"

enum { MAX_OBJECT_BYTES = 128 };
enum { ESCAPES = 1 }; /* an object's `mark` */

static bool is_allocation(const Ins *ins)
{
    return ins->op == IR_NEW_OBJECT || ins->op == IR_NEW_VECTOR;
}

static Ins *object_behind(Ins *value)
{
    if (value->op == IR_ADDRESS)
        value = value->args[0];
    return is_allocation(value) ? value : NULL;
}

static bool only_accesses(const Ins *user, uint32_t operand)
{
    switch (user->op) {
    case IR_LOAD:
    case IR_STORE: return operand == memory_base_position(user);
    case IR_ADDRESS: return operand == 0 && is_allocation(user->args[0]);
    case IR_COPY:
    case IR_ZERO: return true;
    case IR_DEOPTIMIZE: return is_allocation(user->args[operand]) || !memory_index(user->args[operand]);
    default: return false;
    }
}

/* UINT64_MAX where it is not known, or not small. */
static uint64_t size_of(const Ins *object)
{
    if (object->op == IR_NEW_OBJECT)
        return object->size;
    const Ins *length = object->args[1];
    bool is_short = length->op == IR_CONST && (uint64_t)length->value <= MAX_OBJECT_BYTES;
    return is_short ? object->size + (uint64_t)length->value * object->component_bytes : UINT64_MAX;
}

/* An array's map is that of one element. */
static const ValueMap *map_of(Jit *jit, const Ins *object)
{
    const GcShape *shape = (const GcShape *)(uintptr_t)object->args[0]->value;
    if (!(shape->flags & SHAPE_HAS_REFERENCES))
        return NULL;
    bool is_array = object->op == IR_NEW_VECTOR;
    uint32_t repeats = is_array ? (uint32_t)object->args[1]->value : 1, run_count = shape->map->run_count;
    ValueMap *map = arena_alloc(&jit->arena, sizeof(ValueMap) + repeats * run_count * sizeof(struct ValueRun));
    for (; map->count < repeats * run_count; map->count++) {
        const struct GcRun *run = &shape->map->runs[map->count % run_count];
        uint32_t start = is_array ? object->size + map->count / run_count * object->component_bytes : 0;
        map->runs[map->count] = (struct ValueRun){.offset = start + run->offset, .words = run->count};
    }
    return map->count ? map : NULL;
}

static void move_to_slot(Jit *jit, Ins *object)
{
    Slot *slot = ir_new_slot(jit, (uint32_t)size_of(object), sizeof(int64_t), map_of(jit, object));
    slot->object_type = (Type *)(uintptr_t)object->args[0]->value;
    slot->object_length = object->op == IR_NEW_VECTOR ? (uint32_t)object->args[1]->value : 0;
    Ins *address = ir_slot_address(jit, slot, 0), *zero = ins_insert(jit, object, IR_ZERO, IR_VOID, address, NULL);
    zero->size = slot->size;
    zero->map = slot->map;
    Ins *type_word = ir_const(jit, IR_I32, object->args[0]->value);
    type_word->flags = IR_NON_NULL;
    ins_insert_store(jit, object, STORAGE_I32, type_word, address, offsetof(Object, type));
    if (object->op == IR_NEW_VECTOR)
        ins_insert_store(jit, object, STORAGE_I32, ir_const(jit, IR_I32, object->args[1]->value), address,
                         offsetof(Sequence, length));
    ins_replace(object, address);
}

/* An exit must show plainly that it points into an object's slot. */
static void fold_exit_addresses(Jit *jit, Ins *exit)
{
    for (uint32_t i = 0; i < exit->arg_count; i++) {
        Ins *operand = exit->args[i];
        const Ins *base = operand->op == IR_ADDRESS && !memory_index(operand) ? ins_current(operand->args[0]) : NULL;
        if (base && base->op == IR_SLOT_ADDRESS)
            exit->args[i] = ir_slot_address(jit, base->slot, base->offset + operand->offset);
    }
}

/* Clears the flags that are true only of the heap, on accesses that now go to a slot. Even the header is no longer
 * invariant, since it is stored anew each time that the allocation runs. */
static void forget_heap(Jit *jit)
{
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block) {
            bool is_access = ins->op == IR_LOAD || ins->op == IR_STORE || ins->op == IR_ADDRESS;
            const Ins *base = is_access ? memory_base(ins) : NULL;
            if (base && base->op == IR_ADDRESS)
                base = base->args[0];
            if (base && ins_current((Ins *)base)->op == IR_SLOT_ADDRESS)
                ins->flags &= ~(IR_ELEMENT | IR_FIELD_OR_ELEMENT | IR_INVARIANT | IR_BARRIER);
            ins_update_operands(ins);
            if (ins->op == IR_DEOPTIMIZE)
                fold_exit_addresses(jit, ins);
        }
}

bool dissolve_objects(Jit *jit)
{
    InsList objects = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            if (is_allocation(ins) && ins->args[0]->op == IR_CONST && size_of(ins) <= MAX_OBJECT_BYTES) {
                ins->mark = 0;
                VECTOR_PUSH(&jit->arena, objects, ins);
            }
    if (objects.count == 0)
        return false;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            for (uint32_t i = 0; i < ins->arg_count; i++) {
                Ins *object = object_behind(ins->args[i]);
                if (object && !only_accesses(ins, i))
                    object->mark = ESCAPES;
            }
    bool changed = false;
    for (uint32_t i = 0; i < objects.count; i++)
        if (objects.items[i]->mark != ESCAPES) {
            move_to_slot(jit, objects.items[i]);
            changed = true;
        }
    if (changed)
        forget_heap(jit);
    return changed;
}
