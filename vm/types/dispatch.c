/* vm/types/dispatch.c - what a virtual call reaches (ECMA-335 II.12.2).
 *
 * For an interface method each class is asked in turn, from the most derived: first about the very interface, then
 * about those that variance converts to it. Only then do default implementations count, in the same two rounds. */
#include "vm/types/async.h"
#include "vm/types/construct.h"
#include "vm/types/internal.h"
#include "vm/types/known.h"
#include "vm/types/names.h"

bool method_impl_read(Type *type, Token row, Column column, Member *method, Error *err)
{
    GenericContext context = type_context(type);
    Token token = metadata_token(type_image(type), row, column);
    if (member_find_method(type->module, token, &context, method, err)) {
        /* Here a MethodDef of a generic type means the method of this instantiation. */
        if (token_table(token) == TABLE_METHOD_DEF && method->owner == type->definition)
            method->owner = type;
        return true;
    }
    if (err->kind == ERR_MISSING_METHOD && column == METHOD_IMPL_BODY)
        return type_fail_method_impl(type, "Signature for the body in a method implementation cannot be found", err);
    if (err->kind == ERR_BAD_IMAGE && column == METHOD_IMPL_DECLARATION && type->module->dynamic)
        return type_fail_method_impl(type, "Declaration referenced in a method implementation is malformed", err);
    Token owner = metadata_token(type_image(type), token, MEMBER_REF_CLASS);
    if (err->kind == ERR_MISSING_METHOD &&
        string_equals(metadata_type_name(type_image(type), owner).name, type_name(type)))
        return type_fail_method_impl(type, "Signature for the declaration in a method implementation cannot be found",
                                     err);
    return false;
}

static bool may_name(const Module *module, Token reference, Member method, const char *name)
{
    if (token_table(reference) == TABLE_METHOD_DEF)
        return reference == method.token && module == method.owner->module;
    return string_equals(metadata_string(module->image, reference, MEMBER_REF_NAME), name);
}

/* The body that one of `type`'s MethodImpl rows gives to `declaration`. Sets `*several` if more than one does. */
static Match scan_explicit(Type *type, Member declaration, Member *body, bool *several, Error *err)
{
    Match match = MATCH_NO;
    const char *name = member_name(declaration);
    TokenList rows = type_rows(type, LIST_METHOD_IMPLS);
    for (uint32_t i = 0; i < rows.count && (match == MATCH_NO || type->args); i++) {
        Token row = token_list_at(rows, i);
        Member named;
        if (!may_name(type->module, metadata_token(type_image(type), row, METHOD_IMPL_DECLARATION), declaration, name))
            continue;
        if (!method_impl_read(type, row, METHOD_IMPL_DECLARATION, &named, err))
            return MATCH_FAILED;
        if (named.owner != declaration.owner || named.token != declaration.token)
            continue;
        *several = match == MATCH_YES;
        if (!method_impl_read(type, row, METHOD_IMPL_BODY, body, err))
            return MATCH_FAILED;
        match = MATCH_YES;
    }
    return match;
}

/* Where an instantiation makes one interface of two, as of I<T> and I<U>, the one that its definition has first counts.
 */
static Match find_explicit(Type *type, Member declaration, Member *body, Error *err)
{
    bool several = false;
    Match match = scan_explicit(type, declaration, body, &several, err);
    if (match != MATCH_YES || !several)
        return match;
    TYPE_BUFFER(like);
    GenericContext context = type_context(type);
    if (!interfaces_like(type->definition, declaration.owner->definition, &like, err))
        return MATCH_FAILED;
    match = MATCH_NO;
    for (uint32_t i = 0; i < like.count && match == MATCH_NO; i++) {
        Type *exact = type_substitute(like.items[i], &context, err);
        if (!exact)
            return MATCH_FAILED;
        if (exact == declaration.owner)
            match = scan_explicit(type->definition, (Member){like.items[i], declaration.token}, body, &several, err);
    }
    if (body->owner == type->definition)
        body->owner = type;
    return match;
}

static Match has_interface(Type *type, Type *interface, Error *err)
{
    TYPE_BUFFER(like);
    if (!interfaces_like(type, interface->definition, &like, err))
        return MATCH_FAILED;
    return type_buffer_has(&like, interface) ? MATCH_YES : MATCH_NO;
}

