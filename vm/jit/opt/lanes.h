/* vm/jit/opt/lanes.h - computes a loop's scalar values for several iterations at once, one in each lane of a vector.
 *
 * A value is asked for at a width: each lane then holds its lowest so many bytes. The narrowest lanes of a loop fill
 * one vector, and wider ones take two, four or eight, its "parts". Because the low bytes of a sum or a product depend
 * only on the low bytes of the operands, a loop from bytes to bytes stays in bytes, although its IR is all I32. */
#pragma once

#include "vm/jit/opt/induction.h"
#include "vm/jit/opt/vectors.h"

enum { LANE_WIDTHS = 4 };

/* What is known of one of the loop's instructions. */
typedef struct {
    Ins *choice;        /* for a phi that is not the header's: the same as SELECTs, which are in no block */
    const Ins *carries; /* the reduction's phi that it depends on, the loop's jump if there are several, or NULL */
    Ins **parts[LANE_WIDTHS]; /* by the logarithm of the width; NULL until it is computed */
} Scalar;

typedef struct {
    const Induction *induction;
    IrType type;              /* of the vectors */
    uint32_t count;           /* of iterations at once */
    bool descends;            /* the first lane has the last of them, as memory does when the loop goes down an array */
    Ins *iteration;           /* the number of the earliest */
    Ins *setup;               /* invariants are inserted before this, ahead of the loop, */
    Ins *position;            /* and the rest before this */
    VECTOR(Scalar *) scalars; /* by the `mark` of one of the loop's instructions */
    bool has_failed;          /* something could not be computed, so the results mean nothing */
    uint32_t missed_bytes;    /* if that was for want of narrower lanes, their width */
} Lanes;

/* Gives an instruction of the loop its Scalar. */
Scalar *lanes_add_scalar(Lanes *lanes, Ins *ins);

static inline Scalar *lanes_scalar(const Lanes *lanes, const Ins *ins)
{
    return lanes->scalars.items[ins->mark];
}

static inline uint32_t lanes_part_count(const Lanes *lanes, uint32_t bytes)
{
    return lanes->count * bytes / ir_type_bytes(lanes->type);
}

/* Room for a value that the caller supplies: a load, or a reduction's phi. */
Ins **lanes_define(Lanes *lanes, const Ins *value, uint32_t bytes);
Ins **lanes_of(Lanes *lanes, Ins *value, uint32_t bytes);
/* The width at which the test of a SELECT is cheapest. */
uint32_t lanes_test_bytes(const Lanes *lanes, const Ins *select);

/* For a SELECT that gives the lesser or the greater of its two integers, VECTOR_MIN or VECTOR_MAX; else 0. */
VectorOp select_as_extreme(const Ins *select);
Lane integer_lane(uint32_t bytes, bool is_unsigned);

/* An operation on vectors of either type, which is composed from others if the back end lacks it. */
Ins *lanes_apply(Lanes *lanes, VectorOp op, Lane lane, Ins *a, Ins *b);
/* Combines all the lanes of all the parts by `op`. A small integer is zero-extended. */
Ins *lanes_reduce(Lanes *lanes, VectorOp op, Lane lane, Ins *const *parts);
