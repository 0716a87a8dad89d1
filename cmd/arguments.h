/* cmd/arguments.h - reads CLIVM_OPTIONS and the command line into `options`. */
#pragma once

#include "vm/base/base.h"

typedef enum { ACTION_RUN, ACTION_HELP, ACTION_VERSION, ACTION_FAIL } Action;

/* For ACTION_RUN, `argv[*program_index]` is the program. For ACTION_FAIL, the line has been printed. */
Action arguments_parse(int argc, char **argv, int *program_index);

void arguments_print_help(void);
