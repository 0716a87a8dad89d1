#include "vm/tier/reclaim.h"

#include "gc/hooks.h"
#include "vm/base/events.h"
#include "vm/base/memo.h"
#include "vm/base/options.h"
#include "vm/binder/unload.h"
#include "vm/runtime/frame.h"
#include "vm/runtime/trace.h"
#include "vm/runtime/world.h"
#include "vm/tier/publish.h"
#include "vm/tier/tiering.h"

enum { METHOD_COST_BYTES = 2048, METHODS_PER_BATCH = 64 };

/* ---- What keeps a zone ---- */

/* A slot in a zone is a thread static, and is seen if that zone is kept. */
static void keep_root(UNUSED RootVisitor *visitor, void **slot, UNUSED RootKind kind)
{
    if (!is_in_zone(slot))
        zone_keep(*slot);
}

static void keep_methods_in_use(void)
{
    tiering_keep_zones();
    for (const Underway *underway = publish_lock(); underway; underway = underway->next)
        zone_keep(underway->method);
    publish_unlock();
    Frame frame;
    for (Thread *thread = world_threads(); thread; thread = thread->next)
        for (Transition *transition = thread->transition; transition; transition = transition->previous)
            for (bool more = frame_first(&frame, transition); more; more = frame_next(&frame))
                zone_keep(frame_method(&frame));
}

static _Atomic uint32_t postponements;

void reclaim_postpone(void)
{
    postponements++;
}

void reclaim_resume(void)
{
    postponements--;
}

static bool begin_tracing(bool sees_heap)
{
    /* A debugger and a profiler remember methods. */
    if (options_are_debugging() || options.profile || postponements || !zones_begin_tracing(sees_heap))
        return false;
    for (Thread *thread = world_threads(); thread; thread = thread->next)
        gc_hook_visit_thread(&thread->mutator, &(RootVisitor){keep_root});
    keep_methods_in_use();
    return true;
}

bool gc_hook_begin_unloading(void)
{
    return begin_tracing(true);
}

/* Keeps the zones that an object points into other than by references. The class library holds handles of types,
 * methods, fields and modules in native integers, and a delegate holds its target in one. Every word of an instance is
 * therefore treated as a possible handle; of arrays, only IntPtr[] and stack traces are read. */
void gc_hook_keep_zones_of(const Object *object)
{
    const Type *type = object_type(object);
    const void *const *words = (const void *const *)(object + 1);
    size_t count = (gc_fixed_bytes(&type->shape) - sizeof *object) / POINTER_SIZE;
    if (type->shape.flags & SHAPE_HAS_COMPONENTS) {
        words = array_data((Array *)object);
        count = type->element && type->element->element_type == ELEMENT_TYPE_I ? ((const Array *)object)->length : 0;
        trace_keep_zones(object);
    }
    for (size_t i = 0; i < count; i++)
        zone_keep(words[i]);
}

/* ---- Freeing ---- */

static bool keep_or_withdraw(const Code *code, UNUSED void *data)
{
    bool is_condemned = zone_is_condemned(code->method);
    if (is_condemned)
        publish_withdraw(code);
    return !is_condemned;
}

void gc_hook_finish_unloading(void)
{
    publish_lock();
    publish_sweep(keep_or_withdraw, NULL);
    publish_unlock();
    types_forget_condemned();
    memos_forget_condemned();
    RAISE(zones_unloading);
    for (Thread *thread = world_threads(); thread; thread = thread->next)
        thread_forget_condemned(thread);
    zones_end_tracing();
}

void reclaim_dynamic_method(const Method *method)
{
    static _Atomic uint32_t waiting_count;
    if (zone_is_exposed(method)) {
        unload_retire(method, METHOD_COST_BYTES);
        return;
    }
    zone_retire(method);
    /* Freeing a batch visits every zone and all code, so the batches grow with the number of zones. */
    if (++waiting_count < MAX(METHODS_PER_BATCH, zones_count() / 8))
        return;
    waiting_count = 0;
    world_stop();
    if (begin_tracing(false) && zones_condemned_count() > 0)
        gc_hook_finish_unloading();
    world_start();
}
