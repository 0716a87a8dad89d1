/* vm/jit/import/vector_build.h - vector arithmetic, composed from the operations that the back end has.
 *
 * A result is NULL where an operation is missing, or where an operand is NULL. What was built on the way is pure and
 * unused, and both tiers drop it.
 *
 * Where the target accelerates Vector64, it is the low half of an IR_V128 whose high half is unspecified. */
#pragma once

#include "vm/jit/import/memory.h"
#include "vm/jit/ir/vector.h"

enum { HALF_VECTOR_BYTES = VECTOR_BYTES / 2 };

typedef struct {
    Importer *im;
    Lane lane;
    IrType type; /* IR_V128 or IR_V256 */
} Lanes;

static inline Lanes lanes_of(Lanes lanes, Lane lane)
{
    return (Lanes){lanes.im, lane, lanes.type};
}

static inline Lanes lanes_as_signed(Lanes lanes)
{
    return lanes_of(lanes, 2 * (uint32_t)__builtin_ctz(lane_bytes(lanes.lane)));
}

static inline uint32_t lanes_count(Lanes lanes)
{
    return ir_type_bytes(lanes.type) / lane_bytes(lanes.lane);
}

IrType lane_type(Lane lane);
bool lane_of_element(const Type *type, Lane *lane); /* false for a type that vectors do not hold */
IrType vector_type_of(const Type *type);            /* as memory_vector_type, but for an accelerated Vector64 too */
Ins *vector_load(Importer *im, Memory memory, const Type *type);
void vector_store(Importer *im, Memory memory, const Type *type, Ins *vector);
Value vector_as_struct(Importer *im, Ins *vector, Type *type);
Ins *vector_of_struct(Importer *im, Value value);

Ins *vector_op(Lanes lanes, VectorOp op, Ins *a, Ins *b); /* just that operation; give `a` twice if it takes one */
Ins *vector_of_bits(Lanes lanes, uint64_t bits);          /* in every lane */
Ins *vector_of_elements(Lanes lanes, Ins *const *elements, uint32_t count); /* the lanes after those are 0 */
Ins *vector_pair(Importer *im, Ins *low, Ins *high);
Ins *vector_half(Importer *im, Ins *wide, uint32_t half);
Ins *vector_half_as_double(Importer *im, Ins *vector, uint32_t half); /* of an IR_V128 */
Ins *vector_from_double(Importer *im, Ins *low_half);
Ins *vector_extract(Lanes lanes, Ins *vector, uint32_t index);
Ins *vector_insert(Lanes lanes, Ins *vector, uint32_t index, Ins *element);
Ins *vector_multiply_add(Lanes lanes, Ins *a, Ins *b, Ins *c); /* rounded once; of scalars too */
Ins *vector_to_integers(Lanes lanes, Ins *a);                  /* signed; saturates, and NaN gives 0 */
Ins *vector_select(Lanes lanes, Ins *mask, Ins *if_set, Ins *if_clear);
Ins *vector_compare(Lanes lanes, Condition condition, Ins *a, Ins *b); /* COND_EQ or a signed one, for any lane */
Ins *vector_extreme(Lanes lanes, VectorOp op, Ins *a, Ins *b);         /* VECTOR_MIN or VECTOR_MAX */
Ins *vector_shift(Lanes lanes, VectorOp op, Ins *a, Ins *count);       /* by any count, modulo the width */
Ins *vector_multiply(Lanes lanes, Ins *a, Ins *b);
Ins *vector_negate(Lanes lanes, Ins *a);
Ins *vector_abs(Lanes lanes, Ins *a);
Ins *vector_narrow(Lanes lanes, Ins *a, Ins *b);
/* An index out of range gives 0, unless `is_native`: then it gives whatever is quickest. */
Ins *vector_shuffle(Lanes lanes, Ins *a, Ins *indices, bool is_native);
Ins *vector_sum(Lanes lanes, Ins *a, uint32_t size_bytes); /* of so many of its bytes */

/* vector_memory.c. A mask selects the lanes whose top bit it has set, and no other lane's memory is touched. */
Ins *vector_load_masked(Lanes lanes, Ins *pointer, Ins *mask); /* the other lanes are 0 */
void vector_store_masked(Lanes lanes, Ins *pointer, Ins *mask, Ins *vector);

typedef struct {
    Ins *base, *indices; /* lane n is at base + (indices[n] << scale); those for which there is no index are 0 */
    Lane index_lane;
    uint32_t scale;
    Ins *mask, *unselected; /* both NULL to select every lane */
} Gather;

Ins *vector_gather(Lanes lanes, const Gather *gather);
