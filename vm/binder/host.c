/* In the common case the host reads the program's two JSON files, lists the core framework's versions, and then opens
 * each assembly by its name. The frameworks' own lists of files are never read, and their folders are listed only
 * when a name is not found as it is spelled, or the program asks for the list. */
#include "vm/binder/host.h"

#include "loader/files.h"
#include "loader/framework.h"
#include "loader/identity.h"
#include "loader/probing.h"
#include "platform.h"
#include "vm/base/lock.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/binder/assembly.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    Lock lock; /* of `arena` and of what is made on demand */
    Arena arena;
    RuntimeConfig config;
    FrameworkList frameworks;
    Dependencies deps;
    const char *folder, *deps_path; /* the folder is that of deps.json, which is usually the program's too */
    const char *const *runtime_ids;
    Module *entry;
    PathList native_folders;
    PathList all_assemblies; /* on demand; one for each name */
} Host;

static Host host = {.lock = LOCK_INIT(RANK_APP_CONFIG), .config.arena = &host.arena};

/* ---- Finding assemblies ---- */

static bool is_named(const char *path, const char *name, size_t length)
{
    const char *file = path_file_name(path);
    return strncasecmp(file, name, length) == 0 && path_stem_length(file) == length;
}

static const char *find_named(const PathList *paths, const char *name, size_t length)
{
    for (uint32_t i = 0; i < paths->count; i++)
        if (is_named(paths->items[i], name, length))
            return paths->items[i];
    return NULL;
}

/* A file that is there but unusable is an answer too, and is reported. */
static bool is_absent(const Image *image, const Error *err)
{
    return !image && err->kind == ERR_FILE_NOT_FOUND;
}

static Image *open_in(const char *folder, const char *culture, const char *name, const char *extension, Error *err)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s%s%s%s%s", folder, culture, *culture ? "/" : "", name, extension);
    return image_open_file((size_t)length < sizeof path ? path : "", err);
}

/* Keeps the later build of `image`, which may be NULL, and the file at `path`. */
static Image *prefer_later(Image *image, const char *path, Error *err)
{
    if (image && string_equals(path, image_path(image)))
        return image;
    Image *other = image_open_file(path, err);
    if (!other || !image)
        return other ? other : image;
    bool other_wins = identity_compare_builds(other, image) > 0;
    image_close(other_wins ? image : other);
    return other_wins ? other : image;
}

/* The program's own copy of a framework's assembly wins only if a deps.json lists it and it is the later build. */
static Image *open_as_spelled(const char *name, Error *err)
{
    Image *image = NULL;
    err->kind = ERR_FILE_NOT_FOUND;
    for (uint32_t i = 0; i < host.frameworks.count && is_absent(image, err); i++)
        image = open_in(host.frameworks.items[i].folder, "", name, ".dll", err);
    if (!host.deps.exists && is_absent(image, err))
        image = open_in(host.folder, "", name, ".dll", err);
    if (!host.deps.exists && is_absent(image, err))
        image = open_in(host.folder, "", name, ".exe", err);
    size_t length = strlen(name);
    for (uint32_t i = 0; i < host.deps.assemblies.count; i++)
        if (is_named(host.deps.assemblies.items[i], name, length))
            image = prefer_later(image, host.deps.assemblies.items[i], err);
    return image;
}

static bool is_assembly_file(const char *file)
{
    const char *extension = file + path_stem_length(file);
    return strcasecmp(extension, ".dll") == 0 || strcasecmp(extension, ".exe") == 0;
}

static void add_folder_contents(Arena *arena, PathList *paths, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_assembly_file(entry->d_name) && !find_named(paths, entry->d_name, path_stem_length(entry->d_name)))
            VECTOR_PUSH(arena, *paths, ARENA_JOIN(arena, folder, entry->d_name));
    closedir(listing);
}

static void add_listed_assembly(PathList *paths, const char *path)
{
    const char *name = arena_substring(&host.arena, path_file_name(path), path_stem_length(path_file_name(path)));
    for (uint32_t i = 0; i < paths->count; i++) {
        if (!is_named(paths->items[i], name, strlen(name)))
            continue;
        Error ignored;
        Image *winner = string_equals(paths->items[i], path) ? NULL : open_as_spelled(name, &ignored);
        if (winner) {
            paths->items[i] = arena_string(&host.arena, image_path(winner));
            image_close(winner);
        }
        return;
    }
    VECTOR_PUSH(&host.arena, *paths, path);
}

