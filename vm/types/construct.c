/* vm/types/construct.c - types made of other types: instantiations, arrays, pointers, byrefs and function pointers. */
#include "vm/types/construct.h"
#include "vm/base/keep.h"
#include "vm/types/evict.h"
#include "vm/types/internal.h"
#include "vm/types/known.h"

enum { MAX_RANK = 32 };

void type_set_storage(Type *type, Storage storage, uint32_t size_bytes)
{
    type->storage = storage;
    type->value_size = size_bytes;
    type->alignment = size_bytes;
    type->misaligning_offsets = size_bytes == 8 ? 0xFE : size_bytes == 4 ? 0xEE : size_bytes == 2 ? 0xAA : 0;
    if (storage == STORAGE_F32 || storage == STORAGE_F64) {
        type->homogeneous_float = storage;
        type->float_bytes = (1u << size_bytes) - 1;
    } else {
        type->integer_bytes = (1u << size_bytes) - 1;
    }
}

Type *type_new(const void *neighbour, ElementType element_type, uint32_t traits)
{
    /* The class library looks here for a type's RuntimeType. Finding none, it asks the VM, which prepares the type. */
    static const TypeAuxiliary unprepared;
    Type *type = NEW_BESIDE(neighbour, Type);
    type->auxiliary = (TypeAuxiliary *)&unprepared;
    type->element_type = element_type;
    type->definition = type;
    atomic_init(&type->traits, traits);
    if (traits & TRAIT_VALUE_TYPE)
        type->storage = STORAGE_STRUCT;
    else if (element_type == ELEMENT_TYPE_PTR || element_type == ELEMENT_TYPE_FNPTR)
        type_set_storage(type, STORAGE_POINTER, POINTER_SIZE);
    else
        type_set_storage(type, element_type == ELEMENT_TYPE_BYREF ? STORAGE_BYREF : STORAGE_REF, POINTER_SIZE);
    return type;
}

Type *type_new_opaque(const void *neighbour, uint32_t size_bytes, uint32_t alignment)
{
    const Type *named_as = known_type(KNOWN_VALUE_TYPE);
    Type *type = type_new(neighbour, ELEMENT_TYPE_VALUETYPE, TRAIT_VALUE_TYPE | TRAIT_BYREF_LIKE_KNOWN);
    type->module = named_as->module;
    type->token = named_as->token;
    type->value_size = size_bytes;
    type->alignment = (uint8_t)alignment;
    atomic_init(&type->stage, TYPE_PREPARED); /* nothing is left to load, since it has no objects */
    return type;
}

static uint32_t openness(Type *const *items, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (type_has_trait(items[i], TRAIT_OPEN))
            return TRAIT_OPEN;
    }
    return 0;
}

/* ---- Instantiations ---- */

typedef struct {
    Type *definition;
    const TypeList *args;
} InstanceKey;

static bool instance_matches(const void *item, const void *key)
{
    const Type *type = item;
    const InstanceKey *wanted = key;
    return type->definition == wanted->definition && type->args == wanted->args;
}

static void *instance_make(const void *key)
{
    const InstanceKey *wanted = key;
    Type *definition = wanted->definition;
    uint32_t inherited = atomic_load_explicit(&definition->traits, memory_order_relaxed) & TRAITS_OF_DEFINITION;
    Type *type = type_new(zone_younger(definition, wanted->args), definition->element_type,
                          inherited | openness(wanted->args->items, wanted->args->count));
    type->module = definition->module;
    type->token = definition->token;
    type->attributes = definition->attributes;
    type->definition = definition;
    type->args = wanted->args;
    return type;
}

bool type_can_be_argument(const Type *type)
{
    switch (type->element_type) {
    case ELEMENT_TYPE_VOID:
    case ELEMENT_TYPE_TYPEDBYREF:
    case ELEMENT_TYPE_BYREF:
    case ELEMENT_TYPE_PTR:
    case ELEMENT_TYPE_FNPTR: return false;
    default: return true;
    }
}

static KEPT InternSet instances;

void instances_visit(void (*visit)(Type *type, void *data), void *data)
{
    for (uint32_t i = 0; i < instances.capacity; i++)
        if (instances.entries[i].address)
            visit(address_unpack(instances.entries[i].address), data);
}

Type *type_instantiate(Type *definition, const TypeList *args, Error *err)
{
    definition = definition->definition;
    if (args == definition->args)
        return definition;
    if (type_list_count(args) != type_list_count(definition->args)) {
        type_fail(definition,
                  "The generic type '{type}' was used with the wrong number of generic arguments in assembly "
                  "'{assembly}'.",
                  NULL, err);
        return NULL;
    }
    for (uint32_t i = 0; i < args->count; i++) {
        if (!type_can_be_argument(args->items[i])) {
            type_fail(definition,
                      "The generic type '{type}' was used with an invalid instantiation in assembly '{assembly}'.",
                      NULL, err);
            return NULL;
        }
    }
    if (!has_room_beside(zone_younger(definition, args), 0, err))
        return NULL;
    uint32_t hash = hash_mix(address_pack(definition), (uintptr_t)args);
    return intern(&instances, hash, instance_matches, instance_make, &(InstanceKey){definition, args});
}

