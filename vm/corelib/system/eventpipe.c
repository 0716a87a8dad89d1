/* vm/corelib/system/eventpipe.c - EventPipe, as the class library uses it: each EventSource is a provider, and the
 * EventListeners get the runtime's own events through a session that the library reads. */
#include <time.h>

#include "vm/base/path.h"
#include "vm/corelib/qcall.h"
#include "vm/diag/trace/default_sources.h"
#include "vm/diag/trace/runtime_events.h"

/* ---- Providers ---- */

static Provider *create_provider(const uint16_t *name, ProviderCallback *callback, void *context)
{
    SCOPED_TEXT(text);
    text_add_wide(&text, name);
    return provider_new(text_string(&text), callback, context);
}

/* The library asks only for the runtime's, to recognize its events. */
static Provider *get_provider(const uint16_t *name)
{
    SCOPED_TEXT(text);
    text_add_wide(&text, name);
    if (!string_equals(text_string(&text), RUNTIME_PROVIDER))
        return NULL;
    runtime_events_start();
    return runtime_events[EVENT_GC_START]->provider;
}

static void delete_provider(Provider *provider)
{
    if (provider)
        provider_delete(provider);
}

static Event *define_event(Provider *provider, uint32_t id, uint64_t keywords, uint32_t version, uint32_t level,
                           const uint8_t *metadata, uint32_t metadata_bytes)
{
    Event event = {.id = id, .version = version, .level = level, .keywords = keywords};
    event.metadata = (Bytes){metadata, metadata ? metadata_bytes : 0};
    return provider ? provider_add_event(provider, &event) : NULL;
}

static void write_event(Event *event, const EventPart *parts, uint32_t part_count, const Guid *activity,
                        const Guid *related_activity)
{
    if (event_is_wanted(event))
        event_write(event, parts, part_count, (EventContext){current_thread, 0, activity, related_activity});
}

/* Activity ids belong to threads, whether or not anybody traces them. */
static int32_t control_activity(uint32_t request, Guid *id)
{
    enum { GET = 1, SET, CREATE, EXCHANGE, CREATE_AND_EXCHANGE };
    Guid before = event_activity;
    switch (request) {
    case GET: break;
    case SET: event_activity = *id; return 0;
    case CREATE: *id = guid_new(); return 0;
    case EXCHANGE: event_activity = *id; break;
    case CREATE_AND_EXCHANGE: event_activity = guid_new(); break;
    default: return 1;
    }
    *id = before;
    return 0;
}

/* ---- The listeners' session ---- */

typedef struct {
    const uint16_t *name;
    uint64_t keywords;
    uint32_t level;
    const uint16_t *arguments;
} ProviderConfiguration;

typedef struct {
    int64_t start_file_time, start_ticks, ticks_per_second;
} SessionInfo;

typedef struct {
    const void *provider;
    uint32_t event_id, thread_id;
    int64_t ticks;
    Guid activity, related_activity;
    const uint8_t *payload;
    uint32_t payload_bytes;
} EventInstance;

/* The library never names a file. Listeners get no stacks. */
static uint64_t enable(const uint16_t *path, UNUSED int32_t format, uint32_t buffer_megabytes,
                       const ProviderConfiguration *providers, uint32_t provider_count)
{
    if (path)
        return throw_kind(ERR_PLATFORM, "clivm writes a trace to a file only for DOTNET_EnableEventPipe.");
    SessionConfig config = {.buffer_bytes = (uint64_t)buffer_megabytes << 20};
    for (const ProviderConfiguration *wanted = providers; wanted < providers + provider_count; wanted++)
        VECTOR_PUSH(&config.arena, config.selections,
                    (Selection){.name = arena_from_utf16(&config.arena, wanted->name),
                                .arguments = arena_from_utf16(&config.arena, wanted->arguments),
                                .keywords = wanted->keywords,
                                .level = wanted->level});
    runtime_events_start();
    Session *session = session_open(&config);
    return session ? session_id(session) : 0;
}

static void disable(uint64_t id)
{
    Session *session = session_find(id);
    if (session) {
        session_stop(id);
        session_close(session);
    }
}

static int32_t get_session_info(uint64_t id, SessionInfo *info)
{
    static const int64_t seconds_from_1601_to_1970 = 11644473600;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *info = (SessionInfo){(now.tv_sec + seconds_from_1601_to_1970) * 10000000 + now.tv_nsec / 100, os_now_nanoseconds(),
                          1000000000};
    return session_find(id) != NULL;
}

