/* vm/stubs/unsafe_accessor.c - finds an accessor's target, and writes the IL that reaches it.
 *
 * Signatures are matched between generic definitions, with variables compared by position, so that overloads stay
 * distinct in every instantiation. Only the member that is found is instantiated. */
#include "vm/stubs/unsafe_accessor.h"

#include <stdlib.h>

#include "loader/attribute.h"
#include "loader/signature.h"
#include "vm/base/os.h"
#include "vm/binder/assembly.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/stubs/il_builder.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/known.h"
#include "vm/types/names.h"
#include "vm/types/overload.h"

/* UnsafeAccessorKind */
typedef enum { TO_CONSTRUCTOR, TO_METHOD, TO_STATIC_METHOD, TO_FIELD, TO_STATIC_FIELD } AccessorKind;

/* An accessor, as a definition or as one instantiation. */
typedef struct {
    Method *method;
    const Signature *declared;
    Type **types; /* the result's, then the parameters', with each [UnsafeAccessorType] applied */
} View;

typedef struct {
    AccessorKind kind;
    Text name;
    View open, exact;
    Error *err;
} Accessor;

static bool invalid(Error *err, const char *why)
{
    return error_set(err, ERR_BAD_IMAGE, "Invalid use of UnsafeAccessorAttribute: %s.", why);
}

static Reader attribute_arguments(const Image *image, Token owner, const char *name)
{
    Token row = metadata_find_attribute(image, owner, "System.Runtime.CompilerServices", name);
    Reader blob = reader_of(metadata_blob(image, row, CUSTOM_ATTRIBUTE_VALUE));
    blob.overrun = read_u16(&blob) != ATTRIBUTE_PROLOG;
    return blob;
}

static bool read_attribute(Accessor *accessor, Reader *blob)
{
    uint32_t kind = read_u32(blob);
    Bytes name = {0};
    if (read_u16(blob) > 0) { /* Name is its only property */
        read_u16(blob);
        read_serialized_string(blob);
        name = read_serialized_string(blob);
    }
    if (blob->overrun || kind > TO_STATIC_FIELD || (kind == TO_CONSTRUCTOR && name.size))
        return invalid(accessor->err, "its arguments are wrong");
    accessor->kind = kind;
    if (name.data)
        text_add_bytes(&accessor->name, (const char *)name.data, name.size);
    else
        text_add(&accessor->name, kind == TO_CONSTRUCTOR ? ".ctor" : method_name(accessor->exact.method));
    return true;
}

/* ---- Types named by strings ---- */

/* The library parses the name. In it, !n and !!n are the generic arguments of `method`. */
static Type *resolve_name(Method *method, Bytes name, Error *err)
{
    if (!current_thread) {
        error_set(err, ERR_NEEDS_MANAGED, "an UnsafeAccessor names a type");
        return NULL;
    }
    Type *boolean = type_primitive(ELEMENT_TYPE_BOOLEAN);
    Type *character = type_primitive(ELEMENT_TYPE_CHAR);
    Type *params[] = {type_instantiate(known_type(KNOWN_READ_ONLY_SPAN), type_list(&character, 1), err),
                      CORELIB_TYPE("System.Reflection", "RuntimeAssembly"), boolean, boolean,
                      type_primitive(ELEMENT_TYPE_I)};
    Method *get_type = CACHED(Method *, method_find_exact(corelib_type("System.Reflection", "TypeNameResolver"),
                                                          "GetTypeHelper", params, COUNT_OF(params)));
    ASSERT(get_type);
    uint16_t *units = checked_calloc(name.size + 1u, sizeof(uint16_t));
    struct {
        const uint16_t *units;
        int32_t length;
    } span = {units, (int32_t)utf16_from_utf8(units, (const char *)name.data, name.size)};
    Object *assembly = module_assembly_object(method_module(method)), *found = NULL;
    bool resolved =
        assembly &&
        call_managed(get_type, (void *[]){&span, &assembly, &(bool){true}, &(bool){false}, &method}, &found);
    free(units);
    if (!resolved)
        error_set(err, ERR_PENDING, "%s", "");
    return resolved ? type_of_object(found) : NULL;
}

