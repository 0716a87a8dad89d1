#include "gc/nursery.h"

#include "gc/budget.h"
#include "gc/cards.h"
#include "gc/regions.h"

/* A search goes on from where the last one ended. Large requests have their own cursor, so that the holes which they
 * pass over are left for small ones. */
typedef struct {
    uint32_t region; /* NO_REGION before the first */
    uint32_t card;   /* within it */
} Cursor;

enum { SMALL_REQUEST_BYTES = 2 * CARD_BYTES };

static struct Nursery {
    uint32_t first, last;
    Cursor small, large;
    size_t small_region_count, small_bytes;
} nursery = {NO_REGION, NO_REGION, {NO_REGION, 0}, {NO_REGION, 0}, 0, 0};

uint32_t nursery_first_region(void)
{
    return nursery.first;
}

void nursery_add(uint32_t region)
{
    DEBUG_ASSERT(heap_is_owned());
    gc_heap.regions[region].next = NO_REGION;
    *(nursery.last == NO_REGION ? &nursery.first : &gc_heap.regions[nursery.last].next) = region;
    nursery.last = region;
    nursery.small_region_count += gc_heap.map.kinds[region] == REGION_YOUNG;
}

uint32_t nursery_take_all(void)
{
    uint32_t first = nursery.first;
    nursery = (struct Nursery){NO_REGION, NO_REGION, {NO_REGION, 0}, {NO_REGION, 0}, 0, 0};
    return first;
}

size_t nursery_small_region_count(void)
{
    return nursery.small_region_count;
}

size_t nursery_small_bytes(void)
{
    return nursery.small_bytes;
}

uint32_t nursery_new_region(RegionKind kind)
{
    uint32_t region = region_take(kind);
    if (region != NO_REGION) {
        memset(&gc_heap.map.ages[region_first_card(region)], AGE_FREE, REGION_CARDS);
        cards_fill_region(region, GC_CARD_DIRTY);
    }
    return region;
}

/* ---- Cutting buffers ---- */

/* Takes the next run of free cards in the cursor's region that is long enough. */
static Extent take_from_region(Cursor *cursor, size_t least_cards, size_t most_cards)
{
    uint8_t *ages = &gc_heap.map.ages[region_first_card(cursor->region)], *limit = ages + REGION_CARDS;
    for (uint8_t *start, *end = ages + cursor->card; (start = memchr(end, AGE_FREE, (size_t)(limit - end)));) {
        const uint8_t *most = MIN(start + most_cards, limit);
        for (end = start; end < most && *end == AGE_FREE;)
            end++;
        if ((size_t)(end - start) < least_cards)
            continue;
        memset(start, AGE_NEW, (size_t)(end - start));
        cursor->card = (uint32_t)(end - ages);
        return (Extent){card_start((size_t)(start - gc_heap.map.ages)), card_start((size_t)(end - gc_heap.map.ages))};
    }
    cursor->card = REGION_CARDS;
    return (Extent){0};
}

static bool move_to_next_region(Cursor *cursor)
{
    uint32_t region = cursor->region == NO_REGION ? nursery.first : gc_heap.regions[cursor->region].next;
    if (region == NO_REGION) {
        region = budget_allows(REGION_BYTES) ? nursery_new_region(REGION_YOUNG) : NO_REGION;
        if (region == NO_REGION)
            return false;
        nursery_add(region);
    }
    *cursor = (Cursor){region, gc_heap.map.kinds[region] == REGION_YOUNG ? 0 : REGION_CARDS};
    return true;
}

Extent nursery_take(size_t least_bytes, size_t most_bytes)
{
    DEBUG_ASSERT(heap_is_owned());
    Cursor *cursor = least_bytes <= SMALL_REQUEST_BYTES ? &nursery.small : &nursery.large;
    size_t least_cards = align_up(least_bytes, CARD_BYTES) / CARD_BYTES;
    size_t most_cards = MAX(least_cards, most_bytes / CARD_BYTES);
    Extent extent;
    while (cursor->region == NO_REGION || !(extent = take_from_region(cursor, least_cards, most_cards)).start)
        if (!move_to_next_region(cursor))
            return (Extent){0};
    nursery.small_bytes += extent_bytes(extent);
    return extent;
}

void nursery_retire_buffer(GcMutator *mutator)
{
    DEBUG_ASSERT(heap_is_owned());
    if (!mutator->limit)
        return;
    size_t unused = (size_t)(mutator->limit - mutator->next);
    mutator->allocated_bytes -= unused;
    gc_heap.young_bytes -= unused;
    mutator->next = mutator->limit = NULL;
}

/* ---- Walking ---- */

Object *nursery_object_containing(const uint8_t *address)
{
    uint8_t age = gc_heap.map.ages[card_of(address)];
    Object *object = age == AGE_FREE ? NULL : start_at_or_before(address);
    if (!object || age != AGE_NEW)
        return object && address < object_end(object) ? object : NULL;
    for (; object->type != 0; object = object_at(object_end(object))) {
        bitmap_set(gc_heap.map.starts, heap_offset(object));
        if (address < object_end(object))
            return object;
    }
    return NULL;
}

static bool is_in_buffer(const uint8_t *address, uint32_t region)
{
    return address < region_start(region + 1) && gc_heap.map.ages[card_of(address)] == AGE_NEW;
}

void nursery_note_all_starts(uint32_t region)
{
    const uint8_t *walked_to = NULL;
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++) {
        /* Every buffer begins a card, and its unused rest is zero. */
        const uint8_t *at = card_start(card);
        if (at < walked_to || !(gc_heap.map.starts[card] & 1))
            continue;
        for (const Object *object; is_in_buffer(at, region) && (object = object_at(at))->type != 0;) {
            bitmap_set(gc_heap.map.starts, heap_offset(object));
            at = object_end(object);
        }
        walked_to = at;
    }
}

void nursery_choose_sample(size_t size_bytes)
{
    size_t left = size_bytes / CARD_BYTES;
    for (uint32_t region = nursery.first; left > 0 && region != NO_REGION; region = gc_heap.regions[region].next) {
        uint8_t *ages = &gc_heap.map.ages[region_first_card(region)];
        for (size_t i = 0; gc_heap.map.kinds[region] == REGION_YOUNG && left > 0 && i < REGION_CARDS; i++) {
            if (ages[i] == AGE_NEW) {
                ages[i] = AGE_SAMPLED;
                left--;
            }
        }
    }
}

void nursery_visit_survivors(SlotVisitor *visit, void *context)
{
    FOR_EACH_YOUNG_REGION (region)
        if (gc_heap.map.kinds[region] == REGION_YOUNG)
            FOR_EACH_OBJECT (object, region)
                object_visit(object, visit, context);
}
