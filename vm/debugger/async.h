/* vm/debugger/async.h - async methods, of both kinds: the compiler's state machines, and runtime-async methods.
 *
 * A call that waits has no frame. It is described as one all the same, with its variables in `saved`: the machine, or
 * the runtime-async method's continuation.
 *
 * This reads the private fields of the class library's tasks and builders, by name. Where it finds none that it knows,
 * the chain of callers just ends. */
#pragma once

#include "vm/debugger/frames.h"

/* Offsets in MoveNext. */
typedef struct {
    uint32_t yield_offset, resume_offset;
} Await;

/* These three load nothing. The awaits come in the order of their states. */
bool async_is_move_next(const Method *method);
Reader async_awaits(const Method *move_next);
bool async_next_await(Reader *awaits, Await *await);

/* An object that stands for one call of the method, across all its awaits. It may be NULL before the first, unless the
 * frame `is_about_to_yield`. */
Value *async_identity(Evaluator *ev, const StackFrame *frame, bool is_about_to_yield);

/* Whether the call has been suspended; and whether anything waits for its result. */
bool async_has_waited(Evaluator *ev, const StackFrame *frame);
bool async_is_awaited(Evaluator *ev, const StackFrame *frame);

/* An async iterator has a task from its first await on, but may later be called like any method. */
bool async_is_iterator(Evaluator *ev, const StackFrame *frame);

/* The call that awaits this one, and the nearest such of the user's own. NULL if there is none, or it is not async. */
const StackFrame *async_caller(Evaluator *ev, const StackFrame *frame);
const StackFrame *async_own_caller(Evaluator *ev, const StackFrame *frame);

/* Tasks can be made to wait for each other in a circle. */
enum { MAX_ASYNC_CALLERS = 1000 };

/* ---- continuations.c: the runtime-async kind ---- */

/* That of a frame which has been resumed, or is about to yield; otherwise NULL. */
Value *continuation_of_frame(Evaluator *ev, const StackFrame *frame);
/* The task whose chain of continuations that frame is in, or NULL. */
Value *continuation_task_of_frame(Evaluator *ev, const StackFrame *frame);
/* The first call that waits in the chain from `link` on, which may be anything; or NULL. */
const StackFrame *continuation_find_call(Evaluator *ev, Value *link, Value *task);
Value *continuation_variable(Evaluator *ev, const StackFrame *call, uint32_t index); /* NULL if it was not kept */
