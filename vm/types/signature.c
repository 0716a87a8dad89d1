/* vm/types/signature.c - from signature blobs to types (ECMA-335 II.23.2). */
#include "vm/base/keep.h"
#include "vm/types/construct.h"
#include "vm/types/internal.h"

typedef struct {
    Module *module;
    Reader *blob;
    const GenericContext *context;
    Error *err;
    uint32_t depth;
} Parser;

static Type *read_type(Parser *p);

static void *malformed(const Parser *p)
{
    error_set(p->err, ERR_BAD_IMAGE, "Bad binary signature in assembly '%s'.", p->module ? p->module->name : "");
    return NULL;
}

static bool read_types(Parser *p, uint32_t count, TypeBuffer *types)
{
    for (uint32_t i = 0; i < count; i++) {
        Type *type = read_type(p);
        if (!type)
            return false;
        type_buffer_add(types, type);
    }
    return true;
}

static Type *read_variable(Parser *p, const TypeList *args)
{
    uint32_t index = read_compressed(p->blob);
    return index < type_list_count(args) && !p->blob->overrun ? args->items[index] : malformed(p);
}

static Type *read_named(Parser *p, bool value_type)
{
    Token token = signature_read_token(p->blob);
    if (p->blob->overrun || !p->module)
        return malformed(p);
    if (token_table(token) == TABLE_TYPE_SPEC) {
        Reader spec = reader_of(metadata_blob(p->module->image, token, TYPE_SPEC_SIGNATURE));
        return read_type(&(Parser){p->module, &spec, p->context, p->err, p->depth});
    }
    Type *type = type_name_token(p->module, token, NULL, p->err);
    if (type && type_is_value_type(type) != value_type && !p->module->dynamic) {
        type_fail(type, "Could not load type '{type}' from assembly '{assembly}' due to value type mismatch.", NULL,
                  p->err);
        return NULL;
    }
    return type;
}

static Type *read_instantiation(Parser *p)
{
    TYPE_BUFFER(args);
    Type *definition = read_type(p);
    if (!definition)
        return NULL;
    uint32_t count = read_compressed(p->blob);
    if (count == 0 || !type_has_definition(definition))
        return malformed(p);
    if (!read_types(p, count, &args))
        return NULL;
    return type_instantiate(definition, type_list(args.items, args.count), p->err);
}

/* Leaves the result in `types`, and then the parameters. */
static bool read_method(Parser *p, uint8_t *convention, TypeBuffer *types)
{
    SignatureHead head = signature_read_head(p->blob);
    *convention = head.convention;
    if (p->blob->overrun || head.param_count > UINT16_MAX)
        return malformed(p) != NULL;
    return read_types(p, 1 + head.param_count, types);
}

static Type *read_function_pointer(Parser *p)
{
    TYPE_BUFFER(types);
    uint8_t convention;
    if (!read_method(p, &convention, &types))
        return NULL;
    return type_function_pointer(convention, types.items[0], types.items + 1, types.count - 1);
}

static Type *read_composed(Parser *p, ElementType kind)
{
    Type *element = read_type(p);
    if (!element)
        return NULL;
    if (kind == ELEMENT_TYPE_SZARRAY)
        return type_vector_of(element, p->err);
    if (kind == ELEMENT_TYPE_ARRAY) {
        uint32_t rank = signature_read_array_shape(p->blob);
        return p->blob->overrun ? malformed(p) : type_array_of(element, rank, p->err);
    }
    if (element->element_type == ELEMENT_TYPE_BYREF) {
        type_fail(element, "Could not create a {member} a ByRef. Type: '{type}'. Assembly: '{assembly}'.",
                  kind == ELEMENT_TYPE_PTR ? "pointer to" : "ByRef of", p->err);
        return NULL;
    }
    return kind == ELEMENT_TYPE_PTR ? type_pointer_to(element) : type_byref_to(element);
}

static Type *read_handle(Parser *p)
{
    if (p->module && !p->module->dynamic)
        return malformed(p);
    uintptr_t handle = (uintptr_t)read_unsigned(p->blob, POINTER_SIZE);
    return handle ? type_from_handle(handle) : malformed(p);
}

