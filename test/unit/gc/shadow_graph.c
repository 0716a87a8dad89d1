/* Seeded random mutators change a graph in the heap and its shadow outside, and the two must stay the same.
 * CLIVM_SEED picks other seeds. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "gc/background.h"
#include "gc/cards.h"
#include "test/unit/gc/fixture.h"

enum { HANDLE_COUNT = 16, STATIC_COUNT = 8, TABLE_LENGTH = 12000, CHECK_EVERY = 10000, GRAPH_DIFFERS = 42 };

static const GcShape biased_shape = {SHAPE_HAS_REFERENCES | SHAPE_ALIGNS_DATA, NODE_SIZE, &node_map};

/* An object's id is in its sync word. 0 stands for null. */
typedef uint32_t Id;

typedef struct {
    const GcShape *shape;
    uint32_t length;
    uint32_t visit;
    Object *address; /* as of that visit */
    Object *fixed_address;
    Id *edges;
} Shadow;

typedef enum { BARRIER_WHOLE, BARRIER_NONE } Barrier;

typedef struct {
    uint64_t random;
    uint32_t steps;
    Barrier barrier;
    Shadow *shadows;
    Id count;
    uint32_t visit;
    Id *unvisited;
    size_t unvisited_count;

    Id roots[ROOT_COUNT], byref, pinned, pinned_byref, watched;
    size_t byref_offset, pinned_byref_offset;
    Object *pinned_at, *pinned_byref_at;
    Object *statics[STATIC_COUNT];
    Id static_ids[STATIC_COUNT];
    struct TestHandle {
        Handle handle;
        HandleKind kind;
        Id target, dependent;
        Object *address;
    } handles[HANDLE_COUNT];
} Mutator;

/* Root 0 is a large table that keeps much of the graph alive. */
enum { TABLE_ROOT, FIRST_FREE_ROOT };

#define EXPECT(condition) ((condition) ? (void)0 : differ(#condition, __LINE__))

static bool difference_is_expected;

static _Noreturn void differ(const char *condition, int line)
{
    if (!difference_is_expected)
        fprintf(stderr, "the heap differs from its shadow: %s, line %d\n", condition, line);
    _exit(GRAPH_DIFFERS);
}

static uint32_t pick(Mutator *m, uint32_t bound)
{
    m->random = m->random * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((m->random >> 32) * bound >> 32);
}

static Id id_of(const Object *object)
{
    return object ? *object_sync(object) : 0;
}

static uint32_t edge_count(const Shadow *shadow)
{
    return !(shadow->shape->flags & SHAPE_HAS_REFERENCES) ? 0 : shadow->shape->map == &node_map ? 2 : shadow->length;
}

static Object **edge_slot(Object *object, uint32_t index)
{
    if (has_shape(object, &references_shape))
        return &references_of(object)[index];
    if (has_shape(object, &triples_shape))
        return &((Triple *)((Vector *)object)->data)[index].reference;
    return index == 0 ? &((Node *)object)->left : &((Node *)object)->right;
}

/* ---- Comparing ---- */

static void expect_object(Mutator *m, Object *object, Id id)
{
    EXPECT(object ? gc_contains(object) && id_of(object) == id : id == 0);
    Shadow *shadow = &m->shadows[id];
    if (!id || shadow->visit == m->visit) {
        EXPECT(shadow->address == object);
        return;
    }
    EXPECT(has_shape(object, shadow->shape) && (!shadow->fixed_address || shadow->fixed_address == object));
    EXPECT(!(shadow->shape->flags & SHAPE_HAS_COMPONENTS) || ((Vector *)object)->length == shadow->length);
    EXPECT((uintptr_t)(shadow->shape == &biased_shape ? object + 1 : object) % 8 == 0);
    if (shadow->shape == &bytes_shape)
        for (uint32_t i = 0; i < shadow->length; i += 1 + i / 8)
            EXPECT(((Vector *)object)->data[i] == (uint8_t)id);
    shadow->visit = m->visit;
    shadow->address = object;
    m->unvisited[m->unvisited_count++] = id;
}

