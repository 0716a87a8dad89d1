/* vm/corelib/reflection/field_handle.c - RuntimeFieldHandle: a type's fields, and reading and writing them. */
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/field.h"

typedef struct {
    void *value; /* a byref */
    uintptr_t type;
} TypedReference;

static bool is_static(const Field *field)
{
    return field->attributes & FIELD_ATTR_STATIC;
}

static bool load(Field *field)
{
    Error err;
    return field_load(field, &err) || throw_error(&err);
}

/* ---- Describing fields ---- */

/* Constants are not listed: the library reads those from metadata. Instance fields come first, as on CoreCLR. */
/* The order in which reflection lists fields. */
typedef enum { GROUP_INSTANCE, GROUP_STATIC, GROUP_THREAD_STATIC, GROUP_COUNT } FieldGroup;

static FieldGroup group_of(Field *field)
{
    if (!is_static(field))
        return GROUP_INSTANCE;
    /* Metadata is asked, because a field is listed even if its type does not load. */
    const Image *image = field->owner->module->image;
    return metadata_find_attribute(image, field->token, "System", "ThreadStaticAttribute") ? GROUP_THREAD_STATIC
                                                                                           : GROUP_STATIC;
}

static Bool32 get_fields(Type *type, Field **handles, int32_t *capacity_then_count)
{
    Error err;
    Field *fields = NULL;
    uint32_t count = 0;
    if (!type_is_array(type) && !type_fields(type, &fields, &count, &err))
        return throw_error(&err);
    int32_t capacity = *capacity_then_count, used = 0;
    for (FieldGroup group = 0; group < GROUP_COUNT; group++) {
        for (uint32_t i = 0; i < count; i++) {
            if ((fields[i].attributes & FIELD_ATTR_LITERAL) || group_of(&fields[i]) != group)
                continue;
            if (used < capacity)
                handles[used] = &fields[i];
            used++;
        }
    }
    *capacity_then_count = used;
    return used <= capacity;
}

static int32_t get_attributes(Field *field)
{
    return field->attributes;
}

static Token get_token(Field *field)
{
    return field->token;
}

static const char *get_name(Field *field)
{
    return field_name(field);
}

static Type *get_owner(Field *field)
{
    Error err;
    if (!type_prepare(field->owner, &err))
        throw_error(&err);
    return field->owner;
}

static bool is_instance_field(Field *field)
{
    return !is_static(field);
}

/* Every instantiation has its own descriptors already. */
static Field *get_exact_field(Field *field, UNUSED Type *owner)
{
    return field;
}

static Bool32 get_initial_data(Field *field, const void **address, uint32_t *size_bytes)
{
    if (!(field->attributes & FIELD_ATTR_HAS_RVA) || !load(field))
        return false;
    Error err;
    *size_bytes = field->type->value_size;
    *address = field_static_address(field, &err);
    return *address || throw_error(&err);
}

/* ---- For the library's own access, by address ---- */

/* Loaded, or NULL with an exception pending. */
static Field *reflected_field(Object *field_info)
{
    Field *handle = CORELIB_FIELD("System.Reflection", "RtFieldInfo", "m_fieldHandle");
    Field *field = OBJECT_FIELD(Field *, field_info, handle);
    return load(field) ? field : NULL;
}

/* The library would take a static struct for a reference to a box, which is how CoreCLR holds it. */
static bool has_fixed_place(Object *field_info)
{
    Field *field = reflected_field(field_info);
    if (!field || !is_static(field))
        return field != NULL;
    return !field->thread_static && (field->type->element_type != ELEMENT_TYPE_VALUETYPE || type_is_enum(field->type));
}

static uint32_t offset_in_data(const Field *field)
{
    return field->offset - (type_is_value_type(field->owner) ? 0 : sizeof(Object));
}

static uint32_t get_instance_offset(Object *field_info)
{
    Field *field = reflected_field(field_info);
    return field ? offset_in_data(field) : 0;
}

/* NULL with an exception pending. May collect, but the place itself never moves. */
static void *static_address(Field *field)
{
    Error err;
    uint8_t *address = NULL;
    if (field->thread_static) {
        const ThreadStaticBlock *block = type_thread_statics(field->owner, &err);
        if (block) {
            address = helper_thread_statics(block);
            return address ? address + field->offset : NULL;
        }
    } else {
        address = field_static_address(field, &err);
    }
    if (!address)
        throw_error(&err);
    return address;
}

static void *get_static_address(Object *field_info)
{
    Field *field = reflected_field(field_info);
    return field ? static_address(field) : NULL;
}

static void get_reference(Field *field, ObjectOnStack instance, void **byref)
{
    if (load(field))
        *byref = (uint8_t *)object_data(*instance.slot) + offset_in_data(field);
}

/* ---- Values ---- */

static bool wrap_pending_exception(void)
{
    Object *inner = exception_take();
    ROOT(inner);
    Method *constructor = CORELIB_METHOD("System.Reflection", "TargetInvocationException", ".ctor", 1);
    Object *outer = object_new(constructor->owner);
    ROOT(outer);
    return outer && call_words(constructor, NULL, (uintptr_t[]){(uintptr_t)outer, (uintptr_t)inner}) &&
           throw_object(outer);
}

static bool initialize_owner(Field *field, Bool32 *is_initialized)
{
    if (!load(field))
        return false;
    if (*is_initialized)
        return true;
    if (!type_initialize(field->owner))
        return wrap_pending_exception();
    *is_initialized = type_is_initialized(field->owner);
    return true;
}

/* Valid until the next collection. */
static void *address_in_object(Field *field, ObjectOnStack instance)
{
    return is_static(field) ? static_address(field) : (uint8_t *)object_data(*instance.slot) + offset_in_data(field);
}

