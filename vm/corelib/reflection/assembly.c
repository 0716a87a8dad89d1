/* vm/corelib/reflection/assembly.c - RuntimeAssembly and RuntimeModule: identity, references and resources. */
#include "loader/files.h"
#include "loader/identity.h"
#include "vm/base/path.h"
#include "vm/binder/resolve_events.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/construct.h"

static void return_string(StringOnStack result, const char *text)
{
    *result.slot = string_from_utf8(text);
}

static AssemblyName name_of(QCallModule assembly)
{
    return image_assembly_name(assembly.module->image, ASSEMBLY_TOKEN);
}

/* ---- Identity ---- */

static void get_full_name(QCallModule assembly, StringOnStack result)
{
    Text text = {0};
    module_format_name(&text, assembly.module);
    return_text(result, &text);
}

static void get_simple_name(QCallModule assembly, StringOnStack result)
{
    return_string(result, assembly.module->name);
}

static void get_version(QCallModule assembly, int32_t *major, int32_t *minor, int32_t *build, int32_t *revision)
{
    AssemblyName name = name_of(assembly);
    *major = name.version[0];
    *minor = name.version[1];
    *build = name.version[2];
    *revision = name.version[3];
}

static void get_locale(QCallModule assembly, StringOnStack result)
{
    if (*name_of(assembly).culture)
        return_string(result, name_of(assembly).culture);
}

static void get_public_key(QCallModule assembly, ObjectOnStack result)
{
    Bytes key = name_of(assembly).public_key;
    Array *bytes = array_new(type_primitive(ELEMENT_TYPE_U1), key.size);
    if (bytes && key.size)
        memcpy(bytes->data, key.data, key.size);
    *result.slot = (Object *)bytes;
}

static uint32_t get_flags(QCallModule assembly)
{
    return name_of(assembly).flags;
}

static uint32_t get_hash_algorithm(QCallModule assembly)
{
    return metadata_value(assembly.module->image, ASSEMBLY_TOKEN, ASSEMBLY_HASH_ALGORITHM);
}

static void get_location(QCallModule assembly, StringOnStack result)
{
    files_note_question(image_path(assembly.module->image));
    return_string(result, assembly.module->path ? assembly.module->path : "");
}

static Bool32 get_code_base(QCallModule assembly, StringOnStack result)
{
    if (!assembly.module->path)
        return false;
    Text text = {0};
    text_format(&text, "file://%s", assembly.module->path);
    return return_text(result, &text);
}

static void get_runtime_version(QCallModule assembly, StringOnStack result)
{
    return_string(result, image_kind(assembly.module->image).runtime_version);
}

static Bool32 is_dynamic(const Module *module)
{
    return module->dynamic;
}

static Token get_token(UNUSED Object *assembly)
{
    return ASSEMBLY_TOKEN;
}

static Bool32 get_raw_metadata(QCallModule assembly, const uint8_t **data, int32_t *size_bytes)
{
    Bytes metadata = image_metadata(assembly.module->image);
    *data = metadata.data;
    *size_bytes = (int32_t)metadata.size;
    return metadata.data != NULL;
}

static void get_entry_point(QCallModule assembly, ObjectOnStack result)
{
    Token token = image_entry_point(assembly.module->image);
    if (!token)
        return;
    Error err;
    Method *method = method_from_token(assembly.module, token, NULL, &err);
    if (method)
        return_method(result, method);
    else
        throw_error(&err);
}

/* Fills a new array with one object for each row of a table. */
static void return_rows(ObjectOnStack result, Type *element, const Image *image, TableId table,
                        Object *(*make)(const Image *image, Token row))
{
    uint32_t count = metadata_row_count(image, table);
    *result.slot = (Object *)array_new(element, count);
    for (uint32_t i = 0; i < count && !exception_is_pending(); i++) {
        Object *item = make(image, token_make(table, i + 1));
        gc_store(&array_objects(*result.slot)[i], item);
    }
}

static Object *reference_name(const Image *image, Token assembly_ref)
{
    AssemblyName name = image_assembly_name(image, assembly_ref);
    if (!name.public_key.data)
        name.public_key.data = (const uint8_t *)""; /* an empty token, not an unstated one */
    return assembly_name_object(&name);
}

