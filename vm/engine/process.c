#include "vm/engine/process.h"

#include <sys/resource.h>

#include "vm/base/libc.h"

/* Shells and systemd keep the soft limit at 1,024 for the sake of select, which .NET does not need. */
static void raise_limit_on_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Under `ulimit -v`, malloc's reservations get a small share, so that the rest is left for stacks. */
static void limit_malloc_arenas(void)
{
    enum { SHARE = 32 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        libc_limit_reservations(limit.rlim_cur / SHARE);
}

void process_adapt_to_limits(void)
{
    raise_limit_on_open_files();
    limit_malloc_arenas();
}
