/* vm/jit/import/objects.c - allocation, boxes and typed references. */
#include "vm/jit/import/objects.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/casts.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/instructions.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

Value objects_new(Importer *im, Type *type)
{
    Ins *type_address = build_type(im, type);
    /* Neither inline allocation nor the stack slot that may replace it would offset the object as its alignment
     * requires on a 32-bit target (gc_bias_bytes). */
    if (!im->jit->optimizing || type->shape.flags & SHAPE_HAS_FINALIZER || gc_bias_bytes(&type->shape))
        return import_exact(build_helper(im, HELPER_NEW_OBJECT, IR_REF, 1, &type_address), type);
    Ins *object = build(im, IR_NEW_OBJECT, IR_REF, 1, &type_address);
    object->size = (uint32_t)align_up(gc_fixed_bytes(&type->shape), 8);
    return import_exact(object, type);
}

Value objects_box_content(Value box)
{
    if (box.type->storage != STORAGE_STRUCT)
        return scalar(box.ins);
    box.kind = VALUE_STRUCT;
    return box;
}

static bool expands_nullables(const Importer *im)
{
    return im->jit->optimizing && !im->builder->dead && !im->builder->block->cold;
}

static Value box_nullable(Importer *im, Type *type, Ins *address)
{
    Ins *nullable = build_type(im, type); /* which gives it its nullable_value_offset */
    if (!expands_nullables(im))
        return scalar(build_helper(im, HELPER_BOX_NULLABLE, IR_REF, ARGS(nullable, address)));
    Type *inner = type->args->items[0];
    Returns returns = {0};
    Block *empty = build_new_block(im, false);
    build_branch_to(im, COND_EQ, memory_load_scalar(im, memory_at(address, 0, 0), STORAGE_U8), build_int(im, 0), empty);
    Value content = memory_load(im, memory_at(address, type->nullable_value_offset, 0), inner);
    flow_add_return(im, &returns, objects_box(im, objects_defer_box(im, content, inner)));
    build_begin(im, empty);
    flow_add_return(im, &returns, scalar(ir_const(im->jit, IR_REF, 0)));
    return flow_join(im, &returns, known_type(KNOWN_OBJECT));
}

Value objects_box(Importer *im, Value box)
{
    Type *type = box.type;
    if (type_is_byref_like(type)) {
        build_check(im, COND_EQ, build_int(im, 0), build_int(im, 0), ERR_INVALID_PROGRAM);
        return scalar(ir_const(im->jit, IR_REF, 0));
    }
    if (type_is_nullable(type))
        return box_nullable(im, type, box.ins);
    Value object = objects_new(im, type);
    memory_store(im, memory_at(object.ins, sizeof(Object), IR_BARRIER), type, objects_box_content(box));
    return object;
}

Value objects_defer_box(Importer *im, Value value, Type *type)
{
    value = import_coerce(im, value, type);
    if (value.kind == VALUE_SCALAR)
        value.ins = build_narrow(im, value.ins, type->storage);
    return (Value){.kind = VALUE_BOX, .is_aliased = value.is_aliased, .ins = value.ins, .type = type};
}

void objects_import_box(Importer *im)
{
    Type *type = import_type(im);
    if (type->storage == STORAGE_REF) {
        import_peek(im, 1);
        return;
    }
    if (!type_is_value_type(type))
        import_invalid(im, "a pointer cannot be boxed");
    import_push(im, objects_defer_box(im, import_pop(im), type));
}

/* The helper is left only to throw, and is given no address, so that the result can stay in registers. */
static void unbox_nullable_inline(Importer *im, Type *type, Ins *box, Ins *address)
{
    Type *inner = type->args->items[0];
    Ins *nullable = build_type(im, type), *wanted = build_type(im, inner);
    Block *done = build_new_block(im, false), *other = build_new_block(im, true);
    memory_zero(im, memory_at(address, 0, 0), type);
    build_branch_to(im, COND_EQ, box, ir_const(im->jit, IR_REF, 0), done);
    build_branch_to(im, COND_NE, memory_object_type(im, box), wanted, other);
    memory_store_scalar(im, memory_at(address, 0, 0), STORAGE_U8, build_int(im, 1));
    memory_store(im, memory_at(address, type->nullable_value_offset, 0), inner,
                 memory_load(im, memory_at(box, sizeof(Object), 0), inner));
    build_jump(im, done);
    build_begin(im, other);
    build_throw(im, HELPER_UNBOX_NULLABLE, ARGS(box, nullable, build_word(im, 0)));
    build_begin(im, done);
}

