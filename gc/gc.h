/* gc/gc.h - the heap, as the VM sees it. What the heap needs of the VM is in gc/hooks.h, its settings
 * in gc/control.h and its figures in gc/stats.h.
 *
 * Invariant: a reference is null, the address of an object in the heap, or the address of a frozen object outside
 *   it, which the collector ignores and counts as always alive. A byref may point anywhere; `p` belongs to the
 *   object that contains `p - 1`.
 * Threads: every function needs its caller in managed mode, unless it says otherwise. One that "may collect" moves
 *   objects and may wait for another thread's collection. */
#pragma once

#include "vm/base/base.h"

/* The class library expects an object's data one pointer from its start. Where that leaves no room for the sync word,
 * it is the object's last word instead. */
#define OBJECT_SYNC_IN_HEADER (UINTPTR_MAX > UINT32_MAX)

/* Lies gc_bias_bytes past an 8-byte boundary. */
typedef struct Object {
    uint32_t type; /* the address of its type, which begins with a GcShape */
#if OBJECT_SYNC_IN_HEADER
    _Atomic uint32_t sync; /* through object_sync */
#endif
} Object;

/* Arrays and strings. */
typedef struct {
    Object header;
    uint32_t length;
} Sequence;

/* The class library reads these flags too. */
enum {
    SHAPE_HAS_COMPONENTS = 0x80000000, /* then the low 16 bits are the size of one */
    SHAPE_HAS_REFERENCES = 0x01000000,
    SHAPE_ALIGNS_DATA = 0x00800000, /* what follows a 4-byte header needs 8-byte alignment; never with components */
    SHAPE_HAS_FINALIZER = 0x00100000,
};

/* Where the references are: `count` consecutive ones at each `offset`. Offsets count from the start of the object,
 * or for an array from the start of each element. */
typedef struct {
    uint32_t run_count;
    struct GcRun {
        uint32_t offset, count;
    } runs[];
} GcMap;

/* The start of every type. The other fields are where the class library looks for them. */
typedef struct {
    uint32_t flags;
    /* Counts one pointer more than the header and the fields take, for CoreCLR's header word. An array's elements
     * begin at base_size - POINTER_SIZE. */
    uint32_t base_size;
    const GcMap *map; /* if SHAPE_HAS_REFERENCES */
} GcShape;

/* The room before an object that puts its data on an 8-byte boundary. It moves with the object. */
static inline uint32_t gc_bias_bytes(const GcShape *shape)
{
    return shape->flags & SHAPE_ALIGNS_DATA ? sizeof(Object) % 8 : 0;
}

/* An object takes align_up(gc_bias_bytes(shape) + gc_fixed_bytes(shape) + length * component size, 8) bytes. */
static inline uint32_t gc_fixed_bytes(const GcShape *shape)
{
    return shape->base_size - (OBJECT_SYNC_IN_HEADER ? POINTER_SIZE : 0);
}

/* The lock or hash code: the VM's, and moved with the object. */
static inline _Atomic uint32_t *object_sync(const Object *object)
{
#if OBJECT_SYNC_IN_HEADER
    return (_Atomic uint32_t *)&object->sync;
#else
    const GcShape *shape = (const GcShape *)object->type;
    uint32_t length = shape->flags & SHAPE_HAS_COMPONENTS ? ((const Sequence *)object)->length : 0;
    return (_Atomic uint32_t *)align_up((uintptr_t)object + shape->base_size + length * (uint16_t)shape->flags, 8) - 1;
#endif
}

/* A thread's part of the heap. Compiled code allocates inline from the buffer, which is already zeroed: it bumps
 * `next`, then stores the type word and any length. It never does so for a type with a finalizer or a bias. */
typedef struct GcMutator {
    uint8_t *next, *limit;
    /* The write barrier, after storing a reference at `address`, with no safepoint between:
     *
     *     intptr_t offset = address - heap_base;
     *     if ((uintptr_t)offset >= heap_bytes)
     *         offset |= -GC_ROOT_WINDOW_BYTES;        // a static, or a variable on some stack
     *     uint8_t *card = cards + (offset >> GC_CARD_SHIFT);
     *     if (*card != GC_CARD_DIRTY) {
     *         *card = GC_CARD_DIRTY;
     *         *(uint8_t *)(summary_bias + ((uintptr_t)card >> GC_SUMMARY_SHIFT)) = GC_CARD_DIRTY;
     *     }
     *
     * For a store into an object, the card is simply card_bias + (address >> GC_CARD_SHIFT). These five fields are the
     * same in every thread, and never change. The barrier may be left out for a thread's own frames and thread statics,
     * and for an object of at most 64 KiB if there has been no safepoint since its allocation. */
    uintptr_t heap_base, heap_bytes, cards, summary_bias, card_bias;
    uint64_t allocated_bytes; /* in buffers handed to this thread, and outside them */
    struct GcMutator *next_mutator;
    /* The VM sets this when the thread first enters managed mode after a pause. If it has not, and its roots were all
     * old, a young collection passes the thread by. */
    bool has_run;
    bool has_young_roots;
    uint16_t first_root_card, root_card_count; /* those of its frames, as of their last scan */
} GcMutator;

