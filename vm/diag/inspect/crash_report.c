/* vm/diag/inspect/crash_report.c - the report that takes the place of `dotnet`'s dump and crash report. */
#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "gc/walk.h"
#include "vm/base/table.h"
#include "vm/base/variables.h"
#include "vm/diag/inspect/inspect.h"
#include "vm/diag/inspect/stacks.h"
#include "vm/diag/port/wire.h"
#include "vm/types/names.h"

/* ---- The heap's summary ---- */

typedef struct {
    const Type *type;
    uint64_t count, bytes;
} Tally;

typedef struct {
    Arena arena;
    Table by_type;
    VECTOR(Tally *) tallies;
} Census;

static bool is_tally_of(const void *tally, const void *type)
{
    return ((const Tally *)tally)->type == type;
}

static void count_object(void *context, Object *object)
{
    Census *census = context;
    uint32_t hash = hash_mix(0, object->type);
    Tally *tally = table_find(&census->by_type, hash, is_tally_of, object_type(object));
    if (!tally) {
        tally = ARENA_NEW(&census->arena, Tally);
        tally->type = object_type(object);
        table_add(&census->by_type, hash, tally);
        VECTOR_PUSH(&census->arena, census->tallies, tally);
    }
    tally->count++;
    tally->bytes += gc_size_of(object);
}

static int compare_bytes(const void *left, const void *right)
{
    uint64_t a = (*(Tally *const *)left)->bytes, b = (*(Tally *const *)right)->bytes;
    return (a < b) - (a > b);
}

static json_t *summarize_heap(void)
{
    Census census = {0};
    gc_walk_objects(count_object, &census);
    if (census.tallies.count)
        qsort(census.tallies.items, census.tallies.count, sizeof(Tally *), compare_bytes);
    json_t *types = json_array();
    uint64_t total_bytes = 0;
    for (uint32_t i = 0; i < census.tallies.count; i++) {
        const Tally *tally = census.tallies.items[i];
        SCOPED_TEXT(name);
        type_format_name(&name, tally->type, NAME_NAMESPACE);
        json_array_append_new(types, json_pack("{sosIsI}", "name", json_name(text_string(&name)), "count",
                                               (json_int_t)tally->count, "bytes", (json_int_t)tally->bytes));
        total_bytes += tally->bytes;
    }
    table_free(&census.by_type);
    arena_free(&census.arena);
    return json_pack("{sIsIso}", "objects", (json_int_t)gc_walk_count(), "bytes", (json_int_t)total_bytes, "types",
                     types);
}

/* ---- The files ---- */

static bool wants_dump(void)
{
    return runtime_variable_number("DbgEnableMiniDump", 0) && !runtime_variable_number("EnableCrashReportOnly", 0);
}

static bool wants_json(void)
{
    return runtime_variable_number("EnableCrashReport", 0) || runtime_variable_number("EnableCrashReportOnly", 0);
}

bool crash_report_is_wanted(void)
{
    return wants_dump() || wants_json();
}

/* The placeholders are those of `dotnet`, which has them from core(5). */
static void add_dump_path(Text *path)
{
    const char *pattern = runtime_variable("DbgMiniDumpName");
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    for (const char *next = pattern ? pattern : "/tmp/coredump.%p"; *next; next++) {
        switch (*next == '%' && next[1] ? *++next : '\0') {
        case 'p':
        case 'd': text_format(path, "%d", (int)getpid()); break;
        case 'e': text_add(path, program_invocation_short_name); break;
        case 'h': text_add(path, host); break;
        case 't': text_format(path, "%lld", (long long)time(NULL)); break;
        default: text_add_bytes(path, next, 1); break;
        }
    }
}

/* A file is replaced, and never written through, since the default folder is everybody's. */
static void write_file(const char *stem, const char *suffix, const json_t *report, bool is_final)
{
    SCOPED_TEXT(path);
    text_format(&path, "%s%s", stem, suffix);
    char *text = json_dumps(report, JSON_COMPACT);
    int failure = text ? os_replace_file(text_string(&path), text, strlen(text), 0600) : ENOMEM;
    free(text);
    if (is_final && failure)
        print_error("%s: %s; give DOTNET_DbgMiniDumpName a file that can be written", text_string(&path),
                    strerror(failure));
    else if (is_final)
        print_error("wrote a report of the crash; read it with clivm --inspect=stacks %s", text_string(&path));
}

static void write_files(const char *stem, const json_t *report, bool is_final)
{
    if (wants_dump())
        write_file(stem, "", report, is_final);
    if (wants_json())
        write_file(stem, ".crashreport.json", report, is_final);
}

/* The crash may have damaged the heap, so the stacks are saved before it is walked. */
void crash_report_write(const char *reason, int32_t os_thread_id)
{
    SCOPED_TEXT(stem);
    add_dump_path(&stem);
    json_t *report = inspect_new_report("crash");
    json_object_set_new(report, "crash", json_pack("{sosi}", "reason", json_name(reason), "os_id", os_thread_id));
    stacks_add_threads(report);
    write_files(text_string(&stem), report, false);
    if (gc_walk_begin()) {
        stacks_add_async(report);
        json_object_set_new(report, "heap", summarize_heap());
        gc_walk_end();
    }
    write_files(text_string(&stem), report, true);
    json_decref(report);
}
