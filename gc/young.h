/* gc/young.h - the young collection: makes every survivor old, and frees the nursery.
 *
 * Small survivors are copied into holes of old regions. Large ones stay where they are. So do pinned ones: their region
 * turns old around them, and the rest of it becomes holes. In a pause, with the roots gathered. */
#pragma once

#include "gc/heap.h"

typedef struct {
    size_t collected_bytes;              /* the young generation's size */
    size_t copied_bytes, survived_bytes; /* the second with what stayed in place */
    size_t card_count, pinned_region_count;
} YoungOutcome;

/* Whether there is room for the survivors, however many. If not, only a compaction can empty the nursery. */
bool young_make_room(void);

YoungOutcome young_collect(void);
