/* vm/jit/opt/hoist.h - what the passes that move instructions out of a loop have to ask. */
#pragma once

#include "vm/jit/opt/alias.h"

enum { MAX_WRITERS_ASKED = 32 };

typedef struct {
    const Loop *loop;
    MemoryClasses written;
    const Ins *writers[MAX_WRITERS_ASKED];
    uint32_t writer_count; /* may be more than there is room for */
} LoopWrites;

void loop_find_writes(LoopWrites *writes, const Loop *loop);
bool loop_may_change(const LoopWrites *writes, const Ins *load);

/* Whether it is safe to run speculatively, on a path that would not have run it. */
bool ins_is_harmless(const Ins *ins);
