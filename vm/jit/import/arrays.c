/* vm/jit/import/arrays.c - the array instructions, and the methods of array types. */
#include "vm/jit/import/arrays.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/instructions.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

Ins *arrays_allocate(Importer *im, Type *type, Ins *length)
{
    length = build_convert(im, length, IR_WORD);
    Ins *type_address = build_type(im, type);
    if (!im->jit->optimizing)
        return import_exact(build_helper(im, HELPER_NEW_VECTOR, IR_REF, ARGS(type_address, length)), type).ins;
    Ins *array = build(im, IR_NEW_VECTOR, IR_REF, ARGS(type_address, length));
    array->size = type->shape.base_size - POINTER_SIZE;
    array->component_bytes = (uint16_t)type->shape.flags;
    return import_exact(array, type).ins;
}

void arrays_new(Importer *im)
{
    Type *type = type_vector_of(import_type(im), im->err);
    import_require(im, type);
    Ins *length = import_pop_scalar(im);
    Value array = import_exact(arrays_allocate(im, type, length), type);
    if (length->op == IR_CONST && length->value > 0 && length->value <= INT32_MAX)
        array.length = (uint32_t)length->value;
    import_push(im, array);
}

Memory arrays_index(Importer *im, Ins *base, size_t offset, Ins *index, uint32_t element_size)
{
    Memory memory = memory_at(base, offset, 0);
    if (index->op == IR_CONST && index->value >= 0 && index->value < (INT32_MAX / 2) / MAX(element_size, 1)) {
        memory.offset += (int32_t)(index->value * element_size);
    } else if (element_size && element_size <= 8 && (element_size & (element_size - 1)) == 0) {
        memory.index = index;
        memory.scale = (uint8_t)__builtin_ctz(element_size);
    } else {
        memory.index = build_binary(im, IR_MUL, IR_WORD, index, build_word(im, element_size), 0);
    }
    return memory;
}

Ins *arrays_check_index(Importer *im, Ins *index, Ins *length)
{
    if (index->type != IR_I32) {
        index = build_convert(im, index, IR_WORD);
        length = build_unsigned_word(im, length);
    }
    build_check(im, COND_UGE, index, length, ERR_INDEX_OUT_OF_RANGE);
    return build_unsigned_word(im, index);
}

static Ins *length_of(Importer *im, Value array)
{
    return array.length ? build_int(im, (int32_t)array.length) : memory_length(im, array.ins);
}

static Value pop_array(Importer *im)
{
    Value array = import_pop(im);
    if (array.kind != VALUE_SCALAR)
        import_invalid(im, "a struct stands where an array belongs");
    array.ins = build_convert(im, array.ins, IR_REF);
    return array;
}

static Ins *element_class(Importer *im, Ins *array)
{
    Memory element = memory_at(memory_object_type(im, array), offsetof(Type, element), IR_INVARIANT);
    return memory_load_scalar(im, element, STORAGE_POINTER);
}

/* The element type that the array really has, if that is known. */
static Type *exact_element(Value array)
{
    Type *type = import_exact_class(array);
    return type && type_is_array(type) ? type->element : NULL;
}

/* Nothing checks that a variable of an interface type holds such an object, so that says nothing. */
static bool fits_declared_element(Importer *im, Value array, Value value)
{
    const Type *type = array.type;
    if (!type || type->element_type != ELEMENT_TYPE_SZARRAY || !type_is_reference(type->element) || im->builder->dead)
        return false;
    return type->element == known_type(KNOWN_OBJECT) || (value.type && !type_is_interface(value.type) &&
                                                         type_can_cast(value.type, type->element, im->err) == CAST_YES);
}

