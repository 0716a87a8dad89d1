/* vm/jit/opt/allocation.h - register allocation: lifetimes.c finds where values live, linear_scan.c gives them
 * places, and generate.c drives the back end with the result.
 *
 * A position is a point in the code, in the order of emission. Each instruction has four, listed below. A block has
 * four more at its start, where its phis and parameters are defined. A call defines its RESULTs too, and the
 * user of a fused load reads that load's operands.
 *
 *     Web       what gets registers: one SSA value, or several that have been coalesced. Its live interval
 *     Segment   a run of positions where a web is live. The gaps between segments are lifetime holes
 *     Part      a piece of a web's interval after splitting, which has one place
 *     home      a web's spill slot
 *     weight    the estimated frequency of the block that a use or a move is in */
#pragma once

#include "vm/jit/emit/emit.h"
#include "vm/jit/opt/graph.h"

enum {
    AT_GAP,    /* moves are made */
    AT_USE,    /* operands are read */
    AT_ACROSS, /* a call destroys registers, the collector runs; what moves here can only go from register to frame */
    AT_DEFINE, /* the result is written */
    POSITIONS_PER_INS,
    NO_POSITION = INT32_MAX,
};

typedef struct {
    uint32_t from, to; /* up to, not including */
} Segment;

/* Definitions count as uses, since they too are cheaper in a register. */
typedef struct {
    uint32_t position;
    Reg wanted; /* where a call or a return needs it, or NO_REG */
    float weight;
} Use;

/* A stretch of a web with one place. The web is live at `from`. */
typedef struct Part {
    struct Web *web;
    uint32_t from, to;
    Reg reg; /* NO_REG for the web's home */
    enum {
        PART_UNDECIDED,
        PART_WANTS_REGISTER, /* it follows a spilled part, and has uses ahead */
        PART_KEEPS_REGISTER, /* it begins a block that the web usually enters in a register */
        PART_STARTS_AT_HOME, /* it is spilled, whatever is free */
    } wish;
} Part;

/* A value, or several that phis join and that are never live together, so that they can share their places. */
typedef struct Web {
    uint32_t id;
    uint8_t type;
    Reg last_reg;
    struct Web *merged_into;
    struct Web *partner; /* one that a phi joins it to, but that could not be coalesced: a hint */
    VECTOR(Segment) segments;
    VECTOR(Use) uses;
    VECTOR(Part *) parts; /* like the other two, by position */

    /* The home is written either each time that the web leaves a register, or each time that it is defined, whichever
     * has the lesser weight. In the second case the home is valid wherever the web is live, and a spill is free. */
    bool has_home, stored_when_defined;
    int32_t home;
    float leaving_weight, defining_weight;
} Web;

/* A loop as the allocator sees it: the positions from the target of a backward branch to its source. */
typedef struct Cycle {
    uint32_t from, to;
    struct Cycle *outer;
} Cycle;

typedef struct {
    Block *block;
    uint32_t from, to;
    InsList live_in; /* not its phis */
    Cycle *cycle;    /* the innermost */
} BlockSpan;

typedef VECTOR(Web *) WebList;

typedef struct {
    Jit *jit;
    WebList webs;
    Web **web_by_value; /* by id; NULL for a value without uses */
    BlockSpan *spans;   /* by order */
    uint32_t span_count;
    BlockSpan **span_at;    /* by position / POSITIONS_PER_INS */
    Ins **ins_at;           /* likewise; NULL at the start of a block */
    uint32_t cold_from;     /* where the rare blocks begin */
    VECTOR(uint32_t) calls; /* the AT_ACROSS position of each */
    RegSet used;
} Allocation;

/* Takes the blocks as lay_out_blocks left them. Leaves each instruction's AT_GAP position in its `mark`. */
void lifetimes_build(Allocation *allocation);
void linear_scan(Allocation *allocation, RegSet available);
/* Lays out the blocks, allocates from the `available` registers, and emits; through the checker, if `checked`. */
struct Code *generate_code(Jit *jit, RegSet available, bool checked);

static inline Web *web_of(const Allocation *allocation, const Ins *value)
{
    return ir_floats(value) ? NULL : allocation->web_by_value[value->id];
}

static inline BlockSpan *span_of(const Allocation *allocation, const Block *block)
{
    return &allocation->spans[block->facts->order];
}

static inline bool ins_has_position(const Ins *ins)
{
    return ins->op != IR_PHI && ins->op != IR_PARAM && ins->op != IR_RESULT && !ir_is_fused(ins);
}

static inline uint32_t ins_defined_at(const Ins *ins)
{
    return ins->op == IR_PHI || ins->op == IR_PARAM ? ins->mark : ins->mark + AT_DEFINE;
}

static inline float edge_frequency(const Block *from, const Block *to)
{
    int32_t odds = block_odds(from);
    float chance = odds ? (float)(to == from->successors[0] ? odds : IR_ODDS - odds) / IR_ODDS
                        : 1 / (float)MIN(from->successor_count, 2);
    return MIN(from->facts->frequency * chance, to->facts->frequency);
}

/* The index of the first call at or after `position`. */
uint32_t allocation_call_index(const Allocation *allocation, uint32_t position);
/* The index of the first segment that ends after `position`, and of the first use at or after it. */
uint32_t web_segment_index(const Web *web, uint32_t position);
uint32_t web_use_index(const Web *web, uint32_t position);
bool web_is_live(const Web *web, uint32_t position);
/* The index of the last part that starts at or before `position`, or 0. */
uint32_t web_part_index(const Web *web, uint32_t position);

static inline Reg web_reg_at(const Web *web, uint32_t position)
{
    return web->parts.items[web_part_index(web, position)]->reg;
}

static inline Place web_place(const Web *web, Reg reg)
{
    if (reg == NO_REG)
        return (Place){.kind = PLACE_FRAME, .type = web->type, .offset = web->home};
    return (Place){.kind = PLACE_REG, .type = web->type, .reg = reg};
}

/* ---- The checker follows what generate.c emits, and aborts if an operand's place does not hold it. ---- */

typedef struct Checker Checker;

Checker *checker_new(const Allocation *allocation);
/* Assumes that the values live into the block are where their webs say. checker_edge proves it. */
void checker_begin_block(Checker *checker, const Block *block);
void checker_moves(Checker *checker, const Move *moves, uint32_t count);
void checker_instruction(Checker *checker, const Ins *ins, const Place *args, LiveSet live);
void checker_define(Checker *checker, const Ins *value, Place place);
/* `phi_operand` is the edge's index among the target's predecessors. Leaves the state as it was. */
void checker_edge(Checker *checker, const Block *to, uint32_t phi_operand, const Move *moves, uint32_t count);