/* `object` stands for a class, `ref object` for a byref to one, and `void*` for a pointer. */
static bool can_stand_for(const Type *declared, const Type *named, bool is_result, Error *err)
{
    bool by_reference = declared->element_type == ELEMENT_TYPE_BYREF;
    const Type *held = by_reference ? declared->element : declared;
    const Type *meant = by_reference && named->element_type == ELEMENT_TYPE_BYREF ? named->element : named;
    if (type_is_value_type(meant) || (is_result && by_reference))
        return error_set(err, ERR_NOT_SUPPORTED, "UnsafeAccessorTypeAttribute cannot name this value or result.");
    bool is_void_pointer = held->element_type == ELEMENT_TYPE_PTR && held->element->element_type == ELEMENT_TYPE_VOID;
    if (by_reference == (named->element_type == ELEMENT_TYPE_BYREF) &&
        (meant->element_type == ELEMENT_TYPE_PTR ? is_void_pointer : held->element_type == ELEMENT_TYPE_OBJECT))
        return true;
    return error_set(err, ERR_NOT_SUPPORTED, "UnsafeAccessorTypeAttribute is on a parameter of the wrong type.");
}

static bool load_view(View *view, Error *err)
{
    view->declared = method_signature(view->method, err);
    if (!view->declared)
        return false;
    uint32_t count = view->declared->param_count;
    view->types = checked_calloc(count + 1u, sizeof(Type *));
    view->types[0] = view->declared->result;
    memcpy(view->types + 1, view->declared->params, count * sizeof(Type *));

    const Image *image = method_module(view->method)->image;
    TokenList params = metadata_list(image, view->method->token, LIST_PARAMS);
    for (uint32_t i = 0; i < params.count; i++) {
        uint32_t position = metadata_value(image, token_list_at(params, i), PARAM_SEQUENCE);
        Reader blob = attribute_arguments(image, token_list_at(params, i), "UnsafeAccessorTypeAttribute");
        if (blob.overrun || position > count)
            continue;
        Bytes name = read_serialized_string(&blob);
        Type *named = resolve_name(view->method, name.data ? name : (Bytes){(const uint8_t *)"", 0}, err);
        if (!named || !can_stand_for(view->types[position], named, position == 0, err))
            return false;
        view->types[position] = named;
    }
    return true;
}

/* ---- The target ---- */

static bool is_static_kind(AccessorKind kind)
{
    return kind == TO_STATIC_METHOD || kind == TO_STATIC_FIELD;
}

static bool missing(const Accessor *accessor, ErrorKind kind, Type *owner)
{
    Text name = {0};
    type_format_name(&name, owner, NAME_NAMESPACE);
    error_set(accessor->err, kind, "%s not found: '%s.%s'.", kind == ERR_MISSING_FIELD ? "Field" : "Method",
              text_string(&name), text_string(&accessor->name));
    text_free(&name);
    return false;
}

/* The result of a constructor's accessor, and the first parameter of any other. */
static Type *find_owner(const Accessor *accessor)
{
    const View *view = &accessor->exact;
    uint32_t position = accessor->kind != TO_CONSTRUCTOR;
    if (view->declared->has_this || position > view->declared->param_count) {
        invalid(accessor->err, "the method must be static, and name the target's type");
        return NULL;
    }
    Type *type = view->types[position];
    bool by_reference = type->element_type == ELEMENT_TYPE_BYREF;
    Type *owner = by_reference ? type->element : type;
    ElementType open_kind =
        (by_reference ? accessor->open.types[position]->element : accessor->open.types[position])->element_type;
    bool needs_reference = position && !is_static_kind(accessor->kind) && type_is_value_type(owner);
    if (type_is_array(owner)) {
        missing(accessor, accessor->kind >= TO_FIELD ? ERR_MISSING_FIELD : ERR_MISSING_METHOD, owner);
        return NULL;
    }
    if (token_table(owner->token) != TABLE_TYPE_DEF || owner->element_type == ELEMENT_TYPE_VOID ||
        open_kind == ELEMENT_TYPE_VAR || open_kind == ELEMENT_TYPE_MVAR || (needs_reference && !by_reference) ||
        (by_reference && !position)) {
        invalid(accessor->err, "no member can be reached through that type");
        return NULL;
    }
    return owner;
}

