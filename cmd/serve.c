/* cmd/serve.c - --serve, the launcher.
 *
 * It loads nothing and runs no managed code, so it has one thread, no heap, and no state for programs to share. It
 * keeps a forked candidate waiting in accept at each of its sockets: one for any program, and one for each that it has
 * seen lately, which warms up for that program first. The candidate reads the request itself, so that a bad or slow one
 * costs the launcher nothing, and then hands over the connection and becomes the program. The launcher forwards signals
 * to it and reports its end. */
#include "cmd/launcher.h"
#include "cmd/modes.h"
#include "vm/base/instruction_sets.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/binder/host.h"
#include "vm/cache/warm.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/membarrier.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The next candidate is forked after a pause, to leave the processor to the program; or once that has ended, or a
 * client is waiting. */
enum { REFILL_MILLISECONDS = 200, RETRY_MILLISECONDS = 200, REQUEST_SECONDS = 10 };
enum { MAX_SOCKETS = 1 + 16, MAX_STEM_BYTES = 512 };

/* What a candidate tells the launcher, in this order. */
typedef struct {
    enum { NEWS_ACCEPTED, NEWS_STARTED /* with the connection */, NEWS_OPENED } kind;
    pid_t pid;
    uint32_t key;              /* of the program that it has opened */
    char stem[MAX_STEM_BYTES]; /* as in warm.h */
} News;

typedef struct {
    struct sockaddr_un address;
    int listener; /* -1 once the launcher has been told to stop */
    pid_t candidate;
    int64_t refill_nanoseconds, used_nanoseconds;
    News program; /* all zeros at the first socket */
} Socket;

typedef struct {
    pid_t pid;
    int connection; /* -1 once the client has gone */
} Program;

typedef struct {
    const char *path;
    Arena arena;
    Socket sockets[MAX_SOCKETS];
    uint32_t socket_count;
    int signals;
    int news[2]; /* candidates send on [1] */
    VECTOR(Program) programs;
} Launcher;

/* ---- The candidate ---- */

static int news_to_launcher = -1;

char **launcher_split_strings(const Request *request, char *strings)
{
    uint64_t count = (uint64_t)request->argument_count + request->variable_count;
    if (request->argument_count == 0 || count > request->string_bytes)
        return NULL;
    char **words = checked_calloc(count + 2, sizeof *words), *end = strings + request->string_bytes;
    for (uint32_t i = 0; i < count; i++) {
        words[i + (i >= request->argument_count)] = strings;
        strings = memchr(strings, '\0', (size_t)(end - strings));
        if (!strings++) {
            free(words);
            return NULL;
        }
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
    char *strings = checked_malloc(request.string_bytes);
    bool is_whole = recv(connection, strings, request.string_bytes, MSG_WAITALL) == (ssize_t)request.string_bytes;
    char **words = is_whole ? launcher_split_strings(&request, strings) : NULL;
    News report = {.kind = NEWS_STARTED, .pid = getpid()};
    int32_t started = REPLY_STARTED;
    if (!words || fchdir(files[0]) != 0 || !launcher_send(news, &report, sizeof report, &connection, 1) ||
        !launcher_send(connection, &started, sizeof started, NULL, 0))
        return false;
    take_on_files(&request, files);
    umask(request.umask);
    *argc = (int)request.argument_count;
    *argv = words;
    environ = words + request.argument_count + 1;
    return true;
}

/* It shares the program's thread-local variables, and therefore makes only calls that leave errno alone. */
static int await_end(void *data)
{
    long pause[] = {0, 2000000}; /* in which the client hears of it */
    long program = (long)data;
    syscall(SYS_setsid);
    if (syscall(SYS_close_range, 0, program - 1, 0) == 0 && syscall(SYS_close_range, program + 1, ~0U, 0) == 0 &&
        syscall(SYS_ppoll, &(struct pollfd){.fd = (int)program, .events = POLLIN}, 1, NULL, NULL, 0) == 1)
        syscall(SYS_ppoll, NULL, 0, pause, NULL, 0);
    return 0;
}

/* Freeing a process's memory takes the kernel a tenth of a short run. Another process shares this one's until after its
 * end, so that the client does not wait for that. */
static void keep_memory_past_exit(void)
{
    static _Alignas(16) uint8_t stack[16 << 10];
    long self = syscall(SYS_pidfd_open, getpid(), 0);
    if (self < 0)
        return;
    /* Once the memory is shared, the VM's registration for these would take a grace period of some 15 ms. */
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
    clone(await_end, stack + sizeof stack, CLONE_VM | CLONE_PARENT | SIGCHLD, (void *)self);
    close((int)self);
}

void launcher_report_program(const char *program)
{
    if (news_to_launcher < 0)
        return;
    const char *stem = warm_program_stem();
    News report = {.kind = NEWS_OPENED, .pid = getpid(), .key = launcher_program_key(program)};
    if (stem && strlen(stem) < sizeof report.stem) {
        memcpy(report.stem, stem, strlen(stem));
        launcher_send(news_to_launcher, &report, sizeof report, NULL, 0);
    }
    close(news_to_launcher);
    news_to_launcher = -1;
}

static void become_program(Launcher *launcher, const Socket *own, pid_t parent, int *argc, char ***argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_BAD_SETUP);
    setsid(); /* away from the launcher's terminal, and free to read the client's */
    close(launcher->signals);
    close(launcher->news[0]);
    for (uint32_t i = 0; i < launcher->programs.count; i++)
        close(launcher->programs.items[i].connection);
    for (const Socket *other = launcher->sockets; other < launcher->sockets + launcher->socket_count; other++)
        if (other != own)
            close(other->listener);
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    if (*own->program.stem && poll(&(struct pollfd){.fd = own->listener, .events = POLLIN}, 1, 0) == 0)
        warm_up(own->program.stem);
    keep_memory_past_exit();
    int connection = accept4(own->listener, NULL, NULL, SOCK_CLOEXEC);
    News report = {.kind = NEWS_ACCEPTED, .pid = getpid()};
    news_to_launcher = launcher->news[1];
    if (connection < 0 || !launcher_send(news_to_launcher, &report, sizeof report, NULL, 0) ||
        !take_request(connection, news_to_launcher, argc, argv))
        _exit(EXIT_BAD_SETUP);
    close(connection);
    close(own->listener);
}

