#include "cmd/root.h"

#include "cmd/with.h"
#include "loader/framework.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/binder/host.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define INSTALLATION_LINK "clivm/installation"
#define OPTIONS_FILE "clivm/options"

static const char muxer_script[] =
    "#!/bin/sh\n"
    "# Written by clivm --make-root. Runs dotnet, and every .NET process below it, on clivm.\n"
    "own=$(dirname \"$(readlink -f \"$0\")\")/clivm\n"
    "DOTNET_ROOT=$(readlink \"$own/installation\")\n"
    "CLIVM_OPTIONS=${CLIVM_OPTIONS-$(cat \"$own/options\")}\n"
    "export DOTNET_ROOT CLIVM_OPTIONS\n"
    "exec \"$own/command\" --with \"$DOTNET_ROOT/dotnet\" \"$@\"\n";

/* With a last slash; NULL if it does not exist. */
static const char *resolve_folder(Arena *arena, const char *path)
{
    char absolute[PATH_MAX];
    return realpath(path, absolute) ? ARENA_JOIN(arena, absolute, absolute[1] ? "/" : "") : NULL;
}

static const char *three_folders_up(Arena *arena, const char *folder)
{
    return path_folder(arena, path_folder(arena, path_folder(arena, folder)));
}

static bool is_root(Arena *arena, const char *folder)
{
    struct stat status;
    return lstat(ARENA_JOIN(arena, folder, INSTALLATION_LINK), &status) == 0 && S_ISLNK(status.st_mode);
}

/* ---- Using a root ---- */

const char *root_of_framework(Arena *arena, const char *folder)
{
    const char *root = three_folders_up(arena, folder);
    return *root && is_root(arena, root) ? root : NULL;
}

const char *root_options(Arena *arena, const char *root)
{
    Bytes file;
    if (os_map_file(ARENA_JOIN(arena, root, OPTIONS_FILE), &file) != 0 || !file.size)
        return NULL;
    const char *text = arena_substring(arena, (const char *)file.data, file.size);
    os_unmap(file.data, file.size);
    return text;
}

bool root_check(Arena *arena, const char *root, const char *core_folder)
{
    bool is_whole = path_is_file(ARENA_JOIN(arena, core_folder, CORELIB_NAME ".dll"));
    RuntimeConfig config = {.arena = arena, .only_major = framework_major_of(core_folder), .ignores_own_library = true};
    FrameworkList latest = {0};
    Error ignored;
    bool is_behind = false;
    if (is_whole && framework_resolve(&config, ARENA_JOIN(arena, root, INSTALLATION_LINK), &latest, &ignored)) {
        const char *folder = latest.items[0].folder, *version = folder + strlen(path_folder(arena, folder));
        is_behind = access(ARENA_JOIN(arena, path_folder(arena, core_folder), version), F_OK) != 0;
    }
    if (!is_whole || is_behind)
        print_error("%s: .NET has been %s since this root was made; run clivm --make-root=%s again", root,
                    is_whole ? "updated" : "updated or removed", root);
    return is_whole;
}

/* ---- Making one ---- */

typedef struct {
    Arena *arena;
    const char *installation, *root, *home;
} Maker;

static bool check(int failure, const char *path)
{
    if (failure)
        print_error("%s: %s; give --make-root a folder that can be written", path, strerror(failure));
    return !failure;
}

static bool make_link(const char *target, const char *path)
{
    return check(symlink(target, path) == 0 ? 0 : errno, path);
}

static bool write_text(const char *path, const char *text, uint32_t mode)
{
    return check(os_replace_file(path, text, strlen(text), mode), path);
}

static bool copy_file(const char *source, const char *copy)
{
    Bytes contents;
    int failure = os_map_file(source, &contents);
    if (failure)
        print_error("%s: %s; install .NET again", source, strerror(failure));
    bool ok = !failure && check(os_replace_file(copy, contents.data, contents.size, 0777), copy);
    os_unmap(contents.data, contents.size);
    return ok;
}

/* The hosts resolve links, and would find the installation's CoreCLR beside these files. Copies also outlast an update,
 * so that a program gets as far as the line that reports it. */
