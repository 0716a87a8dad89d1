/* vm/jit/emit/baseline.c - the baseline tier: emits the importer's IR as it stands.
 *
 * A value lives within one block, and keeps one place for all its life: a caller-saved register, or a spill slot if
 * it outlives a call or no register is free. A backward pass over each block finds that out, so nothing is ever
 * evicted. `forward` is a value's last user, or NULL if it has none; `mark` is its index among the block's values. */
#include "vm/jit/emit/emitter.h"
#include "vm/jit/ir/split.h"

#define CALLER_SAVED_INTEGERS (ALLOCATABLE_INTEGERS & ~CALLEE_SAVED)
#define CALLER_SAVED_FLOATS (ALLOCATABLE_FLOATS & ~CALLEE_SAVED)

typedef struct {
    Place place;
    uint32_t calls_after; /* in the block, after its last use */
    bool outlives_call;
    Reg wish; /* the register that a call wants it in, or that it arrives in */
} Value;

typedef struct {
    Jit *jit;
    Emitter *emitter;
    RegSet free;
    VECTOR(Value) values;
    VECTOR(Place) live; /* the references and byrefs */
    VECTOR(Place) args;
    VECTOR(Move) moves;
    /* A filter runs while its frame waits at a call, so it has spill slots of its own. */
    VECTOR(int32_t) free_spills[2];
    bool in_filter;
} Baseline;

/* Finds last uses, and removes what is neither used nor has an effect. */
static void scan_block(Baseline *baseline, Block *block)
{
    uint32_t calls = 0;
    baseline->values.count = 0;
    for (Ins *ins = block->last, *previous; ins; ins = previous) {
        previous = ins->previous;
        uint32_t effects = ir_effects(ins);
        if (ins->forward) {
            Value *value = &baseline->values.items[ins->mark];
            value->outlives_call = value->calls_after != calls;
        } else if (!(effects & (IR_WRITES | IR_THROWS | IR_STAYS | IR_ENDS | IR_CALLS))) {
            ir_remove(ins);
            continue;
        }
        bool is_call = effects & IR_CALLS;
        calls += is_call;
        for (uint32_t i = 0; i < ins->arg_count; i++) {
            Ins *arg = ins->args[i];
            if (ir_floats(arg) || arg->forward)
                continue;
            arg->forward = ins;
            arg->mark = baseline->values.count;
            Reg wish = is_call && i > 0 ? ins->call->args[i - 1].reg : NO_REG;
            VECTOR_PUSH(&baseline->jit->arena, baseline->values, (Value){.calls_after = calls, .wish = wish});
        }
    }
}

/* The target of a call comes last, and goes straight to where the call wants it. */
static inline bool is_next_target(const Ins *ins)
{
    const Ins *user = ins->forward;
    return user == ins->next && user->op == IR_CALL && user->args[0] == ins && !(user->flags & IR_PRESERVES) &&
           (ins->op == IR_CELL || ins->op == IR_LOAD);
}

static inline Place choose_place(Baseline *baseline, const Ins *ins, const Value *value)
{
    RegSet candidates = baseline->free & (ir_is_float(ins->type) ? CALLER_SAVED_FLOATS : CALLER_SAVED_INTEGERS);
    if (value->outlives_call || !candidates) {
        if (ir_is_vector(ins->type))
            return place_in_frame(emit_new_vector_spill(baseline->emitter, ins->type), ins->type);
        __auto_type spills = &baseline->free_spills[baseline->in_filter];
        return place_in_frame(spills->count ? spills->items[--spills->count] : emit_new_spill(baseline->emitter),
                              ins->type);
    }
    if (is_next_target(ins))
        return place_in_reg(FIRST_SCRATCH, ins->type);
    Reg reg = value->wish != NO_REG && (candidates >> value->wish & 1) ? value->wish : __builtin_ctzll(candidates);
    baseline->free &= ~(1ULL << reg);
    return place_in_reg(reg, ins->type);
}

static inline void begin_life(Baseline *baseline, Value *value, Place place)
{
    value->place = place;
    if (ir_is_gc(place.type))
        VECTOR_PUSH(&baseline->jit->arena, baseline->live, place);
}

static inline void end_life(Baseline *baseline, Place place)
{
    if (place.kind == PLACE_REG)
        baseline->free |= 1ULL << place.reg;
    else if (place.offset < 0)
        VECTOR_PUSH(&baseline->jit->arena, baseline->free_spills[baseline->in_filter], place.offset);
    if (ir_is_gc(place.type)) {
        Place *live = baseline->live.items + baseline->live.count - 1;
        while (!place_equals(*live, place))
            live--;
        *live = baseline->live.items[--baseline->live.count];
    }
}

/* A run of PARAMs or RESULTs, which stay where they arrive if they can. Returns what follows it. */
static Ins *receive(Baseline *baseline, Ins *ins)
{
    baseline->moves.count = 0;
    for (uint8_t op = ins->op; ins->op == op; ins = ins->next) {
        if (!ins->forward)
            continue;
        Value *value = &baseline->values.items[ins->mark];
        Place from = emit_fixed_place(baseline->emitter, ins), to = from;
        if (from.kind == PLACE_REG) {
            value->wish = from.reg;
            to = choose_place(baseline, ins, value);
            VECTOR_PUSH(&baseline->jit->arena, baseline->moves, (Move){to, from});
        }
        begin_life(baseline, value, to);
    }
    emit_moves(baseline->emitter, baseline->moves.items, baseline->moves.count);
    return ins;
}

static void emit_one(Baseline *baseline, Ins *ins)
{
    baseline->args.count = 0;
    for (uint32_t i = 0; i < ins->arg_count; i++) {
        Ins *arg = ins->args[i];
        Place place =
            ir_floats(arg) ? emit_fixed_place(baseline->emitter, arg) : baseline->values.items[arg->mark].place;
        VECTOR_PUSH(&baseline->jit->arena, baseline->args, place);
        if (arg->forward == ins) {
            arg->forward = NULL;
            end_life(baseline, place);
        }
    }
    Value *value = ins->forward ? &baseline->values.items[ins->mark] : NULL;
    Place result = value ? choose_place(baseline, ins, value) : (Place){.kind = PLACE_NONE, .type = ins->type};
    emit_instruction(baseline->emitter, ins, result, baseline->args.items,
                     (LiveSet){baseline->live.items, baseline->live.count});
    if (value)
        begin_life(baseline, value, result);
}

Code *baseline_compile(Jit *jit)
{
    if (POINTER_SIZE == 4)
        split_integers(jit);
    Baseline baseline = {
        .jit = jit, .emitter = emit_begin(jit, 0), .free = CALLER_SAVED_INTEGERS | CALLER_SAVED_FLOATS};
    for (uint32_t i = 0; i < jit->blocks.count; i++) {
        Block *block = jit->blocks.items[i];
        baseline.in_filter = block->in_filter;
        scan_block(&baseline, block);
        emit_block(baseline.emitter, block, i + 1 < jit->blocks.count ? jit->blocks.items[i + 1] : NULL, false);
        for (Ins *ins = block->first; ins;) {
            if (ins->op == IR_PARAM || ins->op == IR_RESULT) {
                ins = receive(&baseline, ins);
            } else {
                emit_one(&baseline, ins);
                ins = ins->next;
            }
        }
    }
    return emit_finish(baseline.emitter);
}
