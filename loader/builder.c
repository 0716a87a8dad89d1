#include "loader/builder.h"

#include "loader/internal.h"
#include "loader/signature.h"
#include "vm/base/arena.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/table.h"

#include <stdlib.h>

typedef struct {
    Token owner;
    ListKind kind;
    VECTOR(Token) rows;
} OwnedRows;

/* An entry of a heap, or a row. */
typedef struct {
    const Extent *extent;
    uint32_t offset, size;
} Interned;

typedef struct Growth {
    Lock lock;
    Arena arena; /* holds all the rest, and every copy that an extent has outgrown */
    Table lists, interned;
    VECTOR(Bytes) data; /* by RVA, from 1 */
    uint32_t heap_capacities[HEAP_COUNT], table_capacities[TABLE_COUNT];
} Growth;

enum { CELL_BYTES = sizeof(uint32_t) };

static bool is_list(const void *item, const void *key)
{
    const OwnedRows *a = item, *b = key;
    return a->owner == b->owner && a->kind == b->kind;
}

static OwnedRows *find_list(const Growth *growth, Token owner, ListKind kind)
{
    return table_find(&growth->lists, hash_mix(kind, owner), is_list, &(OwnedRows){.owner = owner, .kind = kind});
}

TokenList growth_list(Growth *growth, Token owner, ListKind kind)
{
    lock_acquire(&growth->lock);
    const OwnedRows *list = find_list(growth, owner, kind);
    TokenList rows = {.scattered = list ? list->rows.items : NULL, .count = list ? list->rows.count : 0};
    lock_release(&growth->lock);
    return rows;
}

/* It lies in a cell after the row's columns. */
Token growth_member_owner(const Image *image, Token member)
{
    TableId table = token_table(member);
    return metadata_value(image, member, table_column(table, schema_column_count(table) + 1));
}

Bytes growth_at_rva(Growth *growth, uint32_t rva)
{
    lock_acquire(&growth->lock);
    Bytes bytes = rva - 1 < growth->data.count ? growth->data.items[rva - 1] : (Bytes){0};
    lock_release(&growth->lock);
    return bytes;
}

void growth_free(Growth *growth)
{
    arena_free(&growth->arena);
    table_free(&growth->lists);
    table_free(&growth->interned);
    free(growth);
}

static bool is_member_table(TableId table)
{
    for (ListKind kind = 0; kind < LIST_KIND_COUNT; kind++)
        if (list_table(kind) == table && !list_key_column(kind))
            return true;
    return false;
}

/* Appends `bytes` to an extent whose size counts units of `unit_bytes`, and returns their offset in bytes. */
static uint32_t append(Growth *growth, Extent *extent, uint32_t *capacity, uint32_t unit_bytes, Bytes bytes)
{
    Bytes old = extent_get(extent);
    uint32_t offset = old.size * unit_bytes;
    if (bytes.size > INT32_MAX - offset)
        fatal("a dynamic assembly has outgrown 2 GiB of metadata");
    uint8_t *data = (uint8_t *)old.data;
    if (offset + bytes.size > *capacity) {
        *capacity = 2 * (offset + bytes.size);
        data = arena_alloc(&growth->arena, *capacity);
        if (offset)
            memcpy(data, old.data, offset);
    }
    memcpy(data + offset, bytes.data, bytes.size);
    extent_set(extent, (Bytes){data, old.size + bytes.size / unit_bytes});
    return offset;
}

typedef struct {
    const Extent *extent;
    Bytes bytes;
} InternKey;

static bool is_interned(const void *item, const void *key)
{
    const Interned *entry = item;
    const InternKey *wanted = key;
    return entry->extent == wanted->extent && entry->size == wanted->bytes.size &&
           memcmp(extent_get(entry->extent).data + entry->offset, wanted->bytes.data, entry->size) == 0;
}

