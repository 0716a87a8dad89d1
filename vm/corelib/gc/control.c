/* vm/corelib/gc/control.c - what System.GC and GCSettings ask the collector to do. */
#include "gc/control.h"
#include "gc/limits.h"
#include "gc/stats.h"
#include "vm/corelib/qcall.h"
#include "vm/corelib/versions.h"
#include "vm/runtime/thread_record.h"

enum { LATENCY_NO_GC_REGION = LATENCY_SUSTAINED_LOW + 1 };
enum { LARGE_HEAP_DEFAULT = 1, LARGE_HEAP_COMPACT_ONCE }; /* GCLargeObjectHeapCompactionMode */

static void collect(int32_t generation, int32_t mode, bool low_memory)
{
    enum { MODE_NON_BLOCKING = 1, MODE_OPTIMIZED = 4, MODE_AGGRESSIVE = 16 };
    uint32_t oldest = generation < 0 ? GC_MAX_GENERATION : MIN(generation, GC_MAX_GENERATION);
    uint32_t flags = (mode & MODE_NON_BLOCKING ? GC_COLLECT_CONCURRENT : 0) |
                     (mode & MODE_OPTIMIZED ? GC_COLLECT_IF_DUE : 0) |
                     (mode & MODE_AGGRESSIVE || low_memory ? GC_COLLECT_GIVE_BACK : 0);
    gc_collect_with(oldest, flags);
}

static void allocate_array(uintptr_t vector_type, int32_t length, int32_t flags, ObjectOnStack result)
{
    enum { ZEROING_OPTIONAL = 16, PINNED_OBJECT_HEAP = 64 };
    GcAllocFlags how =
        (flags & ZEROING_OPTIONAL ? GC_ALLOC_UNINITIALIZED : 0) | (flags & PINNED_OBJECT_HEAP ? GC_ALLOC_PINNED : 0);
    Array *array = vector_new(type_from_handle(vector_type), length, how);
    *result.slot = (Object *)array;
}

static void add_pressure(uint64_t size_bytes)
{
    gc_add_pressure((int64_t)size_bytes);
}

static void remove_pressure(uint64_t size_bytes)
{
    gc_add_pressure(-(int64_t)size_bytes);
}

/* ---- Settings ---- */

static int32_t get_latency(void)
{
    return gc_in_no_gc_region() ? LATENCY_NO_GC_REGION : (int32_t)gc_latency();
}

/* Returns whether it was refused. As on dotnet, a mode that the collector's settings rule out is ignored. */
static int32_t set_latency(int32_t latency)
{
    if (gc_in_no_gc_region())
        return true;
    if (!(latency == LATENCY_SUSTAINED_LOW && !gc_allows_background()) && !(latency == LATENCY_LOW && gc_is_server()))
        gc_set_latency((GcLatency)latency);
    return false;
}

static int32_t get_large_heap_mode(void)
{
    return gc_compacts_large_next() ? LARGE_HEAP_COMPACT_ONCE : LARGE_HEAP_DEFAULT;
}

static void set_large_heap_mode(int32_t mode)
{
    gc_compact_large_once(mode == LARGE_HEAP_COMPACT_ONCE);
}

/* GC.GCHeapHardLimitInfo. */
typedef struct {
    uint64_t limit_bytes, limit_percent;
    uint64_t part_bytes[3], part_percents[3]; /* for small, large and pinned objects, which share one limit here */
} HardLimits;

#define NOT_GIVEN UINT64_MAX

static uint64_t sum_of_given(const uint64_t *values, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] == NOT_GIVEN ? 0 : values[i];
    return sum;
}

static int32_t refresh_limit(HardLimits given)
{
    enum { REFRESHED, LIMIT_TOO_LOW, LIMIT_INVALID };
    uint64_t limit = sum_of_given(given.part_bytes, COUNT_OF(given.part_bytes));
    uint64_t percent = sum_of_given(given.part_percents, COUNT_OF(given.part_percents));
    if (!limit && !percent) {
        limit = sum_of_given(&given.limit_bytes, 1);
        percent = sum_of_given(&given.limit_percent, 1);
    }
    if (!limit && percent >= 100)
        return LIMIT_INVALID;
    if (!limit && percent)
        limit = limits_memory_bytes(limits_read()) / 100 * percent;
    if (!limit && given.limit_bytes == NOT_GIVEN)
        limit = gc_user_limit_bytes();
    return gc_refresh_limit(limit) ? REFRESHED : LIMIT_TOO_LOW;
}

typedef void ConfigurationCallback(void *context, const char *name, const char *public_name, int32_t type,
                                   int64_t value);

void import_enumerate_gc_settings(void *context, void *function)
{
    ConfigurationCallback *callback = function;
    enum { NUMBER = 0, TEXT = 1, BOOLEAN = 2 };
    const struct {
        const char *name, *public_name;
        int32_t type;
        int64_t value;
    } values[] = {
        {"ServerGC", "System.GC.Server", BOOLEAN, gc_is_server()},
        {"ConcurrentGC", "System.GC.Concurrent", BOOLEAN, gc_allows_background()},
        {"RetainVM", "System.GC.RetainVM", BOOLEAN, false},
        {"HeapCount", "System.GC.HeapCount", NUMBER, gc_is_server() ? gc_worker_count() : 1},
        {"LOHThreshold", "System.GC.LOHThreshold", NUMBER, GC_LARGE_OBJECT_BYTES},
        {"GCHeapHardLimit", "System.GC.HeapHardLimit", NUMBER, (int64_t)gc_user_limit_bytes()},
        {"GCHighMemPercent", "System.GC.HighMemoryPercent", NUMBER, gc_high_load_percent()},
        {"GCRegionSize", "System.GC.RegionSize", NUMBER, (int64_t)gc_region_bytes()},
        {"GCName", "System.GC.Name", TEXT, (intptr_t) "clivm"},
    };
    thread_enter_native();
    for (size_t i = 0; i < COUNT_OF(values); i++)
        callback(context, values[i].name, values[i].public_name, values[i].type, values[i].value);
    thread_enter_managed();
}

