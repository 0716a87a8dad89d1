/* vm/types/type.c - simple questions about a type, its base classes, and the last stage of its loading. */
#include "vm/types/construct.h"
#include "vm/types/internal.h"
#include "vm/types/known.h"
#include "vm/types/work.h"

/* The flags of the class library's MethodTable, beside those in gc.h. */
enum {
    SHAPE_OPEN = 0x20000000,
    SHAPE_STRUCT = 0x40000,
    SHAPE_NULLABLE = 0x50000,
    SHAPE_ENUM = 0x60000,
    SHAPE_PRIMITIVE = 0x70000,
    SHAPE_ARRAY = 0x80000,
    SHAPE_VECTOR = 0xA0000,
    SHAPE_INTERFACE = 0xC0000,
    SHAPE_BYREF_LIKE = 0x1000, /* this and the rest share their bits with the size of a component */
    SHAPE_DEFAULT_CONSTRUCTOR = 0x200,
    SHAPE_INSTANTIATION = 0x10,
    SHAPE_GENERIC_DEFINITION = 0x30,
};

_Static_assert(offsetof(Type, parent) == 0x10, "MethodTable.ParentMethodTable");
_Static_assert(offsetof(Type, auxiliary) == 0x10 + 2 * POINTER_SIZE, "MethodTable.AuxiliaryData");
_Static_assert(offsetof(Type, element_handle) == 0x10 + 4 * POINTER_SIZE, "MethodTable.ElementType");
_Static_assert(offsetof(Type, nullable_value_offset) == 0x10 + 5 * POINTER_SIZE, "MethodTable.InterfaceMap");
_Static_assert(offsetof(Type, desc_runtime_type) == POINTER_SIZE, "TypeDesc._exposedClassObject");

bool type_is_value_type(const Type *type)
{
    return type_has_trait(type, TRAIT_VALUE_TYPE);
}

bool type_is_reference(const Type *type)
{
    return type_is_array(type) || (type_has_definition(type) && !type_is_value_type(type));
}

uint32_t type_attributes(const Type *type)
{
    return type_is_generic_variable(type) ? TYPE_ATTR_PUBLIC : type->attributes;
}

bool type_is_interface(const Type *type)
{
    return type_attributes(type) & TYPE_ATTR_INTERFACE;
}

bool type_is_sealed(const Type *type)
{
    return type_attributes(type) & TYPE_ATTR_SEALED;
}

bool type_is_abstract(const Type *type)
{
    return type_attributes(type) & TYPE_ATTR_ABSTRACT;
}

bool type_is_enum(const Type *type)
{
    return type_has_trait(type, TRAIT_ENUM);
}

bool type_is_delegate(const Type *type)
{
    return type_has_trait(type, TRAIT_DELEGATE);
}

bool type_is_nullable(const Type *type)
{
    return type_has_trait(type, TRAIT_NULLABLE);
}

bool type_is_open(const Type *type)
{
    return type_has_trait(type, TRAIT_OPEN);
}

bool type_has_variance(const Type *type)
{
    return type_has_trait(type, TRAIT_VARIANT);
}

bool type_is_byref_like(const Type *type)
{
    if (type->element_type != ELEMENT_TYPE_VALUETYPE || type_is_enum(type))
        return type->element_type == ELEMENT_TYPE_TYPEDBYREF;
    Type *definition = type->definition;
    if (!type_has_trait(definition, TRAIT_BYREF_LIKE_KNOWN)) {
        bool marked = metadata_find_attribute(type_image(type), type->token, "System.Runtime.CompilerServices",
                                              "IsByRefLikeAttribute");
        type_add_traits(definition, TRAIT_BYREF_LIKE_KNOWN | (marked ? TRAIT_BYREF_LIKE : 0));
    }
    return type_has_trait(definition, TRAIT_BYREF_LIKE);
}

const char *type_name(const Type *type)
{
    Column column = type_is_generic_variable(type) ? GENERIC_PARAM_NAME : TYPE_DEF_NAME;
    return metadata_string(type_image(type), type->token, column);
}

const char *type_namespace(const Type *type)
{
    return metadata_string(type_image(type), type->token, TYPE_DEF_NAMESPACE);
}

