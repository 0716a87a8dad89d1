/* cmd/connect.c - --connect, the launcher's client, and the socket calls that both sides use. */
#include "cmd/launcher.h"
#include "cmd/modes.h"
#include "vm/base/path.h"
#include "vm/base/table.h"
#include "vm/base/text.h"
#include "vm/binder/host.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool launcher_address(const char *path, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path) {
        print_error("%s: is too long for a socket; choose a path of under %zu bytes", path, sizeof address->sun_path);
        return false;
    }
    memcpy(address->sun_path, path, strlen(path) + 1);
    return true;
}

uint32_t launcher_program_key(const char *program)
{
    SCOPED_ARENA(arena);
    return hash_string(path_absolute(&arena, program));
}

bool launcher_program_address(const char *path, uint32_t key, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return (size_t)snprintf(address->sun_path, sizeof address->sun_path, "%s.%08x", path, key) <
           sizeof address->sun_path;
}

bool launcher_peer_is_owner(int connection)
{
    struct ucred peer;
    socklen_t size_bytes = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size_bytes) == 0 && peer.uid == geteuid();
}

typedef union {
    struct cmsghdr header;
    uint8_t space[CMSG_SPACE(MAX_ATTACHED * sizeof(int))];
} Attachment;

bool launcher_send(int socket, const void *data, size_t size_bytes, const int *files, uint32_t file_count)
{
    Attachment attachment = {.space = {0}};
    struct iovec part = {(void *)data, size_bytes};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (file_count > 0) {
        attachment.header.cmsg_len = CMSG_LEN(file_count * sizeof(int));
        attachment.header.cmsg_level = SOL_SOCKET;
        attachment.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&attachment.header), files, file_count * sizeof(int));
        message.msg_control = &attachment;
        message.msg_controllen = CMSG_SPACE(file_count * sizeof(int));
    }
    while (part.iov_len > 0) {
        ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        if (sent > 0) {
            part = (struct iovec){(uint8_t *)part.iov_base + sent, part.iov_len - (size_t)sent};
            message.msg_controllen = 0;
        }
    }
    return true;
}

bool launcher_receive(int socket, void *data, size_t size_bytes, int files[MAX_ATTACHED], uint32_t *file_count)
{
    Attachment attachment;
    struct iovec part = {data, size_bytes};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &attachment, .msg_controllen = sizeof attachment};
    ssize_t received = recvmsg(socket, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = received > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    bool has_files = header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS;
    *file_count = has_files ? (uint32_t)((header->cmsg_len - CMSG_LEN(0)) / sizeof(int)) : 0;
    if (has_files)
        memcpy(files, CMSG_DATA(header), *file_count * sizeof(int));
    return received == (ssize_t)size_bytes;
}

static bool send_request(int connection, uint32_t open_streams, int argc, char **argv)
{
    Request request = {.magic = REQUEST_MAGIC, .umask = umask(0), .open_streams = open_streams};
    umask(request.umask);
    Text strings = {0};
    for (; request.argument_count < (uint32_t)argc; request.argument_count++)
        text_add_bytes(&strings, argv[request.argument_count], strlen(argv[request.argument_count]) + 1);
    for (char **variable = environ; *variable; variable++, request.variable_count++)
        text_add_bytes(&strings, *variable, strlen(*variable) + 1);
    request.string_bytes = (uint32_t)strings.length;

    int files[MAX_ATTACHED] = {open(".", O_PATH | O_CLOEXEC)};
    uint32_t file_count = 1;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (open_streams >> stream & 1)
            files[file_count++] = stream;
    bool ok = launcher_send(connection, &request, sizeof request, files, file_count) &&
              launcher_send(connection, strings.data, strings.length, NULL, 0);
    close(files[0]);
    text_free(&strings);
    return ok;
}

static bool receive_reply(int connection, int32_t *reply)
{
    return recv(connection, reply, sizeof *reply, MSG_WAITALL) == sizeof *reply;
}

/* The reply is sent before the program runs. So a signal that comes with it stays blocked, to be forwarded; an earlier
 * one is the client's own, and can end a wait for a launcher that does not answer. */
