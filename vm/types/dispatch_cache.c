/* vm/types/dispatch_cache.c - remembers what interface and generic virtual calls reach, where compiled code looks. */
#include "vm/types/internal.h"
#include "vm/types/work.h"

_Alignas(8) DispatchCache dispatch_cache_empty = {.entries = {{0, 0}}};

/* The entry of `declaration`, or the free one where it belongs. */
static struct DispatchEntry *probe(DispatchCache *cache, uint32_t declaration, struct DispatchEntry *seen)
{
    for (uint32_t at = declaration >> DISPATCH_HASH_SHIFT;; at++) {
        struct DispatchEntry *entry = &cache->entries[at & cache->mask];
        uint64_t whole = __atomic_load_n((uint64_t *)entry, __ATOMIC_ACQUIRE);
        memcpy(seen, &whole, sizeof(whole));
        if (!seen->declaration || seen->declaration == declaration)
            return entry;
    }
}

static void cache_add(DispatchCache *cache, struct DispatchEntry added)
{
    struct DispatchEntry seen, *entry = probe(cache, added.declaration, &seen);
    if (seen.declaration)
        return;
    uint64_t whole;
    memcpy(&whole, &added, sizeof(whole));
    __atomic_store_n((uint64_t *)entry, whole, __ATOMIC_RELEASE);
    cache->count++;
}

/* Grows the cache to keep it at most half full. The old table is not freed, since compiled code may still be reading
 * it. */
static DispatchCache *cache_with_room(const Type *type, DispatchCache *old)
{
    if (old->count < (old->mask + 1) / 2)
        return old;
    uint32_t capacity = MAX(4, (old->mask + 1) * 2);
    DispatchCache *cache = alloc_beside(type, sizeof(DispatchCache) + capacity * sizeof(struct DispatchEntry));
    cache->mask = capacity - 1;
    for (uint32_t i = 0; i <= old->mask; i++) {
        if (old->entries[i].declaration)
            cache_add(cache, old->entries[i]);
    }
    return cache;
}

static DispatchCache *cache_of(const Type *type)
{
    DispatchCache *cache = atomic_load_explicit(&type->dispatch, memory_order_acquire);
    return cache ? cache : &dispatch_cache_empty;
}

/* The permanent types whose caches have declarations that lie in zones, once for each. */
static Arena tainted_arena;
static VECTOR(Type *) tainted;

void dispatch_caches_forget_zones(void)
{
    for (uint32_t i = 0; i < tainted.count; i++) {
        DispatchCache *cache = cache_of(tainted.items[i]);
        for (uint32_t at = 0; cache->count > 0 && at <= cache->mask; at++)
            __atomic_store_n((uint64_t *)&cache->entries[at], 0, __ATOMIC_RELAXED);
        cache->count = 0;
    }
    tainted.count = 0;
}

Method *method_dispatch_and_cache(Type *type, Method *declaration, Error *err)
{
    struct DispatchEntry seen;
    probe(cache_of(type), address_pack(declaration), &seen);
    if (seen.declaration)
        return address_unpack(seen.target);

    Method *target = dispatch_resolve(type, declaration, err);
    if (!target)
        return NULL;
    lock_acquire(&types_lock);
    DispatchCache *cache = cache_with_room(type, cache_of(type));
    cache_add(cache, (struct DispatchEntry){address_pack(declaration), address_pack(target)});
    atomic_store_explicit(&type->dispatch, cache, memory_order_release);
    if (is_in_zone(declaration) && !is_in_zone(type))
        VECTOR_PUSH(&tainted_arena, tainted, type);
    lock_release(&types_lock);
    RAISE(type_worked, WORK_DISPATCH, type, (uintptr_t)declaration);
    return target;
}

/* A class's own virtual methods have the virtual table for a cache. */
Method *method_dispatch(Type *type, Method *declaration, Error *err)
{
    bool is_dear = declaration->kind == METHOD_DEFINED && (declaration->args || type_is_interface(declaration->owner));
    return is_dear ? method_dispatch_and_cache(type, declaration, err) : dispatch_resolve(type, declaration, err);
}

Method *method_dispatch_static(Type *type, Method *declaration, Error *err)
{
    return method_dispatch_and_cache(type, declaration, err);
}
