#include "vm/interop/library.h"

#include <dlfcn.h>

#include "loader/files.h"
#include "loader/framework.h"
#include "vm/base/arena.h"
#include "vm/base/libc.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/reader.h"
#include "vm/base/table.h"
#include "vm/binder/assembly.h"
#include "vm/interop/icu.h"
#include "vm/interop/marshaler.h"
#include "vm/runtime/call.h"
#include "vm/runtime/exception.h"
#include "vm/types/field.h"

#define CONTEXT_METHOD(name, param_count) \
    CORELIB_METHOD("System.Runtime.Loader", "AssemblyLoadContext", name, param_count)

enum { SEARCH_ASSEMBLY_DIRECTORY = 2 };

void *(*library_interposer)(const char *symbol, void *function);

/* Programs import hostfxr by its bare name, because under `dotnet` it is loaded already. */
static void *open_hostfxr(void)
{
    SCOPED_ARENA(arena);
    void *loaded = dlopen(HOSTFXR_FILE, RTLD_LAZY | RTLD_NOLOAD);
    const char *folder = loaded ? NULL : framework_find_hostfxr(&arena);
    return loaded ? loaded : dlopen(ARENA_JOIN(&arena, folder ? folder : "", HOSTFXR_FILE), RTLD_LAZY);
}

/* Adds the reason for a failure to `failures`. */
static void *try_open(const char *path, Text *failures)
{
    /* "libc" is what programs ask for, and glibc's libc.so is a linker script. */
    const char *file = string_equals(path, "libc") ? LIBC_SO : path;
    thread_enter_native(); /* the library's constructors may block, or call back */
    void *library = string_equals(file, HOSTFXR_FILE) ? open_hostfxr() : files_open_library(file, RTLD_LAZY);
    if (!library)
        text_format(failures, "%s\n", dlerror());
    thread_enter_managed();
    return library;
}

static void *try_open_in(const char *folder, size_t folder_length, const char *file, Text *failures)
{
    Text path = {0};
    bool has_slash = folder_length && folder[folder_length - 1] == '/';
    text_format(&path, "%.*s%s%s", (int)folder_length, folder, has_slash ? "" : "/", file);
    void *library = try_open(text_string(&path), failures);
    text_free(&path);
    return library;
}

/* Ends a search: frees `failures`, having thrown them if need be. */
static void *conclude(void *library, const char *name, Text *failures, bool required)
{
    if (!library && required && !exception_is_pending()) {
        Text message = {0};
        text_format(&message,
                    "Unable to load shared library '%s' or one of its dependencies. "
                    "Setting LD_DEBUG=libs shows the dynamic linker's search. It reported:\n%s",
                    name, text_string(failures));
        throw_new("System", "DllNotFoundException", text_string(&message));
        text_free(&message);
    }
    text_free(failures);
    return library;
}

void *library_open(const char *path, bool required)
{
    Text failures = {0};
    return conclude(*path ? try_open(path, &failures) : NULL, path, &failures, required);
}

/* ---- Probing ---- */

static void *probe_folders(const Module *module, const char *file, SearchPath search, Text *failures)
{
    void *library = NULL;
    for (const char *const *folder = host_native_folders(); *folder && !library; folder++)
        library = try_open_in(*folder, strlen(*folder), file, failures);

    const char *path = image_path(module->image), *slash = strrchr(path, '/');
    if (!library && slash && (!search.given || search.flags & SEARCH_ASSEMBLY_DIRECTORY))
        library = try_open_in(path, (size_t)(slash - path), file, failures);

    if (!library && !(search.given && search.flags == SEARCH_ASSEMBLY_DIRECTORY))
        library = try_open(file, failures);
    return library;
}

/* "a.so" and "a.so.1" have it; "a.solver" does not. */
static bool has_library_suffix(const char *name)
{
    for (const char *at = strstr(name, ".so"); at; at = strstr(at + 1, ".so")) {
        if (at[3] == '\0' || at[3] == '.')
            return true;
    }
    return false;
}

static void *probe(const Module *module, const char *name, SearchPath search, Text *failures)
{
    if (*name == '\0')
        return NULL;
    if (*name == '/')
        return try_open(name, failures);

    void *library = NULL;
    bool suffix_first = !has_library_suffix(name);
    for (uint32_t variation = 0; variation < 4 && !library; variation++) {
        bool prefixed = variation & 1, suffixed = (variation < 2) == suffix_first;
        if (prefixed && strchr(name, '/'))
            continue;
        Text file = {0};
        text_format(&file, "%s%s%s", prefixed ? "lib" : "", name, suffixed ? ".so" : "");
        library = probe_folders(module, text_string(&file), search, failures);
        text_free(&file);
    }
    return library;
}

/* What probing has found for P/Invoke methods. These libraries are never closed. */
typedef struct {
    const char *name;
    void *library;
} Probed;

static Lock probed_lock = LOCK_INIT(RANK_PROBED_LIBRARIES);
static Table probed;

static bool probed_matches(const void *item, const void *name)
{
    return string_equals(((const Probed *)item)->name, name);
}

static void *probe_once(const Module *module, const char *name, SearchPath search, Text *failures)
{
    lock_acquire(&probed_lock);
    Probed *known = table_find(&probed, hash_string(name), probed_matches, name);
    lock_release(&probed_lock);
    if (known)
        return known->library;

    void *library = probe(module, name, search, failures);
    if (library) {
        known = PERMANENT_NEW(Probed);
        *known = (Probed){permanent_string(name), library};
        lock_acquire(&probed_lock);
        table_add(&probed, hash_string(name), known);
        lock_release(&probed_lock);
    }
    return library;
}

