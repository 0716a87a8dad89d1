/* Holds the AArch64 encoder against GNU as: random instructions must come out as the words that it makes of them. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/arm/a64/encode.h"
#include "test/unit/harness.h"

enum { ROUNDS = 200 };

static Arena arena;
static Assembler as;
static char folder[] = "/tmp/clivm-a64-XXXXXX";
static FILE *source;

#define WANT(format, ...) fprintf(source, format "\n", ##__VA_ARGS__)

/* An operation and its mnemonic. */
typedef struct {
    uint32_t op;
    const char *name;
} Named;

static void begin(void)
{
    random_seed(64);
    assembler_init(&as, &arena, 0, 0);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    source = fopen("wanted.s", "w");
    ck_assert_ptr_nonnull(source);
}

static void compare_with_assembler(void)
{
    fclose(source);
    ck_assert_int_eq(system("aarch64-linux-gnu-as -march=armv8.1-a -o wanted.o wanted.s && "
                            "aarch64-linux-gnu-objcopy -O binary wanted.o wanted.bin"),
                     0);
    FILE *words = fopen("wanted.bin", "rb");
    uint32_t line = 0, wanted, got;
    for (; fread(&wanted, sizeof wanted, 1, words) == 1; line++) {
        memcpy(&got, as.section->start + line * sizeof got, sizeof got);
        EXPECT(got == wanted, "%s/wanted.s:%u is %08x, not %08x", folder, line + 1, wanted, got);
    }
    fclose(words);
    ck_assert_uint_eq(line * sizeof got, assembler_position(&as).offset);
    ck_assert(!unlink("wanted.s") && !unlink("wanted.o") && !unlink("wanted.bin") && !rmdir(folder));
}

static void want_arithmetic(Width width, Reg d, Reg n, Reg m)
{
    static const Named add_sub[] = {{A64_ADD, "add"}, {A64_ADDS, "adds"}, {A64_SUB, "sub"}, {A64_SUBS, "subs"}};
    static const Named logical[] = {{A64_AND, "and"}, {A64_ORR, "orr"}, {A64_ORN, "orn"}, {A64_EOR, "eor"}};
    static const char *const shifts[] = {"lsl", "lsr", "asr", "ror"};
    static const char *const extensions[] = {"uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw"};
    char r = "wx"[width];
    Named op = RANDOM_OF(add_sub);
    uint32_t value = random_below(1 << 12) << 12 * random_below(2), amount = random_below(a64_bits(width));
    a64_add_sub_immediate(&as, op.op, width, d, n, value);
    WANT("%s %c%d, %c%d, %u", op.name, r, d, r, n, value);
    Extension how = random_below(COUNT_OF(extensions));
    a64_add_sub_extended(&as, op.op, WIDTH_64, d, SP, m, how, amount % 5);
    WANT("%s x%d, sp, %c%d, %s %u", op.name, d, "wx"[how == UXTX], m, extensions[how], amount % 5);
    op = random_below(2) ? op : RANDOM_OF(logical);
    Shift shift = random_below(SHIFT_ROR);
    a64_alu_shifted(&as, op.op, width, d, n, m, shift, amount);
    WANT("%s %c%d, %c%d, %c%d, %s %u", op.name, r, d, r, n, r, m, shifts[shift], amount);
    shift = random_below(COUNT_OF(shifts));
    a64_shift_constant(&as, shift, width, d, n, amount);
    WANT("%s %c%d, %c%d, %u", shifts[shift], r, d, r, n, amount);
}