static Type *read_unguarded(Parser *p)
{
    for (;;) {
        ElementType kind = peek_u8(p->blob);
        if (kind == ELEMENT_TYPE_CMOD_REQD || kind == ELEMENT_TYPE_CMOD_OPT || kind == ELEMENT_TYPE_CMOD_INTERNAL) {
            signature_skip_modifiers(p->blob);
            continue;
        }
        read_u8(p->blob);
        switch (kind) {
        case ELEMENT_TYPE_SENTINEL:
        case ELEMENT_TYPE_PINNED: continue;
        case ELEMENT_TYPE_CLASS:
        case ELEMENT_TYPE_VALUETYPE: return read_named(p, kind == ELEMENT_TYPE_VALUETYPE);
        case ELEMENT_TYPE_VAR: return read_variable(p, p->context ? p->context->type_args : NULL);
        case ELEMENT_TYPE_MVAR: return read_variable(p, p->context ? p->context->method_args : NULL);
        case ELEMENT_TYPE_GENERICINST: return read_instantiation(p);
        case ELEMENT_TYPE_SZARRAY:
        case ELEMENT_TYPE_ARRAY:
        case ELEMENT_TYPE_PTR:
        case ELEMENT_TYPE_BYREF: return read_composed(p, kind);
        case ELEMENT_TYPE_FNPTR: return read_function_pointer(p);
        case ELEMENT_TYPE_INTERNAL: return read_handle(p);
        default: {
            Type *primitive = type_primitive(kind);
            return primitive ? primitive : malformed(p);
        }
        }
    }
}

static Type *read_type(Parser *p)
{
    if (p->depth == SIGNATURE_MAX_DEPTH)
        return malformed(p);
    p->depth++;
    Type *type = read_unguarded(p);
    p->depth--;
    return type;
}

Type *type_from_signature(Module *module, Reader *blob, const GenericContext *context, Error *err)
{
    return read_type(&(Parser){module, blob, context, err, 0});
}

const Signature *signature_parse(Module *module, Bytes blob, const GenericContext *context, Error *err)
{
    TYPE_BUFFER(types);
    Reader reader = reader_of(blob);
    Parser parser = {module, &reader, context, err, 0};
    uint8_t convention;
    if (!read_method(&parser, &convention, &types))
        return NULL;
    for (uint32_t i = 0; i < types.count; i++) {
        if (i > 0 && types.items[i]->element_type == ELEMENT_TYPE_VOID)
            return malformed(&parser);
        if (!type_load_value(types.items[i], err))
            return NULL;
    }
    return signature_make(convention, types.items[0], types.items + 1, types.count - 1);
}

typedef struct {
    uint8_t convention;
    uint32_t param_count;
    Type *result;
    Type *const *params;
} SignatureKey;

static bool signature_has_key(const void *item, const void *key)
{
    const Signature *signature = item;
    const SignatureKey *wanted = key;
    if (signature->convention != wanted->convention || signature->result != wanted->result ||
        signature->param_count != wanted->param_count)
        return false;
    return !wanted->param_count || memcmp(signature->params, wanted->params, wanted->param_count * sizeof(Type *)) == 0;
}

static void *signature_new(const void *key)
{
    const SignatureKey *wanted = key;
    const void *neighbour = youngest_of(wanted->result, wanted->params, wanted->param_count);
    Signature *signature = alloc_beside(neighbour, sizeof(Signature) + wanted->param_count * sizeof(Type *));
    signature->convention = wanted->convention;
    signature->has_this = (wanted->convention & (CALLCONV_HAS_THIS | CALLCONV_EXPLICIT_THIS)) == CALLCONV_HAS_THIS;
    signature->param_count = wanted->param_count;
    signature->result = wanted->result;
    for (uint32_t i = 0; i < wanted->param_count; i++)
        signature->params[i] = wanted->params[i];
    return signature;
}

const Signature *signature_make(uint8_t convention, Type *result, Type *const *params, uint32_t param_count)
{
    static KEPT InternSet signatures;
    uint32_t hash = hash_types(hash_mix(convention, (uintptr_t)result), params, param_count);
    SignatureKey key = {convention, param_count, result, params};
    return intern(&signatures, hash, signature_has_key, signature_new, &key);
}
