/* vm/types/cast_cache.h - the table behind type_cached_cast, which optimized code also reads.
 *
 * Open addressing with linear probing, never more than half full. An entry is a key plus the answer, 1 or 0, and is
 * written once; a free one is 0. A table that fills is replaced by a larger one.
 *
 * Invariant: a table that has been replaced stays, and still holds only true answers. A reader may therefore keep any
 * table for as long as it likes, across safepoints too. */
#pragma once

#include "vm/types/type.h"

typedef struct CastCache {
    uint32_t mask, count;
    struct CastCache *replaced;
    _Atomic uint64_t entries[];
} CastCache;

extern _Atomic(CastCache *) cast_cache;

/* The first entry to try is (key * CAST_HASH_FACTOR >> CAST_HASH_SHIFT) & mask. */
#define CAST_HASH_FACTOR 0x9E3779B97F4A7C15u
enum { CAST_KEY_SHIFT = 32, CAST_HASH_SHIFT = 44 };

uint64_t cast_cache_key(const Type *from, const Type *to); /* from << CAST_KEY_SHIFT | to */
