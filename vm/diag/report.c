#include "vm/diag/report.h"

#include <stdarg.h>
#include <stdlib.h>

#include "vm/base/os.h"
#include "vm/base/text.h"

ReportForm report_form_of(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    if (extension && (!strcasecmp(extension, ".html") || !strcasecmp(extension, ".htm")))
        return FORM_PAGE;
    return extension && !strcasecmp(extension, ".json") ? FORM_JSON : FORM_TEXT;
}

json_t *json_name(const char *name)
{
    json_t *string = json_string(name);
    if (string)
        return string;
    uint16_t *units = checked_calloc(strlen(name) + 1, sizeof *units);
    Text mended = {0};
    text_add_utf16(&mended, units, utf16_from_utf8(units, name, strlen(name)));
    string = json_string(text_string(&mended));
    text_free(&mended);
    free(units);
    return string;
}

void report_line(FILE *out, const char *format, ...)
{
    enum { DELETE = 0x7F, C1_LEAD = 0xC2, C1_END = 0xA0 };
    va_list arguments;
    char *line;
    va_start(arguments, format);
    if (vasprintf(&line, format, arguments) < 0)
        fatal("out of memory");
    va_end(arguments);
    for (uint8_t *next = (uint8_t *)line; *next; next++) {
        if (*next == C1_LEAD && next[1] && next[1] < C1_END)
            next[0] = next[1] = '?';
        else if (*next < ' ' || *next == DELETE)
            *next = '?';
    }
    fprintf(out, "%s\n", line);
    free(line);
}

SizeText size_text(long long size_bytes, bool with_sign)
{
    static const char units[][4] = {"B", "KiB", "MiB", "GiB"};
    double amount = (double)size_bytes;
    uint32_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && (amount >= 1024 || amount <= -1024); unit++)
        amount /= 1024;
    SizeText size;
    snprintf(size.text, sizeof size.text, with_sign ? "%+.*f %s" : "%.*f %s", unit > 0, amount, units[unit]);
    return size;
}

/* No name can close the script element, since no `<` is left in it. */
void report_write_page(FILE *out, const char *page, const json_t *report)
{
    static const char marker[] = "REPORT_DATA";
    char *text = json_dumps(report, JSON_COMPACT | JSON_REAL_PRECISION(6));
    const char *place = strstr(page, marker);
    fwrite(page, 1, (size_t)(place - page), out);
    for (const char *next = text; next && *next; next++) {
        if (*next == '<')
            fputs("\\u003c", out);
        else
            fputc(*next, out);
    }
    fputs(place + strlen(marker), out);
    free(text);
}

Bytes report_in_page(Bytes contents)
{
    static const char opening[] = "<script id=\"data\" type=\"application/json\">";
    const uint8_t *start = contents.size ? memmem(contents.data, contents.size, opening, strlen(opening)) : NULL;
    if (!start)
        return contents;
    start += strlen(opening);
    const uint8_t *end = contents.data + contents.size, *closing = memchr(start, '<', (size_t)(end - start));
    return (Bytes){start, (uint32_t)((closing ? closing : end) - start)};
}
