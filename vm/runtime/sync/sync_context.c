/* vm/runtime/sync/sync_context.c - finds the thread's SynchronizationContext, and calls its Wait. */
#include "vm/runtime/sync/sync_context.h"

#include "vm/runtime/call.h"
#include "vm/runtime/thread_record.h"
#include "vm/types/construct.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

/* NULL unless the thread has one that asks to be told of waits, and the hook can take a Waitable for a handle. */
static Object *notified_context(void)
{
    Handle thread = current_thread->record->object;
    Object *context =
        thread ? OBJECT_FIELD(Object *, *thread, CORELIB_FIELD("System.Threading", "Thread", "_synchronizationContext"))
               : NULL;
    if (!context || !contract_has(CONTRACT_WAIT_HOOK))
        return NULL;
    const Field *required = CORELIB_FIELD("System.Threading", "SynchronizationContext", "_requireWaitNotification");
    return OBJECT_FIELD(bool, context, required) ? context : NULL;
}

bool sync_context_takes_waits(void)
{
    return notified_context();
}

int32_t sync_context_wait(Waitable *object, int32_t timeout_milliseconds, uint32_t flags)
{
    Object *context = notified_context();
    if (!context)
        return waitable_wait(&object, 1, timeout_milliseconds, flags);
    ROOT(context);
    Method *wait = CONTRACT_METHOD(WAIT_HOOK);
    Array *handles = array_new(type_primitive(ELEMENT_TYPE_I), 1);
    if (!handles)
        return WAIT_THREW;
    *(Waitable **)handles->data = object;
    uintptr_t result, args[] = {(uintptr_t)context, (uintptr_t)handles, false, (uintptr_t)timeout_milliseconds};
    if (!call_words(wait, &result, args))
        return WAIT_THREW;
    return (int32_t)result == WAIT_ACQUIRED ? WAIT_ACQUIRED : WAIT_TIMED_OUT;
}
