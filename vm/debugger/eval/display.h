/* vm/debugger/eval/display.h - a value as one line of text, by its run-time type, as C# debuggers show it. */
#pragma once

#include "vm/debugger/eval/scope.h"

/* What may follow an expression, after a comma: h, d, nq and raw. */
typedef struct {
    bool in_hex, without_quotes;
    bool is_raw;   /* leave out DebuggerDisplay, DebuggerTypeProxy and ToString */
    bool is_whole; /* do not cut a long string short */
} DisplayFormat;

/* Never fails for what the value's own code does: that shows in the text. */
char *display_value(Evaluator *ev, Value *value, DisplayFormat format);

/* Reads the specifiers at the start of `*text`, if there are any. */
DisplayFormat display_read_format(Evaluator *ev, const char **text, DisplayFormat format);

/* Replaces each {expression} with its value, or with its error. For DebuggerDisplay and log messages. */
char *display_template(Evaluator *ev, Scope *scope, const char *template, DisplayFormat format);

/* What the Name of its type's DebuggerDisplay gives, as for a dictionary's entry; or NULL. */
char *display_name(Evaluator *ev, Value *value);

/* The DebuggerTypeProxy of the type or of a base class, with its type arguments; or NULL. */
Type *display_proxy_type(Evaluator *ev, Type *type);
