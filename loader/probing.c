#include "loader/probing.h"

#include "loader/json.h"
#include "vm/base/os.h"
#include "vm/base/path.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>

/* ---- Package stores ---- */

static bool add_if_present(Arena *arena, PathList *folders, const char *folder)
{
    char absolute[PATH_MAX];
    if (!realpath(folder, absolute))
        return false;
    VECTOR_PUSH(arena, *folders, arena_string(arena, absolute));
    return true;
}

static const char *store_subfolder(const RuntimeConfig *config)
{
    return ARENA_JOIN(config->arena, TARGET_DOTNET_NAME "/", config->target_framework ? config->target_framework : "");
}

/* The SDK writes the placeholder with either kind of slash. */
static void add_store(const RuntimeConfig *config, PathList *folders, const char *folder)
{
    static const char placeholder[] = "|arch|/|tfm|";
    Arena *arena = config->arena;
    const char *at = strstr(folder, placeholder);
    at = at ? at : strstr(folder, "|arch|\\|tfm|");
    if (!add_if_present(arena, folders, folder) && at)
        add_if_present(arena, folders,
                       ARENA_JOIN(arena, arena_substring(arena, folder, (size_t)(at - folder)), store_subfolder(config),
                                  at + strlen(placeholder)));
}

void probing_find_stores(RuntimeConfig *config, const char *const *given, uint32_t given_count)
{
    Arena *arena = config->arena;
    PathList folders = {0};
    const char *shared = config->target_framework ? getenv("DOTNET_SHARED_STORE") : NULL;
    for (const char *store; (store = path_list_next(arena, &shared));)
        add_if_present(arena, &folders, ARENA_JOIN(arena, store, "/", store_subfolder(config)));
    for (uint32_t i = 0; i < given_count; i++)
        add_store(config, &folders, given[i]);
    for (uint32_t i = 0; i < config->probing_folders.count; i++)
        add_store(config, &folders, config->probing_folders.items[i]);
    config->probing_folders = folders;
}

/* ---- Further deps.json files ---- */

static bool is_deps_file(const char *path)
{
    static const char suffix[] = ".deps.json";
    return strlen(path) >= strlen(suffix) && string_equals(path + strlen(path) - strlen(suffix), suffix);
}

/* The folder in `parent` for the latest patch that is no later than `used`, or NULL. */
static const char *nearest_patch(Arena *arena, const char *parent, FrameworkVersion used)
{
    DIR *listing = opendir(parent);
    if (!listing)
        return NULL;
    const char *found = NULL;
    FrameworkVersion version, best = {0};
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (framework_version_parse(entry->d_name, &version) && version.major == used.major &&
            version.minor == used.minor && framework_version_compare(version, used) <= 0 &&
            framework_version_compare(version, best) > 0) {
            found = ARENA_JOIN(arena, parent, entry->d_name, "/");
            best = version;
        }
    }
    closedir(listing);
    return found;
}

static void add_framework_deps(Arena *arena, PathList *files, const char *root, const Framework *framework)
{
    /* A class library that --class-library names may be in a folder of any name. */
    FrameworkVersion used;
    const char *path = arena_substring(arena, framework->folder, strlen(framework->folder) - 1);
    if (!framework_version_parse(path_file_name(path), &used))
        used = (FrameworkVersion){.major = framework->major, .patch = UINT32_MAX};
    const char *folder = nearest_patch(arena, ARENA_JOIN(arena, root, "/shared/", framework->name, "/"), used);
    DIR *listing = folder ? opendir(folder) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_deps_file(entry->d_name))
            VECTOR_PUSH(arena, *files, ARENA_JOIN(arena, folder, entry->d_name));
    closedir(listing);
}

