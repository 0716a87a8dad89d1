/* vm/types/validate.c - the rules for a type's definition that loading it does not itself depend on (ECMA-335 II.22).
 *
 * They are checked once for each definition, when the first type of it is prepared. */
#include "vm/types/access.h"
#include "vm/types/constraints.h"
#include "vm/types/construct.h"
#include "vm/types/contract.h"
#include "vm/types/internal.h"
#include "vm/types/names.h"

static bool fail_on_method(Member method, const char *message, Error *err)
{
    return type_fail(method.owner, message, member_name(method), err);
}

/* ---- Fields ---- */

/* The collector does not look at data in the file (ECMA-335 II.22.18). */
static bool check_data_field(Type *type, Reader blob, Error *err)
{
    GenericContext context = type_context(type);
    Type *value = type_from_signature(type->module, &blob, &context, err);
    if (!value || (type_is_value_type(value) && !layout_type(value, NULL, err)))
        return false;
    if (value->storage == STORAGE_REF)
        return type_fail(type, "Type '{type}' from assembly '{assembly}' has a field of an illegal type.", NULL, err);
    return !value->value_map ||
           error_set(err, ERR_BAD_IMAGE, "A field of '%s' lies in the file, and holds references.", type_name(type));
}

static bool check_field(Type *type, Token field, Error *err)
{
    uint32_t flags = metadata_value(type_image(type), field, FIELD_FLAGS);
    bool is_static = flags & FIELD_ATTR_STATIC;
    if ((flags & ACCESS_MASK) > ACCESS_PUBLIC)
        return type_reject(type, "the format is invalid", err);
    if (!is_static && type_is_interface(type))
        return type_fail(type, "Instance field in an interface.", NULL, err);
    if (flags & FIELD_ATTR_LITERAL)
        return true;

    Reader blob = field_type_signature(type, field), ahead = blob;
    if ((flags & FIELD_ATTR_HAS_RVA) && !type->module->dynamic && !check_data_field(type, blob, err))
        return false;
    ElementType kind = read_u8(&ahead);
    bool on_stack_only = kind == ELEMENT_TYPE_BYREF || kind == ELEMENT_TYPE_TYPEDBYREF;
    if (kind == ELEMENT_TYPE_VAR) {
        uint32_t index = read_compressed(&ahead);
        on_stack_only = index < type_list_count(type->args) &&
                        (type->args->items[index]->attributes & GENERIC_ATTR_ALLOW_BYREF_LIKE);
    } else if ((kind == ELEMENT_TYPE_GENERICINST ? read_u8(&ahead) : kind) == ELEMENT_TYPE_VALUETYPE) {
        /* A dynamic type's static may be of a type that is not finished yet. */
        if (is_static && type->module->dynamic)
            return true;
        GenericContext context = type_context(type);
        Type *value = type_from_signature(type->module, &blob, &context, err);
        if (!value || !type_check_constraints(value, err))
            return false;
        on_stack_only = type_is_byref_like(value);
    }
    if (!on_stack_only || (!is_static && type_is_byref_like(type)))
        return true;
    return type_fail(type, "A ByRef or ByRef-like type cannot be used as the type for {member}.",
                     is_static ? "a static field" : "an instance field in a non-ByRef-like type", err);
}

static bool check_fields(Type *type, Error *err)
{
    TokenList rows = type_rows(type, LIST_FIELDS);
    for (uint32_t i = 0; i < rows.count; i++) {
        if (!check_field(type, token_list_at(rows, i), err))
            return false;
    }
    return true;
}

/* ---- Methods ---- */

/* Stands for the slots of a COM interface that a compiler left out when it embedded the type. */
static bool is_vtable_gap(Member method)
{
    return (member_flags(method) & METHOD_ATTR_RT_SPECIAL_NAME) &&
           strncmp(member_name(method), "_VtblGap", strlen("_VtblGap")) == 0;
}

