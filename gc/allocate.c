/* gc/allocate.c - threads' buffers, and all allocation that compiled code does not do by itself. */
#include <errno.h>

#include "gc/background.h"
#include "gc/budget.h"
#include "gc/collect.h"
#include "gc/holes.h"
#include "gc/hooks.h"
#include "gc/large.h"
#include "gc/nursery.h"
#include "gc/regions.h"
#include "gc/young_policy.h"
#include "vm/base/events.h"

enum {
    /* A buffer is zeroed when it is handed out, and should still be in the nearest cache when it is used. */
    SMALLEST_BUFFER_BYTES = 4 * KIB,
    LARGEST_BUFFER_BYTES = 32 * KIB,
    /* An array that need not be zeroed is zeroed all the same up to this size. */
    ALWAYS_ZEROED_BYTES = 4 * KIB,
    POPULATED_FROM_BYTES = 16 * MIB,
};

void gc_attach(GcMutator *mutator)
{
    uintptr_t base = (uintptr_t)gc_heap.map.base, cards = (uintptr_t)gc_heap.map.cards;
    *mutator = (GcMutator){
        .heap_base = base,
        .heap_bytes = gc_heap.map.size_bytes,
        .cards = cards,
        .summary_bias = (uintptr_t)gc_heap.summary - (cards >> GC_SUMMARY_SHIFT),
        .card_bias = cards - (base >> GC_CARD_SHIFT),
        .has_run = true,
    };
    lock_acquire(&gc_heap.lock);
    mutator->next_mutator = gc_heap.mutators;
    gc_heap.mutators = mutator;
    lock_release(&gc_heap.lock);
}

void gc_detach(GcMutator *mutator)
{
    lock_acquire(&gc_heap.lock);
    nursery_retire_buffer(mutator);
    gc_heap.detached_allocated_bytes += mutator->allocated_bytes;
    GcMutator **link = &gc_heap.mutators;
    while (*link != mutator)
        link = &(*link)->next_mutator;
    *link = mutator->next_mutator;
    lock_release(&gc_heap.lock);
}

/* The place of a new object, and the memory that its thread must zero once it has let go of the heap's lock. */
typedef struct {
    uint8_t *object;
    Extent dirty;
} Grant;

/* Buffers grow with a thread's use of them, so that many threads which allocate little do not use up the budget. */
static size_t buffer_bytes(const GcMutator *mutator)
{
    return (size_t)MIN(MAX(mutator->allocated_bytes / 8, SMALLEST_BUFFER_BYTES), LARGEST_BUFFER_BYTES);
}

static void count_allocated(GcMutator *mutator, size_t size_bytes)
{
    mutator->allocated_bytes += size_bytes;
    gc_heap.young_bytes += size_bytes;
}

static Grant take_small(GcMutator *mutator, size_t size_bytes)
{
    size_t spare_bytes = MIN(buffer_bytes(mutator), budget_young_left_bytes() & -(size_t)GRANULE_BYTES);
    size_t rest_bytes = (size_t)(mutator->limit - mutator->next);
    /* If the thread's buffer still has a useful amount left, the object gets room of its own and the buffer stays. */
    Extent extent = nursery_take(size_bytes, rest_bytes >= SMALLEST_BUFFER_BYTES ? size_bytes : spare_bytes);
    if (!extent.start)
        return (Grant){0};
    Grant grant = {extent.start,
                   {extent.start, extent.start + regions_note_written(extent.start, extent_bytes(extent))}};

    /* The new cards often follow the buffer, which then simply grows. */
    if (extent.start == mutator->limit && heap_offset(extent.start) % REGION_BYTES != 0)
        grant.object = mutator->next;
    bitmap_set(gc_heap.map.starts, heap_offset(grant.object));
    count_allocated(mutator, size_bytes);

    uint8_t *next = grant.object + size_bytes;
    size_t new_rest_bytes =
        gc_heap.stress ? MIN((size_t)(extent.end - next), spare_bytes) : (size_t)(extent.end - next);
    if (grant.object == mutator->next || new_rest_bytes > rest_bytes) {
        nursery_retire_buffer(mutator);
        count_allocated(mutator, new_rest_bytes);
        mutator->next = next;
        mutator->limit = next + new_rest_bytes;
    }
    return grant;
}

/* A pinned object is old from birth. It is not marked: a cycle that is under way reaches it through a root or a dirty
 * card, like any other. */
