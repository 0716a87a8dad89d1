/* vm/types/type.h - exact types, loaded in stages.
 *
 * Invariant: there is one Type for each type, so types compare by address. Every instantiation is exact.
 * Threads: any thread may load. A stage's fields are complete before `stage` is released. No lock is held while an
 *   assembly is resolved, which may run managed code: so whatever takes an Error may collect. */
#pragma once

#include "gc/gc.h"
#include "loader/ecma.h"
#include "loader/metadata.h"
#include "vm/base/error.h"
#include "vm/base/reader.h"
#include "vm/base/text.h"

typedef struct Type Type;
typedef struct Method Method;
typedef struct Field Field;
typedef struct Module Module;
typedef struct Signature Signature;

/* Interned, so lists compare by address. The empty list is NULL. */
typedef struct {
    uint32_t count;
    Type *items[];
} TypeList;

/* What !n and !!n mean. */
typedef struct {
    const TypeList *type_args, *method_args;
} GenericContext;

typedef enum {
    TYPE_NAMED,    /* identity, `element_type`, `module`, `token`, `args`: costs no other type's loading */
    TYPE_LAID_OUT, /* `parent`, `shape`, `storage`, sizes and instance field offsets */
    TYPE_PREPARED, /* `vtable`, `ancestors` and the finalizer flag: objects of it may exist, managed code may see it */
} TypeStage;

/* How a value is held: all that moving it about needs to know. An enum is its underlying type. */
typedef enum {
    STORAGE_VOID,
    STORAGE_I8,
    STORAGE_U8,
    STORAGE_I16,
    STORAGE_U16,
    STORAGE_I32,
    STORAGE_I64,
    STORAGE_F32,
    STORAGE_F64,
    STORAGE_VECTOR, /* these two are the compiler's, for an access: no type has them */
    STORAGE_WIDE_VECTOR,
    STORAGE_REF,
    STORAGE_BYREF,
    STORAGE_STRUCT,
    STORAGE_POINTER = POINTER_SIZE == 8 ? STORAGE_I64 : STORAGE_I32,
} Storage;

/* Which pointer-sized words of an unboxed value the collector must see. Sorted by offset. */
typedef struct {
    uint32_t count;
    struct ValueRun {
        uint32_t offset, words;
        bool byref;
    } runs[];
} ValueMap;

/* What the class library finds through a type's `auxiliary`. */
typedef struct {
    _Atomic uint32_t flags;
    _Atomic(struct DelegateInfo *) delegate; /* the runtime's, for a delegate type */
    Object *runtime_type;                    /* frozen; NULL until asked for */
} TypeAuxiliary;

/* The targets of a type's interface and generic virtual calls. An open-addressed table with linear probing, from
 * entry (address of the declaration >> DISPATCH_HASH_SHIFT) & mask; an entry is written once, as a whole; some entry is
 * always free. */
enum { DISPATCH_HASH_SHIFT = 4 };
typedef struct {
    uint32_t mask, count;
    struct DispatchEntry {
        uint32_t declaration, target; /* addresses of descriptors; 0 where free */
    } entries[];
} DispatchCache;

enum { TYPE_ANCESTOR_MIN = 8 };

struct Type {
    /* The class library reads these at fixed offsets, as its MethodTable. */
    union {
        GcShape shape;
        struct { /* for the kinds that it sees as a TypeDesc: see type_handle */
            void *desc_unused;
            Object *desc_runtime_type;
        };
        uint8_t before_parent[0x10]; /* the same for any pointer size */
    };
    Type *parent;
    Method **vtable; /* by slot; an entry may be a METHOD_SLOT stand-in until its first call */
    TypeAuxiliary *auxiliary;
    _Atomic(DispatchCache *) dispatch; /* never NULL once prepared */
    uintptr_t element_handle;          /* arrays: the element's handle; Nullable<T>: leads to T by two loads */
    union {
        uint32_t nullable_word; /* on a 32-bit target, the size is here too, above the offset */
        uint8_t nullable_value_offset;
    };
    uint32_t nullable_value_size;

