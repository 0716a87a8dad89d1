/* loader/image.c - the PE container (ECMA-335 II.25). */
#include "loader/ecma.h"
#include "loader/files.h"
#include "loader/internal.h"
#include "vm/base/keep.h"
#include "vm/base/os.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct {
    uint32_t rva, size, file_offset, file_size;
    bool is_writable;
} Section;

static inline Section read_section(Reader *r)
{
    Section section;
    read_u64(r); /* name */
    section.size = read_u32(r);
    section.rva = read_u32(r);
    section.file_size = read_u32(r);
    section.file_offset = read_u32(r);
    read_bytes(r, 12); /* relocations and line numbers */
    section.is_writable = read_u32(r) >> 31;
    return section;
}

static Section find_section(const Image *image, uint32_t rva)
{
    for (Reader r = reader_of(image->sections); reader_left(&r) > 0;) {
        Section section = read_section(&r);
        if (rva >= section.rva && rva - section.rva < section.file_size)
            return section;
    }
    return (Section){0};
}

Bytes image_at_rva(const Image *image, uint32_t rva)
{
    if (UNLIKELY(image->growth))
        return growth_at_rva(image->growth, rva);
    Section section = find_section(image, rva);
    if (rva == 0 || section.file_size == 0)
        return (Bytes){0};
    return bytes_from(bytes_slice(image->file, section.file_offset, section.file_size), rva - section.rva);
}

static Directory read_directory(Reader *r)
{
    Directory directory;
    directory.rva = read_u32(r);
    directory.size = read_u32(r);
    return directory;
}

Bytes image_directory(const Image *image, Directory directory)
{
    return bytes_slice(image_at_rva(image, directory.rva), 0, directory.size);
}

static Directory directory_at(Bytes directories, uint32_t index)
{
    Reader r = reader_of(bytes_from(directories, index * DIRECTORY_BYTES));
    return read_directory(&r);
}

static bool check_sections(const Image *image, Error *err)
{
    for (Reader r = reader_of(image->sections); reader_left(&r) > 0;) {
        Section section = read_section(&r);
        if (section.file_size && !bytes_slice(image->file, section.file_offset, section.file_size).data)
            return error_set(err, ERR_BAD_IMAGE, "it is cut short");
    }
    return true;
}

static bool read_pe_headers(Image *image, Directory *cli_header, Error *err)
{
    if (image->file.size == 0)
        return error_set(err, ERR_BAD_IMAGE, "it is empty");
    Reader r = reader_of(image->file);
    if (read_u16(&r) != DOS_SIGNATURE)
        return error_set(err, ERR_BAD_IMAGE, "it is not a PE file");
    r = reader_of(bytes_from(image->file, DOS_PE_OFFSET_AT));
    uint32_t pe_offset = read_u32(&r);
    r = reader_of(r.overrun ? (Bytes){0} : bytes_from(image->file, pe_offset));
    if (read_u32(&r) != PE_SIGNATURE && !r.overrun)
        return error_set(err, ERR_BAD_IMAGE, "it is not a PE file");

    image->kind.machine = read_u16(&r);
    image->sections.size = read_u16(&r) * SECTION_HEADER_BYTES;
    read_bytes(&r, 12); /* time stamp and symbol table */
    Bytes optional = {.size = read_u16(&r)};
    read_u16(&r); /* characteristics */
    optional.data = read_bytes(&r, optional.size);
    image->optional_header = optional.data;
    image->sections.data = read_bytes(&r, image->sections.size);
    if (r.overrun)
        return error_set(err, ERR_BAD_IMAGE, "it is cut short");

    r = reader_of(optional);
    uint16_t magic = read_u16(&r);
    if (magic != PE32_MAGIC && magic != PE32_PLUS_MAGIC)
        return error_set(err, ERR_BAD_IMAGE, "its optional header is neither PE32 nor PE32+");
    image->kind.is_pe32_plus = magic == PE32_PLUS_MAGIC;
    Bytes directories = bytes_from(optional, magic == PE32_MAGIC ? PE32_DIRECTORIES_AT : PE32_PLUS_DIRECTORIES_AT);
    image->debug = directory_at(directories, DEBUG_DIRECTORY);
    *cli_header = directory_at(directories, CLI_DIRECTORY);
    return check_sections(image, err);
}

