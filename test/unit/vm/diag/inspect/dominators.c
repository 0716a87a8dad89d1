/* The dominator tree, against the definition; and the reader of a heap's graph, on damaged streams. */
#include "vm/diag/inspect/dominators.h"

#include <unistd.h>

#include "test/unit/harness.h"
#include "vm/base/os.h"
#include "vm/diag/inspect/heap_graph.h"
#include "vm/diag/inspect/inspect.h"

enum { MAX_NODES = 40, MAX_DEGREE = 4, NO_NODE = MAX_NODES };

static uint64_t reachable_without(Digraph graph, uint32_t removed)
{
    uint64_t reached = 1;
    for (uint64_t before = 0; before != reached;) {
        before = reached;
        for (uint32_t node = 0; node < graph.node_count; node++)
            for (uint32_t edge = graph.first_edges[node]; reached >> node & 1 && edge < graph.first_edges[node + 1];
                 edge++)
                reached |= (uint64_t)(graph.edges[edge] != removed) << graph.edges[edge];
    }
    return reached;
}

START_TEST(a_node_dominates_what_is_unreachable_without_it)
{
    random_seed(1);
    for (uint32_t round = 0; round < 5000; round++) {
        uint32_t first_edges[MAX_NODES + 1] = {0}, edges[MAX_NODES * MAX_DEGREE];
        Digraph graph = {1 + random_below(MAX_NODES), first_edges, edges};
        for (uint32_t node = 0, reach = 1 + random_below(graph.node_count); node < graph.node_count; node++) {
            first_edges[node + 1] = first_edges[node] + random_below(MAX_DEGREE) + (node == 0);
            for (uint32_t edge = first_edges[node]; edge < first_edges[node + 1]; edge++)
                edges[edge] =
                    (random_below(4) ? node + 1 + random_below(reach) : random_below(MAX_NODES)) % graph.node_count;
        }
        DominatorTree tree = dominators_find(graph);
        uint64_t all = reachable_without(graph, NO_NODE), dominated[MAX_NODES] = {0};
        EXPECT(tree.count == (uint32_t)__builtin_popcountll(all), "round %u", round);
        for (uint32_t at = tree.count - 1; at > 0; at--) {
            dominated[at] |= (uint64_t)1 << tree.nodes[at];
            EXPECT(dominated[at] == (all & ~reachable_without(graph, tree.nodes[at])), "round %u", round);
            dominated[tree.dominators[at]] |= dominated[at];
        }
        free(tree.nodes);
        free(tree.dominators);
    }
}
END_TEST

/* It would take hours in quadratic time, and overflow the stack by recursion. */
START_TEST(a_long_list_may_share_its_items_with_an_array)
{
    enum { LENGTH = 500000, ARRAY = 2 * LENGTH + 1, NODES = ARRAY + 1 };
    uint32_t *first_edges = checked_calloc(NODES + 1, sizeof(uint32_t)),
             *edges = checked_calloc(4 * LENGTH, sizeof(uint32_t));
    uint32_t count = 0;
    edges[count++] = 1;
    edges[count++] = ARRAY;
    for (uint32_t node = 1; node < NODES; node++) {
        first_edges[node] = count;
        if (node <= LENGTH) {
            edges[count++] = node < LENGTH ? node + 1 : 1;
            edges[count++] = node + LENGTH;
        }
        for (uint32_t item = 1; node == ARRAY && item <= LENGTH; item++)
            edges[count++] = item + LENGTH;
    }
    first_edges[NODES] = count;
    DominatorTree tree = dominators_find((Digraph){NODES, first_edges, edges});
    for (uint32_t at = 1; at < tree.count; at++) {
        uint32_t node = tree.nodes[at];
        EXPECT(tree.nodes[tree.dominators[at]] == (node <= LENGTH ? node - 1 : 0), "node %u", node);
    }
    free(tree.nodes);
    free(tree.dominators);
    free(edges);
    free(first_edges);
}
END_TEST

/* A static holds the first of two objects of 16 bytes, whose field `n` holds the second. */
static const uint8_t two_objects[] = {2,   0, 1, 'T', 9, 9, 9, ELEMENT_TYPE_CLASS, 2, 1,   1,
                                      'n', 3, 0, 0,   0, 0, 1, GRAPH_ROOT_STATIC,  1, 's', 0};

static json_t *analyze(const uint8_t *stream, size_t size_bytes)
{
    int file = os_open_scratch_file("graph");
    EXPECT(os_write_all(file, stream, size_bytes) == 0 && lseek(file, 0, SEEK_SET) == 0, "no scratch file");
    json_t *report = json_object();
    bool is_whole = heap_report_add(report, file);
    EXPECT(is_whole == (json_object_get(report, "heap") != NULL), "half a report");
    close(file);
    return report;
}

START_TEST(a_graph_that_is_cut_short_or_damaged_is_refused_or_read)
{
    for (size_t length = 0; length <= sizeof two_objects; length++) {
        json_t *report = analyze(two_objects, length);
        ck_assert_int_eq(member_number(json_object_get(report, "heap"), "bytes"),
                         length == sizeof two_objects ? 32 : 0);
        json_decref(report);
    }
    random_seed(2);
    for (uint32_t round = 0; round < 3000; round++) {
        uint8_t damaged[sizeof two_objects];
        memcpy(damaged, two_objects, sizeof damaged);
        for (uint32_t changes = 1 + random_below(3); changes > 0; changes--)
            RANDOM_OF(damaged) = (uint8_t)random_below(random_below(8) ? 5 : 256);
        json_decref(analyze(damaged, sizeof damaged));
    }
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("dominators");
    tcase_add_test(tests, a_node_dominates_what_is_unreachable_without_it);
    tcase_add_test(tests, a_long_list_may_share_its_items_with_an_array);
    tcase_add_test(tests, a_graph_that_is_cut_short_or_damaged_is_refused_or_read);
    return run_case("vm/diag/inspect/dominators", tests);
}
