/* vm/corelib/reflection/type_handle.c - RuntimeTypeHandle, MethodTable and TypeHandle: what a type is, and making new
 * ones.
 *
 * Invariant: a type that managed code holds is prepared, since type_object prepares it. */
#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/binder/assembly.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/corelib/versions.h"
#include "vm/types/construct.h"
#include "vm/types/names.h"

/* ---- Identity ---- */

static void get_runtime_type(uintptr_t handle, ObjectOnStack result)
{
    Error err;
    return_type(result, type_from_handle(handle), &err);
}

/* The library expects String and Object to be plain classes here. */
static int32_t get_element_kind(uintptr_t handle)
{
    ElementType kind = type_from_handle(handle)->element_type;
    return kind == ELEMENT_TYPE_STRING || kind == ELEMENT_TYPE_OBJECT ? ELEMENT_TYPE_CLASS : (int32_t)kind;
}

static int32_t get_primitive_kind(Type *type)
{
    return type_underlying(type)->element_type;
}

static uint32_t get_instance_bytes(Type *type)
{
    return type_is_value_type(type) ? type->value_size : type->shape.base_size - POINTER_SIZE - sizeof(Object);
}

static int32_t size_of(QCallType handle)
{
    Type *type = qcall_type(handle);
    return type->element_type == ELEMENT_TYPE_VOID || type_is_open(type) ? -1 : (int32_t)type->value_size;
}

static int32_t get_attributes(Object *runtime_type)
{
    Type *type = type_of_object(runtime_type);
    if (type_is_array(type))
        return TYPE_ATTR_PUBLIC | TYPE_ATTR_SEALED | TYPE_ATTR_SERIALIZABLE;
    return type_is_type_desc(type) ? TYPE_ATTR_PUBLIC : (int32_t)type_attributes(type);
}

static Token get_token(Object *runtime_type)
{
    Token token = type_of_object(runtime_type)->token;
    return token ? token : NIL_TYPE_TOKEN;
}

static const char *get_utf8_name(Type *type)
{
    return type_name(type);
}

static void construct_name(QCallType type, uint32_t flags, StringOnStack result)
{
    Text text = {0};
    type_format_name(&text, qcall_type(type), flags);
    return_text(result, &text);
}

static bool is_same_type(Object *left, Object *right)
{
    return left == right;
}

static bool is_visible(const Type *type)
{
    while (type->element)
        type = type->element;
    if (type_is_generic_variable(type))
        return true;
    if (type->element_type == ELEMENT_TYPE_FNPTR) {
        const Signature *signature = type->function;
        for (uint32_t i = 0; i < signature->param_count; i++)
            if (!is_visible(signature->params[i]))
                return false;
        return is_visible(signature->result);
    }
    for (uint32_t i = 0; type->args && i < type->args->count; i++)
        if (!is_visible(type->args->items[i]))
            return false;
    while (type && (type_attributes(type) & TYPE_ATTR_VISIBILITY_MASK) == TYPE_ATTR_NESTED_PUBLIC)
        type = type_enclosing(type);
    return type && (type_attributes(type) & TYPE_ATTR_VISIBILITY_MASK) == TYPE_ATTR_PUBLIC;
}

static Bool32 get_is_visible(QCallType type)
{
    return is_visible(qcall_type(type));
}

bool type_is_collectible(const Type *type)
{
    while (type->element)
        type = type->element;
    for (uint32_t i = 0; type->args && i < type->args->count; i++)
        if (type_is_collectible(type->args->items[i]))
            return true;
    return module_is_collectible(type_home_module(type));
}

/* ---- Where it is ---- */

static Object *get_assembly_if_exists(Object *runtime_type)
{
    Handle handle = type_home_module(type_of_object(runtime_type))->assembly_object;
    return handle ? *handle : NULL;
}

static Object *get_module_if_exists(Object *runtime_type)
{
    Handle handle = type_home_module(type_of_object(runtime_type))->module_object;
    return handle ? *handle : NULL;
}

static void get_assembly(ObjectOnStack runtime_type, ObjectOnStack result)
{
    *result.slot = module_assembly_object(type_home_module(type_of_object(*runtime_type.slot)));
}

static void get_module(ObjectOnStack runtime_type, ObjectOnStack result)
{
    *result.slot = module_module_object(type_home_module(type_of_object(*runtime_type.slot)));
}

