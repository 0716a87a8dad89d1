/* vm/runtime/sync/waitable.c - events, semaphores and mutexes, with waits for any or all of several. */
#include "vm/runtime/sync/waitable.h"

#include <stdlib.h>

#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/runtime/hooks.h"
#include "vm/runtime/sync/named_mutex.h"
#include "vm/runtime/thread_record.h"

/* A waiting thread's place in the ring of one object. */
typedef struct WaitLink {
    struct WaitLink *next, *previous;
    struct Wait *wait;
} WaitLink;

typedef struct Wait {
    ThreadRecord *thread;
    Waitable *const *objects;
    uint32_t count;
    bool for_all;
    int32_t result;
    _Atomic bool satisfied;
    WaitLink links[WAIT_MAX_OBJECTS];
} Wait;

/* Threads are woken after the lock is released, so that they do not run into it. */
typedef struct {
    uint32_t count;
    ThreadRecord *threads[16];
} WakeList;

static Lock wait_lock = LOCK_INIT(RANK_WAITABLES);

Waitable *waitable_new(WaitableKind kind, int32_t count, int32_t max_count)
{
    Waitable *object = checked_malloc(sizeof *object);
    *object = (Waitable){.kind = kind, .count = count, .max_count = max_count};
    return object;
}

void waitable_close(Waitable *object)
{
    lock_acquire(&wait_lock);
    bool owned = object->owner; /* then it is on its owner's list, until that thread ends */
    object->closed = true;
    lock_release(&wait_lock);
    if (!owned)
        free(object);
}

static bool is_available(const Waitable *object, const ThreadRecord *thread)
{
    return object->kind == WAITABLE_MUTEX ? !object->owner || object->owner == thread : object->count > 0;
}

/* Returns whether the object was an abandoned mutex. */
static bool acquire(Waitable *object, ThreadRecord *thread)
{
    if (object->kind != WAITABLE_MUTEX) {
        object->count -= object->kind != WAITABLE_MANUAL_EVENT;
        return false;
    }
    if (object->count++ == 0) {
        object->owner = thread;
        object->next_owned = thread->owned_mutexes;
        thread->owned_mutexes = object;
    }
    bool abandoned = object->abandoned;
    object->abandoned = false;
    return abandoned;
}

static bool try_satisfy(Wait *wait)
{
    for (uint32_t i = 0; i < wait->count; i++) {
        bool available = is_available(wait->objects[i], wait->thread);
        if (wait->for_all && !available)
            return false;
        if (!wait->for_all && available) {
            wait->result = (int32_t)i + (acquire(wait->objects[i], wait->thread) ? WAIT_ABANDONED : WAIT_ACQUIRED);
            return true;
        }
    }
    if (!wait->for_all)
        return false;
    wait->result = WAIT_ACQUIRED;
    for (uint32_t i = 0; i < wait->count; i++) {
        if (acquire(wait->objects[i], wait->thread))
            wait->result = WAIT_ABANDONED;
    }
    return true;
}

static void enqueue(Wait *wait, bool newest_first)
{
    for (uint32_t i = 0; i < wait->count; i++) {
        WaitLink *link = &wait->links[i], *first = wait->objects[i]->waiters;
        *link = first ? (WaitLink){first, first->previous, wait} : (WaitLink){link, link, wait};
        link->previous->next = link;
        link->next->previous = link;
        if (!first || newest_first)
            wait->objects[i]->waiters = link;
    }
}

static void dequeue(Wait *wait)
{
    for (uint32_t i = 0; i < wait->count; i++) {
        WaitLink *link = &wait->links[i];
        link->previous->next = link->next;
        link->next->previous = link->previous;
        if (wait->objects[i]->waiters == link)
            wait->objects[i]->waiters = link->next == link ? NULL : link->next;
    }
}

static void wake_all(WakeList *wakes)
{
    for (uint32_t i = 0; i < wakes->count; i++)
        thread_unpark(wakes->threads[i]);
    wakes->count = 0;
}

/* Finds the first waiter whose wait can now be satisfied, and acquires its objects for it. NULL if there is none. */
static Wait *satisfy_one(const Waitable *object)
{
    WaitLink *link = object->waiters;
    if (!link || !is_available(object, NULL))
        return NULL;
    do {
        if (try_satisfy(link->wait))
            return link->wait;
        link = link->next;
    } while (link != object->waiters);
    return NULL;
}

