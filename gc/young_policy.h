/* gc/young_policy.h - how large the nursery is, how long survivors stay young, and how many workers copy them.
 *
 * All three are learnt from the collections so far. In a pause. */
#pragma once

#include "gc/young.h"

/* What the program may allocate before the next collection, if memory allows. */
size_t young_policy_size_bytes(void);

/* Whether survivors are promoted at once, and a smaller nursery would therefore promote no more. */
bool young_policy_is_pretenuring(void);

/* What the next collection will probably promote, and how much it will write to free regions. A mutator may ask
 * these, and for a plan, outside a pause. */
size_t young_policy_expected_promotion(void);
size_t young_policy_expected_new_memory(void);

/* For a collection that allocation has caused. */
YoungPlan young_policy_plan(void);

/* For one whose cause dictates the tenuring threshold. */
YoungPlan young_policy_plan_by_age(uint32_t tenure_age);

/* After the first kind, and after any other collection. */
void young_policy_learn(const YoungPlan *plan, const YoungOutcome *outcome);
void young_policy_forget_ages(void);
