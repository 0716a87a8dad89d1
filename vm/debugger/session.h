/* vm/debugger/session.h - the connection to the one client, and its settings.
 *
 * Threads: one thread, which the VM does not know, reads the requests. It answers those about breakpoints itself, and
 *   hands those about frames and values to the thread that has stopped (stop.h). `lock` guards what this folder's
 *   threads share. Its holder loads no type, since that may load an assembly, and so come back here. */
#pragma once

#include "vm/base/lock.h"
#include "vm/debugger/protocol.h"

extern struct Session {
    Lock lock;
    _Atomic bool is_connected;  /* the settings are written before it is set */
    _Atomic bool is_configured; /* the client has sent its first breakpoints */
    bool just_my_code, skips_accessors;
    int32_t line_bias, column_bias; /* what the client's numbers are less than a PDB's: 0 or 1 */
    int64_t evaluation_nanoseconds;
    json_t *source_map; /* under the lock */
} session;

/* Any thread, in any mode, with or without the lock. They do nothing if there is no client. */
void session_send(json_t *message);
void session_warn(const char *format, ...) PRINTF_LIKE(1, 2); /* a line for the user's debug console */
