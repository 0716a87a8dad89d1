/* vm/tier/jit.h - the compiler, as the rest of the VM sees it. */
#pragma once

#include "vm/types/method.h"

/* Gives `method` code, unless it has some. The caller is in managed mode. May collect, and may run managed code. */
bool compile_ensure_code(Method *method, Error *err);

/* Prints --jit-stats, if it was asked for. */
void jit_report(void);

/* For System.Runtime.JitInfo. */
typedef struct {
    uint64_t methods, il_bytes, code_bytes, nanoseconds;
} JitTotals;

JitTotals jit_totals(bool of_this_thread);
