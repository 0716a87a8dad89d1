/* vm/diag/jit_stats.h - counts what the compiler does, for --jit-stats and System.Runtime.JitInfo. Any thread. */
#pragma once

#include "vm/base/options.h"
#include "vm/types/method.h"

typedef struct {
    bool optimized, is_osr;
    uint32_t il_bytes, code_bytes, inline_count;
    uint64_t nanoseconds; /* with the loading of the types that it needed */
} CompiledMethod;

void jit_stats_add_method(Method *method, const CompiledMethod *compiled);
void jit_stats_add_declined(Method *method, const Error *reason);
void jit_stats_add_image_method(void);
void jit_stats_add_shared_method(void);
void jit_stats_add_ignored_image(const char *path, const char *reason);
void jit_stats_add_tier_up(void);
void jit_stats_add_pitch(uint32_t methods, size_t freed_bytes);

uint64_t jit_stats_pitched_methods(void);
void jit_stats_print(ReportFormat format);

/* Takes the methods of zones that are about to be freed off its lists. */
void jit_stats_forget_doubted(void);
