/* vm/jit/opt/linear_scan.c - gives each web registers, splitting it into parts where no register is free for all of it.
 *
 * This is linear scan with interval splitting, after Wimmer and Mössenböck (allocation.h has the terms). Each web
 * starts as one part. Parts wait in a priority queue, and are visited in the order of their start. `holders` lists the
 * parts that have each register, whether they are live at the current position or in a hole. For the part that is
 * visited:
 *
 * 1. Find how long each register stays free: until a holder is live again, or, unless it is callee-saved, until a call.
 * 2. If one is free for the whole part, take it, preferring a hint that saves a move.
 * 3. Otherwise take one for a while, or evict a holder that gains less from it, or spill the part (see `allocate`).
 * 4. Whatever loses or gets no register is split. It stays in its home until shortly before it is worth reloading, and
 *    the rest goes back into the queue.
 *
 * generate.c later adds the moves between parts, within blocks and on edges.
 *
 * There are three differences from the paper. The back end takes any operand from the frame, so no use requires a
 * register, and allocation cannot fail. The holder to evict is the one with the lowest density of uses, weighted by
 * frequency, and not the one whose next use is farthest. And rare blocks come last, with every web split where they
 * begin, so that nothing in them can cost the hot code a register. */
#include "vm/jit/opt/allocation.h"

/* A callee-saved register costs a save and a restore for each run of the method. It pays for a web that lives across at
 * least this many calls in each run. */
#define CALLS_WORTH_A_SAVE 0.7F

typedef VECTOR(Part *) PartList;

typedef struct {
    Allocation *allocation;
    Arena *arena;
    RegSet available;
    RegSet argument_regs; /* the first few, which are chosen last so that arguments find them free */
    PartList waiting;     /* a heap, by `from` */
    PartList holders[REG_COUNT];
} Scan;

#define FOR_EACH_REG(reg, set) \
    for (RegSet left_ = (set), reg; left_ && (reg = (RegSet)__builtin_ctzll(left_), true); left_ &= left_ - 1)

static RegSet reg_bit(RegSet reg)
{
    return reg == NO_REG ? 0 : (RegSet)1 << reg;
}

static uint32_t gap_of(uint32_t position)
{
    return position - position % POSITIONS_PER_INS;
}

static const BlockSpan *span_at(const Scan *scan, uint32_t position)
{
    return scan->allocation->span_at[position / POSITIONS_PER_INS];
}

/* ---- The queue ---- */

static bool comes_first(const Part *a, const Part *b)
{
    if (a->from != b->from)
        return a->from < b->from;
    /* A web that has had a register goes first, so that it can get the same one back. */
    bool a_had = a->web->last_reg != NO_REG, b_had = b->web->last_reg != NO_REG;
    return a_had != b_had ? a_had : a->web->id < b->web->id;
}

