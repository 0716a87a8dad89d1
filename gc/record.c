#include "gc/record.h"

#include "gc/finalizers.h"
#include "gc/roots.h"

/* Pauses are counted in buckets of microseconds, eight for each power of two. */
enum { STEP_SHIFT = 3, STEPS = 1 << STEP_SHIFT, BUCKET_COUNT = 30 * STEPS };

GcStats gc_totals;
static uint32_t pause_buckets[BUCKET_COUNT];

static void measure_spaces(GcSpaceSize sizes[SPACE_COUNT])
{
    for (uint32_t index = 0, count = gc_heap.region_count; index < count; index++) {
        const Region *region = &gc_heap.regions[index];
        RegionKind kind = gc_heap.map.kinds[index];
        if (kind == REGION_YOUNG) {
            sizes[SPACE_YOUNG].size_bytes += region->filled_bytes;
        } else if (kind == REGION_OLD || kind == REGION_SPARSE || kind == REGION_PINNED) {
            GcSpaceSize *size = &sizes[kind == REGION_PINNED ? SPACE_PINNED : SPACE_OLD];
            size->size_bytes += REGION_BYTES;
            size->hole_bytes += REGION_BYTES - region->filled_bytes;
        } else if (kind != REGION_FREE) {
            sizes[SPACE_LARGE].size_bytes += region->charged_bytes;
        }
    }
}

GcRecord record_begin(GcCollectionKind kind)
{
    GcRecord record = {.kind = kind};
    measure_spaces(record.before);
    return record;
}

void record_count(GcRecord *record, size_t survived_bytes, size_t moved_bytes)
{
    gc_totals.collections[record->kind]++;
    gc_totals.moved_bytes += moved_bytes;
    for (uint32_t kind = 0; kind < COLLECTION_KINDS; kind++)
        record->index += gc_totals.collections[kind];
    record->moved = record->kind != COLLECTION_BACKGROUND || moved_bytes > 0;
    record->survived_bytes = survived_bytes;
    record->pinned_count = roots_pinned_count();
    record->finalizable_count = finalizers_ready_count();
}

void record_end(GcRecord *record)
{
    measure_spaces(record->after);
    record->resident_bytes = gc_heap.resident_bytes;
    gc_totals.latest[record->kind] = *record;
    if (record->index >= gc_totals.latest[gc_totals.latest_kind].index)
        gc_totals.latest_kind = record->kind;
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

void record_pause(int64_t nanoseconds)
{
    gc_totals.pause_count++;
    gc_totals.total_pause_nanoseconds += nanoseconds;
    gc_totals.max_pause_nanoseconds = MAX(gc_totals.max_pause_nanoseconds, nanoseconds);
    pause_buckets[bucket_of(nanoseconds)]++;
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
    uint64_t total = gc_heap.old_bytes + gc_heap.young_bytes;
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
