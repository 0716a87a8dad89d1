#include "gc/record.h"

#include "gc/finalizers.h"
#include "gc/holes.h"
#include "gc/nursery.h"
#include "gc/roots.h"
#include "vm/base/events.h"

/* Pauses are counted in buckets of microseconds, eight for each power of two. */
enum { STEP_SHIFT = 3, STEPS = 1 << STEP_SHIFT, BUCKET_COUNT = 30 * STEPS };

GcStats gc_totals;
static uint32_t pause_buckets[BUCKET_COUNT];

static struct {
    int64_t start, phase_start, end;
    int64_t phases[PHASE_COUNT];
} pause;

static void measure_spaces(GcSpaceSize sizes[SPACE_COUNT])
{
    size_t young_small_bytes = nursery_small_region_count() * REGION_BYTES;
    size_t old_bytes = gc_heap.charged_bytes - young_small_bytes - gc_heap.large_bytes - gc_heap.pinned_bytes;
    size_t survivor_bytes = gc_heap.survivor_bytes;
    FOR_EACH_YOUNG_REGION (region)
        if (gc_heap.map.kinds[region] == REGION_YOUNG_LARGE && gc_heap.map.ages[region_first_card(region)] != AGE_NEW)
            survivor_bytes -= object_bytes(large_object(region));
    sizes[SPACE_YOUNG] = (GcSpaceSize){nursery_small_bytes(), 0};
    sizes[SPACE_GENERATION_1] = (GcSpaceSize){survivor_bytes, 0};
    sizes[SPACE_OLD] = (GcSpaceSize){old_bytes, MIN(holes_bytes(REGION_OLD), old_bytes)};
    sizes[SPACE_LARGE] = (GcSpaceSize){gc_heap.large_bytes, 0};
    sizes[SPACE_PINNED] = (GcSpaceSize){gc_heap.pinned_bytes, holes_bytes(REGION_PINNED)};
}

GcRecord record_begin(GcCollectionKind kind)
{
    GcRecord record = {.kind = kind, .generation = kind == COLLECTION_YOUNG ? 0 : GC_MAX_GENERATION};
    measure_spaces(record.before);
    RAISE(collection_started, &record);
    return record;
}

void record_count(GcRecord *record, size_t survived_bytes, size_t moved_bytes)
{
    gc_totals.collections[record->kind]++;
    gc_totals.moved_bytes += moved_bytes;
    for (uint32_t kind = 0; kind < COLLECTION_IDLE; kind++)
        record->index += gc_totals.collections[kind];
    record->moved = record->kind != COLLECTION_BACKGROUND || moved_bytes > 0;
    record->survived_bytes = survived_bytes;
    record->pinned_count = roots_pinned_count();
    record->finalizable_count = finalizers_ready_count();
}

void record_end(GcRecord *record)
{
    DEBUG_ASSERT(heap_is_owned());
    measure_spaces(record->after);
    record->resident_bytes = gc_heap.resident_bytes;
    gc_totals.latest[record->kind] = *record;
    if (record->kind != COLLECTION_IDLE && record->index >= gc_totals.latest[gc_totals.latest_kind].index)
        gc_totals.latest_kind = record->kind;
    RAISE(collection_finished, record);
}

GcRecord gc_latest_record(GcCollectionKind kind)
{
    lock_acquire(&gc_heap.lock);
    GcRecord record = gc_totals.latest[kind == COLLECTION_KINDS ? gc_totals.latest_kind : kind];
    lock_release(&gc_heap.lock);
    return record;
}

static uint32_t bucket_of(int64_t nanoseconds)
{
    uint32_t microseconds = (uint32_t)MIN(nanoseconds / 1000, INT32_MAX);
    if (microseconds < STEPS)
        return microseconds;
    uint32_t shift = 31 - __builtin_clz(microseconds) - STEP_SHIFT;
    return shift * STEPS + (microseconds >> shift);
}

