/* A zone is a chain of blocks whose sizes are powers of two. It starts small, since most DynamicMethods need no more.
 * A table gives the zone of each granule of the range. Free blocks are zeros, and are kept by size. */
#include "vm/base/zone.h"

#include "vm/base/lock.h"
#include "vm/base/os.h"

#include <sys/mman.h>

enum { GRANULE_BITS = 9, USUAL_BLOCK_BITS = 15, RESERVE_SHARE = 8 };

/* A 32-bit process may have only 2 GiB of addresses, most of which the heap has reserved. */
enum { RANGE_BITS = POINTER_SIZE == 8 ? 29 : 26 };

typedef struct Block {
    struct Block *older;
    uint32_t size_bits;
} Block;

typedef struct Release {
    struct Release *older;
    void (*release)(void *subject);
    void *subject;
} Release;

struct Zone {
    Block *blocks;
    uint8_t *next; /* in the newest block */
    Release *releases;
    _Atomic(void *) attachment;
    Zone *next_to_scan;
    uint64_t serial;
    atomic_bool is_retired, is_exposed, is_pinned;
    atomic_bool is_condemned;
    bool is_kept; /* in this tracing */
};

struct ZoneRange zone_range;

static struct {
    Lock lock;
    Arena arena;
    _Atomic uint32_t *owners; /* by granule: the address of a Zone, or 0 */
    uintptr_t unused;         /* the start of what no block has had yet */
    VECTOR(uint32_t) free_blocks[RANGE_BITS + 1];
    VECTOR(Zone *) all;
    uint64_t made_count;
    _Atomic size_t used_bytes;
    _Atomic(ZoneReclaimer *) reclaim;
    _Atomic uint32_t condemned_count;
} zones = {.lock = LOCK_INIT(RANK_ZONES)};

static size_t block_bytes(const Block *block)
{
    return (size_t)1 << block->size_bits;
}

static _Atomic uint32_t *owner_entry(const void *address)
{
    return &zones.owners[((uintptr_t)address - zone_range.start) >> GRANULE_BITS];
}

Zone *zone_of(const void *address)
{
    return is_in_zone(address) ? (Zone *)(uintptr_t)atomic_load_explicit(owner_entry(address), memory_order_acquire)
                               : NULL;
}

/* ---- Blocks. The caller holds the lock. ---- */

static void open_range(void)
{
    size_t size_bytes = (size_t)1 << RANGE_BITS, allowed_bytes = os_reservable_bytes(size_bytes);
    while (size_bytes > allowed_bytes && size_bytes > 4 << 20)
        size_bytes /= 2;
    zones.owners = os_map_zeroed((size_bytes >> GRANULE_BITS) * sizeof *zones.owners);
    if (!zones.owners)
        fatal("out of memory for types and methods");
    zone_range.start = zones.unused = (uintptr_t)permanent_reserve(size_bytes);
    zone_range.size_bytes = size_bytes;
}

static void list_free_block(uintptr_t start, uint32_t size_bits)
{
    VECTOR_PUSH(&zones.arena, zones.free_blocks[size_bits], (uint32_t)start);
}

/* A block is aligned to its size, or else to a page. */
static uintptr_t align_block(uintptr_t address, uint32_t size_bits)
{
    return align_up(address, MIN((size_t)1 << size_bits, os_page_size()));
}

/* Lists all free granules anew, in blocks that are as large as they can be. */
static void join_free_blocks(void)
{
    uintptr_t range_end = zone_range.start + zone_range.size_bytes;
    for (uint32_t size_bits = 0; size_bits <= RANGE_BITS; size_bits++)
        zones.free_blocks[size_bits].count = 0;
    for (uintptr_t start = zone_range.start, end; start < range_end; start = end + (1 << GRANULE_BITS)) {
        for (end = start; end < range_end && !zone_of((const void *)end);)
            end += 1 << GRANULE_BITS;
        while (start < end) {
            uint32_t size_bits = RANGE_BITS;
            while (((size_t)1 << size_bits) > end - start || align_block(start, size_bits) != start)
                size_bits--;
            list_free_block(start, size_bits);
            start += (size_t)1 << size_bits;
        }
    }
    zones.unused = range_end;
}

/* Halves a listed block of up to `max_bits` until it has the size. 0 if there is none. */
static uintptr_t take_listed(uint32_t size_bits, uint32_t max_bits)
{
    uint32_t found_bits = size_bits;
    while (found_bits <= max_bits && zones.free_blocks[found_bits].count == 0)
        found_bits++;
    if (found_bits > max_bits)
        return 0;
    uintptr_t start = zones.free_blocks[found_bits].items[--zones.free_blocks[found_bits].count];
    while (found_bits-- > size_bits)
        list_free_block(start + ((size_t)1 << found_bits), found_bits);
    return start;
}

static uintptr_t take_unused(uint32_t size_bits)
{
    uintptr_t start = align_block(zones.unused, size_bits), end = start + ((size_t)1 << size_bits);
    if (end - zone_range.start > zone_range.size_bytes)
        return 0;
    zones.unused = end;
    return start;
}

