/* vm/types/interfaces.c - which interfaces a type has.
 *
 * CoreLib's numbers have dozens each. Its compiler lists a type's indirect interfaces beside the direct ones, so a
 * question about one of its types compares tokens, and names only the interfaces that it asks about. */
#include "vm/types/construct.h"
#include "vm/types/internal.h"
#include "vm/types/work.h"

#define COLLECTIONS "System.Collections.Generic"

/* In the order that reflection gives them. */
static const char vector_interfaces[][24] = {"IList`1", "ICollection`1", "IEnumerable`1", "IReadOnlyList`1",
                                             "IReadOnlyCollection`1"};

bool interface_is_for_vectors(const Type *interface)
{
    if (interface->module != corelib || !interface->args)
        return false;
    for (uint32_t i = 0; i < COUNT_OF(vector_interfaces); i++) {
        if (string_equals(type_name(interface), vector_interfaces[i]))
            return string_equals(type_namespace(interface), COLLECTIONS);
    }
    return false;
}

static void add_once(TypeBuffer *buffer, Type *type)
{
    if (!type_buffer_has(buffer, type))
        type_buffer_add(buffer, type);
}

static Token listed_token(const Type *type, TokenList rows, uint32_t index)
{
    return metadata_token(type_image(type), token_list_at(rows, index), INTERFACE_IMPL_INTERFACE);
}

Type *interface_listed_at(Type *type, TokenList rows, uint32_t index, Error *err)
{
    Type *interface = type_name_supertype(type, listed_token(type, rows, index), err);
    if (interface && !type_is_interface(interface)) {
        type_reject(type, "it attempts to implement a class as an interface", err);
        return NULL;
    }
    return interface;
}

/* A generic instantiation's definition, or any other token itself. */
static Token head_token(const Image *image, Token token)
{
    if (token_table(token) != TABLE_TYPE_SPEC)
        return token;
    Reader blob = reader_of(metadata_blob(image, token, TYPE_SPEC_SIGNATURE));
    return read_u8(&blob) == ELEMENT_TYPE_GENERICINST && read_u8(&blob) ? signature_read_token(&blob) : token;
}

static bool collect(Type *type, const Pending *outer, const TypeList **interfaces, Error *err);

static bool add_all_of(Type *type, const Pending *pending, TypeBuffer *all, Error *err)
{
    const TypeList *list;
    if (!collect(type, pending, &list, err))
        return false;
    for (uint32_t i = 0; i < type_list_count(list); i++)
        add_once(all, list->items[i]);
    return true;
}

static bool add_vector_interfaces(Type *vector, TypeBuffer *all, Error *err)
{
    for (uint32_t i = 0; i < COUNT_OF(vector_interfaces) && type_can_be_argument(vector->element); i++) {
        Type *definition = type_find(corelib, COLLECTIONS, vector_interfaces[i], err);
        Type *interface = definition ? type_instantiate(definition, type_list(&vector->element, 1), err) : NULL;
        if (!interface)
            return false;
        type_buffer_add(all, interface);
    }
    return true;
}

static bool collect(Type *type, const Pending *outer, const TypeList **interfaces, Error *err)
{
    *interfaces = NULL;
    if (type_has_trait(type, TRAIT_INTERFACES_LOADED)) {
        const TypeDetails *details = atomic_load_explicit(&type->details, memory_order_acquire);
        *interfaces = details ? details->interfaces : NULL;
        return true;
    }
    if (pending_forbids(outer, type->definition))
        return type_reject(type, "it implements itself", err);
    Pending pending = pending_push(outer, type->definition);

    TYPE_BUFFER(all);
    if (!type_load_parent(type, err) || (type->parent && !add_all_of(type->parent, NULL, &all, err)) ||
        (type->element_type == ELEMENT_TYPE_SZARRAY && !add_vector_interfaces(type, &all, err)))
        return false;
    TokenList rows = type_rows(type, LIST_INTERFACE_IMPLS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Type *interface = interface_listed_at(type, rows, i, err);
        if (!interface)
            return false;
        if (type_buffer_has(&all, interface))
            continue;
        type_buffer_add(&all, interface);
        if (!add_all_of(interface, &pending, &all, err))
            return false;
    }
    *interfaces = type_list(all.items, all.count);
    if (*interfaces)
        type_details(type)->interfaces = *interfaces;
    type_add_traits(type, TRAIT_INTERFACES_LOADED);
    RAISE(type_worked, WORK_INTERFACES, type, 0);
    return true;
}

bool type_interfaces(Type *type, const TypeList **interfaces, Error *err)
{
    return collect(type, NULL, interfaces, err);
}

static bool listed_like(Type *type, const Type *definition, TypeBuffer *found, Error *err)
{
    const Image *image = type_image(type);
    TokenList rows = type_rows(type, LIST_INTERFACE_IMPLS);
    for (uint32_t i = 0; i < rows.count; i++) {
        if (type->module == corelib && head_token(image, listed_token(type, rows, i)) != definition->token)
            continue;
        Type *interface = interface_listed_at(type, rows, i, err);
        if (!interface)
            return false;
        if (interface->definition == definition)
            add_once(found, interface);
    }
    return true;
}

bool interfaces_like(Type *type, Type *definition, TypeBuffer *found, Error *err)
{
    if (type->module == corelib && !type_is_array(type)) {
        if (definition->module != corelib)
            return true;
        return type_load_parent(type, err) &&
               (!type->parent || interfaces_like(type->parent, definition, found, err)) &&
               listed_like(type, definition, found, err);
    }
    const TypeList *all;
    if (!type_interfaces(type, &all, err))
        return false;
    for (uint32_t i = 0; i < type_list_count(all); i++) {
        if (all->items[i]->definition == definition)
            add_once(found, all->items[i]);
    }
    return true;
}

Match interface_is_listed(Type *type, Type *interface, Error *err)
{
    TYPE_BUFFER(listed);
    if (!listed_like(type, interface->definition, &listed, err))
        return MATCH_FAILED;
    return type_buffer_has(&listed, interface) ? MATCH_YES : MATCH_NO;
}
