/* A tool's walk of the heap: it finds just what is reachable, and changes nothing. */
#include "gc/walk.h"

#include "test/unit/gc/fixture.h"

static void check_number(void *context, Object *object)
{
    uint32_t *count = context;
    if (gc_walk_number(object) != ++*count)
        ck_abort_msg("object %u has the number %u", *count, gc_walk_number(object));
}

static uint32_t count_reachable(void)
{
    uint32_t count = 0;
    gc_hook_stop_world();
    ck_assert(gc_walk_begin());
    gc_walk_objects(check_number, &count);
    ck_assert_uint_eq(gc_walk_count(), count);
    gc_walk_end();
    gc_hook_start_world();
    return count;
}

START_TEST(weak_handles_and_garbage_keep_nothing_but_dependent_handles_do)
{
    start_heap((GcConfig){0});
    self->roots[0] = new_node(&node_shape, 1);
    Handle weak = gc_handle_new(HANDLE_WEAK, new_node(&finalizable_shape, 2));
    gc_handle_set_dependent(gc_handle_new(HANDLE_DEPENDENT, *weak), new_node(&node_shape, 3));
    /* The handle that comes first depends on the one after it. */
    Handle second = gc_handle_new(HANDLE_DEPENDENT, new_node(&node_shape, 4));
    gc_handle_set_dependent(second, new_node(&node_shape, 5));
    gc_handle_set_dependent(gc_handle_new(HANDLE_DEPENDENT, self->roots[0]), *second);
    ck_assert_uint_eq(count_reachable(), 3);
    ck_assert_uint_eq(id_at(weak), 2);
    ck_assert_uint_eq(gc_stats()->pause_count, 0);
}
END_TEST

START_TEST(what_overflows_the_stack_is_found_also_during_a_cycle)
{
    enum { COUNT = 1200000 };
    start_heap((GcConfig){.background = true});
    self->roots[0] = allocate(&references_shape, COUNT);
    for (uint32_t i = 0; i < COUNT; i++) {
        self->roots[1] = new_node(&node_shape, i);
        Object *leaf = allocate(&empty_shape, 0);
        store(&node_at(1)->left, leaf);
        store(&references_of(self->roots[0])[i], self->roots[1]);
    }
    gc_collect_with(GC_MAX_GENERATION, GC_COLLECT_CONCURRENT);
    ck_assert_uint_eq(count_reachable(), 2 * COUNT + 1);
}
END_TEST

int main(void)
{
    TCase *cases = tcase_create("walk");
    tcase_add_test(cases, weak_handles_and_garbage_keep_nothing_but_dependent_handles_do);
    tcase_add_test(cases, what_overflows_the_stack_is_found_also_during_a_cycle);
    return run_suite("gc/walk", cases);
}
