/* vm/corelib/system/value_type.c - tells ValueType.Equals and GetHashCode how to treat a struct that overrides neither.
 */
#include "vm/corelib/qcall.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

/* Flags of a TypeAuxiliary. */
enum { BITWISE_CHECKED = 2, BITWISE = 4 };

/* ValueType.ValueTypeHashCodeStrategy. */
typedef enum { HASH_NOTHING, HASH_REFERENCE, HASH_DOUBLE, HASH_SINGLE, HASH_BYTES, HASH_BY_OVERRIDE } HashStrategy;

static bool overrides(Type *type, Method *declaration)
{
    Error err;
    Method *target = method_dispatch(type, declaration, &err);
    return !target || target->owner != known_type(KNOWN_VALUE_TYPE);
}

static bool overrides_hash_code(Type *type)
{
    return overrides(type, CORELIB_METHOD("System", "Object", "GetHashCode", 0));
}

/* The first instance field from `*index` on, loaded; NULL at the end, or with an exception pending. */
static Field *next_field(Type *type, uint32_t *index)
{
    Error err;
    Field *fields;
    uint32_t count;
    if (type_prepare(type, &err) && type_fields(type, &fields, &count, &err)) {
        while (*index < count && fields[*index].attributes & FIELD_ATTR_STATIC)
            ++*index;
        if (*index == count)
            return NULL;
        Field *field = &fields[(*index)++];
        if (field_load(field, &err))
            return field;
    }
    throw_error(&err);
    return NULL;
}

/* Whether a field from `index` on shares a byte with `field`. */
static bool overlaps_later_field(Type *type, const Field *field, uint32_t index)
{
    if ((type_attributes(type) & TYPE_ATTR_LAYOUT_MASK) != TYPE_ATTR_EXPLICIT_LAYOUT)
        return false;
    for (Field *other = next_field(type, &index); other; other = next_field(type, &index)) {
        if (other->offset < field->offset + field->type->value_size &&
            field->offset < other->offset + other->type->value_size)
            return true;
    }
    return false;
}

/* Bytes decide equality where there is no reference, floating-point number, padding or override, at any depth.
 * The sum of the fields' sizes rules out padding only if none overlap. */
static bool is_bitwise(Type *type)
{
    if (type->storage != STORAGE_STRUCT)
        return type->storage != STORAGE_F32 && type->storage != STORAGE_F64 && type->storage != STORAGE_REF;
    uint32_t index = 0, field_bytes = 0;
    for (Field *field = next_field(type, &index); field; field = next_field(type, &index)) {
        if (!is_bitwise(field->type) || overlaps_later_field(type, field, index))
            return false;
        field_bytes += field->type->value_size;
    }
    return !exception_is_pending() && field_bytes == type->value_size && !overrides_hash_code(type) &&
           !overrides(type, CORELIB_METHOD("System", "Object", "Equals", 1));
}

static int32_t can_compare_bits(Type *type)
{
    if (metadata_find_attribute(type->module->image, type->token, "System.Runtime.CompilerServices",
                                "InlineArrayAttribute"))
        return throw_kind(ERR_NOT_SUPPORTED,
                          "Calling built-in Equals() or GetHashCode() on type marked as InlineArray is invalid.");
    bool bitwise = is_bitwise(type);
    if (!exception_is_pending())
        type->auxiliary->flags |= BITWISE_CHECKED | (bitwise ? BITWISE : 0);
    return bitwise;
}

/* The hash comes from the first field that is not null. `*offset` counts from the start of the box's value. */
static HashStrategy choose_field(Type *type, ObjectOnStack box, uint32_t *offset, uint32_t *size_bytes,
                                 Type **field_type)
{
    uint32_t index = 0;
    Field *field = next_field(type, &index);
    while (field && field->type->storage == STORAGE_REF &&
           !*(Object **)((uint8_t *)object_data(*box.slot) + *offset + field->offset))
        field = next_field(type, &index);
    if (!field)
        return HASH_NOTHING;

    *offset += field->offset;
    *size_bytes = field->type->value_size;
    *field_type = field->type;
    switch (field->type->storage) {
    case STORAGE_REF: return HASH_REFERENCE;
    case STORAGE_F64: return HASH_DOUBLE;
    case STORAGE_F32: return HASH_SINGLE;
    default: break;
    }
    if (is_bitwise(field->type))
        return HASH_BYTES;
    if (exception_is_pending())
        return HASH_NOTHING;
    return overrides_hash_code(field->type) ? HASH_BY_OVERRIDE
                                            : choose_field(field->type, box, offset, size_bytes, field_type);
}

static int32_t hash_strategy(Type *type, ObjectOnStack box, uint32_t *offset, uint32_t *size_bytes, Type **field_type)
{
    *offset = 0;
    return choose_field(type, box, offset, size_bytes, field_type);
}

/* clang-format off */
ICALLS(value_type,
    {"MethodTable_CanCompareBitsOrUseFastGetHashCode", can_compare_bits, "int (MethodTable*)", 0},
    {"ValueType_GetHashCodeStrategy", hash_strategy,
     "ValueTypeHashCodeStrategy (MethodTable*, ObjectHandleOnStack, uint*, uint*, MethodTable**)", 0});
/* clang-format on */
