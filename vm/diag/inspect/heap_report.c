/* vm/diag/inspect/heap_report.c - turns the analysis of a heap into the member "heap", and compares two of those. */
#include <stdlib.h>

#include "vm/diag/inspect/heap_analysis.h"
#include "vm/diag/inspect/inspect.h"

enum { TYPES_WITH_PATHS = 500, PATHS_PER_TYPE = 3, HOLDERS_PER_TYPE = 10, LISTED_ROOTS = 100 };

/* ---- Sorting arrays of JSON objects, largest first ---- */

static int compare_members(const void *left, const void *right, void *member)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    long long x = member_number(a, member), y = member_number(b, member);
    return x != y ? (x < y) - (x > y) : strcmp(member_text(a, "name"), member_text(b, "name"));
}

/* Takes over `array`. */
static json_t *largest_by(json_t *array, const char *member, size_t limit)
{
    SCOPED_ARENA(arena);
    size_t count = json_array_size(array);
    json_t **items = ARENA_ARRAY(&arena, json_t *, count + 1), *sorted = json_array();
    for (size_t i = 0; i < count; i++)
        items[i] = json_array_get(array, i);
    qsort_r(items, count, sizeof *items, compare_members, (void *)member);
    for (size_t i = 0; i < MIN(count, limit); i++)
        json_array_append(sorted, items[i]);
    json_decref(array);
    return sorted;
}

/* A saved report may hold any numbers, so sums wrap. */
static void add_to_member(json_t *object, const char *name, uint64_t amount)
{
    amount += (uint64_t)member_number(object, name);
    json_object_set_new(object, name, json_integer((json_int_t)amount));
}

/* ---- Paths and holders ---- */

static json_t *root_as_json(const RootTotal *root)
{
#define AS_TEXT(name, text) text,
    static const char *const kinds[] = {ROOT_KINDS(AS_TEXT)};
#undef AS_TEXT
    return json_pack("{ssso}", "kind", kinds[root->kind], "name", json_name(root->name));
}

static const GraphType *type_at(const HeapAnalysis *heap, const Path *path)
{
    return &heap->reader->types.items[path->type];
}

static const char *field_of(const HeapAnalysis *heap, const PathTree *tree, const Path *path)
{
    if (path->parent == FROM_ROOT)
        return "";
    const GraphType *holder = type_at(heap, &tree->items[path->parent]);
    if (path->slot < holder->slot_count)
        return holder->slot_names[path->slot];
    return holder->size_bytes ? "[dependent handle]" : "[element]";
}

static json_t *path_as_json(const HeapAnalysis *heap, const PathTree *tree, const Path *end)
{
    json_t *steps = json_array();
    const Path *path = end;
    for (;; path = &tree->items[path->parent]) {
        json_array_insert_new(steps, 0,
                              json_pack("{sososIsb}", "field", json_name(field_of(heap, tree, path)), "type",
                                        json_name(type_at(heap, path)->name), "count", (json_int_t)path->count,
                                        "repeats", path->repeats));
        if (path->parent == FROM_ROOT)
            break;
    }
    return json_pack("{sIsIsoso}", "count", (json_int_t)end->count, "bytes", (json_int_t)end->bytes, "root",
                     root_as_json(&heap->roots.items[path->slot]), "steps", steps);
}

/* The last steps of a type's paths, added up by where they come from. */
static json_t *holders_as_json(const HeapAnalysis *heap, const PathTree *tree, const Path *const *paths, size_t count)
{
    json_t *by_key = json_object(), *holders = json_array();
    for (size_t i = 0; i < count; i++) {
        const Path *path = paths[i], *parent = &tree->items[path->parent];
        bool is_root = path->parent == FROM_ROOT;
        char key[32];
        snprintf(key, sizeof key, "%u %u", is_root ? UINT32_MAX : heap->total_of_type[parent->type], path->slot);
        json_t *holder = json_object_get(by_key, key);
        if (!holder) {
            holder = is_root ? json_pack("{so}", "root", root_as_json(&heap->roots.items[path->slot]))
                             : json_pack("{soso}", "type", json_name(type_at(heap, parent)->name), "field",
                                         json_name(field_of(heap, tree, path)));
            json_object_set(by_key, key, holder);
            json_array_append_new(holders, holder);
        }
        add_to_member(holder, "count", path->count);
        add_to_member(holder, "bytes", path->bytes_below);
    }
    json_decref(by_key);
    return largest_by(holders, "bytes", HOLDERS_PER_TYPE);
}

/* ---- The heap ---- */

static const TypeTotal *total_at(const HeapAnalysis *heap, const Path *path)
{
    return &heap->totals.items[heap->total_of_type[path->type]];
}

