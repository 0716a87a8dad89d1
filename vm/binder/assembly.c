#include "vm/binder/assembly.h"

#include "loader/files.h"
#include "loader/framework.h"
#include "loader/identity.h"
#include "loader/pdb.h"
#include "vm/base/events.h"
#include "vm/base/keep.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/binder/dormant.h"
#include "vm/binder/resolve_events.h"
#include "vm/binder/unload.h"
#include "vm/runtime/exception.h"
#include "vm/types/evict.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

#include <ctype.h>
#include <strings.h>

struct LoadContext {
    Table own;      /* the Bindings of the assemblies that were loaded into it */
    Table borrowed; /* those that managed code or the default context supplied */
    _Atomic uintptr_t handle;
    _Atomic size_t file_bytes; /* of its images */
};

typedef struct {
    const char *name, *culture;
    Module *module;
} Binding;

typedef struct {
    Module module;
    AssemblyName identity;
    uint32_t reference_count;
    Module **references; /* by AssemblyRef row; NULL until resolved */
    bool has_sought_pdb;
    Image *pdb;
    bool is_watched; /* see dormant.h */
    _Atomic bool has_changed;
    const TypeList *dependents;
} Assembly;

LoadContext default_context;
static KEPT Table dormant_bindings; /* they stay when their assemblies wake */

static struct {
    Lock lock; /* of this, of the contexts' tables, and of what changes in an Assembly */
    Arena arena;
    VECTOR(Assembly *) all;
} assemblies = {.lock = LOCK_INIT(RANK_ASSEMBLIES)};

static Assembly *assembly_of(const Module *module)
{
    return (Assembly *)module;
}

/* ---- The contexts' tables. Names compare without regard to case. ---- */

static uint32_t hash_name(const char *name)
{
    uint32_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (uint32_t)tolower((uint8_t)*name);
    return hash_mix(0, hash);
}

static const char *culture_of(const AssemblyName *name)
{
    return name->culture && strcasecmp(name->culture, "neutral") != 0 ? name->culture : "";
}

static bool binds_name(const void *item, const void *key)
{
    const Binding *binding = item;
    const AssemblyName *name = key;
    return strcasecmp(binding->name, name->name) == 0 && strcasecmp(binding->culture, culture_of(name)) == 0;
}

static Module *find_locked(const Table *bindings, const AssemblyName *name)
{
    const Binding *binding = table_find(bindings, hash_name(name->name), binds_name, name);
    return binding ? binding->module : NULL;
}

static Module *find(const Table *bindings, const AssemblyName *name)
{
    lock_acquire(&assemblies.lock);
    Module *module = find_locked(bindings, name);
    lock_release(&assemblies.lock);
    return module;
}

static const char *string_beside(const void *neighbour, const char *text)
{
    return memcpy(alloc_beside(neighbour, strlen(text) + 1), text, strlen(text) + 1);
}

static void bind_locked(Table *bindings, const AssemblyName *name, Module *module)
{
    Binding *binding = NEW_BESIDE(bindings, Binding);
    *binding = (Binding){string_beside(bindings, name->name), string_beside(bindings, culture_of(name)), module};
    table_add(bindings, hash_name(name->name), binding);
}

/* Binds a name to an assembly of another context. If threads race, the first binding stands. */
static Module *borrow(LoadContext *context, const AssemblyName *name, Module *module)
{
    lock_acquire(&assemblies.lock);
    Module *earlier = find_locked(&context->borrowed, name);
    if (!earlier)
        bind_locked(&context->borrowed, name, module);
    lock_release(&assemblies.lock);
    return earlier ? earlier : module;
}

static void free_context(void *subject)
{
    LoadContext *context = subject;
    table_free(&context->own);
    table_free(&context->borrowed);
    gc_handle_free((Handle)context->handle);
}

LoadContext *context_new(uintptr_t handle, bool is_collectible)
{
    LoadContext *context = NEW_BESIDE(is_collectible ? zone_new() : NULL, LoadContext);
    context->handle = handle;
    zone_on_free(context, free_context);
    return context;
}

