/* vm/runtime/sync/monitor.h - an object's lock and hash code, which share its 32-bit sync word.
 *
 *     0                                       unlocked, with no hash code
 *     00 | 8 bits: entries - 1 | 22 bits: id  a thin lock, held by that thread
 *     01 | 30 bits: hash code
 *     10 | 30 bits: index                     inflated: a Monitor holds the lock, its queues and the hash code
 *
 * Invariant: the word changes by compare-and-swap, so any thread may inflate a lock that another holds. It stays
 *   inflated until the world is stopped with the Monitor idle.
 * Threads: any attached thread, in managed mode. Only monitor_enter and monitor_wait may collect, or run managed code.
 */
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

int32_t object_hash_code(Object *object); /* never 0 */

/* With the world stopped, before any object moves. */
void monitor_deflate_idle(void);
