/* vm/interop/marshaler_choice.c - the rules that pair a managed type and a MarshalAs attribute with a conversion. */
#include "vm/base/reader.h"
#include "vm/base/zone.h"
#include "vm/interop/marshaler.h"
#include "vm/types/construct.h"
#include "vm/types/names.h"

static Bytes read_counted(Reader *blob)
{
    uint32_t size = read_compressed(blob);
    const uint8_t *data = read_bytes(blob, size);
    return blob->overrun ? (Bytes){0} : (Bytes){data, size};
}

/* The trailing parts of a descriptor may be left out. */
static bool read_optional(Reader *blob, uint32_t *value)
{
    if (!reader_left(blob))
        return false;
    *value = read_compressed(blob);
    return true;
}

MarshalSpec marshal_spec_read(Module *module, Token owner, MarshalPlace place, bool wide)
{
    MarshalSpec spec = {NATIVE_DEFAULT,      NATIVE_DEFAULT, .module = module,
                        .neighbour = module, .place = place, .wide = wide};
    Token row = owner ? metadata_find(module->image, owner, LIST_FIELD_MARSHAL) : 0;
    if (!row)
        return spec;

    Reader blob = reader_of(metadata_blob(module->image, row, FIELD_MARSHAL_NATIVE_TYPE));
    uint32_t element = NATIVE_DEFAULT, flags;
    spec.native = read_u8(&blob);
    if (spec.native == NATIVE_FIXED_STRING || spec.native == NATIVE_FIXED_ARRAY) {
        spec.has_size_const = read_optional(&blob, &spec.size_const);
        read_optional(&blob, &element);
    } else if (spec.native == NATIVE_ARRAY) {
        read_optional(&blob, &element);
        spec.has_size_param = read_optional(&blob, &spec.size_param);
        spec.has_size_const = read_optional(&blob, &spec.size_const);
        if (read_optional(&blob, &flags))
            spec.has_size_param = flags & 1;
    } else if (spec.native == NATIVE_CUSTOM) {
        read_counted(&blob); /* a GUID and a native type's name, which nothing uses */
        read_counted(&blob);
        spec.custom_type = read_counted(&blob);
        spec.custom_cookie = read_counted(&blob);
    }
    spec.element = element ? element : NATIVE_DEFAULT;
    return spec;
}

static const Marshaler *refuse(Error *err, const char *reason)
{
    error_set(err, ERR_MARSHAL_DIRECTIVE, "%s", reason);
    return NULL;
}

static const Marshaler *mismatch(Error *err, const Type *type, const MarshalSpec *spec)
{
    Text name = {0};
    type_format_name(&name, type, NAME_NAMESPACE);
    if (spec->native == NATIVE_DEFAULT)
        error_set(err, ERR_MARSHAL_DIRECTIVE, "%s has no native form here.", text_string(&name));
    else
        error_set(err, ERR_MARSHAL_DIRECTIVE,
                  "Invalid managed/unmanaged type combination (%s cannot be paired with UnmanagedType %d here).",
                  text_string(&name), spec->native);
    text_free(&name);
    return NULL;
}

static Marshaler *scalar(const MarshalSpec *spec, const Conversion *conversion, Type *type, uint32_t size)
{
    Marshaler *marshaler = NEW_BESIDE(spec->neighbour, Marshaler);
    *marshaler = (Marshaler){conversion, type, size, size, .needs_release = conversion->release != NULL};
    return marshaler;
}

static Marshaler *pointer(const MarshalSpec *spec, const Conversion *conversion, Type *type, bool wide)
{
    Marshaler *marshaler = scalar(spec, conversion, type, POINTER_SIZE);
    marshaler->wide = wide;
    return marshaler;
}

static const Marshaler *pointer_to(const MarshalSpec *spec, const Conversion *conversion, Type *type,
                                   const Marshaler *element)
{
    if (!element)
        return NULL;
    Marshaler *marshaler = pointer(spec, conversion, type, false);
    marshaler->element = element;
    marshaler->needs_cleanups = element->needs_cleanups;
    return marshaler;
}

