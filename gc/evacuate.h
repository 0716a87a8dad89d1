/* gc/evacuate.h - copies the young objects that can be reached, on one worker or on several.
 *
 * An object below the tenuring threshold is copied to a young region, one collection older; any other is promoted.
 * Pinned and large objects stay where they are. Tracing is depth first, which puts an object near those that it refers
 * to. Wherever an old object is left with a reference to a young one, its card is set for the next collection.
 *
 * In a pause, with the roots gathered and the pinned objects marked. */
#pragma once

#include "gc/weak.h"
#include "gc/young.h"

/* Evacuates all that the roots and the dirty cards lead to. */
void evacuate_reachable(const YoungPlan *plan, YoungOutcome *outcome);

/* For what follows, on the pause's own thread. */
extern const Tracer evacuate_tracer;

/* Completes the outcome's counts. Returns the first of the regions that hold the young copies. */
uint32_t evacuate_finish(YoungOutcome *outcome);
