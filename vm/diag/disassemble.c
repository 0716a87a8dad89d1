#include "vm/diag/disassemble.h"

#include <dlfcn.h>
#include <pthread.h>

#include "arch/tools.h"

/* The start of Capstone's cs_insn, from version 4 on. */
typedef struct {
    uint32_t id;
    uint64_t address;
    uint16_t size;
    uint8_t bytes_and_text[];
} Decoded;

enum { MNEMONIC_BYTES = 32 };

static struct {
    int (*open)(int architecture, int mode, size_t *handle);
    size_t (*disasm)(size_t handle, const void *code, size_t size, uint64_t address, size_t count, Decoded **decoded);
    void (*free)(Decoded *decoded, size_t count);
    int (*close)(size_t *handle);
    size_t mnemonic_offset;
} capstone;

static void open_capstone(void)
{
    static const struct {
        char name[20];
        uint8_t instruction_bytes;
    } versions[] = {{"libcapstone.so.5", 24}, {"libcapstone.so.4", 16}};
    for (size_t i = 0; i < COUNT_OF(versions) && !capstone.open; i++) {
        void *library = dlopen(versions[i].name, RTLD_NOW);
        if (!library)
            continue;
        capstone.open = dlsym(library, "cs_open");
        capstone.disasm = dlsym(library, "cs_disasm");
        capstone.free = dlsym(library, "cs_free");
        capstone.close = dlsym(library, "cs_close");
        capstone.mnemonic_offset = versions[i].instruction_bytes;
    }
}

void disassemble_code(Text *text, const Code *code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_capstone);
    size_t handle;
    if (!capstone.open || capstone.open(arch_capstone_architecture, arch_capstone_mode, &handle) != 0) {
        text_add(text, "clivm: --dump=asm needs libcapstone.so.4 or .5; install the Capstone library\n");
        return;
    }
    const uint8_t *bytes = (const uint8_t *)(code + 1);
    uint32_t end = code_size(code) - code->data_words * (uint32_t)sizeof(uint32_t), offset = 0;
    for (Decoded *decoded;
         offset < end && capstone.disasm(handle, bytes + offset, end - offset, offset, 1, &decoded);) {
        const char *mnemonic = (const char *)decoded->bytes_and_text + capstone.mnemonic_offset;
        text_format(text, "  %5x  %s %s\n", offset, mnemonic, mnemonic + MNEMONIC_BYTES);
        offset += decoded->size;
        capstone.free(decoded, 1);
    }
    capstone.close(&handle);
}
