#include "gc/cards.h"

#define EVERY_BYTE(byte) (UINT64_MAX / UINT8_MAX * (byte))

void cards_begin(CardCursor *cursor, uint32_t first_region, uint32_t end_region)
{
    cursor->region = first_region;
    cursor->end_region = end_region;
    cursor->next = cursor->count = 0;
}

static void gather_region(CardCursor *cursor, uint32_t region, uint8_t wanted, uint8_t cleared)
{
    enum { STRIDE = 4 * sizeof(uint64_t) };
    uint8_t *cards = gc_heap.map.cards;
    for (size_t first = region_first_card(region), end = first + REGION_CARDS; first < end; first += STRIDE) {
        const uint64_t *words = (const uint64_t *)&cards[first];
        if (LIKELY(!((words[0] | words[1] | words[2] | words[3]) & EVERY_BYTE(wanted))))
            continue;
        for (size_t word = 0; word < STRIDE / sizeof(uint64_t); word++) {
            for (uint64_t found = words[word] & EVERY_BYTE(wanted); found; found &= found - 1) {
                size_t card = first + word * sizeof(uint64_t) + __builtin_ctzll(found) / 8;
                /* A mutator may be setting it. */
                __atomic_fetch_and(&cards[card], (uint8_t)~cleared, __ATOMIC_RELAXED);
                cursor->cards[cursor->count++] = card;
            }
        }
    }
}

bool cards_gather(CardCursor *cursor, uint8_t wanted, uint8_t cleared)
{
    DEBUG_ASSERT(count_bits(wanted) == 1);
    cursor->next = cursor->count = 0;
    for (; cursor->region < cursor->end_region && cursor->count + REGION_CARDS <= CARD_BATCH; cursor->region++)
        if (kind_is_old(gc_heap.map.kinds[cursor->region]))
            gather_region(cursor, cursor->region, wanted, cleared);
    return cursor->count > 0;
}

void cards_set(const void *start, size_t size_bytes, uint8_t bits)
{
    for (size_t card = card_of(start), last = card_of((const uint8_t *)start + size_bytes - 1); card <= last; card++)
        if ((gc_heap.map.cards[card] & bits) != bits)
            __atomic_fetch_or(&gc_heap.map.cards[card], bits, __ATOMIC_RELAXED);
}

/* ---- The barrier, for C ---- */

bool gc_contains(const void *address)
{
    return heap_offset(address) < gc_heap.map.size_bytes;
}

void gc_note_stores(void *start, size_t size_bytes)
{
    if (!gc_contains(start) || size_bytes == 0)
        return;
    atomic_signal_fence(memory_order_seq_cst);
    uint8_t *first = &gc_heap.map.cards[card_of(start)];
    uint8_t *last = &gc_heap.map.cards[card_of((uint8_t *)start + size_bytes - 1)];
    *first = *last = CARD_ALL;
    if (last - first > 1)
        memset(first, CARD_ALL, (size_t)(last - first));
}

void gc_store(Object **slot, Object *value)
{
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    atomic_signal_fence(memory_order_seq_cst);
    if (gc_contains(slot))
        gc_heap.map.cards[card_of(slot)] = CARD_ALL;
}

/* memmove may write a word in pieces, which another thread, or the marker, would take for a reference. */
void gc_move_references(void *to, const void *from, size_t size_bytes)
{
    typedef uintptr_t Words __attribute__((vector_size(2 * POINTER_SIZE), aligned(POINTER_SIZE)));
    uint8_t *target = to;
    const uint8_t *source = from;
    size_t whole = size_bytes & -sizeof(Words), rest = size_bytes - whole;

    atomic_thread_fence(memory_order_release);
    if ((uintptr_t)to - (uintptr_t)from >= size_bytes) {
        for (size_t at = 0; at < whole; at += sizeof(Words))
            *(volatile Words *)(target + at) = *(const Words *)(source + at);
        if (rest)
            *(volatile uintptr_t *)(target + whole) = *(const uintptr_t *)(source + whole);
    } else {
        if (rest)
            *(volatile uintptr_t *)(target + whole) = *(const uintptr_t *)(source + whole);
        for (size_t at = whole; at > 0; at -= sizeof(Words))
            *(volatile Words *)(target + at - sizeof(Words)) = *(const Words *)(source + at - sizeof(Words));
    }
    gc_note_stores(to, size_bytes);
}
