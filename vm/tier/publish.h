/* vm/tier/publish.h - ties compiled code to its descriptor, and unties it for pitching.
 *
 * Invariant: a method's cells, its baseline code and the code that takes over its loops come and go together, since
 *   each depends on the layout of the others.
 * Threads: any. One lock covers it all, and nothing that holds it reaches a safepoint. */
#pragma once

#include "vm/code/cells.h"
#include "vm/code/code.h"
#include "vm/code/suspension.h"

/* From before a compilation starts until its code is published: pitching leaves the method alone meanwhile. */
typedef struct Underway {
    struct Underway *next;
    Method *method;
} Underway;

void publish_begin(Underway *underway, Method *method);
void publish_end(Underway *underway);

/* Takes `cells`, and `code` too: it may be freed for an equal block. If another thread has published code
 * first, that code stays. */
void publish_baseline(Method *method, const Code *code, uintptr_t *cells);
void publish_optimized(Method *method, const Code *code);

void publish_suspend(Suspension *suspension); /* does nothing if its method has no code */
Suspension *publish_find_suspension(const Method *method);
/* Does nothing if it has ended. Without `keeps_code`, the world must be stopped, and no frame be in the method. */
void publish_resume(Suspension *suspension, bool keeps_code);

/* The descriptor of the code that takes over a loop, or NULL. `*is_new` is set for the first caller only, which is
 * to compile it. */
Method *publish_find_loop(Method *method, uint32_t il_offset, bool *is_new);
void publish_loop(Method *method, uint32_t il_offset, const Code *code);
/* The loop that `code` takes over is to get new code. False if that has been said already. */
bool publish_retire_loop(const Code *code);

/* Adds what a METHOD_RESUMPTION has counted, `weight` times, to the profile of its method. */
void publish_move_profile(Method *resumption, uint32_t weight);

/* A method whose baseline code came out equal to an existing block, and that runs that block instead. The block's own
 * `method` is its owner. */
typedef struct {
    Method *method;
    const Code *code;
} Sharer;

/* For pitching, with the world stopped. Call the middle ones between publish_lock and publish_unlock. A block's sharers
 * must be withdrawn if the block is. */
const Underway *publish_lock(void);
bool publish_is_suspended(const Method *method);
void publish_withdraw(const Code *code);
/* As code_sweep. `keep` withdraws each block that it does not want. */
void publish_sweep(bool (*keep)(const Code *code, void *data), void *data);
void publish_sweep_sharers(bool (*keep)(Sharer sharer, void *data), void *data);
void publish_unlock(void);
