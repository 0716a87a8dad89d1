#include "vm/binder/resolve_events.h"

#include "loader/identity.h"
#include "loader/signature.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/binder/unload.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

#include <stdlib.h>

#define CONTEXT_FIELD(name) CORELIB_FIELD("System.Runtime.Loader", "AssemblyLoadContext", name)
#define CONTEXT_METHOD(name, param_count) \
    CORELIB_METHOD("System.Runtime.Loader", "AssemblyLoadContext", name, param_count)

/* ---- Managed objects ---- */

static Handle new_root(const Module *module, Object *object)
{
    if (!module_is_collectible(module))
        return gc_handle_new(HANDLE_STRONG, object);
    Object **slot = object_slot_beside(module);
    gc_store(slot, object);
    return slot;
}

static bool create_objects(Module *module)
{
    static Lock lock = LOCK_INIT(RANK_ASSEMBLY_OBJECTS);
    ROOT_BYREF(module); /* keeps its zone */
    Object *assembly = object_new(CORELIB_TYPE("System.Reflection", "RuntimeAssembly"));
    ROOT(assembly);
    Object *manifest = assembly ? object_new(CORELIB_TYPE("System.Reflection", "RuntimeModule")) : NULL;
    if (!manifest)
        return false;
    OBJECT_FIELD(Module *, assembly, CORELIB_FIELD("System.Reflection", "RuntimeAssembly", "m_assembly")) = module;
    OBJECT_FIELD(Module *, manifest, CORELIB_FIELD("System.Reflection", "RuntimeModule", "m_pData")) = module;
    gc_store(
        &OBJECT_FIELD(Object *, manifest, CORELIB_FIELD("System.Reflection", "RuntimeModule", "m_runtimeAssembly")),
        assembly);

    Handle handles[] = {new_root(module, assembly), new_root(module, manifest)};
    lock_acquire(&lock);
    bool publishes = !module->assembly_object && handles[0] && handles[1];
    if (publishes) {
        __atomic_store_n(&module->module_object, handles[1], __ATOMIC_RELEASE);
        __atomic_store_n(&module->assembly_object, handles[0], __ATOMIC_RELEASE);
    }
    bool exists = module->assembly_object != NULL;
    lock_release(&lock);
    for (size_t i = 0; i < COUNT_OF(handles) && !publishes; i++)
        if (handles[i] && !is_in_zone(handles[i]))
            gc_handle_free(handles[i]);
    return exists || throw_out_of_memory();
}

Object *module_assembly_object(Module *module)
{
    Error ignored;
    assembly_wake(module, &ignored);
    bool exists = __atomic_load_n(&module->assembly_object, __ATOMIC_ACQUIRE) || create_objects(module);
    return exists ? *module->assembly_object : NULL;
}

Object *module_module_object(Module *module)
{
    return module_assembly_object(module) ? *module->module_object : NULL;
}

Module *module_of_assembly(const Object *runtime_assembly)
{
    return OBJECT_FIELD(Module *, runtime_assembly,
                        CORELIB_FIELD("System.Reflection", "RuntimeAssembly", "m_assembly"));
}

LoadContext *context_of_object(const Object *load_context)
{
    return OBJECT_FIELD(LoadContext *, load_context, CONTEXT_FIELD("_nativeAssemblyLoadContext"));
}

static uint16_t *to_utf16(const char *text)
{
    uint16_t *units = checked_calloc(strlen(text) + 1, sizeof *units);
    utf16_from_utf8(units, text, strlen(text));
    return units;
}

AssemblyName assembly_name_from_parts(Arena *arena, const NameParts *parts)
{
    AssemblyName name = {
        .name = arena_from_utf16(arena, parts->name),
        .culture = parts->culture ? arena_from_utf16(arena, parts->culture) : NULL,
        .flags = parts->flags,
        .public_key = {parts->public_key, (uint32_t)parts->public_key_bytes},
    };
    memcpy(name.version, parts->version, sizeof name.version);
    return name;
}

/* The constructor that takes a pointer, of the several that take one argument. */
static Method *find_parts_constructor(Type *type)
{
    const Image *image = corelib->image;
    TokenList methods = metadata_list(image, type->token, LIST_METHODS);
    for (uint32_t i = 0; i < methods.count; i++) {
        Token method = token_list_at(methods, i);
        Reader r = reader_of(metadata_blob(image, method, METHOD_DEF_SIGNATURE));
        uint32_t param_count = signature_read_head(&r).param_count;
        signature_skip_type(&r);
        if (param_count == 1 && peek_u8(&r) == ELEMENT_TYPE_PTR &&
            string_equals(metadata_string(image, method, METHOD_DEF_NAME), ".ctor"))
            return method_get(type, method, NULL);
    }
    fatal("the class library has no AssemblyName(NativeAssemblyNameParts*)");
}

Object *assembly_name_object(const AssemblyName *name)
{
    Type *type = CORELIB_TYPE("System.Reflection", "AssemblyName");
    Object *object = object_new(type);
    ROOT(object);
    uint16_t *simple_name = to_utf16(name->name), *culture = name->culture ? to_utf16(name->culture) : NULL;
    NameParts parts = {.name = simple_name,
                       .culture = culture,
                       .public_key = name->public_key.data,
                       .public_key_bytes = (int32_t)name->public_key.size,
                       .flags = name->flags};
    memcpy(parts.version, name->version, sizeof parts.version);
    Method *constructor = CACHED(Method *, find_parts_constructor(type));
    bool ok = object && call_words(constructor, NULL, (uintptr_t[]){(uintptr_t)object, (uintptr_t)&parts});
    free(simple_name);
    free(culture);
    return ok ? object : NULL;
}

