/* vm/jit/opt/generate.c - emits code from the allocator's result.
 *
 * Splitting leaves a web in different places at different positions, and phis are not instructions. This file adds the
 * moves that make up for both: one where two parts meet within a block, and a parallel move on each edge for the phis'
 * operands and for the webs whose place differs at its two ends ("resolution"). It also gives out the spill slots, and
 * tells the emitter which places hold references at each safepoint. */
#include <stdlib.h>

#include "vm/base/events.h"
#include "vm/jit/opt/allocation.h"
#include "vm/jit/opt/passes.h"

/* A move whose places are not final yet. Either side is a register or, if NO_REG, a home. */
typedef struct {
    const Ins *from_value;
    const Web *to_web;
    Reg from, to;
} Transfer;

typedef struct {
    Block *from, *to;
    uint32_t index; /* among the predecessors of `to` */
    VECTOR(Transfer) transfers;
} Edge;

/* Where a web changes place within a block, or where a segment of it begins. */
typedef struct {
    uint32_t position, end;
    const Web *web;
} Event;

typedef VECTOR(Event) EventList;

/* How far emitting has come through the events. */
typedef struct {
    uint32_t next_split, next_root;
    EventList live_roots;
} Cursor;

/* What is done for a block besides its own instructions. */
typedef struct {
    VECTOR(Edge *) edges;
    const Edge *moved_first, *moved_last;
    BlockList followers; /* blocks made for its edges */
    bool is_edge;
    const Cursor *start; /* of a dispatch block, once it has been emitted */
} BlockPlan;

typedef struct {
    Jit *jit;
    Allocation allocation;
    Emitter *emitter;
    Checker *checker;  /* may be NULL */
    BlockPlan **plans; /* by block id */
    EventList splits, roots;
    Cursor cursor;
    uint32_t repeated_cases; /* in the copies of dispatch blocks so far */
    VECTOR(Move) moves;
    VECTOR(Place) operands, live;
} Generator;

static int earlier_first(const void *left, const void *right)
{
    const Event *a = left, *b = right;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return a->web->id < b->web->id ? -1 : 1;
}

static void sort_events(EventList *events)
{
    if (events->count > 1)
        qsort(events->items, events->count, sizeof(Event), earlier_first);
}

/* ---- Planning ---- */

static void find_events(Generator *generator)
{
    const Allocation *allocation = &generator->allocation;
    Arena *arena = &generator->jit->arena;
    for (uint32_t i = 0; i < allocation->webs.count; i++) {
        Web *web = allocation->webs.items[i];
        for (uint32_t k = 0; k < web->parts.count; k++) {
            const Part *part = web->parts.items[k];
            web->has_home |= part->reg == NO_REG;
            const BlockSpan *span = allocation->span_at[part->from / POSITIONS_PER_INS];
            if (k == 0 || part->from == span->from || !web_is_live(web, part->from - 1))
                continue;
            VECTOR_PUSH(arena, generator->splits, (Event){.position = part->from, .web = web});
            if (part->reg == NO_REG && web->parts.items[k - 1]->reg != NO_REG)
                web->leaving_weight += span->block->facts->frequency;
        }
        for (uint32_t k = 0; ir_is_gc(web->type) && k < web->segments.count; k++)
            VECTOR_PUSH(arena, generator->roots, (Event){web->segments.items[k].from, web->segments.items[k].to, web});
    }
    sort_events(&generator->splits);
    sort_events(&generator->roots);
}

static void add_transfer(Generator *generator, Edge *edge, const Ins *from_value, const Ins *to_value)
{
    const Allocation *allocation = &generator->allocation;
    Web *from = web_of(allocation, from_value), *to = web_of(allocation, to_value);
    if (!to || (from == to && to->parts.count == 1))
        return;
    Transfer transfer = {from_value, to, from ? web_reg_at(from, span_of(allocation, edge->from)->to - 1) : NO_REG,
                         web_reg_at(to, span_of(allocation, edge->to)->from)};
    if (from == to && transfer.from == transfer.to)
        return;
    if (from == to && transfer.to == NO_REG)
        to->leaving_weight += edge_frequency(edge->from, edge->to);
    VECTOR_PUSH(&generator->jit->arena, edge->transfers, transfer);
}

