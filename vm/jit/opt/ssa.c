/* vm/jit/opt/ssa.c - builds pruned SSA form, one variable at a time (after Cytron, Ferrante, Rosen, Wegman and Zadeck).
 *
 * 1. Within each block, a load that follows a store is replaced by the stored value. The other loads are
 * upward-exposed.
 * 2. From those, liveness spreads backwards, up to the blocks that store the variable.
 * 3. A phi goes in each block of the iterated dominance frontier of the stores, if the variable is live into it.
 * 4. Each exposed load, and each phi's operand, takes the nearest store or phi up the dominator tree.
 *
 * No step visits every block, so the work for a variable is bounded by the blocks that it is live in. */
#include "vm/jit/opt/ssa.h"

/* What one block does with the current variable. It is stale, and counts as all zeros, if it names another. */
typedef struct {
    const Variable *variable;
    bool live_in, queued;
    Ins *at_entry, *last_stored;
} BlockState;

typedef struct {
    Jit *jit;
    BlockList *frontiers; /* by order */
    BlockState *states;   /* by order */
    const Variable *variable;
    BlockList live, defining;
    InsList exposed_loads, phis;
} Builder;

static BlockState *state_of(const Builder *builder, const Block *block)
{
    BlockState *state = &builder->states[block->facts->order];
    if (state->variable != builder->variable)
        *state = (BlockState){.variable = builder->variable};
    return state;
}

/* A join is in the frontier of each block from a predecessor up to, but not including, the join's immediate dominator.
 */
static void find_frontiers(Builder *builder)
{
    Jit *jit = builder->jit;
    builder->frontiers = ARENA_ARRAY(&jit->scratch, BlockList, jit->blocks.count);
    FOR_EACH_BLOCK (join, jit->blocks)
        FOR_EACH_BLOCK (predecessor, join->predecessors)
            for (Block *above = predecessor; above != join->facts->dominator; above = above->facts->dominator) {
                BlockList *frontier = &builder->frontiers[above->facts->order];
                if (frontier->count && frontier->items[frontier->count - 1] == join)
                    break;
                VECTOR_PUSH(&jit->scratch, *frontier, join);
            }
}

static void note_live(Builder *builder, Block *block)
{
    BlockState *state = state_of(builder, block);
    if (!state->live_in)
        VECTOR_PUSH(&builder->jit->scratch, builder->live, block);
    state->live_in = true;
}

static void note_definition(Builder *builder, Block *block)
{
    BlockState *state = state_of(builder, block);
    if (!state->queued)
        VECTOR_PUSH(&builder->jit->scratch, builder->defining, block);
    state->queued = true;
}

static void forward_within_blocks(Builder *builder)
{
    const InsList *accesses = &builder->variable->accesses;
    for (uint32_t i = 0; i < accesses->count; i++) {
        Ins *access = accesses->items[i];
        BlockState *state = state_of(builder, access->block);
        if (access->op == IR_STORE) {
            state->last_stored = access->args[0];
            note_definition(builder, access->block);
        } else if (state->last_stored) {
            ins_replace(access, state->last_stored);
        } else {
            VECTOR_PUSH(&builder->jit->scratch, builder->exposed_loads, access);
            note_live(builder, access->block);
        }
    }
}

/* A variable that is live into the entry is uninitialized, and 0 will do. An argument on the stack, or a variable that
 * a handler reads, is loaded from its slot. */
static Ins *value_at_root(const Builder *builder, const Block *root)
{
    Jit *jit = builder->jit;
    const Variable *variable = builder->variable;
    if (!root->is_landing && !variable->slot->incoming)
        return ir_const(jit, ir_storage_type(variable->storage), 0);
    Ins *address = ir_slot_address(jit, variable->slot, 0);
    return ins_insert_load(jit, block_first_after_phis(root), variable->storage, address, variable->offset);
}

/* Returns whether the variable is live into a landing. */
static bool spread_liveness(Builder *builder)
{
    bool reaches_landing = false;
    while (builder->live.count) {
        Block *block = builder->live.items[--builder->live.count];
        if (block->predecessors.count == 0) {
            state_of(builder, block)->at_entry = value_at_root(builder, block);
            note_definition(builder, block);
            reaches_landing |= block->is_landing;
        }
        FOR_EACH_BLOCK (predecessor, block->predecessors)
            if (!state_of(builder, predecessor)->last_stored)
                note_live(builder, predecessor);
    }
    return reaches_landing;
}

static void place_phis(Builder *builder)
{
    while (builder->defining.count) {
        Block *block = builder->defining.items[--builder->defining.count];
        FOR_EACH_BLOCK (join, builder->frontiers[block->facts->order]) {
            BlockState *state = state_of(builder, join);
            if (!state->live_in || state->at_entry)
                continue;
            state->at_entry = ins_insert_phi(builder->jit, join, ir_storage_type(builder->variable->storage));
            VECTOR_PUSH(&builder->jit->scratch, builder->phis, state->at_entry);
            note_definition(builder, join);
        }
    }
}

/* Walks up the dominator tree to the nearest definition, and caches it in the blocks on the way. */
static Ins *value_at_entry(const Builder *builder, const Block *block)
{
    const Block *above = block;
    Ins *value = state_of(builder, block)->at_entry;
    while (!value) {
        above = above->facts->dominator;
        const BlockState *state = state_of(builder, above);
        value = state->last_stored ? state->last_stored : state->at_entry;
    }
    for (; block != above; block = block->facts->dominator)
        state_of(builder, block)->at_entry = value;
    return value;
}

static void promote_variable(Builder *builder)
{
    forward_within_blocks(builder);
    bool keep_stores = spread_liveness(builder);
    place_phis(builder);
    while (builder->phis.count) {
        Ins *phi = builder->phis.items[--builder->phis.count];
        for (uint32_t i = 0; i < phi->arg_count; i++) {
            const Block *predecessor = phi->block->predecessors.items[i];
            Ins *stored = state_of(builder, predecessor)->last_stored;
            phi->args[i] = stored ? stored : value_at_entry(builder, predecessor);
        }
    }
    while (builder->exposed_loads.count) {
        Ins *load = builder->exposed_loads.items[--builder->exposed_loads.count];
        ins_replace(load, value_at_entry(builder, load->block));
    }
    const InsList *accesses = &builder->variable->accesses;
    for (uint32_t i = 0; !keep_stores && i < accesses->count; i++)
        if (accesses->items[i]->op == IR_STORE)
            ir_remove(accesses->items[i]);
}

void ssa_promote(Jit *jit, VariableList variables)
{
    graph_find_dominators(jit);
    Builder builder = {.jit = jit, .states = ARENA_ARRAY(&jit->scratch, BlockState, jit->blocks.count)};
    find_frontiers(&builder);
    for (uint32_t i = 0; i < variables.count; i++) {
        builder.variable = variables.items[i];
        promote_variable(&builder);
    }
    graph_update_operands(jit);
}
