/* vm/corelib/net10/monitor.c - System.Threading.Monitor. Each fast path that fails leads the library to a slow one.
 */
#include "vm/runtime/sync/monitor.h"

#include "vm/corelib/qcall.h"

/* Monitor.EnterHelperResult and Monitor.LeaveHelperAction. */
enum { ENTER_ENTERED = 1, ENTER_USE_SLOW_PATH = 2 };
enum { LEAVE_DONE = 0, LEAVE_ERROR = 4 };

static bool throw_not_owner(void)
{
    return throw_new("System.Threading", "SynchronizationLockException", NULL);
}

static int32_t try_enter_fast(Object *object, UNUSED int32_t timeout_milliseconds)
{
    return object && monitor_try_enter(object) ? ENTER_ENTERED : ENTER_USE_SLOW_PATH;
}

static int32_t try_enter(ObjectOnStack object, int32_t timeout_milliseconds)
{
    if (!*object.slot)
        return throw_new("System", "ArgumentNullException", NULL);
    return monitor_enter(*object.slot, timeout_milliseconds);
}

static void enter(ObjectOnStack object)
{
    monitor_enter(*object.slot, -1);
}

static int32_t exit_fast(Object *object)
{
    return monitor_exit(object) ? LEAVE_DONE : LEAVE_ERROR;
}

static void exit_failed(UNUSED ObjectOnStack object, UNUSED int32_t action)
{
    throw_not_owner();
}

static int32_t wait_for_pulse(ObjectOnStack object, int32_t timeout_milliseconds)
{
    return monitor_is_entered(*object.slot) ? monitor_wait(*object.slot, timeout_milliseconds) : throw_not_owner();
}

static void pulse_some(Object *object, bool all)
{
    if (monitor_is_entered(object))
        monitor_pulse(object, all);
    else
        throw_not_owner();
}

static void pulse(ObjectOnStack object)
{
    pulse_some(*object.slot, false);
}

static void pulse_all(ObjectOnStack object)
{
    pulse_some(*object.slot, true);
}

/* clang-format off */
ICALLS_OF(10, monitor,
    {"Monitor::Exit_FastPath", exit_fast, "LeaveHelperAction (object)", ICALL_LEAF},
    {"Monitor::IsEnteredNative", monitor_is_entered, "bool (object)", ICALL_LEAF},
    {"Monitor::TryEnter_FastPath", monitor_try_enter, "bool (object)", ICALL_LEAF},
    {"Monitor::TryEnter_FastPath_WithTimeout", try_enter_fast, "EnterHelperResult (object, int)", ICALL_LEAF},
    {"Monitor_Enter_Slowpath", enter, "void (ObjectHandleOnStack)", 0},
    {"Monitor_Exit_Slowpath", exit_failed, "void (ObjectHandleOnStack, LeaveHelperAction)", 0},
    {"Monitor_GetLockContentionCount", monitor_contention_count, "long ()", ICALL_LEAF},
    {"Monitor_Pulse", pulse, "void (ObjectHandleOnStack)", 0},
    {"Monitor_PulseAll", pulse_all, "void (ObjectHandleOnStack)", 0},
    {"Monitor_TryEnter_Slowpath", try_enter, "int (ObjectHandleOnStack, int)", 0},
    {"Monitor_Wait", wait_for_pulse, "int (ObjectHandleOnStack, int)", 0});
/* clang-format on */
