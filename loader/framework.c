#include "loader/framework.h"

#include "loader/image.h"
#include "platform.h"
#include "vm/base/libc.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    RuntimeConfig *config;
    const char *chosen_root;       /* searched first; may be NULL */
    const char *name;              /* NULL in a search for hostfxr, of which any version fits */
    uint32_t major;                /* the one that is being looked for */
    const char *found;             /* the folder of the best version that fits */
    FrameworkVersion version;      /* that version */
    const FrameworkRequest *unmet; /* what ruled out a version that clivm knows, or NULL */
    const char *rejected;          /* the version ruled out, or one that clivm does not know */
} Search;

/* Unlike `dotnet`, an unstated policy crosses major versions: clivm knows too few of them to insist on one. */
static bool request_fits(const FrameworkRequest *request, FrameworkVersion offered)
{
    int32_t order = framework_version_compare(offered, request->version);
    bool same_major = offered.major == request->version.major;
    switch (request->roll_forward) {
    case ROLL_DISABLE: return order == 0;
    case ROLL_PATCH:
        return (request->shuns_patches ? order == 0 : order >= 0) && same_major &&
               offered.minor == request->version.minor;
    case ROLL_MINOR: return order >= 0 && same_major;
    default: return order >= 0;
    }
}

static bool version_fits(Search *search, FrameworkVersion version, const char *text)
{
    if (!search->name)
        return true;
    const RuntimeConfig *config = search->config;
    const FrameworkRequest *unmet = NULL;
    for (uint32_t i = 0; i < config->frameworks.count && !unmet; i++) {
        const FrameworkRequest *request = &config->frameworks.items[i];
        if (string_equals(request->name, search->name) && !request_fits(request, version))
            unmet = request;
    }
    if (version.major == search->major && !unmet)
        return true;
    unmet = framework_is_known(version.major) ? unmet : NULL;
    if (unmet || !search->unmet) {
        search->unmet = unmet;
        search->rejected = arena_string(config->arena, text);
    }
    return false;
}

static bool wants_earliest(const Search *search)
{
    const RuntimeConfig *config = search->config;
    for (uint32_t i = 0; i < config->frameworks.count; i++)
        if (config->frameworks.items[i].shuns_patches && string_equals(config->frameworks.items[i].name, search->name))
            return true;
    return false;
}

/* Than the version that has been found. */
static bool is_better(const Search *search, FrameworkVersion version)
{
    if (version.is_preview != search->version.is_preview)
        return search->version.is_preview;
    int32_t order = framework_version_compare(version, search->version);
    return wants_earliest(search) ? order < 0 : order > 0;
}

/* An uninstaller can leave a version's folder behind, so one counts only with its list of files. */
static bool search_root(Search *search, const char *root)
{
    if (!root || !*root)
        return false;
    Arena *arena = search->config->arena;
    const char *inner = search->name ? ARENA_JOIN(arena, "shared/", search->name) : "host/fxr";
    const char *parent = ARENA_JOIN(arena, root, root[strlen(root) - 1] == '/' ? "" : "/", inner, "/");
    DIR *versions = opendir(parent);
    if (!versions)
        return false;
    FrameworkVersion version;
    for (const struct dirent *entry; (entry = readdir(versions));) {
        if (!framework_version_parse(entry->d_name, &version) || !version_fits(search, version, entry->d_name) ||
            (search->found && !is_better(search, version)))
            continue;
        const char *folder = ARENA_JOIN(arena, parent, entry->d_name, "/");
        if (path_is_file(search->name ? ARENA_JOIN(arena, folder, search->name, ".deps.json")
                                      : ARENA_JOIN(arena, folder, HOSTFXR_FILE))) {
            search->found = folder;
            search->version = version;
        }
    }
    closedir(versions);
    return search->found != NULL;
}

static const char *resolved(Arena *arena, const char *path)
{
    char absolute[PATH_MAX];
    return path && realpath(path, absolute) ? arena_string(arena, absolute) : NULL;
}

