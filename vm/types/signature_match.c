/* vm/types/signature_match.c - compares two signatures in place, custom modifiers included.
 *
 * Overloads and overrides mention many types that a run never needs, some in assemblies that are absent or in dynamic
 * types that are unfinished. So tokens are compared by name first, and followed only when the names agree. */
#include "vm/types/internal.h"

typedef struct {
    Error *err;
    uint32_t depth;
} Matcher;

static Match match_types(Matcher *m, SignatureCursor *a, SignatureCursor *b);

static Match match_if(bool condition)
{
    return condition ? MATCH_YES : MATCH_NO;
}

SignatureCursor member_signature(Member method)
{
    Bytes blob = metadata_blob(type_image(method.owner), method.token, METHOD_DEF_SIGNATURE);
    return (SignatureCursor){method.owner->module, reader_of(blob), method.owner->args};
}

static bool names_differ(TypeName a, TypeName b)
{
    return !string_equals(a.name, b.name) || !string_equals(a.name_space, b.name_space);
}

/* Whether two TypeRefs of one name lead through the same enclosing types to assemblies of one name and context. */
static bool same_scope(const Module *a, Token in_a, const Module *b, Token in_b)
{
    for (uint32_t depth = 0; depth < SIGNATURE_MAX_DEPTH && token_table(in_a) == token_table(in_b); depth++) {
        if (token_table(in_a) == TABLE_ASSEMBLY_REF)
            return a->context == b->context && !a->dynamic && !b->dynamic &&
                   string_equals(metadata_string(a->image, in_a, ASSEMBLY_REF_NAME),
                                 metadata_string(b->image, in_b, ASSEMBLY_REF_NAME));
        if (token_table(in_a) != TABLE_TYPE_REF ||
            (depth > 0 && names_differ(metadata_type_name(a->image, in_a), metadata_type_name(b->image, in_b))))
            break;
        in_a = metadata_token(a->image, in_a, TYPE_REF_SCOPE);
        in_b = metadata_token(b->image, in_b, TYPE_REF_SCOPE);
    }
    return false;
}

static SignatureCursor spec_cursor(const SignatureCursor *outer, Token spec)
{
    Bytes blob = metadata_blob(outer->module->image, spec, TYPE_SPEC_SIGNATURE);
    return (SignatureCursor){outer->module, reader_of(blob), outer->type_args};
}

static Match match_tokens(Matcher *m, SignatureCursor *a, SignatureCursor *b)
{
    Token in_a = signature_read_token(&a->blob), in_b = signature_read_token(&b->blob);
    if (token_table(in_a) == TABLE_TYPE_SPEC && token_table(in_b) == TABLE_TYPE_SPEC) {
        SignatureCursor spec_a = spec_cursor(a, in_a), spec_b = spec_cursor(b, in_b);
        return match_types(m, &spec_a, &spec_b);
    }
    if (a->module == b->module && in_a == in_b)
        return MATCH_YES;
    if (token_table(in_a) == TABLE_TYPE_SPEC || token_table(in_b) == TABLE_TYPE_SPEC ||
        names_differ(metadata_type_name(a->module->image, in_a), metadata_type_name(b->module->image, in_b)))
        return MATCH_NO;
    if (same_scope(a->module, in_a, b->module, in_b))
        return MATCH_YES;
    Type *type_a = type_name_token(a->module, in_a, NULL, m->err);
    Type *type_b = type_a ? type_name_token(b->module, in_b, NULL, m->err) : NULL;
    return type_b ? match_if(type_a == type_b) : MATCH_FAILED;
}

/* The type that stands next by substitution or by handle, which is then consumed; otherwise NULL. */
static Type *take_known_type(SignatureCursor *cursor)
{
    Reader ahead = cursor->blob;
    ElementType kind = read_u8(&ahead);
    Type *type = NULL;
    if (kind == ELEMENT_TYPE_VAR && cursor->type_args) {
        uint32_t index = read_compressed(&ahead);
        type = index < cursor->type_args->count ? cursor->type_args->items[index] : NULL;
    } else if (kind == ELEMENT_TYPE_INTERNAL && cursor->module->dynamic) {
        type = type_from_handle((uintptr_t)read_unsigned(&ahead, POINTER_SIZE));
    }
    if (type)
        cursor->blob = ahead;
    return type;
}

static Match match_known_type(Matcher *m, Type *type, SignatureCursor *cursor);

static Match match_known_types(Matcher *m, Type *const *types, uint32_t count, SignatureCursor *cursor)
{
    Match match = MATCH_YES;
    for (uint32_t i = 0; i < count && match == MATCH_YES; i++)
        match = match_known_type(m, types[i], cursor);
    return match;
}

/* Recurses only as deep as `type` goes. */
static Match match_known_type(Matcher *m, Type *type, SignatureCursor *cursor)
{
    Type *other = take_known_type(cursor);
    if (other)
        return match_if(other == type);
    Reader *blob = &cursor->blob;
    ElementType kind = read_u8(blob);
    if (kind == ELEMENT_TYPE_CLASS || kind == ELEMENT_TYPE_VALUETYPE) {
        Token token = signature_read_token(blob);
        TypeName name = {type_namespace(type), type_name(type)};
        if (!type_has_definition(type) || names_differ(name, metadata_type_name(cursor->module->image, token)))
            return MATCH_NO;
        other = type_name_token(cursor->module, token, &(GenericContext){cursor->type_args, NULL}, m->err);
        return other ? match_if(other == type) : MATCH_FAILED;
    }
    if (kind == ELEMENT_TYPE_GENERICINST) {
        Match match = type->args ? match_known_type(m, type->definition, cursor) : MATCH_NO;
        if (match != MATCH_YES)
            return match;
        return read_compressed(blob) == type->args->count
                   ? match_known_types(m, type->args->items, type->args->count, cursor)
                   : MATCH_NO;
    }
    if (kind != type->element_type)
        return MATCH_NO;
    if (type_is_generic_variable(type))
        return match_if(read_compressed(blob) == type_parameter_index(type));
    if (kind == ELEMENT_TYPE_FNPTR) {
        const Signature *function = type->function;
        Match match = signature_read_head(blob).param_count == function->param_count
                          ? match_known_type(m, function->result, cursor)
                          : MATCH_NO;
        return match == MATCH_YES ? match_known_types(m, function->params, function->param_count, cursor) : match;
    }
    Match match = type->element ? match_known_type(m, type->element, cursor) : MATCH_YES;
    if (match == MATCH_YES && kind == ELEMENT_TYPE_ARRAY)
        return match_if(signature_read_array_shape(blob) == type->rank);
    return match;
}

