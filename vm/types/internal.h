/* vm/types/internal.h - what the files of the type system share, and nobody else needs.
 *
 * Threads: every lazy result is computed with no lock held, and then published under `types_lock` or by
 *   compare-and-swap; the loser of a race drops its copy. Failures are not remembered, only repeated. */
#pragma once

#include "loader/image.h"
#include "loader/signature.h"
#include "vm/base/arena.h"
#include "vm/base/os.h"
#include "vm/types/cast.h"
#include "vm/types/field.h"
#include "vm/types/intern.h"
#include "vm/types/method.h"
#include "vm/types/module.h"

/* An instantiation inherits those in TRAITS_OF_DEFINITION. */
enum {
    TRAIT_VALUE_TYPE = 1 << 0,
    TRAIT_ENUM = 1 << 1,
    TRAIT_DELEGATE = 1 << 2,
    TRAIT_NULLABLE = 1 << 3,
    TRAIT_VARIANT = 1 << 4,
    TRAITS_OF_DEFINITION = (1 << 5) - 1,

    TRAIT_OPEN = 1 << 5,
    TRAIT_PARENT_LOADED = 1 << 6, /* `parent` and `depth` */
    TRAIT_BYREF_LIKE_KNOWN = 1 << 7,
    TRAIT_BYREF_LIKE = 1 << 8,
    TRAIT_IN_SEQUENCE = 1 << 9, /* its fields lie in their declared order, so a derived class's may */
    TRAIT_CONSTRAINTS_CHECKED = 1 << 10,
    TRAIT_VALIDATED = 1 << 11,
    TRAIT_NO_STATIC_CONSTRUCTOR = 1 << 12,
    TRAIT_INTERFACES_LOADED = 1 << 13,
    TRAIT_PADDED = 1 << 14, /* a class without fields, whose one byte a derived class may use */
};

/* Bounds chains of base classes, of nested values and of enclosing types, so that endless ones are errors. */
enum { MAX_NESTING = 1024 };

/* What few types need. */
typedef struct TypeDetails {
    _Atomic(const struct SlotTable *) slots; /* of a definition */
    _Atomic Token static_constructor;        /* of a definition */
    _Atomic(const TypeList *) interfaces;
    _Atomic(const ThreadStaticBlock *) thread_statics;
} TypeDetails;

typedef struct ModuleTypes {
    RowMap type_defs, type_refs, generic_params, method_defs, field_defs, member_refs;
    RowMap completed; /* of a dynamic module: 1 for each TypeDef that may be named */
    /* A compiler has loaded its types and found them sound, so they are not validated again. */
    bool vouched;

} ModuleTypes;

/* A method or field, without a descriptor: `token` is a member of `owner`'s definition. */
typedef struct {
    Type *owner;
    Token token;
} Member;

/* The types whose loading is under way on this thread's stack, newest first. */
typedef struct Pending {
    const struct Pending *outer;
    const Type *type;
    uint32_t depth;
} Pending;

static inline Pending pending_push(const Pending *outer, const Type *type)
{
    return (Pending){outer, type, outer ? outer->depth + 1 : 1};
}

/* Whether loading `type` now would never end. */
static inline bool pending_forbids(const Pending *pending, const Type *type)
{
    if (pending && pending->depth >= MAX_NESTING)
        return true;
    while (pending && pending->type != type)
        pending = pending->outer;
    return pending != NULL;
}

static inline bool type_has_trait(const Type *type, uint32_t trait)
{
    return atomic_load_explicit(&type->traits, memory_order_acquire) & trait;
}

static inline void type_add_traits(Type *type, uint32_t traits)
{
    atomic_fetch_or_explicit(&type->traits, traits, memory_order_release);
}

static inline bool type_has_definition(const Type *type)
{
    return token_table(type->token) == TABLE_TYPE_DEF;
}

static inline Image *type_image(const Type *type)
{
    return type->module->image;
}

static inline GenericContext type_context(const Type *type)
{
    return (GenericContext){type->args, NULL};
}

/* Only a dynamic module's <Module> can be named while its members are still being defined. */
static inline bool type_is_growing(const Type *type)
{
    return type->token == GLOBAL_TYPE_TOKEN && !module_type_is_complete(type->module, type->token);
}

/* Empty for a type that has no TypeDef, or is growing. */
static inline TokenList type_rows(const Type *type, ListKind kind)
{
    return type_has_definition(type) && !type_is_growing(type) ? metadata_list(type_image(type), type->token, kind)
                                                               : (TokenList){0};
}

static inline uint32_t member_flags(Member method)
{
    return metadata_value(type_image(method.owner), method.token, METHOD_DEF_FLAGS);
}

static inline const char *member_name(Member method)
{
    return metadata_string(type_image(method.owner), method.token, METHOD_DEF_NAME);
}

/* ---- type.c ---- */

TypeDetails *type_details(Type *type);
bool type_load_parent(Type *type, Error *err); /* and so every ancestor's */
/* The ancestor, or the type itself, that instantiates `definition`; or NULL. The parents must be loaded. */
Type *type_ancestor_like(Type *type, const Type *definition);

/* ---- naming.c and construct.c ---- */

/* As type_from_token, but checks no constraints: those may need the type that is being loaded. */
Type *type_name_token(Module *module, Token token, const GenericContext *context, Error *err);
/* Likewise, for the base class or an interface of `type`. */
Type *type_name_supertype(Type *type, Token token, Error *err);
const TypeList *generic_parameters_of(Module *module, Token owner);
bool type_can_be_argument(const Type *type);
Type *type_new(const void *neighbour, ElementType element_type, uint32_t traits);
void type_set_storage(Type *type, Storage storage, uint32_t size_bytes);

