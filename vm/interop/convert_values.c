/* vm/interop/convert_values.c - runs conversions; and those of scalars, structures and arrays. */
#include <stdlib.h>

#include "vm/interop/marshaler.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"

bool marshal_to_native(const Marshaler *marshaler, MarshalSite site)
{
    ROOT_BYREF(site.managed);
    return marshaler->conversion->to_native(marshaler, &site);
}

bool marshal_to_managed(const Marshaler *marshaler, MarshalSite site)
{
    ROOT_BYREF(site.managed);
    return marshaler->conversion->to_managed(marshaler, &site);
}

bool marshal_prepare(const Marshaler *marshaler, MarshalSite site)
{
    ROOT_BYREF(site.managed);
    return marshaler->conversion->prepare(marshaler, &site);
}

void marshal_release(const Marshaler *marshaler, MarshalSite site)
{
    ROOT_BYREF(site.managed);
    if (marshaler->needs_release)
        marshaler->conversion->release(marshaler, &site);
}

void *site_allocate(MarshalSite *site, size_t count, size_t item_bytes)
{
    void *memory = calloc(MAX(count, 1), item_bytes);
    if (!memory)
        throw_out_of_memory();
    site_set_pointer(site, memory);
    return memory;
}

bool site_construct(MarshalSite *site, Type *type)
{
    Method *constructor = method_find(type, ".ctor", 0);
    Object *object = type_initialize(type) ? object_new(type) : NULL;
    return object && site_set_object(site, object) &&
           (!constructor || call_words(constructor, NULL, (uintptr_t[]){(uintptr_t)object}));
}

/* A field or an element of the value at `site`. */
static MarshalSite part_at(const MarshalSite *site, void *managed, uint8_t *native)
{
    return (MarshalSite){managed, native, .cleanups = site->cleanups};
}

static MarshalSite native_part(uint8_t *native)
{
    return (MarshalSite){.native = native};
}

/* ---- Scalars ---- */

static bool copy_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    memcpy(site->native, site->managed, marshaler->size);
    return true;
}

static bool copy_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    memcpy(site->managed, site->native, marshaler->size);
    return true;
}

const Conversion convert_copy = {.to_native = copy_to_native, .to_managed = copy_to_managed};

static bool bool_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    uint32_t value = *(uint8_t *)site->managed != 0;
    memcpy(site->native, &value, marshaler->size); /* every target is little-endian */
    return true;
}

static bool bool_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    uint32_t value = 0;
    memcpy(&value, site->native, marshaler->size);
    *(uint8_t *)site->managed = value != 0;
    return true;
}

const Conversion convert_bool = {.to_native = bool_to_native, .to_managed = bool_to_managed};

/* Calls one of the class library's converters, from the value at `from` to the one at `to`. */
static bool call_converter(Method *converter, const void *from, size_t from_bytes, void *const *to, size_t to_bytes)
{
    uint64_t argument[2] = {0}, result[2], unused_flag = 0;
    memcpy(argument, from, from_bytes);
    if (!call_managed(converter, (void *[]){argument, &unused_flag, &unused_flag}, result))
        return false;
    memcpy(*to, result, to_bytes);
    return true;
}

static bool call_to_native(Method *converter, const Marshaler *marshaler, MarshalSite *site)
{
    return call_converter(converter, site->managed, marshaler->type->value_size, (void **)&site->native,
                          marshaler->size);
}

static bool call_to_managed(Method *converter, const Marshaler *marshaler, MarshalSite *site)
{
    return call_converter(converter, site->native, marshaler->size, &site->managed, marshaler->type->value_size);
}

static bool char_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    return call_to_native(STUB_HELPER("AnsiCharMarshaler", "ConvertToNative", 3), marshaler, site);
}

static bool char_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    return call_to_managed(STUB_HELPER("AnsiCharMarshaler", "ConvertToManaged", 1), marshaler, site);
}

const Conversion convert_narrow_char = {.to_native = char_to_native, .to_managed = char_to_managed};

static bool date_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    return call_to_native(STUB_HELPER("DateMarshaler", "ConvertToNative", 1), marshaler, site);
}

/* The converter gives ticks, which are all of a DateTime of unspecified kind. */
static bool date_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    return call_to_managed(STUB_HELPER("DateMarshaler", "ConvertToManaged", 1), marshaler, site);
}

const Conversion convert_date = {.to_native = date_to_native, .to_managed = date_to_managed};

static bool currency_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    return call_to_native(CORELIB_METHOD("System", "Decimal", "ToOACurrency", 1), marshaler, site);
}

static bool currency_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    return call_to_managed(CORELIB_METHOD("System", "Decimal", "FromOACurrency", 1), marshaler, site);
}

const Conversion convert_currency = {.to_native = currency_to_native, .to_managed = currency_to_managed};

