/* vm/runtime/world.c - changes a thread's mode, and stops and starts all threads for the collector. */
#include "vm/runtime/world.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/abi.h"
#include "gc/hooks.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/runtime/stack.h"

/* A thread that enters native code sends no wake-up, so the thread that stops the world looks again after this long. */
enum { STOP_SPINS = 2000, STOP_RECHECK_NANOSECONDS = 100 * 1000 };

static struct {
    Lock lock; /* guards `threads`; held from stop to start, and waited for in native mode only */
    Thread *threads;
    _Atomic uint32_t thread_count;
    _Atomic uint32_t stopped;  /* 1 from before the stopper writes any `stack_limit` */
    _Atomic uint32_t arrivals; /* changes when a thread stops */
    _Atomic uint32_t sleepers; /* threads that wait for the world to start */
    _Atomic bool stopper_asleep;
    _Atomic uint32_t holding;       /* 1 while a debugger holds the threads; a futex */
    _Atomic(Thread *) left_running; /* the one that it does not hold */
    int64_t stopped_at, started_at;
    int fence_command;            /* for membarrier; 0 where the kernel has none */
    const char *stopper_activity; /* what it was doing before, for the profiler */
} world = {.lock = LOCK_INIT(RANK_WORLD)};

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

void world_init(void)
{
    if (TARGET_SYNCS_CODE && membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE))
        world.fence_command = MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE;
    else if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED))
        world.fence_command = MEMBARRIER_CMD_PRIVATE_EXPEDITED;
}

/* The fallback for membarrier: runs on each processor in turn. That preempts whichever thread was there, and a context
 * switch is a fence. Changing a page's protection would be quicker, but sends no interrupts where the hardware
 * broadcasts the change, as ARM's does. */
