/* cmd/copy_library.c - --copy-library, which makes clivm's own copy of the class library. */
#include "cmd/modes.h"
#include "loader/probing.h"
#include "loader/strip.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/binder/host.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A framework's folder counts only once it has this file, so it is copied last. */
#define LIST_OF_FILES CORE_FRAMEWORK ".deps.json"

/* By the time of the last change to the source's inode, since packages keep old times of modification. */
static bool is_up_to_date(const char *source, const char *copy)
{
    struct stat from, to;
    return stat(source, &from) == 0 && stat(copy, &to) == 0 && to.st_mtime > from.st_ctime;
}

static bool write_copy(const char *path, const void *data, size_t size_bytes)
{
    int failure = os_replace_file(path, data, size_bytes, 0666);
    if (failure)
        print_error("%s: %s; give --copy-library a folder that can be written", path, strerror(failure));
    return !failure;
}

static bool copy_assembly(const char *source, const char *copy)
{
    Error err;
    Text stripped = {0};
    Image *image = image_open_file(source, &err);
    bool ok = image && strip_image(image, &stripped, &err);
    if (!ok)
        print_error("%s: %s; install the .NET runtime again", source, err.message);
    ok = ok && write_copy(copy, stripped.data, stripped.length);
    if (image)
        image_close(image);
    text_free(&stripped);
    return ok;
}

static bool copy_file(const char *from, const char *to, const char *name)
{
    SCOPED_ARENA(arena);
    const char *source = ARENA_JOIN(&arena, from, name), *copy = ARENA_JOIN(&arena, to, name);
    if (is_up_to_date(source, copy))
        return true;
    if (fnmatch("*.dll", name, 0) == 0)
        return copy_assembly(source, copy);
    Bytes contents;
    int failure = os_map_file(source, &contents);
    if (failure)
        print_error("%s: %s; install the .NET runtime again", source, strerror(failure));
    bool ok = !failure && write_copy(copy, contents.data, contents.size);
    os_unmap(contents.data, contents.size);
    return ok;
}

/* `patterns` ends with NULL. */
static bool copy_matching(const char *from, const char *to, const char *const *patterns)
{
    DIR *listing = opendir(from);
    if (!listing)
        print_error("%s: %s; check its permissions", from, strerror(errno));
    bool ok = listing != NULL;
    for (const struct dirent *entry; ok && (entry = readdir(listing));)
        for (const char *const *pattern = patterns; ok && *pattern; pattern++)
            ok = fnmatch(*pattern, entry->d_name, FNM_CASEFOLD) != 0 || copy_file(from, to, entry->d_name);
    if (listing)
        closedir(listing);
    return ok;
}

static int32_t copy_framework(const char *from, const char *root)
{
    SCOPED_ARENA(arena);
    const char *versions = path_folder(&arena, from);
    const char *version = arena_substring(&arena, from + strlen(versions), strlen(from) - strlen(versions) - 1);
    FrameworkVersion parsed;
    if (!framework_version_parse(version, &parsed) || !framework_is_known(parsed.major)) {
        print_error("%s: is not named for a version of .NET %s; give --class-library an installation", from,
                    FRAMEWORK_MAJORS);
        return EXIT_BAD_SETUP;
    }
    if (libc_is_foreign_library(ARENA_JOIN(&arena, from, SYSTEM_SHIM_FILE))) {
        print_error("%s: is not for " LIBC_NAME "; name a class library for " RUNTIME_ID " with --class-library", from);
        return EXIT_BAD_SETUP;
    }
    const char *to = ARENA_JOIN(&arena, root, "/shared/" CORE_FRAMEWORK "/", version, "/");
    int failure = path_make_folders(to);
    struct stat source, copy;
    bool is_source = !failure && stat(from, &source) == 0 && stat(to, &copy) == 0 && source.st_dev == copy.st_dev &&
                     source.st_ino == copy.st_ino;
    if (failure || is_source) {
        print_error("%s: %s; give --copy-library another folder", to,
                    failure ? strerror(failure) : "it is the original");
        return EXIT_BAD_SETUP;
    }
    static const char *const contents[] = {"*.dll", "libSystem.*.so", ".version", NULL};
    static const char *const notices[] = {"LICENSE*.txt", "Third*Party*Notices.txt", NULL};
    const char *installation = path_folder(&arena, path_folder(&arena, versions));
    bool ok = copy_matching(from, to, contents) &&
              copy_matching(installation, ARENA_JOIN(&arena, root, "/"), notices) && copy_file(from, to, LIST_OF_FILES);
    return ok ? EXIT_SUCCESS : EXIT_BAD_SETUP;
}

int32_t copy_library(const char *root)
{
    SCOPED_ARENA(arena);
    Error first_failure = {0};
    const char *copied = NULL;
    for (uint32_t major = FRAMEWORK_OLDEST; major <= FRAMEWORK_NEWEST; major++) {
        RuntimeConfig config = {.arena = &arena, .only_major = major, .ignores_own_library = true};
        FrameworkList frameworks = {0};
        Error err;
        if (!framework_resolve(&config, options.class_library, &frameworks, &err)) {
            first_failure = major == FRAMEWORK_OLDEST ? err : first_failure;
        } else if (!copied || !string_equals(copied, frameworks.items[0].folder)) { /* --class-library may name one */
            copied = frameworks.items[0].folder;
            if (copy_framework(copied, root) != EXIT_SUCCESS)
                return EXIT_BAD_SETUP;
        }
    }
    if (!copied)
        print_error("%s", first_failure.message);
    return copied ? EXIT_SUCCESS : EXIT_BAD_SETUP;
}