static int32_t get_next_event(uint64_t id, EventInstance *instance)
{
    Session *session = session_find(id);
    const Record *record = session ? session_next(session) : NULL;
    while (record && !record->metadata_id)
        record = session_next(session);
    if (record)
        *instance =
            (EventInstance){record->provider, record->event_id,         record->thread_id,      record->nanoseconds,
                            record->activity, record->related_activity, record_payload(record), record->payload_bytes};
    return record != NULL;
}

static int32_t signal_session(uint64_t id)
{
    session_wake(id);
    return true;
}

static int32_t await_session(uint64_t id, int32_t timeout_milliseconds)
{
    Session *session = session_find(id);
    thread_enter_native();
    if (session)
        session_await(session, timeout_milliseconds * INT64_C(1000000), true);
    thread_enter_managed();
    return session != NULL;
}

/* ---- The runtime's events that the library raises. Each one's payload is its arguments, in their order. ---- */

#define PART(value)                             \
    {                                           \
        (uintptr_t) & (value), sizeof(value), 0 \
    }
#define LOG(event, context, ...)                                                 \
    do {                                                                         \
        const EventPart parts[] = {__VA_ARGS__};                                 \
        if (runtime_event_is_wanted(event))                                      \
            event_write(runtime_events[event], parts, COUNT_OF(parts), context); \
    } while (0)
#define WITHOUT_STACK ((EventContext){0})

static void log_lock_created(intptr_t lock, intptr_t object, uint16_t instance)
{
    LOG(EVENT_LOCK_CREATED, with_own_stack(), PART(lock), PART(object), PART(instance));
}

static void log_contention_start(uint8_t flags, uint16_t instance, intptr_t lock, intptr_t object, uint64_t owner)
{
    LOG(EVENT_CONTENTION_START, with_own_stack(), PART(flags), PART(instance), PART(lock), PART(object), PART(owner));
}

static void log_contention_stop(uint8_t flags, uint16_t instance, double nanoseconds)
{
    LOG(EVENT_CONTENTION_STOP, WITHOUT_STACK, PART(flags), PART(instance), PART(nanoseconds));
}

static void log_io_enqueue(intptr_t native, intptr_t overlapped, int32_t is_multiple, uint16_t instance)
{
    LOG(EVENT_IO_ENQUEUE, with_own_stack(), PART(native), PART(overlapped), PART(is_multiple), PART(instance));
}

static void log_io_dequeue(intptr_t native, intptr_t overlapped, uint16_t instance)
{
    LOG(EVENT_IO_DEQUEUE, with_own_stack(), PART(native), PART(overlapped), PART(instance));
}

static void log_io_pack(intptr_t native, intptr_t overlapped, uint16_t instance)
{
    LOG(EVENT_IO_PACK, with_own_stack(), PART(native), PART(overlapped), PART(instance));
}

static void log_pool_limits(uint16_t min_workers, uint16_t max_workers, uint16_t min_io, uint16_t max_io,
                            uint16_t instance)
{
    LOG(EVENT_POOL_LIMITS, WITHOUT_STACK, PART(min_workers), PART(max_workers), PART(min_io), PART(max_io),
        PART(instance));
}

static void log_pool_adjustment(double throughput, uint32_t worker_count, uint32_t reason, uint16_t instance)
{
    LOG(EVENT_POOL_ADJUSTMENT, WITHOUT_STACK, PART(throughput), PART(worker_count), PART(reason), PART(instance));
}

static void log_pool_sample(double throughput, uint16_t instance)
{
    LOG(EVENT_POOL_SAMPLE, WITHOUT_STACK, PART(throughput), PART(instance));
}

static void log_pool_stats(double duration, double throughput, double thread_wave, double throughput_wave, double error,
                           double average_error, double ratio, double confidence, double setting, uint16_t magnitude,
                           uint16_t instance)
{
    LOG(EVENT_POOL_STATS, WITHOUT_STACK, PART(duration), PART(throughput), PART(thread_wave), PART(throughput_wave),
        PART(error), PART(average_error), PART(ratio), PART(confidence), PART(setting), PART(magnitude),
        PART(instance));
}

static void log_worker_start(uint32_t active_count, uint32_t retired_count, uint16_t instance)
{
    LOG(EVENT_WORKER_START, WITHOUT_STACK, PART(active_count), PART(retired_count), PART(instance));
}

