/* vm/jit/opt/lifetimes.c - numbers the instructions, finds where each value is live, and coalesces phis into webs.
 *
 * Liveness needs no data-flow iteration in SSA form: from each use, a walk back through the predecessors marks the
 * value live into every block until it meets the definition. One backward pass over the blocks then turns that into
 * segments. Last, each phi is merged with those of its operands whose segments do not overlap its own, the most
 * frequent edge first, which removes the move on that edge. */
#include <stdlib.h>

#include "vm/jit/opt/allocation.h"

/* The index of the first of `count` items for which `is_before`, a test of item `i`, is false. */
#define PARTITION_POINT(count, i, is_before) \
    __extension__({                          \
        uint32_t low_ = 0, high_ = (count);  \
        while (low_ < high_) {               \
            uint32_t i = (low_ + high_) / 2; \
            if (is_before)                   \
                low_ = i + 1;                \
            else                             \
                high_ = i;                   \
        }                                    \
        low_;                                \
    })

uint32_t web_segment_index(const Web *web, uint32_t position)
{
    return PARTITION_POINT(web->segments.count, i, web->segments.items[i].to <= position);
}

uint32_t web_use_index(const Web *web, uint32_t position)
{
    return PARTITION_POINT(web->uses.count, i, web->uses.items[i].position < position);
}

uint32_t web_part_index(const Web *web, uint32_t position)
{
    return PARTITION_POINT(web->parts.count - 1, i, web->parts.items[i + 1]->from <= position);
}

uint32_t allocation_call_index(const Allocation *allocation, uint32_t position)
{
    return PARTITION_POINT(allocation->calls.count, i, allocation->calls.items[i] < position);
}

bool web_is_live(const Web *web, uint32_t position)
{
    uint32_t index = web_segment_index(web, position);
    return index < web->segments.count && web->segments.items[index].from <= position;
}

/* ---- Positions ---- */

static void number_instructions(Allocation *allocation)
{
    Jit *jit = allocation->jit;
    allocation->span_count = jit->blocks.count;
    allocation->spans = ARENA_ARRAY(&jit->arena, BlockSpan, jit->blocks.count);
    allocation->cold_from = NO_POSITION;
    uint32_t next = 0;
    FOR_EACH_BLOCK (block, jit->blocks) {
        BlockSpan *span = span_of(allocation, block);
        *span = (BlockSpan){.block = block, .from = next};
        if (block->cold)
            allocation->cold_from = MIN(allocation->cold_from, next);
        FOR_EACH_INS (ins, block) {
            if (ins_has_position(ins))
                next += POSITIONS_PER_INS;
            ins->mark = next;
            if (ins->op == IR_CALL && ir_effects(ins) & IR_CALLS)
                VECTOR_PUSH(&jit->arena, allocation->calls, next + AT_ACROSS);
        }
        span->to = next += POSITIONS_PER_INS;
    }
    allocation->span_at = ARENA_ARRAY(&jit->arena, BlockSpan *, next / POSITIONS_PER_INS);
    allocation->ins_at = ARENA_ARRAY(&jit->arena, Ins *, next / POSITIONS_PER_INS);
    FOR_EACH_BLOCK (block, jit->blocks) {
        BlockSpan *span = span_of(allocation, block);
        allocation->span_at[span->from / POSITIONS_PER_INS] = span;
        FOR_EACH_INS (ins, block)
            if (ins_has_position(ins)) {
                allocation->span_at[ins->mark / POSITIONS_PER_INS] = span;
                allocation->ins_at[ins->mark / POSITIONS_PER_INS] = ins;
            }
    }
}

static void find_cycles(Allocation *allocation)
{
    Cycle *open = NULL;
    for (BlockSpan *span = allocation->spans; span < allocation->spans + allocation->span_count; span++) {
        while (open && open->to <= span->from)
            open = open->outer;
        uint32_t end = 0;
        FOR_EACH_BLOCK (source, span->block->predecessors)
            if (source->cold == span->block->cold && edge_retreats(source, span->block))
                end = MAX(end, span_of(allocation, source)->to);
        if (end) {
            for (Cycle *outer = open; outer; outer = outer->outer)
                outer->to = MAX(outer->to, end);
            Cycle *cycle = ARENA_NEW(&allocation->jit->arena, Cycle);
            *cycle = (Cycle){span->from, end, open};
            open = cycle;
        }
        span->cycle = open;
    }
}

/* ---- Liveness: from each use, back to the definition ---- */

typedef struct Need {
    Block *block; /* the value is live into it */
    struct Need *next;
} Need;

static void add_need(Jit *jit, Need **needs, const Ins *value, Block *block)
{
    if (ir_floats(value) || value->block == block || (needs[value->id] && needs[value->id]->block == block))
        return;
    Need *need = ARENA_NEW(&jit->arena, Need);
    *need = (Need){block, needs[value->id]};
    needs[value->id] = need;
}

