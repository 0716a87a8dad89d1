/* embed/setup.h - turns what a native host gives to coreclr_initialize into clivm's options and its list of files.
 *
 * A function that returns false has printed the line.
 * Threads: one at a time. */
#pragma once

#include "vm/base/base.h"

/* Reads the options and loads CoreLib. It copies its arguments, starts no thread and runs no managed code. */
bool setup_library(const char *executable, uint32_t count, const char *const *names, const char *const *values);

/* For a process that exists to run this program, and whose environment is therefore clivm's to change. Makes its
 * children run on clivm too, if they would not already. */
bool setup_children(void);

/* What Environment.GetCommandLineArgs begins with. */
const char *setup_program_name(const char *assembly_path);