static const Marshaler *inline_run(const MarshalSpec *spec, const Conversion *conversion, Type *type,
                                   const Marshaler *element, uint32_t count, Error *err)
{
    if (!element)
        return NULL;
    if (count == 0 || (uint64_t)count * element->size > INT32_MAX)
        return refuse(err, "SizeConst is zero or too large.");
    Marshaler *marshaler = scalar(spec, conversion, type, count * element->size);
    marshaler->alignment = element->alignment;
    marshaler->wide = element->size == sizeof(uint16_t);
    marshaler->needs_release = element->needs_release;
    marshaler->needs_cleanups = element->needs_cleanups;
    marshaler->element = element;
    marshaler->count = count;
    return marshaler;
}

static bool is_corelib_type(const Type *type, const char *name_space, const char *name)
{
    return type->module == corelib && string_equals(type_name(type), name) &&
           string_equals(type_namespace(type), name_space);
}

static bool derives_from(const Type *type, const char *interop_class)
{
    while (type && !is_corelib_type(type, INTEROP_NAMESPACE, interop_class))
        type = type->parent;
    return type != NULL;
}

static bool spec_is(const MarshalSpec *spec, NativeType native)
{
    return spec->native == NATIVE_DEFAULT || spec->native == native;
}

/* An attribute on a number may change its sign, and nothing else. */
static bool number_accepts(const Type *type, NativeType native)
{
    switch (native) {
    case NATIVE_DEFAULT: return true;
    case NATIVE_I1:
    case NATIVE_U1: return type->value_size == 1;
    case NATIVE_I2:
    case NATIVE_U2: return type->value_size == 2;
    case NATIVE_I4:
    case NATIVE_U4:
    case NATIVE_ERROR: return type->underlying == ELEMENT_TYPE_I4 || type->underlying == ELEMENT_TYPE_U4;
    case NATIVE_I8:
    case NATIVE_U8: return type->underlying == ELEMENT_TYPE_I8 || type->underlying == ELEMENT_TYPE_U8;
    case NATIVE_R4: return type->storage == STORAGE_F32;
    case NATIVE_R8: return type->storage == STORAGE_F64;
    case NATIVE_INT:
    case NATIVE_UINT: return type->underlying == ELEMENT_TYPE_I || type->underlying == ELEMENT_TYPE_U;
    case NATIVE_FUNCTION: return type->element_type == ELEMENT_TYPE_FNPTR;
    default: return false;
    }
}

static const Marshaler *choose_primitive(Type *type, const MarshalSpec *spec, Error *err)
{
    bool byte = spec->native == NATIVE_I1 || spec->native == NATIVE_U1;
    if (type->element_type == ELEMENT_TYPE_BOOLEAN) {
        if (byte || spec_is(spec, NATIVE_BOOL))
            return scalar(spec, &convert_bool, type, byte ? 1 : 4);
        return mismatch(err, type, spec);
    }
    if (type->element_type == ELEMENT_TYPE_CHAR && (byte || (spec->native == NATIVE_DEFAULT && !spec->wide)))
        return scalar(spec, &convert_narrow_char, type, 1);
    return number_accepts(type, spec->native) ? scalar(spec, &convert_copy, type, type->value_size)
                                              : mismatch(err, type, spec);
}

static const Marshaler *choose_text(const Conversion *conversion, Type *type, const MarshalSpec *spec, Error *err)
{
    switch (spec->native) {
    case NATIVE_DEFAULT: return pointer(spec, conversion, type, spec->wide);
    case NATIVE_LPSTR:
    case NATIVE_LPUTF8STR: return pointer(spec, conversion, type, false);
    case NATIVE_LPWSTR:
    case NATIVE_LPTSTR: return pointer(spec, conversion, type, true);
    default: return mismatch(err, type, spec);
    }
}

