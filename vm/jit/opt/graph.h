/* vm/jit/opt/graph.h - the optimizer's view of the flow graph, and the edits that keep it whole.
 *
 * Invariants, between passes:
 * - The roots are the entry and the landings, where the unwinder enters a handler or a filter. They have no
 * predecessors.
 * - A block names each predecessor once, however many of a SWITCH's cases lead to it. A BRANCH's two targets differ.
 * - Phis lead their block, and a value's definition dominates its uses.
 * - No operand has been replaced: see ins_replace. */
#pragma once

#include "vm/jit/ir/compilation.h"

typedef VECTOR(Block *) BlockList;

/* A natural loop. A cycle with two ways in is not one, nor is one that a catch block rejoins. */
typedef struct Loop {
    Block *header;
    struct Loop *parent;
    BlockList blocks; /* in order, the header first; those of inner loops too */
    bool has_inner;
} Loop;

typedef VECTOR(Ins *) InsList;
typedef VECTOR(Loop *) LoopList;

typedef struct BlockFacts {
    uint32_t order; /* graph_order: the index in Jit.blocks */

    /* graph_find_dominators. A block that two roots reach has no dominator. */
    Block *dominator;
    uint32_t tree_index, tree_size; /* its subtree, numbered in preorder */

    Loop *loop; /* graph_find_loops: the innermost */

    /* graph_estimate_frequencies */
    float frequency; /* the entry's is 1 */
    bool rare;       /* only reached through a cold block, a landing, or on the way to a throw */

    uint32_t mark; /* any pass's scratch */
} BlockFacts;