/* Whether the next type in the blob is `wanted`. One that cannot be loaded is not. */
static bool next_type_is(const Accessor *accessor, Module *module, Reader *blob, const Type *wanted)
{
    Error ignored;
    GenericContext context = method_context(accessor->open.method);
    Type *type = type_from_signature(module, blob, &context, &ignored);
    if (!type && ignored.kind == ERR_PENDING)
        exception_take();
    return type == wanted;
}

/* Whether the modifiers before two types name the same classes. Reads copies of the readers. */
static bool same_modifiers(const Image *a_image, Reader a, const Image *b_image, Reader b)
{
    for (;;) {
        bool a_has = peek_u8(&a) == ELEMENT_TYPE_CMOD_REQD || peek_u8(&a) == ELEMENT_TYPE_CMOD_OPT;
        bool b_has = peek_u8(&b) == ELEMENT_TYPE_CMOD_REQD || peek_u8(&b) == ELEMENT_TYPE_CMOD_OPT;
        if (!a_has || !b_has)
            return a_has == b_has;
        if (read_u8(&a) != read_u8(&b))
            return false;
        TypeName a_name = metadata_type_name(a_image, signature_read_token(&a));
        TypeName b_name = metadata_type_name(b_image, signature_read_token(&b));
        if (!string_equals(a_name.name, b_name.name) || !string_equals(a_name.name_space, b_name.name_space))
            return false;
    }
}

static bool method_matches(const Accessor *accessor, Type *owner, Token token, bool with_modifiers)
{
    const View *view = &accessor->open;
    const Image *image = owner->module->image, *own_image = method_module(view->method)->image;
    bool is_static = metadata_value(image, token, METHOD_DEF_FLAGS) & METHOD_ATTR_STATIC;
    if (is_static != is_static_kind(accessor->kind) ||
        !string_equals(metadata_string(image, token, METHOD_DEF_NAME), text_string(&accessor->name)))
        return false;
    Reader blob = reader_of(metadata_blob(image, token, METHOD_DEF_SIGNATURE));
    Reader own = reader_of(metadata_blob(own_image, view->method->token, METHOD_DEF_SIGNATURE));
    SignatureHead head = signature_read_head(&blob), own_head = signature_read_head(&own);
    uint32_t skipped = accessor->kind != TO_CONSTRUCTOR;
    if (head.param_count + skipped != own_head.param_count || head.generic_count != own_head.generic_count)
        return false;
    for (uint32_t i = 0; i <= head.param_count; i++) {
        if (i == 1 && skipped)
            signature_skip_type(&own);
        const Type *wanted = i > 0     ? view->types[i + skipped]
                             : skipped ? view->types[0]
                                       : type_primitive(ELEMENT_TYPE_VOID);
        if ((with_modifiers && !same_modifiers(image, blob, own_image, own)) ||
            !next_type_is(accessor, owner->module, &blob, wanted))
            return false;
        signature_skip_type(&own);
    }
    return true;
}

/* Modifiers count only where they alone tell overloads apart. */
static Method *find_method(const Accessor *accessor, Type *owner)
{
    TokenList methods = metadata_list(owner->module->image, owner->token, LIST_METHODS);
    for (uint32_t with_modifiers = 0; with_modifiers < 2; with_modifiers++) {
        uint32_t matches = 0;
        Token found = 0;
        for (uint32_t i = 0; i < methods.count; i++) {
            if (method_matches(accessor, owner, token_list_at(methods, i), with_modifiers)) {
                found = token_list_at(methods, i);
                matches++;
            }
        }
        if (matches == 1)
            return method_get(owner, found, accessor->exact.method->args);
        if (matches == 0 && !with_modifiers) {
            missing(accessor, ERR_MISSING_METHOD, owner);
            return NULL;
        }
    }
    error_set(accessor->err, ERR_AMBIGUOUS_MATCH, "The UnsafeAccessor matches several methods named '%s'.",
              text_string(&accessor->name));
    return NULL;
}