static uintptr_t get_enclosing_type(uintptr_t handle)
{
    Type *type = type_from_handle(handle);
    Type *enclosing = type->token ? type_enclosing(type) : NULL;
    return enclosing ? type_handle(enclosing) : 0;
}

/* ---- Arrays, pointers and function pointers ---- */

static uintptr_t get_element_type(uintptr_t handle)
{
    Type *element = type_from_handle(handle)->element;
    return element ? type_handle(element) : 0;
}

static int32_t get_array_rank(Object *runtime_type)
{
    Type *type = type_of_object(runtime_type);
    return type->element_type == ELEMENT_TYPE_SZARRAY ? 1 : type->rank;
}

static void make_vector(QCallType element, ObjectOnStack result)
{
    Error err;
    return_type(result, type_vector_of(qcall_type(element), &err), &err);
}

static void make_array(QCallType element, int32_t rank, ObjectOnStack result)
{
    Error err;
    return_type(result, type_array_of(qcall_type(element), (uint32_t)rank, &err), &err);
}

static bool check_pointee(Type *type, const char *kind, Error *err)
{
    if (type->element_type != ELEMENT_TYPE_BYREF)
        return true;
    Text name = {0};
    type_format_name(&name, type, NAME_NAMESPACE);
    error_set(err, ERR_TYPE_LOAD, "Cannot make %s to '%s', which is a ByRef.", kind, text_string(&name));
    error_set_subject(err, text_string(&name));
    text_free(&name);
    return false;
}

static void make_pointer(QCallType element, ObjectOnStack result)
{
    Error err;
    Type *type = qcall_type(element);
    return_type(result, check_pointee(type, "a pointer", &err) ? type_pointer_to(type) : NULL, &err);
}

static void make_byref(QCallType element, ObjectOnStack result)
{
    Error err;
    Type *type = qcall_type(element);
    return_type(result, check_pointee(type, "a ByRef", &err) ? type_byref_to(type) : NULL, &err);
}

static bool is_unmanaged_function_pointer(Object *runtime_type)
{
    Type *type = type_of_object(runtime_type);
    if (type->element_type != ELEMENT_TYPE_FNPTR)
        return false;
    uint32_t convention = type->function->convention & CALLCONV_KIND_MASK;
    return convention != CALLCONV_DEFAULT && convention != CALLCONV_VARARG;
}

/* The result's type, then the parameters'. */
static void get_function_pointer_types(QCallType type, ObjectOnStack result)
{
    const Signature *signature = qcall_type(type)->function;
    Type **types = checked_calloc(signature->param_count + 1u, sizeof(Type *));
    types[0] = signature->result;
    memcpy(types + 1, signature->params, signature->param_count * sizeof(Type *));
    return_types(result, types, signature->param_count + 1u, KNOWN_TYPE);
    free(types);
}

/* ---- Casts ---- */

static Bool32 can_cast(uintptr_t from, uintptr_t to)
{
    Error err;
    CastResult result = type_can_cast(type_from_handle(from), type_from_handle(to), &err);
    return result == CAST_FAILED ? throw_error(&err) : result == CAST_YES;
}

static void get_interfaces(Type *type, ObjectOnStack result)
{
    Error err;
    const TypeList *interfaces;
    /* The library adds a vector's generic interfaces itself. */
    if (!type_interfaces(type_is_array(type) ? type->parent : type, &interfaces, &err))
        throw_error(&err);
    else if (interfaces)
        return_types(result, interfaces->items, interfaces->count, KNOWN_TYPE);
}

/* ---- What the library ties to a type. Its memory outlasts one that is unloaded. ---- */

static Handle new_handle(UNUSED QCallType type, HandleKind kind)
{
    Handle handle = gc_handle_new(kind, NULL);
    if (!handle)
        throw_out_of_memory();
    return handle;
}

static Handle free_handle(UNUSED QCallType type, Handle handle)
{
    gc_handle_free(handle);
    return NULL;
}

static void free_associated_memory(void *subject)
{
    free(*(void **)subject);
}

void *import_allocate_for_type(QCallType type, uint32_t size_bytes, uint32_t alignment)
{
    void *memory;
    if (posix_memalign(&memory, MAX(alignment, _Alignof(max_align_t)), MAX(size_bytes, 1u)) != 0) {
        throw_out_of_memory();
        return NULL;
    }
    memset(memory, 0, size_bytes);
    if (type_is_collectible(qcall_type(type))) {
        void **kept = NEW_BESIDE(qcall_type(type), void *);
        *kept = memory;
        zone_on_free(kept, free_associated_memory);
    }
    return memory;
}