static bool search_own_copy(Search *search)
{
    Arena *arena = search->config->arena;
    const char *executable = search->config->ignores_own_library ? NULL : path_of_executable(arena);
    const char *folder = executable ? path_folder(arena, executable) : NULL;
    return folder && (search_root(search, ARENA_JOIN(arena, folder, "library")) ||
                      search_root(search, ARENA_JOIN(arena, path_folder(arena, folder), "lib/clivm")));
}

static const char *root_from_environment(Arena *arena)
{
    char for_processor[] = "DOTNET_ROOT_" TARGET_DOTNET_NAME;
    for (char *next = for_processor; *next; next++)
        *next = (char)toupper(*next);
    const char *root = getenv(for_processor);
    root = root && *root ? root : getenv("DOTNET_ROOT");
    return root && *root && *root != '/' ? resolved(arena, root) : root;
}

/* The first line of a file that Microsoft's packages write. */
static const char *registered_root(Arena *arena, const char *path)
{
    Bytes file;
    if (os_map_file(path, &file) != 0 || file.size == 0)
        return NULL;
    char *root = arena_substring(arena, (const char *)file.data, file.size);
    root[strcspn(root, "\r\n")] = '\0';
    os_unmap(file.data, file.size);
    return root;
}

static const char *root_on_path(Arena *arena)
{
    const char *folders = getenv("PATH");
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        const char *command = ARENA_JOIN(arena, arena_substring(arena, folders, length), "/dotnet");
        if (path_is_file(command) && (command = resolved(arena, command)))
            return path_folder(arena, command);
    }
    return NULL;
}

/* The first installation of .NET that has a version that fits. */
static bool search_installations(Search *search)
{
    Arena *arena = search->config->arena;
    const char *home = getenv("HOME");
    return search_root(search, root_from_environment(arena)) ||
           search_root(search, registered_root(arena, "/etc/dotnet/install_location_" TARGET_DOTNET_NAME)) ||
           search_root(search, registered_root(arena, "/etc/dotnet/install_location")) ||
           search_root(search, "/usr/share/dotnet") || search_root(search, "/usr/lib/dotnet") ||
           search_root(search, "/usr/lib64/dotnet") || search_root(search, "/usr/local/share/dotnet") ||
           search_root(search, "/opt/dotnet") || (home && search_root(search, ARENA_JOIN(arena, home, "/.dotnet"))) ||
           search_root(search, root_on_path(arena));
}

/* The usual places may hold an installation for another processor, as under an emulator, or another C library. */
static bool is_for_this_platform(Arena *arena, const char *core_folder)
{
    extern const ElfW(Ehdr) executable_header __asm__("__ehdr_start");
    Bytes shim;
    bool suits = os_map_file(ARENA_JOIN(arena, core_folder, SYSTEM_SHIM_FILE), &shim) == 0 &&
                 shim.size >= sizeof executable_header &&
                 ((const ElfW(Ehdr) *)shim.data)->e_machine == executable_header.e_machine;
    os_unmap(shim.data, shim.size);
    return suits && !libc_is_foreign_library(ARENA_JOIN(arena, core_folder, SYSTEM_SHIM_FILE));
}

/* clivm's own copy has a native image, but must not hide a later patch, which may fix a hole in security. */
static bool search_everywhere(Search *search)
{
    if (!search_own_copy(search))
        return search_installations(search);
    Search installed = {.config = search->config, .name = search->name, .major = search->major};
    if (search_installations(&installed) && is_better(search, installed.version) &&
        (!string_equals(search->name, CORE_FRAMEWORK) || is_for_this_platform(search->config->arena, installed.found)))
        *search = installed;
    return true;
}

static bool wants_latest_major(const RuntimeConfig *config)
{
    for (uint32_t i = 0; i < config->frameworks.count; i++)
        if (config->frameworks.items[i].roll_forward != ROLL_LATEST_MAJOR)
            return false;
    return config->frameworks.count > 0;
}

