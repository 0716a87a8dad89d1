/* vm/interop/convert_objects.c - the conversions of delegates, handles, custom-marshaled objects and AsAny. */
#include "vm/base/arena.h"
#include "vm/base/lock.h"
#include "vm/base/memo.h"
#include "vm/base/zone.h"
#include "vm/binder/assembly.h"
#include "vm/binder/unload.h"
#include "vm/interop/delegates.h"
#include "vm/interop/marshaler.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

/* A stub passes the managed variable to the release after the call, and that is what keeps the object alive. */
static void keep_alive(UNUSED const Marshaler *marshaler, UNUSED MarshalSite *site)
{
}

/* ---- Delegates ---- */

static bool delegate_to_native(UNUSED const Marshaler *marshaler, MarshalSite *site)
{
    if (!site_object(site))
        return site_set_pointer(site, NULL);
    void *function = delegate_to_function(site_object(site));
    return function && site_set_pointer(site, function);
}

static bool delegate_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    if (!site_pointer(site))
        return site_set_object(site, NULL);
    bool is_field = !site->state;
    if (!is_field && marshaler->type == known_type(KNOWN_DELEGATE))
        return throw_kind(ERR_ARGUMENT, "A native function can only become a delegate of a concrete type.");
    Object *delegate = delegate_from_function(site_pointer(site), marshaler->type);
    return delegate && site_set_object(site, delegate);
}

const Conversion convert_delegate = {
    .to_native = delegate_to_native, .to_managed = delegate_to_managed, .release = keep_alive};

/* ---- Handles ---- */

static void **handle_value(const Marshaler *marshaler, const MarshalSite *site)
{
    Field *field = marshaler->conversion == &convert_safe_handle
                       ? CORELIB_FIELD(INTEROP_NAMESPACE, "SafeHandle", "handle")
                       : CORELIB_FIELD(INTEROP_NAMESPACE, "CriticalHandle", "handle");
    return &OBJECT_FIELD(void *, site_object(site), field);
}

static bool safe_handle_to_native(UNUSED const Marshaler *marshaler, MarshalSite *site)
{
    Method *add_reference = STUB_HELPER("HandleMarshaler", "ConvertSafeHandleToNative", 2);
    uintptr_t value;
    return call_words(add_reference, &value, (uintptr_t[]){(uintptr_t)site_object(site), (uintptr_t)site->cleanups}) &&
           site_set_pointer(site, (void *)value);
}

static bool critical_handle_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    if (!site_object(site))
        return throw_new("System", "NullReferenceException", NULL);
    return site_set_pointer(site, *handle_value(marshaler, site));
}

/* The SafeHandle is made before the native call, so that no failure afterwards can leak the resource. Until native code
 * stores a value, it keeps its invalid one. The state says that it has been made. */
static bool handle_prepare(const Marshaler *marshaler, MarshalSite *site)
{
    *site->state = true;
    return site_construct(site, marshaler->type) && site_set_pointer(site, *handle_value(marshaler, site));
}

static bool handle_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    if (site_object(site) && *handle_value(marshaler, site) == site_pointer(site))
        return true;
    bool is_field = !site->state;
    if (is_field)
        return throw_kind(ERR_NOT_SUPPORTED, "A handle field cannot be created from an unmanaged handle.");
    if (!*site->state && !site_construct(site, marshaler->type))
        return false;
    *handle_value(marshaler, site) = site_pointer(site);
    return true;
}

const Conversion convert_safe_handle = {
    .to_native = safe_handle_to_native, .to_managed = handle_to_managed, .prepare = handle_prepare};

const Conversion convert_critical_handle = {.to_native = critical_handle_to_native,
                                            .to_managed = handle_to_managed,
                                            .release = keep_alive,
                                            .prepare = handle_prepare};

static bool handle_ref_to_native(UNUSED const Marshaler *marshaler, MarshalSite *site)
{
    Field *handle = CORELIB_FIELD(INTEROP_NAMESPACE, "HandleRef", "_handle");
    return site_set_pointer(site, OBJECT_FIELD(void *, site->managed, handle));
}

const Conversion convert_handle_ref = {.to_native = handle_ref_to_native, .release = keep_alive, .by_value_only = true};

/* RuntimeTypeHandle, RuntimeMethodHandle and RuntimeFieldHandle. */
static bool runtime_handle_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    void *value;
    return call_managed(method_find(marshaler->type, "ToIntPtr", 1), &site->managed, &value) &&
           site_set_pointer(site, value);
}

const Conversion convert_runtime_handle = {.to_native = runtime_handle_to_native, .release = keep_alive};

