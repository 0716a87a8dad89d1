/* vm/runtime/sync/monitor.c - thin locks that inflate, and hash codes. */
#include "vm/runtime/sync/monitor.h"

#include <stdlib.h>

#include "gc/hooks.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/processors.h"
#include "vm/runtime/sync/sync_context.h"
#include "vm/runtime/thread_record.h"

enum {
    PAYLOAD_BITS = 30,
    PAYLOAD_MASK = (1 << PAYLOAD_BITS) - 1,
    TAG_SHIFT = 27,
    TAG_ROTATION = PAYLOAD_BITS - TAG_SHIFT,
    TAG_THIN = 0,
    TAG_HASH = 1,
    TAG_INFLATED = 2,
    THIN_ENTRY = 1 << 16,
    THIN_OWNER_MASK = THIN_ENTRY - 1,
    THIN_END = THIN_ENTRY << 6,
};

/* A waiter pauses 1, 2, 4 ... times between looks at the lock, and sleeps after this many. */
enum { SPIN_ROUNDS = 8 };

/* Chunk n holds FIRST_CHUNK << n monitors, so none ever moves and no look-up takes a lock. */
enum { FIRST_CHUNK_BITS = 5, FIRST_CHUNK = 1 << FIRST_CHUNK_BITS };

typedef struct {
    struct Waiter *_Atomic first;
    struct Waiter *last;
} Queue;

typedef struct Waiter {
    struct Waiter *next, *previous;
    Queue *queue; /* NULL once it has been taken off to be woken */
    ThreadRecord *thread;
    _Atomic bool woken;
    bool is_hooked; /* it sleeps in a wait hook, on `event` */
    Waitable event;
} Waiter;

typedef struct Monitor {
    _Atomic uint32_t owner; /* a thread's id, or 0 */
    uint32_t extra_entries;
    _Atomic uint32_t hash;
    _Atomic uint32_t users; /* threads that hold a pointer to it across a safepoint */
    /* A woken waiter competes with running threads. Until it has had its turn no other is woken, which spares
     * a busy lock a system call at each exit. */
    _Atomic bool waking;
    Lock guard; /* of the queues */
    Queue entering, waiting;
    _Atomic(Handle) library_lock; /* see monitor_library_lock. It then has the state, and `owner` is out of date */
    Object *object;               /* weak; NULL once dead */
    uint32_t index;
    struct Monitor *next; /* in use, or free */
} Monitor;

static struct {
    Lock lock;
    Monitor *chunks[PAYLOAD_BITS - FIRST_CHUNK_BITS];
    uint32_t count;
    Monitor *used, *free;
    _Atomic uint64_t contentions;
} monitors = {.lock = LOCK_INIT(RANK_MONITOR_POOL)};

static uint32_t tag_of(uint32_t word)
{
    return word >> TAG_SHIFT & 3;
}

/* The payload lies on both sides of the tag, so a rotation joins it. */
static uint32_t payload_of(uint32_t word)
{
    return (word << TAG_ROTATION | word >> (32 - TAG_ROTATION)) & PAYLOAD_MASK;
}

static uint32_t make_word(uint32_t tag, uint32_t payload)
{
    uint32_t joined = tag << PAYLOAD_BITS | payload;
    return joined >> TAG_ROTATION | joined << (32 - TAG_ROTATION);
}

static uint32_t own_id(void)
{
    return (uint32_t)current_thread->managed_id;
}

static uint32_t chunk_of(uint32_t index)
{
    return 31 - FIRST_CHUNK_BITS - (uint32_t)__builtin_clz(index + FIRST_CHUNK);
}

static Monitor *monitor_numbered(uint32_t index)
{
    uint32_t chunk = chunk_of(index);
    return &monitors.chunks[chunk][index + FIRST_CHUNK - (FIRST_CHUNK << chunk)];
}

static Monitor *monitor_at(uint32_t word)
{
    return monitor_numbered(payload_of(word));
}

/* ---- Inflating and deflating ---- */

static Monitor *monitor_new(Object *object)
{
    DEBUG_ASSERT(thread_is_managed());
    lock_acquire(&monitors.lock);
    Monitor *monitor = monitors.free;
    if (monitor) {
        monitors.free = monitor->next;
    } else {
        uint32_t index = monitors.count++, chunk = chunk_of(index);
        ASSERT(chunk < COUNT_OF(monitors.chunks));
        if (!monitors.chunks[chunk])
            monitors.chunks[chunk] = checked_calloc((size_t)FIRST_CHUNK << chunk, sizeof(Monitor));
        monitor = monitor_numbered(index);
        monitor->guard = (Lock)LOCK_INIT(RANK_MONITOR_QUEUES);
        monitor->index = index;
    }
    monitor->object = object;
    monitor->next = monitors.used;
    monitors.used = monitor;
    lock_release(&monitors.lock);
    return monitor;
}

