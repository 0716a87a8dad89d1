/* vm/jit/opt/objects.c - escape analysis: a new object that is only read and written becomes a slot, and so, next, a
 * few values. This removes boxes, enumerators and closures once their users have been inlined.
 *
 * No phi may name the object, so one made in a loop is dead before the next is, and one slot serves for all. */
#include "vm/jit/opt/passes.h"

enum { MAX_OBJECT_BYTES = 128 };
enum { ESCAPES = 1 }; /* an object's `mark` */

static Ins *object_behind(Ins *value)
{
    if (value->op == IR_ADDRESS && !memory_index(value))
        value = value->args[0];
    return value->op == IR_NEW_OBJECT ? value : NULL;
}

static bool only_accesses(const Ins *user, uint32_t operand)
{
    switch (user->op) {
    case IR_LOAD:
    case IR_STORE: return operand == memory_base_position(user) && !memory_index(user);
    case IR_ADDRESS: return user->args[0]->op == IR_NEW_OBJECT && !memory_index(user);
    case IR_COPY:
    case IR_ZERO: return true;
    default: return false;
    }
}

static const ValueMap *map_of_object(Jit *jit, const Type *type)
{
    if (!(type->shape.flags & SHAPE_HAS_REFERENCES))
        return NULL;
    const GcMap *references = type->shape.map;
    ValueMap *map = arena_alloc(&jit->arena, sizeof(ValueMap) + references->run_count * sizeof(struct ValueRun));
    for (; map->count < references->run_count; map->count++) {
        const struct GcRun *run = &references->runs[map->count];
        map->runs[map->count] = (struct ValueRun){.offset = run->offset, .words = run->count};
    }
    return map;
}

static void move_to_slot(Jit *jit, Ins *object)
{
    const Type *type = (const Type *)(uintptr_t)object->args[0]->value;
    Slot *slot = ir_new_slot(jit, object->size, sizeof(int64_t), map_of_object(jit, type));
    Ins *address = ir_slot_address(jit, slot, 0), *zero = ins_insert(jit, object, IR_ZERO, IR_VOID, address, NULL);
    zero->size = slot->size;
    zero->map = slot->map;
    ins_insert_store(jit, object, STORAGE_I32, ir_const(jit, IR_I32, object->args[0]->value), address,
                     offsetof(Object, type));
    ins_replace(object, address);
}

bool dissolve_objects(Jit *jit)
{
    InsList objects = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            if (ins->op == IR_NEW_OBJECT && ins->args[0]->op == IR_CONST && ins->size <= MAX_OBJECT_BYTES) {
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
        graph_update_operands(jit);
    return changed;
}
