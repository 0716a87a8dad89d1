#include "vm/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void fatal(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "clivm: %s\n", message);
    abort();
}

bool error_set(Error *err, ErrorKind kind, const char *format, ...)
{
    /* An argument may be the old message, which the new one wraps. */
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(err->message, message, strlen(message) + 1);
    err->kind = kind;
    err->subject[0] = '\0';
    return false;
}

void error_set_subject(Error *err, const char *subject)
{
    size_t length = strnlen(subject, sizeof err->subject - 1);
    memmove(err->subject, subject, length);
    err->subject[length] = '\0';
}

void print_error(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *next = message; *next; next++)
        if ((uint8_t)*next < ' ')
            *next = '?';
    (void)fprintf(stderr, "clivm: %s\n", message);
}
