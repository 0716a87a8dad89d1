/* vm/jit/opt/guards.h - a chain of tests ahead of a loop, which lets it run in a faster form if they all pass. */
#pragma once

#include "vm/jit/opt/duplicate.h"

typedef struct {
    Jit *jit;
    Ins *end;       /* the jump that always follows the tests. What is inserted before it may rely on those so far */
    Block *failure; /* where a test that fails leads. It has no phis */
    int32_t odds;   /* of passing a test; 0 if `failure` is cold */
} Guards;

/* If a guard fails, a cold copy of the loop runs in its place. */
Guards guards_begin_with_copy(Duplication *duplication, const Loop *loop);

void guards_require(Guards *guards, Condition condition, Ins *a, Ins *b);
/* That a branch in the loop, on invariants, goes to this successor. It becomes a jump. */
void guards_require_edge(Guards *guards, Block *block, uint32_t successor);
/* That an IR_I64 fits 32 bits. */
void guards_require_32_bits(Guards *guards, Ins *value, bool is_unsigned);
/* That an access through `base` will not fault as one through null does. */
void guards_require_non_null(Guards *guards, Ins *base);
