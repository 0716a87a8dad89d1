/* loader/schema.c - the physical layout of metadata (ECMA-335 II.24.2): streams, column widths and coded indexes. */
#include "loader/internal.h"

#define AS_HOLDS(name, holds) [name] = (holds) + 1,
static const uint8_t holds_plus_one[(TABLE_COUNT + 1) << COLUMN_BITS] = {METADATA_TABLES(TABLES_IGNORE, AS_HOLDS)};

enum { NO_TABLE = TABLE_COUNT, MAX_CODED_TABLES = 27 };

typedef struct {
    uint8_t tag_bits, count;
    uint8_t tables[MAX_CODED_TABLES];
} CodedIndex;

#define CODED(name, bits, ...) \
    [CODED_##name - CODED_TYPE_DEF_OR_REF] = {bits, sizeof((uint8_t[]){__VA_ARGS__}), {__VA_ARGS__}}
#define TABLES_WITH_ATTRIBUTES                                                                                  \
    TABLE_METHOD_DEF, TABLE_FIELD, TABLE_TYPE_REF, TABLE_TYPE_DEF, TABLE_PARAM, TABLE_INTERFACE_IMPL,           \
        TABLE_MEMBER_REF, TABLE_MODULE, TABLE_DECL_SECURITY, TABLE_PROPERTY, TABLE_EVENT, TABLE_STANDALONE_SIG, \
        TABLE_MODULE_REF, TABLE_TYPE_SPEC, TABLE_ASSEMBLY, TABLE_ASSEMBLY_REF, TABLE_FILE, TABLE_EXPORTED_TYPE, \
        TABLE_MANIFEST_RESOURCE, TABLE_GENERIC_PARAM, TABLE_CONSTRAINT, TABLE_METHOD_SPEC

static const CodedIndex coded_indexes[] = {
    CODED(TYPE_DEF_OR_REF, 2, TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC),
    CODED(HAS_CONSTANT, 2, TABLE_FIELD, TABLE_PARAM, TABLE_PROPERTY),
    CODED(HAS_ATTRIBUTE, 5, TABLES_WITH_ATTRIBUTES),
    CODED(HAS_MARSHAL, 1, TABLE_FIELD, TABLE_PARAM),
    CODED(HAS_SECURITY, 2, TABLE_TYPE_DEF, TABLE_METHOD_DEF, TABLE_ASSEMBLY),
    CODED(MEMBER_REF_PARENT, 3, TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_MODULE_REF, TABLE_METHOD_DEF, TABLE_TYPE_SPEC),
    CODED(HAS_SEMANTICS, 1, TABLE_EVENT, TABLE_PROPERTY),
    CODED(METHOD_DEF_OR_REF, 1, TABLE_METHOD_DEF, TABLE_MEMBER_REF),
    CODED(MEMBER_FORWARDED, 1, TABLE_FIELD, TABLE_METHOD_DEF),
    CODED(IMPLEMENTATION, 2, TABLE_FILE, TABLE_ASSEMBLY_REF, TABLE_EXPORTED_TYPE),
    CODED(ATTRIBUTE_TYPE, 3, NO_TABLE, NO_TABLE, TABLE_METHOD_DEF, TABLE_MEMBER_REF),
    CODED(RESOLUTION_SCOPE, 2, TABLE_MODULE, TABLE_MODULE_REF, TABLE_ASSEMBLY_REF, TABLE_TYPE_REF),
    CODED(TYPE_OR_METHOD_DEF, 1, TABLE_TYPE_DEF, TABLE_METHOD_DEF),
    CODED(HAS_DEBUG, 5, TABLES_WITH_ATTRIBUTES, TABLE_DOCUMENT, TABLE_LOCAL_SCOPE, TABLE_LOCAL_VARIABLE,
          TABLE_LOCAL_CONSTANT, TABLE_IMPORT_SCOPE),
};

static uint32_t column_holds(Column column)
{
    return holds_plus_one[column] - 1u;
}

uint32_t schema_column_count(TableId table)
{
    uint32_t count = 0;
    while (holds_plus_one[table_column(table, count + 1)])
        count++;
    return count;
}

Token schema_decode(Column column, uint32_t stored)
{
    uint32_t holds = column_holds(column), table = holds, row = stored;
    if (holds >= TABLE_COUNT) {
        DEBUG_ASSERT(holds >= CODED_TYPE_DEF_OR_REF);
        const CodedIndex *coded = &coded_indexes[holds - CODED_TYPE_DEF_OR_REF];
        uint32_t tag = stored & ((1u << coded->tag_bits) - 1);
        table = tag < coded->count ? coded->tables[tag] : NO_TABLE;
        row = stored >> coded->tag_bits;
    }
    if (row == 0)
        return 0;
    /* A malformed index must not turn into the nil token, nor wrap round to a row that exists. */
    return token_make(table, MIN(row, token_row(UINT32_MAX)));
}

uint32_t schema_encode(Column column, Token token)
{
    uint32_t holds = column_holds(column);
    if (holds < TABLE_COUNT)
        return token_table(token) == holds ? token_row(token) : 0;
    const CodedIndex *coded = &coded_indexes[holds - CODED_TYPE_DEF_OR_REF];
    for (uint32_t tag = 0; tag < coded->count; tag++)
        if (coded->tables[tag] == token_table(token))
            return token_row(token) << coded->tag_bits | tag;
    return 0;
}

enum { WIDE_STRINGS = 1, WIDE_GUIDS = 2, WIDE_BLOBS = 4, HAS_EXTRA_DATA = 0x40 };

static void compute_widths(uint8_t widths[HOLDS_COUNT], const uint32_t row_counts[TABLE_COUNT], uint8_t heap_flags)
{
    for (uint32_t table = 0; table < TABLE_COUNT; table++)
        widths[table] = row_counts[table] > UINT16_MAX ? 4 : 2;
    widths[HOLDS_U16] = 2;
    widths[HOLDS_U32] = 4;
    widths[HOLDS_STRING] = heap_flags & WIDE_STRINGS ? 4 : 2;
    widths[HOLDS_GUID] = heap_flags & WIDE_GUIDS ? 4 : 2;
    widths[HOLDS_BLOB] = heap_flags & WIDE_BLOBS ? 4 : 2;
    for (uint32_t i = 0; i < COUNT_OF(coded_indexes); i++) {
        const CodedIndex *coded = &coded_indexes[i];
        uint32_t most_rows = 0;
        for (uint32_t tag = 0; tag < coded->count; tag++)
            if (coded->tables[tag] != NO_TABLE)
                most_rows = MAX(most_rows, row_counts[coded->tables[tag]]);
        widths[CODED_TYPE_DEF_OR_REF + i] = most_rows >> (16 - coded->tag_bits) ? 4 : 2;
    }
}

/* Reads a count for each bit of `present`. */
static bool read_row_counts(Reader *r, uint64_t present, uint32_t row_counts[TABLE_COUNT], Error *err)
{
    for (; present; present &= present - 1) {
        uint32_t table = (uint32_t)__builtin_ctzll(present);
        if (table >= TABLE_COUNT || schema_column_count(table) == 0)
            return error_set(err, ERR_BAD_IMAGE, "its metadata has the unknown table 0x%02X", table);
        row_counts[table] = read_u32(r);
        if (row_counts[table] >= token_row(UINT32_MAX))
            return error_set(err, ERR_BAD_IMAGE, "its metadata table 0x%02X has too many rows", table);
    }
    return true;
}

/* A PDB's columns are as wide as the tables of its assembly need. */
static bool read_pdb_row_counts(Bytes pdb_stream, uint32_t row_counts[TABLE_COUNT], Error *err)
{
    enum { ID_AND_ENTRY_POINT_BYTES = 24 };
    Reader r = reader_of(bytes_from(pdb_stream, ID_AND_ENTRY_POINT_BYTES));
    return read_row_counts(&r, read_u64(&r), row_counts, err);
}

static bool read_tables(Image *image, Bytes stream, Error *err)
{
    Reader r = reader_of(stream);
    read_u32(&r); /* reserved */
    uint32_t major = read_u8(&r), minor = read_u8(&r);
    uint8_t heap_flags = read_u8(&r);
    read_u8(&r); /* reserved */
    uint64_t present = read_u64(&r);
    image->sorted_tables = read_u64(&r);
    image->kind.tables_version = major << 16 | minor;

    uint32_t row_counts[TABLE_COUNT] = {0};
    if (!read_pdb_row_counts(image->pdb_stream, row_counts, err) || !read_row_counts(&r, present, row_counts, err))
        return false;
    if (heap_flags & HAS_EXTRA_DATA)
        read_u32(&r);
    if (row_counts[TABLE_FIELD_PTR] || row_counts[TABLE_METHOD_PTR] || row_counts[TABLE_PARAM_PTR] ||
        row_counts[TABLE_EVENT_PTR] || row_counts[TABLE_PROPERTY_PTR])
        return error_set(err, ERR_BAD_IMAGE, "its metadata is in the unsorted form of edit-and-continue");

    uint8_t widths[HOLDS_COUNT];
    compute_widths(widths, row_counts, heap_flags);
    for (; present; present &= present - 1) {
        TableId id = (TableId)__builtin_ctzll(present);
        ImageTable *table = &image->tables[id];
        for (uint32_t position = 1; holds_plus_one[table_column(id, position)]; position++) {
            table->row_bytes += widths[column_holds(table_column(id, position))];
            table->offsets[position] = table->row_bytes;
        }
        extent_set(&table->rows, (Bytes){read_bytes(&r, (size_t)row_counts[id] * table->row_bytes), row_counts[id]});
    }
    return !r.overrun || error_set(err, ERR_BAD_IMAGE, "its metadata tables are cut short");
}

static const char *read_stream_name(Reader *r)
{
    const char *name = (const char *)r->next;
    size_t length = strnlen(name, reader_left(r));
    return read_bytes(r, align_up(length + 1, 4)) ? name : "";
}

static Bytes without_unterminated_end(Bytes strings)
{
    while (strings.size > 0 && strings.data[strings.size - 1] != 0)
        strings.size--;
    return strings;
}

bool schema_read_root(Image *image, Bytes root, Error *err)
{
    enum { ROOT_SIGNATURE = 0x424A5342 };
    Reader r = reader_of(root);
    if (read_u32(&r) != ROOT_SIGNATURE)
        return error_set(err, ERR_BAD_IMAGE, "its metadata is missing or cut short");
    read_u64(&r); /* version and reserved */
    uint32_t version_bytes = read_u32(&r);
    const uint8_t *version = read_bytes(&r, version_bytes);
    image->kind.runtime_version = version && memchr(version, 0, version_bytes) ? (const char *)version : "";
    read_u16(&r); /* flags */

    Bytes tables = {0};
    for (uint32_t left = read_u16(&r); left > 0; left--) {
        uint32_t offset = read_u32(&r), size = read_u32(&r);
        const char *name = read_stream_name(&r);
        Bytes stream = bytes_slice(root, offset, size);
        if (r.overrun || !stream.data)
            return error_set(err, ERR_BAD_IMAGE, "a stream of its metadata is cut short");
        if (string_equals(name, "#~") || string_equals(name, "#-"))
            tables = stream;
        else if (string_equals(name, "#Strings"))
            extent_set(&image->heaps[HEAP_STRINGS], without_unterminated_end(stream));
        else if (string_equals(name, "#Blob"))
            extent_set(&image->heaps[HEAP_BLOBS], stream);
        else if (string_equals(name, "#GUID"))
            extent_set(&image->heaps[HEAP_GUIDS], stream);
        else if (string_equals(name, "#US"))
            extent_set(&image->heaps[HEAP_USER_STRINGS], stream);
        else if (string_equals(name, "#Pdb"))
            image->pdb_stream = stream;
    }
    if (!tables.data)
        return error_set(err, ERR_BAD_IMAGE, "its metadata has no tables");
    image->metadata = root;
    return read_tables(image, tables, err);
}
