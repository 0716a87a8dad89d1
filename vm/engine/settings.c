#include "vm/engine/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "gc/limits.h"
#include "vm/binder/host.h"
#include "vm/runtime/processors.h"

enum { USUAL_STACK_BYTES = 8 << 20, SMALLEST_DERIVED_LIMIT_BYTES = 20 << 20 };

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

#define GC_AMOUNT(name) read_gc_amount(VARIABLE("GC" name), "System.GC." name)

static bool read_gc_switch(const char *variable, const char *older_variable, const char *property, bool otherwise)
{
    uint64_t number;
    if (parse_number(read_variable(variable, older_variable), HEXADECIMAL, &number))
        return number != 0;
    const char *text = host_property(property);
    return text ? string_equals(text, "true") : otherwise;
}

/* The limits for the small, large and pinned heaps, which are one heap here, go before that for the whole. */
static uint64_t heap_limit_bytes(uint64_t memory_bytes)
{
    uint64_t size_bytes = GC_AMOUNT("HeapHardLimitSOH") + GC_AMOUNT("HeapHardLimitLOH") + GC_AMOUNT("HeapHardLimitPOH");
    uint64_t percent = GC_AMOUNT("HeapHardLimitSOHPercent") + GC_AMOUNT("HeapHardLimitLOHPercent") +
                       GC_AMOUNT("HeapHardLimitPOHPercent");
    if (!size_bytes && !percent) {
        size_bytes = GC_AMOUNT("HeapHardLimit");
        percent = GC_AMOUNT("HeapHardLimitPercent");
    }
    if (size_bytes)
        return size_bytes;
    if (!percent || percent >= 100)
        return memory_bytes ? MAX(memory_bytes / 4 * 3, SMALLEST_DERIVED_LIMIT_BYTES) : 0;
    return (memory_bytes ? memory_bytes : limits_memory_bytes(limits_read())) * percent / 100;
}

GcConfig settings_for_collector(void)
{
    GcConfig config = {
        .memory_bytes = GC_AMOUNT("TotalPhysicalMemory"),
        .server = read_gc_switch(VARIABLE("gcServer"), "System.GC.Server", false),
        .background = read_gc_switch(VARIABLE("gcConcurrent"), "System.GC.Concurrent", true),
    };
    uint64_t high_load_percent = read_gc_amount(VARIABLE("GCHighMemPercent"), "System.GC.HighMemoryPercent");
    config.high_load_percent = (uint32_t)MIN(high_load_percent, 99);
    config.heap_limit_bytes = heap_limit_bytes(config.memory_bytes);
    uint64_t heap_count = config.server ? GC_AMOUNT("HeapCount") : 0;
    config.worker_count = heap_count ? (uint32_t)MIN(heap_count, processor_count()) : 0;
    return config;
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
