/* vm/diag/profile.c - starts a profile, and reports it: as top rows, as folded stacks, or as a page. */
#include "vm/diag/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "vm/base/arena.h"
#include "vm/base/options.h"
#include "vm/base/table.h"
#include "vm/binder/host.h"
#include "vm/diag/timeline.h"

enum { PRINTED_ROWS = 15, PAGE_ROWS = 100 };

extern const char profile_page[];
__asm__(".pushsection .rodata.profile_page, \"a\"\n"
        "profile_page: .incbin \"vm/diag/profile.html\"\n"
        ".byte 0\n"
        ".popsection");

static bool wants_page(void)
{
    const char *suffix = options.report_path ? strrchr(options.report_path, '.') : NULL;
    return suffix && string_equals(suffix, ".html");
}

void profile_start(void)
{
    if (options.profile == PROFILE_NONE)
        return;
    if (wants_page())
        timeline_start();
    if (options.profile == PROFILE_CPU)
        cpu_profile_start();
    else
        alloc_profile_start();
}

/* ---- Tables ---- */

static const char *name_of(const CallTree *tree, uint32_t node)
{
    return tree->nodes[node].frame.subject;
}

static bool is_row_of(const void *row, const void *name)
{
    return ((const ProfileRow *)row)->name == name;
}

static ProfileRow *row_of(ProfileTable *table, Table *index, const char *name)
{
    uint32_t hash = hash_mix(0, (uintptr_t)name);
    ProfileRow *row = table_find(index, hash, is_row_of, name);
    if (!row) {
        row = &table->rows[table->row_count++];
        row->name = name;
        table_add(index, hash, row);
    }
    return row;
}

/* A method's total counts each sample once, however often the method is on its stack. The innermost frame of an
 * allocation is its type, and the method's own share is then that of the frame above. */
static ProfileTable tabulate_methods(Arena *arena, const Profile *profile)
{
    enum { SELF, TOTAL, LAST_SAMPLE };
    const CallTree *tree = &profile->tree;
    ProfileTable table = {.subject = "method",
                          .column_count = 2,
                          .columns = {{"self", profile->measure}, {"total", profile->measure}},
                          .rows = ARENA_ARRAY(arena, ProfileRow, tree->count)};
    Table index = {0};
    for (uint32_t leaf = 1; leaf < tree->count; leaf++) {
        uint64_t weight = tree->nodes[leaf].self;
        uint32_t innermost = profile->types.rows ? tree->nodes[leaf].parent : leaf;
        for (uint32_t node = innermost; weight && node; node = tree->nodes[node].parent) {
            uint64_t *values = row_of(&table, &index, name_of(tree, node))->values;
            values[SELF] += node == innermost ? weight : 0;
            values[TOTAL] += values[LAST_SAMPLE] != leaf ? weight : 0;
            values[LAST_SAMPLE] = leaf;
        }
    }
    table_free(&index);
    return table;
}

static int compare_rows(const void *left, const void *right)
{
    const ProfileRow *a = left, *b = right;
    for (uint32_t i = 0; i < 2; i++)
        if (a->values[i] != b->values[i])
            return a->values[i] > b->values[i] ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void print_value(Measure measure, uint64_t value)
{
    if (measure == MEASURE_COUNT)
        fprintf(stderr, "%14" PRIu64, value);
    else if (measure == MEASURE_BYTES && value < 1 << 20)
        fprintf(stderr, "%10.2f KiB", (double)value / (1 << 10));
    else if (measure == MEASURE_BYTES)
        fprintf(stderr, "%10.2f MiB", (double)value / (1 << 20));
    else
        fprintf(stderr, "%11.1f ms", (double)value / 1e6);
}

/* The share is that of the first column. */
static void print_table(const ProfileTable *table)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < table->row_count; i++)
        sum += table->rows[i].values[0];
    fprintf(stderr, "%7s", "share");
    for (uint32_t column = 0; column < table->column_count; column++)
        fprintf(stderr, "%14s", table->columns[column].title);
    fprintf(stderr, "  %s\n", table->subject);
    for (const ProfileRow *row = table->rows; row < table->rows + MIN(table->row_count, PRINTED_ROWS); row++) {
        if (row->values[0] == 0)
            break;
        fprintf(stderr, "%6.1f%%", 100.0 * (double)row->values[0] / (double)sum);
        for (uint32_t column = 0; column < table->column_count; column++)
            print_value(table->columns[column].measure, row->values[column]);
        fprintf(stderr, "  %s\n", row->name);
    }
}