static int64_t bucket_end_nanoseconds(uint32_t bucket)
{
    uint32_t shift = MAX(bucket / STEPS, 1) - 1;
    return ((int64_t)(bucket - shift * STEPS + 1) << shift) * 1000;
}

void record_begin_pause(int64_t start_nanoseconds)
{
    /* The thread may have had to sit through another's pause first. */
    pause.start = pause.phase_start = MAX(start_nanoseconds, pause.end);
    memset(pause.phases, 0, sizeof pause.phases);
}

void record_phase(GcPhase phase)
{
    int64_t now = os_now_nanoseconds();
    pause.phases[phase] += now - pause.phase_start;
    pause.phase_start = now;
}

int64_t record_phase_nanoseconds(GcPhase phase)
{
    return pause.phases[phase];
}

int64_t record_end_pause(bool is_idle)
{
    record_phase(PHASE_OTHER);
    pause.end = pause.phase_start;
    for (uint32_t phase = 0; phase < PHASE_COUNT; phase++) {
        gc_totals.phases[phase].total_nanoseconds += pause.phases[phase];
        gc_totals.phases[phase].max_nanoseconds = MAX(gc_totals.phases[phase].max_nanoseconds, pause.phases[phase]);
    }
    int64_t length = pause.end - pause.start;
    gc_totals.pause_count++;
    gc_totals.total_pause_nanoseconds += length;
    gc_totals.idle_pause_nanoseconds += is_idle ? length : 0;
    gc_totals.max_pause_nanoseconds = MAX(gc_totals.max_pause_nanoseconds, length);
    pause_buckets[bucket_of(length)]++;
    return length;
}

const GcStats *gc_stats(void)
{
    return &gc_totals;
}

int64_t gc_pause_percentile_nanoseconds(uint32_t percent)
{
    uint64_t wanted = (gc_totals.pause_count * percent + 99) / 100, seen = 0;
    for (uint32_t bucket = 0; bucket < BUCKET_COUNT; bucket++)
        if ((seen += pause_buckets[bucket]) >= wanted)
            return MIN(bucket_end_nanoseconds(bucket), gc_totals.max_pause_nanoseconds);
    return gc_totals.max_pause_nanoseconds;
}

uint64_t gc_pauses_below(uint32_t microseconds)
{
    uint64_t count = 0;
    for (uint32_t bucket = 0; bucket < bucket_of((int64_t)microseconds * 1000); bucket++)
        count += pause_buckets[bucket];
    return count;
}

/* The thread may be allocating, but changes its limit only under the heap's lock. */
static size_t unused_buffer_bytes(const GcMutator *mutator)
{
    return (size_t)(mutator->limit - __atomic_load_n(&mutator->next, __ATOMIC_RELAXED));
}

uint64_t gc_allocated_bytes_of(const GcMutator *mutator)
{
    return mutator->allocated_bytes - unused_buffer_bytes(mutator);
}

uint64_t gc_allocated_bytes(void)
{
    lock_acquire(&gc_heap.lock);
    uint64_t total = gc_heap.detached_allocated_bytes;
    for (const GcMutator *mutator = gc_heap.mutators; mutator; mutator = mutator->next_mutator)
        total += gc_allocated_bytes_of(mutator);
    lock_release(&gc_heap.lock);
    return total;
}

uint64_t gc_object_bytes(void)
{
    lock_acquire(&gc_heap.lock);
    uint64_t total = gc_heap.old_bytes + gc_heap.survivor_bytes + gc_heap.young_bytes;
    for (const GcMutator *mutator = gc_heap.mutators; mutator; mutator = mutator->next_mutator)
        total -= unused_buffer_bytes(mutator);
    lock_release(&gc_heap.lock);
    return total;
}

uint64_t gc_resident_bytes(void)
{
    return gc_heap.resident_bytes;
}

uint64_t gc_region_bytes(void)
{
    return REGION_BYTES;
}
