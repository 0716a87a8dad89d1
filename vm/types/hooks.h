/* vm/types/hooks.h - the functions of later layers that the type system calls. Its unit tests supply their own. */
#pragma once

#include "vm/types/method.h"

/* The assembly that an AssemblyRef names. May run managed code. */
Module *types_hook_resolve_reference(Module *module, Token assembly_ref, Error *err);

/* The `code` that a new descriptor of this kind starts with: one of the back end's stubs. */
const void *types_hook_first_code(MethodKind kind);

/* The size of the processor's widest vectors, or 0. */
uint32_t types_hook_vector_bytes(void);
