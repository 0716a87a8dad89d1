/* Holds the x86-64 encoder against objdump: random instructions and jumps must read back as what was asked for. */
#include <stdio.h>
#include <unistd.h>

#include "arch/x86/encode.h"
#include "test/unit/harness.h"

enum { ROUNDS = 300, NAME_BYTES = 64 };

static Arena arena;
static Assembler as;
static Text wanted;

typedef struct {
    char text[NAME_BYTES];
} Name;

static Name reg_name(Reg reg, Width width)
{
    static const char *const low[][8] = {{"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"},
                                         {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"},
                                         {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"},
                                         {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"}};
    static const char *const suffixes[] = {"b", "w", "d", ""};
    Name name;
    if (x86_is_xmm(reg))
        snprintf(name.text, NAME_BYTES, "xmm%d", reg - XMM0);
    else if (reg >= R8)
        snprintf(name.text, NAME_BYTES, "r%d%s", reg, suffixes[width]);
    else
        snprintf(name.text, NAME_BYTES, "%s", low[width][reg]);
    return name;
}

static Name operand_name(Operand operand, Width width)
{
    static const char *const sizes[] = {"BYTE", "WORD", "DWORD", "QWORD"};
    if (operand.kind == OPERAND_REG)
        return reg_name(operand.base, width);
    Text text = {0};
    text_format(&text, "%s PTR [%s", sizes[width], operand.base == NO_REG ? "" : reg_name(operand.base, WIDTH_64).text);
    if (operand.index != NO_REG)
        text_format(&text, "%s%s*%d", operand.base == NO_REG ? "" : "+", reg_name(operand.index, WIDTH_64).text,
                    1 << operand.scale);
    if (operand.offset || operand.base == NO_REG || operand.base == RBP || operand.base == R13)
        text_format(&text, "%c0x%x", operand.offset < 0 ? '-' : '+', abs(operand.offset));
    Name name;
    snprintf(name.text, NAME_BYTES, "%s]", text_string(&text));
    text_free(&text);
    return name;
}

static Operand random_operand(Reg first_reg)
{
    static const int32_t offsets[] = {0, 0, 1, -1, 127, 128, -128, -129, INT32_MAX, -INT32_MAX};
    if (random_below(3) == 0)
        return x86_reg(first_reg + random_below(16));
    Reg index = random_below(16);
    if (index == RSP || random_below(2))
        return x86_memory(random_below(16), RANDOM_OF(offsets));
    return x86_indexed(random_below(8) ? random_below(16) : NO_REG, index, random_below(4), RANDOM_OF(offsets));
}

static unsigned long long unsigned_at(Width width, int64_t value)
{
    return (uint64_t)value & UINT64_MAX >> (64 - (8 << width));
}

#define WANT(format, ...) text_format(&wanted, format "\n", ##__VA_ARGS__)

static void add_integer_instructions(void)
{
    static const struct {
        AluOp op;
        const char *name;
    } alus[] = {{ALU_ADD, "add"}, {ALU_OR, "or"},   {ALU_AND, "and"},
                {ALU_SUB, "sub"}, {ALU_XOR, "xor"}, {ALU_CMP, "cmp"}};
    static const struct {
        Opcode opcode;
        const char *name;
    } unaries[] = {{X86_NOT, "not"}, {X86_NEG, "neg"},   {X86_MUL_WIDE, "mul"}, {X86_IMUL_WIDE, "imul"},
                   {X86_DIV, "div"}, {X86_IDIV, "idiv"}, {X86_DEC, "dec"}};
    Width width = random_below(4), wide = WIDTH_32 + random_below(2);
    Reg reg = random_below(16);
    Operand rm = random_operand(RAX);
    int32_t value = (int32_t)random_bits() >> (width == WIDTH_8 || random_below(2) ? 24 : width == WIDTH_16 ? 16 : 0);
    Name r = reg_name(reg, width), m = operand_name(rm, width), wide_r = reg_name(reg, wide),
         wide_m = operand_name(rm, wide);
    uint32_t alu = random_below(COUNT_OF(alus)), unary = random_below(COUNT_OF(unaries));

    x86_alu(&as, alus[alu].op, width, reg, rm), WANT("%s %s,%s", alus[alu].name, r.text, m.text);
    x86_alu_store(&as, alus[alu].op, width, rm, reg), WANT("%s %s,%s", alus[alu].name, m.text, r.text);
    x86_alu_immediate(&as, alus[alu].op, width, rm, value),
        WANT("%s %s,0x%llx", alus[alu].name, m.text, unsigned_at(width, value));
    x86_unary(&as, unaries[unary].opcode, width, rm), WANT("%s %s", unaries[unary].name, m.text);
    x86_op(&as, X86_MOV_LOAD, width, reg, rm), WANT("mov %s,%s", r.text, m.text);
    x86_op(&as, X86_MOV_STORE, width, reg, rm), WANT("mov %s,%s", m.text, r.text);
    x86_store_immediate(&as, width, rm, value), WANT("mov %s,0x%llx", m.text, unsigned_at(width, value));
    x86_test_immediate(&as, width, rm, value), WANT("test %s,0x%llx", m.text, unsigned_at(width, value));
    x86_op(&as, X86_LOCK_CMPXCHG, width, reg, rm), WANT("lock cmpxchg %s,%s", m.text, r.text);
    x86_shift_immediate(&as, SHIFT_SAR, width, rm, 5), WANT("sar %s,0x5", m.text);
    x86_shift_by_cl(&as, SHIFT_ROL, width, rm), WANT("rol %s,cl", m.text);
    x86_op(&as, X86_MOVSX8, wide, reg, rm), WANT("movsx %s,%s", wide_r.text, operand_name(rm, WIDTH_8).text);
    x86_op(&as, X86_MOVZX16, wide, reg, rm), WANT("movzx %s,%s", wide_r.text, operand_name(rm, WIDTH_16).text);
    x86_unary(&as, X86_SETCC | CC_LE, WIDTH_32, rm), WANT("setle %s", operand_name(rm, WIDTH_8).text);
    x86_op(&as, X86_POPCNT, wide, reg, rm), WANT("popcnt %s,%s", wide_r.text, wide_m.text);
    x86_imul_immediate(&as, wide, reg, rm, value),
        WANT("imul %s,%s,0x%llx", wide_r.text, wide_m.text, unsigned_at(wide, value));
    x86_vex(&as, X86_SARX, wide, reg, 15 - reg, rm),
        WANT("sarx %s,%s,%s", wide_r.text, wide_m.text, reg_name(15 - reg, wide).text);
    x86_bswap(&as, wide, reg), WANT("bswap %s", wide_r.text);
    x86_push(&as, reg), WANT("push %s", reg_name(reg, WIDTH_64).text);
}

static void add_float_instructions(void)
{
    Width width = WIDTH_32 + random_below(2);
    uint32_t prefix = width == WIDTH_32 ? PREFIX_F3 : PREFIX_F2;
    char suffix = width == WIDTH_32 ? 's' : 'd';
    Reg reg = XMM0 + random_below(16), source = XMM0 + random_below(16);
    Operand rm = random_operand(XMM0), integer = random_operand(RAX);
    Name r = reg_name(reg, width), m = operand_name(rm, width);

    x86_op(&as, prefix | X86_DIVS, WIDTH_32, reg, rm), WANT("divs%c %s,%s", suffix, r.text, m.text);
    x86_vex(&as, prefix | X86_SUBS, WIDTH_32, reg, source, rm),
        WANT("vsubs%c %s,%s,%s", suffix, r.text, reg_name(source, width).text, m.text);
    x86_op(&as, PREFIX_F2 | X86_CVTSI2S, width, reg, integer),
        WANT("cvtsi2sd %s,%s", r.text, operand_name(integer, width).text);
    x86_op(&as, width == WIDTH_32 ? X86_ROUNDSS : X86_ROUNDSD, WIDTH_32, reg, rm), assembler_put(&as, 9, 1);
    WANT("rounds%c %s,%s,0x9", suffix, r.text, m.text);
}

/* One line for each instruction but padding, with single spaces. */
static void disassemble(Text *text, uint32_t size_bytes)
{
    char path[] = "/tmp/clivm-encoder-XXXXXX", command[160], line[256];
    uint8_t *bytes = arena_alloc(&arena, size_bytes);
    assembler_copy(&as, bytes);
    int file = mkstemp(path);
    ck_assert_int_eq(write(file, bytes, size_bytes), size_bytes);
    close(file);
    snprintf(command, sizeof command, "objdump -D -b binary -m i386:x86-64 -M intel --no-show-raw-insn %s", path);
    FILE *output = popen(command, "r");
    while (fgets(line, sizeof line, output)) {
        const char *next = strstr(line, ":\t");
        if (!next || strstr(next, "nop") || strstr(next, "xchg   ax,ax"))
            continue;
        for (next += 2; *next; next++)
            if (next[0] != ' ' || (next[1] != ' ' && next[1] != '\n'))
                text_add_bytes(text, next, 1);
    }
    unlink(path);
    ck_assert_int_eq(pclose(output), 0);
}

static void expect_wanted(uint32_t size_bytes)
{
    Text found = {0};
    disassemble(&found, size_bytes);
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
        add_integer_instructions();
        add_float_instructions();
    }
    expect_wanted(assembler_link(&as));
}
END_TEST

/* Each label is followed by a jump to a near or far one, in either section, and by some filling. */
START_TEST(jumps_reach_their_labels)
{
    enum { LABELS = 400 };
    struct {
        Label target;
        SectionId section;
        bool always;
        uint32_t filling;
    } steps[LABELS];
    random_seed(_i);
    assembler_init(&as, &arena, 0, LABELS);
    for (Label label = 0; label < LABELS; label++) {
        steps[label].target = (label + LABELS + random_below(41) - 20) % LABELS;
        steps[label].section = random_below(10) ? SECTION_HOT : SECTION_COLD;
        steps[label].always = random_below(2);
        steps[label].filling = random_below(12);
        assembler_switch(&as, steps[label].section);
        if (random_below(8) == 0)
            assembler_add_fixup(&as, FIXUP_ALIGN, 16, 11);
        assembler_bind(&as, label);
        x86_jump(&as, steps[label].always ? CC_ALWAYS : CC_NE, steps[label].target);
        for (uint32_t i = 0; i < steps[label].filling; i++)
            x86_plain(&as, X86_RET, WIDTH_32);
    }
    uint32_t size_bytes = assembler_link(&as);
    for (SectionId section = SECTION_HOT; section < SECTION_DATA; section++) {
        for (Label label = 0; label < LABELS; label++) {
            if (steps[label].section != section)
                continue;
            WANT("%s 0x%x", steps[label].always ? "jmp" : "jne",
                 assembler_offset(&as, as.labels.items[steps[label].target]));
            for (uint32_t i = 0; i < steps[label].filling; i++)
                WANT("ret");
        }
    }
    expect_wanted(size_bytes);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("x86_encoder");
    tcase_add_test(tests, instructions_read_back);
    tcase_add_loop_test(tests, jumps_reach_their_labels, 0, 4);
    return run_case("backend/x86_encoder", tests);
}