/* ---- Structures ---- */

typedef bool Direction(const Marshaler *marshaler, MarshalSite site);

static bool convert_each_field(const Marshaler *layout, MarshalSite *site, Direction *convert)
{
    for (const MarshaledField *field = layout->fields; field < layout->fields + layout->count; field++) {
        void *managed = (uint8_t *)site->managed + field->managed_offset;
        if (!convert(field->marshaler, part_at(site, managed, site->native + field->native_offset)))
            return false;
    }
    return true;
}

static bool fields_to_native(const Marshaler *layout, MarshalSite *site)
{
    memset(site->native, 0, layout->size);
    return convert_each_field(layout, site, marshal_to_native);
}

static bool fields_to_managed(const Marshaler *layout, MarshalSite *site)
{
    return convert_each_field(layout, site, marshal_to_managed);
}

static void fields_release(const Marshaler *layout, MarshalSite *site)
{
    for (const MarshaledField *field = layout->fields; field < layout->fields + layout->count; field++)
        marshal_release(field->marshaler, native_part(site->native + field->native_offset));
}

const Conversion convert_fields = {
    .to_native = fields_to_native, .to_managed = fields_to_managed, .release = fields_release};

static bool fill_instance(const Marshaler *marshaler, MarshalSite *site, uint8_t *native)
{
    if (!site->in_place) {
        if (type_is_abstract(marshaler->type))
            return throw_new("System", "MemberAccessException", "Cannot create an abstract class.");
        Object *object = type_initialize(marshaler->type) ? object_new(marshaler->type) : NULL;
        if (!object)
            return false;
        site_set_object(site, object);
    }
    return site->room_only ||
           marshal_to_managed(marshaler->element, part_at(site, object_data(site_object(site)), native));
}

static bool inline_class_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    Object *object = site_object(site);
    return !object || marshal_to_native(marshaler->element, part_at(site, object_data(object), site->native));
}

static bool inline_class_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    return fill_instance(marshaler, site, site->native);
}

static void inline_release(const Marshaler *marshaler, MarshalSite *site)
{
    for (uint32_t i = 0; i < marshaler->count; i++)
        marshal_release(marshaler->element, native_part(site->native + i * marshaler->element->size));
}

const Conversion convert_inline_class = {
    .to_native = inline_class_to_native, .to_managed = inline_class_to_managed, .release = inline_release};

/* An instance of a derived class is converted whole, as native code may expect. */
static const Marshaler *layout_of_instance(const Marshaler *marshaler, Type *exact)
{
    Error err;
    if (exact == marshaler->type || !type_has_native_layout(exact))
        return marshaler->element;
    const Marshaler *layout = marshaler_of_layout(exact, 0, &err);
    if (!layout)
        throw_error(&err);
    return layout;
}

static bool class_pointer_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    if (!site_object(site))
        return site_set_pointer(site, NULL);
    const Marshaler *layout = marshaler->element;
    if (!site->in_place) {
        layout = layout_of_instance(marshaler, object_type(site_object(site)));
        if (!layout || !site_allocate(site, 1, layout->size))
            return false;
        *site->state = (intptr_t)layout;
    }
    return site->room_only ||
           marshal_to_native(layout, part_at(site, object_data(site_object(site)), site_pointer(site)));
}

static bool class_pointer_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    if (!site_pointer(site))
        return site_set_object(site, NULL);
    if (site->in_place)
        return marshal_to_managed((const Marshaler *)*site->state,
                                  part_at(site, object_data(site_object(site)), site_pointer(site)));
    *site->state = 0; /* native code may have put another block in the place of ours */
    return fill_instance(marshaler, site, site_pointer(site));
}

/* The state is the layout that the block was made with, if it is known. */
static void pointer_release(const Marshaler *marshaler, MarshalSite *site)
{
    uint8_t *block = site_pointer(site);
    if (block)
        marshal_release(*site->state ? (const Marshaler *)*site->state : marshaler->element, native_part(block));
    if (!site->in_place)
        free(block);
}

const Conversion convert_class_pointer = {.to_native = class_pointer_to_native,
                                          .to_managed = class_pointer_to_managed,
                                          .release = pointer_release,
                                          .has_contents = true};

/* ---- A Guid or a decimal as LPStruct ---- */

static bool value_pointer_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    void *block = site_allocate(site, 1, marshaler->element->size);
    return block && memcpy(block, site->managed, marshaler->element->size);
}

static bool value_pointer_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    if (site_pointer(site))
        memcpy(site->managed, site_pointer(site), marshaler->element->size);
    else
        memset(site->managed, 0, marshaler->element->size);
    return true;
}

const Conversion convert_value_pointer = {
    .to_native = value_pointer_to_native, .to_managed = value_pointer_to_managed, .release = pointer_release};

