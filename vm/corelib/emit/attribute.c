/* vm/corelib/emit/attribute.c - the pseudo custom attributes, which a compiler would have turned into flags and rows.
 */
#include "loader/signature.h"
#include "vm/base/path.h"
#include "vm/corelib/emit/emit.h"

#define INTEROP "System.Runtime.InteropServices"
#define COMPILER "System.Runtime.CompilerServices"

typedef struct {
    const char *name; /* "" for the constructor's */
    uint32_t number;
    const char *text;
} Argument;

typedef struct {
    Image *image;
    Token owner;
    Arena *arena;
    VECTOR(Argument) arguments; /* the constructor's first, even if it takes none */
} Use;

static const char *read_text(Use *use, Reader *r)
{
    Bytes text = read_serialized_string(r);
    return text.data ? arena_substring(use->arena, (const char *)text.data, text.size) : "";
}

/* Every enum that these attributes take is 32 bits wide. */
static void read_argument(Use *use, Reader *r, uint8_t type, const char *name)
{
    Argument argument = {.name = name, .text = ""};
    switch (type) {
    case ELEMENT_TYPE_END: break;
    case ELEMENT_TYPE_BOOLEAN: argument.number = read_u8(r); break;
    case ELEMENT_TYPE_I2: argument.number = read_u16(r); break;
    case ELEMENT_TYPE_I4:
    case ELEMENT_TYPE_VALUETYPE:
    case SERIALIZED_ENUM: argument.number = read_u32(r); break;
    case ELEMENT_TYPE_STRING:
    case SERIALIZED_TYPE: argument.text = read_text(use, r); break;
    default: signature_reject(r);
    }
    VECTOR_PUSH(use->arena, use->arguments, argument);
}

static bool read_arguments(Use *use, Bytes signature, Bytes value)
{
    Reader parameters = reader_of(signature), r = reader_of(value);
    signature_read_head(&parameters);
    signature_skip_type(&parameters);
    if (value.size > 0 && read_u16(&r) != ATTRIBUTE_PROLOG)
        return false;
    read_argument(use, &r, peek_u8(&parameters), "");
    for (uint32_t left = reader_left(&r) ? read_u16(&r) : 0; left > 0 && !r.overrun; left--) {
        read_u8(&r); /* field or property */
        uint8_t type = read_u8(&r);
        if (type == SERIALIZED_ENUM)
            read_serialized_string(&r);
        read_argument(use, &r, type, read_text(use, &r));
    }
    return !r.overrun;
}

static const Argument *find(const Use *use, const char *name)
{
    for (uint32_t i = 0; i < use->arguments.count; i++)
        if (string_equals(use->arguments.items[i].name, name))
            return &use->arguments.items[i];
    return NULL;
}

static uint32_t number(const Use *use, const char *name, uint32_t otherwise)
{
    const Argument *argument = find(use, name);
    return argument ? argument->number : otherwise;
}

static const char *text(const Use *use, const char *name, const char *otherwise)
{
    const Argument *argument = find(use, name);
    return argument ? argument->text : otherwise;
}

/* `on` or `off` if the switch is given, and otherwise 0. */
static uint32_t either(const Use *use, const char *name, uint32_t on, uint32_t off)
{
    return !find(use, name) ? 0 : number(use, name, 0) ? on : off;
}

static void change_impl_flags(const Use *use, uint32_t clear, uint32_t set)
{
    uint32_t flags = metadata_value(use->image, use->owner, METHOD_DEF_IMPL_FLAGS);
    builder_set(use->image, use->owner, METHOD_DEF_IMPL_FLAGS, (flags & ~clear) | set);
}

enum { CHAR_SET_NONE = 1, CHAR_SET_ANSI, CHAR_SET_UNICODE, CHAR_SET_AUTO };

