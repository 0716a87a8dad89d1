/* vm/corelib/reflection/reflection.c - conversions between the VM's descriptors and reflection's objects. */
#include "vm/corelib/reflection/reflection.h"

#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

#include <locale.h>
#include <wctype.h>

Method *reflected_method(Object *method_info)
{
    Field *handle = CORELIB_FIELD("System", "RuntimeMethodInfoStub", "m_value");
    if (object_type(method_info) != handle->owner)
        handle = CORELIB_FIELD("System.Reflection", "RuntimeMethodInfo", "m_handle");
    if (object_type(method_info) != handle->owner)
        handle = CORELIB_FIELD("System.Reflection", "RuntimeConstructorInfo", "m_handle");
    ASSERT(object_type(method_info) == handle->owner);
    return OBJECT_FIELD(Method *, method_info, handle);
}

Module *reflected_module(Object *runtime_module)
{
    return OBJECT_FIELD(Module *, runtime_module, CORELIB_FIELD("System.Reflection", "RuntimeModule", "m_pData"));
}

const TypeList *type_list_of_handles(const uintptr_t *handles, int32_t count)
{
    if (count <= 0)
        return NULL;
    Type **types = checked_calloc((size_t)count, sizeof(Type *));
    for (int32_t i = 0; i < count; i++)
        types[i] = handles[i] ? type_from_handle(handles[i]) : known_type(KNOWN_OBJECT);
    const TypeList *list = type_list(types, (uint32_t)count);
    free(types);
    return list;
}

Module *type_home_module(const Type *type)
{
    while (type->element || type->element_type == ELEMENT_TYPE_FNPTR)
        type = type->element ? type->element : type->function->result;
    return type->module;
}

bool return_type(ObjectOnStack result, Type *type, Error *err)
{
    Object *object = type ? type_object(type, err) : NULL;
    if (!object)
        return throw_error(err);
    *result.slot = object;
    return true;
}

bool return_types(ObjectOnStack result, Type *const *types, uint32_t count, KnownType element)
{
    Object *array = (Object *)array_new(known_type(element), count);
    if (!array)
        return false;
    ROOT(array);
    for (uint32_t i = 0; i < count; i++) {
        Error err;
        Object *object = type_object(types[i], &err);
        if (!object)
            return throw_error(&err);
        gc_store(&array_objects(array)[i], object);
    }
    *result.slot = array;
    return true;
}

bool return_text(StringOnStack result, Text *text)
{
    *result.slot = string_from_utf8(text_string(text));
    text_free(text);
    return *result.slot != NULL;
}

bool return_method(ObjectOnStack result, Method *method)
{
    Field *handle = CORELIB_FIELD("System", "RuntimeMethodInfoStub", "m_value");
    Object *stub = object_new(handle->owner);
    if (!stub)
        return false;
    OBJECT_FIELD(Method *, stub, handle) = method;
    *result.slot = stub;
    return true;
}

static Object *box_pointer(Type *type, uintptr_t pointer)
{
    Error err;
    Object *runtime_type = type_object(type, &err);
    if (!runtime_type) {
        throw_error(&err);
        return NULL;
    }
    uintptr_t box = 0;
    call_words(CORELIB_METHOD("System.Reflection", "Pointer", "Box", 2), &box,
               (uintptr_t[]){pointer, (uintptr_t)runtime_type});
    return exception_is_pending() ? NULL : (Object *)box;
}

bool return_value(ObjectOnStack result, Type *type, const void *address)
{
    if (type->element_type == ELEMENT_TYPE_PTR)
        *result.slot = box_pointer(type, *(const uintptr_t *)address);
    else if (type->element_type == ELEMENT_TYPE_FNPTR)
        *result.slot = object_box(type_primitive(ELEMENT_TYPE_I), address);
    else if (type_is_value_type(type))
        *result.slot = object_box(type, address);
    else
        *result.slot = *(Object *const *)address;
    return !exception_is_pending();
}

bool initialize_for_instance(Type *type)
{
    for (; type; type = type->parent)
        if (!(type_attributes(type) & TYPE_ATTR_BEFORE_FIELD_INIT) && !type_initialize(type))
            return false;
    return true;
}

String *string_from_bytes(Bytes utf8)
{
    String *string = string_new(utf16_from_utf8(NULL, (const char *)utf8.data, utf8.size));
    if (string)
        utf16_from_utf8(string->chars, (const char *)utf8.data, utf8.size);
    return string;
}

static wint_t fold_case(uint16_t unit)
{
    if (unit < 0x80)
        return towlower(unit);
    /* The process's own locale is C, which knows only ASCII. */
    locale_t unicode = CACHED(locale_t, newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0));
    return unicode ? towlower_l(unit, unicode) : unit;
}

bool names_equal_ignoring_case(const char *a, const char *b)
{
    enum { MAX_NAME_BYTES = 1024 };
    uint16_t a_units[MAX_NAME_BYTES], b_units[MAX_NAME_BYTES];
    if (strlen(a) > MAX_NAME_BYTES || strlen(b) > MAX_NAME_BYTES)
        return string_equals(a, b);
    size_t count = utf16_from_utf8(a_units, a, strlen(a));
    if (count != utf16_from_utf8(b_units, b, strlen(b)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (fold_case(a_units[i]) != fold_case(b_units[i]))
            return false;
    return true;
}

void store_boxed(Type *type, void *address, Object *value)
{
    if (type->storage == STORAGE_REF) {
        gc_store(address, value);
    } else if (!value) {
        /* Word by word where there are references, which another thread must not see torn. */
        size_t cleared = 0;
        for (; type->value_map && cleared + POINTER_SIZE <= type->value_size; cleared += POINTER_SIZE)
            *(volatile uintptr_t *)((uint8_t *)address + cleared) = 0;
        memset((uint8_t *)address + cleared, 0, type->value_size - cleared);
    } else if (type_is_nullable(type) && object_type(value) != type) {
        value_copy(type->args->items[0], (uint8_t *)address + type->nullable_value_offset, object_data(value));
        *(bool *)address = true;
    } else {
        value_copy(type, address, object_data(value));
    }
}
