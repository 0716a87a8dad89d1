/* vm/runtime/sync/named_mutex.c - named mutexes, laid out and locked as `dotnet` does it, so that the two exclude each
 * other. On x86-64 that is by a robust pthread mutex in the shared page, and on ARM by a lock on a second file. */
#include "vm/runtime/sync/named_mutex.h"

#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "platform.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/runtime/sync/shared_file.h"
#include "vm/runtime/sync/win32.h"
#include "vm/runtime/thread_record.h"

enum { KIND_MUTEX = 0, LAYOUT_VERSION = 1, MAX_PAUSE_MILLISECONDS = 16 };

#define NO_PROCESS UINT32_MAX
#define NO_THREAD UINT64_MAX

typedef struct {
    uint8_t kind, version;
#if TARGET_HAS_ROBUST_NAMED_MUTEXES
    _Alignas(8) pthread_mutex_t lock;
#else
    _Alignas(8) _Atomic uint32_t pollers; /* while there are any, `dotnet` polls too, or it would always come first */
#endif
    uint32_t owner_process;
    uint64_t owner_thread;
    bool is_abandoned; /* by a thread that ended. A process that dies leaves itself as the owner */
} SharedMutex;

struct NamedMutex {
    Waitable local;
    SharedFile shared;
    uint32_t users; /* handles, and one more while it is owned */
    NamedMutex *next;
};

/* Waited for and held in native mode, since another process may hold the folder's lock. */
static Lock open_lock = LOCK_INIT(RANK_NAMED_MUTEXES);
static NamedMutex *open_mutexes;

static SharedMutex *page_of(const NamedMutex *mutex)
{
    return mutex->shared.page;
}

/* ---- The lock between processes. Neither kind heeds Thread.Interrupt, so a wait is made of short ones. ---- */

#if TARGET_HAS_ROBUST_NAMED_MUTEXES

static void make_lock(SharedMutex *page)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&page->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static bool try_lock(const NamedMutex *mutex, Deadline until)
{
    pthread_mutex_t *lock = &page_of(mutex)->lock;
    struct timespec time = {until / 1000000000, until % 1000000000};
    int error = pthread_mutex_clocklock(lock, CLOCK_MONOTONIC, &time);
    return error == 0 || (error == EOWNERDEAD && pthread_mutex_consistent(lock) == 0);
}

static void unlock(const NamedMutex *mutex)
{
    pthread_mutex_unlock(&page_of(mutex)->lock);
}

#else

static void make_lock(SharedMutex *page)
{
    page->pollers = 0;
}

static bool try_lock(const NamedMutex *mutex, Deadline until)
{
    if (flock(mutex->shared.lock_file, LOCK_EX | LOCK_NB) == 0)
        return true;
    page_of(mutex)->pollers++;
    usleep((useconds_t)deadline_milliseconds_left(until) * 1000);
    bool locked = flock(mutex->shared.lock_file, LOCK_EX | LOCK_NB) == 0;
    page_of(mutex)->pollers--;
    return locked;
}

static void unlock(const NamedMutex *mutex)
{
    flock(mutex->shared.lock_file, LOCK_UN);
}

#endif

/* With the lock held. Returns whether the last owner abandoned it. */
static bool become_owner(SharedMutex *page)
{
    bool was_abandoned = page->is_abandoned || page->owner_process != NO_PROCESS || page->owner_thread != NO_THREAD;
    page->is_abandoned = false;
    page->owner_process = (uint32_t)getpid();
    page->owner_thread = (uint64_t)gettid();
    return was_abandoned;
}

static void clear_owner(SharedMutex *page)
{
    page->owner_process = NO_PROCESS;
    page->owner_thread = NO_THREAD;
}

/* ---- Opening and closing ---- */

static int32_t open_shared(NamedMutex *mutex, NamedMode mode)
{
    int32_t result = shared_file_open(&mutex->shared, mode != NAMED_OPEN, !TARGET_HAS_ROBUST_NAMED_MUTEXES);
    SharedMutex *page = page_of(mutex);
    if (!page)
        return result;
    if (result == WIN32_SUCCESS) {
        *page = (SharedMutex){.kind = KIND_MUTEX, .version = LAYOUT_VERSION};
        make_lock(page);
        clear_owner(page);
        if (mode == NAMED_CREATE_OWNED && !try_lock(mutex, 0))
            return WIN32_OPEN_FAILED;
        if (mode == NAMED_CREATE_OWNED)
            become_owner(page);
    } else if (page->kind != KIND_MUTEX || page->version != LAYOUT_VERSION) {
        return WIN32_INVALID_HANDLE;
    }
    shared_file_publish(&mutex->shared);
    return result;
}