/* ---- known.c ---- */

/* The element type that signatures use for CoreLib's System.`name`, or ELEMENT_TYPE_END. */
ElementType primitive_named(const char *name);
void primitive_set_storage(Type *type, ElementType element_type);

/* ---- signature_match.c ---- */

/* A place in a signature, with what its !n stand for. Where `type_args` is NULL they are compared by number. */
typedef struct {
    Module *module;
    Reader blob;
    const TypeList *type_args;
} SignatureCursor;

typedef enum { MATCH_NO, MATCH_YES, MATCH_FAILED } Match;

SignatureCursor member_signature(Member method);
/* Method or field signatures. Names a type only if the other side has one of the same name. */
Match signatures_match(SignatureCursor a, SignatureCursor b, Error *err);
Match signatures_match_but_for_result(SignatureCursor a, SignatureCursor b, Error *err);

/* ---- member_ref.c ---- */

/* A MethodDef, or a MemberRef to one. */
bool member_find_method(Module *module, Token token, const GenericContext *context, Member *method, Error *err);

Field *field_fail_missing(const Type *owner, const char *name, Error *err); /* returns NULL */
Method *method_of_array_named(Type *array, const char *name, uint32_t param_count);

/* ---- layout.c, field.c and gc_map.c ---- */

bool layout_type(Type *type, const Pending *pending, Error *err);
Field *fields_of(Type *type, uint32_t *count);
Reader field_type_signature(const Type *owner, Token field);

/* Collects where the references and byrefs of some memory are. Its owner frees `arena`. */
typedef struct {
    const Type *type; /* beside which the result goes */
    Arena arena;
    VECTOR(struct ValueRun) runs;
} MapBuilder;

void map_add_run(MapBuilder *map, struct ValueRun run);
void map_add_value(MapBuilder *map, uint32_t offset, const Type *type);
/* Both give NULL where there is nothing to see. A GcMap leaves out the byrefs. */
const ValueMap *map_for_value(MapBuilder *map);
const GcMap *map_for_heap(MapBuilder *map, uint32_t added_offset);
const GcMap *map_of_variable(const Type *type);

/* ---- slots.c ---- */

bool slots_load(Type *type, Error *err);
/* These need slots_load. */
uint32_t slot_of_member(Member method);
Member slot_implementation(Type *type, uint32_t slot);
bool slots_have_finalizer(const Type *type);
bool slots_have_default_constructor(const Type *type); /* of a value type */
Method **slots_new_vtable(Type *type);

/* The newest public virtual method of `owner` itself with the name and signature of `wanted`. */
Match slots_find_public(Type *owner, Member wanted, Token *method, Error *err);
/* What a virtual method of a definition overrides by name and signature, unless it asks for a new slot. */
Match slots_find_overridden(Member method, Member *overridden, Error *err);

/* ---- interfaces.c and dispatch.c ---- */

/* Adds the interfaces of `type` that instantiate `definition`, inherited ones first. */
bool interfaces_like(Type *type, Type *definition, TypeBuffer *found, Error *err);
Match interface_is_listed(Type *type, Type *interface, Error *err); /* in an InterfaceImpl row of its own */
bool interface_is_for_vectors(const Type *interface);

Type *interface_listed_at(Type *type, TokenList rows, uint32_t index, Error *err);

/* The declaration or the body of one of `type`'s MethodImpl rows. */
bool method_impl_read(Type *type, Token row, Column column, Member *method, Error *err);
/* The method that a class or its bases give to a method of exactly that interface, before any overriding. */
Match dispatch_find_in_classes(Type *type, Member declaration, Member *body, Error *err);
/* Whether variance or an interface supplies one instead, even an abstract or an ambiguous one. */
Match dispatch_has_default(Type *type, Member declaration, Error *err);
Method *dispatch_resolve(Type *type, Method *declaration, Error *err); /* method_dispatch, with no cache */
extern DispatchCache dispatch_cache_empty;

/* ---- cast.c and constraints.c ---- */

/* Whether `from` is `to`, or an instantiation that variance converts to it. */
CastResult cast_by_variance(Type *from, Type *to, Error *err);
/* Whether every type that `type` can stand for is a reference type. */
CastResult type_is_surely_reference(Type *type, Error *err);
/* Adds the constraints of a generic variable, and those of the variables among them. */
bool variable_bounds(Type *variable, TypeBuffer *bounds, Error *err);

/* Whether each constraint of a generic method is also one of the method that it overrides. */
Match constraints_follow_from(Member body, Member declaration, Error *err);

/* ---- validate.c and validate_generics.c ---- */

bool validate_generic_definition(Type *type, Error *err);

bool validate_type(Type *type, Error *err);

/* ---- names.c. These fail with ERR_TYPE_LOAD, and return false. ---- */

/* In `message`, {type} and {assembly} stand for those of `type`, and {member} for `member`. */
bool type_fail(const Type *type, const char *message, const char *member, Error *err);
bool type_reject(const Type *type, const char *reason, Error *err);
bool type_fail_method_impl(const Type *type, const char *fault, Error *err);
bool type_fail_missing(const Module *module, const char *name_space, const char *name, Error *err);
void method_format_call(Text *text, const Method *method); /* "System.Math.Abs(Int32)" */
/* As a MissingMethodException shows it: "Void System.Math.Abs(Int32)". */
void member_format_reference(Text *text, const Type *owner, const char *name, SignatureCursor signature);
