/* arch/arm/a64/tools.c - describes frames that begin with `stp x29, x30, [sp, -16]!; mov x29, sp`. */
#include "arch/tools.h"

#include <elf.h>
#include <ucontext.h>

#include "arch/arm/a64/encode.h"
#include "vm/base/dwarf.h"

Interruption arch_interruption(const void *context)
{
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    return (Interruption){.pc = machine->pc,
                          .stack = machine->sp,
                          .frame = (const FrameLink *)machine->regs[FP],
                          .link_register = machine->regs[LR]};
}

uintptr_t arch_frameless_caller(const Interruption *at, const void *entry)
{
    bool is_frameless =
        !entry || at->pc - (uintptr_t)entry <= INSTRUCTION_BYTES || *(const uint32_t *)at->pc == (A64_RET | LR << 5);
    return is_frameless ? at->link_register : 0;
}

/* DWARF numbers the registers as the instruction set does. */
/* clang-format off */
static const uint8_t entry_rules[] = {DW_CFA_DEF_CFA, SP, 0};
static const uint8_t prologue_rules[] = {
    DW_CFA_ADVANCE_LOC | INSTRUCTION_BYTES, DW_CFA_DEF_CFA_OFFSET, FRAME_LINK_BYTES,
    DW_CFA_OFFSET | FP, 2, DW_CFA_OFFSET | LR, 1,
    DW_CFA_ADVANCE_LOC | INSTRUCTION_BYTES, DW_CFA_DEF_CFA_REGISTER, FP,
};
/* clang-format on */

const FrameDescription arch_frame_description = {
    .elf_machine = EM_AARCH64,
    .frame_register = FP,
    .return_register = LR,
    .entry_rules = {entry_rules, sizeof entry_rules},
    .prologue_rules = {prologue_rules, sizeof prologue_rules},
};

const int32_t arch_capstone_architecture = 1, arch_capstone_mode = 0; /* CS_ARCH_ARM64, CS_MODE_ARM */
