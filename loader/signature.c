#include "loader/signature.h"

/* The sign is rotated into the lowest bit of a field of 7, 14 or 29 bits (II.23.2). */
int32_t signature_read_signed(Reader *r)
{
    uint8_t first = peek_u8(r);
    uint32_t bits = first < 0x80 ? 7 : first < 0xC0 ? 14 : 29;
    uint32_t rotated = read_compressed(r);
    return (int32_t)(rotated >> 1) - (int32_t)((rotated & 1) << (bits - 1));
}

uint32_t signature_write_compressed(uint8_t bytes[4], uint32_t value)
{
    uint32_t count = value < 0x80 ? 1 : value < 0x4000 ? 2 : 4;
    value |= count == 1 ? 0 : count == 2 ? 0x8000 : 0xC0000000;
    for (uint32_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)(value >> 8 * (count - 1 - i));
    return count;
}

void signature_skip_modifiers(Reader *r)
{
    for (;;) {
        uint8_t code = peek_u8(r);
        if (code == ELEMENT_TYPE_CMOD_REQD || code == ELEMENT_TYPE_CMOD_OPT) {
            read_u8(r);
            signature_read_token(r);
        } else if (code == ELEMENT_TYPE_CMOD_INTERNAL) {
            read_bytes(r, 2 + POINTER_SIZE); /* the code, whether it is required, and a type handle */
        } else {
            return;
        }
    }
}

uint32_t signature_read_array_shape(Reader *r)
{
    uint32_t rank = read_compressed(r);
    for (uint32_t sizes = read_compressed(r); sizes > 0 && !r->overrun; sizes--)
        read_compressed(r);
    for (uint32_t lower_bounds = read_compressed(r); lower_bounds > 0 && !r->overrun; lower_bounds--)
        signature_read_signed(r);
    return rank;
}

SignatureHead signature_read_head(Reader *r)
{
    SignatureHead head = {.convention = read_u8(r)};
    if (head.convention & CALLCONV_GENERIC)
        head.generic_count = read_compressed(r);
    head.param_count = read_compressed(r);
    if (head.param_count > reader_left(r)) {
        signature_reject(r);
        head.param_count = 0;
    }
    return head;
}

static void skip_types(Reader *r, uint32_t count, uint32_t depth);

static void skip_type(Reader *r, uint32_t depth)
{
    signature_skip_modifiers(r);
    uint8_t code = read_u8(r);
    switch (code) {
    case ELEMENT_TYPE_VOID ... ELEMENT_TYPE_STRING:
    case ELEMENT_TYPE_TYPEDBYREF:
    case ELEMENT_TYPE_I:
    case ELEMENT_TYPE_U:
    case ELEMENT_TYPE_OBJECT: break;
    case ELEMENT_TYPE_CLASS:
    case ELEMENT_TYPE_VALUETYPE: signature_read_token(r); break;
    case ELEMENT_TYPE_VAR:
    case ELEMENT_TYPE_MVAR: read_compressed(r); break;
    case ELEMENT_TYPE_INTERNAL: read_bytes(r, POINTER_SIZE); break;
    case ELEMENT_TYPE_PTR:
    case ELEMENT_TYPE_BYREF:
    case ELEMENT_TYPE_SZARRAY:
    case ELEMENT_TYPE_SENTINEL:
    case ELEMENT_TYPE_PINNED: skip_types(r, 1, depth); break;
    case ELEMENT_TYPE_ARRAY:
        skip_types(r, 1, depth);
        signature_read_array_shape(r);
        break;
    case ELEMENT_TYPE_GENERICINST:
        skip_types(r, 1, depth);
        skip_types(r, read_compressed(r), depth);
        break;
    case ELEMENT_TYPE_FNPTR: skip_types(r, signature_read_head(r).param_count + 1, depth); break;
    default: signature_reject(r);
    }
}

static void skip_types(Reader *r, uint32_t count, uint32_t depth)
{
    if (depth >= SIGNATURE_MAX_DEPTH)
        signature_reject(r);
    for (; count > 0 && !r->overrun; count--)
        skip_type(r, depth + 1);
}

void signature_skip_type(Reader *r)
{
    skip_type(r, 0);
}
