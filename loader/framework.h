/* loader/framework.h - finds the shared frameworks that a program asks for.
 *
 * An installation keeps each in shared/NAME/VERSION. The one that the caller names comes first. Otherwise they are
 * searched in this order: DOTNET_ROOT, the usual places, and that of `dotnet` on PATH. Unless what that finds is a
 * later version, clivm's own copy is used: `library` beside the executable, or PREFIX/lib/clivm beside its PREFIX/bin.
 */
#pragma once

#include "loader/config.h"

/* The major versions whose contract between CoreLib and the VM clivm knows. All of a program's frameworks are of one.
 * .NET 11 reads an object's lock word in its header, where a 32-bit target has no room for it. */
enum { FRAMEWORK_OLDEST = 10, FRAMEWORK_NEWEST = POINTER_SIZE == 8 ? 11 : 10 };
#define FRAMEWORK_MAJORS (FRAMEWORK_NEWEST == 11 ? "10 or 11" : "10") /* for messages */
#define CORE_FRAMEWORK "Microsoft.NETCore.App"
#define SYSTEM_SHIM_FILE "libSystem.Native.so"
#define HOSTFXR_FILE "libhostfxr.so"
#define CORELIB_NAME "System.Private.CoreLib"

typedef struct {
    const char *name;
    const char *folder; /* ends with a slash */
    uint32_t major;     /* 0 where it did not come from a search */
} Framework;

typedef VECTOR(Framework) FrameworkList;

/* Finds the frameworks that `config` asks for, and those that they ask for, with the core framework last. Adds their
 * properties to `config`, and obeys --roll-forward and --fx-version.
 * The major version is the oldest that is installed and fits, or the newest for the policy LatestMajor.
 * `class_library` is NULL, an installation, or the core framework's own folder. */
bool framework_resolve(RuntimeConfig *config, const char *class_library, FrameworkList *frameworks, Error *err);

static inline bool framework_is_known(uint32_t major)
{
    return major >= FRAMEWORK_OLDEST && major <= FRAMEWORK_NEWEST;
}

/* The major version of the CoreLib in a folder, which ends with a slash; 0 if it has none that can be read. */
uint32_t framework_major_of(const char *folder);

/* The folder that holds the latest libhostfxr.so of the first installation that has one; NULL if there is none. */
const char *framework_find_hostfxr(Arena *arena);
