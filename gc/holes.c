#include "gc/holes.h"

#include "gc/regions.h"

enum {
    /* Smaller gaps are not used, since filling them would scatter objects that belong together. They join a larger hole
     * when a neighbour dies. */
    SMALLEST_HOLE_SHIFT = 7,
    SMALLEST_HOLE_BYTES = 1 << SMALLEST_HOLE_SHIFT,
    BIN_STEP_SHIFT = 2, /* four bins for each power of two */
    BIN_COUNT = ((REGION_SHIFT - SMALLEST_HOLE_SHIFT) << BIN_STEP_SHIFT) + 1,
};

typedef struct Hole {
    struct Hole *next;
    size_t size_bytes;
} Hole;

typedef struct {
    uint64_t filled_bins; /* a bit for each that is not empty */
    size_t total_bytes;   /* any thread may read it */
    Hole *bins[BIN_COUNT];
} HoleSet;

static HoleSet old_holes, pinned_holes;

static HoleSet *holes_of(RegionKind kind)
{
    return kind == REGION_PINNED ? &pinned_holes : &old_holes;
}

static uint32_t bin_of(size_t size_bytes)
{
    uint32_t power = 31 - __builtin_clz((uint32_t)size_bytes);
    uint32_t step = (uint32_t)(size_bytes >> (power - BIN_STEP_SHIFT)) - (1 << BIN_STEP_SHIFT);
    return ((power - SMALLEST_HOLE_SHIFT) << BIN_STEP_SHIFT) + step;
}

static void add_hole(HoleSet *set, uint8_t *start, size_t size_bytes)
{
    if (size_bytes < SMALLEST_HOLE_BYTES)
        return;
    uint32_t bin = bin_of(size_bytes);
    *(Hole *)start = (Hole){set->bins[bin], size_bytes};
    set->bins[bin] = (Hole *)start;
    set->filled_bins |= (uint64_t)1 << bin;
    STORE_RELAXED(set->total_bytes, set->total_bytes + size_bytes);
}

static Hole *pop_hole(HoleSet *set, uint32_t bin)
{
    Hole *hole = set->bins[bin];
    set->bins[bin] = hole->next;
    STORE_RELAXED(set->total_bytes, set->total_bytes - hole->size_bytes);
    if (hole->next)
        __builtin_prefetch(hole->next, 1);
    else
        set->filled_bins &= ~((uint64_t)1 << bin);
    return hole;
}

Extent holes_take(RegionKind kind, size_t size_bytes)
{
    DEBUG_ASSERT(heap_is_owned());
    HoleSet *set = holes_of(kind);
    /* Every hole of this bin, and of those after it, is large enough. */
    uint32_t first = size_bytes <= SMALLEST_HOLE_BYTES ? 0 : bin_of(size_bytes - 1) + 1;
    for (;;) {
        /* The bin before may hold a hole of exactly this size, which a dead object of the same type left. */
        bool exact = first > 0 && set->bins[first - 1] && set->bins[first - 1]->size_bytes >= size_bytes;
        uint64_t bins = set->filled_bins >> first;
        if (!exact && !bins)
            return (Extent){0};
        Hole *hole = pop_hole(set, exact ? first - 1 : first + __builtin_ctzll(bins));
        if (kind_of(hole) == REGION_SPARSE)
            continue;
        gc_heap.regions[region_of(hole)].filled_bytes += hole->size_bytes;
        return (Extent){(uint8_t *)hole, (uint8_t *)hole + hole->size_bytes};
    }
}

Extent holes_take_or_grow(RegionKind kind, size_t size_bytes)
{
    Extent hole = holes_take(kind, size_bytes);
    if (hole.start)
        return hole;
    uint32_t region = region_take(kind);
    if (region == NO_REGION)
        return hole;
    gc_heap.regions[region].filled_bytes = REGION_BYTES;
    regions_note_written(region_start(region), REGION_BYTES);
    return (Extent){region_start(region), region_start(region + 1)};
}

void holes_return(Extent rest)
{
    size_t size = extent_bytes(rest);
    if (size == 0)
        return;
    gc_heap.regions[region_of(rest.start)].filled_bytes -= size;
    add_hole(holes_of(kind_of(rest.start)), rest.start, size);
}

void holes_reset(void)
{
    old_holes = pinned_holes = (HoleSet){0};
}

size_t holes_bytes(RegionKind kind)
{
    return LOAD_RELAXED(holes_of(kind)->total_bytes);
}

/* The first granule from `granule` on whose mark is `wanted`, or the region's count of them. */
static size_t find_granule(const uint64_t *marks, size_t granule, bool wanted)
{
    uint64_t flip = wanted ? 0 : UINT64_MAX, ignored = ((uint64_t)1 << granule % CARD_GRANULES) - 1;
    for (size_t card = granule / CARD_GRANULES; card < REGION_CARDS; card++, ignored = 0) {
        uint64_t bits = (marks[card] ^ flip) & ~ignored;
        if (bits)
            return card * CARD_GRANULES + __builtin_ctzll(bits);
    }
    return REGION_BYTES / GRANULE_BYTES;
}

bool sweep_region(uint32_t region, bool keeps_marks)
{
    DEBUG_ASSERT(lock_is_held(RANK_COLLECTOR_TURN));
    uint64_t *starts = &gc_heap.map.starts[region_first_card(region)];
    const uint64_t *marks = &gc_heap.map.marks[region_first_card(region)];
    gc_heap.regions[region].unswept = false;
    if (find_granule(marks, 0, true) == REGION_BYTES / GRANULE_BYTES)
        return false;

    for (size_t card = 0; card < REGION_CARDS; card++)
        starts[card] &= marks[card];

    HoleSet *set = holes_of(gc_heap.map.kinds[region]);
    size_t free_bytes = 0;
    for (size_t first, end = 0; (first = find_granule(marks, end, false)) < REGION_BYTES / GRANULE_BYTES;) {
        end = find_granule(marks, first, true);
        uint8_t *start = region_start(region) + first * GRANULE_BYTES;
        size_t size = (end - first) * GRANULE_BYTES;
        if (gc_heap.stress)
            memset(start, POISON_BYTE, size);
        add_hole(set, start, size);
        free_bytes += size;
    }
    gc_heap.regions[region].filled_bytes = (uint32_t)(REGION_BYTES - free_bytes);
    if (!keeps_marks)
        bitmap_clear_region(gc_heap.map.marks, region);
    return true;
}

void sweep_immovable(void)
{
    for (uint32_t region = 0; region < gc_heap.region_count; region++) {
        RegionKind kind = gc_heap.map.kinds[region];
        if (kind == REGION_LARGE && is_marked(large_object(region)))
            gc_heap.map.marks[region_first_card(region)] = 0;
        else if (kind == REGION_LARGE || (kind == REGION_PINNED && !sweep_region(region, false)))
            region_free(region);
    }
}