/* ECMA-335 II.22.26, rules 38 and 39. */
static bool is_sound_constructor(Member method)
{
    uint32_t flags = member_flags(method);
    Reader blob = member_signature(method).blob;
    SignatureHead head = signature_read_head(&blob);
    signature_skip_modifiers(&blob);
    bool returns_nothing = read_u8(&blob) == ELEMENT_TYPE_VOID;
    if (string_equals(member_name(method), ".cctor"))
        return returns_nothing && head.convention == CALLCONV_DEFAULT && head.param_count == 0 &&
               !(flags & METHOD_ATTR_VIRTUAL);
    return returns_nothing && string_equals(member_name(method), ".ctor") && !type_is_interface(method.owner) &&
           !(flags & (METHOD_ATTR_STATIC | METHOD_ATTR_VIRTUAL));
}

/* By the name alone, since no type is loaded here. The compiler checks that it is the class library's. */
static bool returns_task(Member method)
{
    static const char names[][12] = {"Task", "Task`1", "ValueTask", "ValueTask`1"};
    Reader blob = member_signature(method).blob;
    signature_read_head(&blob);
    signature_skip_modifiers(&blob);
    uint8_t code = read_u8(&blob);
    code = code == ELEMENT_TYPE_GENERICINST ? read_u8(&blob) : code;
    Token token = code == ELEMENT_TYPE_CLASS || code == ELEMENT_TYPE_VALUETYPE ? signature_read_token(&blob) : 0;
    for (size_t i = 0; token_table(token) == TABLE_TYPE_REF && i < COUNT_OF(names); i++)
        if (string_equals(metadata_string(type_image(method.owner), token, TYPE_REF_NAME), names[i]))
            return true;
    return false;
}

static const char *method_fault(Member method)
{
    const Type *type = method.owner;
    uint32_t flags = member_flags(method);
    bool is_static = flags & METHOD_ATTR_STATIC, is_virtual = flags & METHOD_ATTR_VIRTUAL;
    Reader blob = member_signature(method).blob;
    if (is_static == ((peek_u8(&blob) & CALLCONV_HAS_THIS) != 0))
        return "Could not load type '{type}' from assembly '{assembly}' because the format is invalid.";
    if (is_static && is_virtual && !type_is_interface(type))
        return "Method '{member}' in type '{type}' from assembly '{assembly}' cannot be a static and a virtual.";
    if ((flags & METHOD_ATTR_ABSTRACT) && !is_virtual && !(is_static && type_is_interface(type)))
        return "Non-virtual abstract method.";
    if ((flags & METHOD_ATTR_ABSTRACT) && !type_is_abstract(type) && !type_is_interface(type))
        return "Abstract method in non-abstract class.";
    if ((flags & METHOD_ATTR_RT_SPECIAL_NAME) && !is_sound_constructor(method))
        return "Constructor '{member}' on type '{type}' from assembly '{assembly}' does not have the correct name or "
               "signature.";
    if (signature_read_head(&blob).generic_count > UINT16_MAX)
        return "Method '{member}' in type '{type}' from assembly '{assembly}' has too many generic parameters.";
    uint32_t impl_flags = metadata_value(type_image(type), method.token, METHOD_DEF_IMPL_FLAGS);
    /* Its IL returns a bare value where its signature has a task. CoreLib has some, for such methods to call. */
    if ((impl_flags & IMPL_ATTR_ASYNC) && type->module != corelib && !contract->has_runtime_async)
        return "Method '{member}' in type '{type}' from assembly '{assembly}' is a runtime-async method, which .NET 10 "
               "does not support.";
    if ((impl_flags & IMPL_ATTR_ASYNC) && type->module != corelib && !returns_task(method))
        return "Method '{member}' in type '{type}' from assembly '{assembly}' is async, but does not return a task.";
    if ((impl_flags & IMPL_ATTR_ASYNC) && (impl_flags & IMPL_ATTR_SYNCHRONIZED))
        return "Method '{member}' in type '{type}' from assembly '{assembly}' cannot be both async and synchronized.";
    if (type_is_value_type(type) && (impl_flags & IMPL_ATTR_SYNCHRONIZED))
        return "Synchronized Method in Value Type.";
    if (type_is_enum(type))
        return "Method in an enum.";
    return NULL;
}

/* An override may ask no more of its type arguments than the method that it overrides. */
static bool check_constraints_follow(Member body, Member declaration, Error *err)
{
    Match match = constraints_follow_from(body, declaration, err);
    if (match == MATCH_NO)
        fail_on_method(body,
                       "Method '{member}' on type '{type}' from assembly '{assembly}' tried to override a method with "
                       "weaker type parameter constraints.",
                       err);
    return match == MATCH_YES;
}

