#include "vm/diag/inspect/heap_analysis.h"

#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/base/table.h"

/* ---- Reading ---- */

typedef struct {
    uint32_t *items;
    size_t count, capacity;
} EdgeList;

static inline void add_edge(EdgeList *edges, uint32_t target)
{
    if (UNLIKELY(edges->count == edges->capacity)) {
        if (edges->capacity > UINT32_MAX / 2 || edges->capacity > SIZE_MAX / 2 / sizeof target)
            fatal("the heap has too many references to analyze");
        edges->capacity = MAX(2 * edges->capacity, 1024);
        edges->items = checked_realloc(edges->items, edges->capacity * sizeof target);
    }
    edges->items[edges->count++] = target;
}

typedef struct {
    const char *name;
    uint32_t kind, index;
} Name;

static bool is_same_name(const void *item, const void *key)
{
    const Name *a = item, *b = key;
    return a->kind == b->kind && string_equals(a->name, b->name);
}

/* The names are numbered in the order in which they come. */
static uint32_t number_name(Table *names, Arena *arena, uint32_t kind, const char *text)
{
    Name key = {text, kind, names->count};
    const Name *name = table_find(names, hash_string(text), is_same_name, &key);
    if (!name)
        table_add(names, hash_string(text), memcpy(ARENA_NEW(arena, Name), &key, sizeof key));
    return name ? name->index : key.index;
}

static void read_objects(HeapAnalysis *heap, uint32_t *first_edges, EdgeList *edges)
{
    GraphReader *reader = heap->reader;
    for (GraphObject object; graph_next_object(reader, &object);) {
        first_edges[reader->number] = (uint32_t)edges->count;
        heap->types[reader->number] = object.type;
        heap->granules[reader->number] = (uint32_t)MIN(object.size_bytes / 8, UINT32_MAX);
        for (uint32_t slots = reader->types.items[object.type].slot_count; slots > 0; slots--)
            add_edge(edges, graph_next_reference(reader));
        for (uint32_t target; (target = graph_next_reference(reader));)
            add_edge(edges, target);
    }
}

/* The roots come last in the stream, and their edges must come first. */
static void read_roots(HeapAnalysis *heap, uint32_t *first_edges, EdgeList *edges)
{
    Arena *arena = &heap->reader->arena;
    Table names = {0};
    VECTOR(uint32_t) targets = {0};
    size_t object_edge_count = edges->count;
    for (GraphRoot root; graph_next_root(heap->reader, &root);) {
        uint32_t index = number_name(&names, arena, root.kind, root.name);
        if (index == heap->roots.count)
            VECTOR_PUSH(arena, heap->roots, (RootTotal){root.kind, root.name, 0});
        VECTOR_PUSH(arena, heap->root_of_edge, index);
        VECTOR_PUSH(arena, targets, root.object);
        add_edge(edges, 0);
    }
    table_free(&names);
    if (targets.count) {
        memmove(edges->items + targets.count, edges->items, object_edge_count * sizeof *edges->items);
        memcpy(edges->items, targets.items, targets.count * sizeof *edges->items);
    }
    for (uint32_t node = 1; node < heap->graph.node_count; node++)
        first_edges[node] += targets.count;
    first_edges[heap->graph.node_count] = (uint32_t)edges->count;
}

static void add_up_types(HeapAnalysis *heap)
{
    GraphReader *reader = heap->reader;
    Table names = {0};
    heap->total_of_type = ARENA_ARRAY(&reader->arena, uint32_t, reader->types.count);
    for (uint32_t type = 0; type < reader->types.count; type++) {
        const char *name = reader->types.items[type].name;
        heap->total_of_type[type] = number_name(&names, &reader->arena, 0, name);
        if (heap->total_of_type[type] == heap->totals.count)
            VECTOR_PUSH(&reader->arena, heap->totals, (TypeTotal){.name = name});
    }
    table_free(&names);
    for (uint32_t node = 1; node < heap->graph.node_count; node++) {
        TypeTotal *total = &heap->totals.items[heap->total_of_type[heap->types[node]]];
        total->count++;
        total->bytes += (uint64_t)heap->granules[node] * 8;
    }
}

