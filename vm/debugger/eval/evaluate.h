/* vm/debugger/eval/evaluate.h - gives a C# expression its value, by walking its tree.
 *
 * Names and overloads are bound by declared types, as the compiler would bind them. Where that finds nothing, the
 * run-time type is tried, so that `item.Name` needs no cast when `item` is declared as an object. */
#pragma once

#include "vm/debugger/eval/scope.h"
#include "vm/debugger/eval/syntax.h"

/* Patterns and `out var` declare their variables in `scope`. */
Value *evaluate(Evaluator *ev, Scope *scope, const Node *node);
/* The whole of the text, which may end with a semicolon. */
Value *evaluate_text(Evaluator *ev, Scope *scope, const char *text);

/* `target = value` and `owner[key] = value`. Each gives the value that it stored. */
Value *evaluate_assignment(Evaluator *ev, Value *target, Value *value);
Value *evaluate_indexer_assignment(Evaluator *ev, Value *owner, Value *key, Value *value);
