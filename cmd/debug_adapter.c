/* cmd/debug_adapter.c - --debug-adapter: stands between an editor, on standard input and output, and the debugger in
 * the program's own process (vm/debugger).
 *
 * It starts the program or connects to it, and then passes messages on. It answers for the process as a whole: its
 * output, its end, and the requests that were open at that end. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/debuggee.h"
#include "cmd/modes.h"
#include "loader/json.h"
#include "vm/base/os.h"

enum { OUTPUT_BYTES = 16 << 10, MAX_COMPLAINT_BYTES = 4 << 10 };

typedef struct {
    Inbox from_editor, from_debugger;
    Text to_debugger;      /* it may be busy sending, and so the adapter must never wait for it */
    Text partial[2];       /* of each output, the bytes of a character that is not complete */
    Text complaint;        /* the start of its standard error, in case it fails to start */
    json_t *client;        /* the arguments of `initialize` */
    json_t *open_requests; /* that the debugger has yet to answer */
    json_t *disconnect;    /* to answer once the program has been left or ended */
    json_int_t last_seq;
    Debuggee debuggee;
    bool has_begun, has_ended, is_leaving, is_done;
} Adapter;

static void send_to_editor(Adapter *adapter, json_t *message)
{
    Text framed = {0};
    json_object_set_new(message, "seq", json_integer(++adapter->last_seq));
    dap_frame(&framed, message);
    adapter->is_done |= os_write_all(STDOUT_FILENO, framed.data, framed.length) != 0;
    text_free(&framed);
}

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* ---- The program's output ---- */

/* How many bytes at the end begin a character of UTF-8 that goes on. */
static size_t count_incomplete(const Text *text)
{
    for (size_t back = 1; back <= MIN(text->length, 3); back++) {
        uint8_t byte = (uint8_t)text->data[text->length - back];
        if ((byte & 0xC0) != 0x80)
            return byte >= (back == 1 ? 0xC0 : back == 2 ? 0xE0 : 0xF0) ? back : 0;
    }
    return 0;
}

/* Returns whether there was any. */
static bool relay_output(Adapter *adapter, uint32_t stream)
{
    char chunk[OUTPUT_BYTES];
    int *pipe = &adapter->debuggee.outputs[stream];
    ssize_t count = *pipe < 0 ? -1 : read(*pipe, chunk, sizeof chunk);
    if (count < 0)
        return false;
    Text *text = &adapter->partial[stream];
    text_add_bytes(text, chunk, (size_t)count);
    if (stream == 1 && adapter->complaint.length < MAX_COMPLAINT_BYTES)
        text_add_bytes(&adapter->complaint, chunk, MIN((size_t)count, MAX_COMPLAINT_BYTES));
    size_t whole = text->length - (count ? count_incomplete(text) : 0);
    if (whole)
        send_to_editor(adapter, dap_event("output", json_pack("{ss so}", "category", stream ? "stderr" : "stdout",
                                                              "output", dap_bytes(text->data, whole))));
    text->length -= whole;
    memmove(text->data, text->data + whole, text->length);
    if (!count)
        close_descriptor(pipe);
    return count;
}

/* What the program wrote before a stop comes before that stop. A pipe holds 64 KiB, and another thread may not pause.
 */
static void drain_outputs(Adapter *adapter)
{
    for (uint32_t stream = 0; stream < COUNT_OF(adapter->partial); stream++)
        for (uint32_t i = 0; i <= (64 << 10) / OUTPUT_BYTES && relay_output(adapter, stream);)
            i++;
}

/* ---- The debugger's messages ---- */

static void close_request(Adapter *adapter, const json_t *response)
{
    for (size_t i = 0; i < json_array_size(adapter->open_requests); i++) {
        if (json_equal(json_object_get(json_array_get(adapter->open_requests, i), "seq"),
                       json_object_get(response, "request_seq"))) {
            json_array_remove(adapter->open_requests, i);
            return;
        }
    }
}

/* False at the end of what there is. */
static bool relay_messages(Adapter *adapter)
{
    Text fault = {0};
    errno = 0;
    bool has_read = adapter->debuggee.socket >= 0 && inbox_fill(&adapter->from_debugger, adapter->debuggee.socket);
    if (!has_read && errno != EAGAIN)
        close_descriptor(&adapter->debuggee.socket);
    drain_outputs(adapter);
    for (json_t *message; (message = inbox_next(&adapter->from_debugger, &fault));) {
        close_request(adapter, message);
        send_to_editor(adapter, message);
    }
    text_free(&fault);
    return has_read;
}

