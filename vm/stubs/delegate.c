/* vm/stubs/delegate.c - binds delegates, and writes the stubs that they call through. */
#include "vm/stubs/delegate.h"

#include "arch/arch.h"
#include "vm/base/memo.h"
#include "vm/base/zone.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/hooks.h"
#include "vm/stubs/il_builder.h"
#include "vm/types/construct.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"
#include "vm/types/known.h"
#include "vm/types/work.h"

#define DELEGATE_FIELD(name) CORELIB_FIELD("System", "Delegate", name)

/* What is worked out once for each delegate type. Threads that race to fill a member agree on the winner. */
typedef struct DelegateInfo {
    Method *invoke;
    const Signature *signature;
    _Atomic(Method *) shuffle, multicast;
} DelegateInfo;

static Method *find_invoke(Type *type)
{
    const Image *image = type->module->image;
    TokenList methods = metadata_list(image, type->token, LIST_METHODS);
    for (uint32_t i = 0; i < methods.count; i++)
        if (string_equals(metadata_string(image, token_list_at(methods, i), METHOD_DEF_NAME), "Invoke"))
            return method_get(type, token_list_at(methods, i), NULL);
    return NULL;
}

static DelegateInfo *make_info(Type *type, Error *err)
{
    Method *invoke = find_invoke(type);
    if (!invoke || (invoke->attributes & METHOD_ATTR_STATIC)) {
        error_set(err, ERR_MISSING_METHOD, "The delegate type '%s' has no Invoke method.", type_name(type));
        return NULL;
    }
    const Signature *signature = method_signature(invoke, err);
    if (!signature)
        return NULL;
    DelegateInfo *info = NEW_BESIDE(type, DelegateInfo), *earlier = NULL;
    info->invoke = invoke;
    info->signature = signature;
    RAISE(type_worked, WORK_DELEGATE, type, 0);
    return atomic_compare_exchange_strong(&type->auxiliary->delegate, &earlier, info) ? info : earlier;
}

static DelegateInfo *info_of(Type *type, Error *err)
{
    if (!type_prepare(type, err))
        return NULL;
    DelegateInfo *info = atomic_load_explicit(&type->auxiliary->delegate, memory_order_acquire);
    return LIKELY(info) ? info : make_info(type, err);
}

static Method *publish(_Atomic(Method *) *place, Method *method)
{
    Method *earlier = NULL;
    return atomic_compare_exchange_strong(place, &earlier, method) ? method : earlier;
}

Method *delegate_invoke_method(Type *delegate_type, Error *err)
{
    DelegateInfo *info = info_of(delegate_type, err);
    return info ? info->invoke : NULL;
}

/* ---- Stubs ---- */

static void load_arguments(IlBuilder *il, uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        il_variable(il, CIL_LDARG, first + i);
}

static void load_own_field(IlBuilder *il, Field *field)
{
    il_variable(il, CIL_LDARG, 0);
    il_field(il, CIL_LDFLD, field);
}

static Method *make_shuffle_thunk(Type *type, const Signature *signature)
{
    CallLayout *layout = __builtin_alloca(call_layout_size(signature));
    arch_classify(signature, false, layout);
    if (!layout->stack_bytes) {
        delegate_method_ptr_aux_offset = DELEGATE_FIELD("_methodPtrAux")->offset;
        Method *thunk = method_new(METHOD_THUNK, type, signature);
        thunk->code = arch_shuffle_stub;
        return thunk;
    }
    IlBuilder *il = il_begin_beside(type);
    load_arguments(il, 1, signature->param_count);
    load_own_field(il, DELEGATE_FIELD("_methodPtrAux"));
    il_op(il, CIL_TAIL); /* or a tail call of the delegate would use up the stack */
    il_indirect(il, CIL_CALLI,
                signature_make(CALLCONV_DEFAULT, signature->result, signature->params, signature->param_count));
    il_op(il, CIL_RET);
    return il_stub_method("ShuffleThunk", type, signature, il_finish(il));
}

Method *delegate_shuffle_thunk(Type *delegate_type, Error *err)
{
    DelegateInfo *info = info_of(delegate_type, err);
    if (!info)
        return NULL;
    Method *thunk = atomic_load_explicit(&info->shuffle, memory_order_acquire);
    return thunk ? thunk : publish(&info->shuffle, make_shuffle_thunk(delegate_type, info->signature));
}

/* The list is an array of delegates, or of structs that hold one each. It is never empty, and the last call gives the
 * result. */
static Method *make_multicast_stub(Type *type, const DelegateInfo *info)
{
    const Signature *signature = info->signature;
    bool has_result = signature->result->element_type != ELEMENT_TYPE_VOID;
    IlBuilder *il = il_begin_beside(type);
    uint32_t index = il_local(il, type_primitive(ELEMENT_TYPE_I), false);
    uint32_t result = has_result ? il_local(il, signature->result, false) : 0;
    IlLabel next = il_label(il);

    il_bind(il, next);
    load_own_field(il, CONTRACT_FIELD(DELEGATE_LIST));
    il_variable(il, CIL_LDLOC, index);
    il_op(il, CIL_LDELEM_REF);
    load_arguments(il, 1, signature->param_count);
    il_method(il, CIL_CALLVIRT, info->invoke);
    if (has_result)
        il_variable(il, CIL_STLOC, result);

    il_variable(il, CIL_LDLOC, index);
    il_int(il, 1);
    il_op(il, CIL_ADD);
    il_variable(il, CIL_STLOC, index);
    il_variable(il, CIL_LDLOC, index);
    load_own_field(il, CONTRACT_FIELD(DELEGATE_COUNT));
    il_branch(il, CIL_BLT, next);

    if (has_result)
        il_variable(il, CIL_LDLOC, result);
    il_op(il, CIL_RET);
    return il_stub_method("MulticastInvoke", type, signature, il_finish(il));
}

