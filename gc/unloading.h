/* gc/unloading.h - finds out, during a full blocking collection, which retired zones the heap still refers to.
 *
 * While a zone is condemned its statics are no roots, and its frozen objects do not count as alive. The marker knows
 * nothing of zones, so that it pays nothing for them: once it has finished, the marked objects are walked instead. */
#pragma once

#include "gc/weak.h"

/* Keeps the zones that marked objects refer to, and then those zones' statics. Returns whether there is more to trace.
 * False at once unless the collection is unloading. */
bool unloading_keep_zones(const Tracer *tracer);

void unloading_begin(void); /* before marking */
void unloading_end(void);   /* once no dead object is left in the heap */
