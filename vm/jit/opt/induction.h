/* vm/jit/opt/induction.h - induction variables: how a loop's values change from one iteration to the next, and how many
 * iterations it makes.
 *
 * A value is linear if every iteration adds the same stride to it, modulo its width. The header's phis that have an
 * invariant added to them are linear, and so are sums of linear values and their products with invariants. Iterations
 * are numbered from 0. Everything here takes a loop that has a preheader (graph_prepare_loops). */
#pragma once

#include "vm/jit/opt/guards.h"

typedef struct {
    Jit *jit;
    const Loop *loop;
    Block *preheader;
    BlockList latches;
    const bool *is_hoisted; /* by id: the loop's values that are about to be moved before it. May be NULL */

    /* induction_find_counter. Each latch goes back to the header while `counter stays limit`. */
    Ins *phi, *counter, *limit; /* the counter is the phi plus a constant; with several latches, it is the last one's */
    Condition stays;            /* never COND_EQ or COND_NE */
    bool tests_inequality;      /* the loop really goes on while the two differ */
    int64_t step;               /* the largest that a latch makes, without its sign */
} Induction;

typedef struct {
    enum { STRIDE_NONE, STRIDE_INVARIANT, STRIDE_CONSTANT } kind; /* a value that is not linear has none */
    int64_t constant;
    bool assumes_no_wrap; /* of an I32 that is widened on the way: see induction_require_no_wrap */
} Stride;

Induction induction_begin(Jit *jit, const Loop *loop);
bool induction_is_invariant(const Induction *induction, const Ins *value);
Ins *induction_start(const Induction *induction, const Ins *phi);
/* How many iterations the loop is expected to make each time that it is entered. */
float induction_usual_iterations(const Induction *induction);

/* ---- The counter ---- */

bool induction_find_counter(Induction *induction);

static inline bool condition_is_less(Condition condition)
{
    return condition == COND_LT || condition == COND_LE || condition == COND_ULT || condition == COND_ULE;
}

static inline bool condition_is_strict(Condition condition)
{
    return condition == COND_LT || condition == COND_GT || condition == COND_ULT || condition == COND_UGT;
}

/* Whether the limit may lie beyond the safe one, so near the edge of its type that the counter could step past it. */
bool induction_may_wrap(const Induction *induction);
int64_t induction_safe_limit(const Induction *induction);

/* The rest is for a loop with one latch. */

/* For a loop with a counter, if its start and limit are constants and it makes at most `most` iterations; else 0. */
uint32_t induction_constant_iterations(const Induction *induction, uint32_t most);
/* The number of the iteration after which the counter ends the loop: an IR_I64 below 2^32. */
Ins *induction_require_last_iteration(const Induction *induction, Guards *guards);

/* ---- Linear values. For a LOAD or a STORE, the functions that say so take its address. ---- */

Stride induction_stride(const Induction *induction, const Ins *value);
Stride induction_address_stride(const Induction *induction, const Ins *access);

/* Each inserts before `position`, which is before the loop. `iteration` is an IR_I64, or NULL for the first. */
Ins *induction_insert_value(const Induction *induction, Ins *position, Ins *value, Ins *iteration);
Ins *induction_insert_address(const Induction *induction, Ins *position, const Ins *access);
Ins *induction_insert_stride(const Induction *induction, Ins *position, Ins *value); /* of an integer */

/* The values of a linear integer in the first and the last iteration, as IR_I64s that do not wrap. */
typedef struct {
    Ins *first, *last;
    Stride stride;
} Extremes;

/* If the last fits 32 bits, an I32 never wraps, and lies between the two in every iteration. An I64 must have a
 * constant stride that fits 32 bits, and the caller must keep its first value within 32 bits. */
Extremes induction_insert_extremes(const Induction *induction, Ins *position, Ins *value, Ins *last_iteration,
                                   bool is_unsigned);
/* Ensures what the stride of an access's address assumes. */
void induction_require_no_wrap(const Induction *induction, Guards *guards, const Ins *access, Ins *last_iteration);
/* Likewise, and that the access needs no null check. */
void induction_require_access(const Induction *induction, Guards *guards, const Ins *access, Ins *last_iteration);
/* Ensures that two accesses, whose addresses have constant strides, never touch the same byte. */
void induction_require_disjoint(const Induction *induction, Guards *guards, const Ins *a, const Ins *b,
                                Ins *last_iteration);

/* Whether it is to an element of an array, a string or a span, at an index that is known to be within bounds. */
bool access_is_checked(const Ins *access);
/* Whether the address of `a` is a known number of bytes above that of `b`, in the same iteration. */
bool access_find_distance(const Ins *a, const Ins *b, int64_t *distance_bytes);
