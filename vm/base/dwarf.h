/* vm/base/dwarf.h - the constants of DWARF 4 that clivm writes, and its encodings, appended to a Text as bytes. */
#pragma once

#include "vm/base/text.h"

/* clang-format off */
enum {
    DW_TAG_ARRAY_TYPE = 0x01, DW_TAG_ENUMERATION_TYPE = 0x04, DW_TAG_FORMAL_PARAMETER = 0x05,
    DW_TAG_LEXICAL_BLOCK = 0x0B, DW_TAG_MEMBER = 0x0D, DW_TAG_POINTER_TYPE = 0x0F, DW_TAG_COMPILE_UNIT = 0x11,
    DW_TAG_STRUCTURE_TYPE = 0x13, DW_TAG_SUBRANGE_TYPE = 0x21, DW_TAG_BASE_TYPE = 0x24, DW_TAG_ENUMERATOR = 0x28,
    DW_TAG_SUBPROGRAM = 0x2E, DW_TAG_VARIABLE = 0x34,
};
enum {
    DW_AT_LOCATION = 0x02, DW_AT_NAME = 0x03, DW_AT_BYTE_SIZE = 0x0B, DW_AT_STMT_LIST = 0x10, DW_AT_LOW_PC = 0x11,
    DW_AT_HIGH_PC = 0x12, DW_AT_LANGUAGE = 0x13, DW_AT_CONST_VALUE = 0x1C, DW_AT_COUNT = 0x37,
    DW_AT_DATA_MEMBER_LOCATION = 0x38, DW_AT_ENCODING = 0x3E, DW_AT_EXTERNAL = 0x3F, DW_AT_FRAME_BASE = 0x40,
    DW_AT_TYPE = 0x49, DW_AT_RANGES = 0x55,
};
enum {
    DW_FORM_ADDR = 0x01, DW_FORM_STRING = 0x08, DW_FORM_SDATA = 0x0D, DW_FORM_UDATA = 0x0F, DW_FORM_REF4 = 0x13,
    DW_FORM_SEC_OFFSET = 0x17, DW_FORM_EXPRLOC = 0x18, DW_FORM_FLAG_PRESENT = 0x19,
};
enum { DW_ATE_BOOLEAN = 0x02, DW_ATE_FLOAT = 0x04, DW_ATE_SIGNED = 0x05, DW_ATE_UNSIGNED = 0x07, DW_ATE_UTF = 0x10 };
enum { DW_LANG_C99 = 0x0C };
enum { DW_OP_BREG0 = 0x70, DW_OP_FBREG = 0x91 };
enum { DW_LNS_COPY = 1, DW_LNS_ADVANCE_PC = 2, DW_LNS_ADVANCE_LINE = 3, DW_LNS_SET_FILE = 4, DW_LNS_SET_PROLOGUE_END = 10 };
enum { DW_LNE_END_SEQUENCE = 1, DW_LNE_SET_ADDRESS = 2 };
enum {
    DW_CFA_NOP = 0x00, DW_CFA_DEF_CFA = 0x0C, DW_CFA_DEF_CFA_REGISTER = 0x0D, DW_CFA_DEF_CFA_OFFSET = 0x0E,
    DW_CFA_ADVANCE_LOC = 0x40, DW_CFA_OFFSET = 0x80,
};
/* clang-format on */

enum { DWARF_VERSION = 4 };

static inline void dwarf_put(Text *out, uint64_t value, size_t size_bytes)
{
    text_add_bytes(out, (const char *)&value, size_bytes);
}

static inline void dwarf_put_string(Text *out, const char *string)
{
    text_add_bytes(out, string, strlen(string) + 1);
}

static inline void dwarf_put_unsigned(Text *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        dwarf_put(out, value | 0x80, 1);
    dwarf_put(out, value, 1);
}

static inline void dwarf_put_signed(Text *out, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        dwarf_put(out, (uint64_t)value | 0x80, 1);
    dwarf_put(out, (uint64_t)value & 0x7F, 1);
}

/* Leaves room for a 32-bit value, and returns its offset. */
static inline size_t dwarf_reserve(Text *out)
{
    dwarf_put(out, 0, sizeof(uint32_t));
    return out->length - sizeof(uint32_t);
}

static inline void dwarf_patch(Text *out, size_t offset, uint32_t value)
{
    memcpy(out->data + offset, &value, sizeof value);
}

/* Fills reserved room with the number of bytes that follow it. */
static inline void dwarf_patch_length(Text *out, size_t offset)
{
    dwarf_patch(out, offset, (uint32_t)(out->length - offset - sizeof(uint32_t)));
}
