/* vm/jit/import/intrinsics_memory.c - Unsafe, spans and strings, and the atomic operations. */
#include "vm/jit/import/arrays.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/objects.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/known.h"

enum { SUBTRACTS = 1, IN_BYTES = 2 };

static Ins *as_result(Expansion *x, Ins *pointer)
{
    return build_convert(x->im, pointer, ir_storage_type(x->signature->result->storage));
}

static bool move_pointer(Expansion *x)
{
    Importer *im = x->im;
    Ins *base = x->args[0].ins, *count = build_convert(im, x->args[1].ins, IR_WORD);
    if (x->variant & SUBTRACTS)
        count = build_unary(im, IR_NEG, IR_WORD, count, 0);
    Memory memory =
        arrays_index(im, base, 0, count, x->variant & IN_BYTES ? 1 : intrinsic_type_argument(x, 0)->value_size);
    return expand_to(x, memory_offset_pointer(im, memory));
}

static bool byte_offset(Expansion *x)
{
    return expand_to(x, build_binary(x->im, IR_SUB, IR_WORD, x->args[1].ins, x->args[0].ins, 0));
}

static bool compare_addresses(Expansion *x)
{
    Ins *other = x->signature->param_count > 1 ? x->args[1].ins : build_word(x->im, 0);
    return expand_to(x, build_compare(x->im, x->variant, x->args[0].ins, other));
}

static bool same_pointer(Expansion *x)
{
    return expand_to(x, as_result(x, x->args[0].ins));
}

static bool null_pointer(Expansion *x)
{
    return expand_to(x, ir_const(x->im->jit, IR_BYREF, 0));
}

static bool size_of(Expansion *x)
{
    return expand_to_int(x, (int32_t)intrinsic_type_argument(x, 0)->value_size);
}

static bool do_nothing(UNUSED Expansion *x)
{
    return true;
}

static Memory pointed_at(Expansion *x, uint32_t index)
{
    Memory memory = memory_indirect(x->im, x->args[index].ins);
    memory.flags |= x->variant;
    return memory;
}

static bool read_value(Expansion *x)
{
    x->result = memory_load(x->im, pointed_at(x, 0), x->signature->result);
    return true;
}

static bool write_value(Expansion *x)
{
    memory_store(x->im, pointed_at(x, 0), x->signature->params[1], x->args[1]);
    return true;
}

static bool copy_value(Expansion *x)
{
    Type *type = intrinsic_type_argument(x, 0);
    memory_store(x->im, pointed_at(x, 0), type, memory_load(x->im, pointed_at(x, 1), type));
    return true;
}

static bool block_operation(Expansion *x)
{
    memory_block(x->im, x->variant, x->args[0].ins, x->args[1].ins, x->args[2].ins);
    return true;
}

static bool unbox(Expansion *x)
{
    import_push(x->im, x->args[0]);
    objects_unbox(x->im, intrinsic_type_argument(x, 0), false);
    x->result = import_pop(x->im);
    return true;
}

/* Also BitConverter's casts. The IL throws for the types that this declines. */
static bool bit_cast(Expansion *x)
{
    Importer *im = x->im;
    Type *from = x->signature->params[0], *to = x->signature->result;
    if (from->value_size != to->value_size || !type_is_value_type(from) || !type_is_value_type(to) ||
        type_is_nullable(from) || type_is_nullable(to))
        return false;
    Ins *value = x->args[0].ins;
    IrType type = ir_storage_type(to->storage);
    if (from == to)
        x->result = x->args[0];
    else if (from->storage == STORAGE_STRUCT || to->storage == STORAGE_STRUCT)
        x->result = memory_load(im, memory_at(memory_spill(im, x->args[0], from), 0, 0), to);
    else if (type != value->type)
        x->result = scalar(build_unary(im, IR_BIT_CAST, type, value, 0));
    else
        x->result = scalar(build_narrow(im, value, to->storage));
    return true;
}

