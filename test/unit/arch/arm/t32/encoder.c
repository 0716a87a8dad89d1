/* Holds the Thumb-2 encoder against objdump: random instructions and jumps must read back as what was asked for. Where
 * the encoder chooses among forms, for small registers and constants, lowering.c runs them instead. */
#include "arch/arm/t32/encode.h"
#include "test/unit/arch/arm/t32/objdump.h"

enum { ROUNDS = 200 };

static Arena arena;
static Assembler as;
static Text wanted;

#define WANT(format, ...) text_format(&wanted, format "\n", ##__VA_ARGS__)

static Reg random_reg(void)
{
    Reg reg = random_below(PC);
    return reg == SP ? LR : reg;
}

static void add_data_processing(void)
{
    static const struct {
        AluOp op;
        const char *name;
    } alus[] = {{ALU_AND, "and"}, {ALU_BIC, "bic"}, {ALU_ORR, "orr"}, {ALU_ORN, "orn"}, {ALU_EOR, "eor"},
                {ALU_ADD, "add"}, {ALU_ADC, "adc"}, {ALU_SBC, "sbc"}, {ALU_SUB, "sub"}, {ALU_RSB, "rsb"}};
    static const char *const shifts[] = {"lsl", "lsr", "asr", "ror"};
    Reg d = random_reg(), n = random_reg(), m = random_reg();
    uint32_t alu = random_below(COUNT_OF(alus)), amount = 1 + random_below(31), is_signed = random_below(2);
    uint32_t rotated = (1 + random_below(255)) << random_below(24), wide = (uint32_t)random_bits() | 0x40201001;
    Shift shift = random_below(COUNT_OF(shifts));

    t32_alu_shifted(&as, alus[alu].op, FLAGS_SET, d, n, m, shift, amount);
    WANT("%ss r%d, r%d, r%d, %s #%u", alus[alu].name, d, n, m, shifts[shift], amount);
    t32_alu_immediate(&as, ALU_EOR, FLAGS_KEEP, d, n, rotated), WANT("eor r%d, r%d, #%u", d, n, rotated);
    t32_alu_immediate(&as, ALU_SUB, FLAGS_KEEP, d, n, wide & 0xFFF), WANT("subw r%d, r%d, #%u", d, n, wide & 0xFFF);
    t32_mov_immediate(&as, FLAGS_KEEP, d, wide), WANT("movw r%d, #%u\nmovt r%d, #%u", d, wide & 0xFFFF, d, wide >> 16);
    t32_cmp(&as, n, m), WANT("cmp r%d, r%d", n, m);
    t32_cmp_immediate(&as, n, rotated), WANT("cmp r%d, #%u", n, rotated);
    t32_extend(&as, amount & 1, is_signed, d, m), WANT("%cxt%c r%d, r%d", "us"[is_signed], "bh"[amount & 1], d, m);
    t32_three(&as, T32_SHIFT(shift), d, n, m), WANT("%s r%d, r%d, r%d", shifts[shift], d, n, m);
    t32_three(&as, T32_MUL, d, n, m), WANT("mul r%d, r%d, r%d", d, n, m);
    t32_three(&as, is_signed ? T32_SDIV : T32_UDIV, d, n, m), WANT("%cdiv r%d, r%d, r%d", "us"[is_signed], d, n, m);
    t32_three(&as, T32_RBIT, d, m, m), WANT("rbit r%d, r%d", d, m);
    t32_multiply_long(&as, is_signed, d, n, m, m), WANT("%cmull r%d, r%d, r%d, r%d", "us"[is_signed], d, n, m, m);
    t32_blx(&as, m), WANT("blx r%d", m);
}

static void add_accesses(void)
{
    static const char *const names[][3] = {{"strb", "strh", "str"}, {"ldrb", "ldrh", "ldr"}, {"ldrsb", "ldrsh"}};
    static const char *const sizes[] = {"b", "h", ""};
    Reg t = random_reg(), n = random_reg(), m = random_reg();
    Size size = random_below(3);
    Access access = random_below(size == SIZE_WORD ? 2 : 3);
    int32_t offset =
        random_below(2) ? 1 + (int32_t)random_below(random_below(2) ? 130 : 4095) : -1 - (int32_t)random_below(255);

    t32_access(&as, access, size, t, n, offset), WANT("%s r%d, [r%d, #%d]", names[access][size], t, n, offset);
    t32_access_indexed(&as, access, size, t, n, m, 3), WANT("%s r%d, [r%d, r%d, lsl #3]", names[access][size], t, n, m);
    t32_load_exclusive(&as, size, t, n), WANT("ldrex%s r%d, [r%d]", sizes[size], t, n);
    t32_store_exclusive(&as, size, m, t, n), WANT("strex%s r%d, r%d, [r%d]", sizes[size], m, t, n);
}

