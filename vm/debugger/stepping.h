/* vm/debugger/stepping.h - steps in, over and out, and across awaits.
 *
 * There is one step at a time, and any stop ends it. While it lasts, all threads run. It follows one activation: a
 * frame of a thread, or while that method waits, the object that has its state. */
#pragma once

#include "vm/debugger/stop.h"

typedef enum { STEP_NONE, STEP_IN, STEP_OVER, STEP_OUT, STEP_TO_ENTRY } StepKind;

/* For the server of a stop. */
void step_begin(Evaluator *ev, StepKind kind, const StoppedThread *thread);

/* Under the session's lock. The last tells whether such a point of the method can matter to the step. */
void step_to_entry(void);
void step_cancel(void);
bool step_wants(const Method *method, uint8_t point_kinds);

/* For a thread whose exception is about to unwind its frames up to `catch_frame`. */
void step_note_exception(Evaluator *ev, uintptr_t catch_frame);

/* For a thread at a point that the step wants. Fills `cause` if the step ends here. */
void step_arrive(Evaluator *ev, const StackFrame *frame, uint8_t point_kinds, StopCause *cause);