static uint32_t intern(Growth *growth, Extent *extent, uint32_t *capacity, uint32_t unit_bytes, Bytes bytes)
{
    uint32_t hash = hash_bytes(bytes.data, bytes.size);
    lock_acquire(&growth->lock);
    Interned *entry = table_find(&growth->interned, hash, is_interned, &(InternKey){extent, bytes});
    if (!entry) {
        entry = ARENA_NEW(&growth->arena, Interned);
        *entry = (Interned){extent, append(growth, extent, capacity, unit_bytes, bytes), bytes.size};
        table_add(&growth->interned, hash, entry);
    }
    lock_release(&growth->lock);
    return entry->offset;
}

static uint32_t heap_add(Image *image, HeapId heap, Bytes bytes)
{
    return intern(image->growth, &image->heaps[heap], &image->growth->heap_capacities[heap], 1, bytes);
}

/* Adds a compressed length (II.23.2), the bytes, and `padding` zeros. */
static uint32_t heap_add_counted(Image *image, HeapId heap, Bytes bytes, uint32_t padding)
{
    uint32_t length = bytes.size + padding;
    uint8_t *entry = checked_calloc(sizeof(uint32_t) + length, 1);
    uint32_t prefix_bytes = signature_write_compressed(entry, length);
    if (bytes.size)
        memcpy(entry + prefix_bytes, bytes.data, bytes.size);
    uint32_t offset = heap_add(image, heap, (Bytes){entry, prefix_bytes + length});
    free(entry);
    return offset;
}

uint32_t builder_string(Image *image, const char *text)
{
    return heap_add(image, HEAP_STRINGS, (Bytes){(const uint8_t *)text, (uint32_t)strlen(text) + 1});
}

uint32_t builder_blob(Image *image, Bytes bytes)
{
    return heap_add_counted(image, HEAP_BLOBS, bytes, 0);
}

uint32_t builder_guid(Image *image, const uint8_t guid[GUID_BYTES])
{
    return heap_add(image, HEAP_GUIDS, (Bytes){guid, GUID_BYTES}) / GUID_BYTES + 1;
}

Token builder_user_string(Image *image, Bytes utf16)
{
    uint32_t offset = heap_add_counted(image, HEAP_USER_STRINGS, utf16, 1);
    return offset == token_row(offset) ? token_make(TABLE_USER_STRING, offset) : 0;
}

Image *builder_new_image(void)
{
    enum { TABLES_VERSION = 2 << 16 };
    Image *image = image_new((Bytes){0}, false);
    image->growth = checked_calloc(1, sizeof(Growth));
    image->growth->lock = (Lock)LOCK_INIT(RANK_GROWING_IMAGE);
    image->kind = (ImageKind){.runtime_version = "", .tables_version = TABLES_VERSION};
    for (TableId id = 0; id < TABLE_COUNT; id++) {
        ImageTable *table = &image->tables[id];
        uint32_t cells = schema_column_count(id) + is_member_table(id);
        for (uint32_t position = 1; position <= cells; position++)
            table->offsets[position] = table->row_bytes += CELL_BYTES;
    }
    /* Offset 0 of a heap stands for nothing. */
    builder_string(image, "");
    builder_blob(image, (Bytes){0});
    heap_add_counted(image, HEAP_USER_STRINGS, (Bytes){0}, 0);
    return image;
}

static void add_to_list(Growth *growth, Token owner, ListKind kind, Token row)
{
    OwnedRows *list = find_list(growth, owner, kind);
    if (!list) {
        list = ARENA_NEW(&growth->arena, OwnedRows);
        *list = (OwnedRows){.owner = owner, .kind = kind};
        table_add(&growth->lists, hash_mix(kind, owner), list);
    }
    VECTOR_PUSH(&growth->arena, list->rows, row);
}

