/* Ageing and promotion, what a young collection passes by, pins, large objects and helpers. */
#include "gc/object.h"
#include "gc/roots.h"
#include "test/unit/gc/fixture.h"

/* ---- Generations ---- */

START_TEST(an_object_goes_up_one_generation_at_a_time)
{
    start_heap((GcConfig){0});
    self->roots[0] = new_node(&node_shape, 1);
    self->pinned = new_node(&node_shape, 2);
    for (int32_t generation = 0; generation <= GC_MAX_GENERATION; generation++) {
        ck_assert_int_eq(gc_generation_of(self->roots[0]), generation);
        ck_assert_int_eq(gc_generation_of(self->pinned), generation);
        gc_collect(&self->mutator, _i);
    }
}
END_TEST

START_TEST(collecting_generation_0_leaves_generation_1_alone)
{
    start_heap((GcConfig){0});
    Handle weak = gc_handle_new(HANDLE_WEAK, self->roots[0] = new_node(&node_shape, 1));
    gc_collect(&self->mutator, 0);
    self->roots[0] = NULL;
    for (uint32_t i = 0; i < 2 * AGE_MAX; i++)
        gc_collect(&self->mutator, 0);
    ck_assert_int_eq(gc_generation_of(*weak), 1);
    gc_collect(&self->mutator, 1);
    ck_assert_ptr_null(*weak);
}
END_TEST

static void allocate_garbage(size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes / 128; i++)
        allocate(&bytes_shape, 100);
}

START_TEST(what_outlives_a_few_nurseries_is_not_promoted)
{
    start_heap((GcConfig){0});
    for (uint64_t id = 1; id <= 50; id++) {
        self->roots[0] = new_node(&finalizable_shape, id);
        for (uint64_t end = gc_stats()->pause_count + 3; gc_stats()->pause_count < end;)
            allocate_garbage(KB);
        ck_assert_uint_eq(next_finalized_id(), id - 1);
    }
    ck_assert_uint_eq(gc_stats()->promoted_bytes, 0);
}
END_TEST

START_TEST(a_growing_structure_is_promoted_without_being_copied)
{
    enum { SIZE = 100 * MB };
    start_heap((GcConfig){.background = true});
    uint32_t count = SIZE / shape_object_bytes(&node_shape, 0);
    for (uint32_t id = 1; id <= count; id++) {
        Node *node = (Node *)new_node(&node_shape, id);
        store(&node->left, self->roots[0]);
        self->roots[0] = &node->header;
    }
    ck_assert_uint_gt(gc_stats()->in_place_count, 0);
    for (Node *node = node_at(0); node && node->id == count; node = (Node *)node->left)
        count--;
    ck_assert_uint_eq(count, 0);
}
END_TEST

/* ---- What a young collection passes by ---- */

static void *sleep_with_a_root(void *argument)
{
    pthread_barrier_t *steps = argument;
    attach_thread();
    self->roots[0] = new_node(&node_shape, 1);
    gc_hook_begin_blocking();
    pthread_barrier_wait(steps);
    pthread_barrier_wait(steps);
    return NULL;
}

START_TEST(a_sleeping_thread_is_visited_only_when_it_may_have_young_roots)
{
    start_heap((GcConfig){0});
    pthread_barrier_t steps;
    pthread_t thread;
    pthread_barrier_init(&steps, NULL, 2);
    ck_assert_int_eq(pthread_create(&thread, NULL, sleep_with_a_root, &steps), 0);
    pthread_barrier_wait(&steps);
    TestThread *sleeper = &world.threads[1];
    promote_all();
    uint32_t visits = sleeper->visit_count;
    promote_all();
    ck_assert_uint_eq(sleeper->visit_count, visits);

    /* As unsafe code may, through a pointer to its variable. */
    store(&sleeper->roots[1], new_node(&node_shape, 2));
    promote_all();
    allocate_garbage(MB / 2);
    ck_assert_uint_eq(id_at(&sleeper->roots[0]), 1);
    ck_assert_uint_eq(id_at(&sleeper->roots[1]), 2);
    ck_assert_int_eq(gc_generation_of(sleeper->roots[1]), GC_MAX_GENERATION);
    pthread_barrier_wait(&steps);
    pthread_join(thread, NULL);
}
END_TEST

static void count_slot(void *context, UNUSED Object **slot)
{
    ++*(size_t *)context;
}

START_TEST(only_statics_and_handles_near_a_store_are_visited)
{
    enum { COUNT = 20000 };
    static Object *statics[COUNT];
    static const GcMap map = {1, {{0, COUNT}}};
    start_heap((GcConfig){0});
    gc_add_roots(statics, &map);
    for (uint32_t i = 0; i < COUNT; i++) {
        store(&statics[i], new_node(&node_shape, i));
        gc_handle_new(HANDLE_STRONG, statics[i]);
    }
    promote_all();
    store(&statics[COUNT / 2], new_node(&node_shape, COUNT));
    gc_handle_new(HANDLE_STRONG, statics[COUNT / 2]);

    size_t visited = 0;
    roots_visit(true, count_slot, &visited);
    ck_assert_uint_lt(visited, COUNT / 50);
    promote_all();
    ck_assert_uint_eq(id_at(&statics[COUNT / 2]), COUNT);
}
END_TEST

/* ---- Pins and large objects ---- */

