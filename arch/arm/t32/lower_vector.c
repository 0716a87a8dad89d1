/* arch/arm/t32/lower_vector.c - this back end has no vectors. */
#include "vm/jit/ir/vector.h"

uint32_t arch_vector_bytes(void)
{
    return 0;
}

bool arch_has_vector_op(VectorOp op UNUSED, Lane lane UNUSED)
{
    return false;
}