static void apply_dll_import(const Use *use)
{
    uint32_t flags =
        (MAX(number(use, "CharSet", 0), CHAR_SET_NONE) - CHAR_SET_NONE) * PINVOKE_ATTR_CHAR_SET_ANSI |
        MAX(number(use, "CallingConvention", 0), 1) * PINVOKE_ATTR_CALLCONV_PLATFORM |
        either(use, "ExactSpelling", PINVOKE_ATTR_NO_MANGLE, 0) |
        either(use, "SetLastError", PINVOKE_ATTR_SUPPORTS_LAST_ERROR, 0) |
        either(use, "BestFitMapping", PINVOKE_ATTR_BEST_FIT_ON, PINVOKE_ATTR_BEST_FIT_OFF) |
        either(use, "ThrowOnUnmappableChar", PINVOKE_ATTR_THROW_ON_UNMAPPABLE_ON, PINVOKE_ATTR_THROW_ON_UNMAPPABLE_OFF);
    Image *image = use->image;
    const char *entry = text(use, "EntryPoint", metadata_string(image, use->owner, METHOD_DEF_NAME));
    emit_pinvoke(image, use->owner, builder_string(image, text(use, "", "")), builder_string(image, entry), flags);
    change_impl_flags(use, IMPL_ATTR_PRESERVE_SIG, number(use, "PreserveSig", true) ? IMPL_ATTR_PRESERVE_SIG : 0);
}

static void apply_preserve_sig(const Use *use)
{
    change_impl_flags(use, 0, IMPL_ATTR_PRESERVE_SIG);
}

static void apply_method_impl(const Use *use)
{
    change_impl_flags(use, find(use, "MethodCodeType") ? IMPL_ATTR_CODE_TYPE_MASK : 0,
                      number(use, "", 0) | number(use, "MethodCodeType", 0));
}

static void apply_struct_layout(const Use *use)
{
    enum { KIND_SEQUENTIAL = 0, KIND_EXPLICIT = 2 };
    uint32_t kind = number(use, "", 0), char_set = number(use, "CharSet", 0);
    emit_change_flags(use->image, use->owner, TYPE_ATTR_LAYOUT_MASK,
                      kind == KIND_SEQUENTIAL ? TYPE_ATTR_SEQUENTIAL_LAYOUT
                      : kind == KIND_EXPLICIT ? TYPE_ATTR_EXPLICIT_LAYOUT
                                              : TYPE_ATTR_AUTO_LAYOUT);
    if (char_set >= CHAR_SET_ANSI && char_set <= CHAR_SET_AUTO)
        emit_change_flags(use->image, use->owner, TYPE_ATTR_STRING_FORMAT_MASK,
                          (char_set - CHAR_SET_ANSI) * TYPE_ATTR_UNICODE_CLASS);
    if (find(use, "Pack") || find(use, "Size"))
        emit_class_layout(use->image, use->owner, number(use, "Pack", 0), number(use, "Size", 0));
}

static void apply_field_offset(const Use *use)
{
    emit_field_offset(use->image, use->owner, number(use, "", 0));
}

static void add_number(Text *blob, uint32_t value)
{
    uint8_t bytes[sizeof value];
    text_add_bytes(blob, (const char *)bytes, signature_write_compressed(bytes, value));
}

static void add_if_given(Text *blob, const Use *use, const char *name)
{
    if (find(use, name))
        add_number(blob, number(use, name, 0));
}

static void add_counted(Text *blob, const char *string)
{
    add_number(blob, (uint32_t)strlen(string));
    text_add(blob, string);
}

/* A marshalling descriptor, II.23.4. */
static void apply_marshal_as(const Use *use)
{
    enum { FIXED_STRING = 0x17, SAFE_ARRAY = 0x1D, FIXED_ARRAY = 0x1E, ARRAY = 0x2A, CUSTOM = 0x2C, UNSTATED = 0x50 };
    Text blob = {0};
    add_number(&blob, number(use, "", 0));
    switch (number(use, "", 0)) {
    case FIXED_STRING: add_number(&blob, number(use, "SizeConst", 0)); break;
    case SAFE_ARRAY: add_if_given(&blob, use, "SafeArraySubType"); break;
    case FIXED_ARRAY:
        add_number(&blob, number(use, "SizeConst", 1));
        add_if_given(&blob, use, "ArraySubType");
        break;
    case ARRAY:
        add_number(&blob, number(use, "ArraySubType", UNSTATED));
        if (find(use, "SizeConst")) {
            add_number(&blob, number(use, "SizeParamIndex", 0));
            add_number(&blob, number(use, "SizeConst", 0));
            add_number(&blob, find(use, "SizeParamIndex") != NULL);
        } else {
            add_if_given(&blob, use, "SizeParamIndex");
        }
        break;
    case CUSTOM:
        add_counted(&blob, ""); /* a GUID and a native type's name, both unused */
        add_counted(&blob, "");
        add_counted(&blob, text(use, "MarshalType", text(use, "MarshalTypeRef", "")));
        add_counted(&blob, text(use, "MarshalCookie", ""));
        break;
    default: add_if_given(&blob, use, "IidParameterIndex");
    }
    Image *image = use->image;
    uint32_t descriptor = emit_blob(image, (const uint8_t *)blob.data, (int32_t)blob.length);
    text_free(&blob);
    if (!builder_set(image, metadata_find(image, use->owner, LIST_FIELD_MARSHAL), FIELD_MARSHAL_NATIVE_TYPE,
                     descriptor))
        BUILDER_ADD(image, TABLE_FIELD_MARSHAL, 0, use->owner, descriptor);
}

