/* vm/base/reader.h - bounds-checked reading of little-endian bytes.
 *
 * An overrun sticks and yields zeros, so a parser reads a whole record and checks once. */
#pragma once

#include "vm/base/base.h"

typedef struct {
    const uint8_t *next, *end;
    bool overrun;
} Reader;

static inline Reader reader_of(Bytes bytes)
{
    return (Reader){.next = bytes.data, .end = bytes.data ? bytes.data + bytes.size : NULL};
}

static inline size_t reader_left(const Reader *r)
{
    return (size_t)(r->end - r->next);
}

/* The next `count` bytes, or NULL. */
static inline const uint8_t *read_bytes(Reader *r, size_t count)
{
    if (UNLIKELY(reader_left(r) < count)) {
        r->overrun = true;
        r->next = r->end;
        return NULL;
    }
    r->next += count;
    return r->next - count;
}

static inline uint64_t read_unsigned(Reader *r, size_t size_bytes)
{
    uint64_t value = 0;
    const uint8_t *bytes = read_bytes(r, size_bytes);
    if (bytes)
        memcpy(&value, bytes, size_bytes);
    return value;
}

static inline uint8_t read_u8(Reader *r)
{
    return (uint8_t)read_unsigned(r, 1);
}

static inline uint16_t read_u16(Reader *r)
{
    return (uint16_t)read_unsigned(r, 2);
}

static inline uint32_t read_u32(Reader *r)
{
    return (uint32_t)read_unsigned(r, 4);
}

static inline uint64_t read_u64(Reader *r)
{
    return read_unsigned(r, 8);
}

static inline uint8_t peek_u8(const Reader *r)
{
    return r->next < r->end ? *r->next : 0;
}

/* A compressed unsigned integer (ECMA-335 II.23.2). */
static inline uint32_t read_compressed(Reader *r)
{
    uint32_t first = read_u8(r);
    if (first < 0x80)
        return first;
    if (first < 0xC0)
        return (first & 0x3F) << 8 | read_u8(r);
    uint32_t value = first & 0x1F;
    for (int32_t i = 0; i < 3; i++)
        value = value << 8 | read_u8(r);
    return value;
}
