/* vm/jit/import/arrays.h - the array instructions, and the methods of array types. */
#pragma once

#include "vm/jit/import/memory.h"

void arrays_new(Importer *im);
void arrays_access(Importer *im);
Value arrays_call(Importer *im, Method *method, const Signature *signature, Value *args);
Ins *arrays_allocate(Importer *im, Type *type, Ins *length);    /* a T[] or a string */
Ins *arrays_check_index(Importer *im, Ins *index, Ins *length); /* returns it as a word */
Memory arrays_index(Importer *im, Ins *base, size_t offset, Ins *index, uint32_t element_size);
