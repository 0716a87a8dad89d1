/* vm/types/validate_generics.c - the rules for generic definitions (ECMA-335 II.9.2 and II.9.7). */
#include "vm/types/construct.h"
#include "vm/types/internal.h"

/* ---- A variant parameter appears only where its variance is safe ---- */

enum { INVARIANT = 0 };

static uint32_t variance_of(const TypeList *parameters, uint32_t index)
{
    return index < type_list_count(parameters) ? parameters->items[index]->attributes & GENERIC_ATTR_VARIANCE_MASK
                                               : INVARIANT;
}

static uint32_t combine(uint32_t position, uint32_t variance)
{
    if (position == INVARIANT || variance == INVARIANT)
        return INVARIANT;
    return position == variance ? GENERIC_ATTR_COVARIANT : GENERIC_ATTR_CONTRAVARIANT;
}

static Match is_safe(const Type *owner, Reader *blob, uint32_t position, uint32_t depth, Error *err)
{
    signature_skip_modifiers(blob);
    Reader start = *blob;
    Match match = MATCH_YES;
    switch (depth < SIGNATURE_MAX_DEPTH ? read_u8(blob) : ELEMENT_TYPE_END) {
    case ELEMENT_TYPE_VAR: {
        uint32_t variance = variance_of(owner->args, read_compressed(blob));
        return variance == INVARIANT || variance == position ? MATCH_YES : MATCH_NO;
    }
    case ELEMENT_TYPE_SZARRAY: return is_safe(owner, blob, position, depth + 1, err);
    case ELEMENT_TYPE_BYREF:
    case ELEMENT_TYPE_PTR: return is_safe(owner, blob, INVARIANT, depth + 1, err);
    case ELEMENT_TYPE_ARRAY:
        match = is_safe(owner, blob, position, depth + 1, err);
        signature_read_array_shape(blob);
        return match;
    case ELEMENT_TYPE_FNPTR:
        for (uint32_t left = signature_read_head(blob).param_count + 1; left > 0 && match == MATCH_YES; left--)
            match = is_safe(owner, blob, INVARIANT, depth + 1, err);
        return match;
    case ELEMENT_TYPE_GENERICINST: {
        const Type *generic = type_from_signature(owner->module, blob, NULL, err);
        if (!generic) /* a dynamic type may mention one that is unfinished */
            return owner->module->dynamic ? MATCH_YES : MATCH_FAILED;
        uint32_t count = read_compressed(blob);
        for (uint32_t i = 0; i < count && match == MATCH_YES && !blob->overrun; i++)
            match = is_safe(owner, blob, combine(position, variance_of(generic->args, i)), depth + 1, err);
        return match;
    }
    default:
        *blob = start;
        signature_skip_type(blob);
        return MATCH_YES;
    }
}

static bool check_position(const Type *owner, Reader *blob, uint32_t position, const char *place, Token method,
                           Error *err)
{
    Match match = blob->next ? is_safe(owner, blob, position, 0, err) : MATCH_YES;
    if (match != MATCH_NO)
        return match == MATCH_YES;
    Text reason = {0};
    text_format(&reason, "a covariant or contravariant type parameter was used illegally in %s", place);
    if (method)
        text_format(&reason, " in method '%s'", metadata_string(type_image(owner), method, METHOD_DEF_NAME));
    type_reject(owner, text_string(&reason), err);
    text_free(&reason);
    return false;
}

/* No bytes unless the column holds a TypeSpec. */
static Reader spec_in(const Image *image, Token row, Column column)
{
    return reader_of(metadata_blob(image, metadata_token(image, row, column), TYPE_SPEC_SIGNATURE));
}

static bool check_method_variance(Type *type, Token method, Error *err)
{
    const Image *image = type_image(type);
    Reader blob = member_signature((Member){type, method}).blob;
    uint32_t param_count = signature_read_head(&blob).param_count;
    if (!check_position(type, &blob, GENERIC_ATTR_COVARIANT, "the signature for the result type", method, err))
        return false;
    while (param_count-- > 0) {
        if (!check_position(type, &blob, GENERIC_ATTR_CONTRAVARIANT, "the signature for an argument", method, err))
            return false;
    }
    TokenList parameters = metadata_list(image, method, LIST_GENERIC_PARAMS);
    for (uint32_t i = 0; i < parameters.count; i++) {
        TokenList constraints = metadata_list(image, token_list_at(parameters, i), LIST_CONSTRAINTS);
        for (uint32_t j = 0; j < constraints.count; j++) {
            blob = spec_in(image, token_list_at(constraints, j), CONSTRAINT_TYPE);
            if (!check_position(type, &blob, GENERIC_ATTR_CONTRAVARIANT, "a type parameter constraint", method, err))
                return false;
        }
    }
    return true;
}

