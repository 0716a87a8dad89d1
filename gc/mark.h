/* gc/mark.h - marks the old objects that can be reached, in a pause or beside the program.
 *
 * An object is grey while it is on the stack, or marked with CARD_WATCH on its cards. The second form is what the
 * barrier makes of a black object, what a young collection makes of its survivors, and what becomes of an object for
 * which the stack has no room. So marking needs no memory that it cannot do without, and no recursion.
 *
 * Invariant: marking is complete when, with the world stopped and the nursery empty, the roots are marked, the stack is
 *   empty and no card has CARD_WATCH.
 * Threads: a pause, or else the collector's thread. References to young objects are ignored. */
#pragma once

#include "gc/weak.h"

void mark_begin(void);
void mark_roots(void); /* in a pause */

/* Some tens of microseconds of work: on the stack while it has any, otherwise on the present pass over the watched
 * cards. Returns false, having done none, when that pass is over. */
bool mark_step(bool concurrent);

/* Starts another pass, and returns the number of cards that the last one found. */
size_t mark_restart_pass(void);

/* In a pause: marks to completion, or gives up at a time of the monotonic clock and returns false. */
bool mark_finish_by(int64_t deadline_nanoseconds);

extern const Tracer mark_tracer;

/* Frees the stack. Returns the bytes of all objects that were reached, not counting those that were made grey. */
size_t mark_end(void);

size_t mark_marked_bytes(void); /* so far */