static void flush_to_debugger(Adapter *adapter)
{
    Text *out = &adapter->to_debugger;
    ssize_t count = out->length ? send(adapter->debuggee.socket, out->data, out->length, MSG_NOSIGNAL) : 0;
    if (count > 0)
        memmove(out->data, out->data + count, out->length -= (size_t)count);
    else if (count < 0 && errno != EAGAIN)
        out->length = 0;
    if (adapter->is_leaving && !out->length)
        shutdown(adapter->debuggee.socket, SHUT_WR);
}

static void pass_on(Adapter *adapter, json_t *request)
{
    json_array_append(adapter->open_requests, request);
    dap_frame(&adapter->to_debugger, json_incref(request));
}

/* `status` is that of wait, or NULL if the program is no child or goes on. */
static void report_end(Adapter *adapter, const int *status)
{
    while (relay_messages(adapter)) {
    }
    close_descriptor(&adapter->debuggee.socket);
    for (size_t i = 0; i < json_array_size(adapter->open_requests); i++) {
        const json_t *request = json_array_get(adapter->open_requests, i);
        const char *complaint = text_string(&adapter->complaint);
        bool has_failed_to_start = string_equals(dap_command(request), "launch") && *complaint;
        send_to_editor(adapter, has_failed_to_start
                                    ? dap_failure(request, "%.*s", (int)strcspn(complaint, "\n"), complaint)
                                    : dap_failure(request, "The program has ended."));
    }
    json_array_clear(adapter->open_requests);
    if (status)
        send_to_editor(adapter, dap_event("exited", json_pack("{si}", "exitCode",
                                                              WIFEXITED(*status) ? WEXITSTATUS(*status)
                                                                                 : 128 + WTERMSIG(*status))));
    send_to_editor(adapter, dap_event("terminated", NULL));
    adapter->has_ended = true;
}

/* ---- The editor's requests ---- */

static json_t *describe_filter(const char *name, const char *label, bool is_default)
{
    return json_pack("{ss ss sb sb ss}", "filter", name, "label", label, "default", is_default, "supportsCondition",
                     true, "conditionDescription",
                     "Classes, such as IOException, FormatException. A leading ! means all but these.");
}

static json_t *capabilities(void)
{
    static const char names[][40] = {"supportsConfigurationDoneRequest",
                                     "supportsFunctionBreakpoints",
                                     "supportsConditionalBreakpoints",
                                     "supportsHitConditionalBreakpoints",
                                     "supportsLogPoints",
                                     "supportsEvaluateForHovers",
                                     "supportsSetVariable",
                                     "supportsSetExpression",
                                     "supportsExceptionInfoRequest",
                                     "supportsExceptionFilterOptions",
                                     "supportsModulesRequest",
                                     "supportsDelayedStackTraceLoading",
                                     "supportsValueFormattingOptions",
                                     "supportsClipboardContext",
                                     "supportsTerminateRequest",
                                     "supportTerminateDebuggee"};
    json_t *body = json_pack("{s[oo]}", "exceptionBreakpointFilters", describe_filter("all", "All Exceptions", false),
                             describe_filter("user-unhandled", "User-Unhandled Exceptions", true));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        json_object_set_new(body, names[i], json_true());
    return body;
}

/* These handlers give the response, or NULL if it comes later. */
static json_t *begin(Adapter *adapter, json_t *request)
{
    Error err;
    json_t *settings = json_object_get(request, "arguments");
    bool is_launch = string_equals(dap_command(request), "launch");
    if (adapter->has_begun)
        return dap_failure(request, "The session has begun already.");
    if (!(is_launch ? debuggee_launch : debuggee_attach)(&adapter->debuggee, settings, &err))
        return dap_failure(request, "Cannot %s: %s.", dap_command(request), err.message);
    adapter->has_begun = true;
    if (is_launch)
        send_to_editor(adapter, dap_event("process", json_pack("{sO si ss}", "name",
                                                               json_object_get(settings, "program"), "systemProcessId",
                                                               (int)adapter->debuggee.pid, "startMethod", "launch")));
    if (adapter->debuggee.socket < 0)
        return dap_response(request, NULL);
    json_object_set(settings, "client", adapter->client);
    pass_on(adapter, request);
    return NULL;
}

/* The debugger lets the program go when its input ends. Only then can the program handle a signal. */
static json_t *end(Adapter *adapter, json_t *request)
{
    bool is_disconnect = string_equals(dap_command(request), "disconnect");
    bool kills = is_disconnect &&
                 dap_bool(json_object_get(request, "arguments"), "terminateDebuggee", adapter->debuggee.is_child);
    if (adapter->has_begun && !adapter->has_ended && (kills || !is_disconnect))
        kill(adapter->debuggee.pid, kills ? SIGKILL : SIGTERM);
    adapter->is_leaving = true;
    if (!is_disconnect)
        return dap_response(request, NULL);
    adapter->debuggee.is_child &= kills;
    adapter->disconnect = json_incref(request);
    return NULL;
}

