/* gc/workers.h - shares a collection's tracing among several threads.
 *
 * The thread that has a job starts on it at once, and wakes helpers, which join if they come in time. It never waits
 * for one that holds no work, so a helper that the scheduler keeps away costs nothing. A worker that runs dry waits for
 * a packet, which a busy one cuts from its own stack.
 *
 * Termination: work exists only on an active worker's stack or in a packet, and only an active worker makes packets.
 * The job is therefore over when, under the lock, no worker is active and no packet is left.
 *
 * Threads: one job at a time, from a pause or from the collector's thread in its turn. Helpers are started when first
 *   needed, and are unknown to the VM. */
#pragma once

#include "gc/heap.h"

enum { PACKET_ENTRIES = 128 };

typedef struct {
    uint32_t count;
    uintptr_t entries[PACKET_ENTRIES];
} Packet;

void workers_configure(const GcConfig *config);

/* How many may work in a pause, and how many beside the program. At least 1. */
uint32_t workers_for_pause(void);
uint32_t workers_for_background(void);

/* Under stress with a given number of workers, even the least job is shared. */
bool workers_always_share(void);

/* Works until it has nothing left. Each worker first gets an empty packet. The caller of workers_run is worker 0. */
typedef void WorkerTask(uint32_t worker, const Packet *packet);

/* Returns how many have taken part, which are numbered from 0. */
uint32_t workers_run(uint32_t most_workers, WorkerTask *task);

extern _Atomic bool workers_hungry; /* some worker is waiting for a packet */

/* If a worker is waiting, gives it up to half of a stack, from the bottom, where the largest pieces of work tend to
 * be. Returns the new count of entries. */
size_t workers_share_slowly(uintptr_t *stack, size_t count);

static inline size_t workers_share(uintptr_t *stack, size_t count)
{
    bool is_wanted = count > 1 && atomic_load_explicit(&workers_hungry, memory_order_relaxed);
    return UNLIKELY(is_wanted) ? workers_share_slowly(stack, count) : count;
}

/* For what the workers of a job have in common: holes, regions. Held only briefly, so waiters spin. */
void workers_lock(void);
void workers_unlock(void);

/* One turn of a loop that waits for another worker. `turns` starts at 0. */
void workers_spin(uint32_t *turns);

/* Starts a detached thread for the collector's own use. */
bool workers_start_thread(void *(*run)(void *argument));
