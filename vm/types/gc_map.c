/* vm/types/gc_map.c - turns the fields of a value, object or block of statics into the runs that the collector reads.
 */
#include "vm/base/cached.h"
#include "vm/types/internal.h"

#include <stdlib.h>

void map_add_run(MapBuilder *map, struct ValueRun run)
{
    struct ValueRun *last = map->runs.count ? &map->runs.items[map->runs.count - 1] : NULL;
    if (last && last->byref == run.byref && last->offset + last->words * POINTER_SIZE == run.offset)
        last->words += run.words;
    else
        VECTOR_PUSH(&map->arena, map->runs, run);
}

void map_add_value(MapBuilder *map, uint32_t offset, const Type *type)
{
    if (type->storage == STORAGE_REF || type->storage == STORAGE_BYREF)
        map_add_run(map, (struct ValueRun){offset, 1, type->storage == STORAGE_BYREF});
    for (uint32_t i = 0; type->value_map && i < type->value_map->count; i++) {
        struct ValueRun run = type->value_map->runs[i];
        run.offset += offset;
        map_add_run(map, run);
    }
}

static int compare_runs(const void *a, const void *b)
{
    uint32_t first = ((const struct ValueRun *)a)->offset, second = ((const struct ValueRun *)b)->offset;
    return (first > second) - (first < second);
}

/* Sorts the runs, and joins those that touch or, in an explicit layout, overlap. */
static void normalize(MapBuilder *map)
{
    struct ValueRun *runs = map->runs.items;
    if (map->runs.count < 2)
        return;
    qsort(runs, map->runs.count, sizeof(*runs), compare_runs);
    uint32_t last = 0;
    for (uint32_t i = 1; i < map->runs.count; i++) {
        uint32_t start_words = (runs[i].offset - runs[last].offset) / POINTER_SIZE;
        if (runs[i].byref == runs[last].byref && start_words <= runs[last].words)
            runs[last].words = MAX(runs[last].words, start_words + runs[i].words);
        else
            runs[++last] = runs[i];
    }
    map->runs.count = last + 1;
}

const ValueMap *map_for_value(MapBuilder *map)
{
    normalize(map);
    if (map->runs.count == 0)
        return NULL;
    ValueMap *result = alloc_beside(map->type, sizeof(ValueMap) + map->runs.count * sizeof(struct ValueRun));
    result->count = map->runs.count;
    memcpy(result->runs, map->runs.items, map->runs.count * sizeof(struct ValueRun));
    return result;
}

static const GcMap *references_among(const Type *type, const struct ValueRun *runs, uint32_t count,
                                     uint32_t added_offset)
{
    GcMap *result = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (runs[i].byref)
            continue;
        if (!result)
            result = alloc_beside(type, sizeof(GcMap) + (count - i) * sizeof(struct GcRun));
        result->runs[result->run_count++] = (struct GcRun){runs[i].offset + added_offset, runs[i].words};
    }
    return result;
}

const GcMap *map_for_heap(MapBuilder *map, uint32_t added_offset)
{
    normalize(map);
    return references_among(map->type, map->runs.items, map->runs.count, added_offset);
}

const GcMap *map_of_variable(const Type *type)
{
    if (type->storage == STORAGE_REF)
        return CACHED(const GcMap *, references_among(NULL, &(struct ValueRun){0, 1, false}, 1, 0));
    return type->value_map ? references_among(type, type->value_map->runs, type->value_map->count, 0) : NULL;
}