/* Arrays are covariant, so a store of a reference is checked against what the array was made to hold. */
static void check_store(Importer *im, Value array, Value value)
{
    Type *element = exact_element(array);
    if ((value.ins->op == IR_CONST && !value.ins->value) || element == known_type(KNOWN_OBJECT) ||
        (element && element == value.type && !type_is_interface(element)))
        return;
    if (!im->jit->optimizing || im->builder->block->cold) {
        build_helper(im, HELPER_CHECK_ELEMENT, IR_VOID, ARGS(array.ins, value.ins));
        return;
    }
    Block *done = build_new_block(im, false), *unusual = build_new_block(im, true);
    /* An array is nearly always of its declared type, which a value that is declared as its element then fits. */
    if (!element && fits_declared_element(im, array, value)) {
        Ins *branch =
            build_branch_to(im, COND_EQ, memory_object_type(im, array.ins), build_pointer(im, array.type), done);
        branch->odds = IR_ODDS * 99 / 100;
    }
    build_branch_to(im, COND_EQ, value.ins, ir_const(im->jit, IR_REF, 0), done);
    Ins *wanted = element ? build_pointer(im, element) : element_class(im, array.ins);
    Ins *actual = memory_object_type(im, value.ins);
    build_branch_to(im, COND_EQ, wanted, actual, done);
    build_branch_to(im, COND_EQ, wanted, build_pointer(im, known_type(KNOWN_OBJECT)), done);
    Ins *cached = build_helper(im, HELPER_CACHED_CAST, IR_I32, ARGS(actual, wanted));
    build_branch_to(im, COND_LE, cached, build_int(im, 0), unusual);
    build_jump(im, done);
    build_begin(im, unusual);
    build_rare_helper(im, HELPER_CHECK_ELEMENT, IR_VOID, ARGS(array.ins, value.ins));
    build_jump(im, done);
    build_begin(im, done);
}

static void store_element(Importer *im, Value array, Memory memory, Type *type, Value value)
{
    value = import_coerce(im, value, type);
    if (type->storage == STORAGE_REF)
        check_store(im, array, value);
    memory.flags |= IR_ELEMENT | IR_BARRIER;
    memory_store(im, memory, type, value);
}

/* Anything of the type could be stored through the address, so the array must hold just that type. */
static Value element_address(Importer *im, Value array, Memory memory, Type *type)
{
    if (type->storage == STORAGE_REF && !im->prefix.readonly && exact_element(array) != type)
        build_check(im, COND_NE, element_class(im, array.ins), build_symbol(im, CELL_TYPE, type, type),
                    ERR_ARRAY_TYPE_MISMATCH);
    Ins *address = memory_address(im, memory);
    if (address->op == IR_ADDRESS)
        address->flags |= IR_ELEMENT;
    return scalar(address);
}

static Value load_element(Importer *im, Value array, Memory memory, Type *type)
{
    memory.flags |= IR_ELEMENT;
    Value value = memory_load(im, memory, type);
    if (type->storage == STORAGE_REF && array.type && type_is_array(array.type) &&
        type_is_reference(array.type->element))
        value.type = array.type->element;
    return value;
}

void arrays_access(Importer *im)
{
    Opcode op = im->cil.op;
    if (op == CIL_LDLEN) {
        Ins *length = length_of(im, pop_array(im));
        /* It is nearly always cut to 32 bits next, and the optimizer should see the same length as bounds checks do. */
        import_push(im, scalar(import_next_is(im, CIL_CONV_I4) ? length : build_unsigned_word(im, length)));
        return;
    }
    Type *type = import_operand_type(im);
    bool stores = op == CIL_STELEM || (op >= CIL_STELEM_I && op <= CIL_STELEM_REF);
    Value value = stores ? import_pop(im) : (Value){0};
    Ins *index = import_pop_scalar(im);
    Value array = pop_array(im);
    index = arrays_check_index(im, index, length_of(im, array));
    Memory memory = arrays_index(im, array.ins, offsetof(Array, data), index, type->value_size);
    memory.flags = im->prefix.memory_flags;
    if (stores)
        store_element(im, array, memory, type, value);
    else
        import_push(im, op == CIL_LDELEMA ? element_address(im, array, memory, type)
                                          : load_element(im, array, memory, type));
}