/* ---- Events ---- */

/* Whether a static event has a handler. Reading the slot needs no thread, since its object is not touched. */
static bool has_handler(Field *event)
{
    Error ignored;
    Object **slot = field_static_address(event, &ignored);
    return slot && __atomic_load_n(slot, __ATOMIC_RELAXED) != NULL;
}

static Module *answer(ErrorKind kind, Error *err)
{
    error_set(err, kind, "%s", "");
    return NULL;
}

static Module *call_resolver(Method *resolver, const uintptr_t *args, Error *err)
{
    uintptr_t assembly;
    if (!call_words(resolver, &assembly, args))
        return answer(ERR_PENDING, err);
    return assembly ? module_of_assembly((Object *)assembly) : answer(ERR_FILE_NOT_FOUND, err);
}

static Method *step_method(ResolveStep step)
{
    switch (step) {
    case RESOLVE_BY_LOAD: return CONTEXT_METHOD("ResolveUsingLoad", 1);
    case RESOLVE_SATELLITE: return CONTEXT_METHOD("ResolveSatelliteAssembly", 1);
    default: return CONTEXT_METHOD("ResolveUsingEvent", 1);
    }
}

Module *resolve_events_ask(ResolveStep step, LoadContext *context, const AssemblyName *name, Error *err)
{
    /* The default context has no handlers before it has a managed half, but only that half finds satellites. */
    if (!context_handle(context) && step != RESOLVE_SATELLITE)
        return answer(ERR_FILE_NOT_FOUND, err);
    if (!current_thread)
        return answer(ERR_NEEDS_MANAGED, err);
    if (!context_handle(context) && !call_words(CONTEXT_METHOD("get_Default", 0), NULL, NULL))
        return answer(ERR_PENDING, err);
    Method *resolver = step_method(step);
    /* Handlers compare it with the full names of loaded assemblies, which state a culture and a key even if empty. */
    AssemblyName asked = *name;
    asked.culture = name->culture ? name->culture : "";
    asked.public_key.data = name->public_key.data ? name->public_key.data : (const uint8_t *)"";
    Object *name_object = assembly_name_object(&asked);
    if (!name_object)
        return answer(ERR_PENDING, err);
    return call_resolver(resolver, (uintptr_t[]){(uintptr_t) * (Handle)context_handle(context), (uintptr_t)name_object},
                         err);
}

static Module *raise_domain_event(Method *raiser, const char *name, Module *requester, Error *err)
{
    if (!current_thread)
        return answer(ERR_NEEDS_MANAGED, err);
    String *text = string_from_utf8(name);
    ROOT(text);
    Object *assembly = text && requester ? module_assembly_object(requester) : NULL;
    if (!text || (requester && !assembly))
        return answer(ERR_PENDING, err);
    return call_resolver(raiser, (uintptr_t[]){(uintptr_t)assembly, (uintptr_t)text}, err);
}

Module *resolve_events_ask_domain(const AssemblyName *name, Module *requester, Error *err)
{
    if (!has_handler(CONTEXT_FIELD("AssemblyResolve")))
        return answer(ERR_FILE_NOT_FOUND, err);
    Text text = {0};
    identity_format(&text, name);
    Module *module = raise_domain_event(CONTEXT_METHOD("OnAssemblyResolve", 2), text_string(&text), requester, err);
    text_free(&text);
    return module;
}

Module *resolve_events_find_resource(const char *name, Module *requester, Error *err)
{
    if (!has_handler(CONTEXT_FIELD("ResourceResolve")))
        return answer(ERR_FILE_NOT_FOUND, err);
    return raise_domain_event(CONTEXT_METHOD("OnResourceResolve", 2), name, requester, err);
}

bool resolve_events_demand_type(Module *module, Token type_def, Error *err)
{
    if (!has_handler(CONTEXT_FIELD("TypeResolve")))
        return true;
    TypeName name = metadata_type_name(module->image, type_def);
    Text text = {0};
    text_format(&text, "%s%s%s", name.name_space, *name.name_space ? "." : "", name.name);
    Module *supplier = raise_domain_event(CONTEXT_METHOD("OnTypeResolve", 2), text_string(&text), module, err);
    text_free(&text);
    return supplier || err->kind == ERR_FILE_NOT_FOUND;
}

bool resolve_events_want_loads(void)
{
    return has_handler(CONTEXT_FIELD("AssemblyLoad"));
}

void resolve_events_announce_load(Module *module)
{
    if (!current_thread || !resolve_events_want_loads())
        return;
    Method *raiser = CONTEXT_METHOD("OnAssemblyLoad", 1);
    /* An assembly may be loaded while an exception is pending, so that one is set aside. */
    Object *earlier = exception_take();
    ROOT(earlier);
    Object *assembly = module_assembly_object(module);
    if (assembly)
        call_words(raiser, NULL, (uintptr_t[]){(uintptr_t)assembly});
    current_thread->pending = earlier;
}
