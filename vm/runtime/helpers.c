/* vm/runtime/helpers.c - the table of helpers, and those that allocate, cast, box and convert. */
#include "vm/runtime/helpers.h"

#include <math.h>

#include "vm/code/profile.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/hooks.h"
#include "vm/types/cast.h"
#include "vm/types/known.h"

enum { ARRAY_MAX_RANK = 32 };
enum { KIND_RUNTIME, KIND_LEAF };

#define AS_FUNCTION(name, function, kind) [HELPER_##name] = (const void *)function,
const void *const helper_functions[HELPER_COUNT] = {HELPERS(AS_FUNCTION)};
#undef AS_FUNCTION

bool helper_is_leaf(Helper helper)
{
#define AS_KIND(name, function, kind) [HELPER_##name] = KIND_##kind,
    static const uint8_t kinds[HELPER_COUNT] = {HELPERS(AS_KIND)};
#undef AS_KIND
    return kinds[helper] == KIND_LEAF;
}

const char *helper_name(Helper helper)
{
#define AS_NAME(name, function, kind) [HELPER_##name] = #name,
    static const char *const names[HELPER_COUNT] = {HELPERS(AS_NAME)};
#undef AS_NAME
    return names[helper];
}

void helper_initialize_type(Type *type)
{
    type_initialize(type);
}

/* ---- Allocation ---- */

Object *helper_new_object(Type *type)
{
    return object_new(type);
}

/* Strings too: they have components, as a vector has. */
Object *helper_new_vector(Type *type, intptr_t length)
{
    if (type->element_type == ELEMENT_TYPE_STRING)
        return (Object *)string_new((size_t)length);
    return (Object *)vector_new(type, length, GC_ALLOC_NORMAL);
}

/* T[][] has a constructor for each depth, which also makes the inner arrays. */
static Array *new_jagged(Type *type, const int32_t *lengths, uint32_t count)
{
    Array *array = vector_new(type, lengths[0], GC_ALLOC_NORMAL);
    if (!array || count == 1)
        return array;
    ROOT(array);
    for (int32_t i = 0; i < lengths[0]; i++) {
        Array *inner = new_jagged(type->element, lengths + 1, count - 1);
        if (!inner)
            return NULL;
        gc_store((Object **)array->data + i, &inner->header);
    }
    return array;
}

Object *helper_new_array(Type *type, const int32_t *values, uint32_t count)
{
    if (type->element_type == ELEMENT_TYPE_SZARRAY)
        return (Object *)new_jagged(type, values, count);
    if (count == type->rank)
        return (Object *)array_new_of_type(type, values, NULL);
    ASSERT(count == 2u * type->rank && type->rank <= ARRAY_MAX_RANK);
    int32_t lengths[ARRAY_MAX_RANK], lower_bounds[ARRAY_MAX_RANK];
    for (uint32_t i = 0; i < type->rank; i++) {
        lower_bounds[i] = values[2 * i];
        lengths[i] = values[2 * i + 1];
    }
    return (Object *)array_new_of_type(type, lengths, lower_bounds);
}

/* ---- Casts and boxes ---- */

Object *helper_is_instance(Object *object, Type *type)
{
    if (!object)
        return NULL;
    ROOT(object);
    Error err;
    CastResult result = object_is_instance(object, type, &err);
    if (result == CAST_FAILED)
        throw_error(&err);
    return result == CAST_YES ? object : NULL;
}

Object *helper_cast(Object *object, Type *type)
{
    ROOT(object);
    return object && object_check_cast(object, type) ? object : NULL;
}

void helper_check_element(Object *array, Object *value)
{
    if (value && !helper_is_instance(value, object_type(array)->element) && !exception_is_pending())
        throw_object(exception_from_kind(ERR_ARRAY_TYPE_MISMATCH));
}

Object *helper_unbox(Object *box, Type *type)
{
    if (box && type_can_unbox(object_type(box), type))
        return box;
    if (box)
        throw_invalid_cast(object_type(box), type);
    else
        throw_object(exception_from_kind(ERR_NULL_REFERENCE));
    return NULL;
}

Object *helper_box_nullable(Type *nullable, const void *value_on_stack)
{
    return object_box(nullable, value_on_stack);
}

void helper_unbox_nullable(Object *box, Type *nullable, void *value_on_stack)
{
    Type *type = nullable->args->items[0];
    if (box && object_type(box) != type) {
        throw_invalid_cast(object_type(box), nullable);
        return;
    }
    memset(value_on_stack, 0, nullable->value_size);
    if (box) {
        *(bool *)value_on_stack = true;
        memcpy((uint8_t *)value_on_stack + nullable->nullable_value_offset, object_data(box), type->value_size);
    }
}

