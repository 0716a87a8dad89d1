/* vm/diag/profile.c - starts a profile, and turns it into JSON or folded stacks. */
#include "vm/diag/profile.h"

#include <inttypes.h>
#include <stdlib.h>

#include "vm/base/arena.h"
#include "vm/base/options.h"
#include "vm/base/table.h"
#include "vm/diag/port/process.h"
#include "vm/diag/timeline.h"
#include "vm/runtime/world.h"
#include "vm/tier/reclaim.h"

enum { TABLE_ROWS = 100 };

static bool wants_page(void)
{
    return report_form_of(options.report_path) == FORM_PAGE;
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

/* ---- JSON ---- */

static const char *const measure_names[] = {"nanoseconds", "bytes", "count"};

static json_t *table_as_json(const ProfileTable *table)
{
    qsort(table->rows, table->row_count, sizeof(ProfileRow), compare_rows);
    json_t *columns = json_array(), *rows = json_array();
    for (uint32_t i = 0; i < table->column_count; i++)
        json_array_append_new(columns, json_pack("{ssss}", "title", table->columns[i].title, "measure",
                                                 measure_names[table->columns[i].measure]));
    for (const ProfileRow *row = table->rows; row < table->rows + MIN(table->row_count, TABLE_ROWS); row++)
        json_array_append_new(rows, json_pack("{sos[III]}", "name", json_name(row->name), "values",
                                              (json_int_t)row->values[0], (json_int_t)row->values[1],
                                              (json_int_t)row->values[2]));
    json_int_t sum = 0; /* of the first column, over the rows that are left out too */
    for (uint32_t i = 0; i < table->row_count; i++)
        sum += (json_int_t)table->rows[i].values[0];
    return json_pack("{sssososI}", "subject", table->subject, "columns", columns, "rows", rows, "sum", sum);
}

static json_t *profile_as_json(const Profile *profile, json_t *timeline)
{
    SCOPED_ARENA(arena);
    json_t *nodes = json_array(), *tables = json_array();
    for (const CallNode *node = profile->tree.nodes + 1; node < profile->tree.nodes + profile->tree.count; node++)
        json_array_append_new(nodes, json_pack("[IoI]", (json_int_t)node->parent, json_name(node->frame.subject),
                                               (json_int_t)node->self));
    if (profile->types.rows)
        json_array_append_new(tables, table_as_json(&profile->types));
    ProfileTable methods = tabulate_methods(&arena, profile);
    json_array_append_new(tables, table_as_json(&methods));
    return json_pack("{sssosssososo*}", "title", profile->title, "program", json_name(process_program_name()),
                     "measure", measure_names[profile->measure], "nodes", nodes, "tables", tables, "timeline",
                     timeline);
}

/* ---- At the end, or for an interval ---- */

void profile_report(void)
{
    static atomic_bool has_reported;
    if (options.profile == PROFILE_NONE || atomic_exchange(&has_reported, true))
        return;
    json_t *timeline = wants_page() ? timeline_stop() : NULL;
    Profile profile = options.profile == PROFILE_CPU ? cpu_profile_stop() : alloc_profile_stop();
    json_t *data = profile_as_json(&profile, timeline);
    profile_print_tables(stderr, data);
    if (timeline)
        profile_write_page(options.report, data);
    else if (options.report_path)
        write_folded(&profile);
    if (fflush(options.report) != 0 || ferror(options.report))
        print_error("%s: the profile could not be written; make room on its file system",
                    options.report_path ? options.report_path : "standard error");
    json_decref(data);
}

static atomic_bool is_in_interval;

/* With the world stopped, no code is being pitched or unloaded. */
bool profile_begin_interval(void)
{
    if (!cpu_profile_can_start() || atomic_exchange(&is_in_interval, true))
        return false;
    timeline_start();
    world_stop();
    reclaim_postpone();
    cpu_profile_start();
    world_start();
    return true;
}

json_t *profile_end_interval(void)
{
    json_t *timeline = timeline_stop();
    Profile profile = cpu_profile_stop();
    reclaim_resume();
    json_t *data = profile_as_json(&profile, timeline);
    call_tree_free(&profile.tree);
    is_in_interval = false;
    return data;
}