static void find_transfers(Generator *generator)
{
    Jit *jit = generator->jit;
    FOR_EACH_BLOCK (block, jit->blocks)
        generator->plans[block->id] = ARENA_NEW(&jit->arena, BlockPlan);
    FOR_EACH_BLOCK (to, jit->blocks)
        for (uint32_t index = 0; index < to->predecessors.count; index++) {
            Edge *edge = ARENA_NEW(&jit->arena, Edge);
            *edge = (Edge){.from = to->predecessors.items[index], .to = to, .index = index};
            const InsList *live_in = &span_of(&generator->allocation, to)->live_in;
            for (uint32_t i = 0; i < live_in->count; i++)
                add_transfer(generator, edge, live_in->items[i], live_in->items[i]);
            FOR_EACH_PHI (phi, to)
                add_transfer(generator, edge, phi->args[index], phi);
            VECTOR_PUSH(&jit->arena, generator->plans[edge->from->id]->edges, edge);
        }
}

/* Drops the transfers that turn out to do nothing, and adds the stores of phis that are stored when defined. */
static void settle_transfers(Generator *generator, Edge *edge)
{
    uint32_t count = edge->transfers.count, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        Transfer store = edge->transfers.items[i];
        if (store.to == NO_REG || !store.to_web->stored_when_defined ||
            web_of(&generator->allocation, store.from_value) == store.to_web)
            continue;
        store.to = NO_REG;
        VECTOR_PUSH(&generator->jit->arena, edge->transfers, store);
    }
    for (uint32_t i = 0; i < edge->transfers.count; i++) {
        Transfer transfer = edge->transfers.items[i];
        bool is_same_web = web_of(&generator->allocation, transfer.from_value) == transfer.to_web;
        if (transfer.to == NO_REG ? !is_same_web || !transfer.to_web->stored_when_defined
                                  : transfer.from != transfer.to)
            edge->transfers.items[kept++] = transfer;
    }
    edge->transfers.count = kept;
}

static bool edge_overwrites(const Generator *generator, const Edge *edge, const Ins *value)
{
    const Web *web = web_of(&generator->allocation, value);
    uint32_t position = edge->from->last->mark + AT_USE;
    for (uint32_t i = 0; web && i < edge->transfers.count; i++)
        if (edge->transfers.items[i].to == web_reg_at(web, position))
            return true;
    return ir_is_fused(value);
}

/* The moves of a loop's back edge can be made before its branch, if they write only registers that neither the branch
 * nor the way out needs. That saves a jump in each iteration. */
static bool can_move_before_branch(const Generator *generator, const Edge *edge)
{
    const Block *from = edge->from;
    const BlockPlan *plan = generator->plans[from->id];
    if (from->last->op != IR_BRANCH || !edge_retreats(from, edge->to) || plan->moved_last)
        return false;
    for (uint32_t i = 0; i < edge->transfers.count; i++)
        if (edge->transfers.items[i].to == NO_REG)
            return false;
    const Edge *other = plan->edges.items[plan->edges.items[0] == edge];
    const InsList *live_in = &span_of(&generator->allocation, other->to)->live_in;
    for (uint32_t i = 0; i < live_in->count; i++)
        if (edge_overwrites(generator, edge, live_in->items[i]))
            return false;
    FOR_EACH_PHI (phi, other->to)
        if (edge_overwrites(generator, edge, phi->args[other->index]))
            return false;
    for (uint32_t i = 0; i < from->last->arg_count; i++)
        if (edge_overwrites(generator, edge, from->last->args[i]))
            return false;
    return true;
}

/* The moves of an edge go at one of its ends if that is the edge's alone, or else in a block of their own: right after
 * its source if it is rare or likely, and otherwise out of the way. */
static void place_transfers(Generator *generator, Edge *edge, BlockList *outliers)
{
    Jit *jit = generator->jit;
    BlockPlan *source = generator->plans[edge->from->id];
    if (edge->from->last->op == IR_JUMP || can_move_before_branch(generator, edge)) {
        source->moved_last = edge;
    } else if (edge->to->predecessors.count == 1) {
        generator->plans[edge->to->id]->moved_first = edge;
    } else {
        Block *between = edge_split(jit, edge->from, edge->to);
        BlockPlan *plan = generator->plans[between->id] = ARENA_NEW(&jit->arena, BlockPlan);
        *plan = (BlockPlan){.moved_last = edge, .is_edge = true};
        between->cold = edge->from->cold || edge->to->cold;
        if (edge->to->facts->order == edge->from->facts->order + 1)
            VECTOR_PUSH(&jit->arena, source->followers, between);
        else if (!between->cold && edge_retreats(edge->from, edge->to) && source->followers.count == 0)
            VECTOR_PUSH(&jit->arena, source->followers, between);
        else
            VECTOR_PUSH(&jit->arena, *outliers, between);
    }
}