static bool data_at(Expansion *x)
{
    if (x->variant == offsetof(Array, data) && !x->method->args)
        return false; /* the overload for System.Array */
    return expand_to(x, memory_address(x->im, memory_at(x->args[0].ins, x->variant, IR_MAY_FAULT)));
}

static bool string_length(Expansion *x)
{
    Ins *string = x->args[0].ins;
    if (string->op == IR_CONST && string->value)
        return expand_to_int(x, (int32_t)((const String *)(uintptr_t)string->value)->length);
    return expand_to(x, memory_length(x->im, string));
}

static bool string_char(Expansion *x)
{
    Importer *im = x->im;
    Ins *string = x->args[0].ins;
    string_length(x);
    Ins *index = arrays_check_index(im, x->args[1].ins, x->result.ins);
    Memory memory = arrays_index(im, string, offsetof(String, chars), index, sizeof(uint16_t));
    Ins *character = memory_load_scalar(im, memory, STORAGE_U16);
    character->is_checked = true;
    return expand_to(x, character);
}

static const String *short_literal(const Ins *value)
{
    enum { MAX_LENGTH = 4 * POINTER_SIZE / sizeof(uint16_t) };
    const String *string = value->op == IR_CONST ? (const String *)(uintptr_t)value->value : NULL;
    return string && value->known_class == known_type(KNOWN_STRING) && string->length <= MAX_LENGTH ? string : NULL;
}

/* A comparison with a short literal goes a word at a time. */
static bool string_equals_literal(Expansion *x)
{
    Importer *im = x->im;
    if (!im->jit->optimizing || im->builder->dead || im->builder->block->cold ||
        x->signature->has_this + x->signature->param_count != 2 || x->signature->params[0] != known_type(KNOWN_STRING))
        return false;
    bool is_second = short_literal(x->args[1].ins);
    const String *literal = short_literal(x->args[is_second].ins);
    Ins *other = x->args[!is_second].ins;
    if (!literal)
        return false;
    if (x->signature->has_this)
        build_null_check(im, x->args[0].ins);
    Block *differs = build_new_block(im, false);
    build_branch_to(im, COND_EQ, other, ir_const(im->jit, IR_REF, 0), differs);
    build_branch_to(im, COND_NE, memory_length(im, other), build_int(im, (int32_t)literal->length), differs);
    for (uint32_t done = 0, left = literal->length * sizeof(uint16_t); left;) {
        Storage storage = left >= POINTER_SIZE ? STORAGE_POINTER : left >= sizeof(int32_t) ? STORAGE_I32 : STORAGE_U16;
        int64_t expected = 0;
        memcpy(&expected, (const uint8_t *)literal->chars + done, storage_size(storage));
        Ins *actual = memory_load_scalar(im, memory_at(other, offsetof(String, chars) + done, 0), storage);
        build_branch_to(im, COND_NE, actual, ir_const(im->jit, actual->type, expected), differs);
        done += storage_size(storage);
        left -= storage_size(storage);
    }
    Returns returns = {0};
    flow_add_return(im, &returns, scalar(build_int(im, 1)));
    build_begin(im, differs);
    flow_add_return(im, &returns, scalar(build_int(im, 0)));
    x->result = flow_join(im, &returns, x->signature->result);
    return true;
}

static bool allocate_string(Expansion *x)
{
    Type *type = known_type(KNOWN_STRING);
    x->result = import_exact(arrays_allocate(x->im, type, x->args[x->signature->param_count - 1].ins), type);
    return true;
}

/* A span is its reference, then its length. */
static bool span_length(Expansion *x)
{
    Memory length = memory_at(x->args[0].ins, POINTER_SIZE, IR_MAY_FAULT | IR_NON_NEGATIVE);
    return expand_to(x, memory_load_scalar(x->im, length, STORAGE_I32));
}

