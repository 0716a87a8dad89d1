/* vm/jit/code_cache.c - the memory that code runs from.
 *
 * One sparse file is mapped twice, writable and executable, so that no page is both and a method costs no system call.
 * Blocks follow one another without gaps, so a pc is looked up from the block that holds the start of its granule. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "vm/base/os.h"
#include "vm/jit/code.h"

enum { GRANULE_BYTES = 256, BATCH_BYTES = 64 << 10, MAX_CACHE_BYTES = 1 << 30, MIN_CACHE_BYTES = 1 << 20 };

static struct {
    Lock lock;
    uint8_t *executable, *writable;
    uint32_t *granules; /* the offset of the block that each begins in */
    size_t capacity, populated;
    _Atomic size_t used;
} cache;

static size_t choose_capacity(void)
{
    size_t capacity = MAX_CACHE_BYTES;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        capacity = MIN(capacity, limit.rlim_cur / 16);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        capacity = MIN(capacity, limit.rlim_cur);
    return capacity & ~(size_t)(BATCH_BYTES - 1);
}

static uint8_t *map_view(uint8_t *address, int protection, int file)
{
    void *view = mmap(address, cache.capacity, protection, MAP_SHARED | (address ? MAP_FIXED : 0), file, 0);
    if (view == MAP_FAILED)
        fatal("cannot map memory for compiled code: %s", strerror(errno));
    return view;
}

/* Maps a new file, with what the cache holds so far, where the cache is. */
static void map_file(void)
{
    int file = memfd_create("clivm-code", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, (off_t)cache.capacity) != 0)
        fatal("cannot create memory for compiled code: %s", strerror(errno));
    cache.writable = map_view(cache.writable, PROT_READ | PROT_WRITE, file);
    if (cache.used)
        memcpy(cache.writable, cache.executable, cache.used);
    cache.executable = map_view(cache.executable, PROT_READ | PROT_EXEC, file);
    close(file);
}

static void open_cache(void)
{
    cache.capacity = choose_capacity();
    cache.granules = os_map_zeroed(cache.capacity / GRANULE_BYTES * sizeof *cache.granules);
    if (cache.capacity < MIN_CACHE_BYTES || !cache.granules)
        fatal("no room for compiled code: raise the limits on address space and file size (ulimit -v, -f)");
    map_file();
    /* A shared mapping stays shared across fork, so a child takes a copy. The Process class uses vfork, which runs no
     * such handler. */
    pthread_atfork(NULL, NULL, map_file);
}

/* One call does the work of many page faults, and lets the executable view take its pages in one fault too. Pages
 * count against the process once for each view, so the writable one lets go of those that are full. */
static void populate(size_t end)
{
    size_t start = cache.populated;
    if (start >= (size_t)2 * BATCH_BYTES)
        madvise(cache.writable, start - BATCH_BYTES, MADV_DONTNEED);
    cache.populated = align_up(end, BATCH_BYTES);
    madvise(cache.writable + start, cache.populated - start, MADV_POPULATE_WRITE);
}

Code *code_allocate(uint32_t block_bytes, Code **writable)
{
    int saved_errno = errno;
    Code *code = NULL;
    lock_acquire(&cache.lock);
    if (UNLIKELY(!cache.executable))
        open_cache();
    size_t start = cache.used, end = start + align_up(block_bytes, CODE_ALIGNMENT);
    if (end <= cache.capacity) {
        if (end > cache.populated)
            populate(end);
        code = (Code *)(cache.executable + start);
        *writable = (Code *)(cache.writable + start);
        (*writable)->block_bytes = (uint32_t)(end - start);
        for (size_t granule = (start + GRANULE_BYTES - 1) / GRANULE_BYTES; granule * GRANULE_BYTES < end; granule++)
            cache.granules[granule] = (uint32_t)start;
        atomic_store_explicit(&cache.used, end, memory_order_release);
    }
    lock_release(&cache.lock);
    errno = saved_errno;
    return code;
}

void *code_install_thunk(Bytes instructions)
{
    Code *writable, *code = code_allocate(sizeof(Code) + instructions.size, &writable);
    if (!code)
        return NULL;
    memcpy(writable + 1, instructions.data, instructions.size);
    __builtin___clear_cache((char *)code, (char *)(code + 1) + instructions.size);
    return code + 1;
}

const Code *code_find(uintptr_t pc)
{
    size_t used = atomic_load_explicit(&cache.used, memory_order_acquire), offset = pc - (uintptr_t)cache.executable;
    if (offset >= used)
        return NULL;
    const Code *code = (const Code *)(cache.executable + cache.granules[offset / GRANULE_BYTES]);
    while (pc - (uintptr_t)code >= code->block_bytes)
        code = (const Code *)((const uint8_t *)code + code->block_bytes);
    return code->method ? code : NULL;
}

size_t code_used_bytes(void)
{
    return cache.used;
}
