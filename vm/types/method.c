/* vm/types/method.c - makes method descriptors, one for each exact method. */
#include "vm/base/keep.h"
#include "vm/types/async.h"
#include "vm/types/construct.h"
#include "vm/types/hooks.h"
#include "vm/types/il_source.h"
#include "vm/types/internal.h"

typedef struct {
    MethodKind kind;
    Type *owner;
    Token token;
    const TypeList *args;
    ArrayMethod which;          /* METHOD_ARRAY */
    const Signature *signature; /* METHOD_ARRAY */
    Method *target;             /* METHOD_UNBOXING; of a variant, the declared method */
    MethodVariant variant;
} MethodKey;

Method *method_new_beside(const void *neighbour, MethodKind kind, Type *owner, const Signature *signature)
{
    Method *method = NEW_BESIDE(neighbour, Method);
    atomic_init(&method->code, types_hook_first_code(kind));
    atomic_init(&method->signature, signature);
    method->kind = kind;
    method->owner = owner;
    method->slot = NO_SLOT;
    method->attributes = ACCESS_PUBLIC | (signature && signature->has_this ? 0 : METHOD_ATTR_STATIC);
    return method;
}

Method *method_new(MethodKind kind, Type *owner, const Signature *signature)
{
    return method_new_beside(zone_younger(owner, signature), kind, owner, signature);
}

static void make_variant(Method *method, Method *declared, MethodVariant variant)
{
    method->variant = variant;
    method->declared = declared;
    if (variant == VARIANT_RESUMED)
        method->attributes = (method->attributes & ~METHOD_ATTR_VIRTUAL) | METHOD_ATTR_STATIC;
    if (variant == VARIANT_ADAPTER) {
        method->attributes &= ~METHOD_ATTR_ABSTRACT;
        method->impl_attributes = IMPL_ATTR_ASYNC;
    }
}

static void *method_make(const void *key)
{
    const MethodKey *wanted = key;
    const void *neighbour = zone_younger(zone_younger(wanted->owner, wanted->signature), wanted->args);
    Method *method = method_new_beside(neighbour, wanted->kind, wanted->owner, wanted->signature);
    if (wanted->kind == METHOD_ARRAY) {
        method->slot = wanted->which;
        method->attributes |= wanted->which == ARRAY_CONSTRUCTOR ? METHOD_ATTR_RT_SPECIAL_NAME : 0;
        return method;
    }
    const Image *image = type_image(wanted->owner);
    method->token = wanted->token;
    method->args = wanted->args;
    method->attributes = metadata_value(image, wanted->token, METHOD_DEF_FLAGS);
    method->impl_attributes = metadata_value(image, wanted->token, METHOD_DEF_IMPL_FLAGS);
    if (wanted->kind == METHOD_UNBOXING)
        method->target = wanted->target;
    if (wanted->variant != VARIANT_DECLARED)
        make_variant(method, wanted->target, wanted->variant);
    return method;
}

static bool method_matches(const void *item, const void *key)
{
    const Method *method = item;
    const MethodKey *wanted = key;
    if (method->owner != wanted->owner || method->kind != wanted->kind)
        return false;
    if (wanted->kind == METHOD_ARRAY)
        return method->slot == wanted->which && method->signature == wanted->signature;
    return method->token == wanted->token && method->args == wanted->args && method->variant == wanted->variant;
}

static KEPT InternSet methods; /* those that are not found by their row alone */

static Method *intern_method(const MethodKey *key)
{
    uint32_t hash = hash_mix(key->token + key->which + (key->kind << 20) + (key->variant << 28), (uintptr_t)key->owner);
    return intern(&methods, hash_mix(hash, (uintptr_t)key->args), method_matches, method_make, key);
}

static bool is_generic(const Type *owner, Token token)
{
    Bytes blob = metadata_blob(type_image(owner), token, METHOD_DEF_SIGNATURE);
    return blob.size && (blob.data[0] & CALLCONV_GENERIC);
}

Method *method_get(Type *owner, Token token, const TypeList *args)
{
    /* Most methods are not generic in any way, and are found by their row alone. */
    RowMap *rows = args || owner->args ? NULL : &owner->module->types->method_defs;
    Method *method = rows ? address_unpack(row_map_get(rows, token)) : NULL;
    if (method)
        return method;
    if (!args && is_generic(owner, token))
        args = generic_parameters_of(owner->module, token);
    MethodKey key = {.kind = METHOD_DEFINED, .owner = owner, .token = token, .args = args};
    if (!rows || args)
        return intern_method(&key);
    return address_unpack(row_map_publish(rows, type_image(owner), token, address_pack(method_make(&key))));
}

void methods_visit(Module *module, void (*visit)(Method *method, void *data), void *data)
{
    lock_acquire(&types_lock);
    for (Token token = token_make(TABLE_METHOD_DEF, 1); metadata_has(module->image, token); token++) {
        Method *method = address_unpack(row_map_get(&module->types->method_defs, token));
        if (method)
            visit(method, data);
    }
    for (uint32_t i = 0; i < methods.capacity; i++) {
        Method *method = address_unpack(methods.entries[i].address);
        if (method && method->kind == METHOD_DEFINED && method->owner->module == module)
            visit(method, data);
    }
    lock_release(&types_lock);
}

Method *method_boxed_entry(Method *method)
{
    if (method->kind != METHOD_DEFINED || (method->attributes & METHOD_ATTR_STATIC) ||
        !type_is_value_type(method->owner))
        return method;
    return intern_method(&(MethodKey){.kind = METHOD_UNBOXING,
                                      .owner = method->owner,
                                      .token = method->token,
                                      .args = method->args,
                                      .target = method});
}

