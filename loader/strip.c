#include "loader/strip.h"

#include "loader/body.h"
#include "loader/internal.h"
#include "loader/signature.h"
#include "vm/base/arena.h"
#include "vm/base/table.h"

enum {
    FILE_ALIGNMENT = 0x200,
    SECTION_ALIGNMENT = 0x2000,
    SECTION_OFFSET = FILE_ALIGNMENT,
    SECTION_RVA = SECTION_ALIGNMENT
};

typedef struct {
    const Image *image;
    Text *out;
    uint32_t metadata_offset;
} Copy;

static uint32_t rva_of(uint32_t offset)
{
    return offset - SECTION_OFFSET + SECTION_RVA;
}

static void pad_to(Text *out, size_t length)
{
    while (out->length < length)
        text_add_bytes(out, "", 1);
}

/* Returns where the bytes went: an offset that is `remainder` past a multiple of `alignment`. */
static uint32_t append(Text *out, Bytes bytes, uint32_t alignment, uint32_t remainder)
{
    pad_to(out, align_up(out->length - remainder, alignment) + remainder);
    text_add_bytes(out, (const char *)bytes.data, bytes.size);
    return (uint32_t)out->length - bytes.size;
}

static void put_u32(Text *out, size_t offset, uint32_t value)
{
    memcpy(out->data + offset, &value, sizeof value);
}

static void put_directory(Text *out, size_t at, uint32_t offset, uint32_t size)
{
    put_u32(out, at, size ? rva_of(offset) : 0);
    put_u32(out, at + sizeof(uint32_t), size);
}

/* In both tables that have one, the RVA is the first column. */
static void put_row_rva(const Copy *copy, Token row, uint32_t offset)
{
    const ImageTable *table = &copy->image->tables[token_table(row)];
    size_t table_offset = (size_t)(extent_get(&table->rows).data - copy->image->metadata.data);
    put_u32(copy->out, copy->metadata_offset + table_offset + (size_t)(token_row(row) - 1) * table->row_bytes,
            rva_of(offset));
}

typedef struct {
    Bytes bytes;
    uint32_t offset;
} CopiedBody;