static void get_references(QCallModule assembly, ObjectOnStack result)
{
    Type *element = CORELIB_TYPE("System.Reflection", "AssemblyName");
    return_rows(result, element, assembly.module->image, TABLE_ASSEMBLY_REF, reference_name);
}

/* ---- The module ---- */

static Object *get_manifest_module(Object *assembly)
{
    return *module_of_assembly(assembly)->module_object;
}

static void get_manifest_module_slow(ObjectOnStack assembly, ObjectOnStack result)
{
    *result.slot = get_manifest_module(*assembly.slot);
}

static const char *scope_name(const Module *module)
{
    return metadata_string(module->image, MODULE_TOKEN, MODULE_NAME);
}

static void get_module(QCallModule assembly, const uint16_t *name, ObjectOnStack result)
{
    SCOPED_ARENA(arena);
    if (!name || !*name)
        throw_new("System", name ? "ArgumentException" : "ArgumentNullException", "Empty file name is not legal.");
    else if (names_equal_ignoring_case(arena_from_utf16(&arena, name), scope_name(assembly.module)))
        *result.slot = module_module_object(assembly.module);
}

static void get_modules(QCallModule assembly, UNUSED Bool32 load, UNUSED Bool32 with_resources, ObjectOnStack result)
{
    *result.slot = (Object *)array_new(CORELIB_TYPE("System.Reflection", "RuntimeModule"), 1);
    if (*result.slot)
        gc_store(array_objects(*result.slot), *assembly.module->module_object);
}

static void get_scope_name(QCallModule module, StringOnStack result)
{
    return_string(result, scope_name(module.module));
}

static void get_module_path(QCallModule module, StringOnStack result)
{
    const Module *self = module.module;
    return_string(result, self->path ? self->path : self->dynamic ? "<In Memory Module>" : "<Unknown>");
}

static uint32_t get_tables_version(QCallModule module)
{
    return image_kind(module.module->image).tables_version;
}

/* ---- Resources ---- */

/* Follows a resource to the assembly that has it, which `*module` becomes. 0 if there is none, or with an exception. */
static Token find_resource(Module **module, const uint16_t *name_units)
{
    enum { MAX_FORWARDS = 64 };
    if (!name_units || !*name_units)
        return throw_new("System", name_units ? "ArgumentException" : "ArgumentNullException",
                         name_units ? "String cannot have zero length." : NULL);
    SCOPED_ARENA(arena);
    const char *name = arena_from_utf16(&arena, name_units);
    bool asks_handlers = true;
    for (uint32_t forwards = 0; forwards < MAX_FORWARDS; forwards++) {
        Token resource = image_find_resource((*module)->image, name);
        Token home = metadata_token((*module)->image, resource, MANIFEST_RESOURCE_IMPLEMENTATION);
        if (resource ? token_table(home) != TABLE_ASSEMBLY_REF : !asks_handlers)
            return resource;
        Error err;
        *module = resource ? module_resolve_reference(*module, home, &err)
                           : resolve_events_find_resource(name, *module, &err);
        if (!*module)
            return resource || err.kind != ERR_FILE_NOT_FOUND ? throw_error(&err) : 0;
        asks_handlers = false;
    }
    return 0;
}

static const uint8_t *get_resource(QCallModule assembly, const uint16_t *name, uint32_t *size_bytes)
{
    Token resource = find_resource(&assembly.module, name);
    Bytes contents = resource ? image_resource(assembly.module->image, resource) : (Bytes){0};
    *size_bytes = contents.size;
    return contents.data;
}

static int32_t get_resource_info(QCallModule assembly, const uint16_t *name, ObjectOnStack home, StringOnStack file)
{
    enum { NOWHERE = -1, EMBEDDED = 1, IN_ANOTHER_ASSEMBLY = 2, IN_MANIFEST_FILE = 4 };
    Module *module = assembly.module;
    Token resource = find_resource(&module, name);
    if (!resource)
        return NOWHERE;
    int32_t location = module == assembly.module ? 0 : IN_ANOTHER_ASSEMBLY;
    if (location && !(*home.slot = module_assembly_object(module)))
        return NOWHERE;
    Token linked = metadata_token(module->image, resource, MANIFEST_RESOURCE_IMPLEMENTATION);
    if (!linked)
        return location | EMBEDDED | IN_MANIFEST_FILE;
    return_string(file, metadata_string(module->image, linked, FILE_NAME));
    return location;
}

