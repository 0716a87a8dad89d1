/* vm/corelib/reflection/metadata_import.c - MetadataImport: the library's direct view of rows and heaps.
 *
 * Its scope is the Image. Names and blobs are handed out in place, since an image lasts as long as its module. */
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/construct.h"

typedef struct {
    int32_t length;
    const uint8_t *data;
} ConstArray;

static int32_t check(const Image *image, Token token, TableId table)
{
    return token_table(token) == table && metadata_has(image, token) ? HRESULT_OK : HRESULT_BAD_IMAGE;
}

static int32_t read_blob(const Image *image, Token token, Column column, ConstArray *result)
{
    Bytes blob = metadata_blob(image, token, column);
    *result = (ConstArray){(int32_t)blob.size, blob.data};
    return check(image, token, (TableId)(column >> COLUMN_BITS));
}

static int32_t read_value(const Image *image, Token token, Column column, uint32_t *result)
{
    *result = metadata_value(image, token, column);
    return check(image, token, (TableId)(column >> COLUMN_BITS));
}

static const Image *get_scope(Object *runtime_module)
{
    return reflected_module(runtime_module)->image;
}

static bool is_valid_token(const Image *image, Token token)
{
    return metadata_has(image, token);
}

/* ---- Lists ---- */

/* The library asks for a list by the table of its rows. By MethodDef it means the accessors of a property or event,
 * each followed by its role. Any table that has no owners, such as ExportedType, is listed whole. */
static TokenList rows_of(const Image *image, TableId table, Token owner)
{
    switch (table) {
    case TABLE_TYPE_DEF: return metadata_list(image, owner, LIST_NESTED_CLASSES);
    case TABLE_METHOD_DEF: return metadata_list(image, owner, LIST_SEMANTICS);
    case TABLE_FIELD: return metadata_list(image, owner, LIST_FIELDS);
    case TABLE_PARAM: return metadata_list(image, owner, LIST_PARAMS);
    case TABLE_PROPERTY: return metadata_list(image, owner, LIST_PROPERTIES);
    case TABLE_EVENT: return metadata_list(image, owner, LIST_EVENTS);
    case TABLE_CUSTOM_ATTRIBUTE: return metadata_list(image, owner, LIST_ATTRIBUTES);
    default: return (TokenList){.first = token_make(table, 1), .count = metadata_row_count(image, table)};
    }
}

static void enumerate(const Image *image, Token table, Token owner, uint32_t *capacity_then_count, uint32_t *items,
                      ObjectOnStack long_items)
{
    TokenList rows = rows_of(image, token_table(table), owner);
    bool are_accessors = token_table(table) == TABLE_METHOD_DEF;
    uint32_t count = are_accessors ? 2 * rows.count : rows.count;
    if (count > *capacity_then_count) {
        Array *array = array_new(type_primitive(ELEMENT_TYPE_I4), count);
        if (!array)
            return;
        *long_items.slot = &array->header;
        items = (uint32_t *)array->data;
    }
    *capacity_then_count = count;
    for (uint32_t i = 0; i < rows.count; i++) {
        Token row = token_list_at(rows, i);
        if (are_accessors) {
            *items++ = metadata_token(image, row, METHOD_SEMANTICS_METHOD);
            *items++ = metadata_value(image, row, METHOD_SEMANTICS_FLAGS);
        } else {
            *items++ = token_table(table) == TABLE_TYPE_DEF ? metadata_token(image, row, NESTED_CLASS_NESTED) : row;
        }
    }
}

static int32_t get_parent(const Image *image, Token token, Token *parent)
{
    switch (token_table(token)) {
    case TABLE_MEMBER_REF: *parent = metadata_token(image, token, MEMBER_REF_CLASS); break;
    case TABLE_METHOD_SPEC: *parent = metadata_token(image, token, METHOD_SPEC_METHOD); break;
    case TABLE_CUSTOM_ATTRIBUTE: *parent = metadata_token(image, token, CUSTOM_ATTRIBUTE_PARENT); break;
    default: *parent = metadata_owner(image, token); break;
    }
    if (!*parent)
        *parent = NIL_TYPE_TOKEN;
    return check(image, token, token_table(token));
}

/* ---- Names ---- */

static int32_t get_name(const Image *image, Token token, const char **name)
{
    static const uint16_t columns[] = {METHOD_DEF_NAME, FIELD_NAME,  PARAM_NAME,   PROPERTY_NAME,
                                       EVENT_NAME,      MODULE_NAME, TYPE_DEF_NAME};
    for (uint32_t i = 0; i < COUNT_OF(columns); i++) {
        if (columns[i] >> COLUMN_BITS == token_table(token)) {
            *name = metadata_string(image, token, columns[i]);
            return check(image, token, token_table(token));
        }
    }
    return HRESULT_BAD_IMAGE;
}

