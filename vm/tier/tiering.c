/* vm/tier/tiering.c - the counters' helpers, and the compiler's thread. */
#include "vm/tier/tiering.h"

#include <pthread.h>
#include <stdlib.h>

#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/jit/import/hooks.h"
#include "vm/jit/import/import.h"
#include "vm/jit/ir/frame_state.h"
#include "vm/runtime/hooks.h"
#include "vm/runtime/object.h"
#include "vm/runtime/processors.h"
#include "vm/runtime/thread_record.h"
#include "vm/tier/compile.h"
#include "vm/tier/deoptimize.h"
#include "vm/tier/hooks.h"
#include "vm/tier/publish.h"

/* Optimizing a method costs about as much time as COUNT_TO_BREAK_EVEN calls lose by running baseline code. In a small
 * program, most methods that reach COUNT_TO_OPTIMIZE go on far past that, and optimizing early pays. In a large one
 * most do not. Therefore, after EAGER_METHODS have been optimized, each further one raises the threshold for the rest.
 *
 * That changes if the program turns out to last, and so the threshold falls again after LASTING_NANOSECONDS. It falls
 * only while the compiler's thread keeps up, or lukewarm methods would make the hot ones wait. */
enum { COUNT_TO_OPTIMIZE = 1000, COUNT_TO_BREAK_EVEN = 20000, EAGER_METHODS = 1000, COUNT_PER_FURTHER_METHOD = 40 };
enum { LASTING_NANOSECONDS = 1000000000, LONG_QUEUE = 200 };
enum { COUNT_TO_REPLACE_LOOP = 20000, COUNT_UNDER_STRESS = 2 };
enum { COMPILER_STACK_BYTES = 4 << 20 };

typedef struct Job {
    struct Job *next;
    Method *method;
} Job;

static struct {
    Lock lock;
    Lock working; /* held by the compiler's thread while it may hold any other lock */
    Job *first, **end;
    Method *current;
    _Atomic uint32_t length;
    _Atomic uint32_t posted; /* a futex */
    bool thread_started;
} queue = {.lock = LOCK_INIT(RANK_COMPILER_QUEUE), .working = LOCK_INIT(RANK_COMPILER_JOB), .end = &queue.first};

static bool is_stressed(void)
{
    return options.stress & STRESS_TIER;
}

int32_t tiering_first_count(void)
{
    return is_stressed() ? COUNT_UNDER_STRESS : COUNT_TO_OPTIMIZE;
}

/* The optimizer runs no managed code, and keeps no collection waiting: while it works, its thread is in native mode and
 * seems unknown to the VM. The compiler's own thread becomes known only if it has to look at the heap. */
static __thread Thread *hidden_thread;

static void hide_thread(void)
{
    hidden_thread = current_thread;
    thread_enter_native();
    current_thread = NULL;
}

static void show_thread(void)
{
    current_thread = hidden_thread;
    thread_attach();
    thread_enter_managed();
}

ObjectFacts import_hook_inspect_root(Object *const *root)
{
    bool was_hidden = !current_thread;
    if (was_hidden)
        show_thread();
    const Object *object = *root;
    ObjectFacts facts = {object ? object_type(object) : NULL, 0};
    if (facts.type && facts.type->element_type == ELEMENT_TYPE_SZARRAY)
        facts.length = ((const Array *)object)->length;
    if (was_hidden)
        hide_thread();
    return facts;
}

static void tier_up(Method *method)
{
    Error err;
    if (compile_optimized(method, &err))
        RAISE(method_tiered_up, method);
    atomic_fetch_and(&method->jit_flags, (uint8_t)~JIT_ASKED_AGAIN);
}

static void *run_compiler_thread(UNUSED void *argument)
{
    (void)pthread_setname_np(pthread_self(), "clivm compiler");
    for (;;) {
        uint32_t posted = atomic_load(&queue.posted);
        lock_acquire(&queue.working);
        lock_acquire(&queue.lock);
        Job *job = queue.first;
        if (job && !(queue.first = job->next))
            queue.end = &queue.first;
        queue.current = job ? job->method : NULL;
        queue.length -= job != NULL;
        lock_release(&queue.lock);
        if (job) {
            tier_up(job->method);
            code_use_huge_pages();
        }
        lock_release(&queue.working);
        if (!job)
            os_futex_wait(&queue.posted, posted, -1);
        free(job);
    }
    return NULL;
}

void tiering_keep_zones(void)
{
    lock_acquire(&queue.lock);
    zone_keep(queue.current);
    for (const Job *job = queue.first; job; job = job->next)
        zone_keep(job->method);
    lock_release(&queue.lock);
}

