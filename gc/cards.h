/* gc/cards.h - the card table: one byte for each 512 of the heap, which the write barrier sets.
 *
 * The young collection and the background marker each have a bit of that byte, and clear only their own. To spare them
 * a pass over the whole table, a summary has one more byte for each group of 64 cards, with the bits of all of them.
 *
 * Invariants, with the world stopped:
 * - A card of an old object that may refer to a young one has a bit of cards_young_bits().
 * - While a cycle marks, a card that took a reference since the marker last looked at it has CARD_WATCH.
 * - A bit of an old region's card is set in its summary too, unless the marker has the group on its list.
 * - The cards of a young region of small objects are all dirty, so the barrier has nothing to do there.
 *
 * Threads: a mutator stores the reference, then dirties the card and the summary, with no safepoint between. The marker
 *   goes the other way: it clears the summary, then the cards, then reads the references, and makes all threads pass a
 *   fence between each two of these steps. */
#pragma once

#include "gc/object.h"

enum {
    CARD_YOUNG = 1,
    CARD_WATCH = 2,
    CARD_TO_SPARSE = 4, /* may refer to an object that the cycle means to move */
    CARD_PINNED = 8,    /* during a compaction: a pinned object starts here */
    /* A young collection has left a reference to a survivor here. Collections use the two in turn, so that a worker
     * which clears what the last one left cannot clear what another worker has just found. */
    CARD_SURVIVOR_EVEN = 16,
    CARD_SURVIVOR_ODD = 32,
    CARD_SURVIVOR_BOTH = CARD_SURVIVOR_EVEN | CARD_SURVIVOR_ODD,
};

_Static_assert(GC_CARD_DIRTY == (CARD_YOUNG | CARD_WATCH | CARD_TO_SPARSE), "the barrier tells every consumer");

static inline uint8_t cards_young_bits(void)
{
    return CARD_YOUNG | gc_heap.survivor_card;
}

void cards_set(const void *start, size_t size_bytes, uint8_t bits);

/* Notes that a slot of an old object refers to a young one. In a pause, on any worker. */
static inline void cards_remember(Object *const *slot)
{
    if (!(__atomic_load_n(&gc_heap.map.cards[card_of(slot)], __ATOMIC_RELAXED) & gc_heap.survivor_card))
        cards_set(slot, POINTER_SIZE, gc_heap.survivor_card);
}

/* Gives all of a region's cards one value, and clears its summary. */
void cards_fill_region(uint32_t region, uint8_t value);

/* For when no young object is left. */
void cards_forget_young(void);

/* The card for an address outside the heap. Addresses that are GC_ROOT_WINDOW_BYTES apart share one. */
static inline uint32_t root_card_of(const void *address)
{
    return heap_offset(address) % GC_ROOT_WINDOW_BYTES >> GC_CARD_SHIFT;
}

static inline uint8_t *root_cards(void)
{
    return gc_heap.map.cards - ROOT_CARDS;
}

/* ---- Finding the cards that have some bit: first their groups, then the cards of a batch of groups. ---- */

/* Lists the groups of old regions whose summary has a bit of `wanted`, and clears its `cleared`. Returns how many. */
uint32_t cards_list_groups(uint32_t *groups, uint8_t wanted, uint8_t cleared);

enum { BATCH_GROUPS = 512 };

typedef struct {
    uint32_t index; /* of a group in the batch */
    uint64_t left;  /* a bit for each of its cards that is yet to come */
} BatchPlace;

typedef struct {
    const uint32_t *groups;
    uint32_t group_count;
    uint32_t left_count;    /* of cards */
    BatchPlace next, ahead; /* the second is being prefetched */
    uint64_t found[BATCH_GROUPS];
} CardBatch;

/* Fills the batch with those cards of the groups that have a bit of `wanted`, and clears their `cleared`. */
void cards_gather(CardBatch *batch, const uint32_t *groups, uint32_t group_count, uint8_t wanted, uint8_t cleared);

/* Takes a card from a batch that has some left. */
size_t cards_next(CardBatch *batch);

/* Visits the references in a card of an old region or of a large object: of the marked objects alone if `marked_only`,
 * and always so in an unswept region, whose other objects may refer to freed memory. */
static ALWAYS_INLINE void card_visit(size_t card, bool marked_only, SlotVisitor *visit, void *context)
{
    uint8_t *from = card_start(card), *to = from + CARD_BYTES;
    uint32_t region = region_of(from);
    RegionKind kind = gc_heap.map.kinds[region];
    marked_only |= gc_heap.regions[region].unswept;

    Object *object;
    uint64_t starts = 0;
    if (kind == REGION_LARGE || kind == REGION_SURVIVOR_LARGE || kind_is_tail(kind)) {
        object = large_object(gc_heap.regions[region].head);
    } else {
        object = start_at_or_before(from);
        starts = LOAD_CONSUME(gc_heap.map.starts[card]) & (marked_only ? gc_heap.map.marks[card] : UINT64_MAX) &
                 ~(uint64_t)1;
    }
    if (object && (!marked_only || is_marked(object)))
        object_visit_part(object, from, to, visit, context);
    for (; starts; starts &= starts - 1) {
        object = card_first_object(card, starts);
        if (starts & (starts - 1))
            object_visit(object, visit, context);
        else
            object_visit_part(object, from, to, visit, context);
    }
}
