#include "vm/runtime/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#include "gc/limits.h"
#include "vm/binder/host.h"

enum { USUAL_STACK_BYTES = 8 << 20 };

#define VARIABLE(name) "DOTNET_" name, "COMPlus_" name

static uint64_t read_number(const char *variable, const char *older_variable, const char *property, uint64_t otherwise)
{
    const char *text = getenv(variable) ? getenv(variable) : getenv(older_variable);
    if (text)
        return strtoull(text, NULL, 16);
    text = host_property(property);
    return !text ? otherwise : strcasecmp(text, "true") == 0 ? 1 : strtoull(text, NULL, 0);
}

uint64_t settings_heap_limit_bytes(void)
{
    uint64_t size_bytes = read_number(VARIABLE("GCHeapHardLimit"), "System.GC.HeapHardLimit", 0);
    if (size_bytes)
        return size_bytes;
    uint64_t percent = read_number(VARIABLE("GCHeapHardLimitPercent"), "System.GC.HeapHardLimitPercent", 0);
    return percent && percent < 100 ? limits_memory_bytes() / 100 * percent : 0;
}

bool settings_allow_concurrent_gc(void)
{
    return read_number(VARIABLE("gcConcurrent"), "System.GC.Concurrent", true);
}

size_t settings_stack_bytes(void)
{
    uint64_t size_bytes = read_number(VARIABLE("Thread_DefaultStackSize"), "System.Threading.DefaultStackSize", 0);
    if (size_bytes && size_bytes <= INT32_MAX)
        return (size_t)size_bytes;

    /* The C library's default follows `ulimit -s`, but is small where that is unlimited. */
    pthread_attr_t attributes;
    size_t default_bytes = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &default_bytes);
    pthread_attr_destroy(&attributes);
    return MAX(default_bytes, USUAL_STACK_BYTES);
}
