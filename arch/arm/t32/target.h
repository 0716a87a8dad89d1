/* arch/arm/t32/target.h - the registers of ARMv7-A with VFPv3-D16. */
#pragma once

/* A single-precision value is in the low half of a D register. The high halves of D0 to D7 have numbers of their own,
 * from S1, but only for the C convention: no value stays in one. */
/* clang-format off */
enum {
    R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, IP, SP, LR, PC,
    D0, D14 = D0 + 14, D15, S1, REG_COUNT = S1 + 8,
    FP = R7, THREAD = R10,
};
/* clang-format on */

/* IP carries a callee's descriptor, and R9 its result's buffer. IP, LR, D14 and D15 are scratch. Managed code saves
 * neither R9 nor any D register for its caller, so the stubs that enter it from C do. */
#define REG_BIT(reg) (1ULL << (reg))
#define CALLEE_SAVED (REG_BIT(R4) | REG_BIT(R5) | REG_BIT(R6) | REG_BIT(R8) | REG_BIT(R11))
#define ALLOCATABLE_INTEGERS (CALLEE_SAVED | REG_BIT(R0) | REG_BIT(R1) | REG_BIT(R2) | REG_BIT(R3) | REG_BIT(R9))
#define ALLOCATABLE_FLOATS (REG_BIT(D14) - REG_BIT(D0))

/* clang-format off */
enum {
    INTEGER_REG_COUNT = D0,
    CELLS_REG = R4,
    FIRST_SCRATCH = IP,
    FLOAT_SCRATCH = D14,
    JUMP_ALWAYS = 14,
    LAZY_CELLS_IN_SCRATCH = 0, /* only a low register has 16-bit loads and compares */
    STACK_ALIGNMENT = 8,
    FRAME_BIAS = 128, /* 16-bit loads and stores reach 128 bytes up from a register, and none down */
    SAVES_HIGHEST_FIRST = 1,
    CODE_ADDRESS_BIT = 1,
    VECTOR_ARGUMENT_REGS = 0, /* how many can pass a struct's vectors to C; with none, a small one is refused */
    NARROWEST_VECTOR_BYTES = 16, /* of the vector types that are accelerated, if any is */
    DIRECT_CALL_BYTES = 0,
    TARGET_SYNCS_CODE = 1,
    FRAME_LINK_BYTES = 8,
};
/* clang-format on */

#define TARGET_NAME "armv7"

/* One iteration of a spin loop. */
static inline void arch_pause(void)
{
    __asm__ volatile("yield");
}
