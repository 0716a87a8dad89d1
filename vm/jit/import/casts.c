/* vm/jit/import/casts.c - isinst and castclass. The baseline tier calls a helper; optimized code tests inline first. */
#include "vm/jit/import/casts.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/site_profile.h"
#include "vm/jit/import/values.h"
#include "vm/types/cast_cache.h"
#include "vm/types/known.h"

#define SHARE_TO_TEST 0.15F

/* CAST_FAILED where only running the cast can tell. */
static CastResult decide(Importer *im, Value value, Type *to)
{
    if (to == known_type(KNOWN_OBJECT))
        return CAST_YES;
    /* Deciding would load types, which baseline code leaves until the cast is run. */
    if (!im->jit->optimizing && value.kind != VALUE_BOX)
        return CAST_FAILED;
    Type *exact = import_exact_class(value);
    Type *from = exact ? exact : value.kind == VALUE_SCALAR ? value.type : NULL;
    /* Nothing checks that a variable of an interface type holds such an object. */
    if (!from || type_is_interface(from))
        return CAST_FAILED;
    CastResult result = type_can_cast(from, to, im->err);
    /* Through IDynamicInterfaceCastable, an object may implement more interfaces than its class does. */
    bool is_final = exact && (value.kind == VALUE_BOX || !type_is_interface(to));
    return result == CAST_NO && !is_final ? CAST_FAILED : result;
}

/* Whether only a class's parents decide the cast. Any other needs a look-up in the cast cache. */
static bool goes_by_parents(Type *to)
{
    return !type_is_interface(to) && !type_is_array(to) && !type_has_variance(to);
}

static void test_parents(Importer *im, Ins *actual, Type *to, Ins *wanted, Block *is_not)
{
    if (type_is_sealed(to)) {
        build_branch_to(im, COND_NE, actual, wanted, is_not);
        return;
    }
    if (to->depth >= TYPE_ANCESTOR_MIN) {
        Ins *depth = memory_load_scalar(im, memory_at(actual, offsetof(Type, depth), IR_INVARIANT), STORAGE_U16);
        build_branch_to(im, COND_LT, depth, build_int(im, to->depth), is_not);
    }
    Ins *ancestors =
        memory_load_scalar(im, memory_at(actual, offsetof(Type, ancestors), IR_INVARIANT), STORAGE_POINTER);
    Memory ancestor = memory_at(ancestors, (size_t)to->depth * POINTER_SIZE, IR_INVARIANT);
    build_branch_to(im, COND_NE, memory_load_scalar(im, ancestor, STORAGE_POINTER), wanted, is_not);
}

/* The classes that the cast has often met get their answers without a look-up. Returns whether it has
 * often met others too. */
static bool test_guesses(Importer *im, Ins *actual, Type *to, Block *is, Block *is_not)
{
    Guesses guesses = site_profile_guess(im);
    Guards guards = {.untested = guesses.total};
    for (uint32_t i = 0; i < guesses.count && guess_share(&guesses, i) >= SHARE_TO_TEST; i++) {
        int32_t answer = type_cached_cast(guesses.items[i].likely, to);
        if (answer < 0)
            continue;
        guard_test(im, &guards, actual, build_pointer(im, guesses.items[i].likely), guesses.items[i].times);
        build_jump(im, answer ? is : is_not);
        guard_fail(im, &guards);
    }
    return guesses.total && (float)guards.untested >= SHARE_TO_TEST * (float)guesses.total;
}

