/* vm/jit/import/lower.h - takes calls, parameters and returns apart, as the calling convention has them. */
#pragma once

#include "vm/jit/import/importer.h"

const CallLayout *lower_layout(Jit *jit, const Signature *signature, bool native);
Value lower_call(Importer *im, CallKind kind, Ins *target, const Signature *signature, Value *args, Method *method);
void lower_parameters(Importer *im, const Signature *signature, Variable *variables);
void lower_return(Importer *im, Value value);
/* Calls code that takes over from this frame, and returns its result. Gives the call. */
Ins *lower_hand_over(Importer *im, Ins *descriptor, Ins *address);
