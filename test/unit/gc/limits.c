/* Each kind of limit bounds the heap, running into one leaves the heap whole, and memory goes back to the system. */
#include "gc/limits.h"

#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gc/background.h"
#include "test/unit/gc/fixture.h"

/* ---- Control groups, from files of the test's own ---- */

static char root[] = "/tmp/clivm-limits-XXXXXX";

static void write_file(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void make_root(void)
{
    ck_assert_ptr_nonnull(mkdtemp(root));
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind, UNUSED struct FTW *walk)
{
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
static const struct {
    const char *groups;
    const char *files[4][2];
    Limits expected;
    const char *mounts; /* or NULL */
} systems[] = {
    {"0::/a/b\n", {{"a/b/memory.max", "max\n"}, {"a/b/cpu.max", "max 100000\n"}}, {0}},
    {"0::/a/b\n",
     {{"a/b/memory.max", "9000\n"}, {"a/memory.max", "7000\n"}, {"a/b/cpu.max", "150000 100000\n"}},
     {7000, 0, 2}},
    /* Inside a container, with its own namespace of groups and without. */
    {"0::/\n", {{"memory.max", "5000\n"}, {"cpu.max", "10000 100000\n"}}, {5000, 0, 1}},
    {"4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n0::/\n",
     {{"memory/memory.limit_in_bytes", "6000\n"},
      {"cpu/cpu.cfs_quota_us", "300000\n"},
      {"cpu/cpu.cfs_period_us", "100000\n"}},
     {6000, 0, 3}},
    {"4:memory:/\n2:cpu:/\n",
     {{"memory/memory.limit_in_bytes", "9223372036854771712\n"},
      {"cpu/cpu.cfs_quota_us", "-1\n"},
      {"cpu/cpu.cfs_period_us", "100000\n"}},
     {0}},
    {"nonsense\n:\n0::/\n", {{"memory.max", "12 monkeys"}, {"cpu.max", "5 0\n"}}, {12, 0, 0}},
    {"0::/\n", {{"memory.max", "1x\n"}, {"cpu.max", ""}}, {0}},
    /* Version 1: the limit is on a parent that the container cannot see. */
    {"4:memory:/\n",
     {{"memory/memory.limit_in_bytes", "9223372036854771712\n"},
      {"memory/memory.stat", "cache 1\nhierarchical_memory_limit 8000\ntotal_inactive_file 500\n"},
      {"memory/memory.usage_in_bytes", "3500\n"}},
     {8000, 3000, 0}},
    /* A group nested in the container's, whose own group is mounted, and in an unusual place. */
    {"4:memory:/docker/1/job\n2:cpu,cpuacct:/docker/1/job\n",
     {{"my mem/job/memory.limit_in_bytes", "4000\n"},
      {"my mem/memory.limit_in_bytes", "6000\n"},
      {"cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n"},
      {"cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"}},
     {4000, 0, 2},
     "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
     "2 1 0:2 /docker/1 /sys/fs/cgroup/my\\040mem ro shared:5 - cgroup cgroup rw,memory\n"
     "3 1 0:3 /docker/1 /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
     "4 1 0:2 /docker/10 /elsewhere ro - cgroup cgroup rw,memory\nnonsense - cgroup\n"},
    /* The parent has the higher limit, but its other groups have left less room. */
    {"0::/a/b\n",
     {{"a/b/memory.max", "5000\n"},
      {"a/memory.max", "9000\n"},
      {"a/memory.current", "8500\n"},
      {"a/memory.stat", "anon 1\ninactive_file 300\nactive_file 200\n"}},
     {5000, 4000, 0}},
};

START_TEST(control_groups_are_read)
{
    write_file("proc/self/cgroup", systems[_i].groups);
    if (systems[_i].mounts)
        write_file("proc/self/mountinfo", systems[_i].mounts);
    for (size_t i = 0; i < COUNT_OF(systems[_i].files) && systems[_i].files[i][0]; i++) {
        char name[100];
        snprintf(name, sizeof(name), "sys/fs/cgroup/%s", systems[_i].files[i][0]);
        write_file(name, systems[_i].files[i][1]);
    }
    Limits limits = cgroup_read_limits(root);
    ck_assert_uint_eq(limits.memory_bytes, systems[_i].expected.memory_bytes);
    ck_assert_uint_eq(limits.used_bytes, systems[_i].expected.used_bytes);
    ck_assert_uint_eq(limits.cpu_count, systems[_i].expected.cpu_count);
}
END_TEST

/* ---- Running out ---- */

/* Builds a list until an allocation fails, checks it, and drops it. Returns the bytes that it had. */
static size_t exhaust(uint32_t block_bytes)
{
    uint32_t length = block_bytes / POINTER_SIZE, count = 0;
    for (Object *block; (block = allocate(&references_shape, length)); self->roots[0] = block) {
        *object_sync(block) = count++;
        store(&references_of(block)[length - 1], self->roots[0]);
    }
    uint32_t left = count;
    for (Object *block = self->roots[0]; block && *object_sync(block) == left - 1;
         block = references_of(block)[length - 1])
        left--;
    ck_assert_uint_eq(left, 0);
    self->roots[0] = NULL;
    return (size_t)count * block_bytes;
}

static void expect_capacity(size_t least_bytes, size_t most_bytes)
{
    static const uint32_t block_sizes[] = {MB, 200, 20000, 3 * MB / 2};
    for (size_t i = 0; i < COUNT_OF(block_sizes); i++) {
        size_t held = exhaust(block_sizes[i]);
        ck_assert_uint_ge(held, least_bytes);
        ck_assert_uint_le(held, most_bytes);
    }
}

START_TEST(the_users_limit_holds)
{
    start_heap((GcConfig){.heap_limit_bytes = 32 * MB, .background = _i});
    ck_assert_ptr_null(allocate(&bytes_shape, 32 * MB));
    expect_capacity(26 * MB, 32 * MB);
    ck_assert_uint_le(gc_stats()->peak_resident_bytes, 33 * MB);
    ck_assert_uint_eq(gc_available_bytes(), 32 * MB);
    ck_assert_uint_gt(world.drop_counts[PRESSURE_ALLOCATION], 0);
}
END_TEST

/* The limit comes down to what is there, with a nursery that is full of live objects. */
START_TEST(survivors_are_not_copied_past_the_limit)
{
    start_heap((GcConfig){0});
    self->roots[1] = allocate(&references_shape, 8 * MB / POINTER_SIZE);
    gc_collect(&self->mutator, GC_MAX_GENERATION);
    for (uint32_t i = 0; i < 800; i++) {
        Object *block = allocate(&references_shape, KB / POINTER_SIZE);
        store(references_of(block), self->roots[0]);
        self->roots[0] = block;
    }
    size_t limit_bytes = gc_heap.charged_bytes;
    ck_assert(gc_refresh_limit(limit_bytes));
    gc_collect(&self->mutator, 0);
    ck_assert_uint_le(gc_stats()->peak_resident_bytes, limit_bytes);
}
END_TEST

START_TEST(there_is_room_to_handle_the_failure)
{
    start_heap((GcConfig){.heap_limit_bytes = 8 * MB});
    for (Object *node; (node = allocate(&node_shape, 0)); self->roots[0] = node)
        store(&((Node *)node)->left, self->roots[0]);
    ck_assert_ptr_nonnull(allocate(&bytes_shape, 10 * KB));
}
END_TEST

START_TEST(the_containers_limit_holds)
{
    /* The rest of the process counts too. */
    char text[32];
    snprintf(text, sizeof(text), "%ju\n", (uintmax_t)(64 * MB + process_owned_bytes(limits_process_memory())));
    write_file("proc/self/cgroup", "0::/\n");
    write_file("sys/fs/cgroup/memory.max", text);
    start_heap((GcConfig){.system_root = root, .background = _i});
    expect_capacity(32 * MB, 64 * MB);
}
END_TEST

START_TEST(other_processes_of_the_container_keep_the_heap_small)
{
    enum { LIVE = 40 * MB };
    write_file("proc/self/cgroup", "0::/\n");
    write_file("sys/fs/cgroup/memory.max", "1000000000\n");
    write_file("sys/fs/cgroup/memory.current", _i ? "950000000\n" : "0\n");
    start_heap((GcConfig){.system_root = root});
    for (uint32_t i = 0; i < LIVE / MB; i++) {
        Object *block = allocate(&references_shape, MB / POINTER_SIZE);
        store(references_of(block), self->roots[0]);
        self->roots[0] = block;
    }
    gc_collect(&self->mutator, GC_MAX_GENERATION);
    ck_assert_int_eq(gc_budget_bytes(GC_MAX_GENERATION) < LIVE / 4, _i);
    GcSystemMemory system = gc_system_memory();
    ck_assert_int_eq(system.load_bytes > system.total_bytes / 10 * 9, _i);
}
END_TEST

/* The sanitizers need all the address space that they can get. */
#if !defined __SANITIZE_ADDRESS__ && !CLIVM_TSAN
START_TEST(the_address_space_limit_holds)
{
    rlim_t size = limits_process_memory().mapped_bytes + 100 * MB;
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){size, size}), 0);
    start_heap((GcConfig){.background = _i});
    expect_capacity(15 * MB, 100 * MB);
}
END_TEST

