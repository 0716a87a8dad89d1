#include "vm/engine/process.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "vm/base/base.h"

/* Shells and systemd keep the soft limit at 1,024 for the sake of select, which .NET does not need. */
static void raise_limit_on_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* malloc gives threads arenas of their own, up to eight for each processor, and reserves addresses for each. Under
 * `ulimit -v` they get a small share, so that the rest is left for stacks. */
static void limit_malloc_arenas(void)
{
    enum { ARENA_BYTES = POINTER_SIZE == 8 ? 64 << 20 : 1 << 20, SHARE = 32, MOST_ARENAS = 16 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && !getenv("MALLOC_ARENA_MAX"))
        mallopt(M_ARENA_MAX, (int)MIN(MAX(limit.rlim_cur / SHARE / ARENA_BYTES, 1), MOST_ARENAS));
}

void process_adapt_to_limits(void)
{
    raise_limit_on_open_files();
    limit_malloc_arenas();
}
