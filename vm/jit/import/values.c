/* vm/jit/import/values.c - the evaluation stack, and what is known of the values on it. */
#include "vm/jit/import/values.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/inline.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/objects.h"
#include "vm/jit/import/tokens.h"
#include "vm/types/known.h"

void import_push(Importer *im, Value value)
{
    if (value.kind == VALUE_NONE)
        return;
    if (UNLIKELY(im->depth >= im->body.max_stack + STACK_SLACK))
        import_invalid(im, "the stack outgrows maxstack");
    im->stack[im->depth++] = value;
}

Value *import_peek(Importer *im, uint32_t count)
{
    if (UNLIKELY(im->depth < count))
        import_invalid(im, "the stack underflows");
    return &im->stack[im->depth - count];
}

Value import_pop(Importer *im)
{
    Value value = *import_peek(im, 1);
    im->depth--;
    return LIKELY(value.kind <= VALUE_STRUCT) ? value : import_materialize(im, value);
}

Ins *import_pop_scalar(Importer *im)
{
    Value value = import_pop(im);
    if (value.kind != VALUE_SCALAR)
        import_invalid(im, "a struct stands where a scalar belongs");
    return value.ins;
}

Ins *import_pop_as(Importer *im, IrType type)
{
    return build_convert(im, import_pop_scalar(im), type);
}

Ins *import_pop_pointer(Importer *im)
{
    Ins *pointer = import_pop_scalar(im);
    return ir_is_gc(pointer->type) ? pointer : build_convert(im, pointer, IR_WORD);
}

static Value runtime_type(Importer *im, Type *type)
{
    Ins *object;
    if (im->jit->optimizing) {
        Object *frozen = type_object(type, im->err);
        import_require(im, frozen);
        object = build_frozen(im, frozen);
    } else {
        object = build_lazy_cell(im, CELL_TYPE_OBJECT, (uintptr_t)type, IR_REF);
    }
    return import_exact(object, known_type(KNOWN_RUNTIME_TYPE));
}

static Value runtime_type_of(Importer *im, Ins *object)
{
    Method *get_type = CORELIB_METHOD("System", "Object", "GetType", 0);
    Value arg = scalar(object), result;
    if (!inline_call(im, get_type, &arg, &result))
        result = calls_descriptor(im, get_type, &arg);
    return (Value){.kind = VALUE_SCALAR, .ins = result.ins, .type = known_type(KNOWN_RUNTIME_TYPE), .exact = true};
}

static Value type_token(Importer *im, Type *type)
{
    Type *handle_type = known_type(KNOWN_RUNTIME_TYPE_HANDLE);
    import_require(im, type_load_value(handle_type, im->err));
    Ins *object = runtime_type(im, type).ins;
    Ins *handle = memory_new_temporary(im, handle_type);
    memory_store_scalar(im, memory_at(handle, 0, 0), STORAGE_REF, object);
    return (Value){.kind = VALUE_STRUCT, .ins = handle, .type = handle_type};
}

Value import_materialize(Importer *im, Value value)
{
    if (LIKELY(value.kind <= VALUE_STRUCT))
        return value;
    /* The calls that this makes are not the instruction's own, which a `tail.` prefix means. */
    bool tail = im->prefix.tail, is_own_call = im->own_call.is_open;
    im->prefix.tail = im->own_call.is_open = false;
    switch (value.kind) {
    case VALUE_BOX: value = objects_box(im, value); break;
    case VALUE_TYPE_TOKEN: value = type_token(im, value.type); break;
    case VALUE_FIELD_TOKEN: value = import_member_handle(im, NULL, value.field); break;
    case VALUE_TYPE: value = runtime_type(im, value.type); break;
    default: value = runtime_type_of(im, value.ins); break;
    }
    im->prefix.tail = tail;
    im->own_call.is_open = is_own_call;
    return value;
}

Value import_coerce(Importer *im, Value value, Type *type)
{
    value = import_materialize(im, value);
    bool wants_struct = type->storage == STORAGE_STRUCT;
    if (value.kind == VALUE_STRUCT && !wants_struct && value.type->value_size == type->value_size && !type->value_map)
        return memory_load(im, memory_at(value.ins, 0, 0), type); /* a handle, read as the word that it wraps */
    if (type->storage == STORAGE_VOID || value.kind != (wants_struct ? VALUE_STRUCT : VALUE_SCALAR))
        import_invalid(im, "a value is not of the type that its use requires");
    if (!wants_struct) {
        Ins *converted = build_convert(im, value.ins, ir_storage_type(type->storage));
        return converted == value.ins ? value : scalar(converted);
    }
    if (value.type->value_size < type->value_size)
        import_invalid(im, "a struct is not of the type that its use requires");
    value.type = type;
    return value;
}

Value import_typed(Ins *ins, Type *type)
{
    return (Value){.kind = VALUE_SCALAR, .ins = ins, .type = ins->type == IR_REF ? type : NULL};
}

Value import_exact(Ins *ins, Type *type)
{
    ins->flags |= IR_NON_NULL | IR_EXACT;
    ins->known_class = type;
    return (Value){.kind = VALUE_SCALAR, .ins = ins, .type = type, .exact = true};
}

Value import_unalias(Importer *im, Value value)
{
    if (value.is_aliased) {
        value.ins = memory_load(im, memory_at(value.ins, 0, 0), value.type).ins;
        value.is_aliased = false;
    }
    return value;
}

void import_before_effect(Importer *im)
{
    for (uint32_t i = 0; i < im->depth; i++)
        if (im->stack[i].is_aliased)
            im->stack[i] = import_unalias(im, im->stack[i]);
}

/* Whether a variable of this type can only hold objects of this very type. */
static bool admits_only_itself(const Type *type)
{
    if (type_is_array(type))
        return type->element_type == ELEMENT_TYPE_SZARRAY && type_is_reference(type->element) &&
               admits_only_itself(type->element);
    return type_is_sealed(type) && !type_has_variance(type);
}

Type *import_exact_class(Value value)
{
    switch (value.kind) {
    case VALUE_SCALAR: return value.type && (value.exact || admits_only_itself(value.type)) ? value.type : NULL;
    case VALUE_BOX: return type_is_nullable(value.type) ? NULL : value.type;
    case VALUE_TYPE:
    case VALUE_TYPE_OF: return known_type(KNOWN_RUNTIME_TYPE);
    default: return NULL;
    }
}
