/* vm/base/table.h - a hash set of pointers, searched by any key that the caller can hash and compare.
 *
 * Threads: the caller locks. */
#pragma once

#include "vm/base/base.h"

/* All zeros is an empty table. */
typedef struct {
    struct TableEntry {
        uint32_t hash;
        void *item; /* NULL where free */
    } * entries;
    uint32_t count, capacity;
} Table;

typedef bool TableMatch(const void *item, const void *key);

void *table_find(const Table *table, uint32_t hash, TableMatch *match, const void *key);
void table_add(Table *table, uint32_t hash, void *item);
void table_remove(Table *table, uint32_t hash, const void *item);
void table_remove_if(Table *table, bool (*is_unwanted)(void *item));
void table_free(Table *table);

uint32_t hash_bytes(const void *data, size_t size_bytes);
uint32_t hash_string(const char *text);

static inline uint32_t hash_mix(uint32_t hash, uintptr_t value)
{
    return (uint32_t)((((uint64_t)hash << 32 | hash) ^ value) * 0x9E3779B97F4A7C15u >> 32);
}
