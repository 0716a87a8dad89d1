/* vm/runtime/helpers_wide.c - the arithmetic that code for a 32-bit processor leaves to C. */
#include <math.h>

#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/runtime/helpers.h"

int32_t helper_divide_i32(int32_t a, int32_t b)
{
    return a / b;
}

uint32_t helper_divide_u32(uint32_t a, uint32_t b)
{
    return a / b;
}

int32_t helper_remainder_i32(int32_t a, int32_t b)
{
    return a % b;
}

uint32_t helper_remainder_u32(uint32_t a, uint32_t b)
{
    return a % b;
}

int64_t helper_divide_i64(int64_t a, int64_t b)
{
    return a / b;
}

uint64_t helper_divide_u64(uint64_t a, uint64_t b)
{
    return a / b;
}

int64_t helper_remainder_i64(int64_t a, int64_t b)
{
    return a % b;
}

uint64_t helper_remainder_u64(uint64_t a, uint64_t b)
{
    return a % b;
}

uint64_t helper_high_product_u64(uint64_t a, uint64_t b)
{
    uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    uint64_t first = a_high * b_low + (a_low * b_low >> 32), second = a_low * b_high + (uint32_t)first;
    return a_high * b_high + (first >> 32) + (second >> 32);
}

/* Read as unsigned, a negative factor is too large by 2^64. */
int64_t helper_high_product_i64(int64_t a, int64_t b)
{
    uint64_t high = helper_high_product_u64((uint64_t)a, (uint64_t)b);
    return (int64_t)(high - (a < 0 ? (uint64_t)b : 0) - (b < 0 ? (uint64_t)a : 0));
}

double helper_i64_to_f64(int64_t value)
{
    return (double)value;
}

float helper_i64_to_f32(int64_t value)
{
    return (float)value;
}

int64_t helper_f64_to_i64(double value)
{
    return isnan(value) ? 0 : value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

/* ---- Atomics ----
 *
 * Packing or an explicit offset may put a field out of line for the processor's own atomics. Objects move by multiples
 * of 8 bytes, so such a field always is, and a lock will do. */

static Lock unaligned_lock = LOCK_INIT(RANK_UNALIGNED_ATOMICS);

typedef enum { UPDATE_EXCHANGE, UPDATE_ADD, UPDATE_IF_EXPECTED } Update;

static bool is_aligned(const void *address)
{
    return (uintptr_t)address % sizeof(uint64_t) == 0;
}

static uint64_t update_unaligned(void *address, Update update, uint64_t value, uint64_t expected)
{
    uint64_t old;
    lock_acquire(&unaligned_lock);
    memcpy(&old, address, sizeof old);
    value = update == UPDATE_ADD ? old + value : value;
    if (value != old && (update != UPDATE_IF_EXPECTED || old == expected))
        memcpy(address, &value, sizeof value);
    lock_release(&unaligned_lock);
    return old;
}

uint64_t helper_load_64(void *address)
{
    if (!is_aligned(address))
        return update_unaligned(address, UPDATE_ADD, 0, 0);
    return atomic_load_explicit((_Atomic uint64_t *)address, memory_order_seq_cst);
}

uint64_t helper_exchange_64(void *address, uint64_t value)
{
    if (!is_aligned(address))
        return update_unaligned(address, UPDATE_EXCHANGE, value, 0);
    return atomic_exchange_explicit((_Atomic uint64_t *)address, value, memory_order_seq_cst);
}

uint64_t helper_exchange_add_64(void *address, uint64_t value)
{
    if (!is_aligned(address))
        return update_unaligned(address, UPDATE_ADD, value, 0);
    return atomic_fetch_add_explicit((_Atomic uint64_t *)address, value, memory_order_seq_cst);
}

uint64_t helper_compare_exchange_64(void *address, uint64_t value, uint64_t expected)
{
    if (!is_aligned(address))
        return update_unaligned(address, UPDATE_IF_EXPECTED, value, expected);
    atomic_compare_exchange_strong_explicit((_Atomic uint64_t *)address, &expected, value, memory_order_seq_cst,
                                            memory_order_seq_cst);
    return expected;
}
