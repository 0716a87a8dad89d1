#include "vm/debugger/eval/scope.h"

#include "vm/base/path.h"
#include "vm/binder/assembly.h"
#include "vm/debugger/eval/names.h"
#include "vm/types/constraints.h"
#include "vm/types/construct.h"

/* ---- Variables ---- */

static NamedValue *find_variable(const Scope *scope, const char *name)
{
    for (uint32_t i = 0; i < scope->variables.count; i++)
        if (string_equals(scope->variables.items[i].name, name))
            return &scope->variables.items[i];
    return NULL;
}

void scope_declare(Evaluator *ev, Scope *scope, const char *name, Value *value)
{
    NamedValue *earlier = find_variable(scope, name);
    if (earlier)
        earlier->value = value;
    else
        VECTOR_PUSH(&ev->arena, scope->variables, (NamedValue){name, value});
}

Value *scope_find_variable(const Scope *scope, const char *name)
{
    const NamedValue *variable = find_variable(scope, name);
    return variable ? variable->value : NULL;
}

const Using *scope_find_alias(const Scope *scope, const char *name)
{
    for (uint32_t i = 0; i < scope->usings.count; i++)
        if (scope->usings.items[i].alias && string_equals(scope->usings.items[i].alias, name))
            return &scope->usings.items[i];
    return NULL;
}

/* ---- Definitions, by their names in metadata ---- */

static Type *from_token(Evaluator *ev, Module *module, Token token)
{
    Error err;
    Type *type = type_from_token(module, token, NULL, &err);
    eval_require(ev, type, &err);
    return type;
}

static Type *find_defined(Evaluator *ev, Module *module, const char *name_space, const char *name, bool must_be_public)
{
    Token token = module->dynamic ? 0 : metadata_find_type(module->image, name_space, name);
    if (token_table(token) != TABLE_TYPE_DEF)
        return NULL;
    bool is_public = metadata_value(module->image, token, TYPE_DEF_FLAGS) & TYPE_ATTR_VISIBILITY_MASK;
    return is_public || !must_be_public ? from_token(ev, module, token) : NULL;
}

static Type *find_referenced(Evaluator *ev, Module *module, const char *name_space, const char *name)
{
    for (Token token = token_make(TABLE_TYPE_REF, 1); metadata_has(module->image, token); token++) {
        TypeName referenced = metadata_type_name(module->image, token);
        if (string_equals(referenced.name, name) && string_equals(referenced.name_space, name_space) && *name_space)
            return from_token(ev, module, token);
    }
    return NULL;
}

/* The framework's assembly of that name, if it has one. Asking the host first spares the program's resolve handlers. */
static Module *load_framework_assembly(Evaluator *ev, const char *name)
{
    Error err;
    Module *module = assembly_find_loaded(name);
    Image *image =
        module || strncmp(name, "System.", strlen("System.")) != 0 ? NULL : host_open_assembly(name, "", &err);
    if (!image)
        return module;
    image_close(image);
    AssemblyName wanted = {.name = name, .version = {VERSION_ANY, VERSION_ANY, VERSION_ANY, VERSION_ANY}};
    module = assembly_bind(&default_context, &wanted, NULL, &err);
    eval_require(ev, module, &err);
    return module;
}

/* `home` may be NULL. Another assembly's internal types are in reach if it has a PDB, and therefore is the user's. */
static Type *find_definition(Evaluator *ev, Module *home, const char *name_space, const char *name)
{
    Type *type =
        home ? find_defined(ev, home, name_space, name, false) ?: find_referenced(ev, home, name_space, name) : NULL;
    uint32_t count = 0;
    Module **modules = type ? NULL : assembly_list(&ev->arena, &count);
    for (uint32_t i = 0; i < count && !type; i++)
        type = find_defined(ev, modules[i], name_space, name, !module_pdb(modules[i]));
    return type;
}

static uint32_t count_of(const TypeList *list)
{
    return list ? list->count : 0;
}

