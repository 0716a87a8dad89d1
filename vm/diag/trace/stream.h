/* vm/diag/trace/stream.h - the sessions that write nettrace: to a tool through the port, or to a file for
 * DOTNET_EnableEventPipe. Each has a thread, which empties its buffer ten times a second. */
#pragma once

/* Starts the session that the environment asks for, if any. On the main thread, in managed mode. */
void streams_start(void);

/* Ends every stream with its rundown, because the process is about to end. It waits for that, but not for long. Exiting
 * does so too. In native mode. Safe in a signal handler. */
void streams_finish(void);
