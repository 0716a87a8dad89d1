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

/* Likewise, with the message that the library's resources have under `key`. */
bool throw_resource(const char *name_space, const char *name, const char *key);
bool throw_out_of_memory(void); /* works with the heap full */
bool throw_invalid_cast(const Type *from, const Type *to);

/* The exception that the matching throw_ function would throw, or the one that making it raised. Nothing is left
 * pending. Never NULL. */
Object *exception_from_error(const Error *err);
Object *exception_from_kind(ErrorKind kind);
/* Likewise, by the class's constructor that takes (string, Exception). `inner` may be NULL. */
Object *exception_new(Type *type, const char *text, Object *inner);
/* Whether every thread shares it, so that it takes no stack trace: the OutOfMemoryException of last resort. */
bool exception_is_shared(const Object *exception);
void exception_prepare_out_of_memory(void); /* makes it, at start-up */

/* IL may throw any other object too. */
bool object_is_exception(const Object *object);

static inline bool exception_is_pending(void)
{
    return current_thread->pending != NULL;
}

/* Whether the thread is within a filter, a catch block, a finally block or an event that an exception has started. */
bool exception_is_in_flight(void);

/* Clears the pending exception, and returns it. */
Object *exception_take(void);

/* Raises AppDomain.UnhandledException and prints the report. The caller then runs the finally blocks, and aborts. */
void exception_report_unhandled(Object *exception);
/* Adds what its ToString gives, or its class's name if that throws. May collect. */
void exception_to_text(Text *text, Object *exception);
/* Prints a line that says why the process is about to end, and keeps it for the tools. `reason` must stay. */
void runtime_explain_abort(const char *reason);
/* Tells the tools, and ends the process with SIGABRT. */
_Noreturn void runtime_abort(void);
