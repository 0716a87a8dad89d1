/* vm/diag/debug.c - wraps a method's description in an ELF object in memory, and announces it to gdb. */
#include "vm/diag/debug.h"

#include <link.h>
#include <sys/mman.h>

#include "arch/tools.h"
#include "vm/base/dwarf.h"
#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"

/* ---- gdb's JIT interface. It finds the two symbols by name, and has a breakpoint on the function. ---- */

typedef struct JitEntry {
    struct JitEntry *next, *previous;
    const char *file;
    uint64_t file_bytes;
    uintptr_t first_statement; /* clivm's own addition, for `step` in clivm-gdb.py */
} JitEntry;

enum { JIT_INTERFACE_VERSION = 1, JIT_REGISTER = 1 };

struct {
    uint32_t version, action;
    JitEntry *relevant, *first;
} __jit_debug_descriptor = {.version = JIT_INTERFACE_VERSION};

void __jit_debug_register_code(void);

__attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory");
}

static void announce(Text file, uintptr_t first_statement)
{
    static Lock lock = LOCK_INIT(RANK_DEBUG_SYMBOLS);
    JitEntry *entry = checked_malloc(sizeof(JitEntry));
    lock_acquire(&lock);
    *entry = (JitEntry){__jit_debug_descriptor.first, NULL, file.data, file.length, first_statement};
    if (entry->next)
        entry->next->previous = entry;
    __jit_debug_descriptor.first = __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = JIT_REGISTER;
    __jit_debug_register_code();
    lock_release(&lock);
}

/* ---- Unwind rules ---- */

static void end_frame_entry(Text *out, size_t length_at, Bytes rules)
{
    text_add_bytes(out, (const char *)rules.data, rules.size);
    while (out->length % POINTER_SIZE)
        dwarf_put(out, DW_CFA_NOP, 1);
    dwarf_patch_length(out, length_at);
}

static void describe_frame(Text *out, const Code *code)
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

    size_t own = dwarf_reserve(out);
    dwarf_put(out, common, 4);
    dwarf_put(out, debug_code_start(code), POINTER_SIZE);
    dwarf_put(out, code_size(code), POINTER_SIZE);
    end_frame_entry(out, own, arch_frame_description.prologue_rules);
}

/* ---- The object file. Its .text has no bytes, only the address at which the code lies. ---- */

enum { SECTION_TEXT = 1, SECTION_STRINGS, SECTION_SYMBOLS, MAX_SECTIONS = 9 };

typedef struct {
    Text file, strings;
    ElfW(Shdr) headers[MAX_SECTIONS];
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

static void add_code_and_symbol(ObjectFile *object, const char *name, const Code *code)
{
    ElfW(Shdr) *text = add_header(object, ".text", SHT_NOBITS);
    text->sh_flags = SHF_ALLOC | SHF_EXECINSTR;
    text->sh_addr = debug_code_start(code);
    text->sh_size = code_size(code);
    add_header(object, ".strtab", SHT_STRTAB);
    ElfW(Sym) symbols[2] = {[1] = {.st_name = add_string(object, name),
                                   .st_info = ELF32_ST_INFO(STB_GLOBAL, STT_FUNC),
                                   .st_shndx = SECTION_TEXT,
                                   .st_value = CODE_ADDRESS_BIT,
                                   .st_size = code_size(code)}};
    ElfW(Shdr) *table = add_header(object, ".symtab", SHT_SYMTAB);
    table->sh_link = SECTION_STRINGS;
    table->sh_info = 1; /* the first symbol that is not local */
    table->sh_entsize = sizeof(symbols[0]);
    fill(object, table, symbols, sizeof symbols);
}

/* Frees the sections. */
static Text make_object_file(const char *name, const Code *code, DebugSections *sections)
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
    ObjectFile object = {0};
    append(&object, &header, sizeof header);
    add_header(&object, "", SHT_NULL);
    add_code_and_symbol(&object, name, code);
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
    return object.file;
}

/* The kernel lets a debugger write into a shared mapping only if the process could. */
static void allow_breakpoints(const Code *code)
{
    uintptr_t start = (uintptr_t)code & ~(os_page_size() - 1), end = (uintptr_t)code + code->block_bytes;
    static _Atomic bool warned;
    if (mprotect((void *)start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 &&
        !atomic_exchange(&warned, true))
        print_error("--debug cannot make code writable: %s; use hardware breakpoints", strerror(errno));
}

static void register_code(const Jit *jit, const Code *code, const ImportResult *import)
{
    /* Looking at a variable's fields must not run the program's resolve handlers, so the thread seems unknown. */
    Thread *thread = current_thread;
    current_thread = NULL;
    Text name = {0};
    DebugSections sections = {0};
    method_format_name(&name, code->method);
    describe_frame(&sections.frame, code);
    bool has_source = jit->debug_points.data;
    uintptr_t first_statement = has_source ? debug_describe_source(&sections, text_string(&name), code, import) : 0;
    current_thread = thread;
    allow_breakpoints(code);
    announce(make_object_file(text_string(&name), code, &sections), first_statement);
    text_free(&name);
}

static void ask_for_description(Jit *jit)
{
    if (!jit->optimizing && import_is_debugged(jit->method))
        jit->debug_points = (Bytes){(const uint8_t *)"", 0};
}

void debug_subscribe(void)
{
    static Subscriber subscriber = {.compilation_started = ask_for_description, .code_emitted = register_code};
    events_subscribe(&subscriber);
}
