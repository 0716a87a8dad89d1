/* Open addressing with linear probing. The capacity is a power of two, and at most three quarters are in use. */
#include "vm/base/table.h"

#include "vm/base/keep.h"
#include "vm/base/os.h"

#include <stdlib.h>

typedef struct TableEntry TableEntry;

void *table_find(const Table *table, uint32_t hash, TableMatch *match, const void *key)
{
    if (table->count == 0)
        return NULL;
    uint32_t mask = table->capacity - 1;
    for (uint32_t i = hash & mask; table->entries[i].item; i = (i + 1) & mask)
        if (table->entries[i].hash == hash && match(table->entries[i].item, key))
            return table->entries[i].item;
    return NULL;
}

static void place(Table *table, TableEntry entry)
{
    uint32_t mask = table->capacity - 1;
    uint32_t i = entry.hash & mask;
    while (table->entries[i].item)
        i = (i + 1) & mask;
    table->entries[i] = entry;
}

static void grow(Table *table)
{
    Table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : 16;
    table->entries = keep_has(table) ? keepable_alloc(table->capacity * sizeof(TableEntry))
                                     : checked_calloc(table->capacity, sizeof(TableEntry));
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.entries[i].item)
            place(table, old.entries[i]);
    keepable_free(old.entries);
}

void table_add(Table *table, uint32_t hash, void *item)
{
    ASSERT(item);
    if (table->count >= table->capacity / 4 * 3)
        grow(table);
    place(table, (TableEntry){hash, item});
    table->count++;
}

void table_remove(Table *table, uint32_t hash, const void *item)
{
    if (table->count == 0)
        return;
    TableEntry *entries = table->entries;
    uint32_t mask = table->capacity - 1;
    uint32_t hole = hash & mask;
    for (; entries[hole].item != item; hole = (hole + 1) & mask)
        if (!entries[hole].item)
            return;
    /* Entries whose search passes over the hole move into it, so that no tombstones are needed. */
    for (uint32_t i = (hole + 1) & mask; entries[i].item; i = (i + 1) & mask) {
        if (((i - entries[i].hash) & mask) >= ((i - hole) & mask)) {
            entries[hole] = entries[i];
            hole = i;
        }
    }
    entries[hole] = (TableEntry){0};
    table->count--;
}

void table_remove_if(Table *table, bool (*is_unwanted)(void *item))
{
    Table old = *table;
    *table = (Table){0};
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.entries[i].item && !is_unwanted(old.entries[i].item))
            table_add(table, old.entries[i].hash, old.entries[i].item);
    keepable_free(old.entries);
}

void table_free(Table *table)
{
    keepable_free(table->entries);
    *table = (Table){0};
}

static uint64_t absorb(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9E3779B97F4A7C15u;
    return state ^ state >> 32;
}

uint32_t hash_bytes(const void *data, size_t size_bytes)
{
    const uint8_t *next = data;
    uint64_t state = size_bytes, word;
    for (; size_bytes >= sizeof word; size_bytes -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        state = absorb(state, word);
    }
    for (word = 0; size_bytes > 0; size_bytes--)
        word = word << 8 | *next++;
    return (uint32_t)absorb(absorb(state, word), 0);
}

uint32_t hash_string(const char *text)
{
    return hash_bytes(text, strlen(text));
}
