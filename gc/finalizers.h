/* gc/finalizers.h - the objects that have a finalizer yet to run, as a collection sees them. In a pause.
 *
 * Invariant: the queue of ready objects has room for every registered one, so a collection never needs memory. */
#pragma once

#include "gc/weak.h"

/* Moves the unreachable objects to the ready queue, critical ones last, and keeps them. Returns whether there were
 * any. */
bool finalizers_queue_dead(const Tracer *tracer);

void finalizers_visit_ready(bool young_only, SlotVisitor *visit, void *context);
void finalizers_visit_registered(bool young_only, SlotVisitor *visit, void *context);
size_t finalizers_ready_count(void);

/* Finds out which entries young collections can pass over from now on. */
void finalizers_note_ages(void);
