#include "vm/image/dependencies.h"

#include "loader/image.h"
#include "loader/signature.h"
#include "vm/binder/assembly.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"

/* The references that lead from a TypeRef to its definition: one, and another for each forwarder. */
typedef struct {
    const Module *module;
    Token type_ref;
    VECTOR(Dependency) steps;
} Route;

void dependencies_free(DependencySearch *search)
{
    arena_free(&search->arena);
    table_free(&search->routes);
    address_map_free(&search->visits);
}

static void add(DependencySearch *search, Dependency added)
{
    for (const Dependency *known = search->list.items; known < search->list.items + search->list.count; known++)
        if (known->from == added.from && known->reference == added.reference && known->to == added.to)
            return;
    VECTOR_PUSH(&search->arena, search->list, added);
}

/* For a module that the links so far should lead to. */
static void require(DependencySearch *search, Module *module)
{
    bool is_reached = module == corelib;
    for (uint32_t i = 0; i < search->list.count && !is_reached; i++)
        is_reached = search->list.items[i].to == module;
    if (is_reached)
        return;
    search->is_complete = false;
    add(search, (Dependency){.to = module});
}

/* ---- References ---- */

static bool is_route_of(const void *item, const void *key)
{
    const Route *route = item, *wanted = key;
    return route->module == wanted->module && route->type_ref == wanted->type_ref;
}

/* The reference has been resolved, so each step is known and the chain ends. */
static const Route *find_route(DependencySearch *search, Module *module, Token type_ref)
{
    Route wanted = {.module = module, .type_ref = type_ref};
    uint32_t hash = hash_mix(type_ref, (uintptr_t)module);
    Route *route = table_find(&search->routes, hash, is_route_of, &wanted);
    if (route)
        return route;
    route = ARENA_NEW(&search->arena, Route);
    *route = wanted;
    table_add(&search->routes, hash, route);

    Token scope;
    while (token_table(scope = metadata_token(module->image, type_ref, TYPE_REF_SCOPE)) == TABLE_TYPE_REF)
        type_ref = scope;
    TypeName name = metadata_type_name(module->image, type_ref);
    for (;;) {
        Module *next = token_table(scope) == TABLE_ASSEMBLY_REF ? module_set_reference(module, scope, NULL) : module;
        if (!next || next == corelib)
            return route;
        if (next != module)
            VECTOR_PUSH(&search->arena, route->steps, (Dependency){module, scope, next});
        module = next;
        Token found = metadata_find_type(module->image, name.name_space, name.name);
        scope = metadata_token(module->image, found, EXPORTED_TYPE_IMPLEMENTATION);
        if (token_table(scope) != TABLE_ASSEMBLY_REF)
            return route;
    }
}

/* ---- Signatures and tokens ---- */

static void visit_token(DependencySearch *search, Module *module, Token token);
static void visit_named_type(DependencySearch *search, Module *module, Token token);
static void visit_signature(DependencySearch *search, Module *module, Reader *blob, uint32_t depth);

static void visit_signature_type(DependencySearch *search, Module *module, Reader *blob, uint32_t depth)
{
    if (depth > SIGNATURE_MAX_DEPTH)
        signature_reject(blob);
    signature_skip_modifiers(blob);
    Reader whole = *blob;
    switch (read_u8(blob)) {
    case ELEMENT_TYPE_CLASS:
    case ELEMENT_TYPE_VALUETYPE: visit_named_type(search, module, signature_read_token(blob)); return;
    case ELEMENT_TYPE_PTR:
    case ELEMENT_TYPE_BYREF:
    case ELEMENT_TYPE_SZARRAY:
    case ELEMENT_TYPE_PINNED:
    case ELEMENT_TYPE_SENTINEL: visit_signature_type(search, module, blob, depth + 1); return;
    case ELEMENT_TYPE_FNPTR: visit_signature(search, module, blob, depth + 1); return;
    case ELEMENT_TYPE_GENERICINST:
        visit_signature_type(search, module, blob, depth + 1);
        for (uint32_t count = read_compressed(blob); count && !blob->overrun; count--)
            visit_signature_type(search, module, blob, depth + 1);
        return;
    case ELEMENT_TYPE_ARRAY: visit_signature_type(search, module, blob, depth + 1); break;
    default: break;
    }
    *blob = whole;
    signature_skip_type(blob);
}

/* Of a method, a field, locals or an instantiation. */
static void visit_signature(DependencySearch *search, Module *module, Reader *blob, uint32_t depth)
{
    uint8_t convention = read_u8(blob), kind = convention & CALLCONV_KIND_MASK;
    if (convention & CALLCONV_GENERIC)
        read_compressed(blob);
    uint32_t count = kind == CALLCONV_FIELD ? 1 : read_compressed(blob);
    count += kind != CALLCONV_FIELD && kind != CALLCONV_LOCALS && kind != CALLCONV_INSTANTIATION;
    for (; count && !blob->overrun; count--)
        visit_signature_type(search, module, blob, depth);
}

static void visit_blob(DependencySearch *search, Module *module, Token token, Column column)
{
    Reader blob = reader_of(metadata_blob(module->image, token, column));
    if (column == TYPE_SPEC_SIGNATURE)
        visit_signature_type(search, module, &blob, 0);
    else
        visit_signature(search, module, &blob, 0);
}

static void visit_rows(DependencySearch *search, Module *module, Token owner, ListKind kind, Column column)
{
    TokenList rows = metadata_list(module->image, owner, kind);
    for (uint32_t i = 0; i < rows.count; i++)
        visit_token(search, module, metadata_token(module->image, token_list_at(rows, i), column));
}