static void note_live_in(Allocation *allocation, Ins *value, Block *block, BlockList *pending)
{
    InsList *live_in = &span_of(allocation, block)->live_in;
    if (block == value->block || (live_in->count && live_in->items[live_in->count - 1] == value))
        return;
    VECTOR_PUSH(&allocation->jit->arena, *live_in, value);
    VECTOR_PUSH(&allocation->jit->arena, *pending, block);
}

static void find_live_in(Allocation *allocation)
{
    Jit *jit = allocation->jit;
    Need **needs = ARENA_ARRAY(&jit->arena, Need *, jit->ins_count);
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            for (uint32_t i = 0; i < ins->arg_count; i++)
                add_need(jit, needs, ins->args[i], ins->op == IR_PHI ? block->predecessors.items[i] : block);

    BlockList pending = {0};
    FOR_EACH_BLOCK (home, jit->blocks)
        FOR_EACH_INS (value, home) {
            for (const Need *need = needs[value->id]; need; need = need->next)
                note_live_in(allocation, value, need->block, &pending);
            while (pending.count) {
                const Block *block = pending.items[--pending.count];
                if (block->predecessors.count == 0)
                    jit_fail(jit, ERR_NOT_SUPPORTED, "a value is live into a handler");
                FOR_EACH_BLOCK (predecessor, block->predecessors)
                    note_live_in(allocation, value, predecessor, &pending);
            }
        }
}

/* ---- Segments and uses, gathered from the last position to the first ---- */

static Web *web_for(Allocation *allocation, const Ins *value)
{
    Web **web = &allocation->web_by_value[value->id];
    if (*web)
        return *web;
    /* Most values have one segment and few uses. */
    struct {
        Web web;
        Segment segments[1];
        Use uses[3];
    } *fresh = arena_alloc(&allocation->jit->arena, sizeof *fresh);
    *web = &fresh->web;
    fresh->web = (Web){.id = allocation->webs.count,
                       .type = value->type,
                       .last_reg = NO_REG,
                       .segments = {fresh->segments, 0, COUNT_OF(fresh->segments)},
                       .uses = {fresh->uses, 0, COUNT_OF(fresh->uses)}};
    VECTOR_PUSH(&allocation->jit->arena, allocation->webs, *web);
    return *web;
}

static Web *extend(Allocation *allocation, const Ins *value, uint32_t from, uint32_t to)
{
    Web *web = web_for(allocation, value);
    Segment *latest = web->segments.count ? &web->segments.items[web->segments.count - 1] : NULL;
    if (latest && latest->from <= to)
        latest->from = from;
    else
        VECTOR_PUSH(&allocation->jit->arena, web->segments, (Segment){from, to});
    return web;
}

static Reg wanted_reg(const Jit *jit, const Ins *user, uint32_t operand)
{
    if (user->op == IR_RETURN)
        return jit->layout->result.parts[operand].reg;
    bool is_call = user->op == IR_TAIL_CALL || (user->op == IR_CALL && !(user->flags & IR_PRESERVES));
    return is_call && operand > 0 ? user->call->args[operand - 1].reg : NO_REG;
}

static void extend_live_out(Allocation *allocation, const BlockSpan *span)
{
    Block *block = span->block;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        Block *successor = block->successors[i];
        const InsList *live_in = &span_of(allocation, successor)->live_in;
        for (uint32_t k = 0; k < live_in->count; k++)
            extend(allocation, live_in->items[k], span->from, span->to);
        int32_t edge = successor->first->op == IR_PHI ? edge_index(block, successor) : NO_EDGE;
        FOR_EACH_PHI (phi, successor)
            if (!ir_floats(phi->args[edge]))
                extend(allocation, phi->args[edge], span->from, span->to);
    }
}

static void gather_block(Allocation *allocation, const BlockSpan *span)
{
    Arena *arena = &allocation->jit->arena;
    float weight = span->block->facts->frequency;
    extend_live_out(allocation, span);
    for (const Ins *ins = span->block->last; ins; ins = ins->previous) {
        Web *defined = web_of(allocation, ins);
        uint32_t start = ins_defined_at(ins);
        if (defined) {
            defined->segments.items[defined->segments.count - 1].from = start;
            if (ins->op != IR_PHI) {
                VECTOR_PUSH(arena, defined->uses, (Use){start, NO_REG, weight});
                defined->defining_weight = weight;
            }
        }
        uint32_t position = ir_is_fused(ins) ? ins->next->mark : ins->mark;
        for (uint32_t i = 0; ins->op != IR_PHI && i < ins->arg_count; i++) {
            if (ir_floats(ins->args[i]) || ir_is_fused(ins->args[i]))
                continue;
            Web *web = extend(allocation, ins->args[i], span->from, position + AT_ACROSS);
            VECTOR_PUSH(arena, web->uses, (Use){position + AT_USE, wanted_reg(allocation->jit, ins, i), weight});
        }
    }
}

