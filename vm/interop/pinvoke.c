/* vm/interop/pinvoke.c - the compiler's view of interop: P/Invoke bodies, calli stubs and UnmanagedCallersOnly. */
#include <errno.h>

#include "arch/arch.h"
#include "vm/base/arena.h"
#include "vm/base/keep.h"
#include "vm/base/memo.h"
#include "vm/base/zone.h"
#include "vm/code/code.h"
#include "vm/interop/interop.h"
#include "vm/interop/library.h"
#include "vm/interop/plan.h"
#include "vm/runtime/exception.h"
#include "vm/types/contract.h"

typedef struct {
    _Atomic(void *) function; /* NULL until a call has found it */
    Method *method;
} Binding;

/* Generated wrappers clear errno before the call that binds, and read it after. */
static void *bind_function(Binding *binding)
{
    int saved_errno = errno;
    int32_t last_error = current_thread->last_pinvoke_error;
    void *function = binding->function ? binding->function : library_bind(binding->method);
    if (function)
        binding->function = function;
    current_thread->last_pinvoke_error = last_error;
    errno = saved_errno;
    return function;
}

typedef struct {
    Binding binding;
    const SyntheticBody *body;
} Pinvoke;

static Pinvoke *make_pinvoke(Method *method, Error *err)
{
    const Plan *plan = plan_pinvoke(method, err);
    if (!plan)
        return NULL;
    Pinvoke *pinvoke = NEW_BESIDE(method, Pinvoke);
    pinvoke->binding.method = method;

    IlBuilder *il = il_begin_beside(method);
    uint32_t function = il_local(il, word_type(), false);
    IlLabel bound = il_label(il);
    il_pointer(il, &pinvoke->binding.function);
    il_op(il, CIL_LDIND_I);
    il_variable(il, CIL_STLOC, function);
    il_variable(il, CIL_LDLOC, function);
    il_branch(il, CIL_BRTRUE, bound);
    il_pointer(il, &pinvoke->binding);
    stub_call_runtime(il, bind_function, "pp");
    il_variable(il, CIL_STLOC, function);
    il_bind(il, bound);
    stub_call_out(il, plan, 0, function);
    pinvoke->body = il_finish(il);
    return pinvoke;
}

static Pinvoke *pinvoke_of(Method *method, Error *err)
{
    static KEPT Memo pinvokes;
    Pinvoke *pinvoke = memo_get(&pinvokes, method);
    return pinvoke ? pinvoke : memo_put(&pinvokes, method, make_pinvoke(method, err));
}

const SyntheticBody *interop_pinvoke_body(Method *method, Error *err)
{
    Pinvoke *pinvoke = pinvoke_of(method, err);
    return pinvoke ? pinvoke->body : NULL;
}

bool interop_prelink(Method *method)
{
    Error err;
    Pinvoke *pinvoke = pinvoke_of(method, &err);
    return pinvoke ? !contract->prelink_binds || bind_function(&pinvoke->binding) : throw_error(&err);
}

/* Such a type needs no plan, whatever its module says of marshalling. */
static bool is_plain_number(const Type *type)
{
    return type->storage < STORAGE_REF && type->element_type != ELEMENT_TYPE_BOOLEAN &&
           type->element_type != ELEMENT_TYPE_CHAR;
}

static bool has_only_plain_numbers(const Signature *signature)
{
    for (uint32_t i = 0; i < signature->param_count; i++) {
        if (!is_plain_number(signature->params[i]))
            return false;
    }
    return is_plain_number(signature->result);
}

bool interop_calli_stub(Module *module, const Signature *signature, Method **stub, Error *err)
{
    *stub = NULL;
    if (has_only_plain_numbers(signature))
        return true;
    const Plan *plan = plan_calli(module, signature, err);
    if (!plan || plan_is_direct(plan))
        return plan != NULL;

    /* A plan that does anything depends on the signature alone. */
    static Memo stubs;
    if ((*stub = memo_get(&stubs, signature)))
        return true;
    IlBuilder *il = il_begin_beside(signature);
    uint32_t function = il_local(il, word_type(), false);
    il_variable(il, CIL_LDARG, signature->param_count);
    il_variable(il, CIL_STLOC, function);
    stub_call_out(il, plan, 0, function);
    Method *made =
        il_stub_method("NativeCall", known_type(KNOWN_OBJECT), signature_with_word(signature), il_finish(il));
    *stub = memo_put(&stubs, signature, made);
    return true;
}

bool method_is_unmanaged_callers_only(Method *method)
{
    return method->kind == METHOD_DEFINED &&
           metadata_find_attribute(method_module(method)->image, method->token, INTEROP_NAMESPACE,
                                   "UnmanagedCallersOnlyAttribute");
}

static bool check_callback(Method *method, Error *err)
{
    const Signature *signature = method_signature(method, err);
    if (!signature)
        return false;
    if (signature->has_this || method->args || method->owner->args)
        return error_set(err, ERR_INVALID_PROGRAM,
                         "Methods with UnmanagedCallersOnlyAttribute must be static and not generic.");
    if (has_only_plain_numbers(signature))
        return true;
    const Plan *plan = plan_calli(method_module(method), signature, err);
    if (!plan && err->kind != ERR_MARSHAL_DIRECTIVE)
        return false;
    return (plan && plan_is_direct(plan)) ||
           error_set(err, ERR_INVALID_PROGRAM,
                     "Non-blittable parameter types are invalid for UnmanagedCallersOnly methods.");
}

static void free_entry(void *subject)
{
    code_free_thunk(*(void **)subject);
}

void *stub_native_entry(Method *method, Error *err)
{
    void *entry = arch_callback_entry(method);
    if (TARGET_SYNCS_CODE)
        thread_sync_code();
    if (!entry) {
        error_set(err, ERR_OUT_OF_MEMORY, "There is no room for a callback's entry point.");
    } else if (is_in_zone(method)) {
        void **kept = NEW_BESIDE(method, void *);
        *kept = entry;
        zone_on_free(kept, free_entry);
    }
    return entry;
}

void *interop_callback_entry(Method *method, Error *err)
{
    static KEPT Memo entries;
    void *entry = memo_get(&entries, method);
    if (entry || !check_callback(method, err))
        return entry;
    return memo_put(&entries, method, stub_native_entry(method, err));
}