static void enqueue(Scan *scan, Part *part)
{
    VECTOR_PUSH(scan->arena, scan->waiting, part);
    Part **heap = scan->waiting.items;
    uint32_t at = scan->waiting.count - 1;
    for (; at && comes_first(part, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = part;
}

static Part *dequeue(Scan *scan)
{
    Part **heap = scan->waiting.items;
    uint32_t count = --scan->waiting.count, at = 0;
    Part *first = heap[0], *last = heap[count];
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_first(heap[child + 1], heap[child]);
        if (!comes_first(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

/* Ends `part` at `position`, and returns the rest, from where the web is next live; or NULL if there is none. */
static Part *split(Scan *scan, Part *part, uint32_t position)
{
    Web *web = part->web;
    uint32_t segment = web_segment_index(web, position), end = part->to;
    if (position >= end)
        return NULL;
    bool is_in_hole = segment == web->segments.count || web->segments.items[segment].from >= position;
    part->to = is_in_hole ? web->segments.items[segment - 1].to : position;
    if (segment == web->segments.count || web->segments.items[segment].from >= end)
        return NULL;
    Part *rest = ARENA_NEW(scan->arena, Part);
    *rest = (Part){.web = web, .from = MAX(position, web->segments.items[segment].from), .to = end, .reg = NO_REG};
    if (rest->from % POSITIONS_PER_INS == AT_ACROSS)
        rest->wish = PART_STARTS_AT_HOME;

    uint32_t index = web_part_index(web, part->from) + 1;
    VECTOR_PUSH(scan->arena, web->parts, rest);
    memmove(&web->parts.items[index + 1], &web->parts.items[index], (web->parts.count - 1 - index) * sizeof(Part *));
    return web->parts.items[index] = rest;
}

static Part *split_and_enqueue(Scan *scan, Part *part, uint32_t position)
{
    Part *rest = split(scan, part, position);
    if (rest)
        enqueue(scan, rest);
    return rest;
}

/* ---- Questions about a part ---- */

static uint32_t next_use(const Web *web, uint32_t position)
{
    uint32_t index = web_use_index(web, position);
    return index < web->uses.count ? web->uses.items[index].position : NO_POSITION;
}

static uint32_t next_call(const Scan *scan, uint32_t position)
{
    uint32_t index = allocation_call_index(scan->allocation, position);
    return index < scan->allocation->calls.count ? scan->allocation->calls.items[index] : NO_POSITION;
}

/* The first position from `current`'s start at which both are live. */
static uint32_t first_overlap(const Part *holder, const Part *current)
{
    const Web *a = holder->web, *b = current->web;
    uint32_t from = MAX(holder->from, current->from), to = MIN(holder->to, current->to);
    uint32_t i = web_segment_index(a, from), k = web_segment_index(b, from);
    while (i < a->segments.count && k < b->segments.count) {
        Segment x = a->segments.items[i], y = b->segments.items[k];
        uint32_t start = MAX(from, MAX(x.from, y.from));
        if (start >= to)
            break;
        if (start < MIN(x.to, y.to))
            return start;
        i += x.to <= y.to;
        k += y.to < x.to;
    }
    return NO_POSITION;
}

typedef struct {
    uint32_t first;
    float frequency; /* their sum; counting stops at CALLS_WORTH_A_SAVE */
} CallsCrossed;

static CallsCrossed calls_crossed(const Scan *scan, const Part *part)
{
    const Web *web = part->web;
    CallsCrossed crossed = {NO_POSITION, 0};
    for (uint32_t i = web_segment_index(web, part->from); i < web->segments.count; i++) {
        Segment segment = {MAX(web->segments.items[i].from, part->from), MIN(web->segments.items[i].to, part->to)};
        if (segment.from >= part->to)
            break;
        for (uint32_t call = next_call(scan, segment.from); call < segment.to; call = next_call(scan, call + 1)) {
            crossed.first = MIN(crossed.first, call);
            crossed.frequency += span_at(scan, call)->block->facts->frequency;
            if (crossed.frequency >= CALLS_WORTH_A_SAVE)
                return crossed;
        }
    }
    return crossed;
}

static float weight_between(const Web *web, uint32_t from, uint32_t to)
{
    enum { MAX_USES_WEIGHED = 32 };
    float weight = 0;
    uint32_t first = web_use_index(web, from), end = MIN(web->uses.count, first + MAX_USES_WEIGHED);
    for (uint32_t i = first; i < end && web->uses.items[i].position < to; i++)
        weight += web->uses.items[i].weight;
    return weight;
}

/* The positions whose uses count when parts compete at `position`. Outside loops, that is the rest of the part. In a
 * loop it is the rest of the loop, or all of it if the web is live around the back edge, since earlier uses come again.
 */
static Segment horizon(const Scan *scan, const Part *part, uint32_t position)
{
    const Cycle *cycle = span_at(scan, position)->cycle;
    if (!cycle)
        return (Segment){position, part->to};
    if (web_is_live(part->web, cycle->from) && web_is_live(part->web, cycle->to - 1))
        return (Segment){cycle->from, cycle->to};
    return (Segment){position, MIN(part->to, cycle->to)};
}

/* What a register is worth to a part: the weight of the uses within its horizon, divided by the number of positions for
 * which it would hold the register. A use that comes very soon can raise that. */
static float density(const Scan *scan, const Part *part, uint32_t position)
{
    enum { MIN_LENGTH = 4 * POSITIONS_PER_INS, OUTER_CYCLE_DISCOUNT = 16 };
    const Web *web = part->web;
    Segment ahead = horizon(scan, part, position);
    float overall = weight_between(web, ahead.from, ahead.to) / (float)(ahead.to - ahead.from + MIN_LENGTH);
    /* Among the webs that this loop does not use, prefer to keep one that a closely enclosing loop does. */
    float share = 1;
    for (const Cycle *cycle = span_at(scan, position)->cycle; overall == 0 && cycle && (cycle = cycle->outer);) {
        share /= OUTER_CYCLE_DISCOUNT;
        overall = share * weight_between(web, cycle->from, cycle->to) / (float)(cycle->to - cycle->from);
    }
    uint32_t index = web_use_index(web, position);
    if (index == web->uses.count || web->uses.items[index].position >= ahead.to || ahead.from < position)
        return overall;
    const Use *next = &web->uses.items[index];
    return MAX(overall, next->weight / (float)(next->position - position + MIN_LENGTH));
}

/* ---- Spilling and reloading ---- */

/* Where to spill a part whose register is needed at `position`. The spill moves out to the start of an enclosing loop
 * if the loop never uses the web, or if most iterations would spill it before its first use. Otherwise every iteration
 * would reload it on the back edge for nothing. */
static uint32_t spill_position(const Scan *scan, const Part *part, uint32_t position)
{
    uint32_t leaving = position % POSITIONS_PER_INS == AT_DEFINE ? position - 1 : position;
    const BlockSpan *span = span_at(scan, position);
    for (const Cycle *cycle = span->cycle; cycle; cycle = cycle->outer) {
        bool is_usual = 2 * span->block->facts->frequency > span_at(scan, cycle->from)->block->facts->frequency;
        if (next_use(part->web, cycle->from) >= (is_usual ? position : cycle->to))
            leaving = cycle->from;
    }
    return MAX(leaving, part->from);
}

/* The most frequent of the predecessors that come before the block, whose registers have been assigned already. */
static const Block *likeliest_placed_predecessor(const Block *block)
{
    const Block *best = NULL;
    FOR_EACH_BLOCK (predecessor, block->predecessors)
        if (!edge_retreats(predecessor, block) &&
            (!best || edge_frequency(predecessor, block) >= edge_frequency(best, block)))
            best = predecessor;
    return best;
}

static Reg reg_on_leaving(const Scan *scan, const Web *web, const Block *block)
{
    uint32_t end = span_of(scan->allocation, block)->to - 1;
    return web && web_is_live(web, end) ? web_reg_at(web, end) : NO_REG;
}

/* A web may be spilled in one arm of a branch, such as around a call, while the usual path goes around that arm with
 * the web still in a register. Left spilled after the join, it would cost the usual path a store. This finds such a
 * join soon after `after`, provided that no call would take the register again before the next use. */
static uint32_t bypass_position(const Scan *scan, const Part *part, uint32_t after)
{
    enum { MAX_BLOCKS = 8 };
    const Allocation *allocation = scan->allocation;
    const BlockSpan *span = span_at(scan, after) + 1, *end = allocation->spans + allocation->span_count;
    for (uint32_t tried = 0; span < end && span->from < part->to && tried < MAX_BLOCKS; span++, tried++) {
        const Block *likeliest = likeliest_placed_predecessor(span->block);
        uint32_t use = MIN(next_use(part->web, span->from), span->cycle ? span->cycle->to : NO_POSITION);
        if (!likeliest || !web_is_live(part->web, span->from) || next_call(scan, span->from) <= use)
            continue;
        FOR_EACH_BLOCK (from, span->block->predecessors)
            if (span_of(allocation, from)->to <= after && reg_on_leaving(scan, part->web, from) != NO_REG &&
                edge_frequency(from, span->block) >= edge_frequency(likeliest, span->block))
                return span->from;
    }
    return NO_POSITION;
}

/* Where a spilled part should next ask for a register: before the outermost loop ahead that uses it, at a definition,
 * or before the first of two uses with no call between them. */
static uint32_t reload_position(const Scan *scan, const Part *part, uint32_t after)
{
    const Web *web = part->web;
    for (uint32_t i = web_use_index(web, after + 1); i < web->uses.count; i++) {
        uint32_t use = web->uses.items[i].position, position = NO_POSITION;
        if (use >= part->to)
            break;
        for (const Cycle *cycle = span_at(scan, use)->cycle; cycle && cycle->from > after; cycle = cycle->outer)
            if (web_is_live(web, cycle->from))
                position = cycle->from;
        if (position == NO_POSITION && use % POSITIONS_PER_INS == AT_DEFINE)
            return use;
        if (position != NO_POSITION)
            return position;
        /* A single use can read the frame directly, which costs no more than a reload. */
        const Use *following = i + 1 < web->uses.count ? &web->uses.items[i + 1] : NULL;
        if (gap_of(use) > after && following && following->position < MIN(part->to, next_call(scan, use)) &&
            following->position % POSITIONS_PER_INS == AT_USE)
            return gap_of(use);
    }
    return NO_POSITION;
}

/* Puts a part in its home, and queues what remains of it from the next point after `until_after` where a register pays.
 */
static void spill(Scan *scan, Part *part, uint32_t until_after)
{
    part->reg = NO_REG;
    uint32_t needed = reload_position(scan, part, until_after), bypass = bypass_position(scan, part, until_after);
    Part *rest = split_and_enqueue(scan, part, MIN(needed, bypass));
    if (rest)
        rest->wish = bypass <= needed ? PART_KEEPS_REGISTER : PART_WANTS_REGISTER;
}

/* Takes the register from each holder that overlaps `current` before `until`. */
static void evict(Scan *scan, Reg reg, const Part *current, uint32_t until)
{
    PartList *holders = &scan->holders[reg];
    for (uint32_t i = holders->count; i--;) {
        Part *holder = holders->items[i];
        uint32_t overlap = first_overlap(holder, current);
        if (overlap >= until)
            continue;
        holders->items[i] = holders->items[--holders->count];
        if (overlap > current->from) {
            split_and_enqueue(scan, holder, current->from); /* it is in a hole, so nothing is spilled */
            continue;
        }
        uint32_t leaving = spill_position(scan, holder, current->from);
        Part *rest = leaving == holder->from ? holder : split(scan, holder, leaving);
        if (rest)
            spill(scan, rest, current->from);
    }
}

/* ---- Choosing a register ---- */

/* The registers that would save a move, the best first. */
typedef struct {
    Reg regs[6];
    uint32_t count;
    RegSet awkward;       /* would cost a move through a scratch register */
    bool arrives_at_home; /* along the likeliest edge into its block */
} Hints;

static void add_hint(Hints *hints, Reg reg)
{
    if (reg != NO_REG && hints->count < COUNT_OF(hints->regs))
        hints->regs[hints->count++] = reg;
}

/* For a part that begins a block: the register that its value arrives in. */
static void hint_from_edge(const Scan *scan, const Part *part, Hints *hints)
{
    const Allocation *allocation = scan->allocation;
    const Block *block = span_at(scan, part->from)->block, *from = likeliest_placed_predecessor(block);
    for (const Ins *ins = block->first; ins->op == IR_PARAM; ins = ins->next)
        if (web_of(allocation, ins) == part->web)
            add_hint(hints, ins->reg);
    if (!from)
        return;
    const Web *source = part->web;
    if (!web_is_live(source, span_of(allocation, from)->to - 1))
        FOR_EACH_PHI (phi, block)
            if (web_of(allocation, phi) == part->web)
                source = web_of(allocation, phi->args[edge_index(from, block)]);
    add_hint(hints, reg_on_leaving(scan, source, from));
    hints->arrives_at_home = source == part->web && hints->count == 0;
}

static Reg operand_reg(const Scan *scan, const Ins *ins, uint32_t index)
{
    const Web *web = web_of(scan->allocation, ins->args[index]);
    return web ? web_reg_at(web, ins->mark + AT_USE) : NO_REG;
}

/* Two-address instructions are shortest where the result takes an operand's register. */
static void hint_from_definition(const Scan *scan, const Part *part, Hints *hints)
{
    const Ins *ins = scan->allocation->ins_at[part->from / POSITIONS_PER_INS];
    for (const Ins *result = ins->next; ins->op == IR_CALL && result->op == IR_RESULT; result = result->next)
        if (web_of(scan->allocation, result) == part->web)
            add_hint(hints, result->reg);
    if (ins->op == IR_CALL) {
        add_hint(hints, ins->type == IR_VOID ? NO_REG : ins->call->result_reg);
        return;
    }
    uint32_t first = ins->op == IR_SELECT ? 2 : 0;
    uint32_t count = ins->op == IR_SELECT || ir_op_info[ins->op].effects & IR_COMMUTES ? 2 : 1;
    for (uint32_t i = first; i < MIN(ins->arg_count, first + count); i++)
        add_hint(hints, operand_reg(scan, ins, i));
    if (ins->op == IR_SUB || ins->op == IR_DIV)
        hints->awkward = reg_bit(operand_reg(scan, ins, 1));
}

static Hints gather_hints(const Scan *scan, const Part *part)
{
    enum { MAX_USES_AHEAD = 4 };
    const Web *web = part->web;
    Hints hints = {0};
    if (part->from == span_at(scan, part->from)->from)
        hint_from_edge(scan, part, &hints);
    add_hint(&hints, web->last_reg);
    add_hint(&hints, web->partner ? web->partner->last_reg : NO_REG);
    uint32_t first = web_use_index(web, part->from), end = MIN(web->uses.count, first + MAX_USES_AHEAD);
    for (uint32_t i = first; i < end && web->uses.items[i].position < part->to; i++)
        if (web->uses.items[i].wanted != NO_REG) {
            add_hint(&hints, web->uses.items[i].wanted);
            break;
        }
    if (part->from % POSITIONS_PER_INS == AT_DEFINE)
        hint_from_definition(scan, part, &hints);
    return hints;
}

/* How far `current` could keep `reg` before a holder needs it. Also drops the holders that have ended. */
static uint32_t free_until(Scan *scan, Reg reg, const Part *current)
{
    PartList *holders = &scan->holders[reg];
    uint32_t until = current->to;
    for (uint32_t i = holders->count; i--;) {
        if (holders->items[i]->to <= current->from) {
            holders->items[i] = holders->items[--holders->count];
            continue;
        }
        uint32_t overlap = first_overlap(holders->items[i], current);
        until = MIN(until, overlap);
    }
    return until;
}

static uint32_t lasts_until(Scan *scan, Reg reg, const Part *current, uint32_t first_call)
{
    uint32_t until = free_until(scan, reg, current);
    return CALLEE_SAVED & reg_bit(reg) ? until : MIN(until, first_call);
}

/* The first hint among the candidates. Failing that, a register that needs no saving and that no argument may want. */
static Reg pick(const Scan *scan, RegSet candidates, const Hints *hints)
{
    for (uint32_t i = 0; i < hints->count; i++)
        if (candidates & reg_bit(hints->regs[i]))
            return hints->regs[i];
    const RegSet preferences[] = {~hints->awkward, ~(RegSet)CALLEE_SAVED, ~scan->argument_regs};
    for (uint32_t i = 0; i < COUNT_OF(preferences); i++)
        if (candidates & preferences[i])
            candidates &= preferences[i];
    return (Reg)__builtin_ctzll(candidates);
}

/* Of the registers in `among`, the one whose holders have the least density, if that is less than `current`'s. */
static Reg cheapest_to_evict(const Scan *scan, RegSet among, const Part *current)
{
    Reg best = NO_REG;
    float least = density(scan, current, current->from);
    FOR_EACH_REG (reg, among) {
        float cost = 0;
        for (uint32_t i = 0; i < scan->holders[reg].count; i++) {
            const Part *holder = scan->holders[reg].items[i];
            if (first_overlap(holder, current) <= current->from + POSITIONS_PER_INS)
                cost += density(scan, holder, current->from);
        }
        if (cost < least) {
            least = cost;
            best = (Reg)reg;
        }
    }
    return best;
}

/* The same for a part that lives across calls. Here total weight counts, not density, since without a callee-saved
 * register each use is a reload. The part must be worth twice what it evicts. */
static Reg cheapest_callee_saved(const Scan *scan, RegSet among, const Part *current, uint32_t first_call)
{
    Reg best = NO_REG;
    Segment ahead = horizon(scan, current, current->from);
    if (first_call >= ahead.to)
        return NO_REG;
    float least = weight_between(current->web, ahead.from, ahead.to) / 2;
    FOR_EACH_REG (reg, among) {
        float cost = span_at(scan, current->from)->cycle ? 0 : span_at(scan, current->from)->block->facts->frequency;
        for (uint32_t i = 0; i < scan->holders[reg].count; i++) {
            const Part *holder = scan->holders[reg].items[i];
            if (first_overlap(holder, current) == NO_POSITION)
                continue;
            Segment theirs = horizon(scan, holder, current->from);
            cost += weight_between(holder->web, theirs.from, theirs.to);
        }
        if (cost < least) {
            least = cost;
            best = (Reg)reg;
        }
    }
    return best;
}

/* Gives the part a register that is free up to `until`, and queues whatever lies beyond that. */
static void assign(Scan *scan, Part *part, Reg reg, uint32_t until)
{
    if (until < part->to) {
        uint32_t leaving = spill_position(scan, part, until);
        if (leaving == part->from) {
            spill(scan, part, part->from);
            return;
        }
        Part *rest = split_and_enqueue(scan, part, leaving);
        if (rest && rest->from < until)
            rest->wish = PART_STARTS_AT_HOME;
    }
    part->reg = part->web->last_reg = reg;
    scan->allocation->used |= reg_bit(reg);
    VECTOR_PUSH(scan->arena, scan->holders[reg], part);
}

/* A set of registers, and how far a part could keep any of them. */
typedef struct {
    RegSet regs;
    uint32_t until;
} Offer;

static Offer longest_offer(Scan *scan, RegSet among, const Part *part, uint32_t first_call)
{
    Offer best = {0, part->from};
    FOR_EACH_REG (reg, among) {
        uint32_t until = lasts_until(scan, (Reg)reg, part, first_call);
        if (until > best.until)
            best = (Offer){0, until};
        if (until == best.until)
            best.regs |= reg_bit(reg);
    }
    return best;
}

static RegSet registers_for(IrType type)
{
    if (ir_is_vector(type))
        return ALLOCATABLE_FLOATS & ~CALLEE_SAVED;
    return ir_is_float(type) ? ALLOCATABLE_FLOATS : ALLOCATABLE_INTEGERS;
}

/* Takes the first of these that applies:
 * 1. a register that is free for the whole part;
 * 2. a callee-saved one that the prologue does not save yet, if the part crosses hot calls or registers are short;
 * 3. for a part that crosses hot calls, a callee-saved one evicted from webs that gain less;
 * 4. a register that is free for the start of the part;
 * 5. one evicted from a part of lower density;
 * 6. none: the part is spilled. */
static void allocate(Scan *scan, Part *part, const Hints *hints)
{
    RegSet class = scan->available & registers_for(part->web->type);
    CallsCrossed calls = calls_crossed(scan, part);
    RegSet unsaved = class & CALLEE_SAVED & ~scan->allocation->used;

    Offer offer = longest_offer(scan, class & ~unsaved, part, calls.first);
    uint32_t until = offer.until;
    if (until == part->to) {
        assign(scan, part, pick(scan, offer.regs, hints), until);
        return;
    }
    bool is_crowded = until < calls.first, calls_are_hot = calls.frequency >= CALLS_WORTH_A_SAVE;
    if (unsaved && (calls_are_hot || (is_crowded && part->from < scan->allocation->cold_from))) {
        assign(scan, part, pick(scan, unsaved, hints), part->to);
        return;
    }
    Reg reg = calls_are_hot ? cheapest_callee_saved(scan, class & CALLEE_SAVED, part, calls.first) : NO_REG;
    if (reg != NO_REG) {
        evict(scan, reg, part, part->to);
        assign(scan, part, reg, part->to);
        return;
    }
    /* A register that it arrives in is worth keeping even without a use, since other paths may have one. */
    bool is_of_use = next_use(part->web, part->from + 1) < until || !is_crowded;
    if (until > part->from && is_of_use) {
        bool would_only_load = part->wish == PART_WANTS_REGISTER && part->from % POSITIONS_PER_INS == AT_GAP &&
                               next_use(part->web, part->from) >= until;
        if (would_only_load)
            spill(scan, part, part->from);
        else
            assign(scan, part, pick(scan, offer.regs, hints), until);
        return;
    }
    reg = cheapest_to_evict(scan, class & ~unsaved, part);
    if (reg == NO_REG) {
        spill(scan, part, part->from);
        return;
    }
    evict(scan, reg, part, part->from + POSITIONS_PER_INS + 1);
    assign(scan, part, reg, lasts_until(scan, reg, part, calls.first));
}

/* A part that arrives in its home on the usual edge stays there until a use needs it, unless it begins a loop that uses
 * it. */
static void visit(Scan *scan, Part *part)
{
    const Web *web = part->web;
    uint32_t cold_from = scan->allocation->cold_from;
    /* Split where the rare code begins, and at the end of each rare block. Each then takes its hints from its real
     * predecessor, and not from whichever block happens to lie before it. */
    uint32_t end = part->from < cold_from ? cold_from : span_at(scan, part->from)->to;
    split_and_enqueue(scan, part, end);

    if (part->wish == PART_STARTS_AT_HOME) {
        spill(scan, part, part->from);
        return;
    }
    Hints hints = gather_hints(scan, part);
    const Cycle *cycle = span_at(scan, part->from)->cycle;
    bool starts_cycle = cycle && cycle->from == part->from && next_use(web, cycle->from) < cycle->to;
    if (part->wish == PART_UNDECIDED && hints.arrives_at_home && !starts_cycle)
        spill(scan, part, part->from);
    else
        allocate(scan, part, &hints);
}

void linear_scan(Allocation *allocation, RegSet available)
{
    enum { ARGUMENTS_KEPT_FREE = 3 };
    Scan scan = {.allocation = allocation, .arena = &allocation->jit->arena, .available = available};
    for (uint32_t i = 0; i < ARGUMENTS_KEPT_FREE; i++)
        scan.argument_regs |= reg_bit(arch_argument_reg(false, i)) | reg_bit(arch_argument_reg(true, i));
    for (const Ins *param = allocation->spans[0].block->first; param->op == IR_PARAM; param = param->next)
        if (web_of(allocation, param) && param->reg != NO_REG && available & reg_bit(param->reg))
            web_of(allocation, param)->last_reg = param->reg;

    for (uint32_t i = 0; i < allocation->webs.count; i++) {
        Web *web = allocation->webs.items[i];
        struct {
            Part part, *list[1];
        } *first = arena_alloc(scan.arena, sizeof *first);
        first->part = (Part){web, web->segments.items[0].from, web->segments.items[web->segments.count - 1].to, NO_REG,
                             PART_UNDECIDED};
        first->list[0] = &first->part;
        web->parts.items = first->list;
        web->parts.count = web->parts.capacity = 1;
        enqueue(&scan, &first->part);
    }
    while (scan.waiting.count)
        visit(&scan, dequeue(&scan));
}
