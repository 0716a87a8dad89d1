/* cmd/arguments.h - reads CLIVM_OPTIONS and the command line into `options` and a Command.
 *
 * A function that returns false has printed the line. */
#pragma once

#include "vm/base/base.h"

typedef enum { ACTION_RUN, ACTION_HELP, ACTION_VERSION, ACTION_COPY_LIBRARY, ACTION_PACK, ACTION_SERVE } Action;

typedef struct {
    Action action;
    const char *target;    /* the action's folder, file or socket */
    const char *launcher;  /* --connect, or NULL */
    const char *pack_with; /* names with commas between them, or NULL */
    const char *report_path;
    bool pack_extract;
    bool stays_local;  /* --no-connect */
    bool affects_code; /* an option was given that a process which has loaded code could not honour */
    int program_index; /* in argv */
} Command;

/* Starts again from the default options. */
bool arguments_parse(int argc, char **argv, Command *command);

/* For a packed program, whose command line is all its own. */
bool arguments_parse_environment(Command *command);

/* Whether it is `exec`, or one of the options spelled in full. */
bool arguments_is_host_word(const char *word);

bool arguments_open_report(const Command *command);

void arguments_print_help(void);
