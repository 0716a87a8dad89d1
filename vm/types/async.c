#define CORELIB_FIRST_VERSION 11
#include "vm/types/async.h"

#include "vm/types/construct.h"
#include "vm/types/internal.h"

#define TASKS "System.Threading.Tasks"
#define CONTINUATION CORELIB_TYPE("System.Runtime.CompilerServices", "Continuation")

bool method_is_await_helper(const Method *method)
{
    return method_is_runtime_async(method) && method->owner->module == corelib &&
           string_equals(type_name(method->owner), "AsyncHelpers");
}

Method *method_async_body(Method *method)
{
    Method *declared = method_declared(method);
    return method_is_await_helper(declared) ? declared : method_variant(declared, VARIANT_AWAITED);
}

static bool is_named(const Type *type, const char *plain, const char *generic)
{
    return type->module == corelib && type_has_definition(type) && string_equals(type_namespace(type), TASKS) &&
           string_equals(type_name(type), type->args ? generic : plain);
}

bool type_is_value_task(const Type *task)
{
    return is_named(task, "ValueTask", "ValueTask`1");
}

Type *type_awaited(const Type *task)
{
    if (!is_named(task, "Task", "Task`1") && !type_is_value_task(task))
        return NULL;
    return task->args ? task->args->items[0] : type_primitive(ELEMENT_TYPE_VOID);
}

const Signature *async_variant_signature(Method *variant, Error *err)
{
    if (variant->variant == VARIANT_RESUMED) {
        Type *object = known_type(KNOWN_OBJECT), *params[] = {object, type_byref_to(type_primitive(ELEMENT_TYPE_U1))};
        return signature_make(CALLCONV_DEFAULT, object, params, COUNT_OF(params));
    }
    const Signature *declared = method_signature(variant->declared, err);
    Type *result = declared ? type_awaited(declared->result) : NULL;
    if (declared && !result)
        error_set(err, ERR_INVALID_PROGRAM, "The runtime-async method %s does not return a Task or a ValueTask.",
                  method_name(variant));
    return result && type_load_value(result, err)
               ? signature_make(declared->convention, result, declared->params, declared->param_count)
               : NULL;
}

/* An override with a covariant result, or one in a box, is reached through the adapter, as any other method is. */
Method *async_dispatch(Type *type, Method *adapter, Error *err)
{
    Method *target = dispatch_resolve(type, adapter->declared, err);
    if (!target || target->kind != METHOD_DEFINED || !method_is_runtime_async(target))
        return target ? adapter : NULL;
    const Signature *wanted = method_signature(adapter->declared, err);
    const Signature *given = wanted ? method_signature(target, err) : NULL;
    if (!given)
        return NULL;
    return given->result == wanted->result ? method_variant(target, VARIANT_AWAITED) : adapter;
}

/* ---- Continuations ---- */

uint32_t continuation_data_offset(void)
{
    return gc_fixed_bytes(&CONTINUATION->shape);
}

/* It shares its name, its virtual table and its RuntimeType with Continuation. */
Type *continuation_type_new(const void *neighbour, const SavedField *fields, uint32_t count)
{
    Type *base = CONTINUATION, *type = NEW_BESIDE(neighbour, Type);
    lock_acquire(&types_lock);
    memcpy(type, base, sizeof *type);
    lock_release(&types_lock);
    type->parent = base;
    type->depth++;
    type->ancestors = ARRAY_BESIDE(type, Type *, TYPE_ANCESTOR_MIN);
    memcpy(type->ancestors, base->ancestors, type->depth * sizeof(Type *));
    type->ancestors[type->depth] = type;
    atomic_init(&type->dispatch, &dispatch_cache_empty);

    MapBuilder map = {.type = type};
    for (uint32_t i = 0; i < base->shape.map->run_count; i++)
        map_add_run(&map, (struct ValueRun){base->shape.map->runs[i].offset, base->shape.map->runs[i].count, false});
    uint32_t start = continuation_data_offset(), end = start;
    for (uint32_t i = 0; i < count; i++) {
        map_add_value(&map, fields[i].offset, fields[i].type);
        end = MAX(end, fields[i].offset + fields[i].type->value_size);
    }
    type->shape.map = map_for_heap(&map, 0);
    type->shape.base_size += (uint32_t)align_up(end - start, POINTER_SIZE);
    arena_free(&map.arena);
    return type;
}