static void log_worker_stop(uint32_t active_count, uint32_t retired_count, uint16_t instance)
{
    LOG(EVENT_WORKER_STOP, WITHOUT_STACK, PART(active_count), PART(retired_count), PART(instance));
}

static void log_worker_wait(uint32_t active_count, uint32_t retired_count, uint16_t instance)
{
    LOG(EVENT_WORKER_WAIT, WITHOUT_STACK, PART(active_count), PART(retired_count), PART(instance));
}

static void log_working_count(uint32_t count, uint16_t instance)
{
    LOG(EVENT_POOL_WORKING_COUNT, WITHOUT_STACK, PART(count), PART(instance));
}

static void log_wait_start(uint8_t source, intptr_t object, uint16_t instance)
{
    LOG(EVENT_WAIT_START, with_own_stack(), PART(source), PART(object), PART(instance));
}

static void log_wait_stop(uint16_t instance)
{
    LOG(EVENT_WAIT_STOP, WITHOUT_STACK, PART(instance));
}

/* clang-format off */
ICALLS(eventpipe,
    /* A listener calls this as it is made. */
    {"EventSourceInitHelper::EnsurePreregisteredEventSourcesExist", default_sources_make, "void ()", ICALL_REPLACES_IL},
    {"EventPipeInternal_CreateProvider", create_provider,
     "nint (ushort*, delegate*<byte*, int, byte, long, long, EVENT_FILTER_DESCRIPTOR*, void*, void>, void*)", 0},
    {"EventPipeInternal_DefineEvent", define_event, "nint (nint, uint, long, uint, uint, void*, uint)", 0},
    {"EventPipeInternal_DeleteProvider", delete_provider, "void (nint)", 0},
    {"EventPipeInternal_Disable", disable, "void (ulong)", 0},
    {"EventPipeInternal_Enable", enable,
     "ulong (char*, EventPipeSerializationFormat, uint, EventPipeProviderConfigurationNative*, uint)", 0},
    {"EventPipeInternal_EventActivityIdControl", control_activity, "int (uint, Guid*)", 0},
    {"EventPipeInternal_GetNextEvent", get_next_event, "int (ulong, EventPipeEventInstanceData*)", 0},
    {"EventPipeInternal_GetProvider", get_provider, "nint (ushort*)", 0},
    {"EventPipeInternal_GetSessionInfo", get_session_info, "int (ulong, EventPipeSessionInfo*)", 0},
    {"EventPipeInternal_SignalSession", signal_session, "int (ulong)", 0},
    {"EventPipeInternal_WaitForSessionSignal", await_session, "int (ulong, int)", 0},
    {"EventPipeInternal_WriteEventData", write_event, "void (nint, EventData*, uint, Guid*, Guid*)", 0},
    {"NativeRuntimeEventSource_LogContentionLockCreated", log_lock_created, "void (nint, nint, ushort)", 0},
    {"NativeRuntimeEventSource_LogContentionStart", log_contention_start,
     "void (ContentionFlagsMap, ushort, nint, nint, ulong)", 0},
    {"NativeRuntimeEventSource_LogContentionStop", log_contention_stop, "void (ContentionFlagsMap, ushort, double)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolIODequeue", log_io_dequeue, "void (nint, nint, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolIOEnqueue", log_io_enqueue, "void (nint, nint, int, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolIOPack", log_io_pack, "void (nint, nint, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolMinMaxThreads", log_pool_limits,
     "void (ushort, ushort, ushort, ushort, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadAdjustmentAdjustment", log_pool_adjustment,
     "void (double, uint, ThreadAdjustmentReasonMap, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadAdjustmentSample", log_pool_sample, "void (double, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadAdjustmentStats", log_pool_stats,
     "void (double, double, double, double, double, double, double, double, double, ushort, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadStart", log_worker_start, "void (uint, uint, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadStop", log_worker_stop, "void (uint, uint, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolWorkerThreadWait", log_worker_wait, "void (uint, uint, ushort)", 0},
    {"NativeRuntimeEventSource_LogThreadPoolWorkingThreadCount", log_working_count, "void (uint, ushort)", 0},
    {"NativeRuntimeEventSource_LogWaitHandleWaitStart", log_wait_start,
     "void (WaitHandleWaitSourceMap, nint, ushort)", 0},
    {"NativeRuntimeEventSource_LogWaitHandleWaitStop", log_wait_stop, "void (ushort)", 0});
/* clang-format on */
