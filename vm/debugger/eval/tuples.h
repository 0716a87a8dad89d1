/* vm/debugger/eval/tuples.h - the names of a tuple's elements, which belong to a variable or a member and not to the
 * type.
 *
 * They are known only where the declared type is the tuple itself, with up to seven elements. */
#pragma once

#include "vm/debugger/eval/value.h"

uint32_t tuple_length(const Type *type); /* 0 for any other type */
Value *tuple_element(Evaluator *ev, Value *tuple, uint32_t index);
Value *tuple_find_element(Evaluator *ev, Value *value, const char *name); /* or NULL */

/* Both set `element_names` if the value, which may be NULL, is such a tuple. They return it. The first reads the
 * attribute on a Field, Property or Param, and the second a PDB's note on a local. */
Value *tuple_name_by_attribute(Evaluator *ev, Value *value, const Module *module, Token token);
Value *tuple_name_by_note(Evaluator *ev, Value *value, Bytes note);