static void want_other_integers(Width width, Reg d, Reg n, Reg m)
{
    static const Named one[] = {{A64_RBIT, "rbit"}, {A64_REV, "rev"}, {A64_CLZ, "clz"}, {A64_CLS, "cls"}};
    static const Named two[] = {{A64_UDIV, "udiv"}, {A64_SDIV, "sdiv"}, {A64_LSLV, "lslv"},
                                {A64_LSRV, "lsrv"}, {A64_ASRV, "asrv"}, {A64_RORV, "rorv"}};
    static const Named moves[] = {{A64_MOVN, "movn"}, {A64_MOVZ, "movz"}, {A64_MOVK, "movk"}};
    static const char *const codes[] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs",
                                        "vc", "hi", "ls", "ge", "lt", "gt", "le"};
    char r = "wx"[width];
    bool flip = random_below(2);
    Named op = RANDOM_OF(one);
    a64_one_source(&as, op.op, width, d, n);
    WANT("%s %c%d, %c%d", op.name, r, d, r, n);
    op = RANDOM_OF(two);
    a64_two_source(&as, op.op, width, d, n, m);
    WANT("%s %c%d, %c%d, %c%d", op.name, r, d, r, n, r, m);
    a64_three_source(&as, flip ? A64_MADD : A64_MSUB, width, d, n, m, X7);
    WANT("%s %c%d, %c%d, %c%d, %c7", flip ? "madd" : "msub", r, d, r, n, r, m, r);
    a64_three_source(&as, flip ? A64_SMADDL : A64_UMADDL, WIDTH_64, d, n, m, ZR);
    WANT("%cmull x%d, w%d, w%d", "us"[flip], d, n, m);
    a64_three_source(&as, flip ? A64_SMULH : A64_UMULH, WIDTH_64, d, n, m, ZR);
    WANT("%cmulh x%d, x%d, x%d", "us"[flip], d, n, m);
    op = RANDOM_OF(moves);
    uint32_t half = random_below(1 << 16), shift = random_below(a64_bits(width)) & -16;
    a64_move_wide(&as, op.op, width, d, half, shift);
    WANT("%s %c%d, %u, lsl %u", op.name, r, d, half, shift);
    ConditionCode code = random_below(CC_ALWAYS);
    a64_select(&as, flip ? A64_CSEL : A64_CSINC, width, d, n, m, code);
    WANT("%s %c%d, %c%d, %c%d, %s", flip ? "csel" : "csinc", r, d, r, n, r, m, codes[code]);

    int32_t distance = ((int32_t)random_below(1 << 19) - (1 << 18)) * INSTRUCTION_BYTES;
    assembler_put(&as, a64_branch_word(code, distance), INSTRUCTION_BYTES);
    WANT("b.%s . + %d", codes[code], distance);
    assembler_put(&as, a64_branch_word(a64_test_zero(width, d, flip), distance), INSTRUCTION_BYTES);
    WANT("%s %c%d, . + %d", flip ? "cbz" : "cbnz", r, d, distance);
    assembler_put(&as, a64_branch_word(CC_ALWAYS, distance * 128), INSTRUCTION_BYTES);
    WANT("b . + %d", distance * 128);
    a64_adr(&as, d, distance + flip);
    WANT("adr x%d, . + %d", d, distance + flip);
    a64_branch_register(&as, flip ? A64_BR : A64_BLR, n);
    WANT("%s x%d", flip ? "br" : "blr", n);
}

static void want_floats(Width width, Reg d, Reg n, Reg m)
{
    static const Named one[] = {{A64_FMOV, "fmov"},     {A64_FABS, "fabs"},     {A64_FNEG, "fneg"},
                                {A64_FSQRT, "fsqrt"},   {A64_FRINTN, "frintn"}, {A64_FRINTP, "frintp"},
                                {A64_FRINTM, "frintm"}, {A64_FRINTZ, "frintz"}};
    static const Named two[] = {{A64_FMUL, "fmul"}, {A64_FDIV, "fdiv"}, {A64_FADD, "fadd"}, {A64_FSUB, "fsub"}};
    Width other = random_below(2);
    char f = "sd"[width];
    Named op = RANDOM_OF(one);
    a64_float_one_source(&as, op.op, width, V0 + d, V0 + n);
    WANT("%s %c%d, %c%d", op.name, f, d, f, n);
    a64_float_one_source(&as, width == WIDTH_32 ? A64_FCVT_TO_DOUBLE : A64_FCVT_TO_SINGLE, width, V0 + d, V0 + n);
    WANT("fcvt %c%d, %c%d", "ds"[width], d, f, n);
    op = RANDOM_OF(two);
    a64_float_two_source(&as, op.op, width, V0 + d, V0 + n, V0 + m);
    WANT("%s %c%d, %c%d, %c%d", op.name, f, d, f, n, f, m);
    a64_float_compare(&as, width, V0 + n, V0 + m);
    WANT("fcmp %c%d, %c%d", f, n, f, m);
    a64_convert(&as, A64_SCVTF, other, width, V0 + d, n);
    WANT("scvtf %c%d, %c%d", f, d, "wx"[other], n);
    a64_convert(&as, A64_FCVTZS, other, width, d, V0 + n);
    WANT("fcvtzs %c%d, %c%d", "wx"[other], d, f, n);
    a64_move(&as, width, V0 + d, n);
    WANT("fmov %c%d, %c%d", f, d, "wx"[width], n);
    a64_move(&as, width, d, V0 + n);
    WANT("fmov %c%d, %c%d", "wx"[width], d, f, n);
}

