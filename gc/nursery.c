#include "gc/nursery.h"

#include "gc/budget.h"
#include "gc/object.h"
#include "gc/regions.h"

static struct {
    Extent room; /* the rest of the newest region */
    size_t taken_bytes;
} nursery;

static bool add_region(void)
{
    uint32_t region = budget_allows(REGION_BYTES) ? region_take(REGION_YOUNG) : NO_REGION;
    if (region == NO_REGION)
        return false;
    nursery.room = (Extent){region_start(region), region_start(region + 1)};
    return true;
}

Extent nursery_take(size_t least_bytes, size_t most_bytes)
{
    if ((size_t)(nursery.room.end - nursery.room.start) < least_bytes && !add_region())
        return (Extent){0};
    uint8_t *start = nursery.room.start;
    size_t size = MIN(most_bytes, (size_t)(nursery.room.end - start));
    nursery.room.start += size;
    nursery.taken_bytes += size;
    gc_heap.regions[region_of(start)].filled_bytes += size;
    bitmap_set(gc_heap.map.starts, heap_offset(start));
    return (Extent){start, start + size};
}

void nursery_retire_buffer(GcMutator *mutator)
{
    size_t unused = (size_t)(mutator->limit - mutator->next);
    mutator->allocated_bytes -= unused;
    gc_heap.young_bytes -= unused;
    /* The newest buffer's rest can be cut again, so that one thread's objects lie end to end. */
    if (unused > 0 && mutator->limit == nursery.room.start &&
        region_of(mutator->next) == region_of(nursery.room.end - 1)) {
        nursery.room.start = mutator->next;
        nursery.taken_bytes -= unused;
        gc_heap.regions[region_of(mutator->next)].filled_bytes -= unused;
    }
    mutator->next = mutator->limit = NULL;
}

static const uint8_t *filled_end(uint32_t region)
{
    return region_start(region) + gc_heap.regions[region].filled_bytes;
}

Object *nursery_object_containing(const uint8_t *address)
{
    if (address >= filled_end(region_of(address)))
        return NULL;
    for (Object *object = start_at_or_before(address); object->type != 0;) {
        bitmap_set(gc_heap.map.starts, heap_offset(object));
        uint8_t *end = object_end(object);
        if (address < end)
            return object;
        object = object_at(end);
    }
    return NULL;
}

void nursery_note_all_starts(uint32_t region)
{
    for (const uint8_t *at = region_start(region), *end = filled_end(region); at < end;) {
        const Object *object = object_at(at);
        if (object->type == 0) {
            at += GRANULE_BYTES;
            continue;
        }
        bitmap_set(gc_heap.map.starts, heap_offset(object));
        at = object_end(object);
    }
}

void nursery_reset(void)
{
    nursery.room = (Extent){0};
    nursery.taken_bytes = gc_heap.young_bytes = 0;
}

/* A region is given up only when an object does not fit, and the bins may overlook a hole a quarter too large. */
size_t nursery_worst_region_count(void)
{
    return nursery.taken_bytes / (REGION_BYTES - LARGE_OBJECT_BYTES * 5 / 4) + 2;
}
