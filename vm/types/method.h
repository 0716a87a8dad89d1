/* vm/types/method.h - method descriptors, signatures and virtual dispatch.
 *
 * Invariant: there is one descriptor for each exact method. A call passes it in a register and jumps through `code`,
 *   so it is also what a virtual table, a delegate and a managed function pointer hold. */
#pragma once

#include "vm/types/type.h"

struct Signature {
    uint8_t convention; /* the blob's first byte */
    bool has_this;      /* `this` is not among `params`, unless the blob has EXPLICITTHIS, and then this is false */
    uint16_t param_count;
    Type *result;
    Type *params[];
};

typedef enum {
    METHOD_DEFINED,    /* by a MethodDef */
    METHOD_ARRAY,      /* a method of an array type: `slot` is an ArrayMethod */
    METHOD_UNBOXING,   /* takes a box for `this`, and goes on to `target`; has its owner, token and signature */
    METHOD_SLOT,       /* stands in every virtual table for the slot `slot`, until that is first called */
    METHOD_SYNTHETIC,  /* its IL comes from `source`: a DynamicMethod or a stub of the VM's */
    METHOD_THUNK,      /* `code` is a stub of the back end's, for good */
    METHOD_RESUMPTION, /* goes on in the middle of `original`, after optimized code has left by an exit */
} MethodKind;

typedef enum { ARRAY_GET, ARRAY_SET, ARRAY_ADDRESS, ARRAY_CONSTRUCTOR } ArrayMethod;

/* The descriptors that a METHOD_DEFINED has for runtime async: see async.h. */
typedef enum {
    VARIANT_DECLARED, /* any ordinary method; of a runtime-async one, the entry stub that returns a task */
    VARIANT_AWAITED,  /* runs the IL from its start, and returns the bare result or a continuation */
    VARIANT_RESUMED,  /* runs it from an await: `static Continuation (Continuation, ref byte result)` */
    VARIANT_ADAPTER, /* of a virtual method: dispatches to the override's VARIANT_AWAITED, or to itself if there is none
                      */
    VARIANT_COUNT,
} MethodVariant;

enum { NO_SLOT = 0xFFFF };

struct Method {
    _Atomic(const void *) code; /* arch_compile_stub until compiled; arch_unboxing_stub for METHOD_UNBOXING */
    union {
        uintptr_t *cells; /* of its baseline code */
        Method *target;   /* METHOD_UNBOXING */
    };
    int32_t counter; /* calls and loop turns left before it is optimized; racy by design */
    Token token;
    Type *owner;
    const TypeList *args; /* a generic method definition's are its own parameters */
    _Atomic(const Signature *) signature;
    union {
        struct MethodSource *source; /* METHOD_SYNTHETIC */
        Method *declared;            /* a variant other than VARIANT_DECLARED */
        Method *original;            /* METHOD_RESUMPTION */
    };
    uint16_t attributes, impl_attributes;
    uint16_t slot; /* through method_slot */
    uint8_t kind;
    _Atomic uint8_t jit_flags;  /* the compiler's */
    _Atomic uint16_t intrinsic; /* the compiler's */
    uint8_t variant;
    uint8_t further_rounds; /* the times that `counter` has been started again */
    _Atomic uint8_t reoptimizations;
};

/* A MethodDef, MemberRef or MethodSpec. Loads no more of the owner than finding the method takes. */
Method *method_from_token(Module *module, Token token, const GenericContext *context, Error *err);
/* The MethodDef `token` of `owner`'s definition, as a member of `owner`. `args` is NULL for a generic definition. */
Method *method_get(Type *owner, Token token, const TypeList *args);
/* `declared` is a METHOD_DEFINED of VARIANT_DECLARED. */
Method *method_variant(Method *declared, MethodVariant variant);
/* By name and number of parameters, among those that `owner` itself declares; NULL if there is none. */
Method *method_find(Type *owner, const char *name, uint32_t param_count);
/* A method of an array type. `param_count` chooses among the constructors; NULL if there is no such method. */
Method *method_of_array(Type *array, ArrayMethod which, uint32_t param_count);
/* The same, by position: Get, Set, Address and then the constructors. NULL past the last. */
Method *type_array_method(Type *array, uint32_t index);
/* Whether a generic method's arguments satisfy its constraints; fails with ERR_VERIFICATION. */
bool method_check_constraints(Method *method, Error *err);
/* A descriptor of METHOD_SYNTHETIC or METHOD_THUNK. It is static unless `signature` has a `this`. */
Method *method_new(MethodKind kind, Type *owner, const Signature *signature);
Method *method_new_beside(const void *neighbour, MethodKind kind, Type *owner, const Signature *signature);

/* Each METHOD_DEFINED descriptor that the module has so far. `visit` runs under the type system's lock. */
void methods_visit(Module *module, void (*visit)(Method *method, void *data), void *data);

const char *method_name(const Method *method);
Module *method_module(const Method *method);
void method_format_name(Text *text, const Method *method); /* Namespace.Type[Args]::Name[Args] */

static inline GenericContext method_context(const Method *method)
{
    return (GenericContext){method->owner->args, method->args};
}

/* Every type in the result has been through type_load_value. */
const Signature *method_signature(Method *method, Error *err);
const Signature *signature_parse(Module *module, Bytes blob, const GenericContext *context, Error *err);
/* Interned, so signatures compare by address. The types must have been through type_load_value. */
const Signature *signature_make(uint8_t convention, Type *result, Type *const *params, uint32_t param_count);

/* The descriptor to call with a box for `this`: METHOD_UNBOXING for a value type's instance method, else `method`. */
Method *method_boxed_entry(Method *method);

static inline Method *method_unboxed(Method *method)
{
    return method->kind == METHOD_UNBOXING ? method->target : method;
}

/* The method that the program sees, where this descriptor's code runs. */
static inline Method *method_original(const Method *method)
{
    return method->kind == METHOD_RESUMPTION ? method->original : (Method *)method;
}

/* The virtual slot of a class's method, numbered as reflection expects, or NO_SLOT. Does not prepare the owner. */
bool method_slot(Method *method, uint32_t *slot, Error *err);

/* Fills and returns an entry of a prepared type's virtual table. Never fails, collects or runs managed code. */
Method *type_fill_slot(Type *type, uint32_t slot);

/* What a virtual call of `declaration` reaches on an object of exactly the type `type`: any class, interface,
 * default, variant, generic virtual or array-interface method. The result takes a box for `this`. */
Method *method_dispatch(Type *type, Method *declaration, Error *err);
/* The same, and it notes the answer in `type->dispatch`. For the dispatch stub's misses. */
Method *method_dispatch_and_cache(Type *type, Method *declaration, Error *err);
/* What `constrained. type call declaration` reaches, for a static virtual method. */
Method *method_dispatch_static(Type *type, Method *declaration, Error *err);