/* The compiler's thread does not exist in a child of fork, so a fork waits until it is between jobs. The child starts
 * its own. */
static void pause_for_fork(void)
{
    lock_acquire(&queue.working);
    lock_acquire(&queue.lock);
}

static void resume_in_parent(void)
{
    lock_release(&queue.lock);
    lock_release(&queue.working);
}

static void resume_in_child(void)
{
    queue.thread_started = false;
    resume_in_parent();
}

static void prepare_for_forks(void)
{
    pthread_atfork(pause_for_fork, resume_in_parent, resume_in_child);
}

/* False where there is no other thread to do it. */
static bool enqueue(Method *method)
{
    if (is_stressed() || processor_count() < 2)
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    Job *job = calloc(1, sizeof(Job));
    if (!job)
        return false;
    lock_acquire(&queue.lock);
    bool queued = queue.thread_started =
        queue.thread_started || thread_spawn(run_compiler_thread, NULL, COMPILER_STACK_BYTES);
    if (queued) {
        job->method = method;
        *queue.end = job;
        queue.end = &job->next;
        queue.length++;
    } else {
        free(job);
    }
    lock_release(&queue.lock);
    atomic_fetch_add(&queue.posted, 1);
    os_futex_wake(&queue.posted, 1);
    return queued;
}

void tiering_optimize(Method *method)
{
    if (enqueue(method))
        return;
    hide_thread();
    tier_up(method);
    show_thread();
}

static _Atomic uint32_t methods_asked;

bool tiering_program_is_large(void)
{
    return methods_asked > EAGER_METHODS;
}

/* How much more than COUNT_TO_OPTIMIZE a method needs now. */
static uint32_t further_count(void)
{
    static _Atomic int64_t large_since;
    uint32_t asked = methods_asked;
    if (asked <= EAGER_METHODS || is_stressed())
        return 0;
    int64_t now = os_now_nanoseconds();
    if (!large_since)
        large_since = now;
    float share = LASTING_NANOSECONDS / (float)MAX(now - large_since, LASTING_NANOSECONDS);
    if (processor_count() > 1) /* then the program does not wait for the optimizer */
        share = MAX(share * share * share, MIN((float)queue.length / LONG_QUEUE, 1));
    return (uint32_t)(share *
                      (float)MIN((uint64_t)(asked - EAGER_METHODS) * COUNT_PER_FURTHER_METHOD, COUNT_TO_BREAK_EVEN));
}

/* Called when a method's counter runs out. Starts its optimization, or else gives it another count. False if the
 * optimizer has been asked already. */
static bool ask_optimizer(Method *method)
{
    uint32_t flags = atomic_fetch_or(&method->jit_flags, JIT_WARM), rounds = LOAD_RELAXED(method->further_rounds);
    if (!(flags & JIT_OPTIMIZER_ASKED) && rounds < further_count() / COUNT_TO_OPTIMIZE) {
        STORE_RELAXED(method->further_rounds, (uint8_t)(rounds + 1));
        STORE_RELAXED(method->counter, COUNT_TO_OPTIMIZE);
        return true;
    }
    STORE_RELAXED(method->counter, is_stressed() ? COUNT_UNDER_STRESS : COUNT_TO_REPLACE_LOOP);
    if (atomic_fetch_or(&method->jit_flags, JIT_OPTIMIZER_ASKED) & JIT_OPTIMIZER_ASKED)
        return false;
    /* Of a resumption, only the loops are optimized. */
    if (method->kind != METHOD_RESUMPTION && !tier_hook_use_kept_code(method)) {
        methods_asked++;
        tiering_optimize(method);
    }
    return true;
}

void runtime_hook_method_is_hot(Method *method)
{
    KEEP_ERRNO;
    ask_optimizer(method);
}

Method *runtime_hook_loop_is_hot(Method *method, uint32_t il_offset)
{
    KEEP_ERRNO;
    if (ask_optimizer(method))
        return NULL;
    bool is_new;
    Method *replacement = publish_find_loop(method, il_offset, &is_new);
    if (!is_new)
        return replacement;
    Error err;
    hide_thread();
    compile_loop(method, il_offset, &err);
    show_thread();
    /* The exit that led here is dear, however seldom it is taken. */
    const Resumption *resumption = resumption_of(method);
    if (resumption && resumption->outermost->jit_flags & JIT_OPTIMIZER_ASKED)
        deoptimize_ask_again(resumption->outermost);
    return publish_find_loop(method, il_offset, &is_new);
}
