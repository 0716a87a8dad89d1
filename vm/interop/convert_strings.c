/* vm/interop/convert_strings.c - the conversions of String, StringBuilder and the text of a char[]. "ANSI" is UTF-8. */
#include <stdlib.h>

#include "vm/interop/marshaler.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/construct.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"
#include "vm/types/overload.h"

#define BUILDER_METHOD(name, param_count) CORELIB_METHOD("System.Text", "StringBuilder", name, param_count)
#define BUILDER_FIELD(c_type, builder, name) \
    OBJECT_FIELD(c_type, builder, CORELIB_FIELD("System.Text", "StringBuilder", name))

static size_t unit_bytes(const Marshaler *marshaler)
{
    return marshaler->wide ? sizeof(uint16_t) : 1;
}

/* Writes the text and a terminator, and nothing more. */
static void write_units(const Marshaler *marshaler, const uint16_t *chars, size_t length, uint8_t *native)
{
    if (!marshaler->wide) {
        utf8_from_utf16((char *)native, chars, length);
        return;
    }
    memcpy(native, chars, length * sizeof(uint16_t));
    memset(native + length * sizeof(uint16_t), 0, sizeof(uint16_t));
}

static void free_pointer(UNUSED const Marshaler *marshaler, MarshalSite *site)
{
    free(site_pointer(site));
    site_set_pointer(site, NULL);
}

static bool string_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    const String *string = (String *)site_object(site);
    if (!string)
        return site_set_pointer(site, NULL);
    if (!marshaler->wide && string->length) {
        Text text = {0};
        string_to_text(&text, string);
        return site_set_pointer(site, text.data);
    }
    uint8_t *native = site_allocate(site, string->length + 1, unit_bytes(marshaler));
    if (native)
        write_units(marshaler, string->chars, string->length, native);
    return native != NULL;
}

static bool string_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    const void *native = site_pointer(site);
    if (!native)
        return site_set_object(site, NULL);
    String *string = marshaler->wide ? string_from_utf16(native, utf16_length(native)) : string_from_utf8(native);
    return string && site_set_object(site, string);
}

const Conversion convert_string = {
    .to_native = string_to_native, .to_managed = string_to_managed, .release = free_pointer};

static bool call_for_object(MarshalSite *site, Method *method, const uintptr_t *args)
{
    uintptr_t object;
    return call_words(method, &object, args) && site_set_object(site, (void *)object);
}

/* A BSTR has its length in bytes just before its characters. Marshal's own conversions may have been trimmed away. */
static bool bstr_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    String *string = (String *)site_object(site);
    uintptr_t native = 0;
    if (!marshaler->wide) {
        Method *convert = STUB_HELPER("AnsiBSTRMarshaler", "ConvertToNative", 2);
        if (!call_words(convert, &native, (uintptr_t[]){0, (uintptr_t)string}))
            return false;
    } else if (string) {
        uintptr_t size_bytes = string->length * sizeof *string->chars;
        ROOT(string);
        if (!call_words(CORELIB_METHOD(INTEROP_NAMESPACE, "Marshal", "AllocBSTRByteLen", 1), &native, &size_bytes))
            return false;
        memcpy((void *)native, string->chars, size_bytes);
    }
    return site_set_pointer(site, (void *)native);
}

static bool bstr_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    const uint16_t *units = site_pointer(site);
    if (!marshaler->wide || !units)
        return string_to_managed(marshaler, site);
    uint32_t size_bytes;
    memcpy(&size_bytes, (const uint8_t *)units - sizeof size_bytes, sizeof size_bytes);
    String *string = string_from_utf16(units, size_bytes / sizeof *units);
    return string && site_set_object(site, &string->header);
}

static void bstr_release(UNUSED const Marshaler *marshaler, MarshalSite *site)
{
    call_words(CORELIB_METHOD(INTEROP_NAMESPACE, "Marshal", "FreeBSTR", 1), NULL,
               (uintptr_t[]){(uintptr_t)site_pointer(site)});
    site_set_pointer(site, NULL);
}

const Conversion convert_bstr = {.to_native = bstr_to_native, .to_managed = bstr_to_managed, .release = bstr_release};

static bool fixed_string_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    Method *convert = marshaler->wide ? STUB_HELPER("FixedWSTRMarshaler", "ConvertToNative", 3)
                                      : STUB_HELPER("CSTRMarshaler", "ConvertFixedToNative", 4);
    uintptr_t flags_and_args[] = {0, (uintptr_t)site_object(site), (uintptr_t)site->native, marshaler->count};
    return call_words(convert, NULL, flags_and_args + marshaler->wide);
}

static bool fixed_string_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    Method *convert = marshaler->wide ? STUB_HELPER("FixedWSTRMarshaler", "ConvertToManaged", 2)
                                      : STUB_HELPER("CSTRMarshaler", "ConvertFixedToManaged", 2);
    return call_for_object(site, convert, (uintptr_t[]){(uintptr_t)site->native, marshaler->count});
}

const Conversion convert_fixed_string = {.to_native = fixed_string_to_native, .to_managed = fixed_string_to_managed};

