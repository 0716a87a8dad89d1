/* cmd/launcher.h - what the launcher and its clients say to each other, over a Unix stream socket.
 *
 *   client   -> a Request, with its working directory and open standard streams attached; then the strings
 *   launcher -> REPLY_STARTED, once the program is its to look after
 *   client   -> a byte for each signal to forward. Closing the connection kills the program
 *   launcher -> the program's wait status
 *
 * Beside SOCKET, the launcher listens at SOCKET.KEY for each program that it has prepared, and a client tries that
 * first. Either socket serves any request.
 *
 * Each side talks only to a process of its own user. */
#pragma once

#include "vm/base/base.h"

#include <sys/un.h>

enum { REQUEST_MAGIC = 0x314D5643, MAX_STRING_BYTES = 16 << 20, STREAM_COUNT = 3, MAX_ATTACHED = 1 + STREAM_COUNT };
enum { REPLY_STARTED = -1 };
enum { SIGNAL_TO_GROUP = 0x80 }; /* added to a signal from the terminal, which the program's children get too */

typedef struct {
    uint32_t magic;
    uint32_t umask;
    uint32_t open_streams;                   /* a bit for each */
    uint32_t argument_count, variable_count; /* of zero-terminated strings, in this order */
    uint32_t string_bytes;
} Request;

/* The arguments, a null, the variables and a null. NULL unless the counts fit the strings. */
char **launcher_split_strings(const Request *request, char *strings);

/* False, after printing the line, if the path is too long. */
bool launcher_address(const char *path, struct sockaddr_un *address);

/* The KEY of a program as the command line names it, and its socket. False if that path is too long. */
uint32_t launcher_program_key(const char *program);
bool launcher_program_address(const char *path, uint32_t key, struct sockaddr_un *address);

bool launcher_peer_is_owner(int connection);

/* Both move all the bytes or fail. The receiver gets as many descriptors as were attached, to be closed on exec. */
bool launcher_send(int socket, const void *data, size_t size_bytes, const int *files, uint32_t file_count);
bool launcher_receive(int socket, void *data, size_t size_bytes, int files[MAX_ATTACHED], uint32_t *file_count);
