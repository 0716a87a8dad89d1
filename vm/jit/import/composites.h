/* vm/jit/import/composites.h - the methods of the processor's classes that the importer puts together from simpler
 * ones.
 *
 * Most of them take or give a tuple of vectors. The processor wants those in consecutive registers, which the register
 * allocator cannot give, so each vector is dealt with by itself. */
#pragma once

#include "arch/instructions.h"
#include "vm/jit/import/intrinsics.h"

/* Of a vector, or of the vectors of a tuple. For any other type `size_bytes` is 0. */
VectorShape composite_shape_of(const Type *type);

/* `lane` is the method's constant operand, if it has one, and is in range. */
Value composite_apply(Expansion *x, const InstructionQuery *query, Composite composite, uint32_t lane);