/* Takes `named` over. */
static NamedMutex *find_or_open(SharedFile named, NamedMode mode, int32_t *win32_error)
{
    for (NamedMutex *mutex = open_mutexes; mutex; mutex = mutex->next) {
        if (shared_file_is_same(&mutex->shared, &named)) {
            shared_file_close(&named);
            mutex->users++;
            *win32_error = WIN32_ALREADY_EXISTS;
            return mutex;
        }
    }
    NamedMutex *mutex = checked_malloc(sizeof *mutex);
    *mutex = (NamedMutex){{.kind = WAITABLE_MUTEX, .named = mutex}, .shared = named, .users = 1, .next = open_mutexes};
    *win32_error = open_shared(mutex, mode);
    if (*win32_error != WIN32_SUCCESS && *win32_error != WIN32_ALREADY_EXISTS) {
        shared_file_close(&mutex->shared);
        free(mutex);
        return NULL;
    }
    if (*win32_error == WIN32_SUCCESS && mode == NAMED_CREATE_OWNED) {
        waitable_wait((Waitable *[]){&mutex->local}, 1, 0, 0); /* nobody else can have it yet, so this never sleeps */
        mutex->users++;
    }
    return open_mutexes = mutex;
}

static void enter_table(void)
{
    thread_check_safepoint();
    thread_enter_native();
    lock_acquire(&open_lock);
}

static void leave_table(void)
{
    lock_release(&open_lock);
    thread_enter_managed();
}

Waitable *named_mutex_open(const char *name, bool current_user_only, NamedMode mode, int32_t *win32_error)
{
    SharedFile named;
    *win32_error = shared_file_name(&named, name, current_user_only);
    if (*win32_error != WIN32_SUCCESS)
        return NULL;
    enter_table();
    NamedMutex *mutex = find_or_open(named, mode, win32_error);
    leave_table();
    return mutex ? &mutex->local : NULL;
}

void named_mutex_close(NamedMutex *mutex)
{
    enter_table();
    if (--mutex->users == 0) {
        NamedMutex **link = &open_mutexes;
        while (*link != mutex)
            link = &(*link)->next;
        *link = mutex->next;
        shared_file_close(&mutex->shared);
        free(mutex);
    }
    leave_table();
}

/* ---- Waiting and releasing ---- */

static ParkResult await_lock(const NamedMutex *mutex, Deadline deadline, bool interruptible)
{
    ThreadRecord *record = current_thread->record;
    record->state |= THREAD_WAITING;
    thread_enter_native();
    ParkResult result = PARK_WOKEN;
    for (int32_t pause = 1; result == PARK_WOKEN; pause = MIN(2 * pause, MAX_PAUSE_MILLISECONDS)) {
        Deadline next_look = deadline_after(pause);
        if (try_lock(mutex, MIN(next_look, deadline)))
            break;
        if (interruptible && thread_take_interrupt())
            result = PARK_INTERRUPTED;
        else if (os_now_nanoseconds() >= deadline)
            result = PARK_TIMED_OUT;
    }
    record->state &= ~(uint32_t)THREAD_WAITING;
    thread_enter_managed();
    return result;
}

int32_t named_mutex_wait(NamedMutex *mutex, int32_t timeout_milliseconds, uint32_t flags)
{
    Deadline deadline = deadline_after(timeout_milliseconds);
    int32_t result = waitable_wait((Waitable *[]){&mutex->local}, 1, timeout_milliseconds, flags);
    if (result != WAIT_ACQUIRED || mutex->local.count > 1)
        return result;
    ParkResult locked = await_lock(mutex, deadline, flags & WAIT_INTERRUPTIBLE);
    if (locked != PARK_WOKEN) {
        waitable_signal(&mutex->local, 1, NULL);
        if (locked == PARK_TIMED_OUT)
            return WAIT_TIMED_OUT;
        throw_interrupted();
        return WAIT_THREW;
    }
    enter_table();
    mutex->users++;
    leave_table();
    return become_owner(page_of(mutex)) ? WAIT_ABANDONED : WAIT_ACQUIRED;
}

bool named_mutex_release(NamedMutex *mutex)
{
    bool last = mutex->local.owner == current_thread->record && mutex->local.count == 1;
    if (last) {
        clear_owner(page_of(mutex));
        unlock(mutex);
    }
    bool released = waitable_signal(&mutex->local, 1, NULL);
    if (last)
        named_mutex_close(mutex);
    return released;
}

void named_mutex_abandon(NamedMutex *mutex)
{
    page_of(mutex)->is_abandoned = true;
    clear_owner(page_of(mutex));
    unlock(mutex);
}
