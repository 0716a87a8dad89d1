/* vm/corelib/system/tracing.c - EventPipe and the managed debugger, of which clivm has neither; and JitInfo.
 *
 * To the class library this is a runtime that no session or debugger ever attaches to. An EventListener in the process
 * needs no more, but gets none of the runtime's own events. */
#include <sys/random.h>

#include "vm/binder/host.h"
#include "vm/corelib/qcall.h"
#include "vm/diag/jit_stats.h"
#include "vm/types/known.h"

enum { NANOSECONDS_PER_TICK = 100 };

/* The callers of these pass arguments, which every supported calling convention lets a function ignore. */
static void unobserved(void)
{
}

static uint64_t none(void)
{
    return 0;
}

/* A provider or an event. The class library only needs it not to be null. */
static const void *placeholder(void)
{
    static const char nothing;
    return &nothing;
}

static const char tracing[] = "System.Diagnostics.Tracing";

/* Trimming may replace a switch's getter with its value, which then stands in the configuration too. */
static bool is_switched_on(const char *getter_name, const char *property)
{
    Method *getter = method_find(CORELIB_TYPE(tracing, "EventSource"), getter_name, 0);
    uintptr_t is_on;
    if (getter)
        return call_words(getter, &is_on, NULL) && (uint8_t)is_on;
    const char *value = host_property(property);
    return value && string_equals(value, "true");
}

/* CoreCLR makes the library's own sources at start-up. Here they wait for a listener, which calls this as it is made.
 * Each source is a singleton, so the calls can be repeated. */
static void make_default_sources(void)
{
    if (!is_switched_on("get_IsSupported", "System.Diagnostics.Tracing.EventSource.IsSupported") ||
        !type_initialize(CORELIB_TYPE(tracing, "NativeRuntimeEventSource")) ||
        !type_initialize(CORELIB_TYPE(tracing, "RuntimeEventSource")) ||
        !is_switched_on("get_IsMeterSupported", "System.Diagnostics.Metrics.Meter.IsSupported"))
        return;
    call_words(CORELIB_METHOD(tracing, "EventSourceInitHelper", "GetMetricsEventSource", 0), NULL, NULL);
}

/* ---- Activity IDs belong to threads, whether or not anybody traces them. ---- */

typedef struct {
    uint8_t bytes[16];
} Guid;

enum { ACTIVITY_GET = 1, ACTIVITY_SET, ACTIVITY_CREATE, ACTIVITY_EXCHANGE, ACTIVITY_CREATE_AND_EXCHANGE };

static Guid new_guid(void)
{
    Guid guid;
    if (getentropy(&guid, sizeof guid) != 0)
        fatal("cannot get random bytes for an activity's id");
    return guid;
}

static int32_t control_activity(uint32_t request, Guid *id)
{
    static __thread Guid current;
    Guid before = current;
    switch (request) {
    case ACTIVITY_GET: break;
    case ACTIVITY_SET: current = *id; return 0;
    case ACTIVITY_CREATE: *id = new_guid(); return 0;
    case ACTIVITY_EXCHANGE: current = *id; break;
    case ACTIVITY_CREATE_AND_EXCHANGE: current = new_guid(); break;
    default: return 1;
    }
    *id = before;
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
#define EVENT(name, param_count) {"NativeRuntimeEventSource_Log" #name, unobserved, param_count, ICALL_LEAF}

ICALLS(tracing,
    {"EventSourceInitHelper::EnsurePreregisteredEventSourcesExist", make_default_sources, 0, ICALL_REPLACES_IL},
    {"DebugDebugger_Break", unobserved, 0, ICALL_LEAF},
    {"DebugDebugger_CustomNotification", unobserved, 1, ICALL_LEAF},
    {"DebugDebugger_IsLoggingHelper", none, 0, ICALL_LEAF},
    {"DebugDebugger_IsManagedDebuggerAttached", none, 0, ICALL_LEAF},
    {"DebugDebugger_Launch", none, 0, ICALL_LEAF},
    {"DebugDebugger_Log", unobserved, 3, ICALL_LEAF},
    {"EventPipeInternal_CreateProvider", placeholder, 3, ICALL_LEAF},
    {"EventPipeInternal_DefineEvent", placeholder, 7, ICALL_LEAF},
    {"EventPipeInternal_DeleteProvider", unobserved, 1, ICALL_LEAF},
    {"EventPipeInternal_Disable", unobserved, 1, ICALL_LEAF},
    {"EventPipeInternal_Enable", none, 5, ICALL_LEAF},
    {"EventPipeInternal_EventActivityIdControl", control_activity, 2, 0},
    {"EventPipeInternal_GetNextEvent", none, 2, ICALL_LEAF},
    {"EventPipeInternal_GetProvider", none, 1, ICALL_LEAF},
    {"EventPipeInternal_GetSessionInfo", none, 2, ICALL_LEAF},
    {"EventPipeInternal_SignalSession", none, 1, ICALL_LEAF},
    {"EventPipeInternal_WaitForSessionSignal", none, 2, ICALL_LEAF},
    {"EventPipeInternal_WriteEventData", unobserved, 5, ICALL_LEAF},
    {"EventSource_GetClrConfig", none, 1, ICALL_LEAF},
    {"IsEventSourceLoggingEnabled", none, 0, ICALL_LEAF},
    {"JitInfo::GetCompilationTimeInTicks", compilation_ticks, 1, 0},
    {"JitInfo::GetCompiledILBytes", compiled_il_bytes, 1, 0},
    {"JitInfo::GetCompiledMethodCount", compiled_methods, 1, 0},
    {"LogEventSource", unobserved, 4, ICALL_LEAF},
    EVENT(ContentionLockCreated, 3),
    EVENT(ContentionStart, 5),
    EVENT(ContentionStop, 3),
    EVENT(ThreadPoolIODequeue, 3),
    EVENT(ThreadPoolIOEnqueue, 4),
    EVENT(ThreadPoolIOPack, 3),
    EVENT(ThreadPoolMinMaxThreads, 5),
    EVENT(ThreadPoolWorkerThreadAdjustmentAdjustment, 4),
    EVENT(ThreadPoolWorkerThreadAdjustmentSample, 2),
    EVENT(ThreadPoolWorkerThreadAdjustmentStats, 11),
    EVENT(ThreadPoolWorkerThreadStart, 3),
    EVENT(ThreadPoolWorkerThreadStop, 3),
    EVENT(ThreadPoolWorkerThreadWait, 3),
    EVENT(ThreadPoolWorkingThreadCount, 2),
    EVENT(WaitHandleWaitStart, 3),
    EVENT(WaitHandleWaitStop, 1));
/* clang-format on */
