/* vm/tier/pitch.h - frees compiled code. A pitched method is compiled again when it is next called.
 *
 * All that refers to a method holds its descriptor, never its code, so the only code that must stay is that of the
 * methods that a stack is in, or that are being compiled. */
#pragma once

#include "vm/types/method.h"

/* With the world stopped. Optimized code is expensive to make again, and stays if `spare_optimized`. */
void pitch_code(bool spare_optimized);

/* With the world stopped: whether a stack is in the method, or it is being compiled. */
bool pitch_must_keep(const Method *method);

/* Pitches if --code-limit or --stress=pitch asks for it, or `is_full`. Managed mode; a safepoint. */
void pitch_if_due(bool is_full);
