/* vm/base/instruction_sets.h - the instruction sets that DOTNET_EnableHWIntrinsic and its family hide from a program.
 *
 * A hidden set's classes say that they are not supported, and vectors are as narrow as they would be without it. The
 * compiler may still use such an instruction where no program can tell.
 * Threads: any. */
#pragma once

#include "vm/base/base.h"

typedef enum {
    ISA_BASE = 1 << 0,  /* all vectors, and every class of instructions */
    ISA_SSE42 = 1 << 1, /* SSE3 to SSE4.2, and POPCNT */
    ISA_AVX2 = 1 << 2,  /* with AVX, FMA, BMI1, BMI2 and LZCNT */
    ISA_WIDE_VECTORS = 1 << 3,
    ISA_AES = 1 << 4, /* with PCLMULQDQ */
    ISA_ARM_CRC32 = 1 << 5,
    ISA_ARM_AES = 1 << 6,
    ISA_ARM_SHA1 = 1 << 7,
    ISA_ARM_SHA256 = 1 << 8,
    ISA_ARM_DP = 1 << 9,
    ISA_ARM_RDM = 1 << 10,
} InstructionSet;

/* InstructionSet bits. The environment is read at the first call, since layouts and code depend on the answer. */
uint32_t instruction_sets_hidden(void);

static inline bool instruction_set_is_allowed(InstructionSet set)
{
    return !(instruction_sets_hidden() & set);
}

/* Whether the environment now asks for something else, as it may in a process that the launcher has forked. */
bool instruction_sets_are_stale(void);
