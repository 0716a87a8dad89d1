/* What a client sends to the launcher: a Request, then its strings. */
#include "cmd/launcher.h"
#include "test/fuzz/fuzz.h"
#include "vm/base/os.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Request request;
    if (size <= sizeof request)
        return 0;
    memcpy(&request, data, sizeof request);
    request.string_bytes = (uint32_t)(size - sizeof request); /* the launcher waits for just that many */
    char *strings = memcpy(checked_malloc(request.string_bytes), data + sizeof request, request.string_bytes);
    char **words = launcher_split_strings(&request, strings);
    for (uint32_t i = 0; words && i <= request.argument_count + request.variable_count; i++) {
        ASSERT((words[i] == NULL) == (i == request.argument_count));
        if (words[i])
            touch_string(words[i]);
    }
    free(strings);
    return 0;
}
