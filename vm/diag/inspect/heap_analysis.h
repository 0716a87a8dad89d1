/* vm/diag/inspect/heap_analysis.h - a heap's graph in the tool's memory, and what is worked out from it. */
#pragma once

#include "vm/diag/inspect/dominators.h"
#include "vm/diag/inspect/heap_graph.h"

typedef struct {
    const char *name;
    uint64_t count, bytes;
    uint64_t retained_bytes; /* what would go if all its objects went, counting each object's share once */
} TypeTotal;

typedef struct {
    GraphRootKind kind;
    const char *name;
    uint64_t retained_bytes;
} RootTotal;

/* Node 0 has an edge to each root, and the others are the objects. A type's edges begin with one for each slot. */
typedef struct {
    GraphReader *reader; /* has the types, and the memory of the names and the vectors */
    Digraph graph;
    uint32_t *types, *granules; /* by node; the second is its size over 8 */
    uint32_t *total_of_type;    /* types of one name, as from several load contexts, share a total */
    VECTOR(TypeTotal) totals;
    VECTOR(RootTotal) roots;       /* likewise */
    VECTOR(uint32_t) root_of_edge; /* for node 0 */
} HeapAnalysis;

/* False if the graph is cut short or damaged. The analysis needs freeing either way. */
bool heap_analysis_read(HeapAnalysis *heap, int graph_file);
void heap_analysis_free(HeapAnalysis *heap);

/* Fills in each `retained_bytes`. */
void heap_analysis_retain(HeapAnalysis *heap);

/* ---- Paths ----
 *
 * Every object has a shortest path from a root. Objects whose paths pass through the same types and fields share a
 * Path, so the paths form a small tree, which shows where most of a type's objects hang. Where a path comes round to a
 * step that it has taken already, as in a list or a tree, it counts as that step, which is then said to repeat. */

enum { FROM_ROOT = 0 }; /* the parent of the first step; no path has this index */

typedef struct {
    uint32_t parent, type, depth;
    uint32_t slot; /* of the parent's type, or its slot count for a further reference; or the index of the root */
    bool repeats;
    uint64_t count, bytes;
    uint64_t bytes_below; /* with all that it leads to */
} Path;

typedef struct {
    Path *items; /* a parent comes before its children */
    uint32_t count, capacity;
} PathTree;

PathTree heap_analysis_paths(HeapAnalysis *heap);
