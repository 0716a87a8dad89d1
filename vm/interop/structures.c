#include "vm/interop/structures.h"

#include "vm/base/memo.h"
#include "vm/interop/plan.h"

static bool is_primitive(const Type *type)
{
    return type_is_value_type(type) && type->element_type != ELEMENT_TYPE_VALUETYPE &&
           type->element_type != ELEMENT_TYPE_TYPEDBYREF && type->element_type != ELEMENT_TYPE_VOID;
}

const Marshaler *structure_layout(Type *type, Error *err)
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

static Method *make_stub(const Marshaler *layout, StructureOperation operation)
{
    bool is_told = operation == STRUCTURE_AS_TOLD;
    Type *byref = type_byref_to(type_primitive(ELEMENT_TYPE_U1));
    Type *params[] = {byref, word_type(), is_told ? type_primitive(ELEMENT_TYPE_I4) : byref, byref};
    IlBuilder *il = il_begin_beside(layout);
    il_pointer(il, layout);
    il_variable(il, CIL_LDARG, 0);
    il_variable(il, CIL_LDARG, 1);
    if (is_told)
        il_variable(il, CIL_LDARG, 2);
    else
        il_int(il, operation);
    il_variable(il, CIL_LDARG, 2 + is_told);
    stub_call_runtime(il, convert_structure, "vp&pi&");
    il_op(il, CIL_RET);
    const Signature *signature =
        signature_make(CALLCONV_DEFAULT, type_primitive(ELEMENT_TYPE_VOID), params, 3 + is_told);
    return il_stub_method("ConvertStructure", known_type(KNOWN_OBJECT), signature, il_finish(il));
}

Method *structure_stub(const Marshaler *layout, StructureOperation operation)
{
    static Memo stubs[STRUCTURE_OPERATION_COUNT];
    Method *stub = memo_get(&stubs[operation], layout);
    return stub ? stub : memo_put(&stubs[operation], layout, make_stub(layout, operation));
}
