/* vm/diag/inspect/dominators.h - the dominator tree of a graph, by Lengauer and Tarjan's algorithm.
 *
 * A node dominates another if every path from the root to that one passes through it. An object therefore retains just
 * what it dominates. The simpler algorithms take quadratic time on a long list whose items an array holds too. */
#pragma once

#include "vm/base/base.h"

/* Node 0 is the root. The edges of node n are `edges[first_edges[n]]` up to `edges[first_edges[n + 1]]`. An edge to 0
 * counts for nothing. */
typedef struct {
    uint32_t node_count; /* with the root */
    const uint32_t *first_edges, *edges;
} Digraph;

/* The reachable nodes, by their positions in a depth-first order, in which a dominator comes first. */
typedef struct {
    uint32_t count;
    uint32_t *nodes;
    uint32_t *dominators; /* the position of each one's immediate dominator; the root's is its own */
} DominatorTree;

DominatorTree dominators_find(Digraph graph); /* the caller frees both arrays */

/* As checked_calloc, for an array with an entry for each node, which may take gigabytes. */
void *node_array(size_t count, size_t item_bytes);
