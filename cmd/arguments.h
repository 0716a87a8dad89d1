/* cmd/arguments.h - reads CLIVM_OPTIONS and the command line into `options` and a Command.
 *
 * A function that returns false has printed the line. */
#pragma once

#include "vm/base/text.h"

typedef enum {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_COPY_LIBRARY,
    ACTION_CHECK_LIBRARY,
    ACTION_INSPECT,
    ACTION_PACK,
    ACTION_SERVE,
    ACTION_WITH,
    ACTION_DEBUG_ADAPTER,
    ACTION_MAKE_ROOT,
    ACTION_FILL_CACHE,
    ACTION_CLEAR_CACHE
} Action;

typedef enum { INSPECT_HEAP, INSPECT_STACKS, INSPECT_CPU } InspectKind;

typedef struct {
    Action action;
    const char *target;    /* the action's folder, file or socket */
    const char *launcher;  /* --connect, or NULL */
    const char *pack_with; /* names with commas between them, or NULL */
    const char *report_path;
    InspectKind inspected;
    const char *since;      /* an earlier report of the heap, or NULL */
    uint32_t seconds;       /* of --inspect=cpu; 0 for the default */
    Text vm_options;        /* those for a running VM, which --with passes on, as for CLIVM_OPTIONS */
    const char *own_option; /* the name of one on the command line that only this process could honour, or NULL */
    bool shares_report;     /* other processes write to that file too */
    bool pack_extract;
    bool fills_in_background;
    bool stays_local;  /* --no-connect */
    bool affects_code; /* an option was given that a process which has loaded code could not honour */
    int program_index; /* in argv */
} Command;

/* Starts again from the default options. */
bool arguments_parse(int argc, char **argv, Command *command);

/* For a packed program, whose command line is all its own. */
bool arguments_parse_environment(Command *command);

/* The same with `variable`, which may be NULL, for the value of CLIVM_OPTIONS. */
bool arguments_parse_text(Command *command, const char *variable);

/* Adds an option to a value for CLIVM_OPTIONS. `value` may be empty. */
void arguments_append(Text *variable, const char *name, const char *value);

/* Whether it is `exec`, or one of the options spelled in full. */
bool arguments_is_host_word(const char *word);

bool arguments_open_report(const Command *command);

void arguments_print_help(void);
