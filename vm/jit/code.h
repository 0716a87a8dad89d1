/* vm/jit/code.h - compiled code and the tables that describe it. */
#pragma once

#include "vm/types/method.h"

typedef struct Code Code;

const void *code_entry(const Code *code);
uint32_t code_size(const Code *code); /* of the instructions */

/* For --dump=asm. */
void code_disassemble(Text *text, const Code *code);
