/* vm/corelib/reflection/load_context.c - loading assemblies: Assembly.Load, AssemblyLoadContext and
 * AssemblyDependencyResolver. */
#include "vm/base/path.h"
#include "vm/binder/resolve_events.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/corelib/reflection/unload_pacing.h"
#include "vm/corelib/versions.h"
#include "vm/runtime/stack.h"

typedef struct {
    const int32_t *mark;
} CrawlMark;

static void return_assembly(ObjectOnStack result, Module *module, const Error *err)
{
    if (module)
        *result.slot = module_assembly_object(module);
    else
        throw_error(err);
}

static Module *marked_module(CrawlMark crawl)
{
    Method *method = crawl.mark ? stack_crawl(crawl.mark) : NULL;
    return method ? method_module(method) : NULL;
}

static void get_executing_assembly(CrawlMark crawl, ObjectOnStack result)
{
    Module *module = marked_module(crawl);
    if (module)
        *result.slot = module_assembly_object(module);
}

static void get_entry_assembly(ObjectOnStack result)
{
    if (host_entry_module())
        *result.slot = module_assembly_object(host_entry_module());
}

static void get_loaded_assemblies(ObjectOnStack result)
{
    SCOPED_ARENA(arena);
    uint32_t count;
    Module **modules = assembly_list(&arena, &count);
    ROOT_ARRAY(modules, count);
    *result.slot = (Object *)array_new(CORELIB_TYPE("System.Reflection", "RuntimeAssembly"), count);
    for (uint32_t i = 0; i < count && !exception_is_pending(); i++) {
        Object *assembly = module_assembly_object(modules[i]);
        gc_store(&array_objects(*result.slot)[i], assembly);
    }
}

static bool means_not_found(const Error *err)
{
    if (err->kind != ERR_PENDING)
        return err->kind == ERR_FILE_NOT_FOUND;
    return object_type(current_thread->pending) == CORELIB_TYPE("System.IO", "FileNotFoundException");
}

static void load_by_name(const NameParts *parts, ObjectOnStack requesting, CrawlMark crawl, Bool32 throws_if_absent,
                         ObjectOnStack context_object, ObjectOnStack result)
{
    SCOPED_ARENA(arena);
    AssemblyName name = assembly_name_from_parts(&arena, parts);
    if (!*name.name) {
        throw_kind(ERR_ARGUMENT, "String cannot have zero length.");
        return;
    }
    LoadContext *context = *context_object.slot ? context_of_object(*context_object.slot) : NULL;
    Module *requester = *requesting.slot ? module_of_assembly(*requesting.slot) : context ? NULL : marked_module(crawl);
    if (!context)
        context = requester ? requester->context : &default_context;
    Error err;
    Module *module = assembly_bind(context, &name, requester, &err);
    if (!module && !throws_if_absent && means_not_found(&err))
        exception_take();
    else
        return_assembly(result, module, &err);
}

/* ---- AssemblyLoadContext ---- */

static LoadContext *initialize_context(uintptr_t handle, Bool32 is_default, Bool32 is_collectible)
{
    if (!is_default)
        return !is_collectible || unload_pacing_make_room() ? context_new(handle, is_collectible) : NULL;
    context_set_handle(&default_context, handle);
    return &default_context;
}

/* The handle keeps the context's object alive, and that keeps the context, so neither could otherwise be unloaded. */
static void release_context(LoadContext *context, Handle strong_handle)
{
    Object *object = *strong_handle;
    ROOT(object);
    gc_handle_free(strong_handle);
    if (!context) /* its constructor has thrown */
        return;
    unload_pacing_watch(context);
    context_release(context, object);
}

static uintptr_t get_context(QCallModule assembly)
{
    return module_context_handle(assembly.module);
}

void import_load_from_path(LoadContext *context, const uint16_t *wide_path, ObjectOnStack result)
{
    SCOPED_ARENA(arena);
    Error err;
    const char *path = arena_from_utf16(&arena, wide_path);
    return_assembly(result, assembly_load_file(context, path, &err), &err);
}

static void load_from_bytes(LoadContext *context, const uint8_t *file, int32_t file_bytes, const uint8_t *pdb,
                            int32_t pdb_bytes, ObjectOnStack result)
{
    Error err;
    Bytes symbols = {pdb, pdb ? (uint32_t)pdb_bytes : 0};
    return_assembly(result, assembly_load_bytes(context, (Bytes){file, (uint32_t)file_bytes}, symbols, &err), &err);
}

static Bool32 is_tracing_enabled(void)
{
    return false;
}

