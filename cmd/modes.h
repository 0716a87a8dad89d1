/* cmd/modes.h - what the command can do besides running a program in its own process.
 *
 * A result of type int32_t is the exit status. On failure the line has been printed. */
#pragma once

#include "cmd/arguments.h"
#include "vm/base/error.h"

/* Writes the machine's core frameworks, one of each major version, to ROOT/shared, stripped, with their notices. Files
 * that are up to date stay. */
int32_t copy_library(const char *root);

/* `folder` holds CoreLib. The list goes to standard output, and the status is 1 unless it is empty. */
int32_t check_library(const char *folder);

int32_t pack_program(const Command *command, const char *app_path);

/* `subject` is the id of a process, or a saved report. */
int32_t inspect(const Command *command, const char *subject);

/* Speaks the Debug Adapter Protocol on standard input and output, for one session. */
int32_t debug_adapter_run(void);

/* Serves until it is told to stop, and then exits. It returns only in a child, which has taken on a client's process
 * state, with that client's command line. */
void launcher_serve(const char *socket_path, int *argc, char ***argv);

/* In that child, once it has opened the program or has failed to. Lets the launcher prepare for its next run. */
void launcher_report_program(const char *program);

/* Runs the command line through the launcher, and exits as the program does. Returns if no launcher takes it. */
void launcher_connect(const char *socket_path, const char *program, int argc, char **argv);