/* Tries each major version in the order of preference. The one that is found then holds for all further frameworks. */
static bool search_majors(Search *search, bool stays_in_root)
{
    RuntimeConfig *config = search->config;
    uint32_t least = MAX(config->least_major, FRAMEWORK_OLDEST), most = FRAMEWORK_NEWEST;
    for (uint32_t i = 0; i < config->frameworks.count; i++)
        if (string_equals(config->frameworks.items[i].name, search->name))
            least = MAX(least, config->frameworks.items[i].version.major);
    least = MIN(least, most);
    if (config->only_major)
        least = most = config->only_major;
    for (uint32_t step = 0; step <= most - least; step++) {
        search->major = wants_latest_major(config) ? most - step : least + step;
        if (search_root(search, search->chosen_root) || (!stays_in_root && search_everywhere(search))) {
            config->only_major = search->major;
            return true;
        }
    }
    search->major = least;
    return false;
}

static bool report_unmet(const FrameworkRequest *unmet, const char *found, Error *err)
{
    FrameworkVersion asked = unmet->version;
    char rebuild[sizeof "build the program for net99.0"];
    (void)snprintf(rebuild, sizeof rebuild, "build the program for net%d.0", FRAMEWORK_NEWEST);
    return error_set(err, ERR_FILE_NOT_FOUND, "%s: asks for %s %u.%u.%u, but the version found is %s; %s",
                     unmet->source, unmet->name, asked.major, asked.minor, asked.patch, found,
                     asked.major > FRAMEWORK_NEWEST           ? rebuild
                     : asked.major < strtoul(found, NULL, 10) ? "set DOTNET_ROLL_FORWARD=Major to run it on that"
                                                              : "install the version that it asks for");
}

static bool report_missing(const Search *search, Error *err)
{
    if (search->unmet)
        return report_unmet(search->unmet, search->rejected, err);
    const char *where = search->chosen_root ? search->chosen_root : search->name;
    if (search->rejected)
        return error_set(err, ERR_FILE_NOT_FOUND,
                         "%s: the version of %s found is %s; install version %u, which clivm needs", where,
                         search->name, search->rejected, search->major);
    if (search->chosen_root && string_equals(search->name, CORE_FRAMEWORK))
        return error_set(err, ERR_FILE_NOT_FOUND,
                         "%s: no class library here; name a .NET %s installation, or the folder with " CORELIB_NAME
                         ".dll",
                         where, FRAMEWORK_MAJORS);
    return error_set(
        err, ERR_FILE_NOT_FOUND,
        "%s: version %u is not installed; install it, or name its installation with DOTNET_ROOT or --class-library",
        search->name, search->major);
}

/* Makes --roll-forward, or else DOTNET_ROLL_FORWARD, override the requests that the files have made so far. */
static bool override_roll_forward(RuntimeConfig *config, Error *err)
{
    const char *text = options.host.roll_forward ? options.host.roll_forward : getenv("DOTNET_ROLL_FORWARD");
    if (!text || !*text)
        return true;
    RollForward policy = roll_forward_parse(text);
    bool wants_latest = strcasecmp(text, "LatestMinor") == 0 || strcasecmp(text, "LatestMajor") == 0;
    for (uint32_t i = 0; i < config->frameworks.count; i++) {
        config->frameworks.items[i].roll_forward = policy;
        config->frameworks.items[i].shuns_patches &= !wants_latest;
    }
    return policy != ROLL_UNSTATED ||
           error_set(err, ERR_ARGUMENT, "%s is '%s'; set it to " ROLL_FORWARD_CHOICES,
                     options.host.roll_forward ? "--roll-forward" : "DOTNET_ROLL_FORWARD", text);
}

/* Makes --fx-version the exact version of the first framework that the program names. */
static bool override_version(RuntimeConfig *config, Error *err)
{
    const char *text = options.host.fx_version;
    if (!text)
        return true;
    if (config->frameworks.count == 0)
        VECTOR_PUSH(config->arena, config->frameworks, (FrameworkRequest){.name = CORE_FRAMEWORK});
    FrameworkRequest *first = config->frameworks.items;
    *first = (FrameworkRequest){.name = first->name, .roll_forward = ROLL_DISABLE, .source = "--fx-version"};
    return framework_version_parse(text, &first->version) ||
           error_set(err, ERR_ARGUMENT, "--fx-version cannot be '%s'; give three numbers, such as 10.0.0", text);
}