static const Marshaler *choose_string(Type *type, const MarshalSpec *spec, Error *err)
{
    if (spec->place == PLACE_ELEMENT &&
        (spec->native == NATIVE_LPUTF8STR || spec->native == NATIVE_TBSTR || spec->native == NATIVE_ANSI_BSTR))
        return mismatch(err, type, spec);
    if (spec->native == NATIVE_BSTR || spec->native == NATIVE_TBSTR || spec->native == NATIVE_ANSI_BSTR)
        return pointer(spec, &convert_bstr, type, spec->native != NATIVE_ANSI_BSTR);
    if (spec->native == NATIVE_FIXED_STRING && spec->place == PLACE_FIELD) {
        Type *unit = type_primitive(spec->wide ? ELEMENT_TYPE_U2 : ELEMENT_TYPE_U1);
        return inline_run(spec, &convert_fixed_string, type, scalar(spec, &convert_copy, unit, spec->wide ? 2 : 1),
                          spec->size_const, err);
    }
    return choose_text(&convert_string, type, spec, err);
}

/* dotnet ignores an ArraySubType that does not fit a value type, but for these two. */
static bool ignores_wrong_subtype(const Type *element)
{
    return type_is_value_type(element) && !is_corelib_type(element, "System", "Decimal") &&
           !is_corelib_type(element, "System", "DateTime");
}

static const Marshaler *choose_array(Type *type, const MarshalSpec *spec, Error *err)
{
    bool fixed = spec->place == PLACE_FIELD && spec->native == NATIVE_FIXED_ARRAY;
    if (!fixed && !(spec->place == PLACE_PARAMETER && spec_is(spec, NATIVE_ARRAY)))
        return spec->place == PLACE_FIELD ? refuse(err, "Array fields must be paired with ByValArray.")
                                          : mismatch(err, type, spec);

    MarshalSpec element_spec = {
        spec->element,          NATIVE_DEFAULT,     .module = spec->module, .neighbour = spec->neighbour,
        .place = PLACE_ELEMENT, .wide = spec->wide, .depth = spec->depth};
    const Marshaler *element = marshaler_choose(type->element, &element_spec, err);
    if (!element && err->kind == ERR_MARSHAL_DIRECTIVE && ignores_wrong_subtype(type->element)) {
        element_spec.native = NATIVE_DEFAULT;
        element = marshaler_choose(type->element, &element_spec, err);
    }
    return fixed ? inline_run(spec, &convert_fixed_array, type, element, spec->size_const, err)
                 : pointer_to(spec, &convert_array, type, element);
}

/* For the structs that stand for a pointer when they are parameters; otherwise NULL. */
static const Conversion *conversion_to_pointer(const Type *type)
{
    if (is_corelib_type(type, INTEROP_NAMESPACE, "HandleRef"))
        return &convert_handle_ref;
    if (is_corelib_type(type, INTEROP_NAMESPACE, "ArrayWithOffset"))
        return &convert_array_with_offset;
    if (is_corelib_type(type, "System", "RuntimeTypeHandle") ||
        is_corelib_type(type, "System", "RuntimeMethodHandle") || is_corelib_type(type, "System", "RuntimeFieldHandle"))
        return &convert_runtime_handle;
    return NULL;
}

