/* vm/corelib/reflection/custom_attribute.c - makes attribute objects from their serialized arguments (ECMA-335
 * II.23.3).
 *
 * Each read_ function stores into a root, and returns false with an exception pending. */
#include <stdlib.h>

#include "loader/signature.h"
#include "vm/base/os.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/access.h"
#include "vm/types/construct.h"

typedef struct {
    Reader blob;
    Object **module; /* the RuntimeModule, against which type names resolve */
    uint32_t depth;
} Parser;

static bool malformed(void)
{
    return throw_new("System.Reflection", "CustomAttributeFormatException", NULL);
}

static bool read_string(Parser *parser, Object **result)
{
    Bytes utf8 = read_serialized_string(&parser->blob);
    if (parser->blob.overrun)
        return malformed();
    *result = utf8.data ? (Object *)string_from_bytes(utf8) : NULL;
    return !exception_is_pending();
}

static bool read_type_name(Parser *parser, Object **result)
{
    Method *resolve = CORELIB_METHOD("System.Reflection", "TypeNameResolver", "GetTypeReferencedByCustomAttribute", 2);
    if (!read_string(parser, result))
        return false;
    if (!*result)
        return true;
    if (((String *)*result)->length == 0)
        return malformed();
    return call_words(resolve, (uintptr_t *)result, (uintptr_t[]){(uintptr_t)*result, (uintptr_t)*parser->module});
}

/* The FieldOrPropType that precedes a boxed or named argument. NULL with an exception pending. */
static Type *read_tag(Parser *parser, bool may_be_array)
{
    uint8_t tag = read_u8(&parser->blob);
    if (tag >= ELEMENT_TYPE_BOOLEAN && tag <= ELEMENT_TYPE_STRING)
        return type_primitive(tag);
    if (tag == SERIALIZED_TYPE || tag == SERIALIZED_BOXED)
        return known_type(tag == SERIALIZED_TYPE ? KNOWN_TYPE : KNOWN_OBJECT);
    if (tag == ELEMENT_TYPE_SZARRAY && may_be_array) {
        Error err;
        Type *element = read_tag(parser, false);
        Type *vector = element ? type_vector_of(element, &err) : NULL;
        if (element && !vector)
            throw_error(&err);
        return vector;
    }
    Object *named = NULL;
    ROOT(named);
    if (tag == SERIALIZED_ENUM && !read_type_name(parser, &named))
        return NULL;
    if (named && type_is_enum(type_of_object(named)))
        return type_of_object(named);
    malformed();
    return NULL;
}

/* The bytes of a primitive or enum in the blob; 0 for any other type. */
static uint32_t scalar_size(Type *type)
{
    if (!type_is_value_type(type))
        return 0;
    ElementType kind = type_underlying(type)->element_type;
    return kind >= ELEMENT_TYPE_BOOLEAN && kind <= ELEMENT_TYPE_R8 ? type->value_size : 0;
}

static bool read_value(Parser *parser, Type *type, Object **result);

static bool read_array(Parser *parser, Type *element, Object **result)
{
    Error err;
    uint32_t length = read_u32(&parser->blob);
    *result = NULL;
    if (length == UINT32_MAX)
        return true;
    if (!type_load_value(element, &err))
        return throw_error(&err);
    uint32_t size_bytes = scalar_size(element);
    if (parser->blob.overrun || length > reader_left(&parser->blob) / MAX(size_bytes, 1u) ||
        (size_bytes == 0 && !type_is_reference(element)))
        return malformed();
    *result = (Object *)array_new(element, length);
    if (!*result)
        return false;
    if (size_bytes) {
        memcpy(((Array *)*result)->data, read_bytes(&parser->blob, length * size_bytes), length * size_bytes);
        return true;
    }
    Object *item = NULL;
    ROOT(item);
    for (uint32_t i = 0; i < length; i++) {
        if (!read_value(parser, element, &item))
            return false;
        gc_store(&array_objects(*result)[i], item);
    }
    return true;
}

static bool read_tagged(Parser *parser, Object **result)
{
    if (++parser->depth > SIGNATURE_MAX_DEPTH)
        return malformed();
    Type *type = read_tag(parser, true);
    bool read = type && read_value(parser, type, result);
    parser->depth--;
    return read;
}

/* A value type's value comes back boxed. */
static bool read_value(Parser *parser, Type *type, Object **result)
{
    Error err;
    if (type->element_type == ELEMENT_TYPE_STRING)
        return read_string(parser, result);
    if (type->element_type == ELEMENT_TYPE_OBJECT)
        return read_tagged(parser, result);
    if (type->element_type == ELEMENT_TYPE_SZARRAY)
        return read_array(parser, type->element, result);
    if (type == known_type(KNOWN_TYPE))
        return read_type_name(parser, result);
    if (!type_load_value(type, &err))
        return throw_error(&err);
    uint64_t value = read_unsigned(&parser->blob, scalar_size(type));
    if (scalar_size(type) == 0 || parser->blob.overrun)
        return malformed();
    *result = object_box(type, &value);
    return *result != NULL;
}

