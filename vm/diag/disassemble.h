/* vm/diag/disassemble.h - machine code as text, through the Capstone library. */
#pragma once

#include "vm/code/code.h"

/* Adds a line for each instruction, or one that says that Capstone is missing. */
void disassemble_code(Text *text, const Code *code);