Method *delegate_multicast_stub(Type *delegate_type, Error *err)
{
    DelegateInfo *info = info_of(delegate_type, err);
    if (!info)
        return NULL;
    Method *stub = atomic_load_explicit(&info->multicast, memory_order_acquire);
    return stub ? stub : publish(&info->multicast, make_multicast_stub(delegate_type, info));
}

/* Has the signature of the virtual method `declaration`, and calls its override. */
static Method *dispatching_stub(Method *declaration, const Signature *signature)
{
    static Memo stubs;
    Method *stub = memo_get(&stubs, declaration);
    if (stub)
        return stub;
    IlBuilder *il = il_begin_beside(declaration);
    load_arguments(il, 0, signature->param_count + 1u);
    il_op(il, CIL_TAIL);
    il_method(il, CIL_CALLVIRT, declaration);
    il_op(il, CIL_RET);
    return memo_put(&stubs, declaration, il_stub_method("VirtualInvoke", declaration->owner, signature, il_finish(il)));
}

/* ---- Binding ---- */

static void bind_closed(Object *delegate, Object *target, Method *method)
{
    gc_store(&OBJECT_FIELD(Object *, delegate, DELEGATE_FIELD("_target")), target);
    OBJECT_FIELD(Method *, delegate, DELEGATE_FIELD("_methodPtr")) = method;
}

bool delegate_plan(Type *type, Method *method, bool closed, DelegateBinding *binding, Error *err)
{
    if (closed) {
        *binding = (DelegateBinding){.entry = method_boxed_entry(method)};
        return true;
    }
    method = method_unboxed(method);
    *binding = (DelegateBinding){.entry = delegate_shuffle_thunk(type, err), .callee = method};
    bool is_virtual = (method->attributes & (METHOD_ATTR_VIRTUAL | METHOD_ATTR_STATIC)) == METHOD_ATTR_VIRTUAL;
    if (!binding->entry || !is_virtual || type_is_value_type(method->owner))
        return binding->entry;
    const Signature *signature = method_signature(method, err);
    binding->declaration = method;
    binding->callee = signature ? dispatching_stub(method, signature) : NULL;
    return signature;
}

void delegate_bind(Object *delegate, Object *target, const DelegateBinding *binding)
{
    bind_closed(delegate, binding->callee ? delegate : target, binding->entry);
    OBJECT_FIELD(Method *, delegate, DELEGATE_FIELD("_methodPtrAux")) = binding->callee;
    OBJECT_FIELD(Method *, delegate, CONTRACT_FIELD(DELEGATE_COUNT)) = binding->declaration;
}

static void bind_open(Object *delegate, Method *method)
{
    Error err;
    DelegateBinding binding;
    ROOT(delegate);
    if (delegate_plan(object_type(delegate), method, false, &binding, &err))
        delegate_bind(delegate, NULL, &binding);
    else
        throw_error(&err);
}

/* Nearly always, there is a target and the delegate is closed over it, which takes no signature to know. */
void runtime_hook_init_delegate(Object *delegate, Object *target, Method *method)
{
    if (UNLIKELY(!method)) {
        throw_new("System", "ArgumentNullException", NULL);
        return;
    }
    bool is_static = method->attributes & METHOD_ATTR_STATIC;
    if (target && !is_static) {
        bind_closed(delegate, target, method_boxed_entry(method));
        return;
    }
    Error err;
    ROOT(delegate);
    ROOT(target);
    DelegateInfo *info = info_of(object_type(delegate), &err);
    const Signature *signature = info ? method_signature(method, &err) : NULL;
    if (!signature)
        throw_error(&err);
    else if (signature->param_count + signature->has_this == info->signature->param_count)
        bind_open(delegate, method);
    else if (is_static)
        bind_closed(delegate, target, method);
    else
        throw_resource("System", "ArgumentException", "Arg_DlgtNullInst");
}

Method *delegate_method(Object *delegate)
{
    intptr_t count = OBJECT_FIELD(intptr_t, delegate, CONTRACT_FIELD(DELEGATE_COUNT));
    const Object *list = OBJECT_FIELD(Object *, delegate, CONTRACT_FIELD(DELEGATE_LIST));
    if (count == -1 || (list && type_is_array(object_type(list))))
        return find_invoke(object_type(delegate));
    if (count)
        return (Method *)count;
    Method *open = OBJECT_FIELD(Method *, delegate, DELEGATE_FIELD("_methodPtrAux"));
    return method_unboxed(open ? open : OBJECT_FIELD(Method *, delegate, DELEGATE_FIELD("_methodPtr")));
}
