/* vm/diag/debug_object.c - wraps the description of some methods in an ELF object in memory. */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/tools.h"
#include "vm/base/dwarf.h"
#include "vm/diag/debug.h"

/* ---- Unwind rules ---- */

static void end_frame_entry(Text *out, size_t length_at, Bytes rules)
{
    text_add_bytes(out, (const char *)rules.data, rules.size);
    while (out->length % POINTER_SIZE)
        dwarf_put(out, DW_CFA_NOP, 1);
    dwarf_patch_length(out, length_at);
}

static void describe_frames(Text *out, const DebugSymbol *symbols, uint32_t count)
{
    enum { CIE_VERSION = 1 };
    size_t common = dwarf_reserve(out);
    dwarf_put(out, UINT32_MAX, 4);
    dwarf_put(out, CIE_VERSION, 1);
    dwarf_put_string(out, "");
    dwarf_put_unsigned(out, 1);
    dwarf_put_signed(out, -POINTER_SIZE);
    dwarf_put(out, arch_frame_description.return_register, 1);
    end_frame_entry(out, common, arch_frame_description.entry_rules);

    for (const DebugSymbol *symbol = symbols; symbol < symbols + count; symbol++) {
        size_t own = dwarf_reserve(out);
        dwarf_put(out, common, 4);
        dwarf_put(out, debug_code_start(symbol->code), POINTER_SIZE);
        dwarf_put(out, code_size(symbol->code), POINTER_SIZE);
        end_frame_entry(out, own, arch_frame_description.prologue_rules);
    }
}

/* ---- The object file. A section of code has no bytes, only the address at which the code lies. ---- */

enum { SECTION_STRINGS = 1, OTHER_SECTIONS = 8 };

typedef struct {
    Text file, strings;
    ElfW(Shdr) * headers;
    uint16_t count;
} ObjectFile;

static uint32_t add_string(ObjectFile *object, const char *string)
{
    dwarf_put_string(&object->strings, string);
    return (uint32_t)(object->strings.length - strlen(string) - 1);
}

static ElfW(Shdr) * add_header(ObjectFile *object, const char *name, uint32_t type)
{
    ElfW(Shdr) *header = &object->headers[object->count++];
    *header = (ElfW(Shdr)){.sh_name = add_string(object, name), .sh_type = type, .sh_addralign = 1};
    return header;
}

static size_t append(ObjectFile *object, const void *data, size_t size_bytes)
{
    while (object->file.length % POINTER_SIZE)
        dwarf_put(&object->file, 0, 1);
    text_add_bytes(&object->file, data, size_bytes);
    return object->file.length - size_bytes;
}

static void fill(ObjectFile *object, ElfW(Shdr) * header, const void *data, size_t size_bytes)
{
    header->sh_offset = append(object, data, size_bytes);
    header->sh_size = size_bytes;
}

static void add_debug_section(ObjectFile *object, const char *name, Text *contents)
{
    if (contents->length)
        fill(object, add_header(object, name, SHT_PROGBITS), contents->data, contents->length);
    text_free(contents);
}

/* gdb drops sections that overlap, so one section covers only blocks that follow each other without a gap. */
static void add_code_and_symbols(ObjectFile *object, const DebugSymbol *symbols, uint32_t count)
{
    ElfW(Sym) *entries = checked_calloc(count + 1, sizeof *entries);
    ElfW(Shdr) *text = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const Code *code = symbols[i].code;
        if (!text || (uintptr_t)code != (uintptr_t)symbols[i - 1].code + symbols[i - 1].code->block_bytes) {
            char name[24];
            snprintf(name, sizeof name, i ? ".text.%u" : ".text", i);
            text = add_header(object, name, SHT_NOBITS);
            text->sh_flags = SHF_ALLOC | SHF_EXECINSTR;
            text->sh_addr = debug_code_start(code);
        }
        text->sh_size = debug_code_start(code) + code_size(code) - text->sh_addr;
        entries[i + 1] = (ElfW(Sym)){.st_name = add_string(object, symbols[i].name),
                                     .st_info = ELF32_ST_INFO(STB_GLOBAL, STT_FUNC),
                                     .st_shndx = (uint16_t)(text - object->headers),
                                     .st_value = (uintptr_t)code_entry(code) - text->sh_addr,
                                     .st_size = code_size(code)};
    }
    ElfW(Shdr) *table = add_header(object, ".symtab", SHT_SYMTAB);
    table->sh_link = SECTION_STRINGS;
    table->sh_info = 1; /* the first symbol that is not local */
    table->sh_entsize = sizeof *entries;
    fill(object, table, entries, (count + 1) * sizeof *entries);
    free(entries);
}

Text debug_make_object_file(const DebugSymbol *symbols, uint32_t count, DebugSections *sections)
{
    ElfW(Ehdr) header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, POINTER_SIZE == 8 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB,
                    EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = arch_frame_description.elf_machine,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(ElfW(Ehdr)),
        .e_shentsize = sizeof(ElfW(Shdr)),
        .e_shstrndx = SECTION_STRINGS,
    };
    ObjectFile object = {.headers = checked_calloc(count + OTHER_SECTIONS, sizeof(ElfW(Shdr)))};
    append(&object, &header, sizeof header);
    add_header(&object, "", SHT_NULL);
    add_header(&object, ".strtab", SHT_STRTAB);
    add_code_and_symbols(&object, symbols, count);
    describe_frames(&sections->frame, symbols, count);
    add_debug_section(&object, ".debug_frame", &sections->frame);
    add_debug_section(&object, ".debug_info", &sections->info);
    add_debug_section(&object, ".debug_abbrev", &sections->abbrev);
    add_debug_section(&object, ".debug_line", &sections->line);
    add_debug_section(&object, ".debug_ranges", &sections->ranges);
    fill(&object, &object.headers[SECTION_STRINGS], object.strings.data, object.strings.length);
    header.e_shnum = object.count;
    header.e_shoff = append(&object, object.headers, object.count * sizeof(ElfW(Shdr)));
    memcpy(object.file.data, &header, sizeof header);
    text_free(&object.strings);
    free(object.headers);
    return object.file;
}
