/* vm/types/evict.h - takes back what a snapshot has loaded of an assembly, where its file has changed before the
 * program first needed it.
 *
 * Invariant: no object of an evicted type exists, and no code that names one has run.
 * Threads: any. */
#pragma once

#include "vm/types/module.h"

/* `dependents` are the definitions in other modules that are made of the module's types. Each is loaded anew when next
 * named, and so is any field or signature in `modules` that names one of them, or a type of the module. No
 * metadata is read but that of `modules`. */
void types_evict(const Module *module, const TypeList *dependents, Module *const *modules, uint32_t module_count);

/* For that: every instantiation. Needs `types_lock`. */
void instances_visit(void (*visit)(Type *type, void *data), void *data);
