#include "gc/promotion.h"

#include "gc/cards.h"

/* A larger object that does not fit gets a hole of its own, and the small ones go on filling the hole in use. */
enum { SMALL_OBJECT_BYTES = 256 };

static void note_filled(Promotion *promotion, Extent hole, uint8_t *filled_end)
{
    size_t size = (size_t)(filled_end - hole.start);
    holes_return((Extent){filled_end, hole.end});
    promotion->total_bytes += size;
    if (promotion->grey_cards && size > 0) {
        bitmap_set_range(gc_heap.map.marks, heap_offset(hole.start), size);
        cards_set(hole.start, size, promotion->grey_cards);
    }
}

void promotion_finish(Promotion *promotion)
{
    note_filled(promotion, (Extent){promotion->start, promotion->end}, promotion->next);
    promotion->start = promotion->next = promotion->end = NULL;
}

uint8_t *promotion_allocate_slowly(Promotion *promotion, size_t size_bytes)
{
    bool apart = size_bytes > SMALL_OBJECT_BYTES && promotion->end - promotion->next > SMALL_OBJECT_BYTES;
    if (!apart)
        promotion_finish(promotion);
    Extent hole = holes_take_or_grow(REGION_OLD, size_bytes);
    ASSERT(hole.start);
    if (apart) {
        note_filled(promotion, hole, hole.start + size_bytes);
    } else {
        promotion->start = hole.start;
        promotion->next = hole.start + size_bytes;
        promotion->end = hole.end;
    }
    return hole.start;
}
