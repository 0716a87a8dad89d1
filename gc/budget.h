/* gc/budget.h - how large each generation may grow, and the limit on both.
 *
 * The old generation may grow by half of what was alive, and a background cycle starts early enough to end by then. The
 * nursery's size is gc/young_policy.h's choice. Near the limit both shrink, so that the heap is collected more often
 * before an allocation fails.
 *
 * Threads: the budgets change in a pause. The limit is guarded by the heap's lock. */
#pragma once

#include "gc/young.h"

void budget_start(const GcConfig *config);

/* Reads the container's limit, and takes from it what the rest of the process uses. Small heaps never need to. */
void budget_read_limits(void);

/* Whether the program may have so much more. Part of the limit is held back until budget_open_reserve, so that a
 * program has room to handle its OutOfMemoryException. */
bool budget_allows(size_t size_bytes);
bool budget_allows_copies(size_t size_bytes); /* for the length of a pause, which may use the reserve */
bool budget_could_ever_allow(size_t size_bytes);
void budget_open_reserve(void);

/* Gives back free regions if they would take the resident size over the limit. */
void budget_keep_within_limit(void);

size_t budget_young_left_bytes(void);
void budget_set_young(size_t size_bytes); /* until the next collection */

/* Whether the old generation needs collecting, if it is to take `coming_bytes` more. */
bool budget_old_is_due(size_t coming_bytes);
uint32_t budget_old_left_percent(void);
void budget_add_pressure(int64_t change_bytes); /* any thread */

/* By how much the old generation has outgrown its goal, as a share of the growth that it was allowed. */
double budget_overshoot(size_t coming_bytes);

/* How much memory the heap will soon need, and should keep. */
size_t budget_resident_bytes(void);

/* What was alive in the old generation at its last collection. */
size_t budget_live_bytes(void);

void budget_after_young(const YoungOutcome *outcome);

/* Around a collection of the old generation. */
void budget_before_old(void);
/* `cycle_growth_bytes` became old while a background cycle marked, and count as alive without being known to be. An
 * idle collection does not put the next one off, since it leaves finalizers and weak handles for that one. */
void budget_after_old(size_t cycle_growth_bytes, bool is_idle);
