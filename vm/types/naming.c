/* vm/types/naming.c - from tokens and names to types: definitions, references, forwarders and generic parameters. */
#include "vm/base/keep.h"
#include "vm/types/constraints.h"
#include "vm/types/construct.h"
#include "vm/types/contract.h"
#include "vm/types/hooks.h"
#include "vm/types/internal.h"

KEPT Module *corelib;

enum { MAX_FORWARDS = 64 };

void module_init_types(Module *module)
{
    module->types = NEW_BESIDE(module, ModuleTypes);
    module->types->vouched = !module->dynamic && image_kind(module->image).is_ready_to_run;
    if (module == corelib)
        contract_choose(module->image);
}

void module_forget_references(Module *module)
{
    module->types->type_refs = module->types->member_refs = (RowMap){};
}

void module_complete_type(Module *module, Token type_def)
{
    row_map_publish(&module->types->completed, module->image, type_def, 1);
}

bool module_type_is_complete(const Module *module, Token type_def)
{
    return !module->dynamic || row_map_get(&module->types->completed, type_def);
}

static Type *publish(RowMap *map, const Module *module, Token token, Type *type)
{
    return address_unpack(row_map_publish(map, module->image, token, address_pack(type)));
}

static Type *bad_token(const Module *module, Token token, Error *err)
{
    error_set(err, ERR_BAD_IMAGE, "The token 0x%08X in assembly '%s' does not name a type.", token, module->name);
    return NULL;
}

Type *type_generic_parameter(Module *module, Token generic_param)
{
    Type *type = address_unpack(row_map_get(&module->types->generic_params, generic_param));
    if (type)
        return type;
    bool of_method = token_table(metadata_owner(module->image, generic_param)) == TABLE_METHOD_DEF;
    type = type_new(module, of_method ? ELEMENT_TYPE_MVAR : ELEMENT_TYPE_VAR, TRAIT_OPEN | TRAIT_PARENT_LOADED);
    type->module = module;
    type->token = generic_param;
    type->attributes = metadata_value(module->image, generic_param, GENERIC_PARAM_FLAGS);
    atomic_init(&type->stage, TYPE_PREPARED);
    return publish(&module->types->generic_params, module, generic_param, type);
}

const TypeList *generic_parameters_of(Module *module, Token owner)
{
    TYPE_BUFFER(parameters);
    TokenList rows = metadata_list(module->image, owner, LIST_GENERIC_PARAMS);
    for (uint32_t i = 0; i < rows.count; i++)
        type_buffer_add(&parameters, type_generic_parameter(module, token_list_at(rows, i)));
    return type_list(parameters.items, parameters.count);
}

/* Goes by the base class's name, so that nothing else is loaded. type_load_parent checks the guess. */
static uint32_t traits_from_base(const Module *module, Token token)
{
    Token base = metadata_token(module->image, token, TYPE_DEF_EXTENDS);
    if (token_table(base) != (module == corelib ? TABLE_TYPE_DEF : TABLE_TYPE_REF))
        return 0;
    TypeName name = metadata_type_name(module->image, base);
    uint32_t traits = string_equals(name.name, "ValueType")           ? TRAIT_VALUE_TYPE
                      : string_equals(name.name, "Enum")              ? TRAIT_VALUE_TYPE | TRAIT_ENUM
                      : string_equals(name.name, "MulticastDelegate") ? TRAIT_DELEGATE
                                                                      : 0;
    return traits && string_equals(name.name_space, "System") ? traits : 0;
}

static uint32_t traits_from_parameters(const TypeList *parameters)
{
    uint32_t traits = 0;
    for (uint32_t i = 0; i < type_list_count(parameters); i++)
        traits |= TRAIT_OPEN | (parameters->items[i]->attributes & GENERIC_ATTR_VARIANCE_MASK ? TRAIT_VARIANT : 0);
    return traits;
}

static bool is_complete(Module *module, Token token, Error *err)
{
    if (token == GLOBAL_TYPE_TOKEN || module_type_is_complete(module, token))
        return true;
    if (module->demand_type && !module->demand_type(module, token, err))
        return false;
    TypeName name = metadata_type_name(module->image, token);
    return module_type_is_complete(module, token) || type_fail_missing(module, name.name_space, name.name, err);
}

static Type *name_definition(Module *module, Token token, Error *err)
{
    Type *type = address_unpack(row_map_get(&module->types->type_defs, token));
    if (LIKELY(type))
        return type;
    if (!metadata_has(module->image, token))
        return bad_token(module, token, err);
    if (!is_complete(module, token, err))
        return NULL;

    const TypeList *parameters = generic_parameters_of(module, token);
    uint32_t traits = traits_from_base(module, token) | traits_from_parameters(parameters);
    ElementType primitive = ELEMENT_TYPE_END;
    if (module == corelib) {
        TypeName name = metadata_type_name(module->image, token);
        if (string_equals(name.name_space, "System")) {
            primitive = primitive_named(name.name);
            if (string_equals(name.name, "Enum"))
                traits = 0;
            else if (string_equals(name.name, "Nullable`1"))
                traits |= TRAIT_NULLABLE;
        }
    }

    type = type_new(module,
                    primitive                   ? primitive
                    : traits & TRAIT_VALUE_TYPE ? ELEMENT_TYPE_VALUETYPE
                                                : ELEMENT_TYPE_CLASS,
                    traits);
    if (primitive)
        primitive_set_storage(type, primitive);
    type->module = module;
    type->token = token;
    type->args = parameters;
    type->attributes = metadata_value(module->image, token, TYPE_DEF_FLAGS);
    return publish(&module->types->type_defs, module, token, type);
}

