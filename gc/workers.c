#include "gc/workers.h"

#include <pthread.h>

#include "gc/hooks.h"

enum {
    STACK_BYTES = 256 * KIB,
    /* Without the Server setting the machine may have other work, and pauses this short gain little from more. */
    WORKSTATION_WORKERS = 4,
    SPINS_BEFORE_YIELD = 4096,
    /* After spinning this long a waiter sleeps, which frees its processor for a worker that has been preempted. */
    WAIT_NANOSECONDS = 100000,
};

typedef struct {
    _Alignas(64) _Atomic bool held; /* on a cache line of its own */
} SpinLock;

_Atomic bool workers_hungry;

static SpinLock heap_lock;

static struct {
    uint32_t given_count;
    bool server, always_share;
    uint32_t helper_count;
} settings;

static struct {
    SpinLock lock;           /* guards the rest */
    _Atomic uint32_t number; /* of the latest job; helpers sleep on it */
    WorkerTask *task;        /* NULL once the job is over */
    uint32_t most_workers, worker_count, active_count, packet_count;
    _Atomic uint32_t changes, sleeper_count; /* for those that wait for a packet or for the end */
    Packet packets[GC_MAX_WORKERS];
} job;

void workers_configure(const GcConfig *config)
{
    settings.given_count = MIN(config->worker_count, GC_MAX_WORKERS);
    settings.server = config->server;
    settings.always_share = config->stress && config->worker_count > 1;
}

uint32_t workers_for_pause(void)
{
    if (settings.given_count)
        return settings.given_count;
    uint32_t processors = gc_hook_processor_count();
    return MIN(processors, settings.server ? GC_MAX_WORKERS : WORKSTATION_WORKERS);
}

uint32_t workers_for_background(void)
{
    /* The program keeps most of the processors. */
    uint32_t share = settings.given_count || settings.server ? workers_for_pause() / 2 : gc_hook_processor_count() / 4;
    return MAX(MIN(share, workers_for_pause()), 1);
}

bool workers_always_share(void)
{
    return settings.always_share;
}

void workers_spin(uint32_t *turns)
{
    if (++*turns > SPINS_BEFORE_YIELD)
        sched_yield();
}

static void spin_acquire(SpinLock *lock, LockRank rank)
{
    lock_check_order(rank);
    for (uint32_t turns = 0; atomic_exchange_explicit(&lock->held, true, memory_order_acquire);)
        while (atomic_load_explicit(&lock->held, memory_order_relaxed))
            workers_spin(&turns);
    lock_note_acquired(rank);
}

static void spin_release(SpinLock *lock, LockRank rank)
{
    lock_note_released(rank);
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

void workers_lock(void)
{
    spin_acquire(&heap_lock, RANK_WORKER_HEAP);
}

void workers_unlock(void)
{
    spin_release(&heap_lock, RANK_WORKER_HEAP);
}

/* ---- Packets ---- */

static void lock_job(void)
{
    spin_acquire(&job.lock, RANK_WORKER_JOB);
}

static void unlock_job(void)
{
    bool hungry = job.task && job.worker_count - job.active_count > job.packet_count;
    atomic_store_explicit(&workers_hungry, hungry, memory_order_relaxed);
    spin_release(&job.lock, RANK_WORKER_JOB);
}

static void announce_change(void)
{
    job.changes++;
    if (job.sleeper_count > 0)
        os_futex_wake(&job.changes, INT32_MAX);
}

static void await_change(uint32_t seen)
{
    for (int64_t end = os_now_nanoseconds() + WAIT_NANOSECONDS; os_now_nanoseconds() < end;)
        if (job.changes != seen)
            return;
    job.sleeper_count++;
    os_futex_wait(&job.changes, seen, -1);
    job.sleeper_count--;
}

size_t workers_share_slowly(uintptr_t *stack, size_t count)
{
    uint32_t given = 0;
    lock_job();
    if (workers_hungry) {
        Packet *packet = &job.packets[job.packet_count++];
        given = packet->count = (uint32_t)MIN(count / 2, PACKET_ENTRIES);
        memcpy(packet->entries, stack, given * sizeof *stack);
    }
    unlock_job();
    if (given == 0)
        return count;
    announce_change();
    /* The top entries fill the gap: the order of work does not matter, and the stack may be deep. */
    memcpy(stack, stack + count - given, given * sizeof *stack);
    return count - given;
}

/* For a worker that has run dry. False when its job is over. */
static bool take_packet(uint32_t number, Packet *packet)
{
    lock_job();
    if (--job.active_count == 0 && job.packet_count == 0) {
        job.task = NULL;
        unlock_job();
        announce_change();
        return false;
    }
    while (job.number == number && job.task && job.packet_count == 0) {
        uint32_t seen = job.changes;
        unlock_job();
        await_change(seen);
        lock_job();
    }
    bool goes_on = job.number == number && job.task;
    if (goes_on) {
        *packet = job.packets[--job.packet_count];
        job.active_count++;
    }
    unlock_job();
    return goes_on;
}

/* ---- Jobs ---- */

static void work(uint32_t number, uint32_t worker, WorkerTask *task)
{
    Packet packet;
    packet.count = 0;
    do
        task(worker, &packet);
    while (take_packet(number, &packet));
}

static void *run_helper(UNUSED void *argument)
{
    pthread_setname_np(pthread_self(), "clivm gc worker");
    for (;;) {
        lock_job();
        uint32_t number = job.number, worker = job.worker_count;
        WorkerTask *task = worker < job.most_workers ? job.task : NULL;
        if (task) {
            job.worker_count++;
            job.active_count++;
        }
        unlock_job();
        if (task)
            work(number, worker, task);
        while (job.number == number)
            os_futex_wait(&job.number, number, -1);
    }
    return NULL;
}

bool workers_start_thread(void *(*run)(void *argument))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    bool created = pthread_create(&thread, &attributes, run, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return created;
}

uint32_t workers_run(uint32_t most_workers, WorkerTask *task)
{
    DEBUG_ASSERT(lock_is_held(RANK_COLLECTOR_TURN));
    while (settings.helper_count + 1 < most_workers && workers_start_thread(run_helper))
        settings.helper_count++;

    lock_job();
    uint32_t number = ++job.number;
    job.task = task;
    job.most_workers = most_workers;
    job.worker_count = job.active_count = 1;
    unlock_job();
    os_futex_wake(&job.number, (int32_t)most_workers - 1);
    if (settings.always_share)
        sched_yield(); /* or the job would be over before any helper came */

    work(number, 0, task);
    return job.worker_count;
}
