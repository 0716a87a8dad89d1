#include "gc/verify.h"

#include <inttypes.h>

#include "gc/cards.h"
#include "gc/handles.h"
#include "gc/hooks.h"
#include "gc/regions.h"
#include "gc/roots.h"

static uint64_t valid_starts(size_t card)
{
    bool unswept = gc_heap.regions[card / REGION_CARDS].unswept;
    return gc_heap.map.starts[card] & (unswept ? gc_heap.map.marks[card] : UINT64_MAX);
}

static bool is_object(const Object *object)
{
    uint32_t region = region_of(object);
    if (region >= gc_heap.region_count || (uintptr_t)object_start(object) % GRANULE_BYTES != 0)
        return false;
    switch (kind_of(object)) {
    case REGION_YOUNG_LARGE:
    case REGION_LARGE: return object == large_object(region);
    case REGION_YOUNG:
    case REGION_OLD:
    case REGION_SPARSE:
    case REGION_PINNED:
        return valid_starts(card_of(object)) & granule_bit(heap_offset(object)) &&
               object == object_at(object_start(object));
    default: return false;
    }
}

static const Object *sought;

static void cross_off(Object *object, UNUSED bool by_sleeping_thread)
{
    sought = object == sought ? NULL : sought;
}

/* Compiled code stores a constant without the barrier, and a string literal may be a young object pinned for good. */
static void check_remembered(Object *const *slot)
{
    if (gc_heap.map.cards[card_of(slot)] & gc_heap.summary[card_of(slot) / GROUP_CARDS] & cards_young_bits())
        return;
    sought = *slot;
    roots_visit_pinned(cross_off);
    if (sought)
        fatal("heap check: the slot %p holds the young object %p, but its card is clean", (void *)slot, (void *)*slot);
}

/* The context is the object that the slot is in, or NULL for a root. */
static void check_slot(void *context, Object **slot)
{
    const Object *holder = context;
    bool poisoned = *(uintptr_t *)slot == UINTPTR_MAX / UINT8_MAX * POISON_BYTE;
    if (!poisoned && (!gc_contains(*slot) || is_object(*slot))) {
        if (holder && is_young(*slot) && !is_young(holder))
            check_remembered(slot);
        return;
    }
    if (!holder)
        fatal("heap check: the root at %p holds %p, which is not an object", (void *)slot, (void *)*slot);
    fatal("heap check: the object %p of type 0x%" PRIx32 " holds %p at offset %td, which is not an object; the store "
          "lacked its barrier, or stored a reference that no root had covered",
          (const void *)holder, holder->type, (void *)*slot, (uint8_t *)slot - (const uint8_t *)holder);
}

static void check_object(Object *object, const uint8_t *earliest, const uint8_t *latest_end)
{
    bool has_type = object->type != 0 && object->type % POINTER_SIZE == 0;
    if (object_start(object) < earliest || !has_type || object_end(object) > latest_end)
        fatal("heap check: the object %p of type 0x%" PRIx32 " has been overwritten, or overlaps another",
              (void *)object, object->type);
    if (object_bias(object) != gc_bias_bytes(shape_of(object)))
        fatal("heap check: the object %p of type 0x%" PRIx32 " is misaligned", (void *)object, object->type);
    object_visit(object, check_slot, object);
}

static void check_small_objects(uint32_t region)
{
    const uint8_t *previous_end = region_start(region);
    bool may_have_marks = gc_heap.marking || gc_heap.regions[region].unswept;
    for (size_t card = region_first_card(region); card < region_first_card(region + 1); card++) {
        ASSERT(may_have_marks || !gc_heap.map.marks[card]);
        if (gc_heap.map.kinds[region] == REGION_YOUNG)
            ASSERT(gc_heap.map.cards[card] == GC_CARD_DIRTY && gc_heap.map.ages[card] != AGE_NEW);
        else
            ASSERT(!(gc_heap.map.cards[card] & (CARD_YOUNG | (CARD_SURVIVOR_BOTH ^ gc_heap.survivor_card))));
        for (uint64_t starts = valid_starts(card); starts; starts &= starts - 1) {
            Object *object = card_first_object(card, starts);
            check_object(object, previous_end, region_start(region + 1));
            previous_end = object_end(object);
        }
    }
}

static void check_thread_slot(UNUSED RootVisitor *visitor, void **slot, RootKind kind)
{
    if (kind == ROOT_REFERENCE || kind == ROOT_PINNED)
        check_slot(NULL, (Object **)slot);
}

void verify_heap(void)
{
    size_t charged_bytes = 0, resident_bytes = 0;
    for (uint32_t region = 0; region < gc_heap.region_count; region++) {
        RegionKind kind = gc_heap.map.kinds[region];
        ASSERT(kind != REGION_SURVIVORS && kind != REGION_SURVIVOR_LARGE && kind != REGION_YOUNG_WITH_PINS);
        charged_bytes += gc_heap.regions[region].charged_bytes;
        resident_bytes += gc_heap.regions[region].dirty_bytes;
        if (kind == REGION_LARGE || kind == REGION_YOUNG_LARGE)
            check_object(large_object(region), NULL, region_start(region + regions_run_length(region)));
        else if (kind != REGION_FREE && kind != REGION_RESERVED && !kind_is_tail(kind))
            check_small_objects(region);
    }
    ASSERT(charged_bytes == gc_heap.charged_bytes && resident_bytes == gc_heap.resident_bytes);

    roots_visit(false, check_slot, NULL);
    roots_visit_weak(false, check_slot, NULL);
    handles_visit(HANDLE_PINNED, false, check_slot, NULL);
    /* The roots are gathered again, now with those of the sleeping threads that the collection skipped. */
    for (GcMutator *thread = gc_heap.mutators; thread; thread = thread->next_mutator)
        gc_hook_visit_thread(thread, &(RootVisitor){check_thread_slot});
}