/* This limit comes too late to be asked about, so the heap learns of it when the system refuses memory. */
START_TEST(a_refused_commit_is_survived)
{
    rlim_t size = limits_process_memory().mapped_bytes + 40 * MB;
    start_heap((GcConfig){.background = _i});
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){size, size}), 0);
    expect_capacity(20 * MB, size);
}
END_TEST
#endif

/* ---- Giving back ---- */

static void make_and_drop_heap(void)
{
    for (uint32_t i = 0; i < 64 * MB / KB; i++) {
        Object *block = allocate(&references_shape, KB / POINTER_SIZE);
        store(references_of(block), self->roots[0]);
        self->roots[0] = block;
    }
    ck_assert_uint_ge(gc_resident_bytes(), 64 * MB);
    self->roots[0] = NULL;
}

START_TEST(a_collection_gives_memory_back)
{
    start_heap((GcConfig){0});
    make_and_drop_heap();
    uint64_t before = limits_process_memory().anonymous_bytes;
    gc_collect_with(GC_MAX_GENERATION, GC_COLLECT_GIVE_BACK);
    ck_assert_uint_eq(gc_resident_bytes(), 0);
    ck_assert_uint_le(limits_process_memory().anonymous_bytes, before - 60 * MB);
}
END_TEST

START_TEST(an_idle_program_gives_memory_back)
{
    start_heap((GcConfig){.background = _i, .system_root = root});
    make_and_drop_heap();
    background_await_idle();
    Handle weak = gc_handle_new(HANDLE_WEAK, new_node(&finalizable_shape, 1));
    gc_hook_begin_blocking();
    while (gc_resident_bytes() > MB)
        usleep(50000);
    /* But the program cannot tell. */
    ck_assert_ptr_nonnull(*weak);
    ck_assert_ptr_null(gc_next_finalizable());
    ck_assert_uint_eq(gc_stats()->collections[COLLECTION_IDLE] > 0, true);
    ck_assert_uint_ge(gc_stats()->given_back_bytes, 63 * MB);
    /* Later the VM is asked to drop its caches too, in the same way in both modes. */
    while (_i && world.drop_counts[PRESSURE_IDLE] == 0)
        usleep(50000);
}
END_TEST

