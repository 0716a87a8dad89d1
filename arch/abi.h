/* arch/abi.h - where a target's calling convention puts arguments and results.
 *
 * Managed calls follow the platform's C convention, with two differences: the callee's descriptor is in a register of
 * its own, and so is the address of a result that goes through memory. Therefore `this` is always the first argument,
 * and dropping it moves nothing else but integer arguments. A result's buffer is never in the heap. A small integer is
 * widened to 32 bits by whoever produces it, and by the caller where a C function returns it. */
#pragma once

#include "target.h"
#include "vm/types/method.h"

/* Numbered by target.h, which also defines REG_COUNT and the RegSets ALLOCATABLE_INTEGERS, ALLOCATABLE_FLOATS and
 * CALLEE_SAVED. The back end keeps a few more to itself, as scratch. */
typedef uint8_t Reg;
typedef uint64_t RegSet;
enum { NO_REG = 0xFF };

/* A stack walk follows the registers below KEPT_REG_COUNT: the integer ones, and the callee-saved ones of either class.
 * A callee-saved floating-point register keeps one word, so it never holds a vector. */
enum {
    FIRST_CALLEE_SAVED = __builtin_ctzll(CALLEE_SAVED),
    KEPT_REG_COUNT = MAX(INTEGER_REG_COUNT, 64 - __builtin_clzll(CALLEE_SAVED)),
};

/* Where one argument or result goes. With 32-bit registers, an I64 has one part, and the next register too. */
typedef struct {
    uint8_t part_count; /* 0 where it is all in memory, or void */
    bool by_address;    /* a struct for a C function: what goes here is the address of a copy */
    struct ArgPart {
        Reg reg;
        /* Of a struct's part: I32, I64, F32, F64, REF or BYREF, or in a native call VECTOR. It may reach past the
         * struct's end, but not past its size rounded up to a word. */
        uint8_t storage, offset;
    } parts[4];
    bool is_split;         /* in a native call: the struct's words after its parts are on the stack */
    uint32_t stack_offset; /* among the stack arguments, where it takes whole words */
} ArgPlace;

typedef struct {
    ArgPlace result;
    Reg buffer_reg; /* for the address of the result, or NO_REG */
    uint32_t stack_bytes;
    uint32_t arg_count;
    ArgPlace args[]; /* `this` first */
} CallLayout;

static inline size_t call_layout_size(const Signature *signature)
{
    return sizeof(CallLayout) + (signature->param_count + (size_t)1) * sizeof(ArgPlace);
}

/* Fills `layout`, which has call_layout_size bytes. `this` gets STORAGE_BYREF. Never fails, collects or loads. */
void arch_classify(const Signature *signature, bool native, CallLayout *layout);

/* The register of a C function's integer or floating-point argument number `index`, and of its result. For helpers,
 * which take a few arguments, all of one class or the other. */
Reg arch_argument_reg(bool is_float, uint32_t index);
Reg arch_result_reg(bool is_float);
