/* vm/types/constraints.c - the constraints on generic parameters (ECMA-335 II.10.1.7). */
#include "vm/types/constraints.h"
#include "vm/types/construct.h"
#include "vm/types/internal.h"
#include "vm/types/known.h"
#include "vm/types/names.h"

static bool read_constraints(Type *variable, const GenericContext *context, TypeBuffer *constraints, Error *err)
{
    const Image *image = type_image(variable);
    TokenList rows = metadata_list(image, variable->token, LIST_CONSTRAINTS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Token token = metadata_token(image, token_list_at(rows, i), CONSTRAINT_TYPE);
        Type *constraint = type_name_token(variable->module, token, context, err);
        if (!constraint)
            return false;
        type_buffer_add(constraints, constraint);
    }
    return true;
}

bool type_constraints(Type *variable, const TypeList **constraints, Error *err)
{
    TYPE_BUFFER(found);
    GenericContext context = {0};
    Token owner = metadata_owner(type_image(variable), variable->token);
    if (token_table(owner) == TABLE_METHOD_DEF) {
        context.method_args = generic_parameters_of(variable->module, owner);
        owner = metadata_owner(type_image(variable), owner);
    }
    context.type_args = generic_parameters_of(variable->module, owner);
    if (!read_constraints(variable, &context, &found, err))
        return false;
    *constraints = type_list(found.items, found.count);
    return true;
}

bool variable_bounds(Type *variable, TypeBuffer *bounds, Error *err)
{
    const TypeList *constraints;
    if (!type_constraints(variable, &constraints, err))
        return false;
    for (uint32_t i = 0; i < type_list_count(constraints); i++) {
        Type *bound = constraints->items[i];
        if (type_buffer_has(bounds, bound))
            continue;
        type_buffer_add(bounds, bound);
        if (type_is_generic_variable(bound) && !variable_bounds(bound, bounds, err))
            return false;
    }
    return true;
}

static bool is_plain_value_type(const Type *type)
{
    if (type_is_generic_variable(type))
        return type->attributes & GENERIC_ATTR_VALUE_TYPE;
    return type_is_value_type(type) && !type_is_nullable(type);
}

static bool can_be_made(Type *type)
{
    if (type_is_generic_variable(type))
        return type->attributes & (GENERIC_ATTR_VALUE_TYPE | GENERIC_ATTR_DEFAULT_CONSTRUCTOR);
    const Method *constructor = method_find(type, ".ctor", 0);
    if (!constructor)
        return type_is_value_type(type);
    return (constructor->attributes & ACCESS_MASK) == ACCESS_PUBLIC && !type_is_abstract(type);
}

/* An abstract type may leave the static methods of its interfaces open, and generic code would have none to call (the
 * ECMA-335 addendum, II.9.11). */
static CastResult implements_static_methods(Type *argument, Type *constraint, Error *err)
{
    enum { STATIC_ABSTRACT = METHOD_ATTR_STATIC | METHOD_ATTR_VIRTUAL | METHOD_ATTR_ABSTRACT };
    if (!type_is_interface(constraint) || type_is_open(argument) || !type_has_definition(argument) ||
        !type_is_abstract(argument))
        return CAST_YES;
    TokenList rows = type_rows(constraint, LIST_METHODS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Member method = {constraint, token_list_at(rows, i)};
        if ((member_flags(method) & STATIC_ABSTRACT) == STATIC_ABSTRACT &&
            !dispatch_resolve(argument, method_get(constraint, method.token, NULL), err) &&
            err->kind != ERR_AMBIGUOUS_IMPL)
            return err->kind == ERR_ENTRY_POINT_NOT_FOUND ? CAST_NO : CAST_FAILED;
    }
    return CAST_YES;
}

/* A type variable that allows ref structs satisfies a parameter that does not, as on CoreCLR. The check is made later,
 * on the variable's own argument. */
CastResult type_satisfies_constraints(Type *variable, Type *argument, const GenericContext *context, Error *err)
{
    uint32_t wanted = variable->attributes;
    if (((wanted & GENERIC_ATTR_VALUE_TYPE) && !is_plain_value_type(argument)) ||
        ((wanted & GENERIC_ATTR_DEFAULT_CONSTRUCTOR) && !can_be_made(argument)) ||
        (!(wanted & GENERIC_ATTR_ALLOW_BYREF_LIKE) && type_is_byref_like(argument)))
        return CAST_NO;
    CastResult result = wanted & GENERIC_ATTR_REFERENCE_TYPE ? type_is_surely_reference(argument, err) : CAST_YES;
    TYPE_BUFFER(constraints);
    if (result == CAST_YES && !read_constraints(variable, context, &constraints, err))
        return CAST_FAILED;
    for (uint32_t i = 0; i < constraints.count && result == CAST_YES; i++) {
        result = type_can_cast(argument, constraints.items[i], err);
        if (result == CAST_YES)
            result = implements_static_methods(argument, constraints.items[i], err);
    }
    return result;
}

