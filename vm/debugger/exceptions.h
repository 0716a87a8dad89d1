/* vm/debugger/exceptions.h - stops on exceptions, between the pass that finds the catch and the one that unwinds. */
#pragma once

#include "vm/base/events.h"
#include "vm/debugger/stop.h"

json_t *exceptions_set_filters(const json_t *request);
void exceptions_clear(void); /* under the session's lock */

void exceptions_consider(const ExceptionRoute *route);

/* Fills the body of the response to exceptionInfo. */
void exceptions_describe(Evaluator *ev, const StopCause *cause, json_t *body);
