/* vm/jit/import/convert.h - the conv instructions. From floating point, an unchecked conversion saturates. */
#pragma once

#include "vm/jit/import/importer.h"

void convert_import(Importer *im);
Ins *convert_unchecked(Importer *im, Ins *value, ElementType type);
