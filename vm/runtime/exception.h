/* vm/runtime/exception.h - how C code throws: it leaves an exception pending, and returns.
 *
 * Each throw_ function returns false, and may collect. */
#pragma once

#include "vm/runtime/object.h"

bool throw_object(Object *exception);
bool throw_error(const Error *err); /* keeps what is pending for ERR_PENDING */
bool throw_kind(ErrorKind kind, const char *format, ...) PRINTF_LIKE(2, 3);
/* Any exception class of CoreLib; the default message where `message` is NULL. */
bool throw_new(const char *name_space, const char *name, const char *message);

static inline bool exception_is_pending(void)
{
    return current_thread->pending != NULL;
}

/* Clears the pending exception, and returns it. */
Object *exception_take(void);

/* Raises AppDomain.UnhandledException and prints the report. The caller then runs the finally blocks, and aborts. */
void exception_report_unhandled(Object *exception);
/* Ends the process with SIGABRT. */
_Noreturn void runtime_abort(void);
