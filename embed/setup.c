#include "embed/setup.h"

#include "cmd/arguments.h"
#include "cmd/root.h"
#include "cmd/with.h"
#include "loader/apphost.h"
#include "loader/framework.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/binder/host.h"
#include "vm/cache/cache.h"
#include "vm/image/format.h"
#include "vm/image/images.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* The host's `host_runtime_contract`, whose address is the property HOST_RUNTIME_CONTRACT. It grows at its end. */
typedef struct {
    size_t size_bytes;
    void *context;
    const void *get_property;
    const void *probe_bundle;     /* NULL unless the program is a single file */
    const void *override_pinvoke; /* for libhostpolicy, whose functions the VM supplies itself */
    const void *probe_external;   /* NULL unless the host keeps assemblies in its memory */
} HostContract;

static struct {
    Arena arena;
    RuntimeConfig config;
    const char *home;        /* this library's folder */
    const char *root;        /* the one from --make-root that the host has used, or NULL */
    const char *single_file; /* the executable, if the program is bundled into it */
    Command command;
} setup = {.config.arena = &setup.arena};

static const char *own_folder(void)
{
    Dl_info library;
    char absolute[PATH_MAX];
    bool is_found = dladdr(&setup, &library) && realpath(library.dli_fname, absolute);
    return is_found ? path_folder(&setup.arena, absolute) : "";
}

/* getopt's variables belong to the host, which may still need their values. */
static bool read_options(void)
{
    const char *text = getenv("CLIVM_OPTIONS");
    if (!text && setup.root)
        text = root_options(&setup.arena, setup.root);
    int index = optind, reports_errors = opterr, refused = optopt;
    char *value = optarg;
    bool ok = arguments_parse_text(&setup.command, text);
    optind = index;
    opterr = reports_errors;
    optopt = refused;
    optarg = value;
    setup.command.shares_report = true;
    if (ok && options.make_image == MAKE_LIBRARY_IMAGE) {
        print_error("--make-image=library would write into the .NET installation; run clivm on the program itself");
        return false;
    }
    return ok && arguments_open_report(&setup.command);
}

/* ---- Files ---- */

static HostContract read_contract(void)
{
    HostContract contract = {0};
    const char *text = config_property(&setup.config, "HOST_RUNTIME_CONTRACT");
    const HostContract *given = text ? (const HostContract *)(uintptr_t)strtoull(text, NULL, 0) : NULL;
    if (given)
        memcpy(&contract, given, MIN(given->size_bytes, sizeof contract));
    return contract;
}

/* The host's probe answers only for one name at a time, whereas the bundle's manifest lists them all. The host has
 * extracted the files that must be on disk, and has named their folder in its properties. */
static bool mount_bundle(const char *executable, PathList *assemblies)
{
    Bytes file;
    Apphost apphost;
    Error err;
    int failure = os_map_file(executable, &file);
    if (failure || !apphost_read(&setup.arena, file, &apphost, &err)) {
        print_error("%s: %s", executable, failure ? strerror(failure) : err.message);
        return false;
    }
    setup.single_file = executable;
    if (apphost.extracts_all)
        return true;
    const char *folder = path_folder(&setup.arena, executable);
    files_mount_single_file(apphost.mapped.items, apphost.mapped.count, folder);
    for (uint32_t i = 0; i < apphost.mapped.count; i++) {
        const char *name = apphost.mapped.items[i].name;
        if (!strchr(name, '/') && strcasecmp(name + path_stem_length(name), ".dll") == 0)
            VECTOR_PUSH(&setup.arena, *assemblies, ARENA_JOIN(&setup.arena, folder, name));
    }
    return true;
}

/* A self-contained program has no framework. The host takes CoreLib to lie beside libcoreclr.so, which is not so of
 * this one, and therefore the folder is found by an assembly that always comes with CoreLib. */
static const char *core_folder(const PathList *assemblies)
{
    const char *deps_file = config_property(&setup.config, "FX_DEPS_FILE");
    if (deps_file && *deps_file)
        return path_folder(&setup.arena, deps_file);
    const char *found = config_property(&setup.config, "APP_CONTEXT_BASE_DIRECTORY");
    for (uint32_t i = 0; i < assemblies->count; i++)
        if (string_equals(path_file_name(assemblies->items[i]), CORELIB_NAME ".dll") &&
            path_is_file(assemblies->items[i]))
            return path_folder(&setup.arena, assemblies->items[i]);
    return found ? found : "";
}

/* The image beside clivm's own copy of the class library also suits the files that it was copied from. */
static void use_own_image(const char *folder)
{
    extern const uint8_t command_note[], command_note_end[];
    aot_adopt_build_id((Bytes){command_note, (uint32_t)(command_note_end - command_note)});

    Arena *arena = &setup.arena;
    const char *version = folder + strlen(path_folder(arena, folder));
    static const char *const copies[] = {"", "library/"}; /* installed, and in the build's folder */
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        const char *path =
            ARENA_JOIN(arena, setup.home, copies[i], "shared/", CORE_FRAMEWORK, "/", version, LIBRARY_IMAGE_NAME);
        if (path_is_file(path))
            aot_use_library_image(path);
    }
}

bool setup_library(const char *executable, uint32_t count, const char *const *names, const char *const *values)
{
    Arena *arena = &setup.arena;
    for (uint32_t i = 0; i < count; i++)
        VECTOR_PUSH(arena, setup.config.properties,
                    (Property){arena_string(arena, names[i]), arena_string(arena, values[i])});
    PathList assemblies = {0};
    const char *list = config_property(&setup.config, "TRUSTED_PLATFORM_ASSEMBLIES");
    for (const char *path; (path = path_list_next(arena, &list));)
        VECTOR_PUSH(arena, assemblies, path);

    HostContract contract = read_contract();
    if (contract.probe_external) {
        print_error("this host keeps assemblies in its memory, which clivm does not implement; give it their files");
        return false;
    }
    if (contract.probe_bundle && !mount_bundle(arena_string(arena, executable), &assemblies))
        return false;

    const char *folder = core_folder(&assemblies);
    setup.home = own_folder();
    setup.root = root_of_framework(arena, folder);
    if (!read_options() || (setup.root && !root_check(arena, setup.root, folder)))
        return false;
    use_own_image(folder);
    cache_use_command(ARENA_JOIN(arena, setup.home, "clivm"));
    return host_open_resolved(&setup.config, folder, &assemblies) == 0;
}

bool setup_children(void)
{
    return !setup.root || with_prepare_environment(setup.home, &setup.command);
}

const char *setup_program_name(const char *assembly_path)
{
    return setup.single_file ? setup.single_file : assembly_path;
}
