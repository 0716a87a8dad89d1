/* vm/jit/opt/graph.c - edits of edges and instructions. */
#include "vm/jit/opt/graph.h"

int32_t edge_index(const Block *from, const Block *to)
{
    for (uint32_t i = 0; i < to->predecessors.count; i++)
        if (to->predecessors.items[i] == from)
            return (int32_t)i;
    return NO_EDGE;
}

void edge_add(Jit *jit, Block *from, Block *to, int32_t like)
{
    VECTOR_PUSH(&jit->arena, to->predecessors, from);
    FOR_EACH_PHI (phi, to)
        ins_add_operand(jit, phi, phi->args[like]);
}

void edge_remove(const Block *from, Block *to)
{
    int32_t index = edge_index(from, to);
    if (index == NO_EDGE)
        return;
    to->predecessors.items[index] = to->predecessors.items[--to->predecessors.count];
    FOR_EACH_PHI (phi, to)
        phi->args[index] = phi->args[--phi->arg_count];
}

Block *edge_split(Jit *jit, Block *from, Block *to)
{
    Block *between = block_new(jit, from);
    between->cold = to->cold;
    block_end_with_jump(jit, between, to);
    between->last->site = from->last->site;
    between->last->il_offset = from->last->il_offset;
    VECTOR_PUSH(&jit->arena, between->predecessors, from);
    to->predecessors.items[edge_index(from, to)] = between;
    block_retarget(from, to, between);
    return between;
}

Block *block_new(Jit *jit, const Block *like)
{
    Block *block = ir_new_block(jit, like->handler);
    block->in_filter = like->in_filter;
    block->facts = ARENA_NEW(&jit->arena, BlockFacts);
    VECTOR_PUSH(&jit->arena, jit->blocks, block);
    return block;
}

void block_end_with_jump(Jit *jit, Block *block, Block *target)
{
    ir_append(block, ir_new(jit, IR_JUMP, IR_VOID, 0));
    block->successors = ARENA_NEW(&jit->arena, Block *);
    block->successors[0] = target;
    block->successor_count = 1;
}

Ins *block_end_with_branch(Jit *jit, Block *block, Condition condition, Ins *a, Ins *b, Block *if_so, Block *if_not)
{
    Ins *branch = ins_insert(jit, block->last, IR_BRANCH, IR_VOID, a, b);
    branch->condition = (uint8_t)condition;
    ir_remove(block->last);
    block->successor_count = 2;
    block->successors = ARENA_ARRAY(&jit->arena, Block *, 2);
    block->successors[0] = if_so;
    block->successors[1] = if_not;
    return branch;
}

void block_keep_successor(Block *block, Block *kept)
{
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (block->successors[i] != kept)
            edge_remove(block, block->successors[i]);
    block->successors[0] = kept;
    block->successor_count = 1;
    block->last->op = IR_JUMP;
    block->last->arg_count = 0;
    block->last->odds = 0;
}

void block_retarget(Block *block, const Block *from, Block *to)
{
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (block->successors[i] == from)
            block->successors[i] = to;
}

Ins *block_first_after_phis(const Block *block)
{
    Ins *ins = block->first;
    while (ins->op == IR_PHI || ins->op == IR_PARAM)
        ins = ins->next;
    return ins;
}

void graph_begin(Jit *jit)
{
    FOR_EACH_BLOCK (block, jit->blocks) {
        block->facts = ARENA_NEW(&jit->arena, BlockFacts);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            Block *successor = block->successors[i];
            uint32_t count = successor->predecessors.count;
            if (count == 0 || successor->predecessors.items[count - 1] != block)
                VECTOR_PUSH(&jit->arena, successor->predecessors, block);
        }
        if (block->last->op == IR_BRANCH && block->successors[0] == block->successors[1])
            block_keep_successor(block, block->successors[0]);
    }
    ASSERT(jit->blocks.items[0]->predecessors.count == 0);
    graph_order(jit);
}

void ins_replace(Ins *ins, Ins *replacement)
{
    ins->forward = replacement;
    ir_remove(ins);
}

void ins_update_operands(Ins *ins)
{
    for (uint32_t i = 0; i < ins->arg_count; i++)
        ins->args[i] = ins_current(ins->args[i]);
}

void graph_update_operands(Jit *jit)
{
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            ins_update_operands(ins);
}

void graph_count_uses(Jit *jit)
{
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            ins->mark = 0;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            for (uint32_t i = 0; i < ins->arg_count; i++)
                ins->args[i]->mark++;
}

bool graph_drop_unused_slots(Jit *jit)
{
    bool *used = ARENA_ARRAY(&jit->scratch, bool, jit->slots.count), changed = false;
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            for (uint32_t i = 0; i < ins->arg_count; i++)
                if (ins->args[i]->op == IR_SLOT_ADDRESS)
                    used[ins->args[i]->slot->id] = true;
    for (uint32_t i = 0; i < jit->handlers.count; i++)
        if (jit->handlers.items[i]->state)
            used[jit->handlers.items[i]->state->id] = true;
    for (uint32_t i = 0; i < jit->slots.count; i++) {
        changed |= !used[i] && !jit->slots.items[i]->unused;
        jit->slots.items[i]->unused = !used[i];
    }
    return changed;
}