static void expect_reachable(Mutator *m)
{
    while (m->unvisited_count > 0) {
        Shadow *shadow = &m->shadows[m->unvisited[--m->unvisited_count]];
        for (uint32_t i = 0; i < edge_count(shadow); i++)
            expect_object(m, *edge_slot(shadow->address, i), shadow->edges[i]);
    }
}

static bool was_reached(const Mutator *m, Id id)
{
    return id && m->shadows[id].visit == m->visit;
}

static void expect_strong_roots(Mutator *m)
{
    for (size_t i = 0; i < ROOT_COUNT; i++)
        expect_object(m, self->roots[i], m->roots[i]);
    for (size_t i = 0; i < STATIC_COUNT; i++)
        expect_object(m, m->statics[i], m->static_ids[i]);
    expect_object(m, (Object *)((uintptr_t)self->byref - m->byref_offset), m->byref);
    expect_object(m, (Object *)((uintptr_t)self->pinned_byref - m->pinned_byref_offset), m->pinned_byref);
    expect_object(m, self->pinned, m->pinned);
    EXPECT(self->pinned == m->pinned_at);
    EXPECT((uintptr_t)self->pinned_byref == (uintptr_t)m->pinned_byref_at + m->pinned_byref_offset);
    for (struct TestHandle *h = m->handles; h < m->handles + HANDLE_COUNT; h++) {
        if (h->handle && (h->kind == HANDLE_STRONG || h->kind == HANDLE_PINNED))
            expect_object(m, *h->handle, h->target);
        EXPECT(!h->handle || h->kind != HANDLE_PINNED || *h->handle == h->address);
    }
    expect_reachable(m);
}

/* With `exact`, what the shadow cannot reach must be gone as well. */
static void expect_same_graph(Mutator *m, bool exact)
{
    m->visit++;
    expect_strong_roots(m);
    for (size_t round = 0; round < HANDLE_COUNT; round++) {
        for (struct TestHandle *h = m->handles; h < m->handles + HANDLE_COUNT; h++)
            if (h->handle && h->kind == HANDLE_DEPENDENT && was_reached(m, h->target))
                expect_object(m, gc_handle_dependent(h->handle), h->dependent);
        expect_reachable(m);
    }
    for (struct TestHandle *h = m->handles; h < m->handles + HANDLE_COUNT; h++) {
        if (h->handle && was_reached(m, h->target))
            expect_object(m, *h->handle, h->target);
        else if (h->handle)
            EXPECT(!*h->handle || (!exact && id_of(*h->handle) == h->target));
    }
    if (was_reached(m, m->watched))
        expect_object(m, self->watched, m->watched);
    else
        EXPECT(!self->watched || (!exact && id_of(self->watched) == m->watched));
}

/* ---- Mutating ---- */

static void set_root(Mutator *m, size_t root, Object *object)
{
    self->roots[root] = object;
    m->roots[root] = id_of(object);
}

static uint32_t pick_root(Mutator *m)
{
    return FIRST_FREE_ROOT + pick(m, ROOT_COUNT - FIRST_FREE_ROOT);
}

static Object *make(Mutator *m, const GcShape *shape, uint32_t length, GcAllocFlags flags)
{
    Object *object = gc_allocate(&self->mutator, shape, length, flags);
    EXPECT(object && *object_sync(object) == 0);
    *object_sync(object) = ++m->count;
    Shadow *shadow = &m->shadows[m->count];
    *shadow = (Shadow){shape, length, .fixed_address = flags & GC_ALLOC_PINNED ? object : NULL};
    shadow->edges = edge_count(shadow) ? calloc(edge_count(shadow), sizeof(Id)) : NULL;
    if (shape == &bytes_shape && length > 0) {
        uint8_t *data = ((Vector *)object)->data;
        EXPECT(data[0] == 0 && data[length / 2] == 0 && data[length - 1] == 0);
        memset(data, (uint8_t)m->count, length);
    }
    return object;
}

