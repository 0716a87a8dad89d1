#include "vm/types/signature_text.h"

#include "loader/signature.h"

/* clang-format off */
static const char keywords[][15] = {
    [ELEMENT_TYPE_VOID] = "void",     [ELEMENT_TYPE_BOOLEAN] = "bool",  [ELEMENT_TYPE_CHAR] = "char",
    [ELEMENT_TYPE_I1] = "sbyte",      [ELEMENT_TYPE_U1] = "byte",       [ELEMENT_TYPE_I2] = "short",
    [ELEMENT_TYPE_U2] = "ushort",     [ELEMENT_TYPE_I4] = "int",        [ELEMENT_TYPE_U4] = "uint",
    [ELEMENT_TYPE_I8] = "long",       [ELEMENT_TYPE_U8] = "ulong",      [ELEMENT_TYPE_R4] = "float",
    [ELEMENT_TYPE_R8] = "double",     [ELEMENT_TYPE_I] = "nint",        [ELEMENT_TYPE_U] = "nuint",
    [ELEMENT_TYPE_STRING] = "string", [ELEMENT_TYPE_OBJECT] = "object", [ELEMENT_TYPE_TYPEDBYREF] = "TypedReference",
};
/* clang-format on */

typedef struct {
    Text *text;
    const Image *image;
    Reader blob;
} Formatter;

static void add_type(Formatter *f, uint32_t depth);

static void add_types(Formatter *f, uint32_t count, uint32_t depth)
{
    for (uint32_t i = 0; i < count && !f->blob.overrun; i++) {
        text_add(f->text, i ? ", " : "");
        add_type(f, depth);
    }
}

static void add_named_type(Formatter *f)
{
    Token token = signature_read_token(&f->blob);
    if (token_table(token) == TABLE_TYPE_SPEC || !metadata_has(f->image, token))
        signature_reject(&f->blob);
    else
        text_add(f->text, metadata_string(f->image, token,
                                          token_table(token) == TABLE_TYPE_DEF ? TYPE_DEF_NAME : TYPE_REF_NAME));
}

/* The blob has the result first, and C# writes it last. */
static void add_function_pointer(Formatter *f, uint32_t depth)
{
    uint32_t count = signature_read_head(&f->blob).param_count;
    Formatter result = *f;
    signature_skip_type(&f->blob);
    text_add(f->text, "delegate*<");
    add_types(f, count, depth);
    text_add(f->text, count ? ", " : "");
    add_type(&result, depth);
    text_add(f->text, ">");
}

static void add_suffixed(Formatter *f, const char *suffix, uint32_t depth)
{
    add_type(f, depth);
    text_add(f->text, suffix);
}

static void add_type(Formatter *f, uint32_t depth)
{
    if (++depth > SIGNATURE_MAX_DEPTH)
        signature_reject(&f->blob);
    signature_skip_modifiers(&f->blob);
    uint8_t code = read_u8(&f->blob);
    switch (code) {
    case ELEMENT_TYPE_CLASS:
    case ELEMENT_TYPE_VALUETYPE: add_named_type(f); break;
    case ELEMENT_TYPE_PTR: add_suffixed(f, "*", depth); break;
    case ELEMENT_TYPE_BYREF: add_suffixed(f, "&", depth); break;
    case ELEMENT_TYPE_SZARRAY: add_suffixed(f, "[]", depth); break;
    case ELEMENT_TYPE_VAR: text_format(f->text, "!%u", read_compressed(&f->blob)); break;
    case ELEMENT_TYPE_MVAR: text_format(f->text, "!!%u", read_compressed(&f->blob)); break;
    case ELEMENT_TYPE_FNPTR: add_function_pointer(f, depth); break;
    case ELEMENT_TYPE_ARRAY:
        add_type(f, depth);
        text_format(f->text, "[rank %u]", signature_read_array_shape(&f->blob));
        break;
    case ELEMENT_TYPE_GENERICINST:
        add_suffixed(f, "<", depth);
        add_types(f, read_compressed(&f->blob), depth);
        text_add(f->text, ">");
        break;
    default:
        if (code < COUNT_OF(keywords) && keywords[code][0])
            text_add(f->text, keywords[code]);
        else
            signature_reject(&f->blob);
    }
}

void signature_format(Text *text, const Image *image, Token method_def)
{
    Formatter f = {text, image, reader_of(metadata_blob(image, method_def, METHOD_DEF_SIGNATURE))};
    SignatureHead head = signature_read_head(&f.blob);
    text_add(text, head.convention & CALLCONV_HAS_THIS ? "instance " : "");
    add_suffixed(&f, " (", 0);
    add_types(&f, head.param_count, 0);
    text_add(text, f.blob.overrun ? "?" : ")");
}
