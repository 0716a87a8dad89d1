/* vm/runtime/thread_record.h - a thread as the program sees it, from `new Thread` until its object is finalized; and
 * how such a thread sleeps.
 *
 * Invariant: records are reused but never freed, so waking a thread that has gone is harmless. A record keeps its id.
 * Threads: any attached thread, in managed mode, unless a function says otherwise. */
#pragma once

#include <pthread.h>

#include "vm/runtime/object.h"
#include "vm/runtime/wait_state.h"

enum { MAIN_THREAD_ID = 1, THREAD_ID_BITS = 22 };

/* Numbered as in System.Threading.ThreadState. */
enum { THREAD_BACKGROUND = 4, THREAD_UNSTARTED = 8, THREAD_STOPPED = 16, THREAD_WAITING = 32 };

typedef struct ThreadRecord {
    int32_t id;
    _Atomic uint32_t state;
    _Atomic uint32_t wakeups; /* the futex that it sleeps on */
    _Atomic bool interrupted;
    uint8_t holders;     /* the running thread and the object, one each */
    Handle object;       /* its System.Threading.Thread, or NULL: weak until started, strong until stopped */
    pthread_t native;    /* while it runs */
    _Atomic pid_t os_id; /* likewise: the kernel's number for it */
    Waitable stopped;    /* an event */
    Waitable *owned_mutexes;
    bool sleeps_for_good; /* its latest sleep has no deadline */
    struct ThreadRecord *next_free, *older;
} ThreadRecord;

/* For a calling thread that the VM did not start and has not attached yet. Only the first is a foreground thread. */
ThreadRecord *thread_record_adopt(void);
/* Says that the calling thread has ended: abandons its mutexes, and wakes those that join it. */
void thread_record_finish(ThreadRecord *record);

/* The kernel's number for the thread of that id, or 0. Any thread. */
pid_t thread_os_id(int32_t id);

/* Gives a new Thread object its record, and takes it back when the object is finalized. */
bool thread_object_initialize(Object *object);
void thread_object_finalize(Object *object);
ThreadRecord *thread_object_record(Object *object); /* NULL once finalized */
/* On .NET 11, Join can return before the record is THREAD_STOPPED; this is true by then. */
bool thread_object_is_dead(Object *thread);
Object *thread_current_object(void); /* may collect */

/* For a thread that asks for no size. Set at start-up. */
extern size_t thread_default_stack_bytes;

/* Runs Thread.StartCallback on a new thread. False with an exception pending. */
bool thread_start(ThreadRecord *record, size_t stack_bytes, const char *name);
/* Starts a thread for the VM's own use, which is not attached. Any thread, in either mode. */
bool thread_spawn(void *(*function)(void *), void *argument, size_t stack_bytes);

void thread_set_background(ThreadRecord *record, bool background);
void thread_set_name(ThreadRecord *record, const char *name);
/* Main has returned: it counts as stopped, and waits here for the other foreground threads. */
void thread_await_foreground(void);

/* ---- Sleeping ---- */

/* A time on the monotonic clock, in nanoseconds. */
typedef int64_t Deadline;
#define NO_DEADLINE INT64_MAX

Deadline deadline_after(int32_t milliseconds);         /* a negative timeout is none */
int32_t deadline_milliseconds_left(Deadline deadline); /* rounded up; -1 for NO_DEADLINE */

typedef enum { PARK_WOKEN, PARK_TIMED_OUT, PARK_INTERRUPTED } ParkResult;

/* Sleeps in native mode until `*woken`, the deadline, or Thread.Interrupt if `interruptible`, which it then consumes.
 */
ParkResult thread_park(const _Atomic bool *woken, Deadline deadline, bool interruptible);
/* After setting the flag that the thread sleeps on. Any thread, in either mode. */
void thread_unpark(ThreadRecord *record);

void thread_interrupt(ThreadRecord *record);
bool thread_take_interrupt(void); /* whether one was waiting for the calling thread */
bool throw_interrupted(void);
