#include "loader/json.h"

#include "loader/files.h"
#include "vm/base/os.h"
#include "vm/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

/* ---- What `dotnet` accepts and jansson does not is rewritten first. Each function takes one token from a text that
 * ends with a zero, and returns what follows it. Line ends stay, so that an error names the right line. ---- */

static void add_well_formed(Text *strict, const char *bytes, size_t length)
{
    uint16_t *units = checked_calloc(length, sizeof *units);
    text_add_utf16(strict, units, utf16_from_utf8(units, bytes, length));
    free(units);
}

/* For `dotnet`, a string ends at its first \u0000, and malformed UTF-8 stands for U+FFFD. */
static const char *copy_string(Text *strict, const char *start)
{
    const char *next = start + 1, *cut = NULL;
    bool is_ascii = true;
    for (; *next && *next != '"'; next += *next == '\\' && next[1] ? 2 : 1) {
        is_ascii &= isascii(*next);
        if (*next == '\\' && !cut && strncmp(next, "\\u0000", strlen("\\u0000")) == 0)
            cut = next;
    }
    (is_ascii ? text_add_bytes : add_well_formed)(strict, start, (size_t)((cut ? cut : next) - start));
    text_add_bytes(strict, next, *next != '\0');
    return next + (*next != '\0');
}

/* An integer beyond 64 signed bits becomes a string. A property's value is text in any case. */
static const char *copy_number(Text *strict, const char *start)
{
    size_t length = strspn(start, "+-.0123456789Ee");
    char *integer_end;
    errno = 0;
    (void)strtoll(start, &integer_end, 10);
    bool is_too_large = errno == ERANGE && integer_end == start + length;
    text_format(strict, is_too_large ? "\"%.*s\"" : "%.*s", (int)length, start);
    return start + length;
}

/* A comment that never closes is left for the parser to report. */
static const char *blank_comment(Text *strict, const char *start)
{
    const char *closing = start[1] == '*' ? strstr(start + 2, "*/") : NULL;
    const char *end = closing ? closing + 2 : start[1] == '/' ? strchrnul(start, '\n') : NULL;
    if (!end) {
        text_add(strict, start);
        return strchr(start, '\0');
    }
    for (const char *next = start; next < end; next++)
        text_add(strict, *next == '\n' ? "\n" : " ");
    return end;
}

static void make_strict(Text *strict, const char *next)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(next, byte_order_mark, strlen(byte_order_mark)) == 0)
        next += strlen(byte_order_mark);
    while (*next) {
        size_t length = strcspn(next, "\"/-0123456789");
        text_add_bytes(strict, next, length);
        next += length;
        if (*next)
            next = (*next == '"' ? copy_string : *next == '/' ? blank_comment : copy_number)(strict, next);
    }
}

static json_t *parse(Bytes file, json_error_t *fault)
{
    Text text = {0}, strict = {0};
    if (file.size)
        text_add_bytes(&text, (const char *)file.data, file.size);
    make_strict(&strict, text_string(&text));
    text_free(&text);
    json_object_seed(1); /* its own seed would cost a read of /dev/urandom */
    json_t *root = json_loadb(text_string(&strict), strict.length, JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY, fault);
    text_free(&strict);
    return root;
}

bool json_read_file(const char *path, json_t **root, Error *err)
{
    *root = NULL;
    Bytes file;
    int failure = files_map(path, &file);
    if (failure == ENOENT || failure == ENAMETOOLONG)
        return true;
    if (failure == EIO && files_is_packed(path))
        return error_set(err, ERR_FILE_LOAD, "%s: its packed copy is damaged; copy the program again", path);
    if (failure)
        return error_set(err, ERR_FILE_LOAD, "%s: cannot be read (%s); check the file and its permissions", path,
                         strerror(failure));
    json_error_t fault;
    json_t *value = parse(file, &fault);
    files_unmap(file);
    if (!value)
        return error_set(err, ERR_FILE_LOAD, "%s:%d:%d: %s; the file must be JSON in UTF-8", path, fault.line,
                         fault.column, fault.text);
    if (!json_is_object(value)) {
        json_decref(value);
        return error_set(err, ERR_FILE_LOAD, "%s: holds no JSON object; build the program again to restore it", path);
    }
    *root = value;
    return true;
}
