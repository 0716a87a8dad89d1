/* vm/base/base.h - what every file uses: standard types, assertions and a little arithmetic. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { POINTER_SIZE = sizeof(void *) };

/* Prints "clivm: " and the message, then aborts. For our own bugs, never for bad input. */
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1, 2);

/* ASSERT is always checked. DEBUG_ASSERT is for hot paths, and is checked where CLIVM_DEBUG is 1. */
#define ASSERT(condition) \
    (LIKELY(condition) ? (void)0 : fatal("%s:%d: assertion failed: %s", __FILE__, __LINE__, #condition))
#ifndef CLIVM_DEBUG
#define CLIVM_DEBUG 0
#endif
#define DEBUG_ASSERT(condition) (CLIVM_DEBUG ? ASSERT(condition) : (void)0)
#define UNREACHABLE() fatal("%s:%d: unreachable", __FILE__, __LINE__)

/* For a variable that one thread writes while another reads it, where the reader needs no order with other memory. */
#define LOAD_RELAXED(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE_RELAXED(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

#ifdef __SANITIZE_THREAD__
#define CLIVM_TSAN 1
#else
#define CLIVM_TSAN 0
#endif

/* Pairs with a releasing store, for a reader whose later addresses are computed from the value. Every supported
 * processor keeps such loads in order without a fence. ThreadSanitizer does not know that, and is shown an acquire. */
#define LOAD_CONSUME(variable) __atomic_load_n(&(variable), CLIVM_TSAN ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED)

/* `alignment` is a power of two. */
static inline uintptr_t align_up(uintptr_t value, uintptr_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline bool fits_int8(int64_t value)
{
    return value == (int8_t)value;
}

static inline bool fits_int32(int64_t value)
{
    return value == (int32_t)value;
}

static inline bool string_equals(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* Bytes that someone else owns. */
typedef struct {
    const uint8_t *data;
    uint32_t size;
} Bytes;