    _Atomic uint8_t stage;
    uint8_t element_type; /* a primitive's, STRING, OBJECT, TYPEDBYREF, CLASS, VALUETYPE (enums and instantiations too),
                           * SZARRAY, ARRAY, PTR, BYREF, FNPTR, VAR or MVAR */
    uint8_t storage;      /* through type_storage, unless laid out */
    uint8_t alignment;
    _Atomic uint8_t initialized; /* 1 once the static constructor has finished, or is known not to exist */
    uint8_t rank;
    uint16_t depth;      /* System.Object's is 0 */
    uint32_t value_size; /* of a variable of this type: POINTER_SIZE for a reference type */
    Token token;         /* its TypeDef or GenericParam; 0 for constructed kinds */
    Module *module;      /* where `token` is */
    /* A generic definition is its own instantiation over its own parameters. */
    const TypeList *args;
    Type *definition;          /* of an instantiation; otherwise the type itself */
    Type *element;             /* of an array, pointer or byref */
    Type **ancestors;          /* by depth, with itself last; NULL after that, up to TYPE_ANCESTOR_MIN entries */
    const ValueMap *value_map; /* value types; NULL where the collector has nothing to see */
    /* Value types: bit n is set where byte n belongs to no field, at any depth. 0 unless the VM chose the layout. */
    uint64_t padding;
    /* For calling conventions: bit n is set where byte n lies in a field of that class, at any depth. */
    uint16_t integer_bytes, float_bytes;
    /* Bit n is set where, n bytes past a multiple of 8, the value would have a misaligned scalar at some depth. */
    uint8_t misaligning_offsets;
    uint8_t homogeneous_float; /* STORAGE_F32 or STORAGE_F64 if fields of that one kind fill it, at any depth; else 0 */
    uint8_t underlying;        /* the ElementType of a primitive or a laid-out enum; otherwise 0 */
    uint8_t field_alignment;   /* of a class that is laid out in sequence */
    uint32_t field_bytes;      /* of a class's instance fields, inherited ones too */

    /* The type system's own. */
    uint32_t attributes;     /* of its TypeDef or GenericParam */
    _Atomic uint32_t traits; /* TRAIT_* */
    union {
        _Atomic(Field *) fields;
        const Signature *function; /* of a FNPTR */
    };
    _Atomic(struct TypeDetails *) details;
};

/* ---- Naming types. These return a type that is at least TYPE_NAMED, or NULL with `err` set. ---- */

/* A TypeDef, TypeRef or TypeSpec. `context` may be NULL. */
Type *type_from_token(Module *module, Token token, const GenericContext *context, Error *err);
/* Reads one type, and the modifiers before it. Also takes ELEMENT_TYPE_INTERNAL, which a type handle follows, where
 * `module` is NULL or dynamic. */
Type *type_from_signature(Module *module, Reader *blob, const GenericContext *context, Error *err);
/* Follows forwarders. Where the module has no such top-level type, fails with ERR_TYPE_LOAD. */
Type *type_find(Module *module, const char *name_space, const char *name, Error *err);
Type *type_instantiate(Type *definition, const TypeList *args, Error *err);
Type *type_vector_of(Type *element, Error *err); /* T[] */
Type *type_array_of(Type *element, uint32_t rank, Error *err);
Type *type_pointer_to(Type *element);
Type *type_byref_to(Type *element);
/* All unmanaged conventions give one type. Its `function` holds types that are only TYPE_NAMED. */
Type *type_function_pointer(uint8_t convention, Type *result, Type *const *params, uint32_t param_count);
/* A new struct without fields, for a variable that only generated code sees. The caller may then describe it to the
 * calling conventions. It is unloaded with `neighbour`. */
