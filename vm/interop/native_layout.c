/* vm/interop/native_layout.c - lays structs and classes out as C does, and finds types that stand in for them. */
#include "vm/base/arena.h"
#include "vm/base/memo.h"
#include "vm/base/zone.h"
#include "vm/interop/marshaler.h"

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

static bool is_inline_array(const Type *type)
{
    return type_is_value_type(type) &&
           metadata_find_attribute(type->module->image, type->token, "System.Runtime.CompilerServices",
                                   "InlineArrayAttribute");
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

    uint64_t repeats = is_inline_array(type) ? type->value_size / field->type->value_size : 1;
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
    layout->end =
        declared_size ? MAX(layout->end, layout->start + declared_size) : align_up(layout->end, layout->alignment);
    return true;
}

/* A class whose fields need no conversion is passed as it lies in the heap, so that is its native form. */
static void take_managed_form(Layout *layout)
{
    for (uint32_t i = 0; i < layout->fields.count; i++)
        if (!marshaler_is_blittable(layout->fields.items[i].marshaler))
            return;
    for (uint32_t i = 0; i < layout->fields.count; i++)
        layout->fields.items[i].native_offset = layout->fields.items[i].managed_offset;
    layout->end = layout->type->field_bytes;
}

static const Marshaler *finish_layout(Layout *layout)
{
    Type *type = layout->type;
    layout->end = MAX(layout->end, 1);
    if (!type_is_value_type(type))
        take_managed_form(layout);
    uint64_t size = layout->end;
    MarshaledField *fields = ARRAY_BESIDE(type, MarshaledField, layout->fields.count);
    Marshaler *marshaler = NEW_BESIDE(type, Marshaler);
    *marshaler = (Marshaler){
        &convert_fields, type, (uint32_t)size, layout->alignment, .fields = fields, .count = layout->fields.count};

    bool blittable = !type_is_value_type(type) || size == type->value_size;
    for (uint32_t i = 0; i < layout->fields.count; i++) {
        fields[i] = layout->fields.items[i];
        blittable &= marshaler_is_blittable(fields[i].marshaler) && fields[i].managed_offset == fields[i].native_offset;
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

/* ---- Stand-ins ----
 *
 * A calling convention asks three things of a struct: its size, its alignment, and which parts are floating-point.
 * So the native form is cut into units of its alignment, each unit becomes a number of the right kind, and the numbers
 * are joined by KeyValuePair<,>, which is sequential. The back end needs to know nothing of marshalling. */

enum { HOLDS_INTEGER = 1, HOLDS_FLOAT = 2, HOLDS_DOUBLE = 4, HOLDS_MISALIGNED = 8 };

/* No convention passes a larger struct in registers. */
enum { MAX_REGISTER_BYTES = 64 };

/* What the native form, placed at `at`, has within [from, to). */
static uint32_t contents_within(const Marshaler *marshaler, uint32_t at, uint32_t from, uint32_t to)
{
    if (at >= to || at + marshaler->size <= from)
        return 0;
    uint32_t found = 0;
    const Conversion *conversion = marshaler->conversion;
    if (conversion == &convert_fixed_array || conversion == &convert_fixed_string ||
        conversion == &convert_inline_class) {
        for (uint32_t i = 0; i < marshaler->count; i++)
            found |= contents_within(marshaler->element, at + i * marshaler->element->size, from, to);
        return found;
    }
    if (marshaler->fields) {
        for (const MarshaledField *field = marshaler->fields; field < marshaler->fields + marshaler->count; field++)
            found |= contents_within(field->marshaler, at + field->native_offset, from, to);
        /* A fixed buffer declares only its first element. */
        return !found && marshaler->count == 1 ? contents_within(marshaler->fields->marshaler, 0, 0, 1) : found;
    }
    found = at % marshaler->alignment ? HOLDS_MISALIGNED : 0;
    if (conversion == &convert_date || marshaler->type->storage == STORAGE_F64)
        return found | HOLDS_DOUBLE;
    return found | (marshaler->type->storage == STORAGE_F32 ? HOLDS_FLOAT : HOLDS_INTEGER);
}

static Type *pair_of(Type *first, Type *second, Error *err)
{
    if (!first || !second)
        return NULL;
    Type *definition = CACHED(Type *, type_find(corelib, "System.Collections.Generic", "KeyValuePair`2", err));
    return definition ? type_instantiate(definition, type_list((Type *[]){first, second}, 2), err) : NULL;
}

static Type *number_of(uint32_t size, uint32_t contents, Error *err)
{
    if (contents == HOLDS_FLOAT && size >= sizeof(float)) {
        Type *single = type_primitive(ELEMENT_TYPE_R4);
        return size == sizeof(float) ? single : pair_of(single, single, err);
    }
    if (contents && !(contents & HOLDS_INTEGER) && size == sizeof(double))
        return type_primitive(ELEMENT_TYPE_R8);
    return type_primitive(size == 1   ? ELEMENT_TYPE_U1
                          : size == 2 ? ELEMENT_TYPE_U2
                          : size == 4 ? ELEMENT_TYPE_I4
                                      : ELEMENT_TYPE_I8);
}

static Type *stand_in(const Marshaler *marshaler, uint32_t unit, uint32_t first, uint32_t count, Error *err)
{
    bool classified = marshaler->size <= MAX_REGISTER_BYTES;
    if (count == 1)
        return number_of(unit, classified ? contents_within(marshaler, 0, first * unit, (first + 1) * unit) : 0, err);
    uint32_t half = count / 2;
    Type *low = stand_in(marshaler, unit, first, half, err);
    Type *high = !classified && count == 2 * half ? low : stand_in(marshaler, unit, first + half, count - half, err);
    return pair_of(low, high, err);
}

Type *marshaler_native_type(const Marshaler *marshaler, Error *err)
{
    if (marshaler_is_blittable(marshaler))
        return marshaler->type;
    uint32_t unit = MIN(marshaler->alignment, sizeof(int64_t));
    Type *type = stand_in(marshaler, unit, 0, align_up(marshaler->size, unit) / unit, err);
    return type && type_load_value(type, err) ? type : NULL;
}

bool marshaler_has_exact_native_type(const Marshaler *marshaler)
{
    return marshaler_is_blittable(marshaler) || marshaler->size > 2 * POINTER_SIZE ||
           !(contents_within(marshaler, 0, 0, marshaler->size) & HOLDS_MISALIGNED);
}
