/* gc/heap.h - the heap's geometry and side tables, shared by the collector's modules.
 *
 * The heap is one reservation, cut into regions. Objects are born in young regions, stay in such regions for a few
 * collections, and are then promoted to old ones. Nothing but objects is written in the heap, apart from the links of
 * holes; all else is in tables that have one entry for each card of 64 granules.
 *
 * Invariants, which gc/verify.c checks:
 * - An object fills whole granules. A biased one (see gc_bias_bytes) begins its first with BIAS_FILLER, and its address
 *   is that of the next word. Both bitmaps therefore take an object's address as they take its granule's.
 * - In an old region, `starts` has a bit for the first granule of each object, and every reference in those objects is
 *   valid. In a region that is still `unswept`, this holds only for the objects that are also marked.
 * - `marks` is clear, except from the start of marking until the region's sweep. An object that has been reached has
 *   the bit of its first granule; once scanned, a small one has the bits of all its granules.
 *
 * Threads: a pause owns everything. Between pauses, the collector's thread owns `marks` and the old holes, and `lock`
 *   guards the regions, the nursery, the pinned holes and the list of mutators. */
#pragma once

#include "gc/control.h"
#include "vm/base/lock.h"

/* At the lower levels of optimization, gcc cannot inline a visitor that is passed by pointer. */
#if CLIVM_DEBUG
#define ALWAYS_INLINE inline
#else
#define ALWAYS_INLINE inline __attribute__((always_inline))
#endif

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    GRANULE_SHIFT = 3,
    GRANULE_BYTES = 1 << GRANULE_SHIFT,
    CARD_BYTES = 1 << GC_CARD_SHIFT,
    CARD_GRANULES = CARD_BYTES / GRANULE_BYTES,
    REGION_SHIFT = 18,
    REGION_BYTES = 1 << REGION_SHIFT,
    REGION_CARDS = REGION_BYTES / CARD_BYTES,
    GROUP_CARDS = 1 << GC_SUMMARY_SHIFT,
    REGION_GROUPS = REGION_CARDS / GROUP_CARDS,
    ROOT_CARDS = GC_ROOT_WINDOW_BYTES / CARD_BYTES,
    LARGE_OBJECT_BYTES = GC_LARGE_OBJECT_BYTES,
    PREFETCH_DEPTH = 16,                         /* fetches that a walk of the heap keeps under way */
    POISON_BYTE = 0xDB,                          /* fills the place that an object has left, under stress */
    BIAS_BYTES = sizeof(Object) % GRANULE_BYTES, /* 0 on a 64-bit target, which therefore has no biased objects */
    BIAS_FILLER = 2,                             /* neither a type, nor a forwarding address, nor unused memory */
};

_Static_assert(CARD_GRANULES == 64, "a card is one word of a bitmap");

#define NO_REGION UINT32_MAX

/* A large object has a run of regions to itself: a head, then tails. Only a head is ever named by a reference. */
typedef enum {
    REGION_FREE,
    REGION_OLD,
    REGION_SPARSE,       /* old, and to be emptied by the background cycle under way */
    REGION_PINNED,       /* old, with the objects that never move */
    REGION_GENERATION_1, /* during a full collection: young objects, which it marks like old ones but does not move */
    REGION_LARGE,
    REGION_LARGE_TAIL,
    REGION_RESERVED,       /* a large object's, while its thread zeroes it */
    REGION_SURVIVORS,      /* during a young collection: takes the copies that stay young */
    REGION_SURVIVOR_LARGE, /* likewise: has been reached, and stays young */
    REGION_YOUNG,
    REGION_YOUNG_WITH_PINS, /* during a young collection: its pinned objects are marked */
    REGION_YOUNG_LARGE,
    REGION_YOUNG_LARGE_TAIL,
} RegionKind;

/* The objects that start in one card of a young region have all survived the same number of collections. */
enum {
    AGE_NEW = 0,
    AGE_MAX = 8,
    AGE_SAMPLED, /* kept young for as long as the policy wants to see when they die */
    AGE_OVERDUE, /* would have been promoted, had they not been pinned */
    AGE_FREE,    /* the card is not in use */

    AGE_NEVER = AGE_OVERDUE, /* as a tenuring threshold: no object reaches it by surviving */
};

