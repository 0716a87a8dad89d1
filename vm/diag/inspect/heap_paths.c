/* vm/diag/inspect/heap_paths.c - a breadth-first search from the roots, which sorts the objects by their paths. */
#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/base/table.h"
#include "vm/diag/inspect/heap_analysis.h"

/* A tangled heap has paths without number. Past these limits a step joins the first path that has taken it. */
enum { MAX_PATHS = 1 << 18, MAX_DEPTH = 64, RECENT_STEPS = 1 << 12 };

/* From a path, or from any path that ends in a type, through a slot to a type. */
typedef struct {
    uint32_t from, slot, type;
    uint32_t path;
} Step;

typedef struct {
    Arena *arena;
    PathTree tree;
    Table from_paths, from_types;
    Step recent[RECENT_STEPS];
} Sorter;

static uint32_t hash_step(const Step *step)
{
    return hash_mix(hash_mix(step->from, step->slot), step->type);
}

static bool is_same_step(const void *item, const void *key)
{
    const Step *a = item, *b = key;
    return a->from == b->from && a->slot == b->slot && a->type == b->type;
}

static void remember(Sorter *sorter, Table *steps, const Step *step)
{
    table_add(steps, hash_step(step), memcpy(ARENA_NEW(sorter->arena, Step), step, sizeof *step));
}

/* The path on the way to `step->from` that ends in the same step, or FROM_ROOT. */
static uint32_t find_repetition(const Path *paths, const Step *step)
{
    if (paths[step->from].type == step->type)
        return step->from;
    for (uint32_t earlier = step->from; paths[earlier].parent != FROM_ROOT; earlier = paths[earlier].parent)
        if (paths[earlier].type == step->type && paths[earlier].slot == step->slot &&
            paths[paths[earlier].parent].type == paths[step->from].type)
            return earlier;
    return FROM_ROOT;
}

static uint32_t choose_path(Sorter *sorter, const Step *step)
{
    const Path *from = &sorter->tree.items[step->from];
    uint32_t depth = from->depth + 1;
    if (step->from != FROM_ROOT) {
        uint32_t repeated = find_repetition(sorter->tree.items, step);
        if (repeated != FROM_ROOT) {
            sorter->tree.items[repeated].repeats = true;
            return repeated;
        }
        Step by_type = {from->type, step->slot, step->type, sorter->tree.count};
        const Step *first = table_find(&sorter->from_types, hash_step(&by_type), is_same_step, &by_type);
        if (!first)
            remember(sorter, &sorter->from_types, &by_type);
        else if (sorter->tree.count >= MAX_PATHS || depth > MAX_DEPTH)
            return first->path;
    }
    VECTOR_PUSH(sorter->arena, sorter->tree,
                (Path){.parent = step->from, .type = step->type, .depth = depth, .slot = step->slot});
    return sorter->tree.count - 1;
}

static inline uint32_t take_step(Sorter *sorter, Step step)
{
    Step *recent = &sorter->recent[hash_step(&step) % RECENT_STEPS];
    if (LIKELY(recent->path && is_same_step(recent, &step)))
        return recent->path;
    const Step *known = table_find(&sorter->from_paths, hash_step(&step), is_same_step, &step);
    step.path = known ? known->path : choose_path(sorter, &step);
    if (!known)
        remember(sorter, &sorter->from_paths, &step);
    *recent = step;
    return step.path;
}

PathTree heap_analysis_paths(HeapAnalysis *heap)
{
    Sorter *sorter = checked_calloc(1, sizeof *sorter);
    sorter->arena = &heap->reader->arena;
    VECTOR_PUSH(sorter->arena, sorter->tree, (Path){0});
    Digraph graph = heap->graph;
    struct Visit {
        uint32_t node, path;
    } *queue = node_array(graph.node_count, sizeof *queue);
    uint8_t *is_found = node_array(graph.node_count / 8 + 1, 1);
    is_found[0] = 1;
    for (uint32_t head = 0, tail = 1; head < tail; head++) {
        struct Visit visit = queue[head];
        uint32_t first = graph.first_edges[visit.node];
        uint32_t slot_count = visit.node ? heap->reader->types.items[heap->types[visit.node]].slot_count : 0;
        for (uint32_t edge = first; edge < graph.first_edges[visit.node + 1]; edge++) {
            uint32_t target = graph.edges[edge];
            if (is_found[target / 8] >> target % 8 & 1)
                continue;
            is_found[target / 8] |= 1 << target % 8;
            uint32_t slot = visit.node ? MIN(edge - first, slot_count) : heap->root_of_edge.items[edge];
            uint32_t path = take_step(sorter, (Step){visit.path, slot, heap->types[target], 0});
            sorter->tree.items[path].count++;
            sorter->tree.items[path].bytes += (uint64_t)heap->granules[target] * 8;
            queue[tail++] = (struct Visit){target, path};
        }
    }
    PathTree tree = sorter->tree;
    for (Path *path = tree.items + tree.count - 1; path > tree.items; path--) {
        path->bytes_below += path->bytes;
        tree.items[path->parent].bytes_below += path->bytes_below;
    }
    free(is_found);
    free(queue);
    table_free(&sorter->from_paths);
    table_free(&sorter->from_types);
    free(sorter);
    return tree;
}
