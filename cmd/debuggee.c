#include "cmd/debuggee.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "loader/json.h"
#include "vm/base/path.h"
#include "vm/binder/host.h"
#include "vm/diag/port/port.h"

/* ---- Settings ---- */

typedef enum { A_STRING, A_BOOL, A_DURATION, STRINGS, NAMED_STRINGS, VARIABLES } Shape;

static bool has_shape(json_t *value, Shape shape)
{
    bool fits = shape == STRINGS ? json_is_array(value) : json_is_object(value);
    const char *name;
    json_t *item;
    for (size_t i = 0; i < json_array_size(value); i++)
        fits &= json_is_string(json_array_get(value, i));
    json_object_foreach(value, name, item) fits &=
        shape == VARIABLES ? (json_is_string(item) || json_is_null(item)) && *name && !strchr(name, '=')
                           : json_is_string(item);
    switch (shape) {
    case A_STRING: return json_is_string(value);
    case A_BOOL: return json_is_boolean(value);
    case A_DURATION: return json_integer_value(value) > 0 && fits_int32(json_integer_value(value));
    default: return fits;
    }
}

/* Editors add settings of their own, so unknown ones pass. Lua has one table for both, and writes an empty one as
 * either. */
static bool check_settings(const json_t *settings, Error *err)
{
    static const struct {
        char name[20];
        uint8_t shape;
    } known[] = {{"program", A_STRING},
                 {"args", STRINGS},
                 {"cwd", A_STRING},
                 {"env", VARIABLES},
                 {"stopAtEntry", A_BOOL},
                 {"justMyCode", A_BOOL},
                 {"noDebug", A_BOOL},
                 {"runtimeArgs", STRINGS},
                 {"runtimeExecutable", A_STRING},
                 {"sourceFileMap", NAMED_STRINGS},
                 {"enableStepFiltering", A_BOOL},
                 {"evaluationTimeout", A_DURATION}};
    static const char descriptions[][48] = {"a string",
                                            "true or false",
                                            "a number of milliseconds",
                                            "an array of strings",
                                            "an object of strings",
                                            "an object of variables' names and strings"};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        json_t *value = json_object_get(settings, known[i].name);
        bool is_empty =
            (json_is_array(value) || json_is_object(value)) && !json_array_size(value) && !json_object_size(value);
        if (value && !json_is_null(value) && !(is_empty && known[i].shape >= STRINGS) &&
            !has_shape(value, known[i].shape))
            return error_set(err, ERR_ARGUMENT, "'%s' must be %s", known[i].name, descriptions[known[i].shape]);
    }
    return true;
}

/* ---- Launching ---- */

typedef VECTOR(const char *) Words;

static void add_words(Arena *arena, Words *words, const json_t *strings)
{
    for (size_t i = 0; i < json_array_size(strings); i++)
        VECTOR_PUSH(arena, *words, json_string_value(json_array_get(strings, i)));
}

static Words make_command(Arena *arena, const json_t *settings, int socket)
{
    Words words = {0};
    VECTOR_PUSH(arena, words, json_member_string(settings, "runtimeExecutable") ?: path_of_executable(arena) ?: "clivm");
    add_words(arena, &words, json_object_get(settings, "runtimeArgs"));
    VECTOR_PUSH(arena, words, "--no-connect");
    Text option = {0};
    text_format(&option, "--debug-client=%d", socket);
    if (socket >= 0)
        VECTOR_PUSH(arena, words, arena_string(arena, option.data));
    text_free(&option);
    VECTOR_PUSH(arena, words, "--");
    VECTOR_PUSH(arena, words, json_member_string(settings, "program"));
    add_words(arena, &words, json_object_get(settings, "args"));
    VECTOR_PUSH(arena, words, NULL);
    return words;
}

/* In the child. Its standard input must not be the editor's messages. */
static _Noreturn void become_program(const json_t *settings, int socket, int output, int errors)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    fcntl(socket, F_SETFD, 0);
    const char *name, *folder = json_member_string(settings, "cwd");
    json_t *value;
    json_object_foreach(json_object_get(settings, "env"), name, value)
    {
        if (json_is_null(value))
            unsetenv(name);
        else
            setenv(name, json_string_value(value), true);
    }
    Arena arena = {0};
    Words command = make_command(&arena, settings, socket);
    bool has_folder = !folder || !*folder || chdir(folder) == 0;
    if (has_folder)
        execvp(command.items[0], (char *const *)command.items);
    print_error("%s: %s; correct '%s' in the launch settings", has_folder ? command.items[0] : folder, strerror(errno),
                has_folder ? "runtimeExecutable" : "cwd");
    _exit(EXIT_BAD_SETUP);
}

bool debuggee_launch(Debuggee *debuggee, const json_t *settings, Error *err)
{
    if (!check_settings(settings, err))
        return false;
    if (!json_member_string(settings, "program"))
        return error_set(err, ERR_ARGUMENT,
                         "'program' must name the assembly to run, such as bin/Debug/net10.0/app.dll");
    int ends[3][2] = {
        {-1, -1}, {-1, -1}, {-1, -1}}; /* of the socket and the two outputs: this process's, and the child's */
    bool is_ready =
        (dap_bool(settings, "noDebug", false) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends[0]) == 0) &&
        pipe2(ends[1], O_CLOEXEC) == 0 && pipe2(ends[2], O_CLOEXEC) == 0;
    pid_t pid = is_ready ? fork() : -1;
    if (pid == 0)
        become_program(settings, ends[0][1], ends[1][1], ends[2][1]);
    if (pid < 0)
        error_set(err, ERR_INVALID_OPERATION, "%s", strerror(errno));
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        close(ends[i][1]);
        if (pid < 0)
            close(ends[i][0]);
        else
            fcntl(ends[i][0], F_SETFL, O_NONBLOCK);
    }
    if (pid > 0)
        *debuggee = (Debuggee){pid, true, ends[0][0], {ends[1][0], ends[2][0]}};
    return pid > 0;
}

/* ---- Attaching ---- */

/* An editor's process picker gives the id as a string. */
bool debuggee_attach(Debuggee *debuggee, const json_t *settings, Error *err)
{
    const char *digits = json_member_string(settings, "processId");
    char *end = "";
    long pid = digits ? strtol(digits, &end, 10) : dap_int(settings, "processId", 0);
    if (!check_settings(settings, err))
        return false;
    if (pid <= 0 || !fits_int32(pid) || *end)
        return error_set(err, ERR_ARGUMENT, "'processId' must be the id of a process");
    Text reply = {0};
    int socket = port_ask((pid_t)pid, COMMAND_ATTACH_DEBUGGER, NULL, 0, &reply, err);
    text_free(&reply);
    if (socket < 0)
        return false;
    fcntl(socket, F_SETFL, O_NONBLOCK);
    *debuggee = (Debuggee){(pid_t)pid, false, socket, {-1, -1}};
    return true;
}