static Monitor *inflate(Object *object)
{
    uint32_t word = *object_sync(object);
    if (tag_of(word) == TAG_INFLATED)
        return monitor_at(word);
    KEEP_ERRNO;
    Monitor *monitor = monitor_new(object);
    do {
        if (tag_of(word) == TAG_INFLATED) {
            monitor->object = NULL; /* another thread was first; the next collection takes this one back */
            return monitor_at(word);
        }
        bool thin = tag_of(word) == TAG_THIN;
        monitor->owner = thin ? word & THIN_OWNER_MASK : 0;
        monitor->extra_entries = thin ? word / THIN_ENTRY : 0;
        monitor->hash = thin ? 0 : payload_of(word);
    } while (!atomic_compare_exchange_weak(object_sync(object), &word, make_word(TAG_INFLATED, monitor->index)));
    return monitor;
}

void monitor_deflate_idle(void)
{
    DEBUG_ASSERT(lock_is_held(RANK_WORLD));
    for (Monitor **link = &monitors.used; *link;) {
        Monitor *monitor = *link;
        if (monitor->users || (monitor->object && (monitor->owner || monitor->library_lock))) {
            link = &monitor->next;
            continue;
        }
        if (monitor->object)
            *object_sync(monitor->object) = monitor->hash ? make_word(TAG_HASH, monitor->hash) : 0;
        if (monitor->library_lock)
            gc_handle_free(atomic_exchange(&monitor->library_lock, NULL));
        *link = monitor->next;
        monitor->next = monitors.free;
        monitors.free = monitor;
    }
}

void gc_hook_update_weak(Object *(*survivor)(Object *object))
{
    for (Monitor *monitor = monitors.used; monitor; monitor = monitor->next) {
        if (monitor->object && gc_contains(monitor->object))
            monitor->object = survivor(monitor->object);
        else if (zone_is_condemned(monitor->object))
            monitor->object = NULL;
    }
}

/* ---- Queues, under the monitor's guard ---- */

static void queue_add(Queue *queue, Waiter *waiter)
{
    waiter->queue = queue;
    waiter->next = NULL;
    waiter->previous = queue->last;
    if (queue->last)
        queue->last->next = waiter;
    else
        queue->first = waiter;
    queue->last = waiter;
}

static void queue_remove(Waiter *waiter)
{
    Queue *queue = waiter->queue;
    if (waiter->previous)
        waiter->previous->next = waiter->next;
    else
        queue->first = waiter->next;
    if (waiter->next)
        waiter->next->previous = waiter->previous;
    else
        queue->last = waiter->previous;
    waiter->queue = NULL;
}

static void join_queue(Monitor *monitor, Queue *queue, Waiter *waiter, bool is_hooked)
{
    *waiter = (Waiter){.thread = current_thread->record, .is_hooked = is_hooked, .event.kind = WAITABLE_MANUAL_EVENT};
    lock_acquire(&monitor->guard);
    queue_add(queue, waiter);
    lock_release(&monitor->guard);
}

/* Returns the queue that the waiter was still in. If none, it was woken, and must now try the lock or wake another. */
static Queue *leave_queue(Monitor *monitor, Waiter *waiter)
{
    lock_acquire(&monitor->guard);
    Queue *queue = waiter->queue;
    if (queue)
        queue_remove(waiter);
    else if (!waiter->is_hooked)
        monitor->waking = false;
    lock_release(&monitor->guard);
    return queue;
}

/* Wakes the first waiter. One that waits through a SynchronizationContext's hook may be busy with other work, even with
 * waiting for this monitor, so the waiter behind it is woken too. */
static void wake_next(Monitor *monitor)
{
    if (LIKELY(!monitor->entering.first) || monitor->waking)
        return;
    ThreadRecord *thread = NULL;
    lock_acquire(&monitor->guard);
    for (Waiter *waiter; (waiter = monitor->entering.first) && !monitor->waking;) {
        queue_remove(waiter);
        if (waiter->is_hooked) {
            waitable_signal(&waiter->event, 1, NULL);
            continue;
        }
        monitor->waking = true;
        thread = waiter->thread;
        waiter->woken = true;
    }
    lock_release(&monitor->guard);
    if (thread)
        thread_unpark(thread);
}

/* ---- Inflated locks ---- */

static bool try_own(Monitor *monitor)
{
    uint32_t owner = monitor->owner;
    if (owner == own_id()) {
        monitor->extra_entries++;
        return true;
    }
    return owner == 0 && atomic_compare_exchange_strong(&monitor->owner, &owner, own_id());
}

static void disown(Monitor *monitor)
{
    monitor->owner = 0;
    wake_next(monitor);
}