#define REVERSE(vector)                                                   \
    for (uint32_t i_ = 0, k_ = (vector).count; i_ + 1 < k_; i_++, k_--) { \
        __auto_type item_ = (vector).items[i_];                           \
        (vector).items[i_] = (vector).items[k_ - 1];                      \
        (vector).items[k_ - 1] = item_;                                   \
    }

/* ---- Webs ---- */

static Web *representative(Web *web)
{
    Web *root = web;
    while (root->merged_into)
        root = root->merged_into;
    if (web != root)
        web->merged_into = root;
    return root;
}

static bool overlap(const Web *few, const Web *many)
{
    for (uint32_t i = 0; i < few->segments.count; i++) {
        uint32_t k = web_segment_index(many, few->segments.items[i].from);
        if (k < many->segments.count && many->segments.items[k].from < few->segments.items[i].to)
            return true;
    }
    return false;
}

/* Adds the items of one sorted vector to another, from the back. */
#define MERGE(arena, into, other, key)                                                              \
    do {                                                                                            \
        uint32_t old_ = (into).count, left_ = (other).count;                                        \
        for (uint32_t i_ = 0; i_ < left_; i_++)                                                     \
            VECTOR_PUSH(arena, into, (other).items[i_]);                                            \
        for (uint32_t to_ = (into).count; left_;)                                                   \
            (into).items[--to_] = old_ && (into).items[old_ - 1].key > (other).items[left_ - 1].key \
                                      ? (into).items[--old_]                                        \
                                      : (other).items[--left_];                                     \
    } while (0)

static void join_webs(Arena *arena, Web *a, Web *b)
{
    Web *many = a->segments.count >= b->segments.count ? a : b, *few = many == a ? b : a;
    if (a->type != b->type || overlap(few, many)) {
        a->partner = a->partner ?: b;
        b->partner = b->partner ?: a;
        return;
    }
    MERGE(arena, many->segments, few->segments, from);
    MERGE(arena, many->uses, few->uses, position);
    many->defining_weight += few->defining_weight;
    many->partner = many->partner ?: few->partner;
    few->merged_into = many;
}

typedef struct {
    Web *phi, *operand;
    float weight;
    uint32_t serial;
} Join;

static int heavier_first(const void *left, const void *right)
{
    const Join *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight) : a->serial < b->serial ? -1 : 1;
}

static void join_phis(Allocation *allocation)
{
    Jit *jit = allocation->jit;
    VECTOR(Join) joins = {0};
    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_PHI (phi, block)
            for (uint32_t i = 0; web_of(allocation, phi) && i < phi->arg_count; i++) {
                Join join = {web_of(allocation, phi), web_of(allocation, phi->args[i]),
                             edge_frequency(block->predecessors.items[i], block), joins.count};
                VECTOR_PUSH(&jit->arena, joins, join);
            }
    if (joins.count == 0)
        return;
    qsort(joins.items, joins.count, sizeof(Join), heavier_first);
    for (const Join *join = joins.items; join < joins.items + joins.count; join++) {
        Web *phi = representative(join->phi), *operand = join->operand ? representative(join->operand) : NULL;
        if (operand && operand != phi)
            join_webs(&jit->arena, phi, operand);
        if (!operand || representative(operand) != representative(phi))
            representative(phi)->defining_weight += join->weight;
    }

    FOR_EACH_BLOCK (block, jit->blocks)
        FOR_EACH_INS (ins, block)
            if (web_of(allocation, ins))
                allocation->web_by_value[ins->id] = representative(web_of(allocation, ins));
    uint32_t count = 0;
    for (uint32_t i = 0; i < allocation->webs.count; i++) {
        Web *web = allocation->webs.items[i];
        if (web->partner)
            web->partner = representative(web->partner);
        if (!web->merged_into)
            allocation->webs.items[count++] = web;
    }
    allocation->webs.count = count;
}

void lifetimes_build(Allocation *allocation)
{
    allocation->web_by_value = ARENA_ARRAY(&allocation->jit->arena, Web *, allocation->jit->ins_count);
    number_instructions(allocation);
    find_cycles(allocation);
    find_live_in(allocation);
    for (uint32_t i = allocation->span_count; i--;)
        gather_block(allocation, &allocation->spans[i]);
    for (uint32_t i = 0; i < allocation->webs.count; i++) {
        Web *web = allocation->webs.items[i];
        REVERSE(web->segments)
        REVERSE(web->uses)
    }
    join_phis(allocation);
}
