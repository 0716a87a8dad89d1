/* vm/debugger/eval/evaluator.h - the memory, errors and time limit of a debugger's work on one thread.
 *
 * This folder reads and changes a program's values, and evaluates C# expressions over them. It knows nothing of the
 * protocol, of breakpoints or of frames. It runs the program's code only for a property, a method or a static
 * constructor, and therefore fields and operators work whatever locks the stopped threads hold.
 *
 * Every function that takes an Evaluator may collect, and may fail by jumping out to eval_attempt. So none holds a
 * lock, a ROOT or malloc'ed memory: strings and Values lie in the evaluator's arena, and are roots until it ends.
 * Threads: an Evaluator belongs to one thread, in managed mode. One other thread calls evaluations_watch. */
#pragma once

#include "vm/base/arena.h"
#include "vm/runtime/object.h"

typedef struct Evaluator {
    Arena arena;
    Root anchor; /* the Values' roots are linked in below it */
    Root *outer_roots;
    Thread *thread;
    jmp_buf *escape;
    const char *error;       /* of the last attempt that failed */
    struct Value *exception; /* what the program threw, if that is why */
    uint32_t display_depth;

    /* Of the call in progress; under the lock of evaluations. */
    int64_t limit_nanoseconds, used_nanoseconds, next_abort_nanoseconds;
    struct Evaluator *next_calling;
    const struct Transition *base; /* where the thread was before the call */
    bool may_be_abandoned, has_overflowed;
    bool has_been_interrupted;
    _Atomic bool must_abort, is_abandoned;
    _Atomic uint32_t is_being_interrupted;     /* a futex */
    _Atomic(struct Transition *) stuck_native; /* where it was in a system call at the last look */
} Evaluator;

/* They nest as ROOT does. The limit is for each call into the program, and is halved by each that exceeds it. */
void evaluator_begin(Evaluator *ev, int64_t limit_nanoseconds);
void evaluator_end(Evaluator *ev);

/* False if `work` failed, with `error` set. Once the evaluator is abandoned, only the outermost attempt returns. */
bool eval_attempt(Evaluator *ev, void (*work)(Evaluator *ev, void *data), void *data);

_Noreturn void eval_fail(Evaluator *ev, const char *format, ...) PRINTF_LIKE(2, 3);
/* Fails with the pending exception; or with `err`, if `succeeded` is false. */
_Noreturn void eval_fail_with_pending(Evaluator *ev);
void eval_require(Evaluator *ev, bool succeeded, const Error *err);

char *eval_format(Evaluator *ev, const char *format, ...) PRINTF_LIKE(2, 3);
char *eval_keep_text(Evaluator *ev, Text *text); /* frees the text */

/* Makes `count` words a root until the evaluator ends. */
void eval_add_root(Evaluator *ev, void *slots, uint32_t count, bool is_byref);

/* ---- guard.c: running the program's code ---- */

/* call_managed and type_initialize, within the time limit. Breakpoints do not stop them. */
void eval_call_guarded(Evaluator *ev, Method *method, void *const *args, void *result);
void eval_initialize_type(Evaluator *ev, Type *type);

static inline bool eval_is_running_code(void)
{
    return current_thread->on_poll;
}

/* Counts the time against each call in progress, and aborts those that are over their limit. Returns true if it has
 * given up on one that `may_be_abandoned`: that will fail whenever it returns, without touching anything shared. For a
 * thread that the VM does not know, every few hundredths of a second. */
bool evaluations_watch(int64_t elapsed_nanoseconds);
bool evaluations_are_running(void);
