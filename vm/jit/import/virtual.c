/* vm/jit/import/virtual.c - virtual, interface and delegate calls.
 *
 * Baseline code counts each call's receivers. Optimized code tests for the classes, or a delegate's methods, that are
 * common, and calls those directly, which lets it inline them. If there have never been others, it leaves those to an
 * exit. */
#include "vm/jit/import/virtual.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/exits.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/inline.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/lower.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/objects.h"
#include "vm/jit/import/site_profile.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

/* The share of a call's runs from which a guess is tested for: if its method can be inlined, and if the test saves only
 * a slow way of calling. */
#define SHARE_TO_INLINE 0.08F
#define SHARE_TO_CALL 0.3F

/* A call that is being split into one for each guess, and one for the rest. */
typedef struct {
    const Signature *signature;
    Guesses guesses;
    Guards guards;
    Returns returns;
    bool has_inlined;
} Split;

static Split split_begin(const Signature *signature, Guesses guesses)
{
    return (Split){.signature = signature, .guesses = guesses, .guards = {.untested = guesses.total}};
}

/* Whether to test for a guess. If so, the call that follows has its share of the instruction's frequency. */
static bool split_is_worthwhile(Importer *im, Split *split, float share, Method *target, const Value *args,
                                bool is_slow)
{
    im->case_share = share;
    bool inlines = share >= SHARE_TO_INLINE && inline_is_worthwhile(im, target, args);
    split->has_inlined |= inlines;
    bool is_worthwhile = inlines || (is_slow && share >= SHARE_TO_CALL);
    im->case_share = is_worthwhile ? share : 1;
    return is_worthwhile;
}

static void split_end_case(Importer *im, Split *split, Value result)
{
    im->case_share = 1;
    flow_add_return(im, &split->returns, result);
    guard_fail(im, &split->guards);
}

/* Makes the rest an exit, if it has never happened, and if there is inlined code that gains from not being joined. */
static bool split_exits(Importer *im, const Split *split)
{
    if (!split->has_inlined || split->guards.untested || split->guesses.total < RUNS_TO_SPECULATE ||
        !im->own_call.is_open)
        return false;
    Block *rest = im->builder->block;
    bool was_cold = rest->cold;
    rest->cold = false; /* which it is only by these guards: there are no guesses in cold code */
    ExitPlan *plan = exit_plan_at_instruction(im, im->own_call.depth);
    rest->cold = was_cold || plan;
    if (plan)
        exit_build(im, plan);
    return plan;
}

/* `rest` is the result of the ordinary call, unless that is dead code. */
static Value split_join(Importer *im, Split *split, Value rest)
{
    if (!split->guards.otherwise)
        return rest;
    flow_add_return(im, &split->returns, rest);
    return flow_join(im, &split->returns, split->signature->result);
}

static Value *copy_arguments(Importer *im, const Signature *signature, const Value *args)
{
    uint32_t count = signature->param_count + 1U;
    return memcpy(ARENA_ARRAY(&im->jit->arena, Value, count), args, count * sizeof(Value));
}

/* NULL where the answer is better left to run time, which also reports any failure. */
static Method *find_override(Importer *im, Type *type, Method *declaration)
{
    if (!type_prepare(type, im->err) || type_can_cast(type, declaration->owner, im->err) != CAST_YES)
        return NULL;
    Method *target = method_dispatch(type, declaration, im->err);
    return target && !(target->attributes & METHOD_ATTR_ABSTRACT) ? target : NULL;
}

Method *virtual_find_unboxed(Importer *im, Type *type, Method *declaration)
{
    if (!(declaration->attributes & METHOD_ATTR_VIRTUAL))
        return NULL;
    Method *target = method_dispatch(type, declaration, im->err);
    import_require(im, target);
    return target->kind == METHOD_UNBOXING ? target->target : NULL;
}

/* The receiver is not null. */
static Value call_override(Importer *im, Method *target, Value *args)
{
    if (target->kind == METHOD_UNBOXING)
        args[0] = scalar(memory_address(im, memory_at(args[0].ins, sizeof(Object), 0)));
    return calls_direct(im, method_unboxed(target), args);
}

static bool is_in_vtable(const Method *declaration)
{
    return !type_is_interface(declaration->owner) && !declaration->args && declaration->variant != VARIANT_ADAPTER;
}

