#include "cmd/relaunch.h"

#include "cmd/arguments.h"
#include "loader/files.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/interop/library.h"
#include "vm/runtime/thread.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

typedef VECTOR(const char *) Words;

/* SystemNative_ForkAndExecProcess. What follows `argv` depends on the version of .NET, but is up to 16 integers and
 * pointers. They are passed on as words; those past the last are whatever the caller's stack holds. */
#define FURTHER_WORDS(X) X(a), X(b), X(c), X(d), X(e), X(f), X(g), X(h), X(i), X(j), X(k), X(l), X(m), X(n), X(o), X(p)
#define AS_PARAMETER(name) uintptr_t name
#define AS_ARGUMENT(name) name
typedef int32_t StartProcess(const char *file, const char *const *argv, FURTHER_WORDS(AS_PARAMETER));

static struct {
    Arena arena;
    Program program;
    bool is_packed;
    Words options; /* those that chose the program's files, which a new process needs to find the same ones */
    StartProcess *_Atomic start_process;
} relaunch;

/* ---- The new command line ---- */

static bool is_same_path(Arena *arena, const char *file, const char *absolute)
{
    char *resolved = arena_alloc(arena, PATH_MAX);
    return absolute && realpath(file, resolved) && string_equals(resolved, absolute);
}

/* Whether the arguments are meant for `dotnet` or clivm. A program may have an `exec` or a --debug of its own, so such
 * a word counts only if an assembly follows. */
static bool names_assembly(const char *const *arguments)
{
    if (!*arguments || !arguments_is_host_word(*arguments))
        return *arguments && **arguments != '-' && program_has_assembly_name(*arguments);
    while (*++arguments)
        if (**arguments != '-' && program_has_assembly_name(*arguments))
            return true;
    return false;
}

/* A packed assembly's Location is empty. */
static const char *const *skip_own_assembly(const char *const *arguments)
{
    const char *const *word = arguments + (*arguments && string_equals(*arguments, "exec"));
    bool is_own = *word && (string_equals(*word, relaunch.program.path) || (!**word && files_were_missed()));
    return is_own ? word + 1 : arguments;
}

/* Leaves `command` empty if the process is to start as the program asked. */
static void rewrite(Arena *arena, const char *file, const char *const *arguments, Words *command)
{
    const char *clivm = path_of_executable(arena), *apphost = relaunch.program.apphost;
    bool is_clivm = is_same_path(arena, file, clivm);
    /* A program that updates itself may have put anything in its apphost's place. */
    bool is_apphost = is_same_path(arena, file, apphost) && program_is_apphost(apphost);
    if (is_clivm && relaunch.is_packed) {
        VECTOR_PUSH(arena, *command, file);
        arguments = skip_own_assembly(arguments);
    } else if (clivm && (is_apphost || (is_clivm && !names_assembly(arguments)))) {
        VECTOR_PUSH(arena, *command, clivm);
        for (uint32_t i = 0; i < relaunch.options.count; i++)
            VECTOR_PUSH(arena, *command, relaunch.options.items[i]);
        VECTOR_PUSH(arena, *command, apphost ? apphost : relaunch.program.path);
    } else {
        return;
    }
    do
        VECTOR_PUSH(arena, *command, *arguments);
    while (*arguments++);
}

/* ---- The shim's functions ---- */

static int32_t start_process(const char *file, const char *const *argv, FURTHER_WORDS(AS_PARAMETER))
{
    Arena arena = {0};
    Words command = {0};
    rewrite(&arena, file, argv + 1, &command);
    int32_t result = relaunch.start_process(command.count ? command.items[0] : file,
                                            command.count ? command.items : argv, FURTHER_WORDS(AS_ARGUMENT));
    KEEP_ERRNO;
    arena_free(&arena);
    return result;
}

static char *copy_apphost_path(void)
{
    return checked_strdup(relaunch.program.apphost);
}

static void *interpose(const char *symbol, void *function)
{
    if (relaunch.program.apphost && string_equals(symbol, "SystemNative_GetProcessPath"))
        return (void *)copy_apphost_path;
    if (!string_equals(symbol, "SystemNative_ForkAndExecProcess"))
        return function;
    relaunch.start_process = (StartProcess *)function;
    return (void *)start_process;
}

/* ---- Preparing ---- */

static void carry(const char *option, const char *value)
{
    if (value)
        VECTOR_PUSH(&relaunch.arena, relaunch.options, ARENA_JOIN(&relaunch.arena, option, "=", value));
}

/* The new process may start in another folder. */
static void carry_path(const char *option, const char *path)
{
    carry(option, path ? path_absolute(&relaunch.arena, path) : NULL);
}

static void carry_path_list(const char *option, const char *paths)
{
    const char *absolute = NULL;
    for (const char *path; (path = path_list_next(&relaunch.arena, &paths));)
        absolute = ARENA_JOIN(&relaunch.arena, absolute ? absolute : "", absolute ? ":" : "",
                              path_absolute(&relaunch.arena, path));
    carry(option, absolute);
}

void relaunch_prepare(const Program *program)
{
    relaunch.program = *program;
    carry_path("--class-library", options.class_library);
    carry_path("--runtimeconfig", options.host.runtime_config);
    carry_path("--depsfile", options.host.deps_file);
    carry_path_list("--additional-deps", options.host.additional_deps);
    for (uint32_t i = 0; i < options.host.probing_count; i++)
        carry_path("--additionalprobingpath", options.host.probing_paths[i]);
    carry("--roll-forward", options.host.roll_forward);
    carry("--fx-version", options.host.fx_version);
    library_interposer = interpose;
}

void relaunch_prepare_packed(const Program *program)
{
    relaunch.program = *program;
    relaunch.is_packed = true;
    library_interposer = interpose;
}