/* The caller holds the lock. */
static const PathList *all_assemblies(void)
{
    PathList *paths = &host.all_assemblies;
    if (paths->count > 0)
        return paths;
    for (uint32_t i = 0; i < host.frameworks.count; i++)
        add_folder_contents(&host.arena, paths, host.frameworks.items[i].folder);
    for (uint32_t i = 0; i < host.deps.assemblies.count; i++)
        if (!files_is_packed(host.deps.assemblies.items[i]))
            add_listed_assembly(paths, host.deps.assemblies.items[i]);
    if (!host.deps.exists)
        add_folder_contents(&host.arena, paths, host.folder);
    const char *program = host.entry ? host.entry->path : NULL;
    if (program && !find_named(paths, path_file_name(program), path_stem_length(path_file_name(program))))
        VECTOR_PUSH(&host.arena, *paths, program);
    return paths;
}

static Image *open_satellite(const char *name, const char *culture, Error *err)
{
    Image *image = open_in(host.folder, culture, name, ".dll", err);
    for (uint32_t i = 0; i < host.deps.resource_folders.count && is_absent(image, err); i++)
        if (!string_equals(host.deps.resource_folders.items[i], host.folder))
            image = open_in(host.deps.resource_folders.items[i], culture, name, ".dll", err);
    return image;
}

static Image *open_trusted(const char *name, Error *err)
{
    Image *image = open_as_spelled(name, err);
    if (!is_absent(image, err))
        return image;
    lock_acquire(&host.lock);
    const char *path = find_named(all_assemblies(), name, strlen(name));
    lock_release(&host.lock);
    return path ? image_open_file(path, err) : NULL;
}

/* `err` says that there is no such file, and still does if none is found here. */
static Image *open_in_app_paths(const char *name, const char *culture, Error *err)
{
    SCOPED_ARENA(arena);
    Image *image = NULL;
    const char *folders = host_property("APP_PATHS");
    for (const char *folder; is_absent(image, err) && (folder = path_list_next(&arena, &folders));) {
        folder = ARENA_JOIN(&arena, folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
        image = open_in(folder, culture, name, ".dll", err);
        if (is_absent(image, err) && !*culture)
            image = open_in(folder, culture, name, ".exe", err);
    }
    return image;
}

Image *host_open_assembly(const char *name, const char *culture, Error *err)
{
    if (strchr(name, '/') || strchr(culture, '/')) {
        error_set(err, ERR_FILE_NOT_FOUND, "there is no such file");
        return NULL;
    }
    Image *image = *culture ? open_satellite(name, culture, err) : open_trusted(name, err);
    return is_absent(image, err) ? open_in_app_paths(name, culture, err) : image;
}

static bool is_file_in(const char *path, const char *folder, const char *name)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && strncmp(path + length, name, strlen(name)) == 0 &&
           string_equals(path + length + strlen(name), ".dll");
}

static bool exists_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return (size_t)snprintf(path, sizeof path, "%s%s.dll", folder, name) >= sizeof path || access(path, F_OK) == 0;
}

/* Goes the way of open_as_spelled, and tells without opening anything where the name has no other file. */
static bool is_only_file(const char *name, const char *path)
{
    bool is_found = false;
    for (uint32_t i = 0; i < host.frameworks.count && !is_found; i++) {
        is_found = is_file_in(path, host.frameworks.items[i].folder, name);
        if (!is_found && exists_in(host.frameworks.items[i].folder, name))
            return false;
    }
    is_found |= !host.deps.exists && is_file_in(path, host.folder, name);
    size_t length = strlen(name);
    for (uint32_t i = 0; i < host.deps.assemblies.count; i++) {
        if (!is_named(host.deps.assemblies.items[i], name, length))
            continue;
        if (!host.deps.exists || !string_equals(host.deps.assemblies.items[i], path))
            return false;
        is_found = true;
    }
    return is_found;
}

bool host_would_open(const char *name, const char *path)
{
    if (is_only_file(name, path))
        return true;
    Error ignored;
    Image *image = host_open_assembly(name, "", &ignored);
    bool is_same = image && string_equals(image_path(image), path);
    if (image)
        image_close(image);
    return is_same;
}

