/* vm/diag/port/message.h - the framing of messages and the socket's name, which both ends of the port share. */
#pragma once

#include <sys/un.h>

#include "vm/diag/port/port.h"

enum { MESSAGE_HEADER_BYTES = 20, MAX_PAYLOAD_BYTES = UINT16_MAX - MESSAGE_HEADER_BYTES };

bool message_send(int socket, PortCode code, const void *payload, size_t size_bytes, int64_t deadline);

/* Returns 0, or the HRESULT to refuse it with. The payload lies in `arena`. */
uint32_t message_receive(int socket, PortCode *code, Reader *payload, Arena *arena, int64_t deadline);

/* Reads one message, runs its command and closes the socket. */
void message_serve(int socket, struct Port *port);

/* False if the path is too long for a socket. */
bool port_address(struct sockaddr_un *address, const char *format, ...) PRINTF_LIKE(2, 3);

/* FOLDER/dotnet-diagnostic-PID-KEY-socket, where the key is the process's time of start. `stat_path` is its file
 * `stat` in /proc, and `process` its id in its own namespace. */
bool port_default_address(struct sockaddr_un *address, const char *folder, pid_t process, const char *stat_path);