static void want_vectors(uint32_t size, Reg d, Reg n, Reg m)
{
    static const char *const shapes[] = {"16b", "8h", "4s", "2d"};
    static const Named integers[] = {{A64_VADD, "add"},     {A64_VSUB, "sub"},     {A64_VSSHL, "sshl"},
                                     {A64_VCMEQ, "cmeq"},   {A64_VCMGT, "cmgt"},   {A64_VCMGE | A64_UNSIGNED, "cmhs"},
                                     {A64_VSQADD, "sqadd"}, {A64_VSQSUB, "sqsub"}, {A64_VUZP1, "uzp1"}};
    static const Named bytes[] = {{A64_VAND, "and"}, {A64_VBIC, "bic"},   {A64_VORR, "orr"},  {A64_VEOR, "eor"},
                                  {A64_VMUL, "mul"}, {A64_VSMIN, "smin"}, {A64_VSMAX, "smax"}};
    static const Named floats[] = {{A64_VFADD, "fadd"},   {A64_VFSUB, "fsub"},   {A64_VFMUL, "fmul"},
                                   {A64_VFDIV, "fdiv"},   {A64_VFCMEQ, "fcmeq"}, {A64_VFCMGE, "fcmge"},
                                   {A64_VFCMGT, "fcmgt"}, {A64_VFMLA, "fmla"}};
    static const Named unary[] = {{A64_VFSQRT, "fsqrt"},   {A64_VSCVTF, "scvtf"},   {A64_VFRINTN, "frintn"},
                                  {A64_VFRINTM, "frintm"}, {A64_VFRINTP, "frintp"}, {A64_VFRINTZ, "frintz"}};
    static const Named shifts[] = {{A64_VSHL, "shl"}, {A64_VSSHR, "sshr"}, {A64_VSSRA | A64_UNSIGNED, "usra"}};
    const char *s = shapes[size], *f = shapes[BYTES_4 + size % 2];
    Named op = RANDOM_OF(integers);
    a64_simd(&as, op.op, size, V0 + d, V0 + n, V0 + m);
    WANT("%s v%d.%s, v%d.%s, v%d.%s", op.name, d, s, n, s, m, s);
    op = RANDOM_OF(bytes);
    a64_simd(&as, op.op, BYTES_1, V0 + d, V0 + n, V0 + m);
    WANT("%s v%d.16b, v%d.16b, v%d.16b", op.name, d, n, m);
    op = RANDOM_OF(floats);
    a64_simd(&as, op.op, size % 2, V0 + d, V0 + n, V0 + m);
    WANT("%s v%d.%s, v%d.%s, v%d.%s", op.name, d, f, n, f, m, f);
    op = RANDOM_OF(unary);
    a64_simd(&as, op.op, size % 2, V0 + d, V0 + n, V0);
    WANT("%s v%d.%s, v%d.%s", op.name, d, f, n, f);
    op = RANDOM_OF(shifts);
    uint32_t amount = 1 + random_below((8u << size) - 1), lane = random_below(16 >> size);
    a64_simd_shift(&as, op.op, size, V0 + d, V0 + n, amount);
    WANT("%s v%d.%s, v%d.%s, %u", op.name, d, s, n, s, amount);
    a64_simd_shift(&as, A64_VSSHLL2, size % 3, V0 + d, V0 + n, 0);
    WANT("sxtl2 v%d.%s, v%d.%s", d, shapes[size % 3 + 1], n, shapes[size % 3]);
    char r = "wx"[size == BYTES_8];
    a64_simd_copy(&as, A64_DUP, size, V0 + d, n, 0);
    WANT("dup v%d.%s, %c%d", d, s, r, n);
    a64_simd_copy(&as, A64_INS, size, V0 + d, n, lane);
    WANT("ins v%d.%c[%u], %c%d", d, "bhsd"[size], lane, r, n);
    a64_simd_copy(&as, A64_DUP_LANE, size, V0 + d, V0 + n, lane);
    WANT("dup v%d.%s, v%d.%c[%u]", d, s, n, "bhsd"[size], lane);
    a64_simd_copy(&as, A64_DUP_SCALAR, size, V0 + d, V0 + n, lane);
    WANT("dup %c%d, v%d.%c[%u]", "bhsd"[size], d, n, "bhsd"[size], lane);
    a64_simd_copy(&as, A64_INS_LANE, size, V0 + d, V0 + n, lane);
    WANT("ins v%d.%c[%u], v%d.%c[0]", d, "bhsd"[size], lane, n, "bhsd"[size]);
    a64_simd_copy(&as, A64_UMOV, size, d, V0 + n, lane);
    WANT("umov %c%d, v%d.%c[%u]", r, d, n, "bhsd"[size], lane);
}

