/* vm/runtime/assembly.h - finds assemblies and gives them their managed objects.
 *
 * Threads: any thread in managed mode, or the compiler's thread, which gets ERR_NEEDS_MANAGED where only managed
 *   code could answer. */
#pragma once

#include "vm/types/module.h"

/* Loads CoreLib into `corelib` and the program, and reads its configuration. Needs no thread and runs no managed
 * code. On failure it has printed the line, and returns the exit status; otherwise 0. */
int32_t host_open(const char *app_path, Module **app);

/* The properties for AppContext.Setup. Each name stands once. */
typedef struct {
    const char *name, *value;
} HostProperty;

uint32_t host_properties(const HostProperty **properties);
const char *host_property(const char *name); /* NULL if unset */

/* The folders to probe for native libraries: the program's, its packages' and the frameworks'. Ends with NULL. */
const char *const *host_native_folders(void);

/* The RuntimeAssembly and RuntimeModule. NULL with an exception pending. May collect. */
Object *module_assembly_object(Module *module);
Object *module_module_object(Module *module);
/* The AssemblyLoadContext's handle as the class library gave it, or 0 for the default context. */
uintptr_t module_context_handle(const Module *module);
