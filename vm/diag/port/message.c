#include "vm/diag/port/message.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "vm/runtime/thread_record.h"

/* How long a client may take over its message, or over accepting the reply. */
enum { PATIENCE_MILLISECONDS = 10000 };

static const char magic[14] = "DOTNET_IPC_V1";

extern const PortCommand __start_clivm_commands[] __attribute__((weak)), __stop_clivm_commands[] __attribute__((weak));

bool message_send(int socket, PortCode code, const void *payload, size_t size_bytes, int64_t deadline)
{
    ASSERT(size_bytes <= MAX_PAYLOAD_BYTES);
    SCOPED_TEXT(message);
    put_bytes(&message, magic, sizeof magic);
    put_u16(&message, (uint16_t)(MESSAGE_HEADER_BYTES + size_bytes));
    put_u16(&message, __builtin_bswap16(code));
    put_u16(&message, 0);
    put_bytes(&message, payload, size_bytes);
    return socket_send_all(socket, message.data, message.length, deadline);
}

uint32_t message_receive(int socket, PortCode *code, Reader *payload, Arena *arena, int64_t deadline)
{
    uint8_t bytes[MESSAGE_HEADER_BYTES];
    if (!socket_receive_all(socket, bytes, sizeof bytes, deadline))
        return PORT_BAD_ENCODING;
    Reader header = reader_of((Bytes){bytes, sizeof bytes});
    if (memcmp(read_bytes(&header, sizeof magic), magic, sizeof magic) != 0)
        return PORT_UNKNOWN_MAGIC;
    uint32_t size_bytes = read_u16(&header);
    *code = __builtin_bswap16(read_u16(&header));
    if (size_bytes < MESSAGE_HEADER_BYTES)
        return PORT_BAD_ENCODING;
    size_bytes -= MESSAGE_HEADER_BYTES;
    uint8_t *data = arena_alloc(arena, size_bytes);
    *payload = reader_of((Bytes){data, size_bytes});
    return socket_receive_all(socket, data, size_bytes, deadline) ? 0 : PORT_BAD_ENCODING;
}

bool port_reply(PortRequest *request, const void *payload, size_t size_bytes)
{
    return message_send(request->socket, REPLY_OK, payload, size_bytes, deadline_after(PATIENCE_MILLISECONDS));
}

void port_refuse(PortRequest *request, uint32_t hresult, const char *reason)
{
    SCOPED_TEXT(payload);
    put_u32(&payload, hresult);
    if (reason)
        put_counted_utf16(&payload, reason);
    message_send(request->socket, REPLY_ERROR, payload.data, payload.length, deadline_after(PATIENCE_MILLISECONDS));
}

void message_serve(int socket, struct Port *port)
{
    PortRequest request = {.socket = socket, .port = port};
    uint32_t fault =
        message_receive(socket, &request.code, &request.payload, &request.arena, deadline_after(PATIENCE_MILLISECONDS));
    const PortCommand *command = __start_clivm_commands;
    while (command < __stop_clivm_commands && command->code != request.code)
        command++;
    if (fault || command == __stop_clivm_commands)
        port_refuse(&request, fault ? fault : PORT_UNKNOWN_COMMAND, NULL);
    else
        command->handle(&request);
    if (request.socket >= 0) {
        shutdown(request.socket, SHUT_RDWR); /* a forked child may have the descriptor too */
        close(request.socket);
    }
    arena_free(&request.arena);
}

bool port_address(struct sockaddr_un *address, const char *format, ...)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(address->sun_path, sizeof address->sun_path, format, arguments);
    va_end(arguments);
    return length > 0 && (size_t)length < sizeof address->sun_path;
}

/* 0 if it cannot be read. The second field, the command's name, may hold spaces, but ends at the last parenthesis. */
static unsigned long long start_time_of(const char *stat_path)
{
    enum { NAME_FIELD = 2, START_TIME_FIELD = 22 };
    char line[1024] = "";
    int file = open(stat_path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const char *field = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(file);
    for (uint32_t number = NAME_FIELD; field && number < START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

bool port_default_address(struct sockaddr_un *address, const char *folder, pid_t process, const char *stat_path)
{
    return port_address(address, "%s/dotnet-diagnostic-%d-%llu-socket", folder, (int)process, start_time_of(stat_path));
}
