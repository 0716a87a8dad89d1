/* What each kind of collection keeps, moves, clears and counts. */
#include "gc/background.h"
#include "gc/object.h"
#include "test/unit/gc/fixture.h"

/* The looped tests run once for each. */
typedef enum { BY_YOUNG, BY_FULL, BY_CYCLE, WAY_COUNT } Way;

static void run_cycle(void)
{
    uint64_t before = gc_stats()->collections[COLLECTION_BACKGROUND];
    gc_collect_with(GC_MAX_GENERATION, GC_COLLECT_CONCURRENT);
    while (background_phase() != CYCLE_IDLE) {
        poll_world();
        sched_yield();
    }
    ck_assert_uint_gt(gc_stats()->collections[COLLECTION_BACKGROUND], before);
}

static void collect_by(Way way)
{
    if (way == BY_CYCLE)
        run_cycle();
    else
        gc_collect(&self->mutator, way == BY_YOUNG ? 0 : GC_MAX_GENERATION);
}

/* Drops the roots from `first` on, once their objects are in the generation that `way` is about. */
static void drop_roots(Way way, size_t first)
{
    if (way != BY_YOUNG)
        promote_all();
    for (size_t i = first; i < ROOT_COUNT; i++)
        self->roots[i] = NULL;
}

START_TEST(short_weak_handles_clear_before_finalization_and_long_ones_after)
{
    start_heap((GcConfig){.background = true});
    self->roots[0] = new_node(&finalizable_shape, 1);
    self->roots[1] = new_node(&node_shape, 2);
    store(&node_at(0)->left, self->roots[1]);
    Handle short_weak = gc_handle_new(HANDLE_WEAK, self->roots[1]);
    Handle long_weak = gc_handle_new(HANDLE_WEAK_TRACK_RESURRECTION, self->roots[1]);
    drop_roots(_i, 0);
    collect_by(_i);
    ck_assert_ptr_null(*short_weak);
    ck_assert_uint_eq(id_at(long_weak), 2);

    /* The queue keeps its objects. */
    collect_by(BY_FULL);
    ck_assert_ptr_eq(((Node *)gc_next_finalizable())->left, *long_weak);
    collect_by(BY_FULL);
    ck_assert_ptr_null(*long_weak);
    ck_assert_ptr_null(gc_next_finalizable());
}
END_TEST

START_TEST(finalizers_run_as_often_as_asked_and_critical_ones_last)
{
    start_heap((GcConfig){.background = true});
    self->roots[0] = new_node(&critical_shape, 1);
    gc_suppress_finalizer(self->roots[1] = new_node(&finalizable_shape, 2));
    gc_suppress_finalizer(self->roots[2] = new_node(&finalizable_shape, 3));
    ck_assert(gc_register_finalizer(self->roots[2]));
    ck_assert(gc_register_finalizer(self->roots[2]));
    drop_roots(_i, 0);
    collect_by(_i);
    ck_assert_uint_eq(next_finalized_id(), 3);
    ck_assert_uint_eq(next_finalized_id(), 3);
    ck_assert_uint_eq(next_finalized_id(), 1);
    ck_assert_uint_eq(next_finalized_id(), 0);
}
END_TEST

START_TEST(dependents_live_as_long_as_their_keys)
{
    enum { LENGTH = 20 };
    start_heap((GcConfig){.background = true});
    Handle links[LENGTH];
    for (size_t i = 0; i <= LENGTH; i++)
        self->roots[i] = new_node(&node_shape, i + 1);
    /* Backwards, so that one pass over the handles is not enough. */
    for (size_t i = LENGTH; i-- > 0;)
        gc_handle_set_dependent(links[i] = gc_handle_new(HANDLE_DEPENDENT, self->roots[i]), self->roots[i + 1]);
    self->roots[0] = self->roots[LENGTH / 2];
    drop_roots(_i, 1);
    collect_by(_i);
    for (size_t i = 0; i < LENGTH; i++) {
        Object *dependent = gc_handle_dependent(links[i]);
        ck_assert_uint_eq(id_at(links[i]), i < LENGTH / 2 ? 0 : i + 1);
        ck_assert_uint_eq(id_at(&dependent), i < LENGTH / 2 ? 0 : i + 2);
    }
}
END_TEST

/* Under stress the mark stack is short, so a comb overflows it again and again. */
START_TEST(marking_needs_no_stack_as_deep_as_the_graph)
{
    enum { LENGTH = 30000 };
    start_heap((GcConfig){.background = true, .stress = true});
    for (uint64_t id = 1; id <= LENGTH; id++) {
        self->roots[1] = new_node(&node_shape, 0);
        Node *spine = (Node *)new_node(&node_shape, id);
        store(&spine->right, self->roots[0]);
        store(&spine->left, self->roots[1]);
        self->roots[0] = &spine->header;
    }
    collect_by(BY_FULL);
    uint64_t id = LENGTH;
    for (Node *spine = node_at(0); spine && spine->id == id && id_at(&spine->left) == 0; spine = (Node *)spine->right)
        id--;
    ck_assert_uint_eq(id, 0);
}
END_TEST

