#include "gc/compact.h"

#include "gc/budget.h"
#include "gc/cards.h"
#include "gc/holes.h"
#include "gc/large.h"
#include "gc/mark.h"
#include "gc/nursery.h"
#include "gc/record.h"
#include "gc/regions.h"
#include "gc/roots.h"
#include "gc/unloading.h"

/* Planning sets each region's `filled_bytes` to where its last object will end after the move. */
typedef struct {
    Extent room;  /* where the next group goes */
    bool scatter; /* under stress: into new regions, so that every object moves */
} Plan;

/* Nothing below it moves. */
static uintptr_t first_moved_offset;

static bool is_movable(uint32_t region)
{
    return gc_heap.map.kinds[region] == REGION_OLD;
}

/* Leaves no young regions, holes, marks or dirty cards. */
static void prepare_regions(bool keeps_young)
{
    holes_reset();
    for (uint32_t region = nursery_take_all(); region != NO_REGION; region = gc_heap.regions[region].next) {
        if (gc_heap.map.kinds[region] == REGION_YOUNG_LARGE) {
            regions_promote_large(region);
        } else {
            nursery_note_all_starts(region);
            gc_heap.map.kinds[region] = keeps_young ? REGION_GENERATION_1 : REGION_OLD;
        }
    }
    for (uint32_t region = 0; region < gc_heap.region_count; region++) {
        if (kind_is_old(gc_heap.map.kinds[region]))
            cards_fill_region(region, 0);
        if (is_movable(region))
            gc_heap.regions[region].filled_bytes = 0;
        gc_heap.regions[region].has_pins = false;
    }
    gc_heap.young_bytes = gc_heap.survivor_bytes = 0;
}

static void pin(Object *object, UNUSED bool by_sleeping_thread)
{
    if (kind_of(object) == REGION_OLD)
        gc_heap.map.cards[card_of(object)] = CARD_PINNED;
    gc_heap.regions[region_of(object)].has_pins = true;
}

/* ---- Planning ---- */

static void open_next_region(Plan *plan)
{
    uint32_t region = plan->room.end ? region_of(plan->room.end) : 0;
    if (plan->scatter)
        region = region_take(REGION_OLD);
    while (!is_movable(region))
        region++;
    plan->room = (Extent){region_start(region), region_start(region + 1)};
}

static void note_planned(const uint8_t *end)
{
    uint32_t region = region_of(end - 1);
    gc_heap.regions[region].filled_bytes = (uint32_t)(end - region_start(region));
}

static uint32_t bytes_in(uint64_t marks)
{
    return count_bits(marks) * GRANULE_BYTES;
}

/* The marked bytes at the start of a card that belong to an object which began in an earlier card. */
static size_t carried_bytes(size_t card)
{
    uint64_t starts = gc_heap.map.starts[card] & gc_heap.map.marks[card];
    return bytes_in(gc_heap.map.marks[card] & ((starts & -starts) - 1));
}

static void plan_region(Plan *plan, uint32_t region)
{
    const uint64_t *marks = gc_heap.map.marks, *starts = gc_heap.map.starts;
    for (size_t card = region_first_card(region), end = card + REGION_CARDS; card < end; card++) {
        uint64_t live = starts[card] & marks[card];
        if (!live)
            continue;
        size_t carried = carried_bytes(card), overhang = 0;
        for (size_t next = card + 1; next < end && marks[next] & 1; next++) {
            overhang += carried_bytes(next);
            if (starts[next] & marks[next])
                break;
        }

        if (gc_heap.map.cards[card] == CARD_PINNED) {
            uint8_t *group_end = card_start(card + 1) - __builtin_clzll(marks[card]) * GRANULE_BYTES + overhang;
            note_planned(group_end);
            if (!plan->scatter)
                plan->room = (Extent){group_end, region_start(region + 1)};
            gc_heap.forwarding[card] = gc_heap.map.cards[card] = 0;
            continue;
        }
        size_t size = bytes_in(marks[card]) - carried + overhang;
        if (size > (size_t)(plan->room.end - plan->room.start))
            open_next_region(plan);
        gc_heap.forwarding[card] = (uintptr_t)plan->room.start - carried;
        uint64_t run = marks[card] >> __builtin_ctzll(live);
        bool has_gaps = run & (run + 1);
        if (has_gaps || plan->room.start != card_first_granule(card, live))
            first_moved_offset = MIN(first_moved_offset, heap_offset(card_start(card)));
        note_planned(plan->room.start += size);
    }
}