static Block *try_to_take_block(uint32_t size_bits)
{
    if (size_bits > RANGE_BITS)
        return NULL;
    uintptr_t start = take_listed(size_bits, size_bits);
    if (!start && !(start = take_unused(size_bits)) && !(start = take_listed(size_bits, RANGE_BITS))) {
        join_free_blocks();
        if (!(start = take_listed(size_bits, RANGE_BITS)))
            return NULL;
    }
    zones.used_bytes += (size_t)1 << size_bits;
    Block *block = (Block *)start;
    block->size_bits = size_bits;
    return block;
}

/* A block of `wanted_bits` if there is one, or else a smaller one. This cannot fail, since callers of zones_have_room
 * leave a reserve. */
static Block *take_block(uint32_t needed_bits, uint32_t wanted_bits)
{
    Block *block = try_to_take_block(MAX(needed_bits, wanted_bits));
    if (!block && !(block = try_to_take_block(needed_bits)))
        fatal("out of memory for collectible types and methods");
    return block;
}

/* The smallest block that holds this much. */
static uint32_t bits_for(size_t size_bytes, size_t alignment)
{
    uint32_t size_bits = GRANULE_BITS;
    while (size_bits <= RANGE_BITS && (size_t)1 << size_bits < (uint64_t)size_bytes + sizeof(Block) + alignment)
        size_bits++;
    return size_bits;
}

static void set_owner(const Block *block, const Zone *zone)
{
    for (size_t offset = 0; offset < block_bytes(block); offset += 1 << GRANULE_BITS)
        atomic_store_explicit(owner_entry((const uint8_t *)block + offset), (uint32_t)(uintptr_t)zone,
                              memory_order_release);
}

static void free_block(Block *block)
{
    size_t size_bytes = block_bytes(block);
    list_free_block((uintptr_t)block, block->size_bits);
    set_owner(block, NULL);
    zones.used_bytes -= size_bytes;
    if (size_bytes < os_page_size() || madvise(block, size_bytes, MADV_DONTNEED) != 0)
        memset(block, 0, size_bytes);
}

/* ---- Allocating ---- */

Zone *zone_new(void)
{
    lock_acquire(&zones.lock);
    if (!zones.owners)
        open_range();
    Block *block = take_block(GRANULE_BITS, GRANULE_BITS);
    Zone *zone = (Zone *)align_up((uintptr_t)(block + 1), 8);
    zone->blocks = block;
    zone->next = (uint8_t *)(zone + 1);
    zone->serial = ++zones.made_count;
    set_owner(block, zone);
    VECTOR_PUSH(&zones.arena, zones.all, zone);
    lock_release(&zones.lock);
    return zone;
}

static void *allocate(Zone *zone, size_t size_bytes, size_t alignment)
{
    uintptr_t start = align_up((uintptr_t)zone->next, alignment),
              end = (uintptr_t)zone->blocks + block_bytes(zone->blocks);
    if (start >= end || size_bytes > end - start) {
        Block *block = take_block(bits_for(size_bytes, alignment), MIN(zone->blocks->size_bits + 1, USUAL_BLOCK_BITS));
        block->older = zone->blocks;
        zone->blocks = block;
        set_owner(block, zone);
        start = align_up((uintptr_t)(block + 1), alignment);
    }
    zone->next = (uint8_t *)start + MAX(size_bytes, 1);
    return (void *)start;
}

void *alloc_beside_aligned(const void *neighbour, size_t size_bytes, size_t alignment)
{
    if (LIKELY(!is_in_zone(neighbour)))
        return permanent_alloc_aligned(size_bytes, alignment);
    Zone *zone = zone_of(neighbour);
    ASSERT(zone);
    lock_acquire(&zones.lock);
    void *memory = allocate(zone, size_bytes, alignment);
    lock_release(&zones.lock);
    return memory;
}

/* Free memory may lie in pieces that are too small. */
static bool has_block(uint32_t size_bits)
{
    lock_acquire(&zones.lock);
    Block *block = try_to_take_block(size_bits);
    if (block)
        free_block(block);
    lock_release(&zones.lock);
    return block != NULL;
}

static size_t usable_bytes(void)
{
    return zone_range.size_bytes - zone_range.size_bytes / RESERVE_SHARE;
}

static bool fits(size_t size_bytes)
{
    enum { MAX_ALIGNMENT = 64 };
    uint32_t size_bits = bits_for(size_bytes, MAX_ALIGNMENT);
    return zones.used_bytes + ((size_t)1 << size_bits) <= usable_bytes() &&
           (size_bits <= USUAL_BLOCK_BITS || has_block(size_bits));
}

void zones_set_reclaimer(ZoneReclaimer *reclaim)
{
    zones.reclaim = reclaim;
}

bool zones_have_room(size_t size_bytes, Error *err)
{
    ZoneReclaimer *reclaim = zones.reclaim;
    for (uint32_t attempt = 0; zone_range.size_bytes > 0 && !fits(size_bytes); attempt++)
        if (!reclaim || !reclaim(attempt))
            return error_set(err, ERR_OUT_OF_MEMORY, "The %zu MiB for collectible types and methods are used up.",
                             usable_bytes() >> 20);
    return true;
}

