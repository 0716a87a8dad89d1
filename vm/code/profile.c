/* vm/code/profile.c - keeps the commonest few of a stream of addresses. */
#include "vm/code/profile.h"

enum { MOST_ADDED = UINT16_MAX / 2 };

/* When a count would overflow, all are halved, which keeps their proportions. Rounding up keeps each above 0. */
static void add_to(SiteProfile *profile, uint16_t *counter, uint32_t count)
{
    if (UNLIKELY(LOAD_RELAXED(*counter) + count > UINT16_MAX)) {
        for (uint32_t row = 0; row < PROFILE_ROWS; row++)
            STORE_RELAXED(profile->counts[row], (uint16_t)((LOAD_RELAXED(profile->counts[row]) + 1) / 2));
        STORE_RELAXED(profile->others, (uint16_t)((LOAD_RELAXED(profile->others) + 1) / 2));
    }
    STORE_RELAXED(*counter, (uint16_t)(LOAD_RELAXED(*counter) + count));
}

/* The rows go to whatever comes first, which need not be common. A row with under a sixteenth of the misses is
 * therefore given to the newcomer. */
static void add_without_row(SiteProfile *profile, uint32_t seen, uint32_t count)
{
    enum { MISSES_PER_HIT = 16 };
    uint32_t rarest = 0;
    for (uint32_t row = 1; row < PROFILE_ROWS; row++)
        if (LOAD_RELAXED(profile->counts[row]) < LOAD_RELAXED(profile->counts[rarest]))
            rarest = row;
    uint32_t hits = LOAD_RELAXED(profile->counts[rarest]), misses = LOAD_RELAXED(profile->others) + count;
    /* Only now and then, so that a new row has time to prove itself. */
    if (hits * MISSES_PER_HIT < misses && (misses % MISSES_PER_HIT == 0 || count > 1)) {
        STORE_RELAXED(profile->seen[rarest], seen);
        STORE_RELAXED(profile->counts[rarest], (uint16_t)count);
        count = MIN(hits, MOST_ADDED);
    }
    add_to(profile, &profile->others, count);
}

void profile_add(SiteProfile *profile, uint32_t seen, uint32_t count)
{
    count = MIN(count, MOST_ADDED);
    for (uint32_t row = 0; row < PROFILE_ROWS; row++) {
        uint32_t owner = LOAD_RELAXED(profile->seen[row]);
        if (!owner)
            STORE_RELAXED(profile->seen[row], owner = seen);
        if (owner == seen) {
            add_to(profile, &profile->counts[row], count);
            return;
        }
    }
    add_without_row(profile, seen, count);
}

void profile_count_class(SiteProfile *profile, const Object *object)
{
    if (object)
        profile_add(profile, object->type, 1);
}

void profile_count_method(SiteProfile *profile, const void *descriptor)
{
    profile_add(profile, (uint32_t)(uintptr_t)descriptor, 1);
}

SiteProfile profile_copy(const SiteProfile *profile)
{
    SiteProfile copy = {.il_offset = profile->il_offset,
                        .is_of_delegate = profile->is_of_delegate,
                        .others = LOAD_RELAXED(profile->others)};
    for (uint32_t row = 0; row < PROFILE_ROWS; row++) {
        copy.seen[row] = LOAD_RELAXED(profile->seen[row]);
        copy.counts[row] = LOAD_RELAXED(profile->counts[row]);
    }
    return copy;
}

void profile_move(SiteProfile *to, SiteProfile *from, uint32_t weight)
{
    SiteProfile moved = profile_copy(from);
    for (uint32_t row = 0; row < PROFILE_ROWS; row++) {
        if (moved.seen[row] && moved.counts[row])
            profile_add(to, moved.seen[row], moved.counts[row] * weight);
        STORE_RELAXED(from->counts[row], 0);
    }
    add_to(to, &to->others, MIN(moved.others * weight, MOST_ADDED));
    STORE_RELAXED(from->others, 0);
}
