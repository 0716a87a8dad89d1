/* vm/corelib/reflection/assembly_types.c - an assembly's types: by name, all of them, and those that it forwards. */
#include "loader/identity.h"
#include "vm/base/path.h"
#include "vm/binder/assembly.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/corelib/versions.h"
#include "vm/runtime/literals.h"
#include "vm/types/construct.h"

enum { MAX_NESTING = 256, MAX_FORWARDS = 64 };

static Token enclosing_of(const Image *image, Token type)
{
    if (token_table(type) == TABLE_TYPE_DEF)
        return metadata_owner(image, type);
    Token home = metadata_token(image, type, EXPORTED_TYPE_IMPLEMENTATION);
    return token_table(home) == TABLE_EXPORTED_TYPE ? home : 0;
}

static Token scan_ignoring_case(const Image *image, TableId table, Token enclosing, TypeName wanted)
{
    for (Token type = token_make(table, 1); metadata_has(image, type); type++) {
        TypeName name = metadata_type_name(image, type);
        if (names_equal_ignoring_case(name.name, wanted.name) &&
            names_equal_ignoring_case(name.name_space, wanted.name_space) && enclosing_of(image, type) == enclosing)
            return type;
    }
    return 0;
}

static Token find_row(const Image *image, Token enclosing, TypeName name, bool ignores_case)
{
    Token type = enclosing ? metadata_find_nested_type(image, enclosing, name.name_space, name.name)
                           : metadata_find_type(image, name.name_space, name.name);
    if (!type && ignores_case)
        type = scan_ignoring_case(image, TABLE_TYPE_DEF, enclosing, name);
    return !type && ignores_case ? scan_ignoring_case(image, TABLE_EXPORTED_TYPE, enclosing, name) : type;
}

/* A name with a dot usually has a namespace, but need not. */
static Token find_by_full_name(Arena *arena, const Image *image, Token enclosing, const char *name, bool ignores_case)
{
    TypeName split = identity_split_type_name(arena, name);
    Token type = find_row(image, enclosing, split, ignores_case);
    return !type && *split.name_space ? find_row(image, enclosing, (TypeName){"", name}, ignores_case) : type;
}

/* Leaves the result null if there is no such type. */
static void find_type(Module *module, const char *name, const char *const *nested_names, int32_t nested_count,
                      bool ignores_case, ObjectOnStack result)
{
    SCOPED_ARENA(arena);
    Error err;
    Token type = find_by_full_name(&arena, module->image, 0, name, ignores_case);
    for (uint32_t forwards = 0; token_table(type) == TABLE_EXPORTED_TYPE; forwards++) {
        Token home = metadata_token(module->image, type, EXPORTED_TYPE_IMPLEMENTATION);
        if (token_table(home) != TABLE_ASSEMBLY_REF || forwards == MAX_FORWARDS)
            return;
        module = module_resolve_reference(module, home, &err);
        if (!module) {
            throw_error(&err);
            return;
        }
        type = find_by_full_name(&arena, module->image, 0, name, ignores_case);
    }
    for (int32_t i = 0; type && i < nested_count; i++)
        type = find_by_full_name(&arena, module->image, type, nested_names[i], ignores_case);
    if (type && type != GLOBAL_TYPE_TOKEN && module_type_is_complete(module, type))
        return_type(result, type_from_token(module, type, NULL, &err), &err);
}

static void get_type(QCallModule assembly, const char *name, const char *const *nested_names, int32_t nested_count,
                     ObjectOnStack result)
{
    find_type(assembly.module, name, nested_names, nested_count, false, result);
}

static void get_type_ignoring_case(QCallModule assembly, const uint16_t *name, const uint16_t *const *nested_units,
                                   int32_t nested_count, ObjectOnStack result)
{
    SCOPED_ARENA(arena);
    const char **nested_names = ARENA_ARRAY(&arena, const char *, nested_count);
    for (int32_t i = 0; i < nested_count; i++)
        nested_names[i] = arena_from_utf16(&arena, nested_units[i]);
    find_type(assembly.module, arena_from_utf16(&arena, name), nested_names, nested_count, true, result);
}

static void get_forwarded_type(QCallModule assembly, Token exported, ObjectOnStack result)
{
    const Image *image = assembly.module->image;
    if (token_table(metadata_token(image, exported, EXPORTED_TYPE_IMPLEMENTATION)) != TABLE_ASSEMBLY_REF)
        return;
    Error err;
    TypeName name = metadata_type_name(image, exported);
    return_type(result, type_find(assembly.module, name.name_space, name.name, &err), &err);
}

static bool is_visible(const Image *image, Token type)
{
    for (uint32_t depth = 0; depth < MAX_NESTING; depth++, type = metadata_owner(image, type)) {
        uint32_t visibility = metadata_value(image, type, TYPE_DEF_FLAGS) & TYPE_ATTR_VISIBILITY_MASK;
        if (visibility != TYPE_ATTR_NESTED_PUBLIC)
            return visibility == TYPE_ATTR_PUBLIC;
    }
    return false;
}

static void get_exported_types(QCallModule assembly, ObjectOnStack result)
{
    SCOPED_ARENA(arena);
    VECTOR(Type *) types = {0};
    Module *module = assembly.module;
    for (Token token = GLOBAL_TYPE_TOKEN + 1; metadata_has(module->image, token); token++) {
        if (!is_visible(module->image, token))
            continue;
        Error err;
        Type *type = type_from_token(module, token, NULL, &err);
        if (!type) {
            throw_error(&err);
            return;
        }
        VECTOR_PUSH(&arena, types, type);
    }
    return_types(result, types.items, types.count, KNOWN_TYPE);
}

void import_list_types(QCallModule qcall_module, ObjectOnStack result, ObjectOnStack packed)
{
    Module *module = qcall_module.module;
    uint32_t count = MAX(metadata_row_count(module->image, TABLE_TYPE_DEF), 1) - 1, failure_count = 0;
    Object *failures = (Object *)array_new(known_type(KNOWN_EXCEPTION), count);
    ROOT(failures);
    *result.slot = failures ? (Object *)array_new(known_type(KNOWN_RUNTIME_TYPE), count) : NULL;
    for (uint32_t i = 0; *result.slot && i < count; i++) {
        Error err;
        Type *type = type_from_token(module, GLOBAL_TYPE_TOKEN + 1 + i, NULL, &err);
        Object *loaded = type && type_prepare(type, &err) ? type_object(type, &err) : NULL;
        Object *failure = loaded ? NULL : exception_from_error(&err);
        gc_store(&array_objects(*result.slot)[i], loaded);
        gc_store(&array_objects(failures)[i], failure);
        failure_count += !loaded;
    }
    *packed.slot = failure_count ? (Object *)array_new(known_type(KNOWN_EXCEPTION), failure_count) : NULL;
    for (uint32_t from = 0, to = 0; *packed.slot && to < failure_count; from++)
        if (array_objects(failures)[from])
            gc_store(&array_objects(*packed.slot)[to++], array_objects(failures)[from]);
}

/* clang-format off */
ICALLS(assembly_types,
    {"AssemblyNative_GetExportedTypes", get_exported_types, "void (QCallAssembly, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetForwardedType", get_forwarded_type,
     "void (QCallAssembly, MetadataToken, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetTypeCore", get_type, "void (QCallAssembly, byte*, nint*, int, ObjectHandleOnStack)", 0},
    {"AssemblyNative_GetTypeCoreIgnoreCase", get_type_ignoring_case,
     "void (QCallAssembly, ushort*, nint*, int, ObjectHandleOnStack)", 0});
/* clang-format on */