static void plan_edges(Generator *generator)
{
    Jit *jit = generator->jit;
    const Allocation *allocation = &generator->allocation;
    uint32_t edge_count = 0;
    FOR_EACH_BLOCK (block, jit->blocks)
        edge_count += block->predecessors.count;
    generator->plans = ARENA_ARRAY(&jit->arena, BlockPlan *, jit->block_count + edge_count);
    find_transfers(generator);
    for (uint32_t i = 0; i < allocation->webs.count; i++) {
        Web *web = allocation->webs.items[i];
        web->stored_when_defined = web->has_home && web->defining_weight <= web->leaving_weight;
    }

    BlockList outliers = {0}, sequence = {0};
    for (uint32_t i = 0; i < allocation->span_count; i++) {
        Block *block = allocation->spans[i].block;
        BlockPlan *plan = generator->plans[block->id];
        for (uint32_t k = 0; k < plan->edges.count; k++) {
            settle_transfers(generator, plan->edges.items[k]);
            if (plan->edges.items[k]->transfers.count)
                place_transfers(generator, plan->edges.items[k], &outliers);
        }
        VECTOR_PUSH(&jit->arena, sequence, block);
        FOR_EACH_BLOCK (follower, plan->followers)
            VECTOR_PUSH(&jit->arena, sequence, follower);
    }
    FOR_EACH_BLOCK (outlier, outliers)
        VECTOR_PUSH(&jit->arena, sequence, outlier);
    memcpy(jit->blocks.items, sequence.items, sequence.count * sizeof(Block *));
}

/* Webs share a home if one ends before the other begins. A filter runs while its frame is in use, so none do then. */
static void assign_homes(Generator *generator)
{
    Jit *jit = generator->jit;
    bool may_share = true;
    FOR_EACH_BLOCK (block, jit->blocks)
        may_share &= !block->in_filter;
    EventList spilled = {0}, homes = {0};
    for (uint32_t i = 0; i < generator->allocation.webs.count; i++) {
        const Web *web = generator->allocation.webs.items[i];
        const Segment *segments = web->segments.items;
        if (web->has_home)
            VECTOR_PUSH(&jit->arena, spilled, (Event){segments[0].from, segments[web->segments.count - 1].to, web});
    }
    sort_events(&spilled);
    for (const Event *next = spilled.items; next < spilled.items + spilled.count; next++) {
        Web *web = (Web *)next->web;
        if (ir_is_vector(web->type)) {
            web->home = emit_new_vector_spill(generator->emitter, web->type);
            continue;
        }
        uint32_t vacant = may_share ? 0 : homes.count;
        while (vacant < homes.count && homes.items[vacant].end > next->position)
            vacant++;
        if (vacant == homes.count) {
            web->home = emit_new_spill(generator->emitter);
            VECTOR_PUSH(&jit->arena, homes, *next);
        } else {
            web->home = homes.items[vacant].web->home;
            homes.items[vacant] = *next;
        }
    }
}

/* ---- Emitting ---- */

static Place place_of_value(const Generator *generator, const Ins *value, uint32_t position)
{
    if (ir_floats(value))
        return emit_fixed_place(generator->emitter, value);
    const Web *web = web_of(&generator->allocation, value);
    return web ? web_place(web, web_reg_at(web, position)) : (Place){.kind = PLACE_NONE, .type = value->type};
}

static void add_move(Generator *generator, Place to, Place from)
{
    VECTOR_PUSH(&generator->jit->arena, generator->moves, (Move){to, from});
}

static void flush_moves(Generator *generator, bool checked)
{
    if (generator->moves.count == 0)
        return;
    if (generator->checker && checked)
        checker_moves(generator->checker, generator->moves.items, generator->moves.count);
    emit_moves(generator->emitter, generator->moves.items, generator->moves.count);
    generator->moves.count = 0;
}

static void add_edge_moves(Generator *generator, const Edge *edge)
{
    for (uint32_t i = 0; edge && i < edge->transfers.count; i++) {
        const Transfer *transfer = &edge->transfers.items[i];
        const Web *source = web_of(&generator->allocation, transfer->from_value);
        add_move(generator, web_place(transfer->to_web, transfer->to),
                 source ? web_place(source, transfer->from)
                        : emit_fixed_place(generator->emitter, transfer->from_value));
    }
}

