/* vm/binder/unload.h - lets go of collectible load contexts, collectible assemblies and DynamicMethods.
 *
 * Each has a zone (vm/base/zone.h), which is retired when the class library lets go of its owner. A retired zone stays
 * while a frame, a compilation, a root, a reachable object or another zone that stays holds an address in it.
 * Threads: managed mode. */
#pragma once

#include "vm/base/zone.h"
#include "vm/runtime/object.h"

enum { ASSEMBLY_COST_BYTES = 32 << 10 }; /* about what the types and code of a small one take */

/* Retires the zone of `subject`, and may collect. The next full blocking collection can free it (vm/tier/reclaim.h),
 * and one is started when the `cost_bytes` of those that wait for it add up. */
void unload_retire(const void *subject, size_t cost_bytes);

/* The class library's LoaderAllocator for a type, method or field; NULL if it is permanent, or with an exception. */
Object *unload_allocator_object(const void *descriptor);
