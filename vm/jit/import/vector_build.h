/* vm/jit/import/vector_build.h - vector arithmetic, composed from the operations that the back end has.
 *
 * A result is NULL where an operation is missing, or where an operand is NULL. What was built on the way is pure and
 * unused, and both tiers drop it. */
#pragma once

#include "vm/jit/import/importer.h"
#include "vm/jit/vector.h"

typedef struct {
    Importer *im;
    Lane lane;
} Lanes;

IrType lane_type(Lane lane);
bool lane_of_element(const Type *type, Lane *lane); /* false for a type that vectors do not hold */
Value vector_as_struct(Importer *im, Ins *vector, Type *type);

Ins *vector_op(Lanes lanes, VectorOp op, Ins *a, Ins *b); /* just that operation; give `a` twice if it takes one */
Ins *vector_of_bits(Lanes lanes, uint64_t bits);          /* in every lane */
Ins *vector_extract(Lanes lanes, Ins *vector, uint32_t index);
Ins *vector_select(Lanes lanes, Ins *mask, Ins *if_set, Ins *if_clear);
Ins *vector_compare(Lanes lanes, Condition condition, Ins *a, Ins *b); /* COND_EQ or a signed one, for any lane */
Ins *vector_extreme(Lanes lanes, VectorOp op, Ins *a, Ins *b);         /* VECTOR_MIN or VECTOR_MAX */
Ins *vector_shift(Lanes lanes, VectorOp op, Ins *a, Ins *count);       /* by any count, modulo the width */
Ins *vector_negate(Lanes lanes, Ins *a);
Ins *vector_abs(Lanes lanes, Ins *a);
Ins *vector_narrow(Lanes lanes, Ins *a, Ins *b);
Ins *vector_shuffle(Lanes lanes, Ins *a, Ins *indices); /* 0 for an index out of range */
Ins *vector_sum(Lanes lanes, Ins *a);
