/* vm/diag/port/process.c - the protocol's commands about the process as a whole. */
#include "vm/diag/port/process.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "platform.h"
#include "vm/base/path.h"
#include "vm/binder/host.h"
#include "vm/diag/port/port.h"
#include "vm/runtime/thread_record.h"

/* A message holds 64 KiB, and a byte may become two. */
enum { MAX_COMMAND_LINE_BYTES = 16 << 10, ENVIRONMENT_MILLISECONDS = 10000 };

void process_add_command_line(Text *text)
{
    char line[MAX_COMMAND_LINE_BYTES];
    FILE *file = fopen("/proc/self/cmdline", "re");
    size_t length = file ? fread(line, 1, sizeof line, file) : 0;
    if (file)
        (void)fclose(file);
    while (length > 0 && !line[length - 1])
        length--;
    for (size_t i = 0; i < length; i++)
        text_add_bytes(text, line[i] ? &line[i] : " ", 1);
}

const char *process_program_name(void)
{
    return host_entry_module() ? host_entry_module()->name : program_invocation_short_name;
}

const char *process_architecture(void)
{
    return string_equals(TARGET_DOTNET_NAME, "arm") ? "arm32" : TARGET_DOTNET_NAME;
}

/* An assembly's version has no patch, but an installed framework's folder is named for it. */
void process_library_version(uint16_t version[3])
{
    memcpy(version, image_assembly_name(corelib->image, ASSEMBLY_TOKEN).version, 3 * sizeof *version);
    char prefix[16];
    snprintf(prefix, sizeof prefix, "/%u.%u.", version[0], version[1]);
    const char *folder = strstr(image_path(corelib->image), prefix);
    if (folder)
        version[2] = (uint16_t)strtoul(folder + strlen(prefix), NULL, 10);
}

static void describe_process(PortRequest *request)
{
    enum { PAYLOAD_VERSION = 1 };
    SCOPED_TEXT(reply);
    SCOPED_TEXT(command_line);
    Guid cookie = port_cookie();
    process_add_command_line(&command_line);
    if (request->code == COMMAND_PROCESS_INFO_3)
        put_u32(&reply, PAYLOAD_VERSION);
    put_u64(&reply, (uint64_t)getpid());
    put_bytes(&reply, &cookie, sizeof cookie);
    put_counted_utf16(&reply, text_string(&command_line));
    put_counted_utf16(&reply, "Linux");
    put_counted_utf16(&reply, process_architecture());
    if (request->code != COMMAND_PROCESS_INFO) {
        uint16_t version[3];
        char version_text[24];
        process_library_version(version);
        snprintf(version_text, sizeof version_text, "%u.%u.%u", version[0], version[1], version[2]);
        const char *name = host_entry_module() ? host_entry_module()->name : "";
        put_counted_utf16(&reply, arena_substring(&request->arena, name, strnlen(name, NAME_MAX)));
        put_counted_utf16(&reply, version_text);
    }
    if (request->code == COMMAND_PROCESS_INFO_3) {
        const char *identifier = host_property("RUNTIME_IDENTIFIER");
        put_counted_utf16(&reply, identifier && strlen(identifier) < NAME_MAX ? identifier : "unknown");
    }
    port_reply(request, reply.data, reply.length);
}

/* The variables may not fit a message, and therefore follow the reply. */
static void send_environment(PortRequest *request)
{
    SCOPED_TEXT(reply);
    SCOPED_TEXT(variables);
    uint32_t count = 0;
    while (environ && environ[count])
        count++;
    put_u32(&variables, count);
    for (uint32_t i = 0; i < count; i++)
        put_counted_utf16(&variables, environ[i]);
    put_u32(&reply, (uint32_t)variables.length);
    put_u16(&reply, 0);
    if (port_reply(request, reply.data, reply.length))
        socket_send_all(request->socket, variables.data, variables.length, deadline_after(ENVIRONMENT_MILLISECONDS));
}

static void resume(PortRequest *request)
{
    port_reply(request, &(uint32_t){0}, sizeof(uint32_t));
    port_resume(request->port);
}

static void refuse_dump(PortRequest *request)
{
    port_refuse(
        request, PORT_NOT_SUPPORTED,
        request->code != COMMAND_DUMP_3
            ? NULL
            : "This process runs on clivm, and a dump is of use only with CoreCLR's internals. "
              "Use clivm --inspect=heap PID and clivm --inspect=stacks PID, or dotnet-gcdump and dotnet-stack.");
}

/* clang-format off */
PORT_COMMANDS(process,
    {COMMAND_PROCESS_INFO, describe_process},
    {COMMAND_PROCESS_INFO_2, describe_process},
    {COMMAND_PROCESS_INFO_3, describe_process},
    {COMMAND_ENVIRONMENT, send_environment},
    {COMMAND_RESUME, resume},
    {COMMAND_DUMP, refuse_dump},
    {COMMAND_DUMP_2, refuse_dump},
    {COMMAND_DUMP_3, refuse_dump});
/* clang-format on */
