/* vm/jit/emit/emitter.h - what the target-independent emitter and a back end's lowering share. */
#pragma once

#include "vm/code/code.h"
#include "vm/jit/emit/backend.h"

typedef struct {
    Position end;
    Site site;
} EmittedSite;

/* A block's label is its id. */
struct Emitter {
    Assembler as;
    Jit *jit;
    const Block *block, *next_block;
    const Ins *ins;          /* being emitted */
    LiveSet live;            /* across it */
    bool counts_allocations; /* NEW_OBJECT and NEW_VECTOR always call their helper */
    bool sites_everywhere;   /* every instruction has a site, so that any pc has its IL offset and inlined call */
    const Ins *flags_from;   /* a back end's: the processor's flags tell whether this is 0, as of `flags_at` */
    Position flags_at;
    const Block *table_block; /* a back end's: the last whose SWITCH had a table, and that table */
    Label table;
    const Ins *fused_load; /* of the instruction being emitted, or NULL */
    RegSet saved;
    uint32_t pushed_bytes; /* the saved registers, and a baseline frame's descriptor */
    uint32_t frame_bytes;  /* below the frame pointer so far, without the outgoing arguments */
    uint32_t outgoing_bytes;
    VECTOR(EmittedSite) sites[SECTION_DATA];
    VECTOR(struct EmittedCall {
        Position end;
        const Method *callee;
    })
    known_calls;
    RootList roots;        /* the slots' list, and then the live sets */
    uint32_t last_live_at; /* where the newest live set begins */
};

static inline Place place_in_reg(Reg reg, IrType type)
{
    return (Place){.kind = PLACE_REG, .type = type, .reg = reg};
}

static inline Place place_in_frame(int32_t offset, IrType type)
{
    return (Place){.kind = PLACE_FRAME, .type = type, .offset = offset};
}

static inline Place place_of_constant(int64_t value, IrType type)
{
    return (Place){.kind = PLACE_CONSTANT, .type = type, .value = value};
}

static inline bool place_is_reg(Place place, Reg reg)
{
    return place.kind == PLACE_REG && place.reg == reg;
}

/* Whether both are the one register or frame word. */
static inline bool place_equals(Place a, Place b)
{
    return a.kind == b.kind && (a.kind == PLACE_REG ? a.reg == b.reg : a.kind == PLACE_FRAME && a.offset == b.offset);
}

/* Where to compute a result. */
static inline Reg result_reg(Place result, Reg scratch)
{
    return result.kind == PLACE_REG ? result.reg : scratch;
}

/* The register that holds `place`, which is `scratch` if it had to be loaded. Keeps the flags. */
static inline Reg emit_in_reg(Emitter *emitter, Place place, Reg scratch)
{
    if (place.kind == PLACE_REG)
        return place.reg;
    arch_emit_load(emitter, scratch, place);
    return scratch;
}

/* Moves a result from where it was computed. Keeps the flags. */
static inline void emit_set_result(Emitter *emitter, Place result, Reg from)
{
    if (result.kind != PLACE_NONE && !place_is_reg(result, from))
        arch_emit_move(emitter, result, place_in_reg(from, result.type));
}

/* ---- Sites. Each describes what has just been emitted for the present instruction. ---- */

void emit_throwing_site(Emitter *emitter); /* it may throw */
void emit_safepoint(Emitter *emitter);     /* it may collect too, and return */

/* After a memory access, which throws if it doubles as a null check. */
static inline void emit_fault_site(Emitter *emitter, const Ins *ins)
{
    if (ins->flags & IR_MAY_FAULT)
        emit_throwing_site(emitter);
}

/* ---- Jumps, and code that is rarely run ---- */

static inline void emit_jump(Emitter *emitter, JumpTest test, Label target)
{
    assembler_add_fixup(&emitter->as, FIXUP_JUMP, target, test);
}

/* Code between these two goes after all the blocks. It begins at `entry`, and ends by jumping to `resume`. */
static inline void emit_begin_cold(Emitter *emitter, Label entry)
{
    assembler_switch(&emitter->as, SECTION_COLD);
    assembler_bind(&emitter->as, entry);
}

static inline void emit_end_cold(Emitter *emitter, Label resume)
{
    emit_jump(emitter, JUMP_ALWAYS, resume);
    assembler_switch(&emitter->as, SECTION_HOT);
}

/* Code between these two runs only where the test holds. The optimizing tier moves it out of line. In baseline code it
 * stays in line, which is smaller, and therefore it must be short and hold no fixup. */
uint32_t emit_begin_rare(Emitter *emitter, JumpTest test);
void emit_end_rare(Emitter *emitter, uint32_t rare);

/* Where to jump in order to throw, for the present instruction. */
Label emit_throw_label(Emitter *emitter, ErrorKind kind);

static inline void emit_throw_if(Emitter *emitter, JumpTest test, ErrorKind kind)
{
    emit_jump(emitter, test, emit_throw_label(emitter, kind));
}

/* arch_emit_preserving_call, and its safepoint. */
void emit_preserving_call(Emitter *emitter, Helper helper, const Place *args, uint32_t count);

/* ---- Instructions ---- */

typedef void Lowering(Emitter *e, const Ins *ins, Place result, const Place *args);

/* Those that are lowered alike on every target, in calls.c and fast_paths.c. */
Lowering emit_call, emit_tail_call, emit_cell, emit_init_type, emit_new;