static bool await_start(int connection, int signals, const sigset_t *usual_mask)
{
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN}, {.fd = connection, .events = POLLIN}};
    while (poll(sources, COUNT_OF(sources), -1) < 0 || !sources[1].revents) {
        sigset_t blocked;
        sigprocmask(SIG_SETMASK, usual_mask, &blocked);
        sigprocmask(SIG_SETMASK, &blocked, NULL);
    }
    int32_t reply;
    return receive_reply(connection, &reply) && reply == REPLY_STARTED;
}

/* The program is in a session of its own, where SIGTSTP stops nothing. */
static void forward_signal(int signals, int connection)
{
    struct signalfd_siginfo info;
    struct sigaction disposition;
    if (read(signals, &info, sizeof info) != sizeof info || sigaction((int)info.ssi_signo, NULL, &disposition) != 0 ||
        disposition.sa_handler == SIG_IGN) /* as under nohup */
        return;
    bool stops = info.ssi_signo == SIGTSTP;
    bool reaches_group = info.ssi_code == SI_KERNEL || stops || info.ssi_signo == SIGCONT;
    uint8_t message = (uint8_t)((stops ? SIGSTOP : info.ssi_signo) | (reaches_group ? SIGNAL_TO_GROUP : 0));
    launcher_send(connection, &message, sizeof message, NULL, 0);
    if (stops)
        (void)raise(SIGSTOP);
}

static _Noreturn void exit_like(int32_t wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        /* The program has left its own core file, if any was wanted. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        sigset_t fatal_signal;
        sigemptyset(&fatal_signal);
        sigaddset(&fatal_signal, WTERMSIG(wait_status));
        (void)signal(WTERMSIG(wait_status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &fatal_signal, NULL);
        (void)raise(WTERMSIG(wait_status));
    }
    _exit(WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
}

static _Noreturn void await_program(const char *socket_path, int connection, int signals, uint32_t open_streams)
{
    /* Whoever reads the program's output sees its end when the program closes it. */
    for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++)
        if (open_streams >> stream & 1)
            close(stream);
    struct pollfd sources[] = {{.fd = connection, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    while (poll(sources, COUNT_OF(sources), -1) < 0 || !sources[0].revents)
        if (sources[1].revents)
            forward_signal(signals, connection);
    int32_t wait_status;
    if (receive_reply(connection, &wait_status))
        exit_like(wait_status);
    print_error("%s: the launcher was killed, and the program with it; start both again", socket_path);
    _exit(EXIT_BAD_SETUP);
}

/* Returns only if the launcher does not start the program. */
static void run_through(const char *socket_path, int connection, uint32_t open_streams, int argc, char **argv)
{
    sigset_t all, usual_mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual_mask);
    int signals = signalfd(-1, &all, SFD_CLOEXEC);
    if (send_request(connection, open_streams, argc, argv) && await_start(connection, signals, &usual_mask))
        await_program(socket_path, connection, signals, open_streams);
    close(signals);
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
}

void launcher_connect(const char *socket_path, const char *program, int argc, char **argv)
{
    struct sockaddr_un address, prepared;
    if (!launcher_address(socket_path, &address))
        exit(EXIT_BAD_SETUP);
    uint32_t open_streams = 0;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        open_streams |= (uint32_t)(fcntl(stream, F_GETFD) >= 0) << stream;

    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (launcher_program_address(socket_path, launcher_program_key(program), &prepared) &&
        connect(connection, (const struct sockaddr *)&prepared, sizeof prepared) == 0 &&
        launcher_peer_is_owner(connection))
        run_through(socket_path, connection, open_streams, argc, argv);
    close(connection);

    connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const char *fault = "it refused the request";
    if (connect(connection, (const struct sockaddr *)&address, sizeof address) != 0)
        fault = strerror(errno);
    else if (!launcher_peer_is_owner(connection))
        fault = "it belongs to another user";
    else
        run_through(socket_path, connection, open_streams, argc, argv);
    close(connection);
    print_error("%s: no launcher to use (%s); running the program without one", socket_path, fault);
}