const void *zone_younger_slowly(const void *a, const void *b)
{
    return is_in_zone(a) && zone_of(a)->serial >= zone_of(b)->serial ? a : b;
}

void zone_on_free(void *subject, void (*release)(void *subject))
{
    Zone *zone = zone_of(subject);
    if (!zone)
        return;
    lock_acquire(&zones.lock);
    Release *entry = allocate(zone, sizeof(Release), 8);
    *entry = (Release){zone->releases, release, subject};
    zone->releases = entry;
    lock_release(&zones.lock);
}

_Atomic(void *) *zone_attachment(const void *address)
{
    return &zone_of(address)->attachment;
}

size_t zones_used_bytes(void)
{
    return zones.used_bytes;
}

uint32_t zones_count(void)
{
    lock_acquire(&zones.lock);
    uint32_t count = zones.all.count;
    lock_release(&zones.lock);
    return count;
}

/* ---- Freeing ---- */

void zone_retire(const void *address)
{
    if (is_in_zone(address))
        zone_of(address)->is_retired = true;
}

void zone_expose(const void *address)
{
    if (is_in_zone(address))
        zone_of(address)->is_exposed = true;
}

bool zone_is_exposed(const void *address)
{
    return is_in_zone(address) && zone_of(address)->is_exposed;
}

void zone_pin(const void *address)
{
    if (is_in_zone(address))
        zone_of(address)->is_pinned = true;
}

static void push_if_new(Zone **to_scan, Zone *zone)
{
    if (!zone || zone->is_kept)
        return;
    zone->is_kept = true;
    if (zone->is_condemned)
        zones.condemned_count--;
    zone->is_condemned = false;
    zone->next_to_scan = *to_scan;
    *to_scan = zone;
}

/* Keeps a zone and all that it reaches. The scan is conservative: a number that only looks like an address keeps a zone
 * too long, and does no other harm. */
static void keep(Zone *first)
{
    Zone *to_scan = NULL;
    push_if_new(&to_scan, first);
    while (to_scan) {
        Zone *zone = to_scan;
        to_scan = zone->next_to_scan;
        zone->next_to_scan = NULL;
        for (const Block *block = zone->blocks; block; block = block->older) {
            const uint8_t *end = block == zone->blocks ? zone->next : (const uint8_t *)block + block_bytes(block);
            for (const uint32_t *word = (const uint32_t *)block; (const uint8_t *)word < end; word++)
                push_if_new(&to_scan, zone_of((const void *)(uintptr_t)__atomic_load_n(word, __ATOMIC_RELAXED)));
        }
    }
}

bool zones_begin_tracing(bool sees_heap)
{
    lock_acquire(&zones.lock);
    for (uint32_t i = 0; i < zones.all.count; i++) {
        Zone *zone = zones.all.items[i];
        zone->is_kept = false;
        zone->is_condemned = zone->is_retired && !zone->is_pinned && (sees_heap || !zone->is_exposed);
        zones.condemned_count += zone->is_condemned;
    }
    for (uint32_t i = 0; sees_heap && zones.condemned_count > 0 && i < zones.all.count; i++)
        if (!zones.all.items[i]->is_condemned)
            keep(zones.all.items[i]);
    lock_release(&zones.lock);
    return zones.condemned_count > 0;
}

void zone_keep_slowly(const void *address)
{
    Zone *zone = zones.condemned_count > 0 ? zone_of(address) : NULL;
    if (!zone || zone->is_kept)
        return;
    lock_acquire(&zones.lock);
    keep(zone);
    lock_release(&zones.lock);
}

bool zone_is_condemned_slowly(const void *address)
{
    const Zone *zone = zones.condemned_count > 0 ? zone_of(address) : NULL;
    return zone && zone->is_condemned;
}

uint32_t zones_condemned_count(void)
{
    return zones.condemned_count;
}

/* Takes the zones that are still condemned off the list, and chains them. */
static Zone *take_condemned(void)
{
    Zone *condemned = NULL;
    uint32_t kept_count = 0;
    lock_acquire(&zones.lock);
    for (uint32_t i = 0; i < zones.all.count; i++) {
        Zone *zone = zones.all.items[i];
        if (zone->is_condemned) {
            zone->next_to_scan = condemned;
            condemned = zone;
        } else {
            zones.all.items[kept_count++] = zone;
        }
    }
    zones.all.count = kept_count;
    lock_release(&zones.lock);
    return condemned;
}

void zones_end_tracing(void)
{
    Zone *condemned = take_condemned();
    /* All release callbacks run before any memory is freed, and without the lock: one may read any condemned zone, and
     * take other locks. */
    for (const Zone *zone = condemned; zone; zone = zone->next_to_scan)
        for (const Release *entry = zone->releases; entry; entry = entry->older)
            entry->release(entry->subject);
    lock_acquire(&zones.lock);
    zones.condemned_count = 0;
    for (Zone *next; condemned; condemned = next) {
        next = condemned->next_to_scan;
        for (Block *block = condemned->blocks, *older; block; block = older) {
            older = block->older;
            free_block(block);
        }
    }
    lock_release(&zones.lock);
}
