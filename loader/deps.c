#include "loader/deps.h"

#include "loader/files.h"
#include "loader/json.h"
#include "vm/base/path.h"

typedef enum { ASSET_ASSEMBLY, ASSET_NATIVE, ASSET_RESOURCE, ASSET_KIND_COUNT } AssetKind;

static const char kind_names[ASSET_KIND_COUNT][10] = {"runtime", "native", "resources"};

typedef struct {
    const DepsSearch *search;
    Dependencies *deps;
    const json_t *assets;   /* the package's entry under its target */
    const char *store_path; /* its folder within a package store */
} Package;

/* A build copies an asset to the top of the output folder, a satellite into its culture's folder, and an asset for
 * one platform to the same path as it has in its package. */
static const char *local_path(const char *asset, const json_t *details, AssetKind kind)
{
    const char *stated = json_member_string(details, "localPath");
    if (stated)
        return stated;
    if (json_object_get(details, "rid"))
        return asset;
    const char *name = path_file_name(asset);
    if (kind == ASSET_RESOURCE && name > asset)
        for (name--; name > asset && name[-1] != '/';)
            name--;
    return name;
}

static const char *locate(const Package *package, const char *asset, const char *local)
{
    const DepsSearch *search = package->search;
    const char *beside = ARENA_JOIN(search->arena, search->folder, local);
    if (search->probing_folders->count == 0 || files_exists(beside))
        return beside;
    for (uint32_t i = 0; i < search->probing_folders->count; i++) {
        const char *stored =
            ARENA_JOIN(search->arena, search->probing_folders->items[i], "/", package->store_path, "/", asset);
        if (path_is_file(stored))
            return stored;
    }
    return beside;
}

static void add_folder(Arena *arena, PathList *folders, const char *folder)
{
    for (uint32_t i = 0; i < folders->count; i++)
        if (string_equals(folders->items[i], folder))
            return;
    VECTOR_PUSH(arena, *folders, folder);
}

static void add_asset(const Package *package, AssetKind kind, const char *asset, const json_t *details)
{
    if (string_equals(path_file_name(asset), "_._")) /* NuGet's mark for a folder that is empty on purpose */
        return;
    Arena *arena = package->search->arena;
    const char *path = locate(package, asset, local_path(asset, details, kind));
    if (kind == ASSET_ASSEMBLY)
        VECTOR_PUSH(arena, package->deps->assemblies, path);
    else if (kind == ASSET_NATIVE)
        add_folder(arena, &package->deps->native_folders, path_folder(arena, path));
    else
        add_folder(arena, &package->deps->resource_folders, path_folder(arena, path_folder(arena, path)));
}

static bool member_is(const json_t *object, const char *name, const char *wanted)
{
    const char *value = json_member_string(object, name);
    return value && string_equals(value, wanted);
}

/* Adds those of `assets` that are for `runtime_id`, or all if that is NULL. Returns whether there were any. */
static bool add_assets(const Package *package, AssetKind kind, json_t *assets, const char *runtime_id)
{
    bool found = false;
    for (void *at = json_object_iter(assets); at; at = json_object_iter_next(assets, at)) {
        const json_t *details = json_object_iter_value(at);
        if (runtime_id && !(member_is(details, "rid", runtime_id) && member_is(details, "assetType", kind_names[kind])))
            continue;
        add_asset(package, kind, json_object_iter_key(at), details);
        found = true;
    }
    return found;
}

/* For each kind, the assets of the best platform that has any replace the portable ones. */
static void add_package(const Package *package, AssetKind kind)
{
    json_t *by_platform = json_object_get(package->assets, "runtimeTargets");
    for (const char *const *id = package->search->runtime_ids; by_platform && *id; id++)
        if (add_assets(package, kind, by_platform, *id))
            return;
    add_assets(package, kind, json_object_get(package->assets, kind_names[kind]), NULL);
}

static bool read_target(const json_t *root, const char *path, Package package, Error *err)
{
    const json_t *named = json_object_get(root, "runtimeTarget");
    const char *name = json_is_string(named) ? json_string_value(named) : json_member_string(named, "name");
    json_t *target = name ? json_object_get(json_object_get(root, "targets"), name) : NULL;
    if (!json_is_object(target))
        return error_set(
            err, ERR_FILE_LOAD,
            "%s: \"runtimeTarget\" names none of its \"targets\"; build the program again, or delete the file", path);
    const json_t *libraries = json_object_get(root, "libraries");
    for (void *at = json_object_iter(target); at; at = json_object_iter_next(target, at)) {
        package.assets = json_object_iter_value(at);
        const char *stated = json_member_string(json_object_get(libraries, json_object_iter_key(at)), "path");
        package.store_path = stated ? stated : json_object_iter_key(at);
        for (AssetKind kind = 0; kind < ASSET_KIND_COUNT; kind++)
            add_package(&package, kind);
    }
    return true;
}

bool deps_read(const char *path, const DepsSearch *search, Dependencies *deps, Error *err)
{
    json_t *root;
    if (!json_read_file(path, &root, err))
        return false;
    deps->exists |= root != NULL;
    bool ok = !root || read_target(root, path, (Package){.search = search, .deps = deps}, err);
    json_decref(root);
    return ok;
}
