#include "cmd/with.h"

#include "cmd/build_servers.h"
#include "cmd/program.h"
#include "loader/image.h"
#include "vm/base/libc.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/binder/host.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define LINKER_VARIABLE (LIBC_IS_MUSL ? "LD_PRELOAD" : "LD_AUDIT")
#define LINKER_SEPARATORS (LIBC_IS_MUSL ? ": \t\n" : ":")

/* ---- The environment ---- */

const char *with_find_home(Arena *arena)
{
    const char *executable = path_of_executable(arena), *folder = path_folder(arena, executable ? executable : "");
    const char *homes[] = {folder, ARENA_JOIN(arena, path_folder(arena, folder), "lib/clivm/")};
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (path_is_file(ARENA_JOIN(arena, homes[i], WITH_RUNTIME_FILE)) &&
            path_is_file(ARENA_JOIN(arena, homes[i], WITH_REDIRECT_FILE)))
            return homes[i];
    print_error(POINTER_SIZE == 4 ? "%s" WITH_RUNTIME_FILE ": is not built for ARMv7; start each program with clivm"
                                  : "%s" WITH_RUNTIME_FILE ": it or " WITH_REDIRECT_FILE
                                    " is missing, so other processes cannot run on clivm; install clivm again",
                homes[1]);
    return NULL;
}

const char *with_options(Arena *arena, const Command *command)
{
    Text text = {0};
    text_add(&text, text_string(&command->vm_options));
    if (command->report_path)
        arguments_append(&text, "report", path_absolute(arena, command->report_path));
    const char *result = arena_string(arena, text_string(&text));
    text_free(&text);
    return result;
}

static void add_redirect_library(Arena *arena, const char *path)
{
    const char *list = getenv(LINKER_VARIABLE), *joined = path;
    for (const char *other; (other = path_list_next(arena, &list));)
        if (!string_equals(path_file_name(other), WITH_REDIRECT_FILE))
            joined = ARENA_JOIN(arena, joined, ":", other);
    setenv(LINKER_VARIABLE, joined, true);
}

bool with_prepare_environment(const char *home, const Command *command)
{
    SCOPED_ARENA(arena);
    if (strpbrk(home, LINKER_SEPARATORS)) {
        print_error("%s: has a %s, which %s cannot hold; move clivm to another folder", home,
                    strchr(home, ':') ? "colon" : "space", LINKER_VARIABLE);
        return false;
    }
    const char *vm_options = with_options(&arena, command);
    setenv("CLIVM_OPTIONS", vm_options, true);
    setenv("DOTNET_WATCH_RESTART_ON_RUDE_EDIT", "true", false); /* it would ask after every edit */
    add_redirect_library(&arena, ARENA_JOIN(&arena, home, WITH_REDIRECT_FILE));
    build_servers_name(ARENA_JOIN(&arena, home, WITH_RUNTIME_FILE), vm_options);
    return true;
}

/* ---- Running the command ---- */

/* Without links; NULL if there is none. */
static const char *find_command(Arena *arena, const char *name)
{
    char *resolved = arena_alloc(arena, PATH_MAX);
    if (strchr(name, '/'))
        return realpath(name, resolved);
    const char *folders = getenv("PATH");
    for (const char *folder; (folder = path_list_next(arena, &folders));)
        if (realpath(ARENA_JOIN(arena, folder, "/", name), resolved) && access(resolved, X_OK) == 0)
            return resolved;
    return NULL;
}

/* `dotnet` would explain at length that `test` is no file. A global.json may name SDKs that lie elsewhere, but then
 * `dotnet` is seldom without one of its own. */
static bool lacks_sdk(Arena *arena, char **argv)
{
    const char *verb = argv[1];
    if (!string_equals(path_file_name(argv[0]), "dotnet") || !verb || *verb == '-' || string_equals(verb, "exec") ||
        program_has_assembly_name(verb))
        return false;
    const char *muxer = find_command(arena, argv[0]), *root = muxer ? path_folder(arena, muxer) : NULL;
    if (!root || access(ARENA_JOIN(arena, root, "host/fxr"), F_OK) != 0 ||
        access(ARENA_JOIN(arena, root, "sdk"), F_OK) == 0)
        return false;
    char folder[PATH_MAX];
    for (const char *at = getcwd(folder, sizeof folder) ? ARENA_JOIN(arena, folder, "/") : ""; *at;
         at = string_equals(at, "/") ? "" : path_folder(arena, at))
        if (path_is_file(ARENA_JOIN(arena, at, "global.json")))
            return false;
    print_error("%s: has no SDK, which `dotnet %s` needs; install the .NET SDK", root, verb);
    return true;
}

int32_t with_run(const Command *command, char **argv)
{
    SCOPED_ARENA(arena);
    const char *home = with_find_home(&arena);
    /* The processes append to the report, so it is emptied here. */
    if (!home || !with_prepare_environment(home, command) || lacks_sdk(&arena, argv) || !arguments_open_report(command))
        return EXIT_BAD_SETUP;
    execvp(argv[0], argv);
    int failure = errno;
    print_error("%s: %s; %s", argv[0], strerror(failure),
                program_has_assembly_name(argv[0])                 ? "leave out --with to run an assembly"
                : string_equals(path_file_name(argv[0]), "dotnet") ? "install the .NET SDK, and put it on PATH"
                                                                   : "give --with a command that can be run");
    return failure == ENOENT ? EXIT_NO_PROGRAM : EXIT_NOT_RUNNABLE;
}

/* ---- The SDK's programs ---- */

bool with_is_sdk_driver(const Module *program)
{
    static const char *const drivers[] = {"dotnet", "MSBuild", "vstest.console", "dotnet-watch"};
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (string_equals(program->name, drivers[i]))
            return true;
    return false;
}
