/* vm/runtime/world.c - changes a thread's mode, and stops and starts all threads for the collector. */
#include "vm/runtime/world.h"

#include <linux/membarrier.h>
#include <malloc.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/abi.h"
#include "vm/base/os.h"
#include "vm/diag/profile.h"
#include "vm/interop/com.h"
#include "vm/runtime/stack.h"
#include "vm/runtime/sync/monitor.h"
#include "vm/tier/pitch.h"

/* A thread that enters native code tells nobody, so the stopper looks again after this long. */
enum { STOP_SPINS = 2000, STOP_RECHECK_NANOSECONDS = 100 * 1000 };

static struct {
    Lock lock; /* guards `threads`; held from stop to start, and waited for in native mode only */
    Thread *threads;
    _Atomic uint32_t thread_count;
    _Atomic uint32_t stopped;  /* 1 before any `stack_limit` is THREAD_STOP, and until none is */
    _Atomic uint32_t arrivals; /* changes when a thread stops */
    _Atomic uint32_t sleepers; /* threads that wait for the world to start */
    _Atomic bool stopper_asleep;
    int fence_command;            /* for membarrier; 0 where the kernel has none */
    const char *stopper_activity; /* what it was doing before, for the profiler */
} world;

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

/* Running on a processor takes it from any other thread, and the kernel's switch between the two is a fence. Changing
 * a page's protection would be quicker, but interrupts nobody where the hardware broadcasts the change, as ARM's does.
 */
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
    lock_acquire(&world.lock);
    gc_attach(&thread->mutator);
    thread->next = world.threads;
    world.threads = thread;
    world.thread_count++;
    lock_release(&world.lock);
}

void world_remove(Thread *thread)
{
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
    return world.threads;
}

void thread_enter_native(void)
{
    if (current_thread)
        atomic_store_explicit(&current_thread->mode, MODE_NATIVE, memory_order_release);
}

static bool try_enter_managed(Thread *thread)
{
    atomic_store_explicit(&thread->mode, MODE_MANAGED, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* the stopper supplies the processor's fence */
    return atomic_load_explicit(&thread->stack_limit, memory_order_acquire) != THREAD_STOP;
}

void thread_enter_managed(void)
{
    Thread *thread = current_thread;
    if (!thread)
        return;
    for (bool running = try_enter_managed(thread); UNLIKELY(!running);) {
        world.sleepers++;
        thread->mode = MODE_NATIVE;
        world.arrivals++;
        if (world.stopper_asleep)
            os_futex_wake(&world.arrivals, 1);
        os_futex_wait(&world.stopped, 1, -1);
        running = try_enter_managed(thread);
        world.sleepers--;
    }
}

void thread_poll(void)
{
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

void host_stop_world(void)
{
    thread_enter_native();
    lock_acquire(&world.lock);
    /* Those that the last stop held get to run first, or collections in a row would starve them. */
    while (world.sleepers)
        sched_yield();
    thread_enter_managed();

    Thread *self = current_thread;
    world.stopped = 1;
    world.stopper_activity = profile_activity;
    profile_activity = "[collector]";
    bool alone = true;
    for (Thread *thread = world.threads; thread; thread = thread->next) {
        if (thread != self) {
            atomic_store_explicit(&thread->stack_limit, THREAD_STOP, memory_order_release);
            alone = false;
        }
    }
    if (!alone)
        thread_fence_all();
    for (Thread *thread = world.threads; thread; thread = thread->next) {
        if (thread != self && thread->mode == MODE_MANAGED)
            wait_until_stopped(thread);
    }
    monitor_deflate_idle();
    com_update_roots();
}

void host_start_world(void)
{
    profile_activity = world.stopper_activity;
    for (Thread *thread = world.threads; thread; thread = thread->next)
        atomic_store_explicit(&thread->stack_limit, thread->overflow_limit, memory_order_release);
    world.stopped = 0;
    if (world.sleepers)
        os_futex_wake(&world.stopped, INT32_MAX);
    lock_release(&world.lock);
}

void host_visit_roots(RootVisitor *visitor)
{
    for (Thread *thread = world.threads; thread; thread = thread->next) {
        thread_visit_roots(thread, visitor);
        stack_visit_roots(thread, visitor);
    }
}

void host_shed_memory(UNUSED GcPressure reason)
{
    pitch_code(false);
    malloc_trim(0);
}

void host_fence_threads(void)
{
    thread_fence_all();
}

void host_begin_blocking(void)
{
    thread_enter_native();
}

void host_end_blocking(void)
{
    thread_enter_managed();
}
