#include "gc/cards.h"

#define EVERY_BYTE(byte) (UINT64_MAX / UINT8_MAX * (byte))

_Static_assert(REGION_GROUPS == sizeof(uint64_t), "a region's summary is one word");
_Static_assert(GROUP_CARDS == 64, "a group's cards are the bits of one word");

enum { CACHE_LINE_BYTES = 64, PREFETCH_CARDS = 6 };

static void set_bits(uint8_t *byte, uint8_t bits)
{
    if ((__atomic_load_n(byte, __ATOMIC_RELAXED) & bits) != bits)
        __atomic_fetch_or(byte, bits, __ATOMIC_RELAXED);
}

void cards_set(const void *start, size_t size_bytes, uint8_t bits)
{
    size_t first = card_of(start), last = card_of((const uint8_t *)start + size_bytes - 1);
    for (size_t card = first; card <= last; card++)
        set_bits(&gc_heap.map.cards[card], bits);
    for (size_t group = first / GROUP_CARDS; group <= last / GROUP_CARDS; group++)
        set_bits(&gc_heap.summary[group], bits);
}

void cards_fill_region(uint32_t region, uint8_t value)
{
    memset(&gc_heap.map.cards[region_first_card(region)], value, REGION_CARDS);
    memset(&gc_heap.summary[(size_t)region * REGION_GROUPS], 0, REGION_GROUPS);
}

/* Of eight bytes, those that have a bit of `wanted` lose their `cleared`. Returns a bit for each of them. The change is
 * atomic, since a mutator or another worker may be setting one. */
static ALWAYS_INLINE uint32_t take_from_word(uint64_t *word, uint8_t wanted, uint8_t cleared)
{
    uint64_t found = __atomic_load_n(word, __ATOMIC_RELAXED) & EVERY_BYTE(wanted);
    if (!found)
        return 0;
    uint64_t ones = (found + EVERY_BYTE(0x7F)) >> 7 & EVERY_BYTE(1); /* no card has its top bit set */
    __atomic_fetch_and(word, ~(ones * cleared), __ATOMIC_RELAXED);
    return (uint32_t)(ones * 0x0102040810204080 >> 56); /* moves the low bit of byte n to bit 56 + n */
}

uint32_t cards_list_groups(uint32_t *groups, uint8_t wanted, uint8_t cleared)
{
    uint64_t *summary = (uint64_t *)gc_heap.summary;
    uint32_t count = 0;
    for (uint32_t region = 0, end = gc_heap.region_count; region < end; region++) {
        if (LIKELY(!(__atomic_load_n(&summary[region], __ATOMIC_RELAXED) & EVERY_BYTE(wanted))) ||
            !kind_is_old(LOAD_RELAXED(gc_heap.map.kinds[region])))
            continue;
        for (uint32_t found = take_from_word(&summary[region], wanted, cleared); found; found &= found - 1)
            groups[count++] = region * REGION_GROUPS + __builtin_ctz(found);
    }
    return count;
}

static uint64_t *cards_of_group(uint32_t group)
{
    return (uint64_t *)&gc_heap.map.cards[(size_t)group * GROUP_CARDS];
}

static size_t advance(const CardBatch *batch, BatchPlace *place)
{
    while (!place->left)
        place->left = batch->found[++place->index];
    size_t card = (size_t)batch->groups[place->index] * GROUP_CARDS + __builtin_ctzll(place->left);
    place->left &= place->left - 1;
    return card;
}

/* Dirty cards lie scattered, so each would otherwise wait for memory several times over. */
static void prefetch_next(CardBatch *batch)
{
    size_t card = advance(batch, &batch->ahead);
    __builtin_prefetch(&gc_heap.map.starts[card]);
    if (gc_heap.marking)
        __builtin_prefetch(&gc_heap.map.marks[card]);
    for (int32_t offset = -CACHE_LINE_BYTES; offset < CARD_BYTES; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((void *)((uintptr_t)card_start(card) + offset));
}

void cards_gather(CardBatch *batch, const uint32_t *groups, uint32_t group_count, uint8_t wanted, uint8_t cleared)
{
    DEBUG_ASSERT(group_count > 0 && group_count <= BATCH_GROUPS);
    batch->groups = groups;
    batch->group_count = group_count;
    batch->left_count = 0;
    for (uint32_t i = 0; i < MIN(group_count, PREFETCH_DEPTH); i++)
        __builtin_prefetch(cards_of_group(groups[i]), 1);
    for (uint32_t i = 0; i < group_count; i++) {
        if (i + PREFETCH_DEPTH < group_count)
            __builtin_prefetch(cards_of_group(groups[i + PREFETCH_DEPTH]), 1);
        uint64_t *words = cards_of_group(groups[i]), found = 0;
        for (uint32_t word = 0; word < GROUP_CARDS / sizeof(uint64_t); word++)
            found |= (uint64_t)take_from_word(&words[word], wanted, cleared) << word * sizeof(uint64_t);
        batch->found[i] = found;
        batch->left_count += count_bits(found);
    }
    batch->next = batch->ahead = (BatchPlace){0, batch->found[0]};
    for (uint32_t i = 0; i < MIN(batch->left_count, PREFETCH_CARDS); i++)
        prefetch_next(batch);
}

size_t cards_next(CardBatch *batch)
{
    if (batch->left_count-- > PREFETCH_CARDS)
        prefetch_next(batch);
    return advance(batch, &batch->next);
}

void cards_forget_young(void)
{
    uint8_t cleared = cards_young_bits() | (gc_heap.marking ? 0 : GC_CARD_DIRTY);
    uint32_t count = cards_list_groups(gc_heap.pause_groups, cards_young_bits(), cleared);
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t word = 0; word < GROUP_CARDS / sizeof(uint64_t); word++)
            cards_of_group(gc_heap.pause_groups[i])[word] &= ~EVERY_BYTE(cleared);
}
