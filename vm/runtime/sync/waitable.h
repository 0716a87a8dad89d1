/* vm/runtime/sync/waitable.h - Win32's events, semaphores and mutexes, on which the class library builds WaitHandle.
 *
 * Invariant: no thread waits on an object that could satisfy it. The thread that signals acquires on behalf of the
 *   waiters, under one lock for all objects; so a wait for all takes all or nothing.
 * Threads: any attached thread, in managed mode. Only waitable_wait may collect. */
#pragma once

#include "vm/runtime/wait_state.h"

/* As in Win32: a wait gives WAIT_ACQUIRED or WAIT_ABANDONED plus the index of the object, or one of the others. */
enum { WAIT_ACQUIRED = 0, WAIT_ABANDONED = 0x80, WAIT_TIMED_OUT = 0x102, WAIT_THREW = -1, WAIT_MAX_OBJECTS = 64 };

enum {
    WAIT_FOR_ALL = 1,
    WAIT_INTERRUPTIBLE = 2,
    WAIT_NEWEST_FIRST = 4, /* goes before the other waiters, so that idle pool threads stay asleep */
};

Waitable *waitable_new(WaitableKind kind, int32_t count, int32_t max_count);
void waitable_close(Waitable *object); /* nobody is waiting on it */

/* A negative timeout is none. */
int32_t waitable_wait(Waitable *const *objects, uint32_t count, int32_t timeout_milliseconds, uint32_t flags);

/* Sets an event, adds `count` to a semaphore, or releases a mutex once. False if the semaphore would overflow or the
 * mutex is not the caller's. `previous` may be NULL. */
bool waitable_signal(Waitable *object, int32_t count, int32_t *previous);
void waitable_reset(Waitable *event);

/* For tools, with the world stopped. */
bool waitable_is_awaited_by(const Waitable *object, const struct ThreadRecord *thread);