typedef struct {
    const char *name_space, *name;
    TableId owner_table;
    uint32_t owner_flags; /* that it sets */
    void (*apply)(const Use *use);
} PseudoAttribute;

static const PseudoAttribute pseudo_attributes[] = {
    {"System", "SerializableAttribute", TABLE_TYPE_DEF, TYPE_ATTR_SERIALIZABLE, NULL},
    {"System", "NonSerializedAttribute", TABLE_FIELD, FIELD_ATTR_NOT_SERIALIZED, NULL},
    {COMPILER, "MethodImplAttribute", TABLE_METHOD_DEF, 0, apply_method_impl},
    {COMPILER, "SpecialNameAttribute", TABLE_TYPE_DEF, TYPE_ATTR_SPECIAL_NAME, NULL},
    {COMPILER, "SpecialNameAttribute", TABLE_FIELD, FIELD_ATTR_SPECIAL_NAME, NULL},
    {COMPILER, "SpecialNameAttribute", TABLE_METHOD_DEF, METHOD_ATTR_SPECIAL_NAME, NULL},
    {COMPILER, "SpecialNameAttribute", TABLE_PROPERTY, PROPERTY_ATTR_SPECIAL_NAME, NULL},
    {COMPILER, "SpecialNameAttribute", TABLE_EVENT, PROPERTY_ATTR_SPECIAL_NAME, NULL},
    {INTEROP, "ComImportAttribute", TABLE_TYPE_DEF, TYPE_ATTR_IMPORT, NULL},
    {INTEROP, "DllImportAttribute", TABLE_METHOD_DEF, 0, apply_dll_import},
    {INTEROP, "FieldOffsetAttribute", TABLE_FIELD, 0, apply_field_offset},
    {INTEROP, "InAttribute", TABLE_PARAM, PARAM_ATTR_IN, NULL},
    {INTEROP, "MarshalAsAttribute", TABLE_FIELD, FIELD_ATTR_HAS_MARSHAL, apply_marshal_as},
    {INTEROP, "MarshalAsAttribute", TABLE_PARAM, PARAM_ATTR_HAS_MARSHAL, apply_marshal_as},
    {INTEROP, "OptionalAttribute", TABLE_PARAM, PARAM_ATTR_OPTIONAL, NULL},
    {INTEROP, "OutAttribute", TABLE_PARAM, PARAM_ATTR_OUT, NULL},
    {INTEROP, "PreserveSigAttribute", TABLE_METHOD_DEF, 0, apply_preserve_sig},
    {INTEROP, "StructLayoutAttribute", TABLE_TYPE_DEF, 0, apply_struct_layout},
};

bool emit_pseudo_attribute(Image *image, Token owner, Token constructor, Bytes value)
{
    TypeName type = metadata_type_name(image, metadata_token(image, constructor, MEMBER_REF_CLASS));
    for (size_t i = 0; i < COUNT_OF(pseudo_attributes); i++) {
        const PseudoAttribute *pseudo = &pseudo_attributes[i];
        if (pseudo->owner_table != token_table(owner) || !string_equals(pseudo->name, type.name) ||
            !string_equals(pseudo->name_space, type.name_space))
            continue;
        SCOPED_ARENA(arena);
        Use use = {.image = image, .owner = owner, .arena = &arena};
        if (!read_arguments(&use, metadata_blob(image, constructor, MEMBER_REF_SIGNATURE), value)) {
            throw_kind(ERR_ARGUMENT, "Known custom attribute blob has bad format.");
            return true;
        }
        emit_change_flags(image, owner, 0, pseudo->owner_flags);
        if (pseudo->apply)
            pseudo->apply(&use);
        return true;
    }
    return false;
}
