/* vm/code/cache.c - the memory that code runs from.
 *
 * It is mapped twice, writable and executable, so that a method costs no system call.
 * Blocks follow one another without gaps, so a pc is looked up from the block that holds the start of its granule.
 * Pitching leaves free blocks among them, which are filled from the lowest up before the cache grows. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "vm/base/checksum.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/code/code.h"
#include "vm/code/views.h"

enum {
    GRANULE_BYTES = 256,
    RECENT_BLOCKS = 8192,
    BATCH_BYTES = 64 << 10,
    MAX_CACHE_BYTES = POINTER_SIZE == 8 ? 1 << 30 : 128 << 20,
    MIN_CACHE_BYTES = 1 << 20
};

static struct {
    Lock lock;
    CodeViews views;
    uint32_t *granules; /* the offset of the block that each begins in */
    size_t populated, collapsed;
    _Atomic size_t used, free_bytes; /* up to the last block's end; in free blocks */
    size_t search;                   /* the block to look for room from */
    uint8_t *copy_for_child;
} cache = {.lock = LOCK_INIT(RANK_CODE_CACHE)};

/* By a hash of their contents, the offsets of blocks that may be shared; 0 for none. A newer one displaces an older. */
static uint32_t recent_blocks[RECENT_BLOCKS];

static size_t choose_capacity(void)
{
    size_t capacity = os_reservable_bytes(MAX_CACHE_BYTES);
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        capacity = MIN(capacity, limit.rlim_cur);
    return capacity & ~(size_t)(BATCH_BYTES - 1);
}

static struct {
    uint8_t *memory;
    size_t size_bytes;
} placement;

void code_place_cache(void *memory, size_t size_bytes)
{
    placement.memory = memory;
    placement.size_bytes = size_bytes;
}

static void open_cache(void)
{
    cache.views.executable = placement.memory;
    cache.views.size_bytes = placement.memory ? placement.size_bytes : choose_capacity();
    cache.granules = os_map_zeroed(cache.views.size_bytes / GRANULE_BYTES * sizeof *cache.granules);
    if (cache.views.size_bytes < MIN_CACHE_BYTES || !cache.granules)
        fatal("no room for compiled code: raise the limits on memory and file size (ulimit -v, -d, -f)");
    code_views_map(&cache.views);
}

/* ---- Forks. Shared memory stays shared across fork, so the child needs a cache of its own. The copy for it is made
 * beforehand, because the parent may free and reuse blocks before the child runs. The Process class uses vfork, which
 * runs none of this. ---- */

static void before_fork(void)
{
    lock_acquire(&cache.lock);
    cache.copy_for_child = cache.used ? os_map_zeroed(cache.used) : NULL;
    if (cache.copy_for_child)
        memcpy(cache.copy_for_child, cache.views.executable, cache.used);
}

static void after_fork(void)
{
    if (cache.copy_for_child)
        os_unmap(cache.copy_for_child, cache.used);
    lock_release(&cache.lock);
}

static void after_fork_in_child(void)
{
    if (cache.used && !cache.copy_for_child)
        fatal("out of memory for a forked process's compiled code");
    if (cache.views.executable)
        code_views_map(&cache.views);
    if (cache.used)
        memcpy(cache.views.writable, cache.copy_for_child, cache.used);
    __builtin___clear_cache((char *)cache.views.executable, (char *)cache.views.executable + cache.used);
    after_fork();
}

/* Handlers that are registered first run last before a fork. Another one waits for the compiler's thread, which may
 * need the cache's lock to finish. */
__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* ---- Blocks ---- */

/* One call does the work of many page faults, and lets the executable view take its pages in one fault too. Pages
 * count against the process once for each view, so the writable one lets go of those that are full. */
static void populate(size_t end)
{
    size_t start = cache.populated;
    if (start >= (size_t)2 * BATCH_BYTES)
        madvise(cache.views.writable, start - BATCH_BYTES, MADV_DONTNEED);
    cache.populated = align_up(end, BATCH_BYTES);
    madvise(cache.views.writable + start, cache.populated - start, MADV_POPULATE_WRITE);
}

