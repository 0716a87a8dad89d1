/* arch/arm/direct_calls.c - on ARM every call goes through its descriptor: DIRECT_CALL_BYTES is 0. */
#include "arch/arch.h"

void arch_write_direct_call(uint8_t *to UNUSED, int32_t distance UNUSED)
{
    UNREACHABLE();
}

void arch_write_descriptor_call(uint8_t *to UNUSED, uint32_t descriptor UNUSED)
{
    UNREACHABLE();
}
