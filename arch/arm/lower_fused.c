/* arch/arm/lower_fused.c - on ARM only loads and stores have memory operands. */
#include "vm/jit/emit/backend.h"

bool arch_can_fuse_load(const Ins *user UNUSED, uint32_t operand UNUSED)
{
    return false;
}

Place arch_emit_fused_load(Emitter *emitter UNUSED, const Ins *load UNUSED, const Place *args UNUSED)
{
    UNREACHABLE();
}
