/* vm/base/lock.h - the VM's mutex, and the order in which locks are taken.
 *
 * Every lock has a rank, which is its row in the table below. A thread may wait for a lock only if all that it holds
 * stand in earlier rows, and therefore no two threads can wait for each other. Debug builds check every acquisition.
 *
 * A safepoint waits for the thread that has stopped the world, and so counts as taking WORLD: whoever holds that lock
 * or a later one must not allocate an object, run managed code or enter managed mode. In return, a thread may wait for
 * a later lock in managed mode, and a pause may take one. WORLD and the locks before it are waited for in native mode.
 *
 * The program's own locks (monitors, mutexes, static constructors) are outside the order. A thread waits for those in
 * native mode, and holds none of these meanwhile. */
#pragma once

#include "vm/base/os.h"

/* clang-format off */
/*    rank                 what it guards */
#define LOCK_ORDER(X) \
    X(COMPILER_JOB,        "the background compiler's job in progress, against fork") \
    X(PACKED_LIBRARIES,    "the loading of a packed native library; recursive") \
    X(WORLD,               "the list of threads; held for the whole of a pause") \
    X(COLLECTOR_TURN,      "the mark bits and old holes; held by a pause, or for a step of the collector's thread") \
    X(COLLECTOR_START,     "the starting of the collector's thread") \
    X(FINALIZER_START,     "the starting of the finalizer thread") \
    /* Tools and the compiler. */ \
    X(DEBUGGER,            "the debugger's session: its modules, breakpoints and step") \
    X(EVALUATIONS,         "the calls that the debugger's expressions are making") \
    X(DEBUGGER_OUTPUT,     "the debugger's socket, for one message") \
    X(TIMELINE,            "the samples of the timeline") \
    X(ALLOCATION_PROFILE,  "the allocation profiler's tallies") \
    X(EXITS,               "the exits that optimized code has left by") \
    X(COMPILER_QUEUE,      "the methods that wait for the background compiler") \
    X(JOURNAL_WRITING,     "the writing of the cache's journal") \
    X(IMAGE_FILES,         "the opening of native images, and each load context's list of them") \
    X(IMAGE_UNITS,         "the list of the cache's units") \
    X(PUBLISH,             "each method's entry point and cells, and the compilations under way") \
    X(CPU_PROFILE,         "the sampling profiler's call tree; the signal handler only tries it") \
    X(CODE_CACHE,          "the blocks of the code cache") \
    X(IMAGE_METHODS,       "the methods recorded for a native image") \
    X(DEBUG_SYMBOLS,       "the symbol files registered with gdb") \
    X(JIT_STATS,           "the compiler's statistics") \
    X(TRACED_METHODS,      "the methods that traced stacks have shown") \
    /* The class library's imports, native calls and the binder. */ \
    X(APP_CONTEXT,         "the data of AppContext") \
    X(ENVIRONMENT,         "the environment variables") \
    X(CUSTOM_MARSHALERS,   "each module's custom marshalers") \
    X(CALLBACKS,           "the native entry points of delegates") \
    X(PROBED_LIBRARIES,    "the native libraries found so far") \
    X(ASSEMBLY_OBJECTS,    "the publishing of a module's managed objects") \
    X(ASSEMBLIES,          "the loaded assemblies, and each context's bindings") \
    X(APP_CONFIG,          "the application's properties and probing paths") \
    /* Threads and objects. */ \
    X(FINALIZER_AWAITERS,  "the threads that wait for pending finalizers") \
    X(THREAD_RECORDS,      "the thread records, and the count of foreground threads") \
    X(TYPE_INITIALIZERS,   "the static constructors that are running or have failed") \
    X(LITERALS,            "the interned strings") \
    X(NAMED_MUTEXES,       "the open named mutexes; held across file locks, and therefore in native mode") \
    X(MONITOR_POOL,        "the lists of inflated monitors") \
    X(MONITOR_QUEUES,      "one monitor's queues of waiters") \
    X(WAITABLES,           "every event, semaphore and mutex, and their waiters") \
    X(UNALIGNED_ATOMICS,   "interlocked operations that the processor cannot make atomic") \
    /* Types and metadata. */ \
    X(TYPES,               "the publishing of types, methods and their caches") \
    X(MEMO,                "one Memo's table") \
    X(GROWING_IMAGE,       "the tables of one image that Reflection.Emit is building") \
    /* The heap. */ \
    X(STATIC_ROOTS,        "the list of static fields that hold references") \
    X(HEAP,                "the regions, the nursery, the pinned holes and the list of mutators") \
    X(FINALIZABLE,         "the objects registered or ready for finalization") \
    X(HANDLES,             "the free slots of the handle tables") \
    X(WORKER_HEAP,         "the holes and regions that a collection's workers share; spins") \
    X(WORKER_JOB,          "the workers' job and its packets; spins") \
    X(CGROUP,              "the paths of the process's control groups") \
    /* Events come from under any of the locks above. */ \
    X(TRACE,               "EventPipe's providers, sessions and buffers") \
    /* Memory. */ \
    X(JOURNAL_LOG,         "what has happened since the cache's last journal") \
    X(ZONES,               "the zones and their blocks") \
    X(PERMANENT_MEMORY,    "the permanent allocator") \
    X(SPARE_CHUNKS,        "the chunks that arenas have given back")
