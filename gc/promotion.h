/* gc/promotion.h - room in old regions for the objects that a pause evacuates.
 *
 * The caller has had regions_make_ready promise enough regions, so this never fails. While a cycle marks, what is put
 * here becomes grey: it is marked, and its cards tell the marker to visit it. */
#pragma once

#include "gc/holes.h"

typedef struct {
    uint8_t *next, *end;
    uint8_t *start;     /* of the hole in use */
    uint8_t grey_cards; /* the bits for the cards of what is marked; 0 to mark nothing */
    size_t total_bytes; /* complete after promotion_finish */
} Promotion;

uint8_t *promotion_allocate_slowly(Promotion *promotion, size_t size_bytes);
void promotion_finish(Promotion *promotion);

/* Notes the object's start as well. */
static inline uint8_t *promotion_allocate(Promotion *promotion, const HeapMap *map, size_t size_bytes)
{
    uint8_t *place = promotion->next;
    if (LIKELY(size_bytes <= (size_t)(promotion->end - place)))
        promotion->next += size_bytes;
    else
        place = promotion_allocate_slowly(promotion, size_bytes);
    bitmap_set(map->starts, (uintptr_t)(place - map->base));
    return place;
}
