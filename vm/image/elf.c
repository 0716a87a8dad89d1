/* vm/image/elf.c - the ELF file around a native image's one segment. */
#include <errno.h>
#include <gelf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "vm/base/os.h"
#include "vm/code/code.h"
#include "vm/image/writer.h"

/* The linker's name for the running executable's own header, which says what the machine is called. */
extern const ElfW(Ehdr) executable_header __asm__("__ehdr_start");

static const char section_names[] = "\0.text\0.shstrtab";
enum { TEXT_NAME = 1, STRINGS_NAME = 7 };

static Elf_Scn *add_section(Elf *elf, uint32_t name, uint32_t type, uint32_t flags, Bytes content)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = section ? elf_newdata(section) : NULL;
    if (!data)
        return NULL;
    *data = (Elf_Data){.d_buf = (void *)content.data,
                       .d_type = ELF_T_BYTE,
                       .d_version = EV_CURRENT,
                       .d_size = content.size,
                       .d_align = CODE_ALIGNMENT};
    return gelf_update_shdr(section, &(GElf_Shdr){.sh_name = name, .sh_type = type, .sh_flags = flags}) ? section
                                                                                                        : NULL;
}

/* Returns the file's size, or a negative number. */
static int64_t fill(Elf *elf, Bytes segment)
{
    GElf_Ehdr header;
    GElf_Shdr placed;
    if (!gelf_newehdr(elf, executable_header.e_ident[EI_CLASS]) || !gelf_newphdr(elf, 1) || !gelf_getehdr(elf, &header))
        return -1;
    Elf_Scn *text = add_section(elf, TEXT_NAME, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, segment);
    Elf_Scn *strings =
        add_section(elf, STRINGS_NAME, SHT_STRTAB, 0, (Bytes){(const uint8_t *)section_names, sizeof section_names});
    if (!text || !strings)
        return -1;
    header.e_ident[EI_DATA] = executable_header.e_ident[EI_DATA];
    header.e_type = ET_DYN;
    header.e_version = EV_CURRENT;
    header.e_machine = executable_header.e_machine;
    header.e_flags = executable_header.e_flags;
    header.e_shstrndx = (uint16_t)elf_ndxscn(strings);
    if (!gelf_update_ehdr(elf, &header) || elf_update(elf, ELF_C_NULL) < 0 || !gelf_getshdr(text, &placed))
        return -1;
    placed.sh_addr = placed.sh_offset;
    GElf_Phdr mapped = {.p_type = PT_LOAD,
                        .p_flags = PF_R | PF_X,
                        .p_offset = placed.sh_offset,
                        .p_vaddr = placed.sh_addr,
                        .p_filesz = segment.size,
                        .p_memsz = segment.size,
                        .p_align = CODE_ALIGNMENT};
    return gelf_update_shdr(text, &placed) && gelf_update_phdr(elf, 0, &mapped) ? elf_update(elf, ELF_C_WRITE) : -1;
}

bool aot_wrap_in_elf(Bytes segment, Text *file, Error *err)
{
    int scratch = os_open_scratch_file("clivm-image"); /* libelf writes only to a file */
    if (scratch < 0)
        return error_set(err, ERR_FILE_LOAD, "%s", strerror(errno));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(scratch, ELF_C_WRITE, NULL);
    int64_t size_bytes = elf ? fill(elf, segment) : -1;
    void *bytes = size_bytes < 0 ? MAP_FAILED : mmap(NULL, (size_t)size_bytes, PROT_READ, MAP_SHARED, scratch, 0);
    if (bytes == MAP_FAILED) {
        error_set(err, ERR_FILE_LOAD, "%s", size_bytes < 0 ? elf_errmsg(-1) : strerror(errno));
    } else {
        text_add_bytes(file, bytes, (size_t)size_bytes);
        os_unmap(bytes, (size_t)size_bytes);
    }
    elf_end(elf);
    close(scratch);
    return bytes != MAP_FAILED;
}