static Value unbox_nullable(Importer *im, Type *type, Ins *box, bool load)
{
    /* Temporaries are reused once the stack is empty, but the address may be kept for longer. */
    Ins *value = load ? memory_new_temporary(im, type) : ir_slot_address(im->jit, memory_new_slot(im, type), 0);
    if (expands_nullables(im))
        unbox_nullable_inline(im, type, box, value);
    else
        build_helper(im, HELPER_UNBOX_NULLABLE, IR_VOID, ARGS(box, build_type(im, type), value));
    return load ? (Value){.kind = VALUE_STRUCT, .ins = value, .type = type} : scalar(value);
}

static Ins *check_box(Importer *im, Type *type, Value box)
{
    if (import_exact_class(box) == type) {
        build_null_check(im, box.ins);
        return box.ins;
    }
    Ins *wanted = build_type(im, type);
    if (!im->jit->optimizing)
        return build_helper(im, HELPER_UNBOX, IR_REF, ARGS(box.ins, wanted));
    Block *done = build_new_block(im, false), *other = build_new_block(im, true);
    build_branch_to(im, COND_NE, memory_object_type(im, box.ins), wanted, other);
    build_jump(im, done);
    build_begin(im, other);
    build_rare_helper(im, HELPER_UNBOX, IR_VOID, ARGS(box.ins, wanted));
    build_jump(im, done);
    build_begin(im, done);
    return box.ins;
}

void objects_unbox(Importer *im, Type *type, bool load)
{
    if (type->storage == STORAGE_REF && load) {
        casts_import(im, type, true);
        return;
    }
    if (!type_is_value_type(type))
        import_invalid(im, "only a value type can be unboxed");
    Value *top = import_peek(im, 1);
    if (load && top->kind == VALUE_BOX && type_can_unbox(top->type, type)) {
        *top = objects_box_content(*top);
        return;
    }
    Value box = import_coerce(im, import_pop(im), known_type(KNOWN_OBJECT));
    if (type_is_nullable(type)) {
        import_push(im, unbox_nullable(im, type, box.ins, load));
        return;
    }
    Memory value = memory_at(check_box(im, type, box), sizeof(Object), 0);
    import_push(im, load ? memory_load(im, value, type) : scalar(memory_address(im, value)));
}

static Ins *handle_of(Importer *im, Type *type)
{
    Ins *address = build_type(im, type);
    return build_binary(im, IR_ADD, IR_WORD, address, build_word(im, (intptr_t)(type_handle(type) - (uintptr_t)type)),
                        0);
}

static Value token_of_handle(Importer *im, Ins *handle)
{
    Value arg = scalar(handle);
    Method *find = CORELIB_METHOD("System", "RuntimeTypeHandle", "GetRuntimeTypeFromHandleMaybeNull", 1);
    Type *type = known_type(KNOWN_RUNTIME_TYPE_HANDLE);
    import_require(im, type_load_value(type, im->err));
    Ins *runtime_type = calls_direct(im, find, &arg).ins, *token = memory_new_temporary(im, type);
    memory_store_scalar(im, memory_at(token, 0, 0), STORAGE_REF, runtime_type);
    return (Value){.kind = VALUE_STRUCT, .ins = token, .type = type};
}

void objects_typed_reference(Importer *im)
{
    Type *type = import_primitive(im, ELEMENT_TYPE_TYPEDBYREF);
    size_t value_offset = CORELIB_FIELD("System", "TypedReference", "_value")->offset;
    size_t type_offset = CORELIB_FIELD("System", "TypedReference", "_type")->offset;
    Ins *wanted = im->cil.op == CIL_REFANYTYPE ? NULL : handle_of(im, import_type(im));
    if (im->cil.op == CIL_MKREFANY) {
        Ins *address = import_pop_pointer(im), *made = memory_new_temporary(im, type);
        memory_store_scalar(im, memory_at(made, value_offset, 0), STORAGE_BYREF, address);
        memory_store_scalar(im, memory_at(made, type_offset, 0), STORAGE_POINTER, wanted);
        import_push(im, (Value){.kind = VALUE_STRUCT, .ins = made, .type = type});
        return;
    }
    Ins *reference = import_coerce(im, import_pop(im), type).ins;
    Ins *actual = memory_load_scalar(im, memory_at(reference, type_offset, 0), STORAGE_POINTER);
    if (!wanted) {
        import_push(im, token_of_handle(im, actual));
        return;
    }
    build_check(im, COND_NE, actual, wanted, ERR_INVALID_CAST);
    import_push(im, scalar(memory_load_scalar(im, memory_at(reference, value_offset, 0), STORAGE_BYREF)));
}
