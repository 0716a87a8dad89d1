#include "gc/mark.h"

#include "gc/cards.h"
#include "gc/hooks.h"
#include "gc/list.h"
#include "gc/nursery.h"
#include "gc/record.h"
#include "gc/roots.h"
#include "gc/workers.h"
#include "vm/base/zone.h"

enum {
    STEP_OBJECTS = 1024,
    STEP_CARDS = 64,
    STEPS_BEFORE_SHARING = 16, /* less work than this is not worth waking helpers for */
    /* A large object is scanned a slice at a time, which keeps both a step and the stack short. */
    SLICE_BYTES = 4 * KIB,
    SLICE_COST = 128, /* in objects */
    USUAL_OBJECT_BYTES = 40,
    STRESS_STACK_ENTRIES = 256,
    IS_SLICE = 1,
};

typedef struct {
    _Alignas(64) LIST_OF(uintptr_t) stack; /* objects; or the address of a slice, plus IS_SLICE */
    size_t marked_bytes;
} Marker;

/* The first marker belongs to the pause or to the collector's thread. It takes over the work that interrupted helpers
 * leave. */
static Marker markers[GC_MAX_WORKERS];

static struct {
    bool keeps_weak;
    _Atomic bool overflowed;
    uint32_t lone_steps;               /* since the stack was last empty */
    uint32_t helped_count;             /* markers whose work has yet to be taken over */
    const _Atomic uint32_t *interrupt; /* of the job that helpers are at */

    /* The pass over the watched cards. */
    uint32_t group_count, next_group;
    size_t pass_card_count;
    CardBatch batch;
} marking;

/* Completes the marks of an object that has been reached. `shared` says that other markers are at work. */
static ALWAYS_INLINE size_t note_extent(Marker *marker, const HeapMap *map, const Object *object, bool shared)
{
    size_t size = object_bytes(object);
    marker->marked_bytes += size;
    if (UNLIKELY(size >= LARGE_OBJECT_BYTES))
        return size;
    if (shared)
        bitmap_set_range_atomically(map->marks, (uintptr_t)object - (uintptr_t)map->base, size);
    else
        bitmap_set_range(map->marks, (uintptr_t)object - (uintptr_t)map->base, size);
    return size;
}

static bool grow_stack(Marker *marker)
{
    return !(gc_heap.stress && marker->stack.capacity >= STRESS_STACK_ENTRIES) &&
           LIST_RESERVE(marker->stack, marker->stack.count + 1);
}

static Object *large_object_at(const void *address)
{
    return large_object(gc_heap.regions[region_of(address)].head);
}

static __attribute__((noinline)) void push_slowly(Marker *marker, uintptr_t entry)
{
    if (grow_stack(marker)) {
        marker->stack.items[marker->stack.count++] = entry;
        return;
    }
    uint8_t *start = (uint8_t *)(entry & ~(uintptr_t)IS_SLICE);
    Object *object = entry & IS_SLICE ? large_object_at(start) : (Object *)start;
    if (!(entry & IS_SLICE))
        note_extent(marker, &gc_heap.map, object, true);
    if (object_has_references(object)) {
        cards_set(start, (size_t)(object_end(object) - start), CARD_WATCH);
        marking.overflowed = true;
    }
}

static ALWAYS_INLINE void push(Marker *marker, uintptr_t entry)
{
    if (LIKELY(marker->stack.count < marker->stack.capacity))
        marker->stack.items[marker->stack.count++] = entry;
    else
        push_slowly(marker, entry);
}

static __attribute__((noinline)) void note_reference_to_sparse(Object **slot, const Object *object)
{
    __atomic_fetch_add(&gc_heap.regions[region_of(object)].incoming_count, 1, __ATOMIC_RELAXED);
    if (kind_is_old(kind_of(slot)))
        cards_set(slot, POINTER_SIZE, CARD_TO_SPARSE);
}

/* ---- Marking waits mostly for memory: first for a reference's mark bit, then for its object. Each therefore spends
 * some time in a queue while it is prefetched. ---- */

/* The first of those queues. It is empty between steps. */
typedef struct {
    HeapMap map;
    Marker *marker;
    bool shared;
    uint32_t added, tested;
    uintptr_t offsets[PREFETCH_DEPTH];
} MarkQueue;

static ALWAYS_INLINE void queue_begin(MarkQueue *queue, Marker *marker, bool shared)
{
    queue->map = gc_heap.map;
    queue->marker = marker;
    queue->shared = shared;
    queue->added = queue->tested = 0;
}

