/* vm/jit/import/casts.c - isinst and castclass. The baseline tier calls a helper; optimized code tests inline first. */
#include "vm/jit/import/casts.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/values.h"
#include "vm/types/known.h"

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

/* Goes on where the object, which is not null, certainly is a `to`. */
static void test_inline(Importer *im, Ins *object, Type *to, Ins *wanted, Block *is_not, Block *unsure)
{
    Ins *actual = memory_object_type(im, object);
    bool by_parents = !type_is_interface(to) && !type_is_array(to) && !type_has_variance(to);
    if (by_parents && type_is_sealed(to)) {
        build_branch_to(im, COND_NE, actual, wanted, is_not);
    } else if (by_parents && to->depth < TYPE_ANCESTOR_MIN) {
        Ins *ancestors =
            memory_load_scalar(im, memory_at(actual, offsetof(Type, ancestors), IR_INVARIANT), STORAGE_POINTER);
        Memory ancestor = memory_at(ancestors, (size_t)to->depth * POINTER_SIZE, IR_INVARIANT);
        build_branch_to(im, COND_NE, memory_load_scalar(im, ancestor, STORAGE_POINTER), wanted, is_not);
    } else {
        Block *is = build_new_block(im, false);
        if (!type_is_interface(to))
            build_branch_to(im, COND_EQ, actual, wanted, is);
        Ins *cached = build_helper(im, HELPER_CACHED_CAST, IR_I32, ARGS(actual, wanted));
        build_branch_to(im, COND_GT, cached, build_int(im, 0), is);
        build_branch_to(im, COND_LT, cached, build_int(im, 0), unsure);
        build_jump(im, is_not);
        build_begin(im, is);
    }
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
    if (im->jit->optimizing && !im->builder->block->cold)
        object = cast_inline(im, object, to, throws);
    else
        object = build_helper(im, throws ? HELPER_CAST : HELPER_IS_INSTANCE, IR_REF, ARGS(object, build_type(im, to)));
    import_push(im, import_typed(object, to));
}
