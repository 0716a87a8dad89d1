#include "vm/runtime/trace.h"

#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/runtime/exception.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/il_source.h"
#include "vm/types/known.h"

enum { INTS_PER_ENTRY = sizeof(TraceEntry) / sizeof(int32_t) };

__thread bool trace_next_throw_is_foreign;

static Type *_Atomic trace_type;

static Object **trace_field(const Object *exception)
{
    return &OBJECT_FIELD(Object *, exception, CORELIB_FIELD("System", "Exception", "_stackTrace"));
}

/* Several threads may throw one exception at once. Each stores a whole trace, which never changes afterwards. */
Object *trace_of(const Object *exception)
{
    return LOAD_CONSUME(*trace_field(exception));
}

const TraceEntry *trace_entries(const Object *trace, uint32_t *count)
{
    if (trace && object_type(trace) != trace_type)
        trace = *(Object *const *)((const Array *)trace)->data;
    *count = trace ? ((const Array *)trace)->length / INTS_PER_ENTRY : 0;
    return trace ? (const TraceEntry *)((const Array *)trace)->data : NULL;
}

bool trace_is_open(const Object *exception)
{
    uint32_t count;
    const TraceEntry *entries = trace_entries(trace_of(exception), &count);
    return count && entries[count - 1].is_open;
}

void trace_begin(TraceBuilder *builder, bool keeps_earlier)
{
    builder->entries = builder->first_entries;
    builder->count = 0;
    builder->capacity = COUNT_OF(builder->first_entries);
    builder->keeps_earlier = keeps_earlier;
    builder->earlier_is_foreign = false;
}

void trace_end(TraceBuilder *builder)
{
    if (builder->entries != builder->first_entries)
        free(builder->entries);
}

void trace_add_entry(TraceBuilder *builder, TraceEntry entry)
{
    if (builder->count == builder->capacity) {
        builder->capacity *= 2;
        TraceEntry *entries = checked_malloc(builder->capacity * sizeof *entries);
        memcpy(entries, builder->entries, builder->count * sizeof *entries);
        trace_end(builder);
        builder->entries = entries;
    }
    builder->entries[builder->count++] = entry;
}

bool trace_add(const Activation *activation, void *builder)
{
    trace_add_entry(
        builder, (TraceEntry){.method = (uint32_t)(uintptr_t)activation->method, .il_offset = activation->il_offset});
    return true;
}

/* A stack trace is an array of 32-bit words. Its element type is one whose arrays the class library never makes, so
 * that a trace can be recognized by its type. */
static Type *prepare_trace_type(void)
{
    Error err;
    Type *type = type_vector_of(corelib_type("System.Reflection", "MetadataToken"), &err);
    if (!type || !type_prepare(type, &err))
        fatal("cannot load the type of stack traces: %s", err.message);
    trace_type = type;
    return type;
}

void trace_keep_zones(const Object *array)
{
    uint32_t count;
    const TraceEntry *entries = trace_entries(object_type(array) == trace_type ? array : NULL, &count);
    for (uint32_t i = 0; i < count; i++)
        zone_keep((const void *)(uintptr_t)entries[i].method);
}

static Method *method_at(const Object *trace, uint32_t index)
{
    uint32_t count;
    return (Method *)(uintptr_t)trace_entries(trace, &count)[index].method;
}

/* A DynamicMethod has a name only while its resolver lives. Where that is gone already, the trace keeps the zone. */
static Object *with_resolvers(Object *trace)
{
    ROOT(trace);
    uint32_t count, resolver_count = 0;
    trace_entries(trace, &count);
    for (uint32_t i = 0; i < count; i++)
        resolver_count += is_in_zone(method_at(trace, i)) && method_dynamic_resolver(method_at(trace, i));
    Error err;
    Type *type = resolver_count ? type_vector_of(known_type(KNOWN_OBJECT), &err) : NULL;
    Array *all = type && type_prepare(type, &err)
                     ? (Array *)gc_allocate(&current_thread->mutator, &type->shape, 1 + resolver_count, GC_ALLOC_NORMAL)
                     : NULL;
    Object **next = all ? (Object **)all->data : NULL;
    if (all)
        gc_store(next++, trace);
    for (uint32_t i = 0; i < count; i++) {
        Object *resolver = all ? method_dynamic_resolver(method_at(trace, i)) : NULL;
        if (resolver)
            gc_store(next++, resolver);
        else
            zone_expose(method_at(trace, i));
    }
    return all ? &all->header : trace;
}

void trace_store(TraceBuilder *builder, Object **exception, bool is_open)
{
    if (exception_is_shared(*exception) || (builder->keeps_earlier && !builder->count && !is_open))
        return;
    Object *earlier = builder->keeps_earlier ? trace_of(*exception) : NULL;
    ROOT(earlier);
    uint32_t earlier_count;
    trace_entries(earlier, &earlier_count);
    uint32_t count = earlier_count + builder->count;
    Array *trace =
        (Array *)gc_allocate(&current_thread->mutator, &(trace_type ? trace_type : prepare_trace_type())->shape,
                             count * INTS_PER_ENTRY, GC_ALLOC_NORMAL);
    if (!trace)
        return; /* the exception matters more than its trace */

    TraceEntry *entries = (TraceEntry *)trace->data;
    if (earlier_count) {
        memcpy(entries, trace_entries(earlier, &earlier_count), earlier_count * sizeof *entries);
        entries[earlier_count - 1].is_open = false;
        entries[earlier_count - 1].ends_foreign |= builder->earlier_is_foreign;
    }
    memcpy(entries + earlier_count, builder->entries, builder->count * sizeof *entries);
    if (count)
        entries[count - 1].is_open = is_open;
    Object *stored = with_resolvers(&trace->header);
    gc_store(trace_field(*exception), stored);
    builder->count = 0;
    builder->keeps_earlier = true;
    builder->earlier_is_foreign = false;
}
