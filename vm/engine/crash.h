/* vm/engine/crash.h - the last things that a process does when it crashes: it removes its diagnostic port, ends its
 * traces, and writes the profile and the crash report that were asked for.
 *
 * The thread that crashes may be in a signal handler, out of stack, or holding locks. It therefore only wakes other
 * threads, and waits for them for a limited time. The process then ends as it would have. */
#pragma once

/* Before port_open. It starts a thread only if there will be something to write. */
void crash_prepare(void);