static bool span_item(Expansion *x)
{
    Importer *im = x->im;
    Type *element = x->method->owner->args->items[0];
    import_require(im, type_load_value(element, im->err));
    span_length(x);
    Ins *index = arrays_check_index(im, x->args[1].ins, x->result.ins);
    Ins *first = memory_load_scalar(im, memory_at(x->args[0].ins, 0, 0), STORAGE_BYREF);
    Ins *item = memory_offset_pointer(im, arrays_index(im, first, 0, index, element->value_size));
    if (item->op == IR_ADDRESS)
        item->is_checked = true;
    return expand_to(x, item);
}

static bool keep_alive(Expansion *x)
{
    build(x->im, IR_KEEP_ALIVE, IR_VOID, 1, &x->args[0].ins);
    return true;
}

static bool poll(Expansion *x)
{
    build(x->im, IR_POLL, IR_VOID, 0, NULL);
    return true;
}

/* The constructor of every C# iterator asks for the thread's id. */
static bool thread_id(Expansion *x)
{
    if (!x->im->jit->optimizing)
        return false;
    Memory id = memory_at(build(x->im, IR_THREAD, IR_WORD, 0, NULL), offsetof(Thread, managed_id), IR_INVARIANT);
    return expand_to(x, memory_load_scalar(x->im, id, STORAGE_I32));
}

static bool fence(Expansion *x)
{
    build(x->im, IR_FENCE, IR_VOID, 0, NULL)->fence = x->variant;
    return true;
}

static bool atomic(Expansion *x)
{
    Importer *im = x->im;
    Storage storage = x->signature->result->storage;
    if (storage == STORAGE_F32 || storage == STORAGE_F64 || storage > STORAGE_REF ||
        (x->method->args && storage != STORAGE_REF))
        return false;
    Ins *operands[3] = {memory_indirect(im, x->args[0].ins).base};
    for (uint32_t i = 1; i < x->signature->param_count; i++)
        operands[i] = x->args[i].ins;
    build_null_check(im, operands[0]);
    Ins *old = build(im, x->variant, ir_storage_type(storage), x->signature->param_count, operands);
    old->storage = (uint8_t)storage;
    old->flags = storage == STORAGE_REF ? IR_BARRIER : 0;
    x->result = import_typed(build_narrow(im, old, storage), x->signature->result);
    return true;
}

