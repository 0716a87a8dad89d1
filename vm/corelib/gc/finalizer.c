/* vm/corelib/gc/finalizer.c - runs GC.RunFinalizers whenever the collector, or a waiting thread, asks. */
#include "vm/corelib/gc/finalizer.h"

#include <sched.h>
#include <unistd.h>

#include "gc/hooks.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/sync/sync_context.h"
#include "vm/runtime/thread_record.h"
#include "vm/types/known.h"

/* A thread in finalizer_wait. */
typedef struct Awaiter {
    struct Awaiter *next;
    uint32_t request;
    Waitable done;
} Awaiter;

static struct {
    Lock start_lock;
    _Atomic bool started;
    _Atomic(Thread *) thread;
    /* Requests are numbered. A round that begins after request n, and empties the queue, completes it. */
    _Atomic uint32_t requested;
    Lock awaiters_lock;
    Awaiter *awaiters;
} finalizer = {.start_lock = LOCK_INIT(RANK_FINALIZER_START), .awaiters_lock = LOCK_INIT(RANK_FINALIZER_AWAITERS)};

/* Gives the thread the name and priority that the class library restores after each finalizer. */
static void name_thread_object(void)
{
    Object *object = thread_current_object();
    if (!object) {
        exception_take();
        return;
    }
    Method *reset = CORELIB_METHOD("System.Threading", "Thread", "ResetFinalizerThreadSlow", 0);
    call_root(reset, (uintptr_t[]){(uintptr_t)object});
}

/* The collector's thread may have started this one. Its scheduling policy would pass on to every thread and process
 * that a finalizer starts. */
static void take_main_threads_policy(void)
{
    struct sched_param parameters;
    if (sched_getparam(getpid(), &parameters) == 0)
        sched_setscheduler(0, sched_getscheduler(getpid()), &parameters);
}

static void complete(uint32_t request)
{
    lock_acquire(&finalizer.awaiters_lock);
    for (Awaiter *awaiter = finalizer.awaiters; awaiter; awaiter = awaiter->next)
        if ((int32_t)(request - awaiter->request) >= 0)
            waitable_signal(&awaiter->done, 1, NULL);
    lock_release(&finalizer.awaiters_lock);
}

static void await_request_after(uint32_t request)
{
    while (finalizer.requested == request)
        os_futex_wait(&finalizer.requested, request, -1);
}

static void *run_finalizers(UNUSED void *argument)
{
    await_request_after(0);
    take_main_threads_policy();
    finalizer.thread = thread_attach();
    thread_enter_managed();
    name_thread_object();
    for (;;) {
        uint32_t request = finalizer.requested;
        call_root(CORELIB_METHOD("System", "GC", "RunFinalizers", 0), NULL);
        complete(request);
        thread_enter_native();
        await_request_after(request);
        thread_enter_managed();
    }
    return NULL;
}

bool finalizer_reserve_thread(void)
{
    if (finalizer.started)
        return true;
    lock_acquire(&finalizer.start_lock);
    if (!finalizer.started)
        finalizer.started = thread_spawn(run_finalizers, NULL, 0);
    lock_release(&finalizer.start_lock);
    return finalizer.started;
}

/* While the system allows no more threads, the objects stay in the queue. */
void gc_hook_wake_finalizer(void)
{
    finalizer.requested++;
    if (finalizer_reserve_thread())
        os_futex_wake(&finalizer.requested, 1);
}

void finalizer_wait(void)
{
    if (finalizer.thread == current_thread)
        return;
    if (!finalizer_reserve_thread()) {
        throw_kind(ERR_OUT_OF_MEMORY, "The system allows no thread for finalizers.");
        return;
    }
    lock_acquire(&finalizer.awaiters_lock);
    Awaiter awaiter = {finalizer.awaiters, ++finalizer.requested, {.kind = WAITABLE_MANUAL_EVENT}};
    finalizer.awaiters = &awaiter;
    lock_release(&finalizer.awaiters_lock);
    os_futex_wake(&finalizer.requested, 1);

    sync_context_wait(&awaiter.done, -1, 0);

    lock_acquire(&finalizer.awaiters_lock);
    Awaiter **link = &finalizer.awaiters;
    while (*link != &awaiter)
        link = &(*link)->next;
    *link = awaiter.next;
    lock_release(&finalizer.awaiters_lock);
}

/* Asked with the world stopped, so it compares names instead of loading the class. */
bool gc_hook_is_critical(const GcShape *shape)
{
    const Type *type = (const Type *)shape;
    const Type *base = type->depth >= 1 ? type->ancestors[1] : NULL;
    return base && base->module == corelib && string_equals(type_name(base), "CriticalFinalizerObject");
}
