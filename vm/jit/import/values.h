/* vm/jit/import/values.h - the evaluation stack, and what is known of the values on it. */
#pragma once

#include "vm/jit/import/importer.h"

void import_push(Importer *im, Value value);
Value *import_peek(Importer *im, uint32_t count); /* the top `count` values, the deepest first */
Value import_pop(Importer *im);
Ins *import_pop_scalar(Importer *im);
Ins *import_pop_as(Importer *im, IrType type);
Ins *import_pop_pointer(Importer *im);                      /* a reference, a byref or a word */
Value import_materialize(Importer *im, Value value);        /* builds the IR of a deferred value */
Value import_coerce(Importer *im, Value value, Type *type); /* to what a variable of `type` holds */
Value import_typed(Ins *ins, Type *type);                   /* a scalar, with what its declared type says */
Value import_exact(Ins *ins, Type *type);                   /* an object of just this type, so not null */
/* Copies an aliased struct to a temporary of its own. */
Value import_unalias(Importer *im, Value value);
/* Does that for the whole stack. Call it before a store or a call, which might change a slot that a value is in. */
void import_before_effect(Importer *im);
Type *import_exact_class(Value value); /* of a reference that is not null; NULL if unknown */
