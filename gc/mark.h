/* gc/mark.h - marks the old objects that can be reached, in a pause or beside the program.
 *
 * An object is grey while it is on the stack, or marked with CARD_WATCH on its cards. The second form is what the
 * barrier makes of a black object, what a young collection makes of its survivors, and what becomes of an object for
 * which the stack has no room. So marking needs no memory that it cannot do without, and no recursion.
 *
 * Termination: the program can hide an object from the marker only by storing its address in an object that has been
 *   scanned, which dirties that card, or in a root or a young object. Marking is therefore complete when, with the
 *   world stopped, the roots and the young objects have been scanned, the stacks are empty and no card has CARD_WATCH.
 *   Passes over the watched cards beside the program only make that last pause short.
 * Threads: a pause, or else the collector's thread, with helpers where there is much to do. References to young objects
 *   are ignored, and those objects count as alive. */
#pragma once

#include "gc/weak.h"

/* With `keeps_weak`, weak handles and objects with finalizers count as roots. */
void mark_begin(bool keeps_weak);
void mark_roots(void); /* in a pause */

/* Some tens of microseconds of work: on the stack while it has any, otherwise on the present pass over the watched
 * cards. Returns false, having done none, when that pass is over. Beside the program, `interrupt` is not NULL; the step
 * may then go on with helpers until that word is other than 0. */
bool mark_step(const _Atomic uint32_t *interrupt);

/* Once a pass is over, beside the program: starts another, and returns the number of cards that the last one found. */
size_t mark_restart_pass(void);

/* In a pause: marks to completion, or gives up at a time of the monotonic clock and returns false. */
bool mark_finish_by(int64_t deadline_nanoseconds);

extern const Tracer mark_tracer;

/* Frees the stacks. Returns the bytes of all objects that were reached, not counting those that were made grey. */
size_t mark_end(void);

size_t mark_marked_bytes(void); /* so far */
