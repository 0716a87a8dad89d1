/* vm/types/member_ref.c - from the tokens in IL to methods and fields. */
#include "vm/types/constraints.h"
#include "vm/types/construct.h"
#include "vm/types/internal.h"
#include "vm/types/names.h"

/* What a MemberRef names is the same in every generic context, but for the owner's arguments. So the cache keeps the
 * member's row, and above it the number of base classes between the named type and the declaring one, and whether it is
 * a field. */
enum { STEPS_SHIFT = 24, MAX_CACHED_STEPS = 0x7F, FIELD_SHIFT = 31 };

typedef struct {
    ListKind list;
    TableId table;
    Column name, signature;
} MemberKind;

static const MemberKind methods = {LIST_METHODS, TABLE_METHOD_DEF, METHOD_DEF_NAME, METHOD_DEF_SIGNATURE};
static const MemberKind fields = {LIST_FIELDS, TABLE_FIELD, FIELD_NAME, FIELD_SIGNATURE};

static bool bad_token(const Module *module, Token token, const MemberKind *kind, Error *err)
{
    return error_set(err, ERR_BAD_IMAGE, "The token 0x%08X in assembly '%s' does not name a %s.", token, module->name,
                     kind == &methods ? "method" : "field");
}

static SignatureCursor reference_signature(Module *module, Token reference)
{
    return (SignatureCursor){module, reader_of(metadata_blob(module->image, reference, MEMBER_REF_SIGNATURE)), NULL};
}

static bool is_field_reference(Module *module, Token reference)
{
    uint32_t known = row_map_get(&module->types->member_refs, reference);
    if (known)
        return known >> FIELD_SHIFT;
    Reader blob = reference_signature(module, reference).blob;
    return peek_u8(&blob) == CALLCONV_FIELD;
}

Field *field_fail_missing(const Type *owner, const char *name, Error *err)
{
    Text text = {0};
    type_format_name(&text, owner->definition, NAME_NAMESPACE | NAME_FULL_INSTANTIATION);
    error_set(err, ERR_MISSING_FIELD, "Field not found: '%s.%s'.", text_string(&text), name);
    text_free(&text);
    return NULL;
}

static bool fail_missing(Module *module, Token reference, const Type *owner, const MemberKind *kind, Error *err)
{
    const char *name = metadata_string(module->image, reference, MEMBER_REF_NAME);
    if (kind == &fields)
        return field_fail_missing(owner, name, err) != NULL;
    Text text = {0};
    member_format_reference(&text, owner, name, reference_signature(module, reference));
    error_set(err, ERR_MISSING_METHOD, "Method not found: '%s'.", text_string(&text));
    text_free(&text);
    return false;
}

static Match search_type(Type *type, const char *name, SignatureCursor wanted, const MemberKind *kind, Token *token,
                         Error *err)
{
    const Image *image = type_image(type);
    TokenList rows = type_rows(type, kind->list);
    for (uint32_t i = 0; i < rows.count; i++) {
        *token = token_list_at(rows, i);
        const char *candidate = metadata_string(image, *token, kind->name);
        if (candidate[0] != name[0] || !string_equals(candidate, name))
            continue;
        Reader blob = reader_of(metadata_blob(image, *token, kind->signature));
        Match match = signatures_match(wanted, (SignatureCursor){type->module, blob, type->args}, err);
        if (match != MATCH_NO)
            return match;
    }
    return MATCH_NO;
}

/* Searches the definition and its base classes, in which each !n of the reference is the definition's own. */
static bool search(Module *module, Token reference, Type *named, const MemberKind *kind, uint32_t *steps, Token *token,
                   Error *err)
{
    const char *name = metadata_string(module->image, reference, MEMBER_REF_NAME);
    SignatureCursor wanted = reference_signature(module, reference);
    Type *type = named->definition;
    wanted.type_args = type->args;
    for (*steps = 0; type; type = type->parent, ++*steps) {
        Match match = search_type(type, name, wanted, kind, token, err);
        if (match != MATCH_NO)
            return match == MATCH_YES;
        if (string_equals(name, ".ctor") || string_equals(name, ".cctor"))
            break;
        if (!type_load_parent(type, err))
            return false;
    }
    return fail_missing(module, reference, named, kind, err);
}

static bool find_in_owner(Module *module, Token reference, Type *owner, const MemberKind *kind, Member *member,
                          Error *err)
{
    RowMap *cache = &module->types->member_refs;
    uint32_t known = row_map_get(cache, reference), steps = known >> STEPS_SHIFT & MAX_CACHED_STEPS;
    Token token = token_make(kind->table, token_row(known));
    if (!known) {
        if (!search(module, reference, owner, kind, &steps, &token, err))
            return false;
        Token named = metadata_token(module->image, reference, MEMBER_REF_CLASS);
        Reader spec = reader_of(metadata_blob(module->image, named, TYPE_SPEC_SIGNATURE));
        bool depends_on_context = peek_u8(&spec) == ELEMENT_TYPE_VAR || peek_u8(&spec) == ELEMENT_TYPE_MVAR;
        if (steps <= MAX_CACHED_STEPS && !depends_on_context)
            row_map_publish(cache, module->image, reference,
                            (uint32_t)(kind == &fields) << FIELD_SHIFT | steps << STEPS_SHIFT | token_row(token));
    }
    if (steps && !type_load_parent(owner, err))
        return false;
    while (steps--)
        owner = owner->parent;
    *member = (Member){owner, token};
    return true;
}

/* Finding a member's owner is a binary search, and often finds the owner of the one before. */
static Type *name_owner(Module *module, Token token, const MemberKind *kind, Error *err)
{
    static __thread Type *latest;
    Type *owner = latest;
    if (!owner || owner->module != module || token_list_index(type_rows(owner, kind->list), token) < 0)
        owner = type_name_token(module, metadata_owner(module->image, token), NULL, err);
    latest = is_in_zone(owner) ? NULL : owner;
    return owner;
}

