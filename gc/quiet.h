/* gc/quiet.h - stretches of the program without collections. A pause begins one by giving the nursery a budget that
 * covers it, and any later pause ends it. */
#pragma once

#include "gc/heap.h"

/* At the end of every pause. Begins a stretch if `wanted_bytes` is not 0 and there is room. */
void quiet_after_pause(bool induced, size_t wanted_bytes);

/* Before a mutator takes more memory. */
void quiet_check_alarm(size_t coming_bytes);