static const Framework *core_framework(void)
{
    return &host.frameworks.items[host.frameworks.count - 1];
}

bool host_is_self_contained(void)
{
    return host.folder && string_equals(core_framework()->folder, host.folder);
}

bool host_is_framework_file(const char *path)
{
    for (uint32_t i = 0; i < host.frameworks.count; i++) {
        const char *folder = host.frameworks.items[i].folder;
        if (strncmp(path, folder, strlen(folder)) == 0)
            return true;
    }
    return false;
}

const char *const *host_native_folders(void)
{
    return host.native_folders.items;
}

void host_add_native_folder(const char *folder)
{
    PathList *folders = &host.native_folders;
    VECTOR_PUSH(&host.arena, *folders, NULL);
    memmove(folders->items + 1, folders->items, (folders->count - 1) * sizeof *folders->items);
    folders->items[0] = folder;
}

Module *host_entry_module(void)
{
    return host.entry;
}

/* ---- Properties ---- */

static void add_paths(Text *text, const PathList *paths)
{
    for (uint32_t i = 0; i < paths->count && paths->items[i]; i++)
        text_format(text, "%s%s", i > 0 ? ":" : "", paths->items[i]);
}

static void add_framework_deps_file(Text *text, const Framework *framework)
{
    text_format(text, "%s%s.deps.json", framework->folder, framework->name);
}

static bool format_own_property(Text *text, const char *name)
{
    if (string_equals(name, "APP_CONTEXT_BASE_DIRECTORY")) {
        text_add(text, host.folder);
    } else if (string_equals(name, "RUNTIME_IDENTIFIER")) {
        text_add(text, probing_runtime_id());
    } else if (string_equals(name, "APP_PATHS") &&
               config_is_true(&host.config, "Microsoft.NETCore.DotNetHostPolicy.SetAppPaths")) {
        text_add(text, host.folder);
    } else if (string_equals(name, "TRUSTED_PLATFORM_ASSEMBLIES")) {
        add_paths(text, all_assemblies());
    } else if (string_equals(name, "NATIVE_DLL_SEARCH_DIRECTORIES")) {
        add_paths(text, &host.native_folders);
    } else if (string_equals(name, "PLATFORM_RESOURCE_ROOTS")) {
        add_paths(text, &host.deps.resource_folders);
    } else if (string_equals(name, "PROBING_DIRECTORIES")) {
        add_paths(text, &host.config.probing_folders);
    } else if (string_equals(name, "FX_DEPS_FILE")) {
        if (!host_is_self_contained())
            add_framework_deps_file(text, core_framework());
    } else if (string_equals(name, "APP_CONTEXT_DEPS_FILES")) {
        text_add(text, files_are_single_file() ? "" : host.deps_path);
        for (uint32_t i = 0; i < host.frameworks.count && !host_is_self_contained(); i++) {
            text_add(text, text->length ? ";" : "");
            add_framework_deps_file(text, &host.frameworks.items[i]);
        }
    } else {
        return false;
    }
    return true;
}

const char *host_property(const char *name)
{
    lock_acquire(&host.lock);
    const char *value = config_property(&host.config, name);
    Text text = {0};
    if (!value && format_own_property(&text, name)) {
        value = arena_string(&host.arena, text_string(&text));
        VECTOR_PUSH(&host.arena, host.config.properties, (Property){arena_string(&host.arena, name), value});
        text_free(&text);
    }
    lock_release(&host.lock);
    return value;
}

void host_default_property(const char *name, const char *value)
{
    lock_acquire(&host.lock);
    if (!config_property(&host.config, name))
        VECTOR_PUSH(&host.arena, host.config.properties, (Property){name, value});
    lock_release(&host.lock);
}

/* ---- Programs and plug-ins ---- */

static const char *beside(Arena *arena, const char *assembly_path, const char *extension)
{
    return ARENA_JOIN(arena, arena_substring(arena, assembly_path, path_stem_length(assembly_path)), extension);
}

DepsReader *host_deps_reader = deps_read;

static bool read_dependencies(Arena *arena, DepsReader *reader, const char *deps_path, Dependencies *deps, Error *err)
{
    DepsSearch search = {arena, path_folder(arena, deps_path), &host.config.probing_folders, host.runtime_ids};
    if (!reader(deps_path, &search, deps, err))
        return false;
    if (!deps->exists) {
        VECTOR_PUSH(arena, deps->native_folders, search.folder);
        VECTOR_PUSH(arena, deps->resource_folders, search.folder);
    }
    return true;
}

