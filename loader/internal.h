/* loader/internal.h - an Image's fields, for the loader's own files.
 *
 * Invariant: every table and heap lies within memory that lives as long as the image, and the string heap ends with
 *   a zero. One that grows moves to a larger copy and keeps the old; its address is released before its size, and
 *   read after it. */
#pragma once

#include "loader/image.h"
#include "vm/base/reader.h"

typedef struct {
    _Atomic(const uint8_t *) data;
    _Atomic uint32_t size; /* bytes of a heap, rows of a table */
} Extent;

typedef struct {
    Extent rows;
    uint8_t row_bytes;
    uint8_t offsets[MAX_COLUMNS + 1]; /* column n lies between offsets[n - 1] and offsets[n] */
} ImageTable;

typedef enum { HEAP_STRINGS, HEAP_BLOBS, HEAP_GUIDS, HEAP_USER_STRINGS, HEAP_COUNT } HeapId;

typedef struct {
    uint32_t rva, size;
} Directory;

enum { GUID_BYTES = 16 };

/* The PE container, II.25. */
enum {
    DOS_SIGNATURE = 0x5A4D,
    DOS_PE_OFFSET_AT = 0x3C,
    PE_SIGNATURE = 0x4550,
    PE32_MAGIC = 0x10B,
    PE32_PLUS_MAGIC = 0x20B,
    PE32_DIRECTORIES_AT = 96,
    PE32_PLUS_DIRECTORIES_AT = 112,
    DIRECTORY_BYTES = 8,
    DEBUG_DIRECTORY = 6,
    CLI_DIRECTORY = 14,
    SECTION_HEADER_BYTES = 40,
    CLI_HEADER_BYTES = 72,
    READY_TO_RUN_SIGNATURE = 0x525452,
    READY_TO_RUN_PLATFORM_NEUTRAL = 1,
};

/* A method's header and data sections, II.25.4. */
enum {
    HEADER_FORMAT_MASK = 3,
    HEADER_TINY = 2,
    HEADER_FAT = 3,
    HEADER_HAS_SECTIONS = 8,
    HEADER_INIT_LOCALS = 0x10,
    HEADER_WORDS_SHIFT = 12,
    FAT_HEADER_BYTES = 12,
    SECTION_CLAUSES = 1,
    SECTION_FAT = 0x40,
    SECTION_MORE = 0x80,
    SMALL_CLAUSE_BYTES = 12,
    FAT_CLAUSE_BYTES = 24,
};

struct Image {
    struct Growth *growth; /* NULL unless it grows. Its columns are all 4 bytes wide, and hold tokens uncoded */
    Extent heaps[HEAP_COUNT];
    ImageTable tables[TABLE_COUNT];
    uint64_t sorted_tables; /* a bit for each */

    /* Made on first demand. */
    _Atomic(Token *) type_names;                   /* a hash table of top-level TypeDefs and ExportedTypes */
    _Atomic(Token *) rows_by_key[LIST_KIND_COUNT]; /* where the table is not sorted by that key */

    Bytes file, metadata, sections;
    const uint8_t *optional_header;
    Bytes pdb_stream; /* of a portable PDB */
    bool is_mapped;   /* otherwise `file` is malloc'ed */
    char *path;
    Stamp stamp;
    _Atomic uint64_t checksum;
    Bytes written; /* the pages of a mapped file that have been made writable */
    Directory resources, debug, native_header;
    Token entry_point;
    ImageKind kind;
};

static inline Bytes extent_get(const Extent *extent)
{
    uint32_t size = atomic_load_explicit(&extent->size, memory_order_acquire);
    return (Bytes){atomic_load_explicit(&extent->data, memory_order_acquire), size};
}

static inline void extent_set(Extent *extent, Bytes bytes)
{
    atomic_store_explicit(&extent->data, bytes.data, memory_order_release);
    atomic_store_explicit(&extent->size, bytes.size, memory_order_release);
}

/* No bytes unless the whole range lies within `bytes`. */
static inline Bytes bytes_slice(Bytes bytes, uint32_t offset, uint32_t size)
{
    if (!bytes.data || offset > bytes.size || size > bytes.size - offset)
        return (Bytes){0};
    return (Bytes){bytes.data + offset, size};
}

static inline Bytes bytes_from(Bytes bytes, uint32_t offset)
{
    return bytes_slice(bytes, offset, bytes.size - MIN(offset, bytes.size));
}

static inline TableId column_table(Column column)
{
    return (TableId)(column >> COLUMN_BITS);
}

static inline Column table_column(TableId table, uint32_t position)
{
    return (Column)(table << COLUMN_BITS | position);
}

static inline uint32_t column_position(Column column)
{
    return column & ((1 << COLUMN_BITS) - 1);
}

/* Where a column lies, for the loops that search it. */
typedef struct {
    Bytes rows; /* whose size is their number */
    Token first;
    uint32_t row_bytes, offset;
    bool is_narrow;
} ColumnView;

static inline ColumnView column_view(const Image *image, Column column)
{
    const ImageTable *table = &image->tables[column_table(column)];
    const uint8_t *bounds = &table->offsets[column_position(column) - 1];
    return (ColumnView){extent_get(&table->rows), token_make(column_table(column), 1), table->row_bytes, bounds[0],
                        bounds[1] - bounds[0] == sizeof(uint16_t)};
}

static inline uint32_t column_read(const ColumnView *view, Token token)
{
    /* A nil token, and one of another table, give an index that no table reaches. */
    uint32_t index = token - view->first;
    if (UNLIKELY(index >= view->rows.size))
        return 0;
    const uint8_t *cell = view->rows.data + (size_t)index * view->row_bytes + view->offset;
    uint16_t narrow;
    uint32_t wide;
    if (view->is_narrow) {
        memcpy(&narrow, cell, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, cell, sizeof wide);
    return wide;
}

/* metadata_value, in line. */
static inline uint32_t read_column(const Image *image, Token token, Column column)
{
    ColumnView view = column_view(image, column);
    return column_read(&view, token);
}

/* schema.c: how columns are stored. */
uint32_t schema_column_count(TableId table);
Token schema_decode(Column column, uint32_t stored);
uint32_t schema_encode(Column column, Token token); /* 0 if the column cannot hold it */
/* Finds the heaps and tables under a metadata root. */
bool schema_read_root(Image *image, Bytes root, Error *err);

/* owners.c: the column of a list's rows that names their owner, or 0 where the owner names a run of rows. */
Column list_key_column(ListKind kind);
TableId list_table(ListKind kind);

/* builder.c: what a growing image keeps instead of sorted tables and sections. */
TokenList growth_list(struct Growth *growth, Token owner, ListKind kind);
Token growth_member_owner(const Image *image, Token member);
Bytes growth_at_rva(struct Growth *growth, uint32_t rva);
void growth_free(struct Growth *growth);

/* image.c: takes ownership of `file`, which is mapped or malloc'ed. */
Image *image_new(Bytes file, bool is_mapped);
Bytes image_directory(const Image *image, Directory directory);
Bytes bytes_copy(Bytes bytes); /* malloc'ed */