static bool is_listed(const FrameworkList *frameworks, const char *name)
{
    for (uint32_t i = 0; i < frameworks->count; i++)
        if (string_equals(frameworks->items[i].name, name))
            return true;
    return false;
}

/* The list of requests grows as the frameworks' own files are read. */
static bool resolve_upper_frameworks(RuntimeConfig *config, const char *root, FrameworkList *frameworks, Error *err)
{
    for (uint32_t i = 0; i < config->frameworks.count; i++) {
        const char *name = config->frameworks.items[i].name;
        if (string_equals(name, CORE_FRAMEWORK) || is_listed(frameworks, name))
            continue;
        Search search = {.config = config, .chosen_root = root, .name = name};
        if (!search_majors(&search, false))
            return report_missing(&search, err);
        VECTOR_PUSH(config->arena, *frameworks, (Framework){name, search.found, search.major});
        if (!config_read(config, ARENA_JOIN(config->arena, search.found, name, ".runtimeconfig.json"), err))
            return false;
    }
    return true;
}

uint32_t framework_major_of(const char *folder)
{
    SCOPED_ARENA(arena);
    Error ignored;
    Image *image = image_open_file(ARENA_JOIN(&arena, folder, CORELIB_NAME ".dll"), &ignored);
    if (!image)
        return 0;
    uint32_t major = metadata_has(image, ASSEMBLY_TOKEN) ? image_assembly_name(image, ASSEMBLY_TOKEN).version[0] : 0;
    image_close(image);
    return major;
}

/* A class library's folder may have any name, so only its major version is known. */
static bool suits_requests(const RuntimeConfig *config, uint32_t major, Error *err)
{
    char found[sizeof "65535"];
    (void)snprintf(found, sizeof found, "%u", (uint16_t)major);
    for (uint32_t i = 0; i < config->frameworks.count; i++)
        if (config->frameworks.items[i].version.major > major)
            return report_unmet(&config->frameworks.items[i], found, err);
    return true;
}

bool framework_resolve(RuntimeConfig *config, const char *class_library, FrameworkList *frameworks, Error *err)
{
    Arena *arena = config->arena;
    Search core = {.config = config, .chosen_root = resolved(arena, class_library), .name = CORE_FRAMEWORK};
    if (class_library && !core.chosen_root)
        return error_set(err, ERR_FILE_NOT_FOUND, "%s: %s; give --class-library the folder of a .NET %s installation",
                         class_library, strerror(errno), FRAMEWORK_MAJORS);
    if (!override_roll_forward(config, err) || !override_version(config, err))
        return false;
    if (class_library && path_is_file(ARENA_JOIN(arena, core.chosen_root, "/" CORELIB_NAME ".dll"))) {
        core.found = ARENA_JOIN(arena, core.chosen_root, "/");
        core.chosen_root = path_folder(arena, path_folder(arena, path_folder(arena, core.found)));
        core.major = framework_major_of(core.found);
        if (framework_is_known(core.major)) { /* the host refuses any other, when it opens CoreLib */
            config->only_major = core.major;
            if (!suits_requests(config, core.major, err))
                return false;
        }
    }
    if (!resolve_upper_frameworks(config, core.chosen_root, frameworks, err))
        return false;
    if (!core.found && !search_majors(&core, class_library))
        return report_missing(&core, err);
    VECTOR_PUSH(arena, *frameworks, (Framework){CORE_FRAMEWORK, core.found, core.major});
    return true;
}

const char *framework_find_hostfxr(Arena *arena)
{
    Search search = {.config = &(RuntimeConfig){.arena = arena}};
    return search_root(&search, options.class_library) || search_installations(&search) ? search.found : NULL;
}
