/* loader/signature.h - reads the pieces of a signature blob (ECMA-335 II.23.2).
 *
 * A malformed or too deeply nested signature sets the reader's `overrun`, so callers check that one flag. */
#pragma once

#include "loader/ecma.h"
#include "loader/metadata.h"
#include "vm/base/reader.h"

/* Whoever recurses over a signature stops at this depth. */
enum { SIGNATURE_MAX_DEPTH = 128 };

static inline void signature_reject(Reader *r)
{
    r->overrun = true;
    r->next = r->end;
}

/* A TypeDefOrRefOrSpecEncoded. */
static inline Token signature_read_token(Reader *r)
{
    static const uint8_t tables[] = {TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC};
    uint32_t coded = read_compressed(r);
    if (UNLIKELY((coded & 3) == 3 || coded >> 26)) {
        signature_reject(r);
        return 0;
    }
    return token_make(tables[coded & 3], coded >> 2);
}

/* A compressed signed integer. */
int32_t signature_read_signed(Reader *r);

/* Writes a compressed unsigned integer of up to 29 bits, and returns how many bytes it took. */
uint32_t signature_write_compressed(uint8_t bytes[4], uint32_t value);

/* Skips any CMOD_REQD, CMOD_OPT and CMOD_INTERNAL. */
void signature_skip_modifiers(Reader *r);

/* Skips a type with its prefixes: modifiers, SENTINEL, PINNED and BYREF. */
void signature_skip_type(Reader *r);

/* Reads what follows an ARRAY's element type, and returns the rank. */
uint32_t signature_read_array_shape(Reader *r);

/* What precedes the return type of a method or property signature. */
typedef struct {
    uint8_t convention; /* CALLCONV_* */
    uint32_t generic_count;
    uint32_t param_count; /* never more than the bytes that remain, so it is safe to allocate by */
} SignatureHead;

SignatureHead signature_read_head(Reader *r);