/* `interface` as the definition of `type` has it. Methods match there, where !0 and int32 are still different. */
static Type *as_defined(Type *type, Type *interface, Error *err)
{
    TYPE_BUFFER(like);
    if (!type->args || !interface->args)
        return interface;
    if (!interfaces_like(type->definition, interface->definition, &like, err))
        return NULL;
    GenericContext context = type_context(type);
    for (uint32_t i = 0; i < like.count; i++) {
        Type *exact = like.count == 1 ? interface : type_substitute(like.items[i], &context, err);
        if (!exact || exact == interface)
            return exact ? like.items[i] : NULL;
    }
    return interface;
}

/* A public virtual method with the name and signature of `declaration`, in `type` or else in a base class. */
static Match find_implicit(Type *type, Member declaration, bool inherited_too, Member *body, Error *err)
{
    declaration.owner = as_defined(type, declaration.owner, err);
    if (!declaration.owner)
        return MATCH_FAILED;
    for (Type *defined = type->definition; defined; defined = defined->parent, type = type->parent) {
        body->owner = type;
        Match match = slots_find_public(defined, declaration, &body->token, err);
        if (match != MATCH_NO || !inherited_too)
            return match;
    }
    return MATCH_NO;
}

/* What `type` itself says of a method of one of its interfaces. A class that lists an interface again implements it
 * anew, but only with methods of its own; any other has a say only where its base classes had none. */
static Match find_in_class(Type *type, Member declaration, Member *body, Error *err)
{
    Match match = find_explicit(type, declaration, body, err);
    if (match != MATCH_NO || (member_flags(declaration) & METHOD_ATTR_STATIC))
        return match;
    Match inherited = type->parent ? has_interface(type->parent, declaration.owner, err) : MATCH_NO;
    if (inherited != MATCH_YES)
        return inherited == MATCH_NO ? find_implicit(type, declaration, true, body, err) : MATCH_FAILED;

    Match listed = interface_is_listed(type, declaration.owner, err);
    if (listed == MATCH_FAILED || (listed == MATCH_NO && !type_is_abstract(type->parent)))
        return listed;
    match = listed == MATCH_YES ? find_implicit(type, declaration, false, body, err) : MATCH_NO;
    if (match != MATCH_NO)
        return match;
    /* A base class that leaves the method open is rare, and this is the cheaper test. */
    match = find_implicit(type, declaration, listed == MATCH_YES, body, err);
    if (match != MATCH_YES)
        return match;
    Member earlier;
    match = dispatch_find_in_classes(type->parent, declaration, &earlier, err);
    return match == MATCH_FAILED ? match : match == MATCH_NO ? MATCH_YES : MATCH_NO;
}

Match dispatch_find_in_classes(Type *type, Member declaration, Member *body, Error *err)
{
    for (; type; type = type->parent) {
        Match match = has_interface(type, declaration.owner, err);
        if (match != MATCH_YES)
            return match;
        match = find_in_class(type, declaration, body, err);
        if (match != MATCH_NO)
            return match;
    }
    return MATCH_NO;
}

/* Leaves in `candidates` those of `type`'s interfaces that a call through `interface` may use, that one first. */
static bool compatible_interfaces(Type *type, Type *interface, TypeBuffer *candidates, Error *err)
{
    TYPE_BUFFER(like);
    if (type->definition == interface->definition)
        type_buffer_add(&like, type);
    if (!interfaces_like(type, interface->definition, &like, err))
        return false;
    if (type_buffer_has(&like, interface))
        type_buffer_add(candidates, interface);
    for (uint32_t i = 0; i < like.count; i++) {
        CastResult result = like.items[i] == interface ? CAST_NO : cast_by_variance(like.items[i], interface, err);
        if (result == CAST_FAILED)
            return false;
        if (result == CAST_YES)
            type_buffer_add(candidates, like.items[i]);
    }
    return true;
}

static Match find_with_variance(Type *type, Member declaration, Member *body, Error *err)
{
    for (; type && !type_is_interface(type); type = type->parent) {
        TYPE_BUFFER(candidates);
        if (!compatible_interfaces(type, declaration.owner, &candidates, err))
            return MATCH_FAILED;
        if (candidates.count == 0)
            break;
        for (uint32_t i = 0; i < candidates.count; i++) {
            Match match = find_in_class(type, (Member){candidates.items[i], declaration.token}, body, err);
            if (match != MATCH_NO)
                return match;
        }
    }
    return MATCH_NO;
}