static int32_t get_namespace(const Image *image, Token token, const char **name)
{
    *name = metadata_string(image, token, TYPE_DEF_NAMESPACE);
    /* The library turns a null pointer into a null string, which is the namespace of a global type. */
    if (!**name)
        *name = NULL;
    return check(image, token, TABLE_TYPE_DEF);
}

static Bool32 equals_ignoring_case(const uint8_t *left, const uint8_t *right, uint32_t size)
{
    uint32_t at = 0;
    for (; at < size && (left[at] | right[at]) < 0x80; at++) {
        uint32_t lower = left[at] | 0x20u;
        if (left[at] != right[at] && (lower != (right[at] | 0x20u) || lower < 'a' || lower > 'z'))
            return false;
    }
    if (at == size)
        return true;
    /* Only the library has the case tables of Unicode. */
    enum { ORDINAL_IGNORE_CASE = 5 };
    Method *equals = CORELIB_METHOD("System", "String", "Equals", 3);
    String *a = string_from_bytes((Bytes){left, size});
    ROOT(a);
    String *b = a ? string_from_bytes((Bytes){right, size}) : NULL;
    uintptr_t equal = 0;
    return b && call_words(equals, &equal, (uintptr_t[]){(uintptr_t)a, (uintptr_t)b, ORDINAL_IGNORE_CASE}) &&
           (uint8_t)equal;
}

/* ---- Rows ---- */

static int32_t get_field_flags(const Image *image, Token token, uint32_t *flags)
{
    return read_value(image, token, FIELD_FLAGS, flags);
}

static int32_t get_generic_param_flags(const Image *image, Token token, uint32_t *flags)
{
    return read_value(image, token, GENERIC_PARAM_FLAGS, flags);
}

static int32_t get_param(const Image *image, Token token, uint32_t *sequence, uint32_t *flags)
{
    *sequence = metadata_value(image, token, PARAM_SEQUENCE);
    return read_value(image, token, PARAM_FLAGS, flags);
}

static int32_t get_event(const Image *image, Token token, const char **name, uint32_t *flags)
{
    *name = metadata_string(image, token, EVENT_NAME);
    return read_value(image, token, EVENT_FLAGS, flags);
}

static int32_t get_property(const Image *image, Token token, const char **name, uint32_t *flags, ConstArray *signature)
{
    *name = metadata_string(image, token, PROPERTY_NAME);
    *flags = metadata_value(image, token, PROPERTY_FLAGS);
    return read_blob(image, token, PROPERTY_SIGNATURE, signature);
}

static int32_t get_attribute(const Image *image, Token token, Token *constructor, ConstArray *value)
{
    *constructor = metadata_token(image, token, CUSTOM_ATTRIBUTE_CONSTRUCTOR);
    return read_blob(image, token, CUSTOM_ATTRIBUTE_VALUE, value);
}

static int32_t get_method_signature(const Image *image, Token token, ConstArray *signature)
{
    return read_blob(image, token, METHOD_DEF_SIGNATURE, signature);
}

static int32_t get_field_signature(const Image *image, Token token, ConstArray *signature)
{
    return read_blob(image, token, FIELD_SIGNATURE, signature);
}

static int32_t get_member_ref_signature(const Image *image, Token token, ConstArray *signature)
{
    return read_blob(image, token, MEMBER_REF_SIGNATURE, signature);
}

static int32_t get_signature(const Image *image, Token token, ConstArray *signature)
{
    switch (token_table(token)) {
    case TABLE_METHOD_DEF: return get_method_signature(image, token, signature);
    case TABLE_FIELD: return get_field_signature(image, token, signature);
    case TABLE_TYPE_SPEC: return read_blob(image, token, TYPE_SPEC_SIGNATURE, signature);
    default: return read_blob(image, token, STANDALONE_SIG_SIGNATURE, signature);
    }
}

static int32_t get_module_version(const Image *image, uint8_t *guid)
{
    memcpy(guid, metadata_guid(image, MODULE_TOKEN, MODULE_MVID), 16);
    return HRESULT_OK;
}

static int32_t get_user_string(const Image *image, Token token, const uint8_t **units, uint32_t *length)
{
    Bytes string = metadata_user_string(image, token);
    *units = string.data;
    *length = string.size / 2;
    return string.data ? HRESULT_OK : HRESULT_BAD_IMAGE;
}

