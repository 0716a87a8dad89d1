/* vm/jit/opt/short_blocks.c - moves, fills or compares bytes in line, where their number is a small constant. */
#include "vm/jit/opt/passes.h"
#include "vm/jit/opt/vectors.h"
#include "vm/types/known.h"

enum { MAX_PIECES = 8, MAX_COMPARED_PIECES = 4 };

typedef enum { NOT_A_BLOCK_CALL, MOVES_ANYTHING, MOVES_BYTES, FILLS, CLEARS, COMPARES } BlockCall;

/* Each takes an address first, and a number of bytes last. */
static BlockCall classify(const Ins *ins)
{
    if (ins->op != IR_CALL || ins->arg_count < 3 || ins->args[ins->arg_count - 1]->op != IR_CONST)
        return NOT_A_BLOCK_CALL;
    if (ins->call->kind == CALL_HELPER)
        return ins_calls_helper(ins, HELPER_MOVE_BYTES)   ? MOVES_ANYTHING
               : ins_calls_helper(ins, HELPER_FILL_BYTES) ? FILLS
                                                          : NOT_A_BLOCK_CALL;
    const Method *method = ins->call->method;
    if (!method || method->args || method->owner != CORELIB_TYPE("System", "SpanHelpers"))
        return NOT_A_BLOCK_CALL;
    if (ins->arg_count == 3)
        return string_equals(method_name(method), "ClearWithoutReferences") ? CLEARS : NOT_A_BLOCK_CALL;
    return string_equals(method_name(method), "Memmove")         ? MOVES_BYTES
           : string_equals(method_name(method), "SequenceEqual") ? COMPARES
                                                                 : NOT_A_BLOCK_CALL;
}

/* All are of one size, so the last may overlap the one before it. */
typedef struct {
    Storage storage;
    uint32_t count; /* 0 if there would be too many */
    int32_t offsets[MAX_PIECES];
} Pieces;

static Pieces cut(uint32_t size_bytes, uint32_t widest_bytes, uint32_t max_count)
{
    uint32_t room = MIN(size_bytes, widest_bytes);
    Pieces pieces = {.storage = room >= WIDE_VECTOR_BYTES  ? STORAGE_WIDE_VECTOR
                                : room >= VECTOR_BYTES     ? STORAGE_VECTOR
                                : room >= POINTER_SIZE     ? STORAGE_POINTER
                                : room >= sizeof(uint32_t) ? STORAGE_I32
                                : room >= sizeof(uint16_t) ? STORAGE_U16
                                                           : STORAGE_U8};
    uint32_t each = storage_size(pieces.storage);
    for (uint32_t offset = 0; size_bytes <= max_count * each && offset < size_bytes; offset += each)
        pieces.offsets[pieces.count++] = (int32_t)MIN(offset, size_bytes - each);
    return pieces;
}

/* Wide vectors cost a method a little at each call, so two narrow ones are preferred to its first wide one. */
static uint32_t widest_piece_bytes(const Jit *jit, uint32_t size_bytes)
{
    uint32_t widest = MAX(arch_vector_bytes(), POINTER_SIZE);
    return jit->has_wide_vectors || size_bytes >= 2 * WIDE_VECTOR_BYTES ? widest : MIN(widest, VECTOR_BYTES);
}

static Ins *load_piece(Jit *jit, Ins *call, uint32_t operand, const Pieces *pieces, uint32_t index)
{
    Ins *load = ins_insert_load(jit, call, pieces->storage, call->args[operand], pieces->offsets[index]);
    load->flags = IR_UNALIGNED | IR_MAY_FAULT;
    return load;
}

static void store_piece(Jit *jit, Ins *call, Ins *value, const Pieces *pieces, uint32_t index)
{
    ins_insert_store(jit, call, pieces->storage, value, call->args[1], pieces->offsets[index])->flags =
        IR_UNALIGNED | IR_MAY_FAULT;
}

/* Everything is read before anything is written, so the two blocks may overlap. A piece that may hold a reference is
 * opaque, so that no pass keeps it across a safepoint. */
static void move_pieces(Jit *jit, Ins *call, Pieces pieces, bool may_hold_references)
{
    Ins *values[MAX_PIECES];
    for (uint32_t i = 0; i < pieces.count; i++) {
        values[i] = load_piece(jit, call, 2, &pieces, i);
        values[i]->is_opaque = may_hold_references && storage_size(pieces.storage) >= POINTER_SIZE;
    }
    for (uint32_t i = 0; i < pieces.count; i++)
        store_piece(jit, call, values[i], &pieces, i);
    ir_remove(call);
}

static Ins *repeat_byte(Jit *jit, Ins *position, Ins *byte, IrType type)
{
    if (ir_is_vector(type))
        return vector_insert_op(jit, position, VECTOR_SPLAT, LANE_U8, type, byte, NULL);
    Ins *value = ins_insert_with_constant(jit, position, IR_AND, byte, UINT8_MAX);
    if (type == IR_I64)
        value = ins_insert(jit, position, IR_WIDEN, IR_I64, value, NULL);
    return ins_insert_with_constant(jit, position, IR_MUL, value, (int64_t)(UINT64_MAX / UINT8_MAX));
}

static void fill_pieces(Jit *jit, Ins *call, Pieces pieces, Ins *byte)
{
    Ins *value = repeat_byte(jit, call, byte, ir_storage_type(pieces.storage));
    for (uint32_t i = 0; i < pieces.count; i++)
        store_piece(jit, call, value, &pieces, i);
    ir_remove(call);
}

static void compare_pieces(Jit *jit, Ins *call, Pieces pieces)
{
    IrType type = ir_storage_type(pieces.storage);
    Ins *differences = ir_const(jit, type, 0);
    for (uint32_t i = 0; i < pieces.count; i++) {
        Ins *first = load_piece(jit, call, 1, &pieces, i), *second = load_piece(jit, call, 2, &pieces, i);
        differences =
            ins_insert(jit, call, IR_OR, type, ins_insert(jit, call, IR_XOR, type, first, second), differences);
    }
    Ins *equal = ins_insert(jit, call, IR_COMPARE, IR_I32, differences, ir_const(jit, type, 0));
    equal->condition = COND_EQ;
    ins_replace(call, equal);
}

static bool expand_call(Jit *jit, Ins *call)
{
    BlockCall kind = classify(call);
    int64_t size = kind == NOT_A_BLOCK_CALL ? 0 : call->args[call->arg_count - 1]->value;
    if (size <= 0 || size > IR_BLOCK_MAX)
        return false;
    Pieces pieces = kind == COMPARES ? cut((uint32_t)size, POINTER_SIZE, MAX_COMPARED_PIECES)
                                     : cut((uint32_t)size, widest_piece_bytes(jit, (uint32_t)size), MAX_PIECES);
    if (pieces.count == 0)
        return false;
    if (kind == COMPARES)
        compare_pieces(jit, call, pieces);
    else if (kind == FILLS || kind == CLEARS)
        fill_pieces(jit, call, pieces, kind == FILLS ? call->args[2] : ir_const(jit, IR_I32, 0));
    else
        move_pieces(jit, call, pieces, kind == MOVES_ANYTHING);
    return true;
}

bool expand_short_blocks(Jit *jit)
{
    bool changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            changed |= expand_call(jit, ins);
    if (changed)
        graph_update_operands(jit);
    return changed;
}