/* ---- Asking the program ---- */

/* Calls hook(name, assembly, first, second), which may take only the first three. */
static void *ask(Method *hook, Module *module, const char *name, uintptr_t first, uintptr_t second)
{
    Object *assembly = module_assembly_object(module);
    ROOT(assembly);
    String *string = assembly ? string_from_utf8(name) : NULL;
    uintptr_t library;
    if (!string || !call_words(hook, &library, (uintptr_t[]){(uintptr_t)string, (uintptr_t)assembly, first, second}))
        return NULL;
    return (void *)library;
}

/* Reads a static reference of CoreLib without running its class's constructor. */
static Object *peek_static(Field *field)
{
    Error err;
    Object **slot = field_static_address(field, &err);
    ASSERT(slot);
    return *slot;
}

static void *ask_resolver(Module *module, const char *name, SearchPath search)
{
    /* Few programs set a resolver, and the others should not pay for compiling the look-up. */
    if (module == corelib || !peek_static(CORELIB_FIELD(INTEROP_NAMESPACE, "NativeLibrary", "s_nativeDllResolveMap")))
        return NULL;
    Method *hook = CORELIB_METHOD(INTEROP_NAMESPACE, "NativeLibrary", "LoadLibraryCallbackStub", 4);
    return ask(hook, module, name, search.given, search.flags);
}

/* The managed half of the module's load context, or NULL. */
static Object *context_object(Module *module)
{
    Handle handle = (Handle)module_context_handle(module);
    return handle ? *handle : NULL;
}

static void *ask_context(Module *module, const char *name)
{
    Object *context = context_object(module);
    ROOT(context);
    Method *hook = context ? helper_virtual_function(context, CONTEXT_METHOD("LoadUnmanagedDll", 1)) : NULL;
    String *string = hook ? string_from_utf8(name) : NULL;
    uintptr_t library;
    return string && call_words(hook, &library, (uintptr_t[]){(uintptr_t)context, (uintptr_t)string}) ? (void *)library
                                                                                                      : NULL;
}

static void *raise_resolving_event(Module *module, const char *name)
{
    Object *context = context_object(module);
    if (!context)
        context = peek_static(CORELIB_FIELD("System.Runtime.Loader", "DefaultAssemblyLoadContext", "s_loadContext"));
    ROOT(context);
    Object *assembly = context ? module_assembly_object(module) : NULL;
    ROOT(assembly);
    Method *raiser = assembly ? CONTEXT_METHOD("GetResolvedUnmanagedDll", 2) : NULL;
    String *string = raiser ? string_from_utf8(name) : NULL;
    uintptr_t library, args[] = {(uintptr_t)context, (uintptr_t)assembly, (uintptr_t)string};
    return string && call_words(raiser, &library, args) ? (void *)library : NULL;
}

typedef void *Prober(const Module *module, const char *name, SearchPath search, Text *failures);

static void *find(Module *module, const char *name, SearchPath search, Prober *prober, bool required)
{
    Text failures = {0};
    void *library = ask_context(module, name);
    if (!library && !exception_is_pending())
        library = prober(module, name, search, &failures);
    if (!library && !exception_is_pending())
        library = raise_resolving_event(module, name);
    return conclude(library, name, &failures, required);
}

static SearchPath declared_search_path(const Image *image, Token owner)
{
    Token attribute = metadata_find_attribute(image, owner, INTEROP_NAMESPACE, "DefaultDllImportSearchPathsAttribute");
    if (!attribute)
        return (SearchPath){0};
    Reader blob = reader_of(metadata_blob(image, attribute, CUSTOM_ATTRIBUTE_VALUE));
    read_u16(&blob);
    return (SearchPath){true, read_u32(&blob)};
}

void *library_find(Module *module, const char *name, SearchPath search, bool required)
{
    if (!search.given)
        search = declared_search_path(module->image, ASSEMBLY_TOKEN);
    return find(module, name, search, probe, required);
}

void *library_bind(Method *method)
{
    Module *module = method_module(method);
    const Image *image = module->image;
    Token map = metadata_find(image, method->token, LIST_IMPL_MAP);
    const char *name = metadata_string(image, metadata_token(image, map, IMPL_MAP_SCOPE), MODULE_REF_NAME);
    const char *symbol = metadata_string(image, map, IMPL_MAP_NAME);
    if (!*symbol)
        symbol = method_name(method);

    SearchPath search = declared_search_path(image, method->token);
    if (!search.given)
        search = declared_search_path(image, ASSEMBLY_TOKEN);
    void *library = ask_resolver(module, name, search);
    if (!library && !exception_is_pending())
        library = find(module, name, search, probe_once, true);
    if (!library || (string_equals(name, ICU_SHIM_NAME) && !icu_complete(library)))
        return NULL;

    void *function = library_symbol(library, symbol);
    if (!function)
        throw_kind(ERR_ENTRY_POINT_NOT_FOUND, "Unable to find an entry point named '%s' in shared library '%s'.",
                   symbol, name);
    return function && library_interposer ? library_interposer(symbol, function) : function;
}

void *library_symbol(void *library, const char *name)
{
    thread_enter_native(); /* the dynamic linker's lock is held while another thread runs a library's constructors */
    void *symbol = dlsym(library, name);
    thread_enter_managed();
    return symbol;
}