static Object *make_any(Mutator *m)
{
    uint32_t size_class = pick(m, 1000);
    uint32_t bytes = pick(m, size_class < 930 ? 100 : size_class < 995 ? 3000 : size_class < 999 ? 90000 : 600000);
    GcAllocFlags flags = pick(m, 100) == 0 ? GC_ALLOC_PINNED : GC_ALLOC_NORMAL;
    switch (pick(m, 8)) {
    case 0: return make(m, &empty_shape, 0, flags);
    case 1:
    case 2: return make(m, &bytes_shape, bytes, flags);
    case 3: return make(m, &references_shape, bytes / POINTER_SIZE, flags);
    case 4: return make(m, &triples_shape, bytes / sizeof(Triple), flags);
    case 5: return make(m, &biased_shape, 0, flags);
    default: return make(m, &node_shape, 0, flags);
    }
}

typedef struct {
    Object **slot; /* NULL if the object has none */
    Id *shadow;
} Edge;

static Edge pick_edge(Mutator *m, Object *object)
{
    Shadow *shadow = &m->shadows[id_of(object)];
    if (!object || edge_count(shadow) == 0)
        return (Edge){0};
    uint32_t index = pick(m, edge_count(shadow));
    Edge edge = {edge_slot(object, index), &shadow->edges[index]};
    EXPECT(id_of(*edge.slot) == *edge.shadow);
    return edge;
}

/* The end of a short random walk, or null. */
static Object *pick_object(Mutator *m)
{
    Object *object = self->roots[pick(m, 2) ? TABLE_ROOT : pick_root(m)];
    for (uint32_t steps = pick(m, 5); steps > 0; steps--) {
        Edge edge = pick_edge(m, object);
        if (edge.slot && *edge.slot)
            object = *edge.slot;
    }
    return object;
}

static void set_edge(Mutator *m, Edge edge, Object *target)
{
    if (!edge.slot)
        return;
    *edge.shadow = id_of(target);
    if (m->barrier == BARRIER_WHOLE)
        store(edge.slot, target);
    else
        *edge.slot = target;
}

static void add_object(Mutator *m)
{
    Object *object = make_any(m);
    set_edge(m, pick_edge(m, object), self->roots[pick_root(m)]);
    if (pick(m, 3) == 0)
        set_root(m, pick_root(m), object);
    if (pick(m, 2) == 0)
        set_edge(m, pick_edge(m, pick_object(m)), object);
}

/* Moves what may be an object's only reference, which is how a concurrent marker loses one. */
static void swap_edges(Mutator *m)
{
    Edge a = pick_edge(m, pick_object(m)), b = pick_edge(m, pick_object(m));
    if (!a.slot || !b.slot)
        return;
    Object *first = *a.slot;
    set_edge(m, a, *b.slot);
    set_edge(m, b, first);
}

static void copy_references(Mutator *m)
{
    Object *from = pick_object(m), *to = pick_object(m);
    if (!from || !to || !has_shape(from, &references_shape) || !has_shape(to, &references_shape))
        return;
    Shadow *source = &m->shadows[id_of(from)], *target = &m->shadows[id_of(to)];
    uint32_t count = pick(m, MIN(MIN(source->length, target->length), 200) + 1);
    uint32_t source_at = pick(m, source->length - count + 1), target_at = pick(m, target->length - count + 1);
    if (from == to && source_at > 0 && pick(m, 2))
        target_at = source_at - 1;
    gc_move_references(references_of(to) + target_at, references_of(from) + source_at, (size_t)count * POINTER_SIZE);
    if (count > 0)
        memmove(target->edges + target_at, source->edges + source_at, count * sizeof(Id));
}

/* Anywhere from just inside the object to just past its end. */
static void *pick_byref(Mutator *m, Object *object, Id *id, size_t *offset)
{
    size_t size = object ? (size_t)(object_end(object) - (uint8_t *)object) : 0;
    *id = id_of(object);
    *offset = !object || pick(m, 3) == 0 ? size : 1 + pick(m, (uint32_t)size);
    return (void *)((uintptr_t)object + *offset);
}

static void replace_handle(Mutator *m, Object *target)
{
    struct TestHandle *h = &m->handles[pick(m, HANDLE_COUNT)];
    if (h->handle)
        gc_handle_free(h->handle);
    *h = (struct TestHandle){.kind = pick(m, HANDLE_DEPENDENT + 1), .target = id_of(target), .address = target};
    h->handle = gc_handle_new(h->kind, target);
    if (h->kind == HANDLE_DEPENDENT) {
        Object *dependent = pick_object(m);
        gc_handle_set_dependent(h->handle, dependent);
        h->dependent = id_of(dependent);
    }
}

