/* vm/runtime/processors.c - counts the processors that the process may use. */
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "gc/hooks.h"
#include "gc/limits.h"
#include "vm/base/cached.h"
#include "vm/runtime/processors.h"
#include "vm/runtime/thread.h"

enum { MAX_PROCESSORS = 0xFFFF };

static uint32_t count_processors(void)
{
    KEEP_ERRNO;
    const char *variable = getenv("DOTNET_PROCESSOR_COUNT");
    long wanted = variable ? strtol(variable, NULL, 10) : 0;
    if (wanted > 0 && wanted <= MAX_PROCESSORS)
        return (uint32_t)wanted;
    cpu_set_t allowed;
    long count =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    uint32_t quota = count > 1 ? limits_read().cpu_count : 1;
    return quota && (int64_t)quota < count ? quota : (uint32_t)MAX(count, 1);
}

uint32_t processor_count(void)
{
    return CACHED(uint32_t, count_processors());
}

uint32_t gc_hook_processor_count(void)
{
    return processor_count();
}
