#include "cmd/build_servers.h"
#include "cmd/modes.h"
#include "cmd/packed.h"
#include "cmd/relaunch.h"
#include "cmd/root.h"
#include "cmd/with.h"
#include "loader/framework.h"
#include "target.h"
#include "vm/base/instruction_sets.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/base/version.h"
#include "vm/binder/host.h"
#include "vm/cache/cache.h"
#include "vm/cache/filler.h"
#include "vm/cache/trim.h"
#include "vm/engine/engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void print_version(void)
{
    Error err;
    char *library = host_find_class_library(0, &err);
    (void)printf("clivm " CLIVM_VERSION " for " TARGET_NAME " Linux\nclass library: %s%s\n",
                 library ? "" : "none: ", library ? library : err.message);
    for (uint32_t major = FRAMEWORK_OLDEST + 1; library && major <= FRAMEWORK_NEWEST; major++) {
        char *later = host_find_class_library(major, &err);
        if (later && !string_equals(later, library))
            (void)printf("class library: %s\n", later);
        free(later);
    }
    free(library);
}

static int32_t clear_cache(void)
{
    SCOPED_ARENA(arena);
    const char *cache = user_cache_folder(&arena);
    int failure = cache ? cache_clear(cache) : 0;
    if (failure)
        print_error("%s: %s; remove it as its owner", cache,
                    failure == EPERM ? "it is another user's" : strerror(failure));
    return failure ? EXIT_BAD_SETUP : EXIT_SUCCESS;
}

/* These three return only if the program cannot start. */
static int32_t run(const Command *command, const Program *program, int argc, char **argv)
{
    if (!arguments_open_report(command))
        return EXIT_BAD_SETUP;
    engine_run(program->module, program->path, argc, argv);
}

static int32_t run_packed(int argc, char **argv)
{
    Command command;
    Module *app;
    int32_t status = arguments_parse_environment(&command) ? packed_open(&app) : EXIT_BAD_SETUP;
    if (status != 0)
        return status;
    Program program = {.module = app, .path = image_path(app->image)};
    relaunch_prepare_packed(&program);
    return run(&command, &program, argc - 1, argv + 1);
}

static int32_t run_command_line(const Command *command, int argc, char **argv)
{
    int index = command->program_index;
    Program program;
    cache_use_command("/proc/self/exe"); /* this very build, even if the file is replaced */
    cache_allow_snapshot();
    int32_t status = program_open(argv[index], &program);
    launcher_report_program(argv[index]);
    if (status != 0)
        return status;
    relaunch_prepare(&program);
    if (with_is_sdk_driver(program.module)) {
        SCOPED_ARENA(arena);
        const char *home = with_find_home(&arena);
        if (!home || !with_prepare_environment(home, command))
            return EXIT_BAD_SETUP;
        build_servers_join();
    }
    if (program.apphost)
        prctl(PR_SET_NAME, path_file_name(program.apphost)); /* for Process.ProcessName, ps and pgrep */
    return run(command, &program, argc - index - 1, argv + index + 1);
}

/* A client whose options do not suit what the launcher has prepared still gets a process, only a fresh one. */
static int32_t serve(const char *socket_path)
{
    static Arena arena;
    char *executable = path_of_executable(&arena), **argv;
    int argc;
    launcher_serve(socket_path, &argc, &argv);

    Command command;
    if (!arguments_parse(argc, argv, &command) || command.action != ACTION_RUN)
        return EXIT_BAD_SETUP;
    if (!command.affects_code && !instruction_sets_are_stale())
        return run_command_line(&command, argc, argv);
    char **fresh = ARENA_ARRAY(&arena, char *, argc + 2);
    fresh[0] = argv[0];
    fresh[1] = "--no-connect";
    memcpy(fresh + 2, argv + 1, (size_t)(argc - 1) * sizeof *argv);
    if (executable)
        execv(executable, fresh);
    print_error("%s: %s; start the launcher again", executable ? executable : argv[0], strerror(errno));
    return EXIT_BAD_SETUP;
}

int main(int argc, char **argv)
{
    Command command;
    if (packed_header.size_bytes)
        return run_packed(argc, argv);
    if (!arguments_parse(argc, argv, &command))
        return EXIT_BAD_SETUP;
    switch (command.action) {
    case ACTION_HELP: arguments_print_help(); return EXIT_SUCCESS;
    case ACTION_VERSION: print_version(); return EXIT_SUCCESS;
    case ACTION_COPY_LIBRARY: return copy_library(command.target);
    case ACTION_INSPECT: return inspect(&command, argv[command.program_index]);
    case ACTION_CHECK_LIBRARY: return check_library(command.target);
    case ACTION_PACK: return pack_program(&command, argv[command.program_index]);
    case ACTION_SERVE: return serve(command.target);
    case ACTION_WITH: return with_run(&command, argv + command.program_index);
    case ACTION_DEBUG_ADAPTER: return debug_adapter_run();
    case ACTION_MAKE_ROOT: return root_make(&command);
    case ACTION_FILL_CACHE: filler_run(command.fills_in_background); return EXIT_SUCCESS;
    case ACTION_CLEAR_CACHE: return clear_cache();
    case ACTION_RUN: break;
    }
    if (command.launcher && !command.stays_local)
        launcher_connect(command.launcher, argv[command.program_index], argc, argv);
    return run_command_line(&command, argc, argv);
}
