/* vm/diag/port/listener.c - the process's ports: the default one, and those of DOTNET_DiagnosticPorts.
 *
 * A port either listens for tools, or connects to a tool that listens, anew for each command. */
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm/base/variables.h"
#include "vm/diag/port/message.h"
#include "vm/runtime/thread_record.h"

enum {
    MAX_CLIENTS = 64, /* at a time; any more are turned away */
    FIRST_RETRY_MILLISECONDS = 10,
    LAST_RETRY_MILLISECONDS = 500,
    SILENT_SUSPENSION_MILLISECONDS = 5000,
};

typedef struct Port {
    struct sockaddr_un address;
    int listener; /* -1 for a port that connects */
    ino_t inode;  /* of the listener: the program may close that descriptor, and its number be used again */
    _Atomic bool is_bound, suspends;
    struct Port *next;
} Port;

static Port default_port = {.listener = -1};
static pid_t owner; /* a forked child leaves the names alone */
static _Atomic uint32_t client_count;
static _Atomic uint32_t suspending_count; /* a futex */

/* ---- Clients ---- */

typedef struct {
    int socket;
    Port *port;
} Client;

static void *serve_client(void *argument)
{
    Client client = *(Client *)argument;
    free(argument);
    pthread_setname_np(pthread_self(), "clivm port");
    message_serve(client.socket, client.port);
    client_count--;
    return NULL;
}

static void hand_over(int socket, Port *port)
{
    Client *client = checked_malloc(sizeof *client);
    *client = (Client){socket, port};
    if (client_count++ < MAX_CLIENTS && thread_spawn(serve_client, client, 0))
        return;
    client_count--;
    free(client);
    close(socket);
}

/* ---- Ports that listen ---- */

static bool bind_port(const Port *port)
{
    return bind(port->listener, (const struct sockaddr *)&port->address, sizeof port->address) == 0;
}

/* The name is left over if an earlier process was killed, or if this one has called exec. */
static bool remove_dead_socket(const struct sockaddr_un *address)
{
    struct stat status;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_dead = lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
                   connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return is_dead && unlink(address->sun_path) == 0;
}

/* The name takes its mode from the socket, and is therefore never open to others. */
static bool start_listening(Port *port)
{
    struct stat status;
    port->listener = descriptor_above_streams(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (port->listener < 0)
        return false;
    port->is_bound =
        fchmod(port->listener, S_IRUSR | S_IWUSR) == 0 &&
        (bind_port(port) || (errno == EADDRINUSE && remove_dead_socket(&port->address) && bind_port(port)));
    if (port->is_bound && listen(port->listener, MAX_CLIENTS) == 0 && fstat(port->listener, &status) == 0) {
        port->inode = status.st_ino;
        return true;
    }
    close(port->listener);
    port->listener = -1;
    return false;
}

static bool is_owner(int socket)
{
    struct ucred peer;
    socklen_t size_bytes = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size_bytes) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

static bool still_has_listener(Port *port)
{
    struct stat status;
    if (fstat(port->listener, &status) != 0 || !S_ISSOCK(status.st_mode) || status.st_ino != port->inode)
        port->listener = -1;
    return port->listener >= 0;
}

static void accept_client(Port *port, const struct timespec *timeout, const sigset_t *signals)
{
    if (ppoll(&(struct pollfd){.fd = port->listener, .events = POLLIN}, 1, timeout, signals) <= 0 ||
        !still_has_listener(port))
        return;
    int socket = descriptor_above_streams(accept4(port->listener, NULL, NULL, SOCK_CLOEXEC));
    if (socket < 0) /* descriptors may have run out, with the client still waiting */
        poll(NULL, 0, FIRST_RETRY_MILLISECONDS);
    else if (is_owner(socket))
        hand_over(socket, port);
    else
        close(socket);
}

void port_listen(const struct timespec *timeout, const sigset_t *signals)
{
    accept_client(&default_port, timeout, signals);
}

static void *keep_listening(void *port)
{
    for (;;)
        accept_client(port, NULL, NULL);
    return NULL;
}

/* ---- Ports that connect ---- */

static Guid cookie;

static void make_cookie(void)
{
    cookie = guid_new();
}

Guid port_cookie(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_cookie);
    return cookie;
}

static bool advertise(int socket)
{
    SCOPED_TEXT(message);
    Guid own = port_cookie();
    put_bytes(&message, "ADVR_V1", sizeof "ADVR_V1");
    put_bytes(&message, &own, sizeof own);
    put_u64(&message, (uint64_t)getpid());
    put_u16(&message, 0);
    return socket_send_all(socket, message.data, message.length, NO_DEADLINE);
}

/* False if the tool closes the connection instead. */
static bool await_command(int socket)
{
    uint8_t first;
    return TEMP_FAILURE_RETRY(recv(socket, &first, sizeof first, MSG_PEEK)) > 0;
}