/* For a method of an array type, which has no MethodDef, leaves `member->token` as the MemberRef. */
static bool find_member(Module *module, Token token, const GenericContext *context, const MemberKind *kind,
                        Member *member, Error *err)
{
    const Image *image = module->image;
    if (!metadata_has(image, token))
        return bad_token(module, token, kind, err);
    if (token_table(token) == kind->table) {
        *member = (Member){name_owner(module, token, kind, err), token};
        return member->owner != NULL;
    }
    if (token_table(token) != TABLE_MEMBER_REF || is_field_reference(module, token) != (kind == &fields))
        return bad_token(module, token, kind, err);

    Token named = metadata_token(image, token, MEMBER_REF_CLASS);
    if (token_table(named) == TABLE_METHOD_DEF) /* a call of a vararg method */
        return find_member(module, named, context, kind, member, err);
    Type *owner =
        type_name_token(module, token_table(named) == TABLE_MODULE_REF ? GLOBAL_TYPE_TOKEN : named, context, err);
    if (!owner)
        return false;
    member->owner = owner;
    if (type_is_array(owner) && kind == &methods) {
        const char *name = metadata_string(image, token, MEMBER_REF_NAME);
        Reader blob = reference_signature(module, token).blob;
        *member = (Member){owner, token};
        if (method_of_array_named(owner, name, signature_read_head(&blob).param_count))
            return true;
    }
    return find_in_owner(module, token, owner, kind, member, err);
}

bool member_find_method(Module *module, Token token, const GenericContext *context, Member *method, Error *err)
{
    return find_member(module, token, context, &methods, method, err) &&
           (!type_is_array(method->owner) || bad_token(module, token, &methods, err));
}

/* A faulty type fails at any use of its members, even one that makes no object. */
static bool check_owner(const Module *module, Type *owner, Error *err)
{
    if (!module->types->vouched && !type_check_constraints(owner, err))
        return false;
    return owner->module->types->vouched || owner->token == GLOBAL_TYPE_TOKEN || type_prepare(owner, err);
}

/* A fault of the owner's is reported in preference to a missing member. */
static bool find_checked(Module *module, Token token, const GenericContext *context, const MemberKind *kind,
                         Member *member, Error *err)
{
    bool found = find_member(module, token, context, kind, member, err);
    if (!found && err->kind != ERR_MISSING_METHOD && err->kind != ERR_MISSING_FIELD)
        return false;
    return check_owner(module, member->owner, err) && found;
}

static const TypeList *read_method_arguments(Module *module, Token spec, const GenericContext *context, Member generic,
                                             Error *err)
{
    TYPE_BUFFER(args);
    Reader blob = reader_of(metadata_blob(module->image, spec, METHOD_SPEC_INSTANTIATION));
    Reader definition = member_signature(generic).blob;
    bool well_formed = read_u8(&blob) == CALLCONV_INSTANTIATION;
    uint32_t count = read_compressed(&blob);
    well_formed &= count > 0 && count == signature_read_head(&definition).generic_count;
    while (well_formed && args.count < count) {
        Type *arg = type_from_signature(module, &blob, context, err);
        if (!arg)
            return NULL;
        well_formed = type_can_be_argument(arg);
        type_buffer_add(&args, arg);
    }
    if (well_formed)
        return type_list(args.items, args.count);
    bad_token(module, spec, &methods, err);
    return NULL;
}

static Method *instantiate(Module *module, Token spec, const GenericContext *context, Error *err)
{
    Member generic;
    if (!member_find_method(module, metadata_token(module->image, spec, METHOD_SPEC_METHOD), context, &generic, err) ||
        !check_owner(module, generic.owner, err))
        return NULL;
    const TypeList *args = read_method_arguments(module, spec, context, generic, err);
    Method *method = args ? method_get(generic.owner, generic.token, args) : NULL;
    return method && (module->types->vouched || method_check_constraints(method, err)) ? method : NULL;
}

Method *method_from_token(Module *module, Token token, const GenericContext *context, Error *err)
{
    if (token_table(token) == TABLE_METHOD_SPEC)
        return instantiate(module, token, context, err);
    if (token_table(token) == TABLE_METHOD_DEF) {
        Method *known = address_unpack(row_map_get(&module->types->method_defs, token));
        if (known)
            return check_owner(module, known->owner, err) ? known : NULL;
    }
    Member member;
    if (!find_checked(module, token, context, &methods, &member, err))
        return NULL;
    if (!type_is_array(member.owner))
        return method_get(member.owner, member.token, NULL);
    Reader blob = reference_signature(module, token).blob;
    return method_of_array_named(member.owner, metadata_string(module->image, token, MEMBER_REF_NAME),
                                 signature_read_head(&blob).param_count);
}

Field *field_from_token(Module *module, Token token, const GenericContext *context, Error *err)
{
    RowMap *cache = token_table(token) == TABLE_FIELD ? &module->types->field_defs : NULL;
    Field *field = cache ? address_unpack(row_map_get(cache, token)) : NULL;
    if (field)
        return field;
    Member member;
    if (!find_checked(module, token, context, &fields, &member, err))
        return NULL;
    uint32_t count;
    int32_t index = token_list_index(type_rows(member.owner, LIST_FIELDS), member.token);
    if (index < 0) {
        bad_token(module, token, &fields, err);
        return NULL;
    }
    field = &fields_of(member.owner, &count)[index];
    if (!field_load(field, err))
        return NULL;
    if (cache)
        row_map_publish(cache, module->image, token, address_pack(field));
    return field;
}
