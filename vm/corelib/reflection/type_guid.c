/* vm/corelib/reflection/type_guid.c - Type.GUID.
 *
 * Without a GuidAttribute it is a name-based UUID (RFC 9562, version 3). Programs store these, so the bytes that are
 * hashed are exactly those that `dotnet` hashes: for a class, its name and its assembly's identity; for an interface,
 * its name and the signatures of its members. */
#include <stdio.h>
#include <stdlib.h>

#include "loader/attribute.h"
#include "loader/image.h"
#include "loader/signature.h"
#include "vm/base/md5.h"
#include "vm/base/os.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/names.h"

typedef struct {
    uint32_t a;
    uint16_t b, c;
    uint8_t d[8];
} Guid;

/* The argument of an attribute of the interop namespace. Reading it overruns if there is no such attribute. */
static Reader attribute_argument(const Image *image, Token owner, const char *name)
{
    Token attribute = metadata_find_attribute(image, owner, "System.Runtime.InteropServices", name);
    Reader blob = reader_of(metadata_blob(image, attribute, CUSTOM_ATTRIBUTE_VALUE));
    if (read_u16(&blob) != ATTRIBUTE_PROLOG)
        signature_reject(&blob);
    return blob;
}

static bool parse_guid(Bytes text, Guid *guid)
{
    char copy[40];
    int32_t length = 0;
    if (text.size == 38 && text.data[0] == '{')
        text = (Bytes){text.data + 1, 36};
    if (text.size != 36)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    uint8_t *d = guid->d;
    return sscanf(copy, "%8x-%4hx-%4hx-%2hhx%2hhx-%2hhx%2hhx%2hhx%2hhx%2hhx%2hhx%n", &guid->a, &guid->b, &guid->c, d,
                  d + 1, d + 2, d + 3, d + 4, d + 5, d + 6, d + 7, &length) == 11 &&
           length == 36;
}

/* ---- Signatures, in an old dialect of IL assembler ---- */

static void spell_type(Text *text, const Image *image, Reader *blob, uint32_t depth);

static void spell_types(Text *text, const Image *image, Reader *blob, uint32_t count, uint32_t depth)
{
    for (uint32_t i = 0; i < count && !blob->overrun; i++) {
        text_add(text, i ? "," : "");
        spell_type(text, image, blob, depth);
    }
}

static void spell_signature(Text *text, const Image *image, Reader *blob, uint32_t depth)
{
    static const char conventions[CALLCONV_KIND_MASK + 1][20] = {
        "", "unmanaged cdecl ", "unmanaged stdcall ", "unmanaged thiscall ", "unmanaged fastcall ", "vararg "};
    if (peek_u8(blob) == CALLCONV_FIELD) {
        read_u8(blob);
        spell_type(text, image, blob, depth);
        return;
    }
    SignatureHead head = signature_read_head(blob);
    text_add(text, head.convention & CALLCONV_HAS_THIS ? "instance " : "");
    text_add(text, conventions[head.convention & CALLCONV_KIND_MASK]);
    spell_type(text, image, blob, depth);
    text_add(text, "(");
    spell_types(text, image, blob, head.param_count, depth);
    text_add(text, ")");
}

static void spell_token(Text *text, const char *prefix, const Image *image, Reader *blob)
{
    TypeName name = metadata_type_name(image, signature_read_token(blob));
    text_format(text, "%s%s%s%s", prefix, name.name_space, *name.name_space ? "." : "", name.name);
}

static void spell_type(Text *text, const Image *image, Reader *blob, uint32_t depth)
{
    static const char simple[][20] = {
        [ELEMENT_TYPE_VOID] = "void",         [ELEMENT_TYPE_BOOLEAN] = "bool",
        [ELEMENT_TYPE_CHAR] = "wchar",        [ELEMENT_TYPE_I1] = "int8",
        [ELEMENT_TYPE_U1] = "unsigned int8",  [ELEMENT_TYPE_I2] = "int16",
        [ELEMENT_TYPE_U2] = "unsigned int16", [ELEMENT_TYPE_I4] = "int32",
        [ELEMENT_TYPE_U4] = "unsigned int32", [ELEMENT_TYPE_I8] = "int64",
        [ELEMENT_TYPE_U8] = "unsigned int64", [ELEMENT_TYPE_R4] = "float32",
        [ELEMENT_TYPE_R8] = "float64",        [ELEMENT_TYPE_STRING] = "class System.String",
        [ELEMENT_TYPE_TYPEDBYREF] = "refany", [ELEMENT_TYPE_I] = "int",
        [ELEMENT_TYPE_U] = "unsigned int",    [ELEMENT_TYPE_OBJECT] = "class System.Object",
    };
    if (++depth > SIGNATURE_MAX_DEPTH) {
        signature_reject(blob);
        return;
    }
    ElementType kind = read_u8(blob);
    switch (kind) {
    case ELEMENT_TYPE_CLASS: spell_token(text, "class ", image, blob); break;
    case ELEMENT_TYPE_VALUETYPE: spell_token(text, "value class ", image, blob); break;
    case ELEMENT_TYPE_VAR: text_format(text, "!%u", read_compressed(blob)); break;
    case ELEMENT_TYPE_MVAR: text_format(text, "!!%u", read_compressed(blob)); break;
    case ELEMENT_TYPE_CMOD_REQD:
    case ELEMENT_TYPE_CMOD_OPT:
        spell_token(text, kind == ELEMENT_TYPE_CMOD_REQD ? "required_modifier " : "optional_modifier ", image, blob);
        text_add(text, " ");
        spell_type(text, image, blob, depth);
        break;
    case ELEMENT_TYPE_PTR:
    case ELEMENT_TYPE_BYREF:
    case ELEMENT_TYPE_SZARRAY:
        spell_type(text, image, blob, depth);
        text_add(text, kind == ELEMENT_TYPE_PTR ? "*" : kind == ELEMENT_TYPE_BYREF ? "&" : "[]");
        break;
    case ELEMENT_TYPE_ARRAY:
        spell_type(text, image, blob, depth);
        text_add(text, "[");
        for (uint32_t rank = (uint8_t)signature_read_array_shape(blob); rank > 1; rank--)
            text_add(text, ",");
        text_add(text, "]");
        break;
    case ELEMENT_TYPE_GENERICINST:
        spell_type(text, image, blob, depth);
        text_add(text, "<");
        spell_types(text, image, blob, read_compressed(blob), depth);
        text_add(text, ">");
        break;
    case ELEMENT_TYPE_FNPTR:
        text_add(text, "fnptr ");
        spell_signature(text, image, blob, depth);
        break;
    default: text_add(text, kind < COUNT_OF(simple) ? simple[kind] : "");
    }
}

