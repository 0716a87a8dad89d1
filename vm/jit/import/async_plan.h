/* vm/jit/import/async_plan.h - where a runtime-async method may suspend, and what its continuation then holds.
 *
 * Invariant: a plan follows from the IL and the layouts of types alone. A continuation that any code of the method has
 *   filled can therefore be resumed by any other: of another tier, from a native image, or compiled after pitching.
 * Threads: any that may load types. A plan is made once, and lasts as long as its method. */
#pragma once

#include "vm/types/async.h"

/* The fields that lead every continuation, at the positions that the class library's flags can express. */
enum { SAVED_EXECUTION_CONTEXT, SAVED_SCHEDULING_CONTEXT, SAVED_EXCEPTION, SAVED_FIXED_COUNT };

enum { ASYNC_HIDDEN_VARIABLES = 2 }; /* after the locals: see async.c */

/* With Jit.debug_points, an await has two more, which are numbered by offsets within its call instruction. At both, the
 * first hidden variable holds the method's continuation. */
enum { ASYNC_YIELD_POINT = 1, ASYNC_RESUME_POINT };

typedef struct AwaitPoint {
    /* The class library's ResumeInfo. It gives `self` back when it adds the await to an exception's trace. */
    Method *resumed;
    const struct AwaitPoint *self;

    uint32_t il_offset, next_offset; /* of the call of the await helper */
    bool is_guarded;                 /* it is in a try block, and must see an exception of what it awaits */
    SavedField result;               /* its type may be void */
    uint32_t depth, live_count;
    const SavedField *stack; /* the evaluation stack, deepest first. An offset is 0 for what cannot be kept: a byref */
    const uint32_t *live;    /* the numbers of the variables to keep */
} AwaitPoint;

typedef struct {
    Type *type;                  /* of the continuation; NULL if there are no awaits */
    const SavedField *variables; /* by number; filled for those that some await keeps */
    uint32_t count;
    AwaitPoint points[]; /* in the order of the IL. A continuation's State is an index */
} AsyncPlan;

/* `body` is what method_async_body gives. */
const AsyncPlan *async_plan(Method *body, Error *err);

/* NULL if no await helper is called there, or its caller has no more to do than return. */
const AwaitPoint *async_plan_find(const AsyncPlan *plan, uint32_t il_offset);

static inline uint32_t saved_fixed_offset(uint32_t which)
{
    return continuation_data_offset() + which * POINTER_SIZE;
}
