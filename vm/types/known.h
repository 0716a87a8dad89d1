/* vm/types/known.h - the types, fields and methods of CoreLib that the VM knows by name. */
#pragma once

#include "vm/base/cached.h"
#include "vm/types/type.h"

/* clang-format off */
#define KNOWN_TYPES(X) \
    X(OBJECT,                "System", "Object") \
    X(STRING,                "System", "String") \
    X(VALUE_TYPE,            "System", "ValueType") \
    X(ENUM,                  "System", "Enum") \
    X(ARRAY,                 "System", "Array") \
    X(NULLABLE,              "System", "Nullable`1") \
    X(DELEGATE,              "System", "Delegate") \
    X(MULTICAST_DELEGATE,    "System", "MulticastDelegate") \
    X(EXCEPTION,             "System", "Exception") \
    X(TYPE,                  "System", "Type") \
    X(RUNTIME_TYPE,          "System", "RuntimeType") \
    X(RUNTIME_TYPE_HANDLE,   "System", "RuntimeTypeHandle") \
    X(RUNTIME_METHOD_HANDLE, "System", "RuntimeMethodHandle") \
    X(RUNTIME_FIELD_HANDLE,  "System", "RuntimeFieldHandle") \
    X(TYPED_REFERENCE,       "System", "TypedReference") \
    X(SPAN,                  "System", "Span`1") \
    X(READ_ONLY_SPAN,        "System", "ReadOnlySpan`1") \
    X(SZ_ARRAY_HELPER,       "System", "SZArrayHelper") \
    X(MONITOR,               "System.Threading", "Monitor") \
    X(THREAD,                "System.Threading", "Thread")
/* clang-format on */

#define AS_KNOWN_TYPE(name, name_space, class_name) KNOWN_##name,
typedef enum { KNOWN_TYPES(AS_KNOWN_TYPE) KNOWN_TYPE_COUNT } KnownType;
#undef AS_KNOWN_TYPE

/* Found on first use, and then TYPE_NAMED. */
Type *known_type(KnownType which);

/* For the VM's own use of CoreLib: a missing type, field or method is fatal, and names what is missing. A nested
 * type is written "Outer+Inner". The type comes back prepared. */
Type *corelib_type(const char *name_space, const char *name);
Field *corelib_field(Type *owner, const char *name);
Method *corelib_method(Type *owner, const char *name, uint32_t param_count);

Type *corelib_find_type(const char *name_space, const char *name); /* only TYPE_NAMED; NULL if it is missing */

/* A type, field or method that the VM names. The linker gathers them, for the survey of a class library. */
typedef struct {
    const char *name_space, *type, *name; /* `name` is NULL for a type */
    int8_t param_count;
    uint8_t first_version; /* of .NET that has it; 0 for all */
} CorelibName;

enum { CORELIB_NOT_A_METHOD = -1 };

/* A file that names what older versions lack defines this before its first #include. */
#ifndef CORELIB_FIRST_VERSION
#define CORELIB_FIRST_VERSION 0
#endif

/* Evaluates `lookup` once, and notes the name for the survey, as far as that is spelt out. */
#define CORELIB_NAMED(c_type, lookup, name_space, type, name, param_count)                           \
    __extension__({                                                                                  \
        __attribute__((used, section("clivm_corelib_names"),                                         \
                       aligned(POINTER_SIZE))) static const CorelibName name_ = {                    \
            IF_CONSTANT(name_space), IF_CONSTANT(type), IF_CONSTANT(name), IF_CONSTANT(param_count), \
            CORELIB_FIRST_VERSION};                                                                  \
        CACHED(c_type, lookup);                                                                      \
    })
#define IF_CONSTANT(value) (__builtin_constant_p(value) ? (value) : 0)

#define CORELIB_TYPE(name_space, name) \
    CORELIB_NAMED(Type *, corelib_type(name_space, name), name_space, name, NULL, CORELIB_NOT_A_METHOD)
#define CORELIB_FIELD(name_space, type, name)                                                           \
    CORELIB_NAMED(Field *, corelib_field(corelib_type(name_space, type), name), name_space, type, name, \
                  CORELIB_NOT_A_METHOD)
#define CORELIB_METHOD(name_space, type, name, param_count)                                                            \
    CORELIB_NAMED(Method *, corelib_method(corelib_type(name_space, type), name, param_count), name_space, type, name, \
                  param_count)