/* ---- Folded stacks: a line for each, of frames from the outermost, and a weight in microseconds or bytes ---- */

static void write_path(const CallTree *tree, uint32_t node)
{
    if (tree->nodes[node].parent) {
        write_path(tree, tree->nodes[node].parent);
        fputc(';', options.report);
    }
    fputs(name_of(tree, node), options.report);
}

static void write_folded(const Profile *profile)
{
    for (uint32_t node = 1; node < profile->tree.count; node++) {
        uint64_t weight = profile->tree.nodes[node].self;
        if (weight) {
            write_path(&profile->tree, node);
            fprintf(options.report, " %" PRIu64 "\n", profile->measure == MEASURE_NANOSECONDS ? weight / 1000 : weight);
        }
    }
}

/* ---- The page ---- */

static const char *const measure_names[] = {"nanoseconds", "bytes", "count"};

/* Metadata need not be valid UTF-8, and JSON must. */
static json_t *name_as_json(const char *name)
{
    json_t *string = json_string(name);
    return string ? string : json_string("[malformed name]");
}

static json_t *table_as_json(const ProfileTable *table)
{
    json_t *columns = json_array(), *rows = json_array();
    for (uint32_t i = 0; i < table->column_count; i++)
        json_array_append_new(columns, json_pack("{ssss}", "title", table->columns[i].title, "measure",
                                                 measure_names[table->columns[i].measure]));
    for (const ProfileRow *row = table->rows; row < table->rows + MIN(table->row_count, PAGE_ROWS); row++)
        json_array_append_new(rows, json_pack("{sos[III]}", "name", name_as_json(row->name), "values",
                                              (json_int_t)row->values[0], (json_int_t)row->values[1],
                                              (json_int_t)row->values[2]));
    return json_pack("{sssoso}", "subject", table->subject, "columns", columns, "rows", rows);
}

/* The data lies in a script element, which no name can close, since no `<` is left in it. */
static void write_page(const Profile *profile, const ProfileTable *tables, uint32_t table_count, json_t *timeline)
{
    static const char marker[] = "PROFILE_DATA";
    json_t *nodes = json_array(), *table_list = json_array();
    for (const CallNode *node = profile->tree.nodes + 1; node < profile->tree.nodes + profile->tree.count; node++)
        json_array_append_new(nodes, json_pack("[IoI]", (json_int_t)node->parent, name_as_json(node->frame.subject),
                                               (json_int_t)node->self));
    for (uint32_t i = 0; i < table_count; i++)
        json_array_append_new(table_list, table_as_json(&tables[i]));
    json_t *data = json_pack(
        "{sssosssososo}", "title", profile->title, "program",
        name_as_json(host_entry_module() ? host_entry_module()->name : program_invocation_short_name), "measure",
        measure_names[profile->measure], "nodes", nodes, "tables", table_list, "timeline", timeline);
    char *text = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(6));
    const char *place = strstr(profile_page, marker);
    fwrite(profile_page, 1, (size_t)(place - profile_page), options.report);
    for (const char *next = text; next && *next; next++) {
        if (*next == '<')
            fputs("\\u003c", options.report);
        else
            fputc(*next, options.report);
    }
    fputs(place + strlen(marker), options.report);
    free(text);
    json_decref(data);
}

void profile_report(void)
{
    if (options.profile == PROFILE_NONE)
        return;
    json_t *timeline = wants_page() ? timeline_stop() : NULL;
    Profile profile = options.profile == PROFILE_CPU ? cpu_profile_stop() : alloc_profile_stop();
    Arena arena = {0};
    ProfileTable tables[2];
    uint32_t table_count = 0;
    if (profile.types.rows)
        tables[table_count++] = profile.types;
    tables[table_count++] = tabulate_methods(&arena, &profile);

    fprintf(stderr, "%s\n", profile.title);
    for (ProfileTable *table = tables; table < tables + table_count; table++) {
        qsort(table->rows, table->row_count, sizeof(ProfileRow), compare_rows);
        print_table(table);
    }
    if (timeline)
        write_page(&profile, tables, table_count, timeline);
    else if (options.report_path)
        write_folded(&profile);
    if (fflush(options.report) != 0 || ferror(options.report))
        print_error("%s: the profile could not be written; make room on its file system",
                    options.report_path ? options.report_path : "standard error");
    arena_free(&arena);
}
