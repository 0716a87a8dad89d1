/* vm/tier/tiering.h - decides when a method is optimized, and on which thread.
 *
 * Baseline code counts calls and loop iterations down in Method.counter. At zero the method is queued for the
 * compiler's thread, and goes on in baseline code until a store to Method.code sends later calls to the new code. A
 * loop that is still running some iterations later is compiled by the thread that runs it, which then enters the new
 * code: on-stack replacement. */
#pragma once

#include "vm/types/method.h"

/* For a method that has just been given baseline code. */
int32_t tiering_first_count(void);

/* Whether many methods have been optimized. The hottest tend to be among the first. */
bool tiering_program_is_large(void);

/* Now, or soon on the compiler's thread. Managed mode; may collect. */
void tiering_optimize(Method *method);

/* Keeps the zones of the methods that wait for the compiler's thread. With the world stopped. */
void tiering_keep_zones(void);
