#include "vm/types/evict.h"

#include "vm/types/construct.h"
#include "vm/types/internal.h"

typedef struct {
    const Module *module;
    const TypeList *dependents;
    Module *const *modules;
    uint32_t module_count;
} Eviction;

static bool signature_is_stale(const Eviction *eviction, const Signature *signature);

static bool is_stale(const Eviction *eviction, const Type *type)
{
    if (type->element)
        return is_stale(eviction, type->element);
    if (type->element_type == ELEMENT_TYPE_FNPTR)
        return signature_is_stale(eviction, type->function);
    bool is_found = type->module == eviction->module || type_list_has(eviction->dependents, type->definition);
    for (uint32_t i = 0; !is_found && type != type->definition && i < type->args->count; i++)
        is_found = is_stale(eviction, type->args->items[i]);
    return is_found;
}

static bool signature_is_stale(const Eviction *eviction, const Signature *signature)
{
    bool is_found = is_stale(eviction, signature->result);
    for (uint32_t i = 0; !is_found && i < signature->param_count; i++)
        is_found = is_stale(eviction, signature->params[i]);
    return is_found;
}

static void forget_row(const RowMap *map, Token token)
{
    if (!row_map_get(map, token))
        return;
    _Atomic uint32_t *chunk = address_unpack(map->directory->chunks[token_row(token) / ROW_CHUNK]);
    chunk[token_row(token) % ROW_CHUNK] = 0;
}

static void forget_rows(const RowMap *map, TokenList rows)
{
    for (uint32_t i = 0; i < rows.count; i++)
        forget_row(map, token_list_at(rows, i));
}

/* A static that holds a value has memory of the old size. */
static void forget_stale_fields(Type *type, void *eviction)
{
    Field *fields = type->fields;
    for (uint32_t i = 0; fields && i < type_rows(type, LIST_FIELDS).count; i++) {
        if (!fields[i].type || !is_stale(eviction, fields[i].type))
            continue;
        if (fields[i].attributes & FIELD_ATTR_STATIC && !fields[i].thread_static && type_is_value_type(fields[i].type))
            fields[i].offset = 0;
        fields[i].type = NULL;
        forget_row(&type->module->types->field_defs, fields[i].token);
    }
}

static bool is_among(const Module *module, Module *const *modules, uint32_t count)
{
    while (count && modules[count - 1] != module)
        count--;
    return count;
}

static void forget_instance_fields(Type *type, void *eviction)
{
    const Eviction *scope = eviction;
    if (is_among(type->module, scope->modules, scope->module_count) && !is_stale(eviction, type))
        forget_stale_fields(type, eviction);
}

static void forget_stale_signature(Method *method, void *eviction)
{
    if (!method->signature || !signature_is_stale(eviction, method->signature))
        return;
    method->signature = NULL;
    if (type_is_delegate(method->owner) && method->owner->stage == TYPE_PREPARED)
        method->owner->auxiliary->delegate = NULL;
}

/* What is interned has the address of an evicted type in its key, and is therefore not found again. */
void types_evict(const Module *module, const TypeList *dependents, Module *const *modules, uint32_t module_count)
{
    Eviction eviction = {module, dependents, modules, module_count};
    for (uint32_t i = 0; i < module_count; i++)
        methods_visit(modules[i], forget_stale_signature, &eviction);
    lock_acquire(&types_lock);
    for (uint32_t i = 0; i < type_list_count(dependents); i++) {
        const Type *type = dependents->items[i];
        if (!is_among(type->module, modules, module_count))
            continue;
        forget_row(&type->module->types->type_defs, type->token);
        forget_rows(&type->module->types->method_defs, type_rows(type, LIST_METHODS));
        forget_rows(&type->module->types->field_defs, type_rows(type, LIST_FIELDS));
    }
    for (Module *const *other = modules; other < modules + module_count; other++) {
        (*other)->types->type_refs.directory = (*other)->types->member_refs.directory = NULL;
        for (Token token = token_make(TABLE_TYPE_DEF, 1); metadata_has((*other)->image, token); token++)
            if (type_peek(*other, token))
                forget_stale_fields(type_peek(*other, token), &eviction);
    }
    instances_visit(forget_instance_fields, &eviction);
    lock_release(&types_lock);
}