/* The first idle collection finds that nothing has died, and the next bursts promote nothing. */
START_TEST(an_idle_service_is_not_marked_after_every_burst)
{
    start_heap((GcConfig){.background = true, .system_root = root});
    for (size_t i = 1; i < ROOT_COUNT; i++)
        self->roots[i] = allocate(&references_shape, MB / POINTER_SIZE);
    gc_collect(&self->mutator, GC_MAX_GENERATION);
    for (uint32_t burst = 0; burst < 3; burst++) {
        for (uint32_t i = 0; i < 10 * MB / KB; i++)
            allocate(&bytes_shape, KB);
        /* So much processor time counts as being busy. */
        for (int64_t end = limits_thread_nanoseconds() + 60000000; limits_thread_nanoseconds() < end;)
            poll_world();
        uint64_t given_back = gc_stats()->given_back_bytes;
        gc_hook_begin_blocking();
        while (gc_stats()->given_back_bytes == given_back)
            usleep(50000);
        gc_hook_end_blocking();
    }
    ck_assert_uint_le(gc_stats()->collections[COLLECTION_IDLE], 2);
}
END_TEST

/* The thread keeps busy, so that idleness is not what does it. */
static void expect_memory_back(void (*press)(void))
{
    start_heap((GcConfig){.background = true, .system_root = root});
    make_and_drop_heap();
    gc_hook_begin_blocking();
    while (world.drop_counts[PRESSURE_SYSTEM] == 0 || gc_resident_bytes() > MB)
        press();
    ck_assert_uint_eq(world.drop_counts[PRESSURE_IDLE], 0);
}