Type *type_enclosing(const Type *type)
{
    if (!type_has_definition(type) || (type->attributes & TYPE_ATTR_VISIBILITY_MASK) <= TYPE_ATTR_PUBLIC)
        return NULL;
    Error err;
    Token token = metadata_owner(type_image(type), type->token);
    return token ? type_name_token(type->module, token, NULL, &err) : NULL;
}

uint32_t type_parameter_index(const Type *type)
{
    return metadata_value(type_image(type), type->token, GENERIC_PARAM_NUMBER);
}

Type *type_underlying(Type *type)
{
    return type_is_enum(type) ? type_primitive(type->underlying) : type;
}

static bool is_type_desc(const Type *type)
{
    return !type_has_definition(type) && !type_is_array(type);
}

uintptr_t type_handle(const Type *type)
{
    return (uintptr_t)type + (is_type_desc(type) ? 2 : 0);
}

TypeDetails *type_details(Type *type)
{
    TypeDetails *details = atomic_load_explicit(&type->details, memory_order_acquire);
    if (details)
        return details;
    TypeDetails *fresh = NEW_BESIDE(type, TypeDetails);
    return atomic_compare_exchange_strong(&type->details, &details, fresh) ? fresh : details;
}

/* ---- Base classes ---- */

static bool check_parent(const Type *type, const Type *parent, Error *err)
{
    if (type_is_interface(type))
        return parent->element_type == ELEMENT_TYPE_OBJECT ||
               type_fail(type, "Type '{type}' from assembly '{assembly}' cannot extend from any other type.", NULL,
                         err);
    if (type_is_interface(parent))
        return type_reject(type, "the parent type is an interface", err);
    if (type_is_sealed(parent) || type_is_value_type(parent))
        return type_reject(type, "the parent type is sealed", err);
    if (!type_has_definition(parent) || (parent->args && parent == parent->definition && parent->args != type->args))
        return type_reject(type, "the format is invalid", err);
    if (type->module == corelib)
        return true;
    if (type_has_trait(type, TRAIT_VALUE_TYPE | TRAIT_DELEGATE) && parent->module != corelib)
        return type_reject(type, "its parent has the name of a type of the class library", err);
    if (parent->module == corelib && parent == known_type(KNOWN_DELEGATE))
        return type_reject(type, "it cannot inherit directly from the delegate class", err);
    return true;
}

static bool load_parent(Type *type, const Pending *outer, Error *err)
{
    if (LIKELY(type_has_trait(type, TRAIT_PARENT_LOADED)))
        return true;
    if (pending_forbids(outer, type->definition))
        return type_reject(type, "it derives from itself", err);

    Type *parent = NULL;
    Token base = metadata_token(type_image(type), type->token, TYPE_DEF_EXTENDS);
    if (type_is_array(type)) {
        parent = known_type(KNOWN_ARRAY);
    } else if (base) {
        parent = type_name_supertype(type, base, err);
        if (!parent || !check_parent(type, parent, err))
            return false;
    } else if (!type_is_interface(type) && type->element_type != ELEMENT_TYPE_OBJECT &&
               type->token != GLOBAL_TYPE_TOKEN) {
        return type_reject(type, "the parent does not exist", err);
    }
    if (type_is_interface(type))
        parent = NULL;

    Pending pending = pending_push(outer, type->definition);
    if (parent && !load_parent(parent, &pending, err))
        return false;
    if (parent && parent->depth >= MAX_NESTING)
        return type_reject(type, "it has too many base classes", err);
    lock_acquire(&types_lock);
    if (!type_has_trait(type, TRAIT_PARENT_LOADED)) {
        type->parent = parent;
        type->depth = parent ? parent->depth + 1 : 0;
        type_add_traits(type, TRAIT_PARENT_LOADED);
    }
    lock_release(&types_lock);
    return true;
}

bool type_load_parent(Type *type, Error *err)
{
    return load_parent(type, NULL, err);
}

Type *type_ancestor_like(Type *type, const Type *definition)
{
    while (type && type->definition != definition)
        type = type->parent;
    return type;
}

/* ---- Preparing ---- */

