/* vm/interop/marshaler.h - how a managed value looks to native code, and the conversions between the two.
 *
 * A marshaler is a permanent tree that mirrors a type. Stubs hold no conversion logic: they hand a marshaler and two
 * addresses to marshal_to_native, marshal_to_managed or marshal_release.
 *
 * Invariant: native memory that is all zeros can be released, so a conversion that fails half-way needs no undoing.
 * Threads: any thread may choose a marshaler. Converting needs managed mode, may collect, and returns false with an
 *   exception pending. */
#pragma once

#include "vm/runtime/object.h"
#include "vm/types/known.h"

#define INTEROP_NAMESPACE "System.Runtime.InteropServices"
#define STUB_HELPER(type, name, param_count) CORELIB_METHOD("System.StubHelpers", type, name, param_count)

/* ---- What metadata asks for ---- */

/* UnmanagedType, II.23.4 */
typedef enum {
    NATIVE_BOOL = 0x02,
    NATIVE_I1 = 0x03,
    NATIVE_U1 = 0x04,
    NATIVE_I2 = 0x05,
    NATIVE_U2 = 0x06,
    NATIVE_I4 = 0x07,
    NATIVE_U4 = 0x08,
    NATIVE_I8 = 0x09,
    NATIVE_U8 = 0x0A,
    NATIVE_R4 = 0x0B,
    NATIVE_R8 = 0x0C,
    NATIVE_CURRENCY = 0x0F,
    NATIVE_BSTR = 0x13,
    NATIVE_LPSTR = 0x14,
    NATIVE_LPWSTR = 0x15,
    NATIVE_LPTSTR = 0x16,
    NATIVE_FIXED_STRING = 0x17,
    NATIVE_STRUCT = 0x1B,
    NATIVE_FIXED_ARRAY = 0x1E,
    NATIVE_INT = 0x1F,
    NATIVE_UINT = 0x20,
    NATIVE_ANSI_BSTR = 0x23,
    NATIVE_TBSTR = 0x24,
    NATIVE_FUNCTION = 0x26,
    NATIVE_AS_ANY = 0x28,
    NATIVE_ARRAY = 0x2A,
    NATIVE_LPSTRUCT = 0x2B,
    NATIVE_CUSTOM = 0x2C,
    NATIVE_ERROR = 0x2D,
    NATIVE_LPUTF8STR = 0x30,
    NATIVE_DEFAULT = 0x50,
} NativeType;

typedef enum { PLACE_PARAMETER, PLACE_FIELD, PLACE_ELEMENT } MarshalPlace;

/* A MarshalAs attribute, with what surrounds it. */
typedef struct {
    NativeType native, element;
    bool has_size_const, has_size_param;
    uint32_t size_const, size_param;
    Bytes custom_type, custom_cookie;
    Module *module;
    const void *neighbour; /* the marshaler is allocated beside it, and is unloaded with it */
    MarshalPlace place;
    bool wide; /* the character set is UTF-16, and not UTF-8 */
    bool is_result;
    uint32_t depth; /* of the structures that contain the value */
} MarshalSpec;

/* The attribute of a Field or a Param; the defaults if `owner` has none or is 0. */
MarshalSpec marshal_spec_read(Module *module, Token owner, MarshalPlace place, bool wide);

/* ---- Marshalers ---- */

typedef struct Marshaler Marshaler;

/* One value in its two forms. */
typedef struct {
    void *managed;     /* a byref to the variable; a root during a conversion */
    uint8_t *native;   /* may be unaligned */
    Object **cleanups; /* the call's CleanupWorkListElement, on the stack; NULL outside a call */
    intptr_t *state;   /* of a parameter, from conversion to release: an array's length or a buffer's size */
    bool room_only;    /* make the array, buffer or instance, but do not fill it */
    bool in_place;     /* fill, or release the contents of, the array, buffer or instance that is there */
} MarshalSite;

typedef bool Convert(const Marshaler *marshaler, MarshalSite *site);

typedef struct {
    Convert *to_native;
    Convert *to_managed; /* NULL if the native form cannot be turned back */
    /* Frees what the native form owns. Also marks a managed value that must stay alive until then. May be NULL. */
    void (*release)(const Marshaler *marshaler, MarshalSite *site);
    /* Before a call, for a result or an `out` parameter. May be NULL. */
    Convert *prepare;
    bool has_contents;  /* passed by value, it can be [Out]: the conversions heed `room_only` and `in_place` */
    bool by_value_only; /* and only to native code */
} Conversion;

