/* vm/jit/import/branch_profile.h - baseline code counts blocks, and the optimizer learns from them how branches go. */
#pragma once

#include "vm/jit/import/importer.h"

void branch_profile_read(Importer *im);
void branch_profile_begin_block(Importer *im);
/* Before a branch that ends the current block. Returns the IR_ODDS of `taken`. */
int32_t branch_profile_split(Importer *im, IlBlock *taken, IlBlock *next);
