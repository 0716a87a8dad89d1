#include "gc/walk.h"

#include <sys/mman.h>

#include "gc/background.h"
#include "gc/finalizers.h"
#include "gc/handles.h"
#include "gc/hooks.h"
#include "gc/roots.h"
#include "gc/statics.h"

enum { STACK_CAPACITY = 1 << 20 };

/* For one card. Both fields are wanted together, and so share a cache line. */
typedef struct __attribute__((packed, aligned(4))) {
    uint64_t reached; /* a bit where each such object begins */
    uint32_t count_before;
} Entry;

static struct {
    size_t card_count;
    Entry *entries;
    uint64_t *unscanned; /* by card: the objects that found the stack full */
    bool has_overflowed, has_found_more;
    Object **stack;
    uint32_t depth, count;
} walk;

size_t gc_size_of(const Object *object)
{
    return object_bytes(object);
}

/* ---- Marking ---- */

static bool is_reached(const Object *object)
{
    return walk.entries[card_of(object)].reached & granule_bit(heap_offset(object));
}

static inline void reach(UNUSED void *context, Object **slot)
{
    Object *object = *slot;
    if (card_of(object) >= walk.card_count || is_reached(object))
        return;
    walk.entries[card_of(object)].reached |= granule_bit(heap_offset(object));
    if (walk.depth < STACK_CAPACITY) {
        walk.stack[walk.depth++] = object;
    } else {
        bitmap_set(walk.unscanned, heap_offset(object));
        walk.has_overflowed = true;
    }
}

/* Objects wait in a short queue on their way from the stack, while they are fetched. */
static void empty_stack(void)
{
    Object *queue[PREFETCH_DEPTH];
    for (uint32_t added = 0, taken = 0; walk.depth > 0 || taken != added;) {
        if (walk.depth > 0 && added - taken < PREFETCH_DEPTH) {
            queue[added++ % PREFETCH_DEPTH] = walk.stack[--walk.depth];
            __builtin_prefetch(walk.stack[walk.depth]);
        } else {
            object_visit(queue[taken++ % PREFETCH_DEPTH], reach, NULL);
        }
    }
}

static void reach_all(void)
{
    empty_stack();
    while (walk.has_overflowed) {
        walk.has_overflowed = false;
        for (size_t card = 0; card < walk.card_count; card++) {
            for (uint64_t bits; (bits = walk.unscanned[card]); empty_stack()) {
                walk.unscanned[card] = 0;
                for (; bits; bits &= bits - 1)
                    walk.stack[walk.depth++] = card_first_object(card, bits);
            }
        }
    }
}

static void reach_from_thread(UNUSED RootVisitor *visitor, void **slot, RootKind kind)
{
    reach(NULL, &(Object *){gc_walk_target(slot, kind)});
}

static void reach_dependent(UNUSED void *context, UNUSED Object *key, Object *dependent)
{
    if (gc_contains(dependent) && !is_reached(dependent)) {
        reach(NULL, &dependent);
        reach_all();
        walk.has_found_more = true;
    }
}

static void mark(void)
{
    for (GcMutator *thread = gc_heap.mutators; thread; thread = thread->next_mutator)
        gc_hook_visit_thread(thread, &(RootVisitor){reach_from_thread});
    for (GcRootSet set = GC_ROOTS_STATIC; set <= GC_ROOTS_FINALIZABLE; set++)
        gc_walk_roots(set, reach, NULL);
    reach_all();
    do {
        walk.has_found_more = false;
        gc_walk_dependents(reach_dependent, NULL);
    } while (walk.has_found_more);
}

/* ---- A walk ---- */

static size_t table_bytes(void)
{
    return walk.card_count * (sizeof(Entry) + sizeof(uint64_t)) + STACK_CAPACITY * sizeof(Object *);
}

