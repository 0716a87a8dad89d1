/* vm/base/address_map.h - a compact hash table from descriptors, whose addresses take 32 bits, to numbers.
 *
 * Threads: the caller locks. */
#pragma once

#include "vm/base/base.h"

/* All zeros is an empty map. */
typedef struct {
    struct AddressEntry {
        uint32_t address, number;
    } * entries;
    uint32_t count, capacity;
} AddressMap;

/* The number of a descriptor, which starts as 0. The result is good until the next call. */
uint32_t *address_map_at(AddressMap *map, const void *descriptor);
void address_map_free(AddressMap *map);
