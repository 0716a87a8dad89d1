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
#include "vm/types/storage.h"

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
    uint8_t homogeneous_vector; /* likewise 8 or 16, for vectors of that size */
    uint8_t underlying;         /* the ElementType of a primitive or a laid-out enum; otherwise 0 */
    uint8_t field_alignment;    /* of a class that is laid out in sequence */
    uint32_t field_bytes;       /* of a class's instance fields, inherited ones too */

    /* The type system's own. */
    uint32_t attributes;     /* of its TypeDef or GenericParam */
    _Atomic uint32_t traits; /* TRAIT_* */
    union {
        _Atomic(Field *) fields;
        const Signature *function; /* of a FNPTR */
    };
    _Atomic(struct TypeDetails *) details;
};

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

/* ---- Members. See also field.h and method.h. ---- */

/* Every interface that the type has, inherited ones too. Made on first demand. */
bool type_interfaces(Type *type, const TypeList **interfaces, Error *err);

/* Slots are numbered from 0, and an override has the slot of the method that it overrides. */
bool type_slot_count(Type *type, uint32_t *count, Error *err);

/* NULL if the type has none. */
Method *type_static_constructor(Type *type);
