#include "vm/base/address_map.h"

#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/base/table.h"

enum { FIRST_CAPACITY = 256 };

static struct AddressEntry *probe(const AddressMap *map, uint32_t address)
{
    for (uint32_t at = hash_mix(0, address);; at++) {
        struct AddressEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->address || entry->address == address)
            return entry;
    }
}

static void grow(AddressMap *map)
{
    AddressMap old = *map;
    map->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    map->entries = checked_calloc(map->capacity, sizeof *map->entries);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.entries[i].address)
            *probe(map, old.entries[i].address) = old.entries[i];
    free(old.entries);
}

uint32_t *address_map_at(AddressMap *map, const void *descriptor)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    struct AddressEntry *entry = probe(map, (uint32_t)(uintptr_t)descriptor);
    map->count += !entry->address;
    entry->address = (uint32_t)(uintptr_t)descriptor;
    return &entry->number;
}

void address_map_free(AddressMap *map)
{
    free(map->entries);
    *map = (AddressMap){0};
}