/* ---- The launcher ---- */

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

/* Sets errno if it fails. */
static bool open_socket(Socket *opened)
{
    if (is_stale(&opened->address))
        unlink(opened->address.sun_path);
    opened->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(opened->listener, (const struct sockaddr *)&opened->address, sizeof opened->address) == 0 &&
        listen(opened->listener, SOMAXCONN) == 0)
        return true;
    int failure = errno;
    close(opened->listener);
    errno = failure;
    return false;
}

/* Shutting the socket down also ends the candidate's accept. */
static void close_socket(Socket *closed)
{
    if (closed->listener < 0)
        return;
    unlink(closed->address.sun_path);
    shutdown(closed->listener, SHUT_RDWR);
    close(closed->listener);
    closed->listener = -1;
}

/* When all sockets are taken, that of the program which has not run for longest is given up. */
static void note_program(Launcher *launcher, const News *program)
{
    Socket *end = launcher->sockets + launcher->socket_count, *chosen = launcher->sockets + 1, *oldest = chosen;
    for (; chosen < end && chosen->program.key != program->key; chosen++)
        oldest = chosen->used_nanoseconds < oldest->used_nanoseconds ? chosen : oldest;
    if (chosen == end) {
        Socket added = {.refill_nanoseconds = os_now_nanoseconds() + REFILL_MILLISECONDS * INT64_C(1000000)};
        if (launcher->sockets[0].listener < 0 ||
            !launcher_program_address(launcher->path, program->key, &added.address) || !open_socket(&added))
            return;
        if (launcher->socket_count == MAX_SOCKETS)
            close_socket(chosen = oldest);
        else
            launcher->socket_count++;
        *chosen = added;
    }
    chosen->program = *program;
    chosen->used_nanoseconds = os_now_nanoseconds();
}

static void replace_candidate(Launcher *launcher, pid_t pid, int64_t milliseconds)
{
    for (Socket *its = launcher->sockets; its < launcher->sockets + launcher->socket_count; its++) {
        if (its->candidate == pid) {
            its->candidate = 0;
            its->refill_nanoseconds = os_now_nanoseconds() + milliseconds * 1000000;
        }
    }
}

static void read_news(Launcher *launcher)
{
    News news;
    int files[MAX_ATTACHED];
    uint32_t file_count;
    while (launcher_receive(launcher->news[0], &news, sizeof news, files, &file_count)) {
        if (news.kind == NEWS_ACCEPTED)
            replace_candidate(launcher, news.pid, REFILL_MILLISECONDS);
        else if (news.kind == NEWS_OPENED)
            note_program(launcher, &news);
        else if (file_count > 0)
            VECTOR_PUSH(&launcher->arena, launcher->programs, (Program){news.pid, files[0]});
        else
            kill(news.pid, SIGKILL); /* its connection was dropped: the launcher has no descriptors left */
    }
}

