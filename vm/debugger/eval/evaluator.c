#include "vm/debugger/eval/evaluator.h"

#include <stdarg.h>
#include <stdio.h>

#include "vm/base/path.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/value.h"
#include "vm/runtime/exception.h"
#include "vm/types/known.h"

void evaluator_begin(Evaluator *ev, int64_t limit_nanoseconds)
{
    Thread *thread = current_thread;
    *ev = (Evaluator){.anchor.previous = thread->roots,
                      .outer_roots = thread->roots,
                      .thread = thread,
                      .limit_nanoseconds = limit_nanoseconds};
    thread->roots = &ev->anchor;
}

void evaluator_end(Evaluator *ev)
{
    DEBUG_ASSERT(ev->thread->roots == &ev->anchor);
    ev->thread->roots = ev->outer_roots;
    arena_free(&ev->arena);
}

void eval_add_root(Evaluator *ev, void *slots, uint32_t count, bool is_byref)
{
    Root *root = ARENA_NEW(&ev->arena, Root);
    *root = (Root){ev->anchor.previous, slots, count, is_byref};
    ev->anchor.previous = root;
}

bool eval_attempt(Evaluator *ev, void (*work)(Evaluator *ev, void *data), void *data)
{
    jmp_buf escape, *const outer = ev->escape;
    const uint32_t display_depth = ev->display_depth;
    ev->escape = &escape;
    ev->exception = NULL;
    if (setjmp(escape) == 0) {
        work(ev, data);
        ev->escape = outer;
        return true;
    }
    ev->escape = outer;
    ev->display_depth = display_depth;
    if (ev->is_abandoned && outer)
        longjmp(*outer, 1);
    return false;
}

static char *format_list(Evaluator *ev, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size_bytes = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = arena_alloc(&ev->arena, size_bytes);
    vsnprintf(text, size_bytes, format, args);
    return text;
}

char *eval_format(Evaluator *ev, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_list(ev, format, args);
    va_end(args);
    return text;
}

char *eval_keep_text(Evaluator *ev, Text *text)
{
    char *kept = arena_string(&ev->arena, text_string(text));
    text_free(text);
    return kept;
}

void eval_fail(Evaluator *ev, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ev->error = format_list(ev, format, args);
    va_end(args);
    longjmp(*ev->escape, 1);
}

/* The Message property might throw in turn, so this takes the field. */
void eval_fail_with_pending(Evaluator *ev)
{
    Value *exception = value_of_object(ev, exception_take());
    const Field *field = CORELIB_FIELD("System", "Exception", "_message");
    const String *message = OBJECT_FIELD(String *, value_object(exception), field);
    const char *text = message ? value_string_text(ev, message) : NULL;
    ev->exception = exception;
    eval_fail(ev, "%s was thrown%s%s", name_of_type(ev, exception->type), text ? ": " : ".", text ? text : "");
}

void eval_require(Evaluator *ev, bool succeeded, const Error *err)
{
    if (!succeeded && err->kind == ERR_PENDING)
        eval_fail_with_pending(ev);
    if (!succeeded)
        eval_fail(ev, "%s", err->message);
}