static Type *result_type(Member method, const TypeList *method_args, Error *err)
{
    Reader blob = member_signature(method).blob;
    signature_read_head(&blob);
    return type_from_signature(method.owner->module, &blob, &(GenericContext){method.owner->args, method_args}, err);
}

/* A class may override another's method with one whose result is a more derived reference type. */
static Match has_covariant_result(Member body, Member declaration, Error *err)
{
    if (type_is_interface(declaration.owner) || type_is_value_type(body.owner))
        return MATCH_NO;
    Match match = signatures_match_but_for_result(member_signature(body), member_signature(declaration), err);
    if (match != MATCH_YES || body.owner->module->dynamic)
        return match;
    const TypeList *method_args = generic_parameters_of(body.owner->module, body.token);
    Type *narrow = result_type(body, method_args, err);
    Type *wide = narrow ? result_type(declaration, method_args, err) : NULL;
    if (!wide)
        return MATCH_FAILED;
    CastResult result = type_is_value_type(narrow) ? CAST_NO : type_can_cast(narrow, wide, err);
    return result == CAST_YES ? MATCH_YES : result == CAST_NO ? MATCH_NO : MATCH_FAILED;
}

static Match can_stand_for(Member body, Member declaration, Error *err)
{
    Match match = signatures_match(member_signature(body), member_signature(declaration), err);
    return match == MATCH_NO ? has_covariant_result(body, declaration, err) : match;
}

/* A base class may have put a method with a narrower result in the slot, and callers may rely on that. */
static bool check_replaced(Member body, Member declaration, Error *err)
{
    Type *type = body.owner;
    if (!type->parent || !type_ancestor_like(type->parent, declaration.owner->definition))
        return true;
    uint32_t slot = slot_of_member(declaration);
    Member replaced = slot_implementation(type->parent, slot);
    Match match = slot_of_member(replaced) == slot ? MATCH_YES : can_stand_for(body, replaced, err);
    if (match == MATCH_NO)
        fail_on_method(body,
                       "Return type in method '{member}' on type '{type}' from assembly '{assembly}' is not compatible "
                       "with the base type's method.",
                       err);
    return match == MATCH_YES;
}

static bool check_may_override(Member body, Member declaration, Error *err)
{
    uint32_t flags = member_flags(declaration);
    if ((flags & METHOD_ATTR_STRICT) && !member_is_accessible(declaration.owner, flags, body.owner->module, body.owner))
        return fail_on_method(body,
                              "Method '{member}' on type '{type}' from assembly '{assembly}' is overriding a method "
                              "that is not visible from that assembly.",
                              err);
    return check_constraints_follow(body, declaration, err) && check_replaced(body, declaration, err);
}

/* ECMA-335 II.10.3.3. Family and assembly access are not comparable, and another assembly sees only the family part. */
static bool narrows_access(Member method, Member overridden)
{
    uint32_t access = member_flags(method) & ACCESS_MASK, base = member_flags(overridden) & ACCESS_MASK;
    if (base == ACCESS_FAM_OR_ASSEM && method.owner->module != overridden.owner->module)
        base = ACCESS_FAMILY;
    return access < base || (base == ACCESS_ASSEMBLY && access == ACCESS_FAMILY);
}

static bool check_implicit_override(Member method, Error *err)
{
    Member overridden;
    if ((member_flags(method) & (METHOD_ATTR_VIRTUAL | METHOD_ATTR_NEW_SLOT)) != METHOD_ATTR_VIRTUAL)
        return true;
    Match match = slots_find_overridden(method, &overridden, err);
    if (match != MATCH_YES)
        return match == MATCH_NO;
    if (narrows_access(method, overridden))
        return fail_on_method(
            method, "Derived method '{member}' in type '{type}' from assembly '{assembly}' cannot reduce access.", err);
    return check_may_override(method, overridden, err);
}

static bool check_methods(Type *type, Error *err)
{
    TokenList rows = type_rows(type, LIST_METHODS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Member method = {type, token_list_at(rows, i)};
        const char *fault = is_vtable_gap(method) ? NULL : method_fault(method);
        if (fault)
            return fail_on_method(method, fault, err);
        if (!check_implicit_override(method, err))
            return false;
    }
    return true;
}

