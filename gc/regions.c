#include "gc/regions.h"

#include <sys/mman.h>

#include "gc/budget.h"
#include "gc/cards.h"
#include "gc/hooks.h"
#include "gc/limits.h"
#include "gc/record.h"

enum {
    HUGE_PAGE_BYTES = 2 * MIB,
    TABLE_ALIGNMENT = 64 * KIB, /* the largest page size of any target */
    GROWTH_REGIONS = 32,
    /* Huge pages spare a large heap many faults and TLB misses. A small one would only pay for them in memory. */
    FIRST_HUGE_REGION = 32 * MIB / REGION_BYTES,
    /* A smaller array may be a buffer of which little is used, and writing its header would fill a whole huge page. */
    HUGE_OBJECT_BYTES = 16 * HUGE_PAGE_BYTES,
    /* Under stress, regions are handed out in rotation, so that poison stays in place for a while. */
    STRESS_ROTATION = 24,
};

Heap gc_heap = {.lock = LOCK_INIT(RANK_HEAP)};

static struct {
    uint32_t total;       /* that the reservation has room for */
    uint32_t lowest_free; /* no region below it is free */
    uint32_t taken_count;
    uint32_t rotation;
    size_t free_dirty_bytes;
} pool;

/* The heap itself and its side tables, each with so many bytes for a region. */
static const struct Part {
    void *start; /* the variable that holds its address */
    size_t region_bytes;
    size_t small_page_bytes; /* beyond these it gets huge pages; but see choose_page_size for the heap's */
    size_t prefix_bytes;     /* for the root cards, which have negative numbers */
} parts[] = {
    {&gc_heap.map.base, REGION_BYTES, SIZE_MAX, 0},
    {&gc_heap.map.starts, REGION_CARDS * sizeof(uint64_t), HUGE_PAGE_BYTES, 0},
    {&gc_heap.map.marks, REGION_CARDS * sizeof(uint64_t), HUGE_PAGE_BYTES, 0},
    {&gc_heap.forwarding, REGION_CARDS * sizeof(uintptr_t), HUGE_PAGE_BYTES, 0},
    {&gc_heap.map.cards, REGION_CARDS, SIZE_MAX, TABLE_ALIGNMENT},
    {&gc_heap.map.ages, REGION_CARDS, SIZE_MAX, 0},
    {&gc_heap.summary, REGION_GROUPS, SIZE_MAX, TABLE_ALIGNMENT},
    {&gc_heap.pause_groups, REGION_GROUPS * sizeof(uint32_t), SIZE_MAX, 0},
    {&gc_heap.marker_groups, REGION_GROUPS * sizeof(uint32_t), SIZE_MAX, 0},
    {&gc_heap.regions, sizeof(Region), SIZE_MAX, 0},
    {&gc_heap.map.kinds, 1, SIZE_MAX, 0},
};

static uint8_t *part_at(const struct Part *part, uint32_t region)
{
    return *(uint8_t **)part->start + region * part->region_bytes;
}

static size_t part_bytes(const struct Part *part, uint32_t region_count)
{
    size_t size = region_count * part->region_bytes;
    return align_up(size, size > part->small_page_bytes ? HUGE_PAGE_BYTES : TABLE_ALIGNMENT);
}

static bool map_parts(uint32_t region_count)
{
    size_t size = HUGE_PAGE_BYTES;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        size += parts[i].prefix_bytes + part_bytes(&parts[i], region_count);
    void *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;

    uint8_t *next = (uint8_t *)align_up((uintptr_t)memory, HUGE_PAGE_BYTES);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *(uint8_t **)parts[i].start = next += parts[i].prefix_bytes;
        next += part_bytes(&parts[i], region_count);
    }
    gc_heap.map.size_bytes = (uintptr_t)region_count * REGION_BYTES;
    pool.total = region_count;
    return true;
}

static bool commit_parts(uint32_t region_count)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t had = part_bytes(&parts[i], gc_heap.region_count), wanted = part_bytes(&parts[i], region_count);
        uint8_t *start = part_at(&parts[i], 0);
        uint8_t *from = had > 0 ? start + had : start - parts[i].prefix_bytes;
        if (wanted > had && mprotect(from, (size_t)(start + wanted - from), PROT_READ | PROT_WRITE) != 0)
            return false;
        size_t first_huge = MAX(had, parts[i].small_page_bytes);
        if (wanted > first_huge)
            madvise(start + first_huge, wanted - first_huge, MADV_HUGEPAGE);
    }
    return true;
}

