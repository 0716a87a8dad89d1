/* vm/debugger/protocol.h - the messages of the Debug Adapter Protocol, and their framing. For both ends of the socket.
 *
 * A function that is given a `body` or a `message` takes over the reference. A body may be NULL. */
#pragma once

#include <jansson.h>

#include "vm/base/text.h"

/* All zeros is empty. */
typedef struct {
    Text bytes;
    size_t used_bytes;
} Inbox;

/* Reads once. False at the end of the input, and if a descriptor that does not block has nothing. */
bool inbox_fill(Inbox *inbox, int descriptor);
/* The next whole message, which is an object; or NULL. If bytes were malformed, it drops them and says why in `fault`.
 */
json_t *inbox_next(Inbox *inbox, Text *fault);

void dap_frame(Text *out, json_t *message);

json_t *dap_event(const char *name, json_t *body);
json_t *dap_output(const char *category, const char *text);
json_t *dap_response(const json_t *request, json_t *body);
json_t *dap_failure(const json_t *request, const char *format, ...) PRINTF_LIKE(2, 3);

/* A JSON string. Bytes that are not UTF-8 become U+FFFD. */
json_t *dap_bytes(const char *bytes, size_t length);
json_t *dap_string(const char *text);

const char *dap_command(const json_t *request); /* "" if it has none */

static inline json_t *dap_argument(const json_t *request, const char *name)
{
    return json_object_get(json_object_get(request, "arguments"), name);
}

/* A member of any object, or `otherwise` if it is absent, of another type or out of range. */
int32_t dap_int(const json_t *object, const char *name, int32_t otherwise);
bool dap_bool(const json_t *object, const char *name, bool otherwise);
