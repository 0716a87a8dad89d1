/* Only a full blocking collection can tell whether a retired zone is dead, and until then its statics are roots. Such a
 * collection is a long pause in a large heap. One is therefore started only after the heap has grown by half, or
 * after so long that the pause is a negligible share of the time; and ever more rarely while they free no zone.
 *
 * The question is asked after each collection of the old generation, on the finalizer's thread: the class library's
 * LoaderAllocatorScout calls the VM from its finalizer, and registers itself again until it is told to stop. */
#include "vm/corelib/reflection/unload_pacing.h"

#include <time.h>

#include "gc/stats.h"
#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/field.h"

enum {
    MIN_GROWTH_BYTES = 16 << 20,
    WAIT_NANOSECONDS_PER_BYTE = 1000, /* a pause takes about one for each byte */
    LARGE_HEAP_BYTES = 256 << 20,
    WAIT_PER_PAUSE = 100, /* in a large heap, however fast it grows */
    MAX_FAILURES = 10,
};

static _Atomic uint32_t watched_count, freed_count;
static atomic_bool has_scout;

/* As of the last full blocking collection, or of the start of the watch. Whoever has set `has_scout`, and then the
 * scout, may use it. */
static struct {
    uint64_t heap_bytes, collection_count;
    int64_t nanoseconds, pause_nanoseconds;
    uint32_t failure_count; /* of our collections in a row that have freed nothing */
} last;

static void start_interval(void)
{
    last.heap_bytes = gc_object_bytes();
    last.collection_count = gc_stats()->collections[COLLECTION_FULL];
    last.nanoseconds = os_now_nanoseconds();
}

static bool is_collection_due(void)
{
    uint64_t heap_bytes = gc_object_bytes();
    uint64_t waited = (uint64_t)(os_now_nanoseconds() - last.nanoseconds);
    if (last.heap_bytes >= LARGE_HEAP_BYTES && waited < (uint64_t)last.pause_nanoseconds * WAIT_PER_PAUSE)
        return false;
    uint64_t growth_bytes = MAX(last.heap_bytes / 2, (uint64_t)MIN_GROWTH_BYTES) << last.failure_count;
    return heap_bytes >= last.heap_bytes + growth_bytes ||
           waited >> last.failure_count >= heap_bytes * WAIT_NANOSECONDS_PER_BYTE;
}

static void collect(void)
{
    uint32_t freed_before = freed_count;
    int64_t start = os_now_nanoseconds();
    gc_collect(&current_thread->mutator, 2);
    last.pause_nanoseconds = os_now_nanoseconds() - start;
    last.failure_count = freed_count != freed_before ? 0 : MIN(last.failure_count + 1, (uint32_t)MAX_FAILURES);
}

/* LoaderAllocatorScout's finalizer calls this after each collection of the old generation. False makes it register
 * itself again. */
static Bool32 hear_from_scout(UNUSED uintptr_t allocator)
{
    if (gc_stats()->collections[COLLECTION_FULL] == last.collection_count && watched_count > 0 && is_collection_due())
        collect();
    if (gc_stats()->collections[COLLECTION_FULL] != last.collection_count)
        start_interval();
    if (watched_count > 0)
        return false;
    has_scout = false;
    return watched_count == 0 || atomic_exchange(&has_scout, true); /* a watch may have begun just now */
}

static void end_watch(UNUSED void *subject)
{
    watched_count--;
    freed_count++;
}

void unload_pacing_watch(const void *subject)
{
    watched_count++;
    zone_on_free((void *)subject, end_watch);
    if (atomic_exchange(&has_scout, true))
        return;
    start_interval();
    Object *scout = object_new(CORELIB_TYPE("System.Reflection", "LoaderAllocatorScout"));
    if (scout) {
        OBJECT_FIELD(uintptr_t, scout,
                     CORELIB_FIELD("System.Reflection", "LoaderAllocatorScout", "m_nativeLoaderAllocator")) =
            1; /* anything but 0 */
    } else {
        exception_take(); /* an allocation that fails unloads too */
        has_scout = false;
    }
}

/* A dead DynamicMethod is retired by a finalizer, after two collections. Waiting for finalizers could deadlock, so they
 * only get a moment. */
static bool reclaim(uint32_t attempt)
{
    enum { ATTEMPTS = 4, MOMENT_NANOSECONDS = 30000000 };
    if (!current_thread || attempt == ATTEMPTS)
        return false;
    gc_collect(&current_thread->mutator, 2);
    thread_enter_native();
    nanosleep(&(struct timespec){.tv_nsec = MOMENT_NANOSECONDS}, NULL);
    thread_enter_managed();
    return true;
}

bool unload_pacing_make_room(void)
{
    Error err;
    zones_set_reclaimer(reclaim);
    return zones_have_room(0, &err) || throw_error(&err);
}

/* clang-format off */
ICALLS(unload_pacing,
    {"LoaderAllocator_Destroy", hear_from_scout, "int (nint)", 0});
/* clang-format on */
