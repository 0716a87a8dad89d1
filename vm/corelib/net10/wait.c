/* vm/corelib/net10/wait.c - WaitHandle and its classes. A handle is the address of a Waitable; errors go into
 * errno. */
#include "vm/corelib/qcall.h"
#include "vm/runtime/sync/named_mutex.h"
#include "vm/runtime/sync/win32.h"

enum { CREATE_MANUAL_RESET = 1, CREATE_INITIALLY_SET = 2 };

/* A SafeWaitHandle may hold any number, but these are the ones that programs use for "none". */
static bool is_valid(const Waitable *object)
{
    return object && (intptr_t)object != -1;
}

static bool is_event(const Waitable *object)
{
    return is_valid(object) && (object->kind == WAITABLE_MANUAL_EVENT || object->kind == WAITABLE_AUTO_EVENT);
}

static int32_t succeed_or(bool succeeded, int32_t win32_error)
{
    errno = succeeded ? WIN32_SUCCESS : win32_error;
    return succeeded;
}

static Waitable *created(Waitable *object)
{
    errno = WIN32_SUCCESS;
    return object;
}

/* The class library refuses names for events and semaphores before it gets here. */
static Waitable *create_event(UNUSED void *security, UNUSED const uint16_t *name, uint32_t flags,
                              UNUSED uint32_t access)
{
    WaitableKind kind = flags & CREATE_MANUAL_RESET ? WAITABLE_MANUAL_EVENT : WAITABLE_AUTO_EVENT;
    return created(waitable_new(kind, (flags & CREATE_INITIALLY_SET) != 0, 1));
}

static Waitable *create_semaphore(UNUSED void *security, int32_t count, int32_t max_count, UNUSED const uint16_t *name,
                                  UNUSED uint32_t flags, UNUSED uint32_t access)
{
    return created(waitable_new(WAITABLE_SEMAPHORE, count, max_count));
}

static Waitable *open_named(const uint16_t *name, bool current_user_only, NamedMode mode, char *details)
{
    Text text = {0};
    text_add_wide(&text, name);
    int32_t win32_error;
    Waitable *mutex = named_mutex_open(text_string(&text), current_user_only, mode, &win32_error);
    text_free(&text);
    if (details)
        *details = '\0';
    errno = win32_error;
    return mutex;
}

static Waitable *create_mutex(int32_t owned, const uint16_t *name, int32_t current_user_only, char *details,
                              UNUSED uint32_t details_size)
{
    if (name && *name)
        return open_named(name, current_user_only, owned ? NAMED_CREATE_OWNED : NAMED_CREATE, details);
    Waitable *mutex = waitable_new(WAITABLE_MUTEX, 0, 0);
    if (owned)
        waitable_wait(&mutex, 1, 0, 0);
    return created(mutex);
}

static Waitable *open_mutex(const uint16_t *name, int32_t current_user_only, char *details,
                            UNUSED uint32_t details_size)
{
    return open_named(name, current_user_only, NAMED_OPEN, details);
}

static int32_t close_handle(Waitable *object)
{
    bool valid = is_valid(object);
    if (valid && object->named)
        named_mutex_close(object->named);
    else if (valid)
        waitable_close(object);
    return succeed_or(valid, WIN32_INVALID_HANDLE);
}

static int32_t set_event(Waitable *event)
{
    return succeed_or(is_event(event) && waitable_signal(event, 1, NULL), WIN32_INVALID_HANDLE);
}

static int32_t reset_event(Waitable *event)
{
    if (is_event(event))
        waitable_reset(event);
    return succeed_or(is_event(event), WIN32_INVALID_HANDLE);
}

static int32_t release_semaphore(Waitable *semaphore, int32_t count, int32_t *previous)
{
    if (!is_valid(semaphore) || semaphore->kind != WAITABLE_SEMAPHORE)
        return succeed_or(false, WIN32_INVALID_HANDLE);
    return succeed_or(waitable_signal(semaphore, count, previous), WIN32_TOO_MANY_POSTS);
}

