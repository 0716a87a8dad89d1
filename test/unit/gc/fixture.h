/* test/unit/gc/fixture.h - a small stand-in for the VM: a few shapes, and threads whose roots are arrays. */
#pragma once

#include <check.h>
#include <pthread.h>
#include <stdlib.h>

#include "gc/control.h"
#include "gc/hooks.h"
#include "gc/stats.h"
#include "vm/base/lock.h"

enum { KB = 1024, MB = 1024 * KB };

/* ---- Shapes ---- */

typedef struct {
    Object header;
    Object *left;
    uint64_t id;
    Object *right;
} Node;

typedef struct {
    Object header;
    uint32_t length;
    _Alignas(8) uint8_t data[];
} Vector;

/* An element with a reference between plain words, whose size is no power of two. */
typedef struct {
    uintptr_t before;
    Object *reference;
    uintptr_t after;
} Triple;

static const GcMap node_map = {2, {{offsetof(Node, left), 1}, {offsetof(Node, right), 1}}};
static const GcMap reference_map = {1, {{0, 1}}};
static const GcMap triple_map = {1, {{offsetof(Triple, reference), 1}}};

enum { NODE_SIZE = sizeof(Node) + POINTER_SIZE, VECTOR_SIZE = sizeof(Vector) + POINTER_SIZE };
#define TRACED_VECTOR (SHAPE_HAS_COMPONENTS | SHAPE_HAS_REFERENCES)

static const GcShape empty_shape = {0, sizeof(Object) + POINTER_SIZE, NULL};
static const GcShape node_shape = {SHAPE_HAS_REFERENCES, NODE_SIZE, &node_map};
static const GcShape finalizable_shape = {SHAPE_HAS_REFERENCES | SHAPE_HAS_FINALIZER, NODE_SIZE, &node_map};
static const GcShape critical_shape = {SHAPE_HAS_REFERENCES | SHAPE_HAS_FINALIZER, NODE_SIZE, &node_map};
static const GcShape bytes_shape = {SHAPE_HAS_COMPONENTS | 1, VECTOR_SIZE, NULL};
static const GcShape references_shape = {TRACED_VECTOR | POINTER_SIZE, VECTOR_SIZE, &reference_map};
static const GcShape triples_shape = {TRACED_VECTOR | sizeof(Triple), VECTOR_SIZE, &triple_map};

static inline bool has_shape(const Object *object, const GcShape *shape)
{
    return object->type == (uintptr_t)shape;
}

/* ---- Threads. Each holds `world.running` for reading while it may touch the heap. ---- */

enum { ROOT_COUNT = 32, MAX_THREADS = 8 };

typedef struct {
    GcMutator mutator;
    Object *roots[ROOT_COUNT];
    void *byref, *pinned_byref;
    Object *pinned;
    Object *watched; /* in the VM's weak table */
    uint32_t visit_count;
} TestThread;

static struct {
    pthread_rwlock_t running;
    _Atomic uint32_t stoppers;
    TestThread threads[MAX_THREADS];
    _Atomic uint32_t thread_count;
    _Atomic uint32_t drop_counts[PRESSURE_SYSTEM + 1];
} world = {.running = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};

static __thread TestThread *self;

void gc_hook_begin_blocking(void)
{
    if (self)
        pthread_rwlock_unlock(&world.running);
}

void gc_hook_end_blocking(void)
{
    if (!self)
        return;
    lock_check_safepoint();
    pthread_rwlock_rdlock(&world.running);
    self->mutator.has_run = true;
}

void gc_hook_stop_world(void)
{
    gc_hook_begin_blocking();
    world.stoppers++;
    pthread_rwlock_wrlock(&world.running);
    lock_note_acquired(RANK_WORLD);
}

void gc_hook_start_world(void)
{
    lock_note_released(RANK_WORLD);
    world.stoppers--;
    pthread_rwlock_unlock(&world.running);
    gc_hook_end_blocking();
}

static inline void poll_world(void)
{
    if (world.stoppers) {
        gc_hook_begin_blocking();
        gc_hook_end_blocking();
    }
}

/* A test's threads fence their own stores: see `store`. */
void gc_hook_fence_threads(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

static inline void store(Object **slot, Object *value)
{
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    atomic_thread_fence(memory_order_release);
    gc_note_stores(slot, POINTER_SIZE);
}

StackExtent gc_hook_visit_thread(GcMutator *mutator, RootVisitor *visitor)
{
    TestThread *thread = (TestThread *)mutator;
    thread->visit_count++;
    for (size_t i = 0; i < ROOT_COUNT; i++)
        visitor->visit(visitor, (void **)&thread->roots[i], ROOT_REFERENCE);
    visitor->visit(visitor, &thread->byref, ROOT_BYREF);
    visitor->visit(visitor, &thread->pinned_byref, ROOT_PINNED_BYREF);
    visitor->visit(visitor, (void **)&thread->pinned, ROOT_PINNED);
    return (StackExtent){(uint8_t *)thread->roots, (uint8_t *)&thread->watched};
}

uint32_t gc_hook_processor_count(void)
{
    return 1; /* a test that wants workers says so */
}

void gc_hook_update_weak(Object *(*survivor)(Object *object))
{
    for (TestThread *thread = world.threads; thread < world.threads + world.thread_count; thread++)
        if (thread->watched)
            thread->watched = survivor(thread->watched);
}

void gc_hook_drop_caches(GcPressure reason)
{
    world.drop_counts[reason]++;
}

/* These tests make no zones. */
bool gc_hook_begin_unloading(void)
{
    return false;
}

void gc_hook_keep_zones_of(UNUSED const Object *object)
{
    UNREACHABLE();
}

void gc_hook_finish_unloading(void)
{
    UNREACHABLE();
}

void gc_hook_wake_finalizer(void)
{
}

bool gc_hook_is_critical(const GcShape *shape)
{
    return shape == &critical_shape;
}

bool gc_hook_finalize_at_once(UNUSED Object *object)
{
    return false;
}

static inline void attach_thread(void)
{
    self = &world.threads[world.thread_count++];
    gc_hook_end_blocking();
    gc_attach(&self->mutator);
}

static inline void start_heap(GcConfig config)
{
    ck_assert(gc_start(&config));
    attach_thread();
}

static inline Object *allocate(const GcShape *shape, uint32_t length)
{
    return gc_allocate(&self->mutator, shape, length, GC_ALLOC_NORMAL);
}

static inline Object *new_node(const GcShape *shape, uint64_t id)
{
    Node *node = (Node *)allocate(shape, 0);
    node->id = id;
    return &node->header;
}

static inline Node *node_at(size_t root)
{
    return (Node *)self->roots[root];
}

static inline Object **references_of(Object *vector)
{
    return (Object **)((Vector *)vector)->data;
}

static inline void promote_all(void)
{
    gc_collect(&self->mutator, 1);
    gc_collect(&self->mutator, 1);
}

static inline uint64_t id_at(Object *const *slot)
{
    return *slot ? ((Node *)*slot)->id : 0;
}

static inline uint64_t next_finalized_id(void)
{
    Object *object = gc_next_finalizable();
    return id_at(&object);
}

static inline int run_suite(const char *name, TCase *cases)
{
    Suite *suite = suite_create(name);
    tcase_set_timeout(cases, 120);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    /* There is one heap in a process. */
    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