static json_t *answer(Adapter *adapter, json_t *request)
{
    const char *command = dap_command(request), *type = json_member_string(request, "type");
    const json_t *arguments = json_object_get(request, "arguments");
    if (!type || !string_equals(type, "request") || !*command || !json_is_integer(json_object_get(request, "seq")))
        return dap_failure(request, "A request needs a number as 'seq', \"request\" as 'type', and a 'command'.");
    if (arguments && !json_is_object(arguments) && !json_is_null(arguments))
        return dap_failure(request, "'arguments' must be an object.");
    if (string_equals(command, "initialize")) {
        json_object_update(adapter->client, (json_t *)arguments);
        return dap_response(request, capabilities());
    }
    if (string_equals(command, "launch") || string_equals(command, "attach"))
        return begin(adapter, request);
    if (string_equals(command, "disconnect") || string_equals(command, "terminate"))
        return end(adapter, request);
    if (adapter->debuggee.socket < 0 || adapter->is_leaving)
        return dap_failure(request, !adapter->has_begun  ? "Send launch or attach first."
                                    : adapter->has_ended ? "The program has ended."
                                                         : "The program runs without the debugger.");
    pass_on(adapter, request);
    return NULL;
}

static void read_requests(Adapter *adapter)
{
    adapter->is_done |= !inbox_fill(&adapter->from_editor, STDIN_FILENO);
    while (!adapter->disconnect) {
        Text fault = {0};
        json_t *request = inbox_next(&adapter->from_editor, &fault);
        if (!request && !fault.length)
            return;
        json_t *response = request ? answer(adapter, request) : dap_failure(NULL, "%s", fault.data);
        if (response)
            send_to_editor(adapter, response);
        json_decref(request);
        text_free(&fault);
    }
}

/* ---- The loop ---- */

static void notice_end(Adapter *adapter)
{
    int status;
    const Debuggee *debuggee = &adapter->debuggee;
    bool is_running = adapter->has_begun && !adapter->has_ended;
    if (is_running && debuggee->is_child && waitpid(debuggee->pid, &status, WNOHANG) == debuggee->pid)
        report_end(adapter, &status);
    else if (is_running && !debuggee->is_child && debuggee->socket < 0)
        report_end(adapter, NULL);
    if (adapter->disconnect && adapter->has_begun == adapter->has_ended) {
        send_to_editor(adapter, dap_response(adapter->disconnect, NULL));
        adapter->is_done = true;
    }
}

static void take_turn(Adapter *adapter, int signals)
{
    const Debuggee *debuggee = &adapter->debuggee;
    struct pollfd sources[] = {
        {.fd = adapter->disconnect ? -1 : STDIN_FILENO, .events = POLLIN},
        {.fd = signals, .events = POLLIN},
        {.fd = debuggee->socket, .events = POLLIN | (adapter->to_debugger.length ? POLLOUT : 0)},
        {.fd = debuggee->outputs[0], .events = POLLIN},
        {.fd = debuggee->outputs[1], .events = POLLIN},
    };
    poll(sources, COUNT_OF(sources), -1);
    struct signalfd_siginfo signal;
    if (sources[1].revents && read(signals, &signal, sizeof signal) > 0)
        adapter->is_done |= signal.ssi_signo != SIGCHLD;
    relay_messages(adapter);
    if (sources[0].revents)
        read_requests(adapter);
    if (debuggee->socket >= 0)
        flush_to_debugger(adapter);
    notice_end(adapter);
}

/* If the editor goes without a word, a program that was launched ends with it, and one that was attached goes on. */
int32_t debug_adapter_run(void)
{
    sigset_t watched;
    sigemptyset(&watched);
    for (const int *number = (const int[]){SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, 0}; *number; number++)
        sigaddset(&watched, *number);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    int signals = signalfd(-1, &watched, SFD_CLOEXEC);
    if (signals < 0) {
        print_error("cannot watch for signals: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    static Adapter adapter;
    adapter = (Adapter){
        .client = json_object(), .open_requests = json_array(), .debuggee = {.socket = -1, .outputs = {-1, -1}}};
    while (!adapter.is_done)
        take_turn(&adapter, signals);
    if (adapter.debuggee.is_child && !adapter.has_ended && kill(adapter.debuggee.pid, SIGKILL) == 0)
        waitpid(adapter.debuggee.pid, NULL, 0);
    return EXIT_SUCCESS;
}
