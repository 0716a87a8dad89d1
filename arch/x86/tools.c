/* arch/x86/tools.c - describes frames that begin with `push rbp; mov rbp, rsp` and end with `leave; ret`. */
#include "arch/tools.h"

#include <elf.h>
#include <ucontext.h>

#include "vm/base/dwarf.h"

enum { PUSH_BYTES = 1, MOVE_BYTES = 3, RET_OPCODE = 0xC3 };
enum { DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RETURN_ADDRESS = 16 };

Interruption arch_interruption(const void *context)
{
    const greg_t *regs = ((const ucontext_t *)context)->uc_mcontext.gregs;
    return (Interruption){
        .pc = (uintptr_t)regs[REG_RIP], .stack = (uintptr_t)regs[REG_RSP], .frame = (const FrameLink *)regs[REG_RBP]};
}

uintptr_t arch_frameless_caller(const Interruption *at, const void *entry)
{
    const uintptr_t *stack = (const uintptr_t *)at->stack;
    if (!entry || at->pc == (uintptr_t)entry || *(const uint8_t *)at->pc == RET_OPCODE)
        return stack[0];
    return at->pc == (uintptr_t)entry + PUSH_BYTES ? stack[1] : 0;
}

/* clang-format off */
static const uint8_t entry_rules[] = {
    DW_CFA_DEF_CFA, DWARF_RSP, POINTER_SIZE, DW_CFA_OFFSET | DWARF_RETURN_ADDRESS, 1,
};
/* The debugger recognizes the final `ret` by itself. */
static const uint8_t prologue_rules[] = {
    DW_CFA_ADVANCE_LOC | PUSH_BYTES, DW_CFA_DEF_CFA_OFFSET, FRAME_LINK_BYTES, DW_CFA_OFFSET | DWARF_RBP, 2,
    DW_CFA_ADVANCE_LOC | MOVE_BYTES, DW_CFA_DEF_CFA_REGISTER, DWARF_RBP,
};
/* clang-format on */

const FrameDescription arch_frame_description = {
    .elf_machine = EM_X86_64,
    .frame_register = DWARF_RBP,
    .return_register = DWARF_RETURN_ADDRESS,
    .entry_rules = {entry_rules, sizeof entry_rules},
    .prologue_rules = {prologue_rules, sizeof prologue_rules},
};

const int32_t arch_capstone_architecture = 3, arch_capstone_mode = 1 << 3; /* CS_ARCH_X86, CS_MODE_64 */
