/* vm/runtime/sync/monitor.h - an object's lock and hash code, which share its 32-bit sync word.
 *
 *     bits 27, 28   the other bits
 *     0             0                                   unlocked, with no hash code
 *     0             16 to 21: entries - 1; 0 to 15: id  a thin lock, held by that thread
 *     1             a hash code
 *     2             an index                            inflated: a Monitor holds the lock, its queues and the hash
 * code
 *
 * .NET 11 takes and releases thin locks in its own IL, which is why the bits lie as they do. It uses none of the
 * functions for entering and waiting here: an inflated lock is a System.Threading.Lock, which the Monitor holds.
 *
 * Invariant: the word changes by compare-and-swap, so any thread may inflate a lock that another holds. It stays
 *   inflated until the world is stopped with the Monitor idle, or for the object's life once it has such a Lock.
 * Threads: any attached thread, in managed mode. Only monitor_enter, monitor_wait and monitor_give_library_lock may
 *   collect, or run managed code. */
#pragma once

#include "vm/runtime/object.h"

bool monitor_try_enter(Object *object); /* never waits; false also where the lock needs inflating */
/* False if the time ran out, or with an exception pending. A negative timeout is none. */
bool monitor_enter(Object *object, int32_t timeout_milliseconds);
bool monitor_exit(Object *object); /* false if the caller does not hold it */
bool monitor_is_entered(Object *object);

/* The caller holds the lock. monitor_wait returns whether it was pulsed, and may leave an exception pending. */
bool monitor_wait(Object *object, int32_t timeout_milliseconds);
void monitor_pulse(Object *object, bool all);

uint64_t monitor_contention_count(void);

/* For tools, with the world stopped: the object in whose queues a thread sleeps, and the object that a Lock is for; or
 * NULL. */
Object *monitor_awaited_by(const struct ThreadRecord *thread, bool *awaits_pulse, int32_t *owner_id);
Object *monitor_object_of_library_lock(const Object *lock);

/* The strong handle of the object's System.Threading.Lock, or NULL. */
Handle monitor_library_lock(const Object *object);
/* Makes `lock` that Lock, unless there is one, and returns the handle of the one that stands; NULL with an exception
 * pending. First it calls `initialize` on `lock`, with the id of the thread that holds the object, and its entries - 1.
 */
Handle monitor_give_library_lock(Object *object, Object *lock, Method *initialize);

int32_t object_hash_code(Object *object); /* never 0 */

/* With the world stopped, before any object moves. */
void monitor_deflate_idle(void);