static Value construct(Importer *im, Type *type, const Value *args, uint32_t count)
{
    Ins *values = ir_slot_address(im->jit, ir_new_slot(im->jit, count * sizeof(int32_t), sizeof(int32_t), NULL), 0);
    for (uint32_t i = 0; i < count; i++)
        memory_store_scalar(im, memory_at(values, i * sizeof(int32_t), 0), STORAGE_I32, args[i].ins);
    Ins *type_address = build_type(im, type);
    Ins *array = build_helper(im, HELPER_NEW_ARRAY, IR_REF, ARGS(type_address, values, build_int(im, (int32_t)count)));
    return type->rank > 1 ? import_exact(array, type) : scalar(array);
}

static Ins *load_bound(Importer *im, Ins *array, uint32_t position, uint32_t flags)
{
    size_t offset = offsetof(Array, data) + position * sizeof(int32_t);
    return memory_load_scalar(im, memory_at(array, offset, IR_MAY_FAULT | IR_INVARIANT | flags), STORAGE_I32);
}

/* A T[*] that starts at 0 is a T[], which has no bounds before its elements. */
static Memory locate_in_rank_one(Importer *im, Ins *array, Ins *index, uint32_t element_size)
{
    Memory base_size = memory_at(memory_object_type(im, array), offsetof(Type, shape.base_size), IR_INVARIANT);
    Ins *zero = build_int(im, 0), *vector_size = build_int(im, POINTER_SIZE + offsetof(Array, data));
    Ins *bounds_bytes =
        build_binary(im, IR_SUB, IR_I32, memory_load_scalar(im, base_size, STORAGE_I32), vector_size, 0);

    /* The lower bound is the last word before the elements. A vector has something else there, which is dropped. */
    Memory last_word = memory_at(array, offsetof(Array, data) - sizeof(int32_t), 0);
    last_word.index = build_unsigned_word(im, bounds_bytes);
    Ins *lower = build_select(im, COND_EQ, bounds_bytes, zero, zero, memory_load_scalar(im, last_word, STORAGE_I32));
    index = arrays_check_index(im, build_binary(im, IR_SUB, IR_I32, index, lower, 0), memory_length(im, array));

    Memory element = memory_at(array, offsetof(Array, data), 0);
    element.index =
        build_binary(im, IR_ADD, IR_WORD, build_binary(im, IR_MUL, IR_WORD, index, build_word(im, element_size), 0),
                     last_word.index, 0);
    return element;
}

static Memory locate(Importer *im, Type *type, Ins *array, const Value *indices)
{
    uint32_t size = type->element->value_size;
    if (type->element_type == ELEMENT_TYPE_SZARRAY)
        return arrays_index(im, array, offsetof(Array, data),
                            arrays_check_index(im, indices->ins, memory_length(im, array)), size);
    if (type->rank == 1)
        return locate_in_rank_one(im, array, indices->ins, size);
    Ins *position = NULL;
    for (uint32_t i = 0; i < type->rank; i++) {
        Ins *index = build_binary(im, IR_SUB, IR_I32, indices[i].ins, load_bound(im, array, type->rank + i, 0), 0);
        Ins *length = load_bound(im, array, i, IR_NON_NEGATIVE);
        build_check(im, COND_UGE, index, length, ERR_INDEX_OUT_OF_RANGE);
        position = i ? build_binary(im, IR_ADD, IR_I32, build_binary(im, IR_MUL, IR_I32, position, length, 0), index, 0)
                     : index;
    }
    return arrays_index(im, array, type->shape.base_size - POINTER_SIZE, build_unsigned_word(im, position), size);
}

Value arrays_call(Importer *im, Method *method, const Signature *signature, Value *args)
{
    Type *type = method->owner, *element = type->element;
    import_require(im, type_lay_out(type, im->err) && type_load_value(element, im->err));
    if (method->slot == ARRAY_CONSTRUCTOR)
        return construct(im, type, args + 1, signature->param_count);
    Value array = args[0];
    Memory memory = locate(im, type, array.ins, args + 1);
    if (method->slot == ARRAY_GET)
        return load_element(im, array, memory, element);
    if (method->slot == ARRAY_ADDRESS)
        return element_address(im, array, memory, element);
    store_element(im, array, memory, element, args[signature->param_count]);
    return (Value){0};
}
