#include "gc/pins.h"

#include "gc/roots.h"

/* A region's `pin_weight` is the room that its pins take, counting only those that have survived before. A sleeping
 * thread's pin weighs more, since each collection has to walk that thread's stack for it. */
enum { SLEEPING_THREAD_WEIGHT = 8 * KIB, FULL_WEIGHT = REGION_BYTES / 2 };

static void mark_pin(Object *object, bool by_sleeping_thread)
{
    RegionKind kind = kind_of(object);
    if (kind != REGION_YOUNG && (kind != REGION_YOUNG_WITH_PINS || is_marked(object)))
        return;
    Region *region = &gc_heap.regions[region_of(object)];
    if (kind == REGION_YOUNG) {
        gc_heap.map.kinds[region_of(object)] = REGION_YOUNG_WITH_PINS;
        region->pin_weight = 0;
    }
    bitmap_set(gc_heap.map.starts, heap_offset(object));
    bitmap_set_range(gc_heap.map.marks, heap_offset(object), object_bytes(object));
    if (by_sleeping_thread)
        region->pin_weight += SLEEPING_THREAD_WEIGHT;
}

void pins_mark(void)
{
    roots_visit_pinned(mark_pin);
}

static void poison_unmarked(size_t card)
{
    for (uint64_t unmarked = ~gc_heap.map.marks[card]; unmarked; unmarked &= unmarked - 1)
        memset(card_first_granule(card, unmarked), POISON_BYTE, GRANULE_BYTES);
}

size_t pins_clear_around(uint32_t region, uint32_t tenure_age)
{
    size_t pinned_bytes = 0;
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++) {
        uint64_t marks = gc_heap.map.marks[card];
        uint8_t *age = &gc_heap.map.ages[card];
        if (gc_heap.stress && *age != AGE_FREE)
            poison_unmarked(card);
        gc_heap.map.starts[card] &= marks;
        if (!marks) {
            *age = AGE_FREE;
            continue;
        }
        gc_heap.map.marks[card] = 0;
        pinned_bytes += count_bits(marks) * GRANULE_BYTES;
        gc_heap.regions[region].pin_weight += *age == AGE_NEW ? 0 : CARD_BYTES;
        *age = *age >= MAX(tenure_age, 1) ? AGE_OVERDUE : MIN(*age + 1, AGE_MAX);
    }
    gc_heap.map.kinds[region] = REGION_YOUNG;
    return pinned_bytes;
}

bool pins_fill_region(uint32_t region)
{
    return gc_heap.regions[region].pin_weight >= FULL_WEIGHT;
}