static const char *with_arity(Evaluator *ev, const char *name, const TypeList *args)
{
    return args ? eval_format(ev, "%s`%u", name, args->count) : name;
}

static Type *instantiate(Evaluator *ev, Type *definition, const TypeList *outer_args, const TypeList *args)
{
    uint32_t outer_count = count_of(outer_args), count = outer_count + count_of(args);
    Type **all = ARENA_ARRAY(&ev->arena, Type *, count);
    for (uint32_t i = 0; i < count; i++)
        all[i] = i < outer_count ? outer_args->items[i] : args->items[i - outer_count];
    Error err;
    Type *type = eval_instantiate(ev, definition, all, count);
    if (args)
        eval_require(ev, type_check_constraints(type, &err), &err);
    return type;
}

/* ---- Types, by their names in source ---- */

static Module *home_of(const Scope *scope)
{
    return scope->type ? scope->type->module : host_entry_module();
}

Type *type_outer(Evaluator *ev, Type *type)
{
    Type *outer = type->token ? type_enclosing(type) : NULL;
    if (!outer)
        return NULL;
    return eval_instantiate(ev, outer, type->args ? type->args->items : NULL,
                            MIN(count_of(outer->args), count_of(type->args)));
}

Type *type_find_nested(Evaluator *ev, Type *enclosing, const char *name, const TypeList *args)
{
    Error err;
    if (token_table(enclosing->token) != TABLE_TYPE_DEF)
        return NULL;
    eval_require(ev, type_lay_out(enclosing, &err), &err);
    for (; enclosing; enclosing = enclosing->parent) {
        Token token =
            metadata_find_nested_type(enclosing->module->image, enclosing->token, "", with_arity(ev, name, args));
        if (token)
            return instantiate(ev, from_token(ev, enclosing->module, token), enclosing->args, args);
    }
    return NULL;
}

static Type *find_loaded(Evaluator *ev, const Scope *scope, const char *name_space, const char *name,
                         const TypeList *args)
{
    Type *definition = find_definition(ev, home_of(scope), name_space, with_arity(ev, name, args));
    return definition ? instantiate(ev, definition, NULL, args) : NULL;
}

/* The program may not have needed its assembly so far. */
Type *scope_find_type_in(Evaluator *ev, const Scope *scope, const char *name_space, const char *name,
                         const TypeList *args)
{
    Type *type = find_loaded(ev, scope, name_space, name, args);
    return type || !load_framework_assembly(ev, name_space) ? type : find_loaded(ev, scope, name_space, name, args);
}

static Type *find_argument(const Module *module, Token owner, const TypeList *args, const char *name)
{
    TokenList params = metadata_list(module->image, owner, LIST_GENERIC_PARAMS);
    for (uint32_t i = 0; i < MIN(params.count, count_of(args)); i++)
        if (string_equals(metadata_string(module->image, token_list_at(params, i), GENERIC_PARAM_NAME), name))
            return args->items[i];
    return NULL;
}

static Type *find_type_parameter(const Scope *scope, const char *name)
{
    const Method *method = scope->method;
    const Type *owner = method ? method->owner : scope->type;
    Type *type = method ? find_argument(owner->module, method->token, method->args, name) : NULL;
    return type || !owner || !owner->args ? type : find_argument(owner->module, owner->token, owner->args, name);
}

typedef VECTOR(const char *) Namespaces;