/* `values` has room for the attribute, then for its arguments. */
static bool construct(Parser *parser, Method *constructor, const Signature *signature, Object **values,
                      int32_t *named_count)
{
    ROOT_ARRAY(values, signature->param_count + 1u);
    bool is_empty = reader_left(&parser->blob) == 0;
    if (!is_empty && read_u16(&parser->blob) != ATTRIBUTE_PROLOG)
        return malformed();
    for (uint32_t i = 0; i < signature->param_count; i++)
        if (!read_value(parser, signature->params[i], &values[i + 1]))
            return false;
    *named_count = reader_left(&parser->blob) ? read_u16(&parser->blob) : 0;
    if (parser->blob.overrun || (*named_count == 0 && reader_left(&parser->blob)))
        return malformed();
    values[0] = object_new(constructor->owner);
    if (!values[0])
        return false;

    void **addresses = checked_calloc(signature->param_count + 1u, sizeof(void *));
    addresses[0] = &values[0];
    for (uint32_t i = 0; i < signature->param_count; i++)
        addresses[i + 1] = type_is_value_type(signature->params[i]) ? object_data(values[i + 1]) : &values[i + 1];
    bool constructed = call_managed(method_boxed_entry(constructor), addresses, NULL);
    free(addresses);
    return constructed;
}

static void create_instance(QCallModule module, UNUSED ObjectOnStack type, ObjectOnStack constructor_info,
                            const uint8_t **next, const uint8_t *end, int32_t *named_count, ObjectOnStack result)
{
    Error err;
    Method *constructor = reflected_method(*constructor_info.slot);
    const Signature *signature = method_signature(constructor, &err);
    if (!signature) {
        throw_error(&err);
        return;
    }
    Parser parser = {.blob = {.next = *next, .end = end}, .module = module.object};
    Object **values = checked_calloc(signature->param_count + 1u, sizeof(Object *));
    if (construct(&parser, constructor, signature, values, named_count))
        *result.slot = values[0];
    free(values);
    *next = parser.blob.next;
}

static void read_named_argument(QCallModule module, const uint8_t **next, const uint8_t *end, ObjectOnStack name,
                                Bool32 *is_property, ObjectOnStack runtime_type, ObjectOnStack value)
{
    Error err;
    Parser parser = {.blob = {.next = *next, .end = end}, .module = module.object};
    uint8_t kind = read_u8(&parser.blob);
    if (kind != SERIALIZED_FIELD && kind != SERIALIZED_PROPERTY) {
        malformed();
        return;
    }
    *is_property = kind == SERIALIZED_PROPERTY;
    Type *type = read_tag(&parser, true);
    if (type && read_string(&parser, name.slot) && read_value(&parser, type, value.slot))
        return_type(runtime_type, type, &err);
    *next = parser.blob.next;
}

static bool bytes_equal(Bytes bytes, const char *text)
{
    return bytes.data && bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

/* AttributeUsageAttribute is read without making one, since making any attribute asks for it. */
static Bool32 parse_usage(const uint8_t *data, uint32_t size, uint32_t *targets, Bool32 *allow_multiple,
                          Bool32 *inherited)
{
    Reader blob = reader_of((Bytes){data, size});
    if (read_u16(&blob) != ATTRIBUTE_PROLOG)
        return false;
    *targets = read_u32(&blob);
    *allow_multiple = false;
    *inherited = true;
    for (uint32_t count = read_u16(&blob); count > 0; count--) {
        read_u8(&blob); /* field or property */
        bool is_boolean = read_u8(&blob) == ELEMENT_TYPE_BOOLEAN;
        Bytes name = read_serialized_string(&blob);
        if (is_boolean && bytes_equal(name, "AllowMultiple"))
            *allow_multiple = read_u8(&blob);
        else if (is_boolean && bytes_equal(name, "Inherited"))
            *inherited = read_u8(&blob);
        else
            return false;
    }
    return !blob.overrun;
}

/* `constructor` is NULL for the one without parameters, and `decorated` where the attribute is not within a type. */
static Bool32 is_visible_from(QCallType attribute, Method *constructor, QCallType decorated, QCallModule module)
{
    Type *type = qcall_type(attribute);
    if (!constructor)
        constructor = method_find(type, ".ctor", 0);
    if (!constructor && !type_is_value_type(type))
        return throw_kind(ERR_MISSING_METHOD, "The attribute '%s' has no default constructor.", type_name(type));
    return type_is_accessible(type, module.module, qcall_type(decorated)) &&
           (!constructor || member_is_accessible(type, constructor->attributes, module.module, qcall_type(decorated)));
}

/* clang-format off */
ICALLS(custom_attribute,
    {"CustomAttribute_CreateCustomAttributeInstance", create_instance,
     "void (QCallModule, ObjectHandleOnStack, ObjectHandleOnStack, nint*, nint, int*, ObjectHandleOnStack)", 0},
    {"CustomAttribute_CreatePropertyOrFieldData", read_named_argument,
     "void (QCallModule, nint*, nint, StringHandleOnStack, int*, ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"CustomAttribute_ParseAttributeUsageAttribute", parse_usage, "int (nint, int, int*, int*, int*)", ICALL_LEAF},
    {"RuntimeMethodHandle_IsCAVisibleFromDecoratedType", is_visible_from,
     "BOOL (QCallTypeHandle, RuntimeMethodHandleInternal, QCallTypeHandle, QCallModule)", 0});
/* clang-format on */
