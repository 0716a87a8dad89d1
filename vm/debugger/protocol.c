#include "vm/debugger/protocol.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "vm/base/os.h"

enum { MAX_HEADER_BYTES = 1024, MAX_BODY_BYTES = 256 << 20, READ_BYTES = 16 << 10 };

#define LENGTH_FIELD "Content-Length:"

bool inbox_fill(Inbox *inbox, int descriptor)
{
    Text *bytes = &inbox->bytes;
    if (inbox->used_bytes) {
        bytes->length -= inbox->used_bytes;
        memmove(bytes->data, bytes->data + inbox->used_bytes, bytes->length + 1);
        inbox->used_bytes = 0;
    }
    char chunk[READ_BYTES];
    ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof chunk));
    if (count > 0)
        text_add_bytes(bytes, chunk, (size_t)count);
    return count > 0;
}

/* -1 if the header gives no usable one. The field is found even after stray bytes, so that one bad message is all that
 * is lost. */
static long body_length(const char *header, const char *end)
{
    for (const char *next = header; next < end; next++) {
        if (strncasecmp(next, LENGTH_FIELD, strlen(LENGTH_FIELD)) != 0)
            continue;
        char *after;
        long length = strtol(next + strlen(LENGTH_FIELD), &after, 10);
        return after <= end && *after == '\r' && length <= MAX_BODY_BYTES ? length : -1;
    }
    return -1;
}

json_t *inbox_next(Inbox *inbox, Text *fault)
{
    const char *start = text_string(&inbox->bytes) + inbox->used_bytes;
    size_t available = inbox->bytes.length - inbox->used_bytes;
    const char *header_end = memmem(start, MIN(available, MAX_HEADER_BYTES), "\r\n\r\n", 4);
    if (!header_end && available < MAX_HEADER_BYTES)
        return NULL;
    size_t header_bytes = header_end ? (size_t)(header_end + 4 - start) : MAX_HEADER_BYTES / 2;
    long length = header_end ? body_length(start, header_end) : -1;
    if (length < 0) {
        inbox->used_bytes += header_bytes;
        text_format(fault, "A message must begin with " LENGTH_FIELD " N and an empty line, with N up to %d.",
                    MAX_BODY_BYTES);
        return NULL;
    }
    if (available - header_bytes < (size_t)length)
        return NULL;
    inbox->used_bytes += header_bytes + (size_t)length;
    json_error_t error;
    json_t *message = json_loadb(start + header_bytes, (size_t)length, JSON_DECODE_ANY, &error);
    if (json_is_object(message))
        return message;
    text_format(fault, "A message is not a JSON object%s%s.", message ? "" : ": ", message ? "" : error.text);
    json_decref(message);
    return NULL;
}

void dap_frame(Text *out, json_t *message)
{
    char *body = json_dumps(message, JSON_COMPACT);
    if (body)
        text_format(out, LENGTH_FIELD " %zu\r\n\r\n%s", strlen(body), body);
    free(body);
    json_decref(message);
}

json_t *dap_bytes(const char *bytes, size_t length)
{
    json_t *string = json_stringn(bytes, length);
    if (string)
        return string;
    uint16_t *units = checked_calloc(length + 1, sizeof *units);
    Text valid = {0};
    text_add_utf16(&valid, units, utf16_from_utf8(units, bytes, length));
    string = json_stringn(text_string(&valid), valid.length);
    text_free(&valid);
    free(units);
    return string;
}

json_t *dap_string(const char *text)
{
    return dap_bytes(text, strlen(text));
}

json_t *dap_event(const char *name, json_t *body)
{
    return json_pack("{ss ss so*}", "type", "event", "event", name, "body", body);
}

json_t *dap_output(const char *category, const char *text)
{
    return dap_event("output", json_pack("{ss so}", "category", category, "output", dap_string(text)));
}

const char *dap_command(const json_t *request)
{
    return json_string_value(json_object_get(request, "command")) ?: "";
}

json_t *dap_response(const json_t *request, json_t *body)
{
    return json_pack("{ss sI ss sb so*}", "type", "response", "request_seq",
                     json_integer_value(json_object_get(request, "seq")), "command", dap_command(request), "success",
                     true, "body", body);
}

json_t *dap_failure(const json_t *request, const char *format, ...)
{
    char *message = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&message, format, args);
    va_end(args);
    json_t *response = dap_response(request, NULL);
    json_object_set_new(response, "success", json_false());
    json_object_set_new(response, "message", dap_string(length < 0 ? strerror(ENOMEM) : message));
    if (length >= 0)
        free(message);
    return response;
}

int32_t dap_int(const json_t *object, const char *name, int32_t otherwise)
{
    const json_t *member = json_object_get(object, name);
    return json_is_integer(member) && fits_int32(json_integer_value(member)) ? (int32_t)json_integer_value(member)
                                                                             : otherwise;
}

bool dap_bool(const json_t *object, const char *name, bool otherwise)
{
    const json_t *member = json_object_get(object, name);
    return json_is_boolean(member) ? json_is_true(member) : otherwise;
}
