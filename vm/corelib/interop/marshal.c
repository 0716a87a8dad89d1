/* vm/corelib/interop/marshal.c - the imports of Marshal. */
#include "vm/base/memo.h"
#include "vm/corelib/qcall.h"
#include "vm/interop/delegates.h"
#include "vm/interop/interop.h"
#include "vm/interop/plan.h"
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

static bool is_primitive(const Type *type)
{
    return type_is_value_type(type) && type->element_type != ELEMENT_TYPE_VALUETYPE &&
           type->element_type != ELEMENT_TYPE_TYPEDBYREF && type->element_type != ELEMENT_TYPE_VOID;
}

/* How the contents of an object of this type are converted. Fails with ERR_ARGUMENT if it has no layout. */
static const Marshaler *marshaler_of_contents(Type *type, Error *err)
{
    static Memo primitives;
    if (type_has_native_layout(type))
        return marshaler_of_layout(type, 0, err);
    if (!is_primitive(type)) {
        error_set(err, ERR_ARGUMENT, "%s", "");
        return NULL;
    }
    const Marshaler *marshaler = memo_get(&primitives, type);
    MarshalSpec spec = marshal_spec_read(corelib, 0, PLACE_FIELD, false);
    return marshaler ? marshaler : memo_put(&primitives, type, marshaler_choose(type, &spec, err));
}

static const Marshaler *require_layout(Type *type)
{
    Error err;
    const Marshaler *marshaler = marshaler_of_contents(type, &err);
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

enum { STRUCTURE_TO_NATIVE, STRUCTURE_TO_MANAGED, STRUCTURE_RELEASE };

static void convert_structure(const Marshaler *layout, void *managed, uint8_t *native, int32_t operation,
                              Object **cleanups)
{
    MarshalSite site = {managed, native, .cleanups = cleanups};
    if (operation == STRUCTURE_TO_NATIVE)
        marshal_to_native(layout, site);
    else if (operation == STRUCTURE_TO_MANAGED)
        marshal_to_managed(layout, site);
    else
        marshal_release(layout, site);
}

static Method *make_structure_stub(const Marshaler *layout)
{
    Type *byref = type_byref_to(type_primitive(ELEMENT_TYPE_U1));
    Type *params[] = {byref, word_type(), type_primitive(ELEMENT_TYPE_I4), byref};
    IlBuilder *il = il_begin_beside(layout);
    il_pointer(il, layout);
    for (uint32_t i = 0; i < COUNT_OF(params); i++)
        il_variable(il, CIL_LDARG, i);
    stub_call_runtime(il, convert_structure, "vp&pi&");
    il_op(il, CIL_RET);
    const Signature *signature =
        signature_make(CALLCONV_DEFAULT, type_primitive(ELEMENT_TYPE_VOID), params, COUNT_OF(params));
    return il_stub_method("ConvertStructure", known_type(KNOWN_OBJECT), signature, il_finish(il));
}

/* A blittable type has no stub: the caller copies `size` bytes. */
static int32_t try_get_structure_stub(uintptr_t handle, Method **stub, uintptr_t *size)
{
    static Memo stubs;
    Error err;
    const Marshaler *layout = marshaler_of_contents(type_from_handle(handle), &err);
    if (!layout)
        return err.kind != ERR_ARGUMENT && throw_error(&err);
    *size = layout->size;
    *stub = memo_get(&stubs, layout);
    if (!*stub && !marshaler_is_blittable(layout))
        *stub = memo_put(&stubs, layout, make_structure_stub(layout));
    return true;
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
    {"MarshalNative_TryGetStructMarshalStub", try_get_structure_stub,
     "int (nint, delegate*<byte&, byte*, int, CleanupWorkListElement&, void>*, nuint*)", 0},
    {"MarshalNative_GetDelegateForFunctionPointerInternal", delegate_for_function,
     "void (nint, QCallTypeHandle, ObjectHandleOnStack)", 0},
    {"MarshalNative_GetFunctionPointerForDelegateInternal", function_for_delegate, "nint (ObjectHandleOnStack)", 0},
    {"MarshalNative_Prelink", prelink, "void (RuntimeMethodHandleInternal)", 0});
/* clang-format on */
