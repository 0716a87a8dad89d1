/* Holds the opcodes of AdvSimd and its sister classes against GNU objdump: each must be the instruction that it is
 * named for, with the narrowest lanes that the disassembler accepts. */
#include <stdio.h>
#include <unistd.h>

#include "arch/arm/a64/simd_opcodes.h"
#include "test/unit/harness.h"

#define AS_NAMED(name, word) {#name, word},
static const struct {
    const char *name;
    uint32_t word;
} opcodes[] = {A64_SIMD_OPCODES(AS_NAMED)};

/* The opcode as it is; bytes, for a copy; and 16 bits, for the instructions that have no form for bytes. */
static const uint32_t sizes[] = {0, 1 << 16, 1 << 22};
enum { SHIFT_OF_BYTES = 1 << 19 };

static void write_instructions(int file)
{
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        for (size_t size = 0; size < COUNT_OF(sizes); size++) {
            /* A shift without a size is in another format. */
            bool is_shift = (opcodes[i].word >> 24 & 0x1F) == 0x0F;
            uint32_t word = opcodes[i].word | (is_shift ? SHIFT_OF_BYTES : sizes[size]);
            ck_assert_int_eq(write(file, &word, sizeof word), sizeof word);
        }
}

static void expect_mnemonic(FILE *listing, const char *name)
{
    char first[32] = "", mnemonic[32];
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        ck_assert_int_eq(fscanf(listing, "%31s", mnemonic), 1);
        if (!first[0] && mnemonic[0] != '.')
            memcpy(first, mnemonic, sizeof first);
    }
    size_t length = strcspn(name, "_");
    EXPECT(strlen(first) == length && strncasecmp(first, name, length) == 0, "%s is %s", name, first);
}

START_TEST(each_opcode_is_what_it_is_named)
{
    char path[] = "/tmp/clivm-a64-XXXXXX", command[160];
    int file = mkstemp(path);
    write_instructions(file);
    close(file);
    snprintf(command, sizeof command,
             "aarch64-linux-gnu-objdump -D -b binary -m aarch64 -M no-aliases %s | cut -s -f 3 | cut -d ' ' -f 1",
             path);
    FILE *listing = popen(command, "r");
    ck_assert_ptr_nonnull(listing);
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        expect_mnemonic(listing, opcodes[i].name);
    ck_assert(pclose(listing) == 0 && unlink(path) == 0);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("a64_simd_opcodes");
    tcase_add_test(tests, each_opcode_is_what_it_is_named);
    return run_case("backend/a64_simd_opcodes", tests);
}