void context_release(LoadContext *context, Object *object)
{
    gc_store(object_slot_beside(context), object);
    unload_retire(context, ASSEMBLY_COST_BYTES + context->file_bytes);
}

void context_set_handle(LoadContext *context, uintptr_t handle)
{
    context->handle = handle;
}

uintptr_t context_handle(const LoadContext *context)
{
    return context->handle;
}

/* ---- Adding assemblies ---- */

static void free_assembly(void *subject)
{
    Assembly *assembly = subject;
    lock_acquire(&assemblies.lock);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < assemblies.all.count; i++)
        if (assemblies.all.items[i] != assembly)
            assemblies.all.items[kept++] = assemblies.all.items[i];
    assemblies.all.count = kept;
    lock_release(&assemblies.lock);
    image_close(assembly->module.image);
    if (assembly->pdb)
        image_close(assembly->pdb);
}

static Assembly *assembly_new(const void *neighbour, LoadContext *context, Image *image)
{
    Assembly *assembly = NEW_BESIDE(neighbour, Assembly);
    context->file_bytes += image_file(image).size;
    assembly->identity = image_assembly_name(image, ASSEMBLY_TOKEN);
    assembly->module = (Module){
        .image = image,
        .context = context,
        .name = assembly->identity.name,
        .path = *image_path(image) && !files_is_packed(image_path(image)) ? image_path(image) : NULL,
        .dynamic = image_is_growing(image),
    };
    if (assembly->module.dynamic)
        assembly->module.demand_type = resolve_events_demand_type;
    if (!corelib)
        corelib = &assembly->module;
    module_init_types(&assembly->module);
    return assembly;
}

/* Returns the context's assembly of that name, which is another one if a thread was there first. */
static Module *publish(Assembly *assembly)
{
    Module *module = &assembly->module;
    lock_acquire(&assemblies.lock);
    Module *earlier = module->dynamic ? NULL : find_locked(&module->context->own, &assembly->identity);
    if (!earlier && !module->dynamic)
        bind_locked(&module->context->own, &assembly->identity, module);
    if (!earlier)
        VECTOR_PUSH(&assemblies.arena, assemblies.all, assembly);
    lock_release(&assemblies.lock);
    if (!earlier)
        zone_on_free(assembly, free_assembly);
    return earlier ? earlier : module;
}

Module *assembly_add_initial(Image *image)
{
    return assembly_add_unannounced(&default_context, image, true);
}

Module *assembly_add_unannounced(LoadContext *context, Image *image, bool is_hosts)
{
    Assembly *assembly = assembly_new(NULL, context, image);
    assembly->module.is_hosts = is_hosts;
    return publish(assembly);
}

Module *assembly_add_dynamic(LoadContext *context, Image *image, bool is_collectible)
{
    return publish(assembly_new(is_collectible ? (const void *)zone_new() : context, context, image));
}

static Module *fail(Error *err, ErrorKind kind, const char *subject, const char *cause)
{
    error_set(err, kind, "Could not load file or assembly '%s'. %s", subject, cause);
    error_set_subject(err, subject);
    return NULL;
}

static Module *fail_for_name(Error *err, ErrorKind kind, const AssemblyName *name, const char *cause)
{
    Text text = {0};
    identity_format(&text, name);
    fail(err, kind, text_string(&text), cause);
    text_free(&text);
    return NULL;
}

#define NO_SUCH_FILE "The system cannot find the file specified.\n"

static bool same_build(const Image *a, const Image *b)
{
    enum { MVID_BYTES = 16 };
    return memcmp(metadata_guid(a, MODULE_TOKEN, MODULE_MVID), metadata_guid(b, MODULE_TOKEN, MODULE_MVID),
                  MVID_BYTES) == 0;
}