static ALWAYS_INLINE void mark_oldest(MarkQueue *queue)
{
    uintptr_t offset = queue->offsets[queue->tested++ % PREFETCH_DEPTH];
    uint64_t *word = &queue->map.marks[offset >> GC_CARD_SHIFT], bit = granule_bit(offset);
    if (!queue->shared) {
        if (*word & bit)
            return;
        *word |= bit;
    } else if (__atomic_load_n(word, __ATOMIC_RELAXED) & bit || __atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit) {
        return;
    }
    push(queue->marker, (uintptr_t)queue->map.base + offset);
}

static ALWAYS_INLINE void mark_slot(void *context, Object **slot)
{
    MarkQueue *queue = context;
    Object *object = LOAD_CONSUME(*slot);
    uintptr_t offset = (uintptr_t)object - (uintptr_t)queue->map.base;
    if (offset >= queue->map.size_bytes)
        return;
    RegionKind kind = queue->map.kinds[offset >> REGION_SHIFT];
    if (UNLIKELY(kind != REGION_OLD)) {
        if (!kind_is_old(kind))
            return;
        if (kind == REGION_SPARSE)
            note_reference_to_sparse(slot, object);
    }
    __builtin_prefetch(&queue->map.marks[offset >> GC_CARD_SHIFT], 1);
    if (queue->added - queue->tested == PREFETCH_DEPTH)
        mark_oldest(queue);
    queue->offsets[queue->added++ % PREFETCH_DEPTH] = offset;
}

static ALWAYS_INLINE void queue_finish(MarkQueue *queue)
{
    while (queue->tested != queue->added)
        mark_oldest(queue);
}

/* ---- The stack ---- */

static __attribute__((noinline)) void scan_slice(Marker *marker, uint8_t *from, bool shared)
{
    Object *object = large_object_at(from);
    uint8_t *to = from + SLICE_BYTES;
    if (to < object_end(object))
        push(marker, (uintptr_t)to + IS_SLICE);
    MarkQueue queue;
    queue_begin(&queue, marker, shared);
    object_visit_part(object, from, to, mark_slot, &queue);
    queue_finish(&queue);
}

static ALWAYS_INLINE void scan_from_stack(Marker *marker, bool shared)
{
    MarkQueue queue;
    queue_begin(&queue, marker, shared);
    Object *fetching[PREFETCH_DEPTH];
    uint32_t fetched = 0, scanned = 0;
    for (int32_t budget = STEP_OBJECTS;;) {
        while (budget > 0 && marker->stack.count > 0 && fetched - scanned < PREFETCH_DEPTH) {
            uintptr_t entry = marker->stack.items[--marker->stack.count];
            if (UNLIKELY(entry & IS_SLICE)) {
                scan_slice(marker, (uint8_t *)(entry - IS_SLICE), shared);
                budget -= SLICE_COST;
                continue;
            }
            __builtin_prefetch((void *)entry);
            __builtin_prefetch((void *)(entry + USUAL_OBJECT_BYTES - GRANULE_BYTES));
            fetching[fetched++ % PREFETCH_DEPTH] = (Object *)entry;
            budget--;
        }
        if (scanned == fetched) {
            if (queue.tested == queue.added)
                return;
            mark_oldest(&queue);
            continue;
        }

        Object *object = fetching[scanned++ % PREFETCH_DEPTH];
        size_t size = note_extent(marker, &queue.map, object, shared);
        if (!object_has_references(object))
            continue;
        if (UNLIKELY(size >= LARGE_OBJECT_BYTES)) {
            push(marker, (uintptr_t)object + IS_SLICE);
        } else {
            object_visit(object, mark_slot, &queue);
            budget -= (int32_t)(size * SLICE_COST / SLICE_BYTES);
        }
    }
}

static void step_alone(void)
{
    scan_from_stack(&markers[0], false);
    marking.lone_steps = markers[0].stack.count > 0 ? marking.lone_steps + 1 : 0;
}

static void work_with_others(uint32_t index, const Packet *packet)
{
    Marker *marker = &markers[index];
    for (uint32_t i = 0; i < packet->count; i++)
        push(marker, packet->entries[i]);
    while (marker->stack.count > 0 && !(marking.interrupt && *marking.interrupt)) {
        marker->stack.count = workers_share(marker->stack.items, marker->stack.count);
        scan_from_stack(marker, true);
    }
}

static void take_over_from_helpers(void)
{
    for (; marking.helped_count > 1; marking.helped_count--) {
        Marker *helper = &markers[marking.helped_count - 1];
        while (helper->stack.count > 0)
            push(&markers[0], helper->stack.items[--helper->stack.count]);
        markers[0].marked_bytes += helper->marked_bytes;
        gc_totals.helped_bytes += helper->marked_bytes;
        helper->marked_bytes = 0;
    }
}

