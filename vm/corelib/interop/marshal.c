/* vm/corelib/interop/marshal.c - the imports of Marshal. */
#include "vm/corelib/qcall.h"
#include "vm/interop/delegates.h"
#include "vm/interop/interop.h"
#include "vm/interop/plan.h"
#include "vm/interop/structures.h"
#include "vm/types/field.h"
#include "vm/types/names.h"

static int32_t get_last_error(void)
{
    return current_thread->last_pinvoke_error;
}

static void set_last_error(int32_t error)
{
    current_thread->last_pinvoke_error = error;
}

/* ---- Structures ---- */

static const Marshaler *require_layout(Type *type)
{
    Error err;
    const Marshaler *marshaler = structure_layout(type, &err);
    if (marshaler)
        return marshaler;
    if (err.kind != ERR_ARGUMENT && err.kind != ERR_TYPE_LOAD) {
        throw_error(&err);
        return NULL;
    }
    Text name = {0};
    type_format_name(&name, type, NAME_NAMESPACE);
    throw_kind(ERR_ARGUMENT,
               "Type '%s' cannot be marshaled as an unmanaged structure; no meaningful size or offset can be computed.",
               text_string(&name));
    text_free(&name);
    return NULL;
}

static int32_t size_of(QCallType handle, int32_t must_be_marshalable)
{
    Type *type = type_from_handle(handle.handle);
    if (type->element_type == ELEMENT_TYPE_PTR || type->element_type == ELEMENT_TYPE_FNPTR)
        return POINTER_SIZE;
    if (type->element_type == ELEMENT_TYPE_VOID)
        return 1;
    if (!must_be_marshalable && type_is_enum(type))
        return (int32_t)type->value_size;
    const Marshaler *layout = require_layout(type);
    return layout ? (int32_t)layout->size : 0;
}

static intptr_t offset_of(Field *field)
{
    const Marshaler *layout = require_layout(field->owner);
    for (uint32_t i = 0; layout && i < layout->count; i++) {
        if (layout->fields[i].field == field)
            return layout->fields[i].native_offset;
    }
    return 0;
}

/* ---- Functions ---- */

static void delegate_for_function(void *function, QCallType type, ObjectOnStack result)
{
    Object *delegate = delegate_from_function(function, type_from_handle(type.handle));
    *result.slot = delegate;
}

static void *function_for_delegate(ObjectOnStack delegate)
{
    return delegate_to_function(*delegate.slot);
}

static void prelink(Method *method)
{
    if (method->attributes & METHOD_ATTR_PINVOKE_IMPL && !method_is_icall(method))
        interop_prelink(method);
}

/* clang-format off */
ICALLS(marshal,
    {"Marshal::GetLastPInvokeError", get_last_error, "int ()", ICALL_LEAF},
    {"Marshal::SetLastPInvokeError", set_last_error, "void (int)", ICALL_LEAF},
    {"MarshalNative_SizeOfHelper", size_of, "int (QCallTypeHandle, int)", 0},
    {"MarshalNative_OffsetOf", offset_of, "nint (nint)", 0},
    {"MarshalNative_GetDelegateForFunctionPointerInternal", delegate_for_function,
     "void (nint, QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"MarshalNative_GetFunctionPointerForDelegateInternal", function_for_delegate, "nint (ObjectHandleOnStack)", 0},
    {"MarshalNative_Prelink", prelink, "void (RuntimeMethodHandleInternal)", 0});
/* clang-format on */
