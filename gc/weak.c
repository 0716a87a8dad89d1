#include "gc/weak.h"

#include "gc/finalizers.h"
#include "gc/handles.h"
#include "gc/unloading.h"

static void keep_all_dependents(const Tracer *tracer)
{
    while (handles_keep_dependents(tracer) || unloading_keep_zones(tracer))
        tracer->drain();
}

void weak_process(const Tracer *tracer)
{
    keep_all_dependents(tracer);
    handles_clear_dead(HANDLE_WEAK, tracer);
    if (finalizers_queue_dead(tracer)) {
        tracer->drain();
        keep_all_dependents(tracer);
    }
    handles_clear_dead(HANDLE_WEAK_TRACK_RESURRECTION, tracer);
    handles_clear_dead(HANDLE_DEPENDENT, tracer);
}
