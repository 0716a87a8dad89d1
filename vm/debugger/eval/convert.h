/* vm/debugger/eval/convert.h - C#'s conversions. */
#pragma once

#include "vm/debugger/eval/value.h"

/* Whether there is an implicit one: numeric, nullable, reference or boxing; or by an operator, after one of those. */
bool convert_is_implicit(Evaluator *ev, const Value *value, Type *to);
bool convert_type_is_implicit(Evaluator *ev, Type *from, Type *to);

/* Both give a new temporary of the type `to`, or fail. The first tries the run-time type if the declared one does not
 * convert, which spares the user a cast. */
Value *convert_implicitly(Evaluator *ev, Value *value, Type *to);
Value *convert_explicitly(Evaluator *ev, Value *value, Type *to);

bool convert_to_bool(Evaluator *ev, Value *value);
/* `value is type` */
bool value_is_instance(Evaluator *ev, Value *value, Type *type);