/* Takes over the image. Loading the same build into a context again gives the assembly that is there. */
static Module *add(LoadContext *context, Image *image, Bytes pdb, bool is_hosts, Error *err)
{
    AssemblyName name = image_assembly_name(image, ASSEMBLY_TOKEN);
    Module *module = find(&context->own, &name);
    if (module) {
        /* It is checked below. */
    } else if (!host_is_framework_file(image_path(image)) && image_is_reference_assembly(image)) {
        fail_for_name(err, ERR_BAD_IMAGE, &name, "Reference assemblies cannot be loaded for execution. (0x80131058)");
    } else if (!current_thread && resolve_events_want_loads()) {
        error_set(err, ERR_NEEDS_MANAGED, "AppDomain.AssemblyLoad has a handler");
    } else if (has_room_beside(context, 0, err)) {
        Assembly *assembly = assembly_new(context, context, image);
        assembly->module.is_hosts = is_hosts;
        assembly->has_sought_pdb = pdb.size > 0;
        assembly->pdb = pdb.size > 0 ? pdb_open(image, pdb) : NULL;
        module = publish(assembly);
        if (module == &assembly->module) {
            RAISE(module_loaded, module);
            resolve_events_announce_load(module);
            return module;
        }
    }
    if (module && !same_build(image, module->image))
        module = fail_for_name(err, ERR_FILE_LOAD, &name, "Assembly with same name is already loaded");
    image_close(image);
    return module;
}

/* ---- Dormant assemblies ---- */

/* Its references are resolved again, which wakes what they lead to. Waking it is to touch no page of its file. */
void assembly_make_dormant(Module *module)
{
    Assembly *assembly = assembly_of(module);
    assembly->reference_count = 0;
    assembly->references = NULL;
    module_forget_references(module);
    module->name = assembly->identity.name = permanent_string(module->name);
    assembly->identity.culture = permanent_string(culture_of(&assembly->identity));
    module->is_dormant = true;
    bind_locked(&dormant_bindings, &assembly->identity, module);
}

void assembly_watch_file(Module *module, const TypeList *dependents)
{
    assembly_of(module)->is_watched = true;
    assembly_of(module)->dependents = dependents;
}

/* The caller holds the lock. A dormant assembly whose file has changed too cannot be read any more. */
static void evict(Assembly *assembly)
{
    SCOPED_ARENA(arena);
    VECTOR(Module *) others = {0};
    for (uint32_t i = 0; i < dormant_bindings.capacity; i++) {
        const Binding *binding = dormant_bindings.entries[i].item;
        const Image *image = binding ? binding->module->image : NULL;
        if (image && (!binding->module->is_dormant || stamp_of_path(image_path(image)).hash == image_stamp(image).hash))
            VECTOR_PUSH(&arena, others, binding->module);
    }
    types_evict(&assembly->module, assembly->dependents, others.items, others.count);
    assembly->has_changed = true;
}

static bool has_changed(Module *module)
{
    Assembly *assembly = assembly_of(module);
    if (assembly->is_watched && !assembly->has_changed &&
        stamp_of_path(module->path).hash != image_stamp(module->image).hash) {
        lock_acquire(&assemblies.lock);
        if (module->is_dormant && !assembly->has_changed)
            evict(assembly);
        lock_release(&assemblies.lock);
    }
    return assembly->has_changed;
}

/* False if another thread was first. */
static bool wake(Module *module)
{
    Assembly *assembly = assembly_of(module);
    lock_acquire(&assemblies.lock);
    bool was_dormant = module->is_dormant && !assembly->has_changed;
    if (was_dormant) {
        bind_locked(&default_context.own, &assembly->identity, module);
        VECTOR_PUSH(&assemblies.arena, assemblies.all, assembly);
        module->is_dormant = false;
    }
    lock_release(&assemblies.lock);
    return was_dormant;
}

void assembly_wake_initial(Module *module)
{
    wake(module);
}

bool assembly_wake(Module *module, Error *err)
{
    if (LIKELY(!module->is_dormant))
        return true;
    if (has_changed(module))
        return error_set(err, ERR_FILE_LOAD, "%s has changed", module->name);
    if (!current_thread && resolve_events_want_loads())
        return error_set(err, ERR_NEEDS_MANAGED, "AppDomain.AssemblyLoad has a handler");
    if (wake(module)) {
        RAISE(module_loaded, module);
        resolve_events_announce_load(module);
    }
    return true;
}

/* ---- Binding names ---- */

static bool is_corelib(const AssemblyName *name)
{
    return strcasecmp(name->name, CORELIB_NAME) == 0;
}

