#include "cmd/arguments.h"
#include "target.h"
#include "vm/runtime/host.h"
#include "vm/runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>

#define CLIVM_VERSION "0.1.0"

static void print_version(void)
{
    Error err;
    char *library = host_default_class_library(&err);
    (void)printf("clivm " CLIVM_VERSION " for " TARGET_NAME " Linux\nclass library: %s%s\n",
                 library ? "" : "none: ", library ? library : err.message);
    free(library);
}

int main(int argc, char **argv)
{
    int program;
    switch (arguments_parse(argc, argv, &program)) {
    case ACTION_HELP: arguments_print_help(); return EXIT_SUCCESS;
    case ACTION_VERSION: print_version(); return EXIT_SUCCESS;
    case ACTION_FAIL: return EXIT_BAD_SETUP;
    case ACTION_RUN: break;
    }
    Module *app;
    int32_t status = host_open(argv[program], &app);
    if (status != 0)
        return status;
    runtime_run(app, app->path, argc - program - 1, argv + program + 1);
}
