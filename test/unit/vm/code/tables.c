/* Random sites and roots read back as they were written, and every pc finds its block of the code cache. */
#include "test/unit/harness.h"
#include "vm/base/arena.h"
#include "vm/code/code.h"

enum { MAX_ROWS = 300, MAX_ROOTS = 40, FRAME_WORDS = 5000 };

static Method method;

static Code *install(Code header, const SiteRow *rows, uint32_t row_count, const RootList *roots)
{
    header.method = &method;
    header.handlers_offset = sizeof(Code);
    uint32_t site_bytes = code_plan_sites(&header, rows, row_count);
    Code *writable, *code = code_allocate(sizeof(Code) + site_bytes + roots->count + sizeof(uint32_t), &writable);
    header.block_bytes = writable->block_bytes;
    *writable = header;
    code_write_sites(&header, rows, (uint8_t *)(writable + 1));
    if (roots->count)
        memcpy((uint8_t *)(writable + 1) + site_bytes, roots->items, roots->count);
    return code;
}

START_TEST(a_site_covers_the_code_since_the_one_before)
{
    random_seed(_i);
    static SiteRow rows[MAX_ROWS];
    uint32_t count = random_below(MAX_ROWS), bits[SITE_COLUMNS], end = 0;
    for (SiteColumn column = 0; column < SITE_COLUMNS; column++)
        bits[column] = random_below(column == SITE_END ? 20 : 33);
    for (uint32_t i = 0; i < count; i++) {
        for (SiteColumn column = 0; column < SITE_COLUMNS; column++)
            rows[i].columns[column] = (uint32_t)(random_bits() & ((1ULL << bits[column]) - 1));
        rows[i].columns[SITE_END] = end += rows[i].columns[SITE_END] + 1;
    }
    const Code *code = install((Code){0}, rows, count, &(RootList){0});

    uintptr_t entry = (uintptr_t)code_entry(code);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t ends[] = {i ? rows[i - 1].columns[SITE_END] + 1 : 1, rows[i].columns[SITE_END]};
        for (uint32_t j = 0; j < COUNT_OF(ends); j++) {
            Site site = code_site(code, entry + ends[j]);
            SiteRow found = {{ends[1], site.il_offset, site.inlined, site.handler, site.live}};
            EXPECT(memcmp(&found, &rows[i], sizeof found) == 0, "row %u of %u differs", i, count);
        }
    }
    ck_assert_uint_eq(code_site(code, entry + end + 1).handler, 0);
}
END_TEST

typedef struct {
    RootVisitor visitor;
    uint32_t count;
    struct Visit {
        void *slot;
        RootKind kind;
    } visits[2 * MAX_ROOTS * 200];
} Recorder;

static void record(RootVisitor *visitor, void **slot, RootKind kind)
{
    Recorder *recorder = (Recorder *)visitor;
    recorder->visits[recorder->count++] = (struct Visit){slot, kind};
}

START_TEST(roots_are_visited_as_listed)
{
    static uintptr_t stack[2 * FRAME_WORDS + 200], registers[INTEGER_REG_COUNT];
    static Recorder wanted, seen = {.visitor = {record}};
    uintptr_t *frame = stack + FRAME_WORDS, *regs[INTEGER_REG_COUNT];
    memset(stack, 1, sizeof stack);
    memset(registers, 1, sizeof registers);
    for (uint32_t reg = 0; reg < INTEGER_REG_COUNT; reg++)
        regs[reg] = &registers[reg];

    random_seed(_i);
    Arena arena = {0};
    RootList list = {0};
    Site site = {.handler = _i % 2 ? IN_FILTER : 0};
    wanted.count = seen.count = 0;
    for (uint32_t is_live_set = 0; is_live_set < 2; is_live_set++) {
        site.live = list.count + 1;
        for (uint32_t left = random_below(MAX_ROOTS); left; left--) {
            Reg reg = random_below(3) ? NO_REG : random_below(INTEGER_REG_COUNT);
            int32_t word = (int32_t)random_below(2 * FRAME_WORDS) - FRAME_WORDS;
            uint32_t words = reg != NO_REG || random_below(2) ? 1 : 1 + random_below(200);
            RootKind kind = random_below(ROOT_PINNED_BYREF + 1);
            root_list_add(&arena, &list, kind, reg, word * POINTER_SIZE, words);
            for (uint32_t i = 0; i < words && (is_live_set || site.handler != IN_FILTER); i++)
                record(&wanted.visitor, (void **)(reg == NO_REG ? frame + word + i : regs[reg]), kind);
        }
        root_list_end(&arena, &list);
    }
    code_visit_roots(install((Code){0}, NULL, 0, &list), site, (uint8_t *)frame, regs, &seen.visitor);
    arena_free(&arena);

    ck_assert_uint_eq(seen.count, wanted.count);
    for (uint32_t i = 0; i < seen.count; i++)
        EXPECT(seen.visits[i].slot == wanted.visits[i].slot && seen.visits[i].kind == wanted.visits[i].kind,
               "visit %u differs", i);
}
END_TEST