/* Fills the old generation, then drops all but each `keep_one_in`th object. */
static void fragment_heap(uint32_t count, uint32_t keep_one_in)
{
    self->roots[0] = allocate(&references_shape, count);
    for (uint32_t i = 0; i < count; i++) {
        Object *object = allocate(&bytes_shape, 1000);
        *object_sync(object) = i;
        store(&references_of(self->roots[0])[i], object);
    }
    promote_all();
    collect_by(BY_FULL);
    for (uint32_t i = 0; i < count; i++)
        if (i % keep_one_in != 0)
            store(&references_of(self->roots[0])[i], NULL);
}

START_TEST(sparse_regions_are_emptied_around_a_pin)
{
    enum { COUNT = 8000, KEEP_ONE_IN = 20 };
    start_heap((GcConfig){.background = true});
    fragment_heap(COUNT, KEEP_ONE_IN);
    Object *pinned = self->pinned = references_of(self->roots[0])[COUNT / 2];
    uint64_t moved_before = gc_stats()->moved_bytes;
    /* The first cycle finds out which regions are sparse. */
    collect_by(_i);
    collect_by(_i);
    ck_assert_uint_gt(gc_stats()->moved_bytes, moved_before);
    ck_assert_uint_lt(gc_stats()->latest[gc_stats()->latest_kind].after[SPACE_OLD].size_bytes, 2 * MB);
    ck_assert_ptr_eq(references_of(self->roots[0])[COUNT / 2], pinned);
    for (uint32_t i = 0; i < COUNT; i += KEEP_ONE_IN)
        ck_assert_uint_eq(*object_sync(references_of(self->roots[0])[i]), i);
}
END_TEST

START_TEST(stress_moves_old_objects_and_poisons_their_places)
{
    start_heap((GcConfig){.stress = true});
    self->roots[0] = new_node(&node_shape, 7);
    collect_by(BY_YOUNG);
    const Node *before = node_at(0);
    collect_by(BY_FULL);
    ck_assert_ptr_ne(node_at(0), before);
    ck_assert_uint_eq(node_at(0)->id, 7);
    ck_assert_uint_eq((uint8_t)before->id, POISON_BYTE);
}
END_TEST

START_TEST(the_counters_are_exact)
{
    enum { COUNT = 100000 };
    start_heap((GcConfig){0});
    for (uint32_t i = 0; i < COUNT; i++)
        self->roots[0] = new_node(&node_shape, i);
    self->roots[1] = allocate(&bytes_shape, MB);
    uint64_t node_bytes = object_bytes(self->roots[0]), live_bytes = node_bytes + object_bytes(self->roots[1]);
    ck_assert_uint_eq(gc_allocated_bytes(), live_bytes + (COUNT - 1) * node_bytes);
    ck_assert_uint_eq(gc_allocated_bytes_of(&self->mutator), gc_allocated_bytes());
    ck_assert_int_eq(gc_generation_of(self->roots[0]), 0);
    collect_by(BY_FULL);
    ck_assert_uint_eq(gc_object_bytes(), live_bytes);
    ck_assert_int_eq(gc_generation_of(self->roots[0]), 1);
    ck_assert_int_le(gc_pause_percentile_nanoseconds(50), gc_stats()->max_pause_nanoseconds);
    ck_assert_int_eq(gc_pause_percentile_nanoseconds(100), gc_stats()->max_pause_nanoseconds);
    ck_assert_uint_eq(gc_pauses_below(1 << 30), gc_stats()->pause_count);
    int64_t in_phases = 0;
    for (GcPhase phase = 0; phase < PHASE_COUNT; phase++)
        in_phases += gc_stats()->phases[phase].total_nanoseconds;
    ck_assert_int_eq(in_phases, gc_stats()->total_pause_nanoseconds);
}
END_TEST

