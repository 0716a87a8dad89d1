/* vm/jit/import/frame.h - a method's variables, its entry and its exits, on-stack replacement included. */
#pragma once

#include "vm/jit/import/memory.h"

Importer *frame_new_importer(Jit *jit, Builder *builder, Method *method, const Body *body);
Memory frame_variable(Importer *im, Variable *variable);
Value frame_load(Importer *im, uint32_t index);
void frame_store(Importer *im, uint32_t index, Value value);
/* For what `newobj` or `dup` pushes. Unoptimized code on `dotnet` holds such an object until the method returns, and
 * programs rely on that: Release IL has no variable for a timer that Main starts and never names again. */
void frame_keep_temporary(Importer *im, Value value);
void frame_enter(Importer *im); /* what any method does first, inlined or not, once its arguments are in place */
void frame_leave(Importer *im); /* once all of it has been imported */
void frame_return(Importer *im);
void frame_return_value(Importer *im, Value value); /* its last step, with nothing left to check or undo */
void frame_loop_header(Importer *im);
/* Whether a struct's method of this signature has a way to give its caller the address that it got as `this`. */
bool frame_may_hand_out_this(const Signature *signature);