static Code *block_at(size_t offset)
{
    return (Code *)(cache.views.writable + offset);
}

static void note_granules(size_t start, size_t end)
{
    for (size_t granule = (start + GRANULE_BYTES - 1) / GRANULE_BYTES; granule * GRANULE_BYTES < end; granule++)
        cache.granules[granule] = (uint32_t)start;
}

static void make_free_block(size_t start, size_t end)
{
    *block_at(start) = (Code){.block_bytes = (uint32_t)(end - start), .is_free = true};
    /* No pc lies in a free block, so only the granule that it shares with the next block matters. */
    if ((end - 1) / GRANULE_BYTES * GRANULE_BYTES >= start)
        cache.granules[(end - 1) / GRANULE_BYTES] = (uint32_t)start;
}

/* Next fit: a free block that is too small is passed over until the next sweep, unless the request is a rare, large
 * one. Returns SIZE_MAX if there is none. */
static size_t take_free_block(size_t size_bytes)
{
    enum { LARGE_BYTES = 2048 };
    for (size_t start = cache.search; cache.free_bytes >= size_bytes && start < cache.used;) {
        Code *block = block_at(start);
        size_t room = block->block_bytes;
        if (block->is_free && room >= size_bytes) {
            if (room - size_bytes >= sizeof(Code))
                make_free_block(start + size_bytes, start + room);
            else
                size_bytes = room;
            atomic_thread_fence(memory_order_release); /* a look-up may be passing through */
            *block = (Code){.block_bytes = (uint32_t)size_bytes};
            memset(block + 1, 0, size_bytes - sizeof(Code)); /* padding is compared too */
            cache.free_bytes -= size_bytes;
            note_granules(start, start + size_bytes);
            return start;
        }
        start += room;
        if (size_bytes < LARGE_BYTES)
            cache.search = start;
    }
    return SIZE_MAX;
}

static size_t take_from_end(size_t size_bytes)
{
    size_t start = cache.used, end = start + size_bytes;
    if (end > cache.views.size_bytes)
        return SIZE_MAX;
    if (end > cache.populated)
        populate(end);
    *block_at(start) = (Code){.block_bytes = (uint32_t)size_bytes};
    note_granules(start, end);
    atomic_store_explicit(&cache.used, end, memory_order_release);
    return start;
}

/* The gap before the block is a free block, so it must have room for a header. */
static size_t take_on_line(size_t size_bytes)
{
    size_t gap_bytes = -(cache.used + sizeof(Code)) % CODE_LINE_BYTES;
    gap_bytes += gap_bytes && gap_bytes < sizeof(Code) ? CODE_LINE_BYTES : 0;
    bool is_sparse = cache.free_bytes > cache.used / 4; /* then filling the holes matters more */
    if (is_sparse || cache.used + gap_bytes + size_bytes > cache.views.size_bytes)
        return SIZE_MAX;
    if (gap_bytes) {
        size_t gap = take_from_end(gap_bytes);
        make_free_block(gap, gap + gap_bytes);
        cache.free_bytes += gap_bytes;
    }
    return take_from_end(size_bytes);
}

static Code *allocate(uint32_t block_bytes, bool on_line, Code **writable)
{
    int saved_errno = errno;
    lock_acquire(&cache.lock);
    if (UNLIKELY(!cache.views.executable))
        open_cache();
    size_t size_bytes = align_up(block_bytes, CODE_ALIGNMENT), start = on_line ? take_on_line(size_bytes) : SIZE_MAX;
    if (start == SIZE_MAX)
        start = take_free_block(size_bytes);
    if (start == SIZE_MAX)
        start = take_from_end(size_bytes);
    lock_release(&cache.lock);
    errno = saved_errno;
    if (start == SIZE_MAX)
        return NULL;
    *writable = block_at(start);
    return (Code *)(cache.views.executable + start);
}

