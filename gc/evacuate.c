#include "gc/evacuate.h"

#include "gc/cards.h"
#include "gc/nursery.h"
#include "gc/promotion.h"
#include "gc/regions.h"
#include "gc/roots.h"
#include "gc/workers.h"

enum {
    STACK_ENTRIES = 512,
    STRESS_STACK_ENTRIES = 8,
    /* An entry is the address of a copy to scan, with IS_OLD if it was promoted; or a region of a large object. */
    IS_OLD = 1,
    IS_LARGE_PART = 2,
    /* The header of an object that another worker is copying. */
    BEING_COPIED = FORWARDED,
    PREFETCH_AHEAD_BYTES = 1 * KIB, /* objects are often reached in the order in which they were made */
    CHUNK_BYTES = 4 * KIB,          /* that a worker takes at a time for survivors of one age */
};

/* The old copy of an evacuated object. When the mark stack is full, these are linked into an overflow list, and tracing
 * therefore needs no memory of its own. An object with references always has room for the link. */
typedef struct Original {
    Object header; /* forwarded */
    struct Original *next;
} Original;

typedef struct {
    _Alignas(64) uint32_t count; /* of the stack; workers share no cache line */
    uint32_t capacity;
    uint8_t next_ages[AGE_FREE]; /* of a copy, by its original's age; AGE_NEW if it is to be promoted */
    Original *overflow;
    uint32_t large_head; /* a list of the large objects that it has reached, and not yet put on its stack */
    Promotion promotion;
    Extent chunks[AGE_FREE];       /* by the age of the copies */
    size_t copied_bytes[AGE_FREE]; /* by the age of the originals */
    size_t card_count, promoted_large_bytes;
    uintptr_t stack[STACK_ENTRIES];
} Evacuator;

static Evacuator evacuators[GC_MAX_WORKERS];

static struct {
    const YoungPlan *plan;
    uint32_t worker_count;
    uint8_t wanted_cards, cleared_cards;
    uint32_t group_count, groups_per_claim;
    _Atomic uint32_t claimed_groups;
    bool roots_visited;

    /* The survivors' regions, under the workers' lock. */
    Extent room;
    uint32_t first_region;
    size_t regions_left;
} job;

/* A hot loop's view of its worker. It is a local variable, so that the compiler can keep its fields in registers. */
typedef struct {
    HeapMap map;
    Evacuator *worker;
} Scan;

/* ---- Room for survivors ---- */

static Extent take_chunk(size_t size_bytes, uint32_t age)
{
    if (extent_bytes(job.room) < size_bytes) {
        if (job.regions_left == 0)
            return (Extent){0};
        job.regions_left--;
        uint32_t region = nursery_new_region(REGION_SURVIVORS);
        ASSERT(region != NO_REGION);
        gc_heap.regions[region].next = job.first_region;
        job.first_region = region;
        job.room = (Extent){region_start(region), region_start(region + 1)};
    }
    Extent chunk = {job.room.start, job.room.start + size_bytes};
    job.room.start = chunk.end;
    memset(&gc_heap.map.ages[card_of(chunk.start)], (int)age, size_bytes / CARD_BYTES);
    regions_note_written(chunk.start, size_bytes);
    return chunk;
}

/* NULL once the survivors have had all the regions that the plan allows; the worker then promotes the rest. */
static __attribute__((noinline)) uint8_t *allocate_survivor_slowly(Evacuator *worker, size_t size_bytes, uint32_t age)
{
    workers_lock();
    Extent chunk = take_chunk(MAX(align_up(size_bytes, CARD_BYTES), CHUNK_BYTES), age);
    workers_unlock();
    if (!chunk.start)
        memset(worker->next_ages, AGE_NEW, sizeof worker->next_ages);
    else if (extent_bytes(chunk) - size_bytes > extent_bytes(worker->chunks[age]))
        worker->chunks[age] = (Extent){chunk.start + size_bytes, chunk.end};
    return chunk.start;
}

static ALWAYS_INLINE uint8_t *allocate_survivor(const HeapMap *map, Evacuator *worker, size_t size_bytes, uint32_t age)
{
    Extent *chunk = &worker->chunks[age];
    uint8_t *place = chunk->start;
    if (LIKELY(size_bytes <= extent_bytes(*chunk)))
        chunk->start += size_bytes;
    else if (!(place = allocate_survivor_slowly(worker, size_bytes, age)))
        return NULL;
    bitmap_set(map->starts, (uintptr_t)(place - map->base));
    return place;
}

/* ---- One reference ---- */