/* ---- Default implementations ---- */

static Match offered_body(Type *interface, Member declaration, Member *body, Error *err)
{
    if (interface != declaration.owner)
        return find_explicit(interface, declaration, body, err);
    *body = declaration;
    return member_flags(declaration) & METHOD_ATTR_ABSTRACT ? MATCH_NO : MATCH_YES;
}

/* Adds the interfaces of `type`, or itself, that have a body for `declaration`, even an abstract one. */
static bool collect_offers(Type *type, Member declaration, TypeBuffer *offers, Error *err)
{
    const TypeList *interfaces;
    if (!type_interfaces(type, &interfaces, err))
        return false;
    for (uint32_t i = type_is_interface(type) ? 0 : 1; i <= type_list_count(interfaces); i++) {
        Type *interface = i == 0 ? type : interfaces->items[i - 1];
        Member body;
        Match match = offered_body(interface, declaration, &body, err);
        if (match == MATCH_FAILED)
            return false;
        if (match == MATCH_YES)
            type_buffer_add(offers, interface);
    }
    return true;
}

static Match is_superseded(Type *offer, const TypeBuffer *offers, Error *err)
{
    Match match = MATCH_NO;
    for (uint32_t i = 0; i < offers->count && match == MATCH_NO; i++)
        match = has_interface(offers->items[i], offer, err);
    return match;
}

static void fail_to_call(ErrorKind kind, Type *type, Member declaration, Error *err)
{
    Text interface = {0}, object = {0}, assembly = {0};
    type_format_name(&interface, declaration.owner, NAME_NAMESPACE);
    type_format_name(&object, type, NAME_NAMESPACE);
    module_format_name(&assembly, type->module);
    bool ambiguous = kind == ERR_AMBIGUOUS_IMPL;
    error_set(err, kind, "Could not call method '%s.%s' on %s '%s' with %s '%s' from assembly '%s' because %s.",
              text_string(&interface), member_name(declaration), ambiguous ? "interface" : "type",
              text_string(&interface), ambiguous ? "type" : "an instance of", text_string(&object),
              text_string(&assembly),
              ambiguous ? "there are multiple incompatible interface methods overriding this method"
                        : "there is no implementation for the method");
    text_free(&interface);
    text_free(&object);
    text_free(&assembly);
}

static Match find_most_specific(Type *type, Member declaration, bool must_be_unique, Member *body, Error *err)
{
    TYPE_BUFFER(offers);
    if (!collect_offers(type, declaration, &offers, err))
        return MATCH_FAILED;
    Type *best = NULL;
    for (uint32_t i = 0; i < offers.count && (!best || must_be_unique); i++) {
        Match superseded = is_superseded(offers.items[i], &offers, err);
        if (superseded == MATCH_FAILED)
            return superseded;
        if (superseded == MATCH_YES)
            continue;
        if (best) {
            fail_to_call(ERR_AMBIGUOUS_IMPL, type, declaration, err);
            return MATCH_FAILED;
        }
        best = offers.items[i];
    }
    return best ? offered_body(best, declaration, body, err) : MATCH_NO;
}

/* Asks the interfaces that `level`, which is `type` or a base class of it, adds to those of its own base class. */
static Match find_variant_default(Type *type, Type *level, const TypeBuffer *candidates, Token method, Member *body,
                                  Error *err)
{
    const TypeList *interfaces, *inherited = NULL;
    if (!type_interfaces(level, &interfaces, err) ||
        (level->parent && !type_interfaces(level->parent, &inherited, err)))
        return MATCH_FAILED;
    for (uint32_t i = type_list_count(inherited); i < type_list_count(interfaces); i++) {
        for (uint32_t j = 0; j < candidates->count; j++) {
            Member declaration = {candidates->items[j], method};
            Match match = offered_body(interfaces->items[i], declaration, body, err);
            if (match != MATCH_NO)
                return match == MATCH_YES ? find_most_specific(type, declaration, false, body, err) : match;
        }
    }
    return MATCH_NO;
}

