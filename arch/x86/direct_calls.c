/* arch/x86/direct_calls.c - the two forms of a managed call, which have the same length and return address. */
#include "arch/arch.h"
#include "vm/types/method.h"

enum { OPERAND_SIZE_PREFIX = 0x66, NOP = 0x90, CALL_RELATIVE = 0xE8, MOV_TO_EAX = 0xB8 };
enum { CALL_INDIRECT = 0xFF, MODRM_CALL_AT_RAX = 0x10 };

_Static_assert(offsetof(Method, code) == 0, "the call through a descriptor has no displacement");

/* nop; call rel32 */
void arch_write_direct_call(uint8_t *to, int32_t distance)
{
    DEBUG_ASSERT(to[0] == OPERAND_SIZE_PREFIX ||
                 (to[0] == MOV_TO_EAX && to[5] == CALL_INDIRECT && to[6] == MODRM_CALL_AT_RAX));
    int32_t from_end = distance - DIRECT_CALL_BYTES;
    to[0] = OPERAND_SIZE_PREFIX;
    to[1] = NOP;
    to[2] = CALL_RELATIVE;
    memcpy(to + 3, &from_end, sizeof from_end);
}

/* mov eax, descriptor; call [rax] */
void arch_write_descriptor_call(uint8_t *to, uint32_t descriptor)
{
    to[0] = MOV_TO_EAX;
    memcpy(to + 1, &descriptor, sizeof descriptor);
    to[5] = CALL_INDIRECT;
    to[6] = MODRM_CALL_AT_RAX;
}
