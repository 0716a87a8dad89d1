/* arch/tools.h - what the profiler and the debugger's descriptions need to know of a back end's frames. */
#pragma once

#include "arch/arch.h"

/* ---- In a signal handler ---- */

typedef struct {
    uintptr_t pc, stack;
    const FrameLink *frame;  /* whatever the frame pointer holds */
    uintptr_t link_register; /* where there is one */
} Interruption;

Interruption arch_interruption(const void *context);

/* The return address of a function that has not linked its frame yet, or has unlinked it; otherwise 0. `entry` is where
 * its compiled code begins. For C code it is NULL, and the result is a guess that holds in a leaf function. */
uintptr_t arch_frameless_caller(const Interruption *at, const void *entry);

/* ---- For the disassembler ---- */

/* Capstone's numbers for this instruction set and mode. */
extern const int32_t arch_capstone_architecture, arch_capstone_mode;

/* ---- For ELF and DWARF ---- */

typedef struct {
    uint16_t elf_machine;
    uint8_t frame_register, return_register; /* by their DWARF numbers */
    /* Call frame instructions, with code counted in bytes and data in pointers downwards: the rules at a method's first
     * instruction, and how its prologue changes them. */
    Bytes entry_rules, prologue_rules;
} FrameDescription;

extern const FrameDescription arch_frame_description;