static Grant take_pinned(GcMutator *mutator, size_t size_bytes)
{
    Extent hole = budget_allows(REGION_BYTES) ? holes_take_or_grow(REGION_PINNED, size_bytes)
                                              : holes_take(REGION_PINNED, size_bytes);
    if (!hole.start)
        return (Grant){0};
    holes_return((Extent){hole.start + size_bytes, hole.end});
    /* The marker may be reading this word for an object nearby. */
    bitmap_set_range_atomically(gc_heap.map.starts, heap_offset(hole.start), GRANULE_BYTES);
    gc_heap.old_bytes += size_bytes;
    mutator->allocated_bytes += size_bytes;
    return (Grant){hole.start, {hole.start, hole.start + size_bytes}};
}

static void *try_allocate(GcMutator *mutator, size_t size_bytes, GcAllocFlags flags)
{
    if (size_bytes >= LARGE_OBJECT_BYTES)
        return large_allocate(mutator, size_bytes, flags);
    lock_acquire(&gc_heap.lock);
    Grant grant = flags & GC_ALLOC_PINNED ? take_pinned(mutator, size_bytes) : take_small(mutator, size_bytes);
    budget_keep_within_limit();
    lock_release(&gc_heap.lock);
    if (!grant.object)
        return NULL;

    if (flags & GC_ALLOC_UNINITIALIZED && size_bytes > ALWAYS_ZEROED_BYTES) {
        object_zero_ends(grant.object, size_bytes);
        grant.dirty.start = MIN(MAX(grant.dirty.start, grant.object + size_bytes), grant.dirty.end);
    }
    memset(grant.dirty.start, 0, extent_bytes(grant.dirty));
    return grant.object;
}

/* A thread cannot stop during a page fault, so a growing heap gets its next region's memory outside managed mode. That
 * is quicker, too, than a fault for each page. The memory for the next collection's survivors is got here as well, a
 * little at a time as the nursery fills, since all of it at once would be a stall of its own. */
static void populate_ahead(void)
{
    static _Atomic size_t seen_charged_bytes;
    size_t charged_bytes = gc_heap.charged_bytes;
    if (seen_charged_bytes == charged_bytes)
        return;
    seen_charged_bytes = charged_bytes;
    uint64_t used_bytes = gc_heap.young_bytes, nursery_bytes = used_bytes + budget_young_left_bytes() + 1;
    regions_populate(1 + (size_t)(young_policy_expected_new_memory() * used_bytes / nursery_bytes / REGION_BYTES));
}

static void *allocate_slowly(GcMutator *mutator, size_t size_bytes, GcAllocFlags flags)
{
    /* A loop that allocates may have no other place to stop. */
    gc_hook_begin_blocking();
    gc_hook_end_blocking();
    collect_if_due(size_bytes);
    background_throttle(MAX(size_bytes, buffer_bytes(mutator)));
    if (gc_heap.resident_bytes >= POPULATED_FROM_BYTES && size_bytes < LARGE_OBJECT_BYTES)
        populate_ahead();
    for (Shortage shortage = {.size_bytes = size_bytes};;) {
        shortage.pauses_seen = collect_pause_count();
        void *memory = try_allocate(mutator, size_bytes, flags);
        if (memory || !collect_for_shortage(&shortage))
            return memory;
    }
}

Object *gc_allocate(GcMutator *mutator, const GcShape *shape, uint32_t length, GcAllocFlags flags)
{
    lock_check_safepoint();
    uint64_t size = shape_object_bytes(shape, length);
    uint8_t *start = mutator->next;
    bool is_in_buffer = size <= (size_t)(mutator->limit - mutator->next) && !(flags & GC_ALLOC_PINNED);
    if (LIKELY(is_in_buffer)) {
        STORE_RELAXED(mutator->next, start + size); /* other threads read it to count the bytes in use */
    } else {
        int saved_errno = errno;
        if (shape->flags & SHAPE_HAS_REFERENCES)
            flags &= ~GC_ALLOC_UNINITIALIZED;
        start = size < gc_heap.map.size_bytes ? allocate_slowly(mutator, (size_t)size, flags) : NULL;
        errno = saved_errno;
        if (!start)
            return NULL;
    }

    if (gc_bias_bytes(shape))
        *(uint32_t *)start = BIAS_FILLER;
    Object *object = (Object *)(start + gc_bias_bytes(shape));
    object->type = (uint32_t)(uintptr_t)shape;
    if (shape->flags & SHAPE_HAS_COMPONENTS)
        ((Sequence *)object)->length = length;
    else if (UNLIKELY(shape->flags & SHAPE_HAS_FINALIZER) && !gc_register_finalizer(object))
        return NULL;
    if (!is_in_buffer)
        RAISE(allocated_slowly, object, flags & GC_ALLOC_PINNED);
    return object;
}
