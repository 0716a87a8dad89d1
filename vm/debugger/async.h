/* vm/debugger/async.h - async methods, which the C# compiler turns into state machines.
 *
 * This reads the private fields of the class library's tasks and builders, by name. Where it finds none that it knows,
 * the chain of callers just ends. */
#pragma once

#include "vm/debugger/eval/value.h"

/* Offsets in MoveNext. */
typedef struct {
    uint32_t yield_offset, resume_offset;
} Await;

/* These three load nothing. The awaits come in the order of their states. */
bool async_is_move_next(const Method *method);
Reader async_awaits(const Method *move_next);
bool async_next_await(Reader *awaits, Await *await);

/* An object that stands for one call of the method, wherever its machine is copied. NULL for a struct that has never
 * been suspended, unless `is_about_to_yield`. */
Value *async_identity(Evaluator *ev, Value *machine, bool is_about_to_yield);

/* Whether it has been suspended; and whether anything waits for its result. */
bool async_has_task(Evaluator *ev, Value *machine);
bool async_is_awaited(Evaluator *ev, Value *machine);

/* The machine of the async method that awaits this one, or NULL. */
Value *async_caller(Evaluator *ev, Value *machine);
Value *async_own_caller(Evaluator *ev, Value *machine); /* the nearest that is the user's own */

Method *async_move_next(Value *machine);
/* Where a suspended machine waits. */
uint32_t async_waiting_offset(Evaluator *ev, Value *machine);

/* Tasks can be made to wait for each other in a circle. */
enum { MAX_ASYNC_CALLERS = 1000 };
