/* loader/framework.h - finds the shared frameworks that a program asks for.
 *
 * An installation keeps each in shared/NAME/VERSION. The one that the caller names comes first. Otherwise they are
 * searched in this order: DOTNET_ROOT, the usual places, and that of `dotnet` on PATH. Unless what that finds is a
 * later version, clivm's own copy is used: `library` beside the executable, or PREFIX/lib/clivm beside its PREFIX/bin.
 */
#pragma once

#include "loader/config.h"

/* The contract between CoreLib and the VM holds for one major version, so every framework has to be of it. */
enum { FRAMEWORK_MAJOR = 10 };
#define CORE_FRAMEWORK "Microsoft.NETCore.App"
#define SYSTEM_SHIM_FILE "libSystem.Native.so"
#define HOSTFXR_FILE "libhostfxr.so"
#define CORELIB_NAME "System.Private.CoreLib"

typedef struct {
    const char *name;
    const char *folder; /* ends with a slash */
} Framework;

typedef VECTOR(Framework) FrameworkList;

/* Finds the frameworks that `config` asks for, and those that they ask for, with the core framework last. Adds their
 * properties to `config`, and obeys --roll-forward and --fx-version.
 * `class_library` is NULL, an installation, or the core framework's own folder. */
bool framework_resolve(RuntimeConfig *config, const char *class_library, FrameworkList *frameworks, Error *err);

/* The folder that holds the latest libhostfxr.so of the first installation that has one; NULL if there is none. */
const char *framework_find_hostfxr(Arena *arena);
