#include "gc/sparse.h"

#include "gc/cards.h"
#include "gc/hooks.h"
#include "gc/mark.h"
#include "gc/nursery.h"
#include "gc/promotion.h"
#include "gc/regions.h"
#include "gc/roots.h"

enum {
    /* The work that one pause may do, in bytes copied. It takes about a millisecond. */
    PAUSE_BUDGET_BYTES = 1 * MIB,
    REFERENCE_COST_BYTES = 192,
    REGION_COST_BYTES = 8 * KIB,
    /* Regions are ranked in these steps of how full they are. Those over half full are not worth moving. */
    RANK_BYTES = REGION_BYTES / 32,
    RANK_COUNT = REGION_BYTES / 2 / RANK_BYTES,
    /* This much free room in old regions is not waste: the next young collections will use it. */
    TOLERATED_BYTES = 2 * MIB,
};

static bool any_chosen;

void sparse_choose(void)
{
    size_t cost_by_rank[RANK_COUNT] = {0}, free_bytes = 0;
    for (uint32_t region = 0; region < gc_heap.region_count; region++) {
        size_t filled = gc_heap.regions[region].filled_bytes;
        if (gc_heap.map.kinds[region] == REGION_OLD && filled / RANK_BYTES < RANK_COUNT) {
            cost_by_rank[filled / RANK_BYTES] += filled + REGION_COST_BYTES;
            free_bytes += REGION_BYTES - filled;
        }
    }
    any_chosen = free_bytes > (gc_heap.stress ? 0 : TOLERATED_BYTES);
    if (!any_chosen)
        return;

    /* Twice the budget, since more of their objects will have died. */
    for (size_t rank = 0, left = 2 * PAUSE_BUDGET_BYTES; rank < RANK_COUNT; rank++)
        left -= cost_by_rank[rank] = MIN(cost_by_rank[rank], left);
    for (uint32_t region = gc_heap.region_count; region-- > 0;) {
        size_t filled = gc_heap.regions[region].filled_bytes, rank = filled / RANK_BYTES;
        if (gc_heap.map.kinds[region] != REGION_OLD || rank >= RANK_COUNT ||
            cost_by_rank[rank] < filled + REGION_COST_BYTES)
            continue;
        cost_by_rank[rank] -= filled + REGION_COST_BYTES;
        gc_heap.map.kinds[region] = REGION_SPARSE;
        gc_heap.regions[region].incoming_count = 0;
    }
}

static void keep_region_of(Object *object, UNUSED bool by_sleeping_thread)
{
    if (kind_of(object) == REGION_SPARSE)
        gc_heap.map.kinds[region_of(object)] = REGION_OLD;
}

static size_t marked_bytes_in(uint32_t region)
{
    size_t granules = 0;
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++)
        granules += count_bits(gc_heap.map.marks[card]);
    return granules * GRANULE_BYTES;
}

/* Keeps the regions that would overrun the budget, or for whose objects there may be no room. */
static void keep_dear_regions(void)
{
    size_t left = PAUSE_BUDGET_BYTES;
    bool has_room = regions_make_ready(PAUSE_BUDGET_BYTES / (REGION_BYTES / 2) + 2);
    for (uint32_t region = 0; region < gc_heap.region_count; region++) {
        if (gc_heap.map.kinds[region] != REGION_SPARSE)
            continue;
        uint64_t cost = marked_bytes_in(region) + REGION_COST_BYTES +
                        (uint64_t)gc_heap.regions[region].incoming_count * REFERENCE_COST_BYTES;
        if (has_room && cost <= left)
            left -= (size_t)cost;
        else
            gc_heap.map.kinds[region] = REGION_OLD;
    }
}

static void copy_objects(Promotion *promotion, uint32_t region)
{
    FOR_EACH_MARKED_OBJECT (object, region) {
        size_t size = object_bytes(object);
        object_forward(object, object_copy(promotion_allocate(promotion, &gc_heap.map, size, false), object, size));
    }
    cards_fill_region(region, 0);
}

static Object *survivor(Object *object)
{
    if (!mark_tracer.survivor(object))
        return NULL;
    return kind_of(object) == REGION_SPARSE ? object_forwardee(object) : object;
}

static void update(UNUSED void *context, Object **slot)
{
    if (kind_of(*slot) == REGION_SPARSE)
        *slot = object_forwardee(*slot);
}

static void update_cards(void)
{
    uint32_t *groups = gc_heap.pause_groups, count = cards_list_groups(groups, CARD_TO_SPARSE, CARD_TO_SPARSE);
    CardBatch batch;
    for (uint32_t first = 0; first < count; first += BATCH_GROUPS) {
        cards_gather(&batch, groups + first, MIN(count - first, BATCH_GROUPS), CARD_TO_SPARSE, CARD_TO_SPARSE);
        while (batch.left_count > 0)
            card_visit(cards_next(&batch), true, update, NULL);
    }
}

size_t sparse_evacuate(void)
{
    if (!any_chosen) {
        gc_hook_update_weak(mark_tracer.survivor);
        return 0;
    }
    roots_visit_pinned(keep_region_of);
    keep_dear_regions();

    Promotion promotion = {.grey_cards = CARD_TO_SPARSE | gc_heap.survivor_card};
    for (uint32_t region = 0; region < gc_heap.region_count; region++)
        if (gc_heap.map.kinds[region] == REGION_SPARSE)
            copy_objects(&promotion, region);
    promotion_finish(&promotion);

    update_cards();
    nursery_visit_survivors(update, NULL);
    roots_update(survivor);

    for (uint32_t region = 0; region < gc_heap.region_count; region++)
        if (gc_heap.map.kinds[region] == REGION_SPARSE)
            region_free(region);
    return promotion.total_bytes;
}
