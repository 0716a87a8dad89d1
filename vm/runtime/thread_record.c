/* vm/runtime/thread_record.c - the life of a managed thread: its id, its object, its start and its end. */
#include "vm/runtime/thread_record.h"

#include <stdio.h>
#include <stdlib.h>

#include "vm/base/arena.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/hooks.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

enum { MIN_STACK_BYTES = 256 << 10 };
enum { PRIORITY_NORMAL = 2, NATIVE_NAME_BYTES = 16 };

#define THREAD_FIELD(c_type, object, name) \
    OBJECT_FIELD(c_type, object, CORELIB_FIELD("System.Threading", "Thread", name))

size_t thread_default_stack_bytes;

static struct {
    Lock lock; /* also guards each record's `holders` and `native`, and every change of `foreground` */
    ThreadRecord *free, *newest;
    int32_t last_id;
    _Atomic uint32_t foreground; /* running threads that keep the process alive */
} records = {.lock = LOCK_INIT(RANK_THREAD_RECORDS)};

typedef struct {
    ThreadRecord *record;
    char name[NATIVE_NAME_BYTES];
} Launch;

static ThreadRecord *record_new(uint32_t state)
{
    lock_acquire(&records.lock);
    ThreadRecord *record = records.free;
    if (record) {
        records.free = record->next_free;
    } else {
        record = PERMANENT_NEW(ThreadRecord);
        record->id = ++records.last_id;
        record->older = records.newest;
        records.newest = record;
        ASSERT(record->id < 1 << THREAD_ID_BITS);
    }
    record->state = state;
    record->interrupted = false;
    record->holders = 1;
    record->object = NULL;
    record->native = 0;
    record->stopped = (Waitable){.kind = WAITABLE_MANUAL_EVENT};
    lock_release(&records.lock);
    return record;
}

static void record_hold(ThreadRecord *record)
{
    lock_acquire(&records.lock);
    record->holders++;
    lock_release(&records.lock);
}

static void record_release(ThreadRecord *record)
{
    lock_acquire(&records.lock);
    if (--record->holders == 0) {
        if (record->object)
            gc_handle_free(record->object);
        record->next_free = records.free;
        records.free = record;
    }
    lock_release(&records.lock);
}

pid_t thread_os_id(int32_t id)
{
    lock_acquire(&records.lock);
    const ThreadRecord *record = records.newest;
    lock_release(&records.lock);
    while (record && record->id != id)
        record = record->older;
    return record ? record->os_id : 0;
}

static bool keeps_process_alive(uint32_t state)
{
    return !(state & (THREAD_BACKGROUND | THREAD_UNSTARTED | THREAD_STOPPED));
}

/* Returns the state before. */
static uint32_t change_state(ThreadRecord *record, uint32_t set, uint32_t clear)
{
    lock_acquire(&records.lock);
    uint32_t before = atomic_fetch_or(&record->state, set);
    record->state &= ~clear;
    int32_t change = keeps_process_alive((before | set) & ~clear) - keeps_process_alive(before);
    records.foreground += change;
    bool last = change && records.foreground == 0;
    lock_release(&records.lock);
    if (last)
        os_futex_wake(&records.foreground, 1);
    return before;
}

ThreadRecord *thread_record_adopt(void)
{
    ThreadRecord *record = record_new(THREAD_BACKGROUND);
    record->native = pthread_self();
    if (record->id == MAIN_THREAD_ID) {
        record_hold(record); /* an embedding host may end this thread, and its id must not be given out again */
        thread_set_background(record, false);
    }
    return record;
}

static void mark_stopped(ThreadRecord *record)
{
    runtime_hook_abandon_mutexes(record);
    change_state(record, THREAD_STOPPED, THREAD_BACKGROUND);
    runtime_hook_wake_joiners(record);
}

/* A class library that keeps a thread's joiners and mutexes itself must hear of its end. It has heard already if it
 * started the thread. */
