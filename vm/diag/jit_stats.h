/* vm/diag/jit_stats.h - counts what the compiler does, for --jit-stats and System.Runtime.JitInfo. Any thread. */
#pragma once

#include "vm/base/options.h"

/* It counts whatever the options are, since the program or a signal may ask at any time. */
void jit_stats_subscribe(void);

typedef struct {
    uint64_t methods, il_bytes, code_bytes, nanoseconds;
} JitTotals;

JitTotals jit_stats_totals(bool of_this_thread);
uint64_t jit_stats_pitched_methods(void);
void jit_stats_print(ReportFormat format);
