/* vm/types/known.c - the primitives, and the other parts of CoreLib that the VM knows by name. */
#include "vm/types/known.h"
#include "vm/base/keep.h"
#include "vm/types/construct.h"
#include "vm/types/internal.h"

/* clang-format off */
static const struct Primitive {
    char name[15];
    uint8_t storage, size_bytes;
} primitives[] = {
    [ELEMENT_TYPE_VOID]       = {"Void",           STORAGE_VOID,    1},
    [ELEMENT_TYPE_BOOLEAN]    = {"Boolean",        STORAGE_U8,      1},
    [ELEMENT_TYPE_CHAR]       = {"Char",           STORAGE_U16,     2},
    [ELEMENT_TYPE_I1]         = {"SByte",          STORAGE_I8,      1},
    [ELEMENT_TYPE_U1]         = {"Byte",           STORAGE_U8,      1},
    [ELEMENT_TYPE_I2]         = {"Int16",          STORAGE_I16,     2},
    [ELEMENT_TYPE_U2]         = {"UInt16",         STORAGE_U16,     2},
    [ELEMENT_TYPE_I4]         = {"Int32",          STORAGE_I32,     4},
    [ELEMENT_TYPE_U4]         = {"UInt32",         STORAGE_I32,     4},
    [ELEMENT_TYPE_I8]         = {"Int64",          STORAGE_I64,     8},
    [ELEMENT_TYPE_U8]         = {"UInt64",         STORAGE_I64,     8},
    [ELEMENT_TYPE_R4]         = {"Single",         STORAGE_F32,     4},
    [ELEMENT_TYPE_R8]         = {"Double",         STORAGE_F64,     8},
    [ELEMENT_TYPE_STRING]     = {"String",         STORAGE_REF,     POINTER_SIZE},
    [ELEMENT_TYPE_TYPEDBYREF] = {"TypedReference", STORAGE_STRUCT,  0},
    [ELEMENT_TYPE_I]          = {"IntPtr",         STORAGE_POINTER, POINTER_SIZE},
    [ELEMENT_TYPE_U]          = {"UIntPtr",        STORAGE_POINTER, POINTER_SIZE},
    [ELEMENT_TYPE_OBJECT]     = {"Object",         STORAGE_REF,     POINTER_SIZE},
};
/* clang-format on */

ElementType primitive_named(const char *name)
{
    for (uint32_t i = ELEMENT_TYPE_VOID; i < COUNT_OF(primitives); i++) {
        if (primitives[i].name[0] == name[0] && string_equals(primitives[i].name, name))
            return i;
    }
    return ELEMENT_TYPE_END;
}

void primitive_set_storage(Type *type, ElementType element_type)
{
    const struct Primitive *primitive = &primitives[element_type];
    type_set_storage(type, primitive->storage, primitive->size_bytes);
    if (primitive->storage != STORAGE_REF && primitive->storage != STORAGE_STRUCT)
        type->underlying = element_type;
}

Type *corelib_find_type(const char *name_space, const char *name)
{
    char outer[128];
    size_t length = strcspn(name, "+");
    Token token = 0;
    for (const char *part = name; length < sizeof(outer); part += length + 1, length = strcspn(part, "+")) {
        memcpy(outer, part, length);
        outer[length] = '\0';
        token = part == name ? metadata_find_type(corelib->image, name_space, outer)
                             : metadata_find_nested_type(corelib->image, token, "", outer);
        if (!part[length])
            break;
    }
    Error err;
    return token ? type_name_token(corelib, token, NULL, &err) : NULL;
}

static Type *name_in_corelib(const char *name_space, const char *name)
{
    Type *type = corelib_find_type(name_space, name);
    if (!type)
        fatal("the class library has no type %s.%s", name_space, name);
    return type;
}

static Type *name_once(_Atomic(Type *) *cache, const char *name_space, const char *name)
{
    Type *type = atomic_load_explicit(cache, memory_order_acquire);
    if (UNLIKELY(!type))
        atomic_store_explicit(cache, type = name_in_corelib(name_space, name), memory_order_release);
    return type;
}

Type *type_primitive(ElementType element_type)
{
    static KEPT _Atomic(Type *) types[COUNT_OF(primitives)];
    if (element_type >= COUNT_OF(primitives) || !primitives[element_type].name[0])
        return NULL;
    return name_once(&types[element_type], "System", primitives[element_type].name);
}

Type *known_type(KnownType which)
{
#define AS_NAME(name, name_space, class_name) {name_space, class_name},
    static const TypeName names[] = {KNOWN_TYPES(AS_NAME)};
#undef AS_NAME
    static KEPT _Atomic(Type *) types[KNOWN_TYPE_COUNT];
    return name_once(&types[which], names[which].name_space, names[which].name);
}

Type *corelib_type(const char *name_space, const char *name)
{
    Error err;
    Type *type = name_in_corelib(name_space, name);
    if (!type_prepare(type, &err))
        fatal("the class library's type %s.%s does not load: %s", name_space, name, err.message);
    return type;
}

Field *corelib_field(Type *owner, const char *name)
{
    Error err;
    Field *field = field_find(owner, name, &err);
    if (!field)
        fatal("the class library has no field %s.%s: %s", type_name(owner), name, err.message);
    return field;
}

Method *corelib_method(Type *owner, const char *name, uint32_t param_count)
{
    Method *method = method_find(owner, name, param_count);
    if (!method)
        fatal("the class library has no method %s.%s with %u parameters", type_name(owner), name, param_count);
    return method;
}