static Object *resource_name(const Image *image, Token resource)
{
    return (Object *)string_from_utf8(metadata_string(image, resource, MANIFEST_RESOURCE_NAME));
}

static void get_resource_names(QCallModule assembly, ObjectOnStack result)
{
    return_rows(result, known_type(KNOWN_STRING), assembly.module->image, TABLE_MANIFEST_RESOURCE, resource_name);
}

/* ---- Hot reload: no assembly is editable, as on `dotnet` without DOTNET_MODIFIABLE_ASSEMBLIES ---- */

static Bool32 is_update_supported(void)
{
    return false;
}

static void apply_update(void)
{
    throw_kind(ERR_INVALID_OPERATION, "The assembly cannot be edited or changed.");
}

/* clang-format off */
ICALLS(assembly,
    {"AssemblyHandle_GetManifestModuleSlow", get_manifest_module_slow,
     "void (ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"AssemblyNative_ApplyUpdate", apply_update, "void (QCallAssembly, byte*, int, byte*, int, byte*, int)", 0},
    {"AssemblyNative_GetCodeBase", get_code_base, "int (QCallAssembly, StringHandleOnStack)", 0},
    {"AssemblyNative_GetEntryPoint", get_entry_point, "void (QCallAssembly, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetFlags", get_flags, "AssemblyNameFlags (QCallAssembly)", ICALL_LEAF},
    {"AssemblyNative_GetFullName", get_full_name, "void (QCallAssembly, StringHandleOnStack)", 0},
    {"AssemblyNative_GetHashAlgorithm", get_hash_algorithm, "AssemblyHashAlgorithm (QCallAssembly)", ICALL_LEAF},
    {"AssemblyNative_GetImageRuntimeVersion", get_runtime_version, "void (QCallAssembly, StringHandleOnStack)", 0},
    {"AssemblyNative_GetLocale", get_locale, "void (QCallAssembly, StringHandleOnStack)", 0},
    {"AssemblyNative_GetLocation", get_location, "void (QCallAssembly, StringHandleOnStack)", 0},
    {"AssemblyNative_GetManifestResourceInfo", get_resource_info,
     "int (QCallAssembly, ushort*, ObjectHandleOnStack, StringHandleOnStack)", 0},
    {"AssemblyNative_GetManifestResourceNames", get_resource_names, "void (QCallAssembly, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetModule", get_module, "void (QCallAssembly, ushort*, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetModules", get_modules, "void (QCallAssembly, int, int, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetPublicKey", get_public_key, "void (QCallAssembly, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetReferencedAssemblies", get_references, "void (QCallAssembly, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetResource", get_resource, "byte* (QCallAssembly, ushort*, uint*)", 0},
    {"AssemblyNative_GetSimpleName", get_simple_name, "void (QCallAssembly, StringHandleOnStack)", 0},
    {"AssemblyNative_GetVersion", get_version, "void (QCallAssembly, int*, int*, int*, int*)", ICALL_LEAF},
    {"AssemblyNative_InternalTryGetRawMetadata", get_raw_metadata, "int (QCallAssembly, byte**, int*)", ICALL_LEAF},
    {"AssemblyNative_IsApplyUpdateSupported", is_update_supported, "int ()", ICALL_LEAF},
    {"ModuleHandle_GetMDStreamVersion", get_tables_version, "int (QCallModule)", ICALL_LEAF},
    {"RuntimeAssembly::GetIsDynamic", is_dynamic, "bool (nint)", ICALL_LEAF},
    {"RuntimeAssembly::GetManifestModule", get_manifest_module, "RuntimeModule (RuntimeAssembly)", 0},
    {"RuntimeAssembly::GetTokenInternal", get_token, "int (RuntimeAssembly)", ICALL_LEAF},
    {"RuntimeModule_GetFullyQualifiedName", get_module_path, "void (QCallModule, StringHandleOnStack)", 0},
    {"RuntimeModule_GetScopeName", get_scope_name, "void (QCallModule, StringHandleOnStack)", 0});
/* clang-format on */