static bool is_same_body(const void *item, const void *key)
{
    const Bytes *a = &((const CopiedBody *)item)->bytes, *b = key;
    return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

/* Bodies stay in the order of their methods, so that those of one type share pages. Equal ones are stored once. */
static bool copy_bodies(const Copy *copy, Error *err)
{
    const Image *image = copy->image;
    SCOPED_ARENA(arena);
    Table copied = {0};
    bool ok = true;
    for (Token method = token_make(TABLE_METHOD_DEF, 1); ok && metadata_has(image, method); method++) {
        uint32_t rva = metadata_value(image, method, METHOD_DEF_RVA);
        MethodBody body;
        ok = rva == 0 || body_read(image, method, &body, err);
        if (rva == 0 || !ok)
            continue;
        Bytes bytes = image_at_rva(image, rva);
        size_t clause_bytes = (size_t)body.clause_count * (body.fat_clauses ? FAT_CLAUSE_BYTES : SMALL_CLAUSE_BYTES);
        bytes.size =
            (uint32_t)((body.clauses ? body.clauses + clause_bytes : body.il.data + body.il.size) - bytes.data);
        uint32_t hash = hash_bytes(bytes.data, bytes.size);
        CopiedBody *entry = table_find(&copied, hash, is_same_body, &bytes);
        if (!entry) {
            bool is_fat = (bytes.data[0] & HEADER_FORMAT_MASK) == HEADER_FAT;
            entry = ARENA_NEW(&arena, CopiedBody);
            *entry = (CopiedBody){bytes, append(copy->out, bytes, is_fat ? 4 : 1, is_fat ? rva % 4 : 0)};
            table_add(&copied, hash, entry);
        }
        put_row_rva(copy, method, entry->offset);
    }
    table_free(&copied);
    return ok;
}

/* 0 unless the field is a primitive, or a structure of this module that states its size. */
static uint32_t field_size(const Image *image, Token field)
{
    Reader r = reader_of(metadata_blob(image, field, FIELD_SIGNATURE));
    read_u8(&r);
    signature_skip_modifiers(&r);
    switch (read_u8(&r)) {
    case ELEMENT_TYPE_BOOLEAN:
    case ELEMENT_TYPE_I1:
    case ELEMENT_TYPE_U1: return 1;
    case ELEMENT_TYPE_CHAR:
    case ELEMENT_TYPE_I2:
    case ELEMENT_TYPE_U2: return 2;
    case ELEMENT_TYPE_I4:
    case ELEMENT_TYPE_U4:
    case ELEMENT_TYPE_R4: return 4;
    case ELEMENT_TYPE_I8:
    case ELEMENT_TYPE_U8:
    case ELEMENT_TYPE_R8: return 8;
    case ELEMENT_TYPE_VALUETYPE:
        return metadata_value(image, metadata_find(image, signature_read_token(&r), LIST_CLASS_LAYOUT),
                              CLASS_LAYOUT_SIZE);
    default: return 0;
    }
}

static bool copy_field_data(const Copy *copy, Error *err)
{
    enum { DATA_ALIGNMENT = 8 };
    const Image *image = copy->image;
    for (Token row = token_make(TABLE_FIELD_RVA, 1); metadata_has(image, row); row++) {
        Token field = metadata_token(image, row, FIELD_RVA_FIELD);
        Bytes data =
            bytes_slice(image_at_rva(image, metadata_value(image, row, FIELD_RVA_RVA)), 0, field_size(image, field));
        if (data.size == 0)
            return error_set(err, ERR_BAD_IMAGE, "the data of its field '%s' has no stated size",
                             metadata_string(image, field, FIELD_NAME));
        put_row_rva(copy, row, append(copy->out, data, DATA_ALIGNMENT, 0));
    }
    return true;
}

/* Returns the offset of the copied directory. */
static uint32_t copy_debug_data(const Copy *copy, Bytes entries)
{
    enum { ENTRY_BYTES = 28, SIZE_AT = 16, RVA_AT = 20, OFFSET_AT = 24 };
    uint32_t start = append(copy->out, entries, 4, 0);
    for (uint32_t entry = 0; entry + ENTRY_BYTES <= entries.size; entry += ENTRY_BYTES) {
        Reader r = reader_of(bytes_from(entries, entry + SIZE_AT));
        uint32_t size = read_u32(&r);
        read_u32(&r);
        Bytes data = bytes_slice(copy->image->file, read_u32(&r), size);
        uint32_t offset = append(copy->out, data, 4, 0);
        put_u32(copy->out, start + entry + SIZE_AT, data.size);
        put_u32(copy->out, start + entry + RVA_AT, data.size ? rva_of(offset) : 0);
        put_u32(copy->out, start + entry + OFFSET_AT, data.size ? offset : 0);
    }
    return start;
}

/* II.25.3.3. It is the first thing in the section, and the ReadyToRun header comes next: opening reads both. */
static void copy_cli_header(Copy *copy)
{
    enum { METADATA_AT = 8, FLAGS_AT = 16, ENTRY_POINT_AT = 20, NATIVE_AT = 64, STRONG_NAME_SIGNED = 8 };
    enum { NATIVE_FIXED_BYTES = 12, NATIVE_BYTES = 16 }; /* the rest counts its sections */
    const Image *image = copy->image;
    Text *out = copy->out;
    pad_to(out, SECTION_OFFSET + CLI_HEADER_BYTES);
    put_u32(out, SECTION_OFFSET, CLI_HEADER_BYTES);
    put_u32(out, SECTION_OFFSET + sizeof(uint32_t), 5 << 16 | 2); /* runtime version 2.5 */
    put_u32(out, SECTION_OFFSET + FLAGS_AT, image->kind.cli_flags & ~STRONG_NAME_SIGNED);
    put_u32(out, SECTION_OFFSET + ENTRY_POINT_AT, image->entry_point);
    if (image_kind(image).is_ready_to_run) {
        uint32_t offset =
            append(out, bytes_slice(image_directory(image, image->native_header), 0, NATIVE_FIXED_BYTES), 4, 0);
        pad_to(out, offset + NATIVE_BYTES);
        put_directory(out, SECTION_OFFSET + NATIVE_AT, offset, NATIVE_BYTES);
    }
    copy->metadata_offset = append(out, image->metadata, 4, 0);
    put_directory(out, SECTION_OFFSET + METADATA_AT, copy->metadata_offset, image->metadata.size);
}

/* II.25.2, with the original's COFF and optional headers. */
static void write_pe_headers(const Copy *copy, uint32_t debug_offset, uint32_t debug_bytes)
{
    enum {
        PE_AT = 0x40,
        COFF_BYTES = 24,
        OPTIONAL_AT = PE_AT + COFF_BYTES,
        DIRECTORY_COUNT = 16,
        READABLE_DATA = 0x40000040
    };
    const Image *image = copy->image;
    Text *out = copy->out;
    uint32_t section_bytes = (uint32_t)out->length - SECTION_OFFSET;
    pad_to(out, align_up(out->length, FILE_ALIGNMENT));
    uint32_t fixed_bytes = image->kind.is_pe32_plus ? PE32_PLUS_DIRECTORIES_AT : PE32_DIRECTORIES_AT;
    uint32_t directories = OPTIONAL_AT + fixed_bytes, section = directories + DIRECTORY_COUNT * DIRECTORY_BYTES;

    put_u32(out, 0, DOS_SIGNATURE);
    put_u32(out, DOS_PE_OFFSET_AT, PE_AT);
    memcpy(out->data + PE_AT, image->optional_header - COFF_BYTES, COFF_BYTES + fixed_bytes);
    put_u32(out, PE_AT + 4, 1 << 16 | image->kind.machine); /* and the number of sections */
    memcpy(out->data + PE_AT + 20, &(uint16_t){section - OPTIONAL_AT}, sizeof(uint16_t));
    put_u32(out, OPTIONAL_AT + 16, 0); /* the native entry point */
    put_u32(out, OPTIONAL_AT + 32, SECTION_ALIGNMENT);
    put_u32(out, OPTIONAL_AT + 36, FILE_ALIGNMENT);
    put_u32(out, OPTIONAL_AT + 56,
            SECTION_RVA + (uint32_t)align_up(section_bytes, SECTION_ALIGNMENT)); /* size in memory */
    put_u32(out, OPTIONAL_AT + 60, SECTION_OFFSET);                              /* size of the headers */
    put_u32(out, OPTIONAL_AT + 64, 0);                                           /* checksum */
    put_u32(out, directories - sizeof(uint32_t), DIRECTORY_COUNT);
    put_directory(out, directories + DEBUG_DIRECTORY * DIRECTORY_BYTES, debug_offset, debug_bytes);
    put_directory(out, directories + CLI_DIRECTORY * DIRECTORY_BYTES, SECTION_OFFSET, CLI_HEADER_BYTES);

    static const char name[8] = ".text";
    uint32_t extents[] = {section_bytes, SECTION_RVA, (uint32_t)out->length - SECTION_OFFSET, SECTION_OFFSET};
    memcpy(out->data + section, name, sizeof name);
    memcpy(out->data + section + sizeof name, extents, sizeof extents);
    put_u32(out, section + SECTION_HEADER_BYTES - sizeof(uint32_t), READABLE_DATA);
}

bool strip_image(const Image *image, Text *out, Error *err)
{
    enum { RESOURCES_AT = 24 };
    Copy copy = {.image = image, .out = out};
    copy_cli_header(&copy);
    if (!copy_bodies(&copy, err) || !copy_field_data(&copy, err))
        return false;
    Bytes resources = image_directory(image, image->resources), debug = image_directory(image, image->debug);
    put_directory(out, SECTION_OFFSET + RESOURCES_AT, append(out, resources, 8, 0), resources.size);
    write_pe_headers(&copy, copy_debug_data(&copy, debug), debug.size);
    return true;
}
