/* vm/jit/emit/emit.h - turns IR whose values have been given places into machine code and its tables.
 *
 * Both tiers drive it. Any operand may be in any kind of place, and a result in a register or the frame, even one that
 * an operand is in: the back end has scratch registers for that, and destroys no other, except in an instruction that
 * IR_CALLS. So a register allocator has no constraints, only preferences. */
#pragma once

#include "vm/jit/ir/compilation.h"

typedef struct Emitter Emitter;

typedef enum {
    PLACE_NONE, /* a result that nobody uses */
    PLACE_REG,
    PLACE_FRAME, /* the value is at frame pointer + `offset` */
    PLACE_CONSTANT,
    PLACE_ADDRESS, /* the value is frame pointer + `offset` */
    PLACE_MEMORY,  /* the value is where a fused load reads; the other members are the back end's */
} PlaceKind;

/* Every instruction that computes an IR_I32 clears the upper half of its register, and moves keep it clear. It is
 * unspecified for an operand, since PARAM, RESULT, CALL and TRUNCATE may leave anything there. */
typedef struct {
    uint8_t kind, type; /* a PlaceKind, an IrType */
    Reg reg;
    int32_t offset;
    int64_t value;
} Place;

typedef struct {
    Place to, from;
} Move;

/* The values of type IR_REF and IR_BYREF that live across an instruction: not its result, nor an operand that it is the
 * last to use. */
typedef struct {
    const Place *places;
    uint32_t count;
} LiveSet;

/* Gives the slots their offsets and emits the prologue, which saves `saved`. The argument registers still hold the
 * PARAMs after it. */
Emitter *emit_begin(Jit *jit, RegSet saved);

/* The offset of 8 more bytes of frame, which the collector sees only where a LiveSet names them. At any time. */
int32_t emit_new_spill(Emitter *emitter);
int32_t emit_new_vector_spill(Emitter *emitter, IrType type); /* aligned as well as the stack is */

/* Where a CONST or SLOT_ADDRESS is, and where a PARAM or a RESULT arrives, which may be a scratch register. */
Place emit_fixed_place(const Emitter *emitter, const Ins *ins);

/* Begins a block. `next` is the one that will follow it, or NULL. */
void emit_block(Emitter *emitter, Block *block, const Block *next, bool is_loop_header);

/* Begins a copy of a block that has been emitted, to which the code so far falls through. */
void emit_block_again(Emitter *emitter, const Block *block, const Block *next);

/* The operand that a fused load is for its user, which must be emitted next. */
Place emit_fused_load(Emitter *emitter, const Ins *load, const Place *args);

/* Any instruction but the floating ones, PARAM, RESULT and PHI. `live` matters where it IR_COLLECTS. A CALL that has
 * RESULTs is followed at once by one emit_moves from their fixed places. */
void emit_instruction(Emitter *emitter, const Ins *ins, Place result, const Place *args, LiveSet live);

/* As if all were made at once. May reorder `moves`. Leaves nothing that the next instruction depends on. */
void emit_moves(Emitter *emitter, Move *moves, uint32_t count);

/* Adds the out-of-line paths and the tables, and installs it all in the code cache. */
struct Code *emit_finish(Emitter *emitter);
