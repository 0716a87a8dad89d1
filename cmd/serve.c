/* cmd/serve.c - --serve, the launcher.
 *
 * It loads the class library and runs no managed code, so it has one thread, no heap, and no state for programs to
 * share. It keeps one forked candidate waiting in accept. The candidate reads the request itself, so that a bad or slow
 * one costs the launcher nothing, and then hands over the connection and becomes the program. The launcher forwards
 * signals to it and reports its end. */
#include "cmd/launcher.h"
#include "cmd/modes.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/binder/host.h"
#include "vm/engine/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The next candidate is forked after a pause, unless a client is waiting, to leave the processor to the program. */
enum { REFILL_MILLISECONDS = 20, RETRY_MILLISECONDS = 200, REQUEST_SECONDS = 10 };

typedef struct {
    pid_t pid;
    int connection; /* -1 once the client has gone */
} Program;

typedef struct {
    const char *path;
    Arena arena;
    int listener; /* -1 once it has been told to stop */
    int signals;
    int news[2]; /* a candidate sends its pid on [1] when it accepts, and again with the connection when it starts */
    pid_t candidate;
    int64_t refill_nanoseconds;
    VECTOR(Program) programs;
} Launcher;

/* ---- The candidate ---- */

char **launcher_split_strings(const Request *request, char *strings)
{
    uint64_t count = (uint64_t)request->argument_count + request->variable_count;
    if (request->argument_count == 0 || count > request->string_bytes)
        return NULL;
    char **words = permanent_alloc((count + 2) * sizeof *words), *end = strings + request->string_bytes;
    for (uint32_t i = 0; i < count; i++) {
        words[i + (i >= request->argument_count)] = strings;
        strings = memchr(strings, '\0', (size_t)(end - strings));
        if (!strings++)
            return NULL;
    }
    return words;
}

/* `files` are the working directory and the open streams. They lie above the streams, which the launcher keeps open. */
static void take_on_files(const Request *request, const int *files)
{
    close(*files++);
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        if (request->open_streams >> stream & 1) {
            dup2(*files, stream);
            close(*files++);
        } else {
            close(stream);
        }
    }
}

static bool take_request(int connection, int news, int *argc, char ***argv)
{
    Request request;
    int files[MAX_ATTACHED];
    uint32_t file_count;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = REQUEST_SECONDS},
               sizeof(struct timeval));
    if (!launcher_peer_is_owner(connection) ||
        !launcher_receive(connection, &request, sizeof request, files, &file_count) || request.magic != REQUEST_MAGIC ||
        request.string_bytes > MAX_STRING_BYTES || request.open_streams >> STREAM_COUNT ||
        file_count != 1u + (uint32_t)__builtin_popcount(request.open_streams))
        return false;
    char *strings = permanent_alloc(request.string_bytes);
    bool is_whole = recv(connection, strings, request.string_bytes, MSG_WAITALL) == (ssize_t)request.string_bytes;
    char **words = is_whole ? launcher_split_strings(&request, strings) : NULL;
    pid_t self = getpid();
    int32_t started = REPLY_STARTED;
    if (!words || fchdir(files[0]) != 0 || !launcher_send(news, &self, sizeof self, &connection, 1) ||
        !launcher_send(connection, &started, sizeof started, NULL, 0))
        return false;
    take_on_files(&request, files);
    umask(request.umask);
    *argc = (int)request.argument_count;
    *argv = words;
    environ = words + request.argument_count + 1;
    return true;
}

static void become_program(Launcher *launcher, pid_t parent, int *argc, char ***argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_BAD_SETUP);
    setsid(); /* away from the launcher's terminal, and free to read the client's */
    close(launcher->signals);
    close(launcher->news[0]);
    for (uint32_t i = 0; i < launcher->programs.count; i++)
        close(launcher->programs.items[i].connection);
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    int connection = accept4(launcher->listener, NULL, NULL, SOCK_CLOEXEC);
    pid_t self = getpid();
    if (connection < 0 || !launcher_send(launcher->news[1], &self, sizeof self, NULL, 0) ||
        !take_request(connection, launcher->news[1], argc, argv))
        _exit(EXIT_BAD_SETUP);
    close(connection);
    close(launcher->listener);
    close(launcher->news[1]);
}

/* ---- The launcher ---- */

static void refill_after(Launcher *launcher, int64_t milliseconds)
{
    launcher->candidate = 0;
    launcher->refill_nanoseconds = os_now_nanoseconds() + milliseconds * 1000000;
}

static void read_news(Launcher *launcher)
{
    pid_t pid;
    int files[MAX_ATTACHED];
    uint32_t file_count;
    while (launcher_receive(launcher->news[0], &pid, sizeof pid, files, &file_count)) {
        if (file_count > 0)
            VECTOR_PUSH(&launcher->arena, launcher->programs, (Program){pid, files[0]});
        else if (pid == launcher->candidate)
            refill_after(launcher, REFILL_MILLISECONDS);
        else
            kill(pid, SIGKILL); /* its connection was dropped: the launcher has no descriptors left */
    }
}

