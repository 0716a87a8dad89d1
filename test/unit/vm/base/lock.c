/* The lock's source is compiled here with its checks, so that release builds test them too. */
#undef CLIVM_DEBUG
#define CLIVM_DEBUG 1
#include "vm/base/lock.c" /* NOLINT(bugprone-suspicious-include) */

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/loader/fixture.h"

static Lock compiler_job = LOCK_INIT(RANK_COMPILER_JOB), types = LOCK_INIT(RANK_TYPES), heap = LOCK_INIT(RANK_HEAP);

enum { ADDITIONS = 200000 };

static void *add_under_lock(void *counter)
{
    for (uint32_t i = 0; i < ADDITIONS; i++) {
        lock_acquire(&heap);
        ++*(uint32_t *)counter;
        lock_release(&heap);
    }
    return NULL;
}

START_TEST(the_lock_excludes)
{
    pthread_t threads[4];
    uint32_t counter = 0;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, add_under_lock, &counter), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(counter, COUNT_OF(threads) * ADDITIONS);
}

START_TEST(locks_are_taken_in_order_and_released_in_any)
{
    lock_acquire(&compiler_job);
    lock_check_safepoint();
    lock_acquire(&types);
    lock_acquire(&heap);
    lock_release(&types);
    ck_assert(lock_is_held(RANK_HEAP) && !lock_is_held(RANK_TYPES));
    lock_release(&heap);
    lock_release(&compiler_job);
}

START_TEST(a_lock_may_be_tried_against_the_order)
{
    lock_acquire(&heap);
    ck_assert(lock_try_acquire(&types) && lock_is_held(RANK_TYPES));
    ck_assert(!lock_try_acquire(&heap));
    lock_release(&types);
    lock_release(&heap);
}

static void expect_abort(void (*mistake)(void), const char *words)
{
    int ends[2], status;
    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(ends[1], STDERR_FILENO);
        mistake();
        _exit(0);
    }
    close(ends[1]);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    char message[512] = "";
    ck_assert_int_gt(read(ends[0], message, sizeof message - 1), 0);
    ck_assert_msg(strstr(message, words), "%s", message);
    close(ends[0]);
}

static void take_in_reverse(void)
{
    lock_acquire(&heap);
    lock_acquire(&types);
}

static void take_two_of_one_rank(void)
{
    static Lock first, second;
    lock_acquire_as(&first, RANK_MEMO);
    lock_acquire_as(&second, RANK_MEMO);
}

static void reach_a_safepoint(void)
{
    lock_acquire(&types);
    lock_check_safepoint();
}

static void take_one_without_a_rank(void)
{
    static Lock unranked;
    lock_acquire(&unranked);
}

static void release_a_free_one(void)
{
    lock_release(&heap);
}

START_TEST(mistakes_abort_without_needing_a_deadlock)
{
    expect_abort(take_in_reverse, "may wait for TYPES");
    expect_abort(take_two_of_one_rank, "holds MEMO");
    expect_abort(reach_a_safepoint, "may wait for WORLD");
    expect_abort(take_one_without_a_rank, "no rank");
    expect_abort(release_a_free_one, "lock_is_held");
}

int main(void)
{
    const TTest *tests[] = {the_lock_excludes, locks_are_taken_in_order_and_released_in_any,
                            a_lock_may_be_tried_against_the_order, mistakes_abort_without_needing_a_deadlock};
    return run_tests("base/lock", tests, COUNT_OF(tests));
}