static void emit_edge(Generator *generator, const Edge *edge)
{
    add_edge_moves(generator, edge);
    flush_moves(generator, false);
}

static void emit_splits_at(Generator *generator, uint32_t position)
{
    for (; generator->cursor.next_split < generator->splits.count; generator->cursor.next_split++) {
        const Event *split = &generator->splits.items[generator->cursor.next_split];
        if (split->position != position)
            break;
        Reg from = web_reg_at(split->web, position - 1), to = web_reg_at(split->web, position);
        if (from != to && (to != NO_REG || !split->web->stored_when_defined))
            add_move(generator, web_place(split->web, to), web_place(split->web, from));
    }
    flush_moves(generator, true);
}

static LiveSet live_set_at(Generator *generator, uint32_t position)
{
    Arena *arena = &generator->jit->arena;
    EventList *open = &generator->cursor.live_roots;
    for (; generator->cursor.next_root < generator->roots.count; generator->cursor.next_root++) {
        const Event *root = &generator->roots.items[generator->cursor.next_root];
        if (root->position > position)
            break;
        VECTOR_PUSH(arena, *open, *root);
    }
    generator->live.count = 0;
    for (uint32_t i = open->count; i--;) {
        const Web *web = open->items[i].web;
        if (open->items[i].end <= position) {
            open->items[i] = open->items[--open->count];
            continue;
        }
        Reg reg = web_reg_at(web, position);
        VECTOR_PUSH(arena, generator->live, web_place(web, reg));
        if (reg != NO_REG && web->stored_when_defined)
            VECTOR_PUSH(arena, generator->live, web_place(web, NO_REG));
    }
    return (LiveSet){generator->live.items, generator->live.count};
}

/* Adds the store of a value that is stored when defined, from where it has just been put. */
static void note_defined(Generator *generator, const Ins *value, Place place, Place source)
{
    const Web *web = web_of(&generator->allocation, value);
    bool is_stored = web && web->stored_when_defined && place.kind == PLACE_REG;
    if (is_stored)
        add_move(generator, web_place(web, NO_REG), source);
    if (generator->checker && web) {
        checker_define(generator->checker, value, place);
        if (is_stored)
            checker_define(generator->checker, value, web_place(web, NO_REG));
    }
}

/* For the PARAMs or RESULTs that begin at `first`. */
static void emit_arrivals(Generator *generator, const Ins *first)
{
    for (const Ins *ins = first; ins && (ins->op == IR_PARAM || ins->op == IR_RESULT); ins = ins->next) {
        Place from = emit_fixed_place(generator->emitter, ins),
              to = place_of_value(generator, ins, ins_defined_at(ins));
        if (to.kind != PLACE_NONE)
            add_move(generator, to, from);
        note_defined(generator, ins, to, from);
    }
    flush_moves(generator, false);
}

static Place place_of_operand(Generator *generator, const Ins *value, uint32_t position)
{
    if (!ir_is_fused(value))
        return place_of_value(generator, value, position);
    Place address[2];
    for (uint32_t i = 0; i < value->arg_count; i++)
        address[i] = place_of_value(generator, value->args[i], position);
    if (generator->checker)
        checker_instruction(generator->checker, value, address, (LiveSet){0});
    return emit_fused_load(generator->emitter, value, address);
}

static void generate_instruction(Generator *generator, const Ins *ins, const BlockPlan *plan)
{
    emit_splits_at(generator, ins->mark + AT_GAP);
    emit_splits_at(generator, ins->mark + AT_ACROSS);
    generator->operands.count = 0;
    for (uint32_t i = 0; i < ins->arg_count; i++)
        VECTOR_PUSH(&generator->jit->arena, generator->operands,
                    place_of_operand(generator, ins->args[i], ins->mark + AT_USE));
    Place result = place_of_value(generator, ins, ins->mark + AT_DEFINE);
    LiveSet live = ir_effects(ins) & IR_COLLECTS ? live_set_at(generator, ins->mark + AT_ACROSS) : (LiveSet){0};
    if (generator->checker)
        checker_instruction(generator->checker, ins, generator->operands.items, live);
    if (!ins->next)
        emit_edge(generator, plan->moved_last);
    if (ins->op == IR_JUMP)
        return; /* see generate_jump */
    emit_instruction(generator->emitter, ins, result, generator->operands.items, live);
    note_defined(generator, ins, result, result);
    emit_arrivals(generator, ins->next);
}

