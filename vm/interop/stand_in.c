/* vm/interop/stand_in.c - finds the type that a native form is passed as.
 *
 * A calling convention asks only for a struct's size, its alignment, and where its integers and floating-point numbers
 * lie. A struct that is not blittable gets an opaque type with the answers for its native form, and the back end
 * therefore needs to know nothing of marshalling. */
#include "vm/interop/marshaler.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

/* No convention passes a larger struct in registers. */
enum { MAX_REGISTER_BYTES = 64 };

/* What has been found in a struct. The masks have a bit for each byte. */
typedef struct {
    uint64_t integers, singles, doubles;
    bool is_misaligned;
} Contents;

static bool is_run(const Marshaler *marshaler)
{
    return marshaler->conversion == &convert_fixed_array || marshaler->conversion == &convert_fixed_string ||
           marshaler->conversion == &convert_inline_class;
}

static Type *scalar_type(const Marshaler *marshaler)
{
    if (marshaler_is_blittable(marshaler))
        return marshaler->type;
    if (marshaler->conversion == &convert_date)
        return type_primitive(ELEMENT_TYPE_R8);
    return type_primitive(marshaler->size == 1   ? ELEMENT_TYPE_U1
                          : marshaler->size == 4 ? ELEMENT_TYPE_I4
                                                 : ELEMENT_TYPE_I8);
}

static void add_scalar(Contents *contents, const Marshaler *scalar, uint32_t offset)
{
    Storage storage = scalar_type(scalar)->storage;
    uint64_t *mask = storage == STORAGE_F32   ? &contents->singles
                     : storage == STORAGE_F64 ? &contents->doubles
                                              : &contents->integers;
    *mask |= ((UINT64_C(1) << scalar->size) - 1) << offset;
    contents->is_misaligned |= offset % scalar->size != 0;
}

/* A fixed buffer is a struct that declares only its first element, and a size. */
static bool is_fixed_buffer(const Marshaler *layout)
{
    const MarshaledField *only = layout->count == 1 ? layout->fields : NULL;
    return only && only->native_offset == 0 && only->marshaler->type->underlying &&
           layout->size % only->marshaler->size == 0;
}

static void add_contents(Contents *contents, const Marshaler *marshaler, uint32_t offset)
{
    if (is_run(marshaler) || (marshaler->fields && is_fixed_buffer(marshaler))) {
        const Marshaler *element = is_run(marshaler) ? marshaler->element : marshaler->fields->marshaler;
        for (uint32_t at = 0; at < marshaler->size; at += element->size)
            add_contents(contents, element, offset + at);
    } else if (marshaler->fields) {
        for (const MarshaledField *field = marshaler->fields; field < marshaler->fields + marshaler->count; field++)
            add_contents(contents, field->marshaler, offset + field->native_offset);
    } else {
        add_scalar(contents, marshaler, offset);
    }
}

static Type *stand_in(const Marshaler *layout)
{
    Type *type = type_new_opaque(layout, layout->size, layout->alignment);
    if (layout->size > MAX_REGISTER_BYTES)
        return type;
    Contents contents = {0};
    add_contents(&contents, layout, 0);
    type->integer_bytes = (uint16_t)contents.integers;
    type->float_bytes = (uint16_t)(contents.singles | contents.doubles);
    type->misaligning_offsets = contents.is_misaligned; /* it is never a field, so only offset 0 matters */

    uint64_t all = UINT64_MAX >> (MAX_REGISTER_BYTES - layout->size);
    if (!contents.integers && !contents.is_misaligned && !(contents.singles && contents.doubles))
        type->homogeneous_float = contents.singles == all ? STORAGE_F32 : contents.doubles == all ? STORAGE_F64 : 0;
    return type;
}

Type *marshaler_native_type(const Marshaler *marshaler)
{
    return marshaler->conversion == &convert_fields ? stand_in(marshaler) : scalar_type(marshaler);
}