/* ---- The bytes that are hashed ---- */

static void add_raw(Text *seed, const void *bytes, size_t size_bytes)
{
    if (size_bytes)
        text_add_bytes(seed, bytes, size_bytes);
}

/* As UTF-16. An assembly's name is `folded` to lower case, with underscores for dots and spaces. */
static void add_name(Text *seed, const char *name, bool folded)
{
    uint16_t *units = checked_calloc(strlen(name) + 1, sizeof *units);
    size_t count = utf16_from_utf8(units, name, strlen(name));
    for (uint16_t *unit = units; folded && unit < units + count; unit++)
        *unit = *unit == '.' || *unit == ' ' ? '_' : *unit >= 'A' && *unit <= 'Z' ? *unit - 'A' + 'a' : *unit;
    add_raw(seed, units, count * sizeof *units);
    free(units);
}

static void add_members(Text *seed, const Image *image, TokenList members)
{
    for (uint32_t i = 0; i < members.count; i++) {
        Token member = token_list_at(members, i);
        bool is_field = token_table(member) == TABLE_FIELD;
        uint32_t flags = metadata_value(image, member, is_field ? FIELD_FLAGS : METHOD_DEF_FLAGS);
        Reader blob = reader_of(metadata_blob(image, member, is_field ? FIELD_SIGNATURE : METHOD_DEF_SIGNATURE));
        Reader visibility = attribute_argument(image, member, "ComVisibleAttribute");
        bool is_hidden = !read_u8(&visibility) && !visibility.overrun;
        if ((flags & ACCESS_MASK) != ACCESS_PUBLIC || (peek_u8(&blob) & CALLCONV_GENERIC) || is_hidden)
            continue;
        Text signature = {0};
        spell_signature(&signature, image, &blob, 0);
        add_raw(seed, signature.data, signature.length - (is_field && signature.length)); /* a field loses a letter */
        text_free(&signature);
        TokenList params = is_field ? (TokenList){0} : metadata_list(image, member, LIST_PARAMS);
        for (uint32_t j = 0; j < params.count; j++) {
            Token param = token_list_at(params, j);
            if (metadata_value(image, param, PARAM_SEQUENCE) != 0)
                add_raw(seed, &(uint8_t){(uint8_t)metadata_value(image, param, PARAM_FLAGS)}, 1);
        }
    }
}

static void add_assembly(Text *seed, const Image *image)
{
    AssemblyName name = image_assembly_name(image, ASSEMBLY_TOKEN);
    add_name(seed, name.name, true);
    text_add(seed, "TypeLib");
    /* The major number comes twice, and the minor one last, unless it is 0. */
    uint16_t version[] = {name.version[0], name.version[0], name.version[2], name.version[3], name.version[1]};
    add_raw(seed, version, sizeof version - (name.version[1] ? 0 : sizeof *version));
    add_raw(seed, name.public_key.data, name.public_key.size);
}

static void derive_guid(const Type *type, Guid *guid)
{
    static const uint8_t name_space[] = {0x69, 0xF9, 0xCB, 0xC9, 0xDA, 0x05, 0x11, 0xD1,
                                         0x94, 0x08, 0x00, 0x00, 0xF8, 0x08, 0x34, 0x60};
    const Image *image = type->module->image;
    Text seed = {0}, name = {0};
    add_raw(&seed, name_space, sizeof name_space);
    type_format_name(&name, type->definition, NAME_NAMESPACE | NAME_FULL_INSTANTIATION);
    add_name(&seed, text_string(&name), false);
    if (type_is_interface(type)) {
        add_members(&seed, image, metadata_list(image, type->token, LIST_METHODS));
        add_members(&seed, image, metadata_list(image, type->token, LIST_FIELDS));
    } else {
        add_assembly(&seed, image);
    }
    add_raw(&seed, "", seed.length % sizeof(uint16_t));
    md5(seed.data, seed.length, (uint8_t *)guid);
    text_free(&seed);
    text_free(&name);
    guid->a = __builtin_bswap32(guid->a);
    guid->b = __builtin_bswap16(guid->b);
    guid->c = (__builtin_bswap16(guid->c) & 0x0FFF) | 0x3000; /* the version */
    guid->d[0] = (guid->d[0] & 0x3F) | 0x80;                  /* the variant */
}

static void get_guid(Type *type, Guid *guid)
{
    Reader argument = attribute_argument(type->module->image, type->token, "GuidAttribute");
    if (!parse_guid(read_serialized_string(&argument), guid))
        derive_guid(type, guid);
}

/* clang-format off */
ICALLS(type_guid,
    {"ReflectionInvocation_GetGuid", get_guid, "void (MethodTable*, Guid*)", 0});
/* clang-format on */
