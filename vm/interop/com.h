/* vm/interop/com.h - the native half of ComWrappers: IUnknown for managed objects.
 *
 * Invariant: at each collection, a wrapped object is a root exactly if native code holds a reference count on it. The
 *   class library changes the count without telling the VM, so it is read when the world stops.
 * Threads: native code may call the functions of the table on any thread. */
#pragma once

#include "vm/runtime/object.h"

/* IReferenceTrackerTarget, which begins with IUnknown. NULL with an exception pending. */
void *const *com_method_table(void);

/* The weak handle through which a wrapper finds this ManagedObjectWrapperHolder. NULL when memory has run out. */
Handle com_register(Object *holder);

/* With the world stopped, before the collector reads the handles. */
void com_update_roots(void);
