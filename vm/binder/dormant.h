/* vm/binder/dormant.h - an assembly of a snapshot whose file may change while the program runs.
 *
 * Without a snapshot, the program would get the file as it is when first needed. Such an assembly is therefore checked
 * once more when it is to wake. If it has changed, it never does, and its name is bound as if there were no snapshot.
 */
#pragma once

#include "vm/types/module.h"

/* For the snapshot's writer. `dependents` are as in types_evict. */
void assembly_watch_file(Module *module, const TypeList *dependents);
