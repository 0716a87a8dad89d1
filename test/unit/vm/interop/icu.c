/* Finding ICU in the dynamic linker's cache. */
#include "vm/interop/icu.h"
#include "platform.h"
#include "test/unit/loader/fixture.h"
#include "vm/base/text.h"

enum { HEADER_BYTES = 48, ENTRY_BYTES = 24, OTHER_ARCHITECTURE = 3 };

/* Of a cache with one entry, less its last `missing_bytes`. */
static bool is_found(uint32_t flags, const char *name, uint32_t missing_bytes)
{
    Text cache = {0};
    text_add(&cache, "glibc-ld.so.cache1.1");
    text_add_bytes(&cache, (const char *)(uint32_t[7]){1}, HEADER_BYTES - cache.length);
    text_add_bytes(&cache, (const char *)(uint32_t[6]){flags, HEADER_BYTES + ENTRY_BYTES}, ENTRY_BYTES);
    text_add_bytes(&cache, name, strlen(name) + 1);
    bool found = icu_is_in_linker_cache((Bytes){(const uint8_t *)cache.data, (uint32_t)cache.length - missing_bytes});
    text_free(&cache);
    return found;
}

START_TEST(only_a_recent_one_for_this_architecture_counts)
{
    ck_assert(is_found(TARGET_LINKER_CACHE_FLAGS, "libicui18n.so.72", 0));
    ck_assert(!is_found(OTHER_ARCHITECTURE, "libicui18n.so.72", 0));
    ck_assert(!is_found(TARGET_LINKER_CACHE_FLAGS, "libicui18n.so.57", 0));
    ck_assert(!is_found(TARGET_LINKER_CACHE_FLAGS, "libicui18n.so", 0));
}

START_TEST(a_cache_that_is_cut_short_lists_nothing)
{
    static const char name[] = "libicui18n.so.72";
    for (uint32_t missing = 1; missing <= HEADER_BYTES + ENTRY_BYTES + sizeof name; missing++)
        ck_assert(!is_found(TARGET_LINKER_CACHE_FLAGS, name, missing));
}

int main(void)
{
    const TTest *tests[] = {only_a_recent_one_for_this_architecture_counts, a_cache_that_is_cut_short_lists_nothing};
    return run_tests("runtime/icu", tests, COUNT_OF(tests));
}