/* `kind` is VOID where there is no constant. */
static int32_t get_constant(const Image *image, Token token, uint64_t *number, const uint8_t **units, uint32_t *length,
                            uint32_t *kind)
{
    Token row = metadata_find(image, token, LIST_CONSTANT);
    Bytes value = metadata_blob(image, row, CONSTANT_VALUE);
    Reader reader = reader_of(value);
    *kind = row ? metadata_value(image, row, CONSTANT_TYPE) & 0xFF : ELEMENT_TYPE_VOID;
    bool is_string = *kind == ELEMENT_TYPE_STRING;
    *number = is_string ? 0 : read_unsigned(&reader, MIN(value.size, sizeof(*number)));
    *units = is_string ? value.data : NULL;
    *length = is_string ? value.size / 2 : value.size;
    return HRESULT_OK;
}

/* ---- Layout and interop ---- */

static int32_t get_class_layout(const Image *image, Token type, uint32_t *packing, uint32_t *size_bytes)
{
    Token row = metadata_find(image, type, LIST_CLASS_LAYOUT);
    *packing = metadata_value(image, row, CLASS_LAYOUT_PACKING);
    *size_bytes = metadata_value(image, row, CLASS_LAYOUT_SIZE);
    return HRESULT_OK;
}

static int32_t get_field_offset(const Image *image, UNUSED Token type, Token field, uint32_t *offset, bool *found)
{
    Token row = metadata_find(image, field, LIST_FIELD_LAYOUT);
    *offset = metadata_value(image, row, FIELD_LAYOUT_OFFSET);
    *found = row != 0;
    return HRESULT_OK;
}

static int32_t get_pinvoke_map(const Image *image, Token method, uint32_t *flags, const char **name,
                               const char **library)
{
    Token row = metadata_find(image, method, LIST_IMPL_MAP);
    *name = metadata_string(image, row, IMPL_MAP_NAME);
    *library = metadata_string(image, metadata_token(image, row, IMPL_MAP_SCOPE), MODULE_REF_NAME);
    return read_value(image, row, IMPL_MAP_FLAGS, flags);
}

static int32_t get_field_marshal(const Image *image, Token token, ConstArray *native_type)
{
    read_blob(image, metadata_find(image, token, LIST_FIELD_MARSHAL), FIELD_MARSHAL_NATIVE_TYPE, native_type);
    return HRESULT_OK;
}

static uint32_t read_optional(Reader *blob, uint32_t otherwise)
{
    return reader_left(blob) ? read_compressed(blob) : otherwise;
}

static void read_name(Reader *blob, const uint8_t **name, uint32_t *size)
{
    Bytes bytes = read_serialized_string(blob);
    *name = bytes.data;
    *size = bytes.size;
}

/* Spells out a marshalling descriptor (ECMA-335 II.23.4). The outputs start as zeros, and those of COM stay so. */
static Bool32 get_marshal_as(const uint8_t *data, uint32_t size, uint32_t *native_type, UNUSED int32_t *safe_array_type,
                             UNUSED const uint8_t **safe_array_name, UNUSED int32_t *safe_array_name_size,
                             uint32_t *element_type, uint32_t *size_param, uint32_t *size_const,
                             const uint8_t **marshaler, uint32_t *marshaler_size, const uint8_t **cookie,
                             uint32_t *cookie_size, UNUSED int32_t *iid_param)
{
    enum { BY_VALUE_STRING = 0x17, BY_VALUE_ARRAY = 0x1E, ARRAY = 0x2A, CUSTOM = 0x2C, UNSTATED = 0x50 };
    Reader blob = reader_of((Bytes){data, size});
    *native_type = read_u8(&blob);
    switch (*native_type) {
    case BY_VALUE_STRING: *size_const = read_compressed(&blob); break;
    case BY_VALUE_ARRAY:
        *size_const = read_optional(&blob, 0);
        *element_type = read_optional(&blob, 0);
        break;
    case ARRAY:
        *element_type = read_optional(&blob, UNSTATED);
        *size_param = read_optional(&blob, 0);
        *size_const = read_optional(&blob, 0);
        break;
    case CUSTOM:
        read_serialized_string(&blob); /* a GUID and a native type's name, which nothing uses */
        read_serialized_string(&blob);
        read_name(&blob, marshaler, marshaler_size);
        read_name(&blob, cookie, cookie_size);
        break;
    default: break;
    }
    return !blob.overrun;
}

/* Points `*name` at a copy with a terminator, which lasts until `buffer` is next used. */
static void terminate_name(Text *buffer, const uint8_t **name, uint32_t size)
{
    if (!*name)
        return;
    text_free(buffer);
    text_add_bytes(buffer, (const char *)*name, size);
    *name = (const uint8_t *)text_string(buffer);
}

