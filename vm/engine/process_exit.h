/* vm/engine/process_exit.h - raises AppDomain.ProcessExit and AssemblyLoadContext.Unloading. */
#pragma once

/* Returns on the thread that is to end the process: the first to call it, or a handler that exits in its turn. Any
 * other waits for the end. Managed mode. */
void process_exit_raise(void);
