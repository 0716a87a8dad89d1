/* vm/types/access.c - the rules of visibility and accessibility. */
#include "vm/types/access.h"

#include <strings.h>

#include "loader/attribute.h"
#include "loader/signature.h"
#include "vm/types/internal.h"
#include "vm/types/names.h"

/* Whether `module` has that attribute, with a display name that begins with the simple name of `other`. */
static bool names_assembly(const Module *module, const char *attribute_name, const Module *other)
{
    const Image *image = module->image;
    size_t length = strlen(other->name);
    TokenList attributes = metadata_list(image, ASSEMBLY_TOKEN, LIST_ATTRIBUTES);
    for (uint32_t i = 0; i < attributes.count; i++) {
        Token row = token_list_at(attributes, i);
        if (!string_equals(metadata_type_name(image, metadata_attribute_type(image, row)).name, attribute_name))
            continue;
        Reader blob = reader_of(metadata_blob(image, row, CUSTOM_ATTRIBUTE_VALUE));
        read_u16(&blob);
        Bytes name = read_serialized_string(&blob);
        if (name.data && name.size >= length && strncasecmp((const char *)name.data, other->name, length) == 0 &&
            (name.size == length || name.data[length] == ',' || name.data[length] == ' '))
            return true;
    }
    return false;
}

static bool ignores_checks(const Module *module, const Module *target)
{
    return names_assembly(module, "IgnoresAccessChecksToAttribute", target);
}

static bool sees_internals(const Module *module, const Module *target)
{
    return module == target || names_assembly(target, "InternalsVisibleToAttribute", module);
}

static bool is_related(Type *from, const Type *definition)
{
    Error err;
    const TypeList *interfaces = NULL;
    if (type_is_interface(definition) && type_interfaces(from, &interfaces, &err))
        for (uint32_t i = 0; interfaces && i < interfaces->count; i++)
            if (interfaces->items[i]->definition == definition)
                return true;
    for (; from && type_load_parent(from, &err); from = from->parent)
        if (from->definition == definition)
            return true;
    return false;
}

/* Whether `from`, or a type that it is nested in, is `owner`, or if `as_family` derives from it. */
static bool is_within(Type *from, const Type *owner, bool as_family)
{
    for (uint32_t depth = 0; from && depth < SIGNATURE_MAX_DEPTH; depth++, from = type_enclosing(from))
        if (from->definition == owner->definition || (as_family && is_related(from, owner->definition)))
            return true;
    return false;
}

static bool grants(const Type *owner, uint32_t access, const Module *module, Type *from)
{
    switch (access) {
    case ACCESS_COMPILER_CONTROLLED: return module == owner->module;
    case ACCESS_PRIVATE: return is_within(from, owner, false);
    case ACCESS_FAM_AND_ASSEM: return sees_internals(module, owner->module) && is_within(from, owner, true);
    case ACCESS_ASSEMBLY: return sees_internals(module, owner->module);
    case ACCESS_FAMILY: return is_within(from, owner, true);
    case ACCESS_FAM_OR_ASSEM: return sees_internals(module, owner->module) || is_within(from, owner, true);
    default: return true;
    }
}

bool member_is_accessible(const Type *owner, uint32_t attributes, const Module *module, Type *from)
{
    return grants(owner, attributes & ACCESS_MASK, module, from) || ignores_checks(module, owner->module);
}

/* A generic caller does not choose its type arguments, so the types in `given` need not be accessible to it. */
static bool can_name(const Type *type, const Module *module, Type *from, const GenericContext *given)
{
    static const uint8_t as_member[] = {
        [TYPE_ATTR_NOT_PUBLIC] = ACCESS_ASSEMBLY,
        [TYPE_ATTR_PUBLIC] = ACCESS_PUBLIC,
        [TYPE_ATTR_NESTED_PUBLIC] = ACCESS_PUBLIC,
        [TYPE_ATTR_NESTED_PRIVATE] = ACCESS_PRIVATE,
        [TYPE_ATTR_NESTED_FAMILY] = ACCESS_FAMILY,
        [TYPE_ATTR_NESTED_ASSEMBLY] = ACCESS_ASSEMBLY,
        [TYPE_ATTR_NESTED_FAM_AND_ASSEM] = ACCESS_FAM_AND_ASSEM,
        [TYPE_ATTR_NESTED_FAM_OR_ASSEM] = ACCESS_FAM_OR_ASSEM,
    };
    if (type_list_has(given->type_args, type) || type_list_has(given->method_args, type))
        return true;
    if (type->element)
        return can_name(type->element, module, from, given);
    if (token_table(type->token) != TABLE_TYPE_DEF)
        return true;
    for (uint32_t i = 0; type->args && i < type->args->count; i++)
        if (!can_name(type->args->items[i], module, from, given))
            return false;
    for (uint32_t depth = 0; type && depth < SIGNATURE_MAX_DEPTH; depth++) {
        const Type *enclosing = type_enclosing(type);
        uint32_t access = as_member[type_attributes(type) & TYPE_ATTR_VISIBILITY_MASK];
        if (!member_is_accessible(enclosing ? enclosing : type, access, module, from))
            return false;
        type = enclosing;
    }
    return true;
}

bool type_is_accessible(const Type *type, const Module *module, Type *from)
{
    return can_name(type, module, from, &(GenericContext){0});
}

/* ---- The tokens in a method's IL ---- */

static bool is_exempt(const Method *caller)
{
    return caller->kind != METHOD_DEFINED || caller->owner->module->types->vouched;
}

static bool caller_can_name(const Method *caller, const Type *type)
{
    GenericContext given = method_context(caller);
    return can_name(type, caller->owner->module, caller->owner, &given);
}

static bool caller_can_use(const Method *caller, const Type *owner, uint32_t attributes)
{
    return member_is_accessible(owner, attributes, caller->owner->module, caller->owner) &&
           caller_can_name(caller, owner);
}

/* Frees `target`. */
static bool deny(ErrorKind kind, const Method *caller, const char *noun, Text *target, Error *err)
{
    Text name = {0};
    method_format_call(&name, caller);
    error_set(err, kind, "Attempt by method '%s' to access %s '%s' failed.", text_string(&name), noun,
              text_string(target));
    text_free(&name);
    text_free(target);
    return false;
}

bool access_check_type(const Method *caller, const Type *type, Error *err)
{
    if (is_exempt(caller) || caller_can_name(caller, type))
        return true;
    Text name = {0};
    type_format_name(&name, type, NAME_NAMESPACE);
    return deny(ERR_TYPE_ACCESS, caller, "type", &name, err);
}

bool access_check_field(const Method *caller, const Field *field, Error *err)
{
    if (is_exempt(caller) || caller_can_use(caller, field->owner, field->attributes))
        return true;
    Text name = {0};
    type_format_name(&name, field->owner, NAME_NAMESPACE);
    text_format(&name, ".%s", field_name(field));
    return deny(ERR_FIELD_ACCESS, caller, "field", &name, err);
}

bool access_check_method(const Method *caller, const Method *callee, Error *err)
{
    if (is_exempt(caller))
        return true;
    bool allowed = caller_can_use(caller, callee->owner, callee->attributes);
    for (uint32_t i = 0; allowed && i < type_list_count(callee->args); i++)
        allowed = caller_can_name(caller, callee->args->items[i]);
    if (allowed)
        return true;
    Text name = {0};
    method_format_call(&name, callee);
    return deny(ERR_METHOD_ACCESS, caller, "method", &name, err);
}
