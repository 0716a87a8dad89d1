#include "gc/large.h"

#include <sys/mman.h>

#include "gc/budget.h"
#include "gc/cards.h"
#include "gc/hooks.h"
#include "gc/nursery.h"
#include "gc/regions.h"

enum {
    SMALLEST_PAGE_BYTES = 4 * KIB,
    /* From this size on, zeroing is slow enough to hold up a pause, and to be worth a system call that may spare it. */
    SLOW_TO_ZERO_BYTES = 1 * MIB,
};

/* A freed buffer's pages may never have been touched, and writing zeros would make them resident. Those that are not
 * resident may also be in swap, so they are discarded. */
static void zero_resident_pages(uint8_t *start, size_t size_bytes)
{
    enum { STEP_PAGES = 1024 };
    uint8_t resident[STEP_PAGES];
    for (size_t page = os_page_size(), count; (count = MIN(size_bytes / page, STEP_PAGES)) > 0;) {
        if (mincore(start, count * page, resident) != 0)
            break;
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && (resident[end] & 1) == (resident[first] & 1))
                end++;
            if (resident[first] & 1 || madvise(start + first * page, (end - first) * page, MADV_DONTNEED) != 0)
                memset(start + first * page, 0, (end - first) * page);
        }
        start += count * page;
        size_bytes -= count * page;
    }
    memset(start, 0, size_bytes);
}

static void zero(uint8_t *start, size_t size_bytes, size_t dirty_bytes, GcAllocFlags flags)
{
    if (flags & GC_ALLOC_UNINITIALIZED) {
        object_zero_ends(start, size_bytes);
    } else if (dirty_bytes < SLOW_TO_ZERO_BYTES) {
        memset(start, 0, dirty_bytes);
    } else {
        gc_hook_begin_blocking();
        zero_resident_pages(start, dirty_bytes);
        gc_hook_end_blocking();
    }
}

static size_t run_length(size_t size_bytes)
{
    return align_up(size_bytes, REGION_BYTES) / REGION_BYTES;
}

void *large_allocate(GcMutator *mutator, size_t size_bytes, GcAllocFlags flags)
{
    lock_acquire(&gc_heap.lock);
    uint32_t head = budget_allows(size_bytes) ? regions_find_run(run_length(size_bytes)) : NO_REGION;
    /* Growing the heap reads the container's limit again, so the budget is checked a second time. */
    if (head == NO_REGION || !budget_allows(size_bytes)) {
        lock_release(&gc_heap.lock);
        return NULL;
    }
    regions_take_run(head, size_bytes);
    size_t dirty_bytes = regions_note_written(region_start(head), size_bytes);
    budget_keep_within_limit();
    lock_release(&gc_heap.lock);

    zero(region_start(head), size_bytes, dirty_bytes, flags);

    lock_acquire(&gc_heap.lock);
    STORE_RELAXED(gc_heap.map.kinds[head], REGION_YOUNG_LARGE);
    gc_heap.map.ages[region_first_card(head)] = AGE_NEW;
    gc_heap.regions[head].never_moves = flags & GC_ALLOC_PINNED;
    nursery_add(head);
    gc_heap.young_bytes += size_bytes;
    mutator->allocated_bytes += size_bytes;
    lock_release(&gc_heap.lock);
    return region_start(head);
}

/* ---- Moving. Objects slide downwards in their order, so each new place is free by the time that it is needed. ---- */

static bool is_live_head(uint32_t region)
{
    return gc_heap.map.kinds[region] == REGION_LARGE && is_marked(large_object(region));
}

static bool may_move(uint32_t head)
{
    return !gc_heap.regions[head].has_pins && !gc_heap.regions[head].never_moves;
}

/* Whether a region will be free once the small objects have moved and the large ones have left. */
static bool will_be_vacant(uint32_t region)
{
    uint32_t head = gc_heap.regions[region].head;
    switch (gc_heap.map.kinds[region]) {
    case REGION_FREE: return true;
    case REGION_OLD: return gc_heap.regions[region].filled_bytes == 0;
    case REGION_LARGE:
    case REGION_LARGE_TAIL: return !is_live_head(head) || may_move(head);
    default: return false;
    }
}

void large_plan_moves(void)
{
    for (uint32_t head = 0, place = 0; head < gc_heap.region_count; head++) {
        if (!is_live_head(head) || !may_move(head))
            continue;
        uint32_t length = regions_run_length(head);
        for (uint32_t region = place; region < place + length; region++)
            if (!will_be_vacant(region))
                place = region + 1;
        gc_heap.regions[head].new_head = place < head ? place : NO_REGION;
        place += length;
    }
}

/* Copies into zeroed memory, and skips pages that are all zeros, which therefore do not become resident. */
static void copy_used_pages(uint8_t *to, const uint8_t *from, size_t size_bytes)
{
    for (size_t at = 0; at < size_bytes; at += SMALLEST_PAGE_BYTES)
        if (from[at] != 0 || memcmp(from + at, from + at + 1, SMALLEST_PAGE_BYTES - 1) != 0)
            memcpy(to + at, from + at, SMALLEST_PAGE_BYTES);
}

/* A region at a time, each given back at once, so that a move needs no more memory than a region. */
static void move_run(uint32_t head, uint32_t new_head, size_t size_bytes)
{
    uint32_t length = regions_run_length(head);
    for (uint32_t i = 0; i < length; i++) {
        uint32_t from = head + i, to = new_head + i;
        size_t part_bytes = gc_heap.regions[from].charged_bytes;
        region_give_back_contents(to);
        memset(region_start(to), 0, regions_note_written(region_start(to), part_bytes));
        copy_used_pages(region_start(to), region_start(from), part_bytes);
        region_give_back_contents(from);
    }
    bool has_references = object_has_references(large_object(new_head));
    regions_release_run(head);
    regions_take_run(new_head, size_bytes);
    regions_promote_large(new_head);
    if (has_references && gc_heap.survivor_bytes > 0)
        cards_set(region_start(new_head), size_bytes, gc_heap.survivor_card);
}

size_t large_move_as_planned(void)
{
    size_t moved_bytes = 0;
    for (uint32_t head = 0; head < gc_heap.region_count; head++) {
        if (gc_heap.map.kinds[head] != REGION_LARGE || gc_heap.regions[head].new_head == NO_REGION)
            continue;
        size_t size = object_bytes(large_object(head));
        move_run(head, gc_heap.regions[head].new_head, size);
        moved_bytes += size;
    }
    return moved_bytes;
}