static void take_free_regions_among_movable(void)
{
    uint32_t end = gc_heap.region_count;
    while (end > 0 && !is_movable(end - 1))
        end--;
    for (uint32_t region = 0; region < end; region++)
        if (gc_heap.map.kinds[region] == REGION_FREE)
            region_take_at(region, REGION_OLD);
}

static void plan_moves(size_t live_bytes, bool makes_runs)
{
    size_t scatter_regions = live_bytes / (REGION_BYTES - LARGE_OBJECT_BYTES - CARD_BYTES) + 1;
    Plan plan = {.scatter = gc_heap.stress && !makes_runs && budget_allows(scatter_regions * REGION_BYTES) &&
                            regions_make_ready(scatter_regions)};
    if (makes_runs)
        take_free_regions_among_movable();
    first_moved_offset = UINTPTR_MAX;
    for (uint32_t region = 0; region < gc_heap.region_count; region++)
        if (is_movable(region))
            plan_region(&plan, region);
}

/* ---- Moving ---- */

static ALWAYS_INLINE bool may_move(const HeapMap *map, uintptr_t offset)
{
    return offset < map->size_bytes && offset >= first_moved_offset && map->kinds[offset >> REGION_SHIFT] == REGION_OLD;
}

static ALWAYS_INLINE Object *planned_place(const HeapMap *map, Object *object)
{
    uintptr_t offset = (uintptr_t)object - (uintptr_t)map->base, group = gc_heap.forwarding[offset >> GC_CARD_SHIFT];
    uint64_t marks_before = map->marks[offset >> GC_CARD_SHIFT] & (granule_bit(offset) - 1);
    return group ? (Object *)(group + bytes_in(marks_before) + object_bias(object)) : object;
}

static Object *survivor(Object *object)
{
    if (!mark_tracer.survivor(object))
        return NULL;
    if (kind_of(object) == REGION_LARGE)
        return large_planned_place(object);
    return may_move(&gc_heap.map, heap_offset(object)) ? planned_place(&gc_heap.map, object) : object;
}

/* A queue of slots to update, which wait while their objects' table entries are prefetched. The slots themselves have
 * already been moved. */
typedef struct {
    HeapMap map;
    uint32_t added, updated;
    Object **slots[PREFETCH_DEPTH];
} Updater;

static ALWAYS_INLINE void update_oldest(Updater *updater)
{
    Object **slot = updater->slots[updater->updated++ % PREFETCH_DEPTH];
    *slot = planned_place(&updater->map, *slot);
}

static ALWAYS_INLINE void update(void *context, Object **slot)
{
    Updater *updater = context;
    uintptr_t offset = (uintptr_t)*slot - (uintptr_t)updater->map.base;
    if (offset >= updater->map.size_bytes)
        return;
    RegionKind kind = updater->map.kinds[offset >> REGION_SHIFT];
    if (UNLIKELY(kind == REGION_LARGE))
        *slot = large_planned_place(*slot);
    if (UNLIKELY(kind == REGION_GENERATION_1))
        cards_remember(slot);
    if (!may_move(&updater->map, offset))
        return;
    __builtin_prefetch(&gc_heap.forwarding[offset >> GC_CARD_SHIFT]);
    __builtin_prefetch(&updater->map.marks[offset >> GC_CARD_SHIFT]);
    if (updater->added - updater->updated == PREFETCH_DEPTH)
        update_oldest(updater);
    updater->slots[updater->added++ % PREFETCH_DEPTH] = slot;
}

static ALWAYS_INLINE void updater_finish(Updater *updater)
{
    while (updater->updated != updater->added)
        update_oldest(updater);
}

static void update_immovable(uint32_t region)
{
    Updater updater = {.map = gc_heap.map};
    RegionKind kind = gc_heap.map.kinds[region];
    if (kind == REGION_LARGE && is_marked(large_object(region)))
        object_visit(large_object(region), update, &updater);
    else if (kind == REGION_PINNED || kind == REGION_GENERATION_1)
        FOR_EACH_MARKED_OBJECT (object, region)
            object_visit(object, update, &updater);
    updater_finish(&updater);
}

/* Slides a region's live objects to their planned places. The start bit of a moved object cannot be mistaken for one
 * still to be moved: it lies in a card that has been dealt with, or in a new region, which has no marks. */
