/* arch/arm/a64/operations.c - which of the IR's optional operations the processor has. */
#include "vm/jit/ir/ir.h"

bool arch_has_op(uint32_t op)
{
    return op == IR_ROUND || op == IR_LEADING_ZEROS || op == IR_TRAILING_ZEROS || op == IR_POP_COUNT ||
           op == IR_MUL_HIGH;
}