static Module *not_found(Error *err)
{
    err->kind = ERR_FILE_NOT_FOUND;
    return NULL;
}

/* Whether a step of the search has left the question open. */
static bool is_open(const Module *module, const Error *err)
{
    return !module && err->kind == ERR_FILE_NOT_FOUND;
}

static Module *find_fitting(const Table *bindings, const AssemblyName *name, Error *err)
{
    Module *module = find(bindings, name);
    return module && identity_version_fits(name, &assembly_of(module)->identity) ? module : not_found(err);
}

/* The default context's own search, which runs no managed code but the load event. */
static Module *bind_from_host(const AssemblyName *name, Error *err)
{
    if (find(&default_context.own, name))
        return find_fitting(&default_context.own, name, err);
    if (find(&dormant_bindings, name)) {
        Module *module = find_fitting(&dormant_bindings, name, err);
        if (!module || assembly_wake(module, err))
            return module;
        if (!assembly_of(module)->has_changed)
            return NULL;
    }
    Image *image = host_open_assembly(name->name, culture_of(name), err);
    if (!image && err->kind == ERR_FILE_NOT_FOUND)
        return NULL;
    if (!image)
        return fail_for_name(err, err->kind, name,
                             err->kind == ERR_BAD_IMAGE
                                 ? "An attempt was made to load a program with an incorrect format.\n"
                                 : "Access is denied.\n");
    AssemblyName offered = image_assembly_name(image, ASSEMBLY_TOKEN);
    if (binds_name(&(Binding){offered.name, culture_of(&offered), NULL}, name) && identity_version_fits(name, &offered))
        return add(&default_context, image, (Bytes){0}, !*culture_of(name), err);
    image_close(image);
    return not_found(err);
}

static Module *ask_contexts(LoadContext *context, const AssemblyName *name, Error *err)
{
    bool is_custom = context != &default_context;
    Module *module = is_custom ? resolve_events_ask(RESOLVE_BY_LOAD, context, name, err) : not_found(err);
    if (is_custom && is_open(module, err) && !*culture_of(name)) {
        module = bind_from_host(name, err);
        if (is_open(module, err))
            module = resolve_events_ask(RESOLVE_BY_EVENT, &default_context, name, err);
    }
    if (is_open(module, err) && *culture_of(name))
        module = resolve_events_ask(RESOLVE_SATELLITE, context, name, err);
    if (is_open(module, err))
        module = resolve_events_ask(RESOLVE_BY_EVENT, context, name, err);
    return module;
}

static uint32_t code_of(const Object *exception)
{
    return OBJECT_FIELD(uint32_t, exception, CORELIB_FIELD("System", "Exception", "_HResult"));
}

static ErrorKind kind_of(const Object *exception)
{
    const uint32_t file_not_found = 0x80070002, path_not_found = 0x80070003, bad_format = 0x8007000B;
    uint32_t code = object_is_exception(exception) ? code_of(exception) : 0;
    return code == file_not_found || code == path_not_found ? ERR_FILE_NOT_FOUND
           : code == bad_format                             ? ERR_BAD_IMAGE
                                                            : ERR_FILE_LOAD;
}

/* A context that throws because it found no file leaves the question to AppDomain.AssemblyResolve too. */
static Module *bind_by_events(LoadContext *context, const AssemblyName *name, Module *requester, Error *err)
{
    Module *module = ask_contexts(context, name, err);
    bool threw_not_found =
        !module && err->kind == ERR_PENDING && kind_of(current_thread->pending) == ERR_FILE_NOT_FOUND;
    if (!threw_not_found)
        return is_open(module, err) ? resolve_events_ask_domain(name, requester, err) : module;
    Object *thrown = exception_take();
    ROOT(thrown);
    module = resolve_events_ask_domain(name, requester, err);
    if (is_open(module, err)) {
        current_thread->pending = thrown;
        err->kind = ERR_PENDING;
    }
    return module;
}

