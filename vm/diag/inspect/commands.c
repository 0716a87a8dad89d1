/* vm/diag/inspect/commands.c - the process's side of --inspect.
 *
 * A request holds the version of the heap's graph and a number of seconds. The reply is the members that every report
 * has, as JSON. After it, up to the end of the connection, comes the heap's graph or a JSON object of further members.
 */
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "gc/walk.h"
#include "vm/base/version.h"
#include "vm/diag/inspect/heap_graph.h"
#include "vm/diag/inspect/inspect.h"
#include "vm/diag/inspect/stacks.h"
#include "vm/diag/port/port.h"
#include "vm/diag/port/process.h"
#include "vm/diag/profile.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"

enum { STALL_MILLISECONDS = 60 * 1000 };

json_t *inspect_new_report(const char *kind)
{
    char name[256], when[32];
    struct tm calendar;
    snprintf(name, sizeof name, "%s", process_program_name());
    strftime(when, sizeof when, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &calendar));
    return json_pack("{sssisssssosiss}", "format", REPORT_FORMAT, "version", REPORT_VERSION, "kind", kind, "clivm",
                     CLIVM_VERSION, "program", json_name(name), "process", (int)getpid(), "time", when);
}

static bool reply_with_head(PortRequest *request, const char *kind)
{
    json_t *head = inspect_new_report(kind);
    char *text = json_dumps(head, JSON_COMPACT);
    bool has_replied = text && port_reply(request, text, strlen(text));
    free(text);
    json_decref(head);
    return has_replied;
}

static void send_members(PortRequest *request, json_t *members)
{
    char *text = json_dumps(members, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(members);
    if (text)
        socket_send_all(request->socket, text, strlen(text), deadline_after(STALL_MILLISECONDS));
    free(text);
}

/* Without memory for a walk of the heap, the threads are still worth having. */
static void inspect_stacks(PortRequest *request)
{
    json_t *members = json_object();
    world_stop();
    stacks_add_threads(members);
    if (gc_walk_begin()) {
        stacks_add_async(members);
        gc_walk_end();
    }
    world_start();
    if (reply_with_head(request, "stacks"))
        send_members(request, json_incref(members));
    json_decref(members);
}

static void inspect_heap(PortRequest *request)
{
    if (read_u32(&request->payload) != HEAP_GRAPH_VERSION) {
        port_refuse(request, PORT_NOT_SUPPORTED,
                    "it runs on clivm " CLIVM_VERSION "; inspect its heap with that version");
        return;
    }
    Error err;
    int file = heap_graph_capture(&err);
    if (file < 0) {
        port_refuse(request, PORT_FAILED, err.message);
        return;
    }
    uint8_t *buffer = arena_alloc(&request->arena, GRAPH_BUFFER_BYTES);
    bool is_connected = reply_with_head(request, "heap");
    for (ssize_t count; is_connected && (count = read(file, buffer, GRAPH_BUFFER_BYTES)) > 0;)
        is_connected = socket_send_all(request->socket, buffer, (size_t)count, deadline_after(STALL_MILLISECONDS));
    close(file);
}

/* Sampling ends early if the tool goes. */
static void inspect_cpu(PortRequest *request)
{
    read_u32(&request->payload);
    uint32_t seconds = read_u32(&request->payload);
    if (seconds == 0 || seconds > MAX_PROFILE_SECONDS) {
        port_refuse(request, PORT_INVALID_ARGUMENT, NULL);
        return;
    }
    if (!profile_begin_interval()) {
        port_refuse(request, PORT_FAILED, "it is being profiled already; ask again when that has ended");
        return;
    }
    Deadline end = deadline_after((int32_t)seconds * 1000);
    if (reply_with_head(request, "cpu"))
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = request->socket}, 1, deadline_milliseconds_left(end)));
    send_members(request, profile_end_interval());
}

/* clang-format off */
PORT_COMMANDS(inspect,
    {COMMAND_INSPECT_STACKS, inspect_stacks},
    {COMMAND_INSPECT_HEAP, inspect_heap},
    {COMMAND_INSPECT_CPU, inspect_cpu});
/* clang-format on */