static void read_field(Field *field, const void *address, ObjectOnStack result)
{
    if (!address)
        return;
    if (field->type->element_type == ELEMENT_TYPE_BYREF || type_is_byref_like(field->type))
        throw_resource("System", "NotSupportedException", "NotSupported_ByRefLike");
    else
        return_value(result, field->type, address);
}

static void get_value(Field *field, ObjectOnStack instance, UNUSED QCallType type, UNUSED QCallType owner,
                      Bool32 *is_initialized, ObjectOnStack result)
{
    if (initialize_owner(field, is_initialized))
        read_field(field, address_in_object(field, instance), result);
}

/* The library checks this only for a type that it has seen initialized. Optimized code relies on it. */
static void write_field(Field *field, void *address, ObjectOnStack value)
{
    if (!address)
        return;
    if (is_static(field) && (field->attributes & FIELD_ATTR_INIT_ONLY) && type_is_initialized(field->owner))
        throw_kind(ERR_FIELD_ACCESS, "Cannot set initonly static field '%s' after type '%s' is initialized.",
                   field_name(field), type_name(field->owner));
    else
        store_boxed(field->type, address, *value.slot);
}

static void set_value(Field *field, ObjectOnStack instance, ObjectOnStack value, UNUSED QCallType type,
                      UNUSED QCallType owner, Bool32 *is_initialized)
{
    if (initialize_owner(field, is_initialized))
        write_field(field, address_in_object(field, instance), value);
}

/* The library leaves the checks of a TypedReference to the VM. Valid until the next collection. */
static void *address_in_variable(Field *field, const TypedReference *variable)
{
    Bool32 is_initialized = !is_static(field);
    if (!initialize_owner(field, &is_initialized))
        return NULL;
    if (is_static(field))
        return static_address(field);
    Type *type = type_from_handle(variable->type);
    uint8_t *data = variable->value;
    if (type_is_reference(type)) {
        Object *object = *(Object **)variable->value;
        if (!object) {
            throw_new("System", "NullReferenceException", NULL);
            return NULL;
        }
        type = object_type(object);
        data = object_data(object);
    }
    while (type && type != field->owner)
        type = type->parent;
    if (!type) {
        throw_resource("System", "ArgumentException", "Arg_ObjObj");
        return NULL;
    }
    return data + offset_in_data(field);
}

static void get_value_direct(Field *field, const TypedReference *variable, UNUSED QCallType type,
                             UNUSED QCallType owner, ObjectOnStack result)
{
    read_field(field, address_in_variable(field, variable), result);
}

static void set_value_direct(Field *field, const TypedReference *variable, ObjectOnStack value, QCallType type,
                             UNUSED QCallType owner)
{
    Method *convert = CORELIB_METHOD("System", "RuntimeType", "CheckValue", 4); /* no binder, culture or flags */
    if (call_words(convert, NULL, (uintptr_t[]){(uintptr_t)*type.object, (uintptr_t)value.slot, 0, 0, 0}))
        write_field(field, address_in_variable(field, variable), value);
}

/* clang-format off */
ICALLS(field_handle,
    {"RuntimeTypeHandle_GetFields", get_fields, "BOOL (MethodTable*, nint*, int*)", 0},
    {"RuntimeFieldHandle::GetAttributes", get_attributes, "FieldAttributes (RuntimeFieldHandleInternal)", ICALL_LEAF},
    {"RuntimeFieldHandle::GetToken", get_token, "int (nint)", ICALL_LEAF},
    {"RuntimeFieldHandle::GetUtf8NameInternal", get_name, "void* (RuntimeFieldHandleInternal)", ICALL_LEAF},
    {"RuntimeFieldHandle::GetApproxDeclaringMethodTable", get_owner, "MethodTable* (RuntimeFieldHandleInternal)", 0},
    {"RuntimeFieldHandle::AcquiresContextFromThis", is_instance_field,
     "bool (RuntimeFieldHandleInternal)", ICALL_LEAF},
    {"RuntimeFieldHandle::GetStaticFieldForGenericType", get_exact_field,
     "RuntimeFieldHandleInternal (RuntimeFieldHandleInternal, MethodTable*)", ICALL_LEAF},
    {"RuntimeFieldHandle_GetRVAFieldInfo", get_initial_data, "int (RuntimeFieldHandleInternal, void**, uint*)", 0},
    {"RuntimeFieldHandle::IsFastPathSupported", has_fixed_place, "bool (RtFieldInfo)", 0},
    {"RuntimeFieldHandle::GetInstanceFieldOffset", get_instance_offset, "int (RtFieldInfo)", 0},
    {"RuntimeFieldHandle::GetStaticFieldAddress", get_static_address, "nint (RtFieldInfo)", 0},
    {"RuntimeFieldHandle_GetFieldDataReference", get_reference, "void (nint, ObjectHandleOnStack, ByteRefOnStack)", 0},
    {"RuntimeFieldHandle_GetValue", get_value,
     "void (nint, ObjectHandleOnStack, QCallTypeHandle, QCallTypeHandle, int*, ObjectHandleOnStack)", 0},
    {"RuntimeFieldHandle_SetValue", set_value,
     "void (nint, ObjectHandleOnStack, ObjectHandleOnStack, QCallTypeHandle, QCallTypeHandle, int*)", 0},
    {"RuntimeFieldHandle_GetValueDirect", get_value_direct,
     "void (nint, void*, QCallTypeHandle, QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"RuntimeFieldHandle_SetValueDirect", set_value_direct,
     "void (nint, void*, ObjectHandleOnStack, QCallTypeHandle, QCallTypeHandle)", 0});
/* clang-format on */