static void change_other_root(Mutator *m)
{
    Object *object = pick(m, 2) ? make_any(m) : pick_object(m);
    uint32_t index = pick(m, STATIC_COUNT);
    switch (pick(m, 8)) {
    case 0: self->byref = pick_byref(m, object, &m->byref, &m->byref_offset); break;
    case 1:
        self->pinned_byref = pick_byref(m, object, &m->pinned_byref, &m->pinned_byref_offset);
        m->pinned_byref_at = object;
        break;
    case 2: m->pinned = id_of(m->pinned_at = self->pinned = object); break;
    case 3: m->watched = id_of(self->watched = object); break;
    case 4: set_edge(m, (Edge){&m->statics[index], &m->static_ids[index]}, object); break;
    default: replace_handle(m, object); break;
    }
}

/* A weak handle may hand back an object that the marker has passed by. */
static void revive(Mutator *m)
{
    struct TestHandle *h = &m->handles[pick(m, HANDLE_COUNT)];
    if (h->handle && *h->handle) {
        EXPECT(id_of(*h->handle) == h->target);
        set_edge(m, pick_edge(m, pick_object(m)), *h->handle);
    }
}

static void step(Mutator *m)
{
    uint32_t choice = pick(m, 10000);
    if (choice < 6000)
        add_object(m);
    else if (choice < 8000)
        swap_edges(m);
    else if (choice < 8700)
        set_edge(m, pick_edge(m, pick_object(m)), pick_object(m));
    else if (choice < 9400)
        set_root(m, pick_root(m), pick(m, 2) ? pick_object(m) : NULL);
    else if (choice < 9500)
        copy_references(m);
    else if (choice < 9900)
        change_other_root(m);
    else if (choice < 9992)
        revive(m);
    else if (choice < 9999)
        gc_collect_with(pick(m, GC_MAX_GENERATION + 1), gc_is_background() ? GC_COLLECT_CONCURRENT : 0);
    else
        gc_collect_with(GC_MAX_GENERATION, pick(m, 2) ? GC_COLLECT_GIVE_BACK : 0);
}

static void *mutate(void *argument)
{
    static const GcMap statics_map = {1, {{0, STATIC_COUNT}}};
    Mutator *m = argument;
    attach_thread();
    m->shadows = calloc(m->steps + 2, sizeof(Shadow));
    m->unvisited = calloc(m->steps + 2, sizeof(Id));
    gc_add_roots(m->statics, &statics_map);
    set_root(m, TABLE_ROOT, make(m, &references_shape, TABLE_LENGTH * 8 / POINTER_SIZE, GC_ALLOC_NORMAL));

    for (uint32_t i = 1; i <= m->steps; i++) {
        step(m);
        poll_world();
        if (i % CHECK_EVERY == 0)
            expect_same_graph(m, false);
    }
    gc_collect(&self->mutator, GC_MAX_GENERATION);
    expect_same_graph(m, true);
    gc_detach(&self->mutator);
    gc_hook_begin_blocking();
    return NULL;
}