static void send_signal(void)
{
    raise(GC_LOW_MEMORY_SIGNAL);
}

START_TEST(the_low_memory_signal_gives_memory_back)
{
    expect_memory_back(send_signal);
}
END_TEST

static void report_stall(void)
{
    static uint64_t total;
    char text[100], from[PATH_MAX], to[PATH_MAX];
    snprintf(text, sizeof(text), "some avg10=0.00 total=%ju\nfull avg10=0.00 total=0\n", (uintmax_t)(total += 100000));
    snprintf(from, sizeof(from), "%s/sys/fs/cgroup/a/next", root);
    snprintf(to, sizeof(to), "%s/sys/fs/cgroup/a/memory.pressure", root);
    write_file(from + strlen(root) + 1, text);
    rename(from, to);
}

START_TEST(stalls_for_memory_give_memory_back)
{
    write_file("proc/self/cgroup", "0::/a\n");
    expect_memory_back(report_stall);
}
END_TEST

int main(void)
{
    TCase *cases = tcase_create("limits");
    tcase_add_checked_fixture(cases, make_root, remove_root);
    tcase_add_loop_test(cases, control_groups_are_read, 0, COUNT_OF(systems));
    tcase_add_loop_test(cases, the_users_limit_holds, false, true + 1);
    tcase_add_test(cases, survivors_are_not_copied_past_the_limit);
    tcase_add_test(cases, there_is_room_to_handle_the_failure);
    tcase_add_loop_test(cases, the_containers_limit_holds, false, true + 1);
    tcase_add_loop_test(cases, other_processes_of_the_container_keep_the_heap_small, false, true + 1);
#if !defined __SANITIZE_ADDRESS__ && !CLIVM_TSAN
    tcase_add_loop_test(cases, the_address_space_limit_holds, false, true + 1);
    tcase_add_loop_test(cases, a_refused_commit_is_survived, false, true + 1);
#endif
    tcase_add_test(cases, a_collection_gives_memory_back);
    tcase_add_loop_test(cases, an_idle_program_gives_memory_back, false, true + 1);
    tcase_add_test(cases, an_idle_service_is_not_marked_after_every_burst);
    tcase_add_test(cases, the_low_memory_signal_gives_memory_back);
    tcase_add_test(cases, stalls_for_memory_give_memory_back);
    return run_suite("gc/limits", cases);
}
