/* vm/runtime/sync/sync_context.h - waits that go through SynchronizationContext.Wait.
 *
 * A context that has called SetWaitNotificationRequired does its thread's blocking, and may run other work meanwhile.
 * The class library sees to that for a WaitHandle, and the VM for monitors, Thread.Join and pending finalizers.
 * Threads: any attached thread, in managed mode. */
#pragma once

#include "vm/runtime/sync/waitable.h"

bool sync_context_takes_waits(void);

/* As waitable_wait, through the thread's context if it takes waits. That may run any managed code, and its word
 * that the object was acquired proves nothing. */
int32_t sync_context_wait(Waitable *object, int32_t timeout_milliseconds, uint32_t flags);
