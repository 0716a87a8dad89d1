/* vm/tier/deoptimize.h - what happens when optimized code leaves by an exit.
 *
 * Each frame state that is ever used gets a resumption for each of its frames: baseline code, compiled at its first
 * call, that collects a profile of its own. An exit that is seldom taken costs no more than that. Once one is taken
 * often, those profiles are added to their methods', and the method is optimized again. Its old code stays valid.
 *
 * Threads: any. */
#pragma once

#include "vm/types/method.h"

/* Whether new optimized code for the method may have exits. */
bool deoptimize_allows_exits(const Method *method, bool is_osr);

/* Under --stress=deopt, what the extra exits count down; otherwise NULL. */
int32_t *deoptimize_stress_countdown(void);

/* Before `method` is optimized: gives every method what its resumptions have learnt. */
void deoptimize_gather_profiles(Method *method);

/* Has a method optimized again, unless that is under way or has been done too often. Managed mode; may collect. */
void deoptimize_ask_again(Method *method);
