/* vm/corelib/system/environment.c - System.Environment: variables, and the ways to end the process.
 *
 * Variables that the program sets go into a copy of the environment: setenv would race with native code that reads
 * it. So native code does not see them, as on dotnet; child processes do. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/corelib/qcall.h"
#include "vm/runtime/processors.h"
#include "vm/runtime/stack.h"
#include "vm/runtime/sync/win32.h"

static Lock variables_lock = LOCK_INIT(RANK_ENVIRONMENT);
static char **own_variables; /* NULL until one is set */

static char **variables(void)
{
    static char *none[] = {NULL};
    return own_variables ? own_variables : environ ? environ : none;
}

/* Its entry, or the NULL that ends the list. */
static char **find_variable(const char *name, size_t length)
{
    char **entry = variables();
    /* The first letter rules out most entries without a call. */
    while (*entry && !(**entry == *name && strncmp(*entry, name, length) == 0 && (*entry)[length] == '='))
        entry++;
    return entry;
}

static size_t count_variables(void)
{
    size_t count = 0;
    while (variables()[count])
        count++;
    return count;
}

/* Returns the value's length if it fits, and otherwise the room that it needs. */
static size_t copy_value(const char *value, uint16_t *buffer, uint32_t capacity)
{
    size_t size_bytes = strlen(value);
    /* Text never has more UTF-16 units than UTF-8 bytes, so a short value need not be counted first. */
    size_t length = size_bytes < capacity ? size_bytes : utf16_from_utf8(NULL, value, size_bytes);
    if (length >= capacity)
        return length + 1;
    length = utf16_from_utf8(buffer, value, size_bytes);
    buffer[length] = 0;
    return length;
}

static uint32_t get_variable(const uint16_t *wide_name, uint16_t *buffer, uint32_t capacity)
{
    enum { SHORT_NAME_BYTES = 256 };
    char short_name[SHORT_NAME_BYTES];
    size_t units = utf16_length(wide_name), most_bytes = units * MAX_UTF8_BYTES + 1;
    char *name = most_bytes <= sizeof short_name ? short_name : checked_calloc(most_bytes, 1);
    size_t name_bytes = utf8_from_utf16(name, wide_name, units);
    lock_acquire(&variables_lock);
    const char *entry = name_bytes && !strchr(name, '=') ? *find_variable(name, name_bytes) : NULL;
    size_t length = entry ? copy_value(entry + name_bytes + 1, buffer, capacity) : 0;
    lock_release(&variables_lock);
    if (name != short_name)
        free(name);
    errno = entry ? WIN32_SUCCESS : WIN32_VARIABLE_NOT_FOUND;
    return (uint32_t)length;
}

/* Leaves room for one more. */
static void own_all_variables(void)
{
    size_t count = count_variables();
    char **copy = checked_calloc(count + 2, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = own_variables ? own_variables[i] : checked_strdup(environ[i]);
    free(own_variables);
    own_variables = copy;
}

static int32_t set_variable(const uint16_t *name, const uint16_t *value)
{
    Text text = {0};
    text_add_wide(&text, name);
    lock_acquire(&variables_lock);
    own_all_variables();
    char **entry = find_variable(text_string(&text), text.length), *before = *entry;
    if (value) {
        text_add(&text, "=");
        text_add_wide(&text, value);
        *entry = checked_strdup(text_string(&text));
    } else {
        for (; *entry; entry++)
            entry[0] = entry[1];
    }
    free(before);
    lock_release(&variables_lock);
    text_free(&text);
    return true;
}

/* Each "name=value" with its terminator, then another terminator. */
static uint16_t *copy_variables(void)
{
    lock_acquire(&variables_lock);
    size_t capacity = 1;
    for (char **entry = variables(); *entry; entry++)
        capacity += strlen(*entry) + 1;
    uint16_t *block = checked_calloc(capacity, sizeof *block), *next = block;
    for (char **entry = variables(); *entry; entry++)
        next += **entry ? utf16_from_utf8(next, *entry, strlen(*entry)) + 1 : 0;
    lock_release(&variables_lock);
    return block;
}

static int32_t free_variables(uint16_t *block)
{
    free(block);
    return true;
}

/* `source` is for a failed assertion of Debug's, whose message has a stack trace already. */
static void fail_fast(UNUSED void *mark, const uint16_t *message, ObjectOnStack exception, const uint16_t *source)
{
    Text text = {0};
    text_add(&text, "Process terminated.\n");
    if (source) {
        text_add_wide(&text, source);
        text_add(&text, "\n");
    }
    text_add_wide(&text, message ? message : u"Environment.FailFast was called without a message.");
    runtime_explain_abort(text_string(&text));
    if (!source)
        stack_print(current_thread);
    if (*exception.slot) {
        Text details = {0};
        exception_to_text(&details, *exception.slot);
        fprintf(stderr, "%s\n", text_string(&details));
    }
    runtime_abort();
}

/* clang-format off */
ICALLS(environment,
    {"Environment_FailFast", fail_fast, "void (StackCrawlMarkHandle, ushort*, ObjectHandleOnStack, ushort*)", 0},
    {"Environment_GetProcessorCount", processor_count, "int ()", 0},
    {"FreeEnvironmentStringsW", free_variables, "BOOL (char*)", 0},
    {"GetEnvironmentStringsW", copy_variables, "char* ()", 0},
    {"GetEnvironmentVariableW", get_variable, "uint (ushort*, char*, uint)", 0},
    {"SetEnvironmentVariableW", set_variable, "int (ushort*, ushort*)", 0});
/* clang-format on */