START_TEST(a_no_gc_region_has_no_pause_until_it_is_exceeded)
{
    start_heap((GcConfig){.background = true});
    ck_assert_int_eq(gc_end_no_gc_region(), NO_GC_NOT_BEGUN);
    ck_assert_int_eq(gc_begin_no_gc_region(UINT64_MAX / 2, true), NO_GC_TOO_LARGE);
    for (uint32_t megabytes = 20; megabytes <= 40; megabytes += 20) {
        ck_assert_int_eq(gc_begin_no_gc_region(20 * MB, true), NO_GC_BEGUN);
        ck_assert_int_eq(gc_begin_no_gc_region(MB, true), NO_GC_ALREADY);
        uint64_t pauses = gc_stats()->pause_count;
        for (uint32_t i = 0; i < megabytes * MB / shape_object_bytes(&node_shape, 0); i++)
            new_node(&node_shape, i);
        ck_assert_int_eq(gc_stats()->pause_count > pauses, megabytes > 20);
        ck_assert_int_eq(gc_end_no_gc_region(), megabytes > 20 ? NO_GC_EXCEEDED : NO_GC_ENDED);
    }
}
END_TEST

START_TEST(a_no_gc_region_waits_for_a_cycle_instead_of_failing)
{
    start_heap((GcConfig){.background = true});
    for (uint32_t may_compact = 0; may_compact < 2; may_compact++) {
        gc_collect_with(GC_MAX_GENERATION, GC_COLLECT_CONCURRENT);
        ck_assert_int_eq(gc_begin_no_gc_region(MB, may_compact), NO_GC_BEGUN);
        ck_assert_int_eq(gc_end_no_gc_region(), NO_GC_ENDED);
    }
    ck_assert_uint_eq(gc_stats()->collections[COLLECTION_FULL], 0);
}
END_TEST

START_TEST(notifications_come_once_for_each_collection_of_the_old_generation)
{
    start_heap((GcConfig){0});
    ck_assert_int_eq(gc_wait_for_notification(NOTIFICATION_APPROACH, 0), NOTIFICATION_NOT_ASKED);
    gc_ask_for_notifications(10);
    collect_by(BY_YOUNG);
    ck_assert_int_eq(gc_wait_for_notification(NOTIFICATION_APPROACH, 1), NOTIFICATION_TIMED_OUT);
    collect_by(BY_FULL);
    ck_assert_int_eq(gc_wait_for_notification(NOTIFICATION_APPROACH, -1), NOTIFICATION_CAME);
    ck_assert_int_eq(gc_wait_for_notification(NOTIFICATION_COMPLETE, -1), NOTIFICATION_CAME);
    ck_assert_int_eq(gc_wait_for_notification(NOTIFICATION_COMPLETE, 0), NOTIFICATION_TIMED_OUT);
}
END_TEST

START_TEST(native_memory_brings_a_collection_nearer)
{
    start_heap((GcConfig){0});
    gc_add_pressure(100 * MB);
    ck_assert_uint_eq(gc_stats()->collections[COLLECTION_FULL], 1);
    allocate(&bytes_shape, 50 * KB);
    ck_assert_uint_eq(gc_stats()->collections[COLLECTION_FULL], 1);
}
END_TEST

START_TEST(native_memory_that_finalizers_free_does_not_pile_up)
{
    start_heap((GcConfig){0});
    int64_t alive = (int64_t)_i * 100 * MB, dead = 0;
    gc_add_pressure(alive);
    uint64_t before = gc_stats()->collections[COLLECTION_FULL];
    for (uint64_t seen = before; seen < before + 20;) {
        gc_add_pressure(MB);
        dead += MB;
        ck_assert_int_le(dead, alive / 2 + 8 * MB);
        if (gc_stats()->collections[COLLECTION_FULL] == seen)
            continue;
        ck_assert_int_gt(dead, alive / 2);
        gc_add_pressure(-dead);
        dead = 0;
        seen++;
    }
}
END_TEST

int main(void)
{
    TCase *cases = tcase_create("collections");
    tcase_add_loop_test(cases, short_weak_handles_clear_before_finalization_and_long_ones_after, 0, WAY_COUNT);
    tcase_add_loop_test(cases, finalizers_run_as_often_as_asked_and_critical_ones_last, 0, WAY_COUNT);
    tcase_add_loop_test(cases, dependents_live_as_long_as_their_keys, 0, WAY_COUNT);
    tcase_add_test(cases, marking_needs_no_stack_as_deep_as_the_graph);
    tcase_add_loop_test(cases, sparse_regions_are_emptied_around_a_pin, BY_FULL, WAY_COUNT);
    tcase_add_test(cases, stress_moves_old_objects_and_poisons_their_places);
    tcase_add_test(cases, the_counters_are_exact);
    tcase_add_test(cases, a_no_gc_region_has_no_pause_until_it_is_exceeded);
    tcase_add_test(cases, a_no_gc_region_waits_for_a_cycle_instead_of_failing);
    tcase_add_test(cases, notifications_come_once_for_each_collection_of_the_old_generation);
    tcase_add_test(cases, native_memory_brings_a_collection_nearer);
    tcase_add_loop_test(cases, native_memory_that_finalizers_free_does_not_pile_up, 0, 2);
    return run_suite("gc/collections", cases);
}
