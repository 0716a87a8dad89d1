/* vm/diag/dump.h - --dump: shows a method's IL, IR and machine code as it is compiled. */
#pragma once

#include "vm/code/code.h"
#include "vm/jit/ir/compilation.h"

/* Whether --method matches its full name, or that name from any dot or double colon on. */
bool dump_wants(const Method *method);

void dump_method(const Jit *jit); /* the heading, and the IL */
void dump_code(const Code *code);
