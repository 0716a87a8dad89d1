/* vm/corelib/reflection/activation.c - objects made from a type: Activator, uninitialized objects and boxes.
 *
 * The library caches an allocator and constructors for each type, and calls them as managed function pointers. */
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/construct.h"

/* The class library wants a managed function `object (MethodTable*)` that allocates. This one tries the thread's
 * buffer first, which takes no transition. */
static Method *allocator(void)
{
    return CORELIB_METHOD("System", "RuntimeTypeHandle", "InternalAllocNoChecks", 1);
}

static Method *default_constructor(Type *type)
{
    Method *constructor = method_find(type, ".ctor", 0);
    return constructor && !(constructor->attributes & METHOD_ATTR_STATIC) ? constructor : NULL;
}

typedef enum { TO_CONSTRUCT, TO_LEAVE_UNINITIALIZED } Purpose;

static bool check_instantiable(Type *type, Purpose purpose)
{
    const char *no_such_object = purpose == TO_CONSTRUCT ? "MissingMethodException" : "ArgumentException";
    if (type->element_type == ELEMENT_TYPE_VOID || type_is_delegate(type))
        return throw_resource("System", "ArgumentException", "NotSupported_Type");
    if (type_is_type_desc(type) || type_is_array(type))
        return throw_resource("System", no_such_object, "NotSupported_Type");
    if (type->element_type == ELEMENT_TYPE_STRING)
        return throw_resource("System", no_such_object, "Argument_NoUninitializedStrings");
    if (type_is_abstract(type) || type_is_interface(type))
        return throw_resource("System", purpose == TO_CONSTRUCT ? "MissingMethodException" : "MemberAccessException",
                              type_is_interface(type) ? "Acc_CreateInterface" : "Acc_CreateAbst");
    if (type_is_open(type))
        return throw_resource("System", "MemberAccessException", "Acc_CreateGeneric");
    if (purpose == TO_LEAVE_UNINITIALIZED && type_is_byref_like(type))
        return throw_resource("System", "NotSupportedException", "NotSupported_ByRefLike");
    return true;
}

/* The library does nothing in place of a function that is left NULL. */
static void get_activation_info(ObjectOnStack runtime_type, Method **allocate, Type **allocated, Method **construct_box,
                                Method **construct_value, Bool32 *is_public)
{
    Type *type = type_of_object(*runtime_type.slot);
    if (!check_instantiable(type, TO_CONSTRUCT))
        return;
    *is_public = true;
    if (type_is_nullable(type))
        return;
    *allocate = allocator();
    *allocated = type;
    Method *constructor = default_constructor(type);
    if (constructor) {
        *construct_box = method_boxed_entry(constructor);
        *construct_value = type_is_value_type(type) ? constructor : NULL;
        *is_public = (constructor->attributes & ACCESS_MASK) == ACCESS_PUBLIC;
    } else if (!type_is_value_type(type)) {
        throw_resource("System", "MissingMethodException", "Arg_NoDefCTorWithoutTypeName");
    }
}

/* What a box of this type holds: a Nullable<T> boxes as T. */
static Type *boxed_type(Type *type)
{
    return type_is_nullable(type) ? type->args->items[0] : type;
}

static void get_uninitialized_info(QCallType handle, Method **allocate, Type **allocated)
{
    Error err;
    if (!check_instantiable(qcall_type(handle), TO_LEAVE_UNINITIALIZED))
        return;
    Type *type = boxed_type(qcall_type(handle));
    if (!type_prepare(type, &err)) {
        throw_error(&err);
    } else if (initialize_for_instance(type)) {
        *allocate = allocator();
        *allocated = type;
    }
}

static void get_box_info(QCallType handle, Method **allocate, Type **allocated, int32_t *nullable_value_offset,
                         uint32_t *size_bytes)
{
    Type *type = qcall_type(handle);
    get_uninitialized_info(handle, allocate, allocated);
    *nullable_value_offset = type_is_nullable(type) ? (int32_t)type->nullable_value_offset : 0;
    *size_bytes = boxed_type(type)->value_size;
}

static void allocate_unchecked(Type *type, ObjectOnStack result)
{
    *result.slot = object_new(type);
}

static void allocate(Type *type, ObjectOnStack result)
{
    if (type_is_abstract(type))
        throw_resource("System", "MemberAccessException", "Acc_CreateAbst");
    else if (initialize_for_instance(type))
        allocate_unchecked(type, result);
}

/* For the default comparers and sort helpers, which have checked the constraints and have a default constructor. */
static void create_for_other_arguments(QCallType base, const uintptr_t *handles, int32_t count, ObjectOnStack result)
{
    Error err;
    Type *type = type_instantiate(qcall_type(base)->definition, type_list_of_handles(handles, count), &err);
    if (!type) {
        throw_error(&err);
        return;
    }
    Method *constructor = default_constructor(type);
    ASSERT(constructor);
    allocate_unchecked(type, result);
    if (*result.slot)
        call_words(method_boxed_entry(constructor), NULL, (uintptr_t[]){(uintptr_t)*result.slot});
}

/* clang-format off */
ICALLS(activation,
    {"RuntimeTypeHandle_GetActivationInfo", get_activation_info,
     "void (ObjectHandleOnStack, delegate*<void*, object>*, void**, delegate*<object, void>*, delegate*<byte&, "
     "void>*, BOOL*)", 0},
    {"ReflectionSerialization_GetCreateUninitializedObjectInfo", get_uninitialized_info,
     "void (QCallTypeHandle, delegate*<void*, object>*, void**)", 0},
    {"ReflectionInvocation_GetBoxInfo", get_box_info,
     "void (QCallTypeHandle, delegate*<void*, object>*, void**, int*, uint*)", 0},
    {"RuntimeTypeHandle::InternalAllocNoChecks_FastPath", object_try_new, "object (MethodTable*)", ICALL_LEAF},
    {"RuntimeTypeHandle_InternalAllocNoChecks", allocate_unchecked, "void (MethodTable*, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_InternalAlloc", allocate, "void (MethodTable*, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_CreateInstanceForAnotherGenericParameter", create_for_other_arguments,
     "void (QCallTypeHandle, nint*, int, ObjectHandleOnStack)", 0});
/* clang-format on */