Code *code_allocate(uint32_t block_bytes, Code **writable)
{
    return allocate(block_bytes, false, writable);
}

Code *code_allocate_on_line(uint32_t block_bytes, Code **writable)
{
    return allocate(block_bytes, true, writable);
}

void code_set_header(Code *writable, Code *header)
{
    lock_acquire(&cache.lock);
    header->block_bytes = writable->block_bytes;
    *writable = *header;
    lock_release(&cache.lock);
}

/* Frees a block that was never used. It is not merged with a free neighbour, since a look-up without the lock may be
 * reading that one's header. */
static void take_back(size_t start, size_t end)
{
    memset(block_at(start) + 1, 0, end - start - sizeof(Code));
    cache.search = MIN(cache.search, start);
    if (end == cache.used) {
        cache.used = start;
    } else {
        cache.free_bytes += end - start;
        make_free_block(start, end);
    }
}

const Code *code_share(const Code *code)
{
    size_t start = (size_t)((const uint8_t *)code - cache.views.executable), size_bytes = code->block_bytes;
    if (cache.used < BATCH_BYTES && !options.stress) /* those pages are there anyway, and the table's are not */
        return code;
    size_t compared_bytes = size_bytes - offsetof(Code, block_bytes);
    uint32_t *recent = &recent_blocks[checksum_add(0, &block_at(start)->block_bytes, compared_bytes) % RECENT_BLOCKS];
    lock_acquire(&cache.lock);
    const Code *other = (const Code *)(cache.views.executable + *recent);
    bool is_same = *recent && other->block_bytes == size_bytes &&
                   memcmp(&other->block_bytes, &block_at(start)->block_bytes, compared_bytes) == 0;
    if (is_same)
        take_back(start, start + size_bytes);
    else
        *recent = (uint32_t)start;
    lock_release(&cache.lock);
    return is_same ? other : code;
}

/* MADV_COLLAPSE is the one way to get huge pages for shared memory that needs no setting of the system's. It fails
 * before Linux 6.1, and where the views are not aligned; the pages then stay as they are. Only full stretches are
 * collapsed, so that it takes no more memory. */
void code_use_huge_pages(void)
{
    enum { ADVICE_COLLAPSE = 25, HUGE_PAGE_BYTES = 2 << 20, WORTHWHILE_BYTES = 4 * HUGE_PAGE_BYTES };
    lock_acquire(&cache.lock);
    size_t start = cache.collapsed, end = cache.used & ~(size_t)(HUGE_PAGE_BYTES - 1);
    bool is_due = end > start && end >= WORTHWHILE_BYTES && cache.free_bytes < cache.used / 16;
    if (is_due)
        cache.collapsed = start + HUGE_PAGE_BYTES;
    lock_release(&cache.lock);
    if (is_due)
        madvise(cache.views.executable + start, HUGE_PAGE_BYTES, ADVICE_COLLAPSE);
}

const Code *code_at_entry(const void *entry)
{
    bool is_in_cache = (uintptr_t)entry - (uintptr_t)cache.views.executable < cache.used;
    return is_in_cache ? (const Code *)((const uint8_t *)entry - CODE_ADDRESS_BIT) - 1 : NULL;
}

uint32_t code_cache_offset(const void *address)
{
    return (uint32_t)((const uint8_t *)address - cache.views.executable);
}

uint8_t *code_cache_writable(uint32_t offset)
{
    return cache.views.writable + offset;
}

/* A page that both views have mapped counts twice in the resident set. */
void code_cache_finish_writing(void)
{
    int saved_errno = errno;
    madvise(cache.views.writable, cache.used & ~(size_t)(BATCH_BYTES - 1), MADV_DONTNEED);
    errno = saved_errno;
}

