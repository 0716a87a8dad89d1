/* vm/diag/trace/heap_dump.c - tools take the objects between the start and the end of an induced full collection, so
 * those two events frame the dump. They use addresses only to tell objects apart, and get numbers in their place. */
#include "vm/diag/trace/heap_dump.h"

#include <unistd.h>

#include "gc/control.h"
#include "vm/diag/inspect/heap_graph.h"
#include "vm/diag/trace/gc_events.h"
#include "vm/diag/trace/runtime_events.h"

enum { FULL_BATCH_BYTES = 48 << 10, DUMP_NUMBER = INT32_MAX /* of no real collection */ };

/* The values for one event of a bulk kind. */
typedef struct {
    RuntimeEvent event;
    uint32_t index, count;
    Text values;
} Batch;

static void send_batch(Nettrace *out, Batch *batch)
{
    if (!batch->count)
        return;
    SCOPED_TEXT(payload);
    if (batch->event != EVENT_BULK_TYPE && batch->event != EVENT_BULK_STATIC)
        put_u32(&payload, batch->index++);
    put_u32(&payload, batch->count);
    if (batch->event == EVENT_BULK_STATIC)
        put_u64(&payload, APP_DOMAIN);
    put_u16(&payload, CLR_INSTANCE);
    put_bytes(&payload, batch->values.data, batch->values.length);
    nettrace_add_event(out, runtime_events[batch->event], &payload);
    text_free(&batch->values);
    batch->count = 0;
}

static void count_value(Nettrace *out, Batch *batch)
{
    batch->count++;
    if (batch->values.length >= FULL_BATCH_BYTES)
        send_batch(out, batch);
}

static uintptr_t address_of(uint32_t number)
{
    return (uintptr_t)number * 8;
}

static uint32_t add_edge(Nettrace *out, Batch *edges, uint32_t number)
{
    if (!number)
        return 0;
    put_pointer(&edges->values, address_of(number));
    put_u32(&edges->values, 0); /* the field */
    count_value(out, edges);
    return 1;
}

static void write_objects(Nettrace *out, GraphReader *graph)
{
    Batch nodes = {.event = EVENT_BULK_NODE}, edges = {.event = EVENT_BULK_EDGE};
    for (GraphObject object; !out->has_failed && graph_next_object(graph, &object);) {
        const GraphType *type = &graph->types.items[object.type];
        uint64_t edge_count = 0;
        for (uint32_t slot = 0; slot < type->slot_count; slot++)
            edge_count += add_edge(out, &edges, graph_next_reference(graph));
        while (add_edge(out, &edges, graph_next_reference(graph)))
            edge_count++;
        put_pointer(&nodes.values, address_of(graph->number));
        put_u64(&nodes.values, object.size_bytes);
        put_u64(&nodes.values, type->id);
        put_u64(&nodes.values, edge_count);
        count_value(out, &nodes);
    }
    send_batch(out, &nodes);
    send_batch(out, &edges);
}

static void write_types(Nettrace *out, const GraphReader *graph)
{
    enum { IS_ARRAY = 8 };
    Batch types = {.event = EVENT_BULK_TYPE};
    for (const GraphType *type = graph->types.items; type < graph->types.items + graph->types.count; type++) {
        bool is_array = type->element_type == ELEMENT_TYPE_SZARRAY || type->element_type == ELEMENT_TYPE_ARRAY;
        put_u64(&types.values, type->id);
        put_u64(&types.values, type->module);
        put_u32(&types.values, type->token);
        put_u32(&types.values, is_array ? IS_ARRAY : 0);
        put_u8(&types.values, (uint8_t)type->element_type);
        put_utf16(&types.values, type->name);
        put_u32(&types.values, 0); /* its arguments are in its name */
        count_value(out, &types);
    }
    send_batch(out, &types);
}

static void write_roots(Nettrace *out, GraphReader *graph)
{
    enum { KIND_STACK, KIND_FINALIZER, KIND_HANDLE, KIND_OTHER = 3, IS_PINNING = 1, IS_THREAD_LOCAL = 1 };
    static const uint8_t kinds[GRAPH_ROOT_KIND_COUNT] = {[GRAPH_ROOT_FRAME] = KIND_STACK,
                                                         [GRAPH_ROOT_STRONG_HANDLE] = KIND_HANDLE,
                                                         [GRAPH_ROOT_PINNED_HANDLE] = KIND_HANDLE,
                                                         [GRAPH_ROOT_FINALIZABLE] = KIND_FINALIZER,
                                                         [GRAPH_ROOT_RUNTIME] = KIND_OTHER};
    Batch statics = {.event = EVENT_BULK_STATIC}, others = {.event = EVENT_BULK_ROOT};
    for (GraphRoot root; !out->has_failed && graph_next_root(graph, &root);) {
        if (root.kind == GRAPH_ROOT_STATIC || root.kind == GRAPH_ROOT_THREAD_STATIC) {
            put_u64(&statics.values, 0); /* the slot */
            put_u64(&statics.values, address_of(root.object));
            put_u64(&statics.values, 0); /* the type that has it, which is in its name */
            put_u32(&statics.values, root.kind == GRAPH_ROOT_THREAD_STATIC ? IS_THREAD_LOCAL : 0);
            put_utf16(&statics.values, root.name);
            count_value(out, &statics);
        } else {
            put_pointer(&others.values, address_of(root.object));
            put_u8(&others.values, kinds[root.kind]);
            put_u32(&others.values, root.kind == GRAPH_ROOT_PINNED_HANDLE ? IS_PINNING : 0);
            put_pointer(&others.values, 0);
            count_value(out, &others);
        }
    }
    send_batch(out, &statics);
    send_batch(out, &others);
}

/* Where it fails, the stream is cut off, so that the tool reports that and writes no empty dump. */
void heap_dump_write(Nettrace *out)
{
    Error err;
    int file = heap_graph_capture(&err);
    if (file < 0) {
        print_error("a tool asked for a dump of the heap: %s", err.message);
        out->has_failed = true;
        return;
    }
    SCOPED_TEXT(start);
    SCOPED_TEXT(end);
    put_gc_start(&start, DUMP_NUMBER, GC_MAX_GENERATION, REASON_INDUCED, GC_TYPE_BLOCKING);
    put_gc_end(&end, DUMP_NUMBER, GC_MAX_GENERATION);
    GraphReader *graph = graph_open(file);
    nettrace_add_event(out, runtime_events[EVENT_GC_START], &start);
    write_objects(out, graph);
    write_types(out, graph);
    write_roots(out, graph);
    out->has_failed |= graph->in.overrun;
    nettrace_add_event(out, runtime_events[EVENT_GC_END], &end);
    graph_close(graph);
    close(file);
}
