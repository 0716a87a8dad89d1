/* gc/finalizers.h - the objects that have a finalizer yet to run, as a collection sees them. In a pause.
 *
 * Invariant: the queue of ready objects has room for every registered one, so a collection never needs memory. */
#pragma once

#include "gc/weak.h"

/* Moves the unreachable objects to the ready queue, critical ones last, and keeps them. Returns whether there were
 * any. The survivors count as old from now on. */
bool finalizers_queue_dead(const Tracer *tracer);

void finalizers_visit_ready(SlotVisitor *visit, void *context);
void finalizers_visit_registered(SlotVisitor *visit, void *context);
size_t finalizers_ready_count(void);