static void check_edges(Generator *generator, const BlockPlan *plan)
{
    for (uint32_t i = 0; i < plan->edges.count; i++) {
        const Edge *edge = plan->edges.items[i];
        add_edge_moves(generator, edge);
        checker_edge(generator->checker, edge->to, edge->index, generator->moves.items, generator->moves.count);
        generator->moves.count = 0;
    }
}

/* The head of an interpreter's loop: a few instructions, and a switch among many cases. */
static bool is_dispatch(const Block *block)
{
    enum { MIN_CASES = 8, MAX_INSTRUCTIONS = 10 };
    if (block->last->op != IR_SWITCH || block->successor_count <= MIN_CASES)
        return false;
    uint32_t count = 0;
    FOR_EACH_INS (ins, block)
        count += ins->op == IR_CALL ? MAX_INSTRUCTIONS : ins->op != IR_PHI;
    return count <= MAX_INSTRUCTIONS;
}

static Cursor copy_cursor(const Generator *generator, const Cursor *cursor)
{
    Cursor copy = {cursor->next_split, cursor->next_root, {0}};
    for (uint32_t i = 0; i < cursor->live_roots.count; i++)
        VECTOR_PUSH(&generator->jit->arena, copy.live_roots, cursor->live_roots.items[i]);
    return copy;
}

static void generate_instructions(Generator *generator, const Block *block)
{
    FOR_EACH_INS (ins, block)
        if (ins_has_position(ins))
            generate_instruction(generator, ins, generator->plans[block->id]);
}

/* In place of a jump back to a dispatch block, its code is emitted again ("threading"). That saves a taken branch for
 * each case, and lets the processor predict the next case from this one. Every value is already where that code wants
 * it. */
static void generate_jump(Generator *generator, const Block *block, const Block *next)
{
    enum { MAX_REPEATED_CASES = 4096 };
    Block *target = block->successors[0];
    const Cursor *start = generator->plans[target->id]->start;
    if (!start || block->cold || generator->repeated_cases + target->successor_count > MAX_REPEATED_CASES) {
        emit_instruction(generator->emitter, block->last, (Place){0}, NULL, (LiveSet){0});
        return;
    }
    Cursor cursor = generator->cursor;
    Checker *checker = generator->checker;
    generator->repeated_cases += target->successor_count;
    generator->cursor = copy_cursor(generator, start);
    generator->checker = NULL;
    emit_block_again(generator->emitter, target, next);
    generate_instructions(generator, target);
    generator->cursor = cursor;
    generator->checker = checker;
}

static void generate_block(Generator *generator, Block *block, const Block *next)
{
    BlockPlan *plan = generator->plans[block->id];
    if (plan->is_edge) {
        emit_block(generator->emitter, block, next, false);
        emit_edge(generator, plan->moved_last);
        generate_jump(generator, block, next);
        return;
    }
    const BlockSpan *span = span_of(&generator->allocation, block);
    emit_block(generator->emitter, block, next, !block->cold && span->cycle && span->cycle->from == span->from);
    emit_edge(generator, plan->moved_first);
    if (generator->checker)
        checker_begin_block(generator->checker, block);
    emit_arrivals(generator, block->first);
    if (span->cycle && span->cycle->from == span->from && is_dispatch(block)) {
        Cursor *start = ARENA_NEW(&generator->jit->arena, Cursor);
        *start = copy_cursor(generator, &generator->cursor);
        plan->start = start;
    }
    generate_instructions(generator, block);
    if (block->last->op == IR_JUMP)
        generate_jump(generator, block, next);
    if (generator->checker)
        check_edges(generator, plan);
}

struct Code *generate_code(Jit *jit, RegSet available, bool checked)
{
    lay_out_blocks(jit);
    graph_drop_unused_slots(jit);
    RAISE(ir_changed, jit, "lay_out_blocks");
    Generator generator = {.jit = jit, .allocation = {.jit = jit}};
    lifetimes_build(&generator.allocation);
    linear_scan(&generator.allocation, available);
    find_events(&generator);
    plan_edges(&generator);

    generator.emitter = emit_begin(jit, generator.allocation.used & CALLEE_SAVED);
    assign_homes(&generator);
    if (checked)
        generator.checker = checker_new(&generator.allocation);
    for (uint32_t i = 0; i < jit->blocks.count; i++)
        generate_block(&generator, jit->blocks.items[i], i + 1 < jit->blocks.count ? jit->blocks.items[i + 1] : NULL);
    return emit_finish(generator.emitter);
}
