#include "vm/runtime/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "gc/limits.h"
#include "vm/binder/host.h"

enum { USUAL_STACK_BYTES = 8 << 20 };

#define VARIABLE(name) "DOTNET_" name, "COMPlus_" name

enum { HEXADECIMAL = 16, BASE_BY_PREFIX = 0 };

/* A variable that is empty counts as unset. */
static const char *read_variable(const char *name, const char *older_name)
{
    const char *text = getenv(name);
    text = text && *text ? text : getenv(older_name);
    return text && *text ? text : NULL;
}

/* False unless `text`, which may be NULL, begins with a number that fits. What follows the number is ignored. */
static bool parse_number(const char *text, int base, uint64_t *number)
{
    if (!text)
        return false;
    int saved_errno = errno;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, base);
    bool is_number = end != text && errno == 0;
    errno = saved_errno;
    return is_number;
}

/* One of the collector's amounts, or 0. For these alone, `dotnet` lets a variable that holds no number hide the
 * property. */
static uint64_t read_gc_amount(const char *variable, const char *older_variable, const char *property)
{
    const char *text = read_variable(variable, older_variable);
    uint64_t number;
    return parse_number(text ? text : host_property(property), text ? HEXADECIMAL : BASE_BY_PREFIX, &number) ? number
                                                                                                             : 0;
}

uint64_t settings_heap_limit_bytes(void)
{
    uint64_t size_bytes = read_gc_amount(VARIABLE("GCHeapHardLimit"), "System.GC.HeapHardLimit");
    if (size_bytes)
        return size_bytes;
    uint64_t percent = read_gc_amount(VARIABLE("GCHeapHardLimitPercent"), "System.GC.HeapHardLimitPercent");
    return percent && percent < 100 ? limits_memory_bytes() / 100 * percent : 0;
}

bool settings_allow_concurrent_gc(void)
{
    uint64_t number;
    if (parse_number(read_variable(VARIABLE("gcConcurrent")), HEXADECIMAL, &number))
        return number != 0;
    const char *property = host_property("System.GC.Concurrent");
    return !property || string_equals(property, "true");
}

size_t settings_stack_bytes(void)
{
    uint64_t size_bytes;
    if (!parse_number(read_variable(VARIABLE("Thread_DefaultStackSize")), HEXADECIMAL, &size_bytes) &&
        !parse_number(host_property("System.Threading.DefaultStackSize"), BASE_BY_PREFIX, &size_bytes))
        size_bytes = 0;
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