static void reap(Launcher *launcher)
{
    int32_t status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        read_news(launcher); /* whatever it said, it has said by now */
        replace_candidate(launcher, pid, RETRY_MILLISECONDS);
        for (uint32_t i = 0; i < launcher->programs.count; i++) {
            Program *program = &launcher->programs.items[i];
            if (program->pid != pid)
                continue;
            send(program->connection, &status, sizeof status, MSG_NOSIGNAL | MSG_DONTWAIT);
            close(program->connection);
            *program = launcher->programs.items[--launcher->programs.count];
            for (uint32_t k = 0; k < launcher->socket_count; k++)
                launcher->sockets[k].refill_nanoseconds = 0;
            break;
        }
    }
}

/* The programs that run are left to finish. */
static void stop_listening(Launcher *launcher)
{
    for (uint32_t i = 0; i < launcher->socket_count; i++)
        close_socket(&launcher->sockets[i]);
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

static bool lacks_candidate(const Socket *its)
{
    return its->candidate == 0 && its->listener >= 0;
}

/* Waits for something to happen, and deals with it. Returns a socket for which it is time for a new candidate, or NULL.
 */
static Socket *handle_events(Launcher *launcher)
{
    enum { SIGNALS, NEWS, FIRST_SOCKET, FIRST_CLIENT = FIRST_SOCKET + MAX_SOCKETS };
    uint32_t client_count = launcher->programs.count;
    struct pollfd *sources = checked_calloc(FIRST_CLIENT + client_count, sizeof *sources);
    int64_t due = INT64_MAX;
    sources[SIGNALS] = (struct pollfd){.fd = launcher->signals, .events = POLLIN};
    sources[NEWS] = (struct pollfd){.fd = launcher->news[0], .events = POLLIN};
    for (uint32_t i = 0; i < MAX_SOCKETS; i++) {
        bool is_lacking = i < launcher->socket_count && lacks_candidate(&launcher->sockets[i]);
        sources[FIRST_SOCKET + i] =
            (struct pollfd){.fd = is_lacking ? launcher->sockets[i].listener : -1, .events = POLLIN};
        due = is_lacking ? MIN(due, launcher->sockets[i].refill_nanoseconds) : due;
    }
    for (uint32_t i = 0; i < client_count; i++)
        sources[FIRST_CLIENT + i] = (struct pollfd){.fd = launcher->programs.items[i].connection, .events = POLLIN};
    poll(sources, FIRST_CLIENT + client_count,
         due == INT64_MAX ? -1 : (int)((MAX(due - os_now_nanoseconds(), 0) + 999999) / 1000000));
    for (uint32_t i = 0; i < client_count; i++)
        if (sources[FIRST_CLIENT + i].revents)
            read_client(&launcher->programs.items[i]);
    read_news(launcher);
    read_signals(launcher);
    Socket *next = NULL;
    for (uint32_t i = 0; i < launcher->socket_count; i++)
        if (lacks_candidate(&launcher->sockets[i]) &&
            (sources[FIRST_SOCKET + i].revents || launcher->sockets[i].refill_nanoseconds <= os_now_nanoseconds()))
            next = &launcher->sockets[i];
    free(sources);
    return next;
}

static bool listen_at(const char *path, Socket *first)
{
    if (!launcher_address(path, &first->address))
        return false;
    umask(S_IXUSR | S_IRWXG | S_IRWXO);
    if (open_socket(first))
        return true;
    if (errno == EADDRINUSE)
        print_error("%s: is in use; stop the launcher that has it, or choose another path", path);
    else
        print_error("%s: %s; give --serve a path in a folder that can be written", path, strerror(errno));
    return false;
}

static bool has_work(const Launcher *launcher)
{
    bool has_candidate = false;
    for (uint32_t i = 0; i < launcher->socket_count; i++)
        has_candidate |= launcher->sockets[i].candidate != 0;
    return launcher->sockets[0].listener >= 0 || has_candidate || launcher->programs.count > 0;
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
    options_reset();
    instruction_sets_hidden(); /* so that a candidate can tell if its client hides others */

    sigset_t watched;
    sigemptyset(&watched);
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&watched, numbers[i]);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    Launcher launcher = {
        .path = socket_path, .socket_count = 1, .signals = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC)};
    if (launcher.signals < 0 || socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, launcher.news) != 0 ||
        fcntl(launcher.news[0], F_SETFL, O_NONBLOCK) != 0) {
        print_error("the launcher cannot start: %s; raise the limit on open files", strerror(errno));
        exit(EXIT_BAD_SETUP);
    }
    if (!listen_at(socket_path, &launcher.sockets[0]))
        exit(EXIT_BAD_SETUP);

    pid_t self = getpid();
    while (has_work(&launcher)) {
        Socket *due = handle_events(&launcher);
        if (!due)
            continue;
        pid_t child = fork();
        if (child == 0) {
            become_program(&launcher, due, self, argc, argv);
            return;
        }
        due->candidate = MAX(child, 0);
        if (child < 0)
            poll(NULL, 0, RETRY_MILLISECONDS);
    }
    exit(EXIT_SUCCESS);
}