static Field *find_field(const Accessor *accessor, Type *owner)
{
    const Type *result = accessor->open.types[0];
    if (accessor->open.declared->param_count != 1 || result->element_type != ELEMENT_TYPE_BYREF) {
        invalid(accessor->err, "a field's accessor takes its owner, and returns a byref");
        return NULL;
    }
    Field *fields;
    uint32_t count;
    if (!type_fields(owner, &fields, &count, accessor->err))
        return NULL;
    for (Field *field = fields; field < fields + count; field++) {
        uint32_t wanted = is_static_kind(accessor->kind) ? FIELD_ATTR_STATIC : 0;
        if ((field->attributes & (FIELD_ATTR_STATIC | FIELD_ATTR_LITERAL)) != wanted ||
            !string_equals(field_name(field), text_string(&accessor->name)))
            continue;
        Reader blob = reader_of(metadata_blob(owner->module->image, field->token, FIELD_SIGNATURE));
        read_u8(&blob);
        if (next_type_is(accessor, owner->module, &blob, result->element))
            return field_load(field, accessor->err) ? field : NULL;
    }
    missing(accessor, ERR_MISSING_FIELD, owner);
    return NULL;
}

/* ---- The body ---- */

/* An argument that is declared as `object` is checked against the type that it stands for. */
static void load_argument(IlBuilder *il, const View *view, uint32_t index)
{
    Type *type = view->types[index + 1];
    if (type != view->declared->params[index] && type->element_type == ELEMENT_TYPE_BYREF &&
        type_is_reference(type->element)) {
        il_variable(il, CIL_LDARG, index);
        il_op(il, CIL_LDIND_REF);
        il_type(il, CIL_CASTCLASS, type->element);
        il_op(il, CIL_POP);
    }
    il_variable(il, CIL_LDARG, index);
    if (type != view->declared->params[index] && type_is_reference(type))
        il_type(il, CIL_CASTCLASS, type);
}

static const SyntheticBody *write_body(const Accessor *accessor)
{
    AccessorKind kind = accessor->kind;
    Type *owner = find_owner(accessor);
    if (!owner)
        return NULL;
    Field *field = kind >= TO_FIELD ? find_field(accessor, owner) : NULL;
    Method *method = kind < TO_FIELD ? find_method(accessor, owner) : NULL;
    if (!field && !method)
        return NULL;
    if (method && method->args && !method_check_constraints(method, accessor->err)) {
        if (accessor->err->kind == ERR_VERIFICATION)
            accessor->err->kind = ERR_INVALID_PROGRAM;
        return NULL;
    }

    const View *view = &accessor->exact;
    IlBuilder *il = il_begin_beside(view->method);
    for (uint32_t i = is_static_kind(kind); i < view->declared->param_count; i++) {
        load_argument(il, view, i);
        if (i == 0 && kind != TO_CONSTRUCTOR && view->types[1] != owner && type_is_reference(owner))
            il_op(il, CIL_LDIND_REF);
    }
    if (field)
        il_field(il, kind == TO_FIELD ? CIL_LDFLDA : CIL_LDSFLDA, field);
    else if (kind == TO_CONSTRUCTOR)
        il_method(il, CIL_NEWOBJ, method);
    else
        il_method(il, kind == TO_METHOD && type_is_reference(owner) ? CIL_CALLVIRT : CIL_CALL, method);
    il_op(il, CIL_RET);
    return il_finish(il);
}

bool unsafe_accessor_body(Method *method, const SyntheticBody **body, Error *err)
{
    *body = NULL;
    Reader blob = attribute_arguments(method_module(method)->image, method->token, "UnsafeAccessorAttribute");
    if (blob.overrun)
        return true;
    Accessor accessor = {
        .exact.method = method, .open.method = method_get(method->owner->definition, method->token, NULL), .err = err};
    if (read_attribute(&accessor, &blob) && load_view(&accessor.exact, err) && load_view(&accessor.open, err))
        *body = write_body(&accessor);
    text_free(&accessor.name);
    free(accessor.exact.types);
    free(accessor.open.types);
    return *body != NULL;
}
