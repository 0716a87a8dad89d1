/* vm/corelib/system/tracing.c - the managed debugger and LTTng, of which clivm has neither; and JitInfo. */
#include "vm/corelib/qcall.h"
#include "vm/diag/jit_stats.h"

enum { NANOSECONDS_PER_TICK = 100 };

/* The callers of these pass arguments, which every supported calling convention lets a function ignore. */
static void unobserved(void)
{
}

static uint64_t none(void)
{
    return 0;
}

/* ---- JitInfo ---- */

static int64_t compiled_methods(bool on_this_thread)
{
    return (int64_t)jit_stats_totals(on_this_thread).methods;
}

static int64_t compiled_il_bytes(bool on_this_thread)
{
    return (int64_t)jit_stats_totals(on_this_thread).il_bytes;
}

static int64_t compilation_ticks(bool on_this_thread)
{
    return (int64_t)(jit_stats_totals(on_this_thread).nanoseconds / NANOSECONDS_PER_TICK);
}

/* clang-format off */
ICALLS(tracing,
    {"EventSource_GetClrConfig", none, "char* (ushort*)", ICALL_LEAF},
    {"IsEventSourceLoggingEnabled", none, "int ()", ICALL_LEAF},
    {"JitInfo::GetCompilationTimeInTicks", compilation_ticks, "long (bool)", 0},
    {"JitInfo::GetCompiledILBytes", compiled_il_bytes, "long (bool)", 0},
    {"JitInfo::GetCompiledMethodCount", compiled_methods, "long (bool)", 0},
    {"LogEventSource", unobserved, "void (int, ushort*, ushort*, ushort*)", ICALL_LEAF});
/* clang-format on */