START_TEST(every_pc_finds_its_block)
{
    enum { BLOCKS = 2000 };
    static const Code *blocks[BLOCKS];
    const Code *last = NULL;
    random_seed(1);
    for (uint32_t i = 0; i < BLOCKS; i++) {
        Code *writable;
        bool on_line = random_below(8) == 0;
        uint32_t size_bytes = sizeof(Code) + 1 + random_below(random_below(10) ? 200 : 5000);
        blocks[i] = (on_line ? code_allocate_on_line : code_allocate)(size_bytes, &writable);
        EXPECT(!on_line || (uintptr_t)(blocks[i] + 1) % CODE_LINE_BYTES == 0, "block %u does not begin a line", i);
        last = blocks[i] > last ? blocks[i] : last;
        writable->method = &method;
    }
    for (uint32_t i = 0; i < BLOCKS; i++)
        for (uintptr_t pc = (uintptr_t)code_entry(blocks[i]); pc < (uintptr_t)blocks[i] + blocks[i]->block_bytes; pc++)
            EXPECT(code_find(pc) == blocks[i], "a pc of block %u is not found", i);
    ck_assert_ptr_null(code_find((uintptr_t)last + last->block_bytes));
    ck_assert_ptr_null(code_find((uintptr_t)&method));
    ck_assert_ptr_null(code_find((uintptr_t)code_install_thunk((Bytes){(const uint8_t *)"thunk", 5})));
}
END_TEST

/* A block of one of a few contents, so that most have a twin. */
static const Code *fill_block(uint32_t kind)
{
    uint32_t size_bytes = 40 + 72 * kind;
    Code *writable, *code = code_allocate(sizeof(Code) + size_bytes, &writable);
    writable->method = &method;
    memset(writable + 1, (int)kind + 1, size_bytes);
    return code;
}

/* Threads fill several blocks at once, and offer them in any order. */
START_TEST(sharing_leaves_the_other_blocks_whole)
{
    enum { ROUNDS = 3000, AT_ONCE = 3, KINDS = 8 };
    static const Code *kept[ROUNDS * AT_ONCE];
    uint32_t kept_count = 0, shared_count = 0;
    random_seed(_i);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        const Code *filled[AT_ONCE];
        uint32_t count = 1 + random_below(AT_ONCE);
        for (uint32_t i = 0; i < count; i++)
            filled[i] = fill_block(random_below(KINDS));
        while (count) {
            uint32_t i = random_below(count);
            const Code *code = random_below(8) ? code_share(filled[i]) : filled[i];
            shared_count += code != filled[i];
            kept[kept_count++] = code;
            filled[i] = filled[--count];
        }
    }
    ck_assert_uint_gt(shared_count, ROUNDS / 2);
    for (uint32_t i = 0; i < kept_count; i++) {
        const uint8_t *first = (const uint8_t *)(kept[i] + 1), *last = first + 40 + 72 * (size_t)(*first - 1) - 1;
        EXPECT(*first == *last && code_find((uintptr_t)last) == kept[i], "block %u is damaged", i);
    }
}
END_TEST

static bool keep_up_to(const Code *code, void *last_kept)
{
    return (const void *)code <= last_kept;
}

/* Whether the kernel grants the pages is its own affair. */
START_TEST(both_views_agree_after_huge_pages_are_asked_for)
{
    enum { BLOCKS = 48, BLOCK_BYTES = 256 << 10 };
    Code *blocks[BLOCKS], *writable[BLOCKS];
    for (uint32_t i = 0; i < BLOCKS; i++) {
        blocks[i] = code_allocate(BLOCK_BYTES, &writable[i]);
        writable[i]->method = &method;
        code_use_huge_pages();
    }
    for (uint32_t i = 0; i < BLOCKS; i++)
        *code_cache_writable(code_cache_offset(blocks[i]) + BLOCK_BYTES - 1) = (uint8_t)(i + 1);
    code_cache_finish_writing();
    code_sweep(keep_up_to, blocks[BLOCKS / 4]);
    for (uint32_t i = 0; i <= BLOCKS / 4; i++) {
        ck_assert_ptr_eq(code_at_entry(code_entry(blocks[i])), blocks[i]);
        ck_assert_uint_eq(((const uint8_t *)blocks[i])[BLOCK_BYTES - 1], i + 1);
    }
    ck_assert_ptr_null(code_at_entry(code_entry(blocks[BLOCKS - 1])));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("tables");
    tcase_add_loop_test(tests, a_site_covers_the_code_since_the_one_before, 0, 40);
    tcase_add_loop_test(tests, roots_are_visited_as_listed, 0, 20);
    tcase_add_test(tests, every_pc_finds_its_block);
    tcase_add_loop_test(tests, sharing_leaves_the_other_blocks_whole, 0, 10);
    tcase_add_test(tests, both_views_agree_after_huge_pages_are_asked_for);
    return run_case("backend/tables", tests);
}
