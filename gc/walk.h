/* gc/walk.h - shows a tool the reachable objects, without a collection: nothing moves, dies or is finalized.
 *
 * A walk marks in tables of its own, which take at most 4% of the heap's size, and 8 MiB. It numbers the objects from 1
 * in the order of their addresses. Frozen objects lie outside the heap, and have no number.
 *
 * Threads: one walk at a time, with the world stopped from its beginning to its end. */
#pragma once

#include "gc/gc.h"
#include "gc/visitor.h"

bool gc_walk_begin(void); /* false if there is no memory for it */
void gc_walk_end(void);

uint32_t gc_walk_count(void);
uint32_t gc_walk_number(const Object *object); /* 0 for null, and for an object that is frozen or unreachable */
void gc_walk_objects(void (*visit)(void *context, Object *object), void *context);

typedef void GcSlotVisitor(void *context, Object **slot);

/* Each slot of an object, the null ones too, in the order of its map. */
void gc_walk_slots(Object *object, GcSlotVisitor *visit, void *context);

/* The dependent handles whose keys are reachable. Such a key keeps its dependent, as if through a field. */
void gc_walk_dependents(void (*visit)(void *context, Object *key, Object *dependent), void *context);

/* The roots that are not a thread's. `visit` runs under the locks of their tables. */
typedef enum { GC_ROOTS_STATIC, GC_ROOTS_STRONG_HANDLE, GC_ROOTS_PINNED_HANDLE, GC_ROOTS_FINALIZABLE } GcRootSet;
void gc_walk_roots(GcRootSet set, GcSlotVisitor *visit, void *context);

/* The object in the heap that a thread's root refers to or points into, or NULL. */
Object *gc_walk_target(void *const *slot, RootKind kind);

/* The room that an object takes. This one needs no walk. */
size_t gc_size_of(const Object *object);
