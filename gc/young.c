#include "gc/young.h"

#include "gc/budget.h"
#include "gc/cards.h"
#include "gc/evacuate.h"
#include "gc/holes.h"
#include "gc/hooks.h"
#include "gc/limits.h"
#include "gc/nursery.h"
#include "gc/pins.h"
#include "gc/record.h"
#include "gc/regions.h"

bool young_make_room(const YoungPlan *plan)
{
    /* Promotion may waste the end of each region: it leaves one when an object does not fit, and the bins may overlook
     * a hole that is up to a quarter larger than the object. */
    size_t small_bytes =
        MIN(nursery_small_bytes() + gc_heap.survivor_bytes, nursery_small_region_count() * REGION_BYTES);
    size_t for_promotion = small_bytes / (REGION_BYTES - LARGE_OBJECT_BYTES * 5 / 4) + 2 * plan->worker_count;
    return budget_allows_copies(small_bytes) && regions_make_ready(for_promotion + plan->survivor_region_count);
}

void young_promote_large(uint32_t head)
{
    regions_promote_large(head);
    if (!gc_heap.marking)
        return;
    Object *object = large_object(head);
    bitmap_set(gc_heap.map.marks, heap_offset(object));
    /* The stores to a new one have dirtied its cards. An earlier collection may have cleaned those of any other. */
    if (object_has_references(object) && gc_heap.map.ages[card_of(object)] != AGE_NEW)
        cards_set(object, object_bytes(object) - object_bias(object), CARD_WATCH);
}

/* Makes a region old where it is, with every object that has a start. Returns their bytes. */
static size_t promote_region(uint32_t region, bool may_refer_to_young)
{
    gc_heap.map.kinds[region] = REGION_OLD;
    regions_note_written(region_start(region), REGION_BYTES);
    cards_fill_region(region, 0);
    FOR_EACH_OBJECT (object, region)
        bitmap_set_range(gc_heap.map.marks, heap_offset(object), object_bytes(object));
    if (!sweep_region(region, gc_heap.marking)) {
        region_free(region);
        return 0;
    }
    uint8_t bits = (gc_heap.marking ? CARD_WATCH : 0) | (may_refer_to_young ? gc_heap.survivor_card : 0);
    if (bits)
        cards_set(region_start(region), REGION_BYTES, bits);
    return gc_heap.regions[region].filled_bytes;
}

/* Frees a region that the collection has emptied, or else keeps it in the nursery or promotes it. */
static void settle_region(uint32_t region, const YoungPlan *plan, YoungOutcome *outcome)
{
    uint8_t *kind = &gc_heap.map.kinds[region];
    switch (*kind) {
    case REGION_YOUNG:
    case REGION_YOUNG_LARGE: region_free(region); break;
    case REGION_SURVIVORS:
        *kind = REGION_YOUNG;
        nursery_add(region);
        break;
    case REGION_SURVIVOR_LARGE:
        *kind = REGION_YOUNG_LARGE;
        gc_heap.map.ages[region_first_card(region)] = MIN(gc_heap.map.ages[region_first_card(region)] + 1, AGE_MAX);
        outcome->kept_bytes += object_bytes(large_object(region));
        nursery_add(region);
        break;
    case REGION_YOUNG_WITH_PINS: {
        size_t pinned_bytes = pins_clear_around(region, plan->tenure_age);
        if (pins_fill_region(region)) {
            outcome->promoted_bytes += promote_region(region, true);
            outcome->stranded_bytes += REGION_BYTES - pinned_bytes;
        } else {
            outcome->kept_bytes += pinned_bytes;
            nursery_add(region);
        }
        break;
    }
    default: break; /* a large object that has been promoted */
    }
}

static void settle_regions(uint32_t first, const YoungPlan *plan, YoungOutcome *outcome)
{
    for (uint32_t region = first, next; region != NO_REGION; region = next) {
        next = gc_heap.regions[region].next;
        settle_region(region, plan, outcome);
    }
}

static void collect_by_copying(const YoungPlan *plan, YoungOutcome *outcome)
{
    pins_mark();
    nursery_choose_sample(plan->new_sample_bytes);
    int64_t start = limits_thread_nanoseconds();
    evacuate_reachable(plan, outcome);
    outcome->trace_nanoseconds = limits_thread_nanoseconds() - start;
    record_phase(PHASE_EVACUATE);

    weak_process(&evacuate_tracer);
    gc_hook_update_weak(evacuate_tracer.survivor);
    record_phase(PHASE_WEAK);

    uint32_t first_survivors = evacuate_finish(outcome);
    settle_regions(nursery_take_all(), plan, outcome);
    settle_regions(first_survivors, plan, outcome);
}

/* Pretenuring at its cheapest, for when nearly everything would survive, and would be copied to new regions. What is
 * dead waits for the old generation's collection. */
static void promote_in_place(YoungOutcome *outcome)
{
    for (uint32_t region = nursery_take_all(), next; region != NO_REGION; region = next) {
        next = gc_heap.regions[region].next;
        if (gc_heap.map.kinds[region] == REGION_YOUNG_LARGE) {
            young_promote_large(region);
            outcome->promoted_bytes += object_bytes(large_object(region));
        } else {
            nursery_note_all_starts(region);
            outcome->promoted_bytes += promote_region(region, false);
        }
    }
    cards_forget_young();
}

YoungOutcome young_collect(const YoungPlan *plan)
{
    YoungOutcome outcome = {.new_bytes = nursery_small_bytes()};
    outcome.new_large_bytes = gc_heap.young_bytes - MIN(gc_heap.young_bytes, outcome.new_bytes);
    if (plan->in_place)
        promote_in_place(&outcome);
    else
        collect_by_copying(plan, &outcome);
    gc_heap.young_bytes = 0;
    gc_heap.survivor_bytes = outcome.kept_bytes;
    gc_heap.old_bytes += outcome.promoted_bytes;
    record_phase(PHASE_SWEEP);
    return outcome;
}
