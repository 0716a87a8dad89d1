/* vm/debugger/frames.h - a stopped thread's frames, and the variables that the source has in each. */
#pragma once

#include "vm/debugger/eval/scope.h"
#include "vm/debugger/points.h"

typedef struct {
    Method *method;
    uint32_t il_offset;
    uintptr_t address;              /* its frame pointer; callers have higher ones. 0 for an async caller */
    const DescribedCode *described; /* NULL if its variables cannot be found */
    const Thread *thread;           /* NULL for an async caller */
    Value *saved, *task;            /* of an async caller, which has no frame: see async.h */
} StackFrame;

typedef VECTOR(StackFrame) StackFrames;

/* Newest first, from one of the thread's transitions. The thread is the caller, or is held. */
StackFrames frames_list(Evaluator *ev, const Thread *thread, struct Transition *newest);

static inline StackFrames frames_list_own(Evaluator *ev)
{
    return frames_list(ev, current_thread, current_thread->transition);
}

/* An argument or a local. NULL if it has no place, or is a byref that refers to nothing yet. */
Value *frame_value(Evaluator *ev, const StackFrame *frame, uint32_t index);

/* Hoisted and captured variables have their names in the source, and `this` is the source's too. */
Scope *frame_scope(Evaluator *ev, const StackFrame *frame);
