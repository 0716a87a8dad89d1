#include "vm/jit/ir/compilation.h"

#include <stdarg.h>

#include "vm/base/options.h"

void jit_fail(Jit *jit, ErrorKind kind, const char *format, ...)
{
    char message[sizeof jit->err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(jit->err, kind, "%s", message);
    longjmp(jit->abandon, 1);
}

bool jit_pass_is_enabled(const char *name)
{
    for (const char *item = options.disabled_passes; item && *item; item += strspn(item, ",")) {
        size_t length = strcspn(item, ",");
        if (length == strlen(name) && strncmp(item, name, length) == 0)
            return false;
        item += length;
    }
    return true;
}
