#include "vm/debugger/session.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <unistd.h>

#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/debugger/attach.h"
#include "vm/debugger/breakpoints.h"
#include "vm/debugger/debugger.h"
#include "vm/debugger/exceptions.h"
#include "vm/debugger/modules.h"
#include "vm/debugger/points.h"
#include "vm/debugger/stepping.h"
#include "vm/debugger/stop.h"
#include "vm/diag/port/port.h"
#include "vm/runtime/thread_record.h"

enum { TICK_MILLISECONDS = 50, DEFAULT_EVALUATION_MILLISECONDS = 3000 };

#define NANOSECONDS_PER_MILLISECOND INT64_C(1000000)

struct Session session = {.lock = LOCK_INIT(RANK_DEBUGGER)};

static struct {
    Lock lock;
    int socket; /* 0 for none */
    _Atomic bool is_taken;
    struct Port *port;             /* that an attaching client came through */
    _Atomic uint32_t may_run_main; /* a futex */
} connection = {.lock = LOCK_INIT(RANK_DEBUGGER_OUTPUT)};

/* ---- Sending ---- */

void session_send(json_t *message)
{
    KEEP_ERRNO;
    Text framed = {0};
    dap_frame(&framed, message);
    lock_acquire(&connection.lock);
    for (size_t sent_bytes = 0; connection.socket && sent_bytes < framed.length;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            send(connection.socket, framed.data + sent_bytes, framed.length - sent_bytes, MSG_NOSIGNAL));
        sent_bytes = count > 0 ? sent_bytes + (size_t)count : framed.length; /* the reader will see the end */
    }
    lock_release(&connection.lock);
    text_free(&framed);
}

void session_warn(const char *format, ...)
{
    char line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line - 1, format, args);
    va_end(args);
    memcpy(line + strlen(line), "\n", sizeof "\n");
    session_send(dap_output("console", line));
}

/* ---- Beginning and ending ---- */

/* `launch` or `attach`. The adapter has checked the settings, and added the arguments of `initialize` as "client". */
static json_t *begin(const json_t *request)
{
    if (session.is_connected)
        return dap_failure(request, "The session has begun already.");
    const json_t *settings = json_object_get(request, "arguments"), *client = json_object_get(settings, "client");
    lock_acquire(&session.lock);
    session.just_my_code = dap_bool(settings, "justMyCode", true);
    session.skips_accessors = dap_bool(settings, "enableStepFiltering", true);
    session.line_bias = !dap_bool(client, "linesStartAt1", true);
    session.column_bias = !dap_bool(client, "columnsStartAt1", true);
    session.evaluation_nanoseconds =
        dap_int(settings, "evaluationTimeout", DEFAULT_EVALUATION_MILLISECONDS) * NANOSECONDS_PER_MILLISECOND;
    session.source_map = json_deep_copy(json_object_get(settings, "sourceFileMap"));
    session.is_connected = true;
    if (dap_bool(settings, "stopAtEntry", false))
        step_to_entry();
    lock_release(&session.lock);
    Module *program = host_entry_module();
    if (!options.debug || string_equals(dap_command(request), "launch")) /* no code has points yet */
        import_debug_only_debug_builds(session.just_my_code && program && import_is_debug_build(program));
    if (!options.debug)
        attach_late();
    session_send(dap_response(request, NULL));
    modules_announce_all();
    return dap_event("initialized", NULL);
}

static void let_program_start(void)
{
    if (connection.port)
        port_resume(connection.port);
    connection.may_run_main = true;
    os_futex_wake(&connection.may_run_main, 1);
}

static json_t *finish_configuration(const json_t *request)
{
    session.is_configured = true;
    session_send(dap_response(request, NULL));
    let_program_start();
    return NULL;
}

static void watch_evaluations(void)
{
    static int64_t last_nanoseconds;
    int64_t now = os_now_nanoseconds(), elapsed = now - last_nanoseconds;
    if (elapsed < TICK_MILLISECONDS * NANOSECONDS_PER_MILLISECOND)
        return;
    last_nanoseconds = now;
    /* A longer gap means that the whole process was not running. */
    if (evaluations_watch(MIN(elapsed, 2 * TICK_MILLISECONDS * NANOSECONDS_PER_MILLISECOND)))
        stop_replace_server();
    attach_retry();
}

