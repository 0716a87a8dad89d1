#include "loader/json.h"

#include "loader/files.h"
#include "vm/base/os.h"

#include <errno.h>
#include <stdlib.h>

static char *skip_string(char *next, const char *end)
{
    for (next++; next < end && *next != '"'; next++)
        if (*next == '\\' && next + 1 < end)
            next++;
    return next < end ? next + 1 : next;
}

/* Line ends stay, so that an error names the right line. A comment that never closes is left for the parser. */
static void blank_comments(char *next, char *end)
{
    while (next + 1 < end) {
        char *comment_end = NULL;
        if (*next == '"') {
            next = skip_string(next, end);
            continue;
        }
        if (next[0] == '/' && next[1] == '/') {
            comment_end = memchr(next, '\n', (size_t)(end - next));
            comment_end = comment_end ? comment_end : end;
        } else if (next[0] == '/' && next[1] == '*') {
            comment_end = memmem(next + 2, (size_t)(end - next - 2), "*/", 2);
            if (!comment_end)
                return;
            comment_end += 2;
        }
        for (; comment_end && next < comment_end; next++)
            *next = *next == '\n' ? '\n' : ' ';
        next += !comment_end;
    }
}

static json_t *parse(Bytes file, json_error_t *fault)
{
    static const char byte_order_mark[] = {'\xEF', '\xBB', '\xBF'};
    char *text = checked_malloc(file.size);
    if (file.size)
        memcpy(text, file.data, file.size);
    if (file.size >= sizeof byte_order_mark && memcmp(text, byte_order_mark, sizeof byte_order_mark) == 0)
        memset(text, ' ', sizeof byte_order_mark);
    blank_comments(text, text + file.size);
    json_object_seed(1); /* its own seed would cost a read of /dev/urandom */
    json_t *root = json_loadb(text, file.size, JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY, fault);
    free(text);
    return root;
}

bool json_read_file(const char *path, json_t **root, Error *err)
{
    *root = NULL;
    Bytes file;
    int failure = files_map(path, &file);
    if (failure == ENOENT || failure == ENAMETOOLONG)
        return true;
    if (failure)
        return error_set(err, ERR_FILE_LOAD, "%s: cannot be read (%s); check the file and its permissions", path,
                         strerror(failure));
    json_error_t fault;
    json_t *value = parse(file, &fault);
    os_unmap(file.data, file.size);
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
