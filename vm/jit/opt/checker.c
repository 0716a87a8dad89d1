/* vm/jit/opt/checker.c - proves an allocation right, by following which value each register and home holds.
 *
 * Each block is checked from what its webs claim at its start, and each edge against the claims of its target, so no
 * fixed point is needed. */
#include "vm/jit/opt/allocation.h"

typedef struct {
    Place place;
    const Ins *value; /* NULL where it holds a floating value, or nothing known */
    bool is_floating;
} Holding;

typedef VECTOR(Holding) State;

struct Checker {
    const Allocation *allocation;
    const Block *block;
    State state, before_moves, saved;
};

static void require(const Checker *checker, bool holds, const Ins *value, const char *complaint)
{
    if (holds)
        return;
    Text text = {0};
    ir_print(&text, checker->allocation->jit);
    fatal("allocation of v%u in b%u: %s\n%s", value ? value->id : 0, checker->block->id, complaint, text_string(&text));
}

static bool is_same_place(Place a, Place b)
{
    return a.kind == b.kind && (a.kind == PLACE_REG ? a.reg == b.reg : a.offset == b.offset);
}

static Holding *find(const State *state, Place place)
{
    for (uint32_t i = 0; i < state->count; i++)
        if (is_same_place(state->items[i].place, place))
            return &state->items[i];
    return NULL;
}

static void put(Checker *checker, Holding holding)
{
    Holding *old = find(&checker->state, holding.place);
    if (old)
        *old = holding;
    else
        VECTOR_PUSH(&checker->allocation->jit->arena, checker->state, holding);
}

static void copy_state(const Checker *checker, State *to, const State *from)
{
    to->count = 0;
    for (uint32_t i = 0; i < from->count; i++)
        VECTOR_PUSH(&checker->allocation->jit->arena, *to, from->items[i]);
}

static bool holds(const Checker *checker, Place place, const Ins *value)
{
    const Holding *holding = find(&checker->state, place);
    return holding && (ir_floats(value) ? holding->is_floating : holding->value == value);
}

Checker *checker_new(const Allocation *allocation)
{
    Checker *checker = ARENA_NEW(&allocation->jit->arena, Checker);
    checker->allocation = allocation;
    return checker;
}

/* The places where `value` is said to be at the start of `block`. */
static uint32_t claims(const Checker *checker, const Block *block, const Ins *value, Place places[2])
{
    const Web *web = web_of(checker->allocation, value);
    if (!web)
        return 0;
    places[0] = web_place(web, web_reg_at(web, span_of(checker->allocation, block)->from));
    places[1] = web_place(web, NO_REG);
    return places[0].kind == PLACE_REG && web->stored_when_defined ? 2 : 1;
}

static void assume(Checker *checker, const Ins *value)
{
    Place places[2];
    for (uint32_t i = claims(checker, checker->block, value, places); i--;) {
        require(checker, !find(&checker->state, places[i]), value, "it shares a place");
        put(checker, (Holding){places[i], value, false});
    }
}

void checker_begin_block(Checker *checker, const Block *block)
{
    checker->block = block;
    checker->state.count = 0;
    const InsList *live_in = &span_of(checker->allocation, block)->live_in;
    for (uint32_t i = 0; i < live_in->count; i++)
        assume(checker, live_in->items[i]);
    FOR_EACH_PHI (phi, block)
        assume(checker, phi);
}

void checker_moves(Checker *checker, const Move *moves, uint32_t count)
{
    copy_state(checker, &checker->before_moves, &checker->state);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < i; k++)
            require(checker, !is_same_place(moves[i].to, moves[k].to), NULL, "two moves go to one place");
        const Holding *source = find(&checker->before_moves, moves[i].from);
        bool is_floating = moves[i].from.kind == PLACE_CONSTANT || moves[i].from.kind == PLACE_ADDRESS;
        require(checker, is_floating || (source && source->value), NULL, "a move reads an empty place");
        put(checker, (Holding){moves[i].to, is_floating ? NULL : source->value, is_floating});
    }
}

static bool is_reported(LiveSet live, Place place)
{
    for (uint32_t i = 0; i < live.count; i++)
        if (is_same_place(live.places[i], place))
            return true;
    return false;
}

void checker_instruction(Checker *checker, const Ins *ins, const Place *args, LiveSet live)
{
    for (uint32_t i = 0; i < ins->arg_count; i++)
        require(checker, ir_floats(ins->args[i]) || ir_is_fused(ins->args[i]) || holds(checker, args[i], ins->args[i]),
                ins->args[i], "an operand is not in its place");
    uint32_t effects = ir_effects(ins);
    for (Holding *holding = checker->state.items; holding < checker->state.items + checker->state.count; holding++) {
        Place place = holding->place;
        bool is_destroyed = effects & IR_CALLS && place.kind == PLACE_REG && !(CALLEE_SAVED >> place.reg & 1);
        bool is_stale =
            effects & IR_COLLECTS && holding->value && ir_is_gc(holding->value->type) && !is_reported(live, place);
        if (is_destroyed || is_stale)
            *holding = (Holding){.place = place};
    }
    for (uint32_t i = 0; i < live.count; i++) {
        const Holding *holding = find(&checker->state, live.places[i]);
        require(checker, holding && holding->value && holding->value->type == live.places[i].type, ins,
                "the collector is shown something that is not a reference");
    }
}

void checker_define(Checker *checker, const Ins *value, Place place)
{
    put(checker, (Holding){place, value, false});
}

static void prove(const Checker *checker, const Block *to, const Ins *value, const Ins *source)
{
    Place places[2];
    for (uint32_t i = claims(checker, to, value, places); i--;)
        require(checker, holds(checker, places[i], source), value, "an edge does not bring it to its place");
}

void checker_edge(Checker *checker, const Block *to, uint32_t phi_operand, const Move *moves, uint32_t count)
{
    copy_state(checker, &checker->saved, &checker->state);
    checker_moves(checker, moves, count);
    const InsList *live_in = &span_of(checker->allocation, to)->live_in;
    for (uint32_t i = 0; i < live_in->count; i++)
        prove(checker, to, live_in->items[i], live_in->items[i]);
    FOR_EACH_PHI (phi, to)
        prove(checker, to, phi, phi->args[phi_operand]);
    copy_state(checker, &checker->state, &checker->saved);
}
