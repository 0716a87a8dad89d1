/* vm/debugger/frames.h - a stopped thread's frames, and the variables that the source has in each. */
#pragma once

#include "vm/debugger/eval/scope.h"
#include "vm/debugger/points.h"

typedef struct {
    Method *method;
    uint32_t il_offset;
    uintptr_t address;              /* its frame pointer; callers have higher ones. 0 for an async caller */
    const DescribedCode *described; /* NULL if its variables cannot be found */
    Value *machine;                 /* of an async caller, which has no frame */
} StackFrame;

typedef VECTOR(StackFrame) StackFrames;

/* Newest first, from a thread's transition. The thread is the caller, or is held. */
StackFrames frames_list(Evaluator *ev, struct Transition *newest);

/* The state machine that the frame runs, if it is an async method's and is known; otherwise NULL. */
Value *frame_async_machine(Evaluator *ev, const StackFrame *frame);

/* Hoisted and captured variables have their names in the source, and `this` is the source's too. */
Scope *frame_scope(Evaluator *ev, const StackFrame *frame);