bool heap_analysis_read(HeapAnalysis *heap, int graph_file)
{
    *heap = (HeapAnalysis){.reader = graph_open(graph_file)};
    uint32_t count = heap->reader->object_count + 1, *first_edges = node_array((size_t)count + 1, sizeof(uint32_t));
    heap->graph = (Digraph){count, first_edges, NULL};
    heap->types = node_array(count, sizeof(uint32_t));
    heap->granules = node_array(count, sizeof(uint32_t));
    EdgeList edges = {0};
    read_objects(heap, first_edges, &edges);
    read_roots(heap, first_edges, &edges);
    heap->graph.edges = edges.items;
    if (heap->reader->in.overrun)
        return false;
    add_up_types(heap);
    return true;
}

void heap_analysis_free(HeapAnalysis *heap)
{
    free((void *)heap->graph.edges);
    free((void *)heap->graph.first_edges);
    free(heap->types);
    free(heap->granules);
    graph_close(heap->reader);
}

/* ---- Retained sizes ---- */

/* The positions in an order in which each subtree of the dominator tree is a run. `sizes` has the runs' lengths. */
static uint32_t *order_by_subtree(const DominatorTree *tree, const uint32_t *sizes)
{
    uint32_t *order = node_array(tree->count, sizeof *order), *next_places = node_array(tree->count, sizeof(uint32_t));
    next_places[0] = 1;
    for (uint32_t at = 1; at < tree->count; at++) {
        uint32_t place = next_places[tree->dominators[at]];
        next_places[tree->dominators[at]] += sizes[at];
        next_places[at] = place + 1;
        order[place] = at;
    }
    free(next_places);
    return order;
}

static bool is_same_number(const void *item, const void *key)
{
    return *(const uint32_t *)item == *(const uint32_t *)key;
}

static void retain_by_root(HeapAnalysis *heap, const DominatorTree *tree, const uint64_t *retained)
{
    /* Few objects are dominated by node 0 alone, so a table of them is small. */
    Table positions = {0};
    for (uint32_t at = 1; at < tree->count; at++)
        if (tree->dominators[at] == 0)
            table_add(&positions, hash_mix(0, tree->nodes[at]), &tree->nodes[at]);
    for (uint32_t edge = 0; edge < heap->root_of_edge.count; edge++) {
        const uint32_t *target = &heap->graph.edges[edge];
        const uint32_t *node = table_find(&positions, hash_mix(0, *target), is_same_number, target);
        heap->roots.items[heap->root_of_edge.items[edge]].retained_bytes += retained[node - tree->nodes];
    }
    table_free(&positions);
}

void heap_analysis_retain(HeapAnalysis *heap)
{
    DominatorTree tree = dominators_find(heap->graph);
    uint64_t *retained = node_array(tree.count, sizeof *retained);
    uint32_t *sizes = node_array(tree.count, sizeof *sizes);
    for (uint32_t at = tree.count - 1; at > 0; at--) {
        retained[at] += (uint64_t)heap->granules[tree.nodes[at]] * 8;
        retained[tree.dominators[at]] += retained[at];
        sizes[tree.dominators[at]] += ++sizes[at];
    }
    retain_by_root(heap, &tree, retained);

    /* An object below another of its type has been counted with that one. */
    uint32_t *order = order_by_subtree(&tree, sizes);
    uint32_t *counted_ends = ARENA_ARRAY(&heap->reader->arena, uint32_t, heap->totals.count);
    for (uint32_t place = 1; place < tree.count; place++) {
        uint32_t at = order[place], total = heap->total_of_type[heap->types[tree.nodes[at]]];
        if (place >= counted_ends[total]) {
            counted_ends[total] = place + sizes[at];
            heap->totals.items[total].retained_bytes += retained[at];
        }
    }
    free(order);
    free(sizes);
    free(retained);
    free(tree.dominators);
    free(tree.nodes);
}