static uint32_t category_flags(const Type *type)
{
    if (type_is_array(type))
        return type->element_type == ELEMENT_TYPE_SZARRAY ? SHAPE_VECTOR : SHAPE_ARRAY;
    if (type_is_interface(type))
        return SHAPE_INTERFACE;
    if (!type_is_value_type(type))
        return 0;
    if (type->element_type != ELEMENT_TYPE_VALUETYPE)
        return SHAPE_PRIMITIVE;
    return type_is_enum(type) ? SHAPE_ENUM : type_is_nullable(type) ? SHAPE_NULLABLE : SHAPE_STRUCT;
}

static uint32_t library_flags(Type *type)
{
    uint32_t flags = category_flags(type);
    if (flags == SHAPE_STRUCT && slots_have_default_constructor(type))
        flags |= SHAPE_DEFAULT_CONSTRUCTOR;
    if (type_is_open(type))
        flags |= SHAPE_OPEN;
    if (type_is_byref_like(type))
        flags |= SHAPE_BYREF_LIKE;
    if (type->args)
        flags |= type == type->definition ? SHAPE_GENERIC_DEFINITION : SHAPE_INSTANTIATION;
    if (!type_is_value_type(type) && slots_have_finalizer(type))
        flags |= SHAPE_HAS_FINALIZER;
    return flags;
}

static Type **list_ancestors(Type *type)
{
    Type **ancestors = ARRAY_BESIDE(type, Type *, MAX(type->depth + 1, TYPE_ANCESTOR_MIN));
    for (; type; type = type->parent)
        ancestors[type->depth] = type;
    return ancestors;
}

static void describe_nullable(Type *type)
{
    uint32_t count;
    const Field *value = &fields_of(type, &count)[1];
    Type *const **dictionaries = NEW_BESIDE(type, Type *const *);
    *dictionaries = type->args->items;
    type->element_handle = (uintptr_t)dictionaries;
    type->nullable_word = value->offset;
    type->nullable_value_size = type->args->items[0]->value_size;
    if (POINTER_SIZE == 4) /* there the class library reads both from one word */
        type->nullable_word |= type->nullable_value_size << 8;
}

/* The class library follows these links without asking, so what they lead to is prepared first. */
static bool prepare_linked(Type *type, Error *err)
{
    return (!type->parent || type_prepare(type->parent, err)) && (!type->element || type_prepare(type->element, err)) &&
           (!type_is_nullable(type) || type_prepare(type->args->items[0], err));
}

static bool prepare(Type *type, Error *err)
{
    if (!prepare_linked(type, err))
        return false;
    if (is_type_desc(type)) {
        atomic_store_explicit(&type->stage, TYPE_PREPARED, memory_order_release);
        return true;
    }
    if ((!type_is_interface(type) && !slots_load(type, err)) || !validate_type(type, err))
        return false;

    uint32_t flags = library_flags(type);
    Method **vtable = slots_new_vtable(type);
    lock_acquire(&types_lock);
    if (atomic_load_explicit(&type->stage, memory_order_relaxed) < TYPE_PREPARED) {
        type->shape.flags |= flags;
        type->vtable = vtable;
        type->ancestors = list_ancestors(type);
        type->auxiliary = NEW_BESIDE(type, TypeAuxiliary);
        if (!atomic_load_explicit(&type->dispatch, memory_order_relaxed))
            atomic_store_explicit(&type->dispatch, &dispatch_cache_empty, memory_order_relaxed);
        if (type_is_array(type))
            type->element_handle = type_handle(type->element);
        else if (type_is_nullable(type))
            describe_nullable(type);
        atomic_store_explicit(&type->stage, TYPE_PREPARED, memory_order_release);
    }
    lock_release(&types_lock);
    RAISE(type_worked, WORK_PREPARE, type, 0);
    return true;
}

bool type_load_stage(Type *type, TypeStage stage, Error *err)
{
    if (atomic_load_explicit(&type->stage, memory_order_acquire) >= stage)
        return true;
    return has_room_beside(type, 0, err) && layout_type(type, NULL, err) &&
           (stage == TYPE_LAID_OUT || prepare(type, err));
}

bool type_load_value(Type *type, Error *err)
{
    bool known = type->element_type != ELEMENT_TYPE_VALUETYPE && type->element_type != ELEMENT_TYPE_TYPEDBYREF;
    if (known)
        return true;
    /* A faulty struct fails even where only a variable of it is made. */
    return type->module->types->vouched ? type_lay_out(type, err) : type_prepare(type, err);
}