/* The state is a handle that pins the array. */
static bool array_with_offset_to_native(UNUSED const Marshaler *marshaler, MarshalSite *site)
{
    Field *array_field = CORELIB_FIELD(INTEROP_NAMESPACE, "ArrayWithOffset", "m_array");
    Field *offset_field = CORELIB_FIELD(INTEROP_NAMESPACE, "ArrayWithOffset", "m_offset");
    Array *array = OBJECT_FIELD(Array *, site->managed, array_field);
    if (!array)
        return site_set_pointer(site, NULL);
    *site->state = (intptr_t)gc_handle_new(HANDLE_PINNED, &array->header);
    if (!*site->state)
        return throw_out_of_memory();
    return site_set_pointer(site, (uint8_t *)array_data(array) + OBJECT_FIELD(int32_t, site->managed, offset_field));
}

static void array_with_offset_release(UNUSED const Marshaler *marshaler, MarshalSite *site)
{
    if (*site->state)
        gc_handle_free((Handle)*site->state);
}

const Conversion convert_array_with_offset = {
    .to_native = array_with_offset_to_native, .release = array_with_offset_release, .by_value_only = true};

/* ---- ICustomMarshaler ---- */

/* One for each module, class, instantiation and cookie, so that GetInstance is asked once. */
typedef struct CustomMarshaler {
    struct CustomMarshaler *next;
    Module *module;
    const char *type_name, *cookie;
    const TypeList *type_args;   /* of the marshaled type; a generic class is instantiated over them */
    _Atomic(Object **) instance; /* made by the first call that needs it; does not keep the module from unloading */
} CustomMarshaler;

static bool bytes_equal(Bytes bytes, const char *text)
{
    return strlen(text) == bytes.size && (!bytes.size || memcmp(bytes.data, text, bytes.size) == 0);
}

static const char *terminated(const Module *module, Bytes bytes)
{
    return bytes.size ? memcpy(alloc_beside(module, bytes.size + 1), bytes.data, bytes.size) : "";
}

CustomMarshaler *custom_marshaler_new(const Type *managed, const MarshalSpec *spec)
{
    static Lock lock = LOCK_INIT(RANK_CUSTOM_MARSHALERS);
    static Memo lists;
    Module *module = spec->module;
    lock_acquire(&lock);
    CustomMarshaler **list = memo_get(&lists, module);
    if (!list)
        list = memo_put(&lists, module, NEW_BESIDE(module, CustomMarshaler *));
    CustomMarshaler *custom = *list;
    while (custom && !(custom->type_args == managed->args && bytes_equal(spec->custom_type, custom->type_name) &&
                       bytes_equal(spec->custom_cookie, custom->cookie)))
        custom = custom->next;
    if (!custom) {
        custom = NEW_BESIDE(module, CustomMarshaler);
        *custom = (CustomMarshaler){
            *list,         module, terminated(module, spec->custom_type), terminated(module, spec->custom_cookie),
            managed->args, NULL};
        *list = custom;
    }
    lock_release(&lock);
    return custom;
}

static Type *resolve_custom_type(const CustomMarshaler *custom)
{
    Method *resolve = CORELIB_METHOD("System.Reflection", "TypeNameResolver", "GetTypeReferencedByCustomAttribute", 2);
    if (!*custom->type_name) {
        throw_kind(ERR_TYPE_LOAD, "A custom marshaler must be named by MarshalType or MarshalTypeRef.");
        return NULL;
    }
    Object *module = module_module_object(custom->module);
    ROOT(module);
    String *name = module ? string_from_utf8(custom->type_name) : NULL;
    uintptr_t type;
    if (!name || !call_words(resolve, &type, (uintptr_t[]){(uintptr_t)name, (uintptr_t)module}))
        return NULL;
    return type_of_object((Object *)type);
}

static Method *find_factory(Type *type, Error *err)
{
    Type *interface = CORELIB_TYPE(INTEROP_NAMESPACE, "ICustomMarshaler");
    if (!type_lay_out(type, err))
        return NULL;
    for (Type *owner = type; owner; owner = owner->parent) {
        Method *factory = method_find(owner, "GetInstance", 1);
        if (!factory || !(factory->attributes & METHOD_ATTR_STATIC))
            continue;
        const Signature *signature = method_signature(factory, err);
        if (!signature)
            return NULL;
        if (signature->result == interface && signature->params[0]->element_type == ELEMENT_TYPE_STRING)
            return factory;
    }
    err->kind = ERR_NONE;
    return NULL;
}

static bool create_custom_instance(CustomMarshaler *custom)
{
    Error err;
    Type *type = resolve_custom_type(custom);
    if (!type)
        return false;
    if (type_is_open(type) && !(type = type_instantiate(type, custom->type_args, &err)))
        return throw_error(&err);
    Method *factory = find_factory(type, &err);
    if (!factory && err.kind != ERR_NONE)
        return throw_error(&err);

    uintptr_t instance = 0;
    String *cookie = string_from_utf8(custom->cookie);
    if (!cookie || (factory && !call_words(factory, &instance, (uintptr_t[]){(uintptr_t)cookie})))
        return false;
    if (!instance) {
        error_set(&err, ERR_NONE,
                  "Custom marshaler '%s' needs a static GetInstance(string) that returns an ICustomMarshaler.",
                  type_name(type));
        return throw_new("System", "ApplicationException", err.message);
    }
    Object **root = object_slot_beside(custom), **none = NULL;
    gc_store(root, (Object *)instance);
    if (!atomic_compare_exchange_strong(&custom->instance, &none, root))
        gc_store(root, NULL);
    return true;
}

