/* loader/names.c - finds types and custom attributes by name. */
#include "loader/internal.h"
#include "loader/signature.h"
#include "vm/base/keep.h"
#include "vm/base/table.h"

static Token instantiated_type(const Image *image, Token type_spec)
{
    Reader r = reader_of(metadata_blob(image, type_spec, TYPE_SPEC_SIGNATURE));
    if (read_u8(&r) != ELEMENT_TYPE_GENERICINST)
        return 0;
    read_u8(&r); /* CLASS or VALUETYPE */
    return signature_read_token(&r);
}

TypeName metadata_type_name(const Image *image, Token type)
{
    if (token_table(type) == TABLE_TYPE_SPEC)
        type = instantiated_type(image, type);
    switch (token_table(type)) {
    case TABLE_TYPE_REF:
        return (TypeName){metadata_string(image, type, TYPE_REF_NAMESPACE),
                          metadata_string(image, type, TYPE_REF_NAME)};
    case TABLE_EXPORTED_TYPE:
        return (TypeName){metadata_string(image, type, EXPORTED_TYPE_NAMESPACE),
                          metadata_string(image, type, EXPORTED_TYPE_NAME)};
    default:
        return (TypeName){metadata_string(image, type, TYPE_DEF_NAMESPACE),
                          metadata_string(image, type, TYPE_DEF_NAME)};
    }
}

static bool has_name(const Image *image, Token type, const char *name_space, const char *name)
{
    TypeName actual = metadata_type_name(image, type);
    return string_equals(actual.name, name) && string_equals(actual.name_space, name_space);
}

static bool is_top_level(const Image *image, Token type)
{
    if (token_table(type) == TABLE_EXPORTED_TYPE)
        return token_table(metadata_token(image, type, EXPORTED_TYPE_IMPLEMENTATION)) != TABLE_EXPORTED_TYPE;
    return (read_column(image, type, TYPE_DEF_FLAGS) & TYPE_ATTR_VISIBILITY_MASK) <= TYPE_ATTR_PUBLIC;
}

/* The table of names is open-addressed and at most two thirds full. Namespaces are left out of the hash: few types
 * differ by them alone. */
static uint32_t name_table_mask(const Image *image)
{
    uint32_t count = metadata_row_count(image, TABLE_TYPE_DEF) + metadata_row_count(image, TABLE_EXPORTED_TYPE);
    return UINT32_MAX >> __builtin_clz((count + count / 2) | 1);
}

static void name_table_add_all(const Image *image, Token *slots, Column name_column)
{
    enum { PREFETCH_ROWS = 12 };
    uint32_t mask = name_table_mask(image);
    TableId table = column_table(name_column);
    Token last = token_make(table, metadata_row_count(image, table));
    for (Token type = token_make(table, 1); type <= last; type++) {
        /* The names are scattered over a heap that is not in the cache yet. */
        __builtin_prefetch(metadata_string(image, type + PREFETCH_ROWS, name_column));
        if (!is_top_level(image, type))
            continue;
        uint32_t i = hash_string(metadata_string(image, type, name_column)) & mask;
        while (slots[i])
            i = (i + 1) & mask;
        slots[i] = type;
    }
}

static const Token *name_table(const Image *image)
{
    _Atomic(Token *) *cache = &((Image *)image)->type_names;
    Token *slots = atomic_load(cache);
    if (LIKELY(slots))
        return slots;
    Token *ours = keepable_alloc(((size_t)name_table_mask(image) + 1) * sizeof(Token));
    name_table_add_all(image, ours, TYPE_DEF_NAME);
    name_table_add_all(image, ours, EXPORTED_TYPE_NAME);
    if (atomic_compare_exchange_strong(cache, &slots, ours))
        return ours;
    keepable_free(ours);
    return slots;
}

static Token find_growing_type(const Image *image, const char *name_space, const char *name)
{
    for (uint32_t row = metadata_row_count(image, TABLE_TYPE_DEF); row > 0; row--) {
        Token type = token_make(TABLE_TYPE_DEF, row);
        if (has_name(image, type, name_space, name) && !metadata_owner(image, type))
            return type;
    }
    return 0;
}

Token metadata_find_type(const Image *image, const char *name_space, const char *name)
{
    if (image->growth)
        return find_growing_type(image, name_space, name);
    const Token *slots = name_table(image);
    uint32_t mask = name_table_mask(image);
    for (uint32_t i = hash_string(name) & mask; slots[i]; i = (i + 1) & mask)
        if (has_name(image, slots[i], name_space, name))
            return slots[i];
    return 0;
}

/* A scan: it is rare, and cheaper than sorting the table by enclosing type. */
Token metadata_find_nested_type(const Image *image, Token enclosing, const char *name_space, const char *name)
{
    bool is_exported = token_table(enclosing) == TABLE_EXPORTED_TYPE;
    Column key = is_exported ? EXPORTED_TYPE_IMPLEMENTATION : NESTED_CLASS_ENCLOSING;
    uint32_t stored = image->growth ? enclosing : schema_encode(key, enclosing);
    Token last = token_make(column_table(key), metadata_row_count(image, column_table(key)));
    for (Token row = token_make(column_table(key), 1); stored && row <= last; row++) {
        if (read_column(image, row, key) != stored)
            continue;
        Token type = is_exported ? row : metadata_token(image, row, NESTED_CLASS_NESTED);
        if (has_name(image, type, name_space, name))
            return type;
    }
    return 0;
}

Token metadata_attribute_type(const Image *image, Token attribute)
{
    Token constructor = metadata_token(image, attribute, CUSTOM_ATTRIBUTE_CONSTRUCTOR);
    return token_table(constructor) == TABLE_METHOD_DEF ? metadata_owner(image, constructor)
                                                        : metadata_token(image, constructor, MEMBER_REF_CLASS);
}

Token metadata_find_attribute(const Image *image, Token owner, const char *name_space, const char *name)
{
    TokenList attributes = metadata_list(image, owner, LIST_ATTRIBUTES);
    for (uint32_t i = 0; i < attributes.count; i++) {
        Token attribute = token_list_at(attributes, i);
        if (has_name(image, metadata_attribute_type(image, attribute), name_space, name))
            return attribute;
    }
    return 0;
}
