/* gc/no_gc_region.h - GC.TryStartNoGCRegion: a stretch of the program without collections. A pause begins one by giving
 * the nursery a budget that covers it, and any later pause ends it. */
#pragma once

#include "gc/heap.h"

/* At the end of every pause. Begins one if `wanted_bytes` is not 0 and there is room. */
void no_gc_region_after_pause(bool induced, size_t wanted_bytes);

/* Before a mutator takes more memory. */
void no_gc_region_check_alarm(size_t coming_bytes);