static bool call_custom(Method *step, const Marshaler *marshaler, MarshalSite *site)
{
    CustomMarshaler *custom = marshaler->custom;
    return (custom->instance || create_custom_instance(custom)) &&
           call_words(step, NULL,
                      (uintptr_t[]){(uintptr_t)*custom->instance, (uintptr_t)site->managed, (uintptr_t)site->native});
}

static bool custom_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    return site->room_only ||
           call_custom(STUB_HELPER("MngdRefCustomMarshaler", "ConvertContentsToNative", 3), marshaler, site);
}

static bool custom_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    return site->room_only ||
           call_custom(STUB_HELPER("MngdRefCustomMarshaler", "ConvertContentsToManaged", 3), marshaler, site);
}

static void custom_release(const Marshaler *marshaler, MarshalSite *site)
{
    if (site_pointer(site))
        call_custom(STUB_HELPER("MngdRefCustomMarshaler", "ClearNative", 3), marshaler, site);
}

bool custom_marshaler_clean_managed(const Marshaler *marshaler, MarshalSite site)
{
    ROOT_BYREF(site.managed);
    return call_custom(STUB_HELPER("MngdRefCustomMarshaler", "ClearManaged", 3), marshaler, &site);
}

const Conversion convert_custom = {
    .to_native = custom_to_native, .to_managed = custom_to_managed, .release = custom_release, .has_contents = true};

/* ---- AsAny: the object's own type chooses, at each call ---- */

static bool can_be_any(Type *type)
{
    if (type_is_array(type))
        return type->element->underlying != 0;
    return type->element_type == ELEMENT_TYPE_STRING || type == CORELIB_TYPE("System.Text", "StringBuilder") ||
           type_is_primitive(type) ||
           (type_has_native_layout(type) && !type->args && type != CORELIB_TYPE(INTEROP_NAMESPACE, "ArrayWithOffset"));
}

static const Marshaler *choose_for_object(Type *type, bool wide, Error *err)
{
    if (!can_be_any(type)) {
        error_set(
            err, ERR_ARGUMENT,
            "An object passed as AsAny must be a string, a StringBuilder or an array of primitives, or have layout.");
        return NULL;
    }
    MarshalSpec spec = marshal_spec_read(type->module, 0, PLACE_PARAMETER, wide);
    spec.neighbour = type;
    if (!type_has_native_layout(type) && !type_is_primitive(type))
        return marshaler_choose(type, &spec, err);
    /* A box is passed as a class with the same fields would be. */
    const Marshaler *contents =
        type_is_primitive(type) ? marshaler_choose(type, &spec, err) : marshaler_of_layout(type, 0, err);
    if (!contents)
        return NULL;
    Marshaler *box = NEW_BESIDE(type, Marshaler);
    *box = (Marshaler){&convert_class_pointer, type, POINTER_SIZE, POINTER_SIZE, .needs_release = true,
                       .element = contents};
    return box;
}

/* NULL for null, or with an exception pending. */
static const Marshaler *marshaler_of_object(const Marshaler *any, const MarshalSite *site)
{
    static Memo chosen[2];
    Error err;
    if (!site_object(site))
        return NULL;
    Type *type = object_type(site_object(site));
    const Marshaler *marshaler = memo_get(&chosen[any->wide], type);
    if (!marshaler && !(marshaler = memo_put(&chosen[any->wide], type, choose_for_object(type, any->wide, &err))))
        throw_error(&err);
    return marshaler;
}

static bool any_to_native(const Marshaler *any, MarshalSite *site)
{
    const Marshaler *marshaler = marshaler_of_object(any, site);
    return marshaler ? marshal_to_native(marshaler, *site) : !exception_is_pending();
}

static bool any_to_managed(const Marshaler *any, MarshalSite *site)
{
    const Marshaler *marshaler = marshaler_of_object(any, site);
    return !marshaler || !marshaler->conversion->has_contents || marshal_to_managed(marshaler, *site);
}

static void any_release(const Marshaler *any, MarshalSite *site)
{
    if (site_pointer(site))
        marshal_release(marshaler_of_object(any, site), *site);
}

const Conversion convert_any = {.to_native = any_to_native,
                                .to_managed = any_to_managed,
                                .release = any_release,
                                .has_contents = true,
                                .by_value_only = true};
