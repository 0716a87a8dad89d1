/* vm/types/intern.h - the containers that keep types, lists, signatures and methods unique.
 *
 * What they hold is permanent or in a zone, so each address takes 32 bits. */
#pragma once

#include "vm/base/lock.h"
#include "vm/base/table.h"
#include "vm/base/zone.h"
#include "vm/types/type.h"

/* Guards the publication of whatever the type system loads. Its holder loads nothing. */
extern Lock types_lock;

static inline uint32_t address_pack(const void *permanent)
{
    return (uint32_t)(uintptr_t)permanent;
}

static inline void *address_unpack(uint32_t address)
{
    return (void *)(uintptr_t)address;
}

/* All zeros is empty. */
typedef struct InternSet {
    struct InternSet *next; /* of those in use */
    struct InternEntry {
        uint32_t hash, address;
    } * entries;
    uint32_t count, capacity;
} InternSet;

/* The item that matches `key`; if there is none, what `make(key)` returns. Takes `types_lock` around both. */
void *intern(InternSet *set, uint32_t hash, TableMatch *match, void *(*make)(const void *key), const void *key);

/* From row numbers to words. It takes memory only near the rows in use, and any thread reads it with no lock. */
enum { ROW_CHUNK = 16 };

typedef struct {
    _Atomic(struct RowDirectory *) directory;
} RowMap;

typedef struct RowDirectory {
    uint32_t chunk_count;
    _Atomic uint32_t chunks[];
} RowDirectory;

/* 0 where nothing is stored. */
static inline uint32_t row_map_get(const RowMap *map, Token token)
{
    const RowDirectory *directory = atomic_load_explicit(&map->directory, memory_order_acquire);
    uint32_t row = token_row(token);
    if (!directory || row / ROW_CHUNK >= directory->chunk_count)
        return 0;
    _Atomic uint32_t *chunk =
        address_unpack(atomic_load_explicit(&directory->chunks[row / ROW_CHUNK], memory_order_acquire));
    return chunk ? atomic_load_explicit(&chunk[row % ROW_CHUNK], memory_order_acquire) : 0;
}

/* Stores `value` for a row that `image` has, unless another came first. Returns the one that stands. */
uint32_t row_map_publish(RowMap *map, const Image *image, Token token, uint32_t value);

/* A list under construction, on the stack while it is short. */
typedef struct {
    Type **items;
    uint32_t count, capacity;
    Type *room[12];
} TypeBuffer;

void type_buffer_free(TypeBuffer *buffer);
void type_buffer_add(TypeBuffer *buffer, Type *type);
bool type_buffer_has(const TypeBuffer *buffer, const Type *type);

/* Declares an empty buffer that is freed when its scope ends. */
#define TYPE_BUFFER(name)                                       \
    __attribute__((cleanup(type_buffer_free))) TypeBuffer name; \
    name.items = name.room;                                     \
    name.count = 0;                                             \
    name.capacity = COUNT_OF(name.room)

/* Of `other` and the items, the one beside which to put what refers to them all. */
static inline const void *youngest_of(const void *other, Type *const *items, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        other = zone_younger(other, items[i]);
    return other;
}

/* The parts of types_forget_condemned. They need `types_lock`. */
void casts_forget_all(void);
void statics_forget_condemned_fields(void);
void dispatch_caches_forget_zones(void);

static inline uint32_t type_list_count(const TypeList *list)
{
    return list ? list->count : 0;
}

bool type_list_has(const TypeList *list, const Type *type);
uint32_t hash_types(uint32_t hash, Type *const *items, uint32_t count);
