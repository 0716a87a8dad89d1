/* Reads Thumb-2 code back through objdump, for the tests of that back end. */
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "test/unit/harness.h"
#include "vm/base/text.h"

/* Adds a line for each instruction, with single spaces and without the comment or the suffix that tells its width. */
static inline void t32_objdump(Text *text, const void *code, uint32_t size_bytes)
{
    char path[] = "/tmp/clivm-thumb-XXXXXX", command[200], line[256];
    int file = mkstemp(path);
    ck_assert_int_eq(write(file, code, size_bytes), size_bytes);
    close(file);
    snprintf(command, sizeof command,
             "arm-linux-gnueabihf-objdump -D -b binary -m arm -M force-thumb,reg-names-raw --no-show-raw-insn %s",
             path);
    FILE *output = popen(command, "r");
    while (fgets(line, sizeof line, output)) {
        const char *mnemonic = strstr(line, ":\t");
        if (!mnemonic)
            continue;
        mnemonic += 2;
        size_t length = strcspn(mnemonic, "\t\n");
        const char *operands = mnemonic + length + (mnemonic[length] == '\t');
        bool tells_width = length > 2 && mnemonic[length - 2] == '.' && strchr("wn", mnemonic[length - 1]);
        text_add_bytes(text, mnemonic, length - (tells_width ? 2 : 0));
        length = strcspn(operands, "\t\n");
        text_format(text, "%s%.*s\n", length ? " " : "", (int)length, operands);
    }
    unlink(path);
    ck_assert_int_eq(pclose(output), 0);
}