/* The code's own, from the innermost to the global one, and then those that it imports. */
static Namespaces list_namespaces(Evaluator *ev, const Scope *scope)
{
    Namespaces list = {0};
    const Type *outermost = scope->type;
    while (outermost && outermost->token && type_enclosing(outermost))
        outermost = type_enclosing(outermost);
    const char *own = outermost ? type_namespace(outermost) : "";
    for (size_t end = strlen(own); end; end--)
        if (own[end] == '.' || !own[end])
            VECTOR_PUSH(&ev->arena, list, arena_substring(&ev->arena, own, end));
    VECTOR_PUSH(&ev->arena, list, "");
    for (uint32_t i = 0; i < scope->usings.count; i++)
        if (scope->usings.items[i].name_space && !scope->usings.items[i].alias)
            VECTOR_PUSH(&ev->arena, list, scope->usings.items[i].name_space);
    VECTOR_PUSH(&ev->arena, list, "System");
    VECTOR_PUSH(&ev->arena, list, "System.Linq");
    return list;
}

Type *scope_find_type(Evaluator *ev, const Scope *scope, const char *name, const TypeList *args)
{
    if (name_of_keyword_type(name) && !args)
        return find_defined(ev, corelib, "System", name_of_keyword_type(name), false);
    Type *type = args ? NULL : find_type_parameter(scope, name);
    for (Type *outer = scope->type; outer && !type; outer = type_outer(ev, outer))
        type = type_find_nested(ev, outer, name, args);
    Namespaces namespaces = list_namespaces(ev, scope);
    for (uint32_t i = 0; i < namespaces.count && !type; i++)
        type = find_loaded(ev, scope, namespaces.items[i], name, args);
    for (uint32_t i = 0; i < namespaces.count && !type; i++)
        type = scope_find_type_in(ev, scope, namespaces.items[i], name, args);
    return type;
}

Type *type_find_serialized(Evaluator *ev, Module *module, const char *name)
{
    char *outer = arena_substring(&ev->arena, name, strcspn(name, "+,[")), *dot = strrchr(outer, '.');
    if (dot)
        *dot = '\0';
    Type *type = find_definition(ev, module, dot ? outer : "", dot ? dot + 1 : outer);
    for (name += strcspn(name, "+,["); type && *name == '+'; name += strcspn(name, "+,[")) {
        name++;
        const char *inner = arena_substring(&ev->arena, name, strcspn(name, "+,["));
        Token token = metadata_find_nested_type(type->module->image, type->token, "", inner);
        type = token ? from_token(ev, type->module, token) : NULL;
    }
    return type;
}

/* ---- Extension methods ---- */

static bool is_extension(const Module *module, Token token)
{
    return metadata_find_attribute(module->image, token, "System.Runtime.CompilerServices", "ExtensionAttribute");
}

static void add_extensions(Evaluator *ev, MethodList *list, Module *module, Namespaces namespaces, const char *name)
{
    enum { STATIC_CLASS = TYPE_ATTR_ABSTRACT | TYPE_ATTR_SEALED };
    for (Token token = token_make(TABLE_TYPE_DEF, 1); metadata_has(module->image, token); token++) {
        if ((metadata_value(module->image, token, TYPE_DEF_FLAGS) & STATIC_CLASS) != STATIC_CLASS)
            continue;
        bool is_in_reach = false;
        for (uint32_t i = 0; i < namespaces.count; i++)
            is_in_reach |= string_equals(metadata_type_name(module->image, token).name_space, namespaces.items[i]);
        MethodList methods = {0};
        if (is_in_reach && is_extension(module, token))
            overloads_add(ev, &methods, from_token(ev, module, token), name, true);
        for (uint32_t i = 0; i < methods.count; i++)
            if (is_extension(method_module(methods.items[i]), methods.items[i]->token))
                VECTOR_PUSH(&ev->arena, *list, methods.items[i]);
    }
}

MethodList scope_find_extensions(Evaluator *ev, const Scope *scope, const char *name)
{
    MethodList list = {0};
    Namespaces namespaces = list_namespaces(ev, scope);
    load_framework_assembly(ev, "System.Linq");
    uint32_t count;
    Module **modules = assembly_list(&ev->arena, &count);
    for (uint32_t i = 0; i < count; i++)
        if (!modules[i]->dynamic)
            add_extensions(ev, &list, modules[i], namespaces, name);
    return list;
}
