/* arch/arm/t32/lower.h - what the files that turn IR into Thumb-2 instructions share. No value here is an IR_I64.
 *
 * An operand that is not where an instruction needs it goes through a scratch register: by habit IP and D15 for the
 * first operand and the result, LR and D14 for the second, and LR for an address. */
#pragma once

#include "arch/arm/t32/encode.h"
#include "arch/arm/t32/stubs.h"
#include "vm/jit/emit/emitter.h"

/* lower_arithmetic.c */
Lowering t32_lower_alu, t32_lower_multiply, t32_lower_shift, t32_lower_unary, t32_lower_float, t32_lower_convert,
    t32_lower_bit_cast;
/* lower_memory.c */
Lowering t32_lower_address, t32_lower_load, t32_lower_store, t32_lower_copy, t32_lower_zero, t32_lower_atomic,
    t32_lower_alloca, t32_lower_check_null;
/* lower_branch.c */
Lowering t32_lower_compare, t32_lower_select, t32_lower_check, t32_lower_branch, t32_lower_switch;
/* lower_call.c */
Lowering t32_lower_return, t32_lower_poll, t32_lower_count_block;

/* The offset may be out of an instruction's reach. */
typedef struct {
    Reg base;
    int32_t offset;
} Address;

static inline Address frame_address(int32_t offset)
{
    return (Address){FP, offset + FRAME_BIAS};
}

static inline Address displaced(Address address, int32_t bytes)
{
    return (Address){address.base, (int32_t)((uint32_t)address.offset + (uint32_t)bytes)};
}

#define THREAD_FIELD(field) ((Address){THREAD, offsetof(Thread, field)})

/* All of these leave the flags alone. */

/* Loads and stores at any distance. `scratch` is used, for the address, only if that is far. */
void t32_transfer(Assembler *as, Access access, Size size, Reg rt, Address address, Reg scratch);
void t32_vfp_transfer(Assembler *as, Access access, bool is_double, uint32_t sd, Address address, Reg scratch);

static inline void t32_load_word(Assembler *as, Reg to, Address from)
{
    t32_transfer(as, ACCESS_LOAD, SIZE_WORD, to, from, to);
}

/* May destroy LR and D15. Here arch_emit_load destroys nothing for a core register, and LR for a VFP one. */
void t32_store(Emitter *e, Address to, Place from);

/* The memory that `base` points at. */
static inline Address t32_pointee(Emitter *e, Place base, Reg scratch)
{
    return base.kind == PLACE_ADDRESS ? frame_address(base.offset) : (Address){emit_in_reg(e, base, scratch), 0};
}

/* `rd` = `rn` op `b`, which may go through LR. */
void t32_operate(Emitter *e, AluOp op, FlagUse flags, Reg rd, Reg rn, Place b);

/* Zeroes words of the frame. Destroys the scratch registers. */
void t32_zero_frame(Emitter *e, int32_t offset, uint32_t size_bytes);

/* The registers that the prologue pushes first, with the frame link. */
RegSet t32_saved_with_link(const Emitter *e);

void t32_call_stub(Assembler *as, Stub stub);
