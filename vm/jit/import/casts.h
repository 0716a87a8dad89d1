/* vm/jit/import/casts.h - isinst and castclass. The baseline tier calls a helper; optimized code tests inline first. */
#pragma once

#include "vm/jit/import/importer.h"

void casts_import(Importer *im, Type *to, bool throws);