/* Does one step alone. Once the stack has outlasted several steps, workers drain it together instead, until it is empty
 * or `interrupt` is set. */
static void step_with(uint32_t (*worker_count)(void), const _Atomic uint32_t *interrupt)
{
    if ((marking.lone_steps < STEPS_BEFORE_SHARING && !workers_always_share()) || worker_count() == 1) {
        step_alone();
        return;
    }
    marking.lone_steps = 0;
    marking.interrupt = interrupt;
    marking.helped_count = workers_run(worker_count(), work_with_others);
}

/* ---- The watched cards ---- */

static void begin_pass(void)
{
    marking.group_count = cards_list_groups(gc_heap.marker_groups, CARD_WATCH, CARD_WATCH);
    marking.next_group = 0;
}

/* Scans some of the dirty cards again; false if this pass has none left. CARD_TO_SPARSE is cleared, since the scan sets
 * it again where it still applies. */
static bool revisit_cards(bool concurrent)
{
    CardBatch *batch = &marking.batch;
    if (batch->left_count == 0) {
        uint32_t count = MIN(marking.group_count - marking.next_group, BATCH_GROUPS);
        if (count == 0)
            return false;
        cards_gather(batch, gc_heap.marker_groups + marking.next_group, count, CARD_WATCH, CARD_WATCH | CARD_TO_SPARSE);
        marking.next_group += count;
        marking.pass_card_count += batch->left_count;
        gc_totals.watch_pages += batch->left_count;
        if (concurrent)
            gc_hook_fence_threads();
    }
    MarkQueue queue;
    queue_begin(&queue, &markers[0], false);
    for (uint32_t left = MIN(batch->left_count, STEP_CARDS); left > 0; left--)
        card_visit(cards_next(batch), true, mark_slot, &queue);
    queue_finish(&queue);
    return true;
}

bool mark_step(const _Atomic uint32_t *interrupt)
{
    DEBUG_ASSERT(lock_is_held(RANK_COLLECTOR_TURN));
    take_over_from_helpers();
    if (markers[0].stack.count == 0)
        return revisit_cards(interrupt != NULL);
    if (interrupt)
        step_with(workers_for_background, interrupt);
    else
        step_alone();
    return true;
}

size_t mark_restart_pass(void)
{
    size_t count = marking.pass_card_count;
    marking.pass_card_count = 0;
    begin_pass();
    gc_hook_fence_threads();
    return count;
}

bool mark_finish_by(int64_t deadline_nanoseconds)
{
    marking.overflowed = false;
    do {
        while (mark_step(NULL))
            if (deadline_nanoseconds != INT64_MAX && os_now_nanoseconds() > deadline_nanoseconds)
                return false;
        begin_pass();
    } while (marking.group_count > 0);
    return true;
}

/* ---- Beginning and end ---- */

static void mark_root(UNUSED void *context, Object **slot)
{
    zone_keep(*slot);
    MarkQueue queue;
    queue_begin(&queue, &markers[0], false);
    mark_slot(&queue, slot);
    queue_finish(&queue);
}

void mark_begin(bool keeps_weak)
{
    /* An abandoned cycle may have left entries on the stacks. */
    for (uint32_t i = 0; i < MAX(marking.helped_count, 1); i++)
        markers[i].stack.count = markers[i].marked_bytes = 0;
    marking.helped_count = 0;
    marking.keeps_weak = keeps_weak;
    marking.overflowed = false;
    marking.group_count = marking.next_group = marking.batch.left_count = 0;
    marking.pass_card_count = 0;
}

void mark_roots(void)
{
    roots_visit(false, mark_root, NULL);
    if (marking.keeps_weak)
        roots_visit_weak(false, mark_root, NULL);
    nursery_visit_survivors(mark_root, NULL);
}

static void drain(void)
{
    for (; markers[0].stack.count > 0; take_over_from_helpers())
        step_with(workers_for_pause, NULL);
    if (marking.overflowed)
        mark_finish_by(INT64_MAX);
}

static Object *survivor(Object *object)
{
    bool is_alive = gc_contains(object) ? is_young(object) || is_marked(object) : !zone_is_condemned(object);
    return is_alive ? object : NULL;
}

const Tracer mark_tracer = {survivor, mark_root, drain, .young_only = false};

size_t mark_marked_bytes(void)
{
    return markers[0].marked_bytes;
}

size_t mark_end(void)
{
    for (Marker *marker = markers; marker < markers + GC_MAX_WORKERS; marker++)
        if (marker->stack.items)
            LIST_FREE(marker->stack);
    return markers[0].marked_bytes;
}
