/* vm/runtime/thread.h - threads, their two modes, and the roots of C code.
 *
 * In managed mode a thread may touch the heap, and the world stops only when it reaches a safepoint. In native mode
 * it may not, and counts as stopped. Imports and helpers run in managed mode.
 *
 * Invariant: whenever a thread runs C code, `transition` leads to its newest managed frame, or is NULL.
 * Threads: a thread changes mode with a plain store and then loads `stack_limit`, with no fence between. The thread
 *   that stops the world stores THREAD_STOP in every `stack_limit`, makes all threads pass a fence (membarrier),
 *   and then reads their modes. Each thread restores its own limit when it next enters managed mode, and notes that it
 *   has run. One that sleeps through many pauses therefore costs them next to nothing. */
#pragma once

#include <errno.h>

#include "vm/base/lock.h"
#include "vm/runtime/helpers.h"

typedef enum { MODE_MANAGED, MODE_NATIVE } ThreadMode;

#define THREAD_STOP UINTPTR_MAX

/* A C variable that the collector sees, or `count` of them. */
typedef struct Root {
    struct Root *previous;
    void *slots;
    uint32_t count;
    bool byref;
} Root;

typedef struct Thread {
    /* Compiled code and the stubs reach these through the thread register. */
    _Atomic uintptr_t stack_limit; /* a poll is `if (sp < stack_limit) helper_poll()` */
    GcMutator mutator;
    const void *stubs[16]; /* the back end's, by arch_init_thread */
    _Atomic uint32_t mode;
    int32_t managed_id;
    struct Transition *transition; /* the back end's record of the newest call out of managed code */
    Object *pending;               /* thrown when C code returns to managed code; a root */
    uint8_t **statics;             /* by ThreadStaticBlock.index; an entry is NULL until first used; never moves */
    uint32_t statics_count;
    const void *helpers[HELPER_COUNT];
    /* Two roots for runtime async. The continuation is NULL, except on its way from a method that has suspended to the
     * caller, with no managed code run in between. */
    Object *continuation;
    Object *object; /* its System.Threading.Thread, once the class library has asked for that */

    Root *roots;
    uint8_t *stack_low, *stack_high;
    int32_t last_pinvoke_error;
    uintptr_t overflow_limit; /* `stack_limit` while the world runs; the stack below it is kept for C code */
    struct ThreadRecord *record;
    struct StaticsHeader *static_blocks;
    struct FrameRegistration *registrations;
    /* A debugger's, while it runs code on this thread. helper_poll calls it, and says whether the stack has overflowed.
     * It may leave a ThreadAbortException pending, which no clause catches. */
    void (*on_poll)(bool has_overflowed);
    bool is_never_held; /* one of the debugger's own, which sets this before it enters managed mode: see world_hold */
    bool was_in_managed_mode; /* when the world last began to stop */
    struct Thread *next;
} Thread;

/* NULL on a thread that the VM does not know, such as the compiler's, which may load types but may neither touch the
 * heap nor run managed code. */
extern __thread Thread *current_thread;

/* Whether the calling thread may touch the heap. */
static inline bool thread_is_managed(void)
{
    return current_thread && atomic_load_explicit(&current_thread->mode, memory_order_relaxed) == MODE_MANAGED;
}

/* For a function that may collect or run managed code. Debug builds check its caller's mode and locks. */
static inline void thread_check_safepoint(void)
{
    DEBUG_ASSERT(thread_is_managed());
    lock_check_safepoint();
}

/* Makes the calling thread known, in native mode, unless it is already. It is forgotten when it exits. */
Thread *thread_attach(void);

/* The same for a thread that the VM started, which has its record already; and the end of any attached thread. */
Thread *thread_attach_as(struct ThreadRecord *record);
void thread_detach(void);

/* Stack that a thread keeps below `overflow_limit`, for the compiler and the rest of the VM's C code. */
enum { THREAD_STACK_RESERVE_BYTES = 256 * 1024 };

/* Around anything that blocks. thread_enter_managed may wait for a collection. Both keep errno, and do nothing on a
 * thread that the VM does not know. */
void thread_enter_native(void);
void thread_enter_managed(void);

/* Stops here if the world is being stopped. For long loops in C. Keeps errno. */
void thread_poll(void);

/* Reports a stack overflow with the managed trace, and aborts. */
_Noreturn void thread_overflow_stack(void);

/* Makes every thread of the process pass a full fence. Any thread may call it, in either mode. */
void thread_fence_all(void);
/* Between writing instructions and publishing them, on a processor that may have fetched the old bytes. Any thread. */
void thread_sync_code(void);

/* One turn of a spin loop. */
void thread_pause(void);

/* Memory of the class library's that it registers as roots: System.Runtime.GCFrameRegistration. */
typedef struct FrameRegistration {
    struct FrameRegistration *previous;
    void *unused;
    void **slots;
    uint32_t count;
    int32_t byref;
} FrameRegistration;

static inline void errno_restore(const int *saved)
{
    errno = *saved;
}

/* errno gets its present value back when the scope ends. The class library reads it through managed calls. */
#define KEEP_ERRNO __attribute__((cleanup(errno_restore))) const int saved_errno_ = errno

static inline void root_leave(Root *root)
{
    DEBUG_ASSERT(thread_is_managed() && current_thread->roots == root);
    current_thread->roots = root->previous;
}

#define ROOT_NAME_(line) root_##line
#define ROOT_AT_(line, address, number, is_byref)                                                                    \
    __attribute__((cleanup(root_leave))) Root ROOT_NAME_(line) = {current_thread->roots, address, number, is_byref}; \
    current_thread->roots = &ROOT_NAME_(line)
#define ROOT_LINE_(line, address, number, is_byref) ROOT_AT_(line, address, number, is_byref)

/* The variable is a root until its scope ends. */
#define ROOT(variable) ROOT_LINE_(__LINE__, &(variable), 1, false)
#define ROOT_BYREF(variable) ROOT_LINE_(__LINE__, &(variable), 1, true)
#define ROOT_ARRAY(array, count) ROOT_LINE_(__LINE__, array, count, false)
#define ROOT_BYREF_ARRAY(array, count) ROOT_LINE_(__LINE__, array, count, true)