Token builder_add_row(Image *image, TableId id, Token owner, const uint32_t *values, uint32_t value_count)
{
    ASSERT(value_count == schema_column_count(id));
    uint32_t cells[MAX_COLUMNS + 1];
    memcpy(cells, values, value_count * sizeof *values);
    cells[value_count] = owner;

    Growth *growth = image->growth;
    ImageTable *table = &image->tables[id];
    lock_acquire(&growth->lock);
    Bytes bytes = {(const uint8_t *)cells, table->row_bytes};
    uint32_t offset = append(growth, &table->rows, &growth->table_capacities[id], bytes.size, bytes);
    Token row = token_make(id, offset / bytes.size + 1);
    for (ListKind kind = 0; kind < LIST_KIND_COUNT; kind++) {
        Column key = list_key_column(kind);
        if (list_table(kind) == id)
            add_to_list(growth, key ? cells[column_position(key) - 1] : owner, kind, row);
    }
    lock_release(&growth->lock);
    return row;
}

Token builder_intern_row(Image *image, TableId id, const uint32_t *values, uint32_t value_count)
{
    ImageTable *table = &image->tables[id];
    Bytes bytes = {(const uint8_t *)values, value_count * CELL_BYTES};
    ASSERT(bytes.size == table->row_bytes);
    uint32_t offset = intern(image->growth, &table->rows, &image->growth->table_capacities[id], bytes.size, bytes);
    return token_make(id, offset / bytes.size + 1);
}

bool builder_set(Image *image, Token row, Column column, uint32_t value)
{
    if (token_table(row) != column_table(column) || !metadata_has(image, row))
        return false;
    const ImageTable *table = &image->tables[token_table(row)];
    lock_acquire(&image->growth->lock);
    uint8_t *cells = (uint8_t *)extent_get(&table->rows).data + (size_t)(token_row(row) - 1) * table->row_bytes;
    memcpy(cells + table->offsets[column_position(column) - 1], &value, sizeof value);
    lock_release(&image->growth->lock);
    return true;
}

static uint8_t *reserve_data(Growth *growth, uint32_t size_bytes, uint32_t *rva)
{
    lock_acquire(&growth->lock);
    uint8_t *data = arena_alloc(&growth->arena, MAX(size_bytes, 1));
    VECTOR_PUSH(&growth->arena, growth->data, (Bytes){data, size_bytes});
    *rva = growth->data.count;
    lock_release(&growth->lock);
    return data;
}

uint32_t builder_data(Image *image, Bytes bytes)
{
    uint32_t rva;
    uint8_t *data = reserve_data(image->growth, bytes.size, &rva);
    if (bytes.data)
        memcpy(data, bytes.data, bytes.size);
    return rva;
}

uint32_t builder_body(Image *image, const MethodBody *body)
{
    uint32_t flags = HEADER_FAT | (body->init_locals ? HEADER_INIT_LOCALS : 0) |
                     (body->clause_count ? HEADER_HAS_SECTIONS : 0) | FAT_HEADER_BYTES / 4 << HEADER_WORDS_SHIFT;
    uint32_t header[] = {flags | MIN(body->max_stack, UINT16_MAX) << 16, body->il.size, body->locals_token};
    uint32_t section_offset = (uint32_t)align_up(sizeof header + body->il.size, 4);
    uint32_t clause_bytes = body->clause_count * FAT_CLAUSE_BYTES;
    uint32_t section_bytes = sizeof(uint32_t) + clause_bytes;
    uint32_t section_header = SECTION_CLAUSES | SECTION_FAT | section_bytes << 8;

    uint32_t rva;
    uint8_t *data = reserve_data(image->growth, section_offset + section_bytes, &rva);
    memcpy(data, header, sizeof header);
    if (body->il.size)
        memcpy(data + sizeof header, body->il.data, body->il.size);
    memcpy(data + section_offset, &section_header, sizeof section_header);
    if (clause_bytes)
        memcpy(data + section_offset + sizeof section_header, body->clauses, clause_bytes);
    return rva;
}
