/* vm/jit/ir/ir.c - makes and links instructions, and says what they do. */
#include "vm/jit/ir/compilation.h"

#define AS_INFO(name, effects) [IR_##name] = {#name, effects},
const IrOpInfo ir_op_info[IR_OP_COUNT] = {IR_OPS(AS_INFO)};

/* Only those with one result on every target: a RESULT does not keep its call alive. */
static bool helper_is_pure(Helper helper)
{
    return helper == HELPER_REMAINDER_F64 || helper == HELPER_U64_TO_F64 || helper == HELPER_U64_TO_F32;
}

static uint32_t call_effects(const Ins *call)
{
    CallKind kind = call->call->kind;
    if (call->call->is_pure || (kind == CALL_HELPER && helper_is_pure((Helper)call->args[0]->value)))
        return IR_CALLS;
    if (kind == CALL_LEAF || (kind == CALL_HELPER && helper_is_leaf((Helper)call->args[0]->value)))
        return IR_READS | IR_WRITES | IR_CALLS;
    return call->flags & IR_PRESERVES ? IR_ANYTHING : IR_ANYTHING | IR_CALLS;
}

uint32_t ir_effects(const Ins *ins)
{
    if (ins->op == IR_CALL)
        return call_effects(ins);
    uint32_t effects = ir_op_info[ins->op].effects;
    if (ins->flags & IR_MAY_FAULT)
        effects |= IR_THROWS;
    if (ins->flags & IR_INVARIANT)
        effects &= ~(uint32_t)IR_READS;
    if (ins->flags & IR_VOLATILE)
        effects |= IR_READS | IR_WRITES;
    if (ins->flags & IR_LAZY)
        effects |= IR_ANYTHING;
    return ins->op == IR_LOAD && ins->is_opaque ? effects | IR_STAYS : effects;
}

Condition ir_negate(Condition condition, bool is_float)
{
    enum { TO_UNSIGNED = COND_ULT - COND_LT };
    if (!is_float || condition <= COND_NE)
        return condition ^ 1;
    return (condition >= COND_ULT ? condition - TO_UNSIGNED : condition + TO_UNSIGNED) ^ 1;
}

Condition ir_swap(Condition condition)
{
    static const uint8_t swapped[] = {
        [COND_EQ] = COND_EQ, [COND_NE] = COND_NE,   [COND_LT] = COND_GT,   [COND_GE] = COND_LE,   [COND_GT] = COND_LT,
        [COND_LE] = COND_GE, [COND_ULT] = COND_UGT, [COND_UGE] = COND_ULE, [COND_UGT] = COND_ULT, [COND_ULE] = COND_UGE,
    };
    return swapped[condition];
}

static const struct {
    uint8_t type, size;
} storages[] = {
    [STORAGE_VOID] = {IR_VOID, 0},
    [STORAGE_I8] = {IR_I32, 1},
    [STORAGE_U8] = {IR_I32, 1},
    [STORAGE_I16] = {IR_I32, 2},
    [STORAGE_U16] = {IR_I32, 2},
    [STORAGE_I32] = {IR_I32, 4},
    [STORAGE_I64] = {IR_I64, 8},
    [STORAGE_F32] = {IR_F32, 4},
    [STORAGE_F64] = {IR_F64, 8},
    [STORAGE_VECTOR] = {IR_V128, 16},
    [STORAGE_WIDE_VECTOR] = {IR_V256, 32},
    [STORAGE_REF] = {IR_REF, POINTER_SIZE},
    [STORAGE_BYREF] = {IR_BYREF, POINTER_SIZE},
    [STORAGE_STRUCT] = {IR_VOID, 0},
};

IrType ir_storage_type(Storage storage)
{
    return storages[storage].type;
}

uint32_t storage_size(Storage storage)
{
    return storages[storage].size;
}

Storage ir_type_storage(IrType type)
{
    _Static_assert(STORAGE_BYREF - STORAGE_I32 == IR_BYREF - IR_I32, "the two lists run in step");
    return type == IR_VOID ? STORAGE_VOID : (Storage)(type - IR_I32 + STORAGE_I32);
}

Ins *ir_new(Jit *jit, IrOp op, IrType type, uint32_t arg_count)
{
    Ins *ins = arena_alloc(&jit->arena, sizeof(Ins) + arg_count * sizeof(Ins *));
    ins->op = (uint8_t)op;
    ins->type = (uint8_t)type;
    ins->arg_count = (uint16_t)arg_count;
    ins->args = ins->own_args;
    ins->id = jit->ins_count++;
    jit->has_wide_vectors |= type == IR_V256;
    return ins;
}

Ins *ir_const(Jit *jit, IrType type, int64_t value)
{
    Ins *ins = ir_new(jit, IR_CONST, type, 0);
    ins->value = type == IR_I32 ? (int32_t)value : value;
    if (value && ir_is_gc(type))
        ins->flags = IR_NON_NULL;
    return ins;
}

Ins *ir_slot_address(Jit *jit, Slot *slot, int32_t offset)
{
    Ins *ins = ir_new(jit, IR_SLOT_ADDRESS, IR_WORD, 0);
    ins->slot = slot;
    ins->offset = offset;
    ins->flags = IR_NON_NULL;
    return ins;
}

void ir_append(Block *block, Ins *ins)
{
    ins->block = block;
    ins->previous = block->last;
    ins->next = NULL;
    *(block->last ? &block->last->next : &block->first) = ins;
    block->last = ins;
}

void ir_insert_before(Ins *position, Ins *ins)
{
    ins->block = position->block;
    ins->site = position->site;
    ins->il_offset = position->il_offset;
    ins->previous = position->previous;
    ins->next = position;
    *(position->previous ? &position->previous->next : &position->block->first) = ins;
    position->previous = ins;
}

void ir_remove(Ins *ins)
{
    *(ins->previous ? &ins->previous->next : &ins->block->first) = ins->next;
    *(ins->next ? &ins->next->previous : &ins->block->last) = ins->previous;
    ins->block = NULL;
}

Block *ir_new_block(Jit *jit, Handler *handler)
{
    Block *block = ARENA_NEW(&jit->arena, Block);
    block->id = jit->block_count++;
    block->handler = handler;
    return block;
}

Slot *ir_new_slot(Jit *jit, uint32_t size, uint32_t alignment, const ValueMap *map)
{
    Slot *slot = ARENA_NEW(&jit->arena, Slot);
    slot->id = jit->slots.count;
    slot->size = (uint32_t)align_up(size, POINTER_SIZE);
    slot->alignment = (uint8_t)MAX(alignment, POINTER_SIZE);
    slot->map = map;
    VECTOR_PUSH(&jit->arena, jit->slots, slot);
    return slot;
}

static const struct {
    uint32_t count;
    struct ValueRun run;
} one_reference = {1, {0, 1, false}}, one_byref = {1, {0, 1, true}};

Slot *ir_new_scalar_slot(Jit *jit, IrType type)
{
    const void *map = type == IR_REF ? &one_reference : type == IR_BYREF ? &one_byref : NULL;
    return ir_new_slot(jit, ir_type_bytes(type), ir_type_bytes(type), map);
}

Storage storage_of_word(const ValueMap *map, uint32_t offset)
{
    for (uint32_t i = 0; map && i < map->count; i++)
        if (offset - map->runs[i].offset < map->runs[i].words * POINTER_SIZE)
            return map->runs[i].byref ? STORAGE_BYREF : STORAGE_REF;
    return STORAGE_POINTER;
}
