/* vm/engine/engine.h - the life of the VM. */
#pragma once

#include "vm/types/module.h"

/* Makes the heap, and leaves the calling thread in managed mode. host_open has succeeded. */
void engine_start(Module *app);

/* Starts the VM, runs the entry point of `app`, waits for foreground threads, prints the reports that the options
 * ask for, and exits the process. host_open has succeeded. */
_Noreturn void engine_run(Module *app, const char *app_path, int32_t argc, char *const *argv);
