/* vm/corelib/reflection/method_handle.c - RuntimeMethodHandle: a type's methods, their slots, and their code.
 *
 * Invariant: the library never holds a METHOD_UNBOXING as a handle, only the method that it leads to. */
#include "vm/binder/unload.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/corelib/versions.h"
#include "vm/interop/interop.h"
#include "vm/runtime/stack.h"
#include "vm/tier/compile.h"
#include "vm/types/constraints.h"
#include "vm/types/construct.h"

/* ---- One method ---- */

static int32_t get_attributes(Method *method)
{
    return method->attributes;
}

static int32_t get_impl_attributes(Object *method_info)
{
    return reflected_method(method_info)->impl_attributes;
}

static Token get_token(Method *method)
{
    return method->kind == METHOD_DEFINED ? method->token : NIL_METHOD_TOKEN;
}

static const char *get_name(Method *method)
{
    return method_name(method);
}

/* The library reads the result as a MethodTable, and a handle from ldtoken or a stack may have an unprepared owner. */
static Type *get_owner(Method *method)
{
    Error err;
    if (!type_prepare(method->owner, &err))
        throw_error(&err);
    return method->owner;
}

static bool is_constructor(Method *method)
{
    const char *name = method_name(method);
    return (method->attributes & METHOD_ATTR_RT_SPECIAL_NAME) &&
           (string_equals(name, ".ctor") || string_equals(name, ".cctor"));
}

/* The class library caches generic methods in it. A handle needs no object to keep its zone. */
static Object *get_loader_allocator(Method *method)
{
    return method->args ? unload_allocator_object(method) : NULL;
}

static Object *get_field_loader_allocator(UNUSED Field *field)
{
    return NULL;
}

bool import_method_is_collectible(const Method *method)
{
    for (uint32_t i = 0; method->args && i < method->args->count; i++)
        if (type_is_collectible(method->args->items[i]))
            return true;
    return type_is_collectible(method->owner);
}

static Method *get_current_method(const int32_t *mark)
{
    Method *method = stack_crawl(mark);
    if (!method || method->kind != METHOD_DEFINED)
        return method && method_is_dynamic(method) ? method : NULL;
    return method_get(method->owner->definition, method->token, NULL);
}

/* ---- The methods that a type declares ---- */

Method *type_declared_method(Type *type, uint32_t index)
{
    if (type_is_array(type))
        return type_array_method(type, index);
    TokenList methods = metadata_list(type->module->image, type->token, LIST_METHODS);
    for (; index < methods.count; index++) {
        Method *method = method_get(type, token_list_at(methods, index), NULL);
        /* The only other special name marks a gap in a COM interface's table, and is no method. */
        if (!(method->attributes & METHOD_ATTR_RT_SPECIAL_NAME) || is_constructor(method))
            return method;
    }
    return NULL;
}

static Method *get_first_declared(Object *runtime_type)
{
    Type *type = type_of_object(runtime_type);
    return type_is_type_desc(type) ? NULL : type_declared_method(type, 0);
}

static void get_next_declared(Method **method)
{
    Type *type = (*method)->owner;
    uint32_t index = 0;
    if (type_is_array(type)) {
        while (type_array_method(type, index) != *method)
            index++;
    } else {
        TokenList methods = metadata_list(type->module->image, type->token, LIST_METHODS);
        index = (uint32_t)token_list_index(methods, (*method)->token);
    }
    *method = type_declared_method(type, index + 1);
}

/* ---- Slots. An interface has no virtual table: its slots are its virtual methods, the static ones last. ---- */

/* Finds the one in `slot`, if there is one, and returns how many there are. */
static uint32_t interface_slots(Type *interface, bool with_statics, uint32_t slot, Method **method)
{
    const Image *image = interface->module->image;
    TokenList methods = metadata_list(image, interface->token, LIST_METHODS);
    uint32_t count = 0;
    for (uint32_t pass = 0; pass < (with_statics ? 2u : 1u); pass++) {
        uint32_t wanted = METHOD_ATTR_VIRTUAL | (pass ? METHOD_ATTR_STATIC : 0);
        for (uint32_t i = 0; i < methods.count; i++) {
            Token token = token_list_at(methods, i);
            uint32_t flags = metadata_value(image, token, METHOD_DEF_FLAGS);
            if ((flags & (METHOD_ATTR_VIRTUAL | METHOD_ATTR_STATIC)) == wanted && count++ == slot)
                *method = method_get(interface, token, NULL);
        }
    }
    return count;
}

