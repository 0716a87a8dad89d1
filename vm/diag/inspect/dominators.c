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

/* A heap's edges lead anywhere, so the time goes into cache misses. Each step therefore either has its addresses long
 * before it needs their contents, or finds all that it needs of a node in one place. */
enum { PREFETCH_DISTANCE = 16 };

/* For each position. The fields hold positions too. */
typedef struct {
    uint32_t ancestor; /* the parent in the search, and then one further up, as paths are compressed */
    uint32_t semi;
    uint32_t label, label_semi; /* the position with the least semidominator on the way to `ancestor`, and that one */
} Vertex;

typedef struct {
    uint32_t from, to;
} Edge;

typedef struct {
    uint32_t count;
    uint32_t *nodes;
    Vertex *vertices;
    Edge *others; /* the edges that are not the search's own, from a position to a node */
    uint32_t other_count;
} Search;

static void search_depth_first(Search *search, Digraph graph)
{
    uint8_t *is_found = node_array(graph.node_count / 8 + 1, 1);
    Vertex *vertices = search->vertices;
    search->count = 1;
    /* Meanwhile a vertex's `label` is its next edge, and `label_semi` the end of its edges. */
    vertices[0] = (Vertex){0, 0, graph.first_edges[0], graph.first_edges[1]};
    for (uint32_t at = 0; at != 0 || vertices[0].label != vertices[0].label_semi;) {
        Vertex *vertex = &vertices[at];
        if (vertex->label == vertex->label_semi) {
            at = vertex->ancestor;
            continue;
        }
        uint32_t target = graph.edges[vertex->label++];
        if (is_found[target / 8] >> target % 8 & 1) {
            search->others[search->other_count++] = (Edge){at, target};
        } else if (target) {
            is_found[target / 8] |= 1 << target % 8;
            search->nodes[search->count] = target;
            vertices[search->count] = (Vertex){at, at, graph.first_edges[target], graph.first_edges[target + 1]};
            at = search->count++;
        }
    }
    free(is_found);
}

/* An edge from an earlier position bounds the semidominator at once. Of the others, it returns the sources, sorted by
 * their targets: those of the edges to position n begin at `firsts[n]`. */
static uint32_t *sort_back_edges(Search *search, uint32_t *firsts)
{
    uint32_t *positions = firsts, back_count = 0;
    for (uint32_t at = 0; at < search->count; at++)
        positions[search->nodes[at]] = at;
    for (uint32_t i = 0; i < search->other_count; i++)
        search->others[i].to = positions[search->others[i].to];
    memset(firsts, 0, ((size_t)search->count + 1) * sizeof *firsts);
    for (const Edge *edge = search->others; edge < search->others + search->other_count; edge++) {
        if (edge->from < edge->to)
            search->vertices[edge->to].semi = MIN(search->vertices[edge->to].semi, edge->from);
        else if (edge->from > edge->to)
            search->others[back_count++] = *edge;
    }
    for (uint32_t i = 0; i < back_count; i++)
        firsts[search->others[i].to]++;
    for (uint32_t at = 1; at <= search->count; at++)
        firsts[at] += firsts[at - 1];
    uint32_t *sources = node_array((size_t)back_count + 1, sizeof *sources);
    for (uint32_t i = 0; i < back_count; i++)
        sources[--firsts[search->others[i].to]] = search->others[i].from;
    return sources;
}

/* Makes the label of `start` cover its whole path above `limit`. The path may be as long as the heap is large, so it is
 * walked by reversing its links, and compressed on the way back. */
static inline const Vertex *evaluate(Vertex *vertices, uint32_t start, uint32_t limit)
{
    uint32_t top = start, below = 0;
    while (vertices[top].ancestor > limit) {
        uint32_t above = vertices[top].ancestor;
        vertices[top].ancestor = below;
        below = top;
        top = above;
    }
    while (below) {
        Vertex *vertex = &vertices[below];
        uint32_t next = vertex->ancestor;
        if (vertices[top].label_semi < vertex->label_semi) {
            vertex->label = vertices[top].label;
            vertex->label_semi = vertices[top].label_semi;
        }
        vertex->ancestor = vertices[top].ancestor;
        top = below;
        below = next;
    }
    return &vertices[start];
}

DominatorTree dominators_find(Digraph graph)
{
    size_t count = graph.node_count;
    Search search = {.nodes = node_array(count, sizeof(uint32_t)),
                     .vertices = node_array(count, sizeof(Vertex)),
                     .others = node_array((size_t)graph.first_edges[count] + 1, sizeof(Edge))};
    search_depth_first(&search, graph);
    uint32_t *firsts = node_array(count + 1, sizeof *firsts), *sources = sort_back_edges(&search, firsts);
    free(search.others);

    /* A bucket lists the positions that have one semidominator. Their entries of `dominators` are its links. */
    uint32_t *dominators = node_array(count, sizeof(uint32_t)), *buckets = node_array(count, sizeof(uint32_t));
    Vertex *vertices = search.vertices;
    for (uint32_t at = search.count - 1; at > 0; at--) {
        for (uint32_t member = buckets[at], next; member; member = next) {
            const Vertex *evaluated = evaluate(vertices, member, at);
            next = dominators[member];
            dominators[member] = evaluated->label_semi < at ? evaluated->label : at;
        }
        Vertex *vertex = &vertices[at];
        for (uint32_t edge = firsts[at + 1]; edge-- > firsts[at];) {
            __builtin_prefetch(&vertices[sources[edge - MIN(edge, PREFETCH_DISTANCE)]]);
            uint32_t semi = evaluate(vertices, sources[edge], at)->label_semi;
            vertex->semi = MIN(vertex->semi, semi);
        }
        vertex->label = at;
        vertex->label_semi = vertex->semi;
        if (vertex->semi == vertex->ancestor || vertex->semi == 0) {
            dominators[at] = vertex->semi;
        } else {
            dominators[at] = buckets[vertex->semi];
            buckets[vertex->semi] = at;
        }
    }
    for (uint32_t at = 1; at < search.count; at++)
        if (dominators[at] != vertices[at].semi)
            dominators[at] = dominators[dominators[at]];

    free(buckets);
    free(sources);
    free(firsts);
    free(vertices);
    return (DominatorTree){search.count, search.nodes, dominators};
}
