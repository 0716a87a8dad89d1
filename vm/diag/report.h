/* vm/diag/report.h - what the tools' reports share. A report is a JSON object, from which its text and its page are
 * made.
 *
 * A program chooses its names. They stay text: none can end a page's script, break a line or steer a terminal. */
#pragma once

#include <stdio.h>

#include "loader/json.h"

typedef enum { FORM_TEXT, FORM_JSON, FORM_PAGE } ReportForm;

/* By the extension. `path` may be NULL. */
ReportForm report_form_of(const char *path);

/* Metadata need not be valid UTF-8, and JSON must. */
json_t *json_name(const char *name);

/* ---- Reading a report that may lack anything: what is missing is "" or 0 ---- */

static inline const char *member_text(const json_t *object, const char *name)
{
    const char *text = json_member_string(object, name);
    return text ? text : "";
}

static inline long long member_number(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

/* Over the array that is the member `name`. The position is `index_`. */
#define FOR_EACH_ITEM(item, object, name) \
    for (size_t index_ = 0; (item = json_array_get(json_object_get(object, name), index_)); index_++)

/* ---- Text ---- */

/* As fprintf, but control characters in the arguments become question marks. `format` is one line, without its end. */
void report_line(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Such as "12.5 MiB". */
typedef struct {
    char text[32];
} SizeText;

SizeText size_text(long long size_bytes, bool with_sign);

/* ---- Pages ---- */

/* Defines `symbol` as the contents of a file of the sources. */
#define EMBED_TEXT(symbol, path)                                      \
    extern const char symbol[] __attribute__((visibility("hidden"))); \
    __asm__(".pushsection .rodata." #symbol ", \"a\"\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection")

/* Writes `page` with the report in place of the word REPORT_DATA, which stands alone in a script element. */
void report_write_page(FILE *out, const char *page, const json_t *report);

/* The report in such a page, or else all of `contents`. */
Bytes report_in_page(Bytes contents);
