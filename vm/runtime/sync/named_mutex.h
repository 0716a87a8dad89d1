/* vm/runtime/sync/named_mutex.h - mutexes that processes share by name, whether they run on clivm or on `dotnet`.
 *
 * Threads of one process take turns on an ordinary mutex, whose owner then takes a lock between processes. The kernel
 * drops that if the process dies, and a mark left in a shared page tells the next owner that the mutex was abandoned.
 * Threads: any attached thread, in managed mode. */
#pragma once

#include "vm/runtime/sync/waitable.h"

typedef struct NamedMutex NamedMutex;

typedef enum { NAMED_OPEN, NAMED_CREATE, NAMED_CREATE_OWNED } NamedMode;

/* Sets `*win32_error`: to say why the result is NULL, or else whether the mutex existed. */
Waitable *named_mutex_open(const char *name, bool current_user_only, NamedMode mode, int32_t *win32_error);
void named_mutex_close(NamedMutex *mutex);

/* As waitable_wait and waitable_signal. */
int32_t named_mutex_wait(NamedMutex *mutex, int32_t timeout_milliseconds, uint32_t flags);
bool named_mutex_release(NamedMutex *mutex);

/* Its owner is ending. The caller then gives up the ordinary mutex, and closes this one once. */
void named_mutex_abandon(NamedMutex *mutex);