bool host_resolve_component(const char *path, ComponentPaths *paths, Error *err)
{
    char absolute[PATH_MAX];
    if (!realpath(path, absolute))
        return error_set(err, ERR_FILE_NOT_FOUND, "Failed to locate managed application [%s]", path);
    Arena arena = {0};
    Dependencies deps = {0};
    bool ok = read_dependencies(&arena, deps_read, beside(&arena, absolute, ".deps.json"), &deps, err);
    if (ok) {
        if (!deps.exists)
            add_folder_contents(&arena, &deps.assemblies, path_folder(&arena, absolute));
        add_paths(&paths->assemblies, &deps.assemblies);
        add_paths(&paths->native_folders, &deps.native_folders);
        add_paths(&paths->resource_folders, &deps.resource_folders);
    }
    arena_free(&arena);
    return ok;
}

static Image *open_program(const char *given_path, Error *err)
{
    char path[PATH_MAX];
    Image *image = image_open_file(!files_is_packed(given_path) && realpath(given_path, path) ? path : given_path, err);
    if (!image) {
        const char *advice = err->kind == ERR_FILE_NOT_FOUND ? "check the path, or build the program first"
                             : files_is_packed(given_path)   ? "copy the program again"
                                                             : "name the .dll that `dotnet build` wrote";
        error_set(err, err->kind, "%s: %s%s; %s", given_path, err->kind == ERR_BAD_IMAGE ? "not a .NET assembly: " : "",
                  err->message, advice);
        return NULL;
    }
    if (!metadata_has(image, ASSEMBLY_TOKEN))
        error_set(err, ERR_BAD_IMAGE, "%s: a module without an assembly manifest; name the program's assembly",
                  given_path);
    else if (!image_entry_point(image) && !options.verify)
        error_set(err, ERR_BAD_IMAGE, "%s: a library, with no entry point; name the program that uses it", given_path);
    else if (image_is_reference_assembly(image))
        error_set(err, ERR_BAD_IMAGE, "%s: a reference assembly, with no code; name the one under bin/", given_path);
    else
        return image;
    image_close(image);
    return NULL;
}

static void list_native_folders(void)
{
    for (uint32_t i = 0; i < host.deps.native_folders.count; i++)
        VECTOR_PUSH(&host.arena, host.native_folders, host.deps.native_folders.items[i]);
    for (uint32_t i = 0; i < host.frameworks.count; i++)
        VECTOR_PUSH(&host.arena, host.native_folders, host.frameworks.items[i].folder);
    VECTOR_PUSH(&host.arena, host.native_folders, NULL);
}

/* The file that an option names, which must exist, or else the one beside the program. NULL with `err` set. */
static const char *choose_file(const char *option, const char *given, const char *usual, Error *err)
{
    char absolute[PATH_MAX];
    if (!given)
        return usual;
    if (realpath(given, absolute))
        return arena_string(&host.arena, absolute);
    error_set(err, ERR_FILE_NOT_FOUND, "%s: %s; give %s a file that exists", given, strerror(errno), option);
    return NULL;
}

/* They list files as if the program's own deps.json did. */
static bool read_additional_dependencies(Error *err)
{
    const char *places = options.host.additional_deps ? options.host.additional_deps : getenv("DOTNET_ADDITIONAL_DEPS");
    PathList files = probing_additional_deps(&host.arena, places, &host.frameworks);
    DepsSearch search = {&host.arena, host.folder, &host.config.probing_folders, host.runtime_ids};
    bool has_own = host.deps.exists;
    for (uint32_t i = 0; i < files.count; i++)
        if (!deps_read(files.items[i], &search, &host.deps, err))
            return false;
    host.deps.exists = has_own;
    return true;
}

/* A self-contained program asks for no framework, and has the class library beside it. */
static bool find_frameworks(bool is_packed, Error *err)
{
    if (!is_packed && (host.config.frameworks.count > 0 || options.class_library ||
                       !files_exists(ARENA_JOIN(&host.arena, host.folder, CORELIB_NAME ".dll"))))
        return framework_resolve(&host.config, options.class_library, &host.frameworks, err);
    VECTOR_PUSH(&host.arena, host.frameworks, (Framework){.name = CORE_FRAMEWORK, .folder = host.folder});
    return true;
}

