/* vm/runtime/trace.h - an exception's stack trace.
 *
 * Its `_stackTrace` is an array of TraceEntry, innermost first; or, if there are DynamicMethods among them, an object[]
 * of that array and their resolvers. An array is never changed once it is stored, so that
 * ExceptionDispatchInfo can keep it, and threads that throw one exception at once do no harm. */
#pragma once

#include "vm/runtime/object.h"
#include "vm/runtime/stack.h"

typedef struct {
    uint32_t method; /* the address of a descriptor */
    uint32_t il_offset : 30;
    uint32_t ends_foreign : 1; /* the exception was thrown again from elsewhere after this */
    uint32_t is_open : 1;      /* it went on into C code, and the trace continues when that throws it again */
} TraceEntry;

/* Entries that are not yet in an array. `entries` points at `first_entries` until they outgrow it. */
typedef struct {
    TraceEntry *entries;
    uint32_t count, capacity;
    bool keeps_earlier, earlier_is_foreign;
    TraceEntry first_entries[64];
} TraceBuilder;

void trace_begin(TraceBuilder *builder, bool keeps_earlier);
void trace_add_entry(TraceBuilder *builder, TraceEntry entry);
/* For stack_walk, with the builder as `data`. */
bool trace_add(const Activation *activation, void *builder);
/* Moves the entries into the trace of `*exception`, which is a root. May collect. */
void trace_store(TraceBuilder *builder, Object **exception, bool is_open);
void trace_end(TraceBuilder *builder);

/* The entries of a `_stackTrace`, which may be NULL. */
const TraceEntry *trace_entries(const Object *trace, uint32_t *count);
Object *trace_of(const Object *exception);
bool trace_is_open(const Object *exception);

/* Set by Exception.PrepareForForeignExceptionRaise: the next throw adds to its exception's trace. */
extern __thread bool trace_next_throw_is_foreign;

/* How many exceptions have been thrown. */
extern _Atomic uint32_t exceptions_thrown;

/* If the array is a trace, keeps the zones of its methods. */
void trace_keep_zones(const Object *array);