static void fence_by_visiting_processors(void)
{
    cpu_set_t own, allowed, one;
    memset(&allowed, 0xFF, sizeof allowed);
    if (sched_getaffinity(0, sizeof own, &own) != 0 || sched_setaffinity(0, sizeof allowed, &allowed) != 0 ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        fatal("cannot stop threads: %s; allow the system call membarrier, or sched_setaffinity", strerror(errno));
    for (int processor = 0; processor < CPU_SETSIZE; processor++) {
        if (!CPU_ISSET(processor, &allowed))
            continue;
        CPU_ZERO(&one);
        CPU_SET(processor, &one);
        sched_setaffinity(0, sizeof one, &one); /* fails only if it has gone offline, and so runs nothing */
    }
    sched_setaffinity(0, sizeof own, &own);
}

void thread_fence_all(void)
{
    KEEP_ERRNO;
    if (!world.fence_command || !membarrier(world.fence_command))
        fence_by_visiting_processors();
}

/* Only membarrier's SYNC_CORE command promises to empty each processor's pipeline. On a kernel without it, returning
 * from the interrupt that fences a processor does so. A thread that attaches later makes system calls on the way. */
void thread_sync_code(void)
{
    if (!current_thread || world.thread_count > 1)
        thread_fence_all();
}

void world_add(Thread *thread)
{
    DEBUG_ASSERT(thread->mode == MODE_NATIVE);
    lock_acquire(&world.lock);
    gc_attach(&thread->mutator);
    if (world.holding)
        thread->stack_limit = THREAD_STOP;
    thread->next = world.threads;
    world.threads = thread;
    world.thread_count++;
    lock_release(&world.lock);
}

void world_remove(Thread *thread)
{
    DEBUG_ASSERT(thread->mode == MODE_NATIVE);
    lock_acquire(&world.lock);
    gc_detach(&thread->mutator);
    Thread **link = &world.threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    world.thread_count--;
    lock_release(&world.lock);
}

Thread *world_threads(void)
{
    DEBUG_ASSERT(lock_is_held(RANK_WORLD));
    return world.threads;
}

void thread_enter_native(void)
{
    if (current_thread)
        atomic_store_explicit(&current_thread->mode, MODE_NATIVE, memory_order_release);
}

bool world_holds(const Thread *thread)
{
    return UNLIKELY(world.holding) && thread && thread != world.left_running && !thread->is_never_held;
}

/* In native mode. Those that wait here are not counted as sleepers, since no pause is to wait for them to resume. */
static void wait_while_held(const Thread *thread)
{
    while (world_holds(thread))
        os_futex_wait(&world.holding, 1, -1);
}

/* Restores the stack limit of a thread that has entered managed mode and found THREAD_STOP. Returns false if the world
 * is still stopped, or the thread is held. The limit is stored before `stopped` is read, and a later stop therefore
 * overwrites it. */
static bool try_resume(Thread *thread)
{
    thread->stack_limit = thread->overflow_limit;
    if (world.stopped || world_holds(thread)) {
        thread->stack_limit = THREAD_STOP;
        return false;
    }
    thread->mutator.has_run = true;
    return true;
}

static void enter_managed(Thread *thread)
{
    atomic_store_explicit(&thread->mode, MODE_MANAGED, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* the stopper supplies the processor's fence */
    if (LIKELY(atomic_load_explicit(&thread->stack_limit, memory_order_acquire) != THREAD_STOP) || try_resume(thread))
        return;

    world.sleepers++;
    do {
        thread->mode = MODE_NATIVE;
        world.arrivals++;
        if (world.stopper_asleep)
            os_futex_wake(&world.arrivals, 1);
        os_futex_wait(&world.stopped, 1, -1);
        if (world_holds(thread)) {
            world.sleepers--;
            wait_while_held(thread);
            world.sleepers++;
        }
        thread->mode = MODE_MANAGED;
    } while (!try_resume(thread));
    world.sleepers--;
}

void thread_enter_managed(void)
{
    if (!current_thread)
        return;
    lock_check_safepoint();
    enter_managed(current_thread);
}

void thread_poll(void)
{
    DEBUG_ASSERT(!current_thread || thread_is_managed());
    thread_enter_managed();
}

static void wait_until_stopped(const Thread *thread)
{
    for (uint32_t spins = 0; spins < STOP_SPINS && thread->mode == MODE_MANAGED; spins++)
        thread_pause();
    world.stopper_asleep = true;
    for (uint32_t seen = world.arrivals; thread->mode == MODE_MANAGED; seen = world.arrivals)
        os_futex_wait(&world.arrivals, seen, STOP_RECHECK_NANOSECONDS);
    world.stopper_asleep = false;
}

void world_stop(void)
{
    DEBUG_ASSERT(!current_thread || thread_is_managed());
    thread_enter_native();
    lock_acquire(&world.lock);
    while (world_holds(current_thread)) {
        lock_release(&world.lock);
        wait_while_held(current_thread);
        lock_acquire(&world.lock);
    }
    /* Pauses in a row would starve the threads that the last one held. This waits until they have all resumed, but no
     * longer than that pause lasted. */
    while (world.sleepers && os_now_nanoseconds() - world.started_at < world.started_at - world.stopped_at)
        sched_yield();
    Thread *self = current_thread;
    if (self)
        enter_managed(self);

    world.stopped = 1;
    world.stopper_activity = current_activity;
    current_activity = "[collector]";
    bool alone = true;
    for (Thread *thread = world.threads; thread; thread = thread->next) {
        thread->stack_limit = THREAD_STOP;
        thread->was_in_managed_mode = atomic_load_explicit(&thread->mode, memory_order_relaxed) == MODE_MANAGED;
        alone &= thread == self;
    }
    if (!alone)
        thread_fence_all();
    for (Thread *thread = world.threads; thread; thread = thread->next) {
        if (thread != self && thread->mode == MODE_MANAGED)
            wait_until_stopped(thread);
    }
    world.stopped_at = os_now_nanoseconds();
}

void world_start(void)
{
    current_activity = world.stopper_activity;
    world.started_at = os_now_nanoseconds();
    world.stopped = 0;
    if (current_thread)
        try_resume(current_thread);
    if (world.sleepers)
        os_futex_wake(&world.stopped, INT32_MAX);
    lock_release(&world.lock);
}

void world_hold(Thread *left_running)
{
    DEBUG_ASSERT(lock_is_held(RANK_WORLD));
    world.left_running = left_running;
    world.holding = 1;
}

void world_release(void)
{
    world.holding = 0;
    os_futex_wake(&world.holding, INT32_MAX);
}

StackExtent gc_hook_visit_thread(GcMutator *mutator, RootVisitor *visitor)
{
    DEBUG_ASSERT(world.stopped);
    Thread *thread = (Thread *)((uint8_t *)mutator - offsetof(Thread, mutator));
    thread_visit_roots(thread, visitor);
    stack_visit_roots(thread, visitor);
    return (StackExtent){thread->transition ? (uint8_t *)thread->transition : thread->stack_high, thread->stack_high};
}

void gc_hook_fence_threads(void)
{
    thread_fence_all();
}

void gc_hook_begin_blocking(void)
{
    thread_enter_native();
}

void gc_hook_end_blocking(void)
{
    thread_enter_managed();
}