static bool read_headers(Image *image, Error *err)
{
    Directory cli_header = {0};
    if (!read_pe_headers(image, &cli_header, err))
        return false;
    if (cli_header.rva == 0)
        return error_set(err, ERR_BAD_IMAGE, "it is native code, with no CLI header");

    Reader r = reader_of(image_at_rva(image, cli_header.rva));
    read_u64(&r); /* size and runtime version */
    Directory metadata = read_directory(&r);
    image->kind.cli_flags = read_u32(&r);
    image->entry_point = read_u32(&r);
    image->resources = read_directory(&r);
    read_bytes(&r, 4 * DIRECTORY_BYTES); /* strong name, code manager, fixups and export jumps */
    image->native_header = read_directory(&r);
    if (r.overrun)
        return error_set(err, ERR_BAD_IMAGE, "its CLI header is cut short");
    if (!schema_read_root(image, image_directory(image, metadata), err))
        return false;
    return metadata_has(image, MODULE_TOKEN) || error_set(err, ERR_BAD_IMAGE, "its metadata describes no module");
}

Image *image_new(Bytes file, bool is_mapped)
{
    Image *image = keepable_alloc(sizeof *image);
    image->file = file;
    image->is_mapped = is_mapped;
    return image;
}

static Image *check_headers(Image *image, Error *err)
{
    if (read_headers(image, err))
        return image;
    image_close(image);
    return NULL;
}

Image *image_open_file_at(const char *path, void *address, size_t room_bytes, Error *err)
{
    Bytes file = {.size = (uint32_t)MIN(room_bytes, INT32_MAX)};
    Stamp stamp = {0};
    int failure = files_is_packed(path) ? files_map(path, &file) : stamp_map_file(path, address, &file, &stamp);
    if (failure == ENOENT || failure == ENOTDIR || failure == ENAMETOOLONG) {
        error_set(err, ERR_FILE_NOT_FOUND, "there is no such file");
        return NULL;
    }
    if (failure) {
        if (failure == EISDIR || failure == ENODEV)
            error_set(err, ERR_FILE_LOAD, "it is %s", failure == EISDIR ? "a folder" : "not a regular file");
        else if (failure == EIO && files_is_packed(path))
            error_set(err, ERR_FILE_LOAD, "its packed copy is damaged");
        else
            error_set(err, ERR_FILE_LOAD, "it cannot be read (%s)", strerror(failure));
        return NULL;
    }
    Image *image = image_new(file, true);
    image->path = memcpy(keepable_alloc(strlen(path) + 1), path, strlen(path) + 1);
    image->stamp = stamp;
    return check_headers(image, err);
}

Image *image_open_file(const char *path, Error *err)
{
    return image_open_file_at(path, NULL, 0, err);
}

static bool allow_writing(Bytes pages)
{
    return !pages.size || mprotect((void *)pages.data, pages.size, PROT_READ | PROT_WRITE) == 0;
}

bool image_map_again(const Image *image)
{
    Bytes file = image->file;
    Stamp stamp;
    return stamp_map_file(image->path, (void *)file.data, &file, &stamp) == 0 && stamp.hash == image->stamp.hash &&
           allow_writing(image->written);
}

Bytes bytes_copy(Bytes bytes)
{
    uint8_t *copy = checked_malloc(bytes.size);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    return (Bytes){copy, bytes.size};
}

Image *image_open_bytes(Bytes bytes, Error *err)
{
    return check_headers(image_new(bytes_copy(bytes), false), err);
}

void image_close(Image *image)
{
    if (image->is_mapped)
        files_unmap(image->file);
    else
        free((void *)image->file.data);
    if (image->growth)
        growth_free(image->growth);
    for (uint32_t kind = 0; kind < LIST_KIND_COUNT; kind++)
        keepable_free(image->rows_by_key[kind]);
    keepable_free(image->type_names);
    keepable_free(image->path);
    keepable_free(image);
}

