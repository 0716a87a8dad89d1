/* vm/runtime/string.c - makes strings. */
#include "vm/runtime/exception.h"
#include "vm/runtime/literals.h"
#include "vm/types/known.h"

enum { STRING_MAX_LENGTH = 0x3FFFFFDF };

static Type *string_type(void)
{
    return CORELIB_TYPE("System", "String");
}

String *string_new(size_t length)
{
    if (length == 0)
        return CACHED(String *, string_literal("", 0));
    if (length > STRING_MAX_LENGTH) {
        throw_out_of_memory();
        return NULL;
    }
    return (String *)object_allocate(string_type(), (uint32_t)length, GC_ALLOC_NORMAL);
}

String *string_from_utf8(const char *text)
{
    size_t size_bytes = strlen(text);
    String *string = string_new(utf16_from_utf8(NULL, text, size_bytes));
    if (string)
        utf16_from_utf8(string->chars, text, size_bytes);
    return string;
}

String *string_from_utf16(const uint16_t *units, size_t length)
{
    ROOT_BYREF(units);
    String *string = string_new(length);
    if (string && length)
        memcpy(string->chars, units, length * sizeof *units);
    return string;
}

void string_to_text(Text *text, const String *string)
{
    text_add_utf16(text, string->chars, string->length);
}
