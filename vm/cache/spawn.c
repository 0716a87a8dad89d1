#include "vm/cache/spawn.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "vm/base/options.h"
#include "vm/base/path.h"
#include "vm/cache/cache.h"
#include "vm/image/units.h"

static Arena arena;
static const char *command;
static VECTOR(const char *) variables;

void cache_use_command(const char *path)
{
    command = path;
}

static bool starts_with(const char *text, const char *prefix)
{
    return *text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The filler must find its libraries, and see the same features in the processor. It gets nothing else. */
bool spawn_prepare(void)
{
    static const char *const prefixes[] = {"DOTNET_", "COMPlus_", "GLIBC_TUNABLES=", "LD_LIBRARY_PATH="};
    for (char **entry = environ; entry && *entry; entry++)
        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            if (starts_with(*entry, prefixes[i]))
                VECTOR_PUSH(&arena, variables, arena_string(&arena, *entry));
    return command;
}

typedef struct {
    int lock;
    posix_spawnattr_t attributes;
    char *arguments[4], *const *variables;
    pid_t filler;
} Launch;

/* The process between has descriptors, a folder and a session of its own, which the filler inherits. */
static int launch_and_exit(void *data)
{
    Launch *launch = data;
    if (dup2(launch->lock, FILLER_LOCK_DESCRIPTOR) < 0 || fcntl(FILLER_LOCK_DESCRIPTOR, F_SETFD, 0) != 0)
        return EXIT_FAILURE;
    closefrom(FILLER_LOCK_DESCRIPTOR + 1);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        close(stream);
        if (open("/dev/null", O_RDWR) != stream)
            return EXIT_FAILURE;
    }
    if (setsid() < 0 || chdir("/") != 0)
        return EXIT_FAILURE;
    return posix_spawn(&launch->filler, command, NULL, &launch->attributes, launch->arguments, launch->variables);
}

/* The process between shares this one's memory, so that it costs no copy. It raises no SIGCHLD, and a plain wait does
 * not see it. An exit does not wait for it, since the filler's exec takes longer than the rest of the exit. */
static void launch_orphan(Arena *memory, Launch *launch, bool is_running)
{
    enum { STACK_BYTES = 64 << 10, STACK_ALIGNMENT_BYTES = 16 };
    uintptr_t stack =
        align_up((uintptr_t)arena_alloc(memory, STACK_BYTES + STACK_ALIGNMENT_BYTES), STACK_ALIGNMENT_BYTES);
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    pid_t between =
        clone(launch_and_exit, (void *)(stack + STACK_BYTES), CLONE_VM | (is_running ? CLONE_VFORK : 0), launch);
    if (between > 0 && is_running)
        waitpid(between, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

/* They reset the signals, and hold nothing that would have to be destroyed. */
static bool prepare_attributes(posix_spawnattr_t *attributes)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    return !posix_spawnattr_init(attributes) && !posix_spawnattr_setsigmask(attributes, &none) &&
           !posix_spawnattr_setsigdefault(attributes, &all) &&
           !posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

static Launch *describe_launch(Arena *memory, const char *cache, int lock)
{
    char limit[sizeof "--cache-limit=18446744073709551615"];
    (void)snprintf(limit, sizeof limit, "--cache-limit=%" PRIu64, options.cache_limit_bytes);
    const char **environment = ARENA_ARRAY(memory, const char *, variables.count + 2);
    environment[0] = ARENA_JOIN(memory, "XDG_CACHE_HOME=", path_folder(memory, cache));
    for (uint32_t i = 0; i < variables.count; i++)
        environment[i + 1] = variables.items[i];
    Launch *launch = ARENA_NEW(memory, Launch);
    *launch = (Launch){.lock = lock,
                       .arguments = {"clivm", "--fill-cache=background", arena_string(memory, limit)},
                       .variables = (char *const *)environment};
    return launch;
}

void spawn_filler(const char *cache, bool is_running)
{
    SCOPED_ARENA(scratch);
    int lock = open(ARENA_JOIN(&scratch, units_folder(), FILLER_LOCK_NAME), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return;
    Arena *memory = is_running ? &scratch : &arena; /* which stays, for the process between */
    Launch *launch = describe_launch(memory, cache, lock);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0 && prepare_attributes(&launch->attributes))
        launch_orphan(memory, launch, is_running);
    close(lock);
    if (is_running && launch->filler > 0)
        waitpid(launch->filler, NULL, 0);
}
