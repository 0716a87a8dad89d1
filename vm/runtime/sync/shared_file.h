/* vm/runtime/sync/shared_file.h - the files in which `dotnet` processes share a named object.
 *
 *     /tmp/{.dotnet,.dotnet-uidN}/{shm,lockfiles}/{global,sessionN}/NAME
 *
 * Invariants, which `dotnet` keeps too: a process holds an exclusive flock on the `shm` folder while it opens or closes
 *   an object, and a shared one on the object's file while that is open. A file that nobody has locked is a leftover.
 * Threads: one at a time for a file, in native mode, since another process may hold the folder. */
#pragma once

#include "vm/base/text.h"

typedef struct {
    bool is_private; /* to the user */
    Text root;       /* the folder in /tmp */
    Text scope, name;
    int folder, file, lock_file; /* or -1 */
    void *page;                  /* the file's contents, mapped */
} SharedFile;

/* Takes the name as a program gives it. Each of these returns a Win32 error code. */
int32_t shared_file_name(SharedFile *shared, const char *name, bool current_user_only);
bool shared_file_is_same(const SharedFile *a, const SharedFile *b);

/* WIN32_ALREADY_EXISTS, or WIN32_SUCCESS for a new page of zeros. No other process can open it until it is published.
 */
int32_t shared_file_open(SharedFile *shared, bool may_create, bool with_lock_file);
void shared_file_publish(SharedFile *shared);

/* For any that has been named. The last process to close an object removes its files. */
void shared_file_close(SharedFile *shared);
