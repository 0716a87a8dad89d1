/* gc/barrier.c - the write barrier, for C. gc/gc.h has it as compiled code does it. */
#include "gc/heap.h"

bool gc_contains(const void *address)
{
    return heap_offset(address) < gc_heap.map.size_bytes;
}

static void dirty_card_of(uintptr_t address)
{
    uintptr_t offset = heap_offset((const void *)address);
    if (offset >= gc_heap.map.size_bytes)
        offset |= -(uintptr_t)GC_ROOT_WINDOW_BYTES;
    intptr_t card = (intptr_t)offset >> GC_CARD_SHIFT;
    if (__atomic_load_n(&gc_heap.map.cards[card], __ATOMIC_RELAXED) == GC_CARD_DIRTY)
        return;
    __atomic_store_n(&gc_heap.map.cards[card], GC_CARD_DIRTY, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
    __atomic_store_n(&gc_heap.summary[card >> GC_SUMMARY_SHIFT], GC_CARD_DIRTY, __ATOMIC_RELAXED);
}

void gc_note_stores(void *start, size_t size_bytes)
{
    if (size_bytes == 0)
        return;
    atomic_signal_fence(memory_order_seq_cst);
    uintptr_t first = (uintptr_t)start >> GC_CARD_SHIFT, last = ((uintptr_t)start + size_bytes - 1) >> GC_CARD_SHIFT;
    for (uintptr_t card = first; card <= last; card++)
        dirty_card_of(card << GC_CARD_SHIFT);
}

void gc_store(Object **slot, Object *value)
{
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    atomic_signal_fence(memory_order_seq_cst);
    dirty_card_of((uintptr_t)slot);
}

/* ThreadSanitizer understands neither fences nor that a vector's words are each stored whole. */
static void move_word_by_word(uintptr_t *to, const uintptr_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = to < from ? i : count - 1 - i;
        __atomic_store_n(&to[at], from[at], __ATOMIC_RELEASE);
    }
}

/* memmove may write a word in pieces, which another thread, or the marker, would take for a reference. */
void gc_move_references(void *to, const void *from, size_t size_bytes)
{
    typedef uintptr_t Words __attribute__((vector_size(2 * POINTER_SIZE), aligned(POINTER_SIZE)));
    uint8_t *target = to;
    const uint8_t *source = from;
    size_t whole = size_bytes & -sizeof(Words), rest = size_bytes - whole;

    atomic_thread_fence(memory_order_release);
    if (CLIVM_TSAN) {
        move_word_by_word(to, from, size_bytes / POINTER_SIZE);
    } else if ((uintptr_t)to - (uintptr_t)from >= size_bytes) {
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
