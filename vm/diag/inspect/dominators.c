#include "vm/diag/inspect/dominators.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "vm/base/os.h"

/* Page faults would otherwise take as long as the work. */
void *node_array(size_t count, size_t item_bytes)
{
    uint8_t *array = checked_calloc(count, item_bytes);
    uintptr_t start = align_up((uintptr_t)array, os_page_size()), end = (uintptr_t)array + count * item_bytes;
    if (start < end)
        madvise((void *)start, (end - start) & -os_page_size(), MADV_HUGEPAGE);
    return array;
}

/* An edge that leads back to an earlier position. Those to one position form a list, numbered from 1. */
typedef struct {
    uint32_t source, next;
} BackEdge;

/* Every array but `nodes` is indexed by positions, and holds positions. */
typedef struct {
    uint32_t count;
    uint32_t *nodes;
    uint32_t *ancestors; /* the parent in the search, and then a node further up, as paths are compressed */
    uint32_t *semis, *labels, *first_back_edges;
    BackEdge *back_edges;
    uint32_t back_edge_count;
} Search;

/* An edge from an earlier position bounds the semidominator at once, so only the others are kept. */
static void note_edge(Search *search, uint32_t from, uint32_t to)
{
    if (from < to) {
        search->semis[to] = MIN(search->semis[to], from);
    } else if (from > to) {
        search->back_edges[++search->back_edge_count] = (BackEdge){from, search->first_back_edges[to]};
        search->first_back_edges[to] = search->back_edge_count;
    }
}

static void search_depth_first(Search *search, Digraph graph)
{
    uint32_t *positions = node_array(graph.node_count, sizeof *positions); /* by node; 0 until it is found */
    uint32_t *next_edges = search->labels;
    search->count = 1;
    next_edges[0] = graph.first_edges[0];
    for (uint32_t at = 0;;) {
        if (next_edges[at] == graph.first_edges[search->nodes[at] + 1]) {
            search->labels[at] = at;
            if (at == 0)
                break;
            at = search->ancestors[at];
            continue;
        }
        uint32_t target = graph.edges[next_edges[at]++];
        if (positions[target]) {
            note_edge(search, at, positions[target]);
        } else if (target) {
            uint32_t child = positions[target] = search->count++;
            search->nodes[child] = target;
            search->ancestors[child] = search->semis[child] = at;
            next_edges[child] = graph.first_edges[target];
            at = child;
        }
    }
    free(positions);
}

/* Of the positions above `limit` on the path to `start`, the one with the least semidominator. The path may be as long
 * as the heap is large, so it is walked by reversing its links, and compressed on the way back. */
static uint32_t evaluate(const Search *search, uint32_t start, uint32_t limit)
{
    uint32_t *ancestors = search->ancestors, *labels = search->labels;
    uint32_t top = start, below = 0;
    while (ancestors[top] > limit) {
        uint32_t above = ancestors[top];
        ancestors[top] = below;
        below = top;
        top = above;
    }
    while (below) {
        uint32_t next = ancestors[below];
        if (search->semis[labels[top]] < search->semis[labels[below]])
            labels[below] = labels[top];
        ancestors[below] = ancestors[top];
        top = below;
        below = next;
    }
    return labels[start];
}

DominatorTree dominators_find(Digraph graph)
{
    size_t count = graph.node_count;
    Search search = {.nodes = node_array(count, sizeof(uint32_t)),
                     .ancestors = node_array(count, sizeof(uint32_t)),
                     .semis = node_array(count, sizeof(uint32_t)),
                     .labels = node_array(count, sizeof(uint32_t)),
                     .first_back_edges = node_array(count, sizeof(uint32_t)),
                     .back_edges = node_array((size_t)graph.first_edges[count] + 1, sizeof(BackEdge))};
    search_depth_first(&search, graph);

    /* A bucket lists the positions that have one semidominator. Their entries of `dominators` are its links. */
    uint32_t *dominators = node_array(count, sizeof(uint32_t)), *buckets = node_array(count, sizeof(uint32_t));
    uint32_t *semis = search.semis;
    for (uint32_t at = search.count - 1; at > 0; at--) {
        for (uint32_t member = buckets[at], next; member; member = next) {
            uint32_t least = evaluate(&search, member, at);
            next = dominators[member];
            dominators[member] = semis[least] < at ? least : at;
        }
        for (uint32_t edge = search.first_back_edges[at]; edge; edge = search.back_edges[edge].next) {
            uint32_t least = evaluate(&search, search.back_edges[edge].source, at);
            semis[at] = MIN(semis[at], semis[least]);
        }
        if (semis[at] == search.ancestors[at] || semis[at] == 0) {
            dominators[at] = semis[at];
        } else {
            dominators[at] = buckets[semis[at]];
            buckets[semis[at]] = at;
        }
    }
    for (uint32_t at = 1; at < search.count; at++)
        if (dominators[at] != semis[at])
            dominators[at] = dominators[dominators[at]];

    free(buckets);
    free(search.back_edges);
    free(search.first_back_edges);
    free(search.labels);
    free(search.semis);
    free(search.ancestors);
    return (DominatorTree){search.count, search.nodes, dominators};
}