static void *allocate_associated_memory(QCallType type, uint32_t size_bytes)
{
    return import_allocate_for_type(type, size_bytes, 1);
}

/* An assembly that stays may not come to depend on a type that the program means to unload. */
static void register_dependency(QCallType type, QCallModule assembly)
{
    if (assembly.module && type_is_collectible(qcall_type(type)) && !module_is_collectible(assembly.module))
        throw_resource("System", "NotSupportedException", "NotSupported_CollectibleBoundNonCollectible");
}

static void run_class_constructor(QCallType handle)
{
    Type *type = qcall_type(handle);
    if (!type_is_type_desc(type) && !type_is_array(type) && !type_is_open(type))
        type_initialize(type);
}

/* clang-format off */
ICALLS(type_handle,
    {"RuntimeTypeHandle_GetRuntimeTypeFromHandleSlow", get_runtime_type, "void (nint, ObjectHandleOnStack)", 0},
    {"TypeHandle_GetCorElementType", get_element_kind, "int (void*)", ICALL_LEAF},
    {"MethodTable::GetPrimitiveCorElementType", get_primitive_kind, "instance CorElementType ()", ICALL_LEAF},
    {"MethodTable::GetNumInstanceFieldBytes", get_instance_bytes, "instance uint ()", ICALL_LEAF},
    {"ReflectionInvocation_SizeOf", size_of, "int (QCallTypeHandle)", ICALL_LEAF},
    {"RuntimeTypeHandle::GetAttributes", get_attributes, "TypeAttributes (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle::GetToken", get_token, "int (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle::GetUtf8NameInternal", get_utf8_name, "void* (MethodTable*)", ICALL_LEAF},
    {"RuntimeTypeHandle_ConstructName", construct_name,
     "void (QCallTypeHandle, TypeNameFormatFlags, StringHandleOnStack)", 0},
    {"RuntimeTypeHandle::CompareCanonicalHandles", is_same_type, "bool (RuntimeType, RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle_IsVisible", get_is_visible, "int (QCallTypeHandle)", 0},
    {"RuntimeTypeHandle::GetAssemblyIfExists", get_assembly_if_exists, "RuntimeAssembly (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle::GetModuleIfExists", get_module_if_exists, "RuntimeModule (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle_GetAssemblySlow", get_assembly, "void (ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_GetModuleSlow", get_module, "void (ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_GetDeclaringTypeHandle", get_enclosing_type, "nint (nint)", 0},
    {"RuntimeTypeHandle::GetElementTypeHandle", get_element_type, "nint (nint)", ICALL_LEAF},
    {"RuntimeTypeHandle::GetArrayRank", get_array_rank, "int (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle_MakeSZArray", make_vector, "void (QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_MakeArray", make_array, "void (QCallTypeHandle, int, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_MakePointer", make_pointer, "void (QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle_MakeByRef", make_byref, "void (QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"RuntimeTypeHandle::IsUnmanagedFunctionPointer", is_unmanaged_function_pointer, "bool (RuntimeType)", ICALL_LEAF},
    {"RuntimeTypeHandle_GetArgumentTypesFromFunctionPointer", get_function_pointer_types,
     "void (QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"TypeHandle_CanCastTo_NoCacheLookup", can_cast, "BOOL (void*, void*)", 0},
    {"RuntimeTypeHandle_GetInterfaces", get_interfaces, "void (MethodTable*, ObjectHandleOnStack)", 0},
    {"QCall_GetGCHandleForTypeHandle", new_handle, "nint (QCallTypeHandle, GCHandleType)", 0},
    {"QCall_FreeGCHandleForTypeHandle", free_handle, "nint (QCallTypeHandle, nint)", 0},
    {"RuntimeTypeHandle_AllocateTypeAssociatedMemory", allocate_associated_memory, "nint (QCallTypeHandle, uint)", 0},
    {"RuntimeTypeHandle_RegisterCollectibleTypeDependency", register_dependency,
     "void (QCallTypeHandle, QCallAssembly)", 0},
    {"ReflectionInvocation_RunClassConstructor", run_class_constructor, "void (QCallTypeHandle)", 0});
/* clang-format on */
