/* vm/runtime/wait_state.h - the state of an event, a semaphore or a mutex. A thread's record holds an event and a list
 * of mutexes, on which only vm/runtime/sync/waitable.h acts. */
#pragma once

#include "vm/base/base.h"

typedef enum { WAITABLE_MANUAL_EVENT, WAITABLE_AUTO_EVENT, WAITABLE_SEMAPHORE, WAITABLE_MUTEX } WaitableKind;

typedef struct Waitable {
    WaitableKind kind;
    int32_t count; /* an event's is 0 or 1; a mutex's is how often its owner holds it */
    int32_t max_count;
    bool abandoned, closed;
    struct WaitLink *waiters; /* a ring, from the next to be served */
    struct ThreadRecord *owner;
    struct Waitable *next_owned;
    struct NamedMutex *named; /* the part that other processes share, if any */
} Waitable;