static bool check_method_impl(Type *type, Member declaration, Member body, Error *err)
{
    const TypeList *interfaces;
    if (!type_interfaces(type, &interfaces, err))
        return false;
    if (!type_list_has(interfaces, declaration.owner) && !type_ancestor_like(type, declaration.owner->definition))
        return type_fail(type,
                         "Type '{type}' from assembly '{assembly}' tried to override method '{member}' but does not "
                         "implement or inherit that method.",
                         member_name(declaration), err);
    uint32_t declared = member_flags(declaration), flags = member_flags(body);
    if (!(declared & METHOD_ATTR_VIRTUAL))
        return type_fail_method_impl(type, "Declaration referenced in a method implementation must be a virtual method",
                                     err);
    if (declared & METHOD_ATTR_FINAL)
        return type_fail_method_impl(type, "Declaration referenced in a method implementation cannot be a final method",
                                     err);
    if (body.owner->definition != type && !(flags & METHOD_ATTR_STATIC))
        return type_fail_method_impl(
            type, "Body referenced in a method implementation must be defined in the same type", err);
    if (!(flags & (METHOD_ATTR_VIRTUAL | METHOD_ATTR_STATIC)))
        return fail_on_method(body,
                              "Method '{member}' on type '{type}' from assembly '{assembly}' must be virtual to "
                              "implement a method on an interface or super type.",
                              err);
    if (type_is_interface(type) && !(flags & (METHOD_ATTR_FINAL | METHOD_ATTR_STATIC)))
        return fail_on_method(body,
                              "Method implementation on an interface '{type}' from assembly '{assembly}' must be a "
                              "final method.",
                              err);
    Match match = can_stand_for(body, declaration, err);
    if (match == MATCH_NO)
        type_fail_method_impl(type, "Signature of the body and declaration in a method implementation do not match",
                              err);
    return match == MATCH_YES && check_may_override(body, declaration, err);
}

typedef struct {
    Member declaration, body;
} Override;

static bool same_member(Member a, Member b)
{
    return a.owner == b.owner && a.token == b.token;
}

static bool overrides_conflict(const Override *earlier, const Override *later)
{
    bool in_classes = !type_is_interface(earlier->declaration.owner) && !type_is_interface(later->declaration.owner);
    if (in_classes ? slot_of_member(earlier->declaration) == slot_of_member(later->declaration)
                   : same_member(earlier->declaration, later->declaration))
        return !same_member(earlier->body, later->body);
    return in_classes && same_member(earlier->body, later->declaration) &&
           earlier->declaration.owner != earlier->body.owner;
}

static bool check_overrides(Type *type, TokenList rows, Override *overrides, Error *err)
{
    for (uint32_t i = 0; i < rows.count; i++) {
        Member *declaration = &overrides[i].declaration, *body = &overrides[i].body;
        if (!method_impl_read(type, token_list_at(rows, i), METHOD_IMPL_DECLARATION, declaration, err) ||
            !method_impl_read(type, token_list_at(rows, i), METHOD_IMPL_BODY, body, err) ||
            !check_method_impl(type, *declaration, *body, err))
            return false;
        bool conflicts = same_member(*declaration, *body);
        for (const Override *earlier = overrides; earlier < &overrides[i] && !conflicts; earlier++)
            conflicts = overrides_conflict(earlier, &overrides[i]);
        if (conflicts)
            return fail_on_method(*body,
                                  "Method '{member}' on type '{type}' from assembly '{assembly}' is overriding a "
                                  "method that has been overridden.",
                                  err);
    }
    return true;
}

static bool check_method_impls(Type *type, Error *err)
{
    Arena arena = {0};
    TokenList rows = type_rows(type, LIST_METHOD_IMPLS);
    bool sound = rows.count == 0 || check_overrides(type, rows, ARENA_ARRAY(&arena, Override, rows.count), err);
    arena_free(&arena);
    return sound;
}

/* ---- A class that can have objects has a body for every method ---- */

