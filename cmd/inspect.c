/* cmd/inspect.c - --inspect: gets a report from a running process or from a file, and shows it. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/modes.h"
#include "vm/base/os.h"
#include "vm/diag/inspect/heap_graph.h"
#include "vm/diag/inspect/inspect.h"
#include "vm/diag/port/port.h"
#include "vm/diag/profile.h"

enum { DEFAULT_SECONDS = 5 };

/* In the order of InspectKind. */
static const struct {
    const char *name, *member; /* the second is one that a report must have to be shown so */
    PortCode code;
} kinds[] = {{"heap", "heap", COMMAND_INSPECT_HEAP},
             {"stacks", "threads", COMMAND_INSPECT_STACKS},
             {"cpu", "nodes", COMMAND_INSPECT_CPU}};

/* ---- Getting a report. These return NULL after printing the line. ---- */

static bool add_members(json_t *report, int socket)
{
    SCOPED_TEXT(text);
    char buffer[16 << 10];
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(socket, buffer, sizeof buffer))) > 0;)
        put_bytes(&text, buffer, (size_t)count);
    json_t *members = json_loadb(text_string(&text), text.length, 0, NULL);
    bool is_whole = json_object_update_missing(report, members) == 0;
    json_decref(members);
    return is_whole;
}

static json_t *ask_process(const Command *command, pid_t process)
{
    uint32_t request[] = {HEAP_GRAPH_VERSION, command->seconds ? command->seconds : DEFAULT_SECONDS};
    SCOPED_TEXT(head);
    Error err;
    int socket = port_ask(process, kinds[command->inspected].code, request, sizeof request, &head, &err);
    if (socket < 0) {
        print_error("%s", err.message);
        return NULL;
    }
    json_t *report = json_loadb(text_string(&head), head.length, 0, NULL);
    bool is_whole = json_is_object(report) && (command->inspected == INSPECT_HEAP ? heap_report_add(report, socket)
                                                                                  : add_members(report, socket));
    close(socket);
    if (is_whole)
        return report;
    print_error("process %d broke off its answer; it may have ended", (int)process);
    json_decref(report);
    return NULL;
}

static json_t *read_report(const char *path, InspectKind kind)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    Bytes file;
    int failure = os_map_file(path, &file);
    if (failure) {
        print_error("%s: %s; give a process's id or a saved report", path, strerror(failure));
        return NULL;
    }
    Bytes text = report_in_page(file);
    uint32_t skipped = text.size >= 3 && memcmp(text.data, byte_order_mark, 3) == 0 ? 3 : 0;
    json_t *report = text.size ? json_loadb((const char *)text.data + skipped, text.size - skipped, 0, NULL) : NULL;
    if (file.size)
        os_unmap(file.data, file.size);
    if (!string_equals(member_text(report, "format"), REPORT_FORMAT))
        print_error("%s: is not a whole report of clivm's; save one with --report=NAME.json or NAME.html", path);
    else if (member_number(report, "version") > REPORT_VERSION)
        print_error("%s: has version %lld of the format; read it with a later clivm", path,
                    member_number(report, "version"));
    else if (!json_object_get(report, kinds[kind].member))
        print_error("%s: holds no report of %s; it is of the kind '%s'", path, kinds[kind].name,
                    member_text(report, "kind"));
    else
        return report;
    json_decref(report);
    return NULL;
}

static json_t *get_report(const Command *command, const char *subject)
{
    char *end;
    unsigned long long process = strtoull(subject, &end, 10);
    if (!isdigit((uint8_t)*subject) || *end)
        return read_report(subject, command->inspected);
    if (process > 0 && process <= INT32_MAX)
        return ask_process(command, (pid_t)process);
    print_error("there is no process %s; give the id of one that runs", subject);
    return NULL;
}

/* ---- Showing it ---- */

static void write_report(FILE *out, const json_t *report, InspectKind kind, ReportForm form)
{
    if (form == FORM_JSON) {
        json_dumpf(report, out, JSON_COMPACT | JSON_REAL_PRECISION(6));
        (void)fputc('\n', out);
    } else if (form == FORM_PAGE) {
        (kind == INSPECT_CPU ? profile_write_page : inspect_write_page)(out, report);
    } else if (kind == INSPECT_CPU) {
        profile_print_tables(out, report);
        profile_print_tree(out, report);
    } else {
        (kind == INSPECT_HEAP ? inspect_print_heap : inspect_print_stacks)(out, report);
    }
}

/* A snapshot that is there already is replaced only by a whole new one. */
static bool save_report(const json_t *report, InspectKind kind, const char *path)
{
    char *text;
    size_t size_bytes;
    FILE *memory = open_memstream(&text, &size_bytes);
    if (!memory)
        fatal("out of memory");
    write_report(memory, report, kind, report_form_of(path));
    int failure = fclose(memory) == 0 ? 0 : ENOMEM;
    struct stat status;
    bool exists = path && lstat(path, &status) == 0;
    if (!failure && path && (!exists || S_ISREG(status.st_mode))) {
        failure = os_replace_file(path, text, size_bytes, exists ? status.st_mode & 0777 : 0666);
    } else if (!failure) {
        int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : STDOUT_FILENO;
        failure = file < 0 ? errno : os_write_all(file, text, size_bytes);
    }
    free(text);
    if (failure)
        print_error("%s: %s; give --report a file that can be written", path ? path : "standard output",
                    strerror(failure));
    return !failure;
}

int32_t inspect(const Command *command, const char *subject)
{
    json_t *earlier = command->since ? read_report(command->since, INSPECT_HEAP) : NULL;
    json_t *report = earlier || !command->since ? get_report(command, subject) : NULL;
    if (report && earlier)
        heap_report_compare(report, earlier);
    bool is_saved = report && save_report(report, command->inspected, command->report_path);
    json_decref(earlier);
    json_decref(report);
    return is_saved ? EXIT_SUCCESS : EXIT_FAILURE;
}
