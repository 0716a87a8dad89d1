#include "vm/types/intern.h"

#include "vm/base/keep.h"
#include "vm/types/construct.h"
#include "vm/types/module.h"

#include <stdlib.h>

Lock types_lock = LOCK_INIT(RANK_TYPES);

enum { FIRST_CAPACITY = 256 };

static struct InternEntry *free_entry(const InternSet *set, uint32_t hash)
{
    uint32_t mask = set->capacity - 1, at = hash & mask;
    while (set->entries[at].address)
        at = (at + 1) & mask;
    return &set->entries[at];
}

static KEPT InternSet *sets_in_use;

static void grow(InternSet *set)
{
    if (set->capacity == 0) {
        set->next = sets_in_use;
        sets_in_use = set;
    }
    InternSet old = *set;
    set->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    set->entries = keepable_alloc(set->capacity * sizeof(*set->entries));
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].address)
            *free_entry(set, old.entries[i].hash) = old.entries[i];
    }
    keepable_free(old.entries);
}

void *intern(InternSet *set, uint32_t hash, TableMatch *match, void *(*make)(const void *key), const void *key)
{
    lock_acquire(&types_lock);
    if (set->count >= set->capacity / 4 * 3)
        grow(set);
    uint32_t mask = set->capacity - 1;
    struct InternEntry *entry = &set->entries[hash & mask];
    for (uint32_t at = hash; entry->address; entry = &set->entries[++at & mask]) {
        if (entry->hash == hash && match(address_unpack(entry->address), key))
            break;
    }
    if (!entry->address) {
        *entry = (struct InternEntry){hash, address_pack(make(key))};
        set->count++;
    }
    void *item = address_unpack(entry->address);
    lock_release(&types_lock);
    return item;
}

/* An item lies in the youngest zone that it refers to, and that zone keeps the others alive. Its own address therefore
 * tells whether it dies. */
static void forget_condemned(InternSet *set)
{
    uint32_t mask = set->capacity - 1, start = 0;
    while (set->entries[start].address)
        start++;
    /* Removing an entry breaks its probe sequence. Each later entry of the run is therefore inserted again, which can
     * only move it closer to its home slot. */
    bool has_gap = false;
    for (uint32_t i = 1; i <= mask; i++) {
        struct InternEntry *at = &set->entries[(start + i) & mask], entry = *at;
        bool is_condemned = zone_is_condemned(address_unpack(entry.address));
        has_gap = entry.address && (has_gap || is_condemned);
        if (!has_gap)
            continue;
        *at = (struct InternEntry){0};
        if (is_condemned)
            set->count--;
        else
            *free_entry(set, entry.hash) = entry;
    }
}

void types_forget_condemned(void)
{
    lock_acquire(&types_lock);
    for (InternSet *set = sets_in_use; set; set = set->next)
        forget_condemned(set);
    casts_forget_all();
    statics_forget_condemned_fields();
    dispatch_caches_forget_zones();
    lock_release(&types_lock);
}

/* A reader may still hold the old directory, which shares its chunks with the new one and is never freed. */
static RowDirectory *directory_for(RowMap *map, const Image *image, Token token)
{
    RowDirectory *old = atomic_load_explicit(&map->directory, memory_order_relaxed);
    uint32_t old_count = old ? old->chunk_count : 0;
    if (token_row(token) / ROW_CHUNK < old_count)
        return old;
    uint32_t rows = MAX(metadata_row_count(image, token_table(token)), token_row(token));
    uint32_t count = MAX(rows / ROW_CHUNK + 1, old_count * 2);
    RowDirectory *directory = alloc_beside(map, sizeof(RowDirectory) + count * sizeof(uint32_t));
    directory->chunk_count = count;
    for (uint32_t i = 0; i < old_count; i++)
        atomic_init(&directory->chunks[i], atomic_load_explicit(&old->chunks[i], memory_order_relaxed));
    atomic_store_explicit(&map->directory, directory, memory_order_release);
    return directory;
}

uint32_t row_map_publish(RowMap *map, const Image *image, Token token, uint32_t value)
{
    lock_acquire(&types_lock);
    _Atomic uint32_t *link = &directory_for(map, image, token)->chunks[token_row(token) / ROW_CHUNK];
    _Atomic uint32_t *chunk = address_unpack(atomic_load_explicit(link, memory_order_relaxed));
    if (!chunk) {
        chunk = ARRAY_BESIDE(map, _Atomic uint32_t, ROW_CHUNK);
        atomic_store_explicit(link, address_pack(chunk), memory_order_release);
    }
    _Atomic uint32_t *word = &chunk[token_row(token) % ROW_CHUNK];
    uint32_t first = atomic_load_explicit(word, memory_order_relaxed);
    if (!first)
        atomic_store_explicit(word, value, memory_order_release);
    lock_release(&types_lock);
    return first ? first : value;
}

void type_buffer_free(TypeBuffer *buffer)
{
    if (buffer->items != buffer->room)
        free(buffer->items);
}

void type_buffer_add(TypeBuffer *buffer, Type *type)
{
    if (buffer->count == buffer->capacity) {
        buffer->capacity *= 4;
        Type **items = checked_malloc(buffer->capacity * sizeof(Type *));
        memcpy(items, buffer->items, buffer->count * sizeof(Type *));
        type_buffer_free(buffer);
        buffer->items = items;
    }
    buffer->items[buffer->count++] = type;
}

static bool contains(Type *const *items, uint32_t count, const Type *type)
{
    for (uint32_t i = 0; i < count; i++) {
        if (items[i] == type)
            return true;
    }
    return false;
}

bool type_buffer_has(const TypeBuffer *buffer, const Type *type)
{
    return contains(buffer->items, buffer->count, type);
}

bool type_list_has(const TypeList *list, const Type *type)
{
    return list && contains(list->items, list->count, type);
}

uint32_t hash_types(uint32_t hash, Type *const *items, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        hash = hash_mix(hash, (uintptr_t)items[i]);
    return hash;
}

typedef struct {
    Type *const *items;
    uint32_t count;
} ListKey;

static bool list_matches(const void *item, const void *key)
{
    const TypeList *list = item;
    const ListKey *wanted = key;
    return list->count == wanted->count && memcmp(list->items, wanted->items, list->count * sizeof(Type *)) == 0;
}

static void *list_make(const void *key)
{
    const ListKey *wanted = key;
    TypeList *list = alloc_beside(youngest_of(NULL, wanted->items, wanted->count),
                                  sizeof(TypeList) + wanted->count * sizeof(Type *));
    list->count = wanted->count;
    memcpy(list->items, wanted->items, list->count * sizeof(Type *));
    return list;
}

const TypeList *type_list(Type *const *items, uint32_t count)
{
    static KEPT InternSet lists;
    if (count == 0)
        return NULL;
    return intern(&lists, hash_types(count, items, count), list_matches, list_make, &(ListKey){items, count});
}