static void serve_waiters(const Waitable *object, WakeList *wakes)
{
    for (Wait *wait = satisfy_one(object); wait; wait = satisfy_one(object)) {
        dequeue(wait);
        if (wakes->count == COUNT_OF(wakes->threads))
            wake_all(wakes);
        wakes->threads[wakes->count++] = wait->thread;
        wait->satisfied = true; /* from here on, `wait` may be gone */
    }
}

int32_t waitable_wait(Waitable *const *objects, uint32_t count, int32_t timeout_milliseconds, uint32_t flags)
{
    if (timeout_milliseconds != 0)
        thread_check_safepoint();
    ASSERT(count <= WAIT_MAX_OBJECTS);
    bool interruptible = flags & WAIT_INTERRUPTIBLE;
    if (interruptible && thread_take_interrupt()) {
        throw_interrupted();
        return WAIT_THREW;
    }
    Wait wait;
    wait.thread = current_thread->record;
    wait.objects = objects;
    wait.count = count;
    wait.for_all = flags & WAIT_FOR_ALL;
    wait.result = WAIT_TIMED_OUT;
    atomic_init(&wait.satisfied, false);

    lock_acquire(&wait_lock);
    bool must_sleep = !try_satisfy(&wait) && timeout_milliseconds != 0;
    if (must_sleep)
        enqueue(&wait, flags & WAIT_NEWEST_FIRST);
    lock_release(&wait_lock);
    if (!must_sleep)
        return wait.result;

    ParkResult parked = thread_park(&wait.satisfied, deadline_after(timeout_milliseconds), interruptible);
    if (parked == PARK_WOKEN)
        return wait.result;
    lock_acquire(&wait_lock);
    if (!wait.satisfied)
        dequeue(&wait);
    lock_release(&wait_lock);
    if (parked == PARK_INTERRUPTED && !wait.satisfied) {
        throw_interrupted();
        return WAIT_THREW;
    }
    if (parked == PARK_INTERRUPTED) /* it holds what it waited for, so the interrupt is for its next wait */
        wait.thread->interrupted = true;
    return wait.result;
}

bool waitable_is_awaited_by(const Waitable *object, const ThreadRecord *thread)
{
    const WaitLink *link = object->waiters;
    while (link && link->wait->thread != thread)
        link = link->next == object->waiters ? NULL : link->next;
    return link;
}

static void disown(Waitable *mutex)
{
    Waitable **link = &mutex->owner->owned_mutexes;
    while (*link != mutex)
        link = &(*link)->next_owned;
    *link = mutex->next_owned;
    mutex->owner = NULL;
    mutex->count = 0;
}

static bool change_count(Waitable *object, int32_t count)
{
    switch (object->kind) {
    case WAITABLE_SEMAPHORE:
        if (count > object->max_count - object->count)
            return false;
        object->count += count;
        return true;
    case WAITABLE_MUTEX:
        if (object->owner != current_thread->record)
            return false;
        if (--object->count == 0)
            disown(object);
        return true;
    default: object->count = 1; return true;
    }
}

bool waitable_signal(Waitable *object, int32_t count, int32_t *previous)
{
    WakeList wakes;
    wakes.count = 0;
    lock_acquire(&wait_lock);
    if (previous)
        *previous = object->count;
    bool changed = change_count(object, count);
    if (changed)
        serve_waiters(object, &wakes);
    lock_release(&wait_lock);
    wake_all(&wakes);
    return changed;
}

void waitable_reset(Waitable *event)
{
    lock_acquire(&wait_lock);
    event->count = 0;
    lock_release(&wait_lock);
}

void runtime_hook_abandon_mutexes(ThreadRecord *record)
{
    /* The list can be read without the lock: only this thread adds to it, or another on its behalf while it waits. */
    while (record->owned_mutexes) {
        Waitable *mutex = record->owned_mutexes;
        NamedMutex *named = mutex->named;
        if (named)
            named_mutex_abandon(named);
        WakeList wakes = {0};
        lock_acquire(&wait_lock);
        disown(mutex);
        mutex->abandoned = !named; /* a named one's file says so, to whichever process comes next */
        bool closed = mutex->closed;
        serve_waiters(mutex, &wakes);
        lock_release(&wait_lock);
        wake_all(&wakes);
        if (named)
            named_mutex_close(named);
        else if (closed)
            free(mutex);
    }
}

void runtime_hook_wake_joiners(ThreadRecord *record)
{
    waitable_signal(&record->stopped, 1, NULL);
}
