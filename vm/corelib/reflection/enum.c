/* vm/corelib/reflection/enum.c - the names and values of an enum, in the order of its metadata. */
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/construct.h"

/* The library keeps the values of each size as unsigned numbers. */
static Type *storage_type(Type *type)
{
    ElementType kind = type_underlying(type)->element_type;
    switch (kind) {
    case ELEMENT_TYPE_BOOLEAN:
    case ELEMENT_TYPE_I1: return type_primitive(ELEMENT_TYPE_U1);
    case ELEMENT_TYPE_I2: return type_primitive(ELEMENT_TYPE_U2);
    case ELEMENT_TYPE_I4: return type_primitive(ELEMENT_TYPE_U4);
    case ELEMENT_TYPE_I8: return type_primitive(ELEMENT_TYPE_U8);
    case ELEMENT_TYPE_I: return type_primitive(ELEMENT_TYPE_U);
    default: return type_primitive(kind);
    }
}

static bool is_member(const Image *image, Token field)
{
    return metadata_value(image, field, FIELD_FLAGS) & FIELD_ATTR_STATIC;
}

static void get_values_and_names(QCallType handle, ObjectOnStack values, ObjectOnStack names, Bool32 with_names)
{
    Type *type = qcall_type(handle);
    const Image *image = type->module->image;
    TokenList fields = metadata_list(image, type->token, LIST_FIELDS);
    uint32_t count = 0;
    for (uint32_t i = 0; i < fields.count; i++)
        count += is_member(image, token_list_at(fields, i));

    *values.slot = (Object *)array_new(storage_type(type), count);
    if (*values.slot && with_names)
        *names.slot = (Object *)array_new(known_type(KNOWN_STRING), count);

    for (uint32_t i = 0, at = 0; i < fields.count && !exception_is_pending(); i++) {
        Token field = token_list_at(fields, i);
        if (!is_member(image, field))
            continue;
        Bytes value = metadata_blob(image, metadata_find(image, field, LIST_CONSTANT), CONSTANT_VALUE);
        if (value.size)
            memcpy(((Array *)*values.slot)->data + at * type->value_size, value.data,
                   MIN(value.size, type->value_size));
        if (with_names) {
            String *name = string_from_utf8(metadata_string(image, field, FIELD_NAME));
            gc_store(&array_objects(*names.slot)[at], (Object *)name);
        }
        at++;
    }
}

/* clang-format off */
ICALLS(enumeration,
    {"Enum_GetValuesAndNames", get_values_and_names,
     "void (QCallTypeHandle, ObjectHandleOnStack, ObjectHandleOnStack, BOOL)", 0});
/* clang-format on */