static uint32_t count_slots(Type *type, bool with_statics)
{
    Error err;
    Method *none;
    uint32_t count = 0;
    if (type_is_interface(type))
        return interface_slots(type, with_statics, UINT32_MAX, &none);
    if (!type_is_type_desc(type) && !type_slot_count(type, &count, &err))
        throw_error(&err);
    return count;
}

static uint32_t get_virtual_count(Object *runtime_type)
{
    return count_slots(type_of_object(runtime_type), false);
}

static uint32_t get_virtual_count_with_statics(QCallType type)
{
    return count_slots(qcall_type(type), true);
}

static int32_t get_slot(Method *method)
{
    Error err;
    uint32_t slot = NO_SLOT;
    if (method->kind == METHOD_DEFINED && !type_is_interface(method->owner) && !method_slot(method, &slot, &err))
        throw_error(&err);
    return (int32_t)slot;
}

static Method *get_method_in_slot(Type *type, uint32_t slot)
{
    Method *method = NULL;
    if (type_is_interface(type))
        interface_slots(type, true, slot, &method);
    else if (slot < count_slots(type, false))
        method = method_unboxed(type_fill_slot(type, slot));
    if (!method)
        throw_resource("System", "ArgumentException", "Arg_ArgumentOutOfRangeException");
    return method;
}

static void verify_interface(QCallType type, QCallType interface)
{
    Error err;
    CastResult result = CAST_NO;
    const char *fault = "Arg_NotFoundIFace";
    if (type_is_interface(qcall_type(type)))
        fault = "Argument_InterfaceMap";
    else if (!type_is_interface(qcall_type(interface)))
        fault = "Arg_MustBeInterface";
    else if (!type_is_type_desc(qcall_type(type)))
        result = type_can_cast(qcall_type(type), qcall_type(interface), &err);
    if (result == CAST_FAILED)
        throw_error(&err);
    else if (result == CAST_NO)
        throw_resource("System", "ArgumentException", fault);
}

/* NULL where the implementation is missing or ambiguous. */
static Method *get_implementation(QCallType type, UNUSED QCallType interface, Method *declaration)
{
    Error err;
    Method *method = declaration->attributes & METHOD_ATTR_STATIC
                         ? method_dispatch_static(qcall_type(type), declaration, &err)
                         : method_dispatch(qcall_type(type), declaration, &err);
    if (!method && err.kind != ERR_AMBIGUOUS_IMPL && err.kind != ERR_ENTRY_POINT_NOT_FOUND)
        throw_error(&err);
    return method ? method_unboxed(method) : NULL;
}

/* ---- Code ---- */

bool method_is_open(const Method *method)
{
    for (uint32_t i = 0; method->args && i < method->args->count; i++)
        if (type_is_open(method->args->items[i]))
            return true;
    return type_is_open(method->owner);
}

/* As on CoreCLR, the pointer to a value type's virtual method takes a box. */
static void *get_function_pointer(Method *method)
{
    if (method_is_open(method)) {
        throw_kind(ERR_INVALID_OPERATION, "A method with unbound generic parameters has no code.");
        return NULL;
    }
    if (method->kind == METHOD_DEFINED && method_is_unmanaged_callers_only(method)) {
        Error err;
        void *entry = interop_callback_entry(method, &err);
        if (!entry)
            throw_error(&err);
        return entry;
    }
    return method->attributes & METHOD_ATTR_VIRTUAL ? method_boxed_entry(method) : method;
}

static void compile(Method *method)
{
    Error err;
    if (!compile_ensure_code(method, &err))
        throw_error(&err);
}