static Match find_default(Type *type, Member declaration, Member *body, Error *err)
{
    TYPE_BUFFER(candidates);
    if (!compatible_interfaces(type, declaration.owner, &candidates, err))
        return MATCH_FAILED;
    if (candidates.count == 0)
        return MATCH_NO;
    Member first = {candidates.items[0], declaration.token};
    bool is_exact = first.owner == declaration.owner;
    Match match = is_exact || first.owner == type ? find_most_specific(type, first, is_exact, body, err) : MATCH_NO;
    for (Type *level = type; level && match == MATCH_NO; level = level->parent)
        match = find_variant_default(type, level, &candidates, declaration.token, body, err);
    return match;
}

Match dispatch_has_default(Type *type, Member declaration, Error *err)
{
    Member body;
    Match match = find_with_variance(type, declaration, &body, err);
    return match == MATCH_NO ? find_most_specific(type, declaration, false, &body, err) : match;
}

/* ---- Calls ---- */

/* The arguments for the target: those of `declaration`, unless that is a generic definition. */
static const TypeList *target_args(const Method *declaration)
{
    const Type *first = declaration->args ? declaration->args->items[0] : NULL;
    bool is_definition = first && first->element_type == ELEMENT_TYPE_MVAR &&
                         first->module == declaration->owner->module &&
                         metadata_owner(type_image(first), first->token) == declaration->token;
    return is_definition ? NULL : declaration->args;
}

static Method *target_method(Member body, const Method *declaration)
{
    return method_boxed_entry(method_get(body.owner, body.token, target_args(declaration)));
}

/* As on CoreCLR, one instantiation serves all reference types, except where the result's type shows. */
static Method *dispatch_on_vector(const Method *declaration, Error *err)
{
    Type *helper = known_type(KNOWN_SZ_ARRAY_HELPER), *element = declaration->owner->args->items[0];
    Member member = {declaration->owner, declaration->token};
    const char *name = member_name(member);
    Reader blob = member_signature(member).blob;
    Method *generic = method_find(helper, name, signature_read_head(&blob).param_count);
    if (!generic) {
        error_set(err, ERR_MISSING_METHOD, "Method not found: 'System.SZArrayHelper.%s'.", name);
        return NULL;
    }
    if (type_is_reference(element) && !string_equals(name, "GetEnumerator"))
        element = known_type(KNOWN_OBJECT);
    return method_get(helper, generic->token, type_list(&element, 1));
}

static Method *dispatch_interface(Type *type, Method *declaration, Error *err)
{
    Member wanted = {declaration->owner, declaration->token}, body;
    if (type->element_type == ELEMENT_TYPE_SZARRAY && interface_is_for_vectors(wanted.owner))
        return dispatch_on_vector(declaration, err);
    if (!slots_load(type, err))
        return NULL;
    Match match = find_with_variance(type_is_array(type) ? type->parent : type, wanted, &body, err);
    if (match == MATCH_YES) {
        bool inherited = type_ancestor_like(type, body.owner->definition);
        uint32_t slot = inherited ? slot_of_member(body) : NO_SLOT;
        return target_method(slot == NO_SLOT ? body : slot_implementation(type, slot), declaration);
    }
    if (match == MATCH_NO)
        match = find_default(type, wanted, &body, err);
    if (match == MATCH_YES && !(member_flags(body) & METHOD_ATTR_ABSTRACT))
        return target_method(body, declaration);
    if (match != MATCH_FAILED)
        fail_to_call(ERR_ENTRY_POINT_NOT_FOUND, type, wanted, err);
    return NULL;
}

Method *dispatch_resolve(Type *type, Method *declaration, Error *err)
{
    if (UNLIKELY(declaration->variant == VARIANT_ADAPTER))
        return async_dispatch(type, declaration, err);
    declaration = method_unboxed(declaration);
    if (declaration->kind != METHOD_DEFINED || !(declaration->attributes & METHOD_ATTR_VIRTUAL))
        return method_boxed_entry(declaration);
    if (type_is_interface(declaration->owner))
        return dispatch_interface(type, declaration, err);
    uint32_t slot;
    if (!method_slot(declaration, &slot, err) || !slots_load(type, err))
        return NULL;
    if (slot == NO_SLOT || !type_ancestor_like(type, declaration->owner->definition)) {
        fail_to_call(ERR_ENTRY_POINT_NOT_FOUND, type, (Member){declaration->owner, declaration->token}, err);
        return NULL;
    }
    if (!declaration->args && atomic_load_explicit(&type->stage, memory_order_acquire) == TYPE_PREPARED)
        return type_fill_slot(type, slot);
    return target_method(slot_implementation(type, slot), declaration);
}
