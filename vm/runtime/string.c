/* vm/runtime/string.c - makes strings, and interns them. */
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/runtime/exception.h"

enum { STRING_MAX_LENGTH = 0x3FFFFFDF };

typedef struct {
    const void *units;
    size_t length;
} StringKey;

/* Every interned string is frozen, so the table is no root, and the compiler's thread may search it. */
static Lock intern_lock;
static Table interned;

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

static bool has_contents(const void *item, const void *key)
{
    const String *string = item;
    const StringKey *wanted = key;
    return string->length == wanted->length && memcmp(string->chars, wanted->units, 2 * wanted->length) == 0;
}

String *string_find_interned(const void *units, size_t length)
{
    uint32_t hash = hash_bytes(units, 2 * length);
    lock_acquire(&intern_lock);
    String *string = table_find(&interned, hash, has_contents, &(StringKey){units, length});
    lock_release(&intern_lock);
    return string;
}

String *string_literal(const void *units, size_t length)
{
    Type *type = string_type();
    uint32_t hash = hash_bytes(units, 2 * length);
    lock_acquire(&intern_lock);
    String *string = table_find(&interned, hash, has_contents, &(StringKey){units, length});
    if (!string) {
        string = (String *)object_new_frozen(type, (uint32_t)length);
        memcpy(string->chars, units, 2 * length);
        table_add(&interned, hash, string);
    }
    lock_release(&intern_lock);
    return string;
}
