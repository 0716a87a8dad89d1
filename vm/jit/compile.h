/* vm/jit/compile.h - runs one tier on a method. Any thread. For a first call, see jit_ensure_code. */
#pragma once

#include "vm/types/method.h"

/* Each publishes the code, or is false with `err` set. */
bool compile_baseline(Method *method, Error *err);
bool compile_optimized(Method *method, Error *err);
bool compile_loop(Method *method, uint32_t il_offset, Error *err);
