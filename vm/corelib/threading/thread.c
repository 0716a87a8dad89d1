/* vm/corelib/threading/thread.c - System.Threading.Thread and Interlocked. */
#include <sched.h>
#include <unistd.h>

#include "vm/corelib/gc/finalizer.h"
#include "vm/corelib/qcall.h"
#include "vm/corelib/versions.h"
#include "vm/runtime/thread_record.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

/* What RuntimeHelpers.EnsureSufficientExecutionStack promises. */
enum { SUFFICIENT_STACK_BYTES = 16 * 1024 * POINTER_SIZE };

/* The class library spins at most this many turns before it yields. A turn is a few tens of nanoseconds. */
enum { MAX_SPINS_PER_ITERATION = 8, SPINS_PER_POLL = 1024 };

enum { PRIORITY_LOWEST = 0, PRIORITY_HIGHEST = 4 };

static uint64_t current_os_id(void)
{
    return (uint64_t)gettid();
}

static void get_current(ObjectOnStack result)
{
    *result.slot = thread_current_object();
}

static void initialize(ObjectOnStack thread)
{
    thread_object_initialize(*thread.slot);
}

void import_start_thread(ThreadRecord *record, int32_t stack_bytes, const uint16_t *name)
{
    finalizer_reserve_thread(); /* before the program's threads can use up the system's limit */
    Text text = {0};
    text_add_wide(&text, name);
    thread_start(record, (size_t)stack_bytes, text_string(&text));
    text_free(&text);
}

static void name_changed(ThreadRecord *record, const uint16_t *name, int32_t length)
{
    if (!name)
        return;
    Text text = {0};
    text_add_utf16(&text, name, (size_t)length);
    thread_set_name(record, text_string(&text));
    text_free(&text);
}

static int32_t get_state(const ThreadRecord *record)
{
    return (int32_t)record->state;
}

static int32_t is_background(const ThreadRecord *record)
{
    return (record->state & THREAD_BACKGROUND) != 0;
}

static void set_background(ThreadRecord *record, int32_t background)
{
    thread_set_background(record, background);
}

/* Linux's default scheduler has one priority, so the value is only kept, as on `dotnet`. */
static void set_priority(ObjectOnStack thread, int32_t priority)
{
    const ThreadRecord *record = thread_object_record(*thread.slot);
    if (!record || thread_object_is_dead(*thread.slot))
        throw_new("System.Threading", "ThreadStateException", "Thread is dead; priority cannot be accessed.");
    else if (priority < PRIORITY_LOWEST || priority > PRIORITY_HIGHEST)
        throw_new("System", "ArgumentOutOfRangeException", "Value of flags is invalid.");
    else
        OBJECT_FIELD(int32_t, *thread.slot, CORELIB_FIELD("System.Threading", "Thread", "_priority")) = priority;
}

int32_t import_yield_thread(void)
{
    KEEP_ERRNO;
    thread_enter_native();
    bool yielded = sched_yield() == 0;
    thread_enter_managed();
    return yielded;
}

static void spin_wait(int32_t turns)
{
    for (int32_t turn = 1; turn <= turns && turn < INT32_MAX; turn++) {
        thread_pause();
        if (turn % SPINS_PER_POLL == 0)
            thread_poll();
    }
}

static int32_t max_spins_per_iteration(void)
{
    return MAX_SPINS_PER_ITERATION;
}

/* No thread is ever being aborted: ThreadNative_Abort is not supported. */
static void reset_abort(void)
{
}

/* On a small stack, part of what is promised lies in the VM's reserve, or none would be left to use. */
static bool has_sufficient_stack(void)
{
    uintptr_t limit = current_thread->overflow_limit, usable_bytes = (uintptr_t)current_thread->stack_high - limit;
    return (uintptr_t)__builtin_frame_address(0) > limit + MIN(SUFFICIENT_STACK_BYTES, usable_bytes / 2);
}

/* clang-format off */
ICALLS(threading,
    {"Interlocked_MemoryBarrierProcessWide", thread_fence_all, "void ()", 0},
    {"RuntimeHelpers::TryEnsureSufficientExecutionStack", has_sufficient_stack, "bool ()", ICALL_LEAF},
    {"Thread::InternalFinalize", thread_object_finalize, "instance void ()", 0},
    {"Thread::get_OptimalMaxSpinWaitsPerSpinIteration", max_spins_per_iteration, "int ()", ICALL_LEAF},
    {"ThreadNative_GetCurrentOSThreadId", current_os_id, "ulong ()", ICALL_LEAF},
    {"ThreadNative_GetCurrentThread", get_current, "void (ObjectHandleOnStack)", 0},
    {"ThreadNative_GetIsBackground", is_background, "BOOL (ThreadHandle)", ICALL_LEAF},
    {"ThreadNative_GetThreadState", get_state, "int (ThreadHandle)", ICALL_LEAF},
    {"ThreadNative_InformThreadNameChange", name_changed, "void (ThreadHandle, ushort*, int)", 0},
    {"ThreadNative_Initialize", initialize, "void (ObjectHandleOnStack)", 0},
    {"ThreadNative_PollGC", thread_poll, "void ()", 0},
    {"ThreadNative_ResetAbort", reset_abort, "void ()", ICALL_LEAF},
    {"ThreadNative_SetIsBackground", set_background, "void (ThreadHandle, BOOL)", 0},
    {"ThreadNative_SetPriority", set_priority, "void (ObjectHandleOnStack, int)", 0},
    {"ThreadNative_SpinWait", spin_wait, "void (int)", 0},
    {"ThreadNative_YieldThread", import_yield_thread, "BOOL ()", 0});
/* clang-format on */