/* ---- The other kinds. Each belongs to the module of what it is made of. ---- */

typedef struct {
    ElementType kind;
    uint32_t rank;
    Type *element;
    const Signature *function;
} ComposedKey;

static bool composed_matches(const void *item, const void *key)
{
    const Type *type = item;
    const ComposedKey *wanted = key;
    return type->element_type == wanted->kind && type->rank == wanted->rank &&
           (wanted->function ? type->function == wanted->function : type->element == wanted->element);
}

static void *composed_make(const void *key)
{
    const ComposedKey *wanted = key;
    const Signature *function = wanted->function;
    uint32_t traits = function ? openness(&function->result, 1) | openness(function->params, function->param_count)
                               : openness(&wanted->element, 1);
    Type *type = type_new(zone_younger(wanted->element, function), wanted->kind,
                          traits | (wanted->rank ? 0 : TRAIT_PARENT_LOADED));
    type->module = function ? function->result->module : wanted->element->module;
    type->element = wanted->element;
    type->rank = wanted->rank;
    if (function)
        type->function = function;
    if (wanted->rank)
        type->attributes = TYPE_ATTR_PUBLIC | TYPE_ATTR_SEALED | TYPE_ATTR_SERIALIZABLE;
    else
        atomic_init(&type->stage, TYPE_LAID_OUT);
    return type;
}

static Type *compose(ComposedKey key)
{
    static KEPT InternSet composed;
    uint32_t hash = hash_mix(key.kind << 8 | key.rank, (uintptr_t)key.element | (uintptr_t)key.function);
    return intern(&composed, hash, composed_matches, composed_make, &key);
}

static Type *compose_array(ElementType kind, Type *element, uint32_t rank, Error *err)
{
    const char *fault = element->element_type == ELEMENT_TYPE_VOID    ? "System.Void"
                        : element->element_type == ELEMENT_TYPE_BYREF ? "ByRef"
                        : type_is_byref_like(element)                 ? "ByRef-like"
                                                                      : NULL;
    if (fault) {
        type_fail(element,
                  "Could not create array type '{type}' from assembly '{assembly}' because the element type is "
                  "{member}.",
                  fault, err);
        return NULL;
    }
    if (rank == 0 || rank > MAX_RANK) {
        type_fail(element, "'{type}' from assembly '{assembly}' has too many dimensions.", NULL, err);
        return NULL;
    }
    return compose((ComposedKey){.kind = kind, .rank = rank, .element = element});
}

Type *type_vector_of(Type *element, Error *err)
{
    return compose_array(ELEMENT_TYPE_SZARRAY, element, 1, err);
}

Type *type_array_of(Type *element, uint32_t rank, Error *err)
{
    return compose_array(ELEMENT_TYPE_ARRAY, element, rank, err);
}

Type *type_pointer_to(Type *element)
{
    return compose((ComposedKey){.kind = ELEMENT_TYPE_PTR, .element = element});
}

Type *type_byref_to(Type *element)
{
    return compose((ComposedKey){.kind = ELEMENT_TYPE_BYREF, .element = element});
}

Type *type_function_pointer(uint8_t convention, Type *result, Type *const *params, uint32_t param_count)
{
    uint8_t kind = convention & CALLCONV_KIND_MASK;
    if (kind != CALLCONV_DEFAULT && kind != CALLCONV_VARARG)
        convention = (convention & ~CALLCONV_KIND_MASK) | CALLCONV_UNMANAGED;
    const Signature *function = signature_make(convention, result, params, param_count);
    return compose((ComposedKey){.kind = ELEMENT_TYPE_FNPTR, .function = function});
}

/* ---- Substitution ---- */

static bool substitute_all(Type *const *items, uint32_t count, const GenericContext *context, TypeBuffer *results,
                           Error *err)
{
    for (uint32_t i = 0; i < count; i++) {
        Type *item = type_substitute(items[i], context, err);
        if (!item)
            return false;
        type_buffer_add(results, item);
    }
    return true;
}

Type *type_substitute(Type *type, const GenericContext *context, Error *err)
{
    if (!type_is_open(type))
        return type;
    if (type_is_generic_variable(type)) {
        const TypeList *args = type->element_type == ELEMENT_TYPE_VAR ? context->type_args : context->method_args;
        uint32_t index = type_parameter_index(type);
        return index < type_list_count(args) ? args->items[index] : type;
    }
    if (type->element) {
        Type *element = type_substitute(type->element, context, err);
        if (!element)
            return NULL;
        return type->rank ? compose_array(type->element_type, element, type->rank, err)
                          : compose((ComposedKey){.kind = type->element_type, .element = element});
    }
    TYPE_BUFFER(parts);
    if (type->element_type == ELEMENT_TYPE_FNPTR) {
        const Signature *function = type->function;
        Type *result = type_substitute(function->result, context, err);
        if (!result || !substitute_all(function->params, function->param_count, context, &parts, err))
            return NULL;
        return type_function_pointer(function->convention, result, parts.items, parts.count);
    }
    if (!substitute_all(type->args->items, type->args->count, context, &parts, err))
        return NULL;
    return type_instantiate(type->definition, type_list(parts.items, parts.count), err);
}
