/* gc/promotion.h - room in old regions for the objects that a pause evacuates. Each worker has a Promotion of its own.
 *
 * The caller has had regions_make_ready promise enough regions, so this never fails. While a cycle marks, what is put
 * here becomes grey: it is marked, and its cards tell the marker to visit it. */
#pragma once

#include "gc/holes.h"

enum { SPARE_HOLES = 16 };

typedef struct {
    uint8_t *next, *end;
    uint8_t *start;     /* of the hole in use */
    uint8_t grey_cards; /* the bits for the cards of what is marked; 0 to mark nothing */
    bool shared;        /* other workers are promoting too */
    size_t total_bytes; /* complete after promotion_finish */

    /* For a worker among several. It takes a few holes each time that it has the lock. And it collects the starts of
     * one card, because setting them needs an atomic operation, and must wait until those objects have been copied. */
    uint32_t spare_count;
    Extent spares[SPARE_HOLES];
    uint64_t *starts_word, starts;
} Promotion;

uint8_t *promotion_allocate_slowly(Promotion *promotion, size_t size_bytes);
void promotion_finish(Promotion *promotion);

static inline void promotion_publish_starts(Promotion *promotion)
{
    if (promotion->starts)
        __atomic_fetch_or(promotion->starts_word, promotion->starts, __ATOMIC_RELEASE);
    promotion->starts = 0;
}

/* Notes the object's start as well. `shared` is the promotion's, as a constant. */
static ALWAYS_INLINE uint8_t *promotion_allocate(Promotion *promotion, const HeapMap *map, size_t size_bytes,
                                                 bool shared)
{
    uint8_t *place = promotion->next;
    if (LIKELY(size_bytes <= (size_t)(promotion->end - place)))
        promotion->next += size_bytes;
    else
        place = promotion_allocate_slowly(promotion, size_bytes);

    uintptr_t offset = (uintptr_t)(place - map->base);
    if (!shared) {
        bitmap_set(map->starts, offset);
        return place;
    }
    if (promotion->starts_word != &map->starts[offset >> GC_CARD_SHIFT]) {
        promotion_publish_starts(promotion);
        promotion->starts_word = &map->starts[offset >> GC_CARD_SHIFT];
    }
    promotion->starts |= granule_bit(offset);
    return place;
}
