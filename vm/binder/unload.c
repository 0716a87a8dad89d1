#include "vm/binder/unload.h"

#include "gc/stats.h"
#include "vm/types/known.h"

enum { WAITING_BYTES_TO_COLLECT = 2 << 20, HEAP_SHARE_TO_COLLECT = 4 };

Object *unload_allocator_object(const void *descriptor)
{
    if (!is_in_zone(descriptor))
        return NULL;
    ROOT_BYREF(descriptor);
    _Atomic(void *) *attachment = zone_attachment(descriptor);
    if (!*attachment) {
        Object **slot = object_slot_beside(descriptor);
        gc_store(slot, object_new(CORELIB_TYPE("System.Reflection", "LoaderAllocator")));
        if (!*slot)
            return NULL;
        atomic_compare_exchange_strong(attachment, &(void *){NULL}, slot);
    }
    return *(Object **)*attachment;
}

void unload_retire(const void *subject, size_t cost_bytes)
{
    static _Atomic size_t waiting_bytes;
    ROOT_BYREF(subject);
    zone_expose(subject);
    zone_retire(subject);
    /* Collections in the background unload nothing, and the heap's growth does not show this memory. */
    size_t total_bytes = atomic_fetch_add(&waiting_bytes, cost_bytes) + cost_bytes;
    if (total_bytes < MAX(WAITING_BYTES_TO_COLLECT, gc_object_bytes() / HEAP_SHARE_TO_COLLECT))
        return;
    waiting_bytes = 0;
    gc_collect(&current_thread->mutator, 2);
}
