/* vm/diag/inspect/print_stacks.c - a report of stacks as text, and any report as a page.
 *
 * What explains a crash or a hang comes first: the crash, the deadlocks, and the program's own async methods. */
#include "vm/diag/inspect/inspect.h"
#include "vm/diag/port/wire.h"

enum { LEADING_CHAINS = 3, LEADING_FRAMES = 6 };

EMBED_TEXT(inspect_page, "vm/diag/inspect/inspect.html");

void inspect_write_page(FILE *out, const json_t *report)
{
    report_write_page(out, inspect_page, report);
}

static bool is_set(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

static size_t count_of(const json_t *object, const char *name)
{
    return json_array_size(json_object_get(object, name));
}

/* ---- Frames ---- */

static void print_frame(FILE *out, const json_t *frame)
{
    SCOPED_TEXT(rest);
    if (member_number(frame, "line"))
        text_format(&rest, " in %s:line %lld", member_text(frame, "file"), member_number(frame, "line"));
    if (member_number(frame, "repeats"))
        text_format(&rest, " (%lld times)", member_number(frame, "repeats"));
    report_line(out, "     at %s%s", member_text(frame, "method"), text_string(&rest));
}

static void print_frames(FILE *out, const json_t *owner, size_t limit)
{
    const json_t *frame;
    FOR_EACH_ITEM (frame, owner, "frames")
        if (index_ < limit)
            print_frame(out, frame);
    size_t left_out = count_of(owner, "frames") - MIN(count_of(owner, "frames"), limit);
    left_out += (size_t)member_number(owner, "frames_left_out");
    if (left_out)
        report_line(out, "     (and %zu more)", left_out);
}

/* The innermost that is not the framework's, or NULL. */
static const json_t *program_frame(const json_t *owner)
{
    const json_t *frame;
    FOR_EACH_ITEM (frame, owner, "frames")
        if (!is_set(frame, "library"))
            break;
    return frame;
}

/* ---- Threads ---- */

static const json_t *find_thread(const json_t *report, const char *member, long long id)
{
    const json_t *thread;
    FOR_EACH_ITEM (thread, report, "threads")
        if (member_number(thread, member) == id)
            break;
    return thread;
}

static void add_thread_name(Text *text, const json_t *thread, long long id)
{
    text_format(text, "%lld", id);
    if (*member_text(thread, "name"))
        text_format(text, " \"%s\"", member_text(thread, "name"));
}

static void add_wait(Text *text, const json_t *report, const json_t *wait)
{
    /* clang-format off */
    static const struct {
        const char *kind, *phrase, *before_subject, *before_owner;
    } phrases[] = {
        {"lock",               "waits for a lock",                 " on ",    ", held by thread "},
        {"mutex",              "waits for a mutex",                ": ",      ", held by thread "},
        {"pulse",              "waits for a pulse",                " on ",    ""},
        {"join",               "waits for the end",                "",        " of thread "},
        {"static constructor", "waits for the static constructor", " of ",    ", run by thread "},
        {"task",               "waits for a task",                 ": ",      ""},
        {"sleep",              "sleeps",                           "",        ""},
        {"work",               "waits for work",                   "",        ""},
        {"",                   "waits",                            " for ",   ", held by thread "},
    };
    /* clang-format on */
    size_t row = 0;
    while (*phrases[row].kind && !string_equals(phrases[row].kind, member_text(wait, "kind")))
        row++;
    const char *subject = member_text(wait, "subject");
    subject = *subject || *phrases[row].kind ? subject : member_text(wait, "kind");
    text_format(text, "%s%s%s", phrases[row].phrase, *subject ? phrases[row].before_subject : "", subject);
    long long owner = member_number(wait, "owner");
    if (owner) {
        text_add(text, phrases[row].before_owner);
        add_thread_name(text, find_thread(report, "id", owner), owner);
    }
}

static void print_thread_line(FILE *out, const json_t *report, const json_t *thread, const char *indent)
{
    SCOPED_TEXT(line);
    add_thread_name(&line, thread, member_number(thread, "id"));
    text_add(&line, " ");
    if (json_object_get(thread, "wait"))
        add_wait(&line, report, json_object_get(thread, "wait"));
    else
        text_format(&line, "is %s", member_text(thread, "state"));
    report_line(out, "%sThread %s", indent, text_string(&line));
}

/* Neighbours with the same stack share its listing. */
static void print_threads(FILE *out, const json_t *report)
{
    const json_t *thread;
    bool follows_twin = false;
    FOR_EACH_ITEM (thread, report, "threads") {
        const json_t *next = json_array_get(json_object_get(report, "threads"), index_ + 1);
        if (!follows_twin)
            report_line(out, "%s", "");
        print_thread_line(out, report, thread, "");
        follows_twin = json_equal(json_object_get(thread, "frames"), json_object_get(next, "frames"));
        if (!follows_twin)
            print_frames(out, thread, SIZE_MAX);
    }
}

static void print_crash(FILE *out, const json_t *report, const json_t *crash)
{
    report_line(out, "%s", "");
    for (const char *line = member_text(crash, "reason"); *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        report_line(out, "%.*s", (int)length, line);
        line += length;
    }
    const json_t *thread = find_thread(report, "os_id", member_number(crash, "os_id"));
    if (thread) {
        SCOPED_TEXT(name);
        add_thread_name(&name, thread, member_number(thread, "id"));
        report_line(out, "Thread %s crashed", text_string(&name));
        print_frames(out, thread, LEADING_FRAMES);
    }
}

static void print_deadlock(FILE *out, const json_t *report, const json_t *deadlock)
{
    const json_t *id;
    size_t count = count_of(deadlock, "threads");
    report_line(out, "%s", "");
    report_line(out, "Deadlock: %zu %s%s", count,
                count == 1 ? "thread waits for itself" : "threads wait for each other",
                is_set(deadlock, "has_timeout") ? ", until a timeout ends one of the waits" : "");
    FOR_EACH_ITEM (id, deadlock, "threads") {
        const json_t *thread = find_thread(report, "id", json_integer_value(id));
        print_thread_line(out, report, thread, "  ");
        if (program_frame(thread))
            print_frame(out, program_frame(thread));
    }
}

/* ---- Async methods ---- */

static void print_chain(FILE *out, const json_t *chain)
{
    long long count = member_number(chain, "count");
    const char *awaited = member_text(chain, "awaits");
    report_line(out, "%s", "");
    if (is_set(chain, "is_cycle"))
        report_line(out, "Deadlock: async methods await each other");
    else
        report_line(out, "%lld async %s%s%s", count, count == 1 ? "call awaits" : "calls await",
                    *awaited ? " " : " the scheduler", awaited);
    print_frames(out, chain, SIZE_MAX);
}

void inspect_print_stacks(FILE *out, const json_t *report)
{
    const json_t *item;
    report_line(out, "Stacks of %s, process %lld, at %s. Threads: %zu. Deadlocks: %zu. Suspended async methods: %lld",
                member_text(report, "program"), member_number(report, "process"), member_text(report, "time"),
                count_of(report, "threads"), count_of(report, "deadlocks"), member_number(report, "suspended_methods"));
    if (json_object_get(report, "crash"))
        print_crash(out, report, json_object_get(report, "crash"));
    FOR_EACH_ITEM (item, report, "deadlocks")
        print_deadlock(out, report, item);

    size_t leading_count = 0;
    FOR_EACH_ITEM (item, report, "async")
        if (program_frame(item) && leading_count++ < LEADING_CHAINS)
            print_chain(out, item);
    print_threads(out, report);
    leading_count = 0;
    FOR_EACH_ITEM (item, report, "async")
        if (!program_frame(item) || leading_count++ >= LEADING_CHAINS)
            print_chain(out, item);
}
