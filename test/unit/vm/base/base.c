#include "test/unit/loader/fixture.h"
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/base/text.h"
#include "vm/base/zone.h"

START_TEST(arenas_give_zeros_also_from_reused_chunks)
{
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 20; round++) {
        SCOPED_ARENA(arena);
        for (uint32_t i = 0; i < 60; i++) {
            uint32_t size = 1 + random_below(&seed, i % 20 ? 9000 : 200000);
            uint8_t *memory = arena_alloc(&arena, size);
            ck_assert((uintptr_t)memory % 8 == 0 && memory[0] == 0 && memcmp(memory, memory + 1, size - 1) == 0);
            memset(memory, 0xFF, size);
        }
    }
}

START_TEST(permanent_memory_stays_below_2_gib)
{
    for (size_t size = 1; size < 32 << 20; size *= 3) {
        uint8_t *memory = permanent_alloc_aligned(size, 64);
        ck_assert((uintptr_t)memory % 64 == 0 && (uintptr_t)memory + size <= INT32_MAX);
        ck_assert(memory[0] == 0 && memory[size - 1] == 0);
        memory[0] = memory[size - 1] = 1;
    }
}

static bool is_same(const void *item, const void *key)
{
    return item == key;
}

START_TEST(a_table_with_colliding_hashes_agrees_with_a_set)
{
    bool present[200] = {0};
    Table table = {0};
    uint64_t seed = 2;
    for (uint32_t step = 0; step < 20000; step++) {
        uint32_t i = random_below(&seed, COUNT_OF(present)), hash = UINT32_MAX - i % 23;
        ck_assert((table_find(&table, hash, is_same, &present[i]) != NULL) == present[i]);
        if (present[i])
            table_remove(&table, hash, &present[i]);
        else
            table_add(&table, hash, &present[i]);
        present[i] = !present[i];
    }
    table_free(&table);
}

START_TEST(every_character_survives_both_conversions)
{
    for (uint32_t point = 1; point <= 0x10FFFF; point += point == 0xD7FF ? 0x801 : 1) {
        uint16_t units[2] = {(uint16_t)point}, back[4];
        size_t count = point > 0xFFFF ? 2 : 1;
        if (count == 2) {
            units[0] = (uint16_t)(0xD7C0 + (point >> 10));
            units[1] = 0xDC00 | (point & 0x3FF);
        }
        Text text = {0};
        text_add_utf16(&text, units, count);
        if (utf16_from_utf8(back, text.data, text.length) != count || memcmp(units, back, 2 * count) != 0)
            ck_abort_msg("U+%X", point);
        text_free(&text);
    }
}

START_TEST(malformed_text_is_replaced)
{
    uint16_t units[16];
    const char bytes[] = "\xC0\x80|\xED\xA0\x80|\xF0\x9F\x98|\xE2\x82";
    ck_assert_uint_eq(utf16_from_utf8(units, bytes, sizeof bytes - 1), 10);
    ck_assert_mem_eq(units, u"\uFFFD\uFFFD|\uFFFD\uFFFD\uFFFD|\uFFFD|\uFFFD", 20);

    Text text = {0};
    text_add_utf16(&text, (uint16_t[]){0xDC00, 0x20AC, 0xD800}, 3);
    text_format(&text, "%100d", 7);
    ck_assert(strncmp(text.data, "\uFFFD\u20AC\uFFFD ", 10) == 0 && strlen(text.data) == 109);
    text_free(&text);
}

enum { ZONE_COUNT = 40 };

typedef struct Node {
    struct Node *target;
    bool *is_freed;
} Node;

static void note_freed(void *node)
{
    *((Node *)node)->is_freed = true;
}

START_TEST(tracing_frees_the_retired_zones_that_nothing_reaches)
{
    uint64_t seed = 5;
    for (uint32_t round = 0; round < 50; round++) {
        static bool freed[ZONE_COUNT];
        bool kept[ZONE_COUNT] = {0};
        uint32_t targets[ZONE_COUNT];
        Node *nodes[ZONE_COUNT];
        for (uint32_t i = 0; i < ZONE_COUNT; i++) {
            uint32_t size = 1 + random_below(&seed, i % 8 ? 900 : 90000);
            uint8_t *filler = alloc_beside(zone_new(), size);
            ck_assert(filler[0] == 0 && memcmp(filler, filler + 1, size - 1) == 0);
            memset(filler, 0xFF, size);
            nodes[i] = NEW_BESIDE(filler + size - 1, Node);
            nodes[i]->is_freed = &freed[i];
            freed[i] = false;
            zone_on_free(nodes[i], note_freed);
            zone_retire(nodes[i]);
        }
        for (uint32_t i = 0; i < ZONE_COUNT; i++)
            nodes[i]->target = nodes[targets[i] = random_below(&seed, ZONE_COUNT)];
        for (uint32_t i = 0; !kept[i]; i = targets[i])
            kept[i] = true;
        ck_assert(zone_younger(nodes[1], nodes[0]) == nodes[1] && zone_younger(&seed, nodes[0]) == nodes[0]);

        ck_assert(zones_begin_tracing(true));
        zone_keep(nodes[0]);
        zones_end_tracing();
        for (uint32_t i = 0; i < ZONE_COUNT; i++)
            ck_assert(freed[i] != kept[i]);
        zone_expose(nodes[0]);
        ck_assert(!zones_begin_tracing(false) || !zone_is_condemned(nodes[0]));
        zone_keep(nodes[0]);
        zones_end_tracing();
        ck_assert(zones_begin_tracing(true));
        zones_end_tracing();
        ck_assert_uint_eq(zones_used_bytes(), 0);
    }
}

START_TEST(paths_come_apart)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(path_folder(&arena, "/a/b.c/"), "/a/");
    ck_assert_str_eq(path_folder(&arena, "/a"), "/");
    ck_assert_str_eq(path_folder(&arena, "a"), "");
    ck_assert_uint_eq(path_stem_length("/a.b/c"), 6);
    ck_assert_uint_eq(path_stem_length("a.b.dll"), 3);
}

START_TEST(a_futex_does_not_time_out_early)
{
    enum { TIMEOUT_NANOSECONDS = 20 * 1000 * 1000 };
    _Atomic uint32_t word = 0;
    int64_t start = os_now_nanoseconds();
    while (os_futex_wait(&word, 0, TIMEOUT_NANOSECONDS))
        continue;
    ck_assert_int_ge(os_now_nanoseconds() - start, TIMEOUT_NANOSECONDS);
}
END_TEST

int main(void)
{
    const TTest *tests[] = {arenas_give_zeros_also_from_reused_chunks,
                            permanent_memory_stays_below_2_gib,
                            a_table_with_colliding_hashes_agrees_with_a_set,
                            every_character_survives_both_conversions,
                            malformed_text_is_replaced,
                            a_futex_does_not_time_out_early,
                            tracing_frees_the_retired_zones_that_nothing_reaches,
                            paths_come_apart};
    return run_tests("base/base", tests, COUNT_OF(tests));
}
