/* vm/engine/engine.h - the life of the VM. */
#pragma once

#include "vm/types/module.h"

/* All the steps below, and then it exits the process. host_open has succeeded. */
_Noreturn void engine_run(Module *app, const char *app_path, int32_t argc, char *const *argv);

/* ---- The steps, for a process that is not clivm's own. None of them exits unless the program asks for that. ---- */

/* Makes the heap, and leaves the calling thread in managed mode, which the others expect. `app` may be NULL. False
 * after printing the line. */
bool engine_start(Module *app);

/* Starts the profiler, and the thread that answers requests for stacks and statistics. */
void engine_start_tools(void);

/* Runs the entry point, and waits for the foreground threads. Returns the exit code so far. */
int32_t engine_run_main(Module *app, const char *app_path, int32_t argc, char *const *argv);

/* Writes the reports and the image that the options ask for, unless that has been done. */
bool engine_has_reports(void);
void engine_report(void);

/* Raises ProcessExit and reports. Returns the exit code, in native mode. */
int32_t engine_finish(void);
