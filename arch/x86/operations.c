/* arch/x86/operations.c - which of the IR's optional operations the processor has. */
#include "arch/x86/encode.h"
#include "vm/jit/ir/ir.h"

bool arch_has_op(uint32_t op)
{
    switch (op) {
    case IR_ROUND: return x86_has(FEATURE_SSE41);
    case IR_LEADING_ZEROS: return x86_has(FEATURE_LZCNT);
    case IR_TRAILING_ZEROS: return x86_has(FEATURE_BMI1);
    case IR_POP_COUNT: return x86_has(FEATURE_POPCNT);
    default: return true;
    }
}