/* `handles` are the owner's generic arguments, then the method's. The library has not checked them. */
static Method *instantiate(Method *method, const uintptr_t *handles, uint32_t count, Error *err)
{
    uint32_t owner_count = method->owner->args ? method->owner->args->count : 0;
    if (count != owner_count + (method->args ? method->args->count : 0)) {
        error_set(err, ERR_ARGUMENT, "The number of generic arguments is not that of the parameters.");
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++) {
        const Type *argument = handles[i] ? type_from_handle(handles[i]) : NULL;
        if (!argument || type_is_type_desc(argument) || argument->element_type == ELEMENT_TYPE_VOID) {
            error_set(err, ERR_ARGUMENT, "The given generic instantiation was invalid.");
            return NULL;
        }
    }
    Type *owner = method->owner;
    if (owner_count)
        owner = type_instantiate(owner->definition, type_list_of_handles(handles, (int32_t)owner_count), err);
    const TypeList *args = type_list_of_handles(handles + owner_count, (int32_t)(count - owner_count));
    if (!owner || !type_check_constraints(owner, err))
        return NULL;
    Method *instance = method_get(owner, method->token, args);
    return method_check_constraints(instance, err) ? instance : NULL;
}

static void prepare(Method *method, const uintptr_t *handles, int32_t count)
{
    Error err;
    if (count > 0)
        method = instantiate(method, handles, (uint32_t)count, &err);
    if (!method)
        throw_error(&err);
    else if (method->attributes & METHOD_ATTR_ABSTRACT)
        throw_kind(ERR_ARGUMENT, "An abstract method cannot be prepared.");
    else if (method_is_open(method))
        throw_resource("System", "ArgumentException", "Argument_InvalidGenericInstArray");
    else if (!method_is_icall(method)) /* which has no IL, and is bound when it is called */
        compile(method);
}

/* clang-format off */
ICALLS(method_handle,
    {"RuntimeMethodHandle::GetAttributes", get_attributes,
     "MethodAttributes (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle::GetImplAttributes", get_impl_attributes, "MethodImplAttributes (IRuntimeMethodInfo)", 0},
    {"RuntimeMethodHandle::GetMethodDef", get_token, "int (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle::GetUtf8NameInternal", get_name, "void* (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle::GetMethodTable", get_owner, "MethodTable* (RuntimeMethodHandleInternal)", 0},
    {"RuntimeMethodHandle::IsConstructor", is_constructor, "bool (RuntimeMethodHandleInternal)", ICALL_LEAF},
    {"RuntimeMethodHandle::GetLoaderAllocatorInternal", get_loader_allocator,
     "LoaderAllocator (RuntimeMethodHandleInternal)", 0},
    {"RuntimeFieldHandle::GetLoaderAllocatorInternal", get_field_loader_allocator,
     "LoaderAllocator (RuntimeFieldHandleInternal)", ICALL_LEAF},
    {"MethodBase_GetCurrentMethod", get_current_method, "RuntimeMethodHandleInternal (StackCrawlMarkHandle)", 0},
    {"RuntimeTypeHandle::GetFirstIntroducedMethod", get_first_declared,
     "RuntimeMethodHandleInternal (RuntimeType)", 0},
    {"RuntimeTypeHandle::GetNextIntroducedMethod", get_next_declared, "void (RuntimeMethodHandleInternal&)", 0},
    {"RuntimeTypeHandle::GetNumVirtuals", get_virtual_count, "int (RuntimeType)", 0},
    {"RuntimeTypeHandle_GetNumVirtualsAndStaticVirtuals", get_virtual_count_with_statics, "int (QCallTypeHandle)", 0},
    {"RuntimeMethodHandle::GetSlot", get_slot, "int (RuntimeMethodHandleInternal)", 0},
    {"RuntimeTypeHandle_GetMethodAt", get_method_in_slot, "nint (MethodTable*, int)", 0},
    {"RuntimeTypeHandle_VerifyInterfaceIsImplemented", verify_interface, "void (QCallTypeHandle, QCallTypeHandle)", 0},
    {"RuntimeTypeHandle_GetInterfaceMethodImplementation", get_implementation,
     "RuntimeMethodHandleInternal (QCallTypeHandle, QCallTypeHandle, RuntimeMethodHandleInternal)", 0},
    {"RuntimeMethodHandle_GetFunctionPointer", get_function_pointer, "nint (RuntimeMethodHandleInternal)", 0},
    {"ReflectionInvocation_CompileMethod", compile, "void (RuntimeMethodHandleInternal)", 0},
    {"ReflectionInvocation_PrepareMethod", prepare, "void (RuntimeMethodHandleInternal, nint*, int)", 0});
/* clang-format on */
