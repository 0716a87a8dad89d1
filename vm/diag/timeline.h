/* vm/diag/timeline.h - the heap's and the compiler's figures over time, read by a thread of its own. */
#pragma once

#include <jansson.h>

void timeline_start(void);

/* An array of moments: `seconds`, `heap_bytes`, and so far `collections`, `pause_seconds`, `compiled_methods` and
 * `pitched_methods`. */
json_t *timeline_stop(void);
