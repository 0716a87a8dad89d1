/* vm/diag/inspect/print_heap.c - a heap's report as text. The likely cause of a leak comes first. */
#include <stdlib.h>

#include "vm/base/arena.h"
#include "vm/diag/inspect/inspect.h"

enum { PRINTED_TYPES = 20, PRINTED_RETAINERS = 10, PRINTED_ROOTS = 5, PRINTED_PATHS = 5, STEPS_AT_EACH_END = 8 };

static const json_t *type_named(const json_t *heap, const char *name)
{
    const json_t *type;
    FOR_EACH_ITEM (type, heap, "types")
        if (string_equals(member_text(type, "name"), name))
            break;
    return type;
}

static void print_path(FILE *out, const json_t *type, const char *introduction)
{
    const json_t *path = json_array_get(json_object_get(type, "paths"), 0), *root = json_object_get(path, "root"),
                 *step;
    if (!path)
        return;
    report_line(out, "%s", "");
    report_line(out, "%s%s: %s in %lld of its %lld objects, kept by", introduction, member_text(type, "name"),
                size_text(member_number(path, "bytes"), false).text, member_number(path, "count"),
                member_number(type, "count"));
    report_line(out, "  %s%s%s", member_text(root, "kind"), *member_text(root, "name") ? " " : "",
                member_text(root, "name"));
    size_t count = json_array_size(json_object_get(path, "steps"));
    FOR_EACH_ITEM (step, path, "steps") {
        const char *field = member_text(step, "field");
        if (index_ < STEPS_AT_EACH_END || count - index_ <= STEPS_AT_EACH_END)
            report_line(out, "    %s%s%s-> %s (%lld%s)", *field && *field != '[' ? "." : "", field, *field ? " " : "",
                        member_text(step, "type"), member_number(step, "count"),
                        json_is_true(json_object_get(step, "repeats")) ? ", which lead to each other" : "");
        else if (index_ == STEPS_AT_EACH_END)
            report_line(out, "    (%zu more steps)", count - 2 * (size_t)STEPS_AT_EACH_END);
    }
}

static void print_type_heading(FILE *out, const char *title)
{
    report_line(out, "%s", "");
    report_line(out, "%12s %12s %12s  %s", "objects", "size", "retained", title);
}

/* A crash's summary has no retained sizes. */
static void print_type(FILE *out, const json_t *type)
{
    report_line(
        out, "%12lld %12s %12s  %s", member_number(type, "count"), size_text(member_number(type, "bytes"), false).text,
        json_object_get(type, "retained_bytes") ? size_text(member_number(type, "retained_bytes"), false).text : "-",
        member_text(type, "name"));
}

static int compare_retained(const void *left, const void *right)
{
    long long a = member_number(*(json_t *const *)left, "retained_bytes");
    long long b = member_number(*(json_t *const *)right, "retained_bytes");
    return (a < b) - (a > b);
}

static void print_retainers(FILE *out, const json_t *heap)
{
    SCOPED_ARENA(arena);
    VECTOR(const json_t *) types = {0};
    const json_t *type, *root;
    FOR_EACH_ITEM (type, heap, "types")
        if (member_number(type, "retained_bytes"))
            VECTOR_PUSH(&arena, types, type);
    if (!types.count)
        return;
    qsort(types.items, types.count, sizeof type, compare_retained);
    print_type_heading(out, "type, by retained size");
    for (uint32_t i = 0; i < MIN(types.count, PRINTED_RETAINERS); i++)
        print_type(out, types.items[i]);
    report_line(out, "%s", "");
    report_line(out, "%38s  root", "retained");
    FOR_EACH_ITEM (root, heap, "roots")
        if (index_ < PRINTED_ROOTS)
            report_line(out, "%38s  %s %s", size_text(member_number(root, "retained_bytes"), false).text,
                        member_text(root, "kind"), member_text(root, "name"));
}

static void print_changes(FILE *out, const json_t *heap, const json_t *since)
{
    const json_t *change = json_array_get(json_object_get(since, "types"), 0);
    report_line(out, "Since %s: %s in %+lld objects", member_text(since, "time"),
                size_text(member_number(since, "bytes"), true).text, member_number(since, "objects"));
    if (member_number(change, "bytes") > 0)
        print_path(out, type_named(heap, member_text(change, "name")), "Grew most: ");
    report_line(out, "%s", "");
    report_line(out, "%12s %12s %12s  %s", "objects", "size", "size now", "type, by growth");
    size_t count = json_array_size(json_object_get(since, "types"));
    FOR_EACH_ITEM (change, since, "types") {
        if (index_ < PRINTED_TYPES || count - index_ <= PRINTED_PATHS) /* the last have shrunk most */
            report_line(out, "%+12lld %12s %12s  %s", member_number(change, "count"),
                        size_text(member_number(change, "bytes"), true).text,
                        size_text(member_number(type_named(heap, member_text(change, "name")), "bytes"), false).text,
                        member_text(change, "name"));
    }
    FOR_EACH_ITEM (change, since, "types")
        if (index_ > 0 && index_ < PRINTED_PATHS && member_number(change, "bytes") > 0)
            print_path(out, type_named(heap, member_text(change, "name")), "");
}

void inspect_print_heap(FILE *out, const json_t *report)
{
    const json_t *heap = json_object_get(report, "heap"), *since = json_object_get(report, "since"), *type;
    report_line(out, "Heap of %s, process %lld, at %s: %s in %lld reachable objects", member_text(report, "program"),
                member_number(report, "process"), member_text(report, "time"),
                size_text(member_number(heap, "bytes"), false).text, member_number(heap, "objects"));
    if (since) {
        print_changes(out, heap, since);
        return;
    }
    print_path(out, json_array_get(json_object_get(heap, "types"), 0), "Largest: ");
    print_type_heading(out, "type, by size");
    FOR_EACH_ITEM (type, heap, "types")
        if (index_ < PRINTED_TYPES)
            print_type(out, type);
    print_retainers(out, heap);
    FOR_EACH_ITEM (type, heap, "types")
        if (index_ > 0 && index_ < PRINTED_PATHS)
            print_path(out, type, "");
}