/* In place, which is after a callback, all of the text is written: only the callback knows the size of the buffer. */
static bool builder_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    Object *builder = site_object(site);
    if (!builder)
        return site_set_pointer(site, NULL);
    /* Its last chunk, which is mostly the only one. */
    const Array *chunk = BUILDER_FIELD(Array *, builder, "m_ChunkChars");
    uint32_t chunk_offset = BUILDER_FIELD(uint32_t, builder, "m_ChunkOffset");
    if (!site->in_place) {
        size_t units = (size_t)(chunk_offset + chunk->length) * (marshaler->wide ? 1 : MAX_UTF8_BYTES) + 1;
        /* One more zero ends the text even if native code fills the whole buffer. */
        if (!site_allocate(site, units + 1, unit_bytes(marshaler)))
            return false;
    }
    if (site->room_only)
        return true;
    const uint16_t *chars = (const uint16_t *)chunk->data;
    size_t length = MIN(BUILDER_FIELD(uint32_t, builder, "m_ChunkLength"), chunk->length);
    if (chunk_offset) {
        uintptr_t whole;
        if (!call_words(BUILDER_METHOD("ToString", 0), &whole, site->managed))
            return false;
        chars = ((String *)whole)->chars;
        length = ((String *)whole)->length;
    }
    write_units(marshaler, chars, length, site_pointer(site));
    return true;
}

/* Unlike the setter of Capacity, it survives trimming. */
static Method *constructor_with_capacity(void)
{
    Type *capacity = type_primitive(ELEMENT_TYPE_I4);
    Method *constructor = method_find_exact(CORELIB_TYPE("System.Text", "StringBuilder"), ".ctor", &capacity, 1);
    ASSERT(constructor);
    return constructor;
}

/* Does what the library's ReplaceBuffer methods do, where the text fits in the builder's last chunk. `length` is in
 * native units, of which there are no fewer than characters. */
static bool refill_chunk(const Marshaler *marshaler, Object *builder, const void *native, size_t length)
{
    Array *chunk = BUILDER_FIELD(Array *, builder, "m_ChunkChars");
    if (length > chunk->length || length > BUILDER_FIELD(uint32_t, builder, "m_MaxCapacity"))
        return false;
    if (marshaler->wide)
        memcpy(chunk->data, native, length * sizeof(uint16_t));
    else
        length = utf16_from_utf8((uint16_t *)chunk->data, native, length);
    BUILDER_FIELD(uint32_t, builder, "m_ChunkLength") = (uint32_t)length;
    BUILDER_FIELD(uint32_t, builder, "m_ChunkOffset") = 0;
    gc_store(&BUILDER_FIELD(Object *, builder, "m_ChunkPrevious"), NULL);
    return true;
}

static bool builder_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    const void *native = site_pointer(site);
    if (!native)
        return site_set_object(site, NULL);
    if (!site->in_place && !site_construct(site, marshaler->type))
        return false;
    if (site->room_only)
        return true;
    size_t length = marshaler->wide ? utf16_length(native) : strlen(native);
    /* A callback may take the capacity for the size of the buffer, of which only this much is known to exist. */
    if (!site->in_place && length &&
        !call_words(CACHED(Method *, constructor_with_capacity()), NULL,
                    (uintptr_t[]){(uintptr_t)site_object(site), length}))
        return false;
    if (refill_chunk(marshaler, site_object(site), native, length))
        return true;
    Method *replace =
        marshaler->wide ? BUILDER_METHOD("ReplaceBufferInternal", 2) : BUILDER_METHOD("ReplaceBufferAnsiInternal", 2);
    return call_words(replace, NULL, (uintptr_t[]){(uintptr_t)site_object(site), (uintptr_t)native, length});
}

const Conversion convert_string_builder = {
    .to_native = builder_to_native, .to_managed = builder_to_managed, .release = free_pointer, .has_contents = true};

/* ---- The text of a char[] ---- */

/* `size_bytes`, less a last character that is cut short. */
static size_t whole_characters(const uint8_t *bytes, size_t size_bytes)
{
    for (size_t tail = 1; tail <= MIN(size_bytes, 3); tail++) {
        uint8_t byte = bytes[size_bytes - tail];
        if ((byte & 0xC0) == 0x80)
            continue; /* not the first byte of its character */
        size_t needed = byte >= 0xF8 ? 1 : byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
        return needed > tail ? size_bytes - tail : size_bytes;
    }
    return size_bytes;
}

bool chars_to_utf8(const uint16_t *chars, size_t count, uint8_t *native, size_t size_bytes)
{
    while (count && !chars[count - 1])
        count--;
    Text text = {0};
    text_add_utf16(&text, chars, count);
    const uint8_t *bytes = (const uint8_t *)text_string(&text);
    bool fits = text.length <= size_bytes;
    size_t written = fits ? text.length : whole_characters(bytes, size_bytes);
    memcpy(native, bytes, written);
    memset(native + written, 0, size_bytes - written);
    text_free(&text);
    return fits;
}

void chars_from_utf8(uint16_t *chars, const uint8_t *native, size_t size_bytes)
{
    utf16_from_utf8(chars, (const char *)native,
                    contract->drops_cut_character ? whole_characters(native, size_bytes) : size_bytes);
}
