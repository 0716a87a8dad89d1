/* vm/interop/native_layout.c - lays structs and classes out as C does. */
#include "vm/base/arena.h"
#include "vm/base/memo.h"
#include "vm/base/zone.h"
#include "vm/interop/marshaler.h"
#include "vm/types/field.h"
#include "vm/types/names.h"

/* Classes are inlined, so a class that contains itself would have no end. */
enum { MAX_NESTING = 64 };

bool type_has_native_layout(const Type *type)
{
    return (type->element_type == ELEMENT_TYPE_CLASS || type->element_type == ELEMENT_TYPE_VALUETYPE) &&
           (type_attributes(type) & TYPE_ATTR_LAYOUT_MASK) != TYPE_ATTR_AUTO_LAYOUT;
}

typedef struct {
    Type *type;
    Arena arena;
    VECTOR(MarshaledField) fields;
    uint32_t packing, alignment;
    uint64_t start, end; /* of the type's own fields, which follow its base class's */
} Layout;

static bool refuse_field(const Field *field, const char *reason, Error *err)
{
    Text message = {0};
    text_format(&message, "Cannot marshal field '%s' of type '", field_name(field));
    type_format_name(&message, field->owner, NAME_NAMESPACE);
    text_format(&message, "': %s", reason);
    error_set(err, ERR_TYPE_LOAD, "%s", text_string(&message));
    text_free(&message);
    return false;
}

/* 0 unless the type is an [InlineArray], whose attribute was checked when it was laid out. */
static uint32_t inline_array_length(const Type *type)
{
    const Image *image = type->module->image;
    Token row = metadata_find_attribute(image, type->token, "System.Runtime.CompilerServices", "InlineArrayAttribute");
    if (!row || !type_is_value_type(type))
        return 0;
    Reader value = reader_of(metadata_blob(image, row, CUSTOM_ATTRIBUTE_VALUE));
    read_u16(&value); /* the prolog */
    return read_u32(&value);
}

static bool add_field(Layout *layout, Field *field, uint32_t depth, Error *err)
{
    Type *type = layout->type;
    const Image *image = type->module->image;
    if (!field_load(field, err))
        return false;
    if (depth > MAX_NESTING)
        return refuse_field(field, "The type contains itself.", err);

    bool wide = (type_attributes(type) & TYPE_ATTR_STRING_FORMAT_MASK) == TYPE_ATTR_UNICODE_CLASS;
    MarshalSpec spec = marshal_spec_read(type->module, field->token, PLACE_FIELD, wide);
    spec.depth = depth + 1;
    spec.neighbour = type;
    const Marshaler *marshaler = marshaler_choose(field->type, &spec, err);
    if (!marshaler)
        return err->kind == ERR_MARSHAL_DIRECTIVE && refuse_field(field, err->message, err);

    uint32_t alignment = layout->packing ? MIN(marshaler->alignment, layout->packing) : marshaler->alignment;
    uint64_t offset = align_up(layout->end, alignment);
    if ((type_attributes(type) & TYPE_ATTR_LAYOUT_MASK) == TYPE_ATTR_EXPLICIT_LAYOUT)
        offset = layout->start +
                 metadata_value(image, metadata_find(image, field->token, LIST_FIELD_LAYOUT), FIELD_LAYOUT_OFFSET);

    uint64_t repeats = MAX(inline_array_length(type), 1);
    layout->alignment = MAX(layout->alignment, alignment);
    layout->end = MAX(layout->end, offset + repeats * marshaler->size);
    if (layout->end > INT32_MAX)
        return refuse_field(field, "The structure is too large.", err);

    uint32_t managed_offset = field->offset - (type_is_value_type(type) ? 0 : sizeof(Object));
    for (uint32_t i = 0; i < repeats; i++) {
        VECTOR_PUSH(&layout->arena, layout->fields,
                    (MarshaledField){field, marshaler, managed_offset + i * field->type->value_size,
                                     (uint32_t)offset + i * marshaler->size});
    }
    return true;
}

/* Adds the fields of `type`, after those of its base classes, and leaves the size of it all in `end`. */
static bool add_fields(Layout *layout, Type *type, uint32_t depth, Error *err)
{
    if (!type_is_value_type(type) && type->parent && type_has_native_layout(type->parent) &&
        !add_fields(layout, type->parent, depth, err))
        return false;
    const Image *image = type->module->image;
    Token row = metadata_find(image, type->token, LIST_CLASS_LAYOUT);
    uint32_t declared_size = metadata_value(image, row, CLASS_LAYOUT_SIZE);
    layout->type = type;
    layout->start = layout->end;
    layout->packing = metadata_value(image, row, CLASS_LAYOUT_PACKING);
    if (layout->packing)
        layout->alignment = MIN(layout->alignment, layout->packing);

    Field *fields;
    uint32_t count;
    if (!type_fields(layout->type, &fields, &count, err))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (!(fields[i].attributes & FIELD_ATTR_STATIC) && !add_field(layout, &fields[i], depth, err))
            return false;
    }
    if (declared_size)
        layout->end = MAX(layout->end, layout->start + declared_size);
    else if (!inline_array_length(type))
        layout->end = align_up(layout->end, layout->alignment);
    return true;
}

/* A value whose fields need no conversion is passed as it lies in memory, so that is its native form. Returns whether
 * this is such a value. */
static bool take_managed_form(Layout *layout)
{
    for (uint32_t i = 0; i < layout->fields.count; i++)
        if (!marshaler_is_blittable(layout->fields.items[i].marshaler))
            return false;
    for (uint32_t i = 0; i < layout->fields.count; i++)
        layout->fields.items[i].native_offset = layout->fields.items[i].managed_offset;
    layout->end = type_is_value_type(layout->type) ? layout->type->value_size : layout->type->field_bytes;
    return true;
}

static const Marshaler *finish_layout(Layout *layout)
{
    Type *type = layout->type;
    layout->end = MAX(layout->end, 1);
    bool blittable = take_managed_form(layout);
    uint64_t size = layout->end;
    MarshaledField *fields = ARRAY_BESIDE(type, MarshaledField, layout->fields.count);
    Marshaler *marshaler = NEW_BESIDE(type, Marshaler);
    *marshaler = (Marshaler){
        &convert_fields, type, (uint32_t)size, layout->alignment, .fields = fields, .count = layout->fields.count};

    for (uint32_t i = 0; i < layout->fields.count; i++) {
        fields[i] = layout->fields.items[i];
        marshaler->needs_release |= fields[i].marshaler->needs_release;
        marshaler->needs_cleanups |= fields[i].marshaler->needs_cleanups;
    }
    if (blittable)
        marshaler->conversion = &convert_copy;
    /* Int128 and the vectors are aligned by their names, and not by their fields. */
    if (blittable && type_is_value_type(type) && type->module == corelib)
        marshaler->alignment = type->alignment;
    return marshaler;
}

const Marshaler *marshaler_of_layout(Type *type, uint32_t depth, Error *err)
{
    static Memo layouts;
    const Marshaler *marshaler = memo_get(&layouts, type);
    if (marshaler || !type_lay_out(type, err))
        return marshaler;

    Layout layout = {.alignment = 1};
    if (add_fields(&layout, type, depth, err))
        marshaler = memo_put(&layouts, type, finish_layout(&layout));
    arena_free(&layout.arena);
    return marshaler;
}
