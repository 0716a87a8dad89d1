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
#include "vm/base/os.h"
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
    char *const *arguments, *const *variables;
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
 * not see it. */
static void launch_orphan(Launch *launch)
{
    enum { STACK_BYTES = 64 << 10 };
    uint8_t *stack = os_map_zeroed(STACK_BYTES);
    if (!stack)
        return;
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    pid_t between = clone(launch_and_exit, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, launch);
    if (between > 0)
        waitpid(between, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    os_unmap(stack, STACK_BYTES);
}

static bool reset_signals(posix_spawnattr_t *attributes)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    return !posix_spawnattr_setsigmask(attributes, &none) && !posix_spawnattr_setsigdefault(attributes, &all) &&
           !posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

void spawn_filler(const char *cache, bool may_wait)
{
    SCOPED_ARENA(scratch);
    int lock = open(ARENA_JOIN(&scratch, units_folder(), FILLER_LOCK_NAME), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return;
    char limit[sizeof "--cache-limit=18446744073709551615"];
    (void)snprintf(limit, sizeof limit, "--cache-limit=%" PRIu64, options.cache_limit_bytes);
    const char *arguments[] = {"clivm", "--fill-cache=background", limit, NULL};
    const char **environment = ARENA_ARRAY(&scratch, const char *, variables.count + 2);
    environment[0] = ARENA_JOIN(&scratch, "XDG_CACHE_HOME=", path_folder(&scratch, cache));
    for (uint32_t i = 0; i < variables.count; i++)
        environment[i + 1] = variables.items[i];

    Launch launch = {.lock = lock, .arguments = (char *const *)arguments, .variables = (char *const *)environment};
    posix_spawnattr_init(&launch.attributes);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0 && reset_signals(&launch.attributes))
        launch_orphan(&launch);
    posix_spawnattr_destroy(&launch.attributes);
    close(lock);
    if (may_wait && launch.filler > 0)
        waitpid(launch.filler, NULL, 0);
}