static void tell_library_of_exit(const ThreadRecord *record)
{
    if (contract_has(CONTRACT_THREAD_EXIT) && record->object && !THREAD_FIELD(bool, *record->object, "_isDead"))
        call_root(CONTRACT_METHOD(THREAD_EXIT), (uintptr_t[]){(uintptr_t)*record->object});
}

void thread_record_finish(ThreadRecord *record)
{
    tell_library_of_exit(record);
    Handle handle = record->object;
    if (handle)
        THREAD_FIELD(bool, *handle, "_isDead") = true;
    lock_acquire(&records.lock);
    record->object = NULL;
    record->native = 0;
    lock_release(&records.lock);
    if (handle)
        gc_handle_free(handle);
    mark_stopped(record);
    record_release(record);
}

void thread_await_foreground(void)
{
    ThreadRecord *record = current_thread->record;
    if (records.foreground > keeps_process_alive(record->state) && record->object) {
        tell_library_of_exit(record);
        THREAD_FIELD(bool, *record->object, "_isDead") = false; /* it has yet to raise ProcessExit */
    }
    mark_stopped(record);
    thread_enter_native();
    for (uint32_t count = records.foreground; count; count = records.foreground)
        os_futex_wait(&records.foreground, count, -1);
    thread_enter_managed();
}

void thread_set_background(ThreadRecord *record, bool background)
{
    change_state(record, background ? THREAD_BACKGROUND : 0, background ? 0 : THREAD_BACKGROUND);
}

void thread_set_name(ThreadRecord *record, const char *name)
{
    char cut[NATIVE_NAME_BYTES];
    snprintf(cut, sizeof cut, "%s", name);
    lock_acquire(&records.lock);
    if (record->native && record->id != MAIN_THREAD_ID) /* the main thread's name is the process's */
        pthread_setname_np(record->native, cut);
    lock_release(&records.lock);
}

/* ---- Thread objects ---- */

static bool bind_object(ThreadRecord *record, Object *object, HandleKind kind)
{
    record->object = gc_handle_new(kind, object);
    if (!record->object) {
        record_release(record);
        return throw_out_of_memory();
    }
    /* Looking up a field of CoreLib runs no managed code, so `object` stays where it is. */
    THREAD_FIELD(ThreadRecord *, object, "_DONT_USE_InternalThread") = record;
    THREAD_FIELD(int32_t, object, "_managedThreadId") = record->id;
    THREAD_FIELD(int32_t, object, "_priority") = PRIORITY_NORMAL;
    return true;
}

bool thread_object_initialize(Object *object)
{
    return bind_object(record_new(THREAD_UNSTARTED), object, HANDLE_WEAK_TRACK_RESURRECTION);
}

bool thread_object_is_dead(Object *thread)
{
    return THREAD_FIELD(bool, thread, "_isDead");
}

ThreadRecord *thread_object_record(Object *object)
{
    return THREAD_FIELD(ThreadRecord *, object, "_DONT_USE_InternalThread");
}

void thread_object_finalize(Object *object)
{
    ThreadRecord *record = thread_object_record(object);
    THREAD_FIELD(ThreadRecord *, object, "_DONT_USE_InternalThread") = NULL;
    if (record)
        record_release(record);
}

Object *thread_current_object(void)
{
    ThreadRecord *record = current_thread->record;
    if (!record->object) {
        Object *object = object_new(known_type(KNOWN_THREAD));
        if (!object)
            return NULL;
        record_hold(record);
        if (!bind_object(record, object, HANDLE_STRONG))
            return NULL;
    }
    return current_thread->object = *record->object;
}

/* ---- Starting ---- */