/* The form that 10.0.0 imports. It has no sizes for the names, and reads them at once. */
static bool get_marshal_as_terminated(const uint8_t *data, uint32_t size, uint32_t *native_type,
                                      int32_t *safe_array_type, const uint8_t **safe_array_name, uint32_t *element_type,
                                      uint32_t *size_param, uint32_t *size_const, const uint8_t **marshaler,
                                      const uint8_t **cookie, int32_t *iid_param)
{
    static __thread Text marshaler_text, cookie_text;
    uint32_t marshaler_size = 0, cookie_size = 0;
    *element_type = *size_param = *size_const = *safe_array_type = *iid_param = 0;
    *safe_array_name = *marshaler = *cookie = NULL;
    bool is_valid = get_marshal_as(data, size, native_type, safe_array_type, safe_array_name, NULL, element_type,
                                   size_param, size_const, marshaler, &marshaler_size, cookie, &cookie_size, iid_param);
    terminate_name(&marshaler_text, marshaler, marshaler_size);
    terminate_name(&cookie_text, cookie, cookie_size);
    return is_valid;
}

/* clang-format off */
ICALLS(metadata_import,
    {"MetadataImport::GetMetadataImport", get_scope, "nint (RuntimeModule)", ICALL_LEAF},
    {"MetadataImport::IsValidToken", is_valid_token, "bool (nint, int)", ICALL_LEAF},
    {"MetadataImport_Enum", enumerate, "void (nint, int, int, int*, int*, ObjectHandleOnStack)", 0},
    {"MetadataImport::GetParentToken", get_parent, "int (nint, int, int&)", ICALL_LEAF},
    {"MetadataImport::GetName", get_name, "int (nint, int, byte*&)", ICALL_LEAF},
    {"MetadataImport::GetNamespace", get_namespace, "int (nint, int, byte*&)", ICALL_LEAF},
    {"MdUtf8String_EqualsCaseInsensitive", equals_ignoring_case, "int (void*, void*, int)", 0},
    {"MetadataImport::GetFieldDefProps", get_field_flags, "int (nint, int, int&)", ICALL_LEAF},
    {"MetadataImport::GetGenericParamProps", get_generic_param_flags, "int (nint, int, int&)", ICALL_LEAF},
    {"MetadataImport::GetParamDefProps", get_param, "int (nint, int, int&, int&)", ICALL_LEAF},
    {"MetadataImport::GetEventProps", get_event, "int (nint, int, void*&, int&)", ICALL_LEAF},
    {"MetadataImport::GetPropertyProps", get_property, "int (nint, int, void*&, int&, ConstArray&)", ICALL_LEAF},
    {"MetadataImport::GetCustomAttributeProps", get_attribute, "int (nint, int, int&, ConstArray&)", ICALL_LEAF},
    {"MetadataImport::GetSigOfMethodDef", get_method_signature, "int (nint, int, ConstArray&)", ICALL_LEAF},
    {"MetadataImport::GetSigOfFieldDef", get_field_signature, "int (nint, int, ConstArray&)", ICALL_LEAF},
    {"MetadataImport::GetMemberRefProps", get_member_ref_signature, "int (nint, int, ConstArray&)", ICALL_LEAF},
    {"MetadataImport::GetSignatureFromToken", get_signature, "int (nint, int, ConstArray&)", ICALL_LEAF},
    {"MetadataImport::GetScopeProps", get_module_version, "int (nint, Guid&)", ICALL_LEAF},
    {"MetadataImport::GetUserString", get_user_string, "int (nint, int, char*&, int&)", ICALL_LEAF},
    {"MetadataImport::GetDefaultValue", get_constant, "int (nint, int, long&, char*&, int&, int&)", ICALL_LEAF},
    {"MetadataImport::GetClassLayout", get_class_layout, "int (nint, int, int&, int&)", ICALL_LEAF},
    {"MetadataImport::GetFieldOffset", get_field_offset, "int (nint, int, int, int&, bool&)", ICALL_LEAF},
    {"MetadataImport::GetPInvokeMap", get_pinvoke_map, "int (nint, int, int&, byte*&, byte*&)", ICALL_LEAF},
    {"MetadataImport::GetFieldMarshal", get_field_marshal, "int (nint, int, ConstArray&)", ICALL_LEAF},
    {"MetadataImport::GetMarshalAs", get_marshal_as_terminated,
     "bool (nint, int, int&, int&, byte*&, int&, int&, int&, byte*&, byte*&, int&)", ICALL_LEAF},
    {"MetadataImport_GetMarshalAs", get_marshal_as,
     "int (nint, int, int*, int*, byte**, int*, int*, int*, int*, byte**, int*, byte**, int*, int*)", 0});
/* clang-format on */