/* The version of .NET that the program was compiled against, for one whose files name no framework; or 0. */
static uint32_t referenced_major(const Image *program)
{
    for (Token row = token_make(TABLE_ASSEMBLY_REF, 1); metadata_has(program, row); row++) {
        AssemblyName name = image_assembly_name(program, row);
        if (string_equals(name.name, "System.Runtime") || string_equals(name.name, CORELIB_NAME))
            return name.version[0];
    }
    return 0;
}

static bool read_configuration(const Image *program, Error *err)
{
    const char *app_path = image_path(program);
    Arena *arena = &host.arena;
    const char *config_path = choose_file("--runtimeconfig", options.host.runtime_config,
                                          beside(arena, app_path, ".runtimeconfig.json"), err);
    host.deps_path = choose_file("--depsfile", options.host.deps_file, beside(arena, app_path, ".deps.json"), err);
    if (!config_path || !host.deps_path || !config_read(&host.config, config_path, err))
        return false;
    host.folder = path_folder(arena, host.deps_path);

    /* --pack has chosen the files already. */
    bool is_packed = files_is_packed(app_path) && !files_are_single_file();
    Error ignored; /* `dotnet` goes on without a damaged file of development settings */
    if (!is_packed)
        config_read(&host.config, beside(arena, config_path, ".dev.json"), &ignored);
    if (!host.config.frameworks.count)
        host.config.least_major = referenced_major(program);
    if (!find_frameworks(is_packed, err))
        return false;

    const Framework *core = core_framework();
    probing_find_stores(&host.config, options.host.probing_paths, options.host.probing_count);
    host.runtime_ids = probing_runtime_ids(
        &host.config,
        host_is_self_contained() ? host.deps_path : ARENA_JOIN(arena, core->folder, core->name, ".deps.json"));
    if (!is_packed && !read_dependencies(arena, host_deps_reader, host.deps_path, &host.deps, err))
        return false;
    if (!host_is_self_contained() && !read_additional_dependencies(err))
        return false;
    list_native_folders();
    return true;
}

/* A copy without ReadyToRun code was checked when it was made. */
static bool is_for_another_platform(Arena *arena, const Image *core)
{
    return image_kind(core).is_ready_to_run &&
           (image_kind(core).machine != TARGET_READY_TO_RUN_MACHINE ||
            libc_is_foreign_library(ARENA_JOIN(arena, path_folder(arena, image_path(core)), SYSTEM_SHIM_FILE)));
}

static Image *open_corelib(Arena *arena, const FrameworkList *frameworks, Error *err)
{
    const char *path = ARENA_JOIN(arena, frameworks->items[frameworks->count - 1].folder, CORELIB_NAME ".dll");
    Image *image = image_open_file(path, err);
    if (!image) {
        error_set(err, err->kind, "%s: %s; install the .NET runtime again", path, err->message);
        return NULL;
    }
    AssemblyName name = image_assembly_name(image, ASSEMBLY_TOKEN);
    if (!string_equals(name.name, CORELIB_NAME))
        error_set(err, ERR_BAD_IMAGE, "%s: holds another assembly; install the .NET runtime again", path);
    else if (!framework_is_known(name.version[0]))
        error_set(err, ERR_BAD_IMAGE, "%s: belongs to .NET %u; name a class library of .NET %s with --class-library",
                  path, name.version[0], FRAMEWORK_MAJORS);
    else if (is_for_another_platform(arena, image))
        error_set(err, ERR_BAD_IMAGE,
                  "%s: is for another platform; name a class library for " RUNTIME_ID " with --class-library", path);
    else
        return image;
    image_close(image);
    return NULL;
}

char *host_find_class_library(uint32_t major, Error *err)
{
    Arena arena = {0};
    FrameworkList frameworks = {0};
    bool found = framework_resolve(&(RuntimeConfig){.arena = &arena, .only_major = major}, options.class_library,
                                   &frameworks, err);
    Image *image = found ? open_corelib(&arena, &frameworks, err) : NULL;
    char *folder = image ? checked_strdup(frameworks.items[0].folder) : NULL;
    if (image)
        image_close(image);
    arena_free(&arena);
    return folder;
}