static void give_back(size_t start, size_t end)
{
    size_t page = os_page_size(), first = align_up(start, page), last = end & ~(page - 1);
    if (first < last)
        madvise(cache.views.writable + first, last - first, MADV_REMOVE);
}

void code_sweep(bool (*keep)(const Code *code, void *data), void *data)
{
    lock_acquire(&cache.lock);
    size_t kept_end = 0, free_bytes = 0;
    for (size_t start = 0, end; start < cache.used; start = end) {
        const Code *code = (const Code *)(cache.views.executable + start);
        end = start + code->block_bytes;
        if (code->is_free || (code->method && !keep(code, data)))
            continue;
        if (kept_end < start) {
            make_free_block(kept_end, start);
            note_granules(kept_end, start); /* the profiler may ask about a stale address */
            give_back(kept_end + sizeof(Code), start);
            free_bytes += start - kept_end;
        }
        kept_end = end;
    }
    if (cache.views.executable) {
        give_back(kept_end, cache.populated);
        code_views_refresh(&cache.views);
    }
    cache.used = kept_end;
    cache.collapsed = kept_end < cache.collapsed ? 0 : cache.collapsed;
    cache.populated = align_up(kept_end, os_page_size());
    cache.free_bytes = free_bytes;
    cache.search = 0;
    memset(recent_blocks, 0, sizeof recent_blocks);
    lock_release(&cache.lock);
}

void *code_install_thunk(Bytes instructions)
{
    Code *writable, *code = code_allocate(sizeof(Code) + instructions.size, &writable);
    if (!code)
        return NULL;
    memcpy(writable + 1, instructions.data, instructions.size);
    __builtin___clear_cache((char *)code, (char *)(code + 1) + instructions.size);
    return (uint8_t *)(code + 1) + CODE_ADDRESS_BIT;
}

void code_free_thunk(const void *entry)
{
    size_t start = (size_t)((const uint8_t *)entry - cache.views.executable) - CODE_ADDRESS_BIT - sizeof(Code);
    lock_acquire(&cache.lock);
    block_at(start)->is_free = true;
    cache.free_bytes += block_at(start)->block_bytes;
    code_views_refresh(&cache.views);
    lock_release(&cache.lock);
}

/* ---- Looking up ---- */

enum { MAX_SPANS = 256 };

static CodeSpan spans[MAX_SPANS];
static _Atomic uint32_t span_count;

bool code_add_span(CodeSpan span)
{
    if (span_count == MAX_SPANS)
        return false;
    spans[span_count] = span;
    span_count++;
    return true;
}

const Code *code_find_in_span(CodeSpan span, uintptr_t pc)
{
    uintptr_t offset = pc - (uintptr_t)span.blocks.data;
    if (offset >= span.blocks.size || !span.count)
        return NULL;
    uint32_t low = 0, high = span.count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        *(span.starts[middle] <= offset ? &low : &high) = middle;
    }
    const Code *code = (const Code *)(span.blocks.data + span.starts[low]);
    return offset - span.starts[low] < code->block_bytes ? code : NULL; /* a snapshot has thunks between its blocks */
}

static const Code *find_in_spans(uintptr_t pc)
{
    const Code *code = NULL;
    for (uint32_t i = 0; i < span_count && !code; i++)
        code = code_find_in_span(spans[i], pc);
    return code;
}

const Code *code_find(uintptr_t pc)
{
    size_t used = atomic_load_explicit(&cache.used, memory_order_acquire),
           offset = pc - (uintptr_t)cache.views.executable;
    if (offset >= used)
        return find_in_spans(pc);
    const Code *code = (const Code *)(cache.views.executable + cache.granules[offset / GRANULE_BYTES]);
    while (pc - (uintptr_t)code >= code->block_bytes)
        code = (const Code *)((const uint8_t *)code + code->block_bytes);
    return code->method ? code : NULL;
}

size_t code_used_bytes(void)
{
    size_t free_bytes = cache.free_bytes, used = cache.used;
    return used > free_bytes ? used - free_bytes : 0;
}