Type *type_new_opaque(const void *neighbour, uint32_t size_bytes, uint32_t alignment);
Type *type_generic_parameter(Module *module, Token generic_param);
/* `type` with `context`'s arguments in place of its generic variables. */
Type *type_substitute(Type *type, const GenericContext *context, Error *err);
Type *type_primitive(ElementType element_type); /* also STRING, OBJECT, TYPEDBYREF and VOID */
const TypeList *type_list(Type *const *items, uint32_t count);

/* ---- Loading. A failure is the same each time that it is asked for. ---- */

bool type_load_stage(Type *type, TypeStage stage, Error *err);

static inline bool type_lay_out(Type *type, Error *err)
{
    return atomic_load_explicit(&type->stage, memory_order_acquire) >= TYPE_LAID_OUT ||
           type_load_stage(type, TYPE_LAID_OUT, err);
}

static inline bool type_prepare(Type *type, Error *err)
{
    return atomic_load_explicit(&type->stage, memory_order_acquire) >= TYPE_PREPARED ||
           type_load_stage(type, TYPE_PREPARED, err);
}

/* Makes `storage`, `value_size`, `alignment` and `value_map` valid. It lays out only a value type: for any other,
 * they are valid from TYPE_NAMED on. */
bool type_load_value(Type *type, Error *err);

/* ---- Questions that a TYPE_NAMED type can answer. ---- */

bool type_is_value_type(const Type *type); /* primitives and enums too; not pointers */
bool type_is_reference(const Type *type);  /* a class, interface or array */
bool type_is_interface(const Type *type);
bool type_is_enum(const Type *type);
bool type_is_delegate(const Type *type);
bool type_is_nullable(const Type *type);
bool type_is_sealed(const Type *type); /* by its own flag, or an array; says nothing of variance */
bool type_is_abstract(const Type *type);
bool type_is_byref_like(const Type *type);
bool type_is_open(const Type *type); /* contains generic variables */
bool type_has_variance(const Type *type);
uint32_t type_attributes(const Type *type);
const char *type_name(const Type *type);         /* as in its TypeDef; "" for constructed kinds */
const char *type_namespace(const Type *type);    /* likewise */
Type *type_enclosing(const Type *type);          /* the definition that it is nested in, or NULL */
uint32_t type_parameter_index(const Type *type); /* of a VAR or MVAR */

/* The primitive of an enum that is laid out; any other type is its own. */
Type *type_underlying(Type *type);

/* A number, bool, char or void; not an enum. */
static inline bool type_is_primitive(const Type *type)
{
    return type->element_type <= ELEMENT_TYPE_R8 || type->element_type == ELEMENT_TYPE_I ||
           type->element_type == ELEMENT_TYPE_U;
}

static inline bool type_is_generic_variable(const Type *type)
{
    return type->element_type == ELEMENT_TYPE_VAR || type->element_type == ELEMENT_TYPE_MVAR;
}

static inline bool type_is_array(const Type *type)
{
    return type->element_type == ELEMENT_TYPE_SZARRAY || type->element_type == ELEMENT_TYPE_ARRAY;
}

/* The class library's handle: the address, plus 2 for pointers, byrefs, function pointers and generic variables. */
uintptr_t type_handle(const Type *type);

static inline Type *type_from_handle(uintptr_t handle)
{
    return (Type *)(handle & ~(uintptr_t)2);
}

/* The flags are the class library's TypeNameFormatFlags; NAME_NAMESPACE alone gives Type.ToString(). */
enum { NAME_BASIC = 0, NAME_NAMESPACE = 1, NAME_FULL_INSTANTIATION = 2, NAME_ASSEMBLY = 4 };
void type_format_name(Text *text, const Type *type, uint32_t flags);

/* Every interface that the type has, inherited ones too. Made on first demand. */
bool type_interfaces(Type *type, const TypeList **interfaces, Error *err);

typedef enum { CAST_NO, CAST_YES, CAST_FAILED /* to load something: see `err` */ } CastResult;

/* The types that a generic variable is constrained to. */
bool type_constraints(Type *variable, const TypeList **constraints, Error *err);
/* Whether an instantiation's arguments satisfy its definition's constraints; fails with ERR_TYPE_LOAD. type_instantiate
 * does not ask, and type_from_token asks unless a compiler has vouched for the module. */
