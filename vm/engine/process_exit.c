/* vm/engine/process_exit.c - runs the program's exit handlers on a background thread, as `dotnet` does.
 *
 * They must not meet the exiting thread's state: a handler that waits for a task would deadlock under that thread's
 * SynchronizationContext. A program without handlers is spared the thread. */
#include "vm/engine/process_exit.h"

#include <unistd.h>

#include "vm/base/os.h"
#include "vm/runtime/call.h"
#include "vm/runtime/thread_record.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

static __thread bool is_raising;
static _Atomic uint32_t has_raised; /* a futex */

static bool may_have_handlers(void)
{
    Object *domain = CORELIB_STATIC(Object *, "System", "AppDomain", "s_domain");
    return (domain && OBJECT_FIELD(Object *, domain, CORELIB_FIELD("System", "AppDomain", "ProcessExit"))) ||
           CORELIB_STATIC(Object *, "System.Runtime.Loader", "AssemblyLoadContext", "s_allContexts");
}

static void raise_here(void)
{
    is_raising = true;
    call_root(CORELIB_METHOD("System", "AppContext", "OnProcessExit", 0), NULL);
}

static void *raise_on_own_thread(UNUSED void *argument)
{
    thread_attach();
    thread_enter_managed();
    raise_here();
    thread_detach();
    has_raised = true;
    os_futex_wake(&has_raised, 1);
    return NULL;
}

void process_exit_raise(void)
{
    static _Atomic bool is_exiting;
    if (is_raising)
        return;
    while (atomic_exchange(&is_exiting, true)) {
        thread_enter_native();
        pause();
    }
    if (!may_have_handlers() || !thread_spawn(raise_on_own_thread, NULL, 0)) {
        raise_here();
        return;
    }
    thread_enter_native();
    while (!has_raised)
        os_futex_wait(&has_raised, false, -1);
    thread_enter_managed();
    is_raising = true; /* a native exit handler may call back, and exit again */
}