static Match follows_from(Type *variable, const GenericContext *context, Type *given,
                          const GenericContext *given_context, Error *err)
{
    uint32_t wanted = variable->attributes, known = given->attributes;
    if (known & GENERIC_ATTR_VALUE_TYPE)
        known |= GENERIC_ATTR_DEFAULT_CONSTRUCTOR;
    if ((wanted & ~known &
         (GENERIC_ATTR_VALUE_TYPE | GENERIC_ATTR_REFERENCE_TYPE | GENERIC_ATTR_DEFAULT_CONSTRUCTOR)) ||
        (known & ~wanted & GENERIC_ATTR_ALLOW_BYREF_LIKE))
        return MATCH_NO;
    TYPE_BUFFER(constraints);
    TYPE_BUFFER(facts);
    if (!read_constraints(variable, context, &constraints, err) ||
        (constraints.count && !read_constraints(given, given_context, &facts, err)))
        return MATCH_FAILED;
    type_buffer_add(&facts, known_type(KNOWN_OBJECT));
    if (known & GENERIC_ATTR_VALUE_TYPE)
        type_buffer_add(&facts, known_type(KNOWN_VALUE_TYPE));
    for (uint32_t i = 0; i < constraints.count; i++) {
        if (!type_buffer_has(&facts, constraints.items[i]))
            return MATCH_NO;
    }
    return MATCH_YES;
}

Match constraints_follow_from(Member body, Member declaration, Error *err)
{
    Reader blob = member_signature(body).blob;
    if (!(peek_u8(&blob) & CALLCONV_GENERIC))
        return MATCH_YES;
    const TypeList *variables = generic_parameters_of(body.owner->module, body.token);
    const TypeList *given = generic_parameters_of(declaration.owner->module, declaration.token);
    Match match = type_list_count(variables) == type_list_count(given) ? MATCH_YES : MATCH_NO;
    for (uint32_t i = 0; i < type_list_count(variables) && match == MATCH_YES; i++)
        match = follows_from(variables->items[i], &(GenericContext){body.owner->args, given}, given->items[i],
                             &(GenericContext){declaration.owner->args, given}, err);
    return match == MATCH_FAILED && body.owner->module->dynamic ? MATCH_YES
                                                                : match; /* it may name an unfinished type */
}

/* The index of the first argument that breaks a constraint is left in `index`. */
static CastResult check_arguments(const TypeList *variables, const TypeList *args, const GenericContext *context,
                                  uint32_t *index, Error *err)
{
    for (*index = 0; *index < type_list_count(variables) && variables != args; ++*index) {
        Type *argument = args->items[*index];
        if (!type_check_constraints(argument, err))
            return CAST_FAILED;
        CastResult result = type_satisfies_constraints(variables->items[*index], argument, context, err);
        /* A variable's constraints are known here only as they were declared, not as an instantiation made them. */
        if (result == CAST_FAILED || (result == CAST_NO && !type_is_open(argument)))
            return result;
    }
    return CAST_YES;
}

bool type_check_constraints(Type *type, Error *err)
{
    while (type->element)
        type = type->element;
    if (type == type->definition || type_has_trait(type, TRAIT_CONSTRAINTS_CHECKED))
        return true;
    uint32_t index;
    GenericContext context = type_context(type);
    CastResult result = check_arguments(type->definition->args, type->args, &context, &index, err);
    if (result == CAST_YES)
        type_add_traits(type, TRAIT_CONSTRAINTS_CHECKED);
    if (result != CAST_NO)
        return result == CAST_YES;

    Text argument = {0}, definition = {0};
    type_format_name(&argument, type->args->items[index], NAME_NAMESPACE);
    type_format_name(&definition, type->definition, NAME_NAMESPACE);
    error_set(err, ERR_TYPE_LOAD, "GenericArguments[%u], '%s', on '%s' violates the constraint of type parameter '%s'.",
              index, text_string(&argument), text_string(&definition), type_name(type->definition->args->items[index]));
    text_free(&argument);
    text_free(&definition);
    return false;
}

bool method_check_constraints(Method *method, Error *err)
{
    uint32_t index;
    GenericContext context = method_context(method);
    const TypeList *variables = generic_parameters_of(method_module(method), method->token);
    if (type_list_count(variables) != type_list_count(method->args))
        return type_reject(method->owner, "the format is invalid", err);
    CastResult result = check_arguments(variables, method->args, &context, &index, err);
    if (result != CAST_NO)
        return result == CAST_YES;

    Text owner = {0}, argument = {0};
    type_format_name(&owner, method->owner, NAME_NAMESPACE);
    type_format_name(&argument, method->args->items[index], NAME_NAMESPACE);
    error_set(err, ERR_VERIFICATION, "Method %s.%s: type argument '%s' violates the constraint of type parameter '%s'.",
              text_string(&owner), method_name(method), text_string(&argument), type_name(variables->items[index]));
    text_free(&owner);
    text_free(&argument);
    return false;
}