static size_t move_region(uint32_t region)
{
    Updater updater = {.map = gc_heap.map};
    const HeapMap *map = &updater.map;
    size_t moved_bytes = 0;
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++) {
        uint64_t live = map->starts[card] & map->marks[card];
        if (!live)
            continue;
        map->starts[card] = 0;
        uint8_t *place = object_start(planned_place(map, card_first_object(card, live)));
        for (bool pinned = !gc_heap.forwarding[card]; live; live &= live - 1) {
            Object *object = card_first_object(card, live);
            size_t size = object_bytes(object);
            if (pinned) {
                place = object_start(object);
            } else if (place != object_start(object)) {
                object = object_copy(place, object, size);
                moved_bytes += size;
            }
            object_visit(object, update, &updater);
            bitmap_set(map->starts, (uintptr_t)(place - map->base));
            place += size;
        }
    }
    updater_finish(&updater);
    return moved_bytes;
}

static void forget_dead_starts(uint32_t region)
{
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++)
        gc_heap.map.starts[card] &= gc_heap.map.marks[card];
}

/* Frees a region that has been left empty, and makes holes of the room in any other. */
static void finish_region(uint32_t index)
{
    Region *region = &gc_heap.regions[index];
    if (region->filled_bytes == 0) {
        region_free(index);
        return;
    }
    regions_note_written(region_start(index), REGION_BYTES);
    uint64_t *marks = gc_heap.map.marks;
    bitmap_clear_region(marks, index);
    if (region->has_pins) {
        FOR_EACH_OBJECT (object, index)
            bitmap_set_range(marks, heap_offset(object), object_bytes(object));
    } else {
        bitmap_set_range(marks, heap_offset(region_start(index)), region->filled_bytes);
    }
    sweep_region(index, false);
}

/* Gives a region of generation 1 back to the nursery, without its dead objects. */
static void restore_young_region(uint32_t region)
{
    size_t live_bytes = 0;
    forget_dead_starts(region);
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++) {
        live_bytes += bytes_in(gc_heap.map.marks[card]);
        if (!gc_heap.map.marks[card])
            gc_heap.map.ages[card] = AGE_FREE;
    }
    if (live_bytes == 0) {
        region_free(region);
        return;
    }
    bitmap_clear_region(gc_heap.map.marks, region);
    cards_fill_region(region, GC_CARD_DIRTY);
    gc_heap.map.kinds[region] = REGION_YOUNG;
    nursery_add(region);
    gc_heap.old_bytes -= live_bytes;
    gc_heap.survivor_bytes += live_bytes;
}

static void mark_heap(bool keeps_weak)
{
    if (!keeps_weak)
        unloading_begin();
    mark_begin(keeps_weak);
    mark_roots();
    mark_tracer.drain();
    record_phase(PHASE_MARK);
    weak_process(&mark_tracer);
    gc_heap.old_bytes = mark_end();
    record_phase(PHASE_WEAK);
}

static size_t move_small_objects(bool makes_runs)
{
    size_t moved_bytes = 0;
    for (uint32_t region = 0; region < gc_heap.region_count; region++) {
        if (!is_movable(region)) {
            update_immovable(region);
            continue;
        }
        moved_bytes += move_region(region);
        /* The regions that were taken to slide into must not add to the peak. */
        if (makes_runs && gc_heap.regions[region].filled_bytes == 0)
            region_give_back_contents(region);
    }
    return moved_bytes;
}

size_t compact_heap(Compaction how)
{
    prepare_regions(how.keeps_young);
    mark_heap(how.keeps_weak);

    roots_visit_pinned(pin);
    for (uint32_t region = 0; region < gc_heap.region_count; region++)
        if (is_movable(region))
            forget_dead_starts(region);
    plan_moves(gc_heap.old_bytes, how.makes_runs);
    if (how.moves_large)
        large_plan_moves();
    size_t moved_bytes = move_small_objects(how.makes_runs);
    roots_update(survivor);
    record_phase(PHASE_COMPACT);

    for (uint32_t region = 0; region < gc_heap.region_count; region++) {
        if (is_movable(region))
            finish_region(region);
        else if (gc_heap.map.kinds[region] == REGION_GENERATION_1)
            restore_young_region(region);
    }
    sweep_immovable();
    record_phase(PHASE_SWEEP);
    moved_bytes += large_move_as_planned();
    record_phase(PHASE_COMPACT);
    unloading_end();
    return moved_bytes;
}
