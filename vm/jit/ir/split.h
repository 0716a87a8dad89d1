/* vm/jit/ir/split.h - takes 64-bit integers apart, for a target whose registers have 32 bits. */
#pragma once

#include "vm/jit/ir/compilation.h"

/* The last step before register allocation, in either tier: afterwards no value is an IR_I64, and a division that the
 * processor lacks is a call. It adds no block, so it keeps what each tier assumes of the graph, and it leaves `mark`
 * and `forward` alone. Jit.blocks must be in an order where definitions come before their uses, phis aside. Halves that
 * nobody uses are left for the caller to drop. */
void split_integers(Jit *jit);
