/* vm/binder/host.h - what `dotnet` works out before it starts a runtime: which frameworks and files a program uses,
 * and its properties.
 *
 * Threads: host_open comes first; then any thread may call the rest. */
#pragma once

#include "loader/deps.h"
#include "loader/image.h"
#include "vm/types/module.h"

enum { EXIT_BAD_SETUP = 125, EXIT_NOT_RUNNABLE = 126, EXIT_NO_PROGRAM = 127 };

/* Loads CoreLib into `corelib` and the program, and reads its configuration. Needs no thread and runs no managed
 * code. On failure it has printed the line, and returns the exit status; otherwise 0. */
int32_t host_open(const char *app_path, Module **app);

/* For the shared library, whose caller has resolved the program's files already: loads CoreLib from `core_folder`.
 * Everything that is given must stay. There is no program until host_add_program. The results are as above. */
int32_t host_open_resolved(const RuntimeConfig *config, const char *core_folder, const PathList *assemblies);
int32_t host_add_program(const char *app_path, Module **app);

/* If it is set, host_open first asks this for the program, once it has read the configuration and before it loads
 * anything. A result that is not NULL is the program's module, and CoreLib is loaded too. */
extern Module *(*host_restorer)(const Image *program, const char *corelib_path);

/* What host_open reads the program's deps.json with. */
typedef typeof(deps_read) DepsReader;
extern DepsReader *host_deps_reader;

/* For the cache's filler, in place of host_open: no name stands for any file. */
void host_open_nothing(void);

/* What host_open has found. */
typedef struct {
    const RuntimeConfig *config;
    const Dependencies *deps;
} HostSetup;

HostSetup host_setup(void);

/* The folder of the class library that a program of that major version would get, or with 0, one that has no
 * configuration; malloc'ed. NULL with `err` set. */
char *host_find_class_library(uint32_t major, Error *err);

Module *host_entry_module(void); /* NULL where a native program embeds the VM, and runs no Main */

/* What AppContext.GetData gives until the program sets it: a configProperty, or one of the host's own, which are
 * made on demand. NULL if unset. */
const char *host_property(const char *name);

/* Sets a property unless the configuration has. Both strings must outlive the program. */
void host_default_property(const char *name, const char *value);

/* The folders to probe for native libraries: the program's, its packages' and the frameworks'. Each ends with a
 * slash, and the list with NULL. */
const char *const *host_native_folders(void);

/* Puts a folder first among those. It comes before the VM starts, and the string must stay. */
void host_add_native_folder(const char *folder);

/* Whether the class library is the program's own. */
bool host_is_self_contained(void);

/* The default context's file for an assembly. Fails as image_open_file does. `culture` is "" but for a satellite. */
Image *host_open_assembly(const char *name, const char *culture, Error *err);
bool host_would_open(const char *name, const char *path); /* a file that is known to exist, for a neutral name */
bool host_is_framework_file(const char *path);

/* For AssemblyDependencyResolver: what the deps.json beside a plug-in lists, as paths joined by colons. */
typedef struct {
    Text assemblies, native_folders, resource_folders;
} ComponentPaths;

bool host_resolve_component(const char *path, ComponentPaths *paths, Error *err);
