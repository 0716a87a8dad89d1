/* vm/binder/unload.h - frees collectible load contexts, collectible assemblies and DynamicMethods.
 *
 * Each has a zone (vm/base/zone.h), which is retired when the class library lets go of its owner. A retired zone stays
 * while a frame, a compilation, a root, a reachable object or another zone that stays holds an address in it.
 * Threads: managed mode. */
#pragma once

#include "vm/base/zone.h"
#include "vm/runtime/object.h"

/* A slot beside `neighbour`, which is a root only as long as that zone has another reason to stay. Any thread. */
Object **unload_new_root(const void *neighbour);

enum { ASSEMBLY_COST_BYTES = 32 << 10 }; /* about what the types and code of a small one take */

/* Both retire the zone of `subject`, and may collect. The next full blocking collection can free the first kind, and
 * one is started when the `cost_bytes` of those that wait for it add up. A DynamicMethod needs no
 * collection unless a stack trace may have outlived it, and is freed with the next batch. */
void unload_retire(const void *subject, size_t cost_bytes);
void unload_retire_method(const Method *method);

/* The class library's LoaderAllocator for a type, method or field; NULL if it is permanent, or with an exception. */
Object *unload_allocator_object(const void *descriptor);

/* The managed half of a DynamicMethod; NULL for any other method, and once it is dead. Never collects. */
Object *dynamic_method_resolver(Method *method);
