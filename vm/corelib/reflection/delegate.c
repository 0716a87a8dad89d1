/* vm/corelib/reflection/delegate.c - System.Delegate: binding to a method that reflection found, and finding it again.
 */
#include "vm/stubs/delegate.h"

#include "vm/corelib/reflection/reflection.h"
#include "vm/corelib/versions.h"
#include "vm/tier/compile.h"
#include "vm/types/construct.h"

/* DelegateBindingFlags */
enum {
    BIND_STATIC_ONLY = 1,
    BIND_INSTANCE_ONLY = 2,
    BIND_OPEN_ONLY = 4,
    BIND_CLOSED_ONLY = 8,
    BIND_NEVER_OVER_NULL = 16,
    BIND_IGNORE_CASE = 32,
    BIND_RELAXED = 64,
};

/* Whether a value that one side passes as `from` can be taken by the other as `to`, with no conversion. */
static CastResult is_passable(Type *from, Type *to, bool relaxed, Error *err)
{
    if (from == to)
        return CAST_YES;
    if (relaxed && type_is_reference(from) && type_is_reference(to))
        return type_can_cast(from, to, err);
    if (!type_is_value_type(from) || !type_is_value_type(to) || (!type_is_enum(from) && !type_is_enum(to)))
        return CAST_NO;
    return type_underlying(from) == type_underlying(to) ? CAST_YES : CAST_NO;
}

static CastResult match_first_argument(Method *method, const Signature *callee, const Signature *invoke,
                                       Object **target, bool closed, bool relaxed, Error *err)
{
    Type *wanted = callee->has_this ? method->owner : callee->params[0];
    if (!closed) {
        bool by_reference = callee->has_this && type_is_value_type(wanted);
        return is_passable(invoke->params[0], by_reference ? type_byref_to(wanted) : wanted,
                           relaxed || callee->has_this, err);
    }
    if (!callee->has_this && !type_is_reference(wanted))
        return CAST_NO;
    return *target ? object_is_instance(*target, wanted, err) : CAST_YES;
}

/* Whether a delegate can call `method`: it is `closed` if the method takes one argument more than Invoke does. */
static CastResult match(Type *delegate_type, Object **target, Method *method, uint32_t flags, bool *closed, Error *err)
{
    Method *invoke_method = delegate_invoke_method(delegate_type, err);
    const Signature *callee = invoke_method ? method_signature(method, err) : NULL;
    if (!callee)
        return CAST_FAILED;
    const Signature *invoke = method_signature(invoke_method, err);
    uint32_t count = callee->param_count + callee->has_this;
    *closed = count == invoke->param_count + 1u;
    if (*closed ? (flags & BIND_OPEN_ONLY) || (!*target && (flags & BIND_NEVER_OVER_NULL))
                : count != invoke->param_count || (flags & BIND_CLOSED_ONLY) || *target)
        return CAST_NO;
    if ((callee->convention & CALLCONV_KIND_MASK) != (invoke->convention & CALLCONV_KIND_MASK))
        return CAST_NO;

    bool relaxed = flags & BIND_RELAXED;
    CastResult result = is_passable(callee->result, invoke->result, relaxed, err);
    if (result == CAST_YES && count > 0)
        result = match_first_argument(method, callee, invoke, target, *closed, relaxed, err);
    for (uint32_t i = 1; result == CAST_YES && i < count; i++)
        result = is_passable(invoke->params[i - *closed], callee->params[i - callee->has_this], relaxed, err);
    return result;
}

bool import_plan_delegate(Type *type, ObjectOnStack target, Method *method, uint32_t flags, DelegateBinding *binding)
{
    Error err;
    bool closed;
    if (method->args && method == method_get(method->owner, method->token, NULL))
        return throw_resource("System", "ArgumentException", "Arg_DlgtTargMeth");
    CastResult result = match(type, target.slot, method, flags, &closed, &err);
    if (result != CAST_YES)
        return result == CAST_FAILED && throw_error(&err);
    if (method_is_open(method))
        return throw_resource("System", "InvalidOperationException", "Arg_UnboundGenParam");
    if (closed && type_is_nullable(method->owner) && !(method->attributes & METHOD_ATTR_STATIC))
        return false; /* no box holds a whole Nullable<T> */
    bool is_virtual = (method->attributes & (METHOD_ATTR_VIRTUAL | METHOD_ATTR_STATIC)) == METHOD_ATTR_VIRTUAL;
    if (closed && is_virtual && *target.slot)
        method = helper_virtual_function(*target.slot, method);
    return method && (delegate_plan(type, method, closed, binding, &err) || throw_error(&err));
}

bool import_plan_named_delegate(Type *delegate_type, ObjectOnStack target, QCallType owner, const char *name,
                                uint32_t flags, DelegateBinding *binding)
{
    for (Type *type = qcall_type(owner); type && !type_is_type_desc(type); type = type->parent) {
        Method *method;
        for (uint32_t i = 0; (method = type_declared_method(type, i)); i++) {
            const char *candidate = method_name(method);
            if (!(flags & BIND_IGNORE_CASE ? names_equal_ignoring_case(candidate, name)
                                           : string_equals(candidate, name)))
                continue;
            uint32_t excluded = method->attributes & METHOD_ATTR_STATIC ? BIND_INSTANCE_ONLY : BIND_STATIC_ONLY;
            if (method->args || (flags & excluded))
                continue;
            bool bound = import_plan_delegate(delegate_type, target, method, flags, binding);
            if (bound || exception_is_pending())
                return bound;
        }
    }
    return false;
}

static Method *get_invoke(Type *type)
{
    Error err;
    Method *invoke = delegate_invoke_method(type, &err);
    if (!invoke)
        throw_error(&err);
    return invoke;
}

static Method *get_multicast_stub(Type *type)
{
    Error err;
    Method *stub = delegate_multicast_stub(type, &err);
    if (!stub)
        throw_error(&err);
    return stub;
}

static void prepare(ObjectOnStack delegate)
{
    Error err;
    Method *method = delegate_method(*delegate.slot);
    if (!(method->attributes & METHOD_ATTR_ABSTRACT) && !compile_ensure_code(method, &err))
        throw_error(&err);
}

/* clang-format off */
ICALLS(delegate,
    {"Delegate::GetInvokeMethod", get_invoke, "void* (MethodTable*)", 0},
    {"Delegate::GetMulticastInvoke", get_multicast_stub, "void* (MethodTable*)", 0},
    {"Delegate_GetMulticastInvokeSlow", get_multicast_stub, "void* (MethodTable*)", 0},
    {"ReflectionInvocation_PrepareDelegate", prepare, "void (ObjectHandleOnStack)", 0});
/* clang-format on */