/* ---- Regions without collections, and notifications ---- */

/* Without a size for large objects, the program may allocate `total_bytes` of them as well. */
static int32_t start_no_gc_region(int64_t total_bytes, int32_t large_is_known, UNUSED int64_t large_bytes,
                                  int32_t no_full_collection)
{
    return gc_begin_no_gc_region((uint64_t)total_bytes * (large_is_known ? 1 : 2), !no_full_collection);
}

/* GC.NoGCRegionCallbackFinalizerWorkItem. The callback frees it, and runs the program's action unless abandoned. */
typedef struct CallbackItem {
    struct CallbackItem *next;
    void (*callback)(struct CallbackItem *item);
    bool scheduled, abandoned;
} CallbackItem;

static void *run_callback(void *data)
{
    CallbackItem *item = data;
    item->callback(item);
    return NULL;
}

static void schedule_callback(void *data, bool abandoned)
{
    CallbackItem *item = data;
    item->scheduled = true;
    item->abandoned = abandoned;
    if (!thread_spawn(run_callback, item, 0))
        fatal("cannot start a thread for the callback of GC.RegisterNoGCRegionCallback");
}

static int32_t enable_callback(CallbackItem *item, int64_t size_bytes)
{
    return gc_set_no_gc_alarm((uint64_t)size_bytes, schedule_callback, item);
}

static bool register_for_notifications(int32_t old_percent, int32_t large_percent)
{
    gc_ask_for_notifications((uint32_t)MAX(old_percent, large_percent));
    return true;
}

static bool cancel_notifications(void)
{
    gc_ask_for_notifications(0);
    return true;
}

static int32_t wait_for_approach(int32_t milliseconds)
{
    return gc_wait_for_notification(NOTIFICATION_APPROACH, milliseconds);
}

static int32_t wait_for_completion(int32_t milliseconds)
{
    return gc_wait_for_notification(NOTIFICATION_COMPLETE, milliseconds);
}

/* Every object outside the heap counts as frozen, so there is nothing to note. */
static uintptr_t register_frozen_segment(uintptr_t start, UNUSED uintptr_t size_bytes)
{
    return start;
}

static void unregister_frozen_segment(UNUSED uintptr_t segment)
{
}

/* clang-format off */
ICALLS(gc_control,
    {"GC::_CancelFullGCNotification", cancel_notifications, "bool ()", ICALL_LEAF},
    {"GC::_RegisterForFullGCNotification", register_for_notifications, "bool (int, int)", ICALL_LEAF},
    {"GCInterface_AddMemoryPressure", add_pressure, "void (ulong)", 0},
    {"GCInterface_AllocateNewArray", allocate_array, "void (nint, int, GC_ALLOC_FLAGS, ObjectHandleOnStack)", 0},
    {"GCInterface_Collect", collect, "void (int, int, byte)", 0},
    {"GCInterface_EnableNoGCRegionCallback", enable_callback,
     "EnableNoGCRegionCallbackStatus (NoGCRegionCallbackFinalizerWorkItem*, long)", 0},
    {"GCInterface_EndNoGCRegion", gc_end_no_gc_region, "int ()", 0},
    {"GCInterface_RefreshMemoryLimit", refresh_limit, "int (GCHeapHardLimitInfo)", 0},
    {"GCInterface_RegisterFrozenSegment", register_frozen_segment, "nint (nint, nint)", ICALL_LEAF},
    {"GCInterface_RemoveMemoryPressure", remove_pressure, "void (ulong)", 0},
    {"GCInterface_StartNoGCRegion", start_no_gc_region, "int (long, int, long, int)", 0},
    {"GCInterface_UnregisterFrozenSegment", unregister_frozen_segment, "void (nint)", ICALL_LEAF},
    {"GCInterface_WaitForFullGCApproach", wait_for_approach, "int (int)", 0},
    {"GCInterface_WaitForFullGCComplete", wait_for_completion, "int (int)", 0},
    {"GCSettings::GetGCLatencyMode", get_latency, "GCLatencyMode ()", ICALL_LEAF},
    {"GCSettings::GetLOHCompactionMode", get_large_heap_mode, "GCLargeObjectHeapCompactionMode ()", ICALL_LEAF},
    {"GCSettings::SetGCLatencyMode", set_latency, "SetLatencyModeStatus (GCLatencyMode)", ICALL_LEAF},
    {"GCSettings::SetLOHCompactionMode", set_large_heap_mode, "void (GCLargeObjectHeapCompactionMode)", ICALL_LEAF},
    {"GCSettings::get_IsServerGC", gc_is_server, "bool ()", ICALL_LEAF});
/* clang-format on */
