/* vm/jit/opt/duplicate.h - copies blocks, and repairs SSA form afterwards.
 *
 * Between the first copy and duplication_finish, definitions need not dominate their uses: an operand stands for
 * whichever copy of its instruction ran last. */
#pragma once

#include "vm/jit/opt/graph.h"

/* All zeros but `jit` is ready for use. */
typedef struct {
    Jit *jit;
    InsList originals, copies; /* in step */
    bool has_copied;
} Duplication;

/* Makes `from` lead to a copy of `region` instead of to its first block, which is the one way in. The copy leaves the
 * region where the original does, and also where that goes back to its first block. Returns the copies, in order. */
Block **duplicate_region(Duplication *duplication, BlockList region, Block *from);

/* Likewise for a whole loop, whose copy goes round by itself. */
void duplicate_loop(Duplication *duplication, const Loop *loop, Block *from);

/* Makes a new instruction count as one more copy of `original`. */
void duplication_add_copy(Duplication *duplication, Ins *original, Ins *copy);

/* Returns whether anything was copied. */
bool duplication_finish(Duplication *duplication);

/* About how many machine instructions a copy would add. */
uint32_t duplication_cost(const Block *block);
uint32_t duplication_cost_of_loop(const Loop *loop);