static bool check_variance(Type *type, Error *err)
{
    if (!type_is_interface(type) && !type_is_delegate(type))
        return type_reject(
            type, "it declares a covariant or contravariant type parameter and is not an interface or delegate", err);
    TokenList rows = type_rows(type, LIST_INTERFACE_IMPLS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Reader blob = spec_in(type_image(type), token_list_at(rows, i), INTERFACE_IMPL_INTERFACE);
        if (!check_position(type, &blob, GENERIC_ATTR_COVARIANT, "an inherited interface", 0, err))
            return false;
    }
    rows = type_rows(type, LIST_METHODS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Member method = {type, token_list_at(rows, i)};
        bool is_exempt = (member_flags(method) & (METHOD_ATTR_STATIC | METHOD_ATTR_VIRTUAL)) == METHOD_ATTR_STATIC;
        if (!is_exempt && !check_method_variance(type, method.token, err))
            return false;
    }
    return true;
}

/* ---- Inheritance does not expand: no parameter leads, through base classes and interfaces, to a larger type in its
 * own place. `class A<T> : B<A<A<T>>>` does. ---- */

typedef struct {
    const Type *start;
    TypeBuffer *seen[2]; /* by whether the path has expanded */
    Error *err;
} Search;

static Match leads_back(Search *search, Type *variable, bool expanded);

static bool mentions(const Type *type, const Type *variable)
{
    while (type->element)
        type = type->element;
    for (uint32_t i = 0; type_is_open(type) && i < type_list_count(type->args); i++) {
        if (mentions(type->args->items[i], variable))
            return true;
    }
    return type == variable;
}

/* Follows `variable` into each instantiation within `type` that has it in an argument. */
static Match follow(Search *search, const Type *type, const Type *variable, bool expanded)
{
    while (type->element)
        type = type->element;
    Match match = MATCH_NO;
    for (uint32_t i = 0; i < type_list_count(type->args) && match == MATCH_NO; i++) {
        const Type *argument = type->args->items[i];
        if (!mentions(argument, variable))
            continue;
        match = leads_back(search, type->definition->args->items[i], expanded || argument != variable);
        if (match == MATCH_NO)
            match = follow(search, argument, variable, expanded);
    }
    return match;
}

static Match leads_back(Search *search, Type *variable, bool expanded)
{
    if (variable == search->start && expanded)
        return MATCH_YES;
    if (variable->module->types->vouched || type_buffer_has(search->seen[expanded], variable))
        return MATCH_NO;
    type_buffer_add(search->seen[expanded], variable);

    Token token = metadata_owner(type_image(variable), variable->token);
    Type *owner = type_name_token(variable->module, token, NULL, search->err);
    if (!owner || !type_load_parent(owner, search->err))
        return MATCH_FAILED;
    Match match = owner->parent ? follow(search, owner->parent, variable, expanded) : MATCH_NO;
    TokenList rows = type_rows(owner, LIST_INTERFACE_IMPLS);
    for (uint32_t i = 0; i < rows.count && match == MATCH_NO; i++) {
        const Type *interface = interface_listed_at(owner, rows, i, search->err);
        match = interface ? follow(search, interface, variable, expanded) : MATCH_FAILED;
    }
    return match;
}

bool validate_generic_definition(Type *type, Error *err)
{
    if (type_list_count(type->args) > UINT16_MAX)
        return type_reject(type, "it has too many generic parameters", err);
    for (uint32_t i = 0; i < type_list_count(type->args); i++) {
        TYPE_BUFFER(plain);
        TYPE_BUFFER(expanded);
        Type *variable = type->args->items[i];
        Match match = leads_back(&(Search){variable, {&plain, &expanded}, err}, variable, false);
        if (match != MATCH_NO)
            return match == MATCH_YES && type_reject(type, "it has recursive generic definition", err);
    }
    return !type_has_variance(type) || check_variance(type, err);
}
