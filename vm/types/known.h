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

/* Each evaluates its look-up once. */
#define CORELIB_TYPE(name_space, name) CACHED(Type *, corelib_type(name_space, name))
#define CORELIB_FIELD(name_space, type, name) CACHED(Field *, corelib_field(corelib_type(name_space, type), name))
#define CORELIB_METHOD(name_space, type, name, param_count) \
    CACHED(Method *, corelib_method(corelib_type(name_space, type), name, param_count))
