/* vm/diag/port/wire.h - the encodings that the diagnostic protocol and its streams share. A Text serves as the buffer
 * of bytes. Numbers are little-endian, as every target's are. */
#pragma once

#include "vm/base/arena.h"
#include "vm/base/reader.h"
#include "vm/base/text.h"

#define SCOPED_TEXT(name) __attribute__((cleanup(text_free))) Text name = {0}

typedef struct {
    uint8_t bytes[16];
} Guid;

Guid guid_new(void);

static inline void put_bytes(Text *out, const void *bytes, size_t size_bytes)
{
    text_add_bytes(out, bytes, size_bytes);
}

void put_u8(Text *out, uint8_t value);
void put_u16(Text *out, uint16_t value);
void put_u32(Text *out, uint32_t value);
void put_u64(Text *out, uint64_t value);
void put_pointer(Text *out, uintptr_t value);
void put_double(Text *out, double value);

/* Seven bits to a byte, lowest first, with the top bit set in all bytes but the last (LEB128). */
enum { MAX_VARINT_BYTES = 10 };

static inline uint8_t *write_varint(uint8_t *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

void put_varint(Text *out, uint64_t value);

static inline uint64_t read_varint(Reader *in)
{
    uint64_t value = 0;
    for (uint32_t shift = 0; shift < 64 && in->next < in->end; shift += 7) {
        uint8_t byte = *in->next++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    in->overrun = true;
    return 0;
}

/* UTF-16 with a terminator, as in an event. */
void put_utf16(Text *out, const char *utf8);

/* The same after its number of units, as in a message. A string that lacks its terminator is an overrun. */
void put_counted_utf16(Text *out, const char *utf8);
const char *read_counted_utf16(Reader *in, Arena *arena); /* as UTF-8; never NULL */

/* Moves a new descriptor, which may be -1, off the numbers of the standard streams: a closed one must stay closed. */
int descriptor_above_streams(int descriptor);

/* Both are false if the peer has gone, or the time is up first. A deadline is as in thread_record.h. */
bool socket_send_all(int socket, const void *data, size_t size_bytes, int64_t deadline);
bool socket_receive_all(int socket, void *data, size_t size_bytes, int64_t deadline);
