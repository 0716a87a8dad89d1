#include "gc/young.h"

#include "gc/cards.h"
#include "gc/handles.h"
#include "gc/host.h"
#include "gc/nursery.h"
#include "gc/promotion.h"
#include "gc/regions.h"
#include "gc/roots.h"

/* What is left of a copied object. Those whose copies have yet to be scanned form a stack, which so needs no memory of
 * its own. An object with references is always large enough. */
typedef struct Husk {
    Object header; /* forwarded */
    struct Husk *next;
} Husk;

typedef struct {
    HeapMap map;
    Promotion promotion;
    Husk *unscanned;
    uint32_t unscanned_large; /* a list of regions */
    uint32_t pinned_regions;  /* likewise */
    YoungOutcome outcome;
} Evacuation;

static Evacuation evacuation;

static __attribute__((noinline)) bool stays_in_place(Object *object, RegionKind kind)
{
    if (kind == REGION_YOUNG_WITH_PINS)
        return is_marked(object);
    uint32_t head = region_of(object);
    regions_promote_large(head);
    evacuation.outcome.survived_bytes += object_bytes(object);
    /* Every store to a large object has dirtied a card, so its cards stand for all its references. */
    if (gc_heap.marking)
        bitmap_set(gc_heap.map.marks, heap_offset(object));
    gc_heap.regions[head].next = evacuation.unscanned_large;
    evacuation.unscanned_large = head;
    return true;
}

static ALWAYS_INLINE void evacuate(void *context, Object **slot)
{
    const HeapMap *map = context;
    Object *object = *slot;
    uintptr_t offset = (uintptr_t)object - (uintptr_t)map->base;
    if (offset >= map->size_bytes)
        return;
    RegionKind kind = map->kinds[offset >> REGION_SHIFT];
    if (!kind_is_young(kind) || (UNLIKELY(kind != REGION_YOUNG) && stays_in_place(object, kind)))
        return;
    if (object_is_forwarded(object)) {
        *slot = object_forwardee(object);
        return;
    }

    size_t size = object_bytes(object);
    bool has_references = object_has_references(object);
    Object *copy = *slot = object_copy(promotion_allocate(&evacuation.promotion, map, size), object, size);
    object_forward(object, copy);
    if (has_references) {
        ((Husk *)object)->next = evacuation.unscanned;
        evacuation.unscanned = (Husk *)object;
    }
}

static void evacuate_root(UNUSED void *context, Object **slot)
{
    evacuate(&evacuation.map, slot);
}

/* Depth first, which puts an object near those that it refers to. */
static void scan_copies(void)
{
    HeapMap map = evacuation.map;
    for (Husk *husk; (husk = evacuation.unscanned);) {
        evacuation.unscanned = husk->next;
        object_visit(object_forwardee(&husk->header), evacuate, &map);
    }
}

static void evacuate_from_card(void *context, Object **slot)
{
    evacuate_root(context, slot);
    scan_copies();
}

static ALWAYS_INLINE void evacuate_if_young(void *context, Object **slot)
{
    const HeapMap *map = context;
    uintptr_t offset = (uintptr_t)*slot - (uintptr_t)map->base;
    if (offset < map->size_bytes && UNLIKELY(kind_is_young(map->kinds[offset >> REGION_SHIFT])))
        evacuate_from_card(NULL, slot);
}

static void scan_cards(uint32_t first_region, uint32_t end_region)
{
    static CardCursor cursor;
    HeapMap map = evacuation.map;
    cards_begin(&cursor, first_region, end_region);
    while (cards_gather(&cursor, CARD_YOUNG, gc_heap.marking ? CARD_YOUNG : CARD_ALL)) {
        evacuation.outcome.card_count += cursor.count;
        while (cursor.next < cursor.count)
            card_visit(cards_next(&cursor), false, evacuate_if_young, &map);
    }
}

static void drain(void)
{
    scan_copies();
    for (uint32_t head; (head = evacuation.unscanned_large) != NO_REGION;) {
        evacuation.unscanned_large = gc_heap.regions[head].next;
        scan_cards(head, head + regions_run_length(head));
    }
}

static Object *survivor(Object *object)
{
    RegionKind kind = kind_of(object);
    if (!kind_is_young(kind) || (kind == REGION_YOUNG_WITH_PINS && is_marked(object)))
        return object;
    return object_is_forwarded(object) ? object_forwardee(object) : NULL;
}

/* ---- Pins ---- */

static void pin(Object *object)
{
    RegionKind kind = kind_of(object);
    if (kind == REGION_YOUNG) {
        uint32_t region = region_of(object);
        gc_heap.map.kinds[region] = REGION_YOUNG_WITH_PINS;
        gc_heap.regions[region].next = evacuation.pinned_regions;
        evacuation.pinned_regions = region;
    } else if (kind != REGION_YOUNG_WITH_PINS || is_marked(object)) {
        return;
    }
    bitmap_set(gc_heap.map.starts, heap_offset(object));
    bitmap_set_range(gc_heap.map.marks, heap_offset(object), object_bytes(object));
    evacuation.outcome.survived_bytes += object_bytes(object);
}

static void scan_pinned(Object *object)
{
    if (kind_of(object) == REGION_YOUNG_WITH_PINS)
        object_visit(object, evacuate_root, NULL);
}

static void make_grey(uint32_t region)
{
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++) {
        for (uint64_t starts = gc_heap.map.starts[card]; starts; starts &= starts - 1) {
            Object *object = card_first_object(card, starts);
            bitmap_set_range(gc_heap.map.marks, heap_offset(object), object_bytes(object));
            cards_set(object_start(object), object_bytes(object), CARD_WATCH);
        }
    }
}

static void promote_pinned_regions(void)
{
    for (uint32_t region = evacuation.pinned_regions; region != NO_REGION; region = gc_heap.regions[region].next) {
        gc_heap.map.kinds[region] = REGION_OLD;
        regions_note_written(region_start(region), REGION_BYTES);
        memset(&gc_heap.map.cards[region_first_card(region)], 0, REGION_CARDS);
        sweep_region(region);
        if (gc_heap.marking)
            make_grey(region);
        evacuation.outcome.pinned_region_count++;
    }
}

bool young_make_room(void)
{
    return regions_make_ready(nursery_worst_region_count());
}

YoungOutcome young_collect(void)
{
    evacuation = (Evacuation){
        .map = gc_heap.map,
        .promotion.grey_cards = gc_heap.marking ? CARD_WATCH : 0,
        .unscanned_large = NO_REGION,
        .pinned_regions = NO_REGION,
        .outcome.collected_bytes = gc_heap.young_bytes,
    };
    roots_visit_pinned(pin);
    roots_visit_pinned(scan_pinned);
    roots_visit(true, evacuate_root, NULL);
    drain();
    scan_cards(0, gc_heap.region_count);
    drain();
    weak_process(&(Tracer){survivor, evacuate_root, drain, .young_only = true});
    promotion_finish(&evacuation.promotion);
    host_update_weak(survivor);

    promote_pinned_regions();
    for (uint32_t region = 0, count = gc_heap.region_count; region < count; region++)
        if (kind_is_young(gc_heap.map.kinds[region]))
            region_free(region);
    nursery_reset();
    handles_forget_young();

    evacuation.outcome.copied_bytes = evacuation.promotion.total_bytes;
    evacuation.outcome.survived_bytes += evacuation.promotion.total_bytes;
    gc_heap.old_bytes += evacuation.outcome.survived_bytes;
    return evacuation.outcome;
}