static Ins *load_vtable_entry(Importer *im, Method *declaration, Ins *type)
{
    uint32_t slot;
    import_require(im, method_slot(declaration, &slot, im->err));
    Ins *table = memory_load_scalar(im, memory_at(type, offsetof(Type, vtable), IR_INVARIANT), STORAGE_POINTER);
    /* An entry changes only from its METHOD_SLOT placeholder to the real method, and either may be called. */
    return memory_load_scalar(im, memory_at(table, (size_t)slot * POINTER_SIZE, IR_INVARIANT), STORAGE_POINTER);
}

static Value dispatch(Importer *im, Method *declaration, const Signature *signature, Value *args)
{
    site_profile_count_class(im, args[0].ins);
    Ins *type = memory_object_type(im, args[0].ins);
    if (is_in_vtable(declaration))
        return lower_call(im, CALL_MANAGED, load_vtable_entry(im, declaration, type), signature, args, declaration);
    return lower_call(im, CALL_DISPATCH, build_method(im, declaration), signature, args, declaration);
}

/* The method that several classes have been seen to share here, as when nothing that is loaded overrides it; or NULL.
 */
static Method *find_shared_override(Importer *im, const Guesses *guesses, Method *declaration)
{
    if (guesses->count < 2 || !is_in_vtable(declaration))
        return NULL;
    Method *target = find_override(im, guesses->items[0].likely, declaration);
    for (uint32_t i = 1; target && i < guesses->count; i++)
        if (find_override(im, guesses->items[i].likely, declaration) != target)
            return NULL;
    return target && target->kind == METHOD_DEFINED ? target : NULL;
}

/* One test of the virtual table then serves for every class that inherits the method, seen or not. */
static bool call_shared_override(Importer *im, Split *split, Method *declaration, const Value *args)
{
    Method *target = find_shared_override(im, &split->guesses, declaration);
    if (!target || !split_is_worthwhile(im, split, 1, target, args, false))
        return false;
    Ins *entry = load_vtable_entry(im, declaration, memory_object_type(im, args[0].ins));
    uint32_t times = split->guesses.total, listed = 0;
    for (uint32_t i = 0; i < split->guesses.count; i++)
        listed += split->guesses.items[i].times;
    guard_test(im, &split->guards, entry, build_pointer(im, target), times - (times - listed + 1) / 2);
    Value *own = copy_arguments(im, split->signature, args);
    own[0].type = target->owner;
    split_end_case(im, split, calls_direct(im, target, own));
    return true;
}

static void call_each_guess(Importer *im, Split *split, Method *declaration, const Value *args)
{
    for (uint32_t i = 0; i < split->guesses.count; i++) {
        Type *likely = split->guesses.items[i].likely;
        Method *target = find_override(im, likely, declaration);
        Value *own = copy_arguments(im, split->signature, args);
        own[0].type = likely;
        own[0].exact = true;
        if (!target || !split_is_worthwhile(im, split, guess_share(&split->guesses, i), method_unboxed(target), own,
                                            !is_in_vtable(declaration)))
            continue;
        guard_test(im, &split->guards, memory_object_type(im, args[0].ins), build_pointer(im, likely),
                   split->guesses.items[i].times);
        split_end_case(im, split, call_override(im, target, own));
    }
}

static Value dispatch_with_guesses(Importer *im, Method *declaration, const Signature *signature, Value *args)
{
    Split split = split_begin(signature, site_profile_guess(im));
    if (!call_shared_override(im, &split, declaration, args))
        call_each_guess(im, &split, declaration, args);
    return split_join(im, &split, split_exits(im, &split) ? (Value){0} : dispatch(im, declaration, signature, args));
}

bool virtual_has_one_target(const Method *method)
{
    if (!(method->attributes & METHOD_ATTR_VIRTUAL))
        return true;
    return !type_is_interface(method->owner) &&
           (method->attributes & METHOD_ATTR_FINAL || type_is_sealed(method->owner));
}

