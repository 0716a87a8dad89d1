/* vm/runtime/sync/named_mutex.c - named mutexes, as locks on the bytes of a file in /tmp. */
#include "vm/runtime/sync/named_mutex.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/runtime/sync/win32.h"
#include "vm/runtime/thread_record.h"

/* The bytes that are locked. */
enum {
    BYTE_GUARD, /* while a process opens or closes the file */
    BYTE_OPEN,  /* shared by all that have it open: without any, the mutex does not exist */
    BYTE_OWNER,
};

enum { NAME_MAX_BYTES = 255, NAME_KEPT_BYTES = 180, MAX_POLL_MILLISECONDS = 16 };

struct NamedMutex {
    Waitable local;
    int file;
    uint32_t users; /* handles, and one more while it is owned */
    Text path;
    NamedMutex *next;
};

/* Waited for and held in native mode, since another process may hold a file's guard. */
static Lock open_lock;
static NamedMutex *open_mutexes;

static bool lock_byte(int file, off_t byte, short kind, bool wait)
{
    struct flock range = {.l_type = kind, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return TEMP_FAILURE_RETRY(fcntl(file, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range)) == 0;
}

/* The file is one byte long while the mutex is owned. Returns whether it was so before. */
static bool mark_owned(const NamedMutex *mutex, bool owned)
{
    bool before = lseek(mutex->file, 0, SEEK_END) > 0;
    return ftruncate(mutex->file, owned) == 0 && before;
}

static int32_t format_path(Text *path, const char *name, bool current_user_only)
{
    bool global = strncmp(name, "Global\\", 7) == 0;
    name += global ? 7 : strncmp(name, "Local\\", 6) == 0 ? 6 : 0;
    if (!*name)
        return WIN32_INVALID_PARAMETER;
    if (strlen(name) > NAME_MAX_BYTES)
        return WIN32_NAME_TOO_LONG;
    if (strpbrk(name, "\\/"))
        return WIN32_INVALID_NAME;
    text_format(path, "/tmp/.clivm-mutex-u%jd-s%jd-%08" PRIx32 "-%.*s", current_user_only ? (intmax_t)geteuid() : -1,
                global ? -1 : (intmax_t)getsid(0), hash_string(name), NAME_KEPT_BYTES, name);
    return WIN32_SUCCESS;
}

/* Returns the file with its guard locked, or -1 with errno set. */
static int open_guarded(const char *path, bool current_user_only, bool create)
{
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    for (;;) {
        int file = open(path, flags);
        if (file < 0 && errno == ENOENT && create) {
            file = open(path, flags | O_CREAT | O_EXCL, 0600);
            if (file < 0 && errno == EEXIST)
                continue;
            if (file >= 0 && !current_user_only)
                fchmod(file, 0666);
        }
        if (file < 0)
            return -1;
        struct stat status;
        bool usable = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink <= 1 &&
                      (!current_user_only || status.st_uid == geteuid()) &&
                      lock_byte(file, BYTE_GUARD, F_WRLCK, true) && fstat(file, &status) == 0;
        if (usable && status.st_nlink > 0) /* or else its last user has just removed it */
            return file;
        close(file);
        if (!usable) {
            errno = EACCES;
            return -1;
        }
    }
}

static int32_t open_file(NamedMutex *mutex, bool current_user_only, NamedMode mode)
{
    mutex->file = open_guarded(text_string(&mutex->path), current_user_only, mode != NAMED_OPEN);
    if (mutex->file < 0)
        return errno == EACCES                         ? WIN32_ACCESS_DENIED
               : errno == ENOENT && mode == NAMED_OPEN ? WIN32_FILE_NOT_FOUND
                                                       : WIN32_OPEN_FAILED;
    bool existed = !lock_byte(mutex->file, BYTE_OPEN, F_WRLCK, false);
    if (!existed && mode == NAMED_OPEN) {
        unlink(text_string(&mutex->path));
        close(mutex->file);
        return WIN32_FILE_NOT_FOUND;
    }
    if (!existed)
        mark_owned(mutex, mode == NAMED_CREATE_OWNED && lock_byte(mutex->file, BYTE_OWNER, F_WRLCK, false));
    lock_byte(mutex->file, BYTE_OPEN, F_RDLCK, true);
    lock_byte(mutex->file, BYTE_GUARD, F_UNLCK, false);
    return existed ? WIN32_ALREADY_EXISTS : WIN32_SUCCESS;
}

/* Takes `path` over. */
static NamedMutex *find_or_open(Text path, bool current_user_only, NamedMode mode, int32_t *win32_error)
{
    for (NamedMutex *mutex = open_mutexes; mutex; mutex = mutex->next) {
        if (string_equals(text_string(&mutex->path), text_string(&path))) {
            text_free(&path);
            mutex->users++;
            *win32_error = WIN32_ALREADY_EXISTS;
            return mutex;
        }
    }
    NamedMutex *mutex = checked_malloc(sizeof *mutex);
    *mutex = (NamedMutex){{.kind = WAITABLE_MUTEX, .named = mutex}, .users = 1, .path = path, .next = open_mutexes};
    *win32_error = open_file(mutex, current_user_only, mode);
    if (*win32_error != WIN32_SUCCESS && *win32_error != WIN32_ALREADY_EXISTS) {
        text_free(&path);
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
    Text path = {0};
    *win32_error = format_path(&path, name, current_user_only);
    if (*win32_error != WIN32_SUCCESS)
        return NULL;
    enter_table();
    NamedMutex *mutex = find_or_open(path, current_user_only, mode, win32_error);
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
        if (lock_byte(mutex->file, BYTE_GUARD, F_WRLCK, true) && lock_byte(mutex->file, BYTE_OPEN, F_WRLCK, false))
            unlink(text_string(&mutex->path));
        close(mutex->file);
        text_free(&mutex->path);
        free(mutex);
    }
    leave_table();
}

/* A file lock has no timeout and ignores Thread.Interrupt, so this polls. */
static ParkResult lock_owner_byte(const NamedMutex *mutex, Deadline deadline, bool interruptible)
{
    const _Atomic bool never = false;
    for (int32_t pause = 1; !lock_byte(mutex->file, BYTE_OWNER, F_WRLCK, false);
         pause = MIN(2 * pause, MAX_POLL_MILLISECONDS)) {
        if (os_now_nanoseconds() >= deadline)
            return PARK_TIMED_OUT;
        Deadline next_try = deadline_after(pause);
        if (thread_park(&never, MIN(next_try, deadline), interruptible) == PARK_INTERRUPTED)
            return PARK_INTERRUPTED;
    }
    return PARK_WOKEN;
}

int32_t named_mutex_wait(NamedMutex *mutex, int32_t timeout_milliseconds, uint32_t flags)
{
    Deadline deadline = deadline_after(timeout_milliseconds);
    int32_t result = waitable_wait((Waitable *[]){&mutex->local}, 1, timeout_milliseconds, flags);
    if (result != WAIT_ACQUIRED || mutex->local.count > 1)
        return result;
    ParkResult locked = lock_owner_byte(mutex, deadline, flags & WAIT_INTERRUPTIBLE);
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
    return mark_owned(mutex, true) ? WAIT_ABANDONED : WAIT_ACQUIRED;
}

bool named_mutex_release(NamedMutex *mutex)
{
    bool last = mutex->local.owner == current_thread->record && mutex->local.count == 1;
    if (last) {
        mark_owned(mutex, false);
        lock_byte(mutex->file, BYTE_OWNER, F_UNLCK, false);
    }
    bool released = waitable_signal(&mutex->local, 1, NULL);
    if (last)
        named_mutex_close(mutex);
    return released;
}

void named_mutex_abandon(NamedMutex *mutex)
{
    lock_byte(mutex->file, BYTE_OWNER, F_UNLCK, false);
}
