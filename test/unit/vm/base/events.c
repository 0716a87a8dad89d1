/* Which handlers an event reaches. Check runs each test in a process of its own, so each starts with no subscriber. */
#include "vm/base/events.h"

#include "test/unit/loader/fixture.h"
#include "vm/base/text.h"

static Text heard;

static void first_hears(const char *path, const char *reason)
{
    text_format(&heard, "first %s %s;", path, reason);
}

static void second_hears(const char *path, UNUSED const char *reason)
{
    text_format(&heard, "second %s;", path);
}

static void hears_pitch(void)
{
    text_add(&heard, "pitch;");
}

START_TEST(an_unwanted_event_evaluates_no_argument)
{
    static Subscriber other = {.pitch_started = hears_pitch};
    events_subscribe(&other);
    uint32_t evaluations = 0;
    RAISE(pitch_finished, evaluations++, 0);
    RAISE(pitch_started);
    ck_assert_uint_eq(evaluations, 0);
    ck_assert_str_eq(text_string(&heard), "pitch;");
}
END_TEST

START_TEST(each_subscriber_hears_an_event_once)
{
    static Subscriber first = {.image_ignored = first_hears}, second = {.image_ignored = second_hears},
                      other = {.pitch_started = hears_pitch};
    events_subscribe(&first);
    events_subscribe(&other);
    events_subscribe(&second);
    events_subscribe(&first);
    RAISE(image_ignored, "a.image", "stale");
    ck_assert_str_eq(text_string(&heard), "second a.image;first a.image stale;");
}
END_TEST

int main(void)
{
    const TTest *tests[] = {an_unwanted_event_evaluates_no_argument, each_subscriber_hears_an_event_once};
    return run_tests("base/events", tests, COUNT_OF(tests));
}
