/* vm/jit/opt/vectors.h - puts vectors together from parts, takes them apart, and cancels the one against the other. */
#pragma once

#include "vm/jit/ir/vector.h"
#include "vm/jit/opt/graph.h"

/* Each inserts before `position`. A half is an IR_I64. */
Ins *vector_insert_op(Jit *jit, Ins *position, VectorOp op, Lane lane, IrType type, Ins *a,
                      Ins *b); /* `b` may be NULL */
Ins *vector_insert_pair(Jit *jit, Ins *position, Ins *low, Ins *high);
Ins *vector_insert_half(Jit *jit, Ins *position, Ins *vector, uint32_t half);
/* Of an IR_V128, whose lanes are of the scalar's type. Without a `vector`, the other lanes are unspecified. */
Ins *vector_insert_with_lane(Jit *jit, Ins *position, Ins *vector, uint32_t offset_bytes, Ins *scalar);
Ins *vector_insert_lane_of(Jit *jit, Ins *position, Ins *vector, uint32_t offset_bytes, IrType type);

/* What an IR_VECTOR comes to, or NULL. */
Ins *vector_simplify(Jit *jit, Ins *ins);
