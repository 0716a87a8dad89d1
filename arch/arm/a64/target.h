/* arch/arm/a64/target.h - the registers of AArch64. A floating-point register's number is 32 more than its own. */
#pragma once

/* clang-format off */
enum {
    X0, X1, X2, X3, X4, X5, X6, X7, X8, X14 = 14, X15, X16, X17, X18, X19, X28 = 28, FP, LR,
    SP, ZR = SP, /* each instruction format takes this number as one or the other */
    V0, V8 = V0 + 8, V16 = V0 + 16, V29 = V0 + 29, V30, V31, REG_COUNT,
};
/* clang-format on */

/* X14 carries a callee's descriptor, and X8 its result's buffer. X14 to X17 and V29 to V31 are scratch, and so is LR,
 * since every frame saves it. X28 holds the thread; X18 is the platform's. As in C, a callee keeps only the low 64 bits
 * of V8 to V15. */
#define REG_BIT(reg) (1ULL << (reg))
#define CALLEE_SAVED ((REG_BIT(X28) - REG_BIT(X19)) | (REG_BIT(V16) - REG_BIT(V8)))
#define ALLOCATABLE_INTEGERS ((REG_BIT(X28) - REG_BIT(X19)) | (REG_BIT(X14) - REG_BIT(X0)))
#define ALLOCATABLE_FLOATS (REG_BIT(V29) - REG_BIT(V0))

/* clang-format off */
enum {
    INTEGER_REG_COUNT = V0,
    CELLS_REG = X19,       /* in baseline code, holds the method's cells */
    FIRST_SCRATCH = X14,   /* where a call wants its target. No move destroys these two unasked */
    FLOAT_SCRATCH = V30,   /* can hold a value of any type */
    THREAD_REG = X28,
    JUMP_ALWAYS = 14,
    LAZY_CELLS_IN_SCRATCH = 1, /* loaded into FIRST_SCRATCH: the slow path is shorter where that holds 0 */
    STACK_ALIGNMENT = 16,
    FRAME_LINK_BYTES = 16, /* the caller's frame pointer and the return address; the stack arguments follow */
    FRAME_BIAS = 0,          /* how far below its frame's link the frame register points */
    SAVES_HIGHEST_FIRST = 0, /* the order of the callee-saved registers, down from the link */
    CODE_ADDRESS_BIT = 0,    /* set in the address of any instruction that is jumped to */
    VECTOR_ARGUMENT_REGS = 8, /* how many can pass a struct's vectors to C; with none, a small one is refused */
    NARROWEST_VECTOR_BYTES = 8, /* of the vector types that are accelerated, if any is */
    DIRECT_CALL_BYTES = 0,
    TARGET_SYNCS_CODE = 1,   /* other processors must be told of new instructions */
};
/* clang-format on */

#define TARGET_NAME "AArch64"

/* One iteration of a spin loop. YIELD takes no time on most cores. */
static inline void arch_pause(void)
{
    __asm__ volatile("isb");
}
