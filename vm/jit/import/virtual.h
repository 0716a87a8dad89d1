/* vm/jit/import/virtual.h - virtual, interface and delegate calls.
 *
 * `args` is as in calls.h. */
#pragma once

#include "vm/jit/import/importer.h"

Value virtual_call(Importer *im, Method *declaration, Value *args);
Value virtual_call_delegate(Importer *im, const Signature *invoke, Value *args);
/* The value type's own implementation of a virtual method; NULL where it inherits one, which needs a box. */
Method *virtual_find_unboxed(Importer *im, Type *type, Method *declaration);
bool virtual_has_one_target(const Method *method); /* nothing can override it */
