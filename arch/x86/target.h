/* arch/x86/target.h - the registers of x86-64, by their numbers in the instruction set. */
#pragma once

/* clang-format off */
enum {
    RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    XMM0, XMM14 = XMM0 + 14, XMM15, REG_COUNT,
};
/* clang-format on */

/* RAX carries a callee's descriptor, and R10 its result's buffer. RAX, R11, XMM14 and XMM15 are scratch. R15 holds
 * the thread. */
#define REG_BIT(reg) (1ULL << (reg))
#define CALLEE_SAVED (REG_BIT(RBX) | REG_BIT(R12) | REG_BIT(R13) | REG_BIT(R14))
#define ALLOCATABLE_INTEGERS                                                                                \
    (CALLEE_SAVED | REG_BIT(RCX) | REG_BIT(RDX) | REG_BIT(RSI) | REG_BIT(RDI) | REG_BIT(R8) | REG_BIT(R9) | \
     REG_BIT(R10))
#define ALLOCATABLE_FLOATS (REG_BIT(XMM14) - REG_BIT(XMM0))

/* clang-format off */
enum {
    INTEGER_REG_COUNT = XMM0,
    CELLS_REG = RBX,       /* in baseline code, holds the method's cells */
    FIRST_SCRATCH = RAX,   /* where a call wants its target. No move destroys these two unasked */
    FLOAT_SCRATCH = XMM14, /* can hold a value of any type */
    JUMP_ALWAYS = 16,
    LAZY_CELLS_IN_SCRATCH = 1, /* loaded into FIRST_SCRATCH: the slow path is shorter where that holds 0 */
    STACK_ALIGNMENT = 16,
    FRAME_BIAS = 0,          /* how far below its frame's link the frame register points */
    SAVES_HIGHEST_FIRST = 0, /* the order of the callee-saved registers, down from the link */
    CODE_ADDRESS_BIT = 0,  /* set in the address of any instruction that is jumped to */
    VECTOR_ARGUMENT_REGS = 0, /* how many can pass a struct's vectors to C; with none, a small one is refused */
    NARROWEST_VECTOR_BYTES = 16, /* of the vector types that are accelerated, if any is */
    TARGET_SYNCS_CODE = 0, /* whether other processors must be told of new instructions */
    DIRECT_CALL_BYTES = 7, /* of a call that can be linked to its callee's code, or 0: see vm/tier/direct_calls.h */
    FRAME_LINK_BYTES = 16, /* the caller's frame pointer and the return address; the stack arguments follow */
};
/* clang-format on */

#define TARGET_NAME "x86-64"

/* One iteration of a spin loop. */
static inline void arch_pause(void)
{
    __builtin_ia32_pause();
}
