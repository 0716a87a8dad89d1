/* vm/jit/import/calls.h - the instructions that call a method, or take its address.
 *
 * `args` may hold deferred values, and is overwritten. */
#pragma once

#include "vm/jit/import/importer.h"

void calls_import(Importer *im);
Value calls_direct(Importer *im, Method *method, Value *args);     /* expands, inlines or calls just this method */
Value calls_descriptor(Importer *im, Method *method, Value *args); /* calls it */
void calls_coerce(Importer *im, const Signature *signature, Value *args);
Value calls_virtual(Importer *im, Method *method, Value *args); /* as callvirt does, with its prefix */
Value *calls_pop_arguments(Importer *im, const Signature *signature);
