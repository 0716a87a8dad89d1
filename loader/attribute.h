/* loader/attribute.h - reads the pieces of a custom attribute's value (ECMA-335 II.23.3). */
#pragma once

#include "vm/base/reader.h"

enum { ATTRIBUTE_PROLOG = 1 };

/* A SerString: UTF-8, not zero-terminated. `data` is NULL for a null string, and after an overrun. */
static inline Bytes read_serialized_string(Reader *blob)
{
    enum { NULL_STRING = 0xFF };
    if (peek_u8(blob) == NULL_STRING) {
        read_u8(blob);
        return (Bytes){0};
    }
    uint32_t size = read_compressed(blob);
    const uint8_t *data = read_bytes(blob, size);
    return blob->overrun ? (Bytes){0} : (Bytes){data, size};
}
