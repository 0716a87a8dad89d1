/* gc/list.h - a growing array whose growth may fail, since the collector must carry on when memory has run out. */
#pragma once

#include <stdlib.h>

#include "vm/base/base.h"

/* All zeros is an empty list. */
#define LIST_OF(type)           \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

static inline bool list_grow(void **items, size_t *capacity, size_t wanted, size_t item_bytes)
{
    enum { FIRST_CAPACITY = 32 };
    wanted = MAX(wanted, MAX(*capacity * 2, FIRST_CAPACITY));
    void *grown = reallocarray(*items, wanted, item_bytes);
    if (!grown)
        return false;
    *items = grown;
    *capacity = wanted;
    return true;
}

/* Whether the list has room for `wanted` items in all, or could be given it. */
#define LIST_RESERVE(list, wanted)          \
    (LIKELY((wanted) <= (list).capacity) || \
     list_grow((void **)&(list).items, &(list).capacity, wanted, sizeof(*(list).items)))

#define LIST_FREE(list) (free((list).items), (void)memset(&(list), 0, sizeof(list)))