static bool fail_unimplemented(const Type *type, Member method, Error *err)
{
    return type_fail(type,
                     member_flags(method) & METHOD_ATTR_STATIC
                         ? "Virtual static method '{member}' is not implemented on type '{type}' from assembly "
                           "'{assembly}'."
                         : "Method '{member}' in type '{type}' from assembly '{assembly}' does not have an "
                           "implementation.",
                     member_name(method), err);
}

static bool check_abstract_methods(Type *type, Error *err)
{
    for (Type *base = type->parent; base && type_is_abstract(base); base = base->parent) {
        TokenList rows = type_rows(base, LIST_METHODS);
        for (uint32_t i = 0; i < rows.count; i++) {
            Member method = {base, token_list_at(rows, i)};
            if ((member_flags(method) & METHOD_ATTR_ABSTRACT) && slot_of_member(method) != NO_SLOT &&
                (member_flags(slot_implementation(type, slot_of_member(method))) & METHOD_ATTR_ABSTRACT))
                return fail_unimplemented(type, method, err);
        }
    }
    return true;
}

static bool check_interface_methods(Type *type, Type *interface, Error *err)
{
    TokenList rows = type_rows(interface, LIST_METHODS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Member method = {interface, token_list_at(rows, i)}, body;
        uint32_t flags = member_flags(method);
        if ((flags & (METHOD_ATTR_ABSTRACT | METHOD_ATTR_VIRTUAL | METHOD_ATTR_FINAL)) !=
                (METHOD_ATTR_ABSTRACT | METHOD_ATTR_VIRTUAL) ||
            is_vtable_gap(method))
            continue;
        Match match = dispatch_find_in_classes(type, method, &body, err);
        if (match == MATCH_YES && !check_constraints_follow(body, method, err))
            return false;
        if (match == MATCH_NO)
            match = dispatch_has_default(type, method, err);
        if (match != MATCH_YES)
            return match == MATCH_NO && fail_unimplemented(type, method, err);
    }
    return true;
}

static bool check_interfaces(Type *type, Error *err)
{
    const TypeList *interfaces, *inherited = NULL;
    if (!type_interfaces(type, &interfaces, err))
        return false;
    TokenList rows = type_rows(type, LIST_INTERFACE_IMPLS);
    for (uint32_t i = 0; i < rows.count; i++) {
        const Type *listed = interface_listed_at(type, rows, i, err);
        if (!listed)
            return false;
        if (!type_is_accessible(listed->definition, type->module, type))
            return type_fail(
                type, "Type '{type}' from assembly '{assembly}' is attempting to implement an inaccessible interface.",
                NULL, err);
    }
    /* The class library's abstract classes leave no interface method open. */
    Type *parent = type->parent;
    if (parent && (!type_is_abstract(parent) || parent->module == corelib) && !type_interfaces(parent, &inherited, err))
        return false;
    for (uint32_t i = type_list_count(inherited); i < type_list_count(interfaces); i++) {
        Type *interface = interfaces->items[i];
        if (!type_check_constraints(interface, err) || !validate_type(interface, err) ||
            (!type_is_abstract(type) && !type_is_interface(type) && !check_interface_methods(type, interface, err)))
            return false;
    }
    return true;
}

static bool check_kind(Type *type, Error *err)
{
    if (type_is_delegate(type) && !type_is_sealed(type))
        return type_reject(type, "delegate classes must be sealed", err);
    if (!type->parent)
        return true;
    if (!type_is_accessible(type->parent->definition, type->module, type)) {
        Text name = {0};
        type_format_name(&name, type->parent, NAME_NAMESPACE);
        type_fail(type, "Access is denied: '{member}'.", text_string(&name), err);
        text_free(&name);
        return false;
    }
    return type_check_constraints(type->parent, err);
}

bool validate_type(Type *type, Error *err)
{
    type = type->definition;
    if (type->module->types->vouched || !type_has_definition(type) || type_has_trait(type, TRAIT_VALIDATED))
        return true;
    if (!slots_load(type, err) || !check_kind(type, err) || !validate_generic_definition(type, err) ||
        !check_fields(type, err) || !check_methods(type, err) || !check_method_impls(type, err) ||
        !check_interfaces(type, err) || (!type_is_abstract(type) && !check_abstract_methods(type, err)))
        return false;
    type_add_traits(type, TRAIT_VALIDATED);
    return true;
}
