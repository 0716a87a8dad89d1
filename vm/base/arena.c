#include "vm/base/arena.h"

#include "vm/base/lock.h"
#include "vm/base/os.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum { CHUNK_BYTES = 128 * 1024, MAX_SPARE_CHUNKS = 8 };

typedef struct ArenaChunk {
    struct ArenaChunk *older;
    size_t size_bytes;
    _Alignas(8) uint8_t data[];
} ArenaChunk;

/* Chunks of CHUNK_BYTES whose data is all zeros. */
static struct {
    Lock lock;
    ArenaChunk *first;
    uint32_t count;
} spare = {.lock = LOCK_INIT(RANK_SPARE_CHUNKS)};

static _Atomic size_t mapped_bytes;

static ArenaChunk *chunk_map(size_t size_bytes)
{
    ArenaChunk *chunk = os_map_zeroed(size_bytes);
    if (!chunk)
        return NULL;
    chunk->size_bytes = size_bytes;
    mapped_bytes += size_bytes;
    return chunk;
}

static ArenaChunk *chunk_take(void)
{
    lock_acquire(&spare.lock);
    ArenaChunk *chunk = spare.first;
    if (chunk) {
        spare.first = chunk->older;
        spare.count--;
    }
    lock_release(&spare.lock);
    return chunk ? chunk : chunk_map(CHUNK_BYTES);
}

/* Returns false if there are enough spare chunks already. */
static bool chunk_keep(ArenaChunk *chunk, size_t used_bytes)
{
    memset(chunk->data, 0, used_bytes);
    lock_acquire(&spare.lock);
    bool wanted = spare.count < MAX_SPARE_CHUNKS;
    if (wanted) {
        chunk->older = spare.first;
        spare.first = chunk;
        spare.count++;
    }
    lock_release(&spare.lock);
    return wanted;
}

void *arena_grow(Arena *arena, size_t size_bytes)
{
    size_t needed_bytes = sizeof(ArenaChunk) + size_bytes;
    ArenaChunk *chunk = NULL;
    if (needed_bytes >= size_bytes)
        chunk = needed_bytes <= CHUNK_BYTES ? chunk_take() : chunk_map(needed_bytes);
    if (!chunk && arena->escape)
        longjmp(*arena->escape, ARENA_EXHAUSTED);
    if (!chunk)
        fatal("out of memory");
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->next = chunk->data + size_bytes;
    arena->end = (uint8_t *)chunk + chunk->size_bytes;
    return chunk->data;
}

void *arena_regrow(Arena *arena, const void *items, uint32_t *capacity, size_t item_bytes)
{
    uint32_t old_capacity = *capacity;
    *capacity = old_capacity ? old_capacity * 2 : 4;
    void *larger = arena_alloc(arena, *capacity * item_bytes);
    if (old_capacity)
        memcpy(larger, items, old_capacity * item_bytes);
    return larger;
}

void arena_free(Arena *arena)
{
    for (ArenaChunk *chunk = arena->chunks, *older; chunk; chunk = older) {
        older = chunk->older;
        const uint8_t *used_end = chunk == arena->chunks ? arena->next : (uint8_t *)chunk + chunk->size_bytes;
        if (chunk->size_bytes != CHUNK_BYTES || !chunk_keep(chunk, (size_t)(used_end - chunk->data))) {
            mapped_bytes -= chunk->size_bytes;
            os_unmap(chunk, chunk->size_bytes);
        }
    }
    *arena = (Arena){.escape = arena->escape};
}

size_t arena_held_bytes(void)
{
    return mapped_bytes;
}

/* Permanent regions are taken downwards from just under 2 GiB, away from the executable and the C heap, which grows
 * upwards. AddressSanitizer owns the last pages below 2 GiB. */
enum { REGION_BYTES = 4 << 20, PERMANENT_TOP = 0x7F000000, PERMANENT_BOTTOM = 0x01000000 };

static struct {
    Lock lock;
    uintptr_t next, end;
    uintptr_t lowest_tried;
    size_t used_bytes;
    _Atomic bool is_mapped[PERMANENT_TOP / REGION_BYTES];
} permanent = {.lock = LOCK_INIT(RANK_PERMANENT_MEMORY)};

/* A 32-bit kernel that keeps 2 GiB for itself puts the main stack at PERMANENT_TOP, and would grant addresses that the
 * stack has yet to grow into. It maps the dynamic linker below all of those. */
static uintptr_t permanent_top(void)
{
    uintptr_t linker = POINTER_SIZE == 4 ? getauxval(AT_BASE) : 0;
    return linker ? MIN(PERMANENT_TOP, linker & -(uintptr_t)REGION_BYTES) : PERMANENT_TOP;
}

static uintptr_t permanent_map(size_t size_bytes)
{
    uintptr_t top = permanent.lowest_tried ? permanent.lowest_tried : permanent_top();
    for (; top > PERMANENT_BOTTOM && top - PERMANENT_BOTTOM >= size_bytes; top -= REGION_BYTES) {
        void *wanted = (void *)(top - size_bytes);
        void *memory =
            mmap(wanted, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == wanted) {
            permanent.lowest_tried = top - size_bytes;
            for (uintptr_t region = permanent.lowest_tried; region < top; region += REGION_BYTES)
                permanent.is_mapped[region / REGION_BYTES] = true;
            return permanent.lowest_tried;
        }
        if (memory == MAP_FAILED)
            break;
        os_unmap(memory, size_bytes);
    }
    fatal("out of memory for types and methods");
}

bool is_permanent_memory(uintptr_t address)
{
    return address < PERMANENT_TOP && permanent.is_mapped[address / REGION_BYTES];
}

void *permanent_alloc_aligned(size_t size_bytes, size_t alignment)
{
    if (size_bytes > PERMANENT_TOP)
        fatal("out of memory for types and methods");
    size_bytes = align_up(MAX(size_bytes, 1), 8);
    lock_acquire(&permanent.lock);
    uintptr_t start = align_up(permanent.next, alignment);
    if (UNLIKELY(start + size_bytes > permanent.end)) {
        size_t region_bytes = align_up(size_bytes, REGION_BYTES);
        start = permanent_map(region_bytes);
        permanent.end = start + region_bytes;
    }
    permanent.next = start + size_bytes;
    permanent.used_bytes += size_bytes;
    lock_release(&permanent.lock);
    return (void *)start;
}

void *permanent_alloc(size_t size_bytes)
{
    return permanent_alloc_aligned(size_bytes, 8);
}

void *permanent_reserve(size_t size_bytes)
{
    lock_acquire(&permanent.lock);
    uintptr_t start = permanent_map(size_bytes);
    lock_release(&permanent.lock);
    return (void *)start;
}

void permanent_confine(void *memory, size_t size_bytes)
{
    permanent.next = (uintptr_t)memory;
    permanent.end = permanent.next + size_bytes;
    permanent.lowest_tried = PERMANENT_BOTTOM;
}

char *permanent_string(const char *text)
{
    size_t size_bytes = strlen(text) + 1;
    return memcpy(permanent_alloc(size_bytes), text, size_bytes);
}

size_t permanent_used_bytes(void)
{
    lock_acquire(&permanent.lock);
    size_t used_bytes = permanent.used_bytes;
    lock_release(&permanent.lock);
    return used_bytes;
}
