/* arch/arm/t32/tools.c - describes frames that begin with `push {..., r7, lr}; sub r7, sp, #n`. */
#include "arch/tools.h"

#include <elf.h>
#include <ucontext.h>

#include "vm/base/dwarf.h"

enum { PUSH_BYTES = 2, SUB_BYTES = 4, CFA_ABOVE_FP = FRAME_BIAS + FRAME_LINK_BYTES };

Interruption arch_interruption(const void *context)
{
    const mcontext_t *regs = &((const ucontext_t *)context)->uc_mcontext;
    return (Interruption){.pc = regs->arm_pc,
                          .stack = regs->arm_sp,
                          .frame = (const FrameLink *)(regs->arm_r7 + FRAME_BIAS),
                          .link_register = regs->arm_lr};
}

uintptr_t arch_frameless_caller(const Interruption *at, const void *entry)
{
    return !entry || at->pc + CODE_ADDRESS_BIT - (uintptr_t)entry < PUSH_BYTES + SUB_BYTES ? at->link_register : 0;
}

/* DWARF numbers the core registers as the processor does. The offset takes two bytes of LEB128. */
/* clang-format off */
static const uint8_t entry_rules[] = {DW_CFA_DEF_CFA, SP, 0};
static const uint8_t prologue_rules[] = {
    DW_CFA_ADVANCE_LOC | (PUSH_BYTES + SUB_BYTES), DW_CFA_DEF_CFA, FP, 0x80 | (CFA_ABOVE_FP & 0x7F), CFA_ABOVE_FP >> 7,
    DW_CFA_OFFSET | LR, 1, DW_CFA_OFFSET | FP, 2,
};
/* clang-format on */

const FrameDescription arch_frame_description = {
    .elf_machine = EM_ARM,
    .frame_register = FP,
    .return_register = LR,
    .entry_rules = {entry_rules, sizeof entry_rules},
    .prologue_rules = {prologue_rules, sizeof prologue_rules},
};

const int32_t arch_capstone_architecture = 0, arch_capstone_mode = 1 << 4; /* CS_ARCH_ARM, CS_MODE_THUMB */
