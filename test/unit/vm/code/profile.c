#include "vm/code/profile.h"

#include "test/unit/harness.h"

static uint32_t times_seen(const SiteProfile *profile, uint32_t seen)
{
    for (uint32_t row = 0; row < PROFILE_ROWS; row++)
        if (profile->seen[row] == seen)
            return profile->counts[row];
    return 0;
}

START_TEST(a_few_classes_are_counted_exactly)
{
    SiteProfile profile = {0};
    for (uint32_t i = 0; i < 600; i++)
        profile_add(&profile, 8 << (i % 6 == 0) << (i % 2 == 0), 1);
    ck_assert_uint_eq(times_seen(&profile, 8), 300);
    ck_assert_uint_eq(times_seen(&profile, 16), 200);
    ck_assert_uint_eq(times_seen(&profile, 32), 100);
    ck_assert_uint_eq(profile.others, 0);
}
END_TEST

/* The seed is the loop's index. */
START_TEST(a_common_class_gets_a_row_however_late_it_comes)
{
    enum { COMMON = 4096 };
    SiteProfile profile = {0};
    uint32_t state = (uint32_t)_i + 1;
    for (uint32_t i = 0; i < 200000; i++) {
        state = state * 1664525 + 1013904223;
        profile_add(&profile, i > 50 && state >> 30 ? COMMON : 8 + (state >> 16 & 0xF8), 1);
    }
    uint32_t total = profile.others + profile.counts[0] + profile.counts[1] + profile.counts[2];
    ck_assert_uint_gt(times_seen(&profile, COMMON), total / 3 * 2);
    ck_assert_uint_gt(profile.others, 0);
}
END_TEST

START_TEST(moving_a_profile_weighs_it_and_empties_it)
{
    SiteProfile old = {0}, new = {0};
    profile_add(&old, 8, 100);
    profile_add(&new, 16, 10);
    profile_move(&old, &new, 16);
    profile_move(&old, &new, 16);
    ck_assert_uint_eq(times_seen(&old, 8), 100);
    ck_assert_uint_eq(times_seen(&old, 16), 160);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("profile");
    tcase_add_test(tests, a_few_classes_are_counted_exactly);
    tcase_add_loop_test(tests, a_common_class_gets_a_row_however_late_it_comes, 0, 8);
    tcase_add_test(tests, moving_a_profile_weighs_it_and_empties_it);
    return run_case("code/profile", tests);
}
