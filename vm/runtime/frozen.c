/* vm/runtime/frozen.c - objects outside the heap, among them the RuntimeType of each type. */
#include "vm/base/zone.h"
#include "vm/runtime/object.h"
#include "vm/types/field.h"
#include "vm/types/known.h"
#include "vm/types/work.h"

static Object *new_frozen_beside(const void *neighbour, Type *type, uint32_t length)
{
    bool has_components = type->shape.flags & SHAPE_HAS_COMPONENTS;
    size_t component_bytes = has_components ? (uint16_t)type->shape.flags : 0;
    size_t bias_bytes = gc_bias_bytes(&type->shape);
    uint8_t *start = alloc_beside(neighbour, bias_bytes + gc_fixed_bytes(&type->shape) + length * component_bytes);
    Object *object = (Object *)(start + bias_bytes);
    object->type = (uint32_t)(uintptr_t)type;
    if (has_components)
        ((Sequence *)object)->length = length;
    return object;
}

Object *object_new_frozen(Type *type, uint32_t length)
{
    return new_frozen_beside(NULL, type, length);
}

static void free_cache_handle(void *runtime_type)
{
    Handle cache = OBJECT_FIELD(Handle, runtime_type, CORELIB_FIELD("System", "RuntimeType", "m_cache"));
    if (cache)
        gc_handle_free(cache);
}

static const Field *handle_field(void)
{
    return CORELIB_FIELD("System", "RuntimeType", "m_handle");
}

/* The object's one reference, m_keepalive, stays null: the object's address keeps its type's zone. */
Object *type_object(Type *type, Error *err)
{
    if (!type_prepare(type, err))
        return NULL;
    uintptr_t handle = type_handle(type);
    Object **slot = handle == (uintptr_t)type ? &type->auxiliary->runtime_type : &type->desc_runtime_type;
    Object *existing = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (existing)
        return existing;
    Object *object = new_frozen_beside(type, CORELIB_TYPE("System", "RuntimeType"), 0);
    zone_on_free(object, free_cache_handle);
    OBJECT_FIELD(uintptr_t, object, handle_field()) = handle;
    bool first = __atomic_compare_exchange_n(slot, &existing, object, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    RAISE(type_worked, WORK_OBJECT, type, 0);
    return first ? object : existing;
}

Type *type_of_object(const Object *runtime_type)
{
    return type_from_handle(OBJECT_FIELD(const uintptr_t, runtime_type, handle_field()));
}

void *corelib_static(Type *owner, const char *name)
{
    Error err;
    void *address = field_static_address(corelib_field(owner, name), &err);
    if (!address)
        fatal("cannot load %s.%s: %s", type_name(owner), name, err.message);
    return address;
}
