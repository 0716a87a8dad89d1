/* vm/jit/opt/vector_plan.h - finds out whether several iterations of a loop can run at once, and on what conditions. */
#pragma once

#include "vm/jit/opt/lanes.h"

typedef struct {
    Ins *phi, *next;
    VectorOp op; /* 0 until the chain from the phi to its next value shows one */
    Lane lane;
    Ins **before, **after; /* the vector loop's accumulators, at the start of an iteration and at its end */
    Ins *result;           /* of all the iterations that the vector loop has done */
} Reduction;

/* Two accesses that may overlap, in the order in which an iteration makes them. */
typedef struct {
    const Ins *earlier, *later;
} Overlap;

typedef struct {
    Jit *jit;
    Induction induction;
    Lanes lanes;
    const bool *is_used_after; /* by id */
    InsList accesses;          /* in order */
    VECTOR(Reduction) reductions;
    VECTOR(Overlap) overlaps;
    uint32_t narrowest_bytes, branch_count;
    Ins *leaves;     /* -1 in an iteration that leaves the loop before its latch, else 0 */
    bool moves;      /* some access goes through memory */
    bool keeps_last; /* the scalar loop must make the last iteration */
    bool speculates; /* a load is made for lanes that might not have made it */
} VectorPlan;

/* Two accesses that keep step change places in a vector if `ahead` is `least` to `most` bytes further on than `behind`.
 * Every load comes before every store, even within an iteration. */
typedef struct {
    const Ins *ahead, *behind;
    int64_t least, most;
} Hazard;

/* Takes a plan with `jit`, `induction`, `is_used_after`, and the most that `narrowest_bytes` may be. */
bool vector_plan_make(VectorPlan *plan);

static inline bool vector_plan_has_exits(const VectorPlan *plan)
{
    return plan->leaves->op != IR_CONST;
}

static inline int64_t vector_plan_stride(const VectorPlan *plan, const Ins *access)
{
    return induction_address_stride(&plan->induction, access).constant;
}

/* False for two accesses that do not keep step, which must not overlap at all. */
bool vector_plan_hazard(const VectorPlan *plan, Overlap overlap, Hazard *hazard);
/* The reduction with this phi or this next value, or NULL. */
const Reduction *vector_plan_reduction(const VectorPlan *plan, const Ins *phi, const Ins *next);

static inline bool reduction_is_extreme(const Reduction *reduction)
{
    return reduction->op == VECTOR_MIN || reduction->op == VECTOR_MAX;
}