/* Spinning helps only where the owner may be running. */
static bool pause_for_round(uint32_t round)
{
    if (round >= SPIN_ROUNDS || processor_count() == 1)
        return false;
    for (uint32_t i = 0; i < 1u << round; i++)
        thread_pause();
    return true;
}

/* A hook that throws counts as an interrupt, with its exception pending. */
static ParkResult sleep_in_queue(Waiter *waiter, Deadline deadline, bool interruptible)
{
    if (!waiter->is_hooked)
        return thread_park(&waiter->woken, deadline, interruptible);
    int32_t result = sync_context_wait(&waiter->event, deadline_milliseconds_left(deadline), WAIT_INTERRUPTIBLE);
    if (result == WAIT_THREW)
        return PARK_INTERRUPTED;
    bool is_over = deadline != NO_DEADLINE && (result == WAIT_TIMED_OUT || deadline_milliseconds_left(deadline) == 0);
    return is_over ? PARK_TIMED_OUT : PARK_WOKEN;
}

static bool throw_for_wait(void)
{
    return !exception_is_pending() && throw_interrupted();
}

/* PARK_WOKEN means that the caller owns the monitor. */
static ParkResult contend(Monitor *monitor, Deadline deadline, bool interruptible)
{
    for (;;) {
        if (try_own(monitor))
            return PARK_WOKEN;
        Waiter waiter;
        join_queue(monitor, &monitor->entering, &waiter, !exception_is_pending() && sync_context_takes_waits());
        if (try_own(monitor)) { /* the owner left before it could see the waiter */
            leave_queue(monitor, &waiter);
            return PARK_WOKEN;
        }
        ParkResult result = sleep_in_queue(&waiter, deadline, interruptible);
        leave_queue(monitor, &waiter);
        if (result != PARK_WOKEN) {
            wake_next(monitor);
            return result;
        }
    }
}

/* ---- Monitor ---- */

bool monitor_try_enter(Object *object)
{
    uint32_t word = atomic_load_explicit(object_sync(object), memory_order_acquire), id = own_id();
    if (LIKELY(word == 0 && id <= THIN_OWNER_MASK))
        return atomic_compare_exchange_strong(object_sync(object), &word, id);
    if (tag_of(word) == TAG_INFLATED)
        return try_own(monitor_at(word));
    return word < THIN_END - THIN_ENTRY && (word & THIN_OWNER_MASK) == id &&
           atomic_compare_exchange_strong(object_sync(object), &word, word + THIN_ENTRY);
}

bool monitor_enter(Object *object, int32_t timeout_milliseconds)
{
    thread_check_safepoint();
    KEEP_ERRNO;
    if (tag_of(*object_sync(object)) == TAG_HASH || monitor_is_entered(object) || own_id() > THIN_OWNER_MASK)
        inflate(object);
    for (uint32_t round = 0;; round++) {
        if (monitor_try_enter(object))
            return true;
        if (timeout_milliseconds == 0 || !pause_for_round(round))
            break;
    }
    Monitor *monitor = inflate(object);
    if (timeout_milliseconds == 0)
        return try_own(monitor);

    monitors.contentions++;
    monitor->users++;
    RAISE(contention_started, monitor, object, (int32_t)monitor->owner);
    ParkResult result = contend(monitor, deadline_after(timeout_milliseconds), true);
    RAISE(contention_finished);
    monitor->users--;
    return result == PARK_INTERRUPTED ? throw_for_wait() : result == PARK_WOKEN;
}

bool monitor_exit(Object *object)
{
    uint32_t word = atomic_load_explicit(object_sync(object), memory_order_acquire), id = own_id();
    while (tag_of(word) == TAG_THIN) {
        if ((word & THIN_OWNER_MASK) != id)
            return false;
        if (LIKELY(atomic_compare_exchange_weak(object_sync(object), &word, word == id ? 0 : word - THIN_ENTRY)))
            return true;
    }
    if (tag_of(word) != TAG_INFLATED || monitor_at(word)->owner != id)
        return false;
    Monitor *monitor = monitor_at(word);
    if (monitor->extra_entries)
        monitor->extra_entries--;
    else
        disown(monitor);
    return true;
}

bool monitor_is_entered(Object *object)
{
    uint32_t word = *object_sync(object);
    if (tag_of(word) == TAG_INFLATED)
        return monitor_at(word)->owner == own_id();
    return tag_of(word) == TAG_THIN && (word & THIN_OWNER_MASK) == own_id();
}

