/* What the compiler's tests share: seeded randomness, and a main. */
#pragma once

#include "vm/jit/ir/ir.h"
#include <check.h>
#include <stdlib.h>

#include "vm/base/base.h"

static uint64_t random_state;

static inline void random_seed(uint64_t seed)
{
    random_state = seed;
}

/* SplitMix64. */
static inline uint64_t random_bits(void)
{
    uint64_t bits = random_state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

static inline uint32_t random_below(uint32_t limit)
{
    return (uint32_t)(random_bits() % limit);
}

#define RANDOM_OF(array) ((array)[random_below(COUNT_OF(array))])

/* Check's own assertions write to a file each time that they pass, which is too slow for a property. */
#define EXPECT(condition, ...)         \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)

static inline int run_case(const char *name, TCase *tests)
{
    Suite *suite = suite_create(name);
    tcase_set_timeout(tests, 60);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* The importer checks for the lowest integer over -1, so no back end is given it. */
static inline bool division_overflows(const Ins *ins)
{
    return (ins->op == IR_DIV || ins->op == IR_REM) && !ir_is_float(ins->type) && ins->args[1]->value == -1 &&
           ins->args[0]->value == (ins->type == IR_I32 ? INT32_MIN : INT64_MIN);
}
