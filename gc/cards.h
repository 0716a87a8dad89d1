/* gc/cards.h - the software write watch: one byte for each 512 of the heap, which every consumer shares.
 *
 * Invariant: with the world stopped, a card of an old object that may refer to a young one has CARD_YOUNG. While a
 *   cycle marks, a card that took a reference since the marker last looked at it has CARD_WATCH. At other times,
 *   every card is clean after a pause.
 * Threads: a mutator stores the reference, then sets all bits of the card, with no safepoint between. Each consumer
 *   clears only its own. The marker clears, makes all threads pass a fence, and only then reads the references. */
#pragma once

#include "gc/object.h"

enum {
    CARD_YOUNG = 1,
    CARD_WATCH = 2,
    CARD_TO_SPARSE = 4, /* may refer to an object that the cycle means to move */
    CARD_PINNED = 8,    /* during a compaction: a pinned object starts here */
    CARD_ALL = 0xFF,
};

enum { CARD_BATCH = 8 * REGION_CARDS };

/* Works through the cards of old regions that have some bit. */
typedef struct {
    uint32_t region, end_region; /* yet to be searched */
    uint32_t next, count;        /* in `cards` */
    size_t cards[CARD_BATCH];
} CardCursor;

void cards_begin(CardCursor *cursor, uint32_t first_region, uint32_t end_region);

/* Fills the batch with the next cards that have a bit of `wanted`, and clears their `cleared`. False at the end. */
bool cards_gather(CardCursor *cursor, uint8_t wanted, uint8_t cleared);

void cards_set(const void *start, size_t size_bytes, uint8_t bits);

/* Dirty cards lie scattered, so each would otherwise wait for memory several times over. */
static inline size_t cards_next(CardCursor *cursor)
{
    enum { AHEAD = 4, LINE_BYTES = 64 };
    if (cursor->next + AHEAD < cursor->count) {
        size_t card = cursor->cards[cursor->next + AHEAD];
        __builtin_prefetch(&gc_heap.map.starts[card]);
        __builtin_prefetch(&gc_heap.map.marks[card]);
        for (int32_t offset = -LINE_BYTES; offset < CARD_BYTES; offset += LINE_BYTES)
            __builtin_prefetch((void *)((uintptr_t)card_start(card) + offset));
    }
    return cursor->cards[cursor->next++];
}

/* Visits the references in a card of an old region: of the marked objects alone if `marked_only`, and always so in
 * an unswept region, whose other objects may refer to freed memory. */
static ALWAYS_INLINE void card_visit(size_t card, bool marked_only, SlotVisitor *visit, void *context)
{
    uint8_t *from = card_start(card), *to = from + CARD_BYTES;
    uint32_t region = region_of(from);
    RegionKind kind = gc_heap.map.kinds[region];
    marked_only |= gc_heap.regions[region].unswept;

    Object *object;
    uint64_t starts = 0;
    if (kind == REGION_LARGE || kind == REGION_LARGE_TAIL) {
        object = large_object(gc_heap.regions[region].head);
    } else {
        object = start_at_or_before(from);
        starts = gc_heap.map.starts[card] & (marked_only ? gc_heap.map.marks[card] : UINT64_MAX) & ~(uint64_t)1;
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
