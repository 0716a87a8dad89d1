/* vm/debugger/variables.h - the tree of variables: what a value shows when the user opens it.
 *
 * Whatever can be opened is a container, which the client knows by a reference. Those of an earlier stop are refused.
 * Threads: the server of the stop. */
#pragma once

#include "vm/debugger/eval/display.h"
#include "vm/debugger/protocol.h"

typedef struct {
    Evaluator *ev;
    int32_t first_reference;
    VECTOR(struct Container *) containers;
    uint32_t version; /* of the program's data, as far as the user has changed it */
} Variables;

/* `start` and `count` choose among the indexed children, or without those, among the named. A count of 0 is all. */
typedef struct {
    bool has_named, has_indexed;
    uint32_t start, count;
} Page;

void variables_begin(Variables *variables, Evaluator *ev);
void variables_note_change(Variables *variables);

int32_t variables_of_scope(Variables *variables, Scope *scope);

/* Adds the value's text to `description` under `key`, with its type, its reference and the numbers of its children.
 * `expression` gives the value in `scope`; either may be NULL. */
void variables_describe(Variables *variables, json_t *description, const char *key, Scope *scope, Value *value,
                        const char *expression, DisplayFormat format);

void variables_list(Variables *variables, int32_t reference, Page page, DisplayFormat format, json_t *list);

/* Stores the value of the expression `text` in a child, and returns what that then holds. */
Value *variables_set(Variables *variables, int32_t reference, const char *name, const char *text);