static void reap(Launcher *launcher)
{
    int32_t status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        read_news(launcher); /* whatever it said, it has said by now */
        if (pid == launcher->candidate)
            refill_after(launcher, RETRY_MILLISECONDS);
        for (uint32_t i = 0; i < launcher->programs.count; i++) {
            Program *program = &launcher->programs.items[i];
            if (program->pid != pid)
                continue;
            send(program->connection, &status, sizeof status, MSG_NOSIGNAL | MSG_DONTWAIT);
            close(program->connection);
            *program = launcher->programs.items[--launcher->programs.count];
            launcher->refill_nanoseconds = 0;
            break;
        }
    }
}

/* Shutting the socket down also ends the candidate's accept. The programs that run are left to finish. */
static void stop_listening(Launcher *launcher)
{
    if (launcher->listener < 0)
        return;
    unlink(launcher->path);
    shutdown(launcher->listener, SHUT_RDWR);
    close(launcher->listener);
    launcher->listener = -1;
}

static void read_signals(Launcher *launcher)
{
    struct signalfd_siginfo info;
    while (read(launcher->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            reap(launcher);
        else
            stop_listening(launcher);
    }
}

static void read_client(Program *program)
{
    uint8_t message;
    ssize_t received = recv(program->connection, &message, sizeof message, MSG_DONTWAIT);
    if (received > 0) {
        kill(message & SIGNAL_TO_GROUP ? -program->pid : program->pid, message & ~SIGNAL_TO_GROUP);
    } else if (received == 0 || errno != EAGAIN) {
        kill(program->pid, SIGKILL);
        close(program->connection);
        program->connection = -1;
    }
}

/* Waits for something to happen, and deals with it. Returns whether it is time for a new candidate. */
static bool handle_events(Launcher *launcher)
{
    enum { SIGNALS, NEWS, LISTENER, FIRST_CLIENT };
    bool lacks_candidate = launcher->candidate == 0 && launcher->listener >= 0;
    uint32_t client_count = launcher->programs.count;
    struct pollfd *sources = checked_calloc(FIRST_CLIENT + client_count, sizeof *sources);
    sources[SIGNALS].fd = launcher->signals;
    sources[NEWS].fd = launcher->news[0];
    sources[LISTENER].fd = lacks_candidate ? launcher->listener : -1;
    for (uint32_t i = 0; i < FIRST_CLIENT + client_count; i++) {
        sources[i].fd = i < FIRST_CLIENT ? sources[i].fd : launcher->programs.items[i - FIRST_CLIENT].connection;
        sources[i].events = POLLIN;
    }
    int64_t milliseconds = MAX(launcher->refill_nanoseconds - os_now_nanoseconds(), 0) / 1000000;
    int ready = poll(sources, FIRST_CLIENT + client_count, lacks_candidate ? (int)milliseconds : -1);
    bool is_due = lacks_candidate && (ready == 0 || sources[LISTENER].revents);
    for (uint32_t i = 0; i < client_count; i++)
        if (sources[FIRST_CLIENT + i].revents)
            read_client(&launcher->programs.items[i]);
    free(sources);
    read_news(launcher);
    read_signals(launcher);
    return is_due && launcher->listener >= 0;
}

/* Whether the path is a socket that a killed launcher left behind. */
static bool is_stale(const struct sockaddr_un *address)
{
    struct stat status;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool stale = lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
                 connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return stale;
}

static int listen_at(const char *path)
{
    struct sockaddr_un address;
    if (!launcher_address(path, &address))
        return -1;
    if (is_stale(&address))
        unlink(path);
    umask(S_IXUSR | S_IRWXG | S_IRWXO);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    if (errno == EADDRINUSE)
        print_error("%s: is in use; stop the launcher that has it, or choose another path", path);
    else
        print_error("%s: %s; give --serve a path in a folder that can be written", path, strerror(errno));
    return -1;
}

/* So that nothing else gets a standard stream's number, and programs inherit nothing of the launcher's. */
static void tidy_descriptors(void)
{
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", O_RDWR);
    closefrom(STREAM_COUNT);
}

void launcher_serve(const char *socket_path, int *argc, char ***argv)
{
    tidy_descriptors();
    const char *class_library = options.class_library;
    options_reset();
    options.class_library = class_library;
    int32_t status = host_open_library();
    if (status != 0)
        exit(status);
    preload_library();

    sigset_t watched;
    sigemptyset(&watched);
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&watched, numbers[i]);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    Launcher launcher = {.path = socket_path, .signals = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC)};
    if (launcher.signals < 0 || socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, launcher.news) != 0 ||
        fcntl(launcher.news[0], F_SETFL, O_NONBLOCK) != 0) {
        print_error("the launcher cannot start: %s; raise the limit on open files", strerror(errno));
        exit(EXIT_BAD_SETUP);
    }
    launcher.listener = listen_at(socket_path);
    if (launcher.listener < 0)
        exit(EXIT_BAD_SETUP);

    pid_t self = getpid();
    while (launcher.listener >= 0 || launcher.candidate != 0 || launcher.programs.count > 0) {
        if (!handle_events(&launcher))
            continue;
        pid_t child = fork();
        if (child == 0) {
            become_program(&launcher, self, argc, argv);
            return;
        }
        launcher.candidate = MAX(child, 0);
        if (child < 0)
            poll(NULL, 0, RETRY_MILLISECONDS);
    }
    exit(EXIT_SUCCESS);
}