Method *method_variant(Method *declared, MethodVariant variant)
{
    return intern_method(&(MethodKey){.kind = METHOD_DEFINED,
                                      .owner = declared->owner,
                                      .token = declared->token,
                                      .args = declared->args,
                                      .target = declared,
                                      .variant = variant});
}

Method *method_find(Type *owner, const char *name, uint32_t param_count)
{
    TokenList rows = type_rows(owner, LIST_METHODS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Member member = {owner, token_list_at(rows, i)};
        if (!string_equals(member_name(member), name))
            continue;
        Reader blob = member_signature(member).blob;
        if (signature_read_head(&blob).param_count == param_count)
            return method_get(owner, member.token, NULL);
    }
    return NULL;
}

Method *type_static_constructor(Type *type)
{
    Type *definition = type->definition;
    if (type_has_trait(definition, TRAIT_NO_STATIC_CONSTRUCTOR) || type_is_growing(type))
        return NULL;
    TypeDetails *details = atomic_load_explicit(&definition->details, memory_order_acquire);
    if (details && details->static_constructor)
        return method_get(type, details->static_constructor, NULL);

    const uint32_t wanted = METHOD_ATTR_STATIC | METHOD_ATTR_RT_SPECIAL_NAME;
    TokenList rows = type_rows(type, LIST_METHODS);
    for (uint32_t i = rows.count; i-- > 0;) {
        Member member = {type, token_list_at(rows, i)};
        if ((member_flags(member) & wanted) == wanted && string_equals(member_name(member), ".cctor")) {
            type_details(definition)->static_constructor = member.token;
            return method_get(type, member.token, NULL);
        }
    }
    type_add_traits(definition, TRAIT_NO_STATIC_CONSTRUCTOR);
    return NULL;
}

const Signature *method_signature(Method *method, Error *err)
{
    const Signature *signature = atomic_load_explicit(&method->signature, memory_order_acquire);
    if (method->kind == METHOD_ARRAY)
        return type_load_value(method->owner->element, err) ? signature : NULL;
    if (LIKELY(signature))
        return signature;
    ASSERT(method->token);
    Module *module = method_module(method);
    GenericContext context = method_context(method);
    Bytes blob = metadata_blob(module->image, method->token, METHOD_DEF_SIGNATURE);
    signature = method->variant == VARIANT_DECLARED ? signature_parse(module, blob, &context, err)
                                                    : async_variant_signature(method, err);
    if (signature)
        atomic_store_explicit(&method->signature, signature, memory_order_release);
    return signature;
}

Module *method_module(const Method *method)
{
    return method->owner ? method->owner->module : corelib;
}

/* ---- The methods of array types (ECMA-335 II.14.2) ---- */

static const char array_method_names[][8] = {
    [ARRAY_GET] = "Get", [ARRAY_SET] = "Set", [ARRAY_ADDRESS] = "Address", [ARRAY_CONSTRUCTOR] = ".ctor"};

/* A vector of vectors takes a length for each level; any other array takes lengths, or bounds and lengths. */
static uint32_t constructor_param_count(const Type *array, uint32_t index)
{
    if (array->element_type == ELEMENT_TYPE_ARRAY)
        return index < 2 ? array->rank * (index + 1) : 0;
    for (uint32_t level = 0; level < index && array->element_type == ELEMENT_TYPE_SZARRAY; level++)
        array = array->element;
    return array->element_type == ELEMENT_TYPE_SZARRAY ? index + 1 : 0;
}

Method *type_array_method(Type *array, uint32_t index)
{
    ArrayMethod which = MIN(index, ARRAY_CONSTRUCTOR);
    uint32_t integers = which == ARRAY_CONSTRUCTOR ? constructor_param_count(array, index - which) : array->rank;
    if (integers == 0)
        return NULL;
    TYPE_BUFFER(params);
    while (params.count < integers)
        type_buffer_add(&params, type_primitive(ELEMENT_TYPE_I4));
    if (which == ARRAY_SET)
        type_buffer_add(&params, array->element);
    Type *result = which == ARRAY_GET       ? array->element
                   : which == ARRAY_ADDRESS ? type_byref_to(array->element)
                                            : type_primitive(ELEMENT_TYPE_VOID);
    const Signature *signature = signature_make(CALLCONV_HAS_THIS, result, params.items, params.count);
    return intern_method(&(MethodKey){.kind = METHOD_ARRAY, .owner = array, .which = which, .signature = signature});
}

Method *method_of_array(Type *array, ArrayMethod which, uint32_t param_count)
{
    if (which != ARRAY_CONSTRUCTOR)
        return param_count == (uint32_t)array->rank + (which == ARRAY_SET) ? type_array_method(array, which) : NULL;
    for (uint32_t index = 0, count; (count = constructor_param_count(array, index)) != 0; index++) {
        if (count == param_count)
            return type_array_method(array, ARRAY_CONSTRUCTOR + index);
    }
    return NULL;
}

Method *method_of_array_named(Type *array, const char *name, uint32_t param_count)
{
    for (uint32_t which = 0; which < COUNT_OF(array_method_names); which++) {
        if (string_equals(name, array_method_names[which]))
            return method_of_array(array, which, param_count);
    }
    return NULL;
}

const char *method_name(const Method *method)
{
    switch (method->kind) {
    case METHOD_ARRAY: return array_method_names[method->slot];
    case METHOD_SLOT: return "<slot>";
    case METHOD_SYNTHETIC:
    case METHOD_THUNK: return method->source && method->source->name ? method->source->name : "<stub>";
    default: return member_name((Member){method->owner, method->token});
    }
}