/* Makes at least `region_count` regions usable. Memory is committed in steps, which keeps it in few mappings. */
static bool grow_to(size_t region_count)
{
    uint32_t had = gc_heap.region_count;
    if (region_count <= had)
        return true;
    if (region_count > pool.total)
        return false;
    uint32_t count = (uint32_t)MIN(align_up(MAX(region_count, had + had / 8), GROWTH_REGIONS), pool.total);
    if (!commit_parts(count) && !commit_parts(count = (uint32_t)region_count))
        return false;

    if (had > 0)
        budget_read_limits();
    gc_heap.region_count = count;
    return true;
}

/* Thread stacks, libraries, assemblies and code need address space too, and take most of it when there is little. */
static uint64_t spare_address_space(void)
{
    enum { OTHERS_BYTES = 192 * MIB };
    uint64_t left = MIN(limits_address_space_left_bytes(), (uint64_t)UINTPTR_MAX / 2);
    return left - MIN(left / 4 * 3, OTHERS_BYTES + left / 4);
}

bool regions_reserve(uint64_t wanted_bytes)
{
    enum { FEWEST_REGIONS = HUGE_PAGE_BYTES / REGION_BYTES }; /* a multiple of them keeps the tables aligned */
    uint64_t count = MIN(MIN(wanted_bytes, spare_address_space()) / REGION_BYTES, NO_REGION / REGION_GROUPS);
    for (count = MAX(count, FEWEST_REGIONS); count >= FEWEST_REGIONS; count /= 2)
        if (map_parts((uint32_t)(count - count % FEWEST_REGIONS)))
            return grow_to(1);
    return false;
}

/* ---- Taking ---- */

/* The first free region from `region` on. All those beyond the usable ones count as free. */
static uint32_t next_free(uint32_t region)
{
    uint32_t count = gc_heap.region_count;
    if (region >= count)
        return region;
    const uint8_t *found = memchr(&gc_heap.map.kinds[region], REGION_FREE, count - region);
    return found ? (uint32_t)(found - gc_heap.map.kinds) : count;
}

/* The page size is chosen for GROWTH_REGIONS at a time, when the first of them is first used. That keeps the kernel's
 * mappings few. */
