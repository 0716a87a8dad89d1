/* gc/hooks.h - the functions of the VM that the heap calls. The collector's unit tests supply their own. */
#pragma once

#include "gc/gc.h"
#include "gc/visitor.h"

/* Returns with every other thread stopped. The caller may itself be stopped on the way, for another thread's
 * collection. A thread of the collector's own, which the VM does not know, may call these too. */
void gc_hook_stop_world(void);
void gc_hook_start_world(void);

/* With the world stopped: visits each slot of a thread's stack and thread statics exactly once. Returns the part of
 * the stack that its frames take. */
typedef struct {
    const uint8_t *start, *end;
} StackExtent;

StackExtent gc_hook_visit_thread(GcMutator *mutator, RootVisitor *visitor);

/* How many processors the process may use. Asked when a collection first has enough work to share. */
uint32_t gc_hook_processor_count(void);

/* Around a wait by a mutator, so that the world can stop meanwhile. */
void gc_hook_begin_blocking(void);
void gc_hook_end_blocking(void);

/* Makes every thread of the process pass a full fence. Called in any mode. */
void gc_hook_fence_threads(void);

/* With the world stopped, once objects are in their new places. `survivor` gives an object's address after the
 * collection, or NULL if it is dead. For the VM's weak tables, such as inflated locks. */
void gc_hook_update_weak(Object *(*survivor)(Object *object));

/* With the world stopped, at the end of a collection that memory pressure has caused: the time to pitch code. The
 * caller may be the collector's thread. */
void gc_hook_drop_caches(GcPressure reason);

/* After a collection that left objects for gc_next_finalizable, with the world running again. */
void gc_hook_wake_finalizer(void);

/* Whether a finalizer runs after the ordinary ones of its collection (CriticalFinalizerObject). */
bool gc_hook_is_critical(const GcShape *shape);

/* With the world stopped, for each unreachable object that has a finalizer. Returns true if the VM has done the
 * finalizer's work, so that the object can die at once (WeakReference). It may free handles, and nothing else. */
bool gc_hook_finalize_at_once(Object *object);

/* With the world stopped, around a full blocking collection. The first begins to trace zones (vm/base/zone.h), and
 * keeps those that threads use; false if it began none. The second keeps those whose addresses a reachable object
 * holds other than as references. The third frees those that are left. */
bool gc_hook_begin_unloading(void);
void gc_hook_keep_zones_of(const Object *object);
void gc_hook_finish_unloading(void);
