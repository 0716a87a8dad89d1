/* vm/diag/inspect/inspect.h - the reports of --inspect and of a crash. docs/reports.md has their members.
 *
 * Users keep reports, so a later release must read every earlier version. Adding a member needs no new one. */
#pragma once

#include "vm/diag/report.h"

#define REPORT_FORMAT "clivm-report"
enum { REPORT_VERSION = 1, MAX_PROFILE_SECONDS = 3600 };

/* ---- In the process ---- */

/* The members that every report has. */
json_t *inspect_new_report(const char *kind);

/* Whether the environment asks for a report of a crash. */
bool crash_report_is_wanted(void);
/* Writes it, and says where. On an unknown thread, with the world stopped. */
void crash_report_write(const char *reason, int32_t os_thread_id);

/* ---- In the tool ---- */

/* Reads a heap's graph, and adds "heap" to the report. False if the graph is cut short. */
bool heap_report_add(json_t *report, int graph_file);
/* Adds "since": how the heap has changed from an earlier report's. */
void heap_report_compare(json_t *report, const json_t *earlier);

/* These take a report that may come from a file, and lack anything. */
void inspect_print_heap(FILE *out, const json_t *report);
void inspect_print_stacks(FILE *out, const json_t *report);
void inspect_write_page(FILE *out, const json_t *report);