/* The program is left as if no debugger had come. */
static void end(void)
{
    lock_acquire(&session.lock);
    session.is_connected = session.is_configured = false;
    breakpoints_clear();
    exceptions_clear();
    step_cancel();
    lock_release(&session.lock);
    while (stop_release() || evaluations_are_running()) {
        poll(NULL, 0, 1);
        watch_evaluations();
    }
    if (options_debug_for_now)
        attach_undo();
    lock_acquire(&session.lock);
    modules_clear();
    json_decref(session.source_map);
    session.source_map = NULL;
    lock_release(&session.lock);
    let_program_start();
}

/* ---- Requests ---- */

static void handle(json_t *request)
{
    static const struct {
        const char *command;
        json_t *(*answer)(const json_t *request); /* gives the last message to send, if any is left */
    } handlers[] = {
        {"launch", begin},
        {"attach", begin},
        {"configurationDone", finish_configuration},
        {"setBreakpoints", breakpoints_set_in_source},
        {"setFunctionBreakpoints", breakpoints_set_in_functions},
        {"setExceptionBreakpoints", exceptions_set_filters},
        {"modules", modules_list},
        {"threads", stop_list_threads},
        {"pause", stop_pause},
    };
    json_t *(*answer)(const json_t *request) = stop_hand_over;
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (string_equals(handlers[i].command, dap_command(request)))
            answer = handlers[i].answer;
    json_t *message = session.is_connected || answer == begin ? answer(request) : dap_failure(request, "Attach first.");
    if (message)
        session_send(message);
    json_decref(request);
}

static void set_socket(int socket)
{
    lock_acquire(&connection.lock);
    connection.socket = socket;
    lock_release(&connection.lock);
}

/* Until the client closes its end, which is how it detaches. */
static void serve(int socket)
{
    Inbox inbox = {0};
    Text fault = {0};
    pthread_setname_np(pthread_self(), "clivm debugger");
    set_socket(socket);
    while (!fault.length) {
        if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, TICK_MILLISECONDS) > 0 &&
            !inbox_fill(&inbox, socket))
            break;
        for (json_t *request; (request = inbox_next(&inbox, &fault));)
            handle(request);
        watch_evaluations();
    }
    end();
    set_socket(0);
    text_free(&inbox.bytes);
    text_free(&fault);
    connection.is_taken = false;
}

/* ---- The ways in ---- */

void debugger_subscribe(void)
{
    static Subscriber subscriber = {.compilation_started = points_choose,
                                    .code_emitted = points_describe,
                                    .debug_point_reached = points_reach,
                                    .exception_routed = exceptions_consider,
                                    .module_loaded = modules_announce};
    events_subscribe(&subscriber);
}

static void *serve_launcher(void *argument)
{
    int socket = (int)(intptr_t)argument;
    serve(socket);
    close(socket);
    return NULL;
}

void debugger_await_client(int socket)
{
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    if (atomic_exchange(&connection.is_taken, true) || !thread_spawn(serve_launcher, (void *)(intptr_t)socket, 0)) {
        print_error("cannot start the debugger's thread; the program runs without it");
        close(socket);
        return;
    }
    thread_enter_native();
    while (!connection.may_run_main)
        os_futex_wait(&connection.may_run_main, false, -1);
    thread_enter_managed();
}

static void serve_attacher(PortRequest *request)
{
    if (atomic_exchange(&connection.is_taken, true)) {
        port_refuse(request, PORT_FAILED, "a debugger is attached already; detach that one first");
        return;
    }
    connection.port = request->port;
    port_reply(request, NULL, 0);
    debugger_subscribe();
    serve(request->socket);
}

PORT_COMMANDS(debugger, {COMMAND_ATTACH_DEBUGGER, serve_attacher});
