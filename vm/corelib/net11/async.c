/* vm/corelib/net11/async.c - the import of runtime async. The rest is in the compiler: see docs/internals/async.md. */
#include "vm/corelib/qcall.h"
#include "vm/jit/import/async_plan.h"
#include "vm/runtime/trace.h"

/* An exception passes a suspended method without that being on any stack. */
static void add_await_to_trace(const AwaitPoint *point, ObjectOnStack exception)
{
    TraceBuilder trace;
    trace_begin(&trace, true);
    trace_add(&(Activation){.method = method_declared(point->resumed), .il_offset = point->il_offset}, &trace);
    trace_store(&trace, exception.slot, false);
    trace_end(&trace);
}

ICALLS_OF(11, async,
          {"AsyncHelpers_AddContinuationToExInternal", add_await_to_trace, "void (void*, ObjectHandleOnStack)", 0});
