#include "gc/mark.h"

#include "gc/cards.h"
#include "gc/host.h"
#include "gc/list.h"
#include "gc/record.h"
#include "gc/roots.h"
#include "vm/base/zone.h"

enum {
    STEP_OBJECTS = 1024,
    STEP_CARDS = 64,
    /* A large object is scanned a slice at a time, which keeps both a step and the stack short. */
    SLICE_BYTES = 4 * KIB,
    SLICE_COST = 128, /* in objects */
    USUAL_OBJECT_BYTES = 40,
    STRESS_STACK_ENTRIES = 256,
    IS_SLICE = 1,
};

static struct {
    LIST_OF(uintptr_t) stack; /* objects; or the address of a slice, plus IS_SLICE */
    bool overflowed;
    size_t marked_bytes;
    size_t pass_card_count;
    CardCursor cursor;
} marker;

/* Completes the marks of an object that has been reached. */
static ALWAYS_INLINE size_t note_extent(const HeapMap *map, const Object *object)
{
    size_t size = object_bytes(object);
    marker.marked_bytes += size;
    if (LIKELY(size < LARGE_OBJECT_BYTES))
        bitmap_set_range(map->marks, (uintptr_t)object - (uintptr_t)map->base, size);
    return size;
}

static bool grow_stack(void)
{
    return !(gc_heap.stress && marker.stack.capacity >= STRESS_STACK_ENTRIES) &&
           LIST_RESERVE(marker.stack, marker.stack.count + 1);
}

static Object *large_object_at(const void *address)
{
    return large_object(gc_heap.regions[region_of(address)].head);
}

static __attribute__((noinline)) void push_slowly(uintptr_t entry)
{
    if (grow_stack()) {
        marker.stack.items[marker.stack.count++] = entry;
        return;
    }
    uint8_t *start = (uint8_t *)(entry & ~(uintptr_t)IS_SLICE);
    Object *object = entry & IS_SLICE ? large_object_at(start) : (Object *)start;
    if (!(entry & IS_SLICE))
        note_extent(&gc_heap.map, object);
    if (object_has_references(object)) {
        cards_set(start, (size_t)(object_end(object) - start), CARD_WATCH);
        marker.overflowed = true;
    }
}

static ALWAYS_INLINE void push(uintptr_t entry)
{
    if (LIKELY(marker.stack.count < marker.stack.capacity))
        marker.stack.items[marker.stack.count++] = entry;
    else
        push_slowly(entry);
}

static __attribute__((noinline)) void note_reference_to_sparse(Object **slot, const Object *object)
{
    gc_heap.regions[region_of(object)].incoming_count++;
    if (gc_contains(slot))
        cards_set(slot, POINTER_SIZE, CARD_TO_SPARSE);
}

static ALWAYS_INLINE void mark_and_push(const HeapMap *map, uintptr_t offset)
{
    if (bitmap_test(map->marks, offset))
        return;
    bitmap_set(map->marks, offset);
    push((uintptr_t)map->base + offset);
}

/* Marking waits mostly for memory, first for a reference's mark and then for its object. So each waits in a queue
 * while it is fetched. This is the first; it is empty between steps. */
typedef struct {
    HeapMap map;
    uint32_t added, tested;
    uintptr_t offsets[PREFETCH_DEPTH];
} Shader;

static ALWAYS_INLINE void shade_oldest(Shader *shader)
{
    mark_and_push(&shader->map, shader->offsets[shader->tested++ % PREFETCH_DEPTH]);
}

static ALWAYS_INLINE void shade(void *context, Object **slot)
{
    Shader *shader = context;
    Object *object = __atomic_load_n(slot, __ATOMIC_RELAXED);
    uintptr_t offset = (uintptr_t)object - (uintptr_t)shader->map.base;
    if (offset >= shader->map.size_bytes)
        return;
    RegionKind kind = shader->map.kinds[offset >> REGION_SHIFT];
    if (UNLIKELY(kind != REGION_OLD)) {
        if (!kind_is_old(kind))
            return;
        if (kind == REGION_SPARSE)
            note_reference_to_sparse(slot, object);
    }
    __builtin_prefetch(&shader->map.marks[offset >> GC_CARD_SHIFT], 1);
    if (shader->added - shader->tested == PREFETCH_DEPTH)
        shade_oldest(shader);
    shader->offsets[shader->added++ % PREFETCH_DEPTH] = offset;
}

static ALWAYS_INLINE void shader_begin(Shader *shader)
{
    shader->map = gc_heap.map;
    shader->added = shader->tested = 0;
}

