/* vm/jit/import/arithmetic.h - arithmetic and comparisons (ECMA-335 III.1.5). */
#pragma once

#include "vm/jit/import/importer.h"

void arithmetic_binary(Importer *im);
void arithmetic_unary(Importer *im);
void arithmetic_compare(Importer *im); /* and the conditional branches */