/* clang-format on */

#define AS_RANK(name, guards) RANK_##name,
typedef enum { RANK_NONE, LOCK_ORDER(AS_RANK) LOCK_RANK_COUNT } LockRank;
#undef AS_RANK

/* ---- The checks, which are empty unless CLIVM_DEBUG is 1 ---- */

#if CLIVM_DEBUG
/* Aborts if the calling thread holds a lock of this rank or a later one. */
void lock_check_order(LockRank rank);
/* Keep the set of ranks that the calling thread holds. A lock of another type than Lock calls these itself. */
void lock_note_acquired(LockRank rank);
void lock_note_released(LockRank rank);
#else
#define lock_check_order(rank) ((void)(rank))
#define lock_note_acquired(rank) ((void)(rank))
#define lock_note_released(rank) ((void)(rank))
#endif

/* By the calling thread. Only for DEBUG_ASSERT. */
bool lock_is_held(LockRank rank);

/* For a function that may reach a safepoint, whether or not it will this time. */
static inline void lock_check_safepoint(void)
{
    lock_check_order(RANK_WORLD);
}

/* ---- The mutex ---- */

/* Not recursive. Its functions keep errno. */
typedef struct {
    _Atomic uint32_t state;
#if CLIVM_DEBUG
    _Atomic LockRank rank;
#endif
} Lock;

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

/* In a release build an initialized lock is all zeros, and takes no room in the executable. */
#if CLIVM_DEBUG
#define LOCK_INIT(its_rank) \
    {                       \
        .rank = (its_rank)  \
    }
#define LOCK_RANK(lock) ((lock)->rank)
#else
#define LOCK_INIT(its_rank) \
    {                       \
        .state = LOCK_FREE  \
    }
#define LOCK_RANK(lock) RANK_NONE
#endif

void lock_wait(Lock *lock);

/* Never waits, and may therefore be called against the order, or in a signal handler. */
static inline bool lock_try_acquire(Lock *lock)
{
    uint32_t expected = LOCK_FREE;
    if (UNLIKELY(!atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD)))
        return false;
    lock_note_acquired(LOCK_RANK(lock));
    return true;
}

static inline void lock_acquire(Lock *lock)
{
    lock_check_order(LOCK_RANK(lock));
    if (UNLIKELY(!lock_try_acquire(lock)))
        lock_wait(lock);
}

/* For a lock in a structure that starts as all zeros, and has no place for LOCK_INIT. */
static inline void lock_acquire_as(Lock *lock, UNUSED LockRank rank)
{
#if CLIVM_DEBUG
    lock->rank = rank;
#endif
    lock_acquire(lock);
}

static inline void lock_release(Lock *lock)
{
    lock_note_released(LOCK_RANK(lock));
    if (UNLIKELY(atomic_exchange(&lock->state, LOCK_FREE) == LOCK_CONTENDED))
        os_futex_wake(&lock->state, 1);
}
