/* arch/x86/instruction_functions.c - the methods of the classes in instructions.c that are not worth compiling inline.
 */
#include <cpuid.h>

#include "arch/instructions.h"
#include "arch/x86/lower.h"
#include "vm/interop/icall.h"

typedef struct {
    uint32_t quotient, remainder;
} Division32;

typedef struct {
    uint64_t quotient, remainder;
} Division64;

typedef struct {
    uint8_t bytes[VECTOR_BYTES];
} VectorBytes;

/* The processor faults where the quotient does not fit, as it does for a divisor of zero. */
static Division64 divide(__int128 dividend, __int128 divisor, __int128 lowest, __int128 highest)
{
    __int128 quotient = divisor == -1 ? (__int128)-(unsigned __int128)dividend : divisor ? dividend / divisor : 0;
    if (!divisor || quotient < lowest || quotient > highest) {
        helper_throw_kind(divisor ? ERR_OVERFLOW : ERR_DIVIDE_BY_ZERO);
        return (Division64){0};
    }
    return (Division64){(uint64_t)quotient, (uint64_t)(dividend - quotient * divisor)};
}

static Division32 narrowed(Division64 division)
{
    return (Division32){(uint32_t)division.quotient, (uint32_t)division.remainder};
}

static Division32 divide_i32(uint32_t lower, uint32_t upper, int32_t divisor)
{
    return narrowed(divide((int64_t)((uint64_t)upper << 32 | lower), divisor, INT32_MIN, INT32_MAX));
}

static Division32 divide_u32(uint32_t lower, uint32_t upper, uint32_t divisor)
{
    return narrowed(divide((uint64_t)upper << 32 | lower, divisor, 0, UINT32_MAX));
}

static Division64 divide_i64(uint64_t lower, uint64_t upper, int64_t divisor)
{
    return divide((__int128)((unsigned __int128)upper << 64 | lower), divisor, INT64_MIN, INT64_MAX);
}

static Division64 divide_u64(uint64_t lower, uint64_t upper, uint64_t divisor)
{
    Division64 division = {0};
    if (upper >= divisor)
        helper_throw_kind(divisor ? ERR_OVERFLOW : ERR_DIVIDE_BY_ZERO);
    else
        __asm__("divq %4" : "=a"(division.quotient), "=d"(division.remainder) : "a"(lower), "d"(upper), "r"(divisor));
    return division;
}

/* The result for 0 is undefined. A 32-bit operand's upper half is too, so each width has its own function. */
static uint64_t scan_forward_64(uint64_t value)
{
    return value ? (uint64_t)__builtin_ctzll(value) : 0;
}

static uint64_t scan_reverse_64(uint64_t value)
{
    return 63 - (uint64_t)__builtin_clzll(value | 1);
}

static uint32_t scan_forward_32(uint32_t value)
{
    return (uint32_t)scan_forward_64(value);
}

static uint32_t scan_reverse_32(uint32_t value)
{
    return (uint32_t)scan_reverse_64(value);
}

static void mask_move(VectorBytes source, VectorBytes mask, uint8_t *address)
{
    for (uint32_t i = 0; i < VECTOR_BYTES; i++)
        if (mask.bytes[i] > INT8_MAX)
            address[i] = source.bytes[i];
}

const void *x86_find_function(const InstructionQuery *query)
{
    static const struct {
        char name[16];
        const void *by_lane[LANE_U64 + 1];
    } functions[] = {
        {"DivRem", {[LANE_I32] = divide_i32, divide_u32, divide_i64, divide_u64}},
        {"BitScanForward", {[LANE_U32] = scan_forward_32, [LANE_U64] = scan_forward_64}},
        {"BitScanReverse", {[LANE_U32] = scan_reverse_32, [LANE_U64] = scan_reverse_64}},
        {"MaskMove", {mask_move, mask_move}},
        {"Pause", {thread_pause}},
    };
    for (uint32_t i = 0; i < COUNT_OF(functions); i++)
        if (string_equals(functions[i].name, query->name) && !lane_is_float(query->lane))
            return functions[i].by_lane[query->lane];
    return NULL;
}

static void cpu_id(uint32_t *registers, uint32_t leaf, uint32_t subleaf)
{
    __cpuid_count(leaf, subleaf, registers[0], registers[1], registers[2], registers[3]);
}

ICALLS_OF(10, x86, {"X86BaseCpuId", cpu_id, "void (int*, int, int)", ICALL_LEAF});
ICALLS_OF(11, x86, {"X86Base_CpuId", cpu_id, "void (int*, int, int)", ICALL_LEAF});
