/* vm/runtime/hooks.h - the functions of later layers that the runtime calls. */
#pragma once

#include "vm/types/method.h"

struct MissingAssembly;
struct ThreadRecord;

/* Gives `method` code, unless it has some. Managed mode. May collect, and may run managed code. */
bool runtime_hook_ensure_code(Method *method, Error *err);

/* As a thread ends: the first before it counts as stopped, and the second after. */
void runtime_hook_abandon_mutexes(struct ThreadRecord *record);
void runtime_hook_wake_joiners(struct ThreadRecord *record);

/* ---- RUNTIME helpers, which compiled code calls: see helpers.h ---- */

uintptr_t runtime_hook_resolve_cell(Method *method, uint32_t index);
void runtime_hook_method_is_hot(Method *method);
/* The descriptor of optimized code that takes over the loop, or NULL to go on. */
Method *runtime_hook_loop_is_hot(Method *method, uint32_t il_offset);
/* The descriptor of baseline code that goes on from the frame state in `buffer`: see vm/jit/ir/frame_state.h. */
Method *runtime_hook_deoptimize(uint8_t *buffer);
void runtime_hook_init_delegate(Object *delegate, Object *target, Method *method);
void runtime_hook_throw_missing(struct MissingAssembly *missing);
