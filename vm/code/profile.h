/* vm/code/profile.h - what baseline code has seen at one call or cast: which classes, or which methods of delegates,
 * and how often.
 *
 * Threads: any may count, with no lock. A race loses a count, or gives it to the wrong row. */
#pragma once

#include "gc/gc.h"

enum { PROFILE_ROWS = 3 };

typedef struct {
    uint32_t il_offset : 31, is_of_delegate : 1;
    uint32_t seen[PROFILE_ROWS]; /* addresses of descriptors; 0 where a row is free */
    uint16_t counts[PROFILE_ROWS];
    uint16_t others; /* how often it was one that has no row */
} SiteProfile;

void profile_add(SiteProfile *profile, uint32_t seen, uint32_t count);

/* The helpers that baseline code calls. The first ignores null. */
void profile_count_class(SiteProfile *profile, const Object *object);
void profile_count_method(SiteProfile *profile, const void *descriptor);

SiteProfile profile_copy(const SiteProfile *profile);
/* Adds `weight` times the counts of `from`, and empties that. */
void profile_move(SiteProfile *to, SiteProfile *from, uint32_t weight);
