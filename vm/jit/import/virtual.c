/* vm/jit/import/virtual.c - virtual, interface and delegate calls.
 *
 * Baseline code samples each call's receivers. Optimized code tests for the classes, or a delegate's methods, that the
 * samples name, and calls those directly, which lets it inline them. */
#include "vm/jit/import/virtual.h"
#include "vm/jit/import/arrays.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/hooks.h"
#include "vm/jit/import/inline.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/lower.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/objects.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

static bool takes_samples(const Importer *im)
{
    return !im->jit->optimizing && im->current && import_wants_profile(im->method);
}

static void sample(Importer *im, Ins *seen, uint32_t flags)
{
    Ins *samples = build(im, IR_CELL, IR_WORD, 0, NULL);
    samples->cell_index = cells_add(&im->jit->arena, &im->builder->result->cells, CELL_PROFILE, im->cil.offset + flags);
    Memory counter = memory_at(build(im, IR_METHOD, IR_WORD, 0, NULL), offsetof(Method, counter), 0);
    Ins *index = build_binary(im, IR_AND, IR_I32, memory_load_scalar(im, counter, STORAGE_I32),
                              build_int(im, SAMPLE_COUNT - 1), 0);
    memory_store_scalar(im, arrays_index(im, samples, 0, build_unsigned_word(im, index), sizeof(uint32_t)), STORAGE_I32,
                        seen);
}

/* What the samples name, the commonest first. */
typedef struct {
    uint32_t count, total;
    struct Guess {
        void *likely;
        uint32_t votes;
    } items[SAMPLE_COUNT];
} Guesses;

static Guesses guess(const Importer *im)
{
    Guesses guesses = {0};
    bool can_branch = im->jit->optimizing && im->current && !im->prefix.tail && !im->builder->block->cold;
    CallProfile profile;
    if (!can_branch || !import_hook_read_profile(im->method, im->cil.offset, &profile))
        return guesses;
    for (uint32_t i = 0; i < SAMPLE_COUNT; i++) {
        void *seen = (void *)(uintptr_t)profile.samples[i];
        if (!seen)
            continue;
        uint32_t at = 0;
        while (at < guesses.count && guesses.items[at].likely != seen)
            at++;
        guesses.count += at == guesses.count;
        guesses.total++;
        struct Guess counted = {seen, guesses.items[at].votes + 1};
        for (; at && guesses.items[at - 1].votes < counted.votes; at--)
            guesses.items[at] = guesses.items[at - 1];
        guesses.items[at] = counted;
    }
    return guesses;
}

static bool is_common(const Guesses *guesses, uint32_t index)
{
    return 2 * guesses->items[index].votes >= guesses->total;
}

/* The block for receivers that fail the test of a guess. It is cold if the guesses so far cover every sample, and this
 * one is common: a site with many different receivers probably has more than the samples show. */
static Block *block_for_others(Importer *im, const Guesses *guesses, uint32_t index, uint32_t *votes_so_far)
{
    *votes_so_far += guesses->items[index].votes;
    return build_new_block(im, *votes_so_far == guesses->total && is_common(guesses, index));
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

static Value dispatch(Importer *im, Method *declaration, const Signature *signature, Value *args)
{
    Ins *type = memory_object_type(im, args[0].ins);
    if (takes_samples(im))
        sample(im, type, 0);
    if (type_is_interface(declaration->owner) || declaration->args || declaration->variant == VARIANT_ADAPTER)
        return lower_call(im, CALL_DISPATCH, build_method(im, declaration), signature, args, declaration);
    uint32_t slot;
    import_require(im, method_slot(declaration, &slot, im->err));
    Ins *table = memory_load_scalar(im, memory_at(type, offsetof(Type, vtable), IR_INVARIANT), STORAGE_POINTER);
    /* An entry changes only from its METHOD_SLOT placeholder to the real method, and either may be called. */
    Ins *target = memory_load_scalar(im, memory_at(table, (size_t)slot * POINTER_SIZE, IR_INVARIANT), STORAGE_POINTER);
    return lower_call(im, CALL_MANAGED, target, signature, args, declaration);
}

static Value dispatch_with_guesses(Importer *im, Method *declaration, const Signature *signature, Value *args)
{
    Guesses guesses = guess(im);
    Returns returns = {0};
    for (uint32_t i = 0, votes = 0; i < guesses.count; i++) {
        Type *likely = guesses.items[i].likely;
        Method *target = find_override(im, likely, declaration);
        /* A test for a class that is not common pays only by what inlining saves. */
        if (!target || (!is_common(&guesses, i) && !inline_is_worthwhile(im, method_unboxed(target), args)))
            continue;
        Block *otherwise = block_for_others(im, &guesses, i, &votes);
        build_branch_to(im, COND_NE, memory_object_type(im, args[0].ins), build_pointer(im, likely), otherwise);
        Value *own = copy_arguments(im, signature, args);
        own[0].type = likely;
        own[0].exact = true;
        flow_add_return(im, &returns, call_override(im, target, own));
        build_begin(im, otherwise);
    }
    Value result = dispatch(im, declaration, signature, args);
    if (!returns.count)
        return result;
    flow_add_return(im, &returns, result);
    return flow_join(im, &returns, signature->result);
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

/* The method to sample. A static delegate has it in `_methodPtrAux`, and others in `_methodPtr`. In a delegate with an
 * invocation count, `_methodPtrAux` may hold anything. */
static Ins *delegate_callee(Importer *im, Ins *delegate, Ins *code)
{
    Ins *zero = build_word(im, 0), *second = load_delegate_field(im, delegate, DELEGATE_FIELD("_methodPtrAux"));
    Ins *count = load_delegate_field(im, delegate, CONTRACT_FIELD(DELEGATE_COUNT));
    second = build_select(im, COND_EQ, count, zero, second, zero);
    return build_select(im, COND_EQ, second, zero, code, second);
}

Value virtual_call_delegate(Importer *im, const Signature *invoke, Value *args)
{
    Ins *delegate = args[0].ins;
    Ins *code = load_delegate_field(im, delegate, DELEGATE_FIELD("_methodPtr"));
    args[0] = scalar(load_delegate_field(im, delegate, DELEGATE_FIELD("_target")));
    if (takes_samples(im))
        sample(im, delegate_callee(im, delegate, code), PROFILE_OF_DELEGATE);
    Guesses guesses = guess(im);
    Returns returns = {0};
    for (uint32_t i = 0, votes = 0; i < guesses.count && is_common(&guesses, i); i++) {
        Method *likely = guesses.items[i].likely;
        bool is_static = likely->attributes & METHOD_ATTR_STATIC;
        if (!fits_delegate(im, likely, invoke) || !inline_is_worthwhile(im, likely, args + is_static))
            continue;
        Ins *actual = is_static ? load_delegate_field(im, delegate, DELEGATE_FIELD("_methodPtrAux")) : code;
        Block *otherwise = block_for_others(im, &guesses, i, &votes);
        build_branch_to(im, COND_NE, actual, build_pointer(im, likely), otherwise);
        flow_add_return(im, &returns, calls_direct(im, likely, copy_arguments(im, invoke, args) + is_static));
        build_begin(im, otherwise);
    }
    Value result = lower_call(im, CALL_MANAGED, code, invoke, args, NULL);
    if (!returns.count)
        return result;
    flow_add_return(im, &returns, result);
    return flow_join(im, &returns, invoke->result);
}