typedef struct {
    uint32_t dirty_bytes;    /* from its start; the rest is zero and takes no memory */
    uint32_t charged_bytes;  /* what it counts against the limit */
    uint32_t filled_bytes;   /* small and old: in objects, as of its sweep and what came since */
    uint32_t head;           /* a large object's first region */
    uint32_t next;           /* links the young regions */
    uint32_t next_unscanned; /* large: links those that a young collection has yet to scan */
    uint32_t incoming_count; /* sparse: the references to it that marking has seen */
    uint32_t pin_weight;     /* young, with pins: see gc/pins.c */
    uint32_t new_head;       /* large, during a compaction: where it goes, or NO_REGION */
    bool unswept;
    bool has_pins;    /* during a compaction */
    bool never_moves; /* large, and allocated as pinned */
} Region;

/* What never changes once the heap is made. A hot loop keeps a copy, which no store can be taken to change. */
typedef struct {
    uint8_t *base;
    uintptr_t size_bytes;
    uint8_t *kinds; /* RegionKind, by region */
    uint8_t *cards, *ages;
    uint64_t *starts, *marks;
} HeapMap;

typedef struct {
    HeapMap map;
    Region *regions;
    uint8_t *summary;                       /* by group of cards: see gc/cards.h */
    uint32_t *pause_groups, *marker_groups; /* room for lists of them */
    uintptr_t *forwarding;                  /* by card, during a compaction */
    _Atomic uint32_t region_count;          /* that can be used without asking the system; only grows */
    Lock lock;
    GcMutator *mutators;
    bool stress;
    bool marking;          /* a background cycle is; changes only in a pause */
    uint8_t survivor_card; /* CARD_SURVIVOR_EVEN or CARD_SURVIVOR_ODD */

    /* The atomic ones are also read without the lock, to decide when to collect. */
    _Atomic size_t charged_bytes, resident_bytes; /* the sums over all regions */
    size_t large_bytes, pinned_bytes;             /* the parts of the first that those two kinds have */
    _Atomic size_t young_bytes;                   /* handed to threads since the last pause */
    _Atomic size_t survivor_bytes;                /* in the young objects that the last pause left */
    _Atomic size_t old_bytes;                     /* in old objects that have not been found dead */
    uint64_t detached_allocated_bytes;            /* by threads that have ended */
} Heap;

extern Heap gc_heap;

/* For DEBUG_ASSERT: whether the caller has the heap's lock, runs a pause, or has the lock of a pause's workers. */
static inline bool heap_is_owned(void)
{
    return lock_is_held(RANK_HEAP) || lock_is_held(RANK_WORLD) || lock_is_held(RANK_WORKER_HEAP);
}

typedef struct {
    uint8_t *start, *end;
} Extent;

static inline size_t extent_bytes(Extent extent)
{
    return (size_t)(extent.end - extent.start);
}

static inline bool kind_is_young(uint8_t kind)
{
    return kind >= REGION_SURVIVORS;
}

static inline bool kind_is_old(uint8_t kind)
{
    return kind != REGION_FREE && kind < REGION_RESERVED;
}

static inline bool kind_is_tail(uint8_t kind)
{
    return kind == REGION_LARGE_TAIL || kind == REGION_YOUNG_LARGE_TAIL;
}

/* At least `size_bytes` for an address outside the heap, such as null. */
static inline uintptr_t heap_offset(const void *address)
{
    return (uintptr_t)address - (uintptr_t)gc_heap.map.base;
}

static inline uint32_t region_of(const void *address)
{
    return (uint32_t)(heap_offset(address) >> REGION_SHIFT);
}

static inline uint8_t *region_start(uint32_t region)
{
    return gc_heap.map.base + ((uintptr_t)region << REGION_SHIFT);
}

static inline size_t region_first_card(uint32_t region)
{
    return (size_t)region * REGION_CARDS;
}

/* For an object or null. REGION_FREE outside the heap. */
static inline RegionKind kind_of(const void *address)
{
    uintptr_t offset = heap_offset(address);
    return offset < gc_heap.map.size_bytes ? LOAD_RELAXED(gc_heap.map.kinds[offset >> REGION_SHIFT]) : REGION_FREE;
}

static inline bool is_young(const Object *object)
{
    return kind_is_young(kind_of(object));
}

static inline size_t card_of(const void *address)
{
    return heap_offset(address) >> GC_CARD_SHIFT;
}

static inline uint8_t *card_start(size_t card)
{
    return gc_heap.map.base + (card << GC_CARD_SHIFT);
}

/* The object that begins in a granule. */
static inline Object *object_at(const uint8_t *granule)
{
    return (Object *)(granule + (BIAS_BYTES != 0 && *(const uint32_t *)granule == BIAS_FILLER ? BIAS_BYTES : 0));
}