static int32_t release_mutex(Waitable *mutex)
{
    if (!is_valid(mutex) || mutex->kind != WAITABLE_MUTEX)
        return succeed_or(false, WIN32_INVALID_HANDLE);
    return succeed_or(mutex->named ? named_mutex_release(mutex->named) : waitable_signal(mutex, 1, NULL),
                      WIN32_NOT_OWNER);
}

static bool check_handles(Waitable *const *objects, int32_t count, bool for_all)
{
    for (int32_t i = 0; i < count; i++) {
        if (!is_valid(objects[i]))
            return throw_kind(ERR_INVALID_OPERATION, "The handle is invalid.");
        if (objects[i]->named && count > 1)
            return throw_kind(ERR_PLATFORM, "Wait operations on multiple wait handles including a named "
                                            "synchronization primitive are not supported on this platform.");
        for (int32_t j = 0; for_all && j < i; j++) {
            if (objects[j] == objects[i])
                return throw_new("System", "DuplicateWaitObjectException", NULL);
        }
    }
    return true;
}

static int32_t wait_on(Waitable *const *objects, int32_t count, int32_t timeout_milliseconds, uint32_t flags)
{
    if (!check_handles(objects, count, flags & WAIT_FOR_ALL))
        return WAIT_THREW;
    if (objects[0]->named)
        return named_mutex_wait(objects[0]->named, timeout_milliseconds, flags);
    return waitable_wait(objects, (uint32_t)count, timeout_milliseconds, flags);
}

static int32_t wait_one(Waitable *object, int32_t timeout_milliseconds, int32_t trivial)
{
    return wait_on(&object, 1, timeout_milliseconds, trivial ? 0 : WAIT_INTERRUPTIBLE);
}

static int32_t wait_one_prioritized(Waitable *object, int32_t timeout_milliseconds)
{
    return wait_on(&object, 1, timeout_milliseconds, WAIT_NEWEST_FIRST);
}

static int32_t wait_many(Waitable *const *objects, int32_t count, int32_t for_all, int32_t timeout_milliseconds)
{
    return wait_on(objects, count, timeout_milliseconds, WAIT_INTERRUPTIBLE | (for_all ? WAIT_FOR_ALL : 0));
}

static int32_t signal_and_wait(Waitable *signalled, Waitable *awaited, int32_t timeout_milliseconds)
{
    if (!check_handles(&signalled, 1, false))
        return WAIT_THREW;
    if (signalled->kind == WAITABLE_MUTEX ? release_mutex(signalled) : waitable_signal(signalled, 1, NULL))
        return wait_one(awaited, timeout_milliseconds, false);
    if (signalled->kind == WAITABLE_MUTEX)
        throw_new("System", "ApplicationException", "Attempt to release mutex not owned by caller.");
    else
        throw_kind(ERR_INVALID_OPERATION,
                   "The WaitHandle cannot be signaled because it would exceed its maximum count.");
    return WAIT_THREW;
}

/* clang-format off */
ICALLS_OF(10, wait,
    {"CloseHandle", close_handle, "int (nint)", 0},
    {"CreateEventExW", create_event, "nint (nint, ushort*, uint, uint)", 0},
    {"CreateSemaphoreExW", create_semaphore, "nint (nint, int, int, ushort*, uint, uint)", 0},
    {"PAL_CreateMutexW", create_mutex, "nint (int, ushort*, int, byte*, uint)", 0},
    {"PAL_OpenMutexW", open_mutex, "nint (ushort*, int, byte*, uint)", 0},
    {"ReleaseMutex", release_mutex, "int (nint)", 0},
    {"ReleaseSemaphore", release_semaphore, "int (nint, int, int*)", 0},
    {"ResetEvent", reset_event, "int (nint)", 0},
    {"SetEvent", set_event, "int (nint)", 0},
    {"WaitHandle_SignalAndWait", signal_and_wait, "int (nint, nint, int)", 0},
    {"WaitHandle_WaitMultipleIgnoringSyncContext", wait_many, "int (nint*, int, int, int)", 0},
    {"WaitHandle_WaitOneCore", wait_one, "int (nint, int, int)", 0},
    {"WaitHandle_WaitOnePrioritized", wait_one_prioritized, "int (nint, int)", 0});
/* clang-format on */