static void *keep_connecting(void *argument)
{
    Port *port = argument;
    for (int wait_milliseconds = FIRST_RETRY_MILLISECONDS;;) {
        int tool = descriptor_above_streams(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
        if (connect(tool, (const struct sockaddr *)&port->address, sizeof port->address) == 0 && advertise(tool) &&
            await_command(tool)) {
            hand_over(tool, port);
            wait_milliseconds = FIRST_RETRY_MILLISECONDS;
        } else {
            close(tool);
            poll(NULL, 0, wait_milliseconds);
            wait_milliseconds = MIN(wait_milliseconds * 5 / 4, LAST_RETRY_MILLISECONDS);
        }
    }
    return NULL;
}

/* ---- Suspending the start ---- */

static void suspend_for(Port *port)
{
    port->suspends = true;
    suspending_count++;
}

void port_resume(Port *port)
{
    if (atomic_exchange(&port->suspends, false) && --suspending_count == 0)
        os_futex_wake(&suspending_count, 1);
}

void port_await_resume(void)
{
    int64_t timeout_nanoseconds = SILENT_SUSPENSION_MILLISECONDS * INT64_C(1000000);
    for (uint32_t count; (count = suspending_count);) {
        if (os_futex_wait(&suspending_count, count, timeout_nanoseconds))
            continue;
        print_error("the program waits for a tool to resume it, as DOTNET_DiagnosticPorts or "
                    "DOTNET_DefaultDiagnosticPortSuspend asks; connect one, or unset the variable");
        timeout_nanoseconds = -1;
    }
}

/* ---- Opening and closing ---- */

/* PATH[,suspend|nosuspend][,connect|listen]. Of two tags of one kind, the first counts. */
static void open_configured_port(char *entry)
{
    const char *path = strsep(&entry, ","), *suspension = NULL, *direction = NULL;
    for (const char *tag; (tag = strsep(&entry, ","));) {
        if (!suspension && (!strcasecmp(tag, "suspend") || !strcasecmp(tag, "nosuspend")))
            suspension = tag;
        else if (!direction && (!strcasecmp(tag, "connect") || !strcasecmp(tag, "listen")))
            direction = tag;
    }
    if (!*path)
        return;
    bool listens = direction && !strcasecmp(direction, "listen");
    Port *port = PERMANENT_NEW(Port);
    *port = (Port){.listener = -1, .next = default_port.next};
    default_port.next = port;
    if (!suspension || !strcasecmp(suspension, "suspend"))
        suspend_for(port);
    if (!port_address(&port->address, "%s", path))
        errno = ENAMETOOLONG;
    else if ((!listens || start_listening(port)) && thread_spawn(listens ? keep_listening : keep_connecting, port, 0))
        return;
    print_error("%s: %s; give DOTNET_DiagnosticPorts another path", path, strerror(errno));
    port_resume(port);
}

void port_close(void)
{
    for (Port *port = &default_port; port && getpid() == owner; port = port->next)
        if (atomic_exchange(&port->is_bound, false))
            unlink(port->address.sun_path);
}

/* The class library may have replaced this handler, and call it only to pass the signal on. */
static void close_and_die(int number)
{
    KEEP_ERRNO;
    struct sigaction present;
    if (sigaction(number, NULL, &present) != 0 || present.sa_handler != close_and_die)
        return;
    port_close();
    signal(number, SIG_DFL);
    raise(number);
}

/* A container's first process gets no signal for which it has no handler, and that must stay so. */
static void close_before_dying(void)
{
    static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(numbers) && owner != 1; i++) {
        struct sigaction action = {.sa_handler = close_and_die, .sa_flags = SA_RESTART | SA_ONSTACK}, earlier;
        if (sigaction(numbers[i], &action, &earlier) == 0 && earlier.sa_handler != SIG_DFL)
            sigaction(numbers[i], &earlier, NULL);
    }
}

/* A process that has no folder to write in runs without the default port, and silently, as on `dotnet`. */
void port_open(void)
{
    KEEP_ERRNO;
    if (!runtime_variable_number("EnableDiagnostics", 1) || !runtime_variable_number("EnableDiagnostics_IPC", 1))
        return;
    owner = getpid();
    (void)atexit(port_close);
    close_before_dying();
    if (port_default_address(&default_port.address, os_temporary_folder(), owner, "/proc/self/stat") &&
        start_listening(&default_port) && runtime_variable_number("DefaultDiagnosticPortSuspend", 0))
        suspend_for(&default_port);

    const char *configured = runtime_variable("DiagnosticPorts");
    char *list = configured ? permanent_string(configured) : NULL;
    for (char *entry; (entry = strsep(&list, ";"));)
        open_configured_port(entry);
}