/* A result stays its maker's, and the caller does not free it. A callback's lasts until the thread's next one. */
static bool value_result_to_native(UNUSED const Marshaler *marshaler, MarshalSite *site)
{
    static _Thread_local uint64_t result[2];
    return site_set_pointer(site, memcpy(result, site->managed, sizeof result));
}

const Conversion convert_value_result = {.to_native = value_result_to_native, .to_managed = value_pointer_to_managed};

/* ---- Arrays ---- */

static Array *site_array(const MarshalSite *site)
{
    return (Array *)site_object(site);
}

static bool holds_utf8(const Marshaler *array)
{
    return array->element->conversion == &convert_narrow_char;
}

static bool convert_elements(const Marshaler *element, MarshalSite *site, uint8_t *native, size_t count,
                             Direction *convert)
{
    for (size_t i = 0; i < count; i++) {
        void *managed = (uint8_t *)array_data(site_array(site)) + i * element->type->value_size;
        if (!convert(element, part_at(site, managed, native + i * element->size)))
            return false;
    }
    return true;
}

static bool elements_to_native(const Marshaler *array, MarshalSite *site, uint8_t *native, size_t count)
{
    if (!marshaler_is_blittable(array->element))
        return convert_elements(array->element, site, native, count, marshal_to_native);
    memcpy(native, array_data(site_array(site)), count * array->element->size);
    return true;
}

static bool elements_to_managed(const Marshaler *array, MarshalSite *site, uint8_t *native, size_t count)
{
    if (holds_utf8(array))
        chars_from_utf8(array_data(site_array(site)), native, count);
    else if (marshaler_is_blittable(array->element))
        memcpy(array_data(site_array(site)), native, count * array->element->size);
    else
        return convert_elements(array->element, site, native, count, marshal_to_managed);
    return true;
}

static bool make_array(const Marshaler *marshaler, MarshalSite *site, intptr_t length)
{
    if (length < 0 || length > INT32_MAX)
        return throw_new("System", "OverflowException", NULL);
    if (marshaler->type->element_type != ELEMENT_TYPE_SZARRAY)
        return throw_kind(ERR_MARSHAL_DIRECTIVE, "A native array can only become an array of one dimension.");
    Array *array = array_new(marshaler->element->type, (size_t)length);
    return array && site_set_object(site, array);
}

static bool array_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    if (!site_array(site))
        return site_set_pointer(site, NULL);
    size_t length = site_array(site)->length;
    /* A callback's buffer has only a byte for each char. */
    size_t item_bytes = holds_utf8(marshaler) && !site->in_place ? MAX_UTF8_BYTES : marshaler->element->size;
    if (!site->in_place && !site_allocate(site, length, item_bytes))
        return false;
    *site->state = (intptr_t)length;
    if (site->room_only)
        return true;
    if (!holds_utf8(marshaler))
        return elements_to_native(marshaler, site, site_pointer(site), length);
    chars_to_utf8(array_data(site_array(site)), length, site_pointer(site), length * item_bytes);
    return true;
}

static bool array_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    if (!site_pointer(site))
        return site_set_object(site, NULL);
    if (!site->in_place && !make_array(marshaler, site, *site->state))
        return false;
    return site->room_only || elements_to_managed(marshaler, site, site_pointer(site), site_array(site)->length);
}

static void array_release(const Marshaler *marshaler, MarshalSite *site)
{
    uint8_t *block = site_pointer(site);
    for (intptr_t i = 0; block && marshaler->element->needs_release && i < *site->state; i++)
        marshal_release(marshaler->element, native_part(block + i * marshaler->element->size));
    if (!site->in_place)
        free(block);
}

const Conversion convert_array = {
    .to_native = array_to_native, .to_managed = array_to_managed, .release = array_release, .has_contents = true};

static bool fixed_array_to_native(const Marshaler *marshaler, MarshalSite *site)
{
    if (!site_array(site))
        return true;
    if (site_array(site)->length < marshaler->count)
        return throw_kind(ERR_ARGUMENT, "Type could not be marshaled because the length of an embedded array instance "
                                        "does not match the declared length in the layout.");
    if (!holds_utf8(marshaler))
        return elements_to_native(marshaler, site, site->native, marshaler->count);
    return chars_to_utf8(array_data(site_array(site)), marshaler->count, site->native, marshaler->count) ||
           throw_new(contract->long_text_error.name_space, contract->long_text_error.name,
                     "The UTF-8 of an embedded char array is longer than its SizeConst.");
}

static bool fixed_array_to_managed(const Marshaler *marshaler, MarshalSite *site)
{
    return make_array(marshaler, site, marshaler->count) &&
           elements_to_managed(marshaler, site, site->native, marshaler->count);
}

const Conversion convert_fixed_array = {
    .to_native = fixed_array_to_native, .to_managed = fixed_array_to_managed, .release = inline_release};
