/* vm/corelib/gc/figures.c - what System.GC reports. */
#include "gc/control.h"
#include "gc/stats.h"
#include "vm/base/os.h"
#include "vm/corelib/qcall.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

enum { NANOSECONDS_PER_TICK = 100 };

static int32_t max_generation(void)
{
    return GC_MAX_GENERATION;
}

/* A collection counts for its own generation and for the younger ones. */
static int32_t collection_count(int32_t generation, int32_t background_only)
{
    const GcStats *stats = gc_stats();
    uint64_t count = stats->collections[COLLECTION_BACKGROUND];
    if (generation > GC_MAX_GENERATION || (background_only && generation != GC_MAX_GENERATION))
        return 0;
    if (!background_only)
        count += stats->collections[COLLECTION_FULL];
    if (generation == 0)
        count += stats->collections[COLLECTION_YOUNG];
    if (generation == 1)
        count += stats->generation_1_count;
    return (int32_t)count;
}

static uint64_t allocated_by_this_thread(void)
{
    return gc_allocated_bytes_of(&current_thread->mutator);
}

static uint64_t generation_size(int32_t space)
{
    return (uint32_t)space < SPACE_COUNT ? gc_latest_record(COLLECTION_KINDS).after[space].size_bytes : 0;
}

static int64_t paused_nanoseconds(void)
{
    return gc_stats()->total_pause_nanoseconds - gc_stats()->idle_pause_nanoseconds;
}

static int64_t total_pause_ticks(void)
{
    return paused_nanoseconds() / NANOSECONDS_PER_TICK;
}

/* In hundredths of a percent of the time since the start. */
static int32_t pause_share(void)
{
    const GcStats *stats = gc_stats();
    return (int32_t)(10000.0 * (double)paused_nanoseconds() /
                     (double)(os_now_nanoseconds() - stats->start_nanoseconds));
}

static int32_t pause_percent(void)
{
    return pause_share() / 100;
}

/* GCMemoryInfoData, whose layout is sequential. On a 32-bit target its data is not aligned as this is. */
typedef struct {
    uint64_t high_load_threshold_bytes, available_bytes, load_bytes;
    uint64_t heap_bytes, fragmented_bytes, committed_bytes, promoted_bytes;
    uint64_t pinned_count, finalizable_count, index;
    int32_t generation, pause_share;
    uint8_t compacted, concurrent;
    struct {
        GcSpaceSize before, after;
    } spaces[SPACE_COUNT];
    int64_t pause_ticks[2];
} MemoryInfo;

static void describe_system(MemoryInfo *info, bool with_load)
{
    GcSystemMemory system = gc_system_memory();
    info->available_bytes = system.available_bytes;
    info->high_load_threshold_bytes = system.total_bytes * gc_high_load_percent() / 100;
    if (with_load)
        info->load_bytes = system.load_bytes;
}

/* `kind` is a GCKind: any, or else one more than a GcCollectionKind. */
static void fill_memory_info(MemoryInfo *info, int32_t kind)
{
    GcRecord record = gc_latest_record(kind == 0 ? COLLECTION_KINDS : (GcCollectionKind)(kind - 1));
    describe_system(info, record.index > 0);
    if (record.index == 0)
        return;

    for (size_t space = 0; space < SPACE_COUNT; space++) {
        info->spaces[space].before = record.before[space];
        info->spaces[space].after = record.after[space];
        info->heap_bytes += record.after[space].size_bytes;
        info->fragmented_bytes += record.after[space].hole_bytes;
    }
    info->committed_bytes = MAX(record.resident_bytes, info->heap_bytes);
    info->promoted_bytes = record.survived_bytes;
    info->pinned_count = record.pinned_count;
    info->finalizable_count = record.finalizable_count;
    info->index = record.index;
    info->generation = (int32_t)record.generation;
    info->pause_share = pause_share();
    info->compacted = record.moved;
    info->concurrent = record.kind == COLLECTION_BACKGROUND;
    for (size_t i = 0; i < COUNT_OF(info->pause_ticks); i++)
        info->pause_ticks[i] = record.pause_nanoseconds[i] / NANOSECONDS_PER_TICK;
}

static void get_memory_info(Object *info, int32_t kind)
{
    ASSERT(CONTRACT_FIELD(GC_PAUSES)->offset == sizeof(Object) + offsetof(MemoryInfo, pause_ticks));
    MemoryInfo data = {0};
    fill_memory_info(&data, kind);
    memcpy(object_data(info), &data, sizeof data);
}

/* clang-format off */
ICALLS(gc_figures,
    {"GC::GetAllocatedBytesForCurrentThread", allocated_by_this_thread, "long ()", ICALL_LEAF},
    {"GC::GetGenerationInternal", gc_generation_of, "int (object)", ICALL_LEAF},
    {"GC::GetGenerationSize", generation_size, "ulong (int)", ICALL_LEAF},
    {"GC::GetLastGCPercentTimeInGC", pause_percent, "int ()", ICALL_LEAF},
    {"GC::GetMaxGeneration", max_generation, "int ()", ICALL_LEAF},
    {"GC::GetMemoryInfo", get_memory_info, "void (GCMemoryInfoData, int)", 0},
    {"GC::GetSegmentSize", gc_region_bytes, "ulong ()", ICALL_LEAF},
    {"GC::GetTotalAllocatedBytesApproximate", gc_allocated_bytes, "long ()", ICALL_LEAF},
    {"GC::_CollectionCount", collection_count, "int (int, int)", ICALL_LEAF},
    {"GC::_GetTotalPauseDuration", total_pause_ticks, "long ()", ICALL_LEAF},
    {"GCInterface_GetGenerationBudget", gc_budget_bytes, "long (int)", ICALL_LEAF},
    {"GCInterface_GetTotalAllocatedBytesPrecise", gc_allocated_bytes, "long ()", ICALL_LEAF},
    {"GCInterface_GetTotalMemory", gc_object_bytes, "long ()", ICALL_LEAF});
/* clang-format on */