typedef struct {
    Field *field;
    const Marshaler *marshaler;
    uint32_t managed_offset, native_offset; /* the managed one counts from a value's or an object's data */
} MarshaledField;

struct Marshaler {
    const Conversion *conversion;
    Type *type;
    uint32_t size, alignment; /* of the native form */
    bool wide;
    bool needs_release, needs_cleanups;
    const Marshaler *element;     /* of an array; the layout of a class; the target of a pointer */
    uint32_t count;               /* of inline elements or characters, or of `fields` */
    const MarshaledField *fields; /* of a layout */
    struct CustomMarshaler *custom;
};

extern const Conversion convert_copy, convert_bool, convert_narrow_char, convert_date, convert_currency, convert_fields,
    convert_inline_class, convert_class_pointer, convert_value_pointer, convert_value_result, convert_array,
    convert_fixed_array;
extern const Conversion convert_string, convert_bstr, convert_fixed_string, convert_string_builder;
extern const Conversion convert_delegate, convert_safe_handle, convert_critical_handle, convert_handle_ref,
    convert_array_with_offset, convert_runtime_handle, convert_custom, convert_any;

static inline bool marshaler_is_blittable(const Marshaler *marshaler)
{
    return marshaler->conversion == &convert_copy;
}

static inline bool marshaler_is_handle(const Marshaler *marshaler)
{
    return marshaler->conversion == &convert_safe_handle || marshaler->conversion == &convert_critical_handle;
}

/* Fails with ERR_MARSHAL_DIRECTIVE and a reason that the caller puts in context, or as loading a type does. */
const Marshaler *marshaler_choose(Type *type, const MarshalSpec *spec, Error *err);

/* Whether the type has sequential or explicit layout. */
bool type_has_native_layout(const Type *type);

/* The fields of such a struct or class, converted from and to its data. A field that cannot be is ERR_TYPE_LOAD. */
const Marshaler *marshaler_of_layout(Type *type, uint32_t depth, Error *err);

/* A blittable type that the calling convention treats as it does the native form. */
Type *marshaler_native_type(const Marshaler *marshaler);

struct CustomMarshaler *custom_marshaler_new(const Type *managed, const MarshalSpec *spec);
/* ICustomMarshaler.CleanUpManagedData: after a callback, and for the old value of a `ref` argument. */
bool custom_marshaler_clean_managed(const Marshaler *marshaler, MarshalSite site);

bool marshal_to_native(const Marshaler *marshaler, MarshalSite site);
bool marshal_to_managed(const Marshaler *marshaler, MarshalSite site);
bool marshal_prepare(const Marshaler *marshaler, MarshalSite site);
void marshal_release(const Marshaler *marshaler, MarshalSite site);

/* ---- For the conversions ---- */

static inline Object *site_object(const MarshalSite *site)
{
    return *(Object **)site->managed;
}

static inline void *site_pointer(const MarshalSite *site)
{
    void *pointer;
    memcpy(&pointer, site->native, sizeof pointer);
    return pointer;
}

/* These two return true, to end a conversion with. */
static inline bool site_set_object(MarshalSite *site, void *object)
{
    gc_store(site->managed, object);
    return true;
}

static inline bool site_set_pointer(MarshalSite *site, const void *pointer)
{
    memcpy(site->native, &pointer, sizeof pointer);
    return true;
}

/* Points the native form at zeroed memory that free() takes; NULL with an exception pending. */
void *site_allocate(MarshalSite *site, size_t count, size_t item_bytes);

/* An array of narrow chars is UTF-8 text, not a character in each byte. Both stop before a character that does not
 * fit in `size_bytes`; the first returns whether it wrote all the chars, other than zeros at the end. */
bool chars_to_utf8(const uint16_t *chars, size_t count, uint8_t *native, size_t size_bytes);
void chars_from_utf8(uint16_t *chars, const uint8_t *native, size_t size_bytes);

/* Stores a new instance in the managed variable, and runs its constructor without parameters, if it has one. */
bool site_construct(MarshalSite *site, Type *type);