#define FOR_EACH_BLOCK(block, list)                                                                                 \
    for (Block * block, **at_##block = (list).items, **end_##block = at_##block ? at_##block + (list).count : NULL; \
         at_##block != end_##block && (block = *at_##block, true); at_##block++)

#define FOR_EACH_PHI(phi, block) \
    for (Ins *phi = (block)->first, *next_##phi; phi->op == IR_PHI && (next_##phi = phi->next, true); phi = next_##phi)

/* ---- Analyses. Each runs the one before it, and holds until an edge is added. ---- */

/* Sorts Jit.blocks into reverse postorder, and drops those that no root reaches. */
void graph_order(Jit *jit);
void graph_find_dominators(Jit *jit);
LoopList graph_find_loops(Jit *jit); /* inner loops first */
LoopList graph_estimate_frequencies(Jit *jit);

static inline bool block_dominates(const Block *above, const Block *below)
{
    return below->facts->tree_index - above->facts->tree_index < above->facts->tree_size;
}

/* Every cycle has such an edge. */
static inline bool edge_retreats(const Block *from, const Block *to)
{
    return to->facts->order <= from->facts->order;
}

bool block_heads_cycle(const Block *block);
bool loop_contains(const Loop *loop, const Block *block);
bool loop_always_runs(const Loop *loop, const Block *block); /* on each iteration that comes round again */

static inline bool loop_defines(const Loop *loop, const Ins *value)
{
    return value->block && loop_contains(loop, value->block);
}

static inline bool loop_is_left_by(const Loop *loop, const Block *block)
{
    return block->last->op == IR_BRANCH &&
           (!loop_contains(loop, block->successors[0]) || !loop_contains(loop, block->successors[1]));
}

/* As graph_estimate_frequencies, having first given each loop a preheader: a block that only jumps to the header,
 * and is the one way in. */
LoopList graph_prepare_loops(Jit *jit);
Block *loop_preheader(const Loop *loop);

/* ---- Edges ---- */

/* Gives the importer's blocks their predecessors and facts. */
void graph_begin(Jit *jit);

/* An empty block at the end of Jit.blocks, under the same handler as `like`. */
Block *block_new(Jit *jit, const Block *like);
/* Ends an unfinished block. The caller makes it a predecessor of `target`. */
void block_end_with_jump(Jit *jit, Block *block, Block *target);
/* Turns the last instruction, a jump, into a branch, and returns that. The caller sees to the predecessors. */
Ins *block_end_with_branch(Jit *jit, Block *block, Condition condition, Ins *a, Ins *b, Block *if_so, Block *if_not);
/* Turns the last instruction into a jump to one of its targets. */
void block_keep_successor(Block *block, Block *kept);
/* Changes the successors alone. */
void block_retarget(Block *block, const Block *from, Block *to);
Ins *block_first_after_phis(const Block *block); /* and after PARAMs */

/* Where a block that ends with a SWITCH goes for `selector`, or NULL if that is not a constant. */
static inline Block *switch_target(const Block *block, const Ins *selector)
{
    return selector->op == IR_CONST ? block->successors[MIN((uint32_t)selector->value, block->successor_count - 1)]
                                    : NULL;
}

/* The IR_ODDS of its first successor, or 0. */
static inline int32_t block_odds(const Block *block)
{
    return block->last->op == IR_BRANCH ? block->last->odds : 0;
}

enum { NO_EDGE = -1 };
int32_t edge_index(const Block *from, const Block *to);
/* Adds a predecessor that gives the phis what the one at index `like` does. */
void edge_add(Jit *jit, Block *from, Block *to, int32_t like);
/* Removes a predecessor, if it is one, and its operand of each phi. */
void edge_remove(const Block *from, Block *to);
Block *edge_split(Jit *jit, Block *from, Block *to);

/* ---- Instructions ---- */

/* There are no lists of uses. A replaced value forwards to its replacement, each pass brings an instruction's operands
 * up to date as it comes to it, and graph_update_operands does the rest. */
void ins_replace(Ins *ins, Ins *replacement);
void ins_update_operands(Ins *ins);
void graph_update_operands(Jit *jit);

static inline Ins *ins_current(Ins *value)
{
    while (value->forward)
        value = value->forward;
    return value;
}

/* Leaves in each instruction's `mark` the number of its uses. */
void graph_count_uses(Jit *jit);

/* Sets each slot's `unused`. Returns whether there are new ones. */
bool graph_drop_unused_slots(Jit *jit);

/* Each inserts before `position`. `b` may be NULL. */
Ins *ins_insert(Jit *jit, Ins *position, IrOp op, IrType type, Ins *a, Ins *b);
Ins *ins_insert_with_constant(Jit *jit, Ins *position, IrOp op, Ins *a, int64_t b);
Ins *ins_insert_widened(Jit *jit, Ins *position, Ins *value, bool is_unsigned); /* an I32; any other stays as it is */
Ins *ins_insert_load(Jit *jit, Ins *position, Storage storage, Ins *base, int32_t offset);
Ins *ins_insert_store(Jit *jit, Ins *position, Storage storage, Ins *value, Ins *base, int32_t offset);
Ins *ins_insert_phi(Jit *jit, Block *block, IrType type); /* its operands are the caller's to fill */

Ins *ins_copy(Jit *jit, const Ins *ins); /* with the same operands; to be put in a block */
void ins_add_operand(Jit *jit, Ins *ins, Ins *operand);
void ins_move_before(Ins *position, Ins *ins); /* it keeps its IL position */

static inline bool ins_is_constant(const Ins *ins, int64_t value)
{
    return ins->op == IR_CONST && ins->value == value;
}

/* Equal constants and slot addresses may be separate instructions, so those are compared by content. */
bool ins_same_value(const Ins *a, const Ins *b);
bool ins_calls_helper(const Ins *ins, Helper helper);
/* Whether it converts between a reference or byref and an integer. The collector may move the object, so such an
 * instruction may be neither moved nor reused. */
bool ins_depends_on_address(const Ins *ins);

/* For LOAD, STORE and ADDRESS: which operand is the base. Any index follows it. */
static inline uint32_t memory_base_position(const Ins *ins)
{
    return ins->op == IR_STORE;
}

static inline Ins *memory_base(const Ins *ins)
{
    return ins->args[memory_base_position(ins)];
}

static inline Ins *memory_index(const Ins *ins)
{
    uint32_t position = memory_base_position(ins) + 1;
    return position < ins->arg_count ? ins->args[position] : NULL;
}

static inline uint32_t type_bits(IrType type)
{
    if (ir_is_vector(type))
        return type == IR_V128 ? 128 : 256;
    return type == IR_I32 || type == IR_F32 ? 32 : ir_is_gc(type) ? 8 * POINTER_SIZE : 64;
}

/* The optimizer's own flag, for an access whose base became an object by folding an address into it. It looks like a
 * field's, but may be an element's. */
enum { IR_FIELD_OR_ELEMENT = 1 << 15 };