bool thread_spawn(void *(*function)(void *), void *argument, size_t stack_bytes)
{
    KEEP_ERRNO;
    stack_bytes = MAX(stack_bytes ? stack_bytes : thread_default_stack_bytes, MIN_STACK_BYTES);
    pthread_attr_t attributes;
    pthread_t native;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, align_up(stack_bytes + THREAD_STACK_RESERVE_BYTES, os_page_size()));
    bool started = pthread_create(&native, &attributes, function, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static void *run_thread(void *argument)
{
    Launch *launch = argument;
    ThreadRecord *record = launch->record;
    if (launch->name[0])
        pthread_setname_np(pthread_self(), launch->name);
    free(launch);
    lock_acquire(&records.lock);
    record->native = pthread_self();
    lock_release(&records.lock);

    thread_attach_as(record);
    thread_enter_managed();
    Method *start = CONTRACT_METHOD(THREAD_START);
    bool takes_root = start->attributes & METHOD_ATTR_STATIC;
    call_root(start, (uintptr_t[]){takes_root ? (uintptr_t)record->object : (uintptr_t)*record->object});
    thread_detach();
    return NULL;
}

/* Thread.Start holds the object's monitor, so calls for one record do not overlap. */
bool thread_start(ThreadRecord *record, size_t stack_bytes, const char *name)
{
    if (!(record->state & THREAD_UNSTARTED))
        return throw_new("System.Threading", "ThreadStateException",
                         "Thread is running or terminated; it cannot restart.");
    Handle weak = record->object;
    Handle strong = gc_handle_new(HANDLE_STRONG, *weak);
    if (!strong)
        return throw_out_of_memory();
    record->object = strong;
    record_hold(record);
    change_state(record, 0, THREAD_UNSTARTED);

    Launch *launch = checked_malloc(sizeof *launch);
    launch->record = record;
    snprintf(launch->name, sizeof launch->name, "%s", name);
    if (thread_spawn(run_thread, launch, stack_bytes)) {
        gc_handle_free(weak);
        return true;
    }
    free(launch);
    change_state(record, THREAD_UNSTARTED, 0);
    record->object = weak;
    record_release(record);
    gc_handle_free(strong);
    return throw_out_of_memory();
}

/* ---- Sleeping ---- */

Deadline deadline_after(int32_t milliseconds)
{
    if (milliseconds <= 0)
        return milliseconds ? NO_DEADLINE : 0;
    return os_now_nanoseconds() + milliseconds * INT64_C(1000000);
}

int32_t deadline_milliseconds_left(Deadline deadline)
{
    if (deadline == NO_DEADLINE)
        return -1;
    int64_t left_nanoseconds = deadline - os_now_nanoseconds();
    return left_nanoseconds > 0 ? (int32_t)((left_nanoseconds + 999999) / 1000000) : 0;
}

bool thread_take_interrupt(void)
{
    ThreadRecord *record = current_thread->record;
    return record->interrupted && atomic_exchange(&record->interrupted, false);
}

static ParkResult sleep_until(ThreadRecord *record, const _Atomic bool *woken, Deadline deadline, bool interruptible)
{
    for (;;) {
        uint32_t seen = record->wakeups;
        if (*woken)
            return PARK_WOKEN;
        if (interruptible && thread_take_interrupt())
            return PARK_INTERRUPTED;
        int64_t timeout_nanoseconds = -1;
        if (deadline != NO_DEADLINE) {
            timeout_nanoseconds = deadline - os_now_nanoseconds();
            if (timeout_nanoseconds <= 0)
                return PARK_TIMED_OUT;
        }
        os_futex_wait(&record->wakeups, seen, timeout_nanoseconds);
    }
}

ParkResult thread_park(const _Atomic bool *woken, Deadline deadline, bool interruptible)
{
    thread_check_safepoint();
    ThreadRecord *record = current_thread->record;
    record->sleeps_for_good = deadline == NO_DEADLINE;
    record->state |= THREAD_WAITING;
    thread_enter_native();
    ParkResult result = sleep_until(record, woken, deadline, interruptible);
    record->state &= ~(uint32_t)THREAD_WAITING;
    thread_enter_managed();
    return result;
}

void thread_unpark(ThreadRecord *record)
{
    record->wakeups++;
    os_futex_wake(&record->wakeups, 1);
}

void thread_interrupt(ThreadRecord *record)
{
    record->interrupted = true;
    thread_unpark(record);
}

bool throw_interrupted(void)
{
    return throw_new("System.Threading", "ThreadInterruptedException", NULL);
}
