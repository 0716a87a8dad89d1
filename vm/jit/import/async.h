/* vm/jit/import/async.h - the awaits, entry and returns of a runtime-async method: see docs/internals/async.md. */
#pragma once

#include "vm/jit/import/async_plan.h"
#include "vm/jit/import/importer.h"

typedef struct AsyncFrame {
    const AsyncPlan *plan;
    bool is_resumed;     /* the variant being imported is VARIANT_RESUMED */
    bool keeps_contexts; /* false for an await helper, which acts for its caller */
    Variable *hidden;    /* the last two variables: see async.c */
    Type *result;        /* of the IL */
    Handler *outer;      /* that guards the method from outside */
    Ins *filled;         /* the address of a slot for the continuation, on its way to one of the two blocks below */
    Block *suspensions[2];
} AsyncFrame;

/* Sets `im->async` if the IL is a runtime-async method's. Returns the signature that has its arguments. */
const Signature *async_open(Importer *im);
void async_declare_variables(Importer *im); /* once room has been made for them */

/* Comes before the first block of the IL. `has_begun` says that on-stack replacement has filled the variables. */
void async_enter(Importer *im, bool has_begun);

/* For `ret`: does what precedes it, and gives the value that the code is to return in place of `value`. */
Value async_leave(Importer *im, Value value);

/* Imports a call or callvirt that is an await, or is awaited at once. Returns false, having done nothing, for others.
 */
bool async_import_call(Importer *im, Method *method);

/* The two halves of returning a continuation, through Thread.continuation. */
void async_give_continuation(Importer *im, Ins *continuation);
Ins *async_take_continuation(Importer *im);