Type *type_find(Module *module, const char *name_space, const char *name, Error *err)
{
    for (uint32_t forwards = 0; forwards < MAX_FORWARDS; forwards++) {
        Token token = metadata_find_type(module->image, name_space, name);
        if (token_table(token) == TABLE_TYPE_DEF)
            return name_definition(module, token, err);
        Token home = token ? metadata_token(module->image, token, EXPORTED_TYPE_IMPLEMENTATION) : 0;
        if (token_table(home) != TABLE_ASSEMBLY_REF)
            break;
        module = types_hook_resolve_reference(module, home, err);
        if (!module)
            return NULL;
    }
    type_fail_missing(module, name_space, name, err);
    return NULL;
}

static Type *name_reference(Module *module, Token token, uint32_t depth, Error *err)
{
    Type *type = address_unpack(row_map_get(&module->types->type_refs, token));
    if (LIKELY(type))
        return type;
    if (!metadata_has(module->image, token) || depth > SIGNATURE_MAX_DEPTH)
        return bad_token(module, token, err);

    TypeName name = metadata_type_name(module->image, token);
    Token scope = metadata_token(module->image, token, TYPE_REF_SCOPE);
    if (token_table(scope) == TABLE_TYPE_REF) {
        Type *outer = name_reference(module, scope, depth + 1, err);
        if (!outer)
            return NULL;
        Token nested = metadata_find_nested_type(type_image(outer), outer->token, name.name_space, name.name);
        if (nested)
            type = name_definition(outer->module, nested, err);
        else
            type_fail_missing(outer->module, name.name_space, name.name, err);
    } else {
        Module *home =
            token_table(scope) == TABLE_ASSEMBLY_REF ? types_hook_resolve_reference(module, scope, err) : module;
        type = home ? type_find(home, name.name_space, name.name, err) : NULL;
    }
    return type ? publish(&module->types->type_refs, module, token, type) : NULL;
}

/* A method names the same few instantiations again and again, so each thread remembers its latest. */
static Type *name_specification(Module *module, Token token, const GenericContext *context, Error *err)
{
    enum { RECENT_COUNT = 32 };
    static __thread struct Recent {
        uint32_t module, token, type_args, method_args, type;
    } recent[RECENT_COUNT];
    struct Recent *entry = &recent[token % RECENT_COUNT];
    uint32_t type_args = context ? address_pack(context->type_args) : 0,
             method_args = context ? address_pack(context->method_args) : 0;
    if (entry->token == token && entry->module == address_pack(module->types) && entry->type_args == type_args &&
        entry->method_args == method_args)
        return address_unpack(entry->type);

    if (!metadata_has(module->image, token))
        return bad_token(module, token, err);
    Reader blob = reader_of(metadata_blob(module->image, token, TYPE_SPEC_SIGNATURE));
    Type *type = type_from_signature(module, &blob, context, err);
    bool may_be_freed =
        is_in_zone(module) || is_in_zone(address_unpack(type_args)) || is_in_zone(address_unpack(method_args));
    if (type && !may_be_freed)
        *entry = (struct Recent){address_pack(module->types), token, type_args, method_args, address_pack(type)};
    return type;
}

Type *type_name_token(Module *module, Token token, const GenericContext *context, Error *err)
{
    if (token_table(token) == TABLE_TYPE_DEF)
        return name_definition(module, token, err);
    if (token_table(token) == TABLE_TYPE_REF)
        return name_reference(module, token, 0, err);
    if (token_table(token) == TABLE_TYPE_SPEC)
        return name_specification(module, token, context, err);
    return bad_token(module, token, err);
}

Type *type_peek(const Module *module, Token token)
{
    const RowMap *map = token_table(token) == TABLE_TYPE_DEF   ? &module->types->type_defs
                        : token_table(token) == TABLE_TYPE_REF ? &module->types->type_refs
                                                               : NULL;
    return map ? address_unpack(row_map_get(map, token)) : NULL;
}

Type *type_name_supertype(Type *type, Token token, Error *err)
{
    GenericContext context = type_context(type);
    Type *supertype = type_name_token(type->module, token, &context, err);
    if (!supertype && err->kind == ERR_BAD_IMAGE && token_table(token) == TABLE_TYPE_SPEC) {
        /* If the type is of the wrong kind, that is reported in place of the error inside it. */
        Reader blob = reader_of(metadata_blob(type_image(type), token, TYPE_SPEC_SIGNATURE));
        bool is_instantiation = read_u8(&blob) == ELEMENT_TYPE_GENERICINST;
        if (!is_instantiation || read_u8(&blob) != ELEMENT_TYPE_CLASS)
            type_reject(type, "the format is invalid", err);
    }
    return supertype;
}

Type *type_from_token(Module *module, Token token, const GenericContext *context, Error *err)
{
    Type *type = type_name_token(module, token, context, err);
    if (type && !module->types->vouched && !type_check_constraints(type, err))
        return NULL;
    return type;
}
