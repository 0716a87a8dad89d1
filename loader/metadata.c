/* loader/metadata.c - reads columns and heaps. */
#include "loader/internal.h"

uint32_t metadata_row_count(const Image *image, TableId table)
{
    return table < TABLE_COUNT ? extent_get(&image->tables[table].rows).size : 0;
}

bool metadata_has(const Image *image, Token token)
{
    if (token_table(token) == TABLE_USER_STRING)
        return metadata_user_string(image, token).data != NULL;
    return token_row(token) - 1 < metadata_row_count(image, token_table(token));
}

uint32_t metadata_value(const Image *image, Token token, Column column)
{
    return read_column(image, token, column);
}

Token metadata_token(const Image *image, Token token, Column column)
{
    uint32_t stored = read_column(image, token, column);
    if (UNLIKELY(image->growth))
        return token_row(stored) ? stored : 0;
    return schema_decode(column, stored);
}

const char *metadata_string(const Image *image, Token token, Column column)
{
    uint32_t offset = read_column(image, token, column);
    Bytes heap = extent_get(&image->heaps[HEAP_STRINGS]);
    return offset && offset < heap.size ? (const char *)heap.data + offset : "";
}

static Bytes read_counted(const Extent *heap, uint32_t offset)
{
    Bytes all = extent_get(heap);
    if (LIKELY(offset < all.size && all.data[offset] < MIN(0x80, all.size - offset))) /* a length of one byte */
        return (Bytes){all.data + offset + 1, all.data[offset]};
    Reader r = reader_of(bytes_from(all, offset));
    uint32_t size = read_compressed(&r);
    const uint8_t *data = r.overrun ? NULL : read_bytes(&r, size);
    return (Bytes){data, data ? size : 0};
}

Bytes metadata_blob_at(const Image *image, uint32_t heap_offset)
{
    return heap_offset ? read_counted(&image->heaps[HEAP_BLOBS], heap_offset) : (Bytes){0};
}

Bytes metadata_blob(const Image *image, Token token, Column column)
{
    return metadata_blob_at(image, read_column(image, token, column));
}

const uint8_t *metadata_guid(const Image *image, Token token, Column column)
{
    static const uint8_t nil[GUID_BYTES];
    uint32_t index = read_column(image, token, column) - 1;
    Bytes heap = extent_get(&image->heaps[HEAP_GUIDS]);
    return index < heap.size / GUID_BYTES ? heap.data + (size_t)index * GUID_BYTES : nil;
}

Bytes metadata_user_string(const Image *image, Token token)
{
    if (token_table(token) != TABLE_USER_STRING)
        return (Bytes){0};
    Bytes text = read_counted(&image->heaps[HEAP_USER_STRINGS], token_row(token));
    text.size &= ~1u; /* the odd last byte is a flag */
    return text;
}
