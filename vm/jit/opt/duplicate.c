/* vm/jit/opt/duplicate.c - copies blocks, and repairs SSA form.
 *
 * After copying, a value has several definitions: the original and its copies, which form a Family. The repair treats
 * each family as a variable. It stores every member to an imaginary slot, loads that slot at each use in another block,
 * and lets ssa.c replace those accesses with phis. */
#include "vm/jit/opt/duplicate.h"

#include "vm/jit/opt/ssa.h"

uint32_t duplication_cost(const Block *block)
{
    uint32_t cost = 0;
    FOR_EACH_INS (ins, block)
        if (ins->op == IR_CALL || ins->op == IR_TAIL_CALL || ins->op == IR_DEOPTIMIZE)
            cost += 2 + ins->arg_count;
        else if (ins->op == IR_SWITCH)
            cost += 2 + block->successor_count / 2;
        else if (ins->op == IR_NEW_OBJECT || ins->op == IR_NEW_VECTOR || ins->op == IR_ALLOCA)
            cost += 8;
        else
            cost += ins->op != IR_PHI && ins->op != IR_JUMP;
    return cost;
}

uint32_t duplication_cost_of_loop(const Loop *loop)
{
    uint32_t cost = 0;
    FOR_EACH_BLOCK (block, loop->blocks)
        cost += duplication_cost(block);
    return cost;
}

void duplication_add_copy(Duplication *duplication, Ins *original, Ins *copy)
{
    VECTOR_PUSH(&duplication->jit->scratch, duplication->originals, original);
    VECTOR_PUSH(&duplication->jit->scratch, duplication->copies, copy);
    duplication->has_copied = true;
}

/* While a region is copied, each of its instructions forwards to its copy. */
static void copy_instructions(Duplication *duplication, const Block *block, Block *copy)
{
    Jit *jit = duplication->jit;
    FOR_EACH_INS (ins, block) {
        Ins *twin = ins_copy(jit, ins);
        ir_append(copy, twin);
        ins->forward = twin;
        if (ins->type != IR_VOID)
            duplication_add_copy(duplication, ins, twin);
    }
}

static Block *copy_of(const Block *block)
{
    return block->last->forward ? block->last->forward->block : NULL;
}

static void link_copy(Jit *jit, const Block *block, const Block *head)
{
    Block *copy = copy_of(block);
    FOR_EACH_INS (ins, copy)
        if (block != head || ins->op != IR_PHI)
            ins_update_operands(ins);
    if (block != head)
        FOR_EACH_BLOCK (predecessor, block->predecessors)
            VECTOR_PUSH(&jit->arena, copy->predecessors, copy_of(predecessor));

    copy->successor_count = block->successor_count;
    copy->successors = ARENA_ARRAY(&jit->arena, Block *, block->successor_count);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        Block *successor = block->successors[i];
        bool stays_inside = successor != head && copy_of(successor);
        copy->successors[i] = stays_inside ? copy_of(successor) : successor;
        if (stays_inside || edge_index(copy, successor) != NO_EDGE)
            continue;
        edge_add(jit, copy, successor, edge_index(block, successor));
        FOR_EACH_PHI (phi, successor)
            phi->args[phi->arg_count - 1] = ins_current(phi->args[phi->arg_count - 1]);
    }
}

Block **duplicate_region(Duplication *duplication, BlockList region, Block *from)
{
    Jit *jit = duplication->jit;
    Block *head = region.items[0], **copies = ARENA_ARRAY(&jit->scratch, Block *, region.count);
    for (uint32_t i = 0; i < region.count; i++) {
        copies[i] = block_new(jit, region.items[i]);
        copies[i]->cold = region.items[i]->cold;
        copy_instructions(duplication, region.items[i], copies[i]);
    }
    /* The copied head keeps its phis, with one operand each. Phis read their operands in parallel, and replacing them
     * one at a time would be wrong where one phi is an operand of another. */
    int32_t edge = edge_index(from, head);
    FOR_EACH_PHI (phi, copies[0]) {
        phi->args[0] = phi->args[edge];
        phi->arg_count = 1;
    }
    FOR_EACH_BLOCK (block, region)
        link_copy(jit, block, head);
    FOR_EACH_BLOCK (block, region)
        FOR_EACH_INS (ins, block)
            ins->forward = NULL;

    duplication->has_copied = true;
    edge_remove(from, head);
    block_retarget(from, head, copies[0]);
    VECTOR_PUSH(&jit->arena, copies[0]->predecessors, from);
    return copies;
}