/* Returns whether the object stays young. */
static __attribute__((noinline)) bool keep_large(Evacuator *worker, const Object *object)
{
    uint32_t head = region_of(object);
    workers_lock();
    if (gc_heap.map.kinds[head] == REGION_YOUNG_LARGE) {
        bool has_references = object_has_references(object);
        if (gc_heap.map.ages[card_of(object)] < job.plan->large_tenure_age &&
            !(has_references && job.plan->for_marker)) {
            STORE_RELAXED(gc_heap.map.kinds[head], REGION_SURVIVOR_LARGE);
        } else {
            young_promote_large(head);
            worker->promoted_large_bytes += object_bytes(object);
        }
        if (has_references) {
            gc_heap.regions[head].next_unscanned = worker->large_head;
            worker->large_head = head;
        }
    }
    bool stays_young = gc_heap.map.kinds[head] == REGION_SURVIVOR_LARGE;
    workers_unlock();
    return stays_young;
}

/* Returns the object's header, which is the caller's to replace unless it is FORWARDED. */
static ALWAYS_INLINE uintptr_t claim_header(Object *object, bool shared)
{
    uintptr_t *word = (uintptr_t *)object;
    if (!shared)
        return *word;
    uintptr_t header = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    if (!(header & FORWARDED) &&
        __atomic_compare_exchange_n(word, &header, BEING_COPIED, false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
        return header;
    for (uint32_t turns = 0; header == BEING_COPIED; header = __atomic_load_n(word, __ATOMIC_ACQUIRE))
        workers_spin(&turns);
    return header;
}

static ALWAYS_INLINE void push_copy(Evacuator *worker, Object *original, uintptr_t entry)
{
    if (LIKELY(worker->count < worker->capacity)) {
        worker->stack[worker->count++] = entry;
    } else {
        ((Original *)original)->next = worker->overflow;
        worker->overflow = (Original *)original;
    }
}

/* Makes the slot's object survive, and updates the slot. Returns whether it now refers to a young object. Two workers
 * may do this to one slot, if an object is promoted into a dirty card; both then store the same address. */
static ALWAYS_INLINE bool evacuate(const HeapMap *map, Evacuator *worker, Object **slot, bool shared)
{
    Object *object = __atomic_load_n(slot, __ATOMIC_RELAXED);
    uintptr_t offset = (uintptr_t)object - (uintptr_t)map->base;
    if (offset >= map->size_bytes)
        return false;
    RegionKind kind = LOAD_RELAXED(map->kinds[offset >> REGION_SHIFT]);
    if (kind < REGION_YOUNG)
        return kind_is_young(kind);
    if (UNLIKELY(kind != REGION_YOUNG)) {
        if (kind == REGION_YOUNG_LARGE)
            return keep_large(worker, object);
        if (bitmap_test(map->marks, offset))
            return true; /* pinned */
    }

    uintptr_t header = claim_header(object, shared);
    if (header & FORWARDED) {
        __atomic_store_n(slot, (Object *)(header - FORWARDED), __ATOMIC_RELAXED);
        return kind_is_young(map->kinds[(header - (uintptr_t)map->base) >> REGION_SHIFT]);
    }
    __builtin_prefetch((uint8_t *)object + PREFETCH_AHEAD_BYTES, 1);
    const GcShape *shape = (const GcShape *)(uintptr_t)(uint32_t)header;
    size_t size = object_bytes_by_shape(object, shape);
    uint32_t age = map->ages[offset >> GC_CARD_SHIFT], next_age = worker->next_ages[age];
    worker->copied_bytes[age] += size;
    uint8_t *place = next_age != AGE_NEW ? allocate_survivor(map, worker, size, next_age) : NULL;
    bool stays_young = place != NULL;
    if (!stays_young)
        place = promotion_allocate(&worker->promotion, map, size, shared);

    Object *copy = object_copy(place, object, size);
    if (shared)
        *(uintptr_t *)copy = header;
    __atomic_store_n((uintptr_t *)object, (uintptr_t)copy + FORWARDED, shared ? __ATOMIC_RELEASE : __ATOMIC_RELAXED);
    __atomic_store_n(slot, copy, __ATOMIC_RELAXED);
    if (shape->flags & SHAPE_HAS_REFERENCES)
        push_copy(worker, object, (uintptr_t)copy + (stays_young ? 0 : IS_OLD));
    return stays_young;
}

/* ---- Scanning. Each loop exists twice, so that a lone worker pays nothing for there being others at times. ---- */

typedef struct {
    Scan scan;
    bool is_old; /* the object whose slots are being visited */
} Holder;

static ALWAYS_INLINE void visit_slot(void *context, Object **slot, bool shared)
{
    const Holder *holder = context;
    if (evacuate(&holder->scan.map, holder->scan.worker, slot, shared) && holder->is_old)
        cards_remember(slot);
}

static ALWAYS_INLINE void visit_slot_alone(void *context, Object **slot)
{
    visit_slot(context, slot, false);
}

static ALWAYS_INLINE void visit_slot_shared(void *context, Object **slot)
{
    visit_slot(context, slot, true);
}

static void scan_large_part(Evacuator *worker, uint32_t region);

/* Refills an empty stack from the two lists. */
static __attribute__((noinline)) bool refill_stack(Evacuator *worker)
{
    for (Original *original; worker->count < worker->capacity / 2 && (original = worker->overflow);) {
        worker->overflow = original->next;
        Object *copy = object_forwardee(&original->header);
        worker->stack[worker->count++] = (uintptr_t)copy + (is_young(copy) ? 0 : IS_OLD);
    }
    if (worker->count == 0 && worker->large_head != NO_REGION) {
        worker->stack[worker->count++] = (uintptr_t)region_start(worker->large_head) + IS_LARGE_PART;
        worker->large_head = gc_heap.regions[worker->large_head].next_unscanned;
    }
    return worker->count > 0;
}

static ALWAYS_INLINE void drain_stack(Evacuator *worker, bool shared)
{
    Holder holder = {{gc_heap.map, worker}, false};
    while (worker->count > 0 || ((worker->overflow || worker->large_head != NO_REGION) && refill_stack(worker))) {
        if (shared)
            worker->count = (uint32_t)workers_share(worker->stack, worker->count);
        uintptr_t entry = worker->stack[--worker->count];
        if (UNLIKELY(entry & IS_LARGE_PART)) {
            scan_large_part(worker, region_of((const void *)entry));
            continue;
        }
        holder.is_old = entry & IS_OLD;
        object_visit((Object *)(entry & ~(uintptr_t)IS_OLD), shared ? visit_slot_shared : visit_slot_alone, &holder);
    }
}

static void drain_alone(Evacuator *worker)
{
    drain_stack(worker, false);
}

static void drain_shared(Evacuator *worker)
{
    drain_stack(worker, true);
}

static void drain(Evacuator *worker)
{
    (worker->promotion.shared ? drain_shared : drain_alone)(worker);
}

static __attribute__((noinline)) bool evacuate_out_of_line(Evacuator *worker, Object **slot)
{
    return worker->promotion.shared ? evacuate(&gc_heap.map, worker, slot, true)
                                    : evacuate(&gc_heap.map, worker, slot, false);
}

/* Most slots of a dirty card refer to old objects. */
static ALWAYS_INLINE void visit_card_slot(void *context, Object **slot)
{
    const Scan *scan = context;
    uintptr_t offset = (uintptr_t)__atomic_load_n(slot, __ATOMIC_RELAXED) - (uintptr_t)scan->map.base;
    if (offset < scan->map.size_bytes &&
        UNLIKELY(kind_is_young(LOAD_RELAXED(scan->map.kinds[offset >> REGION_SHIFT]))) &&
        evacuate_out_of_line(scan->worker, slot))
        cards_remember(slot);
}

static void scan_groups(Evacuator *worker, const uint32_t *groups, uint32_t count, bool drains)
{
    Scan scan = {gc_heap.map, worker};
    CardBatch batch;
    cards_gather(&batch, groups, count, job.wanted_cards, job.cleared_cards);
    worker->card_count += batch.left_count;
    while (batch.left_count > 0) {
        card_visit(cards_next(&batch), false, visit_card_slot, &scan);
        if (drains && worker->count > 0)
            drain(worker);
    }
}

/* A large object has cards even while it is young, and they stand for all its references to young objects. The caller
 * has just taken an entry off the stack, which leaves room for the next part. */
static void scan_large_part(Evacuator *worker, uint32_t region)
{
    uint32_t next = region + 1, groups[REGION_GROUPS];
    if (next < gc_heap.region_count && kind_is_tail(LOAD_RELAXED(gc_heap.map.kinds[next])))
        worker->stack[worker->count++] = (uintptr_t)region_start(next) + IS_LARGE_PART;
    for (uint32_t i = 0; i < REGION_GROUPS; i++)
        groups[i] = region * REGION_GROUPS + i;
    scan_groups(worker, groups, REGION_GROUPS, false);
}

/* ---- The job ---- */

static void evacuate_root(UNUSED void *context, Object **slot)
{
    if (is_young(*slot))
        evacuate_out_of_line(&evacuators[0], slot);
}

static void scan_if_pinned_young(Object *object, UNUSED bool by_sleeping_thread)
{
    if (kind_of(object) == REGION_YOUNG_WITH_PINS)
        object_visit(object, evacuate_root, NULL);
}

static void keep_generation_1(void)
{
    FOR_EACH_YOUNG_REGION (region) {
        RegionKind kind = gc_heap.map.kinds[region];
        if (kind != REGION_YOUNG && kind != REGION_YOUNG_WITH_PINS)
            continue;
        FOR_EACH_OBJECT (object, region)
            if (gc_heap.map.ages[card_of(object)] != AGE_NEW)
                evacuate_root(NULL, &(Object *){object});
    }
}

static void visit_roots(void)
{
    roots_visit_pinned(scan_if_pinned_young);
    roots_visit(true, evacuate_root, NULL);
    if (job.plan->keeps_weak)
        roots_visit_weak(true, evacuate_root, NULL);
    if (job.plan->keeps_generation_1)
        keep_generation_1();
}

static void work(uint32_t index, const Packet *packet)
{
    Evacuator *worker = &evacuators[index];
    memcpy(worker->stack, packet->entries, packet->count * sizeof *packet->entries);
    worker->count = packet->count;
    if (index == 0 && !job.roots_visited) {
        job.roots_visited = true;
        visit_roots();
    }
    for (drain(worker); job.claimed_groups < job.group_count; drain(worker)) {
        uint32_t first = atomic_fetch_add(&job.claimed_groups, job.groups_per_claim);
        if (first < job.group_count)
            scan_groups(worker, gc_heap.pause_groups + first, MIN(job.groups_per_claim, job.group_count - first), true);
    }
}

static void prepare_job(const YoungPlan *plan)
{
    enum { CLAIMS_PER_WORKER = 16 };
    job.plan = plan;
    job.roots_visited = false;
    job.room = (Extent){0};
    job.first_region = NO_REGION;
    job.regions_left = plan->survivor_region_count;

    job.wanted_cards = cards_young_bits();
    job.cleared_cards = job.wanted_cards | (gc_heap.marking ? 0 : GC_CARD_DIRTY);
    gc_heap.survivor_card ^= CARD_SURVIVOR_BOTH;
    job.claimed_groups = 0;
    job.group_count = cards_list_groups(gc_heap.pause_groups, job.wanted_cards, job.cleared_cards);
    uint32_t share = job.group_count / (plan->worker_count * CLAIMS_PER_WORKER) + 1;
    job.groups_per_claim = plan->worker_count > 1 ? MIN(share, BATCH_GROUPS) : BATCH_GROUPS;

    for (Evacuator *worker = evacuators; worker < evacuators + plan->worker_count; worker++) {
        memset(worker, 0, offsetof(Evacuator, stack));
        worker->capacity = gc_heap.stress ? STRESS_STACK_ENTRIES : STACK_ENTRIES;
        for (uint32_t age = 0; age < plan->tenure_age; age++)
            worker->next_ages[age] = (uint8_t)MIN(age + 1, AGE_MAX);
        if (plan->keeps_sample)
            worker->next_ages[AGE_SAMPLED] = AGE_SAMPLED;
        worker->large_head = NO_REGION;
        worker->promotion.grey_cards = gc_heap.marking ? CARD_WATCH : 0;
        worker->promotion.shared = plan->worker_count > 1;
    }
}

void evacuate_reachable(const YoungPlan *plan, YoungOutcome *outcome)
{
    prepare_job(plan);
    job.worker_count = 1;
    if (plan->worker_count > 1) {
        job.worker_count = workers_run(plan->worker_count, work);
        for (uint32_t i = 0; i < job.worker_count; i++)
            promotion_finish(&evacuators[i].promotion);
    } else {
        work(0, &(const Packet){0});
    }
    outcome->worker_count = job.worker_count;
}

static Object *survivor(Object *object)
{
    RegionKind kind = kind_of(object);
    if (kind < REGION_YOUNG || (kind == REGION_YOUNG_WITH_PINS && is_marked(object)))
        return object;
    return object_is_forwarded(object) ? object_forwardee(object) : NULL;
}

static void drain_first(void)
{
    drain(&evacuators[0]);
}

const Tracer evacuate_tracer = {survivor, evacuate_root, drain_first, .young_only = true};

uint32_t evacuate_finish(YoungOutcome *outcome)
{
    promotion_finish(&evacuators[0].promotion);
    for (const Evacuator *worker = evacuators; worker < evacuators + job.worker_count; worker++) {
        for (uint32_t age = 0; age < AGE_FREE; age++) {
            outcome->copied_by_age[age] += worker->copied_bytes[age];
            outcome->copied_bytes += worker->copied_bytes[age];
            outcome->helped_bytes += worker == evacuators ? 0 : worker->copied_bytes[age];
            outcome->kept_bytes += worker->copied_bytes[age];
        }
        outcome->kept_bytes -= worker->promotion.total_bytes;
        outcome->promoted_bytes += worker->promotion.total_bytes + worker->promoted_large_bytes;
        outcome->card_count += worker->card_count;
    }
    return job.first_region;
}