bool monitor_wait(Object *object, int32_t timeout_milliseconds)
{
    thread_check_safepoint();
    Monitor *monitor = inflate(object);
    monitor->users++;
    Waiter waiter;
    join_queue(monitor, &monitor->waiting, &waiter, sync_context_takes_waits());
    uint32_t extra_entries = monitor->extra_entries;
    monitor->extra_entries = 0;
    disown(monitor);

    ParkResult result = sleep_in_queue(&waiter, deadline_after(timeout_milliseconds), true);
    bool pulsed = leave_queue(monitor, &waiter) != &monitor->waiting;
    while (contend(monitor, NO_DEADLINE, false) != PARK_WOKEN)
        continue; /* a hook has thrown, and is not called again */
    monitor->extra_entries = extra_entries;
    monitor->users--;

    if (exception_is_pending() || (result == PARK_INTERRUPTED && !pulsed))
        return throw_for_wait();
    if (result == PARK_INTERRUPTED) /* throwing now would lose the pulse, so the interrupt is for the next wait */
        current_thread->record->interrupted = true;
    return pulsed;
}

/* A pulsed thread could not take the lock yet, so it changes queues without waking. */
void monitor_pulse(Object *object, bool all)
{
    uint32_t word = *object_sync(object);
    if (tag_of(word) != TAG_INFLATED)
        return;
    Monitor *monitor = monitor_at(word);
    lock_acquire(&monitor->guard);
    for (Waiter *waiter = monitor->waiting.first; waiter; waiter = all ? monitor->waiting.first : NULL) {
        queue_remove(waiter);
        queue_add(&monitor->entering, waiter);
    }
    lock_release(&monitor->guard);
}

uint64_t monitor_contention_count(void)
{
    return monitors.contentions;
}

static bool queue_has(const Queue *queue, const ThreadRecord *thread)
{
    const Waiter *waiter = queue->first;
    while (waiter && waiter->thread != thread)
        waiter = waiter->next;
    return waiter;
}

Object *monitor_awaited_by(const ThreadRecord *thread, bool *awaits_pulse, int32_t *owner_id)
{
    DEBUG_ASSERT(lock_is_held(RANK_WORLD));
    for (const Monitor *monitor = monitors.used; monitor; monitor = monitor->next) {
        *awaits_pulse = queue_has(&monitor->waiting, thread);
        *owner_id = (int32_t)monitor->owner;
        if (*awaits_pulse || queue_has(&monitor->entering, thread))
            return monitor->object;
    }
    return NULL;
}

/* ---- Locks of the class library's ---- */

Object *monitor_object_of_library_lock(const Object *lock)
{
    DEBUG_ASSERT(lock_is_held(RANK_WORLD));
    const Monitor *monitor = monitors.used;
    while (monitor && !(monitor->library_lock && *monitor->library_lock == lock))
        monitor = monitor->next;
    return monitor ? monitor->object : NULL;
}

Handle monitor_library_lock(const Object *object)
{
    uint32_t word = atomic_load_explicit(object_sync(object), memory_order_acquire);
    return tag_of(word) == TAG_INFLATED ? atomic_load_explicit(&monitor_at(word)->library_lock, memory_order_acquire)
                                        : NULL;
}

/* Once the word is inflated, the library sends every thread here before it touches the lock. Therefore the owner stays
 * as it is until a Lock has been published. */
Handle monitor_give_library_lock(Object *object, Object *lock, Method *initialize)
{
    Handle handle = gc_handle_new(HANDLE_STRONG, lock), earlier = NULL;
    if (!handle) {
        throw_out_of_memory();
        return NULL;
    }
    Monitor *monitor = inflate(object);
    monitor->users++;
    bool is_ready =
        call_words(initialize, NULL, (uintptr_t[]){(uintptr_t)lock, monitor->owner, monitor->extra_entries});
    bool is_first = is_ready && atomic_compare_exchange_strong(&monitor->library_lock, &earlier, handle);
    monitor->users--;
    if (!is_first)
        gc_handle_free(handle);
    return is_first ? handle : earlier;
}

/* ---- Hash codes ---- */

/* Marsaglia's xorshift, with a sequence for each thread. Ids are used again, so they cannot be the seeds. */
static uint32_t next_hash(void)
{
    static __thread uint32_t state;
    static _Atomic uint32_t seeds_given;
    uint32_t x = state;
    while (!x)
        x = ++seeds_given * 0x9E3779B9u;
    do {
        x ^= x << 13;
        x ^= x >> 17;
        x ^= x << 5;
    } while (!(x & PAYLOAD_MASK));
    state = x;
    return x & PAYLOAD_MASK;
}

int32_t object_hash_code(Object *object)
{
    uint32_t word = atomic_load_explicit(object_sync(object), memory_order_acquire);
    if (word == 0) {
        uint32_t hash = next_hash();
        if (atomic_compare_exchange_strong(object_sync(object), &word, make_word(TAG_HASH, hash)))
            return (int32_t)hash;
    }
    if (tag_of(word) == TAG_HASH)
        return (int32_t)payload_of(word);
    Monitor *monitor = inflate(object);
    uint32_t none = 0;
    if (!monitor->hash)
        atomic_compare_exchange_strong(&monitor->hash, &none, next_hash());
    return (int32_t)monitor->hash;
}