/* The first probe of type_cached_cast, which mostly has the answer. Goes on where it does not. */
static void probe_cache(Importer *im, Ins *actual, Type *to, Block *is, Block *is_not)
{
    Ins *from = build_binary(im, IR_SHL, IR_WORD, actual, build_int(im, CAST_KEY_SHIFT), 0);
    Ins *key = build_binary(im, IR_OR, IR_WORD, from, build_word(im, (intptr_t)cast_cache_key(NULL, to)), 0);
    Ins *product = build_binary(im, IR_MUL, IR_WORD, key, ir_const(im->jit, IR_I64, (int64_t)CAST_HASH_FACTOR), 0);
    Ins *hash =
        build_convert(im, build_binary(im, IR_SHR, IR_WORD, product, build_int(im, CAST_HASH_SHIFT), 0), IR_I32);
    Ins *cache = memory_load_scalar(im, memory_at(build_pointer(im, &cast_cache), 0, 0), STORAGE_POINTER);
    Ins *mask = memory_load_scalar(im, memory_at(cache, offsetof(CastCache, mask), 0), STORAGE_I32);
    Memory entry = memory_at(cache, offsetof(CastCache, entries), 0);
    entry.index = build_unsigned_word(im, build_binary(im, IR_AND, IR_I32, hash, mask, 0));
    entry.scale = __builtin_ctz(sizeof(uint64_t));
    Ins *answer = build_binary(im, IR_XOR, IR_WORD, memory_load_scalar(im, entry, STORAGE_I64), key, 0);
    build_branch_to(im, COND_EQ, answer, build_word(im, 1), is);
    Ins *branch = build_branch_to(im, COND_EQ, answer, build_word(im, 0), is_not);
    if (branch)
        branch->odds = IR_ODDS * 3 / 4;
}

/* Goes on where the object, which is not null, certainly is a `to`. */
static void test_inline(Importer *im, Ins *object, Type *to, Ins *wanted, Block *is_not, Block *unsure)
{
    Ins *actual = memory_object_type(im, object);
    if (goes_by_parents(to)) {
        test_parents(im, actual, to, wanted, is_not);
        return;
    }
    Block *is = build_new_block(im, false);
    bool meets_others = test_guesses(im, actual, to, is, is_not);
    if (!type_is_interface(to))
        build_branch_to(im, COND_EQ, actual, wanted, is);
    if (meets_others && POINTER_SIZE == 8)
        probe_cache(im, actual, to, is, is_not);
    Ins *cached = build_helper(im, HELPER_CACHED_CAST, IR_I32, ARGS(actual, wanted));
    build_branch_to(im, COND_GT, cached, build_int(im, 0), is);
    build_branch_to(im, COND_LT, cached, build_int(im, 0), unsure);
    build_jump(im, is_not);
    build_begin(im, is);
}

static Ins *cast_inline(Importer *im, Ins *object, Type *to, bool throws)
{
    Memory result = memory_at(memory_new_scalar_slot(im, IR_REF), 0, 0);
    Ins *null = ir_const(im->jit, IR_REF, 0), *wanted = build_type(im, to);
    Block *done = build_new_block(im, false), *unsure = build_new_block(im, true);
    Block *is_not = throws ? unsure : build_new_block(im, false);
    build_branch_to(im, COND_EQ, object, null, throws ? done : is_not);
    test_inline(im, object, to, wanted, is_not, unsure);
    if (!throws)
        memory_store_scalar(im, result, STORAGE_REF, object);
    build_jump(im, done);

    build_begin(im, unsure);
    Ins *answer = build_rare_helper(im, throws ? HELPER_CAST : HELPER_IS_INSTANCE, throws ? IR_VOID : IR_REF,
                                    ARGS(object, wanted));
    if (!throws) {
        memory_store_scalar(im, result, STORAGE_REF, answer);
        build_jump(im, done);
        build_begin(im, is_not);
        memory_store_scalar(im, result, STORAGE_REF, null);
    }
    build_jump(im, done);
    build_begin(im, done);
    return throws ? object : memory_load_scalar(im, result, STORAGE_REF);
}

void casts_import(Importer *im, Type *to, bool throws)
{
    Value *top = import_peek(im, 1);
    if (top->kind == VALUE_BOX && top->type == to)
        return;
    if (type_is_nullable(to))
        to = to->args->items[0];
    bool is_null = top->kind == VALUE_SCALAR && top->ins->op == IR_CONST && !top->ins->value;
    CastResult known = is_null ? CAST_YES : decide(im, *top, to);
    if (known == CAST_YES)
        return;
    if (known == CAST_NO && !throws) {
        *top = scalar(ir_const(im->jit, IR_REF, 0));
        return;
    }
    Ins *object = import_pop_as(im, IR_REF);
    if (site_profile_is_wanted(im) && !goes_by_parents(to))
        site_profile_count_class(im, object);
    if (im->jit->optimizing && !im->builder->block->cold)
        object = cast_inline(im, object, to, throws);
    else
        object = build_helper(im, throws ? HELPER_CAST : HELPER_IS_INSTANCE, IR_REF, ARGS(object, build_type(im, to)));
    import_push(im, import_typed(object, to));
}