static void visit_constraints(DependencySearch *search, Module *module, Token owner)
{
    TokenList parameters = metadata_list(module->image, owner, LIST_GENERIC_PARAMS);
    for (uint32_t i = 0; module != corelib && i < parameters.count; i++)
        visit_rows(search, module, token_list_at(parameters, i), LIST_CONSTRAINTS, CONSTRAINT_TYPE);
}

/* Marshalling may lay out a class's fields in place too. */
static void visit_fields(DependencySearch *search, Module *module, Token type_def)
{
    TokenList fields = metadata_list(module->image, type_def, LIST_FIELDS);
    for (uint32_t i = 0; i < fields.count; i++) {
        Token field = token_list_at(fields, i);
        if (metadata_value(module->image, field, FIELD_FLAGS) & FIELD_ATTR_STATIC)
            continue;
        Reader blob = reader_of(metadata_blob(module->image, field, FIELD_SIGNATURE));
        read_u8(&blob);
        signature_skip_modifiers(&blob);
        ElementType kind = read_u8(&blob);
        if (search->follows_classes ||
            (kind == ELEMENT_TYPE_GENERICINST ? read_u8(&blob) : kind) == ELEMENT_TYPE_VALUETYPE)
            visit_blob(search, module, field, FIELD_SIGNATURE);
    }
}

static bool depends_on_processor(const Type *type)
{
    for (const Type *outer; (outer = type_enclosing(type));)
        type = outer;
    static const char intrinsics[] = "System.Runtime.Intrinsics", vector[] = "Vector";
    const char *name_space = type_namespace(type);
    return strncmp(name_space, intrinsics, sizeof intrinsics - 1) == 0 ||
           (string_equals(name_space, "System.Numerics") && strncmp(type_name(type), vector, sizeof vector - 1) == 0);
}

/* CoreLib refers to no other assembly, so of its types only the layout matters, which a vector may be part of. */
static void visit_definition(DependencySearch *search, const Type *type)
{
    uint32_t *visit = address_map_at(&search->visits, type);
    if (*visit == search->visit)
        return;
    *visit = search->visit;
    Module *module = type->module;
    if (module == corelib && (search->sees_processor |= depends_on_processor(type)))
        return;
    require(search, module);
    visit_token(search, module, metadata_token(module->image, type->token, TYPE_DEF_EXTENDS));
    visit_fields(search, module, type->token);
    if (module == corelib)
        return;
    visit_rows(search, module, type->token, LIST_INTERFACE_IMPLS, INTERFACE_IMPL_INTERFACE);
    visit_constraints(search, module, type->token);
}

static void visit_named_type(DependencySearch *search, Module *module, Token token)
{
    if (token_table(token) == TABLE_TYPE_SPEC) /* within a signature, where no compiler puts one */
        search->is_complete = false;
    const Type *type = type_peek(module, token);
    if (!type)
        return;
    const Route *route = token_table(token) == TABLE_TYPE_REF ? find_route(search, module, token) : NULL;
    for (uint32_t i = 0; route && i < route->steps.count; i++)
        add(search, route->steps.items[i]);
    visit_definition(search, type);
}

static void visit_token(DependencySearch *search, Module *module, Token token)
{
    const Image *image = module->image;
    switch (token_table(token)) {
    case TABLE_TYPE_DEF:
    case TABLE_TYPE_REF: visit_named_type(search, module, token); break;
    case TABLE_TYPE_SPEC: visit_blob(search, module, token, TYPE_SPEC_SIGNATURE); break;
    case TABLE_STANDALONE_SIG: visit_blob(search, module, token, STANDALONE_SIG_SIGNATURE); break;
    case TABLE_FIELD: visit_blob(search, module, token, FIELD_SIGNATURE); break;
    case TABLE_METHOD_DEF:
        visit_blob(search, module, token, METHOD_DEF_SIGNATURE);
        visit_constraints(search, module, token);
        break;
    case TABLE_MEMBER_REF:
        visit_token(search, module, metadata_token(image, token, MEMBER_REF_CLASS));
        visit_blob(search, module, token, MEMBER_REF_SIGNATURE);
        break;
    case TABLE_METHOD_SPEC:
        visit_token(search, module, metadata_token(image, token, METHOD_SPEC_METHOD));
        visit_blob(search, module, token, METHOD_SPEC_INSTANTIATION);
        break;
    default: break;
    }
}

/* ---- Methods ---- */

static void visit_type(DependencySearch *search, const Type *type)
{
    while (type && type->element)
        type = type->element;
    if (!type || token_table(type->token) != TABLE_TYPE_DEF)
        return;
    visit_definition(search, type->definition);
    for (uint32_t i = 0; type != type->definition && i < type->args->count; i++)
        visit_type(search, type->args->items[i]);
}

void dependencies_of_type(DependencySearch *search, const Type *type)
{
    search->visit++;
    search->list.count = 0;
    search->follows_classes = false;
    visit_type(search, type);
}

bool dependencies_find(DependencySearch *search, const Method *method, const AotKey *key, const ImportResult *import)
{
    search->visit++;
    search->list.count = 0;
    search->sees_processor = false;
    search->is_complete = true;
    search->follows_classes = method->attributes & METHOD_ATTR_PINVOKE_IMPL;
    for (uint32_t i = 0; i < key->module_count; i++)
        add(search, (Dependency){.to = key->modules[i]});
    for (uint32_t i = 0; i < import->mentions.count; i++) {
        Mention mention = import->mentions.items[i];
        if (mention.token) {
            require(search, mention.module);
            visit_token(search, mention.module, mention.token);
        } else {
            visit_type(search, mention.type);
        }
    }
    return search->is_complete;
}
