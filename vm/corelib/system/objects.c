/* vm/corelib/system/objects.c - Object, Array, Buffer, String, Stream and casts. */
#include "vm/corelib/qcall.h"
#include "vm/corelib/versions.h"
#include "vm/runtime/literals.h"
#include "vm/runtime/sync/monitor.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

/* Flags of a TypeAuxiliary. */
enum { STREAM_CHECKED = 0x400, STREAM_OVERRIDES_READ = 0x800, STREAM_OVERRIDES_WRITE = 0x1000 };

static int32_t hash_code(Object *object)
{
    return object ? object_hash_code(object) : 0;
}

/* Reached only for null, since TryGetHashCode gives every object a code. */
static int32_t hash_code_slow(ObjectOnStack object)
{
    return hash_code(*object.slot);
}

static void allocate_clone(ObjectOnStack object)
{
    Type *type = object_type(*object.slot);
    uint32_t length = type->shape.flags & SHAPE_HAS_COMPONENTS ? ((Sequence *)*object.slot)->length : 0;
    Object *clone = object_allocate(type, length, GC_ALLOC_NORMAL);
    if (clone)
        *object.slot = clone;
}

static bool contents_equal(Object *a, Object *b)
{
    return memcmp(object_data(a), object_data(b), object_type(a)->value_size) == 0;
}

static int32_t is_instance(uintptr_t handle, int32_t must_succeed, ObjectOnStack object)
{
    Type *type = type_from_handle(handle);
    return must_succeed ? object_check_cast(*object.slot, type) : helper_is_instance(*object.slot, type) != NULL;
}

static void throw_cast_failure(uintptr_t from, uintptr_t to)
{
    throw_invalid_cast(type_from_handle(from), type_from_handle(to));
}

/* ---- Array ---- */

static bool check_element(const Type *element)
{
    if (element->element_type == ELEMENT_TYPE_BYREF || type_is_byref_like(element))
        return throw_kind(ERR_NOT_SUPPORTED, "Cannot create arrays of ByRef-like values.");
    if (element->element_type == ELEMENT_TYPE_VOID)
        return throw_kind(ERR_NOT_SUPPORTED, "Arrays of System.Void are not supported.");
    if (type_is_open(element))
        return throw_kind(ERR_NOT_SUPPORTED, "Cannot create arrays of open type.");
    return true;
}

static void create_array(QCallType handle, int32_t rank, const int32_t *lengths, const int32_t *lower_bounds,
                         int32_t is_array_type, ObjectOnStack result)
{
    Type *type = type_from_handle(handle.handle);
    if (!check_element(is_array_type ? type->element : type))
        return;
    Error err;
    if (!is_array_type) {
        bool vector = rank == 1 && (!lower_bounds || lower_bounds[0] == 0);
        type = vector ? type_vector_of(type, &err) : type_array_of(type, (uint32_t)rank, &err);
    }
    if (type)
        *result.slot = (Object *)array_new_of_type(type, lengths, lower_bounds);
    else
        throw_error(&err);
}

static uint8_t element_kind(Array *array)
{
    Type *element = type_underlying(object_type(&array->header)->element);
    bool is_class = element->element_type == ELEMENT_TYPE_STRING || element->element_type == ELEMENT_TYPE_OBJECT;
    return is_class ? ELEMENT_TYPE_CLASS : element->element_type;
}

static Method *element_constructor(QCallType array_type)
{
    Type *element = type_from_handle(array_type.handle)->element;
    return type_initialize(element) ? method_find(element, ".ctor", 0) : NULL;
}

/* ---- Buffer: the class library pins the memory, and calls these for long runs. ---- */

enum { BLOCKING_COPY_BYTES = 256 * 1024 }; /* longer ones would hold up a collection */

void *import_fill_bytes(void *bytes, int32_t value, size_t size_bytes)
{
    if (size_bytes >= BLOCKING_COPY_BYTES)
        thread_enter_native();
    memset(bytes, value, size_bytes);
    thread_enter_managed();
    return bytes;
}

void *import_move_bytes(void *to, const void *from, size_t size_bytes)
{
    if (size_bytes >= BLOCKING_COPY_BYTES)
        thread_enter_native();
    helper_move_bytes(to, from, size_bytes);
    thread_enter_managed();
    return to;
}

/* ---- String ---- */

static void intern(StringOnStack string)
{
    *string.slot = string_intern(*string.slot);
}

static void find_interned(StringOnStack string)
{
    *string.slot = string_find_interned(*string.slot);
}

/* ---- Stream ---- */

static bool overrides(Type *type, const char *name, uint32_t param_count)
{
    Method *declaration = corelib_method(CORELIB_TYPE("System.IO", "Stream"), name, param_count);
    Error err;
    return method_dispatch(type, declaration, &err) != declaration;
}

static int32_t overrides_begin_end(Type *type, int32_t for_read)
{
    bool reads = overrides(type, "BeginRead", 5) || overrides(type, "EndRead", 1);
    bool writes = overrides(type, "BeginWrite", 5) || overrides(type, "EndWrite", 1);
    type->auxiliary->flags |=
        STREAM_CHECKED | (reads ? STREAM_OVERRIDES_READ : 0) | (writes ? STREAM_OVERRIDES_WRITE : 0);
    return for_read ? reads : writes;
}

/* clang-format off */
ICALLS(objects,
    {"Array::GetCorElementTypeOfElementType", element_kind, "instance CorElementType ()", ICALL_LEAF},
    {"Array_CreateInstance", create_array, "void (QCallTypeHandle, int, int*, int*, int, ObjectHandleOnStack)", 0},
    {"Array_GetElementConstructorEntrypoint", element_constructor, "delegate*<byte&, void> (QCallTypeHandle)", 0},
    {"Buffer::BulkMoveWithWriteBarrierInternal", gc_move_references, "void (byte&, byte&, nuint)", ICALL_LEAF},
    {"IsInstanceOf_NoCacheLookup", is_instance, "int (void*, int, ObjectHandleOnStack)", 0},
    {"ObjectNative_AllocateUninitializedClone", allocate_clone, "void (ObjectHandleOnStack)", 0},
    {"ObjectNative_GetHashCodeSlow", hash_code_slow, "int (ObjectHandleOnStack)", 0},
    {"RuntimeHelpers::ContentEquals", contents_equal, "bool (object, object)", ICALL_LEAF},
    {"RuntimeHelpers::TryGetHashCode", hash_code, "int (object)", ICALL_LEAF},
    {"Stream_HasOverriddenSlow", overrides_begin_end, "int (MethodTable*, int)", 0},
    {"String_Intern", intern, "void (StringHandleOnStack)", 0},
    {"String_IsInterned", find_interned, "void (StringHandleOnStack)", 0},
    {"ThrowInvalidCastException", throw_cast_failure, "void (void*, void*)", 0});
/* clang-format on */