Value virtual_call(Importer *im, Method *declaration, Value *args)
{
    const Signature *signature = import_method_signature(im, declaration);
    if (args[0].kind == VALUE_BOX && !type_is_nullable(args[0].type) && !frame_may_hand_out_this(signature)) {
        Type *type = args[0].type;
        Method *target = virtual_has_one_target(declaration) ? NULL : find_override(im, type, declaration);
        if (target && target->kind == METHOD_UNBOXING) {
            args[0] = scalar(memory_spill(im, objects_box_content(args[0]), type));
            im->prefix.tail = false;
            return calls_direct(im, target->target, args);
        }
    }
    if (virtual_has_one_target(declaration)) {
        if (args[0].kind == VALUE_SCALAR)
            build_null_check(im, args[0].ins);
        else if (args[0].kind == VALUE_BOX && type_is_nullable(args[0].type))
            build_null_check(im, (args[0] = import_materialize(im, args[0])).ins);
        return calls_direct(im, declaration, args);
    }
    Value result;
    if (args[0].kind == VALUE_TYPE && intrinsic_expand(im, declaration, args, &result))
        return result;
    calls_coerce(im, signature, args);
    args[0].ins = build_convert(im, args[0].ins, IR_REF);
    Type *exact = im->jit->optimizing ? import_exact_class(args[0]) : NULL;
    Method *target = exact ? find_override(im, exact, declaration) : NULL;
    if (!target)
        return dispatch_with_guesses(im, declaration, signature, args);
    build_null_check(im, args[0].ins);
    return call_override(im, target, args);
}

/* A delegate that can be invoked no longer changes. */
static Ins *load_delegate_field(Importer *im, Ins *delegate, const Field *field)
{
    return memory_load_scalar(im, memory_at(delegate, field->offset, IR_MAY_FAULT | IR_INVARIANT),
                              field->type->storage);
}

/* Whether a call of `method` can stand for that of a delegate: a static one, or one closed over its `this`. */
static bool fits_delegate(Importer *im, Method *method, const Signature *invoke)
{
    if (method->kind != METHOD_DEFINED)
        return false;
    const Signature *signature = method_signature(method, im->err);
    if (!signature || signature->param_count != invoke->param_count ||
        signature->result->storage != invoke->result->storage)
        return false;
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (signature->params[i]->storage != invoke->params[i]->storage)
            return false;
    return true;
}

#define DELEGATE_FIELD(name) CORELIB_FIELD("System", "Delegate", name)

/* The method to count. A static delegate has it in `_methodPtrAux`, and others in `_methodPtr`. In a delegate with an
 * invocation count, `_methodPtrAux` may hold anything. */
static Ins *delegate_callee(Importer *im, Ins *delegate, Ins *code)
{
    Ins *zero = build_word(im, 0), *second = load_delegate_field(im, delegate, DELEGATE_FIELD("_methodPtrAux"));
    Ins *count = load_delegate_field(im, delegate, CONTRACT_FIELD(DELEGATE_COUNT));
    second = build_select(im, COND_EQ, count, zero, second, zero);
    return build_select(im, COND_EQ, second, zero, code, second);
}

/* A delegate that this code has just made needs no profile. Value numbering then usually decides its guard. */
static Guesses guess_callees(const Importer *im, Value delegate)
{
    if (!delegate.method || !im->jit->optimizing || im->prefix.tail || im->builder->dead || im->builder->block->cold)
        return site_profile_guess(im);
    uint32_t times = RUNS_TO_SPECULATE - 1; /* too few for an exit, since no profile could correct it */
    return (Guesses){.count = 1, .total = times, .items = {{delegate.method, times}}};
}

Value virtual_call_delegate(Importer *im, const Signature *invoke, Value *args)
{
    Split split = split_begin(invoke, guess_callees(im, args[0]));
    Ins *delegate = args[0].ins;
    Ins *code = load_delegate_field(im, delegate, DELEGATE_FIELD("_methodPtr"));
    if (site_profile_is_wanted(im))
        site_profile_count_method(im, delegate_callee(im, delegate, code));
    args[0] = scalar(load_delegate_field(im, delegate, DELEGATE_FIELD("_target")));
    for (uint32_t i = 0; i < split.guesses.count; i++) {
        Method *likely = split.guesses.items[i].likely;
        bool is_static = likely->attributes & METHOD_ATTR_STATIC; /* its delegate goes through a stub */
        if (!fits_delegate(im, likely, invoke) ||
            !split_is_worthwhile(im, &split, guess_share(&split.guesses, i), likely, args + is_static, is_static))
            continue;
        Ins *actual = is_static ? load_delegate_field(im, delegate, DELEGATE_FIELD("_methodPtrAux")) : code;
        guard_test(im, &split.guards, actual, build_pointer(im, likely), split.guesses.items[i].times);
        split_end_case(im, &split, calls_direct(im, likely, copy_arguments(im, invoke, args) + is_static));
    }
    return split_join(im, &split,
                      split_exits(im, &split) ? (Value){0} : lower_call(im, CALL_MANAGED, code, invoke, args, NULL));
}
