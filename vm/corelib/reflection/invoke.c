/* vm/corelib/reflection/invoke.c - MethodBase.Invoke, for the calls before the library emits a stub of its own.
 *
 * The library has checked and converted the arguments. It passes a byref to each, in an array that the collector
 * updates; so everything that may collect comes first, and the addresses are read last. */
#include <alloca.h>

#include "vm/corelib/reflection/reflection.h"
#include "vm/types/field.h"
#include "vm/types/overload.h"

/* Calls `method` with `receiver`, if it is not NULL, and stores the result as an object. `receiver` is a root that
 * holds `this`. */
static bool call(Method *method, const Signature *signature, void *receiver, void **arguments, ObjectOnStack result)
{
    Error err;
    Type *type = signature->result;
    if (type->element_type == ELEMENT_TYPE_BYREF && !type_load_value(type->element, &err))
        return throw_error(&err);
    /* References in a C buffer would not survive allocating the box, so it is made beforehand. */
    Object *box = NULL;
    ROOT(box);
    if (type->storage == STORAGE_STRUCT && type->value_map) {
        box = object_new(type);
        if (!box)
            return false;
    }

    void **addresses = alloca((signature->param_count + 1u) * sizeof(void *));
    addresses[0] = receiver;
    for (uint32_t i = 0; i < signature->param_count; i++)
        addresses[i + 1] = signature->params[i]->element_type == ELEMENT_TYPE_BYREF ? &arguments[i] : arguments[i];
    void *value = alloca(align_up(type->value_size, 16) + 16);
    if (!call_managed(method, receiver ? addresses : addresses + 1, value))
        return false;

    if (type->element_type == ELEMENT_TYPE_VOID)
        return true;
    if (type->element_type == ELEMENT_TYPE_BYREF) {
        if (!*(void **)value)
            return throw_resource("System", "NullReferenceException", "NullReference_InvokeNullRefReturned");
        return return_value(result, type->element, *(void **)value);
    }
    if (!box)
        return return_value(result, type, value);
    value_copy(type, object_data(box), value);
    *result.slot = type_is_nullable(type) ? object_box(type, object_data(box)) : box;
    return !exception_is_pending();
}

static void construct_array(Type *type, const Signature *signature, void **arguments, ObjectOnStack result)
{
    int32_t *values = alloca(signature->param_count * sizeof(int32_t));
    for (uint32_t i = 0; i < signature->param_count; i++)
        values[i] = *(const int32_t *)arguments[i];
    *result.slot = helper_new_array(type, values, signature->param_count);
}

static void construct_string(Type *type, const Signature *signature, void **arguments, ObjectOnStack result)
{
    Error err;
    Method *factory = method_find_exact(type, "Ctor", signature->params, signature->param_count);
    ASSERT(factory);
    call(factory, method_signature(factory, &err), NULL, arguments, result);
}

static void construct(Method *constructor, const Signature *signature, void **arguments, ObjectOnStack result)
{
    Type *type = constructor->owner;
    if (type_is_array(type)) {
        construct_array(type, signature, arguments, result);
    } else if (type->element_type == ELEMENT_TYPE_STRING) {
        construct_string(type, signature, arguments, result);
    } else {
        *result.slot = object_new(type);
        if (*result.slot && call(method_boxed_entry(constructor), signature, result.slot, arguments, result) &&
            type_is_nullable(type))
            *result.slot = object_box(type, object_data(*result.slot));
    }
}

/* A method of Nullable<T> is given a box of T, and needs the whole struct. */
static bool box_as_nullable(Type *nullable, ObjectOnStack target)
{
    Object *box = object_new(nullable);
    if (!box)
        return false;
    store_boxed(nullable, object_data(box), *target.slot);
    *target.slot = box;
    return true;
}

static void invoke(ObjectOnStack target, void **arguments, ObjectOnStack signature_object, Bool32 is_constructor,
                   ObjectOnStack result)
{
    Error err;
    Method *method = OBJECT_FIELD(Method *, *signature_object.slot, CORELIB_FIELD("System", "Signature", "_pMethod"));
    const Signature *signature = method_signature(method, &err);
    if (!signature) {
        throw_error(&err);
    } else if (is_constructor) {
        construct(method, signature, arguments, result);
    } else if (!signature->has_this) {
        call(method, signature, NULL, arguments, result);
    } else if (!type_is_nullable(method->owner) || box_as_nullable(method->owner, target)) {
        bool dispatched = (method->attributes & METHOD_ATTR_VIRTUAL) && !type_is_value_type(method->owner);
        Method *callee = dispatched ? helper_virtual_function(*target.slot, method) : method_boxed_entry(method);
        if (callee)
            call(callee, signature, target.slot, arguments, result);
    }
}

/* clang-format off */
ICALLS(invoke,
    {"RuntimeMethodHandle_InvokeMethod", invoke,
     "void (ObjectHandleOnStack, void**, ObjectHandleOnStack, BOOL, ObjectHandleOnStack)", 0});
/* clang-format on */