/* By their types, the largest first, and then by their own bytes. */
static int compare_paths(const void *left, const void *right, void *heap)
{
    const Path *a = *(const Path *const *)left, *b = *(const Path *const *)right;
    const TypeTotal *x = total_at(heap, a), *y = total_at(heap, b);
    if (x != y)
        return x->bytes != y->bytes ? (x->bytes < y->bytes) - (x->bytes > y->bytes) : strcmp(x->name, y->name);
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : (a > b) - (a < b);
}

static json_t *types_as_json(HeapAnalysis *heap, const PathTree *tree)
{
    size_t count = tree->count - 1;
    const Path **paths = ARENA_ARRAY(&heap->reader->arena, const Path *, tree->count);
    for (size_t i = 0; i < count; i++)
        paths[i] = &tree->items[i + 1];
    qsort_r(paths, count, sizeof *paths, compare_paths, heap);
    json_t *types = json_array();
    for (size_t first = 0, end = 0; first < count; first = end) {
        const TypeTotal *total = total_at(heap, paths[first]);
        while (end < count && total_at(heap, paths[end]) == total)
            end++;
        json_t *listed = json_array();
        for (size_t i = first; json_array_size(types) < TYPES_WITH_PATHS && i < MIN(end, first + PATHS_PER_TYPE); i++)
            json_array_append_new(listed, path_as_json(heap, tree, paths[i]));
        json_array_append_new(types, json_pack("{sosIsIsIsoso}", "name", json_name(total->name), "count",
                                               (json_int_t)total->count, "bytes", (json_int_t)total->bytes,
                                               "retained_bytes", (json_int_t)total->retained_bytes, "paths", listed,
                                               "holders", holders_as_json(heap, tree, paths + first, end - first)));
    }
    return types;
}

static json_t *roots_as_json(const HeapAnalysis *heap)
{
    json_t *roots = json_array();
    for (uint32_t i = 0; i < heap->roots.count; i++) {
        json_t *root = root_as_json(&heap->roots.items[i]);
        add_to_member(root, "retained_bytes", heap->roots.items[i].retained_bytes);
        json_array_append_new(roots, root);
    }
    return largest_by(roots, "retained_bytes", LISTED_ROOTS);
}

bool heap_report_add(json_t *report, int graph_file)
{
    HeapAnalysis heap;
    bool is_whole = heap_analysis_read(&heap, graph_file);
    if (is_whole) {
        heap_analysis_retain(&heap);
        PathTree tree = heap_analysis_paths(&heap);
        json_object_set_new(report, "heap",
                            json_pack("{sIsIsoso}", "objects", (json_int_t)heap.reader->object_count, "bytes",
                                      (json_int_t)tree.items[FROM_ROOT].bytes_below, "types",
                                      types_as_json(&heap, &tree), "roots", roots_as_json(&heap)));
    }
    heap_analysis_free(&heap);
    return is_whole;
}

/* ---- Comparing ---- */

static void add_change(json_t *change, const json_t *from, const char *name, bool is_earlier)
{
    uint64_t amount = (uint64_t)member_number(from, name);
    add_to_member(change, name, is_earlier ? -amount : amount);
}

static void add_changes(json_t *by_name, json_t *changes, const json_t *heap, bool is_earlier)
{
    const json_t *type;
    FOR_EACH_ITEM (type, heap, "types") {
        const char *name = member_text(type, "name");
        json_t *change = json_object_get(by_name, name);
        if (!change) {
            change = json_pack("{ss}", "name", name);
            json_object_set(by_name, name, change);
            json_array_append_new(changes, change);
        }
        add_change(change, type, "count", is_earlier);
        add_change(change, type, "bytes", is_earlier);
    }
}

void heap_report_compare(json_t *report, const json_t *earlier)
{
    const json_t *before = json_object_get(earlier, "heap"), *after = json_object_get(report, "heap");
    json_t *by_name = json_object(), *all = json_array(), *changes = json_array(), *change;
    add_changes(by_name, all, after, false);
    add_changes(by_name, all, before, true);
    for (size_t i = 0; (change = json_array_get(all, i)); i++)
        if (member_number(change, "count") || member_number(change, "bytes"))
            json_array_append(changes, change);
    json_t *since =
        json_pack("{ssso}", "time", member_text(earlier, "time"), "types", largest_by(changes, "bytes", SIZE_MAX));
    add_change(since, after, "objects", false);
    add_change(since, before, "objects", true);
    add_change(since, after, "bytes", false);
    add_change(since, before, "bytes", true);
    json_object_set_new(report, "since", since);
    json_decref(all);
    json_decref(by_name);
}
