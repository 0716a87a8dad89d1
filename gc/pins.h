/* gc/pins.h - young objects that are pinned when a collection comes.
 *
 * They stay where they are, and stay young. Their region remains in the nursery, which allocates around them, so a pin
 * costs only its own cards. Every collection visits them again, though. Therefore a region is promoted once lasting
 * pins have filled half of it. In a pause. */
#pragma once

#include "gc/object.h"

/* Before evacuation: marks the pinned young objects, and makes their regions REGION_YOUNG_WITH_PINS. */
void pins_mark(void);

/* After it: frees the region's other cards, ages the pinned objects, and makes the region REGION_YOUNG again. Returns
 * their bytes. */
size_t pins_clear_around(uint32_t region, uint32_t tenure_age);

/* Whether the region should now be promoted. */
bool pins_fill_region(uint32_t region);