Ins *ins_insert(Jit *jit, Ins *position, IrOp op, IrType type, Ins *a, Ins *b)
{
    Ins *ins = ir_new(jit, op, type, b ? 2 : 1);
    ins->args[0] = a;
    if (b)
        ins->args[1] = b;
    ir_insert_before(position, ins);
    return ins;
}

Ins *ins_insert_with_constant(Jit *jit, Ins *position, IrOp op, Ins *a, int64_t b)
{
    bool is_shift = op >= IR_SHL && op <= IR_ROTATE_LEFT;
    return ins_insert(jit, position, op, a->type, a, ir_const(jit, is_shift ? IR_I32 : a->type, b));
}

Ins *ins_insert_widened(Jit *jit, Ins *position, Ins *value, bool is_unsigned)
{
    if (value->type != IR_I32)
        return value;
    Ins *wide = ins_insert(jit, position, IR_WIDEN, IR_I64, value, NULL);
    wide->flags = is_unsigned ? IR_UNSIGNED : 0;
    return wide;
}

Ins *ins_insert_load(Jit *jit, Ins *position, Storage storage, Ins *base, int32_t offset)
{
    Ins *load = ins_insert(jit, position, IR_LOAD, ir_storage_type(storage), base, NULL);
    load->storage = storage;
    load->offset = offset;
    return load;
}

Ins *ins_insert_store(Jit *jit, Ins *position, Storage storage, Ins *value, Ins *base, int32_t offset)
{
    Ins *store = ins_insert(jit, position, IR_STORE, IR_VOID, value, base);
    store->storage = storage;
    store->offset = offset;
    return store;
}

Ins *ins_insert_phi(Jit *jit, Block *block, IrType type)
{
    /* The limit is checked only here. Everything else grows in proportion to the IL, or within a budget, but the number
     * of phis can grow with its square. This holds them to some tens of MB. */
    enum { MAX_INSTRUCTIONS = 300000 };
    if (block->predecessors.count > UINT16_MAX || jit->ins_count > MAX_INSTRUCTIONS)
        jit_fail(jit, ERR_NOT_SUPPORTED, "too large");
    Ins *phi = ir_new(jit, IR_PHI, type, block->predecessors.count);
    ir_insert_before(block->first, phi);
    return phi;
}

Ins *ins_copy(Jit *jit, const Ins *ins)
{
    Ins *copy = ir_new(jit, ins->op, ins->type, ins->arg_count);
    uint32_t id = copy->id;
    *copy = *ins;
    copy->id = id;
    copy->forward = NULL;
    copy->args = memcpy(copy->own_args, ins->args, ins->arg_count * sizeof(Ins *));
    return copy;
}

void ins_add_operand(Jit *jit, Ins *ins, Ins *operand)
{
    if (ins->arg_count == UINT16_MAX)
        jit_fail(jit, ERR_NOT_SUPPORTED, "too large");
    /* Once the operands are in an array of their own, its capacity is the next power of two. */
    uint32_t count = ins->arg_count;
    if (ins->args == ins->own_args || (count & (count - 1)) == 0) {
        Ins **args = ARENA_ARRAY(&jit->arena, Ins *, count ? 2U << (31 - __builtin_clz(count)) : 1);
        ins->args = memcpy(args, ins->args, count * sizeof(Ins *));
    }
    ins->args[ins->arg_count++] = operand;
}

void ins_move_before(Ins *position, Ins *ins)
{
    InlineSite *site = ins->site;
    uint32_t il_offset = ins->il_offset;
    ir_remove(ins);
    ir_insert_before(position, ins);
    ins->site = site;
    ins->il_offset = il_offset;
}

bool ins_same_value(const Ins *a, const Ins *b)
{
    if (a == b)
        return true;
    if (!ir_floats(a) || a->op != b->op)
        return false;
    if (a->op == IR_SLOT_ADDRESS)
        return a->slot == b->slot && a->offset == b->offset;
    return a->value == b->value && a->type == b->type;
}

bool ins_calls_helper(const Ins *ins, Helper helper)
{
    return ins->op == IR_CALL && ins->call->kind == CALL_HELPER && ins->args[0]->value == helper;
}

bool ins_depends_on_address(const Ins *ins)
{
    if (ins->op < IR_ADD || ins->op > IR_ADDRESS || ins->op == IR_COMPARE)
        return false;
    bool from_heap = false;
    for (uint32_t i = ins->op == IR_SELECT ? 2 : 0; i < ins->arg_count; i++)
        from_heap |= ir_is_gc(ins->args[i]->type);
    return from_heap != ir_is_gc(ins->type);
}
