/* What the tests of the loader and the base library share. */
#pragma once

#include <check.h>
#include <stdlib.h>

#include "loader/framework.h"
#include "loader/image.h"
#include "vm/base/path.h"

static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 33) % limit;
}

/* An assembly of the installed class library. */
static inline Image *open_library(const char *name)
{
    SCOPED_ARENA(arena);
    FrameworkList frameworks = {0};
    Error err;
    ck_assert_msg(
        framework_resolve(&(RuntimeConfig){.arena = &arena, .ignores_own_library = true}, NULL, &frameworks, &err),
        "%s", err.message);
    Image *image = image_open_file(ARENA_JOIN(&arena, frameworks.items[0].folder, name, ".dll"), &err);
    ck_assert_msg(image, "%s: %s", name, err.message);
    return image;
}

static inline int run_tests(const char *name, const TTest *const *tests, size_t count)
{
    Suite *suite = suite_create(name);
    TCase *all = tcase_create(name);
    tcase_set_timeout(all, 120);
    for (size_t i = 0; i < count; i++)
        tcase_add_test(all, tests[i]);
    suite_add_tcase(suite, all);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures > 0;
}