/* ProfileOptimization is a hint, which `dotnet` too ignores on one core. */
static void ignore_profile_hint(void)
{
}

/* ---- The texts of FileLoadException and its relatives ---- */

static void get_file_load_format(UNUSED int32_t hresult, StringOnStack result)
{
    *result.slot = string_from_utf8("Could not load file or assembly '{0}'. {1}");
}

static void get_message_for_hresult(uint32_t hresult, StringOnStack result)
{
    Text text = {0};
    switch (hresult) {
    case 0x80070002: text_add(&text, "The system cannot find the file specified.\n"); break;
    case 0x80070003: text_add(&text, "The system cannot find the path specified.\n"); break;
    case 0x80070005: text_add(&text, "Access is denied.\n"); break;
    case 0x8007000B: text_add(&text, "An attempt was made to load a program with an incorrect format.\n"); break;
    case 0x80131047: text_add(&text, "The given assembly name was invalid. (0x80131047)"); break;
    case 0x80131621: text_add(&text, "Could not find or load a specific file. (0x80131621)"); break;
    default: text_format(&text, "Error %d (0x%08X)", (int32_t)hresult, hresult);
    }
    return_text(result, &text);
}

/* ---- What AssemblyDependencyResolver asks of libhostpolicy. Its callbacks are entered as from native code. ---- */

typedef void ErrorWriter(const char *message);
typedef void ComponentReceiver(const char *assemblies, const char *native_folders, const char *resource_folders);

static __thread ErrorWriter *error_writer;

static ErrorWriter *set_error_writer(ErrorWriter *writer)
{
    ErrorWriter *previous = error_writer;
    error_writer = writer;
    return previous;
}

static uint32_t resolve_component(const char *path, ComponentReceiver *receive)
{
    static const uint32_t no_such_component = 0x80008092, bad_dependencies = 0x8000808B;
    ComponentPaths paths = {0};
    Error err;
    thread_enter_native();
    bool ok = host_resolve_component(path, &paths, &err);
    if (ok)
        receive(text_string(&paths.assemblies), text_string(&paths.native_folders),
                text_string(&paths.resource_folders));
    else if (error_writer)
        error_writer(err.message);
    thread_enter_managed();
    text_free(&paths.assemblies);
    text_free(&paths.native_folders);
    text_free(&paths.resource_folders);
    return ok ? 0 : err.kind == ERR_FILE_NOT_FOUND ? no_such_component : bad_dependencies;
}

/* clang-format off */
ICALLS(load_context,
    {"AssemblyLoadContext::IsTracingEnabled", is_tracing_enabled, "bool ()", ICALL_LEAF},
    {"AssemblyNative_GetAssemblyCount", assembly_count, "uint ()", 0},
    {"AssemblyNative_GetEntryAssembly", get_entry_assembly, "void (ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetExecutingAssembly", get_executing_assembly,
     "void (StackCrawlMarkHandle, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetLoadContextForAssembly", get_context, "nint (QCallAssembly)", ICALL_LEAF},
    {"AssemblyNative_GetLoadedAssemblies", get_loaded_assemblies, "void (ObjectHandleOnStack)", 0},
    {"AssemblyNative_InitializeAssemblyLoadContext", initialize_context, "nint (nint, int, int)", 0},
    {"AssemblyNative_InternalLoad", load_by_name,
     "void (NativeAssemblyNameParts*, ObjectHandleOnStack, StackCrawlMarkHandle, int, ObjectHandleOnStack, "
     "ObjectHandleOnStack)", 0},
    {"AssemblyNative_LoadFromStream", load_from_bytes, "void (nint, nint, int, nint, int, ObjectHandleOnStack)", 0},
    {"AssemblyNative_PrepareForAssemblyLoadContextRelease", release_context, "void (nint, nint)", 0},
    {"FileLoadException_GetMessageForHR", get_message_for_hresult, "void (int, StringHandleOnStack)", 0},
    {"GetFileLoadExceptionMessage", get_file_load_format, "void (int, StringHandleOnStack)", 0},
    {"MultiCoreJIT_InternalSetProfileRoot", ignore_profile_hint, "void (ushort*)", ICALL_LEAF},
    {"MultiCoreJIT_InternalStartProfile", ignore_profile_hint, "void (ushort*, nint)", ICALL_LEAF},
    {"corehost_resolve_component_dependencies", resolve_component, "int (byte*, nint)", 0},
    {"corehost_set_error_writer", set_error_writer, "nint (nint)", ICALL_LEAF});
/* clang-format on */
