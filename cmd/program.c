#include "cmd/program.h"

#include "cmd/extraction.h"
#include "loader/apphost.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/user_cache.h"
#include "vm/binder/host.h"
#include "vm/types/contract.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

static Arena arena;

bool program_has_assembly_name(const char *path)
{
    const char *extension = path + path_stem_length(path);
    return strcasecmp(extension, ".dll") == 0 || strcasecmp(extension, ".exe") == 0;
}

bool program_is_apphost(const char *path)
{
    SCOPED_ARENA(scratch);
    Bytes file = {0};
    Apphost apphost;
    Error ignored;
    bool is_apphost = os_map_file(path, &file) == 0 && apphost_read(&scratch, file, &apphost, &ignored);
    os_unmap(file.data, file.size);
    return is_apphost;
}

/* ---- Single-file programs ---- */

/* NULL if the user has no home. */
static const char *extraction_folder(const char *executable, const Apphost *apphost)
{
    const char *chosen = getenv("DOTNET_BUNDLE_EXTRACT_BASE_DIR"), *cache = extraction_cache(&arena);
    if (chosen && *chosen)
        return ARENA_JOIN(&arena, path_absolute(&arena, chosen), "/", path_file_name(executable), "/",
                          apphost->bundle_id, "/");
    return cache ? ARENA_JOIN(&arena, cache, "bundle-", apphost->bundle_id, "/") : NULL;
}

static int32_t extract(const char *executable, const Apphost *apphost, const char *folder)
{
    static const char advice[] = "set DOTNET_BUNDLE_EXTRACT_BASE_DIR to a folder that its files can be extracted to";
    if (!folder) {
        print_error("%s: there is no cache folder; %s", executable, advice);
        return EXIT_BAD_SETUP;
    }
    files_mount_single_file(apphost->extracted.items, apphost->extracted.count, folder);
    const char *chosen = getenv("DOTNET_BUNDLE_EXTRACT_BASE_DIR");
    int failure = chosen && *chosen ? files_extract() : extraction_run(path_folder(&arena, folder), folder);
    if (failure == EIO)
        print_error("%s: is damaged: one of its files cannot be inflated; copy or publish it again", executable);
    else if (failure)
        print_error("%s: %s: %s; %s", executable, folder, user_cache_explain(failure), advice);
    return !failure ? 0 : failure == EIO ? EXIT_NOT_RUNNABLE : EXIT_BAD_SETUP;
}

/* A self-contained bundle has libSystem.Native.so and its siblings linked into the apphost, where they are of no use.
 */
static int32_t borrow_native_shims(const char *executable)
{
    Error err;
    char *folder = host_find_class_library(contract->major, &err);
    if (!folder) {
        print_error("%s: needs the native libraries of .NET: %s", executable, err.message);
        return EXIT_BAD_SETUP;
    }
    host_add_native_folder(arena_string(&arena, folder));
    free(folder);
    return 0;
}

static int32_t open_single_file(const Apphost *apphost, Program *program)
{
    const char *executable = program->apphost;
    const char *extracted = apphost->extracted.count ? extraction_folder(executable, apphost) : NULL;
    int32_t status = apphost->extracted.count ? extract(executable, apphost, extracted) : 0;
    if (status != 0)
        return status;
    const char *folder = apphost->extracts_all ? extracted : path_folder(&arena, executable);
    if (!apphost->extracts_all)
        files_mount_single_file(apphost->mapped.items, apphost->mapped.count, folder);
    const char *assembly = ARENA_JOIN(&arena, folder, apphost->program);
    if (!files_exists(assembly)) {
        print_error("%s: is damaged: it does not hold %s; copy or publish it again", executable, apphost->program);
        return EXIT_NOT_RUNNABLE;
    }
    status = host_open(assembly, &program->module);
    if (status == 0 && host_is_self_contained())
        status = borrow_native_shims(executable);
    if (status == 0 && extracted)
        host_add_native_folder(extracted);
    program->path = executable;
    return status;
}

/* ---- Any program ---- */

static int32_t open_assembly(const char *path, Program *program)
{
    int32_t status = host_open(path, &program->module);
    program->path = status == 0 ? image_path(program->module->image) : NULL;
    return status;
}

/* An apphost looks for its assembly from where it really is, so that a link to it works. */
static int32_t open_apphost(const char *path, Bytes file, Program *program)
{
    char absolute[PATH_MAX];
    Apphost apphost;
    Error err;
    if (!apphost_read(&arena, file, &apphost, &err)) {
        print_error("%s: %s", path, err.message);
        return EXIT_NOT_RUNNABLE;
    }
    program->apphost = arena_string(&arena, realpath(path, absolute) ? absolute : path);
    if (apphost.bundle_id)
        return open_single_file(&apphost, program);
    const char *folder = *apphost.program == '/' ? "" : path_folder(&arena, program->apphost);
    const char *assembly = ARENA_JOIN(&arena, folder, apphost.program);
    os_unmap(file.data, file.size);
    return open_assembly(assembly, program);
}

/* The host explains what is wrong with a file that is no executable. */
int32_t program_open(const char *path, Program *program)
{
    *program = (Program){0};
    Bytes file = {0};
    if (strcasecmp(path + path_stem_length(path), ".dll") != 0 && os_map_file(path, &file) == 0 && apphost_is_elf(file))
        return open_apphost(path, file, program);
    os_unmap(file.data, file.size);
    return open_assembly(path, program);
}