static void want_accesses(uint32_t size, Reg t, Reg n, Reg m)
{
    static const char *const suffixes[] = {"b", "h", "", ""};
    static const Named updates[] = {{A64_CASAL, "casal"}, {A64_SWPAL, "swpal"}, {A64_LDADDAL, "ldaddal"}};
    const char *suffix = suffixes[size];
    char r = "wx"[size == BYTES_8];
    bool loads = random_below(2);
    int32_t near = (int32_t)random_below(512) - 256,
            offset = random_below(2) ? near : (int32_t)random_below(4096) << size;
    a64_access(&as, loads ? A64_LDR : A64_STR, size, t, n, offset);
    WANT("%s%s %c%d, [x%d, %d]", loads ? "ldr" : "str", suffix, r, t, n, offset);
    a64_access(&as, A64_LDRS, size % 2, t, SP, near);
    WANT("ldrs%s w%d, [sp, %d]", suffixes[size % 2], t, near);
    uint32_t float_size = random_below(BYTES_16 + 1);
    a64_access(&as, loads ? A64_LDR : A64_STR, float_size, V0 + t, n, near);
    WANT("%s %c%d, [x%d, %d]", loads ? "ldr" : "str", "bhsdq"[float_size], t, n, near);
    a64_access_indexed(&as, A64_LDR, size, t, n, m, true);
    WANT("ldr%s %c%d, [x%d, x%d, lsl %u]", suffix, r, t, n, m, size);
    a64_ordered(&as, loads ? A64_LDAR : A64_STLR, size, t, n, ZR);
    WANT("%s%s %c%d, [x%d]", loads ? "ldar" : "stlr", suffix, r, t, n);
    a64_ordered(&as, A64_LDAXR, size, t, n, ZR);
    WANT("ldaxr%s %c%d, [x%d]", suffix, r, t, n);
    a64_ordered(&as, A64_STLXR, size, t, SP, (t + 1) % LR);
    WANT("stlxr%s w%d, %c%d, [sp]", suffix, (t + 1) % LR, r, t);
    Named op = RANDOM_OF(updates);
    a64_ordered(&as, op.op, size, t, n, m);
    WANT("%s%s %c%d, %c%d, [x%d]", op.name, suffix, r, m, r, t, n);
    a64_pair(&as, loads ? A64_LDP_AFTER : A64_STP_BEFORE, t, LR, SP, near & -8);
    WANT("%s x%d, x30, [sp%s%d%s", loads ? "ldp" : "stp", t, loads ? "], " : ", ", near & -8, loads ? "" : "]!");
    a64_pair(&as, loads ? A64_LDP : A64_STP_BEFORE, V0 + t, V31, FP, near & -8);
    WANT("%s d%d, d31, [x29, %d]%s", loads ? "ldp" : "stp", t, near & -8, loads ? "" : "!");
}

START_TEST(instructions_match)
{
    for (uint32_t round = 0; round < ROUNDS; round++) {
        Width width = random_below(2);
        Reg d = random_below(LR), n = random_below(LR), m = random_below(LR);
        want_arithmetic(width, d, n, m);
        want_other_integers(width, d, n, m);
        want_floats(width, d, n, m);
        want_vectors(random_below(BYTES_16), d, n, m);
        want_accesses(random_below(BYTES_16), d, n, m);
    }
    a64_plain(&as, A64_DMB_ISH);
    a64_plain(&as, A64_DMB_ISHLD);
    WANT("dmb ish\ndmb ishld");
    compare_with_assembler();
}
END_TEST

/* Every rotation of every run of ones, in every size of element; and a second run spoils each. */
START_TEST(logical_immediates_match)
{
    for (uint32_t element = 2; element <= 64; element *= 2) {
        for (uint32_t ones = 1; ones < element; ones++) {
            uint64_t value = ((UINT64_C(1) << ones) - 1) * (UINT64_MAX / (UINT64_MAX >> (64 - element)));
            if (ones + 2 < element)
                EXPECT(!a64_try_logical_immediate(&as, A64_AND, WIDTH_64, X1, X2, value | UINT64_C(2) << ones),
                       "two runs were taken for one");
            for (uint32_t turn = 0; turn < element; turn++, value = value << 1 | value >> 63) {
                Width width = element == 64 || turn % 2;
                EXPECT(a64_try_logical_immediate(&as, A64_EOR, width, X1, X2, value), "%" PRIx64 " was refused", value);
                WANT("eor %c1, %c2, 0x%" PRIx64, "wx"[width], "wx"[width], width ? value : (uint32_t)value);
            }
        }
    }
    compare_with_assembler();
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("a64_encoder");
    tcase_add_checked_fixture(tests, begin, NULL);
    tcase_add_test(tests, instructions_match);
    tcase_add_test(tests, logical_immediates_match);
    return run_case("backend/a64_encoder", tests);
}
