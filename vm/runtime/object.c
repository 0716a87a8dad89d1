/* vm/runtime/object.c - allocates objects, boxes and arrays, and tests their types. */
#include "vm/runtime/object.h"

#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/base/zone.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

enum { ARRAY_MAX_LENGTH = 0x7FFFFFC7 }; /* Array.MaxLength */

static bool prepare(Type *type)
{
    Error err;
    return type_prepare(type, &err) || throw_error(&err);
}

Object *object_allocate(Type *type, uint32_t length, GcAllocFlags flags)
{
    thread_check_safepoint();
    KEEP_ERRNO;
    if (!prepare(type))
        return NULL;
    Object *object = gc_allocate(&current_thread->mutator, &type->shape, length, flags);
    if (UNLIKELY(!object))
        throw_out_of_memory();
    else
        RAISE(object_allocated, object);
    return object;
}

Object *object_new(Type *type)
{
    thread_check_safepoint();
    bool is_prepared = atomic_load_explicit(&type->stage, memory_order_acquire) >= TYPE_PREPARED;
    Object *object = is_prepared ? object_try_new(type) : NULL;
    return object ? object : object_allocate(type, 0, GC_ALLOC_NORMAL);
}

Object *object_try_new(Type *type)
{
    GcMutator *mutator = &current_thread->mutator;
    const GcShape *shape = &type->shape;
    uint8_t *start = mutator->next;
    size_t size_bytes = align_up(gc_fixed_bytes(shape), 8);
    if (size_bytes > (size_t)(mutator->limit - start) || shape->flags & SHAPE_HAS_FINALIZER || gc_bias_bytes(shape) ||
        atomic_load_explicit(&events.wanted.object_allocated, memory_order_relaxed))
        return NULL;
    STORE_RELAXED(mutator->next, start + size_bytes);
    Object *object = (Object *)start;
    object->type = (uint32_t)(uintptr_t)type;
    return object;
}

void value_copy(Type *type, void *to, const void *from)
{
    if (type->storage == STORAGE_REF)
        gc_store(to, *(Object *const *)from);
    else if (type->value_map)
        gc_move_references(to, from, type->value_size);
    else
        memmove(to, from, type->value_size);
}

Object *object_box(Type *type, const void *value)
{
    ROOT_BYREF(value);
    if (!prepare(type))
        return NULL;
    if (type_is_nullable(type)) {
        if (!*(const bool *)value)
            return NULL;
        value = (const uint8_t *)value + type->nullable_value_offset;
        type = type->args->items[0];
    }
    Object *box = object_new(type);
    if (box)
        value_copy(type, object_data(box), value);
    return box;
}

/* ---- Arrays ---- */

static Array *throw_too_long(void)
{
    throw_kind(ERR_OUT_OF_MEMORY, "Array dimensions exceeded supported range.");
    return NULL;
}

static Array *throw_negative_length(void)
{
    throw_object(exception_from_kind(ERR_OVERFLOW));
    return NULL;
}

Array *vector_new(Type *vector_type, intptr_t length, GcAllocFlags flags)
{
    if (UNLIKELY((uintptr_t)length > ARRAY_MAX_LENGTH))
        return length < 0 || length - 1 >= INT32_MAX ? throw_negative_length() : throw_too_long();
    return (Array *)object_allocate(vector_type, (uint32_t)length, flags);
}

Array *array_new(Type *element, size_t length)
{
    Error err;
    Type *type = type_vector_of(element, &err);
    if (!type) {
        throw_error(&err);
        return NULL;
    }
    return length > ARRAY_MAX_LENGTH ? throw_too_long() : vector_new(type, (intptr_t)length, GC_ALLOC_NORMAL);
}

Array *array_new_of_type(Type *array_type, const int32_t *lengths, const int32_t *lower_bounds)
{
    if (array_type->element_type == ELEMENT_TYPE_SZARRAY)
        return vector_new(array_type, lengths[0], GC_ALLOC_NORMAL);
    uint32_t rank = array_type->rank;
    if (rank == 1 && (!lower_bounds || lower_bounds[0] == 0) && lengths[0] >= 0)
        return array_new(array_type->element, (size_t)lengths[0]); /* a T[*] that starts at 0 is a T[] */

    uint64_t total = 1;
    bool too_long = false;
    for (uint32_t i = 0; i < rank; i++) {
        if (lengths[i] < 0)
            return throw_negative_length();
        if (lower_bounds && (int64_t)lower_bounds[i] + lengths[i] - 1 > INT32_MAX) {
            throw_new("System", "ArgumentOutOfRangeException",
                      "Higher indices will exceed Int32.MaxValue because of large lower bound and/or length.");
            return NULL;
        }
        total = too_long ? total : total * (uint32_t)lengths[i];
        too_long |= lengths[i] > ARRAY_MAX_LENGTH || total > UINT32_MAX;
    }
    if (too_long)
        return throw_too_long();

    Array *array = (Array *)object_allocate(array_type, (uint32_t)total, GC_ALLOC_NORMAL);
    if (array) {
        memcpy(array->data, lengths, rank * sizeof *lengths);
        if (lower_bounds)
            memcpy(array->data + rank * sizeof *lengths, lower_bounds, rank * sizeof *lower_bounds);
    }
    return array;
}

/* ---- Casts ---- */

/* Lets an IDynamicInterfaceCastable answer for an interface that its class lacks. */
static CastResult ask_object(Object *object, Type *interface, bool must_succeed, Error *err)
{
    ROOT(object);
    Type *castable = CORELIB_TYPE("System.Runtime.InteropServices", "IDynamicInterfaceCastable");
    CastResult result = type_can_cast(object_type(object), castable, err);
    if (result != CAST_YES)
        return result;
    Object *interface_object = type_object(interface, err);
    if (!interface_object)
        return CAST_FAILED;
    Method *ask = CORELIB_METHOD("System.Runtime.InteropServices", "DynamicInterfaceCastableHelpers",
                                 "IsInterfaceImplemented", 3);
    uintptr_t answer;
    if (!call_words(ask, &answer, (uintptr_t[]){(uintptr_t)object, (uintptr_t)interface_object, must_succeed})) {
        err->kind = ERR_PENDING;
        return CAST_FAILED;
    }
    return (uint8_t)answer ? CAST_YES : CAST_NO;
}

static CastResult test_instance(Object *object, Type *type, bool must_succeed, Error *err)
{
    Type *from = object_type(object);
    if (from == type)
        return CAST_YES;
    int32_t cached = type_cached_cast(from, type); /* which has no answer that depends on the object */
    if (cached >= 0)
        return cached ? CAST_YES : CAST_NO;
    if (type_is_nullable(type))
        return from == type->args->items[0] ? CAST_YES : CAST_NO;
    KEEP_ERRNO;
    ROOT(object);
    CastResult result = type_can_cast(from, type, err);
    return result == CAST_NO && type_is_interface(type) ? ask_object(object, type, must_succeed, err) : result;
}

CastResult object_is_instance(Object *object, Type *type, Error *err)
{
    return test_instance(object, type, false, err);
}

bool object_check_cast(Object *object, Type *type)
{
    Error err;
    Type *from = object_type(object);
    CastResult result = test_instance(object, type, true, &err);
    return result == CAST_YES || (result == CAST_NO ? throw_invalid_cast(from, type) : throw_error(&err));
}

Object **object_slot_beside(const void *neighbour)
{
    static const GcMap one_reference = {1, {{0, 1}}};
    Object **slot = NEW_BESIDE(neighbour, Object *);
    gc_add_roots(slot, &one_reference);
    return slot;
}
