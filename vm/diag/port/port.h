/* vm/diag/port/port.h - the diagnostic port: the socket through which tools reach a running process.
 *
 * It speaks .NET's diagnostic IPC protocol. A connection carries one message from the tool and one reply. After that
 * the command may use the socket as it likes, for a stream of events or a whole session. To add a command, give it a
 * code here and list it with PORT_COMMANDS beside its handler.
 *
 * Invariant: only the process's owner and root are served, unless DOTNET_DiagnosticPorts names another's socket.
 * Threads: each connection has a thread of its own, which the VM does not know. A handler may therefore block for as
 *   long as it likes, stop the world, or call thread_attach. It must not wait for its client with the world stopped. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "vm/base/error.h"
#include "vm/diag/port/wire.h"

/* A command's set is in the high byte, and its id in the low one. The set 0xC1 is clivm's own. */
typedef enum {
    COMMAND_DUMP = 0x0101,
    COMMAND_DUMP_2,
    COMMAND_DUMP_3,
    COMMAND_STOP_TRACING = 0x0201,
    COMMAND_COLLECT_TRACING,
    COMMAND_COLLECT_TRACING_2,
    COMMAND_COLLECT_TRACING_3,
    COMMAND_COLLECT_TRACING_4,
    COMMAND_COLLECT_TRACING_5,
    COMMAND_COLLECT_TRACING_6,
    COMMAND_PROCESS_INFO = 0x0400,
    COMMAND_RESUME = 0x0401,
    COMMAND_ENVIRONMENT = 0x0402,
    COMMAND_PROCESS_INFO_2 = 0x0404,
    COMMAND_PROCESS_INFO_3 = 0x0408,
    COMMAND_INSPECT_STACKS = 0xC101,
    COMMAND_INSPECT_HEAP,
    COMMAND_INSPECT_CPU,
    COMMAND_ATTACH_DEBUGGER = 0xC110,
    REPLY_OK = 0xFF00,
    REPLY_ERROR = 0xFFFF,
} PortCode;

/* The payload of REPLY_ERROR: an HRESULT. */
#define PORT_BAD_ENCODING UINT32_C(0x80131384)
#define PORT_UNKNOWN_COMMAND UINT32_C(0x80131385)
#define PORT_UNKNOWN_MAGIC UINT32_C(0x80131386)
#define PORT_NOT_SUPPORTED UINT32_C(0x80131515)
#define PORT_INVALID_ARGUMENT UINT32_C(0x80070057)
#define PORT_FAILED UINT32_C(0x80004005)

/* ---- Commands ---- */

typedef struct {
    PortCode code;
    int socket; /* blocking. It is closed when the handler returns, unless the handler has taken it and left -1 */
    Reader payload;
    Arena arena;       /* freed when the handler returns */
    struct Port *port; /* that the client came through */
} PortRequest;

typedef struct {
    PortCode code;
    void (*handle)(PortRequest *request);
} PortCommand;

/* The linker joins the files' lists into one table: PORT_COMMANDS(tracing, {COMMAND_STOP_TRACING, stop}); */
#define PORT_COMMANDS(area, ...)                                            \
    __attribute__((used, section("clivm_commands"), aligned(POINTER_SIZE))) \
    const PortCommand area##_commands[] = {__VA_ARGS__}

/* A handler gives one of these. The first is false if the client has gone. `reason` may be NULL; it follows the
 * HRESULT as a string, where clivm's own client and some of .NET's look for one. */
bool port_reply(PortRequest *request, const void *payload, size_t size_bytes);
void port_refuse(PortRequest *request, uint32_t hresult, const char *reason);

/* ---- The process's side ---- */

/* Makes the socket, and starts the ports of DOTNET_DiagnosticPorts. Does nothing if diagnostics are turned off. */
void port_open(void);

/* Waits for a client and accepts it; or until a signal's handler has run, or a `timeout` that is not NULL has passed.
 * `signals` is the mask for the time that it waits. One thread. */
void port_listen(const struct timespec *timeout, const sigset_t *signals);

/* Waits, in native mode, until each port that suspends the start has had its COMMAND_RESUME. */
void port_await_resume(void);
void port_resume(struct Port *port);

/* Removes the socket's name. Exiting does that too. Safe in a signal handler. */
void port_close(void);

/* Tells this process from others of the same id, as in other containers. */
Guid port_cookie(void);

/* ---- The tool's side ---- */

/* Sends a command to a process, and waits for the reply. Returns the socket, with the payload added to `reply`; or -1
 * with `err->message` set, also if the reply is an error. */
int port_ask(pid_t process, PortCode code, const void *payload, size_t size_bytes, Text *reply, Error *err);