static bool is_copied(const char *name)
{
    static const char *const patterns[] = {"libhost*.so", "*.json", "dnx"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool mirror_folder(const Maker *maker, const char *folder);

/* `folder` is relative to both roots. */
static bool mirror_entry(const Maker *maker, const char *folder, const char *name)
{
    Arena *arena = maker->arena;
    const char *source = ARENA_JOIN(arena, maker->installation, folder, name);
    const char *path = ARENA_JOIN(arena, maker->root, folder, name);
    struct stat status;
    bool is_folder = stat(source, &status) == 0 && S_ISDIR(status.st_mode);
    if (is_folder && (*folder || string_equals(name, "host") || string_equals(name, "shared")))
        return mirror_folder(maker, ARENA_JOIN(arena, folder, name, "/"));
    if (!*folder && string_equals(name, "dotnet"))
        return write_text(path, muxer_script, 0777);
    if (string_equals(name, WITH_RUNTIME_FILE))
        return make_link(ARENA_JOIN(arena, maker->home, WITH_RUNTIME_FILE), path);
    return is_copied(name) ? copy_file(source, path) : make_link(source, path);
}

static bool is_dots(const char *name)
{
    return string_equals(name, ".") || string_equals(name, "..");
}

static bool mirror_folder(const Maker *maker, const char *folder)
{
    const char *source = ARENA_JOIN(maker->arena, maker->installation, folder);
    const char *path = ARENA_JOIN(maker->arena, maker->root, folder);
    DIR *listing = opendir(source);
    if (!listing) {
        print_error("%s: %s; check its permissions", source, strerror(errno));
        return false;
    }
    bool ok = check(path_make_folders(path), path);
    for (const struct dirent *entry; ok && (entry = readdir(listing));)
        ok = is_dots(entry->d_name) || mirror_entry(maker, folder, entry->d_name);
    closedir(listing);
    return ok;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind, UNUSED struct FTW *place)
{
    return remove(path) == 0 ? 0 : errno;
}

static bool remove_tree(const char *path)
{
    enum { OPEN_FOLDERS = 8 };
    int result = nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return check(result >= 0 ? result : errno == ENOENT ? 0 : errno, path);
}

/* Of an earlier root it removes the links, `host` and `shared`. Whatever else the user has put there stays. */
static bool clear(const Maker *maker)
{
    DIR *listing = opendir(maker->root);
    if (!listing)
        return check(errno, maker->root);
    bool is_ours = is_root(maker->arena, maker->root), ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        const char *name = entry->d_name, *path = ARENA_JOIN(maker->arena, maker->root, name);
        char target[PATH_MAX];
        ssize_t length = readlink(path, target, sizeof target - 1);
        target[MAX(length, 0)] = '\0';
        if (!is_ours && !is_dots(name)) {
            print_error("%s: holds other files; give --make-root a new folder, or one that it has written",
                        maker->root);
            ok = false;
        } else if (string_equals(name, "host") || string_equals(name, "shared") ||
                   string_equals(path_file_name(target), name)) {
            ok = remove_tree(path);
        }
    }
    closedir(listing);
    return ok;
}

static bool write_own_folder(const Maker *maker, const char *vm_options)
{
    Arena *arena = maker->arena;
    const char *own = ARENA_JOIN(arena, maker->root, "clivm/");
    const char *installation = arena_substring(arena, maker->installation, strlen(maker->installation) - 1);
    return remove_tree(own) && check(path_make_folders(own), own) &&
           make_link(installation, ARENA_JOIN(arena, maker->root, INSTALLATION_LINK)) &&
           make_link(ARENA_JOIN(arena, maker->home, WITH_COMMAND_FILE), ARENA_JOIN(arena, own, "command")) &&
           write_text(ARENA_JOIN(arena, maker->root, OPTIONS_FILE), vm_options, 0666);
}

/* DOTNET_ROOT may name the root that is being made again. */
static const char *find_installation(Arena *arena)
{
    const char *hostfxr = options.class_library ? NULL : framework_find_hostfxr(arena);
    const char *named = hostfxr ? three_folders_up(arena, hostfxr) : options.class_library;
    const char *folder = named ? resolve_folder(arena, named) : NULL;
    if (folder && is_root(arena, folder))
        folder = resolve_folder(arena, ARENA_JOIN(arena, folder, INSTALLATION_LINK));
    if (folder && path_is_file(ARENA_JOIN(arena, folder, "dotnet")) &&
        access(ARENA_JOIN(arena, folder, "host/fxr"), F_OK) == 0)
        return folder;
    print_error("%s%sthere is no installation of .NET to make a root of; install one, or name it with --class-library",
                named ? named : "", named ? ": " : "");
    return NULL;
}

int32_t root_make(const Command *command)
{
    SCOPED_ARENA(arena);
    Maker maker = {.arena = &arena, .home = with_find_home(&arena)};
    maker.installation = maker.home ? find_installation(&arena) : NULL;
    if (!maker.installation || !check(path_make_folders(ARENA_JOIN(&arena, command->target, "/")), command->target))
        return EXIT_BAD_SETUP;
    maker.root = resolve_folder(&arena, command->target);
    if (!maker.root && !check(errno, command->target))
        return EXIT_BAD_SETUP;
    if (strncmp(maker.root, maker.installation, strlen(maker.installation)) == 0) {
        rmdir(maker.root); /* if it has just been made */
        print_error("%s: is part of the .NET installation; give --make-root another folder", maker.root);
        return EXIT_BAD_SETUP;
    }
    bool ok = clear(&maker) && write_own_folder(&maker, with_options(&arena, command)) && mirror_folder(&maker, "");
    return ok ? EXIT_SUCCESS : EXIT_BAD_SETUP;
}