static int32_t refuse(const Error *err, int32_t status)
{
    print_error("%s", err->message);
    return status;
}

static int32_t load_corelib(void)
{
    Error err;
    Image *image = open_corelib(&host.arena, &host.frameworks, &err);
    if (!image)
        return refuse(&err, EXIT_BAD_SETUP);
    assembly_add_initial(image);
    return 0;
}

Module *(*host_restorer)(const Image *program, const char *corelib_path);

void host_open_nothing(void)
{
    host.folder = host.deps_path = "";
    host.deps.exists = true;
    VECTOR_PUSH(&host.arena, host.frameworks, (Framework){.name = CORE_FRAMEWORK, .folder = "/dev/null/"});
}

int32_t host_open(const char *app_path, Module **app)
{
    Error err;
    Image *program = open_program(app_path, &err);
    if (!program)
        return refuse(&err, err.kind == ERR_FILE_NOT_FOUND ? EXIT_NO_PROGRAM : EXIT_NOT_RUNNABLE);
    bool is_configured = read_configuration(program, &err);
    if (is_configured && host_restorer)
        host.entry = host_restorer(program, ARENA_JOIN(&host.arena, core_framework()->folder, CORELIB_NAME ".dll"));
    if (host.entry) {
        image_close(program);
        *app = host.entry;
        return 0;
    }
    int32_t status = is_configured ? load_corelib() : refuse(&err, EXIT_BAD_SETUP);
    /* There is one CoreLib, and --verify may be asked about it. */
    if (status == 0 && string_equals(image_assembly_name(program, ASSEMBLY_TOKEN).name, corelib->name))
        *app = host.entry = corelib;
    else if (status == 0)
        *app = host.entry = assembly_add_initial(program);
    else
        image_close(program);
    return status;
}

/* ---- Files that another host has resolved ---- */

static void add_listed_folders(PathList *folders, const char *property)
{
    const char *list = config_property(&host.config, property);
    for (const char *folder; (folder = path_list_next(&host.arena, &list));)
        VECTOR_PUSH(&host.arena, *folders,
                    ARENA_JOIN(&host.arena, folder, folder[strlen(folder) - 1] == '/' ? "" : "/"));
}

int32_t host_open_resolved(const RuntimeConfig *config, const char *core_folder, const PathList *assemblies)
{
    Arena *arena = &host.arena;
    for (uint32_t i = 0; i < config->properties.count; i++)
        VECTOR_PUSH(arena, host.config.properties, config->properties.items[i]);
    const char *folder = config_property(config, "APP_CONTEXT_BASE_DIRECTORY");
    host.folder = folder ? folder : "";
    host.deps_path = "";
    VECTOR_PUSH(arena, host.frameworks, (Framework){.name = CORE_FRAMEWORK, .folder = core_folder});

    /* The core framework's files are found by their names, and therefore need no place in the list. */
    host.deps.exists = true;
    size_t length = strlen(core_folder);
    for (uint32_t i = 0; i < assemblies->count; i++) {
        const char *path = assemblies->items[i];
        if (strncmp(path, core_folder, length) != 0 || path_file_name(path) != path + length)
            VECTOR_PUSH(arena, host.deps.assemblies, path);
    }
    add_listed_folders(&host.deps.native_folders, "NATIVE_DLL_SEARCH_DIRECTORIES");
    add_listed_folders(&host.deps.resource_folders, "PLATFORM_RESOURCE_ROOTS");
    add_listed_folders(&host.config.probing_folders, "PROBING_DIRECTORIES");
    host.runtime_ids = probing_runtime_ids(&host.config, ARENA_JOIN(arena, core_folder, CORE_FRAMEWORK ".deps.json"));
    list_native_folders();
    return load_corelib();
}

int32_t host_add_program(const char *app_path, Module **app)
{
    Error err;
    Image *program = open_program(app_path, &err);
    if (!program)
        return refuse(&err, err.kind == ERR_FILE_NOT_FOUND ? EXIT_NO_PROGRAM : EXIT_NOT_RUNNABLE);
    Module *loaded = assembly_find_loaded(image_assembly_name(program, ASSEMBLY_TOKEN).name);
    if (loaded)
        image_close(program);
    *app = host.entry = loaded ? loaded : assembly_add_initial(program);
    return 0;
}

HostSetup host_setup(void)
{
    return (HostSetup){&host.config, &host.deps};
}