START_TEST(pins_take_little_more_than_their_own_room)
{
    enum { COUNT = 1000 };
    start_heap((GcConfig){.heap_limit_bytes = 16 * MB});
    for (uint32_t i = 0; i < COUNT; i++) {
        Object *buffer = allocate(&bytes_shape, _i ? 4000 : 8);
        ck_assert_ptr_nonnull(buffer);
        gc_handle_new(HANDLE_PINNED, buffer);
        allocate_garbage(200 * KB);
    }
    ck_assert_uint_le(gc_stats()->collections[COLLECTION_FULL], 2);
}
END_TEST

START_TEST(large_buffers_that_churn_stay_young_and_come_back_zeroed)
{
    start_heap((GcConfig){0});
    for (uint32_t i = 0; i < 50; i++) {
        uint32_t length = 100 * KB + i % 7 * MB;
        uint8_t *data = ((Vector *)(self->roots[i % 2] = allocate(&bytes_shape, length)))->data;
        for (uint32_t at = 0; at < length; at += 4 * KB + i)
            ck_assert_uint_eq(data[at], 0);
        memset(data + length / 3, 1, length / 3);
    }
    ck_assert_uint_lt(gc_stats()->peak_resident_bytes, 40 * MB);
}
END_TEST

START_TEST(large_objects_move_when_asked_unless_they_are_pinned)
{
    enum { LENGTH = MB / POINTER_SIZE };
    start_heap((GcConfig){0});
    for (size_t i = 0; i < 6; i++)
        self->roots[i] = gc_allocate(&self->mutator, &references_shape, LENGTH, i == 5 ? GC_ALLOC_PINNED : 0);
    Object *pinned = self->pinned = self->roots[4], *for_good = self->roots[5], *before = self->roots[3];
    self->roots[0] = self->roots[1] = self->roots[2] = NULL;
    gc_collect(&self->mutator, GC_MAX_GENERATION);
    ck_assert_ptr_eq(self->roots[3], before);

    self->roots[0] = new_node(&node_shape, 7);
    store(&references_of(self->roots[3])[LENGTH - 1], self->roots[0]);
    store(&references_of(pinned)[0], self->roots[3]);
    self->byref = &references_of(self->roots[3])[LENGTH - 1];
    self->roots[0] = NULL;
    gc_compact_large_once(true);
    gc_collect(&self->mutator, GC_MAX_GENERATION);
    ck_assert(!gc_compacts_large_next());
    promote_all();
    ck_assert(self->roots[3] < before && self->roots[4] == pinned && self->roots[5] == for_good);
    ck_assert_ptr_eq(references_of(pinned)[0], self->roots[3]);
    ck_assert_ptr_eq(self->byref, &references_of(self->roots[3])[LENGTH - 1]);
    ck_assert_uint_eq(id_at(self->byref), 7);
}
END_TEST

START_TEST(low_latency_puts_the_old_generation_off_until_memory_is_short)
{
    start_heap((GcConfig){.background = true, .heap_limit_bytes = 64 * MB});
    gc_set_latency(LATENCY_LOW);
    for (uint32_t megabytes = 0; megabytes < 100; megabytes++) {
        ck_assert_ptr_nonnull(self->roots[megabytes % 16] = allocate(&references_shape, MB / POINTER_SIZE));
        if (megabytes == 50)
            ck_assert_uint_eq(gc_stats()->collections[COLLECTION_FULL], 0);
    }
    ck_assert_uint_eq(gc_stats()->collections[COLLECTION_BACKGROUND], 0);
}
END_TEST

START_TEST(helpers_share_a_full_marking)
{
    enum { COUNT = 400000 };
    start_heap((GcConfig){.worker_count = 8});
    self->roots[0] = allocate(&references_shape, COUNT);
    for (uint32_t i = 0; i < COUNT; i++) {
        Object *node = new_node(&node_shape, i);
        store(&references_of(self->roots[0])[i], node);
    }
    promote_all();
    uint64_t helped_before = gc_stats()->helped_bytes, live_bytes = gc_object_bytes();
    while (gc_stats()->helped_bytes == helped_before) {
        gc_collect(&self->mutator, GC_MAX_GENERATION);
        ck_assert_uint_eq(gc_object_bytes(), live_bytes);
    }
}
END_TEST

int main(void)
{
    TCase *cases = tcase_create("generations");
    tcase_add_loop_test(cases, an_object_goes_up_one_generation_at_a_time, 1, GC_MAX_GENERATION + 1);
    tcase_add_test(cases, collecting_generation_0_leaves_generation_1_alone);
    tcase_add_test(cases, what_outlives_a_few_nurseries_is_not_promoted);
    tcase_add_test(cases, a_growing_structure_is_promoted_without_being_copied);
    tcase_add_test(cases, a_sleeping_thread_is_visited_only_when_it_may_have_young_roots);
    tcase_add_test(cases, only_statics_and_handles_near_a_store_are_visited);
    tcase_add_loop_test(cases, pins_take_little_more_than_their_own_room, 0, 2);
    tcase_add_test(cases, large_buffers_that_churn_stay_young_and_come_back_zeroed);
    tcase_add_test(cases, large_objects_move_when_asked_unless_they_are_pinned);
    tcase_add_test(cases, low_latency_puts_the_old_generation_off_until_memory_is_short);
    tcase_add_test(cases, helpers_share_a_full_marking);
    return run_suite("gc/generations", cases);
}
