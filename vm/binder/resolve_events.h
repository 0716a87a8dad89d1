/* vm/binder/resolve_events.h - the binder's calls into managed code: AssemblyLoadContext's methods and events.
 *
 * Each runs managed code only if something is there to answer. Where nothing supplies the assembly, the result is
 * NULL with the kind ERR_FILE_NOT_FOUND and no message. */
#pragma once

#include "vm/base/arena.h"
#include "vm/binder/assembly.h"
#include "vm/runtime/object.h"

typedef enum { RESOLVE_BY_LOAD, RESOLVE_SATELLITE, RESOLVE_BY_EVENT } ResolveStep;

Module *resolve_events_ask(ResolveStep step, LoadContext *context, const AssemblyName *name, Error *err);

/* AppDomain.AssemblyResolve and ResourceResolve. */
Module *resolve_events_ask_domain(const AssemblyName *name, Module *requester, Error *err);
Module *resolve_events_find_resource(const char *name, Module *requester, Error *err);

/* AppDomain.TypeResolve, for a TypeBuilder that is needed before it has been created. */
bool resolve_events_demand_type(Module *module, Token type_def, Error *err);

/* AppDomain.AssemblyLoad. What a handler throws is dropped. */
bool resolve_events_want_loads(void);
void resolve_events_announce_load(Module *module);

/* The class library's NativeAssemblyNameParts. */
typedef struct {
    const uint16_t *name;
    uint16_t version[4];
    const uint16_t *culture;
    const uint8_t *public_key;
    int32_t public_key_bytes;
    uint32_t flags;
} NameParts;

/* Its strings are in `arena`, and its key is still that of `parts`. */
AssemblyName assembly_name_from_parts(Arena *arena, const NameParts *parts);

/* A System.Reflection.AssemblyName. NULL with an exception pending. May collect. */
Object *assembly_name_object(const AssemblyName *name);

/* The native half of an AssemblyLoadContext. */
LoadContext *context_of_object(const Object *load_context);