/* Callers expect an exception about the file, so what a handler has thrown becomes the inner exception of one. */
static Module *fail_for_handler(Error *err, const AssemblyName *name)
{
    Field *code_field = CORELIB_FIELD("System", "Exception", "_HResult");
    Field *inner_field = CORELIB_FIELD("System", "Exception", "_innerException");
    if (!object_is_exception(current_thread->pending))
        return NULL;
    Object *cause = exception_take();
    ROOT(cause);
    fail_for_name(err, kind_of(cause), name, "A handler that was asked for it has thrown an exception.");
    Object *exception = exception_from_error(err);
    if (!exception_is_shared(exception)) {
        OBJECT_FIELD(uint32_t, exception, code_field) = code_of(cause);
        gc_store(&OBJECT_FIELD(Object *, exception, inner_field), cause);
    }
    throw_object(exception);
    err->kind = ERR_PENDING;
    return NULL;
}

Module *assembly_bind(LoadContext *context, const AssemblyName *name, Module *requester, Error *err)
{
    if (is_corelib(name))
        return corelib;
    /* CoreLib's satellite assemblies are never sought through managed code, which would need them to word its own
     * failure. */
    bool is_corelib_satellite = strcasecmp(name->name, CORELIB_NAME ".resources") == 0;
    Module *module = context == &default_context || is_corelib_satellite ? bind_from_host(name, err)
                                                                         : find_fitting(&context->own, name, err);
    if (is_open(module, err))
        module = find_fitting(&context->borrowed, name, err);
    if (is_open(module, err) && !is_corelib_satellite) {
        module = bind_by_events(context, name, requester, err);
        if (!module && err->kind == ERR_PENDING)
            return fail_for_handler(err, name);
        if (module && module_is_collectible(module) && !is_in_zone(context))
            return fail_for_name(err, ERR_FILE_LOAD, name, "Operation is not supported. (0x80131515)");
        if (module && !find(&context->borrowed, name))
            module = borrow(context, name, module);
    }
    return is_open(module, err) ? fail_for_name(err, ERR_FILE_NOT_FOUND, name, NO_SUCH_FILE) : module;
}

static bool is_hosts(const AssemblyName *name)
{
    Error ignored;
    Image *image = host_open_assembly(name->name, culture_of(name), &ignored);
    if (image)
        image_close(image);
    return image != NULL;
}

/* In the default context, a file with the name of one of the host's assemblies stands for that, even if it is another
 * build: plug-ins bring their own copies of what the program has. */
static Module *load_image(LoadContext *context, Image *image, Bytes pdb, Error *err)
{
    AssemblyName name = image_assembly_name(image, ASSEMBLY_TOKEN);
    Module *module = NULL;
    if (!*name.name) {
        fail(err, ERR_BAD_IMAGE, image_path(image), "The module was expected to contain an assembly manifest.");
    } else if (is_corelib(&name)) {
        fail(err, ERR_FILE_NOT_FOUND, image_path(image), NO_SUCH_FILE);
    } else {
        bool may_be_hosts = context == &default_context && (!find(&context->own, &name) || is_hosts(&name));
        module = may_be_hosts ? bind_from_host(&name, err) : not_found(err);
        if (is_open(module, err))
            return add(context, image, pdb, false, err);
    }
    image_close(image);
    return module;
}

static Module *find_by_path(const LoadContext *context, const char *path)
{
    Module *found = NULL;
    lock_acquire(&assemblies.lock);
    for (uint32_t i = 0; i < assemblies.all.count && !found; i++) {
        Module *module = &assemblies.all.items[i]->module;
        if (module->context == context && module != corelib && module->path && string_equals(module->path, path))
            found = module;
    }
    lock_release(&assemblies.lock);
    return found;
}

Module *assembly_load_file(LoadContext *context, const char *path, Error *err)
{
    Module *known = find_by_path(context, path); /* the file may have been deleted or replaced since */
    if (known)
        return known;
    Image *image = image_open_file(path, err);
    if (image)
        return load_image(context, image, (Bytes){0}, err);
    if (err->kind != ERR_BAD_IMAGE)
        return fail(err, err->kind, path, err->kind == ERR_FILE_NOT_FOUND ? NO_SUCH_FILE : "Access is denied.\n");
    error_set(err, ERR_BAD_IMAGE, "Bad IL format. The format of the file '%s' is invalid.", path);
    return NULL;
}

