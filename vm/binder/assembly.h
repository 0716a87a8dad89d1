/* vm/binder/assembly.h - binds assembly names to modules, in load contexts, and gives modules their managed objects.
 *
 * Invariant: a context has at most one assembly of each name and culture, and a name that it has bound stays bound.
 *   A collectible context lies in a zone with all its modules, and they are unloaded together (unload.h).
 * Threads: any thread in managed mode, or the compiler's thread, which gets ERR_NEEDS_MANAGED where only managed
 *   code could answer. Whatever takes an Error may run managed code, and so collect. */
#pragma once

#include "loader/image.h"
#include "vm/binder/host.h"
#include "vm/types/module.h"

/* ---- Load contexts ---- */

extern LoadContext default_context;

/* The native half of an AssemblyLoadContext. `handle` is its GCHandle, which the class library owns. */
LoadContext *context_new(uintptr_t handle, bool is_collectible);
void context_set_handle(LoadContext *context, uintptr_t handle);
/* Lets a collectible context be unloaded. `object` is its managed half, which stays until then. May collect. */
void context_release(LoadContext *context, Object *object);
uintptr_t context_handle(const LoadContext *context); /* 0 until the default context has its managed half */

/* Asks the context, then the default context, then the events. `requester` may be NULL. */
Module *assembly_bind(LoadContext *context, const AssemblyName *name, Module *requester, Error *err);

Module *assembly_find_loaded(const char *name); /* in the default context; NULL if it is not loaded yet */

Module *assembly_load_file(LoadContext *context, const char *path, Error *err);
Module *assembly_load_bytes(LoadContext *context, Bytes file, Bytes pdb, Error *err); /* copies both */

/* These two take over the image and raise no event. The first is for CoreLib, which it makes `corelib`, and
 * then the program; no name binds to the second. */
Module *assembly_add_initial(Image *image);
Module *assembly_add_dynamic(LoadContext *context, Image *image, bool is_collectible);

/* For the cache's filler, whose contexts have no managed half. Likewise; the result is an earlier assembly if the
 * context has one of that name. */
Module *assembly_add_unannounced(LoadContext *context, Image *image, bool is_hosts);

/* A snapshot's assemblies are dormant: they are there, but count as loaded only once something wakes them, as binding
 * their names does. The first is for the snapshot's writer. The second raises no event. The third does nothing for an
 * assembly that is awake, and may otherwise run managed code. */
void assembly_make_dormant(Module *module);
void assembly_wake_initial(Module *module);
bool assembly_wake(Module *module, Error *err);

/* The modules in the order of their loading. Those that are not roots may be gone after the next safepoint. */
Module **assembly_list(Arena *arena, uint32_t *count);
uint32_t assembly_count(void);

/* ---- Modules ---- */

/* The RuntimeAssembly and RuntimeModule. NULL with an exception pending. May collect. */
Object *module_assembly_object(Module *module);
Object *module_module_object(Module *module);
Module *module_of_assembly(const Object *runtime_assembly);

/* The AssemblyLoadContext's handle as the class library gave it, or 0 for the default context. */
uintptr_t module_context_handle(const Module *module);
bool module_is_collectible(const Module *module);

/* Its portable PDB, or NULL. Any thread. */
const Image *module_pdb(Module *module);

/* The assembly that an AssemblyRef names. Cached; may run managed code. */
Module *module_resolve_reference(Module *module, Token assembly_ref, Error *err);

/* Makes an AssemblyRef mean `target`, whatever its name would bind to. Returns the meaning that it has then. */
Module *module_set_reference(Module *module, Token assembly_ref, Module *target);
/* An AssemblyRef that is known to mean `target`, or 0. */
Token module_find_reference(Module *module, const Module *target);

/* Adds the source file of an instruction to `file`. False without a PDB that covers it. Never collects. */
bool module_source_line(Module *module, Token method, uint32_t il_offset, Text *file, uint32_t *line, uint32_t *column);
