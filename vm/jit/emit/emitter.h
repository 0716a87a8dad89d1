/* vm/jit/emit/emitter.h - what the target-independent emitter and a back end's lowering share. */
#pragma once

#include "vm/code/code.h"
#include "vm/jit/emit/assembler.h"
#include "vm/jit/emit/emit.h"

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
    RegSet saved;
    uint32_t pushed_bytes; /* the saved registers, and a baseline frame's descriptor */
    uint32_t frame_bytes;  /* below the frame pointer so far, without the outgoing arguments */
    uint32_t outgoing_bytes;
    VECTOR(EmittedSite) sites[SECTION_DATA];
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

/* Notes that what the back end has just emitted for the present instruction may throw; or may collect too, and return.
 */
void emit_throwing_site(Emitter *emitter);
void emit_safepoint(Emitter *emitter);

/* ---- A back end supplies these. ---- */

/* Links the frame, saves `saved`, and for the baseline tier saves the descriptor and loads CELLS_REG. Then it adds the
 * one FIXUP_FRAME, which is the first fixup of all, and zeroes `zeroed_bytes` from `zeroed_offset`. */
void arch_emit_prologue(Emitter *emitter, int32_t zeroed_offset, uint32_t zeroed_bytes);
void arch_emit_block(Emitter *emitter, bool is_loop_header);
/* The operands of a RETURN are in the result registers by now. */
void arch_emit_instruction(Emitter *emitter, const Ins *ins, Place result, const Place *args);
/* Keeps FIRST_SCRATCH and FLOAT_SCRATCH, unless `to` is one of them. */
void arch_emit_move(Emitter *emitter, Place to, Place from);
