/* vm/jit/opt/short_blocks.c - moves or compares a few bytes in line, where their number turns out to be a constant. */
#include "vm/jit/opt/passes.h"
#include "vm/types/known.h"

enum { MAX_PIECES = 4 };

typedef enum { NOT_A_BLOCK_CALL, MOVES_ANYTHING, MOVES_BYTES, COMPARES } BlockCall;

/* Each takes two addresses and a number of bytes. */
static BlockCall classify(const Ins *ins)
{
    if (ins->op != IR_CALL || ins->arg_count != 4 || ins->args[3]->op != IR_CONST || ins->args[3]->value <= 0)
        return NOT_A_BLOCK_CALL;
    if (ins_calls_helper(ins, HELPER_MOVE_BYTES))
        return MOVES_ANYTHING;
    const Method *method = ins->call->method;
    if (!method || method->args || method->owner != CORELIB_TYPE("System", "SpanHelpers"))
        return NOT_A_BLOCK_CALL;
    return string_equals(method_name(method), "Memmove")         ? MOVES_BYTES
           : string_equals(method_name(method), "SequenceEqual") ? COMPARES
                                                                 : NOT_A_BLOCK_CALL;
}

/* All are of one size, so the last may overlap the one before it. */
typedef struct {
    Storage storage;
    uint32_t count;
    int32_t offsets[MAX_PIECES];
} Pieces;

static Pieces cut(uint32_t size_bytes)
{
    Pieces pieces = {.storage = size_bytes >= POINTER_SIZE       ? STORAGE_POINTER
                                : size_bytes >= sizeof(uint32_t) ? STORAGE_I32
                                : size_bytes >= sizeof(uint16_t) ? STORAGE_U16
                                                                 : STORAGE_U8};
    uint32_t each = storage_size(pieces.storage);
    for (uint32_t offset = 0; offset < size_bytes; offset += each)
        pieces.offsets[pieces.count++] = (int32_t)MIN(offset, size_bytes - each);
    return pieces;
}

static Ins *load_piece(Jit *jit, Ins *call, uint32_t operand, const Pieces *pieces, uint32_t index)
{
    Ins *load = ins_insert_load(jit, call, pieces->storage, call->args[operand], pieces->offsets[index]);
    load->flags = IR_UNALIGNED | IR_MAY_FAULT;
    return load;
}

/* Everything is read before anything is written, so the two blocks may overlap. */
static void move_pieces(Jit *jit, Ins *call, Pieces pieces)
{
    Ins *values[MAX_PIECES];
    for (uint32_t i = 0; i < pieces.count; i++)
        values[i] = load_piece(jit, call, 2, &pieces, i);
    for (uint32_t i = 0; i < pieces.count; i++)
        ins_insert_store(jit, call, pieces.storage, values[i], call->args[1], pieces.offsets[i])->flags =
            IR_UNALIGNED | IR_MAY_FAULT;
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
    if (kind == NOT_A_BLOCK_CALL || call->args[3]->value > (int64_t)MAX_PIECES * POINTER_SIZE)
        return false;
    uint32_t size_bytes = (uint32_t)call->args[3]->value;
    /* A reference must not become an integer, which other passes might keep across a safepoint. */
    if (kind == MOVES_ANYTHING && size_bytes >= POINTER_SIZE)
        return false;
    (kind == COMPARES ? compare_pieces : move_pieces)(jit, call, cut(size_bytes));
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
