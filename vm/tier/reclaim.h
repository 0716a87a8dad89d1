/* vm/tier/reclaim.h - finds which retired zones are still in use, and frees the others with their code.
 *
 * The collector does this through its hooks, for the zones that vm/binder/unload.h has retired. */
#pragma once

#include "vm/types/method.h"

/* Retires the zone of a DynamicMethod. It needs no collection unless a stack trace may have outlived it, and is freed
 * with the next batch. Managed mode; may collect. */
void reclaim_dynamic_method(const Method *method);

/* While a tool remembers methods, no zone is freed. Any thread; the first with the world stopped. */
void reclaim_postpone(void);
void reclaim_resume(void);
