/* vm/diag/port/client.c - the tool's end of the port: finds a process's socket, and sends it a command.
 *
 * The process may have another TMPDIR than the tool, or a /tmp and an id of its own, as in a container or under
 * systemd's PrivateTmp. /proc tells all three. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "vm/base/path.h"
#include "vm/diag/port/message.h"
#include "vm/runtime/thread_record.h"

enum { REPLY_MILLISECONDS = 600 * 1000 };

static const char *proc_path(Arena *arena, pid_t process, const char *name)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/", (int)process);
    return ARENA_JOIN(arena, folder, name);
}

/* What follows `key` in the first entry of a file that begins with it; or NULL. */
static const char *find_entry(Arena *arena, const char *path, char separator, const char *key)
{
    FILE *file = fopen(path, "re");
    char *entry = NULL;
    const char *found = NULL;
    for (size_t capacity = 0; file && !found && getdelim(&entry, &capacity, separator, file) > 0;)
        if (strncmp(entry, key, strlen(key)) == 0)
            found = arena_string(arena, entry + strlen(key));
    free(entry);
    if (file)
        (void)fclose(file);
    return found;
}

static pid_t id_in_own_namespace(Arena *arena, pid_t process)
{
    const char *ids = find_entry(arena, proc_path(arena, process, "status"), '\n', "NSpid:");
    return ids && strrchr(ids, '\t') ? (pid_t)strtol(strrchr(ids, '\t'), NULL, 10) : process;
}

/* The folder is named through a descriptor, since its path may be too long for a socket's address. Whoever can write
 * there could have made the socket, so the peer must be the process itself. */
static int connect_in(Arena *arena, const char *folder_path, pid_t process)
{
    int folder = open(folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int port = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char short_path[32];
    snprintf(short_path, sizeof short_path, "/proc/self/fd/%d", folder);
    struct sockaddr_un address;
    struct ucred peer;
    socklen_t size_bytes = sizeof peer;
    bool is_connected = folder >= 0 &&
                        port_default_address(&address, short_path, id_in_own_namespace(arena, process),
                                             proc_path(arena, process, "stat")) &&
                        connect(port, (const struct sockaddr *)&address, sizeof address) == 0 &&
                        getsockopt(port, SOL_SOCKET, SO_PEERCRED, &peer, &size_bytes) == 0;
    int failure = is_connected ? ECONNREFUSED : errno;
    close(folder);
    if (is_connected && peer.pid == process)
        return port;
    close(port);
    errno = failure;
    return -1;
}

static int connect_to(pid_t process, Error *err)
{
    SCOPED_ARENA(arena);
    const char *own = find_entry(&arena, proc_path(&arena, process, "environ"), '\0', "TMPDIR=");
    own = own && *own ? own : "/tmp";
    const char *folders[] = {ARENA_JOIN(&arena, proc_path(&arena, process, *own == '/' ? "root" : "cwd/"), own),
                             os_temporary_folder(), "/tmp"};
    bool is_denied = false;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int port = connect_in(&arena, folders[i], process);
        if (port >= 0)
            return port;
        is_denied |= errno == EACCES;
    }
    if (kill(process, 0) != 0 && errno == ESRCH)
        error_set(err, ERR_ARGUMENT, "there is no process %d; give the id of one that runs", (int)process);
    else if (is_denied)
        error_set(err, ERR_ARGUMENT, "process %d is another user's; ask as that user, or as root", (int)process);
    else
        error_set(err, ERR_ARGUMENT,
                  "process %d has no diagnostic port; it must run on clivm, with a TMPDIR that it can write and "
                  "without DOTNET_EnableDiagnostics=0",
                  (int)process);
    return -1;
}

static void explain_refusal(pid_t process, Reader *payload, Arena *arena, Error *err)
{
    uint32_t hresult = read_u32(payload);
    const char *reason = read_counted_utf16(payload, arena);
    if (*reason)
        error_set(err, ERR_INVALID_OPERATION, "process %d: %s", (int)process, reason);
    else if (hresult == PORT_UNKNOWN_COMMAND)
        error_set(err, ERR_NOT_SUPPORTED, "process %d does not know the request; it must run on this version of clivm",
                  (int)process);
    else
        error_set(err, ERR_INVALID_OPERATION, "process %d refused the request with 0x%08X", (int)process, hresult);
}

int port_ask(pid_t process, PortCode code, const void *payload, size_t size_bytes, Text *reply, Error *err)
{
    int port = connect_to(process, err);
    if (port < 0)
        return -1;
    SCOPED_ARENA(arena);
    Reader answer;
    Deadline deadline = deadline_after(REPLY_MILLISECONDS);
    if (!message_send(port, code, payload, size_bytes, deadline) ||
        message_receive(port, &code, &answer, &arena, deadline) != 0) {
        error_set(err, ERR_INVALID_OPERATION, "process %d did not answer; it may have ended", (int)process);
    } else if (code != REPLY_OK) {
        explain_refusal(process, &answer, &arena, err);
    } else {
        put_bytes(reply, answer.next, reader_left(&answer));
        return port;
    }
    close(port);
    return -1;
}
