/* gc/handles.h - the handle tables, as a collection sees them. In a pause.
 *
 * Invariant: a free slot holds null, and a block that may refer to a young object is on a list of such. */
#pragma once

#include "gc/weak.h"

/* Visits the slots that are not null; of a dependent handle, both. */
void handles_visit(HandleKind kind, bool young_only, SlotVisitor *visit, void *context);

/* Visits the key of each dependent handle that has both objects. The dependent is in the next slot. */
void handles_visit_pairs(SlotVisitor *visit, void *context);

/* Keeps each dependent whose key survives so far. Returns whether it found a new one. */
bool handles_keep_dependents(const Tracer *tracer);

/* Clears the handles whose objects are dead, and updates the others. */
void handles_clear_dead(HandleKind kind, const Tracer *tracer);

/* Takes the blocks that have only old objects off those lists. */
void handles_note_ages(void);
