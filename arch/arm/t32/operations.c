/* arch/arm/t32/operations.c - which of the IR's optional operations the processor has. */
#include <sys/auxv.h>

#include "vm/base/features_used.h"
#include "vm/jit/ir/ir.h"

bool arch_has_op(uint32_t op)
{
    switch (op) {
    case IR_DIV:
        processor_features_used |= getauxval(AT_HWCAP) & HWCAP_ARM_IDIVT;
        return getauxval(AT_HWCAP) & HWCAP_ARM_IDIVT;
    case IR_REM:
    case IR_DIV_WIDE:
    case IR_ROUND:
    case IR_POP_COUNT: return false;
    default: return true;
    }
}
