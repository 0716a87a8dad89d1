/* vm/tier/compile.h - runs one tier on a method. Any thread, unless a function says otherwise. */
#pragma once

#include "vm/code/code.h"
#include "vm/image/writer.h"
#include "vm/jit/import/import.h"

/* Each publishes the code, or is false with `err` set. */
bool compile_baseline(Method *method, Error *err);
bool compile_optimized(Method *method, Error *err);
bool compile_loop(Method *method, uint32_t il_offset, Error *err);

/* An ImageCompiler. */
bool compile_for_image(Method *method, ImageReceiver *receive, void *data, Error *err);
/* Likewise with the optimizer, in the process that makes a snapshot. The code stays where it is. */
bool compile_for_snapshot(Method *method, ImageReceiver *receive, void *data, Error *err);

/* Reads the method's IL again, and makes no code: whether the instruction that lacked an assembly now finds it. Sets
 * `err->kind`, which is ERR_NONE unless the reading failed. */
bool compile_finds_assembly(Method *method, uint32_t il_offset, Error *err);

/* Gives the method its code from a native image, if one has it. `*threw` is as for aot_find_code. */
bool compile_take_from_image(Method *method, bool *threw);

/* Gives `method` code, unless it has some. The caller is in managed mode. May collect, and may run managed code. */
bool compile_ensure_code(Method *method, Error *err);
