/* vm/tier/resolve.h - lazy cells, ahead of their first use. */
#pragma once

#include "vm/types/method.h"

/* In the process that makes a snapshot. Leaves the cell lazy if its value waits for a static constructor, or would not
 * be the same in another process. */
void resolve_cell_for_snapshot(Method *method, uint32_t index);
