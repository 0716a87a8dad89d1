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
ICALLS(tracing,
    {"EventSourceInitHelper::EnsurePreregisteredEventSourcesExist", make_default_sources,
     "void ()", ICALL_REPLACES_IL},
    {"DebugDebugger_Break", unobserved, "void ()", ICALL_LEAF},
    {"DebugDebugger_CustomNotification", unobserved, "void (ObjectHandleOnStack)", ICALL_LEAF},
    {"DebugDebugger_IsLoggingHelper", none, "int ()", ICALL_LEAF},
    {"DebugDebugger_IsManagedDebuggerAttached", none, "int ()", ICALL_LEAF},
    {"DebugDebugger_Launch", none, "int ()", ICALL_LEAF},
    {"DebugDebugger_Log", unobserved, "void (int, ushort*, ushort*)", ICALL_LEAF},
    {"EventPipeInternal_CreateProvider", placeholder,
     "nint (ushort*, delegate*<byte*, int, byte, long, long, EVENT_FILTER_DESCRIPTOR*, void*, void>, "
     "void*)", ICALL_LEAF},
    {"EventPipeInternal_DefineEvent", placeholder, "nint (nint, uint, long, uint, uint, void*, uint)", ICALL_LEAF},
    {"EventPipeInternal_DeleteProvider", unobserved, "void (nint)", ICALL_LEAF},
    {"EventPipeInternal_Disable", unobserved, "void (ulong)", ICALL_LEAF},
    {"EventPipeInternal_Enable", none,
     "ulong (char*, EventPipeSerializationFormat, uint, EventPipeProviderConfigurationNative*, uint)", ICALL_LEAF},
    {"EventPipeInternal_EventActivityIdControl", control_activity, "int (uint, Guid*)", 0},
    {"EventPipeInternal_GetNextEvent", none, "int (ulong, EventPipeEventInstanceData*)", ICALL_LEAF},
    {"EventPipeInternal_GetProvider", none, "nint (ushort*)", ICALL_LEAF},
    {"EventPipeInternal_GetSessionInfo", none, "int (ulong, EventPipeSessionInfo*)", ICALL_LEAF},
    {"EventPipeInternal_SignalSession", none, "int (ulong)", ICALL_LEAF},
    {"EventPipeInternal_WaitForSessionSignal", none, "int (ulong, int)", ICALL_LEAF},
    {"EventPipeInternal_WriteEventData", unobserved, "void (nint, EventData*, uint, Guid*, Guid*)", ICALL_LEAF},
    {"EventSource_GetClrConfig", none, "char* (ushort*)", ICALL_LEAF},
    {"IsEventSourceLoggingEnabled", none, "int ()", ICALL_LEAF},
    {"JitInfo::GetCompilationTimeInTicks", compilation_ticks, "long (bool)", 0},
    {"JitInfo::GetCompiledILBytes", compiled_il_bytes, "long (bool)", 0},
    {"JitInfo::GetCompiledMethodCount", compiled_methods, "long (bool)", 0},
    {"LogEventSource", unobserved, "void (int, ushort*, ushort*, ushort*)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogContentionLockCreated", unobserved, "void (nint, nint, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogContentionStart", unobserved,
     "void (ContentionFlagsMap, ushort, nint, nint, ulong)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogContentionStop", unobserved,
     "void (ContentionFlagsMap, ushort, double)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolIODequeue", unobserved, "void (nint, nint, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolIOEnqueue", unobserved, "void (nint, nint, int, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolIOPack", unobserved, "void (nint, nint, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolMinMaxThreads", unobserved,
     "void (ushort, ushort, ushort, ushort, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadAdjustmentAdjustment", unobserved,
     "void (double, uint, ThreadAdjustmentReasonMap, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadAdjustmentSample", unobserved,
     "void (double, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadAdjustmentStats", unobserved,
     "void (double, double, double, double, double, double, double, double, double, ushort, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadStart", unobserved, "void (uint, uint, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadStop", unobserved, "void (uint, uint, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadWait", unobserved, "void (uint, uint, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogThreadPoolWorkingThreadCount", unobserved, "void (uint, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogWaitHandleWaitStart", unobserved,
     "void (WaitHandleWaitSourceMap, nint, ushort)", ICALL_LEAF},
    {"NativeRuntimeEventSource_LogWaitHandleWaitStop", unobserved, "void (ushort)", ICALL_LEAF});
/* clang-format on */