PathList probing_additional_deps(Arena *arena, const char *places, const FrameworkList *frameworks)
{
    PathList files = {0};
    for (const char *place; (place = path_list_next(arena, &places));) {
        if (is_deps_file(place))
            add_if_present(arena, &files, place);
        else
            for (uint32_t i = 0; i < frameworks->count; i++)
                add_framework_deps(arena, &files, place, &frameworks->items[i]);
    }
    return files;
}

/* ---- Runtime identifiers ---- */

static const char *chosen_runtime_id(void)
{
    const char *chosen = getenv("DOTNET_RUNTIME_ID");
    return chosen && *chosen ? chosen : NULL;
}

const char *probing_runtime_id(void)
{
    const char *chosen = chosen_runtime_id();
    return chosen ? chosen : RUNTIME_ID;
}

/* `key` is a line end, a name and '='. The value has no quotes, and is "" if it is missing. */
static char *release_value(Arena *arena, const char *release, const char *key)
{
    const char *line = strstr(release, key), *value = line ? line + strlen(key) : "";
    value += strspn(value, "\"'");
    return arena_substring(arena, value, strcspn(value, "\"'\n"));
}

/* Such as debian.12-x64. The graph knows Red Hat's releases by their first number, and Alpine's by two. */
static const char *distribution_runtime_id(Arena *arena)
{
    Bytes file;
    if (os_map_file("/etc/os-release", &file) != 0 || file.size == 0)
        return RUNTIME_ID;
    const char *release = ARENA_JOIN(arena, "\n", arena_substring(arena, (const char *)file.data, file.size));
    os_unmap(file.data, file.size);
    char *name = release_value(arena, release, "\nID="), *version = release_value(arena, release, "\nVERSION_ID=");
    if (string_equals(name, "rhel") || string_equals(name, "rocky"))
        version[strcspn(version, ".")] = '\0';
    else if (string_equals(name, "alpine") && strchr(version, '.') != strrchr(version, '.'))
        *strrchr(version, '.') = '\0';
    return ARENA_JOIN(arena, name, *version ? "." : "", version, "-" TARGET_DOTNET_NAME);
}

/* Adds nothing if the file has no graph. */
static void add_graph_ids(Arena *arena, PathList *ids, const char *graph_path)
{
    json_t *root;
    Error ignored;
    if (!json_read_file(graph_path, &root, &ignored))
        return;
    const json_t *graph = json_object_get(root, "runtimes");
    const char *id = chosen_runtime_id() ? chosen_runtime_id() : distribution_runtime_id(arena);
    id = json_object_get(graph, id) ? id : RUNTIME_ID;
    const json_t *fallbacks = json_object_get(graph, id);
    if (fallbacks)
        VECTOR_PUSH(arena, *ids, id);
    for (size_t i = 0; i < json_array_size(fallbacks); i++)
        if (json_is_string(json_array_get(fallbacks, i)))
            VECTOR_PUSH(arena, *ids, arena_string(arena, json_string_value(json_array_get(fallbacks, i))));
    json_decref(root);
}

const char *const *probing_runtime_ids(const RuntimeConfig *config, const char *graph_path)
{
    static const char *const portable[] = {("linux-musl-" TARGET_DOTNET_NAME),
                                           "linux-musl",
                                           ("linux-" TARGET_DOTNET_NAME),
                                           "linux",
                                           ("unix-" TARGET_DOTNET_NAME),
                                           "unix",
                                           "any"};
    enum { MUSL_ONLY = 2 };
    PathList ids = {0};
    if (config_is_true(config, "System.Runtime.Loader.UseRidGraph"))
        add_graph_ids(config->arena, &ids, graph_path);
    if (ids.count == 0) {
        if (chosen_runtime_id())
            VECTOR_PUSH(config->arena, ids, chosen_runtime_id());
        for (size_t i = LIBC_IS_MUSL ? 0 : MUSL_ONLY; i < COUNT_OF(portable); i++)
            VECTOR_PUSH(config->arena, ids, portable[i]);
    }
    VECTOR_PUSH(config->arena, ids, NULL);
    return ids.items;
}