void duplicate_loop(Duplication *duplication, const Loop *loop, Block *from)
{
    Jit *jit = duplication->jit;
    Block *header = loop->header, **copies = duplicate_region(duplication, loop->blocks, from);
    for (uint32_t i = 0; i < loop->blocks.count; i++) {
        int32_t edge = edge_index(copies[i], header);
        if (edge == NO_EDGE)
            continue;
        VECTOR_PUSH(&jit->arena, copies[0]->predecessors, copies[i]);
        Ins *twin = copies[0]->first;
        FOR_EACH_PHI (phi, header) {
            ins_add_operand(jit, twin, phi->args[edge]);
            twin = twin->next;
        }
        edge_remove(copies[i], header);
        block_retarget(copies[i], header, copies[0]);
    }
}

typedef struct {
    Variable variable;
    bool is_needed; /* a member is used outside its own block */
} Family;

typedef struct {
    Jit *jit;
    Family **families; /* by id */
    uint32_t id_limit;
    Ins *address; /* of a slot that never gets a place, since every access to it goes */
    VariableList variables;
} Repair;

static Family *family_of(const Repair *repair, const Ins *value)
{
    return value->id < repair->id_limit ? repair->families[value->id] : NULL;
}

static void find_needed_families(Repair *repair)
{
    FOR_EACH_BLOCK (block, repair->jit->blocks)
        FOR_EACH_INS (ins, block)
            for (uint32_t i = 0; i < ins->arg_count; i++) {
                Family *family = family_of(repair, ins->args[i]);
                const Block *user = ins->op == IR_PHI ? block->predecessors.items[i] : block;
                if (!family || family->is_needed || ins->args[i]->block == user)
                    continue;
                family->is_needed = true;
                VECTOR_PUSH(&repair->jit->scratch, repair->variables, &family->variable);
            }
}

static void load_if_foreign(const Repair *repair, Ins **operand, Ins *position)
{
    Family *family = family_of(repair, *operand);
    if (!family || (*operand)->block == position->block)
        return;
    *operand = ins_insert_load(repair->jit, position, family->variable.storage, repair->address, 0);
    VECTOR_PUSH(&repair->jit->scratch, family->variable.accesses, *operand);
}

static void store_if_needed(const Repair *repair, Ins *value)
{
    Family *family = family_of(repair, value);
    if (!family || !family->is_needed)
        return;
    Ins *position = value->next;
    while (position->op == IR_PHI || position->op == IR_RESULT)
        position = position->next;
    Ins *store = ins_insert_store(repair->jit, position, family->variable.storage, value, repair->address, 0);
    VECTOR_PUSH(&repair->jit->scratch, family->variable.accesses, store);
}

static void repair_block(const Repair *repair, Block *block)
{
    FOR_EACH_INS (ins, block) {
        for (uint32_t i = 0; ins->op != IR_PHI && i < ins->arg_count; i++)
            load_if_foreign(repair, &ins->args[i], ins);
        store_if_needed(repair, ins);
    }
    for (uint32_t i = 0; i < block->successor_count; i++)
        FOR_EACH_PHI (phi, block->successors[i])
            load_if_foreign(repair, &phi->args[edge_index(block, phi->block)], block->last);
}

bool duplication_finish(Duplication *duplication)
{
    Jit *jit = duplication->jit;
    if (!duplication->has_copied)
        return false;
    graph_order(jit);
    Slot *nowhere = ARENA_NEW(&jit->arena, Slot);
    Repair repair = {.jit = jit, .address = ir_slot_address(jit, nowhere, 0), .id_limit = jit->ins_count};
    repair.families = ARENA_ARRAY(&jit->scratch, Family *, repair.id_limit);
    for (uint32_t i = 0; i < duplication->copies.count; i++) {
        const Ins *original = duplication->originals.items[i];
        Family **family = &repair.families[original->id];
        if (!*family) {
            *family = ARENA_NEW(&jit->scratch, Family);
            (*family)->variable = (Variable){.slot = nowhere, .storage = ir_type_storage(original->type)};
        }
        repair.families[duplication->copies.items[i]->id] = *family;
    }
    find_needed_families(&repair);
    if (repair.variables.count) {
        FOR_EACH_BLOCK (block, jit->blocks)
            repair_block(&repair, block);
        ssa_promote(jit, repair.variables);
    }
    return true;
}
