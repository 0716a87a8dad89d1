#include "vm/diag/trace/default_sources.h"

#include "vm/binder/host.h"
#include "vm/runtime/call.h"
#include "vm/types/known.h"

#define TRACING "System.Diagnostics.Tracing"

/* Trimming may replace a switch's getter with its value, which then stands in the configuration too. */
static bool is_switched_on(const char *getter_name, const char *property)
{
    Method *getter = method_find(CORELIB_TYPE(TRACING, "EventSource"), getter_name, 0);
    uintptr_t is_on;
    if (getter)
        return call_words(getter, &is_on, NULL) && (uint8_t)is_on;
    const char *value = host_property(property);
    return value && string_equals(value, "true");
}

void default_sources_make(void)
{
    if (!is_switched_on("get_IsSupported", "System.Diagnostics.Tracing.EventSource.IsSupported") ||
        !type_initialize(CORELIB_TYPE(TRACING, "NativeRuntimeEventSource")) ||
        !type_initialize(CORELIB_TYPE(TRACING, "RuntimeEventSource")) ||
        !is_switched_on("get_IsMeterSupported", "System.Diagnostics.Metrics.Meter.IsSupported"))
        return;
    call_words(CORELIB_METHOD(TRACING, "EventSourceInitHelper", "GetMetricsEventSource", 0), NULL, NULL);
}