Module *assembly_load_bytes(LoadContext *context, Bytes file, Bytes pdb, Error *err)
{
    Image *image = image_open_bytes(file, err);
    if (image)
        return load_image(context, image, pdb, err);
    error_set(err, ERR_BAD_IMAGE, "Bad IL format.");
    return NULL;
}

Module *assembly_find_loaded(const char *name)
{
    return find(&default_context.own, &(AssemblyName){.name = name});
}

uint32_t assembly_count(void)
{
    lock_acquire(&assemblies.lock);
    uint32_t count = assemblies.all.count;
    lock_release(&assemblies.lock);
    return count;
}

Module **assembly_list(Arena *arena, uint32_t *count)
{
    lock_acquire(&assemblies.lock);
    *count = assemblies.all.count;
    Module **modules = ARENA_ARRAY(arena, Module *, *count);
    for (uint32_t i = 0; i < *count; i++)
        modules[i] = &assemblies.all.items[i]->module;
    lock_release(&assemblies.lock);
    return modules;
}

/* ---- Modules ---- */

Module *module_set_reference(Module *module, Token assembly_ref, Module *target)
{
    Assembly *assembly = assembly_of(module);
    lock_acquire(&assemblies.lock);
    uint32_t row = token_row(assembly_ref), old_count = assembly->reference_count;
    if (row >= old_count) {
        Module **old = assembly->references;
        assembly->reference_count =
            MAX(MAX(row, metadata_row_count(module->image, TABLE_ASSEMBLY_REF)) + 1, 2 * old_count);
        assembly->references = ARRAY_BESIDE(module, Module *, assembly->reference_count);
        for (uint32_t i = 0; i < old_count; i++)
            assembly->references[i] = old[i];
    }
    Module **meaning = &assembly->references[row];
    target = *meaning = *meaning ? *meaning : target;
    lock_release(&assemblies.lock);
    return target;
}

Token module_find_reference(Module *module, const Module *target)
{
    const Assembly *assembly = assembly_of(module);
    lock_acquire(&assemblies.lock);
    uint32_t row = 1;
    while (row < assembly->reference_count && assembly->references[row] != target)
        row++;
    Token found = row < assembly->reference_count ? token_make(TABLE_ASSEMBLY_REF, row) : 0;
    lock_release(&assemblies.lock);
    return found;
}

Module *module_resolve_reference(Module *module, Token assembly_ref, Error *err)
{
    if (token_table(assembly_ref) != TABLE_ASSEMBLY_REF || !metadata_has(module->image, assembly_ref)) {
        error_set(err, ERR_BAD_IMAGE, "The assembly '%s' has no AssemblyRef 0x%08X.", module->name, assembly_ref);
        return NULL;
    }
    Module *target = module_set_reference(module, assembly_ref, NULL);
    if (target)
        return target;
    AssemblyName name = image_assembly_name(module->image, assembly_ref);
    target = assembly_bind(module->context, &name, module, err);
    return target ? module_set_reference(module, assembly_ref, target) : NULL;
}

uintptr_t module_context_handle(const Module *module)
{
    return module->context == &default_context ? 0 : module->context->handle;
}

bool module_is_collectible(const Module *module)
{
    return is_in_zone(module);
}

const Image *module_pdb(Module *module)
{
    Assembly *assembly = assembly_of(module);
    lock_acquire(&assemblies.lock);
    if (!assembly->has_sought_pdb)
        assembly->pdb = pdb_open(module->image, (Bytes){0});
    assembly->has_sought_pdb = true;
    const Image *pdb = assembly->pdb;
    lock_release(&assemblies.lock);
    return pdb;
}

bool module_source_line(Module *module, Token method, uint32_t il_offset, Text *file, uint32_t *line, uint32_t *column)
{
    const Image *pdb = module_pdb(module);
    SourcePosition position;
    if (!pdb || token_table(method) != TABLE_METHOD_DEF || !pdb_find_position(pdb, method, il_offset, &position))
        return false;
    pdb_format_document(file, pdb, position.document);
    *line = position.line;
    *column = position.column;
    return true;
}