bool gc_walk_begin(void)
{
    DEBUG_ASSERT(lock_is_held(RANK_WORLD));
    background_hold();
    walk.card_count = region_first_card(gc_heap.region_count);
    walk.stack = os_map_zeroed(table_bytes());
    if (!walk.stack) {
        background_release();
        return false;
    }
    walk.unscanned = (uint64_t *)(walk.stack + STACK_CAPACITY);
    walk.entries = (Entry *)(walk.unscanned + walk.card_count);
    /* They are read at random. Huge pages spare most of the misses in the TLB. */
    madvise((void *)((uintptr_t)walk.entries & -os_page_size()), walk.card_count * sizeof(Entry), MADV_HUGEPAGE);
    mark();
    uint64_t count = 0;
    for (Entry *entry = walk.entries; entry < walk.entries + walk.card_count; entry++) {
        if (entry->reached) {
            entry->count_before = (uint32_t)count;
            count += count_bits(entry->reached);
        }
    }
    walk.count = (uint32_t)count;
    if (count > INT32_MAX)
        gc_walk_end();
    return count <= INT32_MAX;
}

void gc_walk_end(void)
{
    os_unmap(walk.stack, table_bytes());
    background_release();
}

uint32_t gc_walk_count(void)
{
    return walk.count;
}

uint32_t gc_walk_number(const Object *object)
{
    if (card_of(object) >= walk.card_count || !is_reached(object))
        return 0;
    const Entry *entry = &walk.entries[card_of(object)];
    return entry->count_before + count_bits(entry->reached & (granule_bit(heap_offset(object)) * 2 - 1));
}

static inline void prefetch_entry(UNUSED void *context, Object **slot)
{
    if (card_of(*slot) < walk.card_count)
        __builtin_prefetch(&walk.entries[card_of(*slot)]);
}

/* A visitor is likely to ask for the numbers of what an object refers to, so those are fetched a little ahead. */
void gc_walk_objects(void (*visit)(void *context, Object *object), void *context)
{
    enum { CARDS_AHEAD = 4 };
    for (size_t card = 0; card < walk.card_count; card++) {
        size_t ahead = MIN(card + CARDS_AHEAD, walk.card_count - 1);
        for (uint64_t bits = walk.entries[ahead].reached; bits; bits &= bits - 1)
            if (!(shape_of(card_first_object(ahead, bits))->flags & SHAPE_HAS_COMPONENTS))
                object_visit(card_first_object(ahead, bits), prefetch_entry, NULL);
        for (uint64_t bits = walk.entries[card].reached; bits; bits &= bits - 1)
            visit(context, card_first_object(card, bits));
    }
}

void gc_walk_slots(Object *object, GcSlotVisitor *visit, void *context)
{
    object_visit(object, visit, context);
}

typedef struct {
    void (*visit)(void *context, Object *key, Object *dependent);
    void *context;
} PairVisitor;

static void visit_pair(void *context, Object **pair)
{
    const PairVisitor *visitor = context;
    if (!gc_contains(pair[0]) || is_reached(pair[0]))
        visitor->visit(visitor->context, pair[0], pair[1]);
}

void gc_walk_dependents(void (*visit)(void *context, Object *key, Object *dependent), void *context)
{
    handles_visit_pairs(visit_pair, &(PairVisitor){visit, context});
}

void gc_walk_roots(GcRootSet set, GcSlotVisitor *visit, void *context)
{
    switch (set) {
    case GC_ROOTS_STATIC: statics_visit(false, visit, context); break;
    case GC_ROOTS_STRONG_HANDLE: handles_visit(HANDLE_STRONG, false, visit, context); break;
    case GC_ROOTS_PINNED_HANDLE: handles_visit(HANDLE_PINNED, false, visit, context); break;
    case GC_ROOTS_FINALIZABLE: finalizers_visit_ready(false, visit, context); break;
    }
}

Object *gc_walk_target(void *const *slot, RootKind kind)
{
    return roots_target(slot, kind);
}