enum { GC_CARD_SHIFT = 9, GC_SUMMARY_SHIFT = 6, GC_CARD_DIRTY = 7, GC_ROOT_WINDOW_BYTES = 1 << 20 };

enum { GC_MAX_WORKERS = 32 };

typedef struct {
    uint64_t heap_limit_bytes;  /* 0 for none of the user's */
    uint64_t memory_bytes;      /* stands for a container's limit; 0 to ask the system */
    uint32_t high_load_percent; /* of the system's memory; 0 for the default */
    uint32_t worker_count;      /* threads that share a collection's work; 0 to choose by the number of processors */
    bool server;                /* the program has the machine to itself: choose as many workers as it has processors */
    bool background;
    bool stress;
    const char *system_root; /* for tests: a folder that stands for "/" when limits are read; or NULL */
} GcConfig;

/* These three need no managed mode, but attach and detach must not run while the world is stopped. */
bool gc_start(const GcConfig *config); /* false if no address space can be had */
void gc_attach(GcMutator *mutator);
void gc_detach(GcMutator *mutator);

typedef enum {
    GC_ALLOC_NORMAL = 0,
    GC_ALLOC_PINNED = 1,        /* the object never moves */
    GC_ALLOC_UNINITIALIZED = 2, /* elements that hold no references need not be zeroed */
} GcAllocFlags;

/* A zeroed object with its type word, and its length if the shape has components; registered for finalization if
 * it has a finalizer. NULL when memory has run out. May collect; keeps errno. */
Object *gc_allocate(GcMutator *mutator, const GcShape *shape, uint32_t length, GcAllocFlags flags);

/* Stores from C, to any address. */
void gc_store(Object **slot, Object *value);
void gc_note_stores(void *start, size_t size_bytes);                    /* the barrier alone, after the stores */
void gc_move_references(void *to, const void *from, size_t size_bytes); /* memmove by whole words, and the barrier */

bool gc_contains(const void *address);

/* Memory outside the heap that holds references for good, such as statics. `map` counts from `base`, and the slots are
 * null at first. A store to one needs the barrier. Any thread, in any mode, may add some. Those in a zone last as long
 * as it does: see gc/unloading.h. */
void gc_add_roots(void *base, const GcMap *map);

/* A handle is the address of a slot that holds the reference. The first four are numbered as in GCHandleType.
 * Writing one goes through gc_handle_set; reading is a plain load. None of these collects. */
typedef enum { HANDLE_WEAK, HANDLE_WEAK_TRACK_RESURRECTION, HANDLE_STRONG, HANDLE_PINNED, HANDLE_DEPENDENT } HandleKind;
typedef Object **Handle;

Handle gc_handle_new(HandleKind kind, Object *target); /* NULL when memory has run out */
void gc_handle_free(Handle handle);
void gc_handle_set(Handle handle, Object *target);
Object *gc_handle_compare_exchange(Handle handle, Object *target, Object *expected);
Object *gc_handle_dependent(Handle handle);
void gc_handle_set_dependent(Handle handle, Object *dependent);

void gc_suppress_finalizer(Object *object);
bool gc_register_finalizer(Object *object);
Object *gc_next_finalizable(void); /* NULL when the queue is empty */

/* A blocking collection of generations 0 to `generation`, numbered as in System.GC. */
void gc_collect(GcMutator *mutator, uint32_t generation);

/* Why the VM should give up what it can make again: see gc_hook_drop_caches. */
typedef enum {
    PRESSURE_NONE,
    PRESSURE_ASKED,      /* by an aggressive GC.Collect */
    PRESSURE_ALLOCATION, /* one has failed, even after an ordinary full collection */
    PRESSURE_IDLE,
    PRESSURE_SYSTEM, /* by GC_LOW_MEMORY_SIGNAL, or pressure-stall information */
} GcPressure;

#define GC_LOW_MEMORY_SIGNAL (SIGRTMIN + 3) /* the two before it ask for stacks and statistics */

/* How much gc_hook_drop_caches could give up. Once that and the heap come to a few megabytes, the collector watches for
 * idleness and for the system's pressure. Any thread, in any mode; cheap. */
void gc_set_cache_bytes(size_t size_bytes);
