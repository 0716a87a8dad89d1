/* arch/x86/lower.h - what the files that turn IR into x86-64 instructions share.
 *
 * An operand that is not where an instruction needs it goes through a scratch register: by habit RAX and XMM15 for the
 * first operand and the result, R11 and XMM14 for the second, and R11 for an address.
 *
 * Invariant: the upper halves of the vector registers are clear when a method is called or returns, so that C code may
 * use plain SSE at no cost. Only a method that has wide vectors need see to that. */
#pragma once

#include "arch/instructions.h"
#include "arch/x86/encode.h"
#include "arch/x86/stubs.h"
#include "vm/jit/emit/emitter.h"

/* lower_integer.c */
Lowering x86_lower_alu, x86_lower_multiply, x86_lower_wide, x86_lower_divide_wide, x86_lower_shift, x86_lower_unary,
    x86_lower_resize;
/* lower_float.c */
Lowering x86_lower_float_binary, x86_lower_float_unary, x86_lower_float_sign, x86_lower_float_to_int;
/* lower_vector.c */
Lowering x86_lower_vector;
bool x86_vector_takes_memory(const Ins *ins, uint32_t operand);
/* An instruction of FMA, given in its 213 form. The result's upper lanes are those of `args[0]` if it is scalar. */
void x86_fused(Emitter *e, uint32_t opcode, Reg to, const Place *args);
/* The third source of an instruction, for which there is no scratch register. Destroys XMM15. */
Operand x86_third_source(Emitter *e, Place place);
/* instructions.c, instruction_functions.c */
Lowering x86_lower_named_instruction;
const void *x86_find_function(const InstructionQuery *query);
/* lower_memory.c */
Lowering x86_lower_address, x86_lower_load, x86_lower_store, x86_lower_copy, x86_lower_zero, x86_lower_atomic,
    x86_lower_alloca, x86_lower_check_null;
/* lower_branch.c */
Lowering x86_lower_compare, x86_lower_select, x86_lower_check, x86_lower_branch, x86_lower_switch;
/* lower_call.c */
Lowering x86_lower_return, x86_lower_poll, x86_lower_count_call;

static inline Width width_of(IrType type)
{
    return type == IR_I32 || type == IR_F32 ? WIDTH_32 : WIDTH_64;
}

static inline uint32_t length_of(IrType type)
{
    return type == IR_V256 ? VEX_256 : 0;
}

static inline uint32_t scalar_prefix(IrType type)
{
    return type == IR_F32 ? PREFIX_F3 : PREFIX_F2;
}

static inline bool is_immediate(Place place)
{
    return place.kind == PLACE_CONSTANT && fits_int32(place.value);
}

static inline Operand displaced(Operand memory, int32_t bytes)
{
    memory.offset += bytes;
    return memory;
}

/* Of a PLACE_FRAME, or a PLACE_MEMORY, which holds its Operand in `value`. */
static inline Operand memory_of(Place place)
{
    Operand memory = x86_memory(RBP, place.offset);
    _Static_assert(sizeof memory <= sizeof place.value, "an operand fits");
    if (place.kind == PLACE_MEMORY)
        memcpy(&memory, &place.value, sizeof memory);
    return memory;
}

/* Whether writing to `result` would change what `place` reads. */
static inline bool depends_on(Place place, Place result)
{
    if (place.kind != PLACE_MEMORY)
        return place_equals(place, result);
    return place_is_reg(result, memory_of(place).base) || place_is_reg(result, memory_of(place).index);
}

/* These keep the flags. x86_store destroys R11 or XMM15, unless the value is in a register or is an immediate. */
void x86_store(Emitter *e, Operand to, Place from);
Operand x86_operand(Emitter *e, Place place, Reg scratch);
Operand x86_constant(Emitter *e, uint64_t bits);

/* Widens a small integer to 32 bits. */
void x86_load_storage(Assembler *as, Storage storage, Reg to, Operand from);

/* The memory that `base` points at. */
Operand x86_pointee(Emitter *e, Place base, Reg scratch);

/* Zeroes memory that is not addressed by an index register; destroys XMM15, and R11 beyond IR_BLOCK_MAX bytes. */
void x86_zero(Emitter *e, Operand to, uint32_t size_bytes);
