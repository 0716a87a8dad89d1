/* vm/diag/profile_print.c - shows a profile: its top rows, the heavy part of its tree, or a page. */
#include <stdlib.h>

#include "vm/diag/profile.h"

enum { PRINTED_ROWS = 15, LEAST_PERCENT = 2, MAX_INDENT = 60 };

EMBED_TEXT(profile_page, "vm/diag/profile.html");

void profile_write_page(FILE *out, const json_t *profile)
{
    report_write_page(out, profile_page, profile);
}

static double item_number(const json_t *array, size_t index)
{
    return json_number_value(json_array_get(array, index));
}

static void add_value(Text *line, const char *measure, double value)
{
    if (string_equals(measure, "count"))
        text_format(line, "%14.0f", value);
    else if (string_equals(measure, "bytes") && value < 1 << 20)
        text_format(line, "%10.2f KiB", value / (1 << 10));
    else if (string_equals(measure, "bytes"))
        text_format(line, "%10.2f MiB", value / (1 << 20));
    else
        text_format(line, "%11.1f ms", value / 1e6);
}

/* The share is that of the first column. */
static void print_table(FILE *out, const json_t *table)
{
    const json_t *column, *row;
    Text line = {0};
    FOR_EACH_ITEM (column, table, "columns")
        text_format(&line, "%14s", member_text(column, "title"));
    report_line(out, "%7s%s  %s", "share", text_string(&line), member_text(table, "subject"));
    FOR_EACH_ITEM (row, table, "rows") {
        const json_t *values = json_object_get(row, "values");
        if (index_ == PRINTED_ROWS || item_number(values, 0) == 0)
            break;
        text_free(&line);
        FOR_EACH_ITEM (column, table, "columns")
            add_value(&line, member_text(column, "measure"), item_number(values, index_));
        report_line(out, "%6.1f%%%s  %s", 100 * item_number(values, 0) / (double)member_number(table, "sum"),
                    text_string(&line), member_text(row, "name"));
    }
    text_free(&line);
}

void profile_print_tables(FILE *out, const json_t *profile)
{
    const json_t *table;
    report_line(out, "%s", member_text(profile, "title"));
    FOR_EACH_ITEM (table, profile, "tables")
        print_table(out, table);
}

/* ---- The tree. An item of "nodes" is [parent, name, own weight], and they are numbered from 1. ---- */

typedef struct {
    uint32_t parent, first_child, next_sibling, depth;
    double total;
} Branch;

static void add_by_weight(Branch *branches, uint32_t child)
{
    uint32_t *link = &branches[branches[child].parent].first_child;
    while (*link && branches[*link].total > branches[child].total)
        link = &branches[*link].next_sibling;
    branches[child].next_sibling = *link;
    *link = child;
}

void profile_print_tree(FILE *out, const json_t *profile)
{
    const json_t *nodes = json_object_get(profile, "nodes");
    uint32_t count = (uint32_t)json_array_size(nodes);
    Branch *branches = checked_calloc(count + 1, sizeof *branches);
    for (uint32_t i = count; i > 0; i--) {
        const json_t *node = json_array_get(nodes, i - 1);
        double parent = item_number(node, 0);
        branches[i].parent = parent > 0 && parent < i ? (uint32_t)parent : 0;
        branches[i].total += item_number(node, 2);
        branches[branches[i].parent].total += branches[i].total;
    }
    for (uint32_t i = 1; i <= count; i++) {
        branches[i].depth = branches[branches[i].parent].depth + 1;
        if (branches[i].total > 0 && 100 * branches[i].total >= LEAST_PERCENT * branches[0].total)
            add_by_weight(branches, i);
    }
    report_line(out, "Calls that take %d%% or more", LEAST_PERCENT);
    for (uint32_t i = branches[0].first_child; i;) {
        const char *name = json_string_value(json_array_get(json_array_get(nodes, i - 1), 1));
        report_line(out, "%6.1f%% %*s%s", 100 * branches[i].total / branches[0].total,
                    (int)MIN(branches[i].depth, MAX_INDENT), "", name ? name : "");
        uint32_t next = branches[i].first_child;
        for (; !next && i; i = branches[i].parent)
            next = branches[i].next_sibling;
        i = next;
    }
    free(branches);
}