static const Marshaler *choose_struct(Type *type, const MarshalSpec *spec, Error *err)
{
    bool parameter = spec->place == PLACE_PARAMETER;
    bool is_decimal = is_corelib_type(type, "System", "Decimal");
    if (is_decimal && spec->native == NATIVE_CURRENCY && spec->place != PLACE_ELEMENT && !spec->is_result)
        return scalar(spec, &convert_currency, type, sizeof(int64_t));
    if (parameter && spec->native == NATIVE_LPSTRUCT && (is_decimal || is_corelib_type(type, "System", "Guid")))
        return pointer_to(spec, spec->is_result ? &convert_value_result : &convert_value_pointer, type,
                          marshaler_of_layout(type, spec->depth, err));
    if (!spec_is(spec, NATIVE_STRUCT))
        return mismatch(err, type, spec);

    if (is_corelib_type(type, "System", "DateTime"))
        return scalar(spec, &convert_date, type, sizeof(double));
    const Conversion *to_pointer = parameter ? conversion_to_pointer(type) : NULL;
    if (to_pointer)
        return spec->native == NATIVE_DEFAULT ? pointer(spec, to_pointer, type, false) : mismatch(err, type, spec);
    if (!type_has_native_layout(type))
        return refuse(err, "Structures marked with [StructLayout(LayoutKind.Auto)] cannot be marshaled.");

    const Marshaler *layout = marshaler_of_layout(type, spec->depth, err);
    bool blittable = layout && marshaler_is_blittable(layout);
    if (type->args && spec->place != PLACE_FIELD && !blittable && (layout || err->kind == ERR_TYPE_LOAD))
        return refuse(err, "Non-blittable generic types cannot be marshaled.");
    return layout;
}

static const Marshaler *choose_class(Type *type, const MarshalSpec *spec, Error *err)
{
    bool parameter = spec->place == PLACE_PARAMETER;
    if (spec->place == PLACE_ELEMENT)
        return mismatch(err, type, spec);
    if (type->args)
        return refuse(err, "Non-blittable generic types cannot be marshaled.");
    if (!type_lay_out(type, err))
        return NULL;

    if (parameter && is_corelib_type(type, "System.Text", "StringBuilder"))
        return choose_text(&convert_string_builder, type, spec, err);
    if (parameter && spec->native == NATIVE_AS_ANY && type->element_type == ELEMENT_TYPE_OBJECT) {
        Marshaler *any = pointer(spec, &convert_any, type, spec->wide);
        any->needs_cleanups = true;
        return any;
    }
    if (spec_is(spec, NATIVE_FUNCTION) &&
        (type_is_delegate(type) || type == known_type(KNOWN_DELEGATE) || type == known_type(KNOWN_MULTICAST_DELEGATE)))
        return pointer(spec, &convert_delegate, type, false);
    if (spec->native == NATIVE_DEFAULT && derives_from(type, "SafeHandle")) {
        Marshaler *handle = pointer(spec, &convert_safe_handle, type, false);
        handle->needs_cleanups = true;
        return handle;
    }
    if (spec->native == NATIVE_DEFAULT && derives_from(type, "CriticalHandle"))
        return pointer(spec, &convert_critical_handle, type, false);

    if (!type_has_native_layout(type) || !spec_is(spec, parameter ? NATIVE_LPSTRUCT : NATIVE_STRUCT))
        return mismatch(err, type, spec);
    const Marshaler *layout = marshaler_of_layout(type, spec->depth, err);
    return parameter ? pointer_to(spec, &convert_class_pointer, type, layout)
                     : inline_run(spec, &convert_inline_class, type, layout, 1, err);
}

const Marshaler *marshaler_choose(Type *type, const MarshalSpec *spec, Error *err)
{
    if (!type_load_value(type, err))
        return NULL;
    if (spec->native == NATIVE_CUSTOM) {
        if (spec->place != PLACE_PARAMETER || type->storage != STORAGE_REF)
            return refuse(err, "Custom marshalers are only allowed on parameters that are classes, strings or arrays.");
        Marshaler *marshaler = pointer(spec, &convert_custom, type, false);
        marshaler->custom = custom_marshaler_new(type, spec);
        return marshaler;
    }
    if (type->storage == STORAGE_VOID || type->storage == STORAGE_BYREF || type_is_open(type))
        return mismatch(err, type, spec);
    if (type->storage == STORAGE_STRUCT)
        return choose_struct(type, spec, err);
    if (type->storage != STORAGE_REF)
        return choose_primitive(type, spec, err);
    if (type->element_type == ELEMENT_TYPE_STRING)
        return choose_string(type, spec, err);
    return type_is_array(type) ? choose_array(type, spec, err) : choose_class(type, spec, err);
}