static Match match_type_lists(Matcher *m, SignatureCursor *a, SignatureCursor *b, uint32_t count)
{
    Match match = MATCH_YES;
    for (uint32_t i = 0; i < count && match == MATCH_YES; i++)
        match = match_types(m, a, b);
    return match;
}

static Match match_methods(Matcher *m, SignatureCursor *a, SignatureCursor *b, bool with_result)
{
    SignatureHead head_a = signature_read_head(&a->blob), head_b = signature_read_head(&b->blob);
    if (head_a.convention != head_b.convention || head_a.generic_count != head_b.generic_count)
        return MATCH_NO;
    /* A call of a vararg method has more parameters than its definition, after a sentinel. */
    bool vararg = (head_a.convention & CALLCONV_KIND_MASK) == CALLCONV_VARARG;
    if (head_a.param_count != head_b.param_count && !vararg)
        return MATCH_NO;
    if (!with_result) {
        signature_skip_type(&a->blob);
        signature_skip_type(&b->blob);
    }
    Match match = match_type_lists(m, a, b, with_result + MIN(head_a.param_count, head_b.param_count));
    if (match == MATCH_YES && head_a.param_count != head_b.param_count)
        return match_if(peek_u8(head_a.param_count > head_b.param_count ? &a->blob : &b->blob) ==
                        ELEMENT_TYPE_SENTINEL);
    return match;
}

static Match match_array_shapes(Reader *a, Reader *b)
{
    const uint8_t *start_a = a->next, *start_b = b->next;
    signature_read_array_shape(a);
    signature_read_array_shape(b);
    size_t length = (size_t)(a->next - start_a);
    return match_if(length == (size_t)(b->next - start_b) && memcmp(start_a, start_b, length) == 0);
}

static Match match_unguarded(Matcher *m, SignatureCursor *a, SignatureCursor *b)
{
    Type *known = take_known_type(a);
    if (known)
        return match_known_type(m, known, b);
    known = take_known_type(b);
    if (known)
        return match_known_type(m, known, a);

    ElementType kind = read_u8(&a->blob);
    if (kind != read_u8(&b->blob))
        return MATCH_NO;
    Match match;
    switch (kind) {
    case ELEMENT_TYPE_CLASS:
    case ELEMENT_TYPE_VALUETYPE: return match_tokens(m, a, b);
    case ELEMENT_TYPE_VAR:
    case ELEMENT_TYPE_MVAR: return match_if(read_compressed(&a->blob) == read_compressed(&b->blob));
    case ELEMENT_TYPE_SZARRAY:
    case ELEMENT_TYPE_PTR:
    case ELEMENT_TYPE_BYREF:
    case ELEMENT_TYPE_PINNED:
    case ELEMENT_TYPE_SENTINEL: return match_types(m, a, b);
    case ELEMENT_TYPE_FNPTR: return match_methods(m, a, b, true);
    case ELEMENT_TYPE_CMOD_REQD:
    case ELEMENT_TYPE_CMOD_OPT: match = match_tokens(m, a, b); return match == MATCH_YES ? match_types(m, a, b) : match;
    case ELEMENT_TYPE_ARRAY:
        match = match_types(m, a, b);
        return match == MATCH_YES ? match_array_shapes(&a->blob, &b->blob) : match;
    case ELEMENT_TYPE_GENERICINST: {
        match = match_types(m, a, b);
        if (match != MATCH_YES)
            return match;
        uint32_t count = read_compressed(&a->blob);
        return count == read_compressed(&b->blob) ? match_type_lists(m, a, b, count) : MATCH_NO;
    }
    default: return match_if(kind != ELEMENT_TYPE_END);
    }
}

static Match match_types(Matcher *m, SignatureCursor *a, SignatureCursor *b)
{
    if (m->depth == SIGNATURE_MAX_DEPTH)
        return MATCH_NO;
    m->depth++;
    Match match = match_unguarded(m, a, b);
    m->depth--;
    return match == MATCH_YES ? match_if(!a->blob.overrun && !b->blob.overrun) : match;
}

Match signatures_match(SignatureCursor a, SignatureCursor b, Error *err)
{
    if (a.blob.next == b.blob.next && a.type_args == b.type_args)
        return MATCH_YES;
    Matcher matcher = {err, 0};
    if (peek_u8(&a.blob) != CALLCONV_FIELD)
        return match_methods(&matcher, &a, &b, true);
    return read_u8(&a.blob) == read_u8(&b.blob) ? match_types(&matcher, &a, &b) : MATCH_NO;
}

Match signatures_match_but_for_result(SignatureCursor a, SignatureCursor b, Error *err)
{
    return match_methods(&(Matcher){err, 0}, &a, &b, false);
}