/* ---- Dispatch ---- */

/* The class of the object, or the interface that an IDynamicInterfaceCastable names to stand in for it. */
static Type *implementing_type(Object *object, Type *interface, Error *err)
{
    ROOT(object);
    Type *type = object_type(object);
    if (!type_is_interface(interface) || type_can_cast(type, interface, err) != CAST_NO)
        return type;
    Type *castable = CORELIB_TYPE("System.Runtime.InteropServices", "IDynamicInterfaceCastable");
    if (type_can_cast(type, castable, err) != CAST_YES)
        return type;
    Object *interface_object = type_object(interface, err);
    if (!interface_object)
        return NULL;
    Method *ask = CORELIB_METHOD("System.Runtime.InteropServices", "DynamicInterfaceCastableHelpers",
                                 "GetInterfaceImplementation", 2);
    uintptr_t answer;
    if (call_words(ask, &answer, (uintptr_t[]){(uintptr_t)object, (uintptr_t)interface_object}))
        return type_of_object((Object *)answer);
    err->kind = ERR_PENDING;
    return NULL;
}

Method *helper_virtual_function(Object *object, Method *declaration)
{
    if (!object) {
        throw_object(exception_from_kind(ERR_NULL_REFERENCE));
        return NULL;
    }
    KEEP_ERRNO;
    Error err;
    Type *type = implementing_type(object, declaration->owner, &err);
    Method *target = type ? method_dispatch(type, declaration, &err) : NULL;
    if (!target)
        throw_error(&err);
    return target;
}

/* ---- Blocks of memory ---- */

/* glibc moves more than about 2 KiB with `rep movsb`, which on AMD's processors is over 20 times slower if the target
 * lies up to 31 bytes after the source, modulo a page. Two arrays that were allocated in a row lie just so whenever the
 * first has a whole number of pages, as when a list doubles. Such a block goes in pieces, which glibc moves by vectors.
 */
void helper_move_bytes(uint8_t *to, const uint8_t *from, size_t size_bytes)
{
    enum { PIECE_BYTES = 2048, ALIASING_PERIOD_BYTES = 4096, SLOW_DISTANCE_BYTES = 32 };
    uintptr_t distance = (uintptr_t)to - (uintptr_t)from;
    if (LIKELY(size_bytes <= PIECE_BYTES || distance % ALIASING_PERIOD_BYTES - 1 >= SLOW_DISTANCE_BYTES - 1)) {
        memmove(to, from, size_bytes);
        return;
    }
    bool backward = distance < size_bytes;
    for (size_t left = size_bytes, piece; left; left -= piece) {
        piece = MIN(left, PIECE_BYTES);
        size_t at = backward ? left - piece : size_bytes - left;
        memmove(to + at, from + at, piece);
    }
}

void helper_move_many_bytes(uint8_t *to, uint8_t *from, size_t size_bytes)
{
    ROOT_BYREF(to);
    ROOT_BYREF(from);
    bool backward = (uintptr_t)to - (uintptr_t)from < size_bytes;
    for (size_t left = size_bytes; left;) {
        size_t strip = MIN(left, HELPER_STRIP_BYTES), at = backward ? left - strip : size_bytes - left;
        helper_move_bytes(to + at, from + at, strip);
        if ((left -= strip))
            thread_poll();
    }
}

void helper_fill_many_bytes(uint8_t *to, int32_t value, size_t size_bytes)
{
    ROOT_BYREF(to);
    for (size_t left = size_bytes; left;) {
        size_t strip = MIN(left, HELPER_STRIP_BYTES);
        memset(to + (size_bytes - left), value, strip);
        if ((left -= strip))
            thread_poll();
    }
}

void helper_clear_references(void *to, size_t size_bytes)
{
    typedef uintptr_t Words __attribute__((vector_size(2 * POINTER_SIZE), aligned(POINTER_SIZE)));
    uint8_t *bytes = to;
    size_t whole = size_bytes & -sizeof(Words);
    for (size_t at = 0; at < whole; at += sizeof(Words))
        *(volatile Words *)(bytes + at) = (Words){0};
    if (whole < size_bytes)
        *(volatile uintptr_t *)(bytes + whole) = 0;
}

/* ---- Conversions ---- */

uint64_t helper_f64_to_u64(double value)
{
    if (!(value > 0))
        return 0;
    return value >= 0x1p64 ? UINT64_MAX : (uint64_t)value;
}

double helper_u64_to_f64(uint64_t value)
{
    return (double)value;
}

float helper_u64_to_f32(uint64_t value)
{
    return (float)value;
}