static const Intrinsic rows[] = {
    {"Unsafe", "Add", move_pointer, 0, INTRINSIC_NO_IL},
    {"Unsafe", "As", same_pointer, 0, INTRINSIC_NO_IL},
    {"Unsafe", "AddByteOffset", move_pointer, IN_BYTES, INTRINSIC_NO_IL},
    {"Unsafe", "Subtract", move_pointer, SUBTRACTS, INTRINSIC_NO_IL},
    {"Unsafe", "SubtractByteOffset", move_pointer, SUBTRACTS | IN_BYTES, INTRINSIC_NO_IL},
    {"Unsafe", "ByteOffset", byte_offset, 0, INTRINSIC_NO_IL},
    {"Unsafe", "AreSame", compare_addresses, COND_EQ, INTRINSIC_NO_IL},
    {"Unsafe", "IsNullRef", compare_addresses, COND_EQ, 0},
    {"Unsafe", "IsAddressGreaterThan", compare_addresses, COND_UGT, INTRINSIC_NO_IL},
    {"Unsafe", "IsAddressLessThan", compare_addresses, COND_ULT, INTRINSIC_NO_IL},
    {"Unsafe", "IsAddressGreaterThanOrEqualTo", compare_addresses, COND_UGE, 0},
    {"Unsafe", "IsAddressLessThanOrEqualTo", compare_addresses, COND_ULE, 0},
    {"Unsafe", "AsRef", same_pointer, 0, INTRINSIC_NO_IL},
    {"Unsafe", "AsPointer", same_pointer, 0, INTRINSIC_NO_IL},
    {"Unsafe", "NullRef", null_pointer, 0, 0},
    {"Unsafe", "SizeOf", size_of, 0, 0},
    {"Unsafe", "SkipInit", do_nothing, 0, INTRINSIC_NO_IL},
    {"Unsafe", "Read", read_value, 0, 0},
    {"Unsafe", "Write", write_value, 0, 0},
    {"Unsafe", "ReadUnaligned", read_value, IR_UNALIGNED, INTRINSIC_NO_IL},
    {"Unsafe", "WriteUnaligned", write_value, IR_UNALIGNED, INTRINSIC_NO_IL},
    {"Unsafe", "Copy", copy_value, 0, INTRINSIC_NO_IL},
    {"Unsafe", "CopyBlock", block_operation, HELPER_MOVE_BYTES, INTRINSIC_NO_IL},
    {"Unsafe", "CopyBlockUnaligned", block_operation, HELPER_MOVE_BYTES, INTRINSIC_NO_IL},
    {"Unsafe", "InitBlock", block_operation, HELPER_FILL_BYTES, INTRINSIC_NO_IL},
    {"Unsafe", "InitBlockUnaligned", block_operation, HELPER_FILL_BYTES, INTRINSIC_NO_IL},
    {"Unsafe", "Unbox", unbox, 0, INTRINSIC_NO_IL},
    {"Unsafe", "BitCast", bit_cast, 0, 0},
    {"BitConverter", "DoubleToInt64Bits", bit_cast, 0, 0},
    {"BitConverter", "DoubleToUInt64Bits", bit_cast, 0, 0},
    {"BitConverter", "Int64BitsToDouble", bit_cast, 0, 0},
    {"BitConverter", "UInt64BitsToDouble", bit_cast, 0, 0},
    {"BitConverter", "SingleToInt32Bits", bit_cast, 0, 0},
    {"BitConverter", "SingleToUInt32Bits", bit_cast, 0, 0},
    {"BitConverter", "Int32BitsToSingle", bit_cast, 0, 0},
    {"BitConverter", "UInt32BitsToSingle", bit_cast, 0, 0},
    {"MemoryMarshal", "GetArrayDataReference", data_at, offsetof(Array, data), 0},
    {"RuntimeHelpers", "GetRawData", data_at, sizeof(Object), 0},
    {"String", "get_Length", string_length, 0, 0},
    {"String", "get_Chars", string_char, 0, 0},
    {"String", "Equals", string_equals_literal, 0, 0},
    {"String", "FastAllocateString", allocate_string, 0, INTRINSIC_NO_IL},
    {"Span`1", "get_Length", span_length, 0, 0},
    {"Span`1", "get_Item", span_item, 0, 0},
    {"ReadOnlySpan`1", "get_Length", span_length, 0, 0},
    {"ReadOnlySpan`1", "get_Item", span_item, 0, 0},
    {"GC", "KeepAlive", keep_alive, 0, 0},
    {"Environment", "get_CurrentManagedThreadId", thread_id, 0, 0},
    {"Thread", "FastPollGC", poll, 0, 0},
    {"StubHelpers", "NextCallReturnAddress", null_pointer, 0, INTRINSIC_NO_IL},
    {"Volatile", "Read", read_value, IR_VOLATILE, 0},
    {"Volatile", "Write", write_value, IR_VOLATILE, 0},
    {"Volatile", "ReadBarrier", fence, FENCE_ACQUIRE, 0},
    {"Volatile", "WriteBarrier", fence, FENCE_RELEASE, 0},
    {"Interlocked", "MemoryBarrier", fence, FENCE_FULL, 0},
    {"Interlocked", "Exchange", atomic, IR_EXCHANGE, 0},
    {"Interlocked", "ExchangeObject", atomic, IR_EXCHANGE, INTRINSIC_NO_IL},
    {"Interlocked", "ExchangeAdd", atomic, IR_EXCHANGE_ADD, 0},
    {"Interlocked", "CompareExchange", atomic, IR_COMPARE_EXCHANGE, 0},
    {"Interlocked", "CompareExchangeObject", atomic, IR_COMPARE_EXCHANGE, INTRINSIC_NO_IL},
};

INTRINSIC_TABLE(memory_intrinsics, rows);