const char *image_path(const Image *image)
{
    return image->path ? image->path : "";
}

Bytes image_file(const Image *image)
{
    return image->file;
}

Bytes image_metadata(const Image *image)
{
    return image->metadata;
}

bool image_is_growing(const Image *image)
{
    return image->growth != NULL;
}

Stamp image_stamp(const Image *image)
{
    return image->stamp;
}

_Atomic uint64_t *image_checksum_slot(const Image *image)
{
    return &((Image *)image)->checksum;
}

const uint8_t *image_field_data(const Image *image, Token field, uint32_t size_bytes)
{
    uint32_t rva = metadata_value(image, metadata_find(image, field, LIST_FIELD_RVA), FIELD_RVA_RVA);
    const uint8_t *data = bytes_slice(image_at_rva(image, rva), 0, size_bytes).data;
    if (!data || !image->is_mapped || !find_section(image, rva).is_writable)
        return data;
    const uint8_t *page = data - (uintptr_t)data % os_page_size();
    if (keep_is_making())
        ((Image *)image)->written = image->file;
    return allow_writing((Bytes){page, (uint32_t)(data + size_bytes - page)}) ? data : NULL;
}

Token image_entry_point(const Image *image)
{
    bool is_managed = !(image->kind.cli_flags & CLI_FLAG_NATIVE_ENTRY);
    bool is_method = token_table(image->entry_point) == TABLE_METHOD_DEF && metadata_has(image, image->entry_point);
    return is_managed && is_method ? image->entry_point : 0;
}

Token image_find_resource(const Image *image, const char *name)
{
    for (Token row = token_make(TABLE_MANIFEST_RESOURCE, 1); metadata_has(image, row); row++)
        if (string_equals(metadata_string(image, row, MANIFEST_RESOURCE_NAME), name))
            return row;
    return 0;
}

Bytes image_resource(const Image *image, Token resource)
{
    if (token_table(resource) != TABLE_MANIFEST_RESOURCE || !metadata_has(image, resource) ||
        metadata_token(image, resource, MANIFEST_RESOURCE_IMPLEMENTATION))
        return (Bytes){0};
    uint32_t offset = metadata_value(image, resource, MANIFEST_RESOURCE_OFFSET);
    Bytes counted = bytes_from(image_directory(image, image->resources), offset);
    Reader r = reader_of(counted);
    return bytes_slice(counted, sizeof(uint32_t), read_u32(&r));
}

ImageKind image_kind(const Image *image)
{
    ImageKind kind = image->kind;
    Reader r = reader_of(image_directory(image, image->native_header));
    kind.is_ready_to_run = read_u32(&r) == READY_TO_RUN_SIGNATURE;
    read_u32(&r); /* version */
    kind.was_platform_neutral = kind.is_ready_to_run && read_u32(&r) & READY_TO_RUN_PLATFORM_NEUTRAL;
    return kind;
}

AssemblyName image_assembly_name(const Image *image, Token token)
{
    /* From the version to the culture, the two tables have the same columns. */
    int32_t shift = token_table(token) == TABLE_ASSEMBLY ? 0 : ASSEMBLY_REF_MAJOR - ASSEMBLY_MAJOR;
    AssemblyName name = {
        .name = metadata_string(image, token, ASSEMBLY_NAME + shift),
        .culture = metadata_string(image, token, ASSEMBLY_CULTURE + shift),
        .flags = metadata_value(image, token, ASSEMBLY_FLAGS + shift),
        .public_key = metadata_blob(image, token, ASSEMBLY_PUBLIC_KEY + shift),
    };
    for (uint32_t i = 0; i < COUNT_OF(name.version); i++)
        name.version[i] = (uint16_t)metadata_value(image, token, ASSEMBLY_MAJOR + shift + i);
    if (shift == 0 && name.public_key.size > 0)
        name.flags |= ASSEMBLY_ATTR_PUBLIC_KEY;
    return name;
}

bool image_is_reference_assembly(const Image *image)
{
    return metadata_find_attribute(image, ASSEMBLY_TOKEN, "System.Runtime.CompilerServices",
                                   "ReferenceAssemblyAttribute");
}
