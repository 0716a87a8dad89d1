#include "gc/promotion.h"

#include "gc/cards.h"
#include "gc/workers.h"

enum {
    /* A larger object that does not fit gets a hole of its own, and the small ones go on filling the hole in use. */
    SMALL_OBJECT_BYTES = 256,
    SPARE_BYTES = 16 * KIB,
};

static void note_filled(Promotion *promotion, Extent filled)
{
    size_t size = extent_bytes(filled);
    promotion->total_bytes += size;
    if (!promotion->grey_cards || size == 0)
        return;
    if (promotion->shared)
        bitmap_set_range_atomically(gc_heap.map.marks, heap_offset(filled.start), size);
    else
        bitmap_set_range(gc_heap.map.marks, heap_offset(filled.start), size);
    cards_set(filled.start, size, promotion->grey_cards);
}

static void lock_holes(const Promotion *promotion)
{
    if (promotion->shared)
        workers_lock();
}

static void unlock_holes(const Promotion *promotion)
{
    if (promotion->shared)
        workers_unlock();
}

static void return_hole(const Promotion *promotion, Extent rest)
{
    /* A small remainder is not worth taking the lock for. It counts as filled until the next sweep. */
    if (promotion->shared && extent_bytes(rest) < SMALL_OBJECT_BYTES)
        return;
    lock_holes(promotion);
    holes_return(rest);
    unlock_holes(promotion);
}

static void close_hole(Promotion *promotion)
{
    note_filled(promotion, (Extent){promotion->start, promotion->next});
    return_hole(promotion, (Extent){promotion->next, promotion->end});
    promotion->start = promotion->next = promotion->end = NULL;
}

static void take_spares(Promotion *promotion, size_t least_bytes, size_t taken_bytes)
{
    while (promotion->spare_count < SPARE_HOLES && taken_bytes < SPARE_BYTES) {
        Extent hole = holes_take(REGION_OLD, least_bytes);
        if (!hole.start)
            return;
        promotion->spares[promotion->spare_count++] = hole;
        taken_bytes += extent_bytes(hole);
    }
}

static Extent take_hole(Promotion *promotion, size_t size_bytes)
{
    if (promotion->spare_count > 0 && extent_bytes(promotion->spares[promotion->spare_count - 1]) >= size_bytes)
        return promotion->spares[--promotion->spare_count];
    lock_holes(promotion);
    Extent hole = holes_take_or_grow(REGION_OLD, size_bytes);
    ASSERT(hole.start);
    if (promotion->shared && size_bytes <= SMALL_OBJECT_BYTES)
        take_spares(promotion, size_bytes, extent_bytes(hole));
    unlock_holes(promotion);
    return hole;
}

uint8_t *promotion_allocate_slowly(Promotion *promotion, size_t size_bytes)
{
    bool apart = size_bytes > SMALL_OBJECT_BYTES && promotion->end - promotion->next > SMALL_OBJECT_BYTES;
    if (!apart)
        close_hole(promotion);
    Extent hole = take_hole(promotion, size_bytes);
    if (apart) {
        note_filled(promotion, (Extent){hole.start, hole.start + size_bytes});
        return_hole(promotion, (Extent){hole.start + size_bytes, hole.end});
    } else {
        promotion->start = hole.start;
        promotion->next = hole.start + size_bytes;
        promotion->end = hole.end;
    }
    return hole.start;
}

void promotion_finish(Promotion *promotion)
{
    promotion_publish_starts(promotion);
    promotion->shared = false;
    close_hole(promotion);
    while (promotion->spare_count > 0)
        holes_return(promotion->spares[--promotion->spare_count]);
}