static void run_mutators(GcConfig config, uint32_t thread_count, uint32_t steps, uint64_t seed, Barrier barrier)
{
    static Mutator mutators[MAX_THREADS];
    pthread_t threads[MAX_THREADS];
    const char *other_seed = getenv("CLIVM_SEED");
    seed += other_seed ? strtoull(other_seed, NULL, 0) << 8 : 0;
    ck_assert(gc_start(&config));
    for (uint32_t i = 0; i < thread_count; i++) {
        mutators[i] = (Mutator){.random = seed * MAX_THREADS + i, .steps = steps, .barrier = barrier};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, mutate, &mutators[i]), 0);
    }
    for (uint32_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

static const struct {
    GcConfig config;
    uint32_t thread_count, steps;
} runs[] = {
    {{.background = false}, 1, 200000},
    {{.background = false}, 3, 80000},
    {{.background = true}, 1, 200000},
    {{.background = true}, 3, 80000},
    {{.background = true, .heap_limit_bytes = 16 * MB}, 2, 80000},
    {{.background = false, .worker_count = 3}, 1, 200000},
    {{.background = true, .worker_count = 8}, 3, 80000},
    {{.background = false, .stress = true, .worker_count = 2}, 1, 10000},
    {{.background = true, .stress = true, .worker_count = 6}, 2, 10000},
    {{.background = false, .stress = true}, 1, 20000},
    {{.background = true, .stress = true}, 1, 20000},
    {{.background = true, .stress = true}, 3, 10000},
};

START_TEST(the_heap_matches_its_shadow)
{
    run_mutators(runs[_i].config, runs[_i].thread_count, runs[_i].steps, _i, BARRIER_WHOLE);
    const GcStats *stats = gc_stats();
    ck_assert_uint_gt(stats->collections[COLLECTION_YOUNG], 0);
    ck_assert_uint_gt(stats->collections[COLLECTION_FULL], 0);
    ck_assert_uint_gt(stats->moved_bytes, 0);
    ck_assert_int_eq(stats->helped_bytes > 0, runs[_i].config.worker_count > 1);
    if (!runs[_i].config.background)
        ck_assert_uint_eq(stats->collections[COLLECTION_BACKGROUND], 0);
}
END_TEST

/* Whichever notices first. */
static void on_abort(UNUSED int number)
{
    _exit(GRAPH_DIFFERS);
}

START_TEST(a_missing_barrier_is_caught)
{
    difference_is_expected = true;
    signal(SIGABRT, on_abort);
    signal(SIGSEGV, on_abort);
    ck_assert(freopen("/dev/null", "w", stderr));
    run_mutators((GcConfig){.stress = true}, 1, 20000, _i, BARRIER_NONE);
}
END_TEST

/* The marker has finished with the holder, and is waiting for its last pause, when an object that it has not seen is
 * stored there. Only the write watch can tell it. */
static void store_behind_the_marker(uint8_t card_bits)
{
    start_heap((GcConfig){.background = true});
    self->roots[0] = new_node(&node_shape, 1);
    self->roots[1] = new_node(&node_shape, 2);
    Handle weak = gc_handle_new(HANDLE_WEAK, self->roots[1]);
    gc_collect(&self->mutator, GC_MAX_GENERATION);
    self->roots[1] = NULL;

    /* The cycle may be over before this thread runs again. Then the object is dead, and the test starts over. */
    for (;;) {
        gc_collect_with(GC_MAX_GENERATION, GC_COLLECT_CONCURRENT);
        if (background_phase() == CYCLE_MARKING && *weak)
            break;
        gc_handle_set(weak, self->roots[1] = new_node(&node_shape, 2));
        gc_collect(&self->mutator, GC_MAX_GENERATION);
        self->roots[1] = NULL;
    }
    while (!world.stoppers)
        sched_yield();
    node_at(0)->left = *weak;
    cards_set(&node_at(0)->left, POINTER_SIZE, card_bits);
    while (background_phase() != CYCLE_IDLE)
        poll_world();
    EXPECT(*weak && *weak == node_at(0)->left);
    ck_assert_uint_gt(gc_stats()->watch_pages, 0);
}

START_TEST(the_write_watch_finds_a_store_behind_the_marker)
{
    store_behind_the_marker(GC_CARD_DIRTY);
}
END_TEST

START_TEST(a_barrier_without_the_write_watch_is_caught)
{
    difference_is_expected = true;
    store_behind_the_marker(CARD_YOUNG);
}
END_TEST

int main(void)
{
    TCase *cases = tcase_create("mutators");
    tcase_add_loop_test(cases, the_heap_matches_its_shadow, 0, COUNT_OF(runs));
    tcase_add_loop_exit_test(cases, a_missing_barrier_is_caught, GRAPH_DIFFERS, 0, 3);
    tcase_add_test(cases, the_write_watch_finds_a_store_behind_the_marker);
    tcase_add_exit_test(cases, a_barrier_without_the_write_watch_is_caught, GRAPH_DIFFERS);
    return run_suite("gc/shadow_graph", cases);
}
