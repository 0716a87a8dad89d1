/* arch/arm/a64/lower.h - what the files that turn IR into AArch64 instructions share.
 *
 * An operand that is not in a register goes through a scratch one: by habit X14 and V31 for the first operand and the
 * result, X15 and V30 for the second, X16 and V29 for a third, and X15 for an address. Loading one may destroy
 * FAR_SCRATCH. */
#pragma once

#include "arch/arm/a64/encode.h"
#include "arch/arm/a64/stubs.h"
#include "vm/jit/emit/emitter.h"

/* lower_arithmetic.c */
Lowering a64_lower_add_sub, a64_lower_logical, a64_lower_multiply, a64_lower_multiply_checked, a64_lower_multiply_high,
    a64_lower_divide, a64_lower_shift, a64_lower_unary, a64_lower_resize, a64_lower_float_binary, a64_lower_float_unary,
    a64_lower_convert;
/* lower_memory.c */
Lowering a64_lower_address, a64_lower_load, a64_lower_store, a64_lower_copy, a64_lower_zero, a64_lower_atomic,
    a64_lower_alloca, a64_lower_check_null;
/* lower_vector.c, instructions.c, simd_instructions.c */
Lowering a64_lower_vector, a64_lower_named_instruction, a64_lower_simd_instruction;
/* lower_branch.c */
Lowering a64_lower_compare, a64_lower_select, a64_lower_check, a64_lower_branch, a64_lower_switch;
/* lower_call.c */
Lowering a64_lower_return, a64_lower_poll, a64_lower_count_call, a64_lower_count_block;

typedef struct {
    Reg base;
    int64_t offset;
} Address;

static inline Width width_of(IrType type)
{
    return type == IR_I32 || type == IR_F32 ? WIDTH_32 : WIDTH_64;
}

/* Two neighbours among a frame's saved registers, by where they lie. One instruction moves them if they are of one
 * class. The last pair may have NO_REG as `lower`. */
typedef struct {
    Reg higher, lower;
    bool is_one_class;
} SavedPair;

static inline SavedPair a64_take_saved_pair(RegSet *left)
{
    SavedPair pair = {.higher = __builtin_ctzll(*left), .lower = NO_REG};
    *left &= *left - 1;
    if (*left) {
        pair.lower = __builtin_ctzll(*left);
        pair.is_one_class = a64_is_float(pair.lower) == a64_is_float(pair.higher);
        *left &= *left - 1;
    }
    return pair;
}

/* Keeps the flags. Destroys X16 or V31, unless the value is in a register. */
void a64_store(Emitter *e, Address to, Place from);

/* For an operand where register 31 means zero. */
static inline Reg a64_in_reg_or_zero(Emitter *e, Place place, Reg scratch)
{
    return place.kind == PLACE_CONSTANT && place.value == 0 ? ZR : emit_in_reg(e, place, scratch);
}

static inline void a64_load_from_thread(Assembler *as, Reg to, int32_t offset)
{
    a64_access(as, A64_LDR, BYTES_8, to, THREAD_REG, offset);
}

static inline void a64_call_stub(Assembler *as, Stub stub)
{
    a64_load_from_thread(as, LR, THREAD_STUB(stub));
    a64_branch_register(as, A64_BLR, LR);
}

/* A + b or a - b, for any b. May destroy X15. */
void a64_add_sub(Emitter *e, AluOp op, Width width, Reg to, Reg a, Place b);

/* Widens a small integer to 32 bits. */
void a64_narrow(Assembler *as, Storage storage, Reg to, Reg from);

/* Destroys X16 and V31. `to` is not based on X16 or LR. */
void a64_zero(Assembler *as, Address to, uint32_t size_bytes);