static ALWAYS_INLINE void shader_finish(Shader *shader)
{
    while (shader->tested != shader->added)
        shade_oldest(shader);
}

static void shade_root(UNUSED void *context, Object **slot)
{
    zone_keep(*slot);
    Shader shader;
    shader_begin(&shader);
    shade(&shader, slot);
    shader_finish(&shader);
}

static __attribute__((noinline)) void scan_slice(uint8_t *from)
{
    Object *object = large_object_at(from);
    uint8_t *to = from + SLICE_BYTES;
    if (to < object_end(object))
        push((uintptr_t)to + IS_SLICE);
    Shader shader;
    shader_begin(&shader);
    object_visit_part(object, from, to, shade, &shader);
    shader_finish(&shader);
}

static void scan_from_stack(void)
{
    Shader shader;
    shader_begin(&shader);
    Object *queue[PREFETCH_DEPTH];
    uint32_t queued = 0, scanned = 0;
    for (int32_t budget = STEP_OBJECTS;;) {
        while (budget > 0 && marker.stack.count > 0 && queued - scanned < PREFETCH_DEPTH) {
            uintptr_t entry = marker.stack.items[--marker.stack.count];
            if (UNLIKELY(entry & IS_SLICE)) {
                scan_slice((uint8_t *)(entry - IS_SLICE));
                budget -= SLICE_COST;
                continue;
            }
            __builtin_prefetch((void *)entry);
            __builtin_prefetch((void *)(entry + USUAL_OBJECT_BYTES - GRANULE_BYTES));
            queue[queued++ % PREFETCH_DEPTH] = (Object *)entry;
            budget--;
        }
        if (scanned == queued) {
            if (shader.tested == shader.added)
                return;
            shade_oldest(&shader);
            continue;
        }

        Object *object = queue[scanned++ % PREFETCH_DEPTH];
        size_t size = note_extent(&shader.map, object);
        if (!object_has_references(object))
            continue;
        if (UNLIKELY(size >= LARGE_OBJECT_BYTES)) {
            push((uintptr_t)object + IS_SLICE);
        } else {
            object_visit(object, shade, &shader);
            budget -= (int32_t)(size * SLICE_COST / SLICE_BYTES);
        }
    }
}

/* A revisit finds anew whether a card refers to a sparse region. */
static bool revisit_cards(bool concurrent)
{
    CardCursor *cursor = &marker.cursor;
    if (cursor->next == cursor->count) {
        cursor->end_region = gc_heap.region_count;
        if (!cards_gather(cursor, CARD_WATCH, CARD_ALL & ~CARD_YOUNG))
            return false;
        marker.pass_card_count += cursor->count;
        gc_totals.watch_pages += cursor->count;
        if (concurrent)
            host_fence_threads();
    }
    Shader shader;
    shader_begin(&shader);
    for (uint32_t end = MIN(cursor->count, cursor->next + STEP_CARDS); cursor->next < end;)
        card_visit(cards_next(cursor), true, shade, &shader);
    shader_finish(&shader);
    return true;
}

bool mark_step(bool concurrent)
{
    if (marker.stack.count == 0)
        return revisit_cards(concurrent);
    scan_from_stack();
    return true;
}

size_t mark_restart_pass(void)
{
    size_t count = marker.pass_card_count;
    marker.pass_card_count = 0;
    /* The rest of a batch is clean already, so it stays. */
    marker.cursor.region = 0;
    return count;
}

void mark_begin(void)
{
    marker.stack.count = marker.marked_bytes = marker.pass_card_count = 0;
    marker.overflowed = false;
    cards_begin(&marker.cursor, 0, 0);
}

void mark_roots(void)
{
    roots_visit(false, shade_root, NULL);
}

bool mark_finish_by(int64_t deadline_nanoseconds)
{
    do {
        marker.overflowed = false;
        mark_restart_pass();
        while (mark_step(false))
            if (deadline_nanoseconds != INT64_MAX && os_now_nanoseconds() > deadline_nanoseconds)
                return false;
    } while (marker.overflowed);
    return true;
}

static void drain(void)
{
    while (marker.stack.count > 0)
        scan_from_stack();
    if (marker.overflowed)
        mark_finish_by(INT64_MAX);
}

static Object *survivor(Object *object)
{
    return (gc_contains(object) ? is_marked(object) : !zone_is_doubted(object)) ? object : NULL;
}

const Tracer mark_tracer = {survivor, shade_root, drain, .young_only = false};

size_t mark_marked_bytes(void)
{
    return marker.marked_bytes;
}

size_t mark_end(void)
{
    LIST_FREE(marker.stack);
    return marker.marked_bytes;
}
