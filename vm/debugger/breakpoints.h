/* vm/debugger/breakpoints.h - the client's breakpoints on lines and functions, with their conditions, hit counts and
 * log messages.
 *
 * A breakpoint is bound to MethodDefs and IL offsets, and therefore holds in every instantiation. */
#pragma once

#include "vm/debugger/stop.h"

/* Handlers of requests. */
json_t *breakpoints_set_in_source(const json_t *request);
json_t *breakpoints_set_in_functions(const json_t *request);

/* Under the session's lock. */
void breakpoints_bind(Module *module);
void breakpoints_report_changes(void);
void breakpoints_clear(void);
bool breakpoints_exist_at(const Method *method, uint32_t il_offset);
bool breakpoints_include(int32_t id);

/* For a thread that has reached one: tests, counts and logs. Fills `cause` if the thread is to stop. */
void breakpoints_hit(Evaluator *ev, const StackFrame *frame, StopCause *cause);