static void add_vfp(void)
{
    uint32_t is_double = random_below(2), bits = 32 << is_double, count = 32 >> is_double;
    uint32_t d = random_below(count), n = random_below(count), m = random_below(count), single = random_below(32);
    uint32_t sd = d << is_double, sn = n << is_double, sm = m << is_double;
    int32_t offset = 4 * (1 + (int32_t)random_below(255)) * (random_below(2) ? 1 : -1);
    char kind = "sd"[is_double];
    Reg r = random_reg();

    t32_vfp(&as, T32_VSUB, is_double, sd, sn, sm), WANT("vsub.f%u %c%u, %c%u, %c%u", bits, kind, d, kind, n, kind, m);
    t32_vfp(&as, T32_VSQRT, is_double, sd, 0, sm), WANT("vsqrt.f%u %c%u, %c%u", bits, kind, d, kind, m);
    t32_vfp(&as, T32_VCVT_TO_INT, is_double, single, 0, sm), WANT("vcvt.s32.f%u s%u, %c%u", bits, single, kind, m);
    t32_vfp(&as, T32_VCVT_FROM_INT, is_double, sd, 0, single), WANT("vcvt.f%u.s32 %c%u, s%u", bits, kind, d, single);
    t32_vfp_access(&as, ACCESS_LOAD, is_double, sd, r, offset), WANT("vldr %c%u, [r%d, #%d]", kind, d, r, offset);
    t32_vmov_core(&as, ACCESS_LOAD, r, single), WANT("vmov r%d, s%u", r, single);
    t32_vmov_pair(&as, ACCESS_STORE, r, R3, single & ~1u), WANT("vmov d%u, r%d, r3", single / 2, r);
}

static uint8_t *link_and_copy(uint32_t *size_bytes)
{
    *size_bytes = assembler_link(&as);
    uint8_t *bytes = arena_alloc(&arena, *size_bytes);
    assembler_copy(&as, bytes);
    return bytes;
}

static void expect_wanted(const uint8_t *bytes, uint32_t size_bytes)
{
    Text found = {0};
    t32_objdump(&found, bytes, size_bytes);
    const char *a = text_string(&wanted), *b = text_string(&found);
    while (*a || *b) {
        int a_length = (int)strcspn(a, "\n"), b_length = (int)strcspn(b, "\n");
        EXPECT(a_length == b_length && !memcmp(a, b, a_length), "wanted '%.*s', found '%.*s'", a_length, a, b_length,
               b);
        a += a_length + 1;
        b += b_length + 1;
    }
    text_free(&found);
    text_free(&wanted);
    arena_free(&arena);
}

START_TEST(instructions_read_back)
{
    random_seed(1);
    assembler_init(&as, &arena, 0, 0);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        add_data_processing();
        add_accesses();
        add_vfp();
    }
    uint32_t size_bytes;
    const uint8_t *bytes = link_and_copy(&size_bytes);
    expect_wanted(bytes, size_bytes);
}
END_TEST

/* The bytes between a jump and its label, on either side of each form's limit. */
static const uint32_t gaps[] = {2,      100, 126, 130, 240, 260, 2030, 2050, 300000, (1 << 20) - 16, (1 << 20) + 16,
                                5 << 20};

START_TEST(jumps_reach_their_labels)
{
    static const uint8_t details[] = {CC_ALWAYS, JUMP_WIDE, CC_LT, JUMP_IF_ZERO + R5};
    uint32_t gap = gaps[_i / 2];
    bool backwards = _i % 2;
    for (const uint8_t *detail = details; detail < details + COUNT_OF(details); detail++) {
        assembler_init(&as, &arena, gap + ASSEMBLER_ROOM, 1);
        if (backwards) {
            assembler_bind(&as, 0);
            as.section->next += gap;
        }
        t32_jump(&as, *detail, 0);
        if (!backwards) {
            as.section->next += gap;
            assembler_bind(&as, 0);
        }
        uint32_t size_bytes;
        const uint8_t *bytes = link_and_copy(&size_bytes);

        /* Only the jump is read back, as if it stood at 0. */
        uint32_t jump_bytes = size_bytes - gap, target = backwards ? -gap : size_bytes;
        bool tests_zero = *detail >= JUMP_IF_ZERO;
        if (tests_zero && jump_bytes > 2)
            WANT("cmp r5, #0");
        if (tests_zero && jump_bytes == 2)
            WANT("cbz r5, 0x%x", target);
        else if (jump_bytes == (tests_zero ? 8 : 6))
            WANT("b%s 0x%x\nb 0x%x", tests_zero ? "ne" : "ge", jump_bytes, target);
        else
            WANT("b%s 0x%x", tests_zero ? "eq" : *detail == CC_LT ? "lt" : "", target);
        expect_wanted(bytes + (backwards ? gap : 0), jump_bytes);
    }
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("t32_encoder");
    tcase_add_test(tests, instructions_read_back);
    tcase_add_loop_test(tests, jumps_reach_their_labels, 0, 2 * COUNT_OF(gaps));
    return run_case("backend/t32_encoder", tests);
}
