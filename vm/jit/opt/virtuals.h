/* vm/jit/opt/virtuals.h - takes a slot out of an exit's frame state, and puts its contents in its place.
 *
 * An IR_DEOPTIMIZE may have a slot's address, or a new object, as an operand without making it escape. If the slot is
 * then promoted, the state gets a virtual for it: see vm/jit/ir/frame_state.h. */
#pragma once

#include "vm/jit/opt/graph.h"

/* Redirects every operand that points into the slot to a new virtual. Returns false, and makes none, if nothing would
 * read it. Otherwise the caller must add a field for every byte that is not padding. */
bool virtual_begin(Jit *jit, Ins *exit, const Slot *slot);
void virtual_add_field(Jit *jit, Ins *exit, uint32_t offset, Storage storage, Ins *value);
