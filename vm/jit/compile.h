/* vm/jit/compile.h - runs one compilation, of either tier. Any thread. */
#pragma once

#include "vm/types/method.h"

/* Each is false or NULL with `err` set. The first two publish the code in the descriptor. */
bool compile_baseline(Method *method, Error *err);
bool compile_optimized(Method *method, Error *err);
const void *compile_loop(Method *method, uint32_t il_offset, Error *err);
