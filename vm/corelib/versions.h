/* vm/corelib/versions.h - the work of imports that .NET 10 and 11 declare differently.
 *
 * The rows that bind these functions are in vm/corelib/net10 and vm/corelib/net11. Threads: as for any import. */
#pragma once

#include "vm/corelib/qcall.h"
#include "vm/runtime/thread_record.h"
#include "vm/stubs/delegate.h"

/* These two say whether a delegate of the type can call the method, with or without an exception pending if not.
 * `flags` are DelegateBindingFlags. */
bool import_plan_delegate(Type *type, ObjectOnStack target, Method *method, uint32_t flags, DelegateBinding *binding);
bool import_plan_named_delegate(Type *type, ObjectOnStack target, QCallType owner, const char *name, uint32_t flags,
                                DelegateBinding *binding);

/* Fills `types` with the module's types. Where some do not load, those are null, and `failures` has their exceptions.
 */
void import_list_types(QCallModule module, ObjectOnStack types, ObjectOnStack failures);

void import_load_from_path(LoadContext *context, const uint16_t *path, ObjectOnStack result);
bool import_method_is_collectible(const Method *method);

/* Zeroed, and freed when the type is unloaded. */
void *import_allocate_for_type(QCallType type, uint32_t size_bytes, uint32_t alignment);

void import_start_thread(ThreadRecord *record, int32_t stack_bytes, const uint16_t *name);
int32_t import_yield_thread(void);

/* memmove and memset, for blocks that may be large and are pinned. */
void *import_move_bytes(void *to, const void *from, size_t size_bytes);
void *import_fill_bytes(void *bytes, int32_t value, size_t size_bytes);

/* Each calls the library's callbacks for every item. */
void import_enumerate_gc_settings(void *context, void *callback);
void import_list_type_maps(QCallModule assembly, QCallType group, void *add_external, void *add_proxy, void *context);
