/* vm/jit/import/instructions.h - imports one instruction, or hands it to the file for its kind. */
#pragma once

#include "vm/jit/import/importer.h"

void import_instruction(Importer *im);
Type *import_operand_type(Importer *im); /* by the instruction's suffix, or by its token */
Type *import_primitive(Importer *im, ElementType element);
bool import_next_is(const Importer *im, Opcode op);