bool type_check_constraints(Type *type, Error *err);

/* The same for one argument of one generic variable, whose constraints are read in `context`. */
CastResult type_satisfies_constraints(Type *variable, Type *argument, const GenericContext *context, Error *err);

/* Slots are numbered from 0, and an override has the slot of the method that it overrides. */
bool type_slot_count(Type *type, uint32_t *count, Error *err);

/* ---- Casts ---- */

/* Whether an object of exactly the type `from` is a `to`, with variance and array covariance. Cached. */
CastResult type_can_cast(Type *from, Type *to, Error *err);

/* The cache alone: 1, 0, or -1 where it does not know. Takes no lock and never collects; compiled code calls it. */
int32_t type_cached_cast(const Type *from, const Type *to);

/* Whether `unbox to` accepts a box of `from`: the same type, or an enum and its underlying type. Both laid out. */
bool type_can_unbox(const Type *from, const Type *to);

/* ---- Fields ---- */

struct Field {
    _Alignas(8) Type *owner; /* exact. Every descriptor is so aligned: a cell keeps its kind in the low bits */
    Type *type;              /* through field_load */
    Token token;
    uint16_t attributes;
    bool thread_static;
    /* Instance: from the start of the object for a class (so at least sizeof(Object)), from the start of the value
     * for a value type. Thread-static: within its block. Any other static: 0, or its address. */
    uint32_t offset;
};

/* A FieldDef or MemberRef. The result has been through field_load. */
Field *field_from_token(Module *module, Token token, const GenericContext *context, Error *err);
Field *field_find(Type *owner, const char *name, Error *err); /* looks in base classes too; likewise loaded */
/* Makes `type` (through type_load_value) and `offset` valid. */
bool field_load(Field *field, Error *err);
const char *field_name(const Field *field);
/* The fields that the type itself declares, static and literal ones too, in the order of its metadata. */
bool type_fields(Type *type, Field **fields, uint32_t *count, Error *err);

/* A static that is not thread-static. Statics never move: a value type's is held unboxed, and one with an RVA is in
 * the image. Does not run the static constructor. */
void *field_static_address(Field *field, Error *err);

/* The thread statics of one type. `index` is unique and dense, from 1. `map` counts from the block's start. */
typedef struct {
    uint32_t index, size_bytes, alignment;
    const GcMap *map; /* may be NULL */
} ThreadStaticBlock;

const ThreadStaticBlock *type_thread_statics(Type *type, Error *err);

/* NULL if there is none. */
Method *type_static_constructor(Type *type);

/* ---- CoreLib's types that the VM knows, each found on first use and then TYPE_NAMED ---- */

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

Type *known_type(KnownType which);

/* For the VM's own use of CoreLib: a missing type, field or method is fatal, and names what is missing. A nested
 * type is written "Outer+Inner". The type comes back prepared. */
Type *corelib_type(const char *name_space, const char *name);
Field *corelib_field(Type *owner, const char *name);
Method *corelib_method(Type *owner, const char *name, uint32_t param_count);

/* Each evaluates its look-up once. */
#define CACHED(type, lookup)                                                          \
    __extension__({                                                                   \
        static _Atomic(type) cached_;                                                 \
        type value_ = atomic_load_explicit(&cached_, memory_order_acquire);           \
        if (UNLIKELY(!value_))                                                        \
            atomic_store_explicit(&cached_, value_ = (lookup), memory_order_release); \
        value_;                                                                       \
    })
#define CORELIB_TYPE(name_space, name) CACHED(Type *, corelib_type(name_space, name))
#define CORELIB_FIELD(name_space, type, name) CACHED(Field *, corelib_field(corelib_type(name_space, type), name))
#define CORELIB_METHOD(name_space, type, name, param_count) \
    CACHED(Method *, corelib_method(corelib_type(name_space, type), name, param_count))