/* From its address alone, so the object may have been overwritten. */
static inline size_t object_bias(const Object *object)
{
    return (uintptr_t)object & BIAS_BYTES;
}

/* Its first granule. */
static inline uint8_t *object_start(const Object *object)
{
    return (uint8_t *)object - object_bias(object);
}

static inline Object *large_object(uint32_t head)
{
    return object_at(region_start(head));
}

/* The granule at the lowest of a card's `bits`. */
static inline uint8_t *card_first_granule(size_t card, uint64_t bits)
{
    return card_start(card) + __builtin_ctzll(bits) * GRANULE_BYTES;
}

static inline Object *card_first_object(size_t card, uint64_t bits)
{
    return object_at(card_first_granule(card, bits));
}

/* Each object that starts in a region of small objects, by the bits of `starts`, an expression in `card_`. */
#define FOR_EACH_START_(object, region, starts)                                                        \
    for (size_t card_ = region_first_card(region), end_ = card_ + REGION_CARDS; card_ < end_; card_++) \
        for (uint64_t bits_ = (starts); bits_; bits_ &= bits_ - 1)                                     \
            for (Object *object = card_first_object(card_, bits_); object; object = NULL)

#define FOR_EACH_OBJECT(object, region) FOR_EACH_START_(object, region, gc_heap.map.starts[card_])
#define FOR_EACH_MARKED_OBJECT(object, region) \
    FOR_EACH_START_(object, region, gc_heap.map.starts[card_] & gc_heap.map.marks[card_])

/* ---- The two bitmaps, by offset in the heap ---- */

static inline uint64_t granule_bit(uintptr_t offset)
{
    return (uint64_t)1 << (offset >> GRANULE_SHIFT & (CARD_GRANULES - 1));
}

static inline bool bitmap_test(const uint64_t *bitmap, uintptr_t offset)
{
    return bitmap[offset >> GC_CARD_SHIFT] & granule_bit(offset);
}

static inline void bitmap_set(uint64_t *bitmap, uintptr_t offset)
{
    bitmap[offset >> GC_CARD_SHIFT] |= granule_bit(offset);
}

/* `size_bytes` is not 0. */
static inline void bitmap_set_range(uint64_t *bitmap, uintptr_t offset, size_t size_bytes)
{
    uintptr_t last_offset = offset + size_bytes - GRANULE_BYTES;
    uint64_t *word = &bitmap[offset >> GC_CARD_SHIFT], *last = &bitmap[last_offset >> GC_CARD_SHIFT];
    uint64_t bits = -granule_bit(offset);
    for (; word < last; bits = UINT64_MAX)
        *word++ |= bits;
    *word |= bits & (granule_bit(last_offset) * 2 - 1);
}

/* The same, where another worker may be setting bits for the objects on either side. */
static inline void bitmap_set_range_atomically(uint64_t *bitmap, uintptr_t offset, size_t size_bytes)
{
    uintptr_t last_offset = offset + size_bytes - GRANULE_BYTES;
    uint64_t *word = &bitmap[offset >> GC_CARD_SHIFT], *last = &bitmap[last_offset >> GC_CARD_SHIFT];
    uint64_t bits = -granule_bit(offset);
    for (; word < last; bits = UINT64_MAX)
        __atomic_fetch_or(word++, bits, __ATOMIC_RELAXED);
    __atomic_fetch_or(word, bits & (granule_bit(last_offset) * 2 - 1), __ATOMIC_RELAXED);
}

static inline void bitmap_clear_region(uint64_t *bitmap, uint32_t region)
{
    memset(&bitmap[region_first_card(region)], 0, REGION_CARDS * sizeof(*bitmap));
}

/* The builtin is a call where the target's baseline has no instruction for it; compilers know this form as well. */
static inline uint32_t count_bits(uint64_t bits)
{
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (uint32_t)(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

static inline bool is_marked(const Object *object)
{
    return bitmap_test(gc_heap.map.marks, heap_offset(object));
}

/* The last object to start at or before `address` in its region of small objects, by `starts`; NULL if none does. */
static inline Object *start_at_or_before(const void *address)
{
    size_t card = card_of(address);
    uint64_t bits = LOAD_CONSUME(gc_heap.map.starts[card]) & (granule_bit(heap_offset(address)) * 2 - 1);
    while (!bits) {
        if (card % REGION_CARDS == 0)
            return NULL;
        bits = LOAD_CONSUME(gc_heap.map.starts[--card]);
    }
    return object_at(card_start(card) + (CARD_GRANULES - 1 - __builtin_clzll(bits)) * GRANULE_BYTES);
}