static void choose_page_size(uint32_t region, bool huge)
{
    if (region >= FIRST_HUGE_REGION && region % GROWTH_REGIONS == 0 && gc_heap.regions[region].dirty_bytes == 0)
        madvise(region_start(region), (size_t)MIN(GROWTH_REGIONS, pool.total - region) * REGION_BYTES,
                huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

static void claim(uint32_t index, RegionKind kind, uint32_t charged_bytes)
{
    DEBUG_ASSERT(heap_is_owned());
    Region *region = &gc_heap.regions[index];
    *region = (Region){
        .dirty_bytes = region->dirty_bytes, .charged_bytes = charged_bytes, .head = index, .new_head = NO_REGION};
    STORE_RELAXED(gc_heap.map.kinds[index], kind); /* the collector's thread looks for old regions meanwhile */
    gc_heap.charged_bytes += charged_bytes;
    gc_heap.pinned_bytes += kind == REGION_PINNED ? charged_bytes : 0;
    pool.free_dirty_bytes -= region->dirty_bytes;
    pool.taken_count++;
}

void region_take_at(uint32_t region, RegionKind kind)
{
    choose_page_size(region, true);
    claim(region, kind, REGION_BYTES);
}

uint32_t region_take(RegionKind kind)
{
    uint32_t region = pool.lowest_free = next_free(pool.lowest_free);
    if (gc_heap.stress) {
        uint32_t later = next_free(region + pool.rotation++ % STRESS_ROTATION);
        region = later < gc_heap.region_count ? later : region;
    }
    if (!grow_to((size_t)region + 1))
        return NO_REGION;
    region_take_at(region, kind);
    return region;
}

bool regions_make_ready(size_t count)
{
    DEBUG_ASSERT(heap_is_owned());
    return grow_to(pool.taken_count + count);
}

uint32_t regions_find_run(size_t length)
{
    uint32_t head = next_free(pool.lowest_free);
    for (uint32_t region = head; region - head < length && region < gc_heap.region_count;)
        if (gc_heap.map.kinds[region++] != REGION_FREE)
            head = region = next_free(region);
    return grow_to(head + length) ? head : NO_REGION;
}

void regions_take_run(uint32_t head, size_t size_bytes)
{
    size_t left = align_up(size_bytes, os_page_size());
    gc_heap.large_bytes += left;
    for (uint32_t region = head; left > 0; left -= gc_heap.regions[region++].charged_bytes) {
        choose_page_size(region, size_bytes >= HUGE_OBJECT_BYTES);
        claim(region, region == head ? REGION_RESERVED : REGION_YOUNG_LARGE_TAIL, (uint32_t)MIN(left, REGION_BYTES));
        gc_heap.regions[region].head = head;
    }
}

static void set_dirty_bytes(uint32_t index, uint32_t dirty_bytes)
{
    DEBUG_ASSERT(heap_is_owned());
    Region *region = &gc_heap.regions[index];
    size_t change = (size_t)dirty_bytes - region->dirty_bytes; /* wraps if it is less */
    gc_heap.resident_bytes += change;
    pool.free_dirty_bytes += gc_heap.map.kinds[index] == REGION_FREE ? change : 0;
    region->dirty_bytes = dirty_bytes;
}

size_t regions_note_written(const uint8_t *start, size_t size_bytes)
{
    const uint8_t *end = start + size_bytes, *dirty_end = start;
    for (uint32_t region = region_of(start); region_start(region) < end; region++) {
        uint32_t dirty = gc_heap.regions[region].dirty_bytes;
        uint32_t written = (uint32_t)MIN((size_t)(end - region_start(region)), REGION_BYTES);
        if (dirty > 0)
            dirty_end = MAX(dirty_end, region_start(region) + MIN(dirty, written));
        if (written > dirty)
            set_dirty_bytes(region, written);
    }
    gc_totals.peak_resident_bytes = MAX(gc_totals.peak_resident_bytes, gc_heap.resident_bytes);
    return (size_t)(dirty_end - start);
}

/* Prefaults a free region and its side tables. No contents change, so another thread may take the region meanwhile.
 * Linux before 5.14 refuses, and the pages then fault in as usual. */
static void populate(uint32_t region)
{
    enum { POPULATE_WRITE = 23 };
    gc_hook_begin_blocking();
    for (const struct Part *part = parts; part < parts + COUNT_OF(parts); part++) {
        uintptr_t start = (uintptr_t)part_at(part, region) & -os_page_size();
        if (part->region_bytes >= REGION_CARDS && part->start != &gc_heap.forwarding)
            madvise((void *)start, (uintptr_t)part_at(part, region + 1) - start, POPULATE_WRITE);
    }
    gc_hook_end_blocking();
}

void regions_populate(size_t count)
{
    for (uint32_t region = 0; count > 0; count--, region++) {
        lock_acquire(&gc_heap.lock);
        region = next_free(MAX(region, pool.lowest_free));
        bool is_wanted = gc_heap.resident_bytes + REGION_BYTES < gc_heap_limit_bytes() / 8 * 7 &&
                         grow_to((size_t)region + 1) && gc_heap.regions[region].dirty_bytes < REGION_BYTES;
        if (is_wanted) {
            choose_page_size(region, true);
            regions_note_written(region_start(region), REGION_BYTES);
        }
        lock_release(&gc_heap.lock);
        if (is_wanted)
            populate(region);
    }
}

uint32_t regions_run_length(uint32_t head)
{
    uint32_t end = head + 1;
    while (end < gc_heap.region_count && kind_is_tail(gc_heap.map.kinds[end]))
        end++;
    return end - head;
}

/* ---- Freeing and giving back ---- */

/* Gives back the whole pages between two addresses. False if the system keeps them, as it does when they are locked. */
static bool discard(uint8_t *from, uint8_t *to)
{
    uintptr_t page = os_page_size(), start = align_up((uintptr_t)from, page), end = (uintptr_t)to & -page;
    return start >= end || madvise((void *)start, end - start, MADV_DONTNEED) == 0;
}

static void note_given_back(uint32_t region, uint32_t dirty_bytes)
{
    gc_totals.given_back_bytes += gc_heap.regions[region].dirty_bytes - dirty_bytes;
    set_dirty_bytes(region, dirty_bytes);
}

void regions_promote_large(uint32_t head)
{
    enum { WORTH_A_CALL_BYTES = 32 * KIB };
    uint32_t last = head + regions_run_length(head) - 1;
    for (uint32_t index = head; index <= last; index++) /* other workers read these without a lock */
        STORE_RELAXED(gc_heap.map.kinds[index], index == head ? REGION_LARGE : REGION_LARGE_TAIL);

    Region *region = &gc_heap.regions[last];
    if (region->dirty_bytes >= region->charged_bytes + WORTH_A_CALL_BYTES &&
        discard(region_start(last) + region->charged_bytes, region_start(last + 1)))
        note_given_back(last, region->charged_bytes);
}

static void clear_tables(uint32_t region, bool is_large)
{
    cards_fill_region(region, 0);
    if (is_large) {
        if (!kind_is_tail(gc_heap.map.kinds[region]))
            gc_heap.map.marks[region_first_card(region)] = 0;
        return;
    }
    bitmap_clear_region(gc_heap.map.starts, region);
    if (gc_heap.map.kinds[region] != REGION_YOUNG)
        bitmap_clear_region(gc_heap.map.marks, region);
}

/* Of a young region, only the cards in use: a pause under stress has few objects to deal with. */
static void poison(uint32_t region)
{
    if (gc_heap.map.kinds[region] != REGION_YOUNG) {
        memset(region_start(region), POISON_BYTE, gc_heap.regions[region].dirty_bytes);
        return;
    }
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++)
        if (gc_heap.map.ages[card] != AGE_FREE)
            memset(card_start(card), POISON_BYTE, CARD_BYTES);
}

void regions_release_run(uint32_t head)
{
    DEBUG_ASSERT(heap_is_owned());
    RegionKind kind = gc_heap.map.kinds[head];
    bool is_large = kind == REGION_LARGE || kind == REGION_YOUNG_LARGE || kind == REGION_RESERVED;
    for (uint32_t index = head, end = head + regions_run_length(head); index < end; index++) {
        Region *region = &gc_heap.regions[index];
        clear_tables(index, is_large);
        gc_heap.large_bytes -= is_large ? region->charged_bytes : 0;
        gc_heap.pinned_bytes -= kind == REGION_PINNED ? region->charged_bytes : 0;
        gc_heap.map.kinds[index] = REGION_FREE;
        gc_heap.charged_bytes -= region->charged_bytes;
        pool.free_dirty_bytes += region->dirty_bytes;
        pool.taken_count--;
        *region = (Region){.dirty_bytes = region->dirty_bytes};
    }
    pool.lowest_free = MIN(pool.lowest_free, head);
}

void region_free(uint32_t head)
{
    for (uint32_t region = head; gc_heap.stress && region < head + regions_run_length(head); region++)
        poison(region);
    regions_release_run(head);
}

static bool is_free_and_dirty(uint32_t region)
{
    return gc_heap.map.kinds[region] == REGION_FREE && gc_heap.regions[region].dirty_bytes > 0;
}

static bool give_back_run(uint32_t first, uint32_t end)
{
    /* The parts that have anything for each card; a free region's entries are zero or unused there. */
    for (size_t i = 0; parts[i].region_bytes >= REGION_CARDS; i++)
        if (!discard(part_at(&parts[i], first), part_at(&parts[i], end)))
            return false;
    for (uint32_t region = first; region < end; region++)
        note_given_back(region, 0);
    return true;
}

void region_give_back_contents(uint32_t region)
{
    if (discard(region_start(region), region_start(region + 1)))
        note_given_back(region, 0);
}

/* Discards what giving back a few regions at a time cannot: the pages of side tables that several regions share, and
 * the remainders of huge pages. */
static void give_back_leftovers(void)
{
    uint32_t count = gc_heap.region_count;
    for (uint32_t first = next_free(0), end; first < count; first = next_free(end)) {
        for (end = first; end < count && gc_heap.map.kinds[end] == REGION_FREE;)
            end++;
        for (const struct Part *part = parts; part->region_bytes >= REGION_CARDS; part++)
            discard(part_at(part, first),
                    end < count ? part_at(part, end) : part_at(part, 0) + part_bytes(part, count));
    }
    /* Otherwise khugepaged would in time fill each partly discarded huge page again. */
    madvise(gc_heap.map.base, (size_t)count * REGION_BYTES, MADV_NOHUGEPAGE);
}

bool regions_give_back(size_t resident_bytes, uint32_t most)
{
    size_t taken_dirty_bytes = gc_heap.resident_bytes - pool.free_dirty_bytes;
    size_t kept_bytes = resident_bytes - MIN(resident_bytes, taken_dirty_bytes);
    uint32_t end = gc_heap.region_count;
    while (pool.free_dirty_bytes > kept_bytes && most > 0) {
        while (!is_free_and_dirty(end - 1))
            end--;
        uint32_t first = end;
        for (size_t left = pool.free_dirty_bytes; left > kept_bytes && most > 0 && is_free_and_dirty(first - 1); most--)
            left -= gc_heap.regions[--first].dirty_bytes;
        if (!give_back_run(first, end))
            return true;
        end = first;
    }
    if (resident_bytes == 0 && pool.free_dirty_bytes == 0)
        give_back_leftovers();
    return pool.free_dirty_bytes <= kept_bytes;
}

void regions_give_back_forwarding(void)
{
    discard((uint8_t *)gc_heap.forwarding, (uint8_t *)&gc_heap.forwarding[region_first_card(gc_heap.region_count)]);
}
