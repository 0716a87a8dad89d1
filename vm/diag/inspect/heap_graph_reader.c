#include "vm/diag/inspect/heap_graph.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "vm/base/os.h"

enum { MAX_STRING_BYTES = 1 << 20, MAX_SLOTS = 1 << 24 };

static void refill(GraphReader *graph)
{
    size_t count = reader_left(&graph->in);
    memmove(graph->buffer, graph->in.next, count);
    for (ssize_t added = 1; added > 0 && count < MAX_VARINT_BYTES; count += (size_t)MAX(added, 0))
        added = TEMP_FAILURE_RETRY(read(graph->file, graph->buffer + count, sizeof graph->buffer - count));
    graph->in.next = graph->buffer;
    graph->in.end = graph->buffer + count;
}

static inline uint64_t next_number(GraphReader *graph)
{
    if (UNLIKELY(reader_left(&graph->in) < MAX_VARINT_BYTES))
        refill(graph);
    return read_varint(&graph->in);
}

static inline uint32_t next_below(GraphReader *graph, uint64_t limit)
{
    uint64_t number = next_number(graph);
    graph->in.overrun |= number >= limit;
    return graph->in.overrun ? 0 : (uint32_t)number;
}

static const char *next_string(GraphReader *graph)
{
    uint32_t length = next_below(graph, MAX_STRING_BYTES);
    char *string = arena_alloc(&graph->arena, length + 1);
    for (uint32_t i = 0; i < length && !graph->in.overrun; i++) {
        if (!reader_left(&graph->in))
            refill(graph);
        string[i] = (char)read_u8(&graph->in);
    }
    return string;
}

GraphReader *graph_open(int file)
{
    GraphReader *graph = checked_calloc(1, sizeof *graph);
    graph->file = file;
    graph->in.next = graph->in.end = graph->buffer;
    graph->object_count = next_below(graph, (uint64_t)INT32_MAX + 1);
    return graph;
}

void graph_close(GraphReader *graph)
{
    arena_free(&graph->arena);
    free(graph);
}

static void read_type(GraphReader *graph)
{
    GraphType type = {.name = next_string(graph)};
    type.id = next_number(graph);
    type.module = next_number(graph);
    type.token = (uint32_t)next_number(graph);
    type.element_type = (uint32_t)next_number(graph);
    type.size_bytes = next_below(graph, UINT32_MAX / 8) * 8;
    type.slot_count = next_below(graph, MAX_SLOTS);
    type.slot_names = ARENA_ARRAY(&graph->arena, const char *, type.slot_count);
    for (uint32_t i = 0; i < type.slot_count; i++)
        type.slot_names[i] = graph->in.overrun ? "" : next_string(graph);
    VECTOR_PUSH(&graph->arena, graph->types, type);
}

bool graph_next_object(GraphReader *graph, GraphObject *object)
{
    if (graph->number == graph->object_count || graph->in.overrun)
        return false;
    graph->number++;
    object->type = next_below(graph, graph->types.count + 1);
    if (UNLIKELY(object->type == graph->types.count))
        read_type(graph);
    object->size_bytes = graph->types.items[object->type].size_bytes;
    if (!object->size_bytes)
        object->size_bytes = next_number(graph) * 8;
    return !graph->in.overrun;
}

uint32_t graph_next_reference(GraphReader *graph)
{
    uint64_t code = next_number(graph);
    if (code-- == 0)
        return 0;
    uint64_t number = graph->number + (code >> 1 ^ -(code & 1));
    graph->in.overrun |= number - 1 >= graph->object_count;
    return graph->in.overrun ? 0 : (uint32_t)number;
}

bool graph_next_root(GraphReader *graph, GraphRoot *root)
{
    root->object = next_below(graph, (uint64_t)graph->object_count + 1);
    if (!root->object)
        return false;
    root->kind = next_below(graph, GRAPH_ROOT_KIND_COUNT);
    root->name = next_string(graph);
    return !graph->in.overrun;
}
