/* vm/base/zone.h - descriptor memory that can be freed: a collectible load context's, or a DynamicMethod's.
 *
 * Zones share one range of addresses below 2 GiB, so an address tells its zone, and any other memory is permanent.
 * Whatever describes a type or method is allocated beside it. What is made of several, such as an instantiation, goes
 * beside the youngest.
 *
 * Invariant: permanent memory points into a zone only from caches that are purged before a zone is freed.
 * Threads: any may allocate. Tracing, from zones_begin_tracing to zones_end_tracing, runs with the world stopped. */
#pragma once

#include "vm/base/arena.h"
#include "vm/base/error.h"

typedef struct Zone Zone;

/* Both are 0 until the first zone is made. */
extern struct ZoneRange {
    _Atomic uintptr_t start, size_bytes;
} zone_range;

/* Stays true of an address after its zone has been freed. */
static inline bool is_in_zone(const void *address)
{
    uintptr_t size_bytes = atomic_load_explicit(&zone_range.size_bytes, memory_order_acquire);
    return (uintptr_t)address - atomic_load_explicit(&zone_range.start, memory_order_relaxed) < size_bytes;
}

/* ---- Allocating ---- */

/* A zone's own address lies in it, so it can stand for a neighbour. */
Zone *zone_new(void);
Zone *zone_of(const void *address); /* NULL for permanent memory */

/* Zeroed, and in the zone of `neighbour`; permanent if that is, or is NULL. */
void *alloc_beside_aligned(const void *neighbour, size_t size_bytes, size_t alignment);

static inline void *alloc_beside(const void *neighbour, size_t size_bytes)
{
    return alloc_beside_aligned(neighbour, size_bytes, 8);
}

#define NEW_BESIDE(neighbour, type) ((type *)alloc_beside(neighbour, sizeof(type)))
#define ARRAY_BESIDE(neighbour, type, count) ((type *)alloc_beside(neighbour, sizeof(type) * (size_t)(count)))

/* Allocating cannot fail. Whatever makes a zone, a type or a method, or needs a size of the program's choosing, asks
 * this first, and the small allocations that follow draw on a reserve. Fails with ERR_OUT_OF_MEMORY. May collect. */
bool zones_have_room(size_t size_bytes, Error *err);

/* What zones_have_room calls to have dead zones freed, with `attempt` from 0. Returns false to give up. */
typedef bool ZoneReclaimer(uint32_t attempt);
void zones_set_reclaimer(ZoneReclaimer *reclaim);

static inline bool has_room_beside(const void *neighbour, size_t size_bytes, Error *err)
{
    return LIKELY(!is_in_zone(neighbour)) || zones_have_room(size_bytes, err);
}

const void *zone_younger_slowly(const void *a, const void *b);

/* Of two addresses, the one beside which to put what refers to both. */
static inline const void *zone_younger(const void *a, const void *b)
{
    return LIKELY(!is_in_zone(b)) ? a : zone_younger_slowly(a, b);
}

/* Calls `release(subject)` before the zone of `subject` is freed, newest first; does nothing for permanent memory. */
void zone_on_free(void *subject, void (*release)(void *subject));

/* A word for the VM's use, in the zone of `address`. */
_Atomic(void *) *zone_attachment(const void *address);

size_t zones_used_bytes(void);

/* ---- Freeing. The first four take any address, and ignore permanent memory. ---- */

/* From now on the zone lives only as long as something refers to it. */
void zone_retire(const void *address);

/* Objects may hold addresses in it, so only tracing that looks at the heap can free it. */
void zone_expose(const void *address);
bool zone_is_exposed(const void *address);

/* It is never freed. */
void zone_pin(const void *address);

/* Condemns retired zones: all of them if `sees_heap`, else those that are not exposed. Returns false, and begins
 * nothing, if there are none. */
bool zones_begin_tracing(bool sees_heap);

/* Something refers to this address: its zone is kept, and so are those that any 32-bit word in that zone points into.
 * Does nothing outside tracing. */
void zone_keep_slowly(const void *address);

static inline void zone_keep(const void *address)
{
    if (UNLIKELY(is_in_zone(address)))
        zone_keep_slowly(address);
}

bool zone_is_condemned_slowly(const void *address);

static inline bool zone_is_condemned(const void *address)
{
    return UNLIKELY(is_in_zone(address)) && zone_is_condemned_slowly(address);
}

uint32_t zones_condemned_count(void); /* 0 outside tracing */
uint32_t zones_count(void);

/* Frees the zones that are still condemned. */
void zones_end_tracing(void);
